//! The driver: one loop that routes what the host, the child, the jobs and the clock bring to the part
//! that owns it, and carries out what the machines among them decide.

mod actions;
mod inputs;
mod message;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use countersign_paths::{Environment, Project};
use countersign_protocol::{ErrorCode, Event, Mode, Request, State, Status};
pub use message::Message;
use serde_json::json;
use tokio::{
    sync::mpsc,
    task::JoinError,
    time::{sleep_until, timeout},
};

use crate::{
    Options,
    account::{self, Account},
    calls::Calls,
    changes::Changes,
    child::{self, Child},
    editor::Editor,
    history::extras,
    jobs::{Basis, Handle, Jobs, Workspace},
    outbox::Outbox,
    prompt::Prompt,
    prompts::Prompts,
    request::Fault,
    sandbox::{self, Sandboxing},
    secrets,
    session::Session,
    settings::{self, Settings},
    speech::Speech,
    view::View,
};

/// How long closing waits for work that is under way, such as an undo.
const DRAIN: Duration = Duration::from_secs(20);

pub enum FromHost {
    Request(Box<Result<Request, Fault>>),
    Close,
}

pub struct Engine {
    jobs: Jobs,
    view: View,
    speech: Speech,
    child: Child,
    calls: Calls,
    prompts: Prompts,
    session: Session,
    changes: Changes,
    editor: Editor,
    account: Account,
    sandbox: Sandboxing,
    settings: Settings,
}

type Inbox = mpsc::UnboundedReceiver<Message>;

fn now() -> Instant {
    Instant::now()
}

pub async fn run(
    options: Options,
    project: Project,
    environment: Environment,
    mut host: mpsc::Receiver<FromHost>,
    outbox: Arc<Outbox>,
) {
    let (post, mut inbox) = mpsc::unbounded_channel();
    let watcher = post.clone();
    let changed = move || drop(watcher.send(settings::Done::Changed.into()));
    let handle = Handle {
        inbox: post,
        workspace: Workspace::open(options, project, environment, changed).into(),
    };
    let mut engine = Engine::new(handle, outbox);
    engine.begin(&mut inbox).await;
    loop {
        engine.settle(&mut inbox);
        if !engine.prompts.turns.is_working() && !engine.child.launch.is_under_way() {
            engine.warm_up();
        }
        let due = engine.deadline();
        // What the child says after a block of text is shown after it.
        let listens = !engine.speech.is_finishing();
        tokio::select! {
            message = host.recv() => match message {
                Some(FromHost::Request(request)) => {
                    if let Err(fault) = request.and_then(|request| engine.on_request(request)) {
                        engine.view.refuse(fault);
                    }
                }
                Some(FromHost::Close) | None => break,
            },
            Some(message) = inbox.recv() => engine.on_message(message),
            output = engine.child.next(), if listens => engine.on_output(output),
            Some(joined) = engine.jobs.running.join_next() => engine.on_job(joined),
            () = sleep_until(due.unwrap_or_else(now).into()), if due.is_some() => engine.on_time(),
        }
    }
    host.close();
    if timeout(DRAIN, engine.close(&mut inbox)).await.is_err() {
        tracing::warn!("closed with work under way");
    }
}

impl Engine {
    fn new(handle: Handle, outbox: Arc<Outbox>) -> Self {
        let workspace = &handle.workspace;
        let state = State {
            project: workspace.project.root.clone(),
            model: account::DEFAULT_MODEL.to_owned(),
            demo: workspace.options.demo,
            ..State::default()
        };
        Self {
            view: View::new(outbox, state),
            speech: Speech::default(),
            child: Child::new(handle.clone()),
            calls: Calls::new(workspace.project.places.clone()),
            prompts: Prompts::default(),
            session: Session::default(),
            changes: Changes::new(&handle),
            editor: Editor::default(),
            account: Account::default(),
            sandbox: Sandboxing::default(),
            settings: Settings::new(workspace),
            jobs: Jobs::new(handle),
        }
    }

    /// Says at once what is amiss, and starts the child in the background.
    async fn begin(&mut self, inbox: &mut Inbox) {
        let handle = self.jobs.handle.clone();
        let (workspace, options) = (&handle.workspace, &handle.workspace.options);
        self.settings.enter(options.mode, &mut self.view);
        if options.remember_mode
            && let Ok(Some(mode)) = self.basis().work(settings::remembered_mode).await
        {
            self.settings.enter(mode, &mut self.view);
        }
        let mut starting = tokio::spawn(sandbox::start(handle.clone()));
        self.child.masking.launcher = secrets::Launcher::start(workspace, &mut self.view);
        (self.settings).follow_policy(&workspace.policy.last(), &mut self.view);
        if let Err(mut fault) = workspace.checkpoints().map(drop) {
            fault.message += ". Every write asks, and cannot be undone.";
            self.view.report(fault);
        }
        match child::find(&handle).await {
            Ok(_) => self.child.launch.want(false),
            Err(fault) => self.halt(fault),
        }
        // The child starts while the sandbox tests itself. No prompt is taken, so no call is judged.
        let started = loop {
            while self.step_calls() || self.step_launch() {}
            tokio::select! {
                started = &mut starting => break started,
                Some(message) = inbox.recv() => self.on_message(message),
            }
        };
        let (started, is_news) = started.unwrap_or_else(|cause| (Err(cause.to_string()), true));
        (self.sandbox).on_switched(started, is_news, &mut self.view, &mut self.jobs);
        let text = workspace.environment.get("COUNTERSIGN_DEMO_PROMPT");
        if let Some(text) = text.filter(|_| options.demo)
            && let Ok(prompt) = Prompt::new("demo".to_owned(), text.clone(), Vec::new())
        {
            self.prompts.turns.submit(prompt, false);
        }
    }

    /// Reads the whole project ahead of the first call, once. That would slow `claude`'s start and a prompt
    /// that waits for it, so it begins when the tab is idle or the model has been asked.
    fn warm_up(&mut self) {
        if !self.changes.has_begun {
            secrets::learn(&self.jobs);
            self.changes.prepare(&self.jobs.handle);
            self.jobs.handle.run(extras::prune);
        }
    }

    fn read(&mut self, inbox: &mut Inbox) {
        while let Ok(message) = inbox.try_recv() {
            self.on_message(message);
        }
    }

    /// Carries out all that follows from the last event.
    fn settle(&mut self, inbox: &mut Inbox) {
        // What a job has posted comes before the end of the turn that waits for it.
        self.read(inbox);
        while self.step_calls() || self.step_launch() || self.step_turns() {}
        self.tend_child();
        let (turns, view, handle) = (&self.prompts.turns, &mut self.view, &self.jobs.handle);
        if !turns.is_steering() {
            self.child.send_responses();
        }
        self.child.watch_tasks(view, now());
        self.speech.render(handle, now());
        self.session.follow_lease(&handle.workspace);
        self.session.branch.follow(self.child.cwd(), handle);
        self.jobs.write_log(!turns.is_running(), now());
        extras::save(view, &mut self.jobs);
        self.prompts.show_queue(view);
        view.state.openings = self.calls.openings().cloned().collect();
        view.state.status = match &self.child.launch {
            _ if turns.is_working() => Status::Working,
            launch if launch.is_ready() => Status::Idle,
            launch if launch.is_under_way() => Status::Starting,
            _ => Status::Stopped,
        };
        view.show_state();
    }

    /// Gives the child the settings that it lacks. This comes before all that is sent to it.
    fn tend_child(&mut self) {
        let sandbox = self.sandbox.launcher(self.view.state.sandbox, &self.child);
        let Some(run) = self.child.ready().map(|run| run.id) else {
            return;
        };
        for settings in self.child.masking.settings(
            run,
            sandbox,
            &self.jobs.handle.workspace,
            &self.settings.trust,
        ) {
            let request = json!({ "subtype": "apply_flag_settings", "settings": settings });
            self.child.ask(request, Message::Acknowledged);
        }
    }

    fn has_unfinished_work(&self) -> bool {
        self.jobs.are_unfinished()
            || self.speech.is_finishing()
            || self.session.rewind.is_under_way()
    }

    /// When [`Self::on_time`] is due. An idle tab has nothing due.
    fn deadline(&self) -> Option<Instant> {
        let deadlines = [
            self.calls.deadline(),
            self.prompts.turns.deadline(),
            self.child.deadline(),
            self.speech.next_frame,
            self.jobs.log.due,
        ];
        deadlines.into_iter().flatten().min()
    }

    fn on_time(&mut self) {
        self.calls.tick(now());
        self.prompts.turns.tick(now());
        if let Some(fault) = self.child.overdue(now()) {
            self.halt(fault);
        }
    }

    fn on_job(&mut self, joined: Result<(), JoinError>) {
        if let Err(cause) = joined {
            self.halt(Fault::new(ErrorCode::Internal, cause));
        }
    }

    async fn close(&mut self, inbox: &mut Inbox) {
        self.changes.close(&mut self.jobs);
        self.editor = Editor::default();
        self.child.launch.give_up(true);
        self.abandon_turn("The conversation was closed.");
        self.retire("The conversation was closed.");
        loop {
            self.settle(inbox);
            self.sandbox.close(&mut self.jobs);
            if !self.has_unfinished_work() {
                return;
            }
            tokio::select! {
                Some(joined) = self.jobs.running.join_next() => self.on_job(joined),
                Some(message) = inbox.recv() => self.on_message(message),
            }
        }
    }

    /// What a job judges by.
    fn basis(&self) -> Basis {
        Basis {
            handle: self.jobs.handle.clone(),
            mode: self.view.state.mode,
            may_ask: self.settings.unplanned != Mode::DontAsk,
            is_sandboxed: self.view.state.sandbox,
            lacks_journal: (self.sandbox.sandbox.as_ref()).is_some_and(|it| !it.has_journal()),
            serves_host_tool: (self.child.run.as_ref()).is_some_and(|run| run.serves_host_tool),
            grants: self.settings.grants.clone(),
            trust: self.settings.trust.clone(),
        }
    }

    /// What a fresh viewer needs beyond the transcript.
    fn unfinished(&self) -> Vec<Event> {
        [self.speech.unfinished(), self.child.tasks.unfinished()].concat()
    }

    /// Stop: refuses what waits, and has the child end its turn.
    fn interrupt(&mut self) {
        // The refusals go second: else the model would answer them before the interrupt lands.
        if self.child.ready().is_some() {
            let request = json!({ "subtype": "interrupt", "cancel_queued": true });
            self.child.ask(request, Message::Interrupted);
        }
        self.abandon_turn("The user stopped the turn.");
    }

    /// Gives the turn up, with the prompts that wait behind it.
    fn abandon_turn(&mut self, reason: &str) {
        self.calls.stop(reason, now());
        self.prompts.turns.stop(now());
    }

    /// Ends the child, if there is one. What its calls changed is recorded once it is gone.
    fn retire(&mut self, reason: &str) {
        while self.step_calls() {}
        if self.child.run.is_none() {
            return;
        }
        self.speech.finish_all();
        (self.view.state.retrying, self.view.state.compacting) = (None, false);
        self.prompts.turns.child_gone();
        self.calls.child_gone(reason, now());
        (self.child).retire(self.basis(), &mut self.view, &mut self.jobs);
        while self.step_calls() {}
    }

    /// Ends the child and the turn, for a fault.
    fn halt(&mut self, fault: Fault) {
        self.prompts.offer_retry(&mut self.view);
        self.child.launch.give_up(false);
        self.abandon_turn("Claude Code was stopped.");
        self.retire("Claude Code was stopped.");
        self.view.report(fault);
    }

    /// Ends a child that has settings which the user does not trust.
    fn drop_settings(&mut self) {
        if self.child.run.is_some() && !self.prompts.turns.is_preparing() {
            self.abandon_turn("The project's agent settings are not trusted.");
            self.retire("The project's agent settings are not trusted.");
            self.view.inform("The turn was stopped. The conversation goes on without the project's agent settings.");
            self.child.launch.restart();
        }
    }

    /// Has a new child take a change up, unless a turn runs: then the next prompt does.
    fn launch_if_idle(&mut self) -> bool {
        let is_idle = !self.prompts.turns.is_working();
        if is_idle {
            self.child.launch.want(false);
        }
        is_idle
    }

    /// What a hook told the model is gone with its earlier messages.
    fn forget_context(&mut self) {
        self.settings.trust.forget_nested();
        self.child.masking.is_briefed = false;
        self.sandbox.is_briefed &= !self.view.state.sandbox;
    }

    /// For another conversation, which `fill` puts into the emptied view.
    fn start_afresh(&mut self, fill: impl FnOnce(&mut Session, &mut View)) {
        self.forget_context();
        self.speech.forget();
        self.settings.grants.clear();
        self.calls.close_openings();
        self.prompts.turns.give_back_held();
        self.view.transcript = Default::default();
        (self.view.state.context, self.view.state.can_retry) = (None, false);
        fill(&mut self.session, &mut self.view);
        self.jobs.handle.workspace.secrets.hide_all_again();
        self.child.masking.notes = secrets::Notes::resumed(self.view.transcript.entries());
        self.changes.know_only(&self.view.transcript);
        self.session.retitle(&mut self.view);
        self.view.replay(self.unfinished());
    }
}

//! The driver: one loop that owns a conversation's state, and feeds the broker and the turns from the
//! host, the child and the clock. Whatever may block or wait runs as a task, and comes back as a [`Message`].

mod actions;
mod background;
mod control;
mod delivery;
mod editor;
mod forks;
mod frames;
mod handle;
mod heading;
mod hooks;
mod launch;
mod message;
mod model;
mod rendering;
mod requests;
mod retry;
mod rewinding;
mod sandbox;
mod servers;
mod settings;
mod sign_in;
mod standing;
mod start_mode;
mod turns;
mod undoing;
mod warnings;

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use countersign_paths::{Environment, Project};
use countersign_protocol::{Decided, ErrorCode, Event, Mode, Request, State, Status};
use handle::Handle;
use launch::Run;
use message::Message;
use tokio::{
    sync::{Mutex, mpsc, oneshot},
    task::{AbortHandle, JoinError, JoinSet},
    time::{sleep_until, timeout},
};

use crate::{
    Options,
    backend::Backend,
    broker::Broker,
    child::Output,
    outbox::{self, Outbox},
    outcome::Outcomes,
    prompt::Prompt,
    request::Fault,
    rewind::{Cut, Prompts},
    runaway::Runaway,
    speech::Speech,
    turns::Turns,
    viewer::Viewer,
};

/// How long `claude` or the editor may take over a request of ours.
const WATCHDOG: Duration = Duration::from_secs(30);
/// How long closing waits for work that is under way, such as an undo.
const DRAIN: Duration = Duration::from_secs(20);

pub enum FromHost {
    Request(Box<Result<Request, Fault>>),
    Close,
}

pub struct Engine {
    options: Options,
    environment: Arc<Environment>,
    handle: Handle,
    viewer: Viewer,
    state: State,
    broker: Broker,
    turns: Turns,
    progress: retry::Progress,
    prompts: Prompts,
    background: background::Background,
    speech: Speech,
    runaway: Runaway,
    sandboxing: sandbox::Sandboxing,
    outcomes: Outcomes,
    models: model::Models,
    /// The attempt to sign in that is under way.
    signing_in: Option<u64>,
    run: Option<Run>,
    /// Held while a child is being started.
    launching: Arc<Mutex<()>>,
    /// A child has ended at its start because it was handed the user's local MCP servers.
    refuses_servers: Arc<AtomicBool>,
    /// Held while a child is ending, and still writing the conversation that the next one resumes.
    ending: Arc<Mutex<()>>,
    /// `claude`'s id of the conversation, once it has one.
    session: Option<String>,
    /// The id for which the lease was last asked.
    leased: Option<String>,
    /// Where the next child cuts it, until a prompt has gone on from there.
    cut: Option<Cut>,
    /// Where a resumed conversation stood.
    resumed_in: Option<PathBuf>,
    /// The mode to return to after planning.
    unplanned: Mode,
    /// The task that gets a prompt ready.
    preparing: Option<AbortHandle>,
    /// `claude` has compacted in this turn, after which it repeats the output of recent slash commands.
    compacted: bool,
    /// The number of the turn that runs, or ran last.
    last_turn: u64,
    /// What the model is told at the next chance, such as an undo.
    for_model: Vec<String>,
    consultations: HashMap<String, oneshot::Sender<bool>>,
    editor: editor::Editor,
    /// The open `save_request`s, once an editor is attached.
    saves: Option<HashMap<u64, oneshot::Sender<Option<String>>>>,
    /// Work that must be finished before a turn or the conversation ends.
    jobs: JoinSet<Message>,
    /// Decisions that wait for the log, while `recording` others.
    unrecorded: Vec<Decided>,
    recording: bool,
    /// When they are written at the latest.
    log_due: Option<Instant>,
    /// Held by each of the jobs that must happen in the order of their requests.
    order: Arc<Mutex<()>>,
    next_frame: Option<Instant>,
    closing: Arc<AtomicBool>,
    told: settings::Told,
    serial: u64,
}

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
    let mut engine = Engine::new(options, project, environment, post, outbox);
    engine.begin().await;
    loop {
        engine.settle();
        let due = engine.deadline();
        // What the child says after a block of text is shown after it.
        let listens = !engine.speech.is_finishing();
        tokio::select! {
            message = host.recv() => match message {
                Some(FromHost::Request(request)) => {
                    if let Err(fault) = request.and_then(|request| engine.on_request(request)) {
                        engine.refuse(fault);
                    }
                }
                Some(FromHost::Close) | None => break,
            },
            Some(message) = inbox.recv() => engine.on_message(message),
            output = next_output(&mut engine.run), if listens => engine.on_output(output),
            Some(joined) = engine.jobs.join_next() => engine.on_job(joined),
            () = sleep_until(due.unwrap_or_else(now).into()), if due.is_some() => engine.on_time(),
        }
        // What a job has posted comes before the end of the turn that waits for it.
        while let Ok(message) = inbox.try_recv() {
            engine.on_message(message);
        }
    }
    host.close();
    if timeout(DRAIN, engine.close(&mut inbox)).await.is_err() {
        tracing::warn!("closed with work under way");
    }
}

async fn next_output(run: &mut Option<Run>) -> Output {
    match run {
        Some(run) => match run.postponed.take() {
            Some(output) => output,
            None => run.child.next().await,
        },
        None => std::future::pending().await,
    }
}

impl Engine {
    fn new(
        options: Options,
        project: Project,
        environment: Environment,
        inbox: mpsc::UnboundedSender<Message>,
        outbox: Arc<Outbox>,
    ) -> Self {
        let state = State {
            project: project.root.clone(),
            mode: options.mode,
            model: model::DEFAULT_MODEL.to_owned(),
            demo: options.demo,
            ..State::default()
        };
        let broker = Broker::new(project.places.clone());
        let watcher = inbox.clone();
        let backend = Backend::open(project, &environment, move || {
            drop(watcher.send(Message::Settings(settings::Done::Changed)))
        });
        Self {
            unplanned: if options.mode == Mode::Plan {
                Mode::Default
            } else {
                options.mode
            },
            options,
            environment: Arc::new(environment),
            handle: Handle {
                inbox,
                backend: Arc::new(backend),
            },
            viewer: Viewer::new(outbox),
            state,
            broker,
            turns: Turns::default(),
            progress: retry::Progress::default(),
            prompts: Prompts::default(),
            background: background::Background::default(),
            speech: Speech::default(),
            runaway: Runaway::default(),
            sandboxing: sandbox::Sandboxing::default(),
            outcomes: Outcomes::default(),
            models: model::Models::default(),
            signing_in: None,
            run: None,
            launching: Arc::default(),
            refuses_servers: Arc::default(),
            ending: Arc::default(),
            session: None,
            leased: None,
            cut: None,
            resumed_in: None,
            preparing: None,
            compacted: false,
            last_turn: 0,
            for_model: Vec::new(),
            consultations: HashMap::new(),
            editor: editor::Editor::default(),
            saves: None,
            jobs: JoinSet::new(),
            unrecorded: Vec::new(),
            recording: false,
            log_due: None,
            order: Arc::default(),
            next_frame: None,
            closing: Arc::default(),
            told: settings::Told::default(),
            serial: 0,
        }
    }

    /// Says at once what is amiss, and starts the child and the first checkpoint in the background.
    async fn begin(&mut self) {
        self.recall_mode().await;
        self.begin_sandbox().await;
        self.check_branch(Duration::ZERO);
        self.viewer.show_state(&self.state);
        self.follow_policy(&self.handle.backend.policy.last());
        if let Err(fault) = self.handle.backend.checkpoints() {
            self.report(Fault::new(
                fault.code,
                format!("{}. Every write asks, and cannot be undone.", fault.message),
            ));
        }
        match self.plan().locate().await {
            Ok(_) => self.relaunch(),
            Err(fault) => self.halt(fault),
        }
        if let Some(text) = self
            .environment
            .get("COUNTERSIGN_DEMO_PROMPT")
            .filter(|_| self.options.demo)
            && let Ok(prompt) = Prompt::new("demo".to_owned(), text.clone(), Vec::new())
        {
            self.turns.submit(prompt, false);
        }
        self.listen_for_news();
        let (handle, closing) = (self.handle.clone(), Arc::clone(&self.closing));
        tokio::task::spawn_blocking(move || {
            let tell = |done, total, finished| {
                handle.post(Message::Tell(Event::Progress {
                    done,
                    total,
                    finished,
                }));
            };
            let (progress, cancelled) = (
                |done, total| tell(done, total, false),
                || closing.load(Ordering::Relaxed),
            );
            if let Ok(Err(error)) = handle
                .backend
                .checkpoints()
                .map(|all| all.prepare(progress, cancelled))
            {
                tracing::warn!(%error, "the first checkpoint failed");
            }
            tell(0, 0, true);
        });
    }

    /// Carries out all that follows from the last event.
    fn settle(&mut self) {
        self.tend_sandbox();
        self.drain_broker();
        self.drain_turns();
        self.drain_broker();
        self.watch_tasks();
        self.render();
        self.write_log();
        self.follow_lease();
        self.state.status = match &self.run {
            _ if self.turns.is_working() => Status::Working,
            Some(run) if run.ready => Status::Idle,
            _ if self.state.status == Status::Starting => Status::Starting,
            _ => Status::Stopped,
        };
        self.viewer.show_state(&self.state);
    }

    /// Until its first prompt, a fork has the id of the conversation that it came from.
    fn follow_lease(&mut self) {
        if self.session == self.leased || self.is_forking() {
            return;
        }
        self.leased.clone_from(&self.session);
        if let Some(session) = self.session.clone() {
            let take = move |backend: &Backend| {
                backend.lease.take(&session);
                Ok(())
            };
            self.work_in_order(take, Message::Finished);
        }
    }

    fn has_unfinished_work(&self) -> bool {
        !self.jobs.is_empty() || self.speech.is_finishing() || !self.unrecorded.is_empty()
    }

    /// When [`Self::on_time`] is due.
    fn deadline(&self) -> Option<Instant> {
        let deadlines = [
            self.broker.deadline(),
            self.turns.deadline(),
            self.run.as_ref().and_then(|run| run.requests.deadline()),
            self.next_frame,
            self.background.next_poll,
            self.log_due.filter(|_| !self.recording),
        ];
        deadlines.into_iter().flatten().min()
    }

    fn on_time(&mut self) {
        self.broker.tick(now());
        self.turns.tick(now());
        self.check_requests();
    }

    fn on_job(&mut self, joined: Result<Message, JoinError>) {
        match joined {
            Ok(message) => self.on_message(message),
            Err(cause) => self.halt(Fault::new(ErrorCode::Internal, cause)),
        }
    }

    async fn close(&mut self, inbox: &mut mpsc::UnboundedReceiver<Message>) {
        self.closing.store(true, Ordering::Relaxed);
        self.saves = None;
        self.abandon_turn("The conversation was closed.");
        self.retire("The conversation was closed.");
        self.close_sandbox();
        loop {
            while let Ok(message) = inbox.try_recv() {
                self.on_message(message);
            }
            self.settle();
            if !self.has_unfinished_work() {
                return;
            }
            tokio::select! {
                Some(joined) = self.jobs.join_next() => self.on_job(joined),
                Some(message) = inbox.recv() => self.on_message(message),
            }
        }
    }

    /// Answers a request of the host that cannot be carried out. It is no part of the transcript.
    fn refuse(&self, fault: Fault) {
        self.viewer.tell(&outbox::error(fault.code, fault.message));
    }

    fn report(&mut self, fault: Fault) {
        tracing::warn!(code = ?fault.code, "reported an error");
        self.viewer.show(&outbox::error(fault.code, fault.message));
    }

    fn inform(&mut self, message: impl Into<String>) {
        self.viewer.show(&crate::viewer::notice(
            countersign_protocol::NoticeCode::Info,
            message,
        ));
    }

    fn next_id(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }
}

//! Starts and ends the child.

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use countersign_paths::Environment;
use countersign_protocol::{ErrorCode, Mode, NoticeCode, Status, claude::Initialized};
use tempfile::NamedTempFile;
use tokio::sync::{Mutex, oneshot};

use super::{
    Engine, Handle, Message,
    control::{Requests, Response, Unanswered},
    forks::Forks,
    now,
    servers::Servers,
};
use crate::{
    backend::Backend,
    broker::{Gate, Ticket, ToolUse},
    child::{
        Child, Launch, Output, environment, locate,
        servers::{self as configured, Lack},
    },
    history,
    request::Fault,
    tasks::Tasks,
    trust::{Loading, Sources},
    viewer::notice,
    wire,
};

type Version = [u32; 3];

/// One child, with all that ends when it does.
pub struct Run {
    pub id: u64,
    pub child: Child,
    /// It has answered `initialize`.
    pub ready: bool,
    /// The next prompt needs a new child.
    pub outdated: bool,
    setup: Setup,
    pub withheld: Vec<String>,
    pub lacks: Vec<Lack>,
    /// The user's local MCP servers, if the child was handed them.
    handed_servers: Option<NamedTempFile>,
    /// What its commands run first.
    _prologue: Option<NamedTempFile>,
    pub requests: Requests,
    /// Ours, until they are sent.
    pub responses: Vec<serde_json::Value>,
    /// Comes before the child's next output.
    pub postponed: Option<Output>,
    pub cwd: Option<PathBuf>,
    pub forks: Forks,
    pub tasks: Tasks,
    /// Commands that go on after their call has returned.
    pub background: HashMap<String, Ticket>,
    /// Calls whose task has ended before their `PostToolUse` hook.
    pub ended_early: BTreeSet<String>,
    /// The names and aliases of its slash commands.
    pub commands: BTreeSet<String>,
    pub servers: Servers,
}

/// What a child cannot change while it runs.
#[derive(Clone, PartialEq)]
pub struct Setup {
    chosen: Option<PathBuf>,
    keep_env: Vec<String>,
    loading: Loading,
}

/// What the task that starts a child needs from the engine, in this order.
pub enum Step {
    /// Asks where the conversation stands.
    Locate(oneshot::Sender<Option<PathBuf>>),
    /// Ends the child, unless it has this setup: then there is no answer.
    Replace(Setup, oneshot::Sender<Vacancy>),
    Spawn(Box<Start>, oneshot::Sender<Result<(), Fault>>),
    Initialized(
        Response<Box<Initialized>>,
        Option<Version>,
        oneshot::Sender<Result<(), Fault>>,
    ),
    /// The tickets of the calls that ran in a child which is gone now.
    Ended(Vec<Ticket>),
}

/// The last child has been told to end.
pub struct Vacancy {
    ending: Arc<Mutex<()>>,
    session: Option<String>,
}

pub struct Start {
    claude: PathBuf,
    version: Option<Version>,
    filtered: environment::Filtered,
    setup: Setup,
    /// The conversation to go on with.
    session: Option<String>,
    /// The same, if `claude` has saved any of it.
    resume: Option<String>,
    instructions: Option<String>,
    local_servers: Option<NamedTempFile>,
    lacks: Vec<Lack>,
}

/// What a task needs to start a child.
pub struct Plan {
    handle: Handle,
    claude: Option<PathBuf>,
    environment: Arc<Environment>,
    launching: Arc<Mutex<()>>,
    refuses_servers: Arc<AtomicBool>,
}

impl Plan {
    async fn chosen(&self) -> Result<Option<PathBuf>, Fault> {
        let policy = self.handle.work(|backend| backend.policy.current()).await?;
        Ok(self.claude.clone().or_else(|| policy.claude.clone()))
    }

    pub async fn locate(&self) -> Result<PathBuf, Fault> {
        locate::locate(
            self.chosen().await?.as_deref(),
            &self.environment,
            &self.handle.backend.project,
        )
        .await
    }

    /// Sees to it that a child runs, with what the project may load now. False if none does; the cause is then reported.
    pub async fn launch(&self) -> bool {
        let _one_at_a_time = self.launching.lock().await;
        self.start_within_policy().await.unwrap_or_else(|fault| {
            self.handle.post(Message::Halt(fault));
            false
        })
    }

    async fn ask<T>(&self, step: impl FnOnce(oneshot::Sender<T>) -> Step) -> Option<T> {
        self.handle
            .ask(|answer| Message::Launch(step(answer)))
            .await
    }

    async fn start_within_policy(&self) -> Result<bool, Fault> {
        let refuses_servers = || self.refuses_servers.load(Ordering::Relaxed);
        let refused_before = refuses_servers();
        let runs =
            self.start().await? || refuses_servers() != refused_before && self.start().await?;
        if runs {
            super::settings::learn_managed(&self.handle).await?;
        }
        Ok(runs)
    }

    async fn start(&self) -> Result<bool, Fault> {
        let Self { handle, .. } = self;
        let project = &handle.backend.project;
        let cwd = self.ask(Step::Locate).await.flatten();
        let call = ToolUse {
            cwd: cwd.unwrap_or_else(|| project.root.clone()),
            ..ToolUse::default()
        };
        // Whatever the answer, or without one, only what is trusted loads.
        handle.consult(Gate::Launch, call).await;
        let look = |backend: &Backend| {
            let loading = backend.trust_now(&[]).loading();
            (loading, backend.policy.current())
        };
        let (loading, policy) = handle.work(look).await?;
        let setup = Setup {
            chosen: self.chosen().await?,
            keep_env: policy.keep_env.clone(),
            loading,
        };
        let replace = |answer| Step::Replace(setup.clone(), answer);
        let Some(Vacancy { ending, session }) = self.ask(replace).await else {
            return Ok(true);
        };
        drop(ending.lock_owned().await);

        let claude = self.locate().await?;
        let filtered = environment::filter(&self.environment, &policy);
        let version = locate::reported_version(&claude, &filtered.kept, &project.places.home).await;
        if version.is_some() {
            locate::check_version(version)?;
        }
        let sources = setup.loading.sources;
        let wanted = session.clone();
        let begin = move |backend: &Backend| {
            let resume = wanted.filter(|id| history::file(&backend.project, id).is_some());
            let mut trust = backend.trust();
            trust.started(sources);
            (resume, trust.untold(), trust.overflowed())
        };
        let (resume, instructions, overflowed) = handle.work(begin).await?;
        if overflowed {
            let notice =
                "The project's agent settings are too many to check, so they are not loaded.";
            handle.post(Message::Inform(notice.to_owned()));
        }
        let hands_over =
            sources != Sources::Project && !self.refuses_servers.load(Ordering::Relaxed);
        let (environment, withheld) = (Arc::clone(&self.environment), filtered.withheld.clone());
        let read_servers = move |Backend { project, .. }: &Backend| {
            let servers = configured::Servers::read(project, &environment, &policy, sources);
            let file = hands_over.then(|| servers.local_file(project)).flatten();
            (file, servers.lacks(&withheld, &policy, project))
        };
        let (local_servers, lacks) = handle.work(read_servers).await?;
        let start = Box::new(Start {
            local_servers,
            lacks,
            claude,
            version,
            filtered,
            setup,
            session,
            resume,
            instructions,
        });
        let ready = self.ask(|answer| Step::Spawn(start, answer)).await;
        Ok(ready.transpose()?.is_some())
    }
}

impl Engine {
    pub(super) fn plan(&self) -> Plan {
        let (environment, launching) = (Arc::clone(&self.environment), Arc::clone(&self.launching));
        Plan {
            handle: self.handle.clone(),
            claude: self.options.claude.clone(),
            environment,
            launching,
            refuses_servers: Arc::clone(&self.refuses_servers),
        }
    }

    /// Starts a child outside a turn.
    pub(super) fn relaunch(&mut self) {
        self.state.status = Status::Starting;
        let plan = self.plan();
        tokio::spawn(async move { plan.launch().await });
    }

    pub(super) fn on_launch(&mut self, step: Step) {
        match step {
            Step::Locate(answer) => drop(answer.send(self.resumed_in.clone())),
            Step::Replace(setup, answer) => {
                let fits = |run: &Run| run.ready && !run.outdated && run.setup == setup;
                if answer.is_closed() || self.run.as_ref().is_some_and(fits) {
                    return;
                }
                self.retire("claude was started again.");
                self.state.status = Status::Starting;
                drop(answer.send(Vacancy {
                    ending: Arc::clone(&self.ending),
                    session: self.session.clone(),
                }));
            }
            Step::Spawn(_, answer)
                if answer.is_closed() || self.closing.load(Ordering::Relaxed) => {}
            // Another conversation was resumed meanwhile, whose own launch comes next.
            Step::Spawn(start, _) if start.session != self.session => {}
            Step::Spawn(mut start, answer) => {
                let (request, version) = (
                    self.with_host_tool(wire::initialize(start.instructions.take())),
                    start.version,
                );
                match self.spawn_child(*start) {
                    Ok(()) => self.control(request, move |response| {
                        Message::Launch(Step::Initialized(response, version, answer))
                    }),
                    Err(fault) => drop(answer.send(Err(fault))),
                }
            }
            Step::Initialized(Ok(initialized), version, answer) => {
                let told = initialized.claude_code_version.as_deref();
                let checked = locate::check_version(told.and_then(locate::version).or(version));
                if checked.is_ok() {
                    self.initialized(*initialized);
                }
                drop(answer.send(checked));
            }
            Step::Initialized(Err(Unanswered::Refused(fault)), _, answer) => {
                drop(answer.send(Err(Fault::new(ErrorCode::ChildExited, fault.message))));
            }
            Step::Initialized(Err(Unanswered::ChildGone), ..) => {}
            Step::Ended(tickets) => {
                for ticket in tickets {
                    self.release(ticket);
                }
            }
        }
    }

    fn spawn_child(&mut self, start: Start) -> Result<(), Fault> {
        let Start {
            claude,
            mut filtered,
            setup,
            resume,
            local_servers: handed_servers,
            lacks,
            ..
        } = start;
        self.name_lacks(lacks.clone());
        let project = &self.handle.backend.project;
        let prologue = filtered.hide_from_commands(&project.places.data);
        let prologue = prologue.unwrap_or_else(|error| {
            tracing::warn!(%error, "commands get the variables that claude signs in by");
            None
        });
        let child = Child::spawn(Launch {
            supervisor: &self.options.supervisor,
            claude: &claude,
            project: &project.root,
            environment: filtered.kept,
            sources: setup.loading.sources,
            servers: handed_servers.as_ref().map(NamedTempFile::path),
            plan: self.state.mode == Mode::Plan,
            model: self.models.chosen.as_deref(),
            resume: resume.as_deref(),
            cut: self.cut.as_ref(),
        });
        let supervisor = self.options.supervisor.display();
        let child = child.map_err(|cause| {
            Fault::new(
                ErrorCode::ChildExited,
                format!("Cannot start {supervisor}: {cause}."),
            )
        })?;
        tracing::info!(claude = %claude.display(), sources = ?setup.loading.sources, "started claude");
        self.broker.reopen();
        self.run = Some(Run {
            id: self.next_id(),
            child,
            ready: false,
            outdated: false,
            setup,
            withheld: filtered.withheld,
            lacks,
            handed_servers,
            _prologue: prologue,
            requests: Requests::default(),
            responses: Vec::new(),
            postponed: None,
            cwd: None,
            forks: Forks::default(),
            tasks: Tasks::default(),
            background: HashMap::new(),
            ended_early: BTreeSet::new(),
            commands: BTreeSet::new(),
            servers: Servers::default(),
        });
        Ok(())
    }

    fn initialized(
        &mut self,
        Initialized {
            commands,
            models,
            account,
            ..
        }: Initialized,
    ) {
        let Some(run) = &mut self.run else { return };
        run.ready = true;
        self.state.unsupported.clear();
        self.state
            .subscription
            .clone_from(&account.subscription_type);
        self.offer_models(models);
        self.set_commands(commands);
        if account.is_signed_out() {
            self.signed_out("Not logged in");
        }
    }

    /// Whether a child that has just ended may have done so over its MCP servers: managed settings
    /// can forbid the flag that hands them over.
    pub(super) fn refused_servers(&self) -> bool {
        (self.run.as_ref()).is_some_and(|run| !run.ready && run.handed_servers.is_some())
    }

    /// The task that waits for this child starts the next.
    pub(super) fn start_without_servers(&mut self, cause: &str) {
        self.refuses_servers.store(true, Ordering::Relaxed);
        self.retire("claude was started again.");
        let message = format!(
            "Your own MCP servers for this project are left out, since claude exited with them {cause}"
        );
        self.viewer.show(&notice(NoticeCode::McpFailed, message));
    }

    pub(super) fn is_running(&self, run: u64) -> bool {
        self.run.as_ref().is_some_and(|current| current.id == run)
    }

    /// Ends the child, if there is one. What its calls changed is recorded once it is gone.
    pub(super) fn retire(&mut self, reason: &str) {
        self.drain_broker();
        let Some(run) = self.run.take() else { return };
        self.speech.finish_all();
        self.end_waits();
        self.outcomes.clear();
        self.turns.child_gone();
        self.lose_tasks(&run.tasks);
        for message in run.requests.unanswered() {
            self.handle.post(message);
        }
        let mut running = self.broker.child_gone(reason, now());
        running.extend(run.background.into_values());
        let (handle, ending) = (
            self.handle.clone(),
            Arc::clone(&self.ending).try_lock_owned(),
        );
        let (mut child, sources) = (run.child, run.setup.loading.sources);
        self.jobs.spawn(async move {
            // As it ends, `claude` runs the project's `SessionEnd` hooks, whose scripts may have changed.
            if sources == Sources::Project
                && handle
                    .work(|backend| backend.trust_now(&[]).loading().sources)
                    .await
                    != Ok(Sources::Project)
            {
                child.disable_hooks().await;
            }
            child.end().await;
            drop(ending);
            Message::Launch(Step::Ended(running))
        });
    }

    /// Ends the child and the turn, for a fault.
    pub(super) fn halt(&mut self, fault: Fault) {
        self.offer_retry();
        self.abandon_turn("claude was stopped.");
        self.retire("claude was stopped.");
        self.state.status = Status::Stopped;
        self.report(fault);
    }

    /// Ends a child that has settings which the user does not trust.
    pub(super) fn drop_settings(&mut self) {
        if self.run.is_some() && !self.turns.is_preparing() {
            self.abandon_turn("The project's agent settings are not trusted.");
            self.retire("The project's agent settings are not trusted.");
            self.inform("The turn was stopped. The conversation goes on without the project's agent settings.");
            self.relaunch();
        }
    }
}

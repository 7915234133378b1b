//! Starts and ends the child.

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
    sync::{Arc, atomic::Ordering},
};

use countersign_paths::Environment;
use countersign_protocol::{
    Choice, ErrorCode, Mode, Status,
    claude::{Initialized, SlashCommand},
};
use serde_json::Value;
use tokio::sync::{Mutex, oneshot};

use super::{Engine, Handle, forks::Forks, now};
use crate::{
    broker::{Gate, Ticket, ToolUse},
    child::{Child, Launch, environment, locate},
    history,
    request::Fault,
    trust::{Loading, Sources},
    wire,
};

/// The name under which `claude` offers the model of the user's own settings.
pub const DEFAULT_MODEL: &str = "default";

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
    pub requests: HashMap<String, oneshot::Sender<Result<Value, String>>>,
    /// The text of our prompt, until its hook fires.
    pub sent: Option<String>,
    /// A prompt's hook has fired, and its result has not come.
    pub answering: bool,
    /// That prompt is a background task's report, so ours may still be waiting behind it.
    pub reporting: bool,
    pub cwd: Option<PathBuf>,
    pub forks: Forks,
    /// Commands that go on after their call has returned.
    pub background: HashMap<String, Ticket>,
    /// The names and aliases of its slash commands.
    pub commands: BTreeSet<String>,
    pub failed_servers: BTreeSet<String>,
    pub servers_pending: bool,
}

/// What a child cannot change while it runs.
#[derive(Clone, PartialEq)]
struct Setup {
    chosen: Option<PathBuf>,
    keep_env: Vec<String>,
    loading: Loading,
}

/// What a task needs to start a child.
pub struct Plan {
    handle: Handle,
    claude: Option<PathBuf>,
    environment: Arc<Environment>,
    launching: Arc<Mutex<()>>,
}

impl Plan {
    fn chosen(&self) -> Option<PathBuf> {
        self.claude
            .clone()
            .or_else(|| self.handle.backend.policy.current().claude.clone())
    }

    pub async fn locate(&self) -> Result<PathBuf, Fault> {
        locate::locate(
            self.chosen().as_deref(),
            &self.environment,
            &self.handle.backend.project,
        )
        .await
    }

    /// Sees to it that a child runs, with what the project may load now. False if none does; the cause is then reported.
    pub async fn launch(&self) -> bool {
        let _one_at_a_time = self.launching.lock().await;
        self.start().await.unwrap_or_else(|fault| {
            self.handle.post(|engine| engine.halt(fault));
            false
        })
    }

    async fn start(&self) -> Result<bool, Fault> {
        let Self { handle, .. } = self;
        let project = &handle.backend.project;
        // Whatever the answer, or without one, only what is trusted loads.
        let cwd = handle
            .ask(|engine| engine.resumed_in.clone())
            .await
            .unwrap_or_else(|| project.root.clone());
        handle
            .consult(
                Gate::Launch,
                ToolUse {
                    cwd,
                    ..ToolUse::default()
                },
            )
            .await;
        let loading = handle
            .work(|backend| backend.trust_now(&[]).loading())
            .await?;
        let setup = Setup {
            chosen: self.chosen(),
            keep_env: handle.backend.policy.current().keep_env.clone(),
            loading,
        };
        let wanted = setup.clone();
        let fits = move |run: &Run| run.ready && !run.outdated && run.setup == wanted;
        if handle
            .ask(|engine| engine.run.as_ref().is_some_and(fits))
            .await
        {
            return Ok(true);
        }
        let retire = |engine: &mut Engine| {
            engine.retire("claude was started again.");
            Arc::clone(&engine.ending)
        };
        drop(handle.ask(retire).await.lock_owned().await);

        let claude = self.locate().await?;
        let filtered = environment::filter(&self.environment, &setup.keep_env, &project.places);
        let reported =
            locate::reported_version(&claude, &filtered.kept, &project.places.home).await;
        if reported.is_some() {
            locate::check_version(reported)?;
        }
        let sources = setup.loading.sources;
        let begin = move |backend: &crate::backend::Backend| {
            let mut trust = backend.trust();
            trust.started(sources);
            (trust.untold(), trust.overflowed())
        };
        let (instructions, overflowed) = handle.work(begin).await?;
        let spawn = move |engine: &mut Engine| {
            if overflowed {
                engine.inform(
                    "The project's agent settings are too many to check, so they are not loaded.",
                );
            }
            engine.spawn(&claude, filtered, setup)?;
            Ok(engine.control(wire::initialize(instructions)))
        };
        let Some(response) = handle.ask(spawn).await?.await else {
            return Ok(false);
        };
        let response =
            response.map_err(|fault| Fault::new(ErrorCode::ChildExited, fault.message))?;
        let initialized: Initialized = serde_json::from_value(response).unwrap_or_default();
        locate::check_version(
            initialized
                .claude_code_version
                .as_deref()
                .and_then(locate::version)
                .or(reported),
        )?;
        Ok(handle.ask(|engine| engine.initialized(initialized)).await)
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
        }
    }

    /// Starts a child outside a turn.
    pub(super) fn relaunch(&mut self) {
        self.state.status = Status::Starting;
        let plan = self.plan();
        tokio::spawn(async move { plan.launch().await });
    }

    fn spawn(
        &mut self,
        claude: &std::path::Path,
        filtered: environment::Filtered,
        setup: Setup,
    ) -> Result<(), Fault> {
        if self.closing.load(Ordering::Relaxed) {
            return Ok(());
        }
        let project = &self.handle.backend.project;
        let child = Child::spawn(Launch {
            supervisor: &self.options.supervisor,
            claude,
            project: &project.root,
            environment: filtered.kept,
            sources: setup.loading.sources,
            plan: self.state.mode == Mode::Plan,
            model: Some(self.state.model.as_str()).filter(|model| *model != DEFAULT_MODEL),
            resume: self
                .session
                .as_deref()
                .filter(|session| history::file(project, session).is_some()),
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
            requests: HashMap::new(),
            sent: None,
            answering: false,
            reporting: false,
            cwd: None,
            forks: Forks::default(),
            background: HashMap::new(),
            commands: BTreeSet::new(),
            failed_servers: BTreeSet::new(),
            servers_pending: false,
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
    ) -> bool {
        let Some(run) = &mut self.run else {
            return false;
        };
        run.ready = true;
        let choice = |model: countersign_protocol::claude::Model| Choice {
            value: model.value,
            label: model.display_name,
            description: model.description,
        };
        self.state.models = models.into_iter().map(choice).collect();
        self.set_commands(commands);
        if account.is_signed_out() {
            self.signed_out("Not logged in");
        }
        true
    }

    pub(super) fn set_commands(&mut self, commands: Vec<SlashCommand>) {
        if let Some(run) = &mut self.run {
            run.commands = commands
                .iter()
                .flat_map(|command| command.aliases.iter().chain([&command.name]))
                .cloned()
                .collect();
        }
        let choice = |SlashCommand {
                          name, description, ..
                      }| Choice {
            label: format!("/{name}"),
            value: name,
            description: crate::brief::shortened(&description, 200),
        };
        self.state.commands = commands.into_iter().map(choice).collect();
    }

    pub(super) fn is_running(&self, run: u64) -> bool {
        self.run.as_ref().is_some_and(|current| current.id == run)
    }

    /// Ends the child, if there is one. What its calls changed is recorded once it is gone.
    pub(super) fn retire(&mut self, reason: &str) {
        self.drain_broker();
        let Some(run) = self.run.take() else { return };
        self.speech
            .finish_all(&self.handle.backend.links, &mut self.viewer);
        let mut running = self.broker.child_gone(reason, now());
        running.extend(run.background.into_values());
        if let Some(turn) = self.turn.as_mut().filter(|turn| turn.delivery.is_none()) {
            turn.over = true;
        }
        let (handle, ending) = (
            self.handle.clone(),
            Arc::clone(&self.ending).try_lock_owned(),
        );
        let (mut child, sources) = (run.child, run.setup.loading.sources);
        self.duties.spawn(async move {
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
            handle.post(|engine| {
                running
                    .into_iter()
                    .for_each(|ticket| engine.release(ticket))
            });
        });
    }

    /// Ends the child and the turn, for a fault.
    pub(super) fn halt(&mut self, fault: Fault) {
        self.abandon_turn("claude was stopped.");
        self.retire("claude was stopped.");
        self.state.status = Status::Stopped;
        self.report(fault);
    }

    /// Ends a child that has settings which the user does not trust.
    pub(super) fn drop_settings(&mut self) {
        if self.run.is_some()
            && self
                .turn
                .as_ref()
                .is_none_or(|turn| turn.delivery.is_none())
        {
            self.abandon_turn("The project's agent settings are not trusted.");
            self.retire("The project's agent settings are not trusted.");
            self.inform("The turn was stopped. The conversation goes on without the project's agent settings.");
            self.relaunch();
        }
    }
}

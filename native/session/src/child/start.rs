//! The work of a [launch](super::launch): finding `claude`, and starting it.

use std::{path::PathBuf, sync::Arc};

use countersign_guard::Policy;
use countersign_protocol::{ErrorCode, Mode, NoticeCode, claude::Initialized};
use serde_json::json;
use tempfile::NamedTempFile;

use super::{
    Child, Response, Run, environment,
    launch::{Attempt, Setup},
    locate,
    process::{Invocation, Process},
    servers::{self, Lack},
};
use crate::{
    calls::{Gate, ToolUse},
    editor::tool,
    history,
    jobs::{Basis, Handle, Workspace},
    request::Fault,
    session::Session,
    settings::ClaudeSettings,
    trust::Sources,
    view::{View, notice},
    wire,
};

type Version = [u32; 3];

pub enum Done {
    Trusted(Attempt),
    Surveyed(Attempt, Result<Setup, Fault>),
    Located(Attempt, Result<Box<Start>, Fault>),
    Initialized(Attempt, Option<Version>, Response<Box<Initialized>>),
    Managed(Attempt, Response<ClaudeSettings>),
    Learnt(Attempt, Result<Arc<Policy>, Fault>),
    Ended,
}

pub struct Start {
    pub setup: Setup,
    pub lacks: Vec<Lack>,
    claude: PathBuf,
    version: Option<Version>,
    filtered: environment::Filtered,
    /// The conversation to go on with, if `claude` has saved any of it.
    resume: Option<String>,
    local_servers: Option<NamedTempFile>,
}

fn chosen(workspace: &Workspace) -> Option<PathBuf> {
    (workspace.options.claude.clone()).or_else(|| workspace.policy.current().claude.clone())
}

pub async fn find(handle: &Handle) -> Result<PathBuf, Fault> {
    let (chosen, it) = (handle.work(chosen).await?, &handle.workspace);
    locate::locate(chosen.as_deref(), &it.environment, &it.project).await
}

impl Child {
    pub fn ask_for_trust(&self, attempt: Attempt, session: &Session) {
        let root = &self.handle.workspace.project.root;
        let place = ToolUse::at(session.folder.as_ref().unwrap_or(root).clone());
        self.handle.spawn(|handle| async move {
            handle.consult(Gate::Launch, place).await;
            Done::Trusted(attempt)
        });
    }

    pub fn survey(&self, attempt: Attempt, basis: Basis) {
        let look = |basis: &mut Basis| Setup {
            loading: basis.look(&[]).loading(),
            chosen: chosen(basis),
            keep_env: basis.policy.current().keep_env.clone(),
        };
        (self.handle).spawn(|_| async move { Done::Surveyed(attempt, basis.work(look).await) });
    }

    pub fn locate(&self, attempt: Attempt, setup: Setup, session: Option<String>) {
        let hands_over = setup.loading.sources != Sources::Project && !self.refuses_servers;
        self.handle.spawn(|handle| async move {
            Done::Located(attempt, prepare(&handle, setup, session, hands_over).await)
        });
    }

    /// `instructions` are those of the project that the child does not load by itself, and `excluded` the patterns of
    /// those that it must not.
    pub fn spawn(
        &mut self,
        attempt: Attempt,
        mut start: Start,
        (mode, model, session): (Mode, Option<&str>, &Session),
        (instructions, excluded): (Option<String>, Vec<String>),
        serves_host_tool: bool,
    ) -> Result<(), Fault> {
        let (workspace, sources) = (&self.handle.workspace, start.setup.loading.sources);
        let prologue = (start.filtered.write_prologue(&workspace.project)).map_err(|cause| {
            let message = format!(
                "Cannot write in {}: {cause}.",
                workspace.project.places.data.display()
            );
            Fault::new(ErrorCode::ChildExited, message)
        })?;
        // A subagent would have loaded the excluded ones by itself.
        let for_subagents = instructions.clone().filter(|_| !excluded.is_empty());
        let supervisor = &workspace.options.supervisor;
        let process = Process::spawn(Invocation {
            supervisor,
            claude: &start.claude,
            project: &workspace.project.root,
            environment: start.filtered.kept,
            sources,
            excluded,
            servers: start.local_servers.as_ref().map(NamedTempFile::path),
            plan: mode == Mode::Plan,
            model,
            resume: start.resume.as_deref(),
            cut: session.cut.as_ref(),
        });
        let process = process.map_err(|cause| {
            let message = format!("Cannot start {}: {cause}.", supervisor.display());
            Fault::new(ErrorCode::ChildExited, message)
        })?;
        tracing::info!(claude = %start.claude.display(), ?sources, "started claude");
        self.launch.spawned(start.setup);
        self.run = Some(Run {
            id: attempt,
            process,
            sources,
            withheld: start.filtered.withheld,
            lacks: start.lacks,
            handed_servers: start.local_servers,
            _prologue: prologue,
            serves_host_tool,
            requests: Default::default(),
            responses: Vec::new(),
            postponed: None,
            cwd: None,
            tasks: Default::default(),
            next_poll: None,
            commands: Default::default(),
            compacted: false,
            servers: Default::default(),
        });
        let servers = serves_host_tool.then(|| json!([tool::SERVER]));
        let request = wire::with(wire::initialize(instructions), "sdkMcpServers", servers);
        let request = wire::with(
            request,
            "appendSubagentSystemPrompt",
            for_subagents.map(Into::into),
        );
        self.ask(request, move |response| {
            Done::Initialized(attempt, start.version, response)
        });
        Ok(())
    }

    /// `version` is what it reported before it was started.
    pub fn initialized(
        &mut self,
        attempt: Attempt,
        version: Option<Version>,
        answer: &Initialized,
    ) -> Result<(), Fault> {
        let told = answer.claude_code_version.as_deref();
        locate::check_version(told.and_then(locate::version).or(version))?;
        if let Some(run) = &mut self.run {
            run.handed_servers = None;
        }
        self.launch.initialized(attempt);
        Ok(())
    }

    /// Whether a child that has just exited may have done so over its MCP servers: managed settings
    /// can forbid the flag that hands them over. The next one then starts without them.
    pub fn gives_up_servers(&mut self, cause: &str, view: &mut View) -> bool {
        let had_them = (self.run.as_ref()).is_some_and(|run| run.handed_servers.is_some());
        if had_them {
            self.refuses_servers = true;
            let message = format!(
                "Your own MCP servers for this project are left out, since Claude Code did not start with them. {cause}"
            );
            view.show(notice(NoticeCode::McpFailed, message));
        }
        had_them
    }
}

async fn prepare(
    handle: &Handle,
    setup: Setup,
    session: Option<String>,
    hands_over: bool,
) -> Result<Box<Start>, Fault> {
    let (claude, workspace) = (find(handle).await?, &handle.workspace);
    let policy = handle.work(|it| it.policy.current()).await?;
    let filtered = environment::filter(&workspace.environment, &policy);
    let home = &workspace.project.places.home;
    let version = locate::reported_version(&claude, &filtered.kept, home).await;
    if version.is_some() {
        locate::check_version(version)?;
    }
    let read = move |workspace: &Workspace| {
        let (project, sources) = (&workspace.project, setup.loading.sources);
        let servers = servers::Servers::read(project, &workspace.environment, &policy, sources);
        servers::remove_leftovers(project);
        Box::new(Start {
            resume: session.filter(|id| history::file(project, id).is_some()),
            local_servers: hands_over.then(|| servers.local_file(project)).flatten(),
            lacks: servers.lacks(&filtered.withheld, &policy, project),
            claude,
            version,
            filtered,
            setup,
        })
    };
    handle.work(read).await
}

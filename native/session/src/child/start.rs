//! The work of a [launch](super::launch): finding `claude`, and starting it.

use std::{path::PathBuf, sync::Arc};

use countersign_guard::Policy;
use countersign_protocol::{ErrorCode, Mode, NoticeCode, claude::Initialized};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::process::Command;

use super::{
    Child, Response, Run,
    environment::{self, PROLOGUE},
    launch::{Attempt, Setup},
    locate,
    process::Process,
    servers::{self, Lack},
};
use crate::{
    calls::{Gate, ToolUse},
    history,
    jobs::{Basis, Handle, Workspace},
    request::Fault,
    secrets::EXCLUDES,
    session::Session,
    trust::Sources,
    view::{View, notice},
    wire,
};

/// Makes `claude` read the `CLAUDE.md` of a folder that `--add-dir` names.
pub const MEMORY_SWITCH: &str = "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD";
/// Makes `claude` pass the host's instructions on to subagents.
const SUBAGENT_SWITCH: &str = "CLAUDE_CODE_ENABLE_APPEND_SUBAGENT_PROMPT";
const STREAMING: [&str; 8] = [
    "--input-format",
    "stream-json",
    "--output-format",
    "stream-json",
    "--verbose",
    "--include-partial-messages",
    "--permission-prompt-tool",
    "stdio",
];
/// Of a failed command `claude` shows both ends, but only of as much as it reads back: by default the first 30,000
/// characters, without the verdict. This is the most that it takes, and makes no result longer for the model.
const WHOLE_OUTPUT: (&str, &str) = ("BASH_MAX_OUTPUT_LENGTH", "150000");

type Version = [u32; 3];

pub enum Done {
    Trusted(Attempt),
    Surveyed(Attempt, Result<Setup, Fault>),
    Located(Attempt, Result<Box<Start>, Fault>),
    Initialized(Attempt, Option<Version>, Response<Box<Initialized>>),
    Managed(Attempt, Response<Value>),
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

/// The child knows two modes only. The core applies the lenient ones.
pub fn permission_mode(mode: Mode) -> &'static str {
    match mode {
        Mode::Plan => "plan",
        _ => "default",
    }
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
        let (project, supervisor) = (&workspace.project, &workspace.options.supervisor);
        let cannot = |deed: &str, path: &PathBuf, cause: std::io::Error| {
            let message = format!("Cannot {deed} {}: {cause}.", path.display());
            Fault::new(ErrorCode::ChildExited, message)
        };
        let prologue = start.filtered.write_prologue(project);
        let prologue = prologue.map_err(|cause| cannot("write in", &project.places.data, cause))?;
        // The flag outranks the user's settings, where these would silently drop our hooks and our prologue.
        let pinned = json!({ "env": { "CLAUDE_CODE_SIMPLE": "0", PROLOGUE: start.filtered.kept.get(PROLOGUE) } });
        let patterns = (!excluded.is_empty()).then(|| json!(excluded));
        let pinned = wire::with(pinned, EXCLUDES, patterns).to_string();

        let mut command = Command::new(std::path::absolute(supervisor).unwrap_or_default());
        command.current_dir(&project.root).arg("supervise");
        // They may hold secrets, and a core that is killed cannot remove them.
        for file in start.local_servers.iter().chain([&prologue]) {
            command.arg("--remove").arg(file.path());
        }
        command.arg("--").arg(&start.claude).args(STREAMING);
        command.args(["--settings", &pinned]);
        command.args(["--permission-mode", permission_mode(mode)]);
        command.args(model.map(|model| format!("--model={model}")));
        command.args(start.resume.iter().map(|id| format!("--resume={id}")));
        if let Some(cut) = session.cut.as_ref().filter(|_| start.resume.is_some()) {
            command.arg(format!("--resume-session-at={}", cut.after));
            command.args(cut.fork.then_some("--fork-session"));
        }
        command
            .env_clear()
            .envs([WHOLE_OUTPUT])
            .envs(start.filtered.kept);
        command.envs((!excluded.is_empty()).then_some((SUBAGENT_SWITCH, "1")));
        if sources != Sources::Project {
            command.args(["--setting-sources", "user"]);
        }
        if let Some(file) = &start.local_servers {
            command.arg("--mcp-config").arg(file.path());
        }
        if sources == Sources::Memory {
            command.arg("--add-dir").arg(&project.root);
            command.env(MEMORY_SWITCH, "1");
        }
        let process = Process::spawn(command).map_err(|it| cannot("start", supervisor, it))?;
        tracing::info!(claude = %start.claude.display(), ?sources, "started claude");
        self.launch.spawned(start.setup);
        self.servers = Default::default();
        (self.servers.withheld, self.servers.lacks) = (start.filtered.withheld, start.lacks);
        self.run = Some(Run {
            id: attempt,
            process,
            sources,
            handed_servers: start.local_servers,
            _prologue: prologue,
            serves_host_tool,
            requests: Default::default(),
            responses: Vec::new(),
            postponed: None,
            cwd: None,
            commands: Default::default(),
            compacted: false,
        });
        // A subagent would have loaded the excluded ones by itself.
        let for_subagents = instructions.clone().filter(|_| !excluded.is_empty());
        let request = wire::initialize(instructions, for_subagents, serves_host_tool);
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

//! One run of `claude`, behind its supervisor.

use std::{io, path::Path, process::Stdio, time::Duration};

use countersign_paths::Environment;
use countersign_protocol::{MAX_CHILD_FRAME, claude::Frame};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{self, ChildStdin, Command},
    sync::mpsc,
    task::JoinHandle,
    time::timeout,
};

use super::environment::PROLOGUE;
use super::frames;
use crate::{history::Cut, secrets::EXCLUDES, supervise, trust::Sources, wire};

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
const STDERR_KEPT: usize = 2000;
const LAST_REQUEST: Duration = Duration::from_secs(5);

pub struct Invocation<'a> {
    pub supervisor: &'a Path,
    pub claude: &'a Path,
    pub project: &'a Path,
    pub environment: Environment,
    pub sources: Sources,
    /// Patterns of the instructions that it must not load.
    pub excluded: Vec<String>,
    /// A file of further MCP servers.
    pub servers: Option<&'a Path>,
    /// The child knows two modes only. The core applies the lenient ones.
    pub plan: bool,
    pub model: Option<&'a str>,
    pub resume: Option<&'a str>,
    pub cut: Option<&'a Cut>,
}

#[derive(Debug)]
pub enum Output {
    Frame(Box<Frame>),
    /// A line that is no frame.
    Malformed(String),
    /// A frame past the limit. Nothing follows it.
    TooLarge,
    /// How it ended, with the last that it wrote to stderr.
    Exited(String),
}

/// Each run has its own channels, so nothing of an old one can reach its successor.
pub struct Process {
    /// The id of the supervisor.
    pub id: Option<u32>,
    input: mpsc::UnboundedSender<Value>,
    output: mpsc::Receiver<Output>,
    ended: JoinHandle<()>,
}

pub fn permission_mode(plan: bool) -> &'static str {
    if plan { "plan" } else { "default" }
}

impl Process {
    pub fn spawn(how: Invocation<'_>) -> io::Result<Self> {
        // The flag outranks the user's settings, where these would silently drop our hooks and our prologue.
        let prologue = how.environment.get(PROLOGUE);
        let pinned = json!({ "env": { "CLAUDE_CODE_SIMPLE": "0", PROLOGUE: prologue } });
        let excluded = (!how.excluded.is_empty()).then(|| json!(how.excluded));
        let pinned = wire::with(pinned, EXCLUDES, excluded);
        let mut command = Command::new(std::path::absolute(how.supervisor)?);
        command
            .args(["supervise", "--"])
            .arg(how.claude)
            .args(STREAMING)
            .args(["--settings", &pinned.to_string()]);
        command.args(["--permission-mode", permission_mode(how.plan)]);
        command.args(how.model.map(|model| format!("--model={model}")));
        command.args(how.resume.map(|session| format!("--resume={session}")));
        if let Some(cut) = how.cut.filter(|_| how.resume.is_some()) {
            command.arg(format!("--resume-session-at={}", cut.after));
            command.args(cut.fork.then_some("--fork-session"));
        }
        command
            .env_clear()
            .envs([WHOLE_OUTPUT])
            .envs(how.environment)
            .current_dir(how.project);
        if how.sources != Sources::Project {
            command.args(["--setting-sources", "user"]);
        }
        if !how.excluded.is_empty() {
            command.env(SUBAGENT_SWITCH, "1");
        }
        if let Some(file) = how.servers {
            command.arg("--mcp-config").arg(file);
        }
        if how.sources == Sources::Memory {
            command
                .arg("--add-dir")
                .arg(how.project)
                .env(MEMORY_SWITCH, "1");
        }
        supervise::detach(&mut command);
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;

        let (input, pending) = mpsc::unbounded_channel();
        let (read, output) = mpsc::channel(32);
        tokio::spawn(write(
            process.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?,
            pending,
        ));
        Ok(Self {
            id: process.id(),
            input,
            output,
            ended: tokio::spawn(follow(process, read)),
        })
    }

    /// A child that has died takes nothing, and [`Self::next`] reports its end.
    pub fn send(&self, frame: Value) {
        drop(self.input.send(frame));
    }

    pub async fn next(&mut self) -> Output {
        self.output
            .recv()
            .await
            .unwrap_or_else(|| Output::Exited("It ended for an unknown reason.".to_owned()))
    }

    /// Switches off every hook but ours, for a child that is about to end. Its other output is dropped.
    pub async fn disable_hooks(&mut self) {
        const ID: &str = "last";
        self.send(wire::request(
            ID,
            json!({ "subtype": "apply_flag_settings", "settings": { "disableAllHooks": true } }),
        ));
        let answered = async {
            while let Some(output) = self.output.recv().await {
                if let Output::Frame(frame) = output
                    && matches!(*frame, Frame::ControlResponse { response } if response.request_id == ID)
                {
                    return;
                }
            }
        };
        if timeout(LAST_REQUEST, answered).await.is_err() {
            tracing::warn!("claude ends with its hooks on");
        }
    }

    /// Closes the pipe behind what is queued, at which the supervisor ends the whole process tree.
    pub fn end(self) -> impl Future<Output = ()> {
        let Self { ended, .. } = self;
        async {
            if timeout(supervise::GRACE + Duration::from_secs(3), ended)
                .await
                .is_err()
            {
                tracing::warn!("the supervisor is slow to end");
            }
        }
    }
}

async fn write(
    mut stdin: ChildStdin,
    mut pending: mpsc::UnboundedReceiver<Value>,
) -> io::Result<()> {
    while let Some(frame) = pending.recv().await {
        let mut line = serde_json::to_vec(&frame)?;
        line.push(b'\n');
        stdin.write_all(&line).await?;
    }
    Ok(())
}

async fn follow(mut process: process::Child, to: mpsc::Sender<Output>) {
    let (Some(stdout), Some(stderr)) = (process.stdout.take(), process.stderr.take()) else {
        return;
    };
    let (_, said, status) = tokio::join!(relay(stdout, &to), last_words(stderr), process.wait());
    let cause = crate::failures::of_exit(status.ok(), &said);
    drop(to.send(Output::Exited(cause)).await);
}

/// Reads to the end even when nobody listens, so that the child is never stuck on a full pipe.
async fn relay(stdout: impl AsyncRead + Unpin, to: &mpsc::Sender<Output>) {
    let mut stdout = BufReader::with_capacity(64 << 10, stdout);
    loop {
        let output = match frames::read_line(&mut stdout, MAX_CHILD_FRAME).await {
            Ok(Some(line)) if line.trim_ascii().is_empty() => continue,
            Ok(Some(line)) => match frames::parse(&line) {
                Ok(frame) => Output::Frame(Box::new(frame)),
                Err(cause) => Output::Malformed(cause.to_string()),
            },
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => Output::TooLarge,
            Ok(None) | Err(_) => return,
        };
        drop(to.send(output).await);
    }
}

async fn last_words(mut stderr: impl AsyncRead + Unpin) -> String {
    let mut kept = Vec::new();
    while stderr
        .read_buf(&mut kept)
        .await
        .is_ok_and(|count| count > 0)
    {
        kept.drain(..kept.len().saturating_sub(STDERR_KEPT));
    }
    String::from_utf8_lossy(&kept).trim().to_owned()
}

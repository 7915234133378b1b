//! Running git. The repository is untrusted, so it must not be able to choose the program, have it
//! run another, or keep it waiting.

use std::{
    env,
    ffi::{OsStr, OsString},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    process::{Command, ExitStatus, Stdio},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use crate::{Environment, Project, variable};

const MAX_OUTPUT: u64 = 256 << 20;
/// What finds git and the user's settings for it.
const PASSED_ON: [&str; 9] = [
    "PATH",
    "HOME",
    "USERPROFILE",
    "XDG_CONFIG_HOME",
    "SYSTEMROOT",
    "DEVELOPER_DIR",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
];
const SETTINGS: [(&str, &str); 3] = [
    ("core.fsmonitor", "false"),
    ("core.hooksPath", "/dev/null"),
    // `git diff` would write the index.
    ("diff.autoRefreshIndex", "false"),
];
/// These neither read a working file nor write the index, so no filter can run.
const WITHOUT_FILTERS: &str = "config rev-parse rev-list symbolic-ref for-each-ref show-ref update-ref \
    ls-tree merge-base check-attr check-ignore";

/// The part of a conversation's environment that git gets.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variables(Environment);

impl Variables {
    pub fn of(environment: &Environment) -> Self {
        let found = |name: &str| Some((name.to_owned(), variable(environment, name)?.clone()));
        Self(PASSED_ON.into_iter().filter_map(found).collect())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("git is not on the PATH")]
    Missing,
    #[error("cannot run git: {0}")]
    Io(#[from] io::Error),
    #[error("git did not answer in time")]
    TimedOut,
    #[error("git failed ({status}): {message}")]
    Failed { status: ExitStatus, message: String },
}

/// Git in one folder, with the conversation's environment, and without hooks, filters, the file
/// monitor, the network or a console window.
#[derive(Clone)]
pub struct Git<'a> {
    project: &'a Project,
    folder: &'a Path,
    /// Git waits for ever on an ignore file that is a pipe.
    patience: Duration,
    variables: Vec<(&'a str, OsString)>,
}

impl<'a> Git<'a> {
    pub fn new(project: &'a Project, folder: &'a Path) -> Self {
        Self {
            project,
            folder,
            patience: Duration::from_secs(5),
            variables: Vec::new(),
        }
    }

    pub fn patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// Adds a variable, such as `GIT_INDEX_FILE`.
    pub fn env(mut self, name: &'a str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    /// What git prints, if it succeeds in time.
    pub fn query(&self, arguments: &[&str]) -> Option<String> {
        let output = self.run(arguments, &[]).ok()?;
        Some(String::from_utf8_lossy(&output).into_owned())
    }

    /// Runs git with `input` on its stdin, and returns its stdout.
    pub fn run(&self, arguments: &[impl AsRef<OsStr>], input: &[u8]) -> Result<Vec<u8>, GitError> {
        let mut child = (self.command(arguments)?.stdin(Stdio::piped()))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let deadline = Instant::now() + self.patience;
        let mut exchange = || {
            if let Some(mut pipe) = child.stdin.take().filter(|_| !input.is_empty()) {
                let input = input.to_owned();
                thread::Builder::new().spawn(move || pipe.write_all(&input))?;
            }
            let [output, message] = [read(child.stdout.take())?, read(child.stderr.take())?];
            let finish = |reader: mpsc::Receiver<_>| {
                let left = deadline.saturating_duration_since(Instant::now());
                reader.recv_timeout(left).map_err(|_| GitError::TimedOut)
            };
            Ok::<_, GitError>((finish(output)??, finish(message)??))
        };
        let printed = exchange().inspect_err(|_| drop(child.kill()));
        let (status, (output, message)) = (child.wait()?, printed?);
        let message = String::from_utf8_lossy(&message).trim().to_owned();
        match status.success() {
            true => Ok(output),
            false => Err(GitError::Failed { status, message }),
        }
    }

    /// The process, not yet started and with no time limit, for a caller that streams.
    pub fn command(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Command, GitError> {
        let Variables(variables) = &self.project.places.git;
        let path = variables
            .get("PATH")
            .map_or("/usr/bin:/bin", String::as_str);
        let folders = self.project.program_folders(path.as_ref());
        let named = |folder: &PathBuf| folder.join(format!("git{}", env::consts::EXE_SUFFIX));
        let program = folders.iter().map(named).find(|file| file.is_file());
        let mut command = Command::new(program.ok_or(GitError::Missing)?);
        command
            .args(["--no-optional-locks", "--no-pager"])
            .args(arguments)
            .current_dir(self.folder)
            .env_clear()
            .envs(variables)
            .env("PATH", env::join_paths(folders).map_err(io::Error::other)?)
            .envs(self.variables.iter().cloned())
            // A partial clone fetches what it lacks, through a transport that its configuration names.
            .env("GIT_NO_LAZY_FETCH", "1")
            .env("GIT_ALLOW_PROTOCOL", "none");
        // Git has no switch for all filters at once.
        let names = match may_run_filters(arguments) {
            true => self.run(&["config", "--list", "--name-only", "-z"], &[])?,
            false => Vec::new(),
        };
        let names = String::from_utf8(names).map_err(io::Error::other)?;
        let filters = names.split('\0').filter(|name| name.starts_with("filter."));
        let settings = SETTINGS.into_iter().chain(filters.map(|name| (name, "")));
        for (index, (name, value)) in settings.enumerate() {
            command
                .env(format!("GIT_CONFIG_KEY_{index}"), name)
                .env(format!("GIT_CONFIG_VALUE_{index}"), value)
                .env("GIT_CONFIG_COUNT", (index + 1).to_string());
        }
        #[cfg(windows)]
        {
            const CREATE_NO_WINDOW: u32 = 0x0800_0000;
            std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NO_WINDOW);
        }
        Ok(command)
    }
}

fn may_run_filters(arguments: &[impl AsRef<OsStr>]) -> bool {
    let mut words = arguments.iter().map(|word| word.as_ref().to_string_lossy());
    match words.next().as_deref() {
        Some("ls-files") => words.any(|word| word == "-m" || word == "--modified"),
        verb => !WITHOUT_FILTERS.split(' ').any(|known| verb == Some(known)),
    }
}

/// Reads a pipe to its end on a thread of its own.
fn read(
    pipe: Option<impl Read + Send + 'static>,
) -> io::Result<mpsc::Receiver<io::Result<Vec<u8>>>> {
    let (sender, receiver) = mpsc::channel();
    let mut pipe = pipe.ok_or(io::ErrorKind::BrokenPipe)?.take(MAX_OUTPUT);
    thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        sender.send(match pipe.read_to_end(&mut bytes) {
            Ok(_) if pipe.limit() == 0 => Err(io::Error::other("it printed too much")),
            read => read.map(|_| bytes),
        })
    })?;
    Ok(receiver)
}

//! Signs commits and tags outside, for a git that is inside. Git takes our launcher for its signing
//! program. The real program and the key come only from settings that no confined command can write.

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
};

use countersign_paths::git::is_internal;
use serde::{Deserialize, Serialize};

use super::config::{self, Sourced};
use crate::{
    Setup,
    layout::{Access, Plan},
};

/// Inside, it holds a link to the launcher for each format, under the name of its usual program.
pub const FOLDER: &str = "/run/signer";
pub const KEY_COMMAND: &str = "gpg.ssh.defaultkeycommand";
/// What the key command gives inside, where it could not reach the agent.
const ANY_KEY: &str = "ssh-of-the-user";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    OpenPgp,
    X509,
    Ssh,
}

impl Format {
    pub const ALL: [Self; 3] = [Self::OpenPgp, Self::X509, Self::Ssh];

    pub fn usual_program(self) -> &'static str {
        match self {
            Self::OpenPgp => "gpg",
            Self::X509 => "gpgsm",
            Self::Ssh => "ssh-keygen",
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::OpenPgp => "openpgp",
            Self::X509 => "x509",
            Self::Ssh => "ssh",
        }
    }

    pub fn link(self) -> PathBuf {
        Path::new(FOLDER).join(self.usual_program())
    }
}

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub format: Format,
    pub task: Task,
    pub payload: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    /// With the key that git has named. For SSH, that is a file's path, or else its content.
    Sign { key: String },
    /// It takes the user's public keys, which lie beside their secret ones.
    Verify { signature: Vec<u8> },
}

/// What the real program has said.
#[derive(Default, Serialize, Deserialize)]
pub struct Reply {
    pub succeeded: bool,
    pub output: Vec<u8>,
    pub errors: Vec<u8>,
}

pub fn show(plan: &mut Plan, setup: &Setup, has_key_command: bool) {
    for format in Format::ALL {
        let link = format.link();
        let option = format!("gpg.{}.program={}", format.name(), link.display());
        plan.git_options.push(option);
        plan.view.insert(link, Access::Link(setup.launcher.clone()));
    }
    if has_key_command {
        plan.git_options
            .push(format!("{KEY_COMMAND}=echo key::{ANY_KEY}"));
    }
}

/// Whether the committer's name and address choose the key, as they do without `user.signingKey`.
pub fn committer_names_key(setup: &Setup) -> bool {
    let keys = setup
        .environment
        .get("GNUPGHOME")
        .map_or("~/.gnupg", String::as_str);
    let project = &setup.project;
    project.places.resolve(keys, &project.root).exists()
        && config::in_force(project)
            .is_none_or(|all| config::last(&all, "user.signingkey").is_none())
}

/// An error is why nothing was signed.
pub fn serve(setup: &Setup, plan: &Plan, request: &Request) -> io::Result<Reply> {
    let settings =
        config::in_force(&setup.project).ok_or_else(|| refusal("git cannot read its settings"))?;
    let signer = Signer {
        setup,
        plan,
        settings,
        // Not in temp, where a command could swap the files.
        folder: tempfile::tempdir_in(&setup.project.places.data)?,
    };
    let Request {
        format,
        task,
        payload,
    } = request;
    let is_object = payload.starts_with(b"tree ") || payload.starts_with(b"object ");
    match task {
        Task::Sign { .. } if !is_object => Err(refusal("it is neither a commit nor a tag")),
        Task::Sign { key } if *format == Format::Ssh => signer.sign_by_ssh(key, payload),
        Task::Sign { key } => {
            let own = signer
                .value("user.signingkey")?
                .map_or_else(|| signer.committer(), Ok)?;
            require_same_key(&own, key)?;
            run(
                signer
                    .program(*format)?
                    .args(["--status-fd=2", "-bsau", &own]),
                payload,
            )
        }
        Task::Verify { signature } => {
            let mut program = signer.program(*format)?;
            if *format == Format::OpenPgp {
                // A signature can name a server to fetch its key from.
                program.args(["--keyid-format=long", "--no-auto-key-retrieve"]);
            }
            let file = signer.file("signature", signature)?;
            run(
                program
                    .args(["--status-fd=1", "--verify"])
                    .arg(file)
                    .arg("-"),
                payload,
            )
        }
    }
}

fn refusal(cause: impl Into<String>) -> io::Error {
    io::Error::other(cause.into())
}

fn require_same_key(own: &str, named: &str) -> io::Result<()> {
    match own.trim() == named.trim() {
        true => Ok(()),
        false => Err(refusal("it names another key than git's settings do")),
    }
}

fn run(program: &mut Command, input: &[u8]) -> io::Result<Reply> {
    let piped = program.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = piped.stderr(Stdio::piped()).spawn()?;
    let pipe = child.stdin.take();
    let ended = thread::scope(|scope| {
        thread::Builder::new()
            .spawn_scoped(scope, || pipe.map(|mut pipe| pipe.write_all(input)))?;
        child.wait_with_output()
    })?;
    Ok(Reply {
        succeeded: ended.status.success(),
        output: ended.stdout,
        errors: ended.stderr,
    })
}

struct Signer<'a> {
    setup: &'a Setup,
    plan: &'a Plan,
    settings: Vec<Sourced>,
    folder: tempfile::TempDir,
}

impl Signer<'_> {
    /// `path`, unless a confined command could change what it leads to.
    fn closed(&self, path: PathBuf) -> io::Result<PathBuf> {
        let mut ways = path.ancestors().flat_map(fs::canonicalize);
        let is_open = |path: &Path| self.plan.trees.iter().any(|tree| path.starts_with(tree));
        let real = fs::canonicalize(&path).unwrap_or_else(|_| path.clone());
        if ways.any(|way| is_open(&way))
            || [&path, &real].iter().any(|it| self.plan.is_writable(it))
        {
            return Err(refusal(format!("commands can change {}", path.display())));
        }
        Ok(path)
    }

    fn value(&self, names: &str) -> io::Result<Option<String>> {
        let Some(Sourced { setting, file, .. }) = config::last(&self.settings, names) else {
            return Ok(None);
        };
        let is_repositorys =
            is_internal(file) && (file.ends_with("config") || file.ends_with("config.worktree"));
        if !is_repositorys || self.plan.absent.contains(file) {
            self.closed(file.clone())?;
        }
        Ok(Some(setting.value.clone()))
    }

    fn committer(&self) -> io::Result<String> {
        let part = |variable, key| match self.setup.environment.get(variable) {
            Some(value) => Ok(value.clone()),
            None => (self.value(&format!("committer.{key}"))?)
                .or(self.value(&format!("user.{key}"))?)
                .ok_or_else(|| refusal("git's settings name no key")),
        };
        let (name, email) = (
            part("GIT_COMMITTER_NAME", "name")?,
            part("GIT_COMMITTER_EMAIL", "email")?,
        );
        Ok(format!("{name} <{email}>"))
    }

    fn program(&self, format: Format) -> io::Result<Command> {
        let named = match format {
            Format::OpenPgp => self.value("gpg.program gpg.openpgp.program")?,
            _ => self.value(&format!("gpg.{}.program", format.name()))?,
        };
        self.command(named.as_deref().unwrap_or(format.usual_program()))
    }

    fn command(&self, program: &str) -> io::Result<Command> {
        let Setup {
            project,
            environment,
            ..
        } = self.setup;
        let path = environment
            .get("PATH")
            .map_or("/usr/bin:/bin", String::as_str);
        let mut folders = project.program_folders(path.as_ref());
        folders.retain(|folder| self.closed(folder.clone()).is_ok());
        let file = match program.contains('/') {
            true => Some(project.places.resolve(program, &project.root)),
            false => folders
                .iter()
                .map(|folder| folder.join(program))
                .find(|file| file.is_file()),
        };
        let file = file.ok_or_else(|| refusal(format!("{program} is not on the PATH")))?;
        let mut command = Command::new(self.closed(file)?);
        command
            .env_clear()
            .envs(environment)
            .current_dir(self.folder.path());
        command.env("PATH", env::join_paths(folders).map_err(io::Error::other)?);
        Ok(command)
    }

    fn file(&self, name: &str, bytes: &[u8]) -> io::Result<PathBuf> {
        let file = self.folder.path().join(name);
        fs::write(&file, bytes).map(|()| file)
    }

    fn sign_by_ssh(&self, named: &str, payload: &[u8]) -> io::Result<Reply> {
        let project = &self.setup.project;
        let (own, named) = match (self.value("user.signingkey")?, self.value(KEY_COMMAND)?) {
            (Some(own), _) => (own, Some(named)),
            (None, Some(command)) if named.trim() == ANY_KEY => (self.first_line(&command)?, None),
            _ => return Err(refusal("git's settings name no key")),
        };
        let literal = (own.strip_prefix("key::")).or(own.starts_with("ssh-").then_some(&*own));
        let key = match literal {
            Some(literal) => {
                require_same_key(literal, named.unwrap_or(literal))?;
                self.file("key", literal.as_bytes())?
            }
            None => {
                let [own, named] = [&*own, named.unwrap_or(&own)].map(|key| {
                    let path = project.places.resolve(key, &project.root);
                    fs::canonicalize(&path).map(|real| (path, real))
                });
                let ((own, real), (_, named)) = (own?, named?);
                require_same_key(&real.to_string_lossy(), &named.to_string_lossy())?;
                self.closed(own)?
            }
        };
        let object = self.file("object", payload)?;
        let mut program = self.program(Format::Ssh)?;
        program
            .args(["-Y", "sign", "-n", "git", "-f"])
            .arg(key)
            .arg(&object);
        let mut reply = run(&mut program, &[])?;
        reply.output = fs::read(object.with_extension("sig")).unwrap_or_default();
        Ok(reply)
    }

    fn first_line(&self, command: &str) -> io::Result<String> {
        let words = shlex::split(command).unwrap_or_default();
        let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let printed = run(self.command(program)?.args(arguments), &[])?.output;
        let printed = String::from_utf8_lossy(&printed);
        Ok(printed.lines().next().unwrap_or_default().to_owned())
    }
}

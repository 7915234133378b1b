//! Git's signing program inside. It passes the work to the core, and else becomes the usual program.

use std::{
    env,
    ffi::OsString,
    fs::{self, File},
    io::{self, Read, Write},
    os::{
        fd::OwnedFd,
        unix::{net::UnixStream, process::CommandExt},
    },
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

use super::{receive, send};
use crate::git::signer::{FOLDER, Format, Reply, Request, Task};

/// There is no such file. The journal answers with a socket, if git itself has started the caller.
pub fn door() -> PathBuf {
    Path::new(FOLDER).join("core")
}

/// The format for which this program has been started as a signer, if it has.
pub fn format() -> Option<Format> {
    let name = env::args_os().next()?;
    Format::ALL.into_iter().find(|format| format.link() == name)
}

pub fn run(format: Format, arguments: &[OsString]) -> io::Result<ExitCode> {
    let words: Vec<_> = arguments
        .iter()
        .map(|word| word.to_string_lossy())
        .collect();
    let words: Vec<&str> = words.iter().map(AsRef::as_ref).collect();
    let (task, object) = match words[..] {
        ["--status-fd=2", "-bsau", key] => (
            Some(Task::Sign {
                key: key.to_owned(),
            }),
            None,
        ),
        [.., "--status-fd=1", "--verify", file, "-"] => {
            let signature = fs::read(file)?;
            (Some(Task::Verify { signature }), None)
        }
        ["-Y", "sign", "-n", "git", "-f", key, .., object] => {
            // Git puts a key that its settings spell out into a file of such a name.
            let key = match key.contains(".git_signing_key_tmp") {
                true => fs::read_to_string(key)?,
                false => key.to_owned(),
            };
            (Some(Task::Sign { key }), Some(object))
        }
        _ => (None, None),
    };
    let core = || File::options().write(true).open(door()).ok();
    let Some((task, core)) = task.and_then(|task| Some((task, core()?))) else {
        return Err(Command::new(format.usual_program()).args(arguments).exec());
    };
    let core = UnixStream::from(OwnedFd::from(core));
    let mut payload = Vec::new();
    match object {
        Some(object) => File::open(object)?.read_to_end(&mut payload)?,
        None => io::stdin().read_to_end(&mut payload)?,
    };
    send(
        &core,
        &Request {
            format,
            task,
            payload,
        },
    )?;
    let Reply {
        succeeded,
        output,
        errors,
    } = receive(&core)?;
    match object {
        Some(object) if succeeded => fs::write(format!("{object}.sig"), output)?,
        _ => io::stdout().write_all(&output)?,
    }
    io::stderr().write_all(&errors)?;
    Ok(if succeeded {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

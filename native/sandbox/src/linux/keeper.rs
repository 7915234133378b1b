//! Renews the closures of a command that has left processes behind, such as `server &`. Its launcher
//! has done that so far, but must end with the shell.
//!
//! The keeper joins the launcher's mounts, and not the commands' processes, so none of those can end it.

use std::{
    fs::File,
    io::{self, Read},
    os::{
        fd::{AsFd, OwnedFd},
        unix::net::UnixStream,
    },
    path::{Path, PathBuf},
    process::{Child, Command, ExitCode, Stdio},
};

use rustix::thread::move_into_link_name_space;
use serde::{Deserialize, Serialize};

use super::{ROLE, closures, holder, passing, receive, send, stand_ins, sys};
use crate::layout::Plan;

#[derive(Serialize, Deserialize)]
pub struct Brief {
    pub holder: u32,
    pub stage: PathBuf,
    pub ticket: String,
    pub plan: Plan,
}

/// It ends when this is dropped, or the core ends.
pub struct Keeper {
    control: UnixStream,
    process: Child,
}

impl Keeper {
    /// The core's side. It returns once the keeper watches. `mounts` is the launcher's namespace.
    pub fn start(program: &Path, mounts: &OwnedFd, brief: &Brief) -> io::Result<Self> {
        let (control, theirs) = UnixStream::pair()?;
        let process = sys::without_descriptors(&mut Command::new(program))
            .arg(format!("{ROLE}keeper"))
            .env_clear()
            .current_dir("/")
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let keeper = Self { control, process };
        passing::give(&keeper.control, 0, &[mounts.try_clone()?])?;
        send(&keeper.control, brief)?;
        receive::<()>(&keeper.control)?;
        Ok(keeper)
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        drop((self.process.kill(), self.process.wait()));
    }
}

pub fn run() -> io::Result<ExitCode> {
    let mut core = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let (_, mounts) = passing::take(&core)?;
    let brief: Brief = receive(&core)?;
    let user = File::open(format!("/proc/{}/ns/user", brief.holder))?;
    for namespace in [user.into()].into_iter().chain(mounts) {
        move_into_link_name_space(OwnedFd::as_fd(&namespace), None)?;
    }
    let stand_ins = stand_ins::folder(&brief.stage, &brief.ticket);
    closures::keep(&brief.plan, &brief.stage.join(holder::CALL), stand_ins)?;
    send(&core, &())?;
    drop(core.read(&mut [0]));
    Ok(ExitCode::SUCCESS)
}

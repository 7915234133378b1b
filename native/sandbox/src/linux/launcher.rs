//! Redeems the ticket of a script, and runs it inside or outside. `countersign_launcher` starts it, and filters its output.

use std::{
    env,
    ffi::OsString,
    fs::{self, File},
    io::{self, Read},
    os::{
        fd::{AsFd, AsRawFd, OwnedFd},
        unix::{
            net::UnixStream,
            process::{CommandExt, ExitStatusExt},
        },
    },
    path::{Path, PathBuf},
    process::{self, Command, ExitCode},
};

use countersign_launcher::{OUTPUT_FILE, own_prefix_program, shell, with_own_prefix};
use rustix::{
    fs::{Mode, OFlags},
    thread::move_into_link_name_space,
};
use serde::{Deserialize, Serialize};

use super::{
    ROLE, address, bubblewrap, closures, holder, hook, passing, receive, require_same_user, send,
    stand_ins, sys,
};
use crate::{
    layout::{Access, Closure, Plan, is_program},
    ticket,
};

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub script: String,
    pub cwd: PathBuf,
    /// The script starts a hook of the command whose stamp it has.
    pub is_hook: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Instruction {
    Refuse(String),
    /// With `hooks`, git is to run the stand-ins in that folder.
    Free {
        ticket: String,
        hooks: Option<PathBuf>,
    },
    Confine(Box<Confinement>),
}

#[derive(Serialize, Deserialize)]
pub struct Confinement {
    pub ticket: String,
    pub holder: u32,
    /// The core then waits for a socket on which the entry will send its listener.
    pub has_journal: bool,
    pub bubblewrap: PathBuf,
    pub launcher: PathBuf,
    pub stage: PathBuf,
    pub plan: Plan,
    pub unset: Vec<String>,
    pub set: Vec<(String, String)>,
    pub append: Vec<(String, String)>,
}

pub fn run(name: &str, arguments: &[OsString]) -> io::Result<ExitCode> {
    let [script] = arguments else {
        return Err(io::Error::other("the launcher takes one script"));
    };
    ask(name, script, false)
}

/// Runs a script as the core says.
pub fn ask(name: &str, script: &OsString, is_hook: bool) -> io::Result<ExitCode> {
    let text = script.to_string_lossy().into_owned();
    let folder_file = ticket::folder_file(&text);
    let mut core = UnixStream::connect_addr(&address(name)?)?;
    require_same_user(&core)?;
    let cwd = env::current_dir()?;
    send(
        &core,
        &Request {
            script: text,
            cwd,
            is_hook,
        },
    )?;
    let script = &if is_hook {
        script.clone()
    } else {
        with_own_prefix(script)
    };
    match receive(&core)? {
        Instruction::Refuse(reason) => Err(io::Error::other(reason)),
        Instruction::Free { ticket, hooks } => {
            // The file is in temp, where a confined command may have left a link of that name.
            if let Some(link) = folder_file.filter(|file| Path::new(file).is_symlink()) {
                fs::remove_file(link)?;
            }
            let mut shell = Command::new(shell());
            shell.arg("-c").arg(script).env(ticket::VARIABLE, ticket);
            if let Some(stand_ins) = hooks {
                hook::divert(&mut shell, &stand_ins);
            }
            Err(shell.exec())
        }
        Instruction::Confine(confinement) => {
            let journal = confinement.has_journal.then(|| journal_socket(&core));
            let (status, remains) = confine(*confinement, script, journal.transpose()?)?;
            drop((passing::give(&core, status, &remains), core.read(&mut [0])));
            // The core keeps the remains until this socket closes, so it stays open to the end.
            process::exit(status.into())
        }
    }
}

/// Gives the core one end, and the caller the entry's.
fn journal_socket(core: &UnixStream) -> io::Result<OwnedFd> {
    let (cores, entrys) = UnixStream::pair()?;
    passing::give(core, 0, &[cores.into()])?;
    Ok(entrys.into())
}

/// Gives the command's status, and what the kernel is slow to take down: its mounts and its watch.
fn confine(
    mut confinement: Confinement,
    script: &OsString,
    journal: Option<OwnedFd>,
) -> io::Result<(u8, Vec<OwnedFd>)> {
    // `claude` reads a command's output from this folder, so it must not become a link to something else.
    if let Some(output) = env::var_os(OUTPUT_FILE).map(PathBuf::from)
        && let Some(folder) = output.parent().filter(|folder| folder.ends_with("tasks"))
        && confinement.plan.is_writable(folder)
    {
        confinement.plan.close(folder.to_owned(), Closure::ReadOnly);
    }
    // The shell's `rg` and its kin are `claude` itself, which names its program here.
    let claude = env::var_os("CLAUDE_CODE_EXECPATH").map(PathBuf::from);
    for program in claude.into_iter().chain(own_prefix_program()) {
        if program.is_absolute() && is_program(&program) && !confinement.plan.shows(&program) {
            confinement
                .plan
                .view
                .insert(program.clone(), Access::Read(program));
        }
    }
    let open = |kind: &str| File::open(format!("/proc/{}/ns/{kind}", confinement.holder));
    let processes = open("pid")?;
    // The holder's /proc does not list this process.
    let own = File::open("/proc/self")?;
    for namespace in [open("user")?, open("net")?, open("ipc")?, open("mnt")?] {
        move_into_link_name_space(namespace.as_fd(), None)?;
    }
    sys::unshare_mounts()?;
    let mounts = rustix::fs::openat(&own, "ns/mnt", OFlags::CLOEXEC, Mode::empty())?;
    let call = confinement.stage.join(holder::CALL);
    let stand_ins = stand_ins::folder(&confinement.stage, &confinement.ticket);
    let watch = closures::apply(&confinement.plan, &confinement.ticket, &call, stand_ins)?;
    let remains = Vec::from_iter([mounts].into_iter().chain(watch));

    let mut command = Command::new(&confinement.bubblewrap);
    bubblewrap::describe(&mut command, &confinement, &call)?;
    let socket = journal.as_ref().map(AsRawFd::as_raw_fd);
    command.arg("--").arg(&confinement.launcher).arg(
        socket.map_or(format!("{ROLE}entry"), |number| {
            format!("{ROLE}entry:{number}")
        }),
    );
    command.arg(shell()).arg("-c").arg(script);
    for name in confinement.unset.iter().chain(&confinement.plan.unset) {
        command.env_remove(name);
    }
    for (name, more) in &confinement.append {
        let value = format!("{} {more}", env::var(name).unwrap_or_default());
        command.env(name, value.trim_start());
    }
    command
        .env_remove(OUTPUT_FILE)
        .env_remove("GIT_CONFIG_GLOBAL");
    command
        .envs(confinement.set)
        .env(ticket::VARIABLE, confinement.ticket);
    // From here on this thread can start no other.
    move_into_link_name_space(processes.as_fd(), None)?;
    sys::without_descriptors(&mut command);
    if let Some(socket) = journal {
        sys::with_descriptor(&mut command, socket);
    }
    let status = command.status()?;
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    let status = code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1);
    Ok((status, remains))
}

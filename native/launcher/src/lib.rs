//! Starts each shell command of `claude`, and keeps secrets out of its output. No hook can replace the
//! output of a command that fails or runs in the background, so it is masked before `claude` reads it.
//!
//! ```text
//! claude ── launcher ── shell, or the sandbox's own launcher
//!              │ output, and back without its secrets
//!            Filter     in the core, which alone knows the values
//! ```

mod filter;
mod hook;
mod link;
mod relay;
mod script;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::{
    env,
    ffi::{OsStr, OsString},
    io,
    process::{Command, ExitCode},
    thread,
};

pub use filter::Filter;
pub use link::Rewritten;
use link::{Hello, Link};
use relay::{Outlet, Relay};
pub use script::{OWN_PREFIX, PREFIX, own_prefix_program, shell, with_own_prefix};

const RELAY: &str = "--relay";
/// The status of a command that was not run.
pub const NOT_RUN: u8 = 97;
/// Tells the sandbox's launcher which file `claude` reads the output from.
pub const OUTPUT_FILE: &str = "COUNTERSIGN_OUTPUT_FILE";

/// Plays one of the launcher's roles, if the program was started for one.
///
/// [`PREFIX`] is the bare program, since `claude` cannot start an MCP server through one with options. So a
/// script is told from the program's own commands, which `is_own` knows, by the filter's variable. No process
/// that the launcher starts has that.
pub fn play_role(arguments: &[OsString], is_own: impl Fn(&str) -> bool) -> Option<ExitCode> {
    let is_script = |argument: &OsStr| {
        let text = argument.to_string_lossy();
        env::var_os(link::VARIABLE).is_some_and(|address| !address.is_empty())
            && (text.contains(' ') || !text.starts_with('-') && !is_own(&text))
    };
    let played = match arguments {
        [script] if is_script(script) => launch(script),
        [role, stream] if role == RELAY => relay::resume(&stream.to_string_lossy()),
        _ => return None,
    };
    Some(played.unwrap_or_else(|error| {
        eprintln!("Countersign's launcher did not run this: {error}");
        ExitCode::from(NOT_RUN)
    }))
}

fn launch(script: &OsStr) -> io::Result<ExitCode> {
    if !script::is_command(script) {
        return launch_other(script);
    }
    let (link, welcome) = Link::open(&Hello::Command(script.to_string_lossy().into_owned()))?;
    let script = (welcome.rewritten.as_ref()).map_or(script, |it| it.script.as_ref());
    let mut command = match welcome.sandbox {
        Some(argument) => {
            let mut command = Command::new(env::current_exe()?);
            command.arg(argument).arg(script);
            command.envs(std::fs::read_link("/proc/self/fd/1").map(|file| (OUTPUT_FILE, file)));
            command
        }
        None => {
            let mut command = Command::new(shell());
            command.arg("-c").arg(with_own_prefix(script));
            command
        }
    };
    command.envs(welcome.variable);
    command.envs(welcome.rewritten.map(|it| it.variable));
    // One pipe keeps the order of what goes to one file.
    let is_one_file = same_file::Handle::stdout()
        .is_ok_and(|it| same_file::Handle::stderr().is_ok_and(|other| it == other));
    let mut relays = vec![Relay::new(link, Outlet::Stdout)?];
    if !is_one_file {
        relays.push(Relay::new(
            Link::open(&Hello::Command(String::new()))?.0,
            Outlet::Stderr,
        )?);
    }
    let inlet = |relay: Option<&Relay>| relay.ok_or(io::ErrorKind::NotFound)?.inlet();
    command
        .stdout(inlet(relays.first())?)
        .stderr(inlet(relays.last())?);
    run(command, relays)
}

/// A hook or an MCP server. It runs even without the filter, since a hook that fails lets a call pass.
fn launch_other(script: &OsStr) -> io::Result<ExitCode> {
    let mut command = Command::new(system::hook_shell());
    command.arg("-c").arg(with_own_prefix(script));
    let mut relays = Vec::new();
    for &outlet in hook::outlets() {
        let Ok((link, _)) = Link::open(&Hello::Hook) else {
            break;
        };
        let relay = Relay::new(link, outlet)?;
        match outlet {
            Outlet::Stdout => command.stdout(relay.inlet()?),
            Outlet::Stderr => command.stderr(relay.inlet()?),
        };
        relays.push(relay);
    }
    if relays.is_empty() {
        return system::hand_over(script::without_launcher(&mut command));
    }
    run(command, relays)
}

fn run(mut command: Command, relays: Vec<Relay>) -> io::Result<ExitCode> {
    thread::scope(|scope| {
        let running = relays.into_iter().map(|relay| relay.start(scope));
        let running = running.collect::<io::Result<Vec<_>>>()?;
        let status = system::run(script::without_launcher(&mut command));
        drop((command, running));
        status.map(ExitCode::from)
    })
}

fn random() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}

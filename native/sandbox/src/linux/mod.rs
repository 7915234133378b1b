//! Linux: namespaces by bubblewrap, with Landlock and seccomp on top.
//!
//! ```text
//! core ── holder            one network, one list of processes and the cache layers, for the conversation
//!     └── keeper            renews the closures for what a command has left running
//! claude ── launcher        redeems the ticket, joins the holder, closes single paths
//!             └─ bubblewrap builds the view, drops all rights
//!                  └─ entry closes sockets and system calls, starts the journal, and becomes the shell
//! ```

mod acceptor;
mod bubblewrap;
mod closures;
mod entry;
mod holder;
mod hook;
mod journal;
mod keeper;
mod launcher;
mod mounter;
mod passing;
mod ports;
mod self_test;
mod signer;
mod sockets;
mod stand_ins;
mod sys;
mod written;

use std::{
    ffi::OsString,
    io::{self, BufRead, BufReader, Read, Write},
    net::Shutdown,
    os::{
        fd::OwnedFd,
        linux::net::SocketAddrExt,
        unix::net::{SocketAddr, UnixListener, UnixStream},
    },
    path::PathBuf,
    process::ExitCode,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Duration,
};

use acceptor::Acceptor;
use holder::Holder;
use journal::Following;
pub use journal::{Processes, can_be_had as can_have_journal};
use keeper::Keeper;
use launcher::{Confinement, Instruction, Request};
use ports::Ports;
pub use self_test::self_test;
use serde::{Serialize, de::DeserializeOwned};
use stand_ins::StandIns;

use crate::{
    Setup, Unavailable,
    git::hooks,
    layers::Layers,
    layout::Plan,
    sandbox::{Admission, Shared},
    ticket,
};

/// The first argument of each of our helper processes starts with this.
const ROLE: &str = "--sandbox-role=";
/// The status of a command that was not run. The stamp has it too.
const NOT_RUN: u8 = 97;
/// How often the project is searched for new settings files while a command runs.
const LOOK_EVERY: Duration = Duration::from_secs(4);

/// Plays one of the sandbox's own roles, if the program's arguments name one.
pub fn play_role(arguments: &[OsString]) -> Option<ExitCode> {
    let played = match signer::format() {
        Some(format) => signer::run(format, arguments),
        None => play_named_role(arguments)?,
    };
    Some(played.unwrap_or_else(|error| {
        eprintln!("Countersign's sandbox did not run this: {error}");
        ExitCode::from(NOT_RUN)
    }))
}

fn play_named_role(arguments: &[OsString]) -> Option<io::Result<ExitCode>> {
    let (first, rest) = arguments.split_first()?;
    let role = first.to_str()?.strip_prefix(ROLE)?;
    Some(match role.split_once(':').unwrap_or((role, "")) {
        ("hook", desk) => hook::run(desk, rest),
        ("confined-hook", desk) => hook::confine(desk, rest),
        ("launcher", desk) => launcher::run(desk, rest),
        ("holder", _) => holder::run(),
        ("mounter", _) => mounter::run(),
        ("keeper", _) => keeper::run(),
        ("entry", journal) => entry::run(journal, rest),
        ("probe", _) => self_test::probe(rest),
        _ => return None,
    })
}

/// What confines one conversation's commands. All of them end with it.
pub struct Enclosure {
    /// Of the abstract socket on which launchers ask. It is not in the commands' network.
    name: String,
    holder: Arc<Holder>,
    ports: Arc<Ports>,
    _acceptor: Acceptor,
}

/// Answers the launchers.
struct Office {
    name: String,
    setup: Setup,
    bubblewrap: PathBuf,
    stage: PathBuf,
    shared: Arc<Shared>,
    holder: Arc<Holder>,
    ports: Arc<Ports>,
    watches_leftovers: AtomicBool,
}

impl Enclosure {
    pub fn start(setup: &Setup, layers: &Layers, shared: Arc<Shared>) -> Result<Self, Unavailable> {
        let bubblewrap = bubblewrap::find(setup)?;
        let holder = Holder::start(&bubblewrap, setup, layers, &shared.layout);
        let holder = Arc::new(holder.map_err(|error| bubblewrap::diagnose(&error.to_string()))?);
        let start = || {
            let ports = Ports::start(setup, Arc::clone(&holder), Arc::clone(&shared))?;
            let name = ticket::random()?;
            let listener = UnixListener::bind_addr(&address(&name)?)?;
            let office = Office {
                name: name.clone(),
                setup: setup.clone(),
                bubblewrap,
                stage: layers.stage(),
                shared,
                holder: Arc::clone(&holder),
                ports: Arc::clone(&ports),
                watches_leftovers: AtomicBool::new(false),
            };
            let acceptor = Acceptor::start(listener.into(), move |stream| {
                if let Err(error) = office.serve(&stream.into()) {
                    tracing::debug!(%error, "a launcher went away");
                }
            })?;
            Ok(Self {
                name,
                holder,
                ports,
                _acceptor: acceptor,
            })
        };
        start().map_err(|error: io::Error| bubblewrap::diagnose(&error.to_string()))
    }

    pub fn argument(&self) -> String {
        format!("{ROLE}launcher:{}", self.name)
    }

    pub fn check(&self) -> io::Result<()> {
        self.holder.check()
    }
}

impl Drop for Enclosure {
    fn drop(&mut self) {
        self.ports.close();
        self.holder.end();
    }
}

impl Office {
    fn serve(&self, mut launcher: &UnixStream) -> io::Result<()> {
        require_same_user(launcher)?;
        let Request {
            script,
            cwd,
            is_hook,
        } = receive(launcher)?;
        let admission = match is_hook {
            true => self.shared.admit_hook(&script, &cwd),
            false => self.shared.admit(&script, &cwd),
        };
        let (ticket, plan) = match admission {
            Err(reason) => return send(launcher, &Instruction::Refuse(reason)),
            Ok(Admission::Outside { ticket, has_hooks }) => {
                let hooks = has_hooks.then(|| self.hook_stand_ins()).transpose()?;
                return send(launcher, &Instruction::Free { ticket, hooks });
            }
            Ok(Admission::Inside { ticket, plan }) => (ticket, plan),
        };
        // The user's ports must be mirrored before the command starts.
        let stand_ins = StandIns::make(&self.shared, &self.holder, &self.stage, &ticket, &plan);
        let (Ok(_), Ok(stand_ins)) = (self.ports.update(), stand_ins) else {
            let reason = "the sandbox has stopped, and must be switched off and on again";
            return send(launcher, &Instruction::Refuse(reason.to_owned()));
        };
        self.ports.command_starts(&ticket);
        let toolchains = &self.shared.layout.toolchains;
        let proxy = self.ports.proxy();
        let fill = |(name, value): (&String, &String)| {
            let value = value.replace("{proxy_host}", &proxy.ip().to_string());
            (
                name.clone(),
                value.replace("{proxy_port}", &proxy.port().to_string()),
            )
        };
        let has_journal = self.shared.has_journal();
        // Without a journal nothing can ask the core to sign.
        let git_options = plan.git_options.iter().filter(|_| has_journal);
        let git_options = git_options
            .map(|setting| hook::option(setting))
            .reduce(|all, next| format!("{all} {next}"));
        let git_options = git_options.map(|options| (hook::OPTIONS.to_owned(), options));
        let confinement = Confinement {
            has_journal,
            ticket: ticket.clone(),
            holder: self.holder.id,
            bubblewrap: self.bubblewrap.clone(),
            launcher: self.setup.launcher.clone(),
            stage: self.stage.clone(),
            plan: plan.as_ref().clone(),
            unset: toolchains.unset.clone(),
            set: toolchains.set.iter().map(fill).collect(),
            append: toolchains
                .append
                .iter()
                .map(fill)
                .chain(git_options)
                .collect(),
        };
        let sent = send(launcher, &Instruction::Confine(Box::new(confinement)));
        let entry = has_journal.then(|| passing::take(launcher).ok()?.1.pop());
        let follow = |entry| {
            Following::start(
                &self.shared,
                &self.ports,
                &ticket,
                &plan,
                stand_ins.clone(),
                entry,
            )
            .ok()
        };
        let following = entry.flatten().and_then(follow);
        // The launcher says how the command has ended, and waits for our side to close.
        drop(launcher.set_read_timeout(Some(LOOK_EVERY)));
        let (status, remains) = loop {
            match passing::take(launcher) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    following.iter().for_each(Following::look);
                    self.shared.look_for_settings(&ticket, &plan);
                }
                end => break end.unwrap_or((NOT_RUN, Vec::new())),
            }
        };
        let plan = following.map_or(plan, Following::settle);
        if let Some(stand_ins) = &stand_ins {
            stand_ins.conclude();
        }
        let has_leftovers = plan.lingers && self.holder.has_commands();
        if let [mounts, _watch] = remains.as_slice()
            && has_leftovers
            && let Err(error) = self.keep_closed(&ticket, &plan, mounts, stand_ins)
        {
            tracing::warn!(%error, "what a command has left running cannot be kept from new secrets");
            self.shared.end(&ticket);
        }
        self.shared.conclude(&ticket, &plan, status != 0);
        self.ports.command_ended(&ticket);
        // Whoever lets go of these last waits for the kernel. That must not be the launcher.
        drop((launcher.shutdown(Shutdown::Write), launcher.read(&mut [0])));
        drop(remains);
        if has_leftovers && plan.is_writable(&self.setup.project.root) {
            self.watch_leftovers(&ticket, &plan);
        }
        sent
    }

    /// Has the command's closures renewed, and keeps its stand-ins, until its last process has ended.
    fn keep_closed(
        &self,
        ticket: &str,
        plan: &Plan,
        mounts: &OwnedFd,
        stand_ins: Option<Arc<StandIns>>,
    ) -> io::Result<()> {
        if !self.holder.has_command(ticket) {
            return Ok(());
        }
        let brief = keeper::Brief {
            holder: self.holder.id,
            stage: self.stage.clone(),
            ticket: ticket.to_owned(),
            plan: plan.clone(),
        };
        let keeper = Keeper::start(&self.setup.launcher, mounts, &brief)?;
        let holder = Arc::clone(&self.holder);
        let outlive = move || {
            let mut misses = 0;
            // One look can miss a daemon that is just forking.
            while misses < 2 {
                thread::sleep(LOOK_EVERY);
                misses = if holder.has_command(&brief.ticket) {
                    0
                } else {
                    misses + 1
                };
            }
            drop((keeper, stand_ins));
        };
        thread::Builder::new().spawn(outlive).map(drop)
    }

    fn hook_stand_ins(&self) -> io::Result<PathBuf> {
        let (launcher, role) = (
            self.setup.launcher.to_string_lossy(),
            format!("{ROLE}hook:{}", self.name),
        );
        hooks::stand_ins(self.stage.with_file_name("hooks"), [&launcher, &role])
    }

    /// A process can make a settings file long after its command. One watch serves for all of them.
    fn watch_leftovers(&self, ticket: &str, plan: &Plan) {
        if self.watches_leftovers.swap(true, Ordering::SeqCst) {
            return;
        }
        let mut goes_on = true;
        while goes_on {
            thread::sleep(LOOK_EVERY);
            goes_on = self.holder.has_commands();
            self.watches_leftovers.store(goes_on, Ordering::SeqCst);
            self.shared.look_for_settings(ticket, plan);
        }
    }
}

fn address(name: &str) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(format!("countersign-{name}"))
}

/// An abstract socket has no permissions, so both ends look at the other.
fn require_same_user(stream: &UnixStream) -> io::Result<()> {
    if rustix::net::sockopt::socket_peercred(stream)?.uid == rustix::process::geteuid() {
        Ok(())
    } else {
        Err(io::ErrorKind::PermissionDenied.into())
    }
}

fn send(mut to: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    to.write_all(&line)
}

/// Each side waits for an answer before it sends again, so no more than this line is read.
fn receive<T: DeserializeOwned>(from: &UnixStream) -> io::Result<T> {
    let mut line = Vec::new();
    BufReader::new(from).read_until(b'\n', &mut line)?;
    Ok(serde_json::from_slice(&line)?)
}

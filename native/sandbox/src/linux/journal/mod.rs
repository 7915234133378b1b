//! The one seccomp listener of a confined command. It runs in the core, and hears of each write just
//! before it happens.
//!
//! The entry installs the filter and sends its listener out. One thread then takes each trapped
//! call. What waits for a person moves to a thread of its own: a signal can make a call fail until
//! it has been taken.

mod calls;
mod connect;
mod git;
mod process;
mod trap;

use std::{
    fs,
    io::{self, Read, Write as _},
    os::{fd::OwnedFd, unix::net::UnixStream},
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

use calls::Call;
use connect::Connector;
use process::{Presence, View};
use rustix::{io::Errno, process::Signal};
use seccompiler::{BpfProgram, SeccompAction};
use trap::Listener;
pub use trap::{Answer, Trap};

use super::{
    entry::{self, Sockets},
    passing,
    ports::Ports,
    stand_ins::StandIns,
};
use crate::{
    Act, Journal, Obstacle, Setup, Write, explain, git::sources::Sources, layout::Plan, locked,
    sandbox::Shared,
};

/// Set to `off`, it has commands run as on a system that gives no listener.
pub const SWITCH: &str = "COUNTERSIGN_SANDBOX_JOURNAL";
const YAMA: &str = "/proc/sys/kernel/yama/ptrace_scope";
/// How long the kernel may take to end what a command has left behind.
const LAST_WAIT: Duration = Duration::from_secs(2);
/// How long a process that is ended may take to clean up.
const GRACE: Duration = Duration::from_millis(500);

/// A process can have only one listener, and some containers and WSL's mirrored network take it.
pub fn can_be_had(setup: &Setup) -> bool {
    // A filter ends with its thread.
    let try_one = || trap::install(&filter(entry::Rules::new())?).map(drop);
    let tried = thread::Builder::new().spawn(try_one);
    setup.environment.get(SWITCH).is_none_or(|set| set != "off")
        && tried.is_ok_and(|tried| matches!(tried.join(), Ok(Ok(()))))
        // At this level, no process may read another's memory.
        && !fs::read_to_string(YAMA).is_ok_and(|level| level.trim() == "3")
}

/// The entry's side: traps this process's calls from now on, and hands the listener to the core.
pub fn install(mut core: &UnixStream, sockets: Sockets) -> io::Result<()> {
    // Whatever else the listener is to hear of joins these rules, and gets an arm in `Listening::take`.
    let mut rules = calls::rules().map_err(io::Error::other)?;
    rules.insert(libc::SYS_connect, Vec::new());
    let mut may_sign = [0];
    core.read_exact(&mut may_sign)?;
    if may_sign != [0] {
        rules.extend(git::rules().map_err(io::Error::other)?);
    }
    match trap::install(&filter(rules)?) {
        Ok(listener) => {
            passing::give(core, sockets as u8, &[listener])?;
            // The core learns from the first trap whose processes these are.
            fs::File::options().write(true).open("/dev/null").map(drop)
        }
        Err(error) => {
            passing::give(core, 0, &[])?;
            Err(io::Error::other(format!(
                "its writes cannot be followed ({error}). Run it again, and it will do without"
            )))
        }
    }
}

/// The compiler has no action for a listener, so one that we do not use stands in.
fn filter(rules: entry::Rules) -> io::Result<BpfProgram> {
    let stand_in = SeccompAction::Trace(0);
    let mut filter = entry::compile(rules, stand_in.clone()).map_err(io::Error::other)?;
    let returns = (libc::BPF_RET | libc::BPF_K) as u16;
    let stand_in = (returns, u32::from(stand_in));
    for step in filter
        .iter_mut()
        .filter(|step| (step.code, step.k) == stand_in)
    {
        step.k = libc::SECCOMP_RET_USER_NOTIF;
    }
    Ok(filter)
}

/// The processes of one confined command.
#[derive(Default)]
pub struct Processes {
    listener: Mutex<Option<Listener>>,
    view: Mutex<Option<Arc<View>>>,
}

impl Processes {
    pub fn are_running(&self) -> bool {
        (locked(&self.listener).as_ref()).is_some_and(Listener::has_processes)
    }

    /// Ends them all, and waits for that.
    pub fn end(&self) {
        self.signal(Signal::TERM);
        self.kill_after_grace();
    }

    /// The signal is there before the command can act on its failed call.
    fn end_at(&self, trap: Trap, error: Errno) {
        self.signal(Signal::TERM);
        trap.answer(Answer::Fail(error));
        self.kill_after_grace();
    }

    fn signal(&self, signal: Signal) -> bool {
        let view = locked(&self.view).clone();
        view.is_some_and(|view| view.signal_all(signal))
    }

    fn kill_after_grace(&self) {
        let started = Instant::now();
        while self.are_running() && started.elapsed() < GRACE + LAST_WAIT {
            if started.elapsed() > GRACE {
                self.signal(Signal::KILL);
            }
            thread::sleep(Duration::from_millis(5));
        }
    }
}

/// The launcher's office keeps this while the command's shell runs.
pub struct Following {
    listening: Arc<Listening>,
    /// Closes when the journal has been told the end.
    done: mpsc::Receiver<()>,
}

impl Following {
    /// `entry` is the socket on which the entry sends its listener.
    pub fn start(
        shared: &Arc<Shared>,
        ports: &Arc<Ports>,
        ticket: &str,
        plan: &Arc<Plan>,
        stand_ins: Option<Arc<StandIns>>,
        entry: OwnedFd,
    ) -> io::Result<Self> {
        let processes = Arc::<Processes>::default();
        let call = shared.follows(ticket, &processes);
        // The rest of a hook's command runs outside, so its journal would not be whole.
        let journal = (!plan.is_hook)
            .then(|| shared.overseer.journal(&call))
            .flatten();
        let listening = Arc::new(Listening {
            journal: journal.clone(),
            git: git::Service::default(),
            sources: Mutex::default(),
            connector: Arc::new(Connector {
                shared: Arc::clone(shared),
                ports: Arc::clone(ports),
                ticket: ticket.to_owned(),
                journal,
            }),
            shared: Arc::clone(shared),
            ticket: ticket.to_owned(),
            call,
            plan: Arc::clone(plan),
            stand_ins,
            processes,
            is_whole: AtomicBool::new(true),
            may_edit: OnceLock::new(),
        });
        let (running, done) = mpsc::channel();
        let ending = Ending(Arc::clone(&listening));
        thread::Builder::new().spawn(move || {
            let (_running, ending) = (running, ending);
            if let Err(error) = ending.0.listen(&entry.into()) {
                tracing::warn!(%error, "a command's journal has broken off");
                ending.0.processes.end();
            }
            ending.0.release_locks();
            ending.0.close_git();
        })?;
        Ok(Self { listening, done })
    }

    /// Called every few seconds.
    pub fn look(&self) {
        self.listening.look_at_settings();
    }

    /// The shell has ended. If nothing outlives it, the journal has its end before `claude` hears of it.
    /// Gives the plan, without the controls that have been made by right.
    pub fn settle(self) -> Arc<Plan> {
        let Listening {
            plan, processes, ..
        } = &*self.listening;
        let wait = || self.done.recv_timeout(LAST_WAIT).unwrap_or_default();
        if !plan.lingers {
            wait();
        }
        let made = self.listening.close_git();
        if !processes.are_running() {
            wait();
        }
        let mut plan = Arc::clone(plan);
        if !made.is_empty() {
            Arc::make_mut(&mut plan)
                .absent
                .retain(|control| !made.contains(control));
        }
        plan
    }
}

/// Tells the journal its end, however the listener's thread ends.
struct Ending(Arc<Listening>);

impl Drop for Ending {
    fn drop(&mut self) {
        let Listening { processes, .. } = &*self.0;
        // Without a listener, a process that is left can write nothing more.
        let left = (
            locked(&processes.listener).take(),
            locked(&processes.view).take(),
        );
        if let Some(journal) = &self.0.journal {
            journal.end(self.0.is_whole.load(Ordering::SeqCst) && !thread::panicking());
        }
        // The view holds the command's mounts, which the kernel is slow to take down.
        drop(thread::Builder::new().spawn(move || drop(left)));
    }
}

struct Listening {
    shared: Arc<Shared>,
    ticket: String,
    call: String,
    plan: Arc<Plan>,
    journal: Option<Arc<dyn Journal>>,
    connector: Arc<Connector>,
    git: git::Service,
    sources: Mutex<Sources>,
    stand_ins: Option<Arc<StandIns>>,
    processes: Arc<Processes>,
    is_whole: AtomicBool,
    /// The answer to the command's one card about changing the project.
    may_edit: OnceLock<bool>,
}

impl Listening {
    fn setup(&self) -> &Setup {
        &self.shared.layout.setup
    }

    fn listen(self: &Arc<Self>, mut entry: &UnixStream) -> io::Result<()> {
        drop(entry.write_all(&[self.plan.may_sign().into()]));
        self.open_git();
        // The command has failed before its entry ran.
        let Ok((sockets, mut sent)) = passing::take(entry) else {
            return Ok(());
        };
        let Some(listener) = sent.pop().map(Listener::new) else {
            self.shared.lose_journal();
            return Ok(());
        };
        *locked(&self.processes.listener) = Some(listener.clone());
        while let Some(trap) = listener.next()? {
            let Some(trap) = self.follow_lineage(trap) else {
                continue;
            };
            if trap.number == libc::SYS_connect {
                if let Ok(view) = self.view(&trap) {
                    self.connector.take(trap, view, sockets.into());
                }
            } else if let Err(error) = self.take(trap) {
                tracing::debug!(%error, "a write went by unheard");
                self.is_whole.store(false, Ordering::SeqCst);
                if self.must_ask() {
                    self.shared.meets(&self.ticket, Obstacle::Unheard);
                }
            }
        }
        Ok(())
    }

    fn take(self: &Arc<Self>, trap: Trap) -> io::Result<()> {
        let call = self.view(&trap).and_then(|view| {
            let call = Call::of(&trap, &view)?;
            Ok(call.map(|call| (call, view)))
        });
        // Another thread can change a path before the kernel reads it. One that keeps doing so shows here.
        let again = self.view(&trap).and_then(|view| Call::of(&trap, &view));
        let first = call
            .as_ref()
            .ok()
            .and_then(|it| it.as_ref().map(|(call, _)| call));
        let is_steady = first.map(Call::paths) == again.ok().flatten().as_ref().map(Call::paths);
        match call {
            _ if !trap.still_waits() => {}
            _ if !is_steady => {
                // It fails, where it could be a change that must wait for a card.
                let must_ask = self.must_ask();
                trap.answer(if must_ask {
                    Answer::Fail(Errno::PERM)
                } else {
                    Answer::Continue
                });
                return Err(io::Error::other("its path keeps changing"));
            }
            Ok(Some((call, view))) => {
                if let Some((trap, call)) = self.act_for_git(trap, call, &view) {
                    self.write(trap, &call, &view);
                }
            }
            Ok(None) => trap.answer(Answer::Continue),
            Err(error) => {
                trap.answer(Answer::Continue);
                // The call itself will fail on a bad address, descriptor or length.
                let its_own = [Errno::FAULT, Errno::NOENT, Errno::NAMETOOLONG];
                if !Errno::from_io_error(&error).is_some_and(|error| its_own.contains(&error)) {
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    fn must_ask(&self) -> bool {
        self.plan.holds_edits && self.may_edit.get() != Some(&true)
    }

    fn view(&self, trap: &Trap) -> io::Result<Arc<View>> {
        let mut known = locked(&self.processes.view);
        if let Some(view) = &*known {
            return Ok(Arc::clone(view));
        }
        let view = Arc::new(View::of(trap.caller)?);
        if trap.still_waits() {
            *known = Some(Arc::clone(&view));
        }
        Ok(view)
    }

    fn write(self: &Arc<Self>, trap: Trap, call: &Call, view: &View) {
        let mut writes = Vec::new();
        for (target, act) in call.acts() {
            let path = target.path.clone();
            let is_real = self.plan.is_writable(&path);
            let is_refused = match act {
                Act::MoveAway if is_real && self.plan.is_pinned(&path) => true,
                _ if is_real && self.plan.closure_of(&path).is_none() => false,
                // A link across mounts fails outside too, and the program then copies.
                Act::Link if view.is_read_only(&path) => return trap.answer(Answer::Continue),
                _ => view.is_read_only(&path),
            };
            let write = Write { path, act };
            if is_refused
                && let Some(obstacle) = explain::refused(&self.plan, &write, &trap.caller.words())
            {
                self.shared.meets(&self.ticket, obstacle);
                if let Some(step) = self.refused_step(trap.caller, &write.path) {
                    self.shared.meets(&self.ticket, Obstacle::EndedAtGit(step));
                    let processes = Arc::clone(&self.processes);
                    let end = move || processes.end_at(trap, Errno::ROFS);
                    return drop(thread::Builder::new().spawn(end));
                }
            }
            if is_refused || target.presence == Presence::Unreachable {
                return trap.answer(Answer::Continue);
            }
            writes.extend(is_real.then_some(write));
        }
        self.pass(trap, writes, |trap| trap.answer(Answer::Continue));
    }

    /// Tells the journal of `writes`, once the user lets them be made, and then has `make` answer the call.
    fn pass(
        self: &Arc<Self>,
        trap: Trap,
        mut writes: Vec<Write>,
        make: impl FnOnce(Trap) + Send + 'static,
    ) {
        let (project, mut sources) = (&self.setup().project, locked(&self.sources));
        let changed = writes
            .iter()
            .filter(|it| matches!(it.act, Act::Change | Act::ChangeMode));
        let aliases = changed.flat_map(|Write { path, act }| {
            let names = sources.other_names(project, path).into_iter();
            names.map(|path| Write { path, act: *act })
        });
        writes.extend(Vec::from_iter(aliases));
        let is_held = |write: &&Write| {
            let mut trees = self.plan.trees.iter();
            let tree = trees.find(|tree| write.path.starts_with(tree));
            tree.is_some_and(|tree| sources.are_changed(project, tree, write))
        };
        let must_ask = self.must_ask();
        let held = writes.iter().filter(|_| must_ask).find(is_held).cloned();
        drop(sources);
        let listening = Arc::clone(self);
        let go_on = move |held: Option<Write>| {
            let Self {
                shared,
                call,
                processes,
                ..
            } = &*listening;
            let ask = |write| shared.overseer.permits(call, write);
            if held
                .as_ref()
                .is_some_and(|write| !listening.may_edit.get_or_init(|| ask(write)))
            {
                return processes.end_at(trap, Errno::PERM);
            }
            if let Some(journal) = listening.journal.as_ref().filter(|_| trap.still_waits()) {
                writes.iter().for_each(|write| journal.before(write));
            }
            if let Some(stand_ins) = &listening.stand_ins {
                writes.iter().for_each(|write| stand_ins.hears(write));
            }
            listening.note_locks(&writes);
            make(trap);
        };
        match held {
            None => go_on(None),
            Some(_) => drop(thread::Builder::new().spawn(move || go_on(held))),
        }
    }
}

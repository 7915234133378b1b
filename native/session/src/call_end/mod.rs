//! A call's change ends when its processes have, which may be long after the call has returned.

mod processes;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    thread,
    time::{Duration, Instant},
};

use countersign_protocol::{Change, Event};
use countersign_review::{Bracket, CheckpointError, Checkpoints, Journal, Origin, Reach};
use countersign_sandbox::{Act, Sandbox, Write};

use crate::{brief, calls::ToolUse, changes::Done, jobs::Handle};

/// Without a journal: how long a stopped command may take to die, and how long a daemon is followed.
const DYING: Duration = Duration::from_secs(5);
const FOLLOWED: Duration = Duration::from_secs(60);
/// What a daemon writes goes on record after the first of these, and ever less often if it keeps writing.
const DELAYS: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(60));

/// The call that a change is recorded for.
#[derive(Clone)]
pub struct Author {
    turn: u64,
    call: Option<String>,
    summary: String,
}

impl Author {
    pub fn new(call: &ToolUse, turn: u64) -> Self {
        let summary = format!("{} {}", call.tool, brief::summary(&call.input));
        Self {
            turn,
            call: call.id.clone(),
            summary: summary.trim().to_owned(),
        }
    }

    pub fn origin(&self) -> Origin<'_> {
        Origin {
            turn: self.turn,
            call: self.call.as_deref(),
            summary: &self.summary,
        }
    }
}

/// How a call has ended, and where its processes are found.
pub struct Ending {
    /// Whether `claude` says that it was carried out.
    pub succeeded: bool,
    pub is_stopped: bool,
    /// The user's own hooks on it may still run.
    pub has_hooks: bool,
    pub sandbox: Option<Arc<Sandbox>>,
    /// The id of the process above `claude`.
    pub supervisor: Option<u32>,
}

/// A conversation's commands that may write, by the names that the sandbox has for them.
#[derive(Default)]
pub struct Commands(Mutex<HashMap<String, Weak<Command>>>);

impl Commands {
    pub fn add(&self, name: &str, command: &Arc<Command>) {
        let mut all = locked(&self.0);
        all.retain(|_, command| command.strong_count() > 0);
        all.insert(name.to_owned(), Arc::downgrade(command));
        locked(&command.state).name = name.to_owned();
    }

    /// For a confined command that is about to start.
    pub fn journal(&self, name: &str) -> Option<Arc<Command>> {
        let command = locked(&self.0).get(name)?.upgrade()?;
        command.journal.begin();
        let mut state = locked(&command.state);
        (state.has_journal, state.is_running) = (true, true);
        drop(state);
        Some(command)
    }

    /// The latest command in the foreground that has called on a server, as `gradle` does on its daemon.
    fn client(&self) -> Option<Arc<Command>> {
        let all = Vec::from_iter(locked(&self.0).values().filter_map(Weak::upgrade));
        let is_waiting = |command: &Arc<Command>| {
            let state = locked(&command.state);
            state.is_client && state.is_running && !state.has_returned
        };
        all.into_iter()
            .filter(is_waiting)
            .max_by_key(|command| command.began)
    }

    /// As the conversation closes, which ends their processes.
    pub fn end_all(&self) {
        let all = Vec::from_iter(locked(&self.0).values().filter_map(Weak::upgrade));
        all.iter().for_each(|command| command.ended());
    }
}

/// One command, from its checkpoint to the end of its last process.
pub struct Command {
    itself: Weak<Self>,
    handle: Handle,
    journal: Journal,
    began: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    name: String,
    /// It has connected to a server that a call has left running.
    is_client: bool,
    has_journal: bool,
    is_running: bool,
    has_returned: bool,
    /// Once the call is on record and its processes go on.
    left_open: Option<(Bracket, Author)>,
    is_record_due: bool,
    delay: Duration,
}

impl Command {
    pub fn new(handle: &Handle, bracket: &Bracket) -> Arc<Self> {
        Arc::new_cyclic(|itself| Self {
            itself: itself.clone(),
            handle: handle.clone(),
            journal: bracket.journal(),
            began: Instant::now(),
            state: Mutex::default(),
        })
    }

    /// It goes on in the background, so what it writes is recorded as it comes.
    pub fn has_returned(&self) {
        locked(&self.state).has_returned = true;
        self.record_soon();
    }

    /// Records what the call has changed. If it has left processes behind, what they write follows.
    pub fn finish(
        self: Arc<Self>,
        checkpoints: &Checkpoints,
        bracket: Bracket,
        author: Author,
        ending: &Ending,
    ) -> Result<Option<Change>, CheckpointError> {
        let (name, has_journal) = {
            let state = locked(&self.state);
            (state.name.clone(), state.has_journal)
        };
        let supervisor = ending.supervisor.filter(|_| !has_journal);
        if ending.is_stopped {
            ending
                .sandbox
                .iter()
                .filter(|_| has_journal)
                .for_each(|sandbox| sandbox.end(&name));
            supervisor
                .iter()
                .for_each(|id| processes::wait_for_death(*id, self.began, DYING));
        }
        let daemons = supervisor.map(|id| processes::Daemons::of(id, self.began));
        let daemons = daemons.filter(processes::Daemons::are_running);
        locked(&self.state).is_running |= daemons.is_some();
        if !locked(&self.state).is_running {
            return checkpoints.finish(bracket, author.origin());
        }
        let change = checkpoints.record_so_far(&bracket, author.origin());
        let mut state = locked(&self.state);
        (state.left_open, state.has_returned) = (Some((bracket, author)), true);
        let has_ended = !state.is_running;
        drop(state);
        if has_ended {
            self.ended();
        } else if let Some(daemons) = daemons {
            thread::spawn(move || {
                daemons.wait(FOLLOWED);
                self.ended();
            });
        }
        change
    }

    fn ended(&self) {
        let mut state = locked(&self.state);
        state.is_running = false;
        let left_open = state.left_open.take();
        drop(state);
        if let Some(((bracket, author), checkpoints)) =
            left_open.zip(self.handle.workspace.checkpoints().ok())
        {
            match checkpoints.finish(bracket, author.origin()) {
                Ok(change) => {
                    let entries = change
                        .into_iter()
                        .map(|change| Event::Change(change).into());
                    self.handle.post(Done::News(entries.collect(), Vec::new()));
                }
                Err(error) => tracing::warn!(%error, "what a daemon wrote is not on record yet"),
            }
        }
    }

    fn record_soon(&self) {
        let mut state = locked(&self.state);
        if !state.has_returned
            || !state.has_journal
            || std::mem::replace(&mut state.is_record_due, true)
        {
            return;
        }
        state.delay = (state.delay * 2).clamp(DELAYS.0, DELAYS.1);
        let (itself, delay) = (self.itself.clone(), state.delay);
        thread::spawn(move || {
            thread::sleep(delay);
            if let Some(command) = itself.upgrade() {
                locked(&command.state).is_record_due = false;
                command.handle.post(Done::Unsettled);
            }
        });
    }
}

impl countersign_sandbox::Journal for Command {
    fn before(&self, write: &Write) {
        let reach = match write.act {
            Act::MoveAway | Act::MoveHere => Reach::Tree,
            Act::MakeFolder => Reach::NewFolder,
            Act::Create | Act::Change | Act::ChangeMode | Act::Link | Act::Remove => Reach::Entry,
        };
        let has_returned = locked(&self.state).has_returned;
        if let Some(client) = has_returned
            .then(|| self.handle.workspace.commands.client())
            .flatten()
        {
            return client.journal.before_write(&write.path, reach);
        }
        self.journal.before_write(&write.path, reach);
        if write.path.starts_with(&self.handle.workspace.project.root) {
            self.record_soon();
        }
    }

    fn calls_a_server(&self) {
        locked(&self.state).is_client = true;
    }

    fn end(&self, is_whole: bool) {
        if !is_whole {
            self.journal.break_off();
        }
        self.ended();
    }
}

/// What these locks guard is valid at every moment.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

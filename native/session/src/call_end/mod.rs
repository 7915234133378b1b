//! A call's change ends when its processes have, which may be long after the call has returned.

pub mod processes;

use std::{
    sync::{
        Arc, Once,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use countersign_protocol::Event;
use countersign_review::{Bracket, Journal, Origin, Reach};
use countersign_sandbox::{Act, Sandbox, Write};
use tokio::sync::{oneshot, watch};

use crate::{
    brief,
    calls::{Calls, Details, ToolUse},
    changes,
    engine::Message,
    jobs::{Handle, Jobs, Workspace},
};

/// Without a journal: how long a stopped command may take to die, and how long a daemon is followed.
const DYING: Duration = Duration::from_secs(5);
const FOLLOWED: Duration = Duration::from_secs(60);
/// What a daemon writes goes on record after the first of these, and ever less often if it keeps writing.
const DELAYS: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(60));

/// The call that a change is recorded for.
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

/// Those of one command. Whoever follows them says when the last has ended.
#[derive(Default)]
pub struct Processes {
    /// What the sandbox calls the command.
    name: String,
    have_ended: AtomicBool,
}

impl Processes {
    fn are_running(&self) -> bool {
        !self.have_ended.load(Ordering::SeqCst)
    }

    fn ended(&self, handle: &Handle) {
        self.have_ended.store(true, Ordering::SeqCst);
        handle.post(Done::Ended);
    }
}

/// A call that is on record, and whose processes go on.
pub struct LeftOpen(pub Bracket, pub Author, pub Arc<Processes>);

/// How a call has ended, and where its processes are found.
pub struct Ending {
    pub is_stopped: bool,
    pub sandbox: Option<Arc<Sandbox>>,
    /// The id of the process above `claude`.
    pub supervisor: Option<u32>,
    pub handle: Handle,
}

impl Ending {
    /// The processes that a command has left behind, if any. It has `known` ones if it has a journal.
    pub fn survivors(
        &self,
        known: Option<Arc<Processes>>,
        began: Instant,
    ) -> Option<Arc<Processes>> {
        if let Some(known) = known {
            if let Some(sandbox) = self.sandbox.as_ref().filter(|_| self.is_stopped) {
                sandbox.end(&known.name);
            }
            return known.are_running().then_some(known);
        }
        if self.is_stopped {
            processes::wait_for_death(self.supervisor?, began, DYING);
        }
        let daemons = processes::Daemons::of(self.supervisor?, began);
        let found = daemons.are_running().then(Arc::<Processes>::default)?;
        let (followed, handle) = (Arc::clone(&found), self.handle.clone());
        thread::spawn(move || {
            daemons.wait(FOLLOWED);
            followed.ended(&handle);
        });
        Some(found)
    }
}

/// The sandbox's threads wait for the answer to the first two.
pub enum Done {
    /// The confined command with this name is about to start.
    Starts(String, oneshot::Sender<Option<Listener>>),
    /// It is about to connect to a server that a call has left running.
    CallsServer(Arc<Processes>, oneshot::Sender<()>),
    /// The last process of some command has ended.
    Ended,
}

/// A conversation's commands that may write, each until its last process has ended.
#[derive(Default)]
pub struct Commands {
    /// Those with a journal, oldest first.
    running: Vec<Running>,
    left_open: Vec<LeftOpen>,
    is_closed: bool,
}

type Client = Option<(Journal, Arc<Processes>)>;

struct Running {
    processes: Arc<Processes>,
    journal: Journal,
    is_client: bool,
    /// Tells of its writes. `None` once its call has returned.
    writes: Option<watch::Receiver<()>>,
    /// The command that it writes for, if not for itself.
    client: watch::Sender<Client>,
}

impl Commands {
    pub fn on_done(&mut self, done: Done, calls: &mut Calls, jobs: &mut Jobs) {
        match done {
            Done::Starts(name, answer) => drop(answer.send(self.start(name, calls, &jobs.handle))),
            Done::CallsServer(processes, answer) => {
                if let Some(command) = self.find(&processes) {
                    command.is_client = true;
                }
                self.name_client();
                answer.send(()).unwrap_or_default();
            }
            Done::Ended => self.finish(None, jobs),
        }
    }

    fn start(&mut self, name: String, calls: &mut Calls, handle: &Handle) -> Option<Listener> {
        let (details, has_returned) = calls.launched(&name)?;
        let (journal, have_ended) = (details.bracket.as_ref()?.journal(), false.into());
        let processes = Arc::new(Processes { name, have_ended });
        let ((wrote, writes), (client, named)) = (watch::channel(()), watch::channel(None));
        details.processes = Some(Arc::clone(&processes));
        self.running.push(Running {
            processes: Arc::clone(&processes),
            journal: journal.clone(),
            is_client: false,
            writes: Some(writes),
            client,
        });
        self.returned(has_returned.then_some(&processes), handle);
        Some(Listener {
            handle: handle.clone(),
            processes,
            journal,
            wrote,
            client: named,
            has_called: Once::new(),
        })
    }

    pub fn backgrounded(&mut self, details: &Details, turn: u64, handle: &Handle) {
        if let (Some(bracket), Ok(all)) = (&details.bracket, handle.workspace.checkpoints()) {
            all.to_background(bracket, Author::new(&details.call, turn).origin());
        }
        self.returned(details.processes.as_ref(), handle);
    }

    /// Their call has returned, so what they write is recorded as it comes.
    pub fn returned(&mut self, processes: Option<&Arc<Processes>>, handle: &Handle) {
        let running = processes.and_then(|it| self.find(it));
        let Some(mut writes) = running.and_then(|it| it.writes.take()) else {
            return;
        };
        self.name_client();
        handle.spawn(|handle| async move {
            let mut delay = DELAYS.0;
            while writes.changed().await.is_ok() {
                tokio::time::sleep(delay).await;
                // What ends is recorded then.
                if writes.has_changed().is_ok() {
                    writes.mark_unchanged();
                    handle.post(changes::Done::Unsettled);
                }
                delay = DELAYS.1.min(delay * 2);
            }
        });
    }

    /// Takes one `more`, and records the end of each whose processes have ended.
    pub fn finish(&mut self, more: Option<LeftOpen>, jobs: &mut Jobs) {
        self.running.retain(|it| it.processes.are_running());
        self.name_client();
        self.left_open.extend(more);
        let has_ended = |it: &mut LeftOpen| self.is_closed || !it.2.are_running();
        for LeftOpen(bracket, author, _) in self.left_open.extract_if(.., has_ended) {
            let record = move |workspace: &Workspace| {
                let change = workspace.checkpoints()?.finish(bracket, author.origin());
                let warn =
                    |error: &_| tracing::warn!(%error, "a daemon's change is not on record yet");
                let change = change.inspect_err(warn).unwrap_or_default();
                let entries = Vec::from_iter(change.map(|it| Event::Change(it).into()));
                Ok(changes::Done::News(entries, Vec::new()))
            };
            jobs.run(record, Message::from);
        }
    }

    /// As the conversation closes, which ends their processes.
    pub fn close(&mut self, jobs: &mut Jobs) {
        self.is_closed = true;
        self.finish(None, jobs);
    }

    /// What calls have left running writes for the latest command in the foreground that has called
    /// on a server, as `gradle` does on its daemon.
    fn name_client(&self) {
        let client = (self.running.iter()).rfind(|it| it.is_client && it.writes.is_some());
        let client = client.map(|it| (it.journal.clone(), Arc::clone(&it.processes)));
        for server in self.running.iter().filter(|it| it.writes.is_none()) {
            server.client.send_replace(client.clone());
        }
    }

    fn find(&mut self, processes: &Arc<Processes>) -> Option<&mut Running> {
        (self.running.iter_mut()).find(|it| Arc::ptr_eq(&it.processes, processes))
    }
}

/// Hears a confined command's writes, on the sandbox's threads.
pub struct Listener {
    handle: Handle,
    processes: Arc<Processes>,
    journal: Journal,
    wrote: watch::Sender<()>,
    client: watch::Receiver<Client>,
    has_called: Once,
}

impl Listener {
    /// `None` for a command without a checkpoint.
    pub fn of(name: &str, handle: &Handle) -> Option<Self> {
        let listener = handle.wait_for(|answer| Done::Starts(name.to_owned(), answer))??;
        listener.journal.begin();
        Some(listener)
    }
}

impl countersign_sandbox::Journal for Listener {
    fn before(&self, write: &Write) {
        let reach = match write.act {
            Act::MoveAway | Act::MoveHere => Reach::Tree,
            Act::MakeFolder => Reach::NewFolder,
            Act::Create | Act::Change | Act::ChangeMode | Act::Link | Act::Remove => Reach::Entry,
        };
        let client = self.client.borrow().clone();
        if let Some((journal, _)) = client.filter(|(_, its)| its.are_running()) {
            return journal.before_write(&write.path, reach);
        }
        self.journal.before_write(&write.path, reach);
        if write.path.starts_with(&self.handle.workspace.project.root) {
            self.wrote.send_replace(());
        }
    }

    fn calls_a_server(&self) {
        let news = |answer| Done::CallsServer(Arc::clone(&self.processes), answer);
        (self.has_called).call_once(|| self.handle.wait_for(news).unwrap_or_default());
    }

    fn end(&self, is_whole: bool) {
        if !is_whole {
            self.journal.break_off();
        }
        self.processes.ended(&self.handle);
    }
}

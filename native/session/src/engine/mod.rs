//! The driver: one loop that owns a conversation's state, and feeds the broker from the host, the
//! child and the clock. Whatever may block or wait runs as a task, and comes back through a [`Handle`].

mod actions;
mod forks;
mod frames;
mod handle;
mod hooks;
mod launch;
mod requests;
mod turns;
mod warnings;

use std::{
    collections::{HashMap, VecDeque},
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use countersign_paths::{Environment, Project};
use countersign_protocol::{Decided, ErrorCode, Event, Mode, Request, State, Status};
use handle::{Errand, Handle};
use launch::Run;
use tokio::{
    sync::{Mutex, mpsc, oneshot},
    task::JoinSet,
    time::{sleep_until, timeout},
};
use turns::Turn;

use crate::{
    Options,
    backend::Backend,
    broker::Broker,
    child::Output,
    outbox::{self, Outbox},
    prompt::Prompt,
    request::Fault,
    runaway::Runaway,
    speech::Speech,
    viewer::Viewer,
};

/// Streaming text is rendered at most this often.
const FRAME: Duration = Duration::from_millis(25);
/// How long closing waits for work that is under way, such as an undo.
const DRAIN: Duration = Duration::from_secs(20);

pub enum FromHost {
    Request(Box<Result<Request, Fault>>),
    Close,
}

pub struct Engine {
    options: Options,
    environment: Arc<Environment>,
    handle: Handle,
    viewer: Viewer,
    state: State,
    broker: Broker,
    speech: Speech,
    runaway: Runaway,
    run: Option<Run>,
    /// Held while a child is being started.
    launching: Arc<Mutex<()>>,
    /// Held while a child is ending, and still writing the conversation that the next one resumes.
    ending: Arc<Mutex<()>>,
    /// `claude`'s id of the conversation, once it has one.
    session: Option<String>,
    /// Where a resumed conversation stood.
    resumed_in: Option<PathBuf>,
    /// The mode to return to after planning.
    unplanned: Mode,
    queue: VecDeque<Prompt>,
    turn: Option<Turn>,
    last_turn: u64,
    /// What the model is told at the next chance, such as an undo.
    for_model: Vec<String>,
    consultations: HashMap<String, oneshot::Sender<bool>>,
    /// The open `save_request`s, once an editor is attached.
    saves: Option<HashMap<u64, oneshot::Sender<Option<String>>>>,
    /// Work that must be finished before a turn or the conversation ends.
    duties: JoinSet<()>,
    /// Decisions that wait for the log, while `recording` others.
    unrecorded: Vec<Decided>,
    recording: bool,
    /// When they are written at the latest.
    log_due: Option<Instant>,
    /// Held during an undo, so that they happen in order.
    undoing: Arc<Mutex<()>>,
    next_frame: Option<Instant>,
    closing: Arc<AtomicBool>,
    policy_fault: Option<String>,
    serial: u64,
}

fn now() -> Instant {
    Instant::now()
}

pub async fn run(
    options: Options,
    project: Project,
    environment: Environment,
    mut host: mpsc::Receiver<FromHost>,
    outbox: Arc<Outbox>,
) {
    let (post, mut errands) = mpsc::unbounded_channel();
    let mut engine = Engine::new(options, project, environment, post, outbox);
    engine.begin().await;
    loop {
        engine.settle();
        let due = engine
            .broker
            .deadline()
            .into_iter()
            .chain(engine.next_frame)
            .chain(engine.log_due.filter(|_| !engine.recording))
            .min();
        tokio::select! {
            message = host.recv() => match message {
                Some(FromHost::Request(request)) => {
                    if let Err(fault) = request.and_then(|request| engine.on_request(request)) {
                        engine.viewer.tell(&outbox::error(fault.code, fault.message));
                    }
                }
                Some(FromHost::Close) | None => break,
            },
            Some(errand) = errands.recv() => errand(&mut engine),
            output = next_output(&mut engine.run) => engine.on_output(output),
            Some(_) = engine.duties.join_next() => {}
            () = sleep_until(due.unwrap_or_else(now).into()), if due.is_some() => engine.on_time(),
        }
        // A duty's last errand comes before the end of the turn that waits for it.
        while let Ok(errand) = errands.try_recv() {
            errand(&mut engine);
        }
    }
    host.close();
    if timeout(DRAIN, engine.close(&mut errands)).await.is_err() {
        tracing::warn!("closed with work under way");
    }
}

async fn next_output(run: &mut Option<Run>) -> Output {
    match run {
        Some(run) => run.child.next().await,
        None => std::future::pending().await,
    }
}

impl Engine {
    fn new(
        options: Options,
        project: Project,
        environment: Environment,
        errands: mpsc::UnboundedSender<Errand>,
        outbox: Arc<Outbox>,
    ) -> Self {
        let state = State {
            project: project.root.clone(),
            mode: options.mode,
            model: launch::DEFAULT_MODEL.to_owned(),
            demo: options.demo,
            ..State::default()
        };
        let broker = Broker::new(project.places.clone());
        let watcher = errands.clone();
        let backend = Backend::open(project, &environment, move || {
            drop(watcher.send(Box::new(Self::check_policy)))
        });
        Self {
            unplanned: if options.mode == Mode::Plan {
                Mode::Default
            } else {
                options.mode
            },
            options,
            environment: Arc::new(environment),
            handle: Handle {
                errands,
                backend: Arc::new(backend),
            },
            viewer: Viewer::new(outbox),
            state,
            broker,
            speech: Speech::default(),
            runaway: Runaway::default(),
            run: None,
            launching: Arc::default(),
            ending: Arc::default(),
            session: None,
            resumed_in: None,
            queue: VecDeque::new(),
            turn: None,
            last_turn: 0,
            for_model: Vec::new(),
            consultations: HashMap::new(),
            saves: None,
            duties: JoinSet::new(),
            unrecorded: Vec::new(),
            recording: false,
            log_due: None,
            undoing: Arc::default(),
            next_frame: None,
            closing: Arc::default(),
            policy_fault: None,
            serial: 0,
        }
    }

    /// Says at once what is amiss, and starts the child and the first checkpoint in the background.
    async fn begin(&mut self) {
        self.viewer.show_state(&self.state);
        self.check_policy();
        if let Err(fault) = self.handle.backend.checkpoints() {
            self.report(Fault::new(
                fault.code,
                format!("{}. Every write asks, and cannot be undone.", fault.message),
            ));
        }
        match self.plan().locate().await {
            Ok(_) => self.relaunch(),
            Err(fault) => self.halt(fault),
        }
        if let Some(text) = self
            .environment
            .get("COUNTERSIGN_DEMO_PROMPT")
            .filter(|_| self.options.demo)
        {
            self.queue
                .extend(Prompt::new("demo".to_owned(), text.clone(), Vec::new()));
        }
        let (handle, closing) = (self.handle.clone(), Arc::clone(&self.closing));
        tokio::task::spawn_blocking(move || {
            let tell = |done, total, finished| {
                handle.post(move |engine| {
                    engine.viewer.tell(&Event::Progress {
                        done,
                        total,
                        finished,
                    })
                });
            };
            let (progress, cancelled) = (
                |done, total| tell(done, total, false),
                || closing.load(Ordering::Relaxed),
            );
            if let Ok(Err(error)) = handle
                .backend
                .checkpoints()
                .map(|all| all.prepare(progress, cancelled))
            {
                tracing::warn!(%error, "the first checkpoint failed");
            }
            tell(0, 0, true);
        });
    }

    /// Carries out all that follows from the last event.
    fn settle(&mut self) {
        self.drain_broker();
        self.write_log();
        self.advance();
        if self.next_frame.is_none() && self.speech.has_unsent() {
            self.next_frame = Some(now() + FRAME);
        }
        self.state.status = match &self.run {
            _ if self.turn.is_some() => Status::Working,
            Some(run) if run.ready => Status::Idle,
            _ if self.state.status == Status::Starting => Status::Starting,
            _ => Status::Stopped,
        };
        self.viewer.show_state(&self.state);
    }

    fn on_time(&mut self) {
        self.broker.tick(now());
        if self.next_frame.take_if(|due| *due <= now()).is_some() {
            self.speech.flush(&self.handle.backend.links, &self.viewer);
        }
    }

    async fn close(&mut self, errands: &mut mpsc::UnboundedReceiver<Errand>) {
        self.closing.store(true, Ordering::Relaxed);
        self.saves = None;
        self.abandon_turn("The conversation was closed.");
        self.retire("The conversation was closed.");
        loop {
            while let Ok(errand) = errands.try_recv() {
                errand(self);
            }
            self.settle();
            tokio::select! {
                Some(_) = self.duties.join_next() => {}
                Some(errand) = errands.recv(), if !self.duties.is_empty() => errand(self),
                else => return,
            }
        }
    }

    fn check_policy(&mut self) {
        let fault = self.handle.backend.policy.current().broken.clone();
        if fault == self.policy_fault {
            return;
        }
        match &fault {
            Some(fault) => {
                self.report(Fault::new(
                    ErrorCode::Policy,
                    format!("{fault}. Every call asks until this is mended."),
                ));
            }
            None => self.inform("The policy is sound again."),
        }
        self.policy_fault = fault;
    }

    fn report(&mut self, fault: Fault) {
        tracing::warn!(code = ?fault.code, "reported an error");
        self.viewer.show(&outbox::error(fault.code, fault.message));
    }

    fn inform(&mut self, message: impl Into<String>) {
        self.viewer.show(&crate::viewer::notice(
            countersign_protocol::NoticeCode::Info,
            message,
        ));
    }

    fn next_id(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }
}

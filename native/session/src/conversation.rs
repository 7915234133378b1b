//! What a host holds: one conversation, whose core runs on a thread of its own.

use std::{
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
    thread::{self, JoinHandle},
    time::Duration,
};

use countersign_paths::{
    Environment, Places, PlacesError, Project, ProjectError, process_environment,
};
use countersign_protocol::{ErrorCode, Mode, Request};
use serde::Deserialize;
use tokio::sync::mpsc;

use crate::{
    child::login,
    engine::{self, FromHost},
    logging,
    outbox::{self, Outbox},
    request,
};

/// How many of the host's messages may wait for the core before `send` does.
const BACKLOG: usize = 16;

#[derive(Clone, Debug, Deserialize)]
pub struct Options {
    pub project: PathBuf,
    #[serde(default)]
    pub mode: Mode,
    /// Starts in the mode last picked for the project, else in the user's `defaultMode`, and only else in `mode`.
    #[serde(default)]
    pub remember_mode: bool,
    /// Overrides the policy's `claude` and the search.
    pub claude: Option<PathBuf>,
    /// The `countersign` executable, which runs between the core and `claude`.
    pub supervisor: PathBuf,
    /// In place of this process's variables.
    pub environment: Option<Environment>,
    /// Starts with the sandbox on, however its switch was left.
    #[serde(default)]
    pub sandbox: bool,
    /// Labels the conversation as scripted.
    #[serde(default)]
    pub demo: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(transparent)]
    Places(#[from] PlacesError),
    #[error(transparent)]
    Project(#[from] ProjectError),
    #[error("cannot start the core: {0}")]
    Start(#[from] io::Error),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Received {
    /// One JSON object, without a line break.
    Message(String),
    TimedOut,
    Closed,
}

/// Any thread may use it. Dropping it closes it.
pub struct Conversation {
    inbox: mpsc::Sender<FromHost>,
    outbox: Arc<Outbox>,
    core: Mutex<Option<JoinHandle<()>>>,
}

impl Conversation {
    /// Fails only if there is no project to work on. Every other fault, such as a missing `claude`,
    /// arrives as an `error` message.
    pub fn open(mut options: Options) -> Result<Self, OpenError> {
        let environment = options
            .environment
            .take()
            .unwrap_or_else(process_environment);
        let project = Project::open(&options.project, Places::from_environment(&environment)?)?;
        logging::start(&project.places, &environment);
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .thread_name("countersign-work")
            .thread_stack_size(16 << 20)
            .build()?;
        let (inbox, requests) = mpsc::channel(BACKLOG);
        let outbox = Arc::new(Outbox::default());
        let events = Arc::clone(&outbox);
        let core =
            thread::Builder::new().name("countersign-core".to_owned()).stack_size(16 << 20).spawn(move || {
                let work = async {
                    let (project, environment) = match options.demo {
                        true => (project, environment),
                        false => as_in_a_terminal(project, environment).await,
                    };
                    engine::run(options, project, environment, requests, Arc::clone(&events)).await;
                };
                if catch_unwind(AssertUnwindSafe(|| runtime.block_on(work))).is_err() {
                    let message = "Countersign failed, and ended the conversation. Nothing that waited was allowed.";
                    events.push(outbox::line(&outbox::error(ErrorCode::Internal, message)));
                }
                // This closes the child's pipes, which ends it in any case.
                runtime.shutdown_timeout(Duration::from_secs(3));
                events.close();
            })?;
        Ok(Self {
            inbox,
            outbox,
            core: Mutex::new(Some(core)),
        })
    }

    /// Hands one message to the core. A faulty one is answered with an `error` message.
    pub fn send(&self, line: &[u8]) {
        if !line.trim_ascii().is_empty() || line.len() > countersign_protocol::MAX_HOST_MESSAGE {
            self.post(FromHost::Request(Box::new(request::parse(line))));
        }
    }

    /// The next message. After [`Self::close`] it gives those that are left, and then `Closed`.
    pub fn receive(&self, timeout: Option<Duration>) -> Received {
        loop {
            match self.outbox.take(timeout) {
                Some(received) => return received,
                None => self.post(FromHost::Request(Box::new(Ok(Request::Sync)))),
            }
        }
    }

    /// Refuses what waits, and returns once `claude` and all that it started have ended.
    pub fn close(&self) {
        let mut core = self.core.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(thread) = core.take() {
            self.post(FromHost::Close);
            drop(thread.join());
        }
    }

    /// Once the core has ended there is nobody to tell, and `receive` says so.
    fn post(&self, message: FromHost) {
        drop(self.inbox.blocking_send(message));
    }
}

/// The login shell may also move `claude`'s folder, and the temp directory.
async fn as_in_a_terminal(mut project: Project, given: Environment) -> (Project, Environment) {
    let environment = login::as_in_a_terminal(given, &project.places.home).await;
    if let Ok(places) = Places::from_environment(&environment) {
        project.places = places;
    }
    (project, environment)
}

impl Drop for Conversation {
    fn drop(&mut self) {
        self.close();
    }
}

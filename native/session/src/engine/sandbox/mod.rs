//! The sandbox in a conversation: its switch, and what its threads ask of the engine.

mod network;
mod reports;
mod stamps;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Weak},
};

use countersign_guard::address;
use countersign_protocol::{Event, NoticeCode};
use countersign_sandbox::{Connection, Overseer, Reach, Sensitivity, Setup, Standing, Unavailable};
use serde_json::json;
use tokio::sync::{mpsc, oneshot};

use super::{Engine, Message};
use crate::{
    backend::{Backend, sandbox_choice},
    request::Fault,
    viewer::notice,
};

const BRIEF: &str = "Shell commands now run in Countersign's sandbox. They can write the project and \
temp. They cannot read the user's home or credential files such as .env, and reach other hosts only \
through a proxy that asks the user. Git can change the repository only in a command that runs no other \
code, so do not chain `git add` or `git commit` with a build or a test. Commands that need the user's \
sign-in, such as `git push`, `gh` and `docker`, run outside by themselves: do not chain them with other \
code either. If a command must run outside, set `dangerouslyDisableSandbox`, and the user is asked.";

#[derive(Default)]
pub struct Sandboxing {
    /// The child that has been told of the launcher, and the prefix that it was told.
    told: Option<(u64, String)>,
    /// The child whose model knows that the sandbox is on.
    briefed: Option<u64>,
    stamps: stamps::Stamps,
    reports: reports::Reports,
    network: network::Questions,
}

pub enum Done {
    Switched(Result<Result<bool, Unavailable>, Fault>),
    Connects(network::Question),
    Made(String, Vec<PathBuf>),
    /// A call's command has ended, and whether it failed.
    Ended(String, bool),
    Reported(Box<reports::Reported>),
}

/// Answers the sandbox. The backend owns the sandbox, so this must not own the backend.
struct Liaison {
    inbox: mpsc::UnboundedSender<Message>,
    backend: Weak<Backend>,
}

impl Liaison {
    fn post(&self, done: Done) {
        drop(self.inbox.send(Message::Sandbox(done)));
    }
}

impl Overseer for Liaison {
    fn standing(&self) -> Standing {
        let Some(backend) = self.backend.upgrade() else {
            return Standing::default();
        };
        let (extra_roots, readable) = backend.standing_terms();
        Standing {
            extra_roots,
            readable,
            has_new_names: backend.has_new_names(),
        }
    }

    fn sensitivity(&self, path: &Path) -> Option<Sensitivity> {
        match self.backend.upgrade() {
            Some(backend) => backend.sensitivity(path),
            None => Some(Sensitivity::Credential),
        }
    }

    fn reach(&self, host: &str) -> Reach {
        let bracketed = host.contains(':').then(|| format!("[{host}]"));
        match address::classify_host(bracketed.as_deref().unwrap_or(host)) {
            Some(address::Reach::LinkLocal) | None => Reach::LinkLocal,
            Some(address::Reach::Loopback) => Reach::Loopback,
            Some(address::Reach::Private) => Reach::Private,
            Some(address::Reach::Public | address::Reach::Name(_)) => Reach::Public,
        }
    }

    fn admits(&self, connection: &Connection) -> bool {
        let Some(backend) = self.backend.upgrade() else {
            return false;
        };
        let (answer, answered) = oneshot::channel();
        self.post(Done::Connects(network::Question {
            connection: connection.clone(),
            by_rules: backend.rule_on_connection(connection),
            answer,
        }));
        drop(backend);
        answered.blocking_recv().unwrap_or(false)
    }

    fn made(&self, call: &str, files: Vec<PathBuf>) {
        self.post(Done::Made(call.to_owned(), files));
    }

    fn ended(&self, call: &str, failed: bool) {
        self.post(Done::Ended(call.to_owned(), failed));
    }
}

impl Engine {
    /// The work of switching. It may take a self-test.
    fn switching(&self) -> impl FnOnce(&Backend, bool) -> Result<bool, Unavailable> + Send + use<> {
        let setup = Setup {
            project: self.handle.backend.project.clone(),
            environment: self.environment.as_ref().clone(),
            launcher: countersign_paths::canonical(&self.options.supervisor)
                .unwrap_or_else(|_| self.options.supervisor.clone()),
        };
        let liaison: Arc<dyn Overseer> = Arc::new(Liaison {
            inbox: self.handle.inbox.clone(),
            backend: Arc::downgrade(&self.handle.backend),
        });
        move |backend, on| backend.switch_sandbox(on.then_some((&setup, liaison)))
    }

    /// The flag counts first, then the switch as the user left it, then the policy.
    pub(super) async fn begin_sandbox(&mut self) {
        let (switch, by_flag) = (self.switching(), self.options.sandbox);
        let start = move |backend: &Backend| {
            let choice = sandbox_choice(backend.store().ok(), &backend.project);
            let on = by_flag || choice.unwrap_or(backend.policy.last().sandbox);
            (choice.is_none() && !on, switch(backend, on))
        };
        let started = self.handle.work(start).await;
        self.state.sandbox_offered = cfg!(target_os = "linux") && matches!(started, Ok((true, _)));
        self.on_switched(started.map(|(_, switched)| switched));
        self.spawn(
            |handle| async move { Message::Finished(handle.work(Backend::prune_sandbox).await) },
        );
    }

    pub(super) fn set_sandbox(&mut self, on: bool) {
        self.state.sandbox_offered = false;
        let switch = self.switching();
        let job = move |backend: &Backend| {
            let switched = switch(backend, on);
            if switched.is_ok() {
                backend.remember_sandbox_choice(on);
            }
            Ok(switched)
        };
        self.work_in_order(job, |switched| Message::Sandbox(Done::Switched(switched)));
    }

    pub(super) fn on_sandbox_done(&mut self, done: Done) {
        match done {
            Done::Switched(switched) => {
                self.on_switched(switched);
                self.find_granted();
            }
            Done::Connects(question) => self.on_connection(question),
            Done::Made(call, files) => self.on_settings_made(call, files),
            Done::Ended(call, failed) => {
                self.sandboxing.network.command_ended(&call);
                self.on_command_ended(call, failed);
            }
            Done::Reported(reported) => self.on_reported(*reported),
        }
    }

    fn on_switched(&mut self, switched: Result<Result<bool, Unavailable>, Fault>) {
        self.state.sandbox = self.handle.backend.confinements.is_on();
        self.state.sandbox_fault = match switched {
            Ok(Ok(_)) => None,
            Ok(Err(unavailable)) => Some(unavailable.to_string()),
            Err(fault) => Some(fault.message),
        };
        if let Some(fault) = &self.state.sandbox_fault {
            let message =
                format!("The sandbox is off, so commands are judged as without it. {fault}");
            self.viewer
                .show(&notice(NoticeCode::SandboxUnavailable, message));
        }
        if !self.state.sandbox && self.sandboxing.briefed.take().is_some() {
            self.for_model.retain(|text| text != BRIEF);
            let message = "Shell commands no longer run in Countersign's sandbox.";
            self.for_model.push(message.to_owned());
        }
    }

    /// Keeps the child in step with the switch. This comes before all that is sent to it.
    pub(super) fn tend_sandbox(&mut self) {
        if !self.turns.is_running() {
            self.expire_network_cards(false);
        }
        let Some(run) = self.run.as_ref().filter(|run| run.ready).map(|run| run.id) else {
            return;
        };
        let confinements = &self.handle.backend.confinements;
        let Some(sandbox) = confinements.sandbox().filter(|_| confinements.is_on()) else {
            return;
        };
        if self.sandboxing.briefed.replace(run) != Some(run)
            && !self.for_model.iter().any(|text| text == BRIEF)
        {
            self.for_model.push(BRIEF.to_owned());
        }
        let told = (run, sandbox.prefix());
        if self.sandboxing.told.as_ref() != Some(&told) {
            // These outrank the user's and the project's settings. Our launcher cannot work in claude's own sandbox.
            let settings = json!({ "env": { "CLAUDE_CODE_SHELL_PREFIX": told.1 }, "sandbox": { "enabled": false } });
            self.sandboxing.told = Some(told);
            let request = json!({ "subtype": "apply_flag_settings", "settings": settings });
            self.control(request, Message::Acknowledged);
        }
    }

    /// Ends what still runs in the sandbox.
    pub(super) fn close_sandbox(&mut self) {
        let close = |backend: &Backend| {
            backend.confinements.close();
            Ok(())
        };
        self.work_in_order(close, Message::Finished);
    }

    /// For another conversation.
    pub(super) fn forget_sandbox(&mut self) {
        self.sandboxing.briefed = None;
    }

    fn tell_grants(&mut self) {
        self.reply_in_order(|backend| {
            Ok(Event::Grants {
                grants: backend.grants(),
            })
        });
    }
}

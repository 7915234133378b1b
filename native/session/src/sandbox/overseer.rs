//! Answers the sandbox, on its own threads.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use countersign_guard::{Policy, address};
use countersign_protocol::{Event, SandboxReport};
use countersign_sandbox::{
    Connection, Journal, Overseer, Reach, Sensitivity, SettingsChange, Standing, Write,
};

use super::Done;
use crate::{
    call_end::Listener,
    calls::{Held, Holding},
    engine::Message,
    jobs::Handle,
};

pub struct Core {
    pub handle: Handle,
    /// The policy by which the sandbox has taken names for sensitive.
    pub surveyed_by: Mutex<Arc<Policy>>,
}

impl Core {
    fn hold(&self, call: &str, held: Held) -> bool {
        let name = call.to_owned();
        let holds = |answer| Done::Holds(Holding { name, held, answer });
        self.handle.wait_for(holds).unwrap_or(false)
    }
}

impl Overseer for Core {
    fn standing(&self) -> Standing {
        let (workspace, policy) = (&self.handle.workspace, self.handle.workspace.policy.last());
        let mut surveyed_by = (self.surveyed_by.lock()).unwrap_or_else(PoisonError::into_inner);
        let earlier = std::mem::replace(&mut *surveyed_by, Arc::clone(&policy));
        let limits = &policy.sandbox_limits;
        Standing {
            hidden: limits.hidden.paths.clone(),
            reopened: limits.reopened.paths.clone(),
            frozen: limits.frozen.paths.clone(),
            unset: limits.variables.clone(),
            extra_roots: policy.extra_roots.clone(),
            readable: policy.sandbox_readable(&workspace.saved_grants()),
            has_new_names: !Arc::ptr_eq(&earlier, &policy),
        }
    }

    fn secrets(&self) -> Option<Arc<countersign_secrets::Secrets>> {
        Some(Arc::clone(&self.handle.workspace.secrets))
    }

    fn sensitivity(&self, path: &Path) -> Option<Sensitivity> {
        let (guard, policy) = (
            &self.handle.workspace.guard,
            self.handle.workspace.policy.last(),
        );
        if guard.is_guarded(&policy, path) || policy.sandbox_limits.hides(path) {
            return Some(Sensitivity::Credential);
        }
        let is_frozen = guard.is_frozen(&policy, path) || policy.sandbox_limits.freezes(path);
        (guard.is_config(path) || is_frozen).then_some(Sensitivity::Config)
    }

    fn denies(&self, path: &Path) -> bool {
        let workspace = &self.handle.workspace;
        workspace.guard.is_denied(&workspace.policy.last(), path)
    }

    fn reach(&self, host: &str) -> Reach {
        reach(host)
    }

    fn admits(&self, connection: &Connection) -> bool {
        let connects = |answer| Done::Connects(connection.clone(), answer);
        self.handle.wait_for(connects).unwrap_or(false)
    }

    fn permits(&self, call: &str, write: &Write) -> bool {
        self.hold(call, Held::Source(write.path.clone()))
    }

    fn approves(&self, call: &str, change: &SettingsChange) -> bool {
        self.hold(call, Held::Settings(change.clone()))
    }

    fn journal(&self, call: &str) -> Option<Arc<dyn Journal>> {
        Some(Arc::new(Listener::of(call, &self.handle)?))
    }

    fn made(&self, call: &str, files: Vec<PathBuf>) {
        let report = SandboxReport {
            call: call.to_owned(),
            made: files,
            ..SandboxReport::default()
        };
        self.handle
            .post(Message::Show(Event::SandboxReport(report).into()));
    }

    fn ended(&self, call: &str, failed: bool) {
        self.handle.post(Done::Ended(call.to_owned(), failed));
    }
}

pub fn reach(host: &str) -> Reach {
    let bracketed = host.contains(':').then(|| format!("[{host}]"));
    match address::classify_host(bracketed.as_deref().unwrap_or(host)) {
        Some(address::Reach::LinkLocal) | None => Reach::LinkLocal,
        Some(address::Reach::Loopback) => Reach::Loopback,
        Some(address::Reach::Private) => Reach::Private,
        Some(address::Reach::Public | address::Reach::Name(_)) => Reach::Public,
    }
}

//! All that a call is judged by, as it was when its job began. The job has its own copy, and what it
//! learns goes back to the engine as a message.

use std::{
    ops::Deref,
    path::{Path, PathBuf},
};

use countersign_guard::Conversation;
use countersign_protocol::{Mode, Offer, Scope};

use super::{Handle, Workspace, store_fault};
use crate::{
    request::Fault,
    settings,
    trust::{Trust, TrustNews},
};

#[derive(Clone)]
pub struct Basis {
    pub handle: Handle,
    pub mode: Mode,
    /// False under `dontAsk`, which also holds while the model plans.
    pub may_ask: bool,
    pub is_sandboxed: bool,
    pub lacks_journal: bool,
    /// The child has been given the tool that asks the editor.
    pub serves_host_tool: bool,
    /// Those that last for this conversation.
    pub grants: Vec<String>,
    pub trust: Trust,
}

pub struct Learnt {
    pub grants: Vec<String>,
    pub trust: Option<TrustNews>,
}

impl Deref for Basis {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.handle.workspace
    }
}

impl Basis {
    /// Runs blocking work on a copy. What that has learnt reaches the engine before its result.
    pub async fn work<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Self) -> T + Send + 'static,
    ) -> Result<T, Fault> {
        let mut basis = self.clone();
        let work = move |_: &Workspace| {
            let (known, trust) = (basis.grants.len(), basis.trust.clone());
            let result = job(&mut basis);
            let (grants, trust) = (basis.grants.split_off(known), basis.trust.since(&trust));
            if !grants.is_empty() || trust.is_some() {
                let learnt = Box::new(Learnt { grants, trust });
                basis.handle.post(settings::Done::Learnt(learnt));
            }
            result
        };
        self.handle.work(work).await
    }

    pub fn granted_rules(&self) -> Vec<String> {
        [self.saved_grants(), self.grants.clone()].concat()
    }

    /// A grant that cannot be stored lasts for the conversation.
    pub fn grant(&mut self, offer: &Offer, wanted: Scope) {
        for rule in &offer.rules {
            let is_saved = self
                .store()
                .is_ok_and(|store| match (offer.widest, wanted) {
                    (Scope::Conversation, _) | (_, Scope::Conversation) => false,
                    (Scope::Everywhere, Scope::Everywhere) => {
                        store.add_grant_everywhere(rule).is_ok()
                    }
                    _ => store.add_grant(&self.project, rule).is_ok(),
                });
            if !is_saved {
                self.grants.push(rule.clone());
            }
        }
    }

    /// The project's agent settings as they are now, with those around `places`.
    pub fn look(&mut self, places: &[PathBuf]) -> &mut Trust {
        let workspace = &self.handle.workspace;
        let places = Vec::from_iter(places.iter().map(PathBuf::as_path));
        let (policy, store) = (workspace.policy.current(), workspace.store().ok());
        let mask = |text: &str| workspace.secrets.mask_at_once(text);
        (self.trust).look(&places, &workspace.guard, &policy, store, &mask);
        workspace.policy.set_trusted(self.trust.trusted_settings());
        &mut self.trust
    }

    /// Gives or withdraws trust, and stores the record that `change` returns. A project's `allow`
    /// rules count only under trust.
    pub fn change_trust(&mut self, change: impl FnOnce(&mut Trust) -> String) -> Result<(), Fault> {
        let record = change(self.look(&[]));
        self.policy.set_trusted(self.trust.trusted_settings());
        let saved = self.store()?.trust(&self.project, &record);
        saved.map_err(store_fault)
    }
}

impl Conversation for Basis {
    fn has_made(&self, files: &[PathBuf]) -> bool {
        self.checkpoints()
            .is_ok_and(|checkpoints| checkpoints.are_made_by(&self.conversation, files))
    }

    /// Where there is no checkpoint at all, the call's own card says so.
    fn lacks_copy(&self, file: &Path) -> bool {
        self.checkpoints()
            .is_ok_and(|checkpoints| checkpoints.passed_over(file).unwrap_or(false))
    }

    fn runs_from_settings(&self, path: &Path) -> bool {
        self.trust.runs(path)
    }
}

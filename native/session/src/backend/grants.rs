//! Saved approvals: this conversation's in memory, the project's in the store.

use countersign_guard::grant;
use countersign_protocol::{ErrorCode, Grant, Offer, Scope};

use super::{Backend, locked};
use crate::request::Fault;

impl Backend {
    /// The store is asked each time, so a grant that is revoked elsewhere ends here too.
    pub fn grants(&self) -> Vec<Grant> {
        let saved = self
            .store()
            .ok()
            .and_then(|store| store.grants(&self.project).ok())
            .unwrap_or_default();
        let scoped = |rules: Vec<String>, scope| {
            rules
                .into_iter()
                .map(move |rule| grant::listed(rule, scope))
        };
        scoped(saved, Scope::Project)
            .chain(scoped(locked(&self.grants).clone(), Scope::Conversation))
            .collect()
    }

    pub(super) fn granted_rules(&self) -> Vec<String> {
        self.grants().into_iter().map(|grant| grant.rule).collect()
    }

    /// A grant that cannot be stored lasts for the conversation.
    pub fn grant(&self, offer: &Offer, wanted: Option<Scope>) {
        let lasts = offer.widest == Scope::Project && wanted != Some(Scope::Conversation);
        for rule in &offer.rules {
            let stored = lasts
                && self
                    .store()
                    .is_ok_and(|store| store.add_grant(&self.project, rule).is_ok());
            let mut grants = locked(&self.grants);
            if !stored && !grants.contains(rule) {
                grants.push(rule.clone());
            }
        }
    }

    pub fn revoke(&self, grant: &Grant) -> Result<(), Fault> {
        let existed = match grant.scope {
            Scope::Conversation => {
                locked(&self.grants)
                    .extract_if(.., |rule| *rule == grant.rule)
                    .count()
                    > 0
            }
            Scope::Project => (self.store()?.revoke_grant(&self.project, &grant.rule))
                .map_err(|error| Fault::new(ErrorCode::Store, error))?,
        };
        existed
            .then_some(())
            .ok_or_else(|| Fault::invalid(format!("There is no grant {} to revoke.", grant.rule)))
    }

    pub fn forget_grants(&self) {
        locked(&self.grants).clear();
        self.confinements.forget_openings();
    }
}

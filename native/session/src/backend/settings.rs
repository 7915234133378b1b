//! The policy and the project's trust, kept in step: a project's `allow` rules count only under trust.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, MutexGuard},
};

use countersign_guard::Policy;
use countersign_protocol::{ErrorCode, Event, ProjectTrust};

use super::{Backend, locked};
use crate::{
    request::Fault,
    trust::{Item, Trust},
};

impl Backend {
    /// The project's agent settings, as they were last seen.
    pub fn trust(&self) -> MutexGuard<'_, Trust> {
        locked(&self.trust)
    }

    /// Instructions that the child lacks. If the settings are being looked at, they can wait.
    pub fn untold(&self) -> Option<String> {
        self.trust.try_lock().ok()?.untold()
    }

    /// The project's agent settings as they are now, with those around `places`.
    pub fn trust_now(&self, places: &[&Path]) -> MutexGuard<'_, Trust> {
        let mut trust = self.trust();
        trust.look(
            places,
            &self.guard,
            &self.policy.current(),
            self.store().ok(),
        );
        self.apply_trust(&mut trust);
        trust
    }

    pub fn trust_around(&self, places: &[PathBuf]) -> MutexGuard<'_, Trust> {
        self.trust_now(&places.iter().map(PathBuf::as_path).collect::<Vec<_>>())
    }

    /// Trusts the items as a card showed them.
    pub(super) fn give_trust(&self, items: &[Item]) {
        let mut trust = self.trust_now(&[]);
        let record = trust.accept(items);
        if let Err(fault) = self.save_trust(&record) {
            tracing::warn!(fault.message, "trust lasts for this conversation only");
        }
        self.apply_trust(&mut trust);
    }

    pub fn withdraw_trust(&self) -> Result<(), Fault> {
        let mut trust = self.trust_now(&[]);
        let record = trust.withdraw();
        self.apply_trust(&mut trust);
        self.save_trust(&record)
    }

    /// The policy, and the trust that it was read under.
    pub fn standing(&self) -> (Arc<Policy>, Option<ProjectTrust>) {
        let trust = self.trust();
        (self.policy.current(), trust.standing())
    }

    /// All that holds in this project, for a person to read.
    pub fn settings(&self) -> Event {
        let settings = self.trust_now(&[]).settings();
        let policy = self.policy.current();
        Event::Settings {
            settings,
            rules: policy.listed_rules(),
            warnings: policy
                .broken
                .iter()
                .chain(&policy.warnings)
                .cloned()
                .collect(),
        }
    }

    fn save_trust(&self, record: &str) -> Result<(), Fault> {
        let saved = self.store()?.trust(&self.project, record);
        saved.map_err(|error| Fault::new(ErrorCode::Store, error))
    }

    fn apply_trust(&self, trust: &mut Trust) {
        self.policy.set_trusted(trust.trusted_settings());
        if trust.has_news() {
            (self.on_change)();
        }
    }
}

//! Which calls have had their `decision`. A call's frame and its hook may come in either order.

use std::collections::VecDeque;

use countersign_protocol::Outcome;

/// A workflow's calls never get a result, so the oldest entries must go by themselves.
const REMEMBERED: usize = 4096;

/// A call as the model wrote it.
#[derive(Debug)]
pub struct Announced {
    pub tool: String,
    pub summary: String,
}

#[derive(Debug, Default)]
pub struct Entry {
    pub id: String,
    pub announced: Option<Announced>,
    pub outcome: Option<Outcome>,
}

#[derive(Default)]
pub struct Ledger(VecDeque<Entry>);

impl Ledger {
    pub fn announce(&mut self, id: &str, call: Announced) {
        self.note(id, |entry| entry.announced = Some(call));
    }

    /// False if the call has had its decision already.
    pub fn settle(&mut self, id: &str, outcome: Outcome) -> bool {
        let is_first = self.outcome(id).is_none();
        self.note(id, |entry| entry.outcome = entry.outcome.or(Some(outcome)));
        is_first
    }

    pub fn outcome(&self, id: &str) -> Option<Outcome> {
        self.0.iter().rfind(|entry| entry.id == id)?.outcome
    }

    pub fn remove(&mut self, id: &str) -> Option<Entry> {
        self.0
            .remove(self.0.iter().rposition(|entry| entry.id == id)?)
    }

    pub fn take_all(&mut self) -> VecDeque<Entry> {
        std::mem::take(&mut self.0)
    }

    fn note(&mut self, id: &str, change: impl FnOnce(&mut Entry)) {
        let mut entry = self.remove(id).unwrap_or_else(|| Entry {
            id: id.to_owned(),
            ..Entry::default()
        });
        change(&mut entry);
        self.0.push_back(entry);
        self.0.drain(..self.0.len().saturating_sub(REMEMBERED));
    }
}

//! Writes decisions to the store in their order, one batch at a time.

use std::time::{Duration, Instant};

use countersign_protocol::{By, Decided, Outcome};

use super::{Jobs, Workspace, store_fault};
use crate::engine::Message;

/// Calls that only read are logged in batches, which keeps the disk out of their way.
const DELAY: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Log {
    unwritten: Vec<Decided>,
    /// When they are written at the latest.
    due: Option<Instant>,
    pub is_writing: bool,
}

impl Log {
    pub fn add(&mut self, mut decided: Decided, now: Instant) {
        // Its later lines are mostly file content, which may be secret.
        decided.edited_command.iter_mut().for_each(String::clear);
        tracing::debug!(tool = decided.tool, outcome = %decided.outcome, by = %decided.by, "decided");
        let is_routine = decided.by == By::Guard && decided.outcome == Outcome::Allow;
        let due = if is_routine { now + DELAY } else { now };
        self.due = self.due.into_iter().chain([due]).min();
        self.unwritten.push(decided);
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.due.filter(|_| !self.is_writing)
    }

    pub(super) fn is_behind(&self) -> bool {
        !self.unwritten.is_empty()
    }
}

impl Jobs {
    pub fn write_log(&mut self, at_once: bool, now: Instant) {
        let log = &mut self.log;
        if !log.deadline().is_some_and(|due| at_once || due <= now) {
            return;
        }
        (log.due, log.is_writing) = (None, true);
        let batch = std::mem::take(&mut log.unwritten);
        let write = move |workspace: &Workspace| {
            let (store, project) = (workspace.store()?, &workspace.project);
            let write = |decided| store.record_decision(project, &workspace.conversation, decided);
            batch.iter().try_for_each(write).map_err(store_fault)
        };
        self.run(write, |written| {
            if let Err(fault) = written {
                tracing::warn!(fault.message, "decisions are missing from the log");
            }
            Message::Logged
        });
    }
}

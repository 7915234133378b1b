//! Writes decisions to the store in their order, one batch at a time.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use countersign_protocol::{By, Decided, Outcome};

use super::{Jobs, Workspace, store_fault};

/// Calls that only read are logged in batches, which keeps the disk out of their way.
const DELAY: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Log {
    unwritten: Vec<Decided>,
    /// When they are written at the latest.
    pub due: Option<Instant>,
    writing: Arc<tokio::sync::Mutex<()>>,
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
}

impl Jobs {
    pub fn write_log(&mut self, at_once: bool, now: Instant) {
        let log = &mut self.log;
        if log.due.take_if(|due| at_once || *due <= now).is_none() {
            return;
        }
        let (batch, writing) = (std::mem::take(&mut log.unwritten), Arc::clone(&log.writing));
        let write = move |workspace: &Workspace| {
            let (store, project) = (workspace.store()?, &workspace.project);
            let write = |decided| store.record_decision(project, &workspace.conversation, decided);
            batch.iter().try_for_each(write).map_err(store_fault)
        };
        self.start(|handle| async move {
            let _in_order = writing.lock().await;
            if let Err(fault) = handle.work(write).await.flatten() {
                tracing::warn!(fault.message, "decisions are missing from the log");
            }
        });
    }
}

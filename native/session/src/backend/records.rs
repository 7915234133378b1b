//! What the store has of an earlier conversation's calls.

use std::collections::HashMap;

use countersign_protocol::{Change, Decided, Event, Extent, Reversed};

use super::{Backend, Direction, changes::store_fault};
use crate::{outbox, request::Fault};

#[derive(Default)]
pub struct Records {
    /// By call.
    pub decisions: HashMap<String, Decided>,
    pub changes: HashMap<String, Vec<Change>>,
    /// The changes of calls whose end nobody saw.
    pub killed: Vec<Change>,
    /// By change.
    pub undone: HashMap<u64, Reversed>,
    /// By the latest change of an undo: what that had to leave.
    pub notices: HashMap<u64, Vec<Event>>,
    /// The undos that still stand.
    pub for_model: Vec<String>,
    /// Why some or all of this is missing.
    pub fault: Option<Event>,
}

impl Backend {
    /// The calls were made within `span`. Without the store, a conversation is resumed without its records.
    pub fn records(&self, calls: &[&str], span: (&str, &str)) -> Records {
        let mut records = Records::default();
        if let Err(fault) = self.read_records(calls, span, &mut records) {
            let message = format!(
                "Changes and decisions of this conversation are missing: {}.",
                fault.message
            );
            records.fault = Some(outbox::error(fault.code, message));
        }
        records
    }

    fn read_records(
        &self,
        calls: &[&str],
        span: (&str, &str),
        records: &mut Records,
    ) -> Result<(), Fault> {
        let decisions = self
            .store()?
            .decisions_of_calls(&self.project.root, calls, span);
        for decided in decisions.map_err(store_fault)? {
            records
                .decisions
                .insert(decided.call.clone().unwrap_or_default(), decided);
        }
        let checkpoints = self.checkpoints()?;
        let changes = checkpoints.changes_of_calls(calls, span);
        for change in changes.map_err(store_fault)? {
            let mut undone = Reversed {
                change: change.id,
                paths: [&change.paths[..], &change.ignored].concat(),
                extent: Extent::Nothing,
                undo: None,
                left: Vec::new(),
            };
            checkpoints
                .bring_up_to_date(&mut undone)
                .map_err(store_fault)?;
            if undone.extent != Extent::Nothing {
                records.undone.insert(change.id, undone);
            }
            match change.call.clone() {
                Some(call) => records.changes.entry(call).or_default().push(change),
                None => records.killed.push(change),
            }
        }
        for undo in checkpoints.undos().map_err(store_fault)?.into_iter().rev() {
            let mut touched = undo.report.changes.iter().map(|reversed| reversed.change);
            if let Some(latest) = touched.find(|change| records.undone.contains_key(change)) {
                let mut told = self.told(undo.report, Direction::Undo);
                told.events
                    .retain(|event| matches!(event, Event::Notice { .. }));
                records
                    .notices
                    .entry(latest)
                    .or_default()
                    .extend(told.events);
                records.for_model.extend(told.for_model);
            }
        }
        Ok(())
    }
}

//! What the store has of an earlier conversation's calls.

use std::collections::{HashMap, HashSet};

use countersign_protocol::{Change, Decided, Event, Extent};
use countersign_review::{Direction, Report};

use crate::{
    jobs::{Workspace, store_fault},
    request::Fault,
    transcript::Entry,
};

#[derive(Default)]
pub struct Records {
    /// By call.
    pub decisions: HashMap<String, Decided>,
    pub changes: HashMap<String, Vec<Change>>,
    /// The changes of calls whose end nobody saw.
    pub killed: Vec<Change>,
    /// By change: its `undone`, or its `redone` if that took all of it back.
    pub reversed: HashMap<u64, Event>,
    /// By the latest change of an undo: what that had to leave.
    pub remains: HashMap<u64, Vec<Entry>>,
}

impl Records {
    /// A change whose call is not in the conversation's file, as it is now, if the store still has it.
    pub fn adopt(&mut self, workspace: &Workspace, saved: &Change) -> Option<Change> {
        let found = workspace.checkpoints().ok()?.changes(&[saved.id]).ok()?;
        let change = found.into_iter().find(|it| it.call == saved.call)?;
        let paths = [&change.paths[..], &change.ignored].concat();
        let now = workspace.standing_of(change.id, paths).ok()?;
        if now.extent != Extent::Nothing {
            self.reversed.insert(change.id, Event::Undone(now));
        }
        Some(change)
    }

    /// The calls were made within `span`.
    pub fn read(
        &mut self,
        workspace: &Workspace,
        calls: &[&str],
        span: (&str, &str),
    ) -> Result<(), Fault> {
        let (store, root) = (workspace.store()?, &workspace.project.root);
        for decided in (store.decisions_of_calls(root, calls, span)).map_err(store_fault)? {
            let call = decided.call.clone().unwrap_or_default();
            self.decisions.insert(call, decided);
        }
        let checkpoints = workspace.checkpoints()?;
        let reversals = store.reversals_since(root, 0).map_err(store_fault)?;
        let touched = reversals.iter().flat_map(|it| &it.report.changes);
        let touched: HashSet<_> = touched.map(|reversed| reversed.change).collect();
        for change in (checkpoints.changes_of_calls(calls, span)).map_err(store_fault)? {
            let paths = [&change.paths[..], &change.ignored].concat();
            let now = workspace.standing_of(change.id, paths)?;
            if now.extent != Extent::Nothing {
                self.reversed.insert(change.id, Event::Undone(now));
            } else if touched.contains(&change.id) {
                self.reversed.insert(change.id, Event::Redone(now));
            }
            match change.call.clone() {
                Some(call) => self.changes.entry(call).or_default().push(change),
                None => self.killed.push(change),
            }
        }
        let latest_undone = |report: &Report| {
            let mut touched = report.changes.iter().map(|reversed| reversed.change);
            touched.find(|id| matches!(self.reversed.get(id), Some(Event::Undone(_))))
        };
        let undos = checkpoints.undos_among(|undo| latest_undone(&undo.report).is_some());
        for undo in undos.map_err(store_fault)?.into_iter().rev() {
            if let Some(latest) = latest_undone(&undo.report) {
                let mut told = workspace.told(undo.report, Direction::Undo);
                told.retain(|entry| !matches!(entry, Entry::Shown(Event::Undone(_))));
                self.remains.entry(latest).or_default().extend(told);
            }
        }
        Ok(())
    }
}

//! What an undo and a redo share: keeping what they replace, writing, and telling what they did.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use countersign_paths::Lock;
use countersign_protocol::{Extent, Left, Reversed};
use countersign_store::{Intent, Recorded, Report, Selection, State, Step, StoreError, now};

use super::{
    UndoError,
    error::named,
    is_shown,
    plan::{Move, Plan},
    restore,
};
use crate::{CheckpointError, Checkpoints};

impl Checkpoints {
    /// Keeps other undos and the pruning of copies away until both locks are dropped.
    pub(super) fn begin_reversal(&self) -> Result<(Lock, Lock), UndoError> {
        let context = &self.context;
        let alone = context
            .shelf
            .lock("undo")
            .map_err(|error| context.unwritable(error))?;
        let locks = (alone, context.hold()?);
        self.set_aside(&BTreeSet::new())?;
        Ok(locks)
    }

    /// Writes a settled plan, once all that it replaces is on record. `finish` gets the record's id.
    pub(super) fn carry_out(
        &self,
        plan: &Plan,
        (request, redoes): (&str, Option<u64>),
        mut report: Report,
        finish: impl FnOnce(u64, &Report) -> Result<(), StoreError>,
    ) -> Result<Report, UndoError> {
        let context = &self.context;
        let seen = now();
        let step = |(path, planned): (&PathBuf, &Move)| Step {
            partner: planned.partner.clone(),
            ..Step::new(
                path.clone(),
                planned.current.clone(),
                planned.target.clone(),
                seen,
            )
        };
        let steps: Vec<_> = plan.moves.iter().map(step).collect();
        let intent = Intent {
            conversation: &context.conversation,
            request,
            redoes,
            steps: &steps,
        };
        let id = context.store.begin_reversal(&context.project, &intent)?;
        let applied = restore::apply(context, &plan.moves);
        let written = steps.into_iter().filter(|step| step.before != step.after);
        if let Err(error) = self.set_aside(&written.map(|step| step.path).collect()) {
            tracing::warn!(%error, "an undo could not be told from a running command's change");
        }
        applied?;
        if let Err(error) = finish(id, &report) {
            report.notes.push(format!(
                "The files are written, but that is not on record: {error}. Do the same again to record it."
            ));
        }
        for reversed in &mut report.changes {
            if let Err(error) = self.bring_up_to_date(reversed) {
                tracing::warn!(%error, "it is not known how much of a change is undone");
            }
        }
        Ok(report)
    }

    /// Sets how much of the change is undone now, and by which undo.
    pub fn bring_up_to_date(&self, reversed: &mut Reversed) -> Result<(), CheckpointError> {
        let steps = self.context.steps(&Selection::Change(reversed.change))?;
        reversed.undo = steps.iter().filter_map(|recorded| recorded.undo).max();
        let filled = steps
            .iter()
            .filter_map(|one| one.step.path.parent())
            .collect();
        reversed.extent = extent(steps.iter().filter(|one| is_shown(&one.step, &filled)));
        Ok(())
    }

    /// Of a new folder that stays: what it holds and the report does not name yet.
    pub(super) fn folder_notes(&self, plan: &Plan, left: &[&Left]) -> Vec<String> {
        let named_already: BTreeSet<_> = left.iter().map(|left| left.path.as_path()).collect();
        let mut notes = Vec::new();
        for (folder, entries) in &plan.staying {
            let unexplained: Vec<_> = entries
                .iter()
                .filter(|entry| {
                    !plan.staying.contains_key(*entry) && !named_already.contains(entry.as_path())
                })
                .map(|entry| self.relative(entry))
                .collect();
            if !unexplained.is_empty() {
                notes.push(format!(
                    "The folder {} stays, since it also holds {}.",
                    self.relative(folder).display(),
                    named(unexplained.into_iter())
                ));
            }
        }
        notes
    }

    pub(super) fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.context.project.root)
            .unwrap_or(path)
    }
}

/// How much of some steps is undone.
pub(super) fn extent<'a>(steps: impl Iterator<Item = &'a Recorded>) -> Extent {
    steps
        .map(Recorded::extent)
        .reduce(|one, other| if one == other { one } else { Extent::Part })
        .unwrap_or_default()
}

/// How many files a plan changes. One that it moves counts once.
pub(super) fn files_changed(moves: &BTreeMap<PathBuf, Move>) -> usize {
    let is_file = |state: &State| !matches!(state, State::Absent | State::Folder { .. });
    let changes = |planned: &&Move| planned.current != planned.target;
    let is_moved_away = |planned: &Move| {
        let partner = planned.partner.as_ref().and_then(|path| moves.get(path));
        planned.target == State::Absent && partner.filter(changes).is_some()
    };
    moves
        .values()
        .filter(|planned| changes(planned) && !is_moved_away(planned))
        .filter(|planned| is_file(&planned.current) || is_file(&planned.target))
        .count()
}

//! Taking back an undo.

use std::{collections::BTreeSet, io::Write, path::PathBuf};

use countersign_protocol::{Conflict, Left, Redo, Reversed};
use countersign_store::{Report, Reversal, State, Step};

use super::{UndoError, at_or_below, displayable, plan::Plan, reversal::files_changed};
use crate::{CheckpointError, Checkpoints};

impl Checkpoints {
    /// The project's undos that can be redone, the latest first.
    pub fn undos(&self) -> Result<Vec<Reversal>, CheckpointError> {
        Ok(self.context.store.undos(&self.context.project.root)?)
    }

    /// Brings back what an undo replaced, around whatever was edited since. Unless the request names an
    /// undo, it is the latest that `is_candidate`. After a conflict nothing has been written.
    pub fn redo(
        &self,
        request: &Redo,
        is_candidate: impl Fn(&Reversal) -> bool,
    ) -> Result<Report, UndoError> {
        self.bring_back(request, &is_candidate, true)
    }

    /// What [`Self::redo`] would give, without a write to the project.
    pub fn rehearse_redo(&self, request: &Redo) -> Result<Report, UndoError> {
        self.bring_back(request, &|_| true, false)
    }

    /// Writes out the file at the request's path as it was before the undo, which no conflict can prevent.
    pub fn replaced_content(&self, request: &Redo, sink: impl Write) -> Result<(), UndoError> {
        let path = self
            .context
            .project
            .root
            .join(request.path.clone().unwrap_or_default());
        let (undo, steps) = self.undo_to_redo(request, &|_| true)?;
        let mut replaced = steps.iter().filter(|step| step.path == path);
        let hash = replaced.find_map(|step| step.before.hash());
        let missing = || {
            UndoError::NotFound(format!(
                "file {} that undo {} replaced",
                path.display(),
                undo.id
            ))
        };
        let copied = self.context.shelf.copy_to(hash.ok_or_else(missing)?, sink);
        copied.map_err(|source| UndoError::Unreadable { path, source })
    }

    fn bring_back(
        &self,
        request: &Redo,
        is_candidate: &dyn Fn(&Reversal) -> bool,
        write: bool,
    ) -> Result<Report, UndoError> {
        let _locks = self.begin_reversal()?;
        let (undo, steps) = self.undo_to_redo(request, is_candidate)?;
        let mut plan = Plan::new(&self.context.shelf);
        for step in steps.iter().rev() {
            match step.partner.as_ref().filter(|_| is_carried(step)) {
                Some(partner) if step.after == State::Absent => plan.carry(partner, &step.path)?,
                Some(partner) => plan.carry(&step.path, partner)?,
                None => plan.revert(&step.path, &step.before, &step.after)?,
            }
        }
        plan.settle()?;
        let others = files_changed(&plan.moves);
        if !plan.clashes.is_empty() && (!request.rest || others == 0) {
            return Err(UndoError::Conflict(Box::new(Conflict {
                clashes: plan.clashes.into_values().collect(),
                others,
                undo: None,
                redo: Some(Redo {
                    undo: Some(undo.id),
                    ..request.clone()
                }),
            })));
        }
        let report = self.redo_report(&undo, &plan);
        if !write {
            return Ok(report);
        }
        let paths: Vec<_> = plan.moves.keys().cloned().collect();
        let store = &self.context.store;
        self.carry_out(&plan, ("redo", Some(undo.id)), report, |redo, report| {
            store.finish_redo(redo, undo.id, &paths, report)
        })
    }

    /// The undo, and those of its steps that the request is about.
    fn undo_to_redo(
        &self,
        request: &Redo,
        is_candidate: &dyn Fn(&Reversal) -> bool,
    ) -> Result<(Reversal, Vec<Step>), UndoError> {
        let path = request
            .path
            .as_ref()
            .map(|path| self.context.project.root.join(path));
        for undo in self.undos()? {
            if !request
                .undo
                .map_or_else(|| is_candidate(&undo), |id| id == undo.id)
            {
                continue;
            }
            let mut steps = self.context.store.undo_steps(undo.id)?;
            if let Some(path) = &path {
                let is_wanted = at_or_below(path, steps.iter().collect());
                steps.retain(is_wanted);
            }
            if !steps.is_empty() {
                return Ok((undo, steps));
            }
        }
        Err(UndoError::NothingToRedo)
    }

    fn redo_report(&self, undo: &Reversal, plan: &Plan) -> Report {
        let redone: BTreeSet<_> = plan.moves.keys().map(|path| displayable(path)).collect();
        let clash = |path: &PathBuf| {
            let reason = plan.clashes.get(path)?.reason.clone();
            Some(Left {
                path: path.clone(),
                reason,
            })
        };
        let mut changes: Vec<_> = undo
            .report
            .changes
            .iter()
            .map(|undone| Reversed {
                paths: undone
                    .paths
                    .iter()
                    .filter(|path| redone.contains(*path))
                    .cloned()
                    .collect(),
                left: undone.paths.iter().filter_map(clash).collect(),
                ..undone.clone()
            })
            .collect();
        changes.retain(|reversed| !reversed.paths.is_empty() || !reversed.left.is_empty());
        Report {
            notes: self.folder_notes(plan, &[]),
            changes,
        }
    }
}

/// The undo moved it, having no copy of it.
fn is_carried(step: &Step) -> bool {
    step.before == State::Uncovered || step.after == State::Uncovered
}

//! Taking back a turn, a call, a file or a hunk.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    path::{Path, PathBuf},
};

use countersign_protocol::Undo;
use countersign_store::{Recorded, Selection, State, StoreError};

use super::{
    Change, Run, adds_or_removes_folder, by_path, displayable,
    hunks::Diff,
    listed,
    plan::{Plan, file_of},
    restore,
};
use crate::{CheckpointError, Checkpoints};

#[derive(Debug, thiserror::Error)]
pub enum UndoError {
    #[error("nothing was undone, because that would overwrite later changes to {}", named(.0))]
    Conflict(Vec<PathBuf>),
    #[error("there is no {0}; it may be another project's, or have been pruned")]
    NotFound(String),
    #[error("that has been undone already")]
    AlreadyUndone,
    #[error("nothing was undone: {} is outside the project, or no copy of it was kept", named(.0))]
    Irreversible(Vec<PathBuf>),
    #[error("an undo names either a change or a turn, and a hunk only together with its path")]
    Invalid,
    #[error("nothing was undone: cannot work out {}: {source}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("the undo stopped at {}: {source}; undo again to finish it", path.display())]
    Unwritable { path: PathBuf, source: io::Error },
    #[error(transparent)]
    Checkpoint(#[from] CheckpointError),
}

impl From<StoreError> for UndoError {
    fn from(error: StoreError) -> Self {
        Self::Checkpoint(error.into())
    }
}

fn named(paths: &[PathBuf]) -> String {
    const SHOWN: usize = 10;
    let names: Vec<_> = paths
        .iter()
        .take(SHOWN)
        .map(|path| path.display().to_string())
        .collect();
    let more = (paths.len() > SHOWN).then(|| format!(" and {} more", paths.len() - SHOWN));
    names.join(", ") + &more.unwrap_or_default()
}

/// What a plan amounts to in the store.
#[derive(Default)]
struct Outcome<'a> {
    /// The steps that the undo touches.
    touched: Vec<&'a Recorded>,
    /// Set if only this hunk of the touched run goes, with the ids of the run's first and last step.
    hunk: Option<(i64, i64, usize)>,
    left: Vec<&'a Recorded>,
}

impl Checkpoints {
    /// Takes changes back around whatever was edited since. Gives each change that it touched, the
    /// latest first. After a conflict nothing has been written.
    pub fn undo(&self, request: &Undo) -> Result<Vec<Change>, UndoError> {
        self.take_back(request, true)
    }

    /// What [`Self::undo`] would give, without a write to the project.
    pub fn rehearse_undo(&self, request: &Undo) -> Result<Vec<Change>, UndoError> {
        self.take_back(request, false)
    }

    fn take_back(&self, request: &Undo, write: bool) -> Result<Vec<Change>, UndoError> {
        let context = &self.context;
        let _alone = context
            .shelf
            .lock("undo")
            .map_err(|error| context.unwritable(error))?;
        let _hold = context.hold()?;
        let path = request
            .path
            .as_ref()
            .map(|path| context.project.root.join(path));
        let steps = self.selected(request, path.as_deref())?;
        let paths = by_path(&steps);
        self.set_aside(&BTreeSet::new())?;
        let mut plan = Plan::new(&context.shelf);
        let mut outcome = Outcome::default();
        match (request.hunk, &path) {
            (Some(hunk), Some(path)) => {
                self.plan_hunk(&paths, path, hunk, &mut plan, &mut outcome)?
            }
            (Some(_), None) => return Err(UndoError::Invalid),
            (None, _) => paths
                .values()
                .try_for_each(|steps| self.plan_path(steps, &mut plan, &mut outcome))?,
        }
        plan.settle()?;
        // A new folder stays while other files are in it, and goes with the last of them.
        let stays = |one: &Recorded| {
            one.step.before == State::Absent
                && plan
                    .moves
                    .get(&one.step.path)
                    .is_some_and(|to| to.target.is_folder())
        };
        let is_partial = path.is_some() || !outcome.left.is_empty();
        outcome
            .touched
            .retain(|recorded| !(is_partial && stays(recorded)));
        if outcome.touched.is_empty() {
            let left = listed(outcome.left.iter().map(|recorded| &recorded.step));
            return Err(if left.is_empty() {
                UndoError::AlreadyUndone
            } else {
                UndoError::Irreversible(left)
            });
        }
        if write {
            let applied = restore::apply(context, &plan.moves);
            let set_aside = self.set_aside(&plan.moves.into_keys().collect());
            applied?;
            match outcome.hunk {
                Some((first, last, hunk)) => context.store.mark_hunk_undone(first, last, hunk)?,
                None => context
                    .store
                    .mark_undone(&Vec::from_iter(outcome.touched.iter().map(|one| one.id)))?,
            }
            set_aside?;
        }
        Ok(outcome.changes())
    }

    /// The steps at or below `path`, and those that added or removed its folders.
    fn selected(&self, request: &Undo, path: Option<&Path>) -> Result<Vec<Recorded>, UndoError> {
        let (selection, name) = match (request.change, request.turn) {
            (Some(change), None) => (Selection::Change(change), format!("change {change}")),
            (None, Some(turn)) => (Selection::Turn(turn), format!("change in turn {turn}")),
            _ => return Err(UndoError::Invalid),
        };
        let mut steps = self.steps(selection)?;
        let Some(path) = path.filter(|_| !steps.is_empty()) else {
            return if steps.is_empty() {
                Err(UndoError::NotFound(name))
            } else {
                Ok(steps)
            };
        };
        let is_named = |recorded: &Recorded| displayable(&recorded.step.path).starts_with(path);
        if !steps.iter().any(is_named) {
            return Err(UndoError::NotFound(format!("{name} to {}", path.display())));
        }
        steps.retain(|one| {
            is_named(one) || (adds_or_removes_folder(&one.step) && path.starts_with(&one.step.path))
        });
        Ok(steps)
    }

    fn plan_path<'a>(
        &self,
        steps: &'a [&'a Recorded],
        plan: &mut Plan,
        outcome: &mut Outcome<'a>,
    ) -> Result<(), UndoError> {
        let mut reachable = true;
        for run in Run::all(steps).rev().filter(|run| !run.first.undone) {
            let path = &run.first.step.path;
            reachable &= run.is_reversible() && self.context.project.contains(path);
            if reachable {
                let undone = self.context.store.undone_hunks(run.first.id, run.last.id)?;
                plan.revert(path, run.before(), &self.without(&run, &undone)?)?;
            }
            if reachable {
                &mut outcome.touched
            } else {
                &mut outcome.left
            }
            .extend(run.steps);
        }
        Ok(())
    }

    /// Hunks are numbered through the file's runs, as in the review.
    fn plan_hunk<'a>(
        &self,
        paths: &'a BTreeMap<&Path, Vec<&'a Recorded>>,
        path: &Path,
        id: usize,
        plan: &mut Plan,
        outcome: &mut Outcome<'a>,
    ) -> Result<(), UndoError> {
        let steps = paths
            .iter()
            .find(|(known, _)| displayable(known) == path)
            .map_or(&[][..], |(_, steps)| steps);
        let mut index = id;
        for run in Run::all(steps) {
            let count = self.diff(&run)?.map_or(0, |diff| diff.count());
            if index >= count {
                index -= count;
                continue;
            }
            let path = &run.first.step.path;
            let mut undone = self.context.store.undone_hunks(run.first.id, run.last.id)?;
            let after = self.without(&run, &undone)?;
            if run.first.undone || !undone.insert(index) {
                return Err(UndoError::AlreadyUndone);
            }
            let before = self.without(&run, &undone)?;
            let is_edit = run.before().hash().is_some() && run.after().hash().is_some();
            if !is_edit || before == *run.before() || !self.context.project.contains(path) {
                let folders = paths
                    .iter()
                    .filter(|(folder, _)| **folder != path && path.starts_with(folder));
                let mut whole = folders
                    .map(|(_, steps)| steps.as_slice())
                    .chain([run.steps]);
                return whole.try_for_each(|steps| self.plan_path(steps, plan, outcome));
            }
            outcome.touched.extend(run.steps);
            outcome.hunk = Some((run.first.id, run.last.id, index));
            return plan.revert(path, &before, &after);
        }
        Err(UndoError::NotFound(format!(
            "hunk {id} of {}",
            path.display()
        )))
    }

    /// The state after a run, less some of its hunks.
    fn without(&self, run: &Run, hunks: &BTreeSet<usize>) -> Result<State, UndoError> {
        if !hunks.is_empty()
            && let State::File { mode, .. } = run.after()
            && let Some(diff) = self.diff(run)?
        {
            let file = file_of(&self.context.shelf, &diff.without(hunks), *mode);
            return Ok(file.map_err(|error| self.context.unwritable(error))?);
        }
        Ok(run.after().clone())
    }

    fn diff(&self, run: &Run) -> Result<Option<Diff>, UndoError> {
        let path = run.first.step.path.clone();
        Diff::of(&self.context.shelf, run).map_err(|source| UndoError::Unreadable { path, source })
    }
}

impl Outcome<'_> {
    fn changes(&self) -> Vec<Change> {
        let ids: BTreeSet<_> = self
            .touched
            .iter()
            .chain(&self.left)
            .map(|recorded| recorded.change)
            .collect();
        let paths = |steps: &[&Recorded], id| {
            listed(
                steps
                    .iter()
                    .filter(|one| one.change == id)
                    .map(|one| &one.step),
            )
        };
        let change = |id| Change {
            id,
            paths: paths(&self.touched, id),
            left: paths(&self.left, id),
        };
        ids.into_iter().rev().map(change).collect()
    }
}

//! Taking back turns, calls, a file or a hunk.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use countersign_protocol::{Conflict, Extent, Left, Reversed, Undo};
use countersign_store::{Recorded, Report, Selection, State, Step, Taken};

use super::{
    Run, UndoError, at_or_below, by_path, displayable,
    error::named,
    hunks::Diff,
    listed, originals,
    plan::{Plan, file_of},
    reversal::files_changed,
};
use crate::{Checkpoints, MAX_KEPT, repository};

type ByPath<'a> = BTreeMap<&'a Path, Vec<&'a Recorded>>;

/// What the changes destroyed without a copy.
#[derive(Default)]
struct Losses {
    /// For each change that deleted such a file, one of them.
    deleted: HashMap<u64, PathBuf>,
    /// Those that were overwritten too.
    paths: BTreeSet<PathBuf>,
}

/// An undo as it is worked out.
struct Draft<'a> {
    plan: Plan<'a>,
    paths: &'a ByPath<'a>,
    losses: Losses,
    /// The steps that the undo touches.
    touched: Vec<&'a Recorded>,
    /// Those that it must leave, each with the reason.
    left: Vec<(&'a Recorded, String)>,
    /// Has a hunk if only that goes.
    taken: Taken,
}

impl Checkpoints {
    /// Takes changes back around whatever was edited since, and keeps what it replaces for a redo.
    /// After a conflict nothing has been written.
    pub fn undo(&self, request: &Undo) -> Result<Report, UndoError> {
        self.take_back(&selection(request)?, request, true)
    }

    /// As [`Self::undo`], with `selection` in place of the change or turn that a request names.
    pub fn undo_in(&self, selection: Selection, request: &Undo) -> Result<Report, UndoError> {
        self.take_back(&selection, request, true)
    }

    /// What [`Self::undo`] would give, without a write to the project.
    pub fn rehearse_undo(&self, request: &Undo) -> Result<Report, UndoError> {
        self.take_back(&selection(request)?, request, false)
    }

    /// What [`Self::undo_in`] would give, without a write to the project.
    pub fn rehearse_undo_in(
        &self,
        selection: Selection,
        request: &Undo,
    ) -> Result<Report, UndoError> {
        self.take_back(&selection, request, false)
    }

    fn take_back(
        &self,
        selection: &Selection,
        request: &Undo,
        write: bool,
    ) -> Result<Report, UndoError> {
        let context = &self.context;
        let _locks = self.begin_reversal()?;
        let path = request
            .path
            .as_ref()
            .map(|path| context.project.root.join(path));
        let all = context.steps(selection)?;
        let remarks = match path {
            Some(_) => Vec::new(),
            None => self.selection_notes(selection)?,
        };
        if all.is_empty() && !remarks.is_empty() {
            return Err(UndoError::Irreversible(Report {
                changes: Vec::new(),
                notes: remarks,
            }));
        }
        let losses = Losses::of(&all);
        let steps = narrowed(all, selection, path.as_deref())?;
        let paths = by_path(&steps);
        let mut draft = Draft {
            plan: Plan::new(&context.shelf),
            paths: &paths,
            losses,
            touched: Vec::new(),
            left: Vec::new(),
            taken: Taken::default(),
        };
        match (request.hunk, &path) {
            (Some(hunk), Some(path)) => self.plan_hunk(path, hunk, &mut draft)?,
            (Some(_), None) => return Err(UndoError::Invalid),
            (None, _) => paths
                .values()
                .try_for_each(|steps| self.plan_path(steps, &mut draft))?,
        }
        draft.plan.settle()?;
        draft.leave_clashes(request)?;
        // A new folder stays while other files are in it, and goes with the last of them.
        if path.is_some() || !draft.left.is_empty() {
            let staying = &draft.plan.staying;
            draft
                .touched
                .retain(|one| !staying.contains_key(&one.step.path));
        }
        let mut report = Report {
            changes: draft.changes(),
            notes: Vec::new(),
        };
        let left: Vec<_> = report
            .changes
            .iter()
            .flat_map(|change| &change.left)
            .collect();
        if draft.touched.is_empty() {
            return Err(if left.is_empty() {
                UndoError::AlreadyUndone
            } else {
                UndoError::Irreversible(Report {
                    notes: remarks,
                    ..report
                })
            });
        }
        let mut notes = self.git_notes(&draft);
        if path.is_none() {
            notes.extend(self.folder_notes(&draft.plan, &left));
        }
        notes.extend(remarks);
        report.notes = notes;
        if !write {
            return Ok(report);
        }
        let Draft {
            plan,
            mut taken,
            touched,
            left,
            ..
        } = draft;
        if taken.hunk.is_none() {
            taken.steps = touched.iter().map(|one| one.id).collect();
        }
        taken.passed = left.iter().map(|(one, _)| one.id).collect();
        let asked = format!("{selection:?} {path:?} {:?}", request.hunk);
        self.carry_out(&plan, (&asked, None), report, |undo, report| {
            context.store.finish_undo(undo, &taken, report)
        })
    }

    fn plan_path<'a>(
        &self,
        steps: &'a [&'a Recorded],
        draft: &mut Draft<'a>,
    ) -> Result<(), UndoError> {
        let mut obstacle = None;
        for run in Run::all(steps).rev().filter(|run| !run.first.undone) {
            let step = &run.first.step;
            let carried = draft.carried(&run).filter(|(from, to)| {
                self.context.project.contains(from) && self.context.project.contains(to)
            });
            if carried.is_none() {
                obstacle = obstacle.or_else(|| self.obstacle(&run, draft));
            }
            if let Some(reason) = &obstacle {
                draft
                    .left
                    .extend(run.steps.iter().map(|one| (*one, reason.clone())));
                continue;
            }
            match carried {
                Some((from, to)) if step.path == from || step.path == to => {
                    draft.plan.carry(from, to)?
                }
                Some(_) => draft.plan.pass_through(&step.path),
                None => {
                    let after = self.without(&run, &self.hunks_undone(&run)?)?;
                    draft.plan.revert(&step.path, run.before(), &after)?;
                    draft.plan.pair(&step.path, step.partner.as_deref());
                }
            }
            draft.touched.extend(run.steps);
        }
        Ok(())
    }

    /// Why a run cannot be taken back. An undo neither makes up content nor removes the only copy of any.
    fn obstacle(&self, run: &Run, draft: &Draft) -> Option<String> {
        let step = &run.first.step;
        let is_large =
            |state: &State| matches!(state, State::File { size, .. } if *size > MAX_KEPT);
        let reason = if !self.context.project.contains(&step.path) {
            "it is outside the project"
        } else if run.is_reversible() {
            let is_new = step.before == State::Absent
                && step.partner.is_none()
                && run.after().kept_bytes() > 0;
            let lost = draft.losses.behind(run.first).filter(|_| is_new)?;
            return Some(format!(
                "it may be all that remains of {}, which has no copy",
                self.relative(lost).display()
            ));
        } else if (self.context.is_credential)(&step.path) {
            "no copy is kept of a credential file"
        } else if is_large(run.before()) || is_large(run.after()) {
            "no copy is kept of a file over 256 MiB"
        } else if *run.before() == State::Uncovered && *run.after() != State::Absent {
            "it was moved here from a place that has no copies"
        } else {
            "no copy of it was kept"
        };
        Some(reason.to_owned())
    }

    /// Hunks are numbered through the file's runs, as in the review.
    fn plan_hunk(&self, path: &Path, id: usize, draft: &mut Draft) -> Result<(), UndoError> {
        let paths = draft.paths;
        let steps = paths
            .iter()
            .find(|(known, _)| displayable(known) == path)
            .map_or(&[][..], |(_, steps)| steps);
        let mut index = id;
        for run in Run::all(steps) {
            let Some(diff) = self.diff(&run)? else {
                continue;
            };
            if index >= diff.count() {
                index -= diff.count();
                continue;
            }
            let path = &run.first.step.path;
            let mut undone = self.hunks_undone(&run)?;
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
                return whole.try_for_each(|steps| self.plan_path(steps, draft));
            }
            for (one, extent) in diff.cut_by(&self.context.shelf, &run, index, &undone) {
                draft.touched.push(one);
                draft.taken.cut.push((one.id, extent == Extent::All));
            }
            draft.taken.hunk = Some((run.first.id, run.last.id, index));
            return draft.plan.revert(path, &before, &after);
        }
        Err(UndoError::NotFound(format!(
            "hunk {id} of {}",
            path.display()
        )))
    }

    fn hunks_undone(&self, run: &Run) -> Result<BTreeSet<usize>, UndoError> {
        match run.is_cut().then(|| self.diff(run)).transpose()?.flatten() {
            Some(diff) => Ok(diff.undone(&self.context, run)?),
            None => Ok(BTreeSet::new()),
        }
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

    fn git_notes(&self, draft: &Draft) -> Vec<String> {
        let paths = draft
            .touched
            .iter()
            .map(|one| one.step.path.as_path())
            .collect();
        let Some(staged) = repository::staged(&self.context.project, &paths) else {
            return vec!["Git did not say what is staged. Whatever is, stays staged.".to_owned()];
        };
        if staged.is_empty() {
            return Vec::new();
        }
        let names = named(staged.into_iter().map(|path| self.relative(path)));
        vec![format!("What is staged in git stays staged: {names}.")]
    }

    fn selection_notes(&self, selection: &Selection) -> Result<Vec<String>, UndoError> {
        let (store, root) = (&self.context.store, &self.context.project.root);
        let mut notes = store.remarks(root, selection)?;
        for change in store.unattributed(root, selection)? {
            let steps = self.context.steps(&Selection::Change(change))?;
            let paths = listed(steps.iter().map(|one| &one.step));
            notes.push(format!(
                "Change {change} stays, since nobody can tell who made it: {}.",
                named(paths.iter().map(|path| self.relative(path)))
            ));
        }
        Ok(notes)
    }
}

impl<'a> Draft<'a> {
    /// If the run moved something without a copy, and moves are all that happened to that: where it is
    /// now, and where it was at first.
    fn carried(&self, run: &Run<'a>) -> Option<(&'a Path, &'a Path)> {
        let step = &run.first.step;
        step.partner.as_ref().filter(|_| !run.is_reversible())?;
        let (arrives, leaves) = (
            |step: &Step| step.before == State::Absent,
            |step: &Step| step.after == State::Absent,
        );
        let follow = |is_onward: fn(&Step) -> bool| {
            let mut path = step.path.as_path();
            for _ in 0..self.paths.len() {
                let standing = self.paths.get(path)?.iter().filter(|one| !one.undone);
                let steps: Vec<&'a Step> = standing.map(|one| &one.step).collect();
                let is_on_the_way = match steps[..] {
                    [_] => true,
                    [first, second] => arrives(first) && leaves(second),
                    _ => false,
                };
                if !is_on_the_way || steps.iter().any(|step| step.partner.is_none()) {
                    return None;
                }
                match steps.into_iter().find(|step| is_onward(step)) {
                    Some(onward) => path = onward.partner.as_deref()?,
                    None => return Some(path),
                }
            }
            None
        };
        follow(leaves).zip(follow(arrives))
    }

    /// Fails unless the files in conflict may be left. One that git ignores never holds up the others.
    fn leave_clashes(&mut self, request: &Undo) -> Result<(), UndoError> {
        let clashes = &self.plan.clashes;
        let (clashing, others): (Vec<&Recorded>, _) = self
            .touched
            .iter()
            .partition(|one| clashes.contains_key(&one.step.path));
        let may_leave = request.rest || clashing.iter().all(|one| one.step.ignored);
        let count = files_changed(&self.plan.moves);
        if !clashing.is_empty() && (!may_leave || count == 0) {
            return Err(UndoError::Conflict(Box::new(Conflict {
                clashes: clashes.values().cloned().collect(),
                others: count,
                undo: Some(request.clone()),
                redo: None,
            })));
        }
        self.touched = others;
        for one in clashing {
            self.left.extend(
                clashes
                    .get(&one.step.path)
                    .map(|clash| (one, clash.reason.clone())),
            );
        }
        Ok(())
    }

    fn changes(&self) -> Vec<Reversed> {
        let mut by_change: BTreeMap<u64, (Vec<_>, BTreeMap<_, _>)> = BTreeMap::new();
        for one in &self.touched {
            by_change.entry(one.change).or_default().0.push(&one.step);
        }
        for (one, reason) in &self.left {
            let left = &mut by_change.entry(one.change).or_default().1;
            left.insert(displayable(&one.step.path), reason.clone());
        }
        let reversed = |(change, (steps, left)): (u64, (Vec<_>, BTreeMap<_, _>))| Reversed {
            change,
            paths: listed(steps),
            extent: Extent::Nothing,
            undo: None,
            left: left
                .into_iter()
                .map(|(path, reason)| Left { path, reason })
                .collect(),
        };
        by_change.into_iter().rev().map(reversed).collect()
    }
}

fn selection(request: &Undo) -> Result<Selection, UndoError> {
    match (request.change, request.turn, request.changes.is_empty()) {
        (Some(change), None, true) => Ok(Selection::Change(change)),
        (None, Some(turn), true) => Ok(Selection::Turn(turn)),
        (None, None, false) => Ok(Selection::Changes(request.changes.clone())),
        _ => Err(UndoError::Invalid),
    }
}

impl Losses {
    fn of(steps: &[Recorded]) -> Self {
        let mut losses = Self::default();
        for Recorded { change, step, .. } in steps {
            if step.before.is_restorable() || step.partner.is_some() {
                continue;
            }
            match (&step.before, &step.after) {
                (_, State::Absent) => drop(losses.deleted.insert(*change, step.path.clone())),
                (State::File { content: old, .. }, State::File { content: new, .. })
                    if old != new => {}
                _ => continue,
            }
            losses.paths.insert(step.path.clone());
        }
        losses
    }

    /// The loss of which a new file may be a backup: it is named after it, or came as that went.
    fn behind(&self, new: &Recorded) -> Option<&PathBuf> {
        originals(&new.step.path)
            .find_map(|original| self.paths.get(&original))
            .or_else(|| self.deleted.get(&new.change))
    }
}

/// The steps at or below `path`, with the other halves of their moves and the folders of both.
fn narrowed(
    mut steps: Vec<Recorded>,
    selection: &Selection,
    path: Option<&Path>,
) -> Result<Vec<Recorded>, UndoError> {
    let mut name = match selection {
        Selection::Change(change) => format!("change {change}"),
        Selection::Turn(turn) => format!("change in turn {turn}"),
        _ => "such change".to_owned(),
    };
    if let Some(path) = path.filter(|_| !steps.is_empty()) {
        name = format!("{name} to {}", path.display());
        let is_wanted = at_or_below(path, steps.iter().map(|one| &one.step).collect());
        steps.retain(|one| is_wanted(&one.step));
    }
    if steps.is_empty() {
        Err(UndoError::NotFound(name))
    } else {
        Ok(steps)
    }
}

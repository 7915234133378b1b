//! What an undo or a redo is asked to take: turns, calls, a file or a hunk.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use countersign_protocol::{Extent, Undo};
use countersign_store::{Direction, GitStep, Part, Recorded, Selection, State};

use super::{
    UndoError, at_or_below, displayable,
    draft::{Goals, Losses},
    run::{Run, by_file},
    weave::Edit,
};
use crate::checkpoint::Context;

/// The steps that a request is about, and what is to become of them.
pub(super) struct Scope {
    pub direction: Direction,
    pub steps: Vec<Recorded>,
    /// Git goes only with whole calls.
    pub git: Vec<Recorded<GitStep>>,
    pub goals: Goals,
    pub losses: Losses,
    pub path: Option<PathBuf>,
    /// The steps know the file at `path` under an earlier name.
    pub is_renamed: bool,
}

pub(super) fn selection(request: &Undo) -> Result<Selection, UndoError> {
    match (request.change, request.turn, request.changes.is_empty()) {
        _ if request.hunk.is_some() && request.path.is_none() => Err(UndoError::Invalid),
        (Some(change), None, true) => Ok(Selection::Change(change)),
        (None, Some(turn), true) => Ok(Selection::Turn(turn)),
        (None, None, false) => Ok(Selection::Changes(request.changes.clone())),
        _ => Err(UndoError::Invalid),
    }
}

impl Scope {
    /// All of the selection, or what it did at or below `path`. It has no goals yet.
    pub fn of(
        context: &Context,
        direction: Direction,
        selection: &Selection,
        path: Option<&Path>,
    ) -> Result<Self, UndoError> {
        let path = path.map(|path| context.project.root.join(path));
        let mut steps = context.steps(selection)?;
        let losses = match direction {
            Direction::Undo => Losses::of(&steps),
            Direction::Redo => Losses::default(),
        };
        let mut git = Vec::new();
        match &path {
            Some(path) => narrow(&mut steps, path),
            None => git = context.git_steps(selection)?,
        }
        Ok(Self {
            direction,
            steps,
            git,
            goals: Goals::new(),
            losses,
            path,
            is_renamed: false,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty() && self.git.is_empty()
    }

    fn whole(&self) -> Part {
        match self.direction {
            Direction::Undo => Part::ALL,
            Direction::Redo => Part::NOTHING,
        }
    }

    pub fn aim_at_all(&mut self) {
        let ids = self
            .steps
            .iter()
            .map(|one| one.id)
            .chain(self.git.iter().map(|one| one.id));
        self.goals = ids.map(|id| (id, self.whole())).collect();
    }

    /// Hunks are numbered through the file's runs, as in the review.
    pub fn aim_at_hunk(&mut self, context: &Context, id: usize) -> Result<(), UndoError> {
        let path = self.path.clone().unwrap_or_default();
        let files = by_file(&self.steps);
        let file = files.iter().find(|(name, _)| displayable(name) == path);
        let file = file.map_or(&[][..], |(_, steps)| steps);
        let mut index = id;
        for run in Run::all(file) {
            let unreadable = |source| UndoError::Unreadable {
                path: path.clone(),
                source,
            };
            let Some(weave) = run.weave(&context.copy_store).map_err(unreadable)? else {
                continue;
            };
            let Some(region) = weave.regions.get(index) else {
                index -= weave.regions.len();
                continue;
            };
            let is_standing_move = |one: &&Recorded| {
                one.step.partner.is_some()
                    && one.extent() == Extent::Nothing
                    && one.step.seen > run.last.step.seen
            };
            let is_renamed = file.iter().any(is_standing_move);
            if run.before().hash().is_none() || run.after().hash().is_none() {
                let folders = self
                    .steps
                    .iter()
                    .filter(|one| one.step.path != path && path.starts_with(&one.step.path));
                let steps = if is_renamed { file } else { run.steps };
                self.goals = steps
                    .iter()
                    .copied()
                    .chain(folders)
                    .map(|one| (one.id, self.whole()))
                    .collect();
                return Ok(());
            }
            let edits = weave.edits_in(region);
            let goal = |(step, (one, count)): (usize, (&&Recorded, &usize))| {
                (one.id, self.with_edits(one, *count, numbers(&edits, step)))
            };
            let mut goals =
                Vec::from_iter(run.steps.iter().zip(&weave.edits).enumerate().map(goal));
            // With its last hunk go the edits that cancel out, and so are in none.
            let parts = Vec::from_iter(goals.iter().map(|(_, part)| part));
            let whole = self.whole();
            if weave.text(&parts) == weave.text(&vec![&whole; parts.len()]) {
                goals
                    .iter_mut()
                    .for_each(|(_, part)| part.clone_from(&whole));
            }
            (self.goals, self.is_renamed) = (goals.into_iter().collect(), is_renamed);
            return Ok(());
        }
        Err(UndoError::NotFound(format!(
            "hunk {id} of {}",
            path.display()
        )))
    }

    /// What is undone of a step of `count` edits, once these have gone or come back.
    fn with_edits(&self, one: &Recorded, count: usize, edits: BTreeSet<usize>) -> Part {
        if edits.is_empty() {
            return one.undone.clone();
        }
        let (edits, whole) = (Part::Edits(edits), self.whole());
        let part = match self.direction {
            Direction::Undo => one.undone.clone().with(&edits),
            Direction::Redo => one.undone.clone().without(&edits),
        };
        let is_whole = (0..count).all(|edit| part.has(edit) == whole.has(edit)) && keeps_mode(one);
        if is_whole { whole } else { part }
    }
}

/// Those of the edits that one step made.
pub(super) fn numbers(edits: &BTreeSet<Edit>, step: usize) -> BTreeSet<usize> {
    edits
        .iter()
        .filter(|edit| edit.step == step)
        .map(|edit| edit.number)
        .collect()
}

/// Whether a step's edits are all that it did.
pub(super) fn keeps_mode(one: &Recorded) -> bool {
    !matches!((&one.step.before, &one.step.after), (State::File { mode: old, .. }, State::File { mode: new, .. }) if old != new)
}

/// Keeps the steps of the files that are, or were, at or below `path`, and those of their folders.
fn narrow(steps: &mut Vec<Recorded>, path: &Path) {
    let is_named = at_or_below(path, steps.iter().map(|one| &one.step).collect());
    let files = by_file(steps);
    let is_a_file = files.iter().any(|(name, steps)| {
        displayable(name) == path
            && !steps
                .iter()
                .any(|one| one.step.before.is_folder() || one.step.after.is_folder())
    });
    let mut wanted = Vec::new();
    for (name, steps) in &files {
        // A new file may have taken the name of one that was moved away.
        let is_another = is_a_file
            && displayable(name) != path
            && steps.iter().any(|one| one.step.partner.is_some());
        if !is_another && steps.iter().any(|one| is_named(&one.step)) {
            wanted.extend(steps);
        }
    }
    let folders: BTreeSet<_> = wanted
        .iter()
        .flat_map(|one: &&Recorded| one.step.path.ancestors().skip(1))
        .collect();
    let of_folders = steps.iter().filter(|one| {
        super::adds_or_removes_folder(&one.step) && folders.contains(one.step.path.as_path())
    });
    let ids: BTreeSet<_> = wanted
        .iter()
        .copied()
        .chain(of_folders)
        .map(|one| one.id)
        .collect();
    steps.retain(|one| ids.contains(&one.id));
}

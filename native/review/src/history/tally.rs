//! What some changes amount to: every count that a row, a review, a card or a rewind shows.

use std::collections::BTreeSet;

use countersign_protocol::{Change, Extent, GitOutlook, Lines, Moved, Reversed, ReviewFile, Tally};
use countersign_store::{Direction, GitStep, Label, Part, Recorded, Selection, State};

use super::{
    displayable, is_shown,
    repositories::{GitDraft, Repositories},
    reversal::Mode,
    review::Detail,
};
use crate::{
    CheckpointError, Checkpoints,
    checkpoint::Context,
    git::{self, GitPlan},
};

/// The most steps and bytes whose lines are counted: for one call, and for more.
const MOST_COUNTED_IN_CALL: (usize, u64) = (50, 1 << 20);
const MOST_COUNTED: (usize, u64) = (2000, 64 << 20);
const NAMED: usize = 5;

impl Checkpoints {
    pub fn tally(&self, selection: &Selection) -> Result<Tally, CheckpointError> {
        let context = &*self.context;
        let (steps, git) = (context.steps(selection)?, context.git_steps(selection)?);
        let detail = if is_small(&steps, MOST_COUNTED) {
            Detail::Lines
        } else {
            Detail::Names
        };
        let (files, ignored) = context.review_files(&steps, detail)?;
        let standing = Vec::from_iter(
            files
                .iter()
                .chain(&ignored)
                .filter(|file| is_counted(file) && !file.undone),
        );
        let extent = extent_of(&steps, &git);
        let direction = if git.iter().all(|one| one.extent() == Extent::All) {
            Direction::Redo
        } else {
            Direction::Undo
        };
        let git = Vec::from_iter(
            git.into_iter()
                .filter(|one| direction_for(one) == direction),
        );
        let repositories = Repositories::read(context, git.iter().map(|one| &one.step));
        Ok(Tally {
            files: files.iter().filter(|file| is_counted(file)).count(),
            ignored: ignored.iter().filter(|file| is_counted(file)).count(),
            lines: (detail == Detail::Lines).then(|| lines(&files)),
            extent,
            standing: standing.len(),
            names: standing
                .iter()
                .take(NAMED)
                .map(|file| file.path.clone())
                .collect(),
            git: (!git.is_empty()).then(|| outlook(context, &repositories, &git, direction)),
        })
    }

    /// For each of these changes that moved something in git, what its own undo would do there now, or
    /// else its redo.
    pub fn git_outlooks(&self, changes: &[u64]) -> Result<Vec<(u64, GitOutlook)>, CheckpointError> {
        let context = &*self.context;
        let steps = context.git_steps(&Selection::Changes(changes.to_vec()))?;
        let repositories = Repositories::read(context, steps.iter().map(|one| &one.step));
        let of_change = |steps: &[Recorded<GitStep>]| {
            let first = steps.first()?;
            Some((
                first.change,
                outlook(context, &repositories, steps, direction_for(first)),
            ))
        };
        Ok(steps
            .chunk_by(|one, next| one.change == next.change)
            .filter_map(of_change)
            .collect())
    }

    /// Sets how much of the change is undone now, and by which undo.
    pub fn bring_up_to_date(&self, reversed: &mut Reversed) -> Result<(), CheckpointError> {
        let selection = Selection::Change(reversed.change);
        let (steps, git) = (
            self.context.steps(&selection)?,
            self.context.git_steps(&selection)?,
        );
        reversed.undo = (steps.iter().map(Recorded::latest_undo))
            .chain(git.iter().map(Recorded::latest_undo))
            .max()
            .flatten();
        reversed.extent = extent_of(&steps, &git);
        Ok(())
    }

    /// These changes, as they were told when they were made. Oldest first.
    pub fn changes(&self, ids: &[u64]) -> Result<Vec<Change>, CheckpointError> {
        let context = &self.context;
        let found = context.store.labels(&context.project.root, ids)?;
        found
            .iter()
            .map(|(id, label)| context.change(*id, label))
            .collect()
    }

    /// The changes of these calls, and those of the calls that were killed within `span`, whose ids nobody
    /// knows. Oldest first.
    pub fn changes_of_calls(
        &self,
        calls: &[&str],
        span: (&str, &str),
    ) -> Result<Vec<Change>, CheckpointError> {
        let context = &self.context;
        let found = context
            .store
            .changes_of_calls(&context.project.root, calls, span)?;
        found
            .iter()
            .map(|(id, label)| context.change(*id, label))
            .collect()
    }
}

impl Context {
    pub fn change(&self, id: u64, label: &Label) -> Result<Change, CheckpointError> {
        let mut steps = self.steps(&Selection::Change(id))?;
        let git = self.git_steps(&Selection::Change(id))?;
        let filled = steps
            .iter()
            .filter_map(|one| one.step.path.parent())
            .collect();
        let paths = |ignored| {
            let steps = steps.iter().map(|one| &one.step);
            let shown = steps.filter(|step| step.ignored == ignored && is_shown(step, &filled));
            let paths: BTreeSet<_> = shown.map(|step| displayable(&step.path)).collect();
            paths.into_iter().collect()
        };
        let mut change = Change {
            id,
            paths: paths(false),
            ignored: paths(true),
            moves: steps.iter().filter_map(moved).collect(),
            turn: label.turn.unwrap_or_default(),
            call: label.call.clone(),
            unattributed: label.doubt,
            lines: None,
            git: (!git.is_empty()).then(|| GitOutlook {
                redo: false,
                deeds: git
                    .iter()
                    .flat_map(|one| git::deeds_of_undo(&one.step.change))
                    .collect(),
                stays: Vec::new(),
            }),
        };
        steps.retain(|one| !one.step.ignored);
        if is_small(&steps, MOST_COUNTED_IN_CALL) {
            steps.iter_mut().for_each(|one| one.undone = Part::NOTHING);
            change.lines = Some(lines(&self.review_files(&steps, Detail::Lines)?.0));
        }
        Ok(change)
    }
}

fn outlook(
    context: &Context,
    repositories: &Repositories,
    steps: &[Recorded<GitStep>],
    direction: Direction,
) -> GitOutlook {
    let draft = GitDraft::new(context, repositories, steps, direction, &[], Mode::Glance);
    GitOutlook {
        redo: direction == Direction::Redo,
        deeds: draft.plans.iter().flat_map(GitPlan::deeds).collect(),
        stays: draft.notes,
    }
}

fn direction_for<T>(one: &Recorded<T>) -> Direction {
    if one.extent() == Extent::All {
        Direction::Redo
    } else {
        Direction::Undo
    }
}

/// A file that moved counts under its new name.
fn is_counted(file: &ReviewFile) -> bool {
    file.moved_to.is_none()
}

fn is_small(steps: &[Recorded], (most_steps, most_bytes): (usize, u64)) -> bool {
    let bytes = steps
        .iter()
        .map(|one| one.step.before.kept_bytes() + one.step.after.kept_bytes());
    steps.len() <= most_steps && bytes.sum::<u64>() <= most_bytes
}

fn lines(files: &[ReviewFile]) -> Lines {
    Lines {
        added: files.iter().map(|file| file.lines.added).sum(),
        removed: files.iter().map(|file| file.lines.removed).sum(),
    }
}

/// A folder that came or went with its files does not count.
pub fn extent_of(steps: &[Recorded], git: &[Recorded<GitStep>]) -> Extent {
    let filled = steps
        .iter()
        .filter_map(|one| one.step.path.parent())
        .collect();
    let shown = steps.iter().filter(|one| is_shown(&one.step, &filled));
    extent(
        shown
            .map(Recorded::extent)
            .chain(git.iter().map(Recorded::extent)),
    )
}

pub(super) fn extent(parts: impl Iterator<Item = Extent>) -> Extent {
    parts
        .reduce(|one, other| if one == other { one } else { Extent::Part })
        .unwrap_or_default()
}

fn moved(Recorded { step, .. }: &Recorded) -> Option<Moved> {
    let from = step.partner.as_ref()?;
    (step.before == State::Absent).then(|| Moved {
        from: displayable(from),
        to: displayable(&step.path),
    })
}

//! Recorded changes: reading them as a review, and taking them back.

mod hunks;
mod plan;
mod restore;
mod review;
mod undo;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use countersign_store::{Recorded, State, Step};

pub use undo::UndoError;

/// What one call changed, or what an undo took back of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub id: u64,
    /// Absolute.
    pub paths: Vec<PathBuf>,
    /// After an undo: what it had to leave, being outside the project or without a copy.
    pub left: Vec<PathBuf>,
}

/// Steps on one path, each starting where the last ended. Between two runs, somebody else wrote.
struct Run<'a> {
    first: &'a Recorded,
    last: &'a Recorded,
    steps: &'a [&'a Recorded],
}

impl<'a> Run<'a> {
    /// A run's steps are all undone, or none is.
    fn all(steps: &'a [&'a Recorded]) -> impl DoubleEndedIterator<Item = Self> {
        let runs = steps
            .chunk_by(|one, next| one.step.after == next.step.before && one.undone == next.undone);
        runs.filter_map(|steps| {
            Some(Self {
                first: steps.first()?,
                last: steps.last()?,
                steps,
            })
        })
    }

    fn before(&self) -> &'a State {
        &self.first.step.before
    }

    fn after(&self) -> &'a State {
        &self.last.step.after
    }

    /// An undo neither makes up content nor removes the only copy of any.
    fn is_reversible(&self) -> bool {
        match (self.before(), self.after()) {
            (State::File { content: old, .. }, State::File { content: new, .. }) if old == new => {
                true
            }
            (before, after) => before.is_restorable() && after.is_restorable(),
        }
    }
}

/// Each path's steps, in their order.
fn by_path(steps: &[Recorded]) -> BTreeMap<&Path, Vec<&Recorded>> {
    let mut paths: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for recorded in steps {
        paths
            .entry(recorded.step.path.as_path())
            .or_default()
            .push(recorded);
    }
    paths
}

/// One step for each run, and none for a run that ends as it began.
pub(crate) fn joined(mut steps: Vec<Step>) -> Vec<Step> {
    steps.sort_by(|one, other| one.path.cmp(&other.path));
    steps.dedup_by(|next, run| {
        let continues = run.path == next.path && run.after == next.before;
        if continues {
            (run.after, run.seen) = (next.after.clone(), next.seen);
        }
        continues
    });
    steps.retain(|step| step.before != step.after);
    steps
}

fn adds_or_removes_folder(step: &Step) -> bool {
    matches!(
        (&step.before, &step.after),
        (State::Absent, State::Folder { .. }) | (State::Folder { .. }, State::Absent)
    )
}

/// The paths to show for these steps: a folder that came or went with its files is left out.
pub fn listed<'a>(steps: impl IntoIterator<Item = &'a Step> + Clone) -> Vec<PathBuf> {
    let parents: BTreeSet<_> = steps
        .clone()
        .into_iter()
        .filter_map(|step| step.path.parent())
        .collect();
    let shown = steps
        .into_iter()
        .filter(|step| !(adds_or_removes_folder(step) && parents.contains(&*step.path)));
    shown
        .map(|step| displayable(&step.path))
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}

/// A message is JSON, which cannot hold a name that is not Unicode.
pub(crate) fn displayable(path: &Path) -> PathBuf {
    path.to_string_lossy().into_owned().into()
}

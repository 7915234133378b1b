//! Recorded changes: reading them as a review, and taking them back.

mod commit;
mod error;
mod hunks;
mod made;
mod plan;
mod redo;
mod restore;
mod reversal;
mod review;
mod undo;

use std::{
    collections::{BTreeMap, BTreeSet},
    iter,
    path::{Path, PathBuf},
};

use countersign_protocol::Extent;
use countersign_store::{Recorded, State, Step};

pub use commit::{Commit, GitCall, Unreviewed};
pub use error::UndoError;

/// Steps on one path, each starting where the last ended. Between two runs, somebody else wrote.
struct Run<'a> {
    first: &'a Recorded,
    last: &'a Recorded,
    steps: &'a [&'a Recorded],
}

impl<'a> Run<'a> {
    /// A run's steps are all undone, or none is. Each half of a move is a run of its own.
    fn all(steps: &'a [&'a Recorded]) -> impl DoubleEndedIterator<Item = Self> {
        let runs = steps.chunk_by(|one, next| {
            let has_move = one.step.partner.is_some() || next.step.partner.is_some();
            one.step.after == next.step.before && one.undone == next.undone && !has_move
        });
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

    /// Whether a hunk of it may have been undone.
    fn is_cut(&self) -> bool {
        self.steps.iter().any(|one| one.cut != Extent::Nothing)
    }

    /// Whether there are copies of all that it replaced, and of all that it made.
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
            (run.after, run.seen, run.partner) = (next.after.clone(), next.seen, None);
        }
        continues
    });
    steps.retain(|step| step.before != step.after);
    steps
}

pub(crate) fn adds_or_removes_folder(step: &Step) -> bool {
    matches!(
        (&step.before, &step.after),
        (State::Absent, State::Folder { .. }) | (State::Folder { .. }, State::Absent)
    )
}

/// False for a folder that came or went with its files. `filled` has the folders of all steps.
fn is_shown(step: &Step, filled: &BTreeSet<&Path>) -> bool {
    !(adds_or_removes_folder(step) && filled.contains(&*step.path))
}

/// Picks from `steps` those at or below `path`, the other halves of their moves, and the folders of both.
fn at_or_below(path: &Path, steps: Vec<&Step>) -> impl Fn(&Step) -> bool + use<> {
    let path = path.to_owned();
    let is_named = move |step: &Step| {
        let mut halves = [&step.path].into_iter().chain(&step.partner);
        halves.any(|half| displayable(half).starts_with(&path))
    };
    let folders: BTreeSet<PathBuf> = steps
        .into_iter()
        .filter(|step| is_named(step))
        .flat_map(|step| step.path.ancestors().map(Path::to_owned))
        .collect();
    move |step| is_named(step) || (adds_or_removes_folder(step) && folders.contains(&step.path))
}

/// The files of which this may be a backup by its name: `a.sql.tar` and `a.sql` and `a` for `a.sql.tar.gz`.
fn originals(path: &Path) -> impl Iterator<Item = PathBuf> {
    let shortened = |path: &Path| path.extension().map(|_| path.with_extension(""));
    iter::successors(shortened(path), move |path| shortened(path))
}

/// The paths to show for these steps.
pub fn listed<'a>(steps: impl IntoIterator<Item = &'a Step> + Clone) -> Vec<PathBuf> {
    let parents: BTreeSet<_> = steps
        .clone()
        .into_iter()
        .filter_map(|step| step.path.parent())
        .collect();
    let shown = steps.into_iter().filter(|step| is_shown(step, &parents));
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

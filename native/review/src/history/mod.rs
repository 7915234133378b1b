//! Recorded changes: reading them as a review, and taking them back.

mod commit;
mod databases;
mod draft;
mod error;
mod generated;
mod made;
mod migration;
mod plan;
mod redo;
mod repositories;
mod restore;
mod reversal;
mod review;
mod run;
mod scope;
mod tally;
mod weave;

use std::{
    collections::BTreeSet,
    iter,
    path::{Path, PathBuf},
};

use countersign_store::{State, Step};

pub use commit::Unreviewed;
pub(crate) use error::some_of;
pub use error::{UndoError, remains};
pub use tally::extent_of;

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

/// Picks from `steps` those at or below `path`, the other halves of their moves, a database's other
/// files, and the folders of all those.
fn at_or_below(path: &Path, steps: Vec<&Step>) -> impl Fn(&Step) -> bool + use<> {
    let (path, database) = (path.to_owned(), databases::main_file(path));
    let is_named = move |step: &Step| {
        let mut halves = [&step.path].into_iter().chain(&step.partner);
        halves.any(|half| {
            displayable(half).starts_with(&path) || databases::main_file(half) == database
        })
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

//! Why an undo or a redo did not happen, or stopped.

use std::{
    collections::BTreeSet,
    io,
    path::{Path, PathBuf},
};

use countersign_protocol::{Conflict, Left};
use countersign_store::{Report, StoreError};

use crate::CheckpointError;

#[derive(Debug, thiserror::Error)]
pub enum UndoError {
    #[error(
        "nothing was {}, because that would overwrite later changes to {}",
        if .0.redo.is_some() { "redone" } else { "undone" },
        named(.0.clashes.iter().map(|clash| clash.path.as_path()))
    )]
    Conflict(Box<Conflict>),
    #[error("there is no {0}; it may be another project's, or have been pruned")]
    NotFound(String),
    #[error("that has been undone already")]
    AlreadyUndone,
    #[error("none of that is undone")]
    NotUndone,
    #[error("{} holds secrets, so it is not printed; its copy is {}", path.display(), copy.display())]
    Secret { path: PathBuf, copy: PathBuf },
    #[error("nothing was changed: {0}")]
    Git(io::Error),
    #[error(
        "there is no undo to redo; one that is over 30 days old, or older than the redo command, has kept nothing"
    )]
    NothingToRedo,
    /// The report has only what stays.
    #[error("nothing was changed. {}", reasons(.0))]
    Irreversible(Report),
    #[error(
        "an undo or a redo names either a change or a turn, and a hunk only together with its path"
    )]
    Invalid,
    #[error("nothing was changed: cannot work out {}: {source}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[error(
        "it stopped at {}: {source}. Already written: {}. Do the same again to finish it",
        path.display(),
        if written.is_empty() { "nothing".to_owned() } else { named(written.iter().map(PathBuf::as_path)) }
    )]
    Unwritable {
        path: PathBuf,
        source: io::Error,
        written: Vec<PathBuf>,
    },
    #[error("nothing was changed: {0}")]
    Checkpoint(#[from] CheckpointError),
}

impl From<StoreError> for UndoError {
    fn from(error: StoreError) -> Self {
        Self::Checkpoint(error.into())
    }
}

const SHOWN: usize = 10;
const MOST_EXPLAINED: usize = 50;
/// Why a file is left whose commit, branch or stash is.
pub(super) const WITH_GIT: &str = "it goes with what stays in git";

pub(super) fn named<'a>(paths: impl ExactSizeIterator<Item = &'a Path>) -> String {
    some_of(paths.map(|path| path.display().to_string()), ", ")
}

fn reasons(report: &Report) -> String {
    match remains(report, Path::new("")) {
        sentences if sentences.is_empty() => "There is no file to take back.".to_owned(),
        sentences => sentences.join(" "),
    }
}

/// What an undo or a redo had to leave, in sentences. Files are named from `root`.
pub fn remains(report: &Report, root: &Path) -> Vec<String> {
    let name = |left: &Left| {
        let name = left.path.strip_prefix(root).unwrap_or(&left.path);
        name.display().to_string()
    };
    let left = report.changes.iter().flat_map(|change| &change.left);
    let (with_git, others): (Vec<_>, Vec<_>) = left.partition(|left| left.reason == WITH_GIT);
    let with_git = BTreeSet::from_iter(with_git.into_iter().map(name));
    let sentence = |left: &Left| format!("{} is left as it is, since {}.", name(left), left.reason);
    let mut sentences = Vec::from_iter(others.into_iter().map(sentence));
    sentences.sort();
    sentences.dedup();
    let more = sentences.split_off(MOST_EXPLAINED.min(sentences.len()));
    sentences.extend((!more.is_empty()).then(|| format!("{} more files are left.", more.len())));
    sentences.extend(report.notes.iter().cloned());
    if !with_git.is_empty() {
        let names = some_of(with_git.into_iter(), ", ");
        sentences.push(format!("The files that go with that stay too: {names}."));
    }
    sentences
}

pub(crate) fn some_of(items: impl ExactSizeIterator<Item = String>, separator: &str) -> String {
    let more = items.len().saturating_sub(SHOWN);
    let shown = items.take(SHOWN).collect::<Vec<_>>().join(separator);
    if more == 0 {
        shown
    } else {
        format!("{shown} and {more} more")
    }
}

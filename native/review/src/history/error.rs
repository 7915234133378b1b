//! Why an undo or a redo did not happen, or stopped.

use std::{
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
    #[error("nothing was taken back: {0}")]
    Git(io::Error),
    #[error(
        "there is no undo to redo; one that is over 30 days old, or older than the redo command, has kept nothing"
    )]
    NothingToRedo,
    /// The report has only what stays.
    #[error("nothing was taken back: {}", reasons(.0))]
    Irreversible(Report),
    #[error(
        "an undo or a redo names either a change or a turn, and a hunk only together with its path"
    )]
    Invalid,
    #[error("nothing was taken back: cannot work out {}: {source}", path.display())]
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
    #[error("nothing was taken back: {0}")]
    Checkpoint(#[from] CheckpointError),
}

impl From<StoreError> for UndoError {
    fn from(error: StoreError) -> Self {
        Self::Checkpoint(error.into())
    }
}

const SHOWN: usize = 10;

pub(super) fn named<'a>(paths: impl ExactSizeIterator<Item = &'a Path>) -> String {
    some_of(paths.map(|path| path.display().to_string()), ", ")
}

fn reasons(report: &Report) -> String {
    let reason =
        |Left { path, reason }: &Left| format!("{} is left, since {reason}", path.display());
    let left = Vec::from_iter(report.changes.iter().flat_map(|change| &change.left));
    let files = if left.is_empty() {
        "there is no file to take back".to_owned()
    } else {
        some_of(left.into_iter().map(reason), "; ")
    };
    if report.notes.is_empty() {
        files
    } else {
        format!("{files}. {}", report.notes.join(" "))
    }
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

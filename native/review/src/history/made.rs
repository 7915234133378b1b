//! Which files a conversation has made, so that deleting them loses nobody else's work.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use countersign_protocol::Extent;
use countersign_store::{Content, Selection, State};

use super::run::Run;
use crate::{Checkpoints, digest, disk};

impl Checkpoints {
    /// Whether this conversation created each file, and nobody else has changed it since. False if that cannot be told.
    pub fn are_made_by(&self, conversation: &str, files: &[PathBuf]) -> bool {
        let (store, root) = (&self.context.store, &self.context.project.root);
        let Ok(changes) = store.changes_of_conversation(root, conversation) else {
            return false;
        };
        let own = Selection::Changes(changes);
        files.iter().all(|file| {
            let steps = store.steps_at(root, &own, file).unwrap_or_default();
            let steps: Vec<_> = steps.iter().collect();
            // A file that was moved here is as old as where it came from.
            Run::all(&steps).next_back().is_some_and(|run| {
                *run.before() == State::Absent
                    && run.first.step.partner.is_none()
                    && run.first.extent() != Extent::All
                    && holds(file, run.after())
            })
        })
    }
}

fn holds(file: &Path, recorded: &State) -> bool {
    let content = |_| {
        io::Result::Ok(Content::Kept(
            digest::copy(File::open(file)?, io::sink())?.0,
        ))
    };
    let current = disk::metadata(file).and_then(|found| disk::state(file, found.as_ref(), content));
    current.is_ok_and(|current| current == *recorded)
}

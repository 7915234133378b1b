//! Forgetting old changes, and removing the copies that nothing refers to.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::atomic::Ordering,
    time::{Duration, SystemTime},
};

use countersign_store::{Baseline, StoreError, timestamp};

use super::{CheckpointError, Checkpoints, Context};
use crate::shelf::Shelf;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// How much history is kept, over all projects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retention {
    pub age: Duration,
    /// Of the content before and after each change.
    pub bytes: u64,
}

impl Default for Retention {
    fn default() -> Self {
        Self {
            age: 30 * DAY,
            bytes: 1 << 30,
        }
    }
}

impl Checkpoints {
    /// Prunes every project's checkpoints. What a running conversation needs stays.
    pub fn prune(&self, retention: Retention) -> Result<(), CheckpointError> {
        let context = &self.context;
        fs::write(last_pruned(context), "").map_err(|error| context.unwritable(error))?;
        let oldest = SystemTime::now()
            .checked_sub(retention.age)
            .map_or(0, timestamp);
        context.store.prune_changes(oldest, retention.bytes)?;
        Shelf::all(&context.project.places)
            .iter()
            .try_for_each(|shelf| sweep(context, shelf, retention.age))
    }

    /// Once a day, and whenever this conversation has added much.
    pub(super) fn prune_if_due(&self) {
        let retention = Retention::default();
        let added = &self.context.shelf.added;
        let has_grown = added.load(Ordering::Relaxed) > retention.bytes / 4;
        if has_grown || is_older(&last_pruned(&self.context), DAY) {
            added.store(0, Ordering::Relaxed);
            if let Err(error) = self.prune(retention) {
                tracing::warn!("checkpoints were not pruned: {error}");
            }
        }
    }
}

/// An empty file whose date tells when any conversation last pruned.
fn last_pruned(context: &Context) -> PathBuf {
    context.project.places.data.join("pruned")
}

fn sweep(context: &Context, shelf: &Shelf, age: Duration) -> Result<(), CheckpointError> {
    let unwritable = |error| context.unwritable(error);
    let Some(_alone) = shelf.try_lock("content").map_err(unwritable)? else {
        return Ok(());
    };
    let mut wanted = context.store.hashes()?;
    for name in shelf.baseline_names() {
        let file = shelf.baseline_file(&name);
        if is_older(&file.with_extension("lock"), age)
            && let Some(_unused) = shelf.try_lock(&name).map_err(unwritable)?
        {
            for extension in ["sqlite-wal", "sqlite-shm", "sqlite"] {
                let _ = fs::remove_file(file.with_extension(extension));
            }
            continue;
        }
        match Baseline::open(&file) {
            Err(StoreError::Damaged { .. }) => {}
            opened => wanted.extend(opened?.hashes()?),
        }
    }
    shelf.sweep(&wanted).map_err(unwritable)
}

/// A file that is missing counts as old.
fn is_older(file: &Path, age: Duration) -> bool {
    let modified = fs::metadata(file).and_then(|found| found.modified());
    modified.map_or(true, |time| {
        time.elapsed().is_ok_and(|elapsed| elapsed >= age)
    })
}

//! Forgetting old and large changes, and removing the copies that nothing refers to.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
    sync::atomic::Ordering,
    time::{Duration, SystemTime},
};

use countersign_store::{Baseline, StoreError, timestamp};

use super::{CheckpointError, Checkpoints, Context};
use crate::{
    copy_store::{CopyStore, entries},
    disk,
};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// A baseline that alone keeps more than this of git's objects is made anew.
const MOST_UNSHARED: u64 = 64 << 20;

/// How much history is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retention {
    pub age: Duration,
    /// Each project's latest turns stay, whatever their size.
    pub turns: u32,
    /// Of the content that only the other changes need, over all projects.
    pub bytes: u64,
}

impl Default for Retention {
    fn default() -> Self {
        Self {
            age: 30 * DAY,
            turns: 5,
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
        context.store.forget_before(oldest)?;
        let copy_stores = CopyStore::all(&context.project.places);
        if context.store.most_bytes()? > retention.bytes {
            context
                .store
                .forget_changes(&heaviest(context, &copy_stores, retention)?)?;
        }
        copy_stores
            .iter()
            .try_for_each(|copy_store| sweep(context, copy_store, retention.age))
    }

    /// Once a day, and whenever this conversation has added much.
    pub(super) fn prune_if_due(&self) {
        let retention = Retention::default();
        let added = &self.context.copy_store.added;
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

/// The changes that must go for the rest to fit. Content counts once, and not at all if it would stay anyway.
fn heaviest(
    context: &Context,
    copy_stores: &[CopyStore],
    retention: Retention,
) -> Result<Vec<u64>, CheckpointError> {
    let mut staying = HashSet::new();
    for copy_store in copy_stores {
        staying.extend(copy_store.with_parts(in_baselines(copy_store)?));
    }
    let mut candidates = Vec::new();
    for change in context.store.weighed_changes(retention.turns)? {
        let mut copies = HashMap::new();
        for state in context.store.states(change.id)? {
            if let Some(hash) = state.hash() {
                copies.extend(CopyStore::pieces(copy_stores, hash, state.kept_bytes()));
            }
        }
        if change.is_recent {
            staying.extend(copies.into_keys());
        } else {
            candidates.push((change.id, copies));
        }
    }
    let (mut users, mut total) = (HashMap::<String, u64>::new(), 0);
    for (_, copies) in &mut candidates {
        copies.retain(|hash, _| !staying.contains(hash));
        for (hash, size) in copies {
            let count = users.entry(hash.clone()).or_default();
            total += if *count == 0 { *size } else { 0 };
            *count += 1;
        }
    }
    candidates.sort_by_cached_key(|(_, copies)| Reverse(copies.values().sum::<u64>()));
    let mut forgotten = Vec::new();
    for (id, copies) in candidates {
        if total <= retention.bytes {
            break;
        }
        forgotten.push(id);
        for (hash, size) in copies {
            let count = users.entry(hash).or_default();
            *count -= 1;
            total = total.saturating_sub(if *count == 0 { size } else { 0 });
        }
    }
    Ok(forgotten)
}

fn sweep(context: &Context, copy_store: &CopyStore, age: Duration) -> Result<(), CheckpointError> {
    let unwritable = |error| context.unwritable(error);
    let Some(_alone) = copy_store.try_lock("content").map_err(unwritable)? else {
        return Ok(());
    };
    for name in copy_store.baseline_names() {
        let file = copy_store.baseline_file(&name);
        let is_old = is_older(&file.with_extension("lock"), age);
        let has_no_bracket = || {
            Baseline::open(&file)
                .and_then(|found| found.brackets())
                .is_ok_and(|open| open.is_empty())
        };
        if (is_old || unshared_bytes(&copy_store.vault(&name)) > MOST_UNSHARED)
            && let Some(_unused) = copy_store.try_lock(&name).map_err(unwritable)?
            && (is_old || has_no_bracket())
        {
            for extension in ["sqlite-wal", "sqlite-shm", "sqlite"] {
                let _ = fs::remove_file(file.with_extension(extension));
            }
            let _ = fs::remove_dir_all(copy_store.vault(&name));
        }
    }
    let mut wanted = context.store.hashes()?;
    wanted.extend(in_baselines(copy_store)?);
    copy_store
        .sweep(&copy_store.with_parts(wanted))
        .map_err(unwritable)
}

/// How much of a vault git has dropped since, as by a `gc`.
fn unshared_bytes(vault: &Path) -> u64 {
    let files = entries(&vault.join("objects")).flat_map(|group| entries(&group));
    let found = files.filter_map(|file| file.metadata().ok());
    found
        .filter(|found| !disk::has_other_names(found))
        .map(|found| found.len())
        .sum()
}

fn in_baselines(copy_store: &CopyStore) -> Result<HashSet<String>, StoreError> {
    let mut hashes = HashSet::new();
    for name in copy_store.baseline_names() {
        match Baseline::open(&copy_store.baseline_file(&name)) {
            Err(StoreError::Damaged { .. }) => {}
            opened => hashes.extend(opened?.hashes()?),
        }
    }
    Ok(hashes)
}

/// A file that is missing counts as old.
pub(super) fn is_older(file: &Path, age: Duration) -> bool {
    let modified = fs::metadata(file).and_then(|found| found.modified());
    modified.map_or(true, |time| {
        time.elapsed().is_ok_and(|elapsed| elapsed >= age)
    })
}

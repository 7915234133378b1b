//! Changes a repository's configuration for a command, to which the file itself stays closed.
//!
//! Git writes the new text to `config.lock`, and renames that. The core makes the lock, reads it once,
//! and writes what it has checked into the file that is there: a new one would shed the mount that closes it.

use std::{
    collections::BTreeMap,
    fs::File,
    io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use countersign_paths::git::controls;
use rustix::{fs::OFlags, io::Errno};

use super::spot::{self, Spot};
use crate::{
    Content, SettingsChange, Setup,
    git::{config, signer},
    layout::Plan,
};

const NEW: OFlags = OFlags::RDWR.union(OFlags::CREATE).union(OFlags::EXCL);

#[derive(Default)]
pub struct Configuring {
    /// The locks that the command holds.
    locks: BTreeMap<PathBuf, File>,
    /// What the core has written to files that were absent, and so are not closed.
    pub made: BTreeMap<PathBuf, Vec<u8>>,
}

/// The new text of a configuration file.
pub struct Rewrite {
    pub file: PathBuf,
    before: Vec<u8>,
    after: Vec<u8>,
}

/// Whether `path` is the lock of one of the project's configuration files.
pub fn is_lock(setup: &Setup, path: &Path) -> bool {
    (path.ends_with("config.lock") || path.ends_with("config.worktree.lock"))
        && (setup.project.repository())
            .is_some_and(|found| controls(&found.common).contains(&path.with_extension("")))
}

fn text(file: &Path) -> io::Result<Vec<u8>> {
    match spot::read(file)? {
        Content::Absent => Ok(Vec::new()),
        Content::File { bytes, .. } => Ok(bytes),
        Content::Link(_) => Err(Errno::LOOP.into()),
    }
}

impl Configuring {
    pub fn holds(&self, lock: &Path) -> bool {
        self.locks.contains_key(lock)
    }

    pub fn lock(&mut self, lock: &Path) -> io::Result<File> {
        let file = Spot::at(lock)?.open(NEW, 0o600)?;
        self.locks.insert(lock.to_owned(), file.try_clone()?);
        Ok(file)
    }

    pub fn unlock(&mut self, lock: &Path) -> io::Result<File> {
        let file = self.locks.remove(lock).ok_or(Errno::NOENT)?;
        Spot::at(lock)?.remove(false).map(|()| file)
    }

    pub fn unlock_all(&mut self) {
        for lock in Vec::from_iter(self.locks.keys().cloned()) {
            drop(self.unlock(&lock));
        }
    }

    /// Takes the lock away, so that the user's own git does not wait for a card.
    pub fn take(&mut self, lock: &Path) -> io::Result<Rewrite> {
        let file = lock.with_extension("");
        let before = text(&file)?;
        let mut written = self.unlock(lock)?;
        io::Seek::rewind(&mut written)?;
        match spot::content_of(&written)? {
            Content::File { bytes: after, .. } => Ok(Rewrite {
                file,
                before,
                after,
            }),
            _ => Err(Errno::INVAL.into()),
        }
    }

    /// What the user must approve of it, if anything.
    pub fn question(
        &self,
        setup: &Setup,
        plan: &Plan,
        rewrite: &Rewrite,
    ) -> io::Result<Option<SettingsChange>> {
        let Rewrite {
            file,
            before,
            after,
        } = rewrite;
        // A command can have written a file that was absent as it began.
        let checked = match plan.absent.contains(file) {
            true => self.made.get(file).map_or(&[][..], Vec::as_slice),
            false => before,
        };
        if checked == after {
            return Ok(None);
        }
        let names_key = signer::committer_names_key(setup);
        let [old, new] =
            [checked, after].map(|text| config::weighty(&setup.project, text, names_key));
        let (old, new) = old.zip(new).ok_or(Errno::INVAL)?;
        let lacking = |all: &[config::Setting], others: &[config::Setting]| -> Vec<String> {
            let lacking = all.iter().filter(|setting| !others.contains(setting));
            lacking.map(ToString::to_string).collect()
        };
        let (mut removed, mut added) = (lacking(&old, &new), lacking(&new, &old));
        // Their order decides too.
        if removed.is_empty() && added.is_empty() {
            (removed, added) = (lacking(&old, &[]), lacking(&new, &[]));
        }
        let file = file.clone();
        Ok((old != new).then_some(SettingsChange::Git {
            file,
            removed,
            added,
        }))
    }

    pub fn apply(
        &mut self,
        plan: &Plan,
        Rewrite {
            file,
            before,
            after,
        }: Rewrite,
    ) -> io::Result<()> {
        let lock = file.with_added_extension("lock");
        self.lock(&lock)?;
        let write = || {
            if text(&file)? != before {
                return Err(Errno::BUSY.into());
            }
            let open = Spot::at(&file)?.open(OFlags::WRONLY | OFlags::CREATE, 0o666)?;
            // With blanks up to its old length, so that no reader finds a mix of both texts.
            let mut padded = after.clone();
            padded.resize(after.len().max(before.len()), b'\n');
            open.write_all_at(&padded, 0)?;
            open.set_len(after.len() as u64)
        };
        let written = write();
        self.unlock(&lock)?;
        if written.is_ok() && plan.absent.contains(&file) {
            self.made.insert(file, after);
        }
        written
    }

    /// The files that were absent, and hold just what the core has written.
    pub fn approved(&self) -> Vec<PathBuf> {
        let made = self.made.iter();
        let intact = made.filter(|(file, written)| text(file).is_ok_and(|now| now == **written));
        intact.map(|(file, _)| file.clone()).collect()
    }
}

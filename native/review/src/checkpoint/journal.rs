//! What a confined command is about to write, as the sandbox tells it.
//!
//! Checkpoints still find what changed. The journal says whose change that is, and keeps a copy where
//! no checkpoint has one.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    fs::Metadata,
    path::{Path, PathBuf},
    sync::{Arc, Weak},
};

use countersign_paths::{copies, git};
use countersign_store::{Content, State, Step, now};

use super::{
    CheckpointError, lock,
    recorder::{Call, Look, Recorder},
    walk::Index,
};
use crate::{MAX_KEPT, disk};

/// The most that is copied for one command in places that have no copies.
const MOST_COPIED: u64 = 2 << 30;
/// The same once the disk is down to its reserve.
const MOST_FROM_RESERVE: u64 = 16 << 20;
/// A write that was announced this long ago, in nanoseconds, has been made or has failed.
const SETTLED: i64 = 1_000_000_000;

/// The journal of one command.
#[derive(Clone)]
pub struct Journal {
    pub(super) recorder: Weak<Recorder>,
    pub(super) serial: i64,
}

/// What a write reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// The file, link or folder itself.
    Entry,
    /// A folder that is made.
    NewFolder,
    /// Either end of a rename, with all that is in it.
    Tree,
}

impl Journal {
    /// For a command that is about to start. From now on, only what the journal is told is its work.
    pub fn begin(&self) {
        if let Some(recorder) = self.recorder.upgrade() {
            recorder.update(self.serial, |open| {
                if let Call::Command(command) = &mut open.call {
                    command.journal.get_or_insert_default();
                }
            });
        }
    }

    /// Returns once what is at `path` has a copy, if it can have one.
    pub fn before_write(&self, path: &Path, reach: Reach) {
        if let Some(recorder) = self.recorder.upgrade()
            && let Err(error) = recorder.hear(self.serial, path, reach)
        {
            tracing::warn!(%error, "a file was not kept before a command wrote it");
        }
    }

    /// Some write went by unheard, so the command counts as one without a journal.
    pub fn break_off(&self) {
        if let Some(recorder) = self.recorder.upgrade() {
            recorder.with_command(self.serial, |command| command.journal = None);
        }
    }
}

/// What a command's journal has told of beyond the checkpoints.
#[derive(Clone, Default)]
pub(super) struct Heard {
    /// Git's own files, but for its objects.
    pub in_git: BTreeSet<PathBuf>,
    /// Where no checkpoint has a copy: each has a step that ends as it began, until the bracket closes.
    pub kept: Arc<HashSet<PathBuf>>,
    pub copied: u64,
    pub remarks: BTreeSet<String>,
}

#[derive(Clone, Copy)]
struct Writer {
    serial: i64,
    at: i64,
    below: Below,
}

/// What a writer has written below its path.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Below {
    Nothing,
    /// What was there when it moved the folder.
    Moved,
    All,
}

/// The command that last said it would write each path.
#[derive(Default)]
pub(super) struct Writers(BTreeMap<PathBuf, Writer>);

impl Writers {
    pub fn of(&self, path: &Path) -> Option<i64> {
        self.of_found(path, None)
    }

    /// A file that was written well after its folder was moved, unannounced, is somebody else's.
    pub fn of_found(&self, path: &Path, found: Option<&Metadata>) -> Option<i64> {
        let stamp = found.filter(|found| !found.is_dir()).map(disk::stamp);
        let written = stamp.map(|stamp| stamp.modified.min(stamp.changed));
        let found = path.ancestors().filter_map(|above| {
            let writer = self.0.get(above)?;
            let reaches = match writer.below {
                Below::Nothing => false,
                Below::Moved => written.is_none_or(|written| written < writer.at + SETTLED),
                Below::All => true,
            };
            (above == path || reaches).then_some(writer)
        });
        found
            .max_by_key(|writer| writer.at)
            .map(|writer| writer.serial)
    }

    pub fn has(&self, serial: i64) -> bool {
        self.0.values().any(|writer| writer.serial == serial)
    }

    pub fn forget(&mut self, serial: i64) {
        self.0.retain(|_, writer| writer.serial != serial);
    }

    /// Frees the paths that these long-lived commands were done with at `time`, so that a later edit by
    /// the user is not theirs.
    pub fn release(
        &mut self,
        serials: &[i64],
        time: i64,
        is_open: impl Fn(&Path) -> bool,
        was_seen: impl Fn(&Path) -> bool,
    ) {
        self.0.retain(|path, writer| {
            let is_done = writer.at < time - SETTLED || (writer.at < time && was_seen(path));
            !(serials.contains(&writer.serial) && is_done && !is_open(path))
        });
    }
}

/// What the checkpoints have of a path.
#[derive(PartialEq, Eq)]
enum Known {
    /// It lies in build output.
    Needless,
    /// What is there now.
    Current,
    /// Something earlier: somebody has written it since.
    Stale,
    Nothing,
}

fn known(index: &Index, path: &Path) -> Known {
    let nearest = path
        .ancestors()
        .find_map(|above| Some((above, index.get(above)?)));
    match nearest {
        Some((above, node)) if node.rebuilt => {
            if above == path {
                Known::Current
            } else {
                Known::Needless
            }
        }
        Some((above, node)) if node.state == State::Uncovered => {
            if copies::is_regenerated(above, path) {
                Known::Needless
            } else {
                Known::Nothing
            }
        }
        _ => {
            let (node, found) = (index.get(path), disk::metadata(path).ok().flatten());
            match node {
                _ if node.map(|node| node.stamp) != found.as_ref().map(disk::stamp) => Known::Stale,
                Some(node) if !node.state.is_restorable() && node.stamp.size <= MAX_KEPT => {
                    Known::Nothing
                }
                _ => Known::Current,
            }
        }
    }
}

impl Recorder {
    fn hear(&self, serial: i64, path: &Path, reach: Reach) -> Result<(), CheckpointError> {
        let project = &self.context.project;
        let inside = path.strip_prefix(&project.root);
        let in_git = match inside {
            Ok(relative) => git::is_internal(relative.parent().unwrap_or(relative)),
            Err(_) => git::is_internal(path) || path.starts_with(&project.key),
        };
        if in_git {
            return self.hear_of_git(serial, path);
        }
        if inside.is_err() {
            return Ok(());
        }
        let is_own = lock(&self.writers).of(path) == Some(serial);
        let look = || self.last_seen(|index| known(index, path));
        let mut known = look()?;
        if known == Known::Needless {
            return Ok(());
        }
        // What others have written so far is not this command's work.
        if !is_own && (known == Known::Stale || (reach == Reach::Tree && path.is_dir())) {
            self.checkpoint(Look::Whole, None, &BTreeSet::new(), |_| Ok(()))?;
            known = look()?;
        }
        let below = match reach {
            Reach::Tree => Below::Moved,
            Reach::NewFolder if copies::is_made_by_tool(path, true) => Below::All,
            _ => Below::Nothing,
        };
        let mut writers = lock(&self.writers);
        let earlier = writers.0.get(path).filter(|last| last.serial == serial);
        let below = earlier.map_or(below, |earlier| below.max(earlier.below));
        writers.0.insert(
            path.to_owned(),
            Writer {
                serial,
                at: now(),
                below,
            },
        );
        drop(writers);
        if known == Known::Nothing {
            self.keep(serial, path, reach)?;
        }
        Ok(())
    }

    fn hear_of_git(&self, serial: i64, path: &Path) -> Result<(), CheckpointError> {
        if path
            .ancestors()
            .skip(1)
            .take(2)
            .any(|folder| folder.ends_with("objects"))
        {
            return Ok(());
        }
        let is_first = self.with_journal(serial, |heard| {
            heard.in_git.insert(path.to_owned()) && heard.in_git.len() == 1
        });
        // What has moved in git so far, somebody else has moved.
        if is_first == Some(true) {
            let states = self.last_seen(|index| self.git_states(index))?;
            self.with_command(serial, |command| command.git = states);
        }
        Ok(())
    }

    /// For a path of which no checkpoint has a copy.
    fn keep(&self, serial: i64, path: &Path, reach: Reach) -> Result<(), CheckpointError> {
        let is_repository = path.ends_with(git::DOT_GIT);
        if (reach == Reach::Tree || is_repository) && path.is_dir() {
            // A checkpoint sees a folder without copies move or go, but not one inside it.
            if self.last_seen(|index| index.get(path).is_none())? {
                let name = path
                    .strip_prefix(&self.context.project.root)
                    .unwrap_or(path);
                let remark = match is_repository {
                    true => format!("The repository {} has no copy.", name.display()),
                    false => format!(
                        "The folder {} was moved, and is not moved back.",
                        name.display()
                    ),
                };
                self.with_journal(serial, |heard| heard.remarks.insert(remark));
            }
            return Ok(());
        }
        let is_new = self.with_journal(serial, |heard| {
            Arc::make_mut(&mut heard.kept).insert(path.to_owned())
        });
        let Some(began) = self.began(serial).filter(|_| is_new == Some(true)) else {
            return Ok(());
        };
        let _hold = self.context.hold()?;
        let state = self.observe_for(serial, path)?;
        // A socket or a pipe is no loss.
        if state == State::Uncovered {
            return Ok(());
        }
        let step = Step {
            ignored: self.last_seen(|index| index.get(path).is_none_or(|node| node.ignored))?,
            ..Step::new(path.to_owned(), state.clone(), state, now())
        };
        Ok(self.baseline.advance(&[], &[(began, vec![step])])?)
    }

    /// As [`Self::observe`], while the command has not used up what may be copied for it.
    pub(super) fn observe_for(&self, serial: i64, path: &Path) -> Result<State, CheckpointError> {
        self.observe_with(path, |stamp| {
            let has_room = self.context.copy_store.has_room(stamp.size);
            let most = if has_room {
                MOST_COPIED
            } else {
                MOST_FROM_RESERVE
            };
            let fits = self.with_journal(serial, |heard| {
                let fits = stamp.size <= MAX_KEPT && heard.copied + stamp.size <= most;
                heard.copied += if fits { stamp.size } else { 0 };
                fits
            });
            if fits.unwrap_or(has_room) {
                self.context.copy_store.keep_file(path, stamp)
            } else {
                Ok(Content::Unkept(stamp.modified))
            }
        })
    }

    fn with_journal<T>(&self, serial: i64, work: impl FnOnce(&mut Heard) -> T) -> Option<T> {
        self.with_command(serial, |command| command.journal.as_mut().map(work))?
    }
}

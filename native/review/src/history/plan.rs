//! Works out all that an undo will write before it writes anything, so a conflict changes nothing.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File, Metadata},
    io,
    path::{Path, PathBuf},
};

use countersign_store::{Content, State};

use super::{UndoError, hunks::text};
use crate::{MAX_KEPT, MAX_TEXT, digest, disk, lines, shelf::Shelf};

/// What one path holds and is to hold.
pub(super) struct Move {
    /// What `current` was read from.
    pub found: Option<Metadata>,
    pub current: State,
    pub target: State,
}

pub(super) struct Plan<'a> {
    shelf: &'a Shelf,
    /// In the order of paths, a folder comes before what is in it.
    pub moves: BTreeMap<PathBuf, Move>,
    conflicts: BTreeSet<PathBuf>,
}

impl<'a> Plan<'a> {
    pub fn new(shelf: &'a Shelf) -> Self {
        Self {
            shelf,
            moves: BTreeMap::new(),
            conflicts: BTreeSet::new(),
        }
    }

    /// Takes back the step from `before` to `after`. A path's later steps must come first.
    pub fn revert(&mut self, path: &Path, before: &State, after: &State) -> Result<(), UndoError> {
        let failed = |source| UndoError::Unreadable {
            path: path.to_owned(),
            source,
        };
        let mut planned = self
            .moves
            .remove(path)
            .map_or_else(|| self.observe(path), Ok)
            .map_err(failed)?;
        match self
            .reverted(&planned.target, before, after)
            .map_err(failed)?
        {
            Some(target) => planned.target = target,
            None => drop(self.conflicts.insert(path.to_owned())),
        }
        self.moves.insert(path.to_owned(), planned);
        Ok(())
    }

    /// Checks the moves against each other and against the copies that they need.
    pub fn settle(&mut self) -> Result<(), UndoError> {
        let paths: Vec<_> = self.moves.keys().rev().cloned().collect();
        for path in paths {
            let (has_room, has_others) = (self.has_room_for(&path), self.holds_others(&path));
            let Some(Move {
                current, target, ..
            }) = self.moves.get_mut(&path)
            else {
                continue;
            };
            if has_others && *target == State::Absent {
                *target = current.clone();
            } else if has_others || (!has_room && *target != State::Absent) {
                self.conflicts.insert(path);
            } else if let Some(hash) = target.hash().filter(|hash| current.hash() != Some(hash)) {
                self.shelf
                    .copy_to(hash, io::sink())
                    .map_err(|source| UndoError::Unreadable { path, source })?;
            }
        }
        if self.conflicts.is_empty() {
            Ok(())
        } else {
            Err(UndoError::Conflict(Vec::from_iter(self.conflicts.clone())))
        }
    }

    fn observe(&self, path: &Path) -> io::Result<Move> {
        // What lies behind a link that took a folder's place is not the file that was changed.
        let found = if obstacle(path).is_some() {
            None
        } else {
            disk::metadata(path)?
        };
        let current = disk::state(path, found.as_ref(), |stamp| match File::open(path) {
            Ok(_) if stamp.size <= MAX_TEXT => self.shelf.keep_file(path, stamp),
            Ok(file) if stamp.size <= MAX_KEPT => {
                Ok(Content::Kept(digest::copy(file, io::sink())?.0))
            }
            _ => Ok(Content::Unkept(stamp.modified)),
        })?;
        Ok(Move {
            found,
            target: current.clone(),
            current,
        })
    }

    /// `current` without the step. None if that would overwrite somebody's later work.
    fn reverted(
        &self,
        current: &State,
        before: &State,
        after: &State,
    ) -> io::Result<Option<State>> {
        use State::{Absent, File, Folder};
        Ok(match (current, before, after) {
            _ if current == after || current == before => Some(before.clone()),
            _ if before == after => Some(current.clone()),
            (
                File {
                    mode,
                    size,
                    content,
                },
                File {
                    mode: old,
                    content: was,
                    ..
                },
                File {
                    mode: new,
                    content: is,
                    ..
                },
            ) => {
                let mode = if mode == new { *old } else { *mode };
                match before {
                    _ if was == is || content == was => Some(File {
                        mode,
                        size: *size,
                        content: content.clone(),
                    }),
                    File { size, .. } if content == is => Some(File {
                        mode,
                        size: *size,
                        content: was.clone(),
                    }),
                    _ => self.merged(current, before, after, mode)?,
                }
            }
            (Folder { .. }, Folder { .. }, _) | (Folder { .. }, Absent, Folder { .. }) => {
                Some(current.clone())
            }
            // Turning a folder into a file or back takes two moves, and an earlier undo was killed between them.
            (Absent, _, _) if before.is_folder() != after.is_folder() => Some(before.clone()),
            _ => None,
        })
    }

    fn merged(
        &self,
        current: &State,
        before: &State,
        after: &State,
        mode: u32,
    ) -> io::Result<Option<State>> {
        let [current, before, after] =
            [current, before, after].map(|state| text(self.shelf, state));
        let (Some(current), Some(before), Some(after)) = (current?, before?, after?) else {
            return Ok(None);
        };
        lines::merge(&after, &current, &before)
            .map(|bytes| file_of(self.shelf, &bytes, mode))
            .transpose()
    }

    /// Whether, after the undo, only folders are on the way to `path`.
    fn has_room_for(&self, path: &Path) -> bool {
        let target = |folder| self.moves.get(folder).map(|planned: &Move| &planned.target);
        let is_cleared = |blocked: &Path| {
            self.moves
                .get(blocked)
                .is_some_and(|planned| planned.target.is_folder())
        };
        path.ancestors()
            .skip(1)
            .filter_map(target)
            .all(|state| state.is_folder() || *state == State::Absent)
            && obstacle(path).is_none_or(is_cleared)
    }

    /// Whether `path` is a folder that is to go, with something in it that is to stay.
    fn holds_others(&self, path: &Path) -> bool {
        let goes = |entry: io::Result<fs::DirEntry>| {
            entry.is_ok_and(|entry| {
                entry.file_name() == disk::STAGED
                    || self
                        .moves
                        .get(&entry.path())
                        .is_some_and(|planned| planned.target == State::Absent)
            })
        };
        self.moves
            .get(path)
            .is_some_and(|planned| planned.current.is_folder() && !planned.target.is_folder())
            && !fs::read_dir(path).is_ok_and(|mut entries| entries.all(goes))
    }
}

pub(super) fn file_of(shelf: &Shelf, bytes: &[u8], mode: u32) -> io::Result<State> {
    Ok(State::File {
        mode,
        size: bytes.len() as u64,
        content: shelf.keep_bytes(bytes)?,
    })
}

/// The first thing on the way to `path` that is not a real folder.
fn obstacle(path: &Path) -> Option<&Path> {
    let is_other = |folder: &&Path| fs::symlink_metadata(folder).is_ok_and(|found| !found.is_dir());
    path.ancestors().skip(1).filter(is_other).last()
}

//! Finds where the disk differs from the baseline, by `lstat` alone.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ffi::{OsStr, OsString},
    fs::{self, Metadata},
    ops::Bound,
    path::{Path, PathBuf},
};

use countersign_paths::git::DOT_GIT;
use countersign_store::{Node, State};

use super::{
    coverage::{Cover, Coverage, IGNORE_FILE},
    watch::Watch,
};
use crate::disk;

/// Each covered folder's entries. What is not covered has a node too, so that it is not taken for
/// new, and deleted by an undo, when a pattern stops hiding it.
#[derive(Default)]
pub(super) struct Index {
    folders: HashMap<PathBuf, BTreeMap<OsString, Node>>,
    /// The folders that have a `.git`.
    tops: BTreeSet<PathBuf>,
}

impl Index {
    pub fn get(&self, path: &Path) -> Option<&Node> {
        self.folders.get(path.parent()?)?.get(path.file_name()?)
    }

    pub fn entries(&self, folder: &Path) -> impl Iterator<Item = (&OsString, &Node)> + use<'_> {
        self.folders.get(folder).into_iter().flatten()
    }

    pub fn is_empty(&self) -> bool {
        self.folders.is_empty()
    }

    pub fn tops(&self) -> impl Iterator<Item = &Path> {
        self.tops.iter().map(PathBuf::as_path)
    }

    /// The folders that no checkpoint looks into, and no tool would make again.
    pub fn uncovered_folders(&self) -> impl Iterator<Item = PathBuf> {
        self.folders.iter().flat_map(|(folder, entries)| {
            let uncovered = entries.iter().filter(|(name, node)| {
                node.state == State::Uncovered
                    && !node.rebuilt
                    && disk::is_folder(node.stamp)
                    && *name != DOT_GIT
            });
            uncovered.map(|(name, _)| folder.join(name))
        })
    }

    pub fn set(&mut self, path: &Path, node: Option<Node>) {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return;
        };
        if name == DOT_GIT {
            match node {
                Some(_) => self.tops.insert(folder.to_owned()),
                None => self.tops.remove(folder),
            };
        }
        let entries = self.folders.entry(folder.to_owned()).or_default();
        match node {
            Some(node) => entries.insert(name.to_owned(), node),
            None => entries.remove(name),
        };
        if entries.is_empty() {
            self.folders.remove(folder);
        }
    }
}

/// A path whose node is out of date.
pub(super) struct Difference {
    pub path: PathBuf,
    pub found: Option<Metadata>,
    pub covered: bool,
    pub ignored: bool,
    pub rebuilt: bool,
    /// It only came into view, so it is nobody's change.
    pub silent: bool,
}

/// How to treat a folder and all below it.
#[derive(Clone, Copy, Default)]
pub(super) struct Manner {
    /// Look at every entry, not only at the touched ones.
    pub everything: bool,
    /// The folders are not watched yet.
    pub watch: bool,
    /// Ask anew what is covered, also of entries that did not change.
    pub rejudge: bool,
    pub silent: bool,
}

#[derive(Default)]
pub(super) struct Findings {
    pub differences: Vec<Difference>,
    /// Files with several names, which change without an event when written under another.
    pub linked: BTreeSet<PathBuf>,
    pub rules_changed: bool,
}

pub(super) struct Walk<'a> {
    pub index: &'a Index,
    pub touched: &'a BTreeSet<PathBuf>,
    pub coverage: Coverage<'a>,
    pub root: &'a Path,
    /// How many more ignored files may be covered, apart from those directly in the root.
    pub room: usize,
    /// Dropped if it cannot watch some folder.
    pub watch: &'a mut Option<Watch>,
    /// What is covered stays so: a command must not hide its changes by ignoring their files.
    pub sticky: bool,
    pub cancelled: &'a dyn Fn() -> bool,
    pub findings: Findings,
}

impl Walk<'_> {
    pub fn folder(&mut self, folder: &Path, mut manner: Manner) {
        if (self.cancelled)() {
            return;
        }
        if manner.watch {
            self.watch.take_if(|watch| !watch.add(folder));
        }
        let ignore_file = folder.join(IGNORE_FILE);
        let stamp = disk::metadata(&ignore_file)
            .ok()
            .flatten()
            .map(|found| disk::stamp(&found));
        if stamp != self.index.get(&ignore_file).map(|node| node.stamp) {
            self.findings.rules_changed = true;
            manner = Manner {
                everything: true,
                rejudge: true,
                ..manner
            };
        }
        if manner.everything {
            self.every_entry(folder, manner)
        } else {
            self.touched_entries(folder, manner)
        }
    }

    fn every_entry(&mut self, folder: &Path, manner: Manner) {
        let listed = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        // What is in a folder that cannot be read is not known to be gone.
        let Ok(listed) =
            listed.or_else(|error| disk::is_absent(&error).then(Vec::new).ok_or(error))
        else {
            return;
        };
        let mut unseen: HashMap<_, _> = self.index.entries(folder).collect();
        for entry in listed {
            let name = entry.file_name();
            let known = unseen.remove(&name);
            match entry.metadata() {
                Err(error) if !disk::is_absent(&error) => {}
                found => self.entry(folder, &name, known, found.ok(), manner),
            }
        }
        for (name, known) in unseen {
            self.entry(folder, name, Some(known), None, manner);
        }
    }

    fn touched_entries(&mut self, folder: &Path, manner: Manner) {
        let below = self
            .touched
            .range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        let names: BTreeSet<_> = below
            .map_while(|path| path.strip_prefix(folder).ok()?.iter().next())
            .collect();
        for name in names {
            let path = folder.join(name);
            let known = self.index.get(&path);
            if self.touched.contains(&path) {
                let Ok(found) = disk::metadata(&path) else {
                    continue;
                };
                self.entry(
                    folder,
                    name,
                    known,
                    found,
                    Manner {
                        everything: true,
                        ..manner
                    },
                );
            } else if known.is_some_and(|node| node.state.is_folder()) {
                self.folder(&path, manner);
            }
        }
    }

    fn entry(
        &mut self,
        folder: &Path,
        name: &OsStr,
        known: Option<&Node>,
        found: Option<Metadata>,
        manner: Manner,
    ) {
        let Some(found) = found else {
            if known.is_some() {
                self.gone(folder.join(name));
            }
            return;
        };
        let same = known.is_some_and(|node| !node.racy && node.stamp == disk::stamp(&found));
        let was_covered = known.is_some_and(|node| node.state != State::Uncovered);
        if same
            && !manner.rejudge
            && !(was_covered && (found.is_dir() || disk::has_other_names(&found)))
        {
            return;
        }
        let path = folder.join(name);
        let settled = was_covered && (self.sticky || (same && !manner.rejudge));
        let cover = match known.filter(|_| settled) {
            Some(node) if node.ignored => Cover::Ignored,
            Some(_) => Cover::Plain,
            None => self.coverage.of(&path, found.file_type()),
        };
        let covered = match cover {
            Cover::Plain => true,
            Cover::Ignored => was_covered || folder == self.root || self.take_room(),
            Cover::Rebuilt | Cover::None => false,
        };
        let (ignored, rebuilt) = (cover != Cover::Plain, cover == Cover::Rebuilt);
        let was_folder = known.is_some_and(|node| node.state.is_folder());
        let mut silent = manner.silent || (known.is_some() && !was_covered) || !covered;
        if covered && found.is_dir() {
            let start = self.findings.differences.len();
            let watch = manner.watch || !was_folder || self.touched.contains(&path);
            self.folder(
                &path,
                Manner {
                    watch,
                    silent,
                    ..manner
                },
            );
            // A new folder of nothing but build output, such as `__pycache__`, is no change to review.
            let inside = self.findings.differences.get(start..).unwrap_or_default();
            silent |= known.is_none()
                && !inside.is_empty()
                && inside.iter().all(|difference| difference.silent);
        } else if was_folder {
            self.emptied(&path);
        }
        if covered && disk::has_other_names(&found) {
            self.findings.linked.insert(path.clone());
        }
        let is_judged_anew = covered != was_covered
            || known.is_some_and(|node| {
                (covered && node.ignored != ignored) || node.rebuilt != rebuilt
            });
        if !same || is_judged_anew {
            self.findings.differences.push(Difference {
                path,
                found: Some(found),
                covered,
                ignored,
                rebuilt,
                silent: silent || same,
            });
        }
    }

    fn take_room(&mut self) -> bool {
        self.room
            .checked_sub(1)
            .map(|room| self.room = room)
            .is_some()
    }

    fn gone(&mut self, path: PathBuf) {
        self.emptied(&path);
        let known = self.index.get(&path);
        let covered = known.is_some_and(|node| node.state != State::Uncovered);
        let ignored = !covered || known.is_some_and(|node| node.ignored);
        self.findings.differences.push(Difference {
            path,
            found: None,
            covered,
            ignored,
            rebuilt: false,
            silent: !covered,
        });
    }

    fn emptied(&mut self, folder: &Path) {
        for (name, _) in self.index.entries(folder) {
            self.gone(folder.join(name));
        }
    }
}

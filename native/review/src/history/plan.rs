//! Works out all that an undo will write before it writes anything, so a conflict changes nothing.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs::{self, Metadata},
    io,
    path::{Path, PathBuf},
};

use countersign_protocol::Clash;
use countersign_store::{Content, State};

use super::{
    UndoError, displayable, originals,
    weave::{Weave, text},
};
use crate::{checkpoint::Context, copy_store::CopyStore, disk, lines};

/// The mode of a folder that has to be made again, although no change removed it.
const NEW_FOLDER: u32 = 0o755;
/// The most bytes of hunks that one clash shows, and the most clashes that show any.
const MOST_SHOWN: usize = 32 << 10;
const MOST_WITH_HUNKS: usize = 50;

/// What one path holds and is to hold.
pub(super) struct Move {
    /// What `current` was read from.
    pub found: Option<Metadata>,
    pub current: State,
    pub target: State,
    /// The other path, if the content goes from one to the other.
    pub partner: Option<PathBuf>,
}

impl Move {
    fn nothing() -> Self {
        Self {
            found: None,
            current: State::Absent,
            target: State::Absent,
            partner: None,
        }
    }

    /// Whether it is one end of a rename. That needs no copy.
    pub fn is_carried(&self) -> bool {
        self.partner.is_some()
            && (self.current == State::Uncovered || self.target == State::Uncovered)
    }
}

pub(super) struct Plan<'a> {
    context: &'a Context,
    /// In the order of paths, a folder comes before what is in it. Once settled, none is in conflict.
    pub moves: BTreeMap<PathBuf, Move>,
    pub clashes: BTreeMap<PathBuf, Clash>,
    /// The folders that would go, each with what keeps it.
    pub staying: BTreeMap<PathBuf, Vec<PathBuf>>,
    /// By its hash, the content that a clash keeps from coming back, and where it would have gone.
    withheld: HashMap<String, PathBuf>,
    /// Pairs of paths of which neither is written without the other.
    ties: Vec<[PathBuf; 2]>,
}

impl<'a> Plan<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self {
            context,
            ties: Vec::new(),
            moves: BTreeMap::new(),
            clashes: BTreeMap::new(),
            staying: BTreeMap::new(),
            withheld: HashMap::new(),
        }
    }

    /// Takes back the step from `before` to `after`. A path's later steps must come first.
    pub fn revert(&mut self, path: &Path, before: &State, after: &State) -> Result<(), UndoError> {
        if !self.clashes.contains_key(path) {
            self.plan_step(path, before, after)?;
        }
        if let Some(hash) = before.hash()
            && before.kept_bytes() > 0
            && self.clashes.contains_key(path)
        {
            self.withheld.insert(hash.to_owned(), path.to_owned());
        }
        Ok(())
    }

    fn plan_step(&mut self, path: &Path, before: &State, after: &State) -> Result<(), UndoError> {
        let mut planned = match self.moves.remove(path) {
            Some(planned) => planned,
            None => self
                .observe(path, after.is_restorable())
                .map_err(unreadable(path))?,
        };
        match self
            .reverted(&planned.target, before, after)
            .map_err(unreadable(path))?
        {
            Some(target) => {
                planned.target = target;
                self.moves.insert(path.to_owned(), planned);
            }
            None => self.clash_with(path, &planned.target, before, after),
        }
        Ok(())
    }

    /// Moves whatever text is at `from` to `to`. It was `state` when it came there.
    pub fn move_as_it_is(
        &mut self,
        from: &Path,
        to: &Path,
        state: &State,
    ) -> Result<(), UndoError> {
        let now = match self.moves.get(from) {
            Some(planned) => planned.target.clone(),
            None => self.observe(from, true).map_err(unreadable(from))?.target,
        };
        let state = if now.hash().is_some() { &now } else { state };
        self.revert(from, &State::Absent, state)?;
        self.revert(to, state, &State::Absent)?;
        self.pair(from, Some(to));
        self.pair(to, Some(from));
        self.ties.push([from.to_owned(), to.to_owned()]);
        Ok(())
    }

    /// Notes the other half of a move, so that a redo of one path takes both.
    pub fn pair(&mut self, path: &Path, partner: Option<&Path>) {
        if let Some((planned, partner)) = self.moves.get_mut(path).zip(partner)
            && planned.current != State::Uncovered
        {
            planned.partner = Some(partner.to_owned());
        }
    }

    /// Moves back by a rename what has no copy.
    pub fn carry(&mut self, from: &Path, to: &Path) -> Result<(), UndoError> {
        let [source, place] = [from, to].map(|path| found(path).map_err(unreadable(path)));
        let (source, place) = (source?, place?);
        if source.is_some() == place.is_some() || obstacle(to).is_some() {
            let reason = if source.is_some() {
                "its earlier place is taken"
            } else {
                "it is gone"
            };
            self.clash(from, reason);
            self.clash(to, reason);
            return Ok(());
        }
        // If it is back already, an earlier attempt was killed after the rename.
        let is_back = place.is_some();
        let state = |is_there| {
            if is_there {
                State::Uncovered
            } else {
                State::Absent
            }
        };
        for (path, other, found, target) in [(from, to, source, false), (to, from, place, true)] {
            let planned = Move {
                current: state(found.is_some()),
                target: state(target),
                partner: (!is_back).then(|| other.to_owned()),
                found,
            };
            self.moves.insert(path.to_owned(), planned);
        }
        Ok(())
    }

    /// Notes a place where something lay between two moves. Nothing is written there, but a redo goes by the paths.
    pub fn pass_through(&mut self, path: &Path) {
        self.moves.insert(path.to_owned(), Move::nothing());
    }

    /// Checks the moves against each other and against the copies that they need. `seen` tells when the
    /// log last saw a path.
    pub fn settle(&mut self, seen: impl Fn(&Path) -> Option<i64>) -> Result<(), UndoError> {
        self.protect_open_files_and_databases(seen);
        while let Some(tie) = self.ties.pop() {
            if let Some(reason) = tie
                .iter()
                .find_map(|path| Some(self.clashes.get(path)?.reason.clone()))
            {
                let free =
                    Vec::from_iter(tie.iter().filter(|path| !self.clashes.contains_key(*path)));
                free.into_iter().for_each(|path| self.clash(path, &reason));
            }
        }
        self.spare_backups();
        // A rename that cannot happen leaves a file in a folder, so those come first.
        let (mut paths, others): (Vec<_>, Vec<_>) = self
            .moves
            .iter()
            .rev()
            .map(|(path, planned)| (path.clone(), planned.is_carried()))
            .partition(|(_, is_carried)| *is_carried);
        paths.extend(others);
        for (path, is_carried) in paths {
            let (has_room, others) = (self.has_room_for(&path), self.others_in(&path));
            let Some(Move {
                current,
                target,
                partner,
                ..
            }) = self.moves.get_mut(&path)
            else {
                continue;
            };
            if !others.is_empty() && *target == State::Absent {
                *target = current.clone();
                self.staying.insert(path, others);
            } else if !others.is_empty() {
                self.clash(&path, "it is a folder that holds other files now");
            } else if !has_room && *target != State::Absent {
                let source = partner.clone().filter(|_| is_carried);
                for path in source.iter().chain([&path]) {
                    self.clash(path, "a file or a link has taken its folder's place");
                }
            } else if let Some(hash) = target.hash().filter(|hash| current.hash() != Some(hash)) {
                self.context
                    .copy_store
                    .copy_to(hash, io::sink())
                    .map_err(unreadable(&path))?;
            }
        }
        self.add_missing_folders();
        Ok(())
    }

    /// While a file cannot be put back, what was moved, copied or packed from it is not removed.
    fn spare_backups(&mut self) {
        let unrestored: BTreeSet<_> = self.withheld.values().collect();
        let backup = |(path, planned): (&PathBuf, &Move)| {
            let hash = planned.current.hash()?;
            let original = (self.withheld.get(hash).cloned())
                .or_else(|| originals(path).find(|name| unrestored.contains(name)))?;
            (planned.target == State::Absent).then(|| (path.clone(), original))
        };
        let backups: Vec<_> = self.moves.iter().filter_map(backup).collect();
        for (path, original) in backups {
            let name = original.file_name().unwrap_or_default().display();
            let reason = format!("it may be all that remains of the earlier {name}");
            self.clash(&path, &reason);
        }
    }

    /// They are moves too, so that a redo removes them again.
    fn add_missing_folders(&mut self) {
        let needed: BTreeSet<PathBuf> = self
            .moves
            .iter()
            .filter(|(_, planned)| planned.target != State::Absent)
            .flat_map(|(path, _)| {
                path.ancestors()
                    .skip(1)
                    .take_while(|folder| !folder.exists())
            })
            .map(Path::to_owned)
            .collect();
        for folder in needed {
            let planned = self.moves.entry(folder).or_insert_with(Move::nothing);
            if planned.target == State::Absent {
                planned.target = State::Folder { mode: NEW_FOLDER };
            }
        }
    }

    pub fn clash(&mut self, path: &Path, reason: &str) {
        let target = self.moves.remove(path).map(|planned| planned.target);
        if let Some(hash) = target
            .as_ref()
            .filter(|state| state.kept_bytes() > 0)
            .and_then(State::hash)
        {
            self.withheld.insert(hash.to_owned(), path.to_owned());
        }
        let clash = Clash {
            path: displayable(path),
            reason: reason.to_owned(),
            hunks: Vec::new(),
        };
        self.clashes.insert(path.to_owned(), clash);
    }

    fn clash_with(&mut self, path: &Path, current: &State, before: &State, after: &State) {
        let diff = |other| {
            Weave::of(&self.context.copy_store, [after, other].into_iter())
                .ok()
                .flatten()
        };
        let diffs = (self.clashes.len() < MOST_WITH_HUNKS && *current != State::Absent)
            .then(|| diff(current).zip(diff(before)))
            .flatten();
        let Context { store, project, .. } = self.context;
        let moved = (*current == State::Absent && self.clashes.len() < MOST_WITH_HUNKS)
            .then(|| store.moved_to(&project.root, path).ok().flatten())
            .flatten()
            .map(|place| self.context.relative(&place).display().to_string())
            .map(|place| format!("it was moved to {place} afterwards"));
        let reason = match (current, after) {
            (State::Absent, _) => moved.as_deref().unwrap_or("it was deleted afterwards"),
            (_, State::Absent) => "it was made again afterwards",
            _ if diffs.is_some() && *before != State::Absent => {
                "the same lines were edited afterwards"
            }
            _ => "it was changed afterwards",
        };
        self.clash(path, reason);
        let diffs = diffs.filter(|_| !(self.context.is_credential)(path));
        if let Some(((later, undo), clash)) = diffs.zip(self.clashes.get_mut(path)) {
            let mut size = 0;
            clash.hunks = later.clashing_with(&undo);
            clash.hunks.retain(|hunk| {
                size += hunk.before.len() + hunk.after.len();
                size <= MOST_SHOWN
            });
        }
    }

    /// Keeps a copy of what is there, which a redo will need. A file that had no copy gets none now:
    /// no more than its mode can be taken back.
    fn observe(&self, path: &Path, had_copy: bool) -> io::Result<Move> {
        let found = found(path)?;
        let current = disk::state(path, found.as_ref(), |stamp| {
            if had_copy {
                self.context.copy_store.keep_last_copy(path, stamp)
            } else {
                Ok(Content::Unkept(stamp.modified))
            }
        })?;
        Ok(Move {
            found,
            target: current.clone(),
            current,
            partner: None,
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
            [current, before, after].map(|state| text(&self.context.copy_store, state));
        let (Some(current), Some(before), Some(after)) = (current?, before?, after?) else {
            return Ok(None);
        };
        lines::merge(&after, &current, &before)
            .map(|bytes| file_of(&self.context.copy_store, &bytes, mode))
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

    /// If `path` is a folder that is to go: what is in it, or will be, and is to stay.
    fn others_in(&self, path: &Path) -> Vec<PathBuf> {
        let is_to_go = |planned: &Move| planned.current.is_folder() && !planned.target.is_folder();
        if !self.moves.get(path).is_some_and(is_to_go) {
            return Vec::new();
        }
        let Ok(entries) = fs::read_dir(path).and_then(Iterator::collect::<io::Result<Vec<_>>>)
        else {
            return vec![path.to_owned()];
        };
        let mut others: BTreeSet<_> = entries.iter().map(fs::DirEntry::path).collect();
        others.remove(&path.join(disk::STAGED));
        let below = self.moves.range(path.to_owned()..).skip(1);
        for (inside, planned) in below.take_while(|(inside, _)| inside.starts_with(path)) {
            if planned.target == State::Absent {
                others.remove(inside);
            } else if !inside.ancestors().any(|folder| others.contains(folder)) {
                others.insert(inside.clone());
            }
        }
        others.into_iter().collect()
    }
}

fn unreadable(path: &Path) -> impl FnOnce(io::Error) -> UndoError + '_ {
    |source| UndoError::Unreadable {
        path: path.to_owned(),
        source,
    }
}

/// What lies behind a link that took a folder's place is not the file that was changed.
fn found(path: &Path) -> io::Result<Option<Metadata>> {
    match obstacle(path) {
        Some(_) => Ok(None),
        None => disk::metadata(path),
    }
}

pub(super) fn file_of(copy_store: &CopyStore, bytes: &[u8], mode: u32) -> io::Result<State> {
    Ok(State::File {
        mode,
        size: bytes.len() as u64,
        content: copy_store.keep_bytes(bytes)?,
    })
}

/// The first thing on the way to `path` that is not a real folder.
fn obstacle(path: &Path) -> Option<&Path> {
    let is_other = |folder: &&Path| fs::symlink_metadata(folder).is_ok_and(|found| !found.is_dir());
    path.ancestors().skip(1).filter(is_other).last()
}

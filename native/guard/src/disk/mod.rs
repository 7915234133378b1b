//! The real tree, and what earlier parts of the command have done to it. It judges nothing.

mod disposable;
mod repository;
mod site;
mod tree;
mod zone;

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use countersign_paths::{Project, normalize};
pub(crate) use disposable::{is_built, is_byproduct, is_known, is_vague};
use repository::Repository;

use crate::{
    call::Conversation,
    facts::{Facts, Kind},
};

pub(crate) use repository::Work;
pub(crate) use site::Site;
pub(crate) use tree::{Visit, is_dependency_store};
pub(crate) use zone::{Foreign, Zone};

pub(crate) const MAX_PATH: usize = 4096;

/// After this long the guard stops looking and asks.
const TIME: Duration = Duration::from_secs(if cfg!(debug_assertions) { 60 } else { 5 });

pub(crate) struct Disk<'a> {
    pub project: &'a Project,
    pub facts: &'a dyn Facts,
    extra_roots: &'a [PathBuf],
    /// Names the files that a listing must not leave out, because reading one is a risk.
    guarded: &'a dyn Fn(&Path) -> bool,
    conversation: Option<&'a dyn Conversation>,
    made: HashMap<PathBuf, Made>,
    /// Whether work has been moved, and so may lie where the disk shows nothing.
    has_moved: bool,
    /// Where a folder has been moved or copied to. The disk does not show what lies there.
    unseen: Vec<PathBuf>,
    /// The folders and links that may have been taken away.
    removed: Vec<PathBuf>,
    /// The repositories that the command has made.
    new_repositories: Vec<PathBuf>,
    /// All that may have been written, moved or deleted.
    changed: HashSet<PathBuf>,
    /// A part without a proof has run, and may have changed more.
    has_run_code: bool,
    repository: Repository,
    started: Instant,
}

/// What an earlier part of the command has left at a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Made {
    /// Something new, which it is no loss to delete.
    Fresh,
    /// A new folder that is sure to be there by then.
    Folder,
    /// Something that was moved here, and exists nowhere else.
    Moved,
    Link(PathBuf),
}

impl<'a> Disk<'a> {
    pub fn new(
        project: &'a Project,
        facts: &'a dyn Facts,
        extra_roots: &'a [PathBuf],
        guarded: &'a dyn Fn(&Path) -> bool,
        conversation: Option<&'a dyn Conversation>,
    ) -> Self {
        Self {
            project,
            facts,
            extra_roots,
            guarded,
            conversation,
            made: HashMap::new(),
            has_moved: false,
            unseen: Vec::new(),
            new_repositories: Vec::new(),
            removed: Vec::new(),
            changed: HashSet::new(),
            has_run_code: false,
            repository: Repository::default(),
            started: Instant::now(),
        }
    }

    pub fn is_guarded(&self, path: &Path) -> bool {
        (self.guarded)(path)
    }

    /// Whether the disk shows a regular file here. Like the next two, it follows no last link.
    pub fn has_file(&self, path: &Path) -> bool {
        self.facts.kind(path) == Some(Kind::File)
    }

    pub fn has_folder(&self, path: &Path) -> bool {
        self.facts.kind(path) == Some(Kind::Folder)
    }

    pub fn has_link(&self, path: &Path) -> bool {
        self.facts.kind(path) == Some(Kind::Link)
    }

    pub fn make(&mut self, real: PathBuf, made: Made) {
        self.has_moved |= made == Made::Moved;
        self.made.insert(real, made);
    }

    /// Whether an earlier part of the command has put something here.
    pub fn is_made(&self, real: &Path) -> bool {
        self.made.contains_key(real)
    }

    /// Whether an earlier part of the command has put something in this folder, at any depth.
    pub fn has_made_in(&self, folder: &Path) -> bool {
        self.made.keys().any(|path| path.starts_with(folder))
    }

    pub fn is_surely_folder(&self, real: &Path) -> bool {
        self.made.get(real) == Some(&Made::Folder)
            || self.has_folder(real) && !self.removed.iter().any(|gone| real.starts_with(gone))
    }

    /// Whether a folder with files is here, or may be by then.
    pub fn may_hold_files(&self, real: &Path) -> bool {
        self.has_folder(real)
            || self
                .made
                .keys()
                .any(|it| it != real && it.starts_with(real))
    }

    pub fn note_change(&mut self, real: &Path) {
        self.changed.insert(real.to_owned());
    }

    pub fn note_code(&mut self) {
        self.has_run_code = true;
    }

    /// Whether no earlier part of the command can have changed anything.
    pub fn is_untouched(&self) -> bool {
        !self.has_run_code
            && self.changed.is_empty()
            && self.made.is_empty()
            && self.unseen.is_empty()
    }

    /// Whether this file may no longer hold what the disk shows.
    pub fn is_changed(&self, real: &Path) -> bool {
        self.changed.contains(real) || self.is_unseen(real)
    }

    /// Notes that a folder's content has been put here.
    pub fn fill(&mut self, real: PathBuf) {
        self.unseen.push(real);
    }

    pub fn note_move(&mut self) {
        self.has_moved = true;
    }

    pub fn note_repository(&mut self, real: PathBuf) {
        self.new_repositories.push(real);
    }

    pub fn is_in_new_repository(&self, folder: &Path) -> bool {
        let is_new = |top: &&PathBuf| self.top_of(top) != Some(top);
        self.new_repositories
            .iter()
            .filter(is_new)
            .any(|top| folder.starts_with(top))
    }

    /// Whether git would work here on a repository that the command has made in the temp directory.
    pub fn is_scratch_repository(&self, folder: &Path) -> bool {
        let holds = |top: &PathBuf| folder.starts_with(top) && !self.is_temp_root(top);
        self.zone(folder) == Zone::Temp
            && !self.has_moved
            && self.new_repositories.iter().any(holds)
            && self.top_of(folder).is_none()
    }

    /// Notes that what is here may be gone.
    pub fn remove(&mut self, real: &Path) {
        if let Some(made @ Made::Folder) = self.made.get_mut(real) {
            *made = Made::Fresh;
        }
        if self.facts.kind(real).is_some_and(|kind| kind != Kind::File) {
            self.removed.push(real.to_owned());
        }
    }

    /// Whether a move or a copy has put something at, above or below this path that the disk does not show.
    pub fn is_unseen(&self, real: &Path) -> bool {
        self.unseen
            .iter()
            .any(|folder| real.starts_with(folder) || folder.starts_with(real))
    }

    pub fn made_count(&self) -> usize {
        self.made.len()
    }

    /// Follows links, those that the command has made too.
    pub fn real(&self, path: &Path, keeps_link: bool) -> Option<PathBuf> {
        if let Some((folder, name)) = path.parent().zip(path.file_name()).filter(|_| keeps_link) {
            return Some(self.real(folder, false)?.join(name));
        }
        // These are the command's own streams, not the guard's.
        if zone::is_device(&normalize(path)) {
            return Some(normalize(path));
        }
        let real = self.facts.real(&self.project.root, path).ok()?;
        let linked = real
            .ancestors()
            .find_map(|link| match self.made.get(link)? {
                Made::Link(target) => Some(target.join(real.strip_prefix(link).ok()?)),
                _ => None,
            });
        linked.map_or(Some(real), |path| {
            self.facts.real(&self.project.root, &path).ok()
        })
    }

    pub fn exists(&self, real: &Path) -> bool {
        self.made.contains_key(real) || self.facts.kind(real).is_some()
    }

    /// The real path of `text`, if it is known and on this machine. Nothing is judged.
    pub fn locate(&self, text: &str, site: &Site) -> Option<PathBuf> {
        let path = site.join(text);
        let known = !site.remote && text.len() <= MAX_PATH && is_known(&path);
        known.then(|| self.real(&path, false))?
    }

    /// As [`Self::locate`], if something is there by then.
    pub fn existing(&self, text: &str, site: &Site) -> Option<PathBuf> {
        self.locate(text, site).filter(|real| self.exists(real))
    }

    pub fn is_folder(&self, text: &str, site: &Site) -> bool {
        self.locate(text, site)
            .is_some_and(|real| self.has_folder(&real))
    }

    pub fn out_of_time(&self) -> bool {
        self.started.elapsed() > TIME
    }
}

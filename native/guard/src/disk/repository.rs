//! What git says of the project.

use std::{
    cell::{OnceCell, RefCell},
    collections::{BTreeSet, HashMap},
    ops::Bound,
    path::{Path, PathBuf},
    rc::Rc,
};

use countersign_paths::git::DOT_GIT;

use crate::disk::Disk;

/// Search tools heed these before `.gitignore`.
const SEARCH_IGNORES: [&str; 3] = [".ignore", ".rgignore", ".fdignore"];
const MAX_IGNORE_FILE: u64 = 8 << 20;

/// What git says of the project, asked at most once a call and only when it is needed.
#[derive(Default)]
pub(super) struct Repository {
    other_roots: OnceCell<Vec<PathBuf>>,
    kept: PerRoot<BTreeSet<PathBuf>>,
    /// By the folder that git was asked in: a root, or a repository nested in one.
    uncommitted: RefCell<HashMap<PathBuf, Option<Uncommitted>>>,
}

/// An answer for each root of the project, in the order of [`Disk::roots`]. `None` where git gave none.
type PerRoot<T> = OnceCell<Vec<OnceCell<Option<T>>>>;

type Uncommitted = Rc<[(State, PathBuf)]>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Changed,
    InConflict,
    Untracked,
    Ignored,
}

/// Kinds of work that git cannot bring back.
#[derive(Clone, Copy)]
pub(crate) struct Work {
    pub changed: bool,
    pub untracked: bool,
    pub ignored: bool,
}

impl Work {
    pub const ALL: Self = Self {
        changed: true,
        untracked: true,
        ignored: true,
    };
    pub const CHANGED: Self = Self {
        changed: true,
        untracked: false,
        ignored: false,
    };
    pub const IGNORED: Self = Self {
        changed: false,
        untracked: false,
        ignored: true,
    };
    pub const UNTRACKED: Self = Self {
        changed: false,
        untracked: true,
        ignored: false,
    };
}

impl Disk<'_> {
    /// The linked worktrees, and the folders that count as the project.
    pub(super) fn other_roots(&self) -> &[PathBuf] {
        let roots = || [&self.project.worktrees(), self.extra_roots].concat();
        self.repository.other_roots.get_or_init(roots)
    }

    pub(super) fn roots(&self) -> impl Iterator<Item = &PathBuf> {
        std::iter::once(&self.project.root).chain(self.other_roots())
    }

    /// The top of the innermost working tree that holds `real`.
    pub fn top_of<'p>(&self, real: &'p Path) -> Option<&'p Path> {
        let is_top = |folder: &&Path| self.facts.kind(&folder.join(DOT_GIT)).is_some();
        real.ancestors().find(is_top)
    }

    /// The cached answer for the innermost root that holds `real`.
    fn ask<'s, T>(
        &'s self,
        cache: &'s PerRoot<T>,
        real: &Path,
        query: impl Fn(&Path) -> Option<T>,
    ) -> Option<&'s T> {
        let cells = cache.get_or_init(|| self.roots().map(|_| OnceCell::new()).collect());
        let holding = self
            .roots()
            .zip(cells)
            .filter(|(root, _)| real.starts_with(root));
        let (root, cell) = holding.max_by_key(|(root, _)| root.as_os_str().len())?;
        cell.get_or_init(|| query(root)).as_ref()
    }

    /// Whether git ignores this and all that it holds. False if git cannot tell.
    pub fn is_ignored(&self, real: &Path) -> bool {
        let kept = self.ask(&self.repository.kept, real, |root| {
            let names = self.facts.git(
                self.project,
                root,
                &[
                    "ls-files",
                    "-z",
                    "--cached",
                    "--others",
                    "--exclude-standard",
                ],
            )?;
            Some(
                names
                    .split_terminator('\0')
                    .map(|name| root.join(name))
                    .collect(),
            )
        });
        // A nested repository is listed as one entry, which stands for all that it holds.
        kept.is_some_and(|kept| {
            let next = kept
                .range::<Path, _>((Bound::Included(real), Bound::Unbounded))
                .next();
            !next.is_some_and(|next| next.starts_with(real))
                && !real.ancestors().any(|folder| kept.contains(folder))
        })
    }

    /// Whether a search of `root` that heeds ignore files passes over `real`. A folder that is ignored
    /// itself is searched when it is named.
    pub fn is_passed_over(&self, root: &Path, real: &Path) -> bool {
        let takes_back = |folder: &Path| {
            let text = |name| self.facts.text(&folder.join(name), MAX_IGNORE_FILE);
            let mut texts = SEARCH_IGNORES.into_iter().filter_map(text);
            let mut names = SEARCH_IGNORES.into_iter().chain([".gitignore"]);
            texts.any(|text| text.contains('!'))
                || names.any(|name| self.is_changed(&folder.join(name)))
        };
        self.is_ignored(real) && !self.is_ignored(root) && !real.ancestors().any(takes_back)
    }

    /// What the innermost repository that holds `real` has not committed.
    fn uncommitted(&self, real: &Path) -> Option<Uncommitted> {
        let holding = self.roots().filter(|root| real.starts_with(root));
        let root = holding.max_by_key(|root| root.as_os_str().len())?;
        let top = self.top_of(real)?;
        let folder = if top.starts_with(root) { top } else { root };
        let mut asked = self.repository.uncommitted.borrow_mut();
        asked
            .entry(folder.to_owned())
            .or_insert_with(|| self.status(folder, top))
            .clone()
    }

    fn status(&self, folder: &Path, top: &Path) -> Option<Uncommitted> {
        let query = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "-uall",
            "--ignored=matching",
            "--ignore-submodules=all",
            ".",
        ];
        let lines = self.facts.git(self.project, folder, &query)?;
        let entry = |line: &str| {
            let (code, name) = line.split_at_checked(3)?;
            let state = match code {
                "?? " => State::Untracked,
                "!! " => State::Ignored,
                " D " | "D  " => return None,
                _ if code.contains('U') || code == "AA " => State::InConflict,
                _ => State::Changed,
            };
            Some((state, top.join(name)))
        };
        Some(lines.split('\0').filter_map(entry).collect())
    }

    pub fn is_in_conflict(&self, real: &Path) -> bool {
        self.uncommitted(real).is_some_and(|files| {
            files
                .iter()
                .any(|(state, path)| *state == State::InConflict && path == real)
        })
    }

    /// Whether git holds this file as it is. False if git cannot tell.
    pub fn is_committed(&self, real: &Path) -> bool {
        self.uncommitted(real)
            .is_some_and(|files| !files.iter().any(|(_, path)| real.starts_with(path)))
    }

    /// The files below `real` that hold such work. Ignored build output is none.
    pub fn work_below(&self, real: &Path, work: Work) -> Vec<PathBuf> {
        let counts = move |(state, path): &&(State, PathBuf)| {
            path.starts_with(real)
                && match state {
                    State::Changed | State::InConflict => work.changed,
                    State::Untracked => work.untracked,
                    State::Ignored => work.ignored && !self.has_build_name(path),
                }
        };
        let root = &self.project.root;
        let inside = if root.starts_with(real) { root } else { real };
        let files = self.uncommitted(inside).unwrap_or_default();
        files
            .iter()
            .filter(counts)
            .map(|(_, path)| path.clone())
            .collect()
    }
}

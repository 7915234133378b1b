//! What git says of the project.

use std::{
    cell::{OnceCell, RefCell},
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    rc::Rc,
};

use countersign_paths::git::DOT_GIT;

use crate::disk::Disk;

/// Search tools heed these before `.gitignore`.
const SEARCH_IGNORES: [&str; 3] = [".ignore", ".rgignore", ".fdignore"];
const MAX_IGNORE_FILE: u64 = 8 << 20;

const KEPT: &str = "ls-files -z --cached --others --exclude-standard";
const STATUS: &str =
    "status --porcelain -z --no-renames -uall --ignored=matching --ignore-submodules=all .";

/// What git says of the project, asked at most once a call and only when it is needed.
#[derive(Default)]
pub(super) struct Repository {
    other_roots: OnceCell<Vec<PathBuf>>,
    kept: Answers<BTreeSet<PathBuf>>,
    uncommitted: Answers<Vec<(State, PathBuf)>>,
}

/// By the folder that git was asked in: a root, or a repository nested in one. `None` where git gave none.
type Answers<T> = RefCell<HashMap<PathBuf, Option<Rc<T>>>>;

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

    /// The entries that a git query with `-z` prints. `query` has single spaces between its words.
    pub fn git_list(&self, folder: &Path, query: &str, more: &[&str]) -> Option<Vec<String>> {
        let words = Vec::from_iter(query.split(' ').chain(more.iter().copied()));
        let listing = self.facts.git(self.project, folder, &words)?;
        Some(listing.split_terminator('\0').map(str::to_owned).collect())
    }

    fn ask<T: FromIterator<Item>, Item>(
        &self,
        answers: &Answers<T>,
        folder: &Path,
        query: &str,
        entry: impl Fn(&str) -> Option<Item>,
    ) -> Option<Rc<T>> {
        let ask = || {
            let lines = self.git_list(folder, query, &[])?;
            Some(Rc::new(lines.iter().filter_map(|it| entry(it)).collect()))
        };
        let mut answers = answers.borrow_mut();
        answers.entry(folder.to_owned()).or_insert_with(ask).clone()
    }

    /// The innermost root that holds `real`.
    fn root_of(&self, real: &Path) -> Option<&PathBuf> {
        let holding = self.roots().filter(|root| real.starts_with(root));
        holding.max_by_key(|root| root.as_os_str().len())
    }

    /// Whether git ignores this and all that it holds. False if git cannot tell.
    pub fn is_ignored(&self, real: &Path) -> bool {
        let kept = self
            .root_of(real)
            .and_then(|root| self.ask(&self.repository.kept, root, KEPT, |it| Some(root.join(it))));
        // A nested repository is listed as one entry, which stands for all that it holds.
        kept.is_some_and(|kept| {
            let next = kept.range(real.to_owned()..).next();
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
    fn uncommitted(&self, real: &Path) -> Option<Rc<Vec<(State, PathBuf)>>> {
        let (root, top) = (self.root_of(real)?, self.top_of(real)?);
        let folder = if top.starts_with(root) { top } else { root };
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
        self.ask(&self.repository.uncommitted, folder, STATUS, entry)
    }

    pub fn is_in_conflict(&self, real: &Path) -> bool {
        let files = self.uncommitted(real).unwrap_or_default();
        files.contains(&(State::InConflict, real.to_owned()))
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
        files.iter().filter(counts).map(|it| it.1.clone()).collect()
    }
}

//! Working trees and their repositories, read from the disk.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::{Project, git::Git, may_lie_in};

/// The folder, or the file that points to it, at the top of a working tree.
pub const DOT_GIT: &str = ".git";

const HOOKS: &str = "hooks";
const CONFIG: &str = "config";

/// Whatever in a repository makes git run code, or look for its settings elsewhere.
const CONTROLS: [&str; 6] = [
    HOOKS,
    "info/attributes",
    CONFIG,
    "config.worktree",
    "commondir",
    "gitdir",
];
const MAX_FILE: u64 = 1 << 20;

/// Whether `folder` is the top of a working tree.
pub fn is_top(folder: &Path) -> bool {
    fs::symlink_metadata(folder.join(DOT_GIT)).is_ok()
}

/// The top of the innermost working tree that holds `path`.
pub fn top(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| is_top(folder))
}

/// Whether `path` is a `.git` or lies in one. As in git, the case does not matter.
pub fn is_internal(path: &Path) -> bool {
    (path.iter()).any(|name| may_lie_in(name.as_ref(), DOT_GIT.as_ref()))
}

/// Whether git may take `folder` itself for a repository, which it prefers to the one around it.
pub fn may_be_bare(folder: &Path, exists: impl Fn(&Path) -> bool) -> bool {
    exists(&folder.join("HEAD"))
}

/// Whether a file in a repository's folder is a hook, or the settings themselves.
pub fn is_hook_or_config(file: &Path) -> bool {
    file.parent().is_some_and(|it| it.ends_with(HOOKS)) || file.ends_with(CONFIG)
}

/// The controls of a repository's folder, of its worktrees and of its submodules, whether they exist or not.
pub fn controls(repository: &Path) -> Vec<PathBuf> {
    let (mut controls, mut pending) = (Vec::new(), vec![repository.to_owned()]);
    while let Some(folder) = pending.pop() {
        let holders = if folder == repository || may_be_bare(&folder, Path::exists) {
            controls.extend(CONTROLS.map(|name| folder.join(name)));
            vec![folder.join("worktrees"), folder.join("modules")]
        } else {
            vec![folder]
        };
        let entries = holders.iter().flat_map(fs::read_dir).flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        pending.extend(folders.map(|entry| entry.path()));
    }
    controls
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Head {
    /// Its name without `refs/heads/`. It may have no commit yet.
    Branch(String),
    /// The commit's full id.
    Detached(String),
}

/// A working tree, with the folders in which git keeps its state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repository {
    pub tree: PathBuf,
    /// What is this tree's alone: `HEAD`, the index, an unfinished merge or rebase.
    pub private: PathBuf,
    /// What all worktrees share: objects, branches, settings and hooks.
    pub common: PathBuf,
}

impl Repository {
    /// What git would use for the tree whose top is `tree`: a plain clone, a linked worktree or a submodule.
    pub fn at(tree: &Path) -> Option<Self> {
        let dot_git = tree.join(DOT_GIT);
        let private = match dot_git.is_dir() {
            true => dot_git,
            false => pointer(tree, DOT_GIT, "gitdir:")?,
        };
        Some(Self {
            tree: tree.to_owned(),
            common: pointer(&private, "commondir", "").unwrap_or_else(|| private.clone()),
            private,
        })
    }

    /// That of the innermost working tree that holds `path`.
    pub fn around(path: &Path) -> Option<Self> {
        Self::at(top(path)?)
    }

    /// Whether the repository lies in the tree, or names it as its own. A download can bring a `.git`
    /// that points at any other repository.
    pub fn owns_tree(&self) -> bool {
        let as_submodule = || {
            let config = text(&self.private.join(CONFIG))?;
            let mut lines = config.lines();
            let named = lines.find_map(|line| line.trim().strip_prefix("worktree = "))?;
            dunce::canonicalize(self.private.join(named)).ok()
        };
        match self.private == self.tree.join(DOT_GIT) {
            true => !self.private.is_symlink(),
            false => self.is_linked() || as_submodule().as_ref() == Some(&self.tree),
        }
    }

    /// Whether `git worktree add` made this tree, as both sides say.
    pub fn is_linked(&self) -> bool {
        self.private != self.common
            && self.private.starts_with(&self.common)
            && pointer(&self.private, "gitdir", "") == Some(self.tree.join(DOT_GIT))
    }

    /// Whether references and their logs are in tables. Then only git can read them.
    pub fn has_reftable(&self) -> bool {
        self.common.join("reftable").is_dir()
    }

    pub fn index_file(&self) -> PathBuf {
        self.private.join("index")
    }

    /// Where git looks for hooks, unless `core.hooksPath` is set.
    pub fn hooks_folder(&self) -> PathBuf {
        self.common.join(HOOKS)
    }

    /// The files and folders that hold the index, the references, the stash and the settings, and each tree's head.
    pub fn state_files(&self) -> Vec<PathBuf> {
        let own = ["HEAD", "index", "reftable"].map(|name| self.private.join(name));
        let shared = "HEAD refs packed-refs reftable config logs/refs/stash".split(' ');
        let trees = fs::read_dir(self.common.join("worktrees"));
        let heads = (trees.into_iter().flatten().flatten()).map(|tree| tree.path().join("HEAD"));
        let shared = shared.map(|name| self.common.join(name));
        own.into_iter().chain(shared).chain(heads).collect()
    }

    /// The repository's own ignore file.
    pub fn exclude_file(&self) -> PathBuf {
        self.common.join("info/exclude")
    }

    /// What changes in [`Self::head_folder`] as the head moves, or in a folder as it becomes a tree's top.
    pub const HEAD_FILES: [&str; 3] = ["HEAD", "tables.list", DOT_GIT];

    pub fn head_folder(&self) -> PathBuf {
        match self.has_reftable() {
            true => self.private.join("reftable"),
            false => self.private.clone(),
        }
    }

    /// It starts git only for a reftable.
    pub fn head(&self, project: &Project) -> Option<Head> {
        let head = if self.has_reftable() {
            let git = Git::new(project, &self.tree);
            git.query(&["symbolic-ref", "--quiet", "HEAD"])
                .or_else(|| git.query(&["rev-parse", "--verify", "HEAD"]))?
        } else {
            text(&self.private.join("HEAD"))?
        };
        let head = head.trim().trim_start_matches("ref: ");
        match head.strip_prefix("refs/heads/") {
            Some(name) => Some(Head::Branch(name.to_owned())),
            None => (head.len() >= 40 && head.bytes().all(|byte| byte.is_ascii_hexdigit()))
                .then(|| Head::Detached(head.to_owned())),
        }
    }
}

impl Project {
    /// What the trees of one repository have in common. Any tree but a linked one is keyed by its own
    /// `.git`: else a download could borrow another project's grants.
    pub(crate) fn key_of(top: &Path) -> PathBuf {
        let linked = Repository::at(top).filter(Repository::is_linked);
        linked.map_or_else(|| top.join(DOT_GIT), |found| found.common)
    }

    pub fn has_git(&self) -> bool {
        self.key != self.root
    }

    /// The top of the working tree that the project is, or is a folder of. It never holds the home.
    pub fn top(&self) -> Option<&Path> {
        top(&self.root).filter(|top| !self.places.home.starts_with(top))
    }

    /// The project's repository, if it owns the tree.
    pub fn repository(&self) -> Option<Repository> {
        Repository::at(self.top()?).filter(Repository::owns_tree)
    }

    /// The top of the repository's main working tree, also from a linked one.
    pub fn main_tree(&self) -> Option<&Path> {
        self.key.parent().filter(|_| self.key.ends_with(DOT_GIT))
    }

    /// The repository's other working trees, as they are now. Each must point back at it, so that
    /// a file inside the project cannot claim a folder outside.
    pub fn worktrees(&self) -> Vec<PathBuf> {
        let linked = fs::read_dir(self.key.join("worktrees"));
        (linked.into_iter().flatten().flatten())
            .filter_map(|entry| pointer(&entry.path(), "gitdir", ""))
            .chain([self.key.clone()])
            .filter_map(|dot_git| dot_git.parent().map(Path::to_owned))
            .filter(|tree| !self.root.starts_with(tree) && !self.places.home.starts_with(tree))
            .filter(|tree| is_top(tree) && Self::key_of(tree) == self.key)
            .collect()
    }
}

/// The canonical path that the file `folder/name` holds after `prefix`.
fn pointer(folder: &Path, name: &str, prefix: &str) -> Option<PathBuf> {
    let text = text(&folder.join(name))?;
    dunce::canonicalize(folder.join(text.strip_prefix(prefix)?.trim())).ok()
}

/// None for anything but a small regular file: reading a pipe would never end.
fn text(file: &Path) -> Option<String> {
    let found = fs::metadata(file).ok()?;
    (found.is_file() && found.len() < MAX_FILE).then(|| fs::read_to_string(file).ok())?
}

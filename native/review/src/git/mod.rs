//! Git's state as a part of the log: reading it, telling what a call moved, and moving that back.

mod change;
mod objects;
mod plan;
mod state;
mod words;
mod write;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::Duration,
};

use countersign_paths::{
    Project,
    git::{self, Git, GitError, Repository},
};
use countersign_store::path_of;

pub(crate) use change::{changed_files, difference, own_moves, without_foreign};
pub(crate) use objects::keep_objects;
pub(crate) use plan::{GitPlan, Present, deletes, stashes};
pub(crate) use state::{Fingerprint, GitState};
pub(crate) use words::{deeds_of_undo, of_worktrees};

/// For work that grows with the repository.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

/// Has `diff` or `log` list files from the top of the tree, and run none of the repository's programs.
pub(crate) const ONLY_NAMES: [&str; 7] = [
    "--name-only",
    "--no-renames",
    "--no-relative",
    "--no-ext-diff",
    "--no-textconv",
    "--no-show-signature",
    "-z",
];

/// A repository whose state belongs to the project.
#[derive(Clone)]
pub(crate) struct Checkout<'a> {
    pub project: &'a Project,
    pub repository: Repository,
}

impl<'a> Checkout<'a> {
    /// None if `top` has no repository of its own, or is not the project's.
    pub fn at(project: &'a Project, top: &Path) -> Option<Self> {
        let is_ours = project.top() == Some(top) || project.contains(top);
        let repository = Repository::at(top).filter(|found| is_ours && found.owns_tree())?;
        Some(Self {
            project,
            repository,
        })
    }

    fn git(&self) -> Git<'_> {
        // Without it, git would go on to the repository around a damaged one.
        Git::new(self.project, &self.repository.tree).env("GIT_DIR", &self.repository.private)
    }

    fn query(&self, arguments: &[&str], input: &str) -> Result<String, GitError> {
        self.git()
            .run(arguments, &bytes(input))
            .map(|output| text(&output))
    }

    fn run(&self, arguments: &[&str], input: &str) -> Result<String, GitError> {
        let arguments = Vec::from_iter(arguments.iter().map(|word| path_of(&bytes(word))));
        let output = self.git().patience(PATIENCE).run(&arguments, &bytes(input));
        output.map(|output| text(&output))
    }

    fn path(&self, name: &str) -> PathBuf {
        let name = path_of(&bytes(name));
        name.components()
            .fold(self.repository.tree.clone(), |path, part| path.join(part))
    }
}

/// Git's names and messages may be any bytes. Each becomes one character, so that none is lost.
fn text(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

fn bytes(text: &str) -> Vec<u8> {
    text.chars().map(|letter| letter as u8).collect()
}

/// Such a text, for people.
fn readable(text: &str) -> String {
    String::from_utf8_lossy(&bytes(text)).into_owned()
}

/// The top of the working tree that holds `path`.
pub(crate) fn top<'a>(project: &Project, path: &'a Path) -> Option<&'a Path> {
    git::top(path).filter(|top| project.has_git() || top.starts_with(&project.root))
}

/// Those of `paths` that differ between git's index and its latest commit. None if git does not answer.
pub(crate) fn staged<'a>(project: &Project, paths: &BTreeSet<&'a Path>) -> Option<Vec<&'a Path>> {
    let folders: BTreeSet<_> = paths.iter().filter_map(|path| path.parent()).collect();
    let tops: BTreeSet<_> = folders
        .into_iter()
        .filter_map(|folder| top(project, folder))
        .collect();
    let mut staged = Vec::new();
    for top in tops {
        let names =
            Git::new(project, top).query(&[&["diff", "--cached"], &ONLY_NAMES[..]].concat())?;
        let named = names.split_terminator('\0');
        staged.extend(named.filter_map(|name| paths.get(top.join(name).as_path())));
    }
    Some(staged)
}

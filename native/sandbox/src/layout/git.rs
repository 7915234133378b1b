//! The project's repositories, whose hooks and settings stay as they are.

use std::{fs, path::PathBuf};

use countersign_paths::{Project, git::controls};

use super::settings;

/// The names of the settings that `git init` and `git clone` write, and of an identity.
const FRESH: [&str; 15] = [
    "repositoryformatversion",
    "filemode",
    "bare",
    "logallrefupdates",
    "ignorecase",
    "precomposeunicode",
    "symlinks",
    "objectformat",
    "refstorage",
    "url",
    "fetch",
    "remote",
    "merge",
    "name",
    "email",
];

/// What in a new `.git` could make git run code. A repository as `git init` leaves it has nothing.
pub fn planted(project: &Project, dot_git: PathBuf) -> Vec<PathBuf> {
    if !fs::symlink_metadata(&dot_git).is_ok_and(|found| found.is_dir()) {
        let is_ours = project
            .worktrees()
            .iter()
            .any(|tree| dot_git.parent() == Some(tree));
        return if is_ours { Vec::new() } else { vec![dot_git] };
    }
    let is_fresh = |line: &str| match line.split_once('=') {
        Some((name, _)) => FRESH.contains(&name.trim()),
        None => true,
    };
    let is_sample = |hook: fs::DirEntry| hook.path().extension().is_some_and(|end| end == "sample");
    let acts = |control: &PathBuf| match fs::read_dir(control) {
        Ok(hooks) => !hooks.flatten().all(is_sample),
        Err(_) if control.ends_with("config") && control.exists() => {
            settings::read(control).is_none_or(|text| !text.lines().all(is_fresh))
        }
        Err(_) => control.exists(),
    };
    controls(&dot_git).into_iter().filter(acts).collect()
}

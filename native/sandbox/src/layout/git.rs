//! The project's repositories, whose hooks and settings stay as they are.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use countersign_paths::{
    Project,
    git::{Git, controls},
};

use super::settings;
use crate::Setup;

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

/// Those of `files` that hold just what the index does. Git could print them anyway, and would
/// take a covered one for changed.
pub fn as_in_index(setup: &Setup, tree: &Path, files: &[&Path]) -> BTreeSet<PathBuf> {
    let relative = files
        .iter()
        .filter_map(|file| file.strip_prefix(tree).ok()?.to_str());
    let specs: Vec<_> = relative.map(|name| format!(":(literal){name}")).collect();
    let list = |option: &str| {
        let mut arguments = vec!["ls-files", "-z", option, "--"];
        arguments.extend(specs.iter().map(String::as_str));
        Git::new(&setup.project, tree).query(&arguments)
    };
    // With `-v`, a file that git has been told not to compare has another tag.
    let tracked = (!specs.is_empty()).then(|| list("-v")).flatten();
    let Some((tracked, modified)) = tracked
        .filter(|tracked| !tracked.is_empty())
        .and_then(|tracked| Some((tracked, list("--modified")?)))
    else {
        return BTreeSet::new();
    };
    let compared = tracked
        .split('\0')
        .filter_map(|line| line.strip_prefix("H "));
    compared
        .filter(|name| !modified.split('\0').any(|other| other == *name))
        .map(|name| tree.join(name))
        .collect()
}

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

//! Hooks of a git that runs outside for the user's sign-in. The model can change what they run, so
//! git is given stand-ins, which start the real hooks inside.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use countersign_paths::{Project, git::is_internal};

use super::config;
use crate::layout::{is_program, settings};

/// Those that git runs on the side of a client.
const NAMES: &str = "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit \
    prepare-commit-msg commit-msg post-commit pre-rebase post-checkout post-merge pre-push post-rewrite \
    reference-transaction pre-auto-gc post-index-change sendemail-validate";

/// Whether it is just what LFS installs. LFS uploads as the user, so it is then run itself, outside.
pub fn is_of_lfs(hook: &Path) -> bool {
    let name = hook.file_name().unwrap_or_default().to_string_lossy();
    let call = format!("git lfs {name} \"$@\"");
    let is_stock = |text: String| match text.lines().collect::<Vec<_>>()[..] {
        ["#!/bin/sh", check, last] => check.starts_with("command -v git-lfs ") && last == call,
        _ => false,
    };
    settings::read(hook).is_some_and(is_stock)
}

/// Whether git could run a hook in the project. Where it could not, it is left alone, so that LFS
/// finds the real folder for its own.
pub fn are_there(project: &Project) -> bool {
    let (Some(repository), Some(settings)) = (project.repository(), config::in_force(project))
    else {
        return project.has_git();
    };
    let named = config::last(&settings, "core.hookspath");
    let named = named.map(|found| {
        project
            .places
            .resolve(&found.setting.value, &repository.tree)
    });
    let folder = named.unwrap_or(repository.hooks_folder());
    let mut hooks = NAMES.split_whitespace().map(|name| folder.join(name));
    // A checkout in the same command can bring a hook into the working tree.
    folder.starts_with(&repository.tree) && !is_internal(&folder)
        || hooks.any(|hook| is_program(&hook) && !is_of_lfs(&hook))
}

/// Fills `folder` with stand-ins, each of which runs `words` with its own path and arguments.
#[cfg(unix)]
pub fn stand_ins(folder: PathBuf, words: [&str; 2]) -> io::Result<PathBuf> {
    use std::os::unix::fs::PermissionsExt;

    let command = shlex::try_join(words).map_err(io::Error::other)?;
    let script = format!("#!/bin/sh\nexec {command} \"$0\" \"$@\"\n");
    fs::create_dir_all(&folder)?;
    for hook in NAMES.split_whitespace().map(|name| folder.join(name)) {
        if !is_program(&hook) || settings::read(&hook).as_ref() != Some(&script) {
            fs::write(&hook, &script)?;
            fs::set_permissions(&hook, fs::Permissions::from_mode(0o700))?;
        }
    }
    Ok(folder)
}

//! What git needs inside: the user's identity, and a repository whose hooks and settings stay as they are.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use countersign_paths::{Project, git::Git};

use super::settings;
use crate::Setup;

const PATIENCE: Duration = Duration::from_secs(5);
/// The user's settings that are kept, by how their names start.
const KEPT: [&str; 24] = [
    "user.",
    "author.",
    "committer.",
    "init.",
    "commit.",
    "tag.",
    "gpg.",
    "merge.",
    "rebase.",
    "pull.",
    "diff.",
    "log.",
    "status.",
    "branch.",
    "rerere.",
    "safe.",
    "alias.",
    "filter.lfs.",
    "core.autocrlf",
    "core.eol",
    "core.safecrlf",
    "core.whitespace",
    "core.quotepath",
    "core.hookspath",
];
/// Settings that name a file which git must find.
const FILES: [&str; 3] = ["core.hookspath", "commit.template", "init.templatedir"];
/// Whatever in a repository makes git run code, or look for its settings elsewhere.
const CONTROLS: [&str; 6] = [
    "hooks",
    "info/attributes",
    "config",
    "config.worktree",
    "commondir",
    "gitdir",
];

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

/// The harmless part of the user's own git settings, as they hold in this project.
#[derive(Default)]
pub struct Identity {
    pub config: String,
    /// The text of their global ignore file.
    pub ignored: String,
    pub files: Vec<PathBuf>,
}

impl Identity {
    pub fn of(setup: &Setup) -> Self {
        let Project { root, places, .. } = &setup.project;
        let listed = query(
            setup,
            root,
            &["config", "--global", "--includes", "--list", "-z"],
        );
        let shared = setup.environment.get("XDG_CONFIG_HOME");
        let mut ignore_file = places.resolve(shared.map_or("~/.config", String::as_str), root);
        ignore_file.push("git/ignore");
        let mut identity = Self::default();
        for entry in listed.unwrap_or_default().split_terminator('\0') {
            let (name, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            if name == "core.excludesfile" {
                ignore_file = places.resolve(value, root);
            }
            if KEPT.iter().any(|start| name.starts_with(start))
                && (!name.starts_with("alias.") || !settings::is_secret(value))
            {
                identity.config.extend(setting(name, value));
            }
            if FILES.contains(&name) && value.starts_with(['/', '~']) {
                identity.files.push(places.resolve(value, root));
            }
        }
        // What git leaves running would be killed with its command, and leave a lock behind.
        identity.config.extend(setting("gc.autoDetach", "false"));
        identity
            .config
            .extend(setting("maintenance.autoDetach", "false"));
        identity.ignored = settings::read(&ignore_file).unwrap_or_default();
        identity
    }
}

/// One setting in the syntax of git's files.
pub fn setting(name: &str, value: &str) -> Option<String> {
    let quoted = |text: &str| {
        let escaped = text.replace('\\', r"\\").replace('"', "\\\"");
        format!("\"{}\"", escaped.replace('\n', r"\n"))
    };
    let (section, key) = name.rsplit_once('.')?;
    let section = match section.split_once('.') {
        Some((section, subsection)) => format!("{section} {}", quoted(subsection)),
        None => section.to_owned(),
    };
    Some(format!("[{section}]\n\t{key} = {}\n", quoted(value)))
}

/// A line of an ignore file for a path below the top of some tree.
pub fn ignore_line(relative: &Path) -> String {
    let mut line = "\n**/".to_owned();
    for letter in relative.to_string_lossy().chars() {
        match letter {
            '\n' => line.push('?'),
            '*' | '?' | '[' | '\\' | ' ' => line.extend(['\\', letter]),
            _ => line.push(letter),
        }
    }
    line
}

fn query(setup: &Setup, folder: &Path, arguments: &[&str]) -> Option<String> {
    Git::new(&setup.project, folder)
        .patience(PATIENCE)
        .query(arguments)
}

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
        query(setup, tree, &arguments)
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

/// The working tree that the project is a folder of, or is.
pub fn top(project: &Project) -> Option<&Path> {
    let below_home = |folder: &&Path| !project.places.home.starts_with(folder);
    let mut folders = project.root.ancestors().take_while(below_home);
    folders.find(|folder| folder.join(".git").exists())
}

/// The project's repository. That of a submodule counts only if it names this tree as its own.
pub fn repository(project: &Project) -> Option<PathBuf> {
    if !project.has_git() || project.key.is_symlink() {
        return None;
    }
    if project.key.is_dir() {
        return Some(project.key.clone());
    }
    let (tree, pointer) = (project.key.parent()?, settings::read(&project.key)?);
    let folder = fs::canonicalize(tree.join(pointer.strip_prefix("gitdir:")?.trim())).ok()?;
    let config = settings::read(&folder.join("config"))?;
    let named = config
        .lines()
        .find_map(|line| line.trim().strip_prefix("worktree = "))?;
    (fs::canonicalize(folder.join(named)).ok()? == tree).then_some(folder)
}

/// The controls of a repository, of its worktrees and of its submodules, whether they exist or not.
pub fn controls(repository: &Path) -> Vec<PathBuf> {
    let (mut controls, mut pending) = (Vec::new(), vec![repository.to_owned()]);
    while let Some(folder) = pending.pop() {
        let holders = if folder == repository || folder.join("HEAD").exists() {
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

//! What git holds, which checkpoints never touch: its commits, its branch and its index.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    time::Duration,
};

use countersign_paths::{Project, git::Git};

const PATIENCE: Duration = Duration::from_secs(5);
/// The most that is read of one of git's own files.
const MOST_READ: u64 = 1 << 20;
/// The most commits of one call that are named.
const MOST_COMMITS: usize = 5;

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

pub(crate) fn query(project: &Project, folder: &Path, arguments: &[&str]) -> Option<String> {
    Git::new(project, folder)
        .patience(PATIENCE)
        .query(arguments)
}

/// The top of the working tree that holds `path`.
pub(crate) fn top<'a>(project: &Project, path: &'a Path) -> Option<&'a Path> {
    path.ancestors()
        .take_while(|folder| project.has_git() || folder.starts_with(&project.root))
        .find(|folder| folder.join(".git").exists())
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
        let names = query(
            project,
            top,
            &[&["diff", "--cached"], &ONLY_NAMES[..]].concat(),
        )?;
        let named = names.split_terminator('\0');
        staged.extend(named.filter_map(|name| paths.get(top.join(name).as_path())));
    }
    Some(staged)
}

/// Where the project's working trees stood when a command began. No process is started for this.
#[derive(Clone, Default)]
pub(crate) struct Heads(Vec<Head>);

#[derive(Clone)]
struct Head {
    /// The tree's own folder of git's.
    folder: PathBuf,
    branch: String,
    log_length: u64,
}

impl Heads {
    pub fn of(project: &Project) -> Self {
        let mut trees = project.worktrees();
        trees.retain(|tree| tree.starts_with(&project.root));
        trees.extend(top(project, &project.root).map(Path::to_owned));
        let head = |tree: &PathBuf| {
            let dot_git = tree.join(".git");
            let folder = match read(&dot_git, 0) {
                Some(pointer) => tree.join(pointer.strip_prefix("gitdir:")?.trim()),
                None => dot_git,
            };
            Some(Head {
                branch: branch(&folder)?,
                log_length: fs::metadata(folder.join("logs/HEAD")).map_or(0, |log| log.len()),
                folder,
            })
        };
        Self(trees.iter().filter_map(head).collect())
    }

    /// What has happened to them since, in sentences for an undo that cannot take it back.
    pub fn remarks(&self) -> Vec<String> {
        self.0.iter().flat_map(Head::remarks).collect()
    }
}

impl Head {
    fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        if let Some(now) = branch(&self.folder).filter(|now| *now != self.branch) {
            remarks.push(format!("Git stays on {now}; it was on {}.", self.branch));
        }
        let log = read(&self.folder.join("logs/HEAD"), self.log_length).unwrap_or_default();
        let mut moved = None;
        for (old, new, verb) in log.lines().filter_map(log_entry) {
            if verb == "commit" && remarks.len() < MOST_COMMITS {
                remarks.push(format!("The commit {new} stays."));
            } else if verb != "checkout" && old != new {
                moved = Some(format!(
                    "Git's HEAD stays at {new}, where a {verb} left it."
                ));
            }
        }
        remarks.extend(moved);
        remarks
    }
}

/// The short ids before and after a line of git's log of `HEAD`, and the command that wrote it.
fn log_entry(line: &str) -> Option<(&str, &str, &str)> {
    let (ids, message) = line.split_once('\t')?;
    let mut ids = ids.split(' ').map(|id| id.get(..7));
    Some((
        ids.next()??,
        ids.next()??,
        message.split([' ', ':']).next()?,
    ))
}

fn branch(folder: &Path) -> Option<String> {
    let head = read(&folder.join("HEAD"), 0)?;
    Some(match head.trim().strip_prefix("ref: refs/heads/") {
        Some(name) => format!("the branch {name}"),
        None => "no branch".to_owned(),
    })
}

/// None for anything but a regular file: reading a pipe would never end.
fn read(file: &Path, start: u64) -> Option<String> {
    let mut file = file.is_file().then(|| File::open(file).ok())??;
    file.seek(SeekFrom::Start(start)).ok()?;
    let mut bytes = Vec::new();
    file.take(MOST_READ).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

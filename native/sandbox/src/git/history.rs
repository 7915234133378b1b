//! Which content git may give a settings file unasked: what the file has held before, or holds in a
//! commit that this conversation did not make.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    time::Duration,
};

use countersign_paths::{
    Project,
    git::{Git, Repository},
};

use super::{Content, FileChange};

const PATIENCE: Duration = Duration::from_secs(20);
/// How many commits are tried that add or remove the content.
const MOST_TRIED: usize = 8;

#[derive(Default)]
pub struct History {
    /// Every commit that had a name before the running commands began.
    tips: Vec<String>,
    /// The commands that can write the repository now.
    running: usize,
    made: HashSet<String>,
    /// What each file has held when git came to change it.
    held: HashMap<PathBuf, HashSet<Content>>,
}

fn git<'a>(project: &'a Project, tree: &'a Path) -> Git<'a> {
    // A command can write what replaces a commit, or its parents.
    (Git::new(project, tree).patience(PATIENCE))
        .env("GIT_NO_REPLACE_OBJECTS", "1")
        .env("GIT_GRAFT_FILE", "")
        .env("GIT_LITERAL_PATHSPECS", "1")
}

impl History {
    /// A command that can write the repository is about to start.
    pub fn opens(&mut self, project: &Project) {
        let list = ["rev-list", "--no-walk", "--all", "--reflog"];
        if self.running == 0
            && let Some(tips) = git(project, &project.root).query(&list)
        {
            self.tips = tips.lines().map(str::to_owned).collect();
        }
        self.running += 1;
    }

    /// It has ended. If its commits cannot be listed, it counts as running, and all later ones as its own.
    pub fn closes(&mut self, project: &Project) {
        if self.note_commits(project).is_some() {
            self.running = self.running.saturating_sub(1);
        }
    }

    fn note_commits(&mut self, project: &Project) -> Option<()> {
        let known: String = self.tips.iter().map(|tip| format!("^{tip}\n")).collect();
        let list = [
            "rev-list",
            "--ignore-missing",
            "--all",
            "--reflog",
            "--stdin",
        ];
        let new = git(project, &project.root)
            .run(&list, known.as_bytes())
            .ok()?;
        let new = String::from_utf8_lossy(&new);
        self.made.extend(new.lines().map(str::to_owned));
        Some(())
    }

    /// Drops the changes that need no approval.
    pub fn sift(&mut self, project: &Project, changes: &mut Vec<FileChange>) {
        for FileChange { path, before, .. } in changes.iter() {
            self.held
                .entry(path.clone())
                .or_default()
                .insert(before.clone());
        }
        changes.retain(|change| {
            !(self.held.get(&change.path)).is_some_and(|held| held.contains(&change.after))
        });
        if !changes.is_empty() && self.note_commits(project).is_some() {
            changes.retain(|change| self.vouches_for(project, change) != Some(true));
        }
    }

    fn vouches_for(&self, project: &Project, change: &FileChange) -> Option<bool> {
        let Repository { tree, common, .. } = Repository::around(change.path.parent()?)?;
        if common != project.repository()?.common {
            return None;
        }
        let file = Versions {
            git: git(project, &tree),
            name: change.path.strip_prefix(&tree).ok()?.to_str()?,
            made: &self.made,
        };
        let line = file
            .git
            .query(&["rev-list", "--first-parent", "-n1000", "HEAD"])?;
        let base = file.of_others(&line).next()?;
        let Some(after) = file.blob(&change.after, &change.before)? else {
            // Nearly every file is absent from some commit. So one must have removed just this
            // content, or this branch must lack a file that is safe in another.
            let before = file.blob(&change.before, &change.before)??;
            let is_gone = |commit: &str| file.entry(commit).is_some_and(|entry| entry.is_empty());
            let lacks = is_gone(base);
            return file.any_change(&before, |commit| lacks || is_gone(commit));
        };
        let holds = |commit: &str| file.entry(commit).is_some_and(|entry| after.is(&entry));
        Some(holds(base) || file.any_change(&after, holds)?)
    }
}

/// A content as a tree of git's lists it.
struct Blob {
    id: String,
    modes: &'static [&'static str],
}

impl Blob {
    fn is(&self, entry: &str) -> bool {
        (self.modes.iter()).any(|mode| entry == format!("{mode} blob {}", self.id))
    }
}

/// One file in the commits.
struct Versions<'a> {
    git: Git<'a>,
    name: &'a str,
    made: &'a HashSet<String>,
}

impl Versions<'_> {
    fn of_others<'a>(&self, commits: &'a str) -> impl Iterator<Item = &'a str> {
        let commits = commits.lines();
        commits.filter(|commit| !commit.is_empty() && !self.made.contains(*commit))
    }

    /// Its mode, kind and id in a commit, or nothing.
    fn entry(&self, commit: &str) -> Option<String> {
        let entry = self.git.query(&["ls-tree", commit, "--", self.name])?;
        Some(entry.split('\t').next()?.to_owned())
    }

    /// A file may be executable if it was so `before`, or is so in the commit.
    fn blob(&self, content: &Content, before: &Content) -> Option<Option<Blob>> {
        let is_executable = |content: &Content| {
            matches!(
                content,
                Content::File {
                    is_executable: true,
                    ..
                }
            )
        };
        let as_file = format!("--path={}", self.name);
        let (option, bytes, modes): (_, &[u8], &[_]) = match content {
            Content::Absent => return Some(None),
            Content::Link(target) => (
                "--no-filters",
                target.as_os_str().as_encoded_bytes(),
                &["120000"],
            ),
            Content::File { bytes, .. } if is_executable(content) && !is_executable(before) => {
                (&as_file, bytes, &["100755"])
            }
            Content::File { bytes, .. } => (&as_file, bytes, &["100644", "100755"]),
        };
        let id = self
            .git
            .run(&["hash-object", "--stdin", option], bytes)
            .ok()?;
        let id = String::from_utf8_lossy(&id).trim().to_owned();
        Some(Some(Blob { id, modes }))
    }

    /// Whether one of the others' commits that bring `blob` or take it away `fits`.
    fn any_change(&self, blob: &Blob, fits: impl Fn(&str) -> bool) -> Option<bool> {
        let find = format!("--find-object={}", blob.id);
        let options = "log --all --reflog --full-history --root -m --no-patch --no-show-signature --format=%H";
        let search: Vec<_> = options
            .split(' ')
            .chain([&*find, "--", self.name])
            .collect();
        let found = self.git.query(&search)?;
        Some(self.of_others(&found).take(MOST_TRIED).any(fits))
    }
}

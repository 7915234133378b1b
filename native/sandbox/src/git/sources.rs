//! Which files of the project are the user's source: those that git does not ignore.

use std::{
    collections::HashMap,
    fs,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
};

use countersign_paths::{
    Project, copies,
    git::{self, Git, GitError},
};

use crate::{Act, Write};

/// How the names start or end under which tools keep something for a moment.
const PASSING: [&str; 3] = ["pytest-cache-files-", ".timestamp-", "_tmp_"];

/// What git has said in the course of one command.
#[derive(Default)]
pub struct Sources {
    is_ignored: HashMap<PathBuf, bool>,
    is_tracked: HashMap<PathBuf, bool>,
    by_inode: Option<HashMap<(u64, u64), Vec<PathBuf>>>,
    /// Lets git read the ignore files of a project that has no repository.
    scratch: Option<tempfile::TempDir>,
}

impl Sources {
    /// Whether the write changes source in `tree`. In doubt it does.
    pub fn are_changed(
        &mut self,
        project: &Project,
        tree: &Path,
        Write { path, act }: &Write,
    ) -> bool {
        let is_folder = path.is_dir() && !path.is_symlink();
        // What is written under a second name is told under the first too.
        if git::is_internal(path)
            || matches!(act, Act::MakeFolder | Act::Link)
            || *act == Act::Remove && is_folder
        {
            return false;
        }
        let top = path.parent().and_then(git::top);
        let top = top.filter(|top| !project.places.home.starts_with(top));
        let root = top.unwrap_or(tree);
        let mut way: Vec<_> = path.ancestors().take_while(|part| *part != root).collect();
        way.reverse();
        // A test run needs no card for its caches, also where nobody has told git to ignore them.
        let is_of_tool = |part: &&&Path| {
            let name = part.file_name().unwrap_or_default().to_string_lossy();
            PASSING.iter().any(|sign| name.contains(sign))
                || copies::is_made_by_tool(part, **part != path || is_folder)
        };
        if way
            .iter()
            .any(|part| self.is_ignored.get(*part) == Some(&true))
        {
            return false;
        }
        if let Some(made) = way.iter().find(is_of_tool) {
            let list = |made: &Path| {
                let git = Git::new(project, root).env("GIT_LITERAL_PATHSPECS", "1");
                let listed = git.run(&["ls-files".as_ref(), "--".as_ref(), made.as_os_str()], &[]);
                !listed.is_ok_and(|listed| listed.is_empty())
            };
            let known = self.is_tracked.entry(made.to_path_buf());
            if !*known.or_insert_with(|| top.is_some() && list(made)) {
                return false;
            }
        }
        self.ask(project, root, top.is_some(), &way, is_folder);
        !way.iter()
            .any(|part| self.is_ignored.get(*part) == Some(&true))
    }

    /// `way` leads from `root` to a path. Git never calls a folder ignored that has a tracked file.
    fn ask(
        &mut self,
        project: &Project,
        root: &Path,
        has_git: bool,
        way: &[&Path],
        ends_in_folder: bool,
    ) {
        let name = |(index, part): (usize, &&Path)| {
            let end: &[u8] = if index + 1 < way.len() || ends_in_folder {
                b"/\0"
            } else {
                b"\0"
            };
            [part.as_os_str().as_bytes(), end].concat()
        };
        let names: Vec<_> = way.iter().enumerate().map(name).collect();
        let mut git = Git::new(project, root);
        if !has_git && let Some(scratch) = self.scratch(project) {
            git = git.env("GIT_DIR", scratch).env("GIT_WORK_TREE", root);
        }
        let ignored = match git.run(&["check-ignore", "-z", "--stdin"], &names.concat()) {
            Ok(ignored) => ignored,
            Err(GitError::Failed { status, .. }) if status.code() == Some(1) => Vec::new(),
            Err(_) => return,
        };
        let ignored: Vec<_> = ignored.split_inclusive(|byte| *byte == 0).collect();
        for (part, name) in way.iter().zip(&names) {
            self.is_ignored
                .insert(part.to_path_buf(), ignored.contains(&name.as_slice()));
        }
    }

    fn scratch(&mut self, project: &Project) -> Option<&Path> {
        if self.scratch.is_none() {
            let folder = tempfile::tempdir_in(&project.places.data).ok()?;
            Git::new(project, folder.path()).query(&["init", "--bare", "--template="])?;
            self.scratch = Some(folder);
        }
        self.scratch.as_ref().map(tempfile::TempDir::path)
    }

    /// The source files that are the same file as `path`, under other names.
    pub fn other_names(&mut self, project: &Project, path: &Path) -> Vec<PathBuf> {
        let inode = |found: fs::Metadata| (found.dev(), found.ino());
        let shared = fs::symlink_metadata(path)
            .ok()
            .filter(|found| found.is_file() && found.nlink() > 1);
        let Some(shared) = shared.map(inode) else {
            return Vec::new();
        };
        if self.by_inode.is_none() {
            let mut git = Git::new(project, &project.root);
            if project.top().is_none()
                && let Some(scratch) = self.scratch(project)
            {
                git = git
                    .env("GIT_DIR", scratch)
                    .env("GIT_WORK_TREE", &project.root);
            }
            let listed = git.run(
                &[
                    "ls-files",
                    "-z",
                    "--cached",
                    "--others",
                    "--exclude-standard",
                ],
                &[],
            );
            let by_inode = self.by_inode.insert(HashMap::new());
            for name in listed.unwrap_or_default().split(|byte| *byte == 0) {
                let file = project.root.join(std::ffi::OsStr::from_bytes(name));
                if let Ok(found) = fs::symlink_metadata(&file) {
                    by_inode.entry(inode(found)).or_default().push(file);
                }
            }
        }
        let names = self
            .by_inode
            .iter()
            .filter_map(|all| all.get(&shared))
            .flatten();
        let is_still = |name: &&PathBuf| {
            *name != path && fs::symlink_metadata(name).map(inode).ok() == Some(shared)
        };
        names.filter(is_still).cloned().collect()
    }
}

//! The project, and the gates that a path must pass to be opened or written.

use std::{
    env,
    ffi::OsStr,
    fs, io,
    path::{Path, PathBuf},
};

use crate::{Places, canonical};

#[derive(Debug, thiserror::Error)]
pub enum ProjectError {
    #[error("cannot open the project {}: {source}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("the project {} is not a directory", .0.display())]
    NotDirectory(PathBuf),
    #[error("{} holds your whole home directory; open a project folder inside it", .0.display())]
    HoldsHome(PathBuf),
}

#[derive(Debug, thiserror::Error)]
pub enum GateError {
    #[error("cannot resolve {}: {source}", path.display())]
    Unresolved { path: PathBuf, source: io::Error },
    #[error("{} is outside the project", .0.display())]
    OutsideProject(PathBuf),
    #[error("{} is outside the project and your home directory", .0.display())]
    OutsideHome(PathBuf),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Project {
    /// Canonical.
    pub root: PathBuf,
    /// Git's common directory, or the root without git. Worktrees share it.
    pub key: PathBuf,
    pub places: Places,
}

impl Project {
    pub fn open(directory: &Path, places: Places) -> Result<Self, ProjectError> {
        let root = dunce::canonicalize(directory).map_err(|source| ProjectError::Unreadable {
            path: directory.to_owned(),
            source,
        })?;
        if !root.is_dir() {
            return Err(ProjectError::NotDirectory(root));
        }
        if places.home.starts_with(&root) {
            return Err(ProjectError::HoldsHome(root));
        }
        let key = root
            .ancestors()
            .take_while(|folder| !places.home.starts_with(folder))
            .find_map(common_directory)
            .unwrap_or_else(|| root.clone());
        Ok(Self { root, key, places })
    }

    pub fn has_git(&self) -> bool {
        self.key != self.root
    }

    /// The repository's other working trees, as they are now. Each must point back at it, so that
    /// a file inside the project cannot claim a folder outside.
    pub fn worktrees(&self) -> Vec<PathBuf> {
        let linked = fs::read_dir(self.key.join("worktrees"))
            .into_iter()
            .flatten()
            .flatten();
        linked
            .filter_map(|entry| pointer(&entry.path(), "gitdir", ""))
            .chain([self.key.clone()])
            .filter_map(|dot_git| dot_git.parent().map(Path::to_owned))
            .filter(|tree| !self.root.starts_with(tree) && !self.places.home.starts_with(tree))
            .filter(|tree| common_directory(tree).as_ref() == Some(&self.key))
            .collect()
    }

    /// Whether a canonical path is in the project or one of its worktrees.
    pub fn contains(&self, path: &Path) -> bool {
        path.starts_with(&self.root) || self.worktrees().iter().any(|tree| path.starts_with(tree))
    }

    /// The canonical path, if the core may write there.
    pub fn write_gate(&self, path: &Path) -> Result<PathBuf, GateError> {
        let real = self.resolved(path)?;
        if self.contains(&real) {
            Ok(real)
        } else {
            Err(GateError::OutsideProject(real))
        }
    }

    /// The canonical path, if a link may open it.
    pub fn open_gate(&self, path: &Path) -> Result<PathBuf, GateError> {
        let real = self.resolved(path)?;
        if real.starts_with(&self.places.home) || self.contains(&real) {
            Ok(real)
        } else {
            Err(GateError::OutsideHome(real))
        }
    }

    /// The folders of a `PATH` in which the project cannot have put a program.
    pub fn program_folders(&self, path: &OsStr) -> Vec<PathBuf> {
        env::split_paths(path)
            .filter(|folder| folder.is_absolute() && self.write_gate(folder).is_err())
            .collect()
    }

    /// The first `git` in such a folder. Without a `PATH`, the system's.
    pub fn git_program(&self, path: Option<&OsStr>) -> Option<PathBuf> {
        let folders = self.program_folders(path.unwrap_or("/usr/bin:/bin".as_ref()));
        let mut files = folders.iter().map(|folder| {
            folder
                .join("git")
                .with_extension(env::consts::EXE_EXTENSION)
        });
        files.find(|file| file.is_file())
    }

    fn resolved(&self, path: &Path) -> Result<PathBuf, GateError> {
        canonical(&self.root.join(path)).map_err(|source| GateError::Unresolved {
            path: path.to_owned(),
            source,
        })
    }
}

/// Where git keeps the `HEAD` of the working tree at `tree`.
pub fn git_directory(tree: &Path) -> Option<PathBuf> {
    let dot_git = tree.join(".git");
    pointer(tree, ".git", "gitdir:").or_else(|| dot_git.is_dir().then_some(dot_git))
}

/// Git's common directory for the working tree at `tree`. A `.git` file counts only if the
/// repository that it names knows this tree: else a download could borrow another project's grants.
fn common_directory(tree: &Path) -> Option<PathBuf> {
    let dot_git = tree.join(".git");
    let kind = fs::symlink_metadata(&dot_git).ok()?;
    if kind.is_dir() {
        return Some(dot_git);
    }
    let shared = || {
        let private = pointer(tree, ".git", "gitdir:")?;
        let common = pointer(&private, "commondir", "")?;
        (private.starts_with(&common) && pointer(&private, "gitdir", "")? == dot_git)
            .then_some(common)
    };
    shared().or(Some(dot_git))
}

/// The canonical path that the small file `folder/name` holds after `prefix`.
fn pointer(folder: &Path, name: &str, prefix: &str) -> Option<PathBuf> {
    let file = folder.join(name);
    fs::metadata(&file)
        .ok()
        .filter(|found| found.is_file() && found.len() < 8192)?;
    let text = fs::read_to_string(file).ok()?;
    dunce::canonicalize(folder.join(text.strip_prefix(prefix)?.trim())).ok()
}

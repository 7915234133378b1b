//! The project, and the gates that a path must pass to be opened or written.

use std::{
    env,
    ffi::OsStr,
    io,
    path::{Path, PathBuf},
};

use crate::{Places, canonical, git};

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
        let top = git::top(&root).filter(|top| !places.home.starts_with(top));
        let key = top.map_or_else(|| root.clone(), Self::key_of);
        Ok(Self { root, key, places })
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

    fn resolved(&self, path: &Path) -> Result<PathBuf, GateError> {
        canonical(&self.root.join(path)).map_err(|source| GateError::Unresolved {
            path: path.to_owned(),
            source,
        })
    }
}

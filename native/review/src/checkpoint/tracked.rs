//! The ignored files that count like any other: those that git tracks, and the project's worktrees.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use countersign_paths::{Project, git::Git};

const QUERY: [&str; 5] = [
    "ls-files",
    "-z",
    "--cached",
    "--ignored",
    "--exclude-standard",
];

#[derive(Default)]
pub(super) struct Exempt {
    /// With their folders.
    paths: HashSet<PathBuf>,
    /// The working trees about which git has been asked.
    asked: HashSet<PathBuf>,
}

impl Exempt {
    pub fn with_worktrees(worktrees: &[PathBuf]) -> Self {
        let folders = worktrees.iter().flat_map(|tree| tree.ancestors());
        Self {
            paths: folders.map(Path::to_owned).collect(),
            asked: HashSet::new(),
        }
    }

    /// Asks git, once, which ignored files it tracks below `folder`. Without its answer, none.
    pub fn ask(&mut self, project: &Project, folder: &Path) {
        if !self.asked.insert(folder.to_owned()) {
            return;
        }
        let Some(names) = Git::new(project, folder).query(&QUERY) else {
            return tracing::warn!("git did not list the ignored files that it tracks");
        };
        let paths = names
            .split_terminator('\0')
            .flat_map(|name| Path::new(name).ancestors());
        self.paths.extend(paths.map(|path| folder.join(path)));
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.paths.contains(path)
    }
}

//! Which files a command's checkpoints cover: not git's own, not those it ignores, no credentials.

use std::{
    collections::{HashMap, HashSet},
    fs::{self, FileType},
    path::{Path, PathBuf},
    rc::Rc,
};

use countersign_paths::Project;
use ignore::{
    Match,
    gitignore::{Gitignore, GitignoreBuilder},
};

use super::IsCredential;
use crate::disk::STAGED;

pub(super) const IGNORE_FILE: &str = ".gitignore";

/// The patterns that hold in one folder.
struct Rules {
    /// The nearest first, as git ranks them.
    files: Vec<Rc<Gitignore>>,
    /// The folder is ignored itself, and walked only for what is exempt in it.
    ignored: bool,
}

impl Rules {
    fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let mut verdicts = self.files.iter().map(|file| file.matched(path, is_folder));
        self.ignored
            || verdicts
                .find(|verdict| !verdict.is_none())
                .as_ref()
                .is_some_and(Match::is_ignore)
    }
}

/// Reads each ignore file once, so it serves for one walk.
pub(super) struct Coverage<'a> {
    project: &'a Project,
    is_credential: &'a IsCredential,
    exempt: &'a HashSet<PathBuf>,
    rules: HashMap<PathBuf, Rc<Rules>>,
}

impl<'a> Coverage<'a> {
    pub fn new(
        project: &'a Project,
        is_credential: &'a IsCredential,
        exempt: &'a HashSet<PathBuf>,
    ) -> Self {
        Self {
            project,
            is_credential,
            exempt,
            rules: HashMap::new(),
        }
    }

    pub fn covers(&mut self, path: &Path, kind: FileType) -> bool {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return false;
        };
        (kind.is_file() || kind.is_dir() || kind.is_symlink())
            && name != ".git"
            && name != STAGED
            && path != self.project.places.data
            && (self.exempt.contains(path) || !self.rules(folder).ignores(path, kind.is_dir()))
            // A folder may be named like a credential and hold none: `.env` is often a virtual environment.
            && (kind.is_dir() || !(self.is_credential)(path))
    }

    fn rules(&mut self, folder: &Path) -> Rc<Rules> {
        if let Some(rules) = self.rules.get(folder) {
            return rules.clone();
        }
        let project = self.project;
        let is_top = folder.join(".git").exists() || (folder == project.root && !project.has_git());
        let mut files = Vec::from_iter(read(folder, &folder.join(IGNORE_FILE)));
        let mut ignored = false;
        match folder.parent().filter(|_| !is_top) {
            Some(parent) => {
                let above = self.rules(parent);
                ignored = !project.root.starts_with(folder) && above.ignores(folder, true);
                files.extend(above.files.iter().cloned());
            }
            None => {
                let git = if project.root.starts_with(folder) {
                    project.key.clone()
                } else {
                    folder.join(".git")
                };
                files.extend(read(folder, &git.join("info/exclude")));
                files.push(Rc::new(GitignoreBuilder::new(folder).build_global().0));
            }
        }
        let rules = Rc::new(Rules { files, ignored });
        self.rules.insert(folder.to_owned(), rules.clone());
        rules
    }
}

/// As git does, this passes over a bad pattern, and over an ignore file that is a link.
fn read(folder: &Path, file: &Path) -> Option<Rc<Gitignore>> {
    fs::symlink_metadata(file)
        .ok()
        .filter(fs::Metadata::is_file)?;
    let mut builder = GitignoreBuilder::new(folder);
    for line in String::from_utf8_lossy(&fs::read(file).ok()?)
        .trim_start_matches('\u{feff}')
        .lines()
    {
        let _ = builder.add_line(None, line);
    }
    builder.build().ok().map(Rc::new)
}

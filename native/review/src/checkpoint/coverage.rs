//! Which files a command's checkpoints cover, and which of those git ignores.

use std::{
    cell::OnceCell,
    collections::HashMap,
    fs::{self, FileType},
    path::{Path, PathBuf},
    rc::Rc,
};

use countersign_paths::{
    Project, copies,
    git::{self, DOT_GIT, Repository},
};
use ignore::{
    Match,
    gitignore::{Gitignore, GitignoreBuilder},
};

use super::tracked::Exempt;
use crate::disk::STAGED;

pub(super) const IGNORE_FILE: &str = ".gitignore";
/// No file is named so. A folder in which this is ignored has a pattern for all of its files.
const ANY_NAME: &str = "\u{1}";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cover {
    Plain,
    /// Covered, although git ignores it.
    Ignored,
    /// Not covered, since a tool would make it again.
    Rebuilt,
    None,
}

/// The patterns that hold in one folder.
struct Rules {
    /// The nearest first, as git ranks them.
    files: Vec<Rc<Gitignore>>,
    /// The folder is ignored itself.
    ignored: bool,
    /// Where to ask git what it tracks here.
    repository: Option<PathBuf>,
    /// Whether the ignored files here are few enough to have copies.
    fits: OnceCell<bool>,
    /// Whether this is, or lies in, an ignored folder that a tool has made.
    is_rebuilt: OnceCell<bool>,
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
    exempt: &'a mut Exempt,
    rules: HashMap<PathBuf, Rc<Rules>>,
}

impl<'a> Coverage<'a> {
    pub fn new(project: &'a Project, exempt: &'a mut Exempt) -> Self {
        Self {
            project,
            exempt,
            rules: HashMap::new(),
        }
    }

    pub fn of(&mut self, path: &Path, kind: FileType) -> Cover {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return Cover::None;
        };
        let is_special = !(kind.is_file() || kind.is_dir() || kind.is_symlink());
        // The file that ties a submodule or a worktree to its repository is needed to bring that back.
        if name == DOT_GIT && kind.is_file() {
            return Cover::Ignored;
        }
        if is_special || name == DOT_GIT || name == STAGED || path == self.project.places.data {
            return Cover::None;
        }
        let rules = self.rules(folder);
        if !rules.ignores(path, kind.is_dir()) {
            return Cover::Plain;
        }
        if let Some(repository) = &rules.repository {
            self.exempt.ask(self.project, repository);
        }
        if self.exempt.contains(path) {
            Cover::Plain
        } else if self.is_rebuilt(folder) || copies::is_made_by_tool(path, kind.is_dir()) {
            Cover::Rebuilt
        } else if self.fits(if kind.is_dir() { path } else { folder }) {
            Cover::Ignored
        } else {
            Cover::None
        }
    }

    /// A source folder such as `src/bin` makes no build output of what is ignored in it.
    fn is_rebuilt(&mut self, folder: &Path) -> bool {
        let (rules, is_ignored) = (self.rules(folder), self.ignores_all_in(folder));
        *rules.is_rebuilt.get_or_init(|| {
            is_ignored
                && (copies::is_made_by_tool(folder, true)
                    || folder
                        .parent()
                        .is_some_and(|parent| self.is_rebuilt(parent)))
        })
    }

    fn ignores_all_in(&mut self, folder: &Path) -> bool {
        folder != self.project.root && self.rules(folder).ignores(&folder.join(ANY_NAME), false)
    }

    /// False in and below a folder that is ignored as a whole and holds too much.
    fn fits(&mut self, folder: &Path) -> bool {
        let (rules, is_ignored) = (self.rules(folder), self.ignores_all_in(folder));
        *rules.fits.get_or_init(|| {
            !is_ignored
                || (folder.parent().is_none_or(|parent| self.fits(parent)) && copies::fits(folder))
        })
    }

    fn rules(&mut self, folder: &Path) -> Rc<Rules> {
        if let Some(rules) = self.rules.get(folder) {
            return rules.clone();
        }
        let project = self.project;
        let is_inside = !project.root.starts_with(folder);
        let has_git = git::is_top(folder);
        let is_top = has_git || (folder == project.root && !project.has_git());
        let above = folder
            .parent()
            .filter(|_| is_inside || !is_top)
            .map(|parent| self.rules(parent));
        // A repository in an ignored folder is ignored with it, unless it is a worktree or a submodule.
        let ignored = is_inside
            && above
                .as_ref()
                .is_some_and(|above| above.ignores(folder, true))
            && !(has_git && self.exempt.contains(folder));
        let mut files = Vec::from_iter(read(folder, &folder.join(IGNORE_FILE)));
        let repository = match above.filter(|_| !is_top) {
            Some(above) => {
                files.extend(above.files.iter().cloned());
                above.repository.clone()
            }
            None => {
                let asked = if is_inside { folder } else { &project.root };
                let exclude = Repository::at(folder).map(|found| found.exclude_file());
                files.extend(exclude.and_then(|exclude| read(folder, &exclude)));
                files.push(Rc::new(GitignoreBuilder::new(folder).build_global().0));
                (has_git && !ignored).then(|| asked.to_owned())
            }
        };
        let rules = Rc::new(Rules {
            files,
            ignored,
            repository,
            fits: OnceCell::new(),
            is_rebuilt: OnceCell::new(),
        });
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

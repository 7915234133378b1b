//! What can be deleted without loss.

use std::path::{Path, PathBuf};

use countersign_paths::copies::{is_among, is_build_name};

use crate::{
    disk::{Disk, Made, Visit, Zone},
    facts::Kind,
    text::{SOME, UNKNOWN, file_name},
};

/// A folder of more files is no scratch work.
const MAX_SCRATCH: usize = 500;
const BYPRODUCTS: &str = "*.lock *-lock.json *-lock.yaml *.lockb *.log *.tmp *.tgz *.pid";

/// Whether this has the name of a file that a tool writes anew.
pub(crate) fn is_byproduct(path: &Path) -> bool {
    is_among(BYPRODUCTS, &file_name(path))
}

/// Whether a build may make something of this name.
pub(crate) fn is_built(path: &Path) -> bool {
    is_build_name(&file_name(path))
}

/// Whether no part of the path could be any text at all.
pub(crate) fn is_known(path: &Path) -> bool {
    !path.to_string_lossy().contains(UNKNOWN)
}

/// Whether a part of some name in the path is not known.
pub(crate) fn is_vague(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().contains(&(SOME as u8))
}

impl Disk<'_> {
    pub(super) fn has_build_name(&self, real: &Path) -> bool {
        self.build_folders(real).next().is_some()
    }

    /// Those of `real` and the folders above it, within the project, that have a name of build output.
    fn build_folders<'s>(&'s self, real: &'s Path) -> impl Iterator<Item = &'s Path> {
        let is_inside = |path: &&Path| !self.roots().any(|root| root.starts_with(path));
        let inside = real.ancestors().take_while(is_inside);
        inside.filter(|path| is_built(path))
    }

    /// Whether undo keeps no copy of what is here, because tools write it anew or it is git's own.
    pub fn is_without_copy(&self, real: &Path) -> bool {
        let is_ignored =
            |folder: &Path| self.facts.kind(folder).is_some() && self.is_ignored(folder);
        countersign_paths::git::is_internal(real) || self.build_folders(real).any(is_ignored)
    }

    /// For a folder, all in it counts but what running the conversation's own files leaves behind.
    fn is_made_by_conversation(&self, real: &Path) -> bool {
        let Some(conversation) = self.conversation else {
            return false;
        };
        let mut files = Vec::new();
        let is_whole = match self.facts.kind(real) {
            Some(Kind::Folder) => self.walk(real, false, &mut |relative, kind| {
                let path = real.join(relative);

                if files.len() > MAX_SCRATCH
                    || relative.ends_with("__pycache__")
                    || is_built(relative) && self.is_ignored(&path)
                {
                    return Visit::Skip;
                }
                if kind != Kind::Folder {
                    files.push(path);
                }
                Visit::Enter
            }),
            Some(_) => {
                files.push(real.to_owned());
                true
            }
            None => false,
        };
        is_whole && (1..=MAX_SCRATCH).contains(&files.len()) && conversation.has_made(&files)
    }

    /// Whether deleting this loses nothing: it is absent, a temp file, build output, or what the command or
    /// its conversation made.
    pub fn is_disposable(&self, real: &Path) -> bool {
        let moved = |(path, made): (&PathBuf, &Made)| {
            *made == Made::Moved && (path.starts_with(real) || real.starts_with(path))
        };
        if self.has_moved && self.made.iter().any(moved) {
            return false;
        }
        let places = &self.project.places;
        match self.zone(real) {
            Zone::Device => true,
            Zone::Temp => {
                let mut own = self.roots().chain([&places.home]);
                !self.is_temp_root(real) && !own.any(|root| root.starts_with(real))
            }
            _ if real.ancestors().any(|path| self.made.contains_key(path)) => true,
            Zone::Project
                if !self.has_moved && !is_vague(real) && self.facts.kind(real).is_none() =>
            {
                true
            }
            Zone::Project if !self.has_moved && self.is_made_by_conversation(real) => true,
            Zone::Project => {
                let mut folders = self.build_folders(real);
                // Where a name is not known, the folder that holds it must be disposable as a whole.
                match is_vague(real) {
                    true => folders.any(|folder| is_vague(folder) || self.is_ignored(folder)),
                    false => {
                        folders.next().is_some() && (!self.exists(real) || self.is_ignored(real))
                    }
                }
            }
            _ => false,
        }
    }
}

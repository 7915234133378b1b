//! Writes settings files for a command, to which they stay closed.
//!
//! Git reads back what it writes, so its changes land at once, and are checked afterwards. Those of a
//! hook installer are kept aside until they are approved.

use std::{
    collections::BTreeMap,
    fs::{self, File, Permissions},
    io::{self, Seek, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use countersign_paths::git;
use rustix::{
    fs::{MemfdFlags, OFlags},
    io::Errno,
};

use super::spot::{self, Spot};
use crate::{Content, FileChange, platform::journal::calls::Call};

const USUAL_MODE: u32 = 0o666;

#[derive(Default)]
pub struct SettingsFiles {
    by_git: BTreeMap<PathBuf, Original>,
    /// The new content of each, or nothing if it is removed.
    aside: BTreeMap<PathBuf, Option<File>>,
    /// What git had written, where that has been put back while the command ran.
    withdrawn: BTreeMap<PathBuf, Content>,
    /// The files that the last look has found in doubt. One may be half written, so they go at the next.
    pub doubted: Vec<PathBuf>,
}

struct Original {
    content: Content,
    mode: u32,
    /// The top of its working tree.
    tree: Option<PathBuf>,
}

fn mode_of(path: &Path) -> u32 {
    let file = fs::symlink_metadata(path)
        .ok()
        .filter(fs::Metadata::is_file);
    file.map_or(USUAL_MODE, |file| file.permissions().mode())
}

/// Makes a call in the caller's place. Gives the file, if it opens one.
pub fn perform(call: &Call) -> io::Result<Option<File>> {
    let spot = Spot::at(&call.target().path)?;
    match call {
        Call::Open { flags, mode, .. } => {
            let passed =
                OFlags::ACCMODE | OFlags::CREATE | OFlags::EXCL | OFlags::TRUNC | OFlags::APPEND;
            let flags = OFlags::from_bits_retain(flags.cast_unsigned()) & passed;
            return spot.open(flags, *mode).map(Some);
        }
        Call::Chmod { mode, .. } => {
            (spot.open(OFlags::RDONLY, 0)?).set_permissions(Permissions::from_mode(mode & 0o777))
        }
        Call::Remove { is_folder, .. } => spot.remove(*is_folder),
        Call::MakeFolder(_) => spot.make_folder(),
        Call::Symlink { text, .. } => spot.make_link(text.as_os_str()),
        _ => Err(Errno::ROFS.into()),
    }
    .map(|()| None)
}

impl SettingsFiles {
    /// Notes what a file holds before git changes it.
    pub fn keep(&mut self, path: &Path) -> io::Result<()> {
        self.withdrawn.remove(path);
        if !self.by_git.contains_key(path) {
            let original = Original {
                content: spot::read(path)?,
                mode: mode_of(path),
                tree: path.parent().and_then(git::top).map(Path::to_owned),
            };
            self.by_git.insert(path.to_owned(), original);
        }
        Ok(())
    }

    /// Like [`perform`], but changes no file yet.
    pub fn set_aside(&mut self, call: &Call) -> io::Result<Option<File>> {
        let path = &call.target().path;
        let start = |mode: u32, keeps_content: bool| {
            let mut file = File::from(rustix::fs::memfd_create("hook", MemfdFlags::CLOEXEC)?);
            let mut mode = mode;
            if let Content::File { bytes, .. } = spot::read(path)? {
                mode = mode_of(path);
                file.write_all(if keeps_content { &bytes } else { &[] })?;
            }
            file.set_permissions(Permissions::from_mode(mode & 0o777))?;
            io::Result::Ok(file)
        };
        match call {
            Call::Open { flags, mode, .. } => {
                let mut file = start(*mode, flags & libc::O_TRUNC == 0)?;
                if flags & libc::O_APPEND == 0 {
                    file.rewind()?;
                }
                self.aside.insert(path.clone(), Some(file.try_clone()?));
                return Ok(Some(file));
            }
            Call::Chmod { mode, .. } => {
                let known = self.aside.remove(path).flatten();
                let file = known.map_or_else(|| start(*mode, true), Ok)?;
                file.set_permissions(Permissions::from_mode(mode & 0o777))?;
                self.aside.insert(path.clone(), Some(file));
            }
            Call::Remove {
                is_folder: false, ..
            } => drop(self.aside.insert(path.clone(), None)),
            Call::MakeFolder(_) => return perform(call),
            _ => return Err(Errno::ROFS.into()),
        }
        Ok(None)
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.by_git.keys().chain(self.aside.keys())
    }

    /// What git has changed, and is on disk now.
    pub fn changed_by_git(&self) -> Vec<FileChange> {
        let change = |(path, original): (&PathBuf, &Original)| {
            // What cannot be read is no content that a commit vouches for.
            let after = spot::read(path).unwrap_or(Content::Link(PathBuf::new()));
            let is_worktree_gone = git::is_internal(path)
                || original
                    .tree
                    .as_deref()
                    .is_some_and(|tree| !git::is_top(tree));
            (after != original.content && !(after == Content::Absent && is_worktree_gone)).then(
                || FileChange {
                    path: path.clone(),
                    before: original.content.clone(),
                    after,
                },
            )
        };
        self.by_git.iter().filter_map(change).collect()
    }

    /// Gives the paths for which it has failed.
    pub fn put_back(&mut self, changes: &[FileChange]) -> Vec<PathBuf> {
        let written = changes.iter().map(|it| (it.path.clone(), it.after.clone()));
        self.withdrawn.extend(written);
        self.write(changes, |change| &change.before)
    }

    pub fn write(
        &self,
        changes: &[FileChange],
        content: fn(&FileChange) -> &Content,
    ) -> Vec<PathBuf> {
        let mode = |path| {
            self.by_git
                .get(path)
                .map_or_else(|| mode_of(path), |original| original.mode)
        };
        let files: Vec<_> = changes
            .iter()
            .map(|it| (it.path.as_path(), content(it), mode(&it.path)))
            .collect();
        spot::write(files.into_iter())
            .into_iter()
            .map(Path::to_owned)
            .collect()
    }

    /// What has been put back, and then what was kept aside, where either differs from the disk.
    pub fn proposed(&mut self) -> (Vec<FileChange>, Vec<FileChange>) {
        let change = |(path, after): (PathBuf, Content)| {
            let before = spot::read(&path).ok()?;
            (before != after).then_some(FileChange {
                path,
                before,
                after,
            })
        };
        let content = |(path, file): (&PathBuf, &mut Option<File>)| {
            let read = |file: &mut File| file.rewind().and_then(|()| spot::content_of(file)).ok();
            Some((
                path.clone(),
                file.as_mut().map_or(Some(Content::Absent), read)?,
            ))
        };
        let withdrawn = std::mem::take(&mut self.withdrawn).into_iter();
        let aside = self.aside.iter_mut().filter_map(content);
        (
            withdrawn.filter_map(change).collect(),
            aside.filter_map(change).collect(),
        )
    }
}

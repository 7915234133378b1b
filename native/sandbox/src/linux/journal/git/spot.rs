//! A real path on which the core acts for a command. No link is followed on the way, since the
//! command could have put one there a moment ago.

use std::{
    ffi::{OsStr, OsString},
    fs::File,
    io::{self, Read, Write},
    os::{
        fd::OwnedFd,
        unix::{ffi::OsStringExt, fs::PermissionsExt},
    },
    path::Path,
};

use rustix::{
    fs::{AtFlags, CWD, FileType, Mode, OFlags, ResolveFlags},
    io::Errno,
};

use crate::Content;

/// More than any settings file holds.
const LARGEST: u64 = 64 << 20;

pub struct Spot {
    folder: OwnedFd,
    name: OsString,
}

impl Spot {
    pub fn at(path: &Path) -> io::Result<Self> {
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        Ok(Self {
            folder: rustix::fs::openat2(
                CWD,
                folder,
                flags,
                Mode::empty(),
                ResolveFlags::NO_SYMLINKS,
            )?,
            name: name.to_owned(),
        })
    }

    fn with_folders(path: &Path) -> io::Result<Self> {
        match (Self::at(path), path.parent()) {
            (Err(error), Some(folder)) if error.kind() == io::ErrorKind::NotFound => {
                Self::with_folders(folder)?.make_folder()?;
                Self::at(path)
            }
            (found, _) => found,
        }
    }

    fn kind(&self) -> Option<FileType> {
        let found = rustix::fs::statat(&self.folder, &self.name, AtFlags::SYMLINK_NOFOLLOW);
        found
            .ok()
            .map(|found| FileType::from_raw_mode(found.st_mode))
    }

    /// Only ever a regular file.
    pub fn open(&self, flags: OFlags, mode: u32) -> io::Result<File> {
        let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC | OFlags::NONBLOCK;
        let mode = Mode::from_raw_mode(mode & 0o777);
        let file = File::from(rustix::fs::openat(&self.folder, &self.name, flags, mode)?);
        match file.metadata()?.is_file() {
            true => Ok(file),
            false => Err(Errno::ROFS.into()),
        }
    }

    pub fn make_folder(&self) -> io::Result<()> {
        Ok(rustix::fs::mkdirat(
            &self.folder,
            &self.name,
            Mode::from_raw_mode(0o777),
        )?)
    }

    pub fn make_link(&self, target: &OsStr) -> io::Result<()> {
        Ok(rustix::fs::symlinkat(target, &self.folder, &self.name)?)
    }

    pub fn remove(&self, is_folder: bool) -> io::Result<()> {
        let flags = if is_folder {
            AtFlags::REMOVEDIR
        } else {
            AtFlags::empty()
        };
        Ok(rustix::fs::unlinkat(&self.folder, &self.name, flags)?)
    }
}

pub fn read(path: &Path) -> io::Result<Content> {
    let Ok(spot) = Spot::at(path) else {
        return Ok(Content::Absent);
    };
    match spot.kind() {
        None | Some(FileType::Directory) => Ok(Content::Absent),
        Some(FileType::Symlink) => {
            let target = rustix::fs::readlinkat(&spot.folder, &spot.name, Vec::new())?;
            Ok(Content::Link(
                OsString::from_vec(target.into_bytes()).into(),
            ))
        }
        Some(_) => content_of(&spot.open(OFlags::RDONLY, 0)?),
    }
}

/// From its position on.
pub fn content_of(file: &File) -> io::Result<Content> {
    let mut bytes = Vec::new();
    if file.take(LARGEST).read_to_end(&mut bytes)? as u64 == LARGEST {
        return Err(Errno::FBIG.into());
    }
    let is_executable = file.metadata()?.permissions().mode() & 0o100 != 0;
    Ok(Content::File {
        bytes,
        is_executable,
    })
}

/// Gives each path its content, as a new file. `mode` is what a file's permissions may be at most.
/// Gives the paths for which that failed.
pub fn write<'a>(
    files: impl DoubleEndedIterator<Item = (&'a Path, &'a Content, u32)> + Clone,
) -> Vec<&'a Path> {
    // First, so that a link is gone before a folder is made in its place, and the other way round.
    for spot in files.clone().rev().flat_map(|(path, ..)| Spot::at(path)) {
        drop(spot.remove(spot.kind() == Some(FileType::Directory)));
    }
    let make = |path, content: &Content, mode: u32| match content {
        Content::Absent => read(path).and_then(|left| match left {
            Content::Absent => Ok(()),
            _ => Err(Errno::EXIST.into()),
        }),
        Content::Link(target) => Spot::with_folders(path)?.make_link(target.as_os_str()),
        Content::File {
            bytes,
            is_executable,
        } => {
            let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
            let mode = if *is_executable {
                mode | (mode & 0o444) >> 2
            } else {
                mode & 0o666
            };
            Spot::with_folders(path)?
                .open(flags, mode)?
                .write_all(bytes)
        }
    };
    let failed = files.filter(|(path, content, mode)| make(path, content, *mode).is_err());
    failed.map(|(path, ..)| path).collect()
}

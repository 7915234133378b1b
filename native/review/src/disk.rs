//! What is at a path right now. No function here follows a link at the path itself.

use std::{
    fs::{self, Metadata},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use countersign_paths::canonical;
use countersign_store::{Content, Stamp, State, timestamp};

/// The name under which an undo prepares a file beside its place.
pub(crate) const STAGED: &str = ".countersign-undo";
/// How far the times of files can lag behind the clock, in nanoseconds: on a file system that keeps
/// fractions of a second, and on one that does not.
pub(crate) const FINE_TICK: i64 = 30_000_000;
const COARSE_TICK: i64 = 2_000_000_000;

/// The canonical path of the entry itself: a link is not followed, since it may be what changed.
pub fn located(path: &Path) -> io::Result<PathBuf> {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => Ok(canonical(folder)?.join(name)),
        _ => canonical(path),
    }
}

/// None if nothing is there.
pub(crate) fn metadata(path: &Path) -> io::Result<Option<Metadata>> {
    match fs::symlink_metadata(path) {
        Err(error) if is_absent(&error) => Ok(None),
        other => other.map(Some),
    }
}

pub(crate) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// `content` is asked only of a regular file.
pub(crate) fn state<E>(
    path: &Path,
    found: Option<&Metadata>,
    content: impl FnOnce(Stamp) -> Result<Content, E>,
) -> Result<State, E> {
    let Some(found) = found else {
        return Ok(State::Absent);
    };
    let stamp = stamp(found);
    let mode = stamp.mode & 0o7777;
    Ok(if found.is_file() {
        State::File {
            mode,
            size: stamp.size,
            content: content(stamp)?,
        }
    } else if found.is_dir() {
        State::Folder { mode }
    } else {
        fs::read_link(path).map_or(State::Uncovered, |target| State::Link {
            target: target.into(),
        })
    })
}

pub(crate) fn full_stamp(found: &Metadata) -> Stamp {
    Stamp {
        size: found.len(),
        modified: found.modified().map_or(0, timestamp),
        ..system::stamp(found)
    }
}

/// Whether a write after `time` could still leave this stamp as it is.
pub(crate) fn is_recent(stamp: Stamp, time: i64) -> bool {
    let is_coarse = stamp.changed % 1_000_000_000 == 0;
    time - stamp.changed < if is_coarse { COARSE_TICK } else { FINE_TICK }
}

/// A folder's stamp leaves out what changes with its entries.
pub(crate) fn stamp(found: &Metadata) -> Stamp {
    let stamp = full_stamp(found);
    if found.is_dir() {
        Stamp {
            inode: stamp.inode,
            mode: stamp.mode,
            ..Stamp::default()
        }
    } else {
        stamp
    }
}

pub(crate) fn is_folder(stamp: Stamp) -> bool {
    stamp.mode & 0o170_000 == 0o040_000
}

pub(crate) fn is_file_or_folder(stamp: Stamp) -> bool {
    // On Windows, a file's stamp has no kind.
    matches!(stamp.mode & 0o170_000, 0 | 0o100_000 | 0o040_000)
}

pub(crate) use system::{has_other_names, keep_owner, link, set_mode};

#[cfg(unix)]
mod system {
    use std::{
        ffi::OsStr,
        fs::{self, File, Metadata, Permissions},
        io,
        os::unix::fs::{MetadataExt, PermissionsExt, fchown, symlink},
        path::Path,
    };

    use countersign_store::Stamp;

    pub fn stamp(found: &Metadata) -> Stamp {
        let changed = found
            .ctime()
            .saturating_mul(1_000_000_000)
            .saturating_add(found.ctime_nsec());
        Stamp {
            inode: found.ino(),
            mode: found.mode(),
            changed,
            ..Stamp::default()
        }
    }

    pub fn has_other_names(found: &Metadata) -> bool {
        found.is_file() && found.nlink() > 1
    }

    pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
        fs::set_permissions(path, Permissions::from_mode(mode))
    }

    /// Only root may give a file away, so for others this keeps at most the group.
    pub fn keep_owner(file: &File, replaced: &Metadata) {
        let _ = fchown(file, Some(replaced.uid()), Some(replaced.gid()));
    }

    pub fn link(target: &OsStr, path: &Path) -> io::Result<()> {
        symlink(target, path)
    }
}

#[cfg(windows)]
mod system {
    use std::{
        ffi::OsStr,
        fs::{self, File, Metadata},
        io,
        os::windows::fs::{MetadataExt, symlink_dir, symlink_file},
        path::Path,
    };

    use countersign_store::{Stamp, timestamp};

    /// Of a mode, Windows has only the right to write.
    pub fn stamp(found: &Metadata) -> Stamp {
        let kind = u32::from(found.is_dir()) << 14 | u32::from(found.is_symlink()) << 13;
        let mode = if found.permissions().readonly() && found.is_file() {
            0o555
        } else {
            0o755
        };
        Stamp {
            mode: kind | mode,
            changed: found.modified().map_or(0, timestamp),
            inode: if found.is_file() { identity(found) } else { 0 },
            ..Stamp::default()
        }
    }

    /// Stands in for a file's number, which the standard library does not give here. It survives a
    /// move but no write, so a file that was moved and changed is kept as one of unknown origin.
    fn identity(found: &Metadata) -> u64 {
        let times = found.creation_time() ^ found.last_write_time().rotate_left(21);
        (times ^ found.file_size().rotate_left(42)) >> 1
    }

    pub fn has_other_names(_: &Metadata) -> bool {
        false
    }

    pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
        let mut permissions = fs::metadata(path)?.permissions();
        permissions.set_readonly(mode & 0o200 == 0);
        fs::set_permissions(path, permissions)
    }

    pub fn keep_owner(_: &File, _: &Metadata) {}

    pub fn link(target: &OsStr, path: &Path) -> io::Result<()> {
        if path.with_file_name(target).is_dir() {
            symlink_dir(target, path)
        } else {
            symlink_file(target, path)
        }
    }
}

//! Closes single paths, in the launcher's own mounts, from which bubblewrap then takes the view.
//!
//! Bubblewrap could do this, but it would create a path that has just gone, and follow one that has
//! just become a link. These mounts only ever take away.

use std::{
    collections::{BTreeMap, HashMap},
    ffi::OsStr,
    fs, io,
    mem::MaybeUninit,
    os::{fd::OwnedFd, unix::ffi::OsStrExt},
    path::{Path, PathBuf},
    thread,
};

use rustix::{
    fs::{CWD, FileType, Mode, inotify},
    mount::{
        MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, mount, mount_change,
        move_mount, open_tree,
    },
};

use super::{stand_ins, sys};
use crate::layout::{Closure, Plan};

/// In the launcher's folder. The view must hold it, although nothing shows in it.
pub const PINS: &str = "pins";
/// Where the view has that folder.
pub const PINS_INSIDE: &str = "/run/countersign";
const NOTHING: &str = "nothing";
const NO_FILE: &str = "no-file";

/// `call` is an empty folder that only this process will mount on. Gives the watch that renews the closures.
pub fn apply(
    plan: &Plan,
    ticket: &str,
    call: &Path,
    stand_ins: PathBuf,
) -> io::Result<Option<OwnedFd>> {
    mount(
        "tmpfs",
        call,
        "tmpfs",
        MountFlags::NOSUID | MountFlags::NODEV,
        None,
    )?;
    let nothing = call.join(NOTHING);
    rustix::fs::mkdir(&nothing, Mode::empty())?;
    rustix::fs::mknodat(
        CWD,
        call.join(NO_FILE),
        FileType::RegularFile,
        Mode::empty(),
        0,
    )?;
    pin(plan, &call.join(PINS), &nothing)?;
    // It tells this command's processes from those of others.
    fs::write(call.join(PINS).join(ticket), "")?;
    let watch = Watch::start(&plan.closures);
    for (path, closure) in &plan.closures {
        close(path, *closure, &nothing, &stand_ins).map_err(|error| {
            io::Error::other(format!("cannot close {}: {error}", path.display()))
        })?;
    }
    // What is mounted from now on also reaches the command.
    mount_change(
        "/",
        MountPropagationFlags::SHARED | MountPropagationFlags::REC,
    )?;
    let Some(watch) = watch else { return Ok(None) };
    let (events, closures) = (watch.events.try_clone()?, plan.closures.clone());
    thread::Builder::new().spawn(move || watch.renew(&closures, &nothing, &stand_ins))?;
    Ok(Some(events))
}

/// Goes on renewing what [`apply`] has closed, in another process with the same mounts.
pub fn keep(plan: &Plan, call: &Path, stand_ins: PathBuf) -> io::Result<()> {
    let watch = Watch::start(&plan.closures).ok_or(io::ErrorKind::QuotaExceeded)?;
    let (closures, nothing) = (plan.closures.clone(), call.join(NOTHING));
    let renew = move || watch.renew(&closures, &nothing, &stand_ins);
    thread::Builder::new().spawn(renew).map(drop)
}

fn close(path: &Path, closure: Closure, nothing: &Path, stand_ins: &Path) -> io::Result<()> {
    let closed = fs::symlink_metadata(path).and_then(|found| match closure {
        Closure::ReadOnly => lay(path, path),
        Closure::Covered | Closure::StandIn(_) if found.is_dir() => lay(nothing, path),
        // A stand-in that is missing must not pass for a path that has gone.
        Closure::StandIn(number) => lay(&stand_ins::file(stand_ins, number), path)
            .or_else(|_| lay(&nothing.with_file_name(NO_FILE), path)),
        // It cannot be opened. One that could would pass for the real file, emptied.
        Closure::Covered => lay(&nothing.with_file_name(NO_FILE), path),
    });
    unless_out_of_reach(closed)
}

/// What has gone, or what even this process may not reach, needs no closing.
fn unless_out_of_reach(result: io::Result<()>) -> io::Result<()> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match result {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(()),
        Err(error) if error.raw_os_error() == Some(libc::EACCES) => Ok(()),
        result => result,
    }
}

/// Mounts a read-only copy of `source` on `target`, and follows no link at either.
fn lay(source: &Path, target: &Path) -> io::Result<()> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_RECURSIVE
        | OpenTreeFlags::AT_SYMLINK_NOFOLLOW;
    let copy = open_tree(CWD, source, flags)?;
    sys::seal(&copy)?;
    Ok(move_mount(
        &copy,
        "",
        CWD,
        target,
        MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH,
    )?)
}

/// A folder cannot be renamed while something is mounted on it, even if that is in another copy of
/// its tree. A mount in the tree itself would also stop renames and hard links into the folder.
fn pin(plan: &Plan, pins: &Path, nothing: &Path) -> io::Result<()> {
    fs::create_dir(pins)?;
    for (number, (place, folders)) in plan.pins().into_iter().enumerate() {
        let copy = pins.join(number.to_string());
        fs::create_dir(&copy)?;
        lay(place, &copy)?;
        for folder in folders
            .into_iter()
            .rev()
            .flat_map(|folder| folder.strip_prefix(place))
        {
            unless_out_of_reach(lay(nothing, &copy.join(folder)))?;
        }
        lay(nothing, &copy)?;
    }
    Ok(())
}

/// A mount falls off a file that something outside replaces, as an editor does when it saves.
struct Watch {
    events: OwnedFd,
    folders: HashMap<i32, PathBuf>,
}

impl Watch {
    fn start(closures: &BTreeMap<PathBuf, Closure>) -> Option<Self> {
        let events = inotify::init(inotify::CreateFlags::CLOEXEC).ok()?;
        let flags = inotify::WatchFlags::CREATE | inotify::WatchFlags::MOVED_TO;
        let watch = |folder: &Path| {
            Some((
                inotify::add_watch(&events, folder, flags).ok()?,
                folder.to_owned(),
            ))
        };
        let folders = closures
            .keys()
            .filter_map(|path| watch(path.parent()?))
            .collect();
        Some(Self { events, folders })
    }

    fn renew(self, closures: &BTreeMap<PathBuf, Closure>, nothing: &Path, stand_ins: &Path) {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(&self.events, &mut buffer);
        while let Ok(event) = reader.next() {
            if let Some((folder, name)) = self.folders.get(&event.wd()).zip(event.file_name())
                && let Some((path, closure)) =
                    closures.get_key_value(&folder.join(OsStr::from_bytes(name.to_bytes())))
            {
                drop(close(path, *closure, nothing, stand_ins));
            }
        }
    }
}

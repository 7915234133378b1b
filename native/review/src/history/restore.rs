//! Carries a plan out. This is the only code that writes in the project.
//!
//! Each file is prepared beside its place and renamed into it, so a kill leaves it whole, old or new.
//! The same undo, run again, finishes the rest.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File, Metadata},
    io,
    path::{Path, PathBuf},
};

use countersign_store::{Content, State};

use super::{UndoError, plan::Move};
use crate::{checkpoint::Context, disk};

/// What a folder's owner needs to fill or empty it.
const OWNER: u32 = 0o700;

pub(super) fn apply(context: &Context, moves: &BTreeMap<PathBuf, Move>) -> Result<(), UndoError> {
    let mut written = BTreeSet::new();
    write_all(context, moves, &mut written).map_err(|(path, source)| UndoError::Unwritable {
        path: path.to_owned(),
        source,
        written: written.into_iter().map(Path::to_owned).collect(),
    })
}

/// Adds to `written` as it goes.
fn write_all<'a>(
    context: &Context,
    moves: &'a BTreeMap<PathBuf, Move>,
    written: &mut BTreeSet<&'a Path>,
) -> Result<(), (&'a Path, io::Error)> {
    let folders: BTreeSet<_> = moves.keys().filter_map(|path| path.parent()).collect();
    for staged in folders.into_iter().map(|folder| folder.join(disk::STAGED)) {
        // What a kill left. Where it cannot be removed, the write that needs its place says so.
        if staged.symlink_metadata().is_ok() {
            drop(gated(context, &staged, || discard(&staged)));
        }
    }
    let (carried, moves): (Vec<_>, Vec<_>) = moves
        .iter()
        .filter(|(_, planned)| planned.current != planned.target)
        .partition(|(_, planned)| planned.is_carried());
    for (path, planned) in &moves {
        if let State::Folder { mode } = planned.current
            && mode & OWNER != OWNER
        {
            gated(context, path, || disk::set_mode(path, mode | OWNER))?;
        }
    }
    for (from, planned) in carried {
        if let (State::Absent, Some(to)) = (&planned.target, &planned.partner) {
            gated(context, to, || {
                to.parent().map_or(Ok(()), fs::create_dir_all)
            })?;
            gated(context, from, || {
                confirm(to, None).and_then(|()| fs::rename(from, to))
            })?;
            written.insert(to);
        }
    }
    for (path, planned) in moves
        .iter()
        .rev()
        .filter(|(_, planned)| must_clear(planned))
    {
        gated(context, path, || clear(path, planned))?;
        written.insert(path);
    }
    for (path, planned) in moves
        .iter()
        .filter(|(_, planned)| planned.target != State::Absent)
    {
        gated(context, path, || put(context, path, planned))?;
        written.insert(path);
    }
    for (path, planned) in moves.iter().rev() {
        if let State::Folder { mode } = planned.target {
            gated(context, path, || disk::set_mode(path, mode))?;
        }
    }
    Ok(())
}

/// Writes only if the way to `path` is still in the project and free of links.
fn gated<'a>(
    context: &Context,
    path: &'a Path,
    write: impl FnOnce() -> io::Result<()>,
) -> Result<(), (&'a Path, io::Error)> {
    let is_direct = |folder: &Path| {
        context
            .project
            .write_gate(folder)
            .is_ok_and(|real| real == folder)
    };
    let written = if path.parent().is_some_and(is_direct) {
        write()
    } else {
        Err(overtaken())
    };
    written.map_err(|source| (path, source))
}

fn overtaken() -> io::Error {
    io::Error::other("it changed while the undo ran")
}

/// A rename can replace a file or link with another, and nothing else.
fn must_clear(planned: &Move) -> bool {
    planned.current != State::Absent
        && (planned.target == State::Absent
            || planned.current.is_folder() != planned.target.is_folder())
}

/// Fails if `path` no longer holds what the plan saw. The time of its last change is left out, since
/// the undo moves that itself when it removes another name of the same file.
fn confirm(path: &Path, planned: Option<&Metadata>) -> io::Result<()> {
    let identity =
        |found: &Metadata| (disk::stamp(found).inode, found.len(), found.modified().ok());
    if disk::metadata(path)?.as_ref().map(identity) == planned.map(identity) {
        Ok(())
    } else {
        Err(overtaken())
    }
}

fn clear(path: &Path, planned: &Move) -> io::Result<()> {
    if planned.current.is_folder() {
        discard(&path.join(disk::STAGED))?;
        fs::remove_dir(path)
    } else {
        confirm(path, planned.found.as_ref())?;
        // To Windows, a link to a folder is a folder.
        fs::remove_file(path).or_else(|error| fs::remove_dir(path).map_err(|_| error))
    }
}

fn put(context: &Context, path: &Path, planned: &Move) -> io::Result<()> {
    let replaced = planned.found.as_ref().filter(|_| !must_clear(planned));
    match (&planned.current, &planned.target) {
        // It may have been made for a file that was renamed into it.
        (_, State::Folder { .. }) if disk::metadata(path)?.is_some_and(|found| found.is_dir()) => {
            return Ok(());
        }
        (State::File { content: old, .. }, State::File { content, mode, .. }) if old == content => {
            return confirm(path, replaced).and_then(|()| disk::set_mode(path, *mode));
        }
        _ => {}
    }
    let staged = path.with_file_name(disk::STAGED);
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    discard(&staged)?;
    stage(context, &staged, &planned.target, replaced)
        .and_then(|()| confirm(path, replaced))
        .and_then(|()| fs::rename(&staged, path))
        .inspect_err(|_| drop(discard(&staged)))
}

fn stage(
    context: &Context,
    staged: &Path,
    target: &State,
    replaced: Option<&Metadata>,
) -> io::Result<()> {
    match target {
        State::File {
            mode,
            content: Content::Kept(hash),
            ..
        } => {
            let file = File::create_new(staged)?;
            // Nobody may read it meanwhile who could not read it afterwards.
            disk::set_mode(staged, mode & 0o777 | 0o600)?;
            context.copy_store.copy_to(hash, &file)?;
            if let Some(replaced) = replaced {
                disk::keep_owner(&file, replaced);
                // Else a power cut could leave neither the old content nor the new.
                file.sync_data()?;
            }
            disk::set_mode(staged, *mode)
        }
        State::Link { target } => disk::link(target, staged),
        State::Folder { mode } => {
            fs::create_dir(staged).and_then(|()| disk::set_mode(staged, mode | OWNER))
        }
        _ => Err(io::Error::other("no copy of it was kept")),
    }
}

/// Removes what a killed undo left.
fn discard(staged: &Path) -> io::Result<()> {
    match disk::metadata(staged)? {
        Some(found) if found.is_dir() => fs::remove_dir(staged),
        Some(_) => fs::remove_file(staged),
        None => Ok(()),
    }
}

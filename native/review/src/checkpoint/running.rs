//! The calls that are running in a project, in any process. Each has a file that it keeps locked, so a
//! crash leaves nothing behind that counts.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use countersign_paths::Lock;
use countersign_store::timestamp;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::{Context, prune::is_older};
use crate::copy_store::entries;

/// A file that nobody has locked may just have been made, until it is this old.
const ABANDONED: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Kind {
    FileTool(OsString),
    Command,
    Background,
    /// A command with a journal, whose own conversation knows what it writes.
    Journaled,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Announced {
    pub conversation: String,
    pub root: OsString,
    pub began: i64,
    pub kind: Kind,
}

/// Tells of a call until it is dropped.
pub(super) struct Announcement {
    file: NamedTempFile,
}

impl Announcement {
    /// The call has ended, but is not on record. The file's date says so, since that takes no space.
    pub fn end(&self) {
        drop(self.file.as_file().set_modified(SystemTime::now()));
    }
}

pub(super) fn announce(context: &Context, began: i64, kind: Kind) -> Option<Announcement> {
    let running = Announced {
        conversation: context.conversation.clone(),
        root: context.project.root.clone().into(),
        began,
        kind,
    };
    let write = || {
        fs::create_dir_all(folder(context))?;
        let mut file = NamedTempFile::new_in(folder(context))?;
        file.write_all(&serde_json::to_vec(&running)?)?;
        file.as_file().lock_shared()?;
        file.as_file().set_modified(UNIX_EPOCH)?;
        io::Result::Ok(Announcement { file })
    };
    write()
        .inspect_err(|error| tracing::warn!(%error, "other conversations will not know of a call"))
        .ok()
}

/// The calls that may have written in this project after `time` and are not on record, this conversation's too.
pub(super) fn since(context: &Context, time: i64) -> Vec<Announced> {
    let read = |file: PathBuf| {
        if let Ok(Some(_unowned)) = Lock::try_exclusive(File::open(&file).ok()?) {
            if is_older(&file, ABANDONED) {
                drop(fs::remove_file(&file));
            }
            return None;
        }
        let ended = timestamp(fs::metadata(&file).ok()?.modified().ok()?);
        if (1..time).contains(&ended) {
            return None;
        }
        serde_json::from_slice::<Announced>(&fs::read(file).ok()?).ok()
    };
    let root = &context.project.root;
    entries(&folder(context))
        .filter_map(read)
        .filter(|call| root.starts_with(&call.root) || Path::new(&call.root).starts_with(root))
        .collect()
}

fn folder(context: &Context) -> PathBuf {
    context.copy_store.folder.join("running")
}

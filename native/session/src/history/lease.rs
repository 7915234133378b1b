//! Keeps two tabs from writing one conversation. The lock ends with its process, however that ends.

use std::{
    fs::{self, File},
    path::PathBuf,
    sync::{Mutex, MutexGuard, PoisonError},
};

use countersign_paths::{Lock, Places};

use super::is_id;

pub struct Lease {
    folder: PathBuf,
    held: Mutex<Option<Held>>,
}

struct Held {
    session: String,
    /// None if no lock could be had.
    _lock: Option<Lock>,
}

impl Lease {
    pub fn new(places: &Places) -> Self {
        Self {
            folder: places.data.join("conversations"),
            held: Mutex::new(None),
        }
    }

    /// Gives up the conversation that was held, for this one. False, with no change, if another tab has it.
    /// Where no lock can be made, as on a full disk, the conversation goes on without one.
    pub fn take(&self, session: &str) -> bool {
        let mut held = self.held();
        if held.as_ref().is_some_and(|held| held.session == session) {
            return true;
        }
        let create = |file| {
            fs::create_dir_all(&self.folder).ok()?;
            File::options().create(true).append(true).open(file).ok()
        };
        let file = self.file(session).and_then(create);
        let lock = match file.map(Lock::try_exclusive) {
            Some(Ok(None)) => return false,
            Some(Ok(lock)) => lock,
            Some(Err(_)) | None => None,
        };
        *held = Some(Held {
            session: session.to_owned(),
            _lock: lock,
        });
        true
    }

    pub fn is_anothers(&self, session: &str) -> bool {
        let is_locked = |file: File| matches!(Lock::try_shared(file), Ok(None));
        self.held()
            .as_ref()
            .is_none_or(|held| held.session != session)
            && self
                .file(session)
                .and_then(|file| File::open(file).ok())
                .is_some_and(is_locked)
    }

    fn file(&self, session: &str) -> Option<PathBuf> {
        is_id(session).then(|| self.folder.join(session).with_extension("lock"))
    }

    fn held(&self) -> MutexGuard<'_, Option<Held>> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

//! Keeps two tabs from writing one conversation. The lock ends with its process, however that ends.

use std::{
    fs::{self, File},
    path::PathBuf,
};

use countersign_paths::{Lock, Places};

use super::is_id;

#[derive(Default)]
pub struct Lease {
    /// Where no lock can be made, as on a full disk, the conversation goes on without one.
    held: Option<(String, Option<Lock>)>,
    /// The last conversation that another tab had.
    refused: Option<String>,
}

impl Lease {
    pub fn held(&self) -> Option<&str> {
        self.held.as_ref().map(|(session, _)| session.as_str())
    }

    /// Gives up the conversation that was held, for this one. False, with no change, if another tab has it.
    pub fn take(&mut self, places: &Places, session: &str) -> bool {
        if self.held() == Some(session) {
            return true;
        }
        let create = |file: PathBuf| {
            fs::create_dir_all(file.parent()?).ok()?;
            File::options().create(true).append(true).open(file).ok()
        };
        let lock = match (file(places, session).and_then(create)).map(Lock::try_exclusive) {
            Some(Ok(None)) => return false,
            Some(Ok(lock)) => lock,
            Some(Err(_)) | None => None,
        };
        self.held = Some((session.to_owned(), lock));
        true
    }

    /// Tries once for each conversation.
    pub fn follow(&mut self, places: &Places, session: &str) {
        if self.refused.as_deref() != Some(session) && !self.take(places, session) {
            self.refused = Some(session.to_owned());
        }
    }
}

pub fn is_taken(places: &Places, session: &str) -> bool {
    let opened = file(places, session).and_then(|file| File::open(file).ok());
    opened.is_some_and(|file| matches!(Lock::try_shared(file), Ok(None)))
}

fn file(places: &Places, session: &str) -> Option<PathBuf> {
    is_id(session).then(|| places.data.join(format!("conversations/{session}.lock")))
}

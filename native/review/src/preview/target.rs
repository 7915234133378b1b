//! The file that a call names, as it was when the call was worked out.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Read},
    path::{Path, PathBuf},
};

use countersign_paths::canonical;

use super::ApprovalError;
use crate::{MAX_TEXT, digest};

pub(super) struct Reading {
    pub hash: String,
    pub size: u64,
    /// All of the content, or of an oversized file its start.
    pub bytes: Vec<u8>,
}

impl Reading {
    /// None if there is no such file.
    pub fn of(path: &Path) -> io::Result<Option<Self>> {
        match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            // Opening a pipe would wait for ever.
            found if !found.as_ref().is_ok_and(fs::Metadata::is_file) => {
                return Err(found
                    .err()
                    .unwrap_or_else(|| io::Error::other("it is not a regular file")));
            }
            _ => {}
        }
        let mut file = File::open(path)?;
        let mut bytes = Vec::new();
        file.by_ref().take(MAX_TEXT).read_to_end(&mut bytes)?;
        let (hash, size) = digest::copy(bytes.as_slice().chain(file), io::sink())?;
        Ok(Some(Self { hash, size, bytes }))
    }
}

/// What an approval is bound to.
#[derive(Clone, Debug)]
pub(super) struct Target {
    /// Absolute, with its links not yet followed.
    pub named: PathBuf,
    pub canonical: PathBuf,
    pub hash: Option<String>,
}

impl Target {
    pub fn recheck(&self) -> Result<(), ApprovalError> {
        let hash = || Reading::of(&self.canonical).map(|found| found.map(|reading| reading.hash));
        let same = canonical(&self.named).is_ok_and(|now| now == self.canonical)
            && hash().is_ok_and(|now| now == self.hash);
        if same {
            Ok(())
        } else {
            Err(ApprovalError::Stale(self.named.clone()))
        }
    }
}

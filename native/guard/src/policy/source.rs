//! The text of the files that a policy comes from.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use countersign_paths::Places;

use super::PolicyError;

const MAX_BYTES: u64 = 8 << 20;
pub(super) const BOM: &str = "\u{feff}";

/// Both files, with LF and no BOM. An absent file is empty.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Sources {
    pub policy: Result<String, PolicyError>,
    pub settings: Result<String, PolicyError>,
}

impl Sources {
    pub fn read(places: &Places) -> Self {
        let read = |path: PathBuf| text_of(&path).map(|text| plain(&text));
        Self {
            policy: read(places.policy_file()),
            settings: read(settings_file(places)),
        }
    }
}

pub(super) fn settings_file(places: &Places) -> PathBuf {
    places.claude.join("settings.json")
}

pub(super) fn plain(text: &str) -> String {
    text.strip_prefix(BOM).unwrap_or(text).replace("\r\n", "\n")
}

/// The file as it is saved, or nothing if it is absent.
pub(super) fn text_of(path: &Path) -> Result<String, PolicyError> {
    let fault = |message: &str| PolicyError::new(path, message);
    match fs::metadata(path) {
        // A link into a dotfiles folder that has moved must not read as "no rules".
        Err(_) if path.is_symlink() => return Err(fault("it is a link that leads nowhere")),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(String::new());
        }
        Err(error) => return Err(PolicyError::new(path, error)),
        Ok(found) if !found.is_file() => return Err(fault("it is not a regular file")),
        Ok(found) if found.len() > MAX_BYTES => return Err(fault("it is larger than 8 MiB")),
        Ok(_) => {}
    }
    String::from_utf8(fs::read(path).map_err(|error| PolicyError::new(path, error))?).map_err(
        |error| {
            fault("this is not UTF-8; save it as UTF-8")
                .at(error.as_bytes(), error.utf8_error().valid_up_to())
        },
    )
}

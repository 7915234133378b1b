//! Where a command runs.

use std::path::{Path, PathBuf};

use countersign_paths::spelling::Spelling;

use crate::text::UNKNOWN;

/// Where a relative path starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Site {
    /// May hold [`UNKNOWN`].
    pub cwd: PathBuf,
    /// On another host or in a container, where only a path's name can be judged.
    pub remote: bool,
}

impl Site {
    pub fn local(cwd: &Path) -> Self {
        Self {
            cwd: cwd.to_owned(),
            remote: false,
        }
    }

    pub fn join(&self, text: &str) -> PathBuf {
        let own = ["/proc/self/cwd", "/proc/\u{1}/cwd"]
            .iter()
            .find_map(|link| Path::new(text).strip_prefix(link).ok());
        match Spelling::parse(text)
            .on_drive_in_git_bash()
            .filter(|_| cfg!(windows))
        {
            _ if text.starts_with(UNKNOWN) => text.into(),
            Some(on_drive) => on_drive.to_string().into(),
            None => self.cwd.join(own.unwrap_or(Path::new(text))),
        }
    }
}

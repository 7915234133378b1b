//! Where a command runs.

use std::path::{Path, PathBuf};

use countersign_paths::spelling::Spelling;

use crate::text::UNKNOWN;

/// Where a relative path starts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Site {
    /// May hold [`UNKNOWN`].
    pub cwd: PathBuf,
    /// On another host or in a container, where only a path's name can be judged.
    pub remote: bool,
    /// In Git Bash, what `/tmp` stands for.
    pub git_bash_temp: Option<Spelling>,
}

impl Site {
    pub fn local(cwd: &Path) -> Self {
        Self {
            cwd: cwd.to_owned(),
            ..Self::default()
        }
    }

    /// The same place for `claude`'s shell, which on Windows is Git Bash.
    pub fn in_shell(self, temp: &Path) -> Self {
        Self {
            git_bash_temp: cfg!(windows).then(|| Spelling::parse(&temp.to_string_lossy())),
            ..self
        }
    }

    pub fn join(&self, text: &str) -> PathBuf {
        let own = ["/proc/self/cwd", "/proc/\u{1}/cwd"]
            .iter()
            .find_map(|link| Path::new(text).strip_prefix(link).ok());
        if text.starts_with(UNKNOWN) {
            return text.into();
        }
        let on_windows = match &self.git_bash_temp {
            _ if !cfg!(windows) || own.is_some() => None,
            Some(temp) => Spelling::parse(text).in_git_bash(temp),
            None => Spelling::parse(text).on_drive_in_git_bash(),
        };
        match on_windows {
            Some(path) => path.to_string().into(),
            None => self.cwd.join(own.unwrap_or(Path::new(text))),
        }
    }
}

//! What the core does for a confined git, so that it works as it does outside. The journal brings
//! the requests; here is what they are judged by.

pub mod config;
pub mod history;
pub mod hooks;
pub mod identity;
pub mod signer;
#[cfg(unix)]
pub mod sources;

use std::path::PathBuf;

/// Husky writes its hooks here at each `npm install`.
pub const INSTALLED_HOOKS: &str = ".husky/_";

/// A change to settings, from which code can later run outside. It waits for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SettingsChange {
    /// Of a repository's configuration. Each setting is written `name = value`.
    Git {
        file: PathBuf,
        removed: Vec<String>,
        added: Vec<String>,
    },
    Files(Vec<FileChange>),
}

impl SettingsChange {
    /// Whether it points git at the folder that husky then fills.
    pub fn installs_hooks(&self) -> bool {
        let setting = format!("core.hookspath = {INSTALLED_HOOKS}");
        matches!(self, Self::Git { added, .. } if added.contains(&setting))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileChange {
    pub path: PathBuf,
    pub before: Content,
    pub after: Content,
}

/// What is at a path, as git sees it: a folder is nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Content {
    Absent,
    File { bytes: Vec<u8>, is_executable: bool },
    Link(PathBuf),
}

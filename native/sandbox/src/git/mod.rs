//! What the core does for a confined git, so that it works as it does outside. The journal brings
//! the requests; here is what they are judged by.

pub mod config;
pub mod history;
pub mod hooks;
pub mod identity;
pub mod signer;

use std::path::PathBuf;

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

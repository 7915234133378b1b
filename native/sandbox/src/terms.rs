//! What the core tells the sandbox, and what the sandbox asks of it.

use std::{
    net::IpAddr,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{Journal, SettingsChange, Write};

/// One allowed command.
#[derive(Clone, Debug)]
pub struct Order {
    /// Names it in a [`Connection`] and for its report.
    pub call: String,
    pub command: String,
    /// Without terms it runs outside.
    pub terms: Option<Terms>,
}

/// What one confined command may do, besides using toolchains and temp.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    pub writes_project: bool,
    /// Before its first change to the user's source it waits for [`Overseer::permits`].
    pub holds_edits: bool,
    pub git: GitUse,
    /// The project's paths in its text. It writes a worktree or an extra root only if it names it or starts in it.
    pub named: Vec<PathBuf>,
    /// What this command alone may read.
    pub reads: Vec<PathBuf>,
    /// Credential and settings files in the project that this command alone may change.
    pub writes: Vec<PathBuf>,
}

/// What holds for every command.
#[derive(Clone, Debug, Default)]
pub struct Standing {
    /// Folders that count as the project.
    pub extra_roots: Vec<PathBuf>,
    /// More that may be read. A credential is open only if it is named itself.
    pub readable: Vec<PathBuf>,
    /// What is closed wherever it lies, but for what is `reopened` below it.
    pub hidden: Vec<PathBuf>,
    pub reopened: Vec<PathBuf>,
    /// What is read-only wherever it lies.
    pub frozen: Vec<PathBuf>,
    /// Variables that no command gets.
    pub unset: Vec<String>,
    /// [`Overseer::sensitivity`] may answer differently than before.
    pub has_new_names: bool,
}

/// A file whose secrets confined commands do not get.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Withheld {
    pub file: PathBuf,
    pub keys: Vec<String>,
    /// It holds a package manager's settings.
    pub is_for_registries: bool,
}

/// What a command does with the repository, if it runs no code but git's and what only reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum GitUse {
    #[default]
    Other,
    Reads,
    Writes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sensitivity {
    /// Neither read nor written. In the project, a stand-in may take its place.
    Credential,
    /// Read, but not written.
    Config,
}

/// Where a host is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    LinkLocal,
    Loopback,
    Private,
    /// Also a name that says nothing about its address.
    Public,
}

/// A connection that would leave the conversation's own network.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Connection {
    pub host: String,
    pub port: u16,
    pub reach: Reach,
    /// Where `host` leads, if that was looked up first and is not public.
    pub address: Option<IpAddr>,
    /// It serves packages, or the user's own settings name it.
    pub is_registry: bool,
    /// The allowed name that led to this address.
    pub name: Option<String>,
    /// The call that connects, and its command, if they can be told.
    pub call: Option<String>,
    pub command: Option<String>,
}

/// The core's side of the sandbox. It is called on the sandbox's own threads.
pub trait Overseer: Send + Sync {
    /// Asked as each command starts.
    fn standing(&self) -> Standing {
        Standing::default()
    }

    /// What the conversation knows to be secret, so that the files are searched only once.
    fn secrets(&self) -> Option<Arc<countersign_secrets::Secrets>> {
        None
    }

    /// By the name alone.
    fn sensitivity(&self, path: &Path) -> Option<Sensitivity>;

    /// Whether the user has closed a credential by a rule of their own. It then has no stand-in.
    fn denies(&self, path: &Path) -> bool;

    /// Of a name or an address as it is written, without a look-up.
    fn reach(&self, host: &str) -> Reach;

    /// May wait for the user.
    fn admits(&self, connection: &Connection) -> bool;

    /// Asked as a confined command starts, where the sandbox [has a journal](crate::Sandbox::has_journal).
    fn journal(&self, _call: &str) -> Option<Arc<dyn Journal>> {
        None
    }

    /// Waits for the user, once for the command. A refusal ends the command.
    fn permits(&self, _call: &str, _write: &Write) -> bool {
        false
    }

    /// Waits for the user. Until they approve, the change has not been made, or has been put back.
    fn approves(&self, _call: &str, _change: &SettingsChange) -> bool {
        false
    }

    /// These settings files have appeared while a confined command ran.
    fn made(&self, _call: &str, _files: Vec<PathBuf>) {}

    /// A confined command has ended. What it has started may go on.
    fn ended(&self, _call: &str, _failed: bool) {}
}

/// Why commands cannot be confined here.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause} {remedy}")]
pub struct Unavailable {
    pub cause: String,
    pub remedy: String,
}

impl Unavailable {
    pub(crate) fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            cause: cause.into(),
            remedy: remedy.into(),
        }
    }
}

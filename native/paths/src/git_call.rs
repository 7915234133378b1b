//! What a command's calls of git would take, as the guard reads them. Nothing else reads git's arguments.

use std::path::PathBuf;

/// The git calls of one command.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GitPlan {
    /// In their order.
    pub calls: Vec<GitCall>,
    /// The files and folders of the project that the command changes before its last commit or push.
    pub written: Vec<PathBuf>,
    /// Before that commit or push, a program runs whose writes are not known.
    pub may_write_more: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitCall {
    /// Where it runs, after `cd` and `-C`.
    pub folder: PathBuf,
    /// From the subcommand on. `None` for a word that is worked out as the command runs.
    pub words: Vec<Option<String>>,
    pub action: GitAction,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GitAction {
    /// `add`, `stage`, `rm` or `mv`.
    Stage {
        /// Empty for the whole tree, which also stands for pathspecs that cannot be known.
        pathspecs: Vec<String>,
        untracked: bool,
        ignored: bool,
    },
    Commit {
        takes: Takes,
        amend: bool,
    },
    Push {
        /// `None` if it is not named, or cannot be known.
        remote: Option<String>,
        refs: Pushed,
    },
    /// Any other subcommand.
    Other(String),
    /// The subcommand is worked out as the command runs.
    Unknown,
}

/// What goes into a commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Takes {
    Index,
    /// The index, and each tracked file as it is on disk. It also stands for what cannot be known.
    All,
    /// These pathspecs as they are on disk, and nothing else of the index.
    Only(Vec<String>),
    /// The index, and these pathspecs as they are on disk.
    Include(Vec<String>),
}

/// What a push sends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pushed {
    /// It names no refspec.
    Current,
    Refspecs(Vec<String>),
    /// All branches or tags, or some that cannot be known.
    Any,
}

impl GitPlan {
    pub fn commits_or_pushes(&self) -> bool {
        self.calls.iter().any(GitCall::commits_or_pushes)
    }
}

impl GitCall {
    pub fn commits_or_pushes(&self) -> bool {
        matches!(
            self.action,
            GitAction::Commit { .. } | GitAction::Push { .. }
        )
    }
}

//! What the guard is asked.

use std::path::{Path, PathBuf};

use countersign_protocol::Mode;
use serde_json::Value;

/// One use of a tool, as `claude` reports it.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    pub tool: &'a str,
    pub input: &'a Value,
    pub cwd: &'a Path,
    /// A skill's inline shell. It looks like a `Bash` call, but is third-party.
    pub skill_shell: bool,
}

impl<'a> Call<'a> {
    /// A call that is no skill's inline shell.
    pub fn new(tool: &'a str, input: &'a Value, cwd: &'a Path) -> Self {
        Self {
            tool,
            input,
            cwd,
            skill_shell: false,
        }
    }

    pub(crate) fn field(&self, name: &str) -> Option<&'a str> {
        self.input.get(name)?.as_str()
    }
}

/// The state of the conversation that a call is judged in.
#[derive(Clone, Copy, Default)]
pub struct Terms<'a> {
    pub mode: Mode,
    /// Saved approvals, in Claude Code's rule syntax.
    pub grants: &'a [String],
    /// The third identical call in a row, after identical results.
    pub repeated: bool,
    /// A rule or a hook of `claude`'s that asks about the call, in words.
    pub asked_by: Option<&'a str>,
    /// Shell commands can be confined.
    pub sandbox: bool,
    /// The sandbox cannot hear of their writes, and so can neither hold one nor act for git.
    pub lacks_journal: bool,
    /// The files that `claude` reads for a skill, because the skill or its arguments mention them.
    pub mentioned: &'a [PathBuf],
    /// The skill may bring hooks, which run unjudged from then on.
    pub brings_hooks: bool,
    pub conversation: Option<&'a dyn Conversation>,
}

/// What only a live conversation knows of a file.
pub trait Conversation {
    /// Whether the project's trusted agent settings run this file.
    fn runs_from_settings(&self, path: &Path) -> bool;
    /// Whether this conversation made all of these files, and nobody else has changed one since.
    fn has_made(&self, files: &[PathBuf]) -> bool;
    /// Whether its checkpoints have found no room for a copy of this file.
    fn lacks_copy(&self, _file: &Path) -> bool {
        false
    }
}

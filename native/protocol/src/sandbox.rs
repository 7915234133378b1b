//! What the sandbox tells of a command, and how the user opens it.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a confined command probably ran into, or has made.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SandboxReport {
    /// The id of the `tool_call`.
    pub call: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub closed: Vec<Closed>,
    /// The grants that `open_sandbox` would save to run it outside always.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<String>,
    /// What they cover.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub words: Vec<crate::Phrase>,
    /// New settings files and folders, from which code can later run outside the sandbox.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub made: Vec<PathBuf>,
}

/// One thing that the sandbox keeps from a command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Closed {
    /// One sentence.
    pub message: String,
    /// The path, if `open_sandbox` can let the command read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub read: Option<PathBuf>,
}

/// Lets the command of a `sandbox_report` read a path, or without `read` run outside, the next time
/// that it is called.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct OpenSandbox {
    pub call: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub read: Option<PathBuf>,
    /// Saves a grant for the project. A path is then open to every command.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub always: bool,
    /// Also asks Claude to run the command again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub rerun: bool,
}

/// What one rerun of a command may do: read a path, or without `read` run outside the sandbox.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Opening {
    /// The call from whose report it was given.
    pub call: String,
    pub command: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub read: Option<PathBuf>,
}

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
    /// What the user has opened from it. Such a report takes the place of the call's earlier one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opened: Option<OpenSandbox>,
}

/// One thing that the sandbox keeps from a command.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Closed {
    /// One sentence.
    pub message: String,
    /// The path, if `open_sandbox` can let the command read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub read: Option<PathBuf>,
    /// The command has had a stand-in of that file, and would get the real one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stand_in: bool,
    /// The host and port, if `open_sandbox` can let the command connect there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub connect: Option<Endpoint>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Endpoint {
    pub host: String,
    pub port: u16,
}

/// One thing of this project that the sandbox will keep from commands, and the switch that opens it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SandboxChoice {
    /// One sentence.
    pub message: String,
    /// What the switch does.
    pub label: String,
    /// The switch is on while these are granted. `choose_for_sandbox` saves them, and `revoke` removes each.
    pub rules: Vec<String>,
}

/// Lets the command of a `sandbox_report` read a path or make a connection, or with neither run
/// outside, the next time that it is called.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct OpenSandbox {
    pub call: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub read: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub connect: Option<Endpoint>,
    /// Saves a grant for the project. A path is then open to every command.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub always: bool,
    /// Also asks Claude to run the command again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub rerun: bool,
}

/// What one rerun of a command may do: read a path, make a connection, or with neither run outside the sandbox.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Opening {
    /// The call from whose report it was given.
    pub call: String,
    pub command: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub read: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub connect: Option<Endpoint>,
}

impl Opening {
    pub fn leaves(&self) -> bool {
        self.read.is_none() && self.connect.is_none()
    }
}

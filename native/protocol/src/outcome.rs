//! What came of a call, beyond its text.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The optional fields of a `tool_result`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CallReport {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end: Option<CallEnd>,
    /// Of a command that failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// How long a command or a subagent ran, without the wait for its card.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub millis: Option<u64>,
    /// An edit as it landed, with the user's changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patch: Option<Patch>,
    /// Each question that the user answered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub answers: Vec<Answered>,
    /// The id that `TaskCreate` gave its item of the to-do list.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub todo: Option<String>,
    /// The secrets that the model got as placeholders.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hidden: Vec<HiddenSecret>,
}

/// A secret, without its value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct HiddenSecret {
    /// Its key, or the kind of token.
    pub key: String,
    /// What the model got in its place. `send_secrets` takes it.
    pub placeholder: String,
}

/// Why a result is neither a plain success nor a plain failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CallEnd {
    /// The turn was stopped.
    Stopped,
    /// `claude` turned the call down itself, as for an unknown tool or an edit whose text is not in the file.
    Rejected,
    /// The call has returned, and its work goes on.
    Background,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Patch {
    pub created: bool,
    pub added: usize,
    pub removed: usize,
    pub hunks: Vec<PatchHunk>,
    /// How many lines were cut from `hunks`.
    pub omitted: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PatchHunk {
    /// The number of the first line in the new file, from 1.
    pub line: usize,
    /// Each starts with `+`, `-` or a space.
    pub lines: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Answered {
    pub question: String,
    pub answer: String,
}

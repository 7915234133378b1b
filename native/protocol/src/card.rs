//! A question to the user, which holds a call until it is answered.

use std::{collections::BTreeMap, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Finding, Phrase, Scope, Span};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Card {
    pub id: String,
    #[serde(flatten)]
    pub kind: CardKind,
    pub tool: String,
    pub input: Value,
    pub findings: Vec<Finding>,
    /// Why this asks, in one sentence.
    pub reason: String,
    /// The id of the `tool_call` that waits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    /// The subagent that asks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// What that subagent was started for, in the model's words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    /// The MCP server that would be called, or that asks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    /// What `grant: true` would save.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offer: Option<Offer>,
    /// Why there is no `offer`, in one sentence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub no_offer: Option<String>,
    /// Why this card replaces one that was already answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub again: Option<String>,
    /// Further plain-text remarks, such as the summary that stands in for a binary diff.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum CardKind {
    Tool(ToolCard),
    Edit(EditCard),
    /// `input.questions` holds the questions; answer with `answers`.
    Question,
    /// Answer with the `mode` to go on in.
    Plan {
        /// The plan, as sanitized HTML.
        html: String,
    },
    /// `input` holds `message`, and `requested_schema` or `url`; answer with `content`.
    Elicitation,
    Trust {
        /// What the project would run or read.
        settings: Vec<ProjectSetting>,
    },
    /// A command in the sandbox would connect: `input` holds `host`, `port` and, if it is known, `command`.
    Network,
    /// A command in the sandbox waits to change files: `input` holds `command`. With a finding, they are settings.
    Write {
        files: Vec<HeldFile>,
    },
}

/// A file that a command waits to change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct HeldFile {
    pub path: PathBuf,
    /// Both or neither, where the change is known. Of git's configuration, only the settings that differ.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    /// What the texts do not show, such as "Deleted".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
}

impl Default for CardKind {
    fn default() -> Self {
        Self::Tool(ToolCard::default())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolCard {
    /// The parts of `input.command` that are the reason to ask.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<Span>,
    /// The answer may have a `command`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub command_editable: bool,
    /// It reads credential files, and the answer may have `hide_secrets`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub can_hide_secrets: bool,
    /// The model's command, where `input.command` is the user's version of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proposed_command: Option<String>,
    /// With the sandbox on: whether the command would run inside it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandboxed: Option<bool>,
    #[serde(flatten)]
    pub stakes: Stakes,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EditCard {
    pub path: PathBuf,
    /// The whole file now: LF, no BOM. Absent for a binary or oversized file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    /// The whole file as proposed: LF, no BOM.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    /// `after` with the user's edits from a proposal that went stale; the page offers it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merged: Option<String>,
    /// The edit creates the file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub creates: bool,
    /// What `.editorconfig` says about the file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub indent: Option<Indent>,
    #[serde(flatten)]
    pub stakes: Stakes,
}

/// The files that a call puts at stake.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stakes {
    /// Uncommitted files that the call would lose.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub at_risk: Vec<PathBuf>,
    /// What the call would destroy and undo could not bring back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unrecoverable: Vec<PathBuf>,
    /// For a commit or a push: changed files that nobody has reviewed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unreviewed: Vec<PathBuf>,
    /// The changes in whose `review` those are.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<u64>,
    /// Those of the unreviewed files that were undone, while git still holds what was undone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undone: Vec<PathBuf>,
    /// Present if one of those three lists was cut.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unlisted: Option<Unlisted>,
}

/// How a file is indented. What is absent is to be taken from its text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Indent {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tabs: Option<bool>,
    /// The columns of one level.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tab_width: Option<usize>,
}

/// How many more files each of a card's lists has than it names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Unlisted {
    pub at_risk: usize,
    pub unrecoverable: usize,
    pub unreviewed: usize,
}

/// What the user has entered on a card that still waits. It answers nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CardDraft {
    pub card: String,
    /// The user's version of the card's `after`, if it differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// `text` came from the host's own `diff_text`, so the host has it or a later one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub echo: bool,
    /// All else, under names of the viewer's choosing.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub fields: BTreeMap<String, Value>,
}

impl CardDraft {
    pub fn is_empty(&self) -> bool {
        self.text.is_none() && self.fields.is_empty()
    }
}

/// The grants that a card offers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Offer {
    pub rules: Vec<String>,
    /// What they cover.
    pub words: Vec<Phrase>,
    /// The longest that they may last.
    pub widest: Scope,
}

/// One thing that a project's agent settings would run, read or change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ProjectSetting {
    /// The file that holds it.
    pub path: PathBuf,
    /// What it is, such as "SessionStart hook" or "MCP server db".
    pub label: String,
    /// The command, address or path, in full.
    pub detail: String,
    /// What follows from it, in a sentence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub meaning: Option<String>,
}

/// How a card ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CardEnd {
    Allowed,
    Refused,
    /// The call was withdrawn, or the conversation stopped, before an answer.
    Expired,
    /// The file or the rules changed while the card was open, so nothing was written.
    Stale,
}

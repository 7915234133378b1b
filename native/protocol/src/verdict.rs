//! The words in which the guard's result is told.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::IntoDeserializer};

/// What happens to a call. Ordered by strictness, so combining two is `max`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Allow,
    Ask,
    Deny,
}

/// A final answer: what is left of a [`Decision`] once any card is answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Allow,
    Deny,
}

/// The kind of risk that a finding names.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    Credential,
    Dangerous,
    Destructive,
    Foreign,
    Outside,
    Config,
    Network,
    #[serde(rename = "self")]
    SelfProtection,
    Unreadable,
    Loop,
    Rule,
}

/// A range of a call's command, in UTF-8 bytes.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

/// One risk in a call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub category: Category,
    /// The id of the rule that raised it.
    pub rule: String,
    pub message: String,
    /// The part of `command` in the tool's input that raised it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub span: Option<Span>,
}

/// How much passes without a card. The core applies it; `claude` never sees the lenient ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    #[default]
    Default,
    AcceptEdits,
    Plan,
    BypassPermissions,
    Auto,
    DontAsk,
}

/// Who or what settled a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum By {
    /// A person, on a card.
    User,
    /// A finding, or the guard's knowledge that the call only reads.
    Guard,
    Mode,
    Grant,
    /// One of the user's own `allow`, `ask` or `deny` rules.
    Rule,
    /// The core itself: a stop, a stale file, or a fault.
    Core,
}

/// How long a grant lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Conversation,
    Project,
    /// In every project. It is offered only for a connection to a registry.
    Everywhere,
}

/// A saved approval.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Grant {
    /// In Claude Code's rule syntax, such as `Bash(cargo test *)`.
    pub rule: String,
    pub scope: Scope,
    /// What it covers. Only the core sends it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub words: Vec<Phrase>,
}

/// A piece of a sentence that says what rules cover.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", content = "text", rename_all = "snake_case")]
pub enum Phrase {
    Text(String),
    /// A command, a host or a tool.
    Name(String),
    /// An absolute path. A folder's ends in `/`.
    Path(String),
}

/// Gives an enum its wire name as `Display` and `FromStr`, so that each name is spelled once.
macro_rules! wire_names {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(formatter)
            }
        }

        impl FromStr for $name {
            type Err = serde::de::value::Error;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                Self::deserialize(text.into_deserializer())
            }
        }
    )*};
}

wire_names!(Decision, Outcome, Category, Mode, By, Scope);

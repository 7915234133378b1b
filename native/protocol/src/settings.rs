//! The rules that hold in a project, and its trust.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Decision;

/// Whether a project's own agent settings are loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProjectTrust {
    Trusted,
    Untrusted,
}

/// A rule that is in force.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ListedRule {
    pub decision: Decision,
    pub rule: String,
    /// Whose it is, in words, such as "your policy.toml".
    pub source: String,
}

//! What an attached editor knows about the project. Lines count from 1.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The questions that an editor answers, besides each `save_request`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct EditorAbilities {
    /// It answers each `diagnostics_request`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub diagnostics: bool,
    /// It answers each `definitions_request`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub definitions: bool,
}

/// The open file, and the lines that are selected in it. Without `path`, there is none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct EditorContext {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end_line: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Diagnostic {
    pub path: PathBuf,
    pub line: usize,
    /// `error`, or the editor's word for anything less, such as `warning`.
    pub severity: String,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Definition {
    pub name: String,
    pub path: PathBuf,
    pub line: u32,
    /// Any text that names the class or module around it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub container: Option<String>,
}

/// Inline code that names exactly one definition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SymbolLink {
    pub text: String,
    /// For `open_link`, which looks the symbol up anew.
    pub target: String,
    pub path: PathBuf,
}

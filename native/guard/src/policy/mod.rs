//! What the user has decided ahead of time: `policy.toml`, and the rules in their own `settings.json`.
//!
//! Nothing in a project is read here. Loading never fails: a fault is kept in [`Policy::broken`].

mod edit;
mod file;
pub(crate) mod own_files;
mod rule;
pub(crate) mod rulebook;
mod source;
mod user_settings;
mod watch;

use std::path::{Path, PathBuf};

use countersign_paths::Places;
use countersign_protocol::Category;
use globset::GlobSet;

pub use rule::{Rule, RuleError};
use source::Sources;
pub use watch::PolicyWatch;

#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// The `claude` to run. Absolute.
    pub claude: Option<PathBuf>,
    /// The command that opens a file, with `{path}`, `{line}` and `{column}` to fill in.
    pub editor: Vec<String>,
    /// Canonical folders that count as the project.
    pub extra_roots: Vec<PathBuf>,
    /// Matches the absolute paths of further credentials, and all below them, in any case.
    pub sensitive: GlobSet,
    /// The `plansDirectory` of `claude`'s settings. Canonical, and in the project.
    pub plans: Option<PathBuf>,
    pub relax: Vec<Category>,
    pub keep_env: Vec<String>,
    pub allow: Vec<Rule>,
    pub ask: Vec<Rule>,
    pub deny: Vec<Rule>,
    /// The first fault, with its file and line. While there is one, nothing may be allowed without a
    /// card: `allow`, `relax` and `extra_roots` are empty, and the rest holds what could still be read.
    pub broken: Option<String>,
}

/// A fault in a file that the user writes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{}: {message}", path.display(), line.map(|line| format!(", line {line}")).unwrap_or_default())]
pub struct PolicyError {
    pub path: PathBuf,
    pub line: Option<usize>,
    pub message: String,
}

impl PolicyError {
    fn new(path: &Path, message: impl ToString) -> Self {
        Self {
            path: path.to_owned(),
            line: None,
            message: message.to_string(),
        }
    }

    /// Names the line that holds byte `offset` of `text`.
    fn at(self, text: &[u8], offset: usize) -> Self {
        Self {
            line: Some(
                1 + text
                    .iter()
                    .take(offset)
                    .filter(|byte| **byte == b'\n')
                    .count(),
            ),
            ..self
        }
    }
}

impl Policy {
    /// Reads both files. One that is absent says nothing.
    pub fn load(places: &Places) -> Self {
        Self::from_sources(&Sources::read(places), places)
    }

    /// Whether `text` would be a sound `policy.toml`.
    pub fn check_text(text: &str, places: &Places) -> Result<(), PolicyError> {
        file::read(&source::plain(text), places, &mut Self::default())
    }

    /// The JSON Schema of `policy.toml`.
    pub fn schema() -> serde_json::Value {
        file::schema()
    }

    fn from_sources(sources: &Sources, places: &Places) -> Self {
        let mut policy = Self::default();
        let own = sources
            .policy
            .clone()
            .and_then(|text| file::read(&text, places, &mut policy));
        let claudes = sources
            .settings
            .clone()
            .and_then(|text| user_settings::read(&text, places, &mut policy));
        if let Err(fault) = own.and(claudes) {
            policy.broken = Some(fault.to_string());
            policy.allow.clear();
            policy.relax.clear();
            policy.extra_roots.clear();
        }
        policy
    }
}

#[cfg(test)]
mod tests;

//! `claude` loads `CLAUDE.md` and its kin with no hook. It is told to leave out those that hold a secret, and
//! the core gives the model their masked text.

use std::{
    collections::{BTreeSet, HashSet},
    path::Path,
};

use countersign_protocol::HiddenSecret;
use serde_json::{Value, json};

use super::hidden_in;
use crate::trust::Trust;

pub const EXCLUDES: &str = "claudeMdExcludes";

#[derive(Default)]
pub struct Instructions {
    /// The patterns that the child has.
    excluded: BTreeSet<String>,
    /// The placeholders that the user has been shown.
    listed: HashSet<String>,
}

impl Instructions {
    /// The patterns that a new child starts with.
    pub fn at_start(&mut self, trust: &Trust) -> Vec<String> {
        *self = Self::default();
        self.settings(trust);
        self.excluded.iter().cloned().collect()
    }

    /// All patterns, if the child lacks any.
    pub fn settings(&mut self, trust: &Trust) -> Option<Value> {
        let known = self.excluded.len();
        let paths = trust.withheld().flat_map(|it| [&it.named, &it.path]);
        (self.excluded).extend(paths.map(|path| pattern(path)));
        (self.excluded.len() > known).then(|| json!({ EXCLUDES: self.excluded }))
    }

    /// What is hidden in them, and is news to the user.
    pub fn newly_hidden(&mut self, trust: &Trust) -> Vec<HiddenSecret> {
        let all = trust.withheld().flat_map(|it| hidden_in(&it.text));
        all.filter(|secret| self.listed.insert(secret.placeholder.clone()))
            .collect()
    }
}

/// A wildcard stands for each letter that means something in a glob.
fn pattern(path: &Path) -> String {
    let path = path
        .to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/");
    path.replace(['\\', '[', ']', '(', ')', '{', '}', '*', '|'], "?")
}

//! One request on its way through the broker.

use std::{path::Path, sync::Arc, time::Instant};

use countersign_paths::{Places, normalize};
use countersign_protocol::CardKind;
use serde_json::Value;

use super::{Gate, Grounds, ToolUse, remarks::Remarks};

#[derive(Debug)]
pub enum Stage {
    Judging,
    /// Another case shows the trust card that this one needs.
    AwaitingTrust,
    Carded {
        editable: bool,
    },
    Clearing,
    /// The hook is answered, and `can_use_tool` is yet to come.
    Approved {
        input: Value,
        recheck: bool,
    },
    Rechecking {
        input: Value,
    },
    Running,
}

#[derive(Debug)]
pub struct Case {
    pub call: Arc<ToolUse>,
    pub gate: Gate,
    /// The request that waits for an answer.
    pub request: Option<String>,
    pub card: Option<(String, CardKind)>,
    pub grounds: Grounds,
    pub remarks: Remarks,
    pub stage: Stage,
    pub deadline: Option<Instant>,
}

impl Case {
    pub fn shows_trust(&self) -> bool {
        matches!(self.card, Some((_, CardKind::Trust)))
    }
}

/// The hook gets absolute paths, while `can_use_tool` may get them as the model wrote them.
pub fn same_input(places: &Places, approved: &Value, asked: &Value, cwd: &Path) -> bool {
    let (Some(approved), Some(asked)) = (approved.as_object(), asked.as_object()) else {
        return approved == asked;
    };
    let located = |value: &Value| Some(normalize(&places.resolve(value.as_str()?, cwd)));
    let same = |key: &str, ours: &Value, theirs: &Value| {
        let is_path = matches!(key, "file_path" | "notebook_path" | "path") && ours.is_string();
        ours == theirs || is_path && located(ours) == located(theirs)
    };
    approved.len() == asked.len()
        && approved
            .iter()
            .all(|(key, ours)| asked.get(key).is_some_and(|theirs| same(key, ours, theirs)))
}

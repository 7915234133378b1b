//! Which files the model may hear about from the editor.

use std::{
    path::{Path, PathBuf},
    sync::atomic::Ordering,
};

use countersign_paths::{canonical, normalize};
use countersign_protocol::{Decision, Mode};
use serde_json::json;

use super::Backend;
use crate::{
    broker::{Gate, ToolUse},
    editor::tool,
};

impl Backend {
    /// The real path of a file that a mention would attach without a card. It need not exist.
    pub fn readable_unasked(&self, path: &Path, mode: Mode) -> Option<PathBuf> {
        let path = normalize(&self.project.root.join(path));
        let call = ToolUse {
            tool: "Read".to_owned(),
            input: json!({ "file_path": path.to_string_lossy() }),
            cwd: self.project.root.clone(),
            ..ToolUse::default()
        };
        if self.verdict(Gate::Mention, &call, mode).decision() != Decision::Allow {
            return None;
        }
        canonical(&path).ok().filter(|real| !real.is_dir())
    }

    /// The host tool judges each file itself, so it needs no card. Findings and rules still count.
    pub(super) fn host_tool_grant(&self) -> Option<String> {
        let is_served = self.serves_host_tool.load(Ordering::Relaxed);
        is_served.then(|| tool::FULL_NAME.to_owned())
    }
}

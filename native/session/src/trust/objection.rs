//! Why a file that instructions import may not simply be read.

use std::path::Path;

use countersign_guard::{Guard, Policy, Terms};
use countersign_paths::Project;
use countersign_protocol::Mode;

use crate::calls::ToolUse;

pub fn to_reading(
    path: &Path,
    project: &Project,
    guard: &Guard,
    policy: &Policy,
) -> Option<String> {
    let call = ToolUse::read(path, &project.root);
    let terms = Terms {
        mode: Mode::BypassPermissions,
        ..Terms::default()
    };
    let verdict = guard.judge(policy, &call.judged(false), &terms);
    if let Some(finding) = verdict.grounds().findings.first() {
        return Some(finding.message.clone());
    }
    let inside = project.write_gate(path).is_ok() || path.starts_with(&project.places.claude);
    let is_instructions = path
        .file_name()
        .is_some_and(|name| name.to_string_lossy().starts_with("CLAUDE."));
    (!inside && (!is_instructions || path.is_symlink()))
        .then(|| "It is outside the project.".to_owned())
}

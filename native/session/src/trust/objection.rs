//! Why a file that instructions import may not simply be read.

use std::path::Path;

use countersign_guard::{Call, Guard, Policy, Terms};
use countersign_paths::Project;
use countersign_protocol::Mode;
use serde_json::json;

pub fn to_reading(
    path: &Path,
    project: &Project,
    guard: &Guard,
    policy: &Policy,
) -> Option<String> {
    let call = Call {
        tool: "Read",
        input: &json!({ "file_path": path.to_string_lossy() }),
        cwd: &project.root,
        skill_shell: false,
    };
    let terms = Terms {
        mode: Mode::BypassPermissions,
        ..Terms::default()
    };
    if let Some(finding) = guard
        .judge(policy, &call, &terms)
        .grounds()
        .findings
        .first()
    {
        return Some(finding.message.clone());
    }
    let inside = project.write_gate(path).is_ok() || path.starts_with(&project.places.claude);
    let is_instructions = path
        .file_name()
        .is_some_and(|name| name.to_string_lossy().starts_with("CLAUDE."));
    (!inside && (!is_instructions || path.is_symlink()))
        .then(|| "It is outside the project.".to_owned())
}

//! A hook of the user's can talk to the model, as one does that reports a failed test.

use crate::{relay::Outlet, system};

const EVENT: &str = r#""hook_event_name":""#;
/// What these print can become the input of a call or of an MCP server, or a path.
const GIVE_INPUT: [&str; 5] = [
    "PreToolUse",
    "PermissionRequest",
    "Elicitation",
    "ElicitationResult",
    "WorktreeCreate",
];

/// Which output of a script that is no tool's must be masked. None of an MCP server's.
pub(crate) fn outlets() -> &'static [Outlet] {
    let input = system::start_of_input();
    match event(&String::from_utf8_lossy(&input)) {
        None => &[],
        Some(event) if GIVE_INPUT.contains(&event) => &[Outlet::Stderr],
        Some(_) => &[Outlet::Stdout, Outlet::Stderr],
    }
}

fn event(input: &str) -> Option<&str> {
    Some(input.split_once(EVENT)?.1.split_once('"')?.0)
}

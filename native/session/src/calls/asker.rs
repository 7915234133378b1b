//! Whether a permission request is the echo of our own `ask`, or somebody else's.

use std::sync::LazyLock;

use countersign_protocol::claude::AskCause;

use crate::brief;

/// The reason that our hook gives. `claude` reports another hook's in its place, even an empty one.
/// It is new in each process, so that no hook can give the same.
pub static OWN_REASON: LazyLock<String> =
    LazyLock::new(|| format!("Countersign confirms this call ({:x}).", fastrand::u128(..)));

/// Who else asks about the call, for a person. What `claude` would ask by itself is the guard's to judge.
pub fn other_asker(cause: &AskCause) -> Option<String> {
    let kind = cause.decision_reason_type.as_deref();
    // The rules of that source are our own, which only turn off claude's notes on changed files.
    let source = cause.decision_reason_rule_source.as_deref();
    if source != Some("flagSettings") && (kind == Some("rule") || source.is_some()) {
        let place = match source {
            Some("policySettings") => "your organization's managed settings",
            Some("projectSettings") => "the project's .claude/settings.json",
            Some("localSettings") => "the project's .claude/settings.local.json",
            _ => "your Claude Code settings",
        };
        return Some(format!("a rule in {place}"));
    }
    let reason = match kind {
        Some("hook") => &cause.decision_reason,
        _ if cause.hook_asked => &cause.hook_ask_reason,
        _ => return None,
    };
    let hook = match cause.decision_reason_hook_source.as_deref() {
        Some(source) if source.starts_with("plugin") => "a plugin's hook",
        Some(source) if source.starts_with("skill") => "a skill's hook",
        _ => "a hook in Claude Code's settings",
    };
    match reason.as_deref().unwrap_or_default().trim() {
        reason if reason == *OWN_REASON => None,
        "" => Some(hook.to_owned()),
        reason => Some(format!(
            "{hook}, which says “{}”",
            brief::shortened(reason, 150)
        )),
    }
}

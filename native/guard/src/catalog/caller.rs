//! Who makes a call: one of `claude`'s own tools, or anything else.

use std::sync::LazyLock;

use serde::Deserialize;

#[derive(Default, Deserialize)]
struct Allowlist<'a> {
    #[serde(borrow)]
    first_party: Vec<&'a str>,
}

/// Were the list unreadable, every caller would be third-party, which is the stricter side.
static ALLOWLIST: LazyLock<Allowlist<'static>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../../schemas/tools.json")).unwrap_or_default()
});

/// Whether this exact name is one of `claude`'s own tools. MCP tools, `Skill` and unknown names are not.
pub fn is_first_party(tool: &str) -> bool {
    ALLOWLIST.first_party.contains(&tool)
}

/// The first-party name that `tool` is, but for its case.
pub(crate) fn spelled_properly(tool: &str) -> Option<&'static str> {
    ALLOWLIST
        .first_party
        .iter()
        .copied()
        .find(|name| name.eq_ignore_ascii_case(tool))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn built_in_tools_are_first_party() {
        for tool in [
            "Bash",
            "Read",
            "Edit",
            "Write",
            "Grep",
            "Agent",
            "Task",
            "ToolSearch",
            "PowerShell",
        ] {
            assert!(is_first_party(tool), "{tool}");
        }
    }

    #[test]
    fn a_name_must_be_exact() {
        for tool in [
            "Skill",
            "Mcp",
            "mcp__Bash__Read",
            "bash",
            "Read ",
            "Re\u{430}d",
            "FileRead",
            "NewTool",
            "",
        ] {
            assert!(!is_first_party(tool), "{tool}");
        }
    }
}

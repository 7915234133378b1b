//! Rules that can match nothing, or plainly not what was meant. Their author believes that they hold.

use std::path::Path;

use countersign_paths::{Places, Project};
use countersign_protocol::Decision;

use super::{Rule, Source, paths, whole_call};
use crate::catalog::caller;

/// Names that a rule may have besides those of `claude`'s first-party tools: its other tools, past
/// and present, and what only Countersign's own rules name.
const OTHER_NAMES: [&str; 17] = [
    "BashOutput",
    "Cd",
    "KillShell",
    "LS",
    "LSP",
    "ListMcpResourcesTool",
    "MultiEdit",
    "Network",
    "NotebookRead",
    "ReadMcpResourceDirTool",
    "ReadMcpResourceTool",
    "Repeat",
    "Skill",
    "SlashCommand",
    "TaskOutput",
    "TodoRead",
    "Unconfined",
];
const TOP_FOLDERS: [&str; 13] = [
    "Library", "Users", "Volumes", "etc", "home", "media", "mnt", "opt", "private", "root", "tmp",
    "usr", "var",
];

/// Whether a character looks like a space or like nothing, and is no plain space.
pub(super) fn is_invisible(letter: char) -> bool {
    !letter.is_ascii() && letter.is_whitespace()
        || matches!(
            letter,
            '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}'
        )
}

/// What is wrong with a rule, and how to mend it.
pub(super) fn advice(
    rule: &Rule,
    decision: Decision,
    places: &Places,
    project: Option<&Project>,
) -> Option<String> {
    let invisible = rule.to_string().chars().find(|it| is_invisible(*it));
    let cause = match (invisible, rule.specifier.as_deref()) {
        (Some('\u{a0}'), _) => Some("holds a no-break space: type a plain one".to_owned()),
        (Some(letter), _) => Some(format!(
            "holds the invisible character U+{:04X}: type it anew",
            u32::from(letter)
        )),
        (None, specifier) => about_tool(rule, decision)
            .or_else(|| about_specifier(rule, specifier?, decision, places, project)),
    }?;
    Some(format!("the `{decision}` rule `{rule}` {cause}"))
}

fn about_tool(rule: &Rule, decision: Decision) -> Option<String> {
    let tool = rule.tool.as_str();
    if tool.contains('*') {
        let ignored = decision == Decision::Allow
            && rule.source != Source::Own
            && !whole_call::stays_within_a_server(tool);
        return ignored.then(|| "is ignored: a `*` may only follow `mcp__server__`".to_owned());
    }
    if tool.starts_with("mcp__") || OTHER_NAMES.contains(&tool) || caller::is_first_party(tool) {
        return None;
    }
    Some(match caller::spelled_properly(tool) {
        Some(proper) => format!("names no tool: write `{proper}`"),
        None if tool.to_lowercase().starts_with("mcp") => {
            "names no tool: write `mcp__server` or `mcp__server__tool`".to_owned()
        }
        None if tool.starts_with(char::is_lowercase) => {
            format!("names no tool: for a command, write `Bash({tool} *)`")
        }
        None => "names no tool that Countersign knows".to_owned(),
    })
}

fn about_specifier(
    rule: &Rule,
    specifier: &str,
    decision: Decision,
    places: &Places,
    project: Option<&Project>,
) -> Option<String> {
    let tool = rule.tool.as_str();
    let is_claudes = rule.source != Source::Own;
    if let Some((key, value)) = whole_call::parameter(specifier)
        && whole_call::MAIN_FIELDS.contains(&key)
    {
        return Some(format!(
            "matches nothing: leave `{key}:` out, as in `{tool}({value})`"
        ));
    }
    match tool {
        _ if specifier == "*" => None,
        "Bash" | "PowerShell" if specifier.trim_end().contains(":* ") => {
            Some("has `:*` in the middle, where the colon must be in the command too".to_owned())
        }
        "WebFetch" if specifier.contains('/') || is_claudes && !specifier.contains(':') => {
            Some("should name only a host, as in `WebFetch(domain:example.com)`".to_owned())
        }
        "Network" if specifier.contains('/') => {
            Some("should name a host and a port, as in `Network(example.com:443)`".to_owned())
        }
        "Read" | "Edit" => about_path(rule, specifier, decision, places, project),
        _ if paths::Access::of(tool).is_some() => {
            let proper = paths::Access::of(tool)?.tool();
            let ignored = is_claudes && whole_call::parameter(specifier).is_none();
            about_path(rule, specifier, decision, places, project).or_else(|| {
                ignored.then(|| format!("is ignored by claude: write `{proper}({specifier})`"))
            })
        }
        _ => None,
    }
}

fn about_path(
    rule: &Rule,
    pattern: &str,
    decision: Decision,
    places: &Places,
    project: Option<&Project>,
) -> Option<String> {
    let mended =
        |cause: &str, pattern: String| Some(format!("{cause}: write `{}({pattern})`", rule.tool));
    let (first, rest) = pattern.split_once('/').unwrap_or((pattern, ""));
    let is_drive = pattern
        .get(1..3)
        .is_some_and(|it| it == ":/" || it == r":\");
    match first {
        _ if pattern != pattern.trim() => mended("has a space at one end", pattern.trim().into()),
        "$HOME" | "${HOME}" | "%USERPROFILE%" => mended(
            "holds a variable, which is not filled in",
            format!("~/{rest}"),
        ),
        "$PWD" | "${PWD}" | "$CLAUDE_PROJECT_DIR" | "${CLAUDE_PROJECT_DIR}" => mended(
            "holds a variable, which is not filled in",
            format!("./{rest}"),
        ),
        "~" if rest.is_empty() && pattern == "~" => mended("names a file `~`", "~/**".into()),
        _ if is_drive => mended(
            "is not read as an absolute path",
            format!("//{}", paths::from_root(pattern)),
        ),
        _ if pattern.split('/').any(|name| name == "..") => {
            Some("matches nothing: a rule cannot hold `..`, so start it with `~/` or `//`".into())
        }
        _ if pattern.ends_with(":*") => Some("ends in `:*`, which only a command can".into()),
        _ if pattern.contains('{') && pattern.contains(',') => {
            Some("has braces, which claude does not expand: write one rule for each name".into())
        }
        _ if first.starts_with('!') && rule.source == Source::Own => {
            Some("starts with `!`, which only claude's own settings know".into())
        }
        "" if !rest.starts_with('/') => {
            let top = rest.split('/').next().unwrap_or_default();
            let is_in = |folder: &Path| folder.join(top).exists();
            let in_project = project.is_some_and(|project| is_in(&project.root));
            let in_claudes = rule.source == Source::User && is_in(&places.claude);
            let from_root = Path::new(pattern).starts_with(&places.home)
                || TOP_FOLDERS.contains(&top) && !in_project && !in_claudes;
            if from_root {
                mended(
                    "is not an absolute path, which takes two slashes",
                    format!("/{pattern}"),
                )
            } else if rule.source == Source::User && decision == Decision::Allow && !in_claudes {
                mended(
                    "is relative to the folder of these settings",
                    format!(".{pattern}"),
                )
            } else {
                None
            }
        }
        _ => None,
    }
}

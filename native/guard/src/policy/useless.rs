//! Rules that can match nothing, or plainly not what was meant. Their author believes that they hold.

use std::path::Path;

use countersign_paths::{Places, Project};

use super::{
    Rule, Source, command, paths,
    rule::{self, Subject},
};
use crate::catalog::caller;

/// Names that a rule may have besides those of `claude`'s first-party tools: its other tools, past
/// and present, and what only Countersign's own rules name.
const OTHER_NAMES: [&str; 18] = [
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
    "SandboxRead",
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
pub(super) fn advice(rule: &Rule, places: &Places, project: Option<&Project>) -> Option<String> {
    let invisible = rule.to_string().chars().find(|it| is_invisible(*it));
    let cause = match (invisible, rule.specifier.as_deref()) {
        (Some('\u{a0}'), _) => Some("holds a no-break space: type a plain one".to_owned()),
        (Some(letter), _) => Some(format!(
            "holds the invisible character U+{:04X}: type it anew",
            u32::from(letter)
        )),
        (None, specifier) => {
            about_tool(rule).or_else(|| about_specifier(rule, specifier?, places, project))
        }
    }?;
    Some(format!("the `{}` rule `{rule}` {cause}", rule.decision))
}

/// Why an `allow` rule of `policy.toml` is ignored: it plainly reads as less than Claude Code takes it for.
pub(super) fn widening(rule: &Rule, text: &str) -> Option<String> {
    let (_, written) = text.trim().split_once('(').filter(|_| !rule.narrows())?;
    let written = written.strip_suffix(')')?;
    let start = written.strip_suffix(":*").or(written.strip_suffix(" *"));
    let name = written.trim_start_matches("./").trim_end_matches('/');
    let (cause, instead) = match rule.subjects.first()? {
        Subject::Command(_) | Subject::Unconfined(_) if rule::unescaped(written) != written => {
            let open = start.map_or("", |_| " *");
            let words = command::without_escapes(start.unwrap_or(written));
            ("its backslash is an escape", format!("{words}{open}"))
        }
        Subject::Path(..) if rule::unescaped(written) != written => (
            "its backslash is an escape",
            written
                .replace(r"\\", r"[\]")
                .replace(r"\(", "(")
                .replace(r"\)", ")"),
        ),
        Subject::Path(..)
            if written.starts_with("./")
                && !name.contains('/')
                && !name.trim_matches('*').is_empty() =>
        {
            (
                "it would cover that name in every folder",
                format!("/{name}"),
            )
        }
        Subject::Detail(_) if start.is_some() || written.starts_with('/') => (
            "it would cover further names",
            start.unwrap_or(written).trim_start_matches('/').to_owned(),
        ),
        Subject::Fetch(_) if written.contains(' ') || written.ends_with('.') => {
            let host = written.replace(' ', "");
            (
                "it would cover another spelling",
                host.trim_end_matches('.').to_owned(),
            )
        }
        _ => return None,
    };
    Some(format!(
        "the `allow` rule `{}` is ignored, since {cause}: write `{}({instead})`",
        text.trim(),
        rule.tool
    ))
}

fn about_tool(rule: &Rule) -> Option<String> {
    let tool = rule.tool.as_str();
    if tool.contains('*') {
        let ignored = !rule.narrows() && !rule.may_allow();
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
    places: &Places,
    project: Option<&Project>,
) -> Option<String> {
    let tool = rule.tool.as_str();
    // What narrows holds all the same, so only `claude` would miss it.
    let is_missed = !rule.is_own() || !rule.narrows();
    if let Some((key, value)) = rule::parameter(specifier)
        && rule::MAIN_FIELDS.contains(&key)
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
        "WebFetch" if specifier.contains('/') || is_missed && !specifier.contains(':') => {
            Some("should name only a host, as in `WebFetch(domain:example.com)`".to_owned())
        }
        "Network" if specifier.contains('/') => {
            Some("should name a host and a port, as in `Network(example.com:443)`".to_owned())
        }
        "Read" | "Edit" => about_path(rule, specifier, places, project),
        _ if paths::Access::of(tool).is_some() => {
            let proper = paths::Access::of(tool)?.tool();
            let ignored = is_missed && rule::parameter(specifier).is_none();
            about_path(rule, specifier, places, project).or_else(|| {
                ignored.then(|| format!("is ignored by Claude Code: write `{proper}({specifier})`"))
            })
        }
        _ => None,
    }
}

fn about_path(
    rule: &Rule,
    pattern: &str,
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
            } else if rule.source == Source::User && !rule.narrows() && !in_claudes {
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

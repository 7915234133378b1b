//! Says what a file of agent settings would run, read or change.

use std::path::Path;

use countersign_guard::mentions;
use countersign_protocol::ProjectSetting;
use serde_json::Value;

use super::{scripts::words, survey::text_of};
use crate::{brief, skills};

/// How much of a script the card shows. Commands are always shown whole.
const EXCERPT: usize = 2000;

/// Labels, each with its detail.
type Labelled = Vec<(String, String)>;

pub struct Described {
    pub settings: Vec<ProjectSetting>,
    /// Each command that it holds, as words.
    pub commands: Vec<Vec<String>>,
}

/// `name` is the file's path within its folder, with slashes.
pub fn file(path: &Path, name: &str) -> Described {
    let text = text_of(path);
    let mut commands = Vec::new();
    let entries = match name.split('/').collect::<Vec<_>>().as_slice() {
        [".mcp.json"] | [".claude", _] => match serde_json::from_str::<Value>(&text) {
            Ok(Value::Object(fields)) => {
                fields
                    .iter()
                    .for_each(|(key, value)| find_commands(key, value, &mut commands));
                fields
                    .iter()
                    .flat_map(|(key, value)| setting(key, value))
                    .collect()
            }
            _ => {
                commands.extend(text.split('"').map(words));
                vec![("Settings that are not valid JSON".to_owned(), text)]
            }
        },
        [".claude", kind, rest @ ..] if name.ends_with(".md") && *kind != "hooks" => {
            let (front, shell) = (skills::front_matter(&text), skills::inline_shell(&text));
            let hooks = front
                .lines()
                .filter_map(|line| Some(line.split_once("command:")?.1));
            commands.extend(shell.iter().copied().chain(hooks).map(words));
            let runs = shell.iter().map(|command| format!("runs: {command}"));
            let reads = mentions(&text)
                .into_iter()
                .map(|mention| format!("may read: {mention}"));
            let lines: Vec<_> = front
                .lines()
                .map(str::to_owned)
                .chain(runs)
                .chain(reads)
                .collect();
            let title = rest.join("/").replace("/SKILL.md", "").replace(".md", "");
            let detail = if lines.is_empty() {
                "Instructions only.".to_owned()
            } else {
                lines.join("\n")
            };
            vec![(format!("{} {title}", noun(kind)), detail)]
        }
        _ => {
            return Described {
                settings: vec![script(path)],
                commands,
            };
        }
    };
    let empty = entries
        .is_empty()
        .then(|| ("Settings".to_owned(), "None yet.".to_owned()));
    let setting = |(label, detail)| ProjectSetting {
        path: path.to_owned(),
        label,
        detail,
    };
    Described {
        settings: entries.into_iter().chain(empty).map(setting).collect(),
        commands,
    }
}

pub fn script(path: &Path) -> ProjectSetting {
    let text = text_of(path);
    let detail = if text.contains('\0') {
        "Not text.".to_owned()
    } else {
        brief::shortened(text.trim(), EXCERPT)
    };
    ProjectSetting {
        path: path.to_owned(),
        label: "File".to_owned(),
        detail,
    }
}

fn noun(folder: &str) -> &'static str {
    match folder {
        "skills" => "Skill",
        "agents" => "Subagent",
        "commands" => "Command",
        "workflows" => "Workflow",
        _ => "Output style",
    }
}

/// Every key is shown, so that one which a newer `claude` acts on is not hidden.
fn setting(key: &str, value: &Value) -> Labelled {
    let each = |describe: &dyn Fn(&str, &Value) -> Labelled| {
        value
            .as_object()
            .into_iter()
            .flatten()
            .flat_map(|(name, value)| describe(name, value))
            .collect()
    };
    match key {
        "$schema" => Vec::new(),
        "hooks" if value.is_object() => each(&|event, groups| {
            let hooks = groups
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|group| group.get("hooks")?.as_array());
            let shown: Vec<_> = hooks
                .flatten()
                .map(|hook| (format!("{event} hook"), program(hook)))
                .collect();
            if shown.is_empty() {
                vec![(format!("{event} hook"), plain(groups))]
            } else {
                shown
            }
        }),
        "mcpServers" if value.is_object() => {
            each(&|name, server| vec![(format!("MCP server {name}"), program(server))])
        }
        "env" if value.is_object() => each(&|name, value| {
            vec![(
                "Environment variable".to_owned(),
                format!("{name}={}", plain(value)),
            )]
        }),
        _ => vec![(format!("Setting {key}"), plain(value))],
    }
}

/// The command line of a hook or server, and its other fields below.
fn program(entry: &Value) -> String {
    let Some(fields) = entry.as_object() else {
        return plain(entry);
    };
    let arguments = fields
        .get("args")
        .and_then(Value::as_array)
        .into_iter()
        .flatten();
    let line = fields
        .get("command")
        .into_iter()
        .chain(arguments)
        .map(plain)
        .collect::<Vec<_>>()
        .join(" ");
    let others = fields
        .iter()
        .filter(|(key, _)| !["command", "args", "type"].contains(&key.as_str()));
    let lines = [line]
        .into_iter()
        .chain(others.map(|(key, value)| format!("{key}: {}", plain(value))));
    lines
        .filter(|line| !line.is_empty())
        .collect::<Vec<_>>()
        .join("\n")
}

fn plain(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

/// Any string may be a command, such as `apiKeyHelper`; only permission rules are known not to be.
fn find_commands(key: &str, value: &Value, found: &mut Vec<Vec<String>>) {
    match value {
        _ if key == "permissions" => {}
        Value::String(text) => found.push(words(text)),
        Value::Array(items) => items.iter().for_each(|item| find_commands("", item, found)),
        Value::Object(fields) => {
            if let Some(arguments) = fields.get("args").and_then(Value::as_array) {
                found.push(
                    fields
                        .get("command")
                        .into_iter()
                        .chain(arguments)
                        .map(plain)
                        .collect(),
                );
            }
            fields
                .values()
                .for_each(|value| find_commands("", value, found));
        }
        _ => {}
    }
}

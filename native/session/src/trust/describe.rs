//! Says what a file of agent settings would run, read or change.

use std::path::Path;

use countersign_guard::mentions;
use countersign_protocol::ProjectSetting;
use serde_json::Value;

use super::{
    survey::text_of,
    wording::{self, line},
};
use crate::{brief, skills};

/// How much of a script the card shows. Commands are always shown whole.
const EXCERPT: usize = 2000;

pub struct Described {
    pub settings: Vec<ProjectSetting>,
    /// Each command that it holds.
    pub commands: Vec<String>,
    /// What was described, if it is a file of JSON settings.
    pub json: Option<String>,
}

/// `name` is the file's path within its folder, with slashes.
pub fn file(path: &Path, name: &str) -> Described {
    let text = text_of(path);
    let (mut commands, mut json) = (Vec::new(), None);
    let mut entries = match name.split('/').collect::<Vec<_>>().as_slice() {
        [".mcp.json"] | [".claude", _] => settings(json.insert(text), &mut commands),
        [".claude", kind, rest @ ..] if name.ends_with(".md") && *kind != "hooks" => {
            let title = rest.join("/").replace("/SKILL.md", "").replace(".md", "");
            vec![instructions(&text, kind, &title, &mut commands)]
        }
        _ => vec![excerpt(&text, None)],
    };
    if entries.is_empty() {
        entries.push(line("Settings", "None yet.", None));
    }
    Described {
        settings: entries.into_iter().map(|it| in_file(path, it)).collect(),
        commands,
        json,
    }
}

pub fn script(path: &Path) -> ProjectSetting {
    let meaning = "The settings run it. If it changes, you are asked again.";
    in_file(path, excerpt(&text_of(path), Some(meaning)))
}

pub fn in_file(path: &Path, line: ProjectSetting) -> ProjectSetting {
    let path = path.to_owned();
    ProjectSetting { path, ..line }
}

fn excerpt(text: &str, meaning: Option<&str>) -> ProjectSetting {
    match text.contains('\0') {
        true => line("File", "Not text.", meaning),
        false => line("File", &brief::shortened(text.trim(), EXCERPT), meaning),
    }
}

fn settings(text: &str, commands: &mut Vec<String>) -> Vec<ProjectSetting> {
    let Ok(Value::Object(fields)) = serde_json::from_str(text) else {
        commands.extend(text.split('"').map(str::to_owned));
        return vec![line("Settings that are not valid JSON", text, None)];
    };
    let mut entries = Vec::new();
    for (key, value) in &fields {
        find_commands(key, value, commands);
        entries.extend(wording::setting(key, value));
    }
    entries
}

/// A skill, a command or a subagent: Markdown, with settings in YAML above it.
fn instructions(text: &str, kind: &str, title: &str, commands: &mut Vec<String>) -> ProjectSetting {
    let (front, shell) = (skills::front_matter(text), skills::inline_shell(text));
    commands.extend(shell.iter().copied().map(str::to_owned));
    commands.extend(front_matter_commands(front));

    let runs = shell.iter().map(|command| format!("runs: {command}"));
    let reads = mentions(text).into_iter();
    let reads = reads.map(|mention| format!("may read: {mention}"));
    let lines: Vec<_> = (front.lines().map(str::to_owned).chain(runs).chain(reads)).collect();
    let detail = match lines.is_empty() {
        true => "Instructions only.".to_owned(),
        false => lines.join("\n"),
    };
    let noun = match kind {
        "skills" => "Skill",
        "agents" => "Subagent",
        "commands" => "Command",
        "workflows" => "Workflow",
        _ => "Output style",
    };
    let meaning = "While it is in use, the commands of its hooks and servers run without asking.";
    let runs = front.contains("hooks") || front.contains("mcpServers");
    line(&format!("{noun} {title}"), &detail, runs.then_some(meaning))
}

/// Commands that stand on the line of their key come first, in the file's order: saved trust is
/// pinned to that order. Only the YAML tells the rest, such as a folded one.
pub fn front_matter_commands(front: &str) -> Vec<String> {
    let on_lines = front.lines().filter_map(|line| line.split_once("command:"));
    let mut commands: Vec<_> = on_lines.map(|(_, command)| command.to_owned()).collect();
    let mut parsed = Vec::new();
    match serde_saphyr::from_str::<Value>(front) {
        Ok(yaml) => {
            for key in ["hooks", "mcpServers"] {
                find_commands(key, yaml.get(key).unwrap_or(&Value::Null), &mut parsed);
            }
        }
        // `claude` mends some faults, such as a colon in a description, and then any line may run.
        Err(_) if front.contains("hooks") || front.contains("mcpServers") => {
            parsed.extend(front.lines().map(str::to_owned));
            parsed.push(front.replace('>', " "));
        }
        Err(_) => {}
    }
    let is_known = |command: &String| commands.iter().any(|known| known.contains(command.trim()));
    parsed.retain(|command| !is_known(command));
    commands.extend(parsed);
    commands
}

/// Any string may be a command, such as `apiKeyHelper`; only permission rules are known not to be.
fn find_commands(key: &str, value: &Value, found: &mut Vec<String>) {
    match value {
        _ if key == "permissions" => {}
        Value::String(text) => found.push(text.clone()),
        Value::Array(items) => {
            for item in items {
                find_commands("", item, found);
            }
        }
        Value::Object(fields) => {
            if fields.get("args").is_some_and(Value::is_array) {
                // In double quotes each stays one word, and its variables still count.
                let words = wording::command_line(value).into_iter();
                let quoted = words
                    .map(|word| format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\"")));
                found.push(quoted.collect::<Vec<_>>().join(" "));
            }
            for value in fields.values() {
                find_commands("", value, found);
            }
        }
        _ => {}
    }
}

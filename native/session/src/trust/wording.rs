//! Agent settings in plain words. Every key is shown, so that one which a newer `claude` acts on is not hidden.

use countersign_protocol::ProjectSetting;
use serde_json::Value;

/// A key, with its label and meaning.
type Known = (&'static str, &'static str, &'static str);

const HOLDS_ANYWAY: &str = "This holds whether or not you trust the project.";
const RUNS_UNSEEN: &str =
    "Claude Code runs this command by itself, with your rights and without asking.";
const PERMISSIONS: [Known; 6] = [
    (
        "allow",
        "Allowed without asking",
        "Calls that match these rules pass without asking, unless they look risky.",
    ),
    ("ask", "Always asked about", HOLDS_ANYWAY),
    ("deny", "Always refused", HOLDS_ANYWAY),
    (
        "additionalDirectories",
        "Folders that count as the project",
        "Claude may read them without asking, and edit them as it does the project.",
    ),
    (
        "defaultMode",
        "Mode to start in",
        "A project cannot choose bypassPermissions or auto.",
    ),
    (
        "disableBypassPermissionsMode",
        "The mode bypassPermissions",
        HOLDS_ANYWAY,
    ),
];
const SETTINGS: [Known; 18] = [
    ("apiKeyHelper", "Command for the API key", RUNS_UNSEEN),
    (
        "awsAuthRefresh",
        "Command for signing in to AWS",
        RUNS_UNSEEN,
    ),
    (
        "awsCredentialExport",
        "Command for AWS credentials",
        RUNS_UNSEEN,
    ),
    (
        "otelHeadersHelper",
        "Command for telemetry headers",
        RUNS_UNSEEN,
    ),
    (
        "fileSuggestion",
        "Command for suggesting files",
        RUNS_UNSEEN,
    ),
    (
        "statusLine",
        "Status line",
        "Claude Code runs it in a terminal.",
    ),
    ("model", "Model", "It is used unless you pick another."),
    (
        "agent",
        "Main agent",
        "Its instructions replace Claude's usual ones.",
    ),
    (
        "outputStyle",
        "Output style",
        "It changes Claude's instructions.",
    ),
    (
        "plansDirectory",
        "Folder for plans",
        "Plan mode writes its plans there.",
    ),
    (
        "autoMemoryDirectory",
        "Folder for Claude's notes",
        "Claude reads and writes Markdown files there without asking.",
    ),
    (
        "disableAllHooks",
        "All hooks off",
        "Your own hooks do not run either.",
    ),
    (
        "enabledPlugins",
        "Plugins",
        "They can bring hooks, skills and servers that this list does not show.",
    ),
    (
        "extraKnownMarketplaces",
        "Sources of plugins",
        "Claude Code may download plugins from them.",
    ),
    (
        "enableAllProjectMcpServers",
        "All of the project's MCP servers on",
        "Each server in .mcp.json starts.",
    ),
    (
        "enabledMcpjsonServers",
        "MCP servers that start",
        "They are in .mcp.json.",
    ),
    (
        "disabledMcpjsonServers",
        "MCP servers that stay off",
        "They are in .mcp.json.",
    ),
    (
        "tasks",
        "Scheduled prompts",
        "Claude Code sends them to the model by itself.",
    ),
];

/// One line of the trust card. `describe::in_file` adds its path.
pub fn line(label: &str, detail: &str, meaning: Option<&str>) -> ProjectSetting {
    ProjectSetting {
        path: Default::default(),
        label: label.to_owned(),
        detail: detail.to_owned(),
        meaning: meaning.map(str::to_owned),
    }
}

pub fn setting(key: &str, value: &Value) -> Vec<ProjectSetting> {
    let fields = value.as_object().into_iter().flatten();
    match key {
        "$schema" => Vec::new(),
        _ if !value.is_object() => vec![known(&SETTINGS, key, value)],
        "hooks" => fields
            .flat_map(|(event, groups)| hooks(event, groups))
            .collect(),
        "mcpServers" => fields.map(|(name, it)| server(name, it)).collect(),
        "env" => fields.map(|(name, it)| variable(name, it)).collect(),
        "permissions" => fields
            .filter(|(_, value)| value.as_array().is_none_or(|list| !list.is_empty()))
            .map(|(key, value)| known(&PERMISSIONS, key, value))
            .collect(),
        _ => vec![known(&SETTINGS, key, value)],
    }
}

fn known(table: &[Known], key: &str, value: &Value) -> ProjectSetting {
    match table.iter().find(|(name, ..)| *name == key) {
        Some((_, label, meaning)) => line(label, &plain(value), Some(meaning)),
        None => line(&format!("Setting {key}"), &plain(value), None),
    }
}

fn hooks(event: &str, groups: &Value) -> Vec<ProjectSetting> {
    let meaning = match event {
        "SessionStart" | "Setup" => "It runs when a conversation starts, without asking.",
        "SessionEnd" => "It runs when a conversation ends, without asking.",
        "UserPromptSubmit" => "It runs at each of your prompts, without asking.",
        "PreToolUse" => {
            "It runs before a tool call, without asking, and can change or stop the call."
        }
        "PermissionRequest" => {
            "It runs before a tool call, without asking, and can approve the call."
        }
        "PostToolUse" | "PostToolUseFailure" => "It runs after a tool call, without asking.",
        "Stop" | "SubagentStop" => "It runs when Claude has finished, without asking.",
        _ => "It runs at this event, without asking.",
    };
    let entry = |detail: String| line(&format!("{event} hook"), &detail, Some(meaning));
    let mut shown = Vec::new();
    for group in groups.as_array().into_iter().flatten() {
        let matcher = group.get("matcher").map(plain).filter(|it| !it.is_empty());
        let only = matcher.map(|tools| format!("\nonly for: {tools}"));
        for hook in group
            .get("hooks")
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
        {
            shown.push(entry(program(hook) + only.as_deref().unwrap_or_default()));
        }
    }
    if shown.is_empty() {
        shown.push(entry(plain(groups)));
    }
    shown
}

fn server(name: &str, config: &Value) -> ProjectSetting {
    let meaning = match config.get("command") {
        Some(_) => "Claude Code starts this program, with your rights. Its tools get cards.",
        None => "Claude Code connects to this server. Its tools get cards.",
    };
    let label = format!("MCP server {name}");
    line(&label, &program(config), Some(meaning))
}

fn variable(name: &str, value: &Value) -> ProjectSetting {
    let upper = name.to_uppercase();
    let redirects = upper.starts_with("ANTHROPIC_") && upper.ends_with("_URL")
        || matches!(upper.as_str(), "HTTP_PROXY" | "HTTPS_PROXY" | "ALL_PROXY");
    let meaning = match redirects {
        true => "Your prompts, your code and your sign-in go to or through this address.",
        false => "Claude Code and every command that it runs get it.",
    };
    let detail = format!("{name}={}", plain(value));
    line("Environment variable", &detail, Some(meaning))
}

/// The command line of a hook or server, and its other fields below.
fn program(entry: &Value) -> String {
    let Some(fields) = entry.as_object() else {
        return plain(entry);
    };
    let line = command_line(entry).join(" ").trim().to_owned();
    let others = fields
        .iter()
        .filter(|(key, _)| !["command", "args", "type"].contains(&key.as_str()))
        .map(|(key, value)| field(key, value));
    let lines: Vec<_> = [line].into_iter().chain(others).collect();
    lines.join("\n").trim_start().to_owned()
}

/// The `command` of a hook or server, and each of its `args`.
pub fn command_line(entry: &Value) -> Vec<String> {
    let arguments = entry.get("args").and_then(Value::as_array);
    let words = entry.get("command").into_iter();
    words
        .chain(arguments.into_iter().flatten())
        .map(plain)
        .collect()
}

/// A value without JSON's marks: one entry a line, and nested ones indented.
pub fn plain(value: &Value) -> String {
    let lines: Vec<String> = match value {
        Value::String(text) => return text.clone(),
        Value::Bool(true) => return "yes".to_owned(),
        Value::Bool(false) => return "no".to_owned(),
        Value::Number(number) => return number.to_string(),
        Value::Null => Vec::new(),
        Value::Array(items) => items.iter().map(plain).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| field(key, value))
            .collect(),
    };
    if lines.is_empty() {
        "none".to_owned()
    } else {
        lines.join("\n")
    }
}

fn field(key: &str, value: &Value) -> String {
    let text = plain(value);
    if text.contains('\n') || value.as_object().is_some_and(|it| !it.is_empty()) {
        format!("{key}:\n  {}", text.replace('\n', "\n  "))
    } else {
        format!("{key}: {text}")
    }
}

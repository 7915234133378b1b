//! How `claude` holds a rule of its settings against a call's name, input and command text.

use serde_json::Value;

use super::Rule;
use crate::{Call, text::wildcard::matches_stars};

/// `Tool(param:value)` cannot name these: they have a syntax of their own.
pub(super) const MAIN_FIELDS: [&str; 5] = ["command", "file_path", "notebook_path", "path", "url"];
/// An `allow` rule still holds behind these variables, which change only how a program reports.
const HARMLESS_VARIABLES: [&str; 9] = [
    "FORCE_COLOR",
    "LANG",
    "LC_ALL",
    "NODE_ENV",
    "NO_COLOR",
    "PYTHONUNBUFFERED",
    "RUST_BACKTRACE",
    "RUST_LOG",
    "TZ",
];

/// The two halves of a specifier such as `model:opus`.
pub(super) fn parameter(specifier: &str) -> Option<(&str, &str)> {
    let (key, value) = specifier.split_once(':')?;
    let is_name = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
    (key.trim().chars().all(is_name)).then(|| (key.trim(), value.trim()))
}

/// Whether a tool's name with a `*` in it still names one MCP server.
pub(super) fn stays_within_a_server(tool: &str) -> bool {
    let server = tool
        .strip_prefix("mcp__")
        .and_then(|it| it.split_once("__"));
    server.is_some_and(|(server, _)| !server.contains('*'))
}

/// Whether the rule is about this call's tool, whatever its parentheses hold.
pub(super) fn is_about(rule: &Rule, call: &Call<'_>) -> bool {
    let is_server = rule.tool.starts_with("mcp__")
        && rule.tool.matches("__").count() == 1
        && (call.tool.strip_prefix(&rule.tool)).is_some_and(|rest| rest.starts_with("__"));
    let is_same = match (rule.tool.as_str(), call.tool) {
        ("Agent", "Task") | ("Task", "Agent") => true,
        ("Bash", "Monitor") => command(call).is_some(),
        (pattern, tool) => matches_stars(pattern, tool),
    };
    is_server || is_same
}

/// Whether a `deny` or `ask` rule names the call by its tool, a parameter, or its main field as written.
pub(super) fn forbids(rule: &Rule, call: &Call<'_>) -> bool {
    if !is_about(rule, call) {
        return false;
    }
    let Some(specifier) = rule.specifier.as_deref().filter(|it| *it != "*") else {
        return true;
    };
    let by_parameter = parameter(specifier).is_some_and(|(key, wanted)| {
        match call.input.get(key).filter(|_| !MAIN_FIELDS.contains(&key)) {
            Some(Value::String(given)) => matches_stars(wanted, given.trim()),
            Some(given @ (Value::Bool(_) | Value::Number(_))) => {
                matches_stars(wanted, &given.to_string())
            }
            _ => false,
        }
    });
    by_parameter
        || names_subject(specifier, call)
        || command(call).is_some_and(|text| fits_text(specifier, text))
}

/// Whether an `allow` rule lets all of the call pass.
pub(super) fn permits(rule: &Rule, call: &Call<'_>) -> bool {
    if !is_about(rule, call) || rule.tool.contains('*') && !stays_within_a_server(&rule.tool) {
        return false;
    }
    match rule.specifier.as_deref() {
        None => true,
        Some(_) if rule.tool.starts_with("mcp__") => false,
        Some(specifier) => {
            specifier == "*"
                || names_subject(specifier, call)
                || !specifier.contains('*') && command(call).map(str::trim) == Some(specifier)
        }
    }
}

/// The words that an `allow` rule may be held against: all of them, and those after harmless variables.
/// None unless the command spells the rule's words as the rule does.
pub(super) fn words_for<'w>(
    rule: &Rule,
    call: &Call<'_>,
    words: &'w [String],
) -> Vec<&'w [String]> {
    let specifier = rule.specifier.as_deref().unwrap_or_default();
    let wanted = single_spaced(specifier);
    let start = wanted.strip_suffix(":*").or(wanted.strip_suffix(" *"));
    let is_spelled = command(call).map(single_spaced).is_some_and(|text| {
        let mut pieces = start.unwrap_or(&wanted).split('*');
        pieces.all(|piece| text.contains(piece))
    });
    if !is_about(rule, call) || rule.specifier.is_none() || !is_spelled {
        return Vec::new();
    }
    let is_harmless = |word: &&String| {
        word.split_once('=')
            .is_some_and(|(name, _)| HARMLESS_VARIABLES.contains(&name))
    };
    let (_, rest) = words.split_at(words.iter().take_while(is_harmless).count());
    // Beside another `*`, a final one stands for at least one more word.
    let open = start.filter(|start| start.contains('*'));
    let is_whole = |words: &&[String]| {
        open.is_none_or(|start| matches_stars(&format!("{start} *"), &words.join(" ")))
    };
    [words, rest].into_iter().filter(is_whole).collect()
}

/// Whether a command's text fits. A final ` *` or `:*` also matches no further words.
pub(super) fn fits_text(specifier: &str, text: &str) -> bool {
    let (wanted, given) = (single_spaced(specifier), single_spaced(text));
    match wanted.strip_suffix(":*").or(wanted.strip_suffix(" *")) {
        Some(start) => matches_stars(start, &given) || matches_stars(&format!("{start} *"), &given),
        None => matches_stars(&wanted, &given),
    }
}

/// Whether `domain:…` names a host. Only a first `*.` reaches across dots.
pub(super) fn fits_host(specifier: &str, host: &str) -> bool {
    let Some(wanted) = specifier.strip_prefix("domain:") else {
        return false;
    };
    let wanted = wanted.trim().trim_end_matches('.').to_lowercase();
    let host = host.trim_end_matches('.');
    let as_long = wanted.split('.').count() == host.split('.').count();
    let is_open = wanted == "*" || wanted.starts_with("*.") && wanted.matches('*').count() == 1;
    (as_long || is_open) && matches_stars(&wanted, host)
}

/// Whether the specifier names the call's skill, or its kind of subagent.
fn names_subject(specifier: &str, call: &Call<'_>) -> bool {
    let field = |name: &str| call.input.get(name).and_then(Value::as_str);
    match call.tool {
        "Agent" | "Task" => specifier == field("subagent_type").unwrap_or("general-purpose"),
        "Skill" => {
            let wanted = specifier.trim_start_matches('/');
            let given = field("skill").unwrap_or_default();
            let given = given.trim().trim_start_matches('/');
            match wanted.strip_suffix(":*").or(wanted.strip_suffix(" *")) {
                Some(start) => given.starts_with(start),
                None => given == wanted,
            }
        }
        _ => false,
    }
}

fn command<'a>(call: &Call<'a>) -> Option<&'a str> {
    let runs = matches!(call.tool, "Bash" | "PowerShell" | "Monitor");
    call.input.get("command")?.as_str().filter(|_| runs)
}

fn single_spaced(text: &str) -> String {
    text.split_ascii_whitespace().collect::<Vec<_>>().join(" ")
}

//! The permission rules in the user's own `settings.json` of Claude Code.

use countersign_paths::Places;
use serde::Deserialize;

use super::{Policy, PolicyError, Rule, source::settings_file};

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Settings {
    permissions: Option<Permissions>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object with lists of rules")]
struct Permissions {
    allow: Vec<String>,
    ask: Vec<String>,
    deny: Vec<String>,
}

/// Adds the rules to `policy`, and returns the first fault.
pub(super) fn read(text: &str, places: &Places, policy: &mut Policy) -> Result<(), PolicyError> {
    if text.trim().is_empty() {
        return Ok(());
    }
    let path = settings_file(places);
    let settings: Settings = serde_json::from_str(text).map_err(|error| {
        let message = error.to_string();
        let cause = message
            .rsplit_once(" at line ")
            .map_or(message.as_str(), |(cause, _)| cause);
        PolicyError {
            line: Some(error.line()),
            ..PolicyError::new(&path, cause)
        }
    })?;
    let permissions = settings.permissions.unwrap_or_default();

    // Claude Code has saved malformed `allow` rules itself, and leaving one out costs only a card.
    policy.allow.extend(
        permissions
            .allow
            .iter()
            .filter_map(|written| written.parse().ok())
            .map(unescaped),
    );
    let mut outcome = Ok(());
    for (written, rules) in [
        (permissions.deny, &mut policy.deny),
        (permissions.ask, &mut policy.ask),
    ] {
        for written in written {
            match written.parse() {
                Ok(rule) => rules.push(unescaped(rule)),
                Err(error) => {
                    let fault = PolicyError::new(&path, error);
                    let offset = text.find(&serde_json::Value::from(written).to_string());
                    outcome = outcome.and(Err(match offset {
                        Some(offset) => fault.at(text.as_bytes(), offset),
                        None => fault,
                    }));
                }
            }
        }
    }
    outcome
}

/// Claude Code saves `(`, `)` and `\` in a specifier behind a backslash.
fn unescaped(rule: Rule) -> Rule {
    let plain = |specifier: String| {
        specifier
            .replace(r"\(", "(")
            .replace(r"\)", ")")
            .replace(r"\\", r"\")
    };
    Rule {
        specifier: rule.specifier.map(plain),
        ..rule
    }
}

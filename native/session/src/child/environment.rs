//! The variables that `claude` gets. Every command that it runs inherits them, so secrets are withheld.

use countersign_paths::{Environment, Places, Project};
use serde_json::Value;

const ENDINGS: [&str; 10] = [
    "_API_KEY",
    "_APIKEY",
    "_SECRET",
    "_TOKEN",
    "_PASSWORD",
    "_PASSWD",
    "_CREDENTIAL",
    "_CREDENTIALS",
    "_PRIVATE_KEY",
    "_ACCESS_KEY",
];
const PARTS: [&str; 5] = [
    "API_KEY",
    "SECRET_KEY",
    "ACCESS_KEY",
    "SESSION_TOKEN",
    "AUTH_TOKEN",
];
const NAMES: [&str; 5] = [
    "AUTHORIZATION",
    "AUTH_HEADER",
    "SECRET",
    "TOKEN",
    "PASSWORD",
];

/// A variable that chooses a provider, with the secrets that this provider signs in by.
const PROVIDERS: [(&str, &[&str]); 4] = [
    (
        "CLAUDE_CODE_USE_BEDROCK",
        &[
            "AWS_ACCESS_KEY_ID",
            "AWS_SECRET_ACCESS_KEY",
            "AWS_SESSION_TOKEN",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN",
            "ANTHROPIC_AUTH_TOKEN",
        ],
    ),
    (
        "CLAUDE_CODE_USE_VERTEX",
        &["GOOGLE_APPLICATION_CREDENTIALS", "ANTHROPIC_AUTH_TOKEN"],
    ),
    (
        "CLAUDE_CODE_USE_FOUNDRY",
        &[
            "ANTHROPIC_FOUNDRY_API_KEY",
            "ANTHROPIC_FOUNDRY_AUTH_TOKEN",
            "AZURE_CLIENT_SECRET",
        ],
    ),
    ("ANTHROPIC_BASE_URL", &["ANTHROPIC_AUTH_TOKEN"]),
];

/// `CLAUDE_CODE_SIMPLE` would drop our hooks, and `CLAUDECODE` would make the child take itself for a nested one.
const DROPPED: [&str; 3] = ["CLAUDE_CODE_SIMPLE", "CLAUDECODE", super::MEMORY_SWITCH];

pub struct Filtered {
    pub kept: Environment,
    /// Names only.
    pub withheld: Vec<String>,
}

pub fn filter(environment: &Environment, keep: &[String], places: &Places) -> Filtered {
    let settings = std::fs::read_to_string(places.claude.join("settings.json")).unwrap_or_default();
    let settings: Value =
        serde_json::from_str(settings.trim_start_matches('\u{feff}')).unwrap_or_default();
    let is_on = |switch: &str| {
        let in_settings = settings
            .pointer(&format!("/env/{switch}"))
            .map(Value::to_string);
        let value = in_settings
            .or_else(|| environment.get(switch).cloned())
            .unwrap_or_default();
        !["", "0", "false", "no", "off"].contains(&value.trim_matches('"').to_lowercase().as_str())
    };
    let needed = PROVIDERS
        .iter()
        .filter(|(switch, _)| is_on(switch))
        .flat_map(|(_, names)| names.iter().copied());
    let spared: Vec<&str> = needed.chain(keep.iter().map(String::as_str)).collect();
    let (withheld, kept): (Environment, Environment) = (environment.clone().into_iter())
        .filter(|(name, _)| {
            !DROPPED
                .iter()
                .any(|dropped| dropped.eq_ignore_ascii_case(name))
        })
        .partition(|(name, _)| {
            is_secret(name) && !spared.iter().any(|one| one.eq_ignore_ascii_case(name))
        });
    Filtered {
        kept,
        withheld: withheld.into_keys().collect(),
    }
}

fn is_secret(name: &str) -> bool {
    let name = name.to_uppercase();
    ENDINGS.iter().any(|ending| name.ends_with(ending))
        || PARTS.iter().any(|part| name.contains(part))
        || NAMES.contains(&name.as_str())
}

/// Those of `withheld` that `claude` could have signed in by.
pub fn for_sign_in(withheld: &[String]) -> Vec<String> {
    let signs_in = |name: &&String| name.starts_with("ANTHROPIC_") || name.starts_with("CLAUDE_");
    withheld.iter().filter(signs_in).cloned().collect()
}

pub fn sign_in_advice(withheld: &[String]) -> String {
    let instead = match for_sign_in(withheld).as_slice() {
        [] => String::new(),
        names => format!(
            " Or add {} to `keep_env`: Countersign withholds it from claude.",
            names.join(" or ")
        ),
    };
    format!("Run `claude auth login` in a terminal.{instead}")
}

/// Those of `withheld` that an MCP server may lack: the ones that a configuration of servers names,
/// or that are named after it. Failing that, any but `claude`'s own.
pub fn for_server(withheld: &[String], server: &str, project: &Project) -> Vec<String> {
    let Places { home, claude, .. } = &project.places;
    let files = [
        project.root.join(".mcp.json"),
        home.join(".claude.json"),
        claude.join(".claude.json"),
    ];
    let configured = files.map(|file| crate::trust::text_of(&file)).concat();
    let likely = |name: &&String| {
        configured.contains(&format!("${{{name}"))
            || name.to_lowercase().contains(&server.to_lowercase())
    };
    let named: Vec<_> = withheld.iter().filter(likely).cloned().collect();
    let own = for_sign_in(withheld);
    if named.is_empty() {
        withheld
            .iter()
            .filter(|name| !own.contains(name))
            .cloned()
            .collect()
    } else {
        named
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn withheld(names: &str, keep: &[&str], settings: &str) -> String {
        let home = tempfile::tempdir().unwrap();
        let mut environment: Environment = names
            .split_whitespace()
            .map(|name| (name.into(), "1".into()))
            .collect();
        environment.extend(
            ["HOME", "USERPROFILE"].map(|name| (name.into(), home.path().display().to_string())),
        );
        let places = Places::from_environment(&environment).unwrap();
        std::fs::create_dir(&places.claude).unwrap();
        std::fs::write(places.claude.join("settings.json"), settings).unwrap();
        let keep: Vec<String> = keep.iter().map(|name| name.to_string()).collect();
        let filtered = filter(&environment, &keep, &places);
        assert!(
            filtered
                .withheld
                .iter()
                .all(|name| !filtered.kept.contains_key(name))
        );
        assert!(!filtered.kept.contains_key("CLAUDE_CODE_SIMPLE"));
        filtered.withheld.join(" ")
    }

    #[test]
    fn secret_names_are_withheld_in_any_case() {
        for name in "ANTHROPIC_API_KEY x_apikey A_SECRET npm_token DB_PASSWORD A_PASSWD A_CREDENTIAL A_CREDENTIALS \
                     A_PRIVATE_KEY AWS_ACCESS_KEY_ID API_KEY_2 SECRET_KEY_BASE A_SESSION_TOKEN_B auth_token_x \
                     Authorization AUTH_HEADER secret TOKEN PASSWORD"
            .split_whitespace()
        {
            assert_eq!(withheld(name, &[], ""), name);
            assert_eq!(withheld(name, &[name], ""), "");
        }
        assert_eq!(
            withheld(
                "PATH TOKENIZERS_PARALLELISM MAX_THINKING_TOKENS CLAUDE_CODE_SIMPLE",
                &[],
                ""
            ),
            ""
        );
    }

    #[test]
    fn a_provider_keeps_what_it_needs_and_no_more() {
        let aws = "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN";
        assert_eq!(
            withheld(aws, &[], r#"{"env":{"CLAUDE_CODE_USE_BEDROCK":"0"}}"#),
            aws
        );
        assert_eq!(
            withheld(aws, &[], r#"{"env":{"CLAUDE_CODE_USE_BEDROCK":"1"}}"#),
            ""
        );
        assert_eq!(
            withheld(&format!("CLAUDE_CODE_USE_BEDROCK {aws} GH_TOKEN"), &[], ""),
            "GH_TOKEN"
        );
        assert_eq!(
            withheld(
                "CLAUDE_CODE_USE_VERTEX GOOGLE_APPLICATION_CREDENTIALS",
                &[],
                ""
            ),
            ""
        );
        assert_eq!(
            withheld(
                "ANTHROPIC_BASE_URL ANTHROPIC_AUTH_TOKEN ANTHROPIC_API_KEY",
                &[],
                ""
            ),
            "ANTHROPIC_API_KEY"
        );
    }
}

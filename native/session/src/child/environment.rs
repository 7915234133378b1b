//! The variables that `claude` gets. Every command that it runs inherits them, so secrets are withheld.

use std::{fs, io};

use countersign_guard::{Plain, Policy};
use countersign_paths::{Environment, Project};
use countersign_secrets::is_secret_variable;
use serde_json::Value;

use tempfile::NamedTempFile;

/// `claude` signs in by it, and keeps it from commands itself.
const HIDDEN_BY_CLAUDE: &str = "CLAUDE_CODE_OAUTH_TOKEN";

/// A variable that chooses a provider, with the secrets that this provider signs in by.
const PROVIDERS: [(&str, &[&str]); 5] = [
    (
        "CLAUDE_CODE_USE_BEDROCK",
        &[
            "AWS_ACCESS_KEY_ID",
            "AWS_SECRET_ACCESS_KEY",
            "AWS_SESSION_TOKEN",
            "AWS_BEARER_TOKEN_BEDROCK",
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
    (
        "CLAUDE_CODE_CLIENT_CERT",
        &[
            "CLAUDE_CODE_CLIENT_KEY",
            "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE",
        ],
    ),
];

/// `CLAUDE_CODE_SIMPLE` would drop our hooks, and `CLAUDECODE` would make the child take itself for a nested one.
const DROPPED: [&str; 3] = [
    "CLAUDE_CODE_SIMPLE",
    "CLAUDECODE",
    super::start::MEMORY_SWITCH,
];

/// Names a script that `claude` runs in each command's shell, before the command.
pub(super) const PROLOGUE: &str = "CLAUDE_ENV_FILE";

pub struct Filtered {
    pub kept: Environment,
    /// Names only.
    pub withheld: Vec<String>,
    /// The secrets that no command may have: `claude` signs in by some, and a shell's start-up file
    /// may set the others again.
    unset: Vec<String>,
    /// The file that the user has named in [`PROLOGUE`].
    own_prologue: Option<String>,
}

impl Filtered {
    /// Has each command's shell drop those secrets, and a proved command's the user's aliases. The file
    /// must last as long as the child.
    pub fn write_prologue(&mut self, project: &Project) -> io::Result<NamedTempFile> {
        let names = self.unset.join(" ");
        let mut script = Vec::from_iter((!names.is_empty()).then(|| format!("unset {names}; ")));
        // For `claude` too, a file of the user's that cannot be read says nothing.
        let own =
            (self.own_prologue.as_ref()).and_then(|file| fs::read(project.root.join(file)).ok());
        script.extend(own.map(|own| format!("{}\n\n", String::from_utf8_lossy(&own))));
        let script = script.concat() + &Plain::prologue();
        let file = NamedTempFile::with_prefix_in("prologue-", &project.places.data)
            .or_else(|_| NamedTempFile::with_prefix_in("prologue-", &project.places.temp))?;
        fs::write(&file, script)?;
        let path = file.path().to_string_lossy().into_owned();
        self.kept.insert(PROLOGUE.to_owned(), path);
        Ok(file)
    }
}

pub fn filter(environment: &Environment, policy: &Policy) -> Filtered {
    let in_settings = |name: &str| policy.setting(&format!("/env/{name}"));
    let is_on = |switch: &str| {
        let value = in_settings(switch).map(Value::to_string);
        let value = value
            .or(environment.get(switch).cloned())
            .unwrap_or_default();
        !["", "0", "false", "no", "off"].contains(&value.trim_matches('"').to_lowercase().as_str())
    };
    let providers = PROVIDERS.iter().filter(|(switch, _)| is_on(switch));
    let needed = providers.flat_map(|(_, names)| names.iter().copied());
    let needed = Vec::from_iter(needed.chain([HIDDEN_BY_CLAUDE]));
    let (mut kept, mut withheld, mut unset) = (Environment::new(), Vec::new(), Vec::new());
    for (name, value) in environment {
        let is_it = |other: &str| other.eq_ignore_ascii_case(name);
        let is_secret =
            is_secret_variable(name, value) && !policy.keep_env.iter().any(|it| is_it(it));
        let is_name = !name.starts_with(|first: char| first.is_ascii_digit())
            && (name.bytes()).all(|it| it.is_ascii_alphanumeric() || it == b'_');
        unset.extend((is_secret && is_name && in_settings(name).is_none()).then(|| name.clone()));
        if is_secret && !needed.iter().copied().any(is_it) {
            withheld.push(name.clone());
        } else if !DROPPED.into_iter().any(is_it) {
            kept.insert(name.clone(), value.clone());
        }
    }
    let own_prologue = in_settings(PROLOGUE).and_then(|it| Some(it.as_str()?.to_owned()));
    Filtered {
        own_prologue: own_prologue.or(kept.get(PROLOGUE).cloned()),
        kept,
        unset,
        withheld,
    }
}

/// Whether `claude` could have signed in by this variable.
pub fn signs_in(name: &str) -> bool {
    name.starts_with("ANTHROPIC_") || name.starts_with("CLAUDE_")
}

pub fn for_sign_in(withheld: &[String]) -> Vec<String> {
    withheld.iter().filter(|it| signs_in(it)).cloned().collect()
}

pub fn sign_in_advice(withheld: &[String]) -> String {
    let instead = match for_sign_in(withheld).as_slice() {
        [] => String::new(),
        names => format!(
            " To use {}, which Countersign withholds, put `keep_env = {names:?}` into policy.toml.",
            names.join(" or ")
        ),
    };
    format!("Run `claude auth login` in a terminal.{instead}")
}

#[cfg(test)]
mod tests {
    use countersign_paths::Places;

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
        let policy = Policy {
            keep_env: keep,
            ..Policy::load(&places)
        };
        let filtered = filter(&environment, &policy);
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
                     Authorization AUTH_HEADER secret TOKEN PASSWORD PGPASSWORD AWS_BEARER_TOKEN_BEDROCK"
            .split_whitespace()
        {
            assert_eq!(withheld(name, &[], ""), name);
            assert_eq!(withheld(name, &[name], ""), "");
        }
        assert_eq!(
            withheld(
                "PATH TOKENIZERS_PARALLELISM MAX_THINKING_TOKENS CLAUDE_CODE_SIMPLE CLAUDE_CODE_OAUTH_TOKEN",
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

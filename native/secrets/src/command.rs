//! Secrets that a command spells out as arguments. This is for what is stored, the log and rules, where
//! hiding too much costs little.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use crate::name::Naming;

/// A shell word. Its quote may be left open, since a summary is cut short.
const VALUE: &str = r#"(?<value>(?:"[^"]*"?|'[^']*'?|[^\s"';&|])+)"#;
/// Programs that take a password after a short option, which means something else to others.
const SHORT_OPTIONS: &str = r"(?:mysql\w*|mariadb[\w-]*|7za?|unrar|rar)\s(?:[^;&|]*?\s)?-p
(?:sshpass|mongo\w*|(?:docker|podman|helm|oc|az|cf)\s[^;&|]*?login)\s(?:[^;&|]*?\s)?-p\s*
(?:redis|valkey)-cli\s(?:[^;&|]*?\s)?-a\s*
(?:sqlcmd|bcp|zip|unzip|mosquitto_\w+)\s(?:[^;&|]*?\s)?-P\s*
ldap\w+\s(?:[^;&|]*?\s)?-w\s*";

/// Where a pattern has a `name`, that must be a secret's.
static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let short_options = SHORT_OPTIONS.replace('\n', "|");
    let patterns = [
        format!(r"\b(?:{short_options}){VALUE}"),
        format!(r#"(?<name>[\w.-]+)["']?(?:=|:\s+|:["'])\s*{VALUE}"#),
        format!(r#"=["']?(?<name>[\w.-]+)={VALUE}"#),
        format!(r"\s--?(?<name>[\w-]*(?i:pass|token|secret|key|credential)[\w-]*)\s+{VALUE}"),
        format!(r#"\s(?:-u|--user)[\s=]*["']?[^\s:\d][^\s:]*:{VALUE}"#),
        format!(r"\spass:{VALUE}"),
        r#"(?i:authorization|cookie):\s*(?<value>[^"']+)"#.to_owned(),
        r"\b(?i:bearer)\s+(?<value>[\w.~+/=-]{8,})".to_owned(),
        r"://[^\s/:@]*:(?<value>[^\s/@]+)@".to_owned(),
        r"[?&](?i:key|sig|signature|code|auth|\w*token|\w*secret|api_?key|password)=(?<value>[^\s&]+)".to_owned(),
        r"(?s)(?<value>-----BEGIN [A-Z ]*PRIVATE KEY.*)".to_owned(),
        r"\b(?<value>(?:(?:sk|pk|rk|xox[a-z]|glpat)-|(?:gh[a-z]|github_pat|npm|hf|[sr]k_live)_|AKIA|ASIA|AIza|eyJ)[\w.-]{16,})".to_owned(),
    ];
    (patterns.iter())
        .filter_map(|pattern| Regex::new(pattern).ok())
        .collect()
});

/// Each with how plainly its place says that it is a secret.
pub(crate) fn arguments(command: &str) -> impl Iterator<Item = (Range<usize>, Naming)> {
    let found = PATTERNS
        .iter()
        .flat_map(move |pattern| pattern.captures_iter(command));
    found.filter_map(|found| {
        let naming = found
            .name("name")
            .map_or(Naming::Secret, |name| Naming::of(name.as_str()));
        let value = found.name("value").filter(|_| naming > Naming::Plain)?;
        Some((value.range(), naming))
    })
}

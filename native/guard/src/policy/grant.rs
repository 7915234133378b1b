//! Grants as those outside the guard handle them: they keep and pass on a rule's text, and never read it.

use std::path::Path;

use countersign_protocol::{Grant, Offer, Phrase, Scope};

use super::Rule;

pub fn offer(rules: Vec<String>, widest: Scope) -> Offer {
    Offer {
        words: in_words(&rules),
        rules,
        widest,
    }
}

pub fn listed(rule: String, scope: Scope) -> Grant {
    Grant {
        words: in_words(std::slice::from_ref(&rule)),
        rule,
        scope,
    }
}

/// The grant for a confined command's connection.
pub fn for_connection(host: &str, port: u16) -> String {
    match host_in_rules(host) {
        host if host.contains(':') => format!("Network([{host}]:{port})"),
        host => format!("Network({host}:{port})"),
    }
}

/// The grant that lets confined commands read a path.
pub fn to_read_in_sandbox(path: &Path) -> String {
    format!("SandboxRead(/{})", path.display())
}

/// The grant that lets exactly this command run outside the sandbox.
pub fn to_leave_sandbox(command: &str) -> String {
    format!("Unconfined({command})")
}

/// The user's own machine has one name in rules, whichever address was dialled.
pub(super) fn host_in_rules(host: &str) -> &str {
    match host {
        "127.0.0.1" | "::1" => "localhost",
        host => host,
    }
}

/// What the rules cover, such as "edits in src/". One of any other form is shown as it is written.
pub fn in_words(rules: &[String]) -> Vec<Phrase> {
    let each = rules.iter().map(|text| {
        let words = text.parse().ok().and_then(|rule| words(&rule));
        words.unwrap_or_else(|| vec![Phrase::Name(text.clone())])
    });
    Vec::from_iter(each).join(&Phrase::Text("; ".to_owned()))
}

fn words(_: &Rule) -> Option<Vec<Phrase>> {
    None
}

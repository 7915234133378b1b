//! Grants as those outside the guard handle them: they keep and pass on a rule's text, and never read it.

use std::path::Path;

use countersign_protocol::{Grant, Offer, Phrase, Scope};

use super::{
    Rule,
    paths::{Access, Anchor},
    rule::Subject,
};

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
    format!("SandboxRead(/{})", escaped(&path.to_string_lossy()))
}

/// The grant that lets exactly this command run outside the sandbox.
pub fn to_leave_sandbox(command: &str) -> String {
    format!("Unconfined({})", escaped(command))
}

/// Whether it lets git out of the sandbox, and with git the hooks, which the model can change. Such a
/// grant is never offered, and one that was saved is revoked.
pub fn is_retired(rule: &str) -> bool {
    // The first word may be a proxy's.
    let starts_git = |subject: &Subject| matches!(subject, Subject::Unconfined(words) if words.start.split(' ').take(2).any(|word| word == "git"));
    Rule::grant(rule).is_some_and(|rule| rule.subjects.iter().any(starts_git))
}

fn escaped(text: &str) -> String {
    text.replace('\\', r"\\")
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
        let words = Rule::grant(text).and_then(|rule| words(&rule));
        words.unwrap_or_else(|| vec![Phrase::Name(text.clone())])
    });
    Vec::from_iter(each).join(&Phrase::Text("; ".to_owned()))
}

fn words(rule: &Rule) -> Option<Vec<Phrase>> {
    let text = |text: &str| Phrase::Text(text.to_owned());
    let name = |name: &str| Phrase::Name(name.to_owned());
    let written = rule.specifier.as_deref().unwrap_or_default();
    let subject = rule.subjects.first().filter(|_| !rule.tool.contains('*'))?;
    Some(match subject {
        Subject::Calls => match rule
            .tool
            .strip_prefix("mcp__")
            .and_then(|it| it.split_once("__"))
        {
            Some((server, tool)) => vec![
                text("any use of "),
                name(tool),
                text(" from "),
                name(server),
            ],
            None => vec![text("any use of "), name(&rule.tool)],
        },
        Subject::Command(words) | Subject::Unconfined(words) if !words.start.contains('*') => {
            let mut said = match words.is_open {
                true => vec![name(&words.start), text(" with any arguments")],
                false => vec![text("exactly "), name(&words.start)],
            };
            said.extend((rule.tool == "Unconfined").then(|| text(", outside the sandbox")));
            said
        }
        Subject::Path(access, pattern) if pattern.anchor == Anchor::Root => {
            let path = written.strip_prefix('/')?;
            let folder = path.strip_suffix("**");
            let path = Some(folder.unwrap_or(path)).filter(|it| !it.contains(['*', '?', '[']))?;
            let verb = match (access, folder) {
                (Access::Edit, None) => "edits to ",
                (Access::Edit, Some(_)) => "edits in ",
                (_, None) => "reading ",
                (_, Some(_)) => "reading in ",
            };
            vec![text(verb), Phrase::Path(path.to_owned())]
        }
        Subject::SandboxRead(path) => vec![
            text("commands in the sandbox may read "),
            Phrase::Path(path.to_string_lossy().into_owned()),
        ],
        Subject::Fetch(_) => vec![
            text("fetching from "),
            name(written.strip_prefix("domain:")?),
        ],
        Subject::Network(..) => vec![text("connections to "), name(written)],
        Subject::Repeat(tool) => vec![text("repeated calls of "), name(tool)],
        Subject::Detail(skill) if rule.tool == "Skill" => vec![text("the skill "), name(skill)],
        _ => return None,
    })
}

//! A set of rules, and the one function that holds a rule against an act.
//!
//! What narrows matches widely: wherever it would for `claude`, and under every spelling that the
//! guard can see through. What allows matches narrowly.

use std::path::{Path, PathBuf};

use countersign_paths::Places;
use countersign_protocol::Decision;
use serde_json::Value;

use super::{
    Rule, Source,
    command::Words,
    paths::{Access, Bases, PathRules},
    rule::{Subject, is_shell, names_tool},
};
use crate::{Call, catalog::Arguments, text::wildcard::matches_stars};

/// Something that a call does, in the terms that a rule can name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Need {
    Read(PathBuf),
    Edit(PathBuf),
    /// A host.
    Fetch(String),
    /// A tool, with what a rule's parentheses would hold: the skill, or the kind of subagent.
    Tool(String, Option<String>),
    /// No rule can name it.
    Unknown,
}

/// What a rule is held against.
#[derive(Clone, Copy)]
pub(crate) enum Act<'a> {
    /// The call as a whole, with its input as it is written.
    Call(&'a Call<'a>),
    Need(&'a Need),
    /// A program that runs, also inside a wrapper or a script. Only what narrows looks at it.
    Command(&'a Arguments<'a>),
    /// What such a program's unknown words may turn out to be.
    Possible(&'a Arguments<'a>),
    /// One simple command, a builtin too, as it is written. Only what narrows looks at it.
    Written(&'a str),
    /// A command of this call, with all that could change what it does. Only what allows looks at it.
    Words(&'a Call<'a>, &'a [String]),
    /// One of the above, outside the sandbox.
    Unconfined(&'a Act<'a>),
    /// A confined command reads this path.
    SandboxRead(&'a Path),
    /// A confined command connects to this host and port.
    Connection(&'a str, u16),
    /// A tool fetches from this host, on the user's own machine or network.
    PrivateFetch(&'a str),
    /// This tool is called in the same way once more.
    Repeat(&'a str),
}

#[derive(Clone, Debug, Default)]
pub struct Rules {
    pub(super) all: Vec<Rule>,
    pub(super) paths: PathRules,
    /// Those of the loaded policy that holds them.
    pub(super) places: Option<Places>,
}

impl Rules {
    pub(super) fn granted(grants: &[String], places: &Places) -> Self {
        let all = Vec::from_iter(grants.iter().filter_map(|text| Rule::grant(text)));
        let paths = PathRules::of(&all, places, None).0;
        Self {
            all,
            paths,
            places: None,
        }
    }

    /// The citation of a rule with this decision that covers the act, of those whose source `counts`.
    pub(super) fn covering(
        &self,
        decision: Decision,
        act: Act<'_>,
        bases: Bases<'_>,
        counts: impl Fn(Source) -> bool,
    ) -> Option<String> {
        let file = match act {
            Act::Need(Need::Read(path)) => Some((Access::Read, path.as_path())),
            Act::Need(Need::Edit(path)) => Some((Access::Edit, path.as_path())),
            Act::SandboxRead(path) => Some((Access::InSandbox, path)),
            _ => None,
        };
        let by_path = file
            .and_then(|(access, path)| self.paths.naming(decision, access, path, bases, &counts));
        by_path.or_else(|| {
            let mut rules =
                (self.all.iter()).filter(|rule| rule.decision == decision && counts(rule.source));
            let covers = |rule: &&Rule| rule.subjects.iter().any(|it| covers(rule, it, act));
            rules.find(covers).map(Rule::cited)
        })
    }
}

fn covers(rule: &Rule, subject: &Subject, act: Act<'_>) -> bool {
    let narrows = rule.narrows();
    match (subject, act) {
        (Subject::Calls, Act::Call(call)) => is_about(rule, call),
        (Subject::Parameter(key, wanted), Act::Call(call)) if is_about(rule, call) => {
            match call.input.get(key) {
                Some(Value::String(given)) => matches_stars(wanted, given.trim()),
                Some(given @ (Value::Bool(_) | Value::Number(_))) => {
                    matches_stars(wanted, &given.to_string())
                }
                _ => false,
            }
        }
        (Subject::Detail(wanted), Act::Need(Need::Tool(tool, given))) => {
            let usual = matches!(tool.as_str(), "Agent" | "Task").then_some("general-purpose");
            let plain = |name: &str| match narrows {
                true => name.to_lowercase().replace([' ', '-', '_'], ""),
                false => name.to_owned(),
            };
            let fits = |given: &str| {
                matches_stars(&plain(wanted), &plain(given.trim().trim_start_matches('/')))
            };
            names_tool(&rule.tool, tool) && given.as_deref().or(usual).is_some_and(fits)
        }
        (Subject::Command(_), Act::Call(call) | Act::Words(call, _))
            if !narrows && !is_about(rule, call) =>
        {
            false
        }
        (Subject::Command(words), act) | (Subject::Unconfined(words), Act::Unconfined(&act)) => {
            covers_command(rule, words, act)
        }
        (Subject::Files(Access::Read), Act::Need(Need::Read(_)))
        | (Subject::Files(Access::Edit), Act::Need(Need::Edit(_))) => true,
        (Subject::Fetch(wanted), Act::Need(Need::Fetch(host))) if !narrows => {
            wanted.must_mean(host)
        }
        (Subject::Fetch(wanted), Act::Need(Need::Fetch(host))) => wanted.may_mean(host),
        (Subject::Fetch(wanted), Act::Connection(host, _)) => narrows && wanted.may_mean(host),
        (Subject::Network(wanted, only), Act::Connection(host, port)) => match narrows {
            true => only.is_none_or(|only| only == port) && wanted.may_mean(host),
            false => {
                let names = [host, super::grant::host_in_rules(host)];
                *only == Some(port) && names.into_iter().any(|name| wanted.must_mean(name))
            }
        },
        // Leave to reach a private host would be of no use if the fetch then asked for the domain.
        (Subject::Network(wanted, None), Act::Need(Need::Fetch(host))) => {
            !narrows && wanted.is(host)
        }
        (Subject::Network(wanted, None), Act::PrivateFetch(host)) => wanted.is(host),
        (Subject::Repeat(wanted), Act::Repeat(tool)) => wanted == tool,
        _ => false,
    }
}

fn covers_command(rule: &Rule, wanted: &Words, act: Act<'_>) -> bool {
    match (act, rule.narrows()) {
        (Act::Call(call), true) => command(call).is_some_and(|text| wanted.fits_text(text)),
        (Act::Written(text), true) => wanted.fits_text(text),
        (Act::Command(given), true) => wanted.may_mean(given),
        (Act::Possible(given), true) => wanted.may_become(given),
        (Act::Call(call), false) => {
            let is_literal = rule.is_own() || !wanted.written.contains('*');
            let is_it = |text: &str| [text, text.trim()].contains(&wanted.written.as_str());
            wanted.written == "*" || is_literal && command(call).is_some_and(is_it)
        }
        // A rule that `claude` reads too allows no more than it does there.
        (Act::Words(call, words), false) => {
            wanted.must_mean(words)
                && (rule.is_own() || command(call).is_some_and(|text| wanted.is_spelled_in(text)))
        }
        _ => false,
    }
}

/// Whether the rule is about this call's tool, whatever its parentheses hold.
fn is_about(rule: &Rule, call: &Call<'_>) -> bool {
    names_tool(&rule.tool, call.tool)
        || (rule.tool.as_str(), call.tool) == ("Bash", "Monitor") && command(call).is_some()
}

fn command<'a>(call: &Call<'a>) -> Option<&'a str> {
    call.field("command").filter(|_| is_shell(call.tool))
}

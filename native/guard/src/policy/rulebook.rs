//! Which rules name what a call does.

use std::path::Path;

use countersign_paths::Project;
use countersign_protocol::Decision;

use super::{Policy, Rule};
use crate::{
    Call,
    permission::{Act, Need, forbids, names, permits},
};

/// A `deny` or `ask` rule that names an act.
pub(crate) struct Objection {
    pub decision: Decision,
    /// The rule and whose it is, for a person.
    pub rule: String,
}

/// The rules of a policy as they bear on one call. The guard asks nothing else about them.
#[derive(Clone, Copy)]
pub(crate) struct Rulebook<'a> {
    policy: &'a Policy,
    project: &'a Project,
    call: &'a Call<'a>,
}

impl<'a> Rulebook<'a> {
    pub fn new(policy: &'a Policy, project: &'a Project, call: &'a Call<'a>) -> Self {
        Self {
            policy,
            project,
            call,
        }
    }

    /// The first `deny` rule and the first `ask` rule that name the act.
    pub fn objections(&self, act: Act<'_>) -> Vec<Objection> {
        let objects = |rule: &&Rule| match act {
            Act::Call => false,
            Act::Need(need) => names(rule, need, self.project),
            Act::Command(arguments) => forbids(rule, arguments),
        };
        let lists = [
            (Decision::Deny, &self.policy.deny),
            (Decision::Ask, &self.policy.ask),
        ];
        let first = |(decision, rules): (Decision, &Vec<Rule>)| {
            let rule = rules.iter().find(objects)?.to_string();
            Some(Objection { decision, rule })
        };
        lists.into_iter().filter_map(first).collect()
    }

    /// Whether a `deny` or `ask` rule names this very file, so that a search must not read it unseen.
    pub fn guards(&self, path: &Path) -> bool {
        let need = Need::Read(path.to_owned());
        let mut rules = self.policy.deny.iter().chain(&self.policy.ask);
        rules.any(|rule| rule.specifier.is_some() && names(rule, &need, self.project))
    }

    /// An `allow` rule that lets a part of the call pass: by its words, or with others by all its needs.
    pub fn allowing(&self, command: Option<&[String]>, needs: &[Need]) -> Option<&'a Rule> {
        self.covering(&self.policy.allow, command, needs)
    }

    /// As [`Self::allowing`], for saved approvals.
    pub fn is_granted(&self, grants: &[Rule], command: Option<&[String]>, needs: &[Need]) -> bool {
        self.covering(grants, command, needs).is_some()
    }

    fn covering<'r>(
        &self,
        rules: &'r [Rule],
        command: Option<&[String]>,
        needs: &[Need],
    ) -> Option<&'r Rule> {
        let whole = self.call.input.get("command").and_then(|it| it.as_str());
        let covers_call = |rule: &Rule| {
            rule.tool == self.call.tool
                && rule
                    .specifier
                    .as_deref()
                    .is_none_or(|text| text == "*" || Some(text) == whole)
        };
        // A grant to reach a private host would be of no use if the fetch then asked for the domain.
        let reaches = |rule: &Rule, need: &Need| matches!(need, Need::Fetch(host) if rule.tool == "Network" && rule.specifier.as_ref() == Some(host));
        let meeting = |need| {
            rules
                .iter()
                .find(|rule| names(rule, need, self.project) || reaches(rule, need))
        };
        let by_words = rules
            .iter()
            .find(|rule| covers_call(rule) || command.is_some_and(|words| permits(rule, words)));
        by_words.or_else(|| needs.iter().map(meeting).collect::<Option<Vec<_>>>()?.pop())
    }
}

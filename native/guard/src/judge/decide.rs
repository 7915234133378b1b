//! From a tally, the mode and the grants to a verdict.

use std::{cmp::Reverse, path::Path};

use countersign_protocol::{By, Category, Decision, Mode, Offer, Scope};

use super::{
    Case, Verdict,
    fold::{Part, Tally},
    offer,
};
use crate::policy::Rule;
use crate::policy::own_files::is_memory_note;
use crate::{
    catalog::rules,
    disk::{Disk, Zone},
    effect::Caller,
    facts::Kind,
    permission::Need,
    text::shown,
};

/// A card offers no more rules than a person will read.
pub(super) const MAX_OFFERED: usize = 8;

pub(super) fn verdict(case: &Case<'_>, tally: &Tally) -> Verdict {
    let mode = case.terms.mode;
    let grants = match mode == Mode::Plan || case.policy.broken.is_some() {
        true => Vec::new(),
        false => case
            .terms
            .grants
            .iter()
            .filter_map(|grant| grant.parse().ok())
            .collect(),
    };
    let judge = Judge {
        case,
        tally,
        mode,
        grants: &grants,
    };
    let plain = judge.without_findings();
    let mut verdict = match judge.by_findings() {
        Some(found) if found.decision >= plain.decision => found,
        Some(found) => Verdict {
            findings: found.findings,
            ..plain
        },
        None => plain,
    };
    verdict.marks.sort();
    verdict.marks.dedup();
    let only_reads = |need: &Need| matches!(need, Need::Read(_) | Need::Fetch(_));
    let may_write = |part: &Part| part.needs.is_empty() || !part.needs.iter().all(only_reads);
    let mut findings = verdict.findings.iter();
    Verdict {
        may_write: tally.parts.iter().any(may_write)
            || findings.any(|finding| finding.category == Category::Unreadable),
        commits: tally.commits,
        commit: tally.commits.then(|| super::Commit::of(case)).flatten(),
        at_risk: tally.at_risk.iter().cloned().collect(),
        destroys: tally.destroys.iter().cloned().collect(),
        ..verdict
    }
    .in_mode(mode)
}

struct Judge<'a> {
    case: &'a Case<'a>,
    tally: &'a Tally,
    mode: Mode,
    grants: &'a [Rule],
}

impl Judge<'_> {
    fn by_findings(&self) -> Option<Verdict> {
        let relaxed = |category| {
            category != Category::SelfProtection && self.case.policy.relax.contains(&category)
        };
        let lifted = |rule: &str| {
            self.lifting(rule).is_some_and(|needed| {
                needed
                    .iter()
                    .all(|text| self.grants.iter().any(|grant| grant.to_string() == *text))
            })
        };
        let mut found: Vec<_> = (self.tally.findings.iter())
            .filter(|(_, finding)| !lifted(&finding.rule))
            .map(|(decision, finding)| {
                (
                    if relaxed(finding.category) {
                        Decision::Ask
                    } else {
                        *decision
                    },
                    finding,
                )
            })
            .collect();
        found.sort_by_key(|(decision, _)| Reverse(*decision));
        let (decision, first) = *found.first()?;
        let by = if first.category == Category::Rule {
            By::Rule
        } else {
            By::Guard
        };
        let mut verdict = Verdict::new(decision, by, format!("{}.", first.message));
        verdict.findings = found
            .iter()
            .map(|(_, finding)| (*finding).clone())
            .collect();
        verdict.marks = found
            .iter()
            .filter_map(|(_, finding)| finding.span)
            .collect();

        let refusals = found
            .iter()
            .filter(|(decision, _)| *decision == Decision::Deny);
        verdict.relaxable = refusals.map(|(_, finding)| finding.category).collect();
        verdict.relaxable.sort();
        verdict.relaxable.dedup();
        // The button must not promise a card that another refusal would keep away, or undo the user's own rule.
        if verdict
            .relaxable
            .iter()
            .any(|category| matches!(category, Category::SelfProtection | Category::Rule))
        {
            verdict.relaxable.clear();
        }
        let lifting = found
            .iter()
            .map(|(_, finding)| self.lifting(&finding.rule))
            .collect::<Option<Vec<_>>>();
        verdict.offer = lifting.and_then(|rules| self.offer(rules.concat(), Scope::Conversation));
        Some(verdict)
    }

    /// The grants that lift a finding. They have names of their own, so that no ordinary grant does.
    fn lifting(&self, rule: &str) -> Option<Vec<String>> {
        if rule == rules::LOOP_REPEATED.id {
            return Some(vec![format!("Repeat({})", self.case.call.tool)]);
        }
        let hosts = self
            .tally
            .private_hosts
            .iter()
            .map(|host| Some(format!("Network({})", host.as_ref()?)));
        (rule == rules::NETWORK_PRIVATE.id).then(|| hosts.collect())?
    }

    fn without_findings(&self) -> Verdict {
        let Case {
            disk,
            policy,
            trace,
            ..
        } = self.case;
        let is_file_tool = trace.caller == Caller::FileTool;
        let edits_only = |within: &dyn Fn(&Path) -> bool| {
            let is_within = |need: &Need| matches!(need, Need::Edit(path) if within(path));
            is_file_tool
                && self
                    .tally
                    .parts
                    .iter()
                    .all(|part| part.needs.iter().all(is_within))
        };
        let is_plan = |path: &Path| disk.zone(path) == Zone::Plans || policy.is_plan_file(path);
        let is_note = |path: &Path| is_plan(path) || is_memory_note(path, disk.project);
        let is_accepted =
            |path: &Path| matches!(disk.zone(path), Zone::Project | Zone::Plans | Zone::Memory);
        if self.mode == Mode::Plan && is_file_tool && !edits_only(&is_plan) {
            return Verdict::new(
                Decision::Deny,
                By::Mode,
                "Plan mode refuses edits, but for the plan file.",
            );
        }
        if matches!(self.case.call.tool, "AskUserQuestion" | "ExitPlanMode") {
            return Verdict::new(Decision::Allow, By::Guard, "It only asks you.");
        }
        if let Some(fault) = &policy.broken {
            let reason = format!("Nothing is allowed automatically until this is mended: {fault}");
            return Verdict::new(Decision::Ask, By::Guard, reason);
        }
        if self.tally.parts.is_empty() || edits_only(&is_note) {
            return Verdict::new(
                Decision::Allow,
                By::Guard,
                "It only reads in the project, or keeps the agent's notes.",
            );
        }
        match self.mode {
            Mode::BypassPermissions => {
                Verdict::new(Decision::Allow, By::Mode, "The guard found no risk.")
            }
            Mode::AcceptEdits | Mode::Auto if edits_only(&is_accepted) => Verdict::new(
                Decision::Allow,
                By::Mode,
                "This mode accepts edits in the project.",
            ),
            _ => self.by_grants(),
        }
    }

    fn by_grants(&self) -> Verdict {
        let rulebook = &self.case.rulebook;
        let mut allowed_by = None;
        let mut open: Vec<&Part> = Vec::new();
        for part in &self.tally.parts {
            match rulebook.allowing(part.command.as_deref(), &part.needs) {
                Some(rule) if self.mode != Mode::Plan => allowed_by = Some(rule),
                _ => open.push(part),
            }
        }
        if let Some(rule) = allowed_by.filter(|_| open.is_empty()) {
            return Verdict::new(Decision::Allow, By::Rule, rule.why_it_allows());
        }
        open.retain(|part| !rulebook.is_granted(self.grants, part.command.as_deref(), &part.needs));
        let Some(first) = open.first() else {
            return Verdict::new(Decision::Allow, By::Grant, "You have approved this before.");
        };
        let reason = match first.needs.first() {
            None => "It runs a command that is not known to be read-only.".to_owned(),
            Some(Need::Read(path)) => format!("It reads outside the project: {}", path.display()),
            Some(Need::Edit(path)) => format!("It changes {}", path.display()),
            Some(Need::Fetch(host)) => format!("It fetches from {host}."),
            Some(Need::Tool(tool, _)) => format!("It uses {tool}."),
            Some(Need::Unknown) => {
                "What it reads or changes cannot be told before it runs.".to_owned()
            }
        };
        let mut verdict = Verdict::new(Decision::Ask, By::Mode, shown(&reason));
        verdict.marks = open.iter().filter_map(|part| part.span).collect();
        let rules = open
            .iter()
            .map(|part| self.rules_for(part))
            .collect::<Option<Vec<_>>>();
        let rules = rules.filter(|_| !self.case.policy.managed_rules_only);
        verdict.offer = rules.and_then(|rules| self.offer(rules.concat(), Scope::Project));
        verdict
    }

    fn rules_for(&self, part: &Part) -> Option<Vec<String>> {
        let Disk { facts, project, .. } = self.case.disk;
        if part.needs.is_empty() || part.needs.contains(&Need::Unknown) {
            let tool = if self.case.call.tool == "PowerShell" {
                "PowerShell"
            } else {
                "Bash"
            };
            return Some(vec![offer::for_command(tool, part.command.as_ref()?)?]);
        }
        let is_folder = |path: &Path| facts.kind(path) == Some(Kind::Folder);
        part.needs
            .iter()
            .map(|need| offer::for_need(need, is_folder, project))
            .collect()
    }

    fn offer(&self, mut rules: Vec<String>, widest: Scope) -> Option<Offer> {
        let mut seen = std::collections::HashSet::new();
        rules.retain(|rule| seen.insert(rule.clone()));
        (self.mode != Mode::Plan && (1..=MAX_OFFERED).contains(&rules.len()))
            .then_some(Offer { rules, widest })
    }
}

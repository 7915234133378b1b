//! From findings, mode and grants to a verdict.

use std::{cmp::Reverse, path::Path};

use countersign_protocol::{By, Category, Decision, Mode, Offer, Scope};

use crate::{
    Call, Kind, Rule, Terms, Verdict,
    files::Zone,
    inquiry::{Inquiry, Part},
    permission::{self, Need},
    policy::own_files::is_memory_note,
    rules,
};

/// A card offers no more rules than a person will read.
const MAX_OFFERED: usize = 8;

pub(crate) fn decide(mut inquiry: Inquiry<'_>, call: &Call<'_>, terms: &Terms<'_>) -> Verdict {
    inquiry.span = None;
    inquiry.settle(None);
    if terms.repeated {
        inquiry.raise(&rules::LOOP_REPEATED, "");
    }
    let lifts: Vec<Rule> = terms
        .grants
        .iter()
        .filter_map(|grant| grant.parse().ok())
        .collect();
    let lifts = if terms.mode == Mode::Plan || inquiry.policy.broken.is_some() {
        &[]
    } else {
        lifts.as_slice()
    };
    let judge = Judge {
        inquiry: &inquiry,
        call,
        mode: terms.mode,
        grants: lifts,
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
    if terms.mode == Mode::DontAsk && verdict.decision == Decision::Ask {
        verdict.reason = format!(
            "{} In dontAsk mode, what would ask is refused.",
            verdict.reason
        );
        (verdict.decision, verdict.by, verdict.offer) = (Decision::Deny, By::Mode, None);
    }
    let only_reads = |need: &Need| matches!(need, Need::Read(_) | Need::Fetch(_));
    let may_write = inquiry
        .parts
        .iter()
        .any(|part| part.needs.is_empty() || !part.needs.iter().all(only_reads));
    verdict.marks.sort();
    verdict.marks.dedup();
    Verdict {
        may_write: may_write
            || verdict
                .findings
                .iter()
                .any(|finding| finding.category == Category::Unreadable),
        commits: inquiry.commits,
        at_risk: inquiry.at_risk.into_iter().collect(),
        destroys: inquiry.destroys.into_iter().collect(),
        ..verdict
    }
}

struct Judge<'a> {
    inquiry: &'a Inquiry<'a>,
    call: &'a Call<'a>,
    mode: Mode,
    grants: &'a [Rule],
}

impl Judge<'_> {
    fn by_findings(&self) -> Option<Verdict> {
        let relaxed = |category| {
            category != Category::SelfProtection && self.inquiry.policy.relax.contains(&category)
        };
        let lifted = |rule: &str| {
            self.lifting(rule).is_some_and(|needed| {
                needed
                    .iter()
                    .all(|text| self.grants.iter().any(|grant| grant.to_string() == *text))
            })
        };
        let mut found: Vec<_> = (self.inquiry.findings.iter())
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
            return Some(vec![format!("Repeat({})", self.call.tool)]);
        }
        let hosts = self
            .inquiry
            .private_hosts
            .iter()
            .map(|host| Some(format!("Network({})", host.as_ref()?)));
        (rule == rules::NETWORK_PRIVATE.id).then(|| hosts.collect())?
    }

    fn without_findings(&self) -> Verdict {
        let inquiry = self.inquiry;
        let edits_only = |within: &dyn Fn(&Path) -> bool| {
            let is_within = |need: &Need| matches!(need, Need::Edit(path) if within(path));
            inquiry.file_tool
                && inquiry
                    .parts
                    .iter()
                    .all(|part| part.needs.iter().all(is_within))
        };
        let is_plan =
            |path: &Path| inquiry.zone(path) == Zone::Plans || inquiry.policy.is_plan_file(path);
        let is_note = |path: &Path| is_plan(path) || is_memory_note(path, inquiry.project);
        let is_accepted = |path: &Path| {
            matches!(
                inquiry.zone(path),
                Zone::Project | Zone::Plans | Zone::Memory
            )
        };
        if self.mode == Mode::Plan && inquiry.file_tool && !edits_only(&is_plan) {
            return Verdict::new(
                Decision::Deny,
                By::Mode,
                "Plan mode refuses edits, but for the plan file.",
            );
        }
        if matches!(self.call.tool, "AskUserQuestion" | "ExitPlanMode") {
            return Verdict::new(Decision::Allow, By::Guard, "It only asks you.");
        }
        if let Some(fault) = &inquiry.policy.broken {
            let reason = format!("Nothing is allowed automatically until this is mended: {fault}");
            return Verdict::new(Decision::Ask, By::Guard, reason);
        }
        if inquiry.parts.is_empty() || edits_only(&is_note) {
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
        let rulebook = &self.inquiry.rulebook;
        let mut allowed_by = None;
        let mut open: Vec<&Part> = Vec::new();
        for part in &self.inquiry.parts {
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
        let mut verdict = Verdict::new(Decision::Ask, By::Mode, crate::word::shown(&reason));
        verdict.marks = open.iter().filter_map(|part| part.span).collect();
        let rules = open
            .iter()
            .map(|part| self.rules_for(part))
            .collect::<Option<Vec<_>>>();
        verdict.offer = rules.and_then(|rules| self.offer(rules.concat(), Scope::Project));
        verdict
    }

    fn rules_for(&self, part: &Part) -> Option<Vec<String>> {
        let Inquiry { facts, project, .. } = self.inquiry;
        if part.needs.is_empty() || part.needs.contains(&Need::Unknown) {
            let tool = if self.call.tool == "PowerShell" {
                "PowerShell"
            } else {
                "Bash"
            };
            return Some(vec![permission::offer_for_command(
                tool,
                part.command.as_ref()?,
            )?]);
        }
        let is_folder = |path: &Path| facts.kind(path) == Some(Kind::Folder);
        part.needs
            .iter()
            .map(|need| permission::offer_for_need(need, is_folder, project))
            .collect()
    }

    fn offer(&self, mut rules: Vec<String>, widest: Scope) -> Option<Offer> {
        let mut seen = std::collections::HashSet::new();
        rules.retain(|rule| seen.insert(rule.clone()));
        (self.mode != Mode::Plan && (1..=MAX_OFFERED).contains(&rules.len()))
            .then_some(Offer { rules, widest })
    }
}

//! From a tally, the mode and the grants to a verdict.

use std::{cmp::Reverse, collections::HashSet, path::Path};

use countersign_protocol::{By, Category, Decision, Mode, Scope};

use super::{
    Case, Draft, credential_rule,
    fold::{Part, Tally},
    offer::{self, NoOffer},
    wording,
};
use crate::{
    catalog::rules,
    disk::{Disk, Zone, is_vague},
    effect::Caller,
    facts::Kind,
    policy::{
        grant,
        rules::{Act, Need},
    },
};

/// A card offers no more rules than a person will read.
pub(super) const MAX_OFFERED: usize = 8;

pub(super) fn verdict(case: &Case<'_>, tally: &Tally) -> Draft {
    let mode = case.terms.mode;
    let judge = Judge { case, tally, mode };
    let plain = judge.without_findings();
    let verdict = match judge.by_findings() {
        Some(found) if found.decision >= plain.decision => found,
        Some(found) => Draft {
            findings: found.findings,
            ..plain
        },
        None => plain,
    };
    Draft {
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
}

impl Judge<'_> {
    fn by_findings(&self) -> Option<Draft> {
        let relaxed = |category| {
            category != Category::SelfProtection && self.case.policy.relax.contains(&category)
        };
        let lifted = |rule: &str| {
            let lifts = |(act, _): &(Act<'_>, String)| self.case.rulebook.lifts(*act);
            self.lifting(rule)
                .is_some_and(|needed| needed.iter().all(lifts))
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
        let mut verdict = Draft::new(decision, by, format!("{}.", first.message));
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
        self.offer(
            &mut verdict,
            lifting
                .map(|rules| rules.into_iter().flatten().map(|(_, rule)| rule).collect())
                .ok_or(NoOffer::Risk),
            Scope::Conversation,
        );
        Some(verdict)
    }

    /// The grants that lift a finding. They have names of their own, so that no ordinary grant does.
    fn lifting(&self, rule: &str) -> Option<Vec<(Act<'_>, String)>> {
        let tool = self.case.call.tool;
        if rule == rules::LOOP_REPEATED.id {
            return Some(vec![(Act::Repeat(tool), format!("Repeat({tool})"))]);
        }
        let hosts = self.tally.private_hosts.iter().map(|host| {
            host.as_ref()
                .map(|host| (Act::PrivateFetch(host), format!("Network({host})")))
        });
        (rule == rules::NETWORK_PRIVATE.id).then(|| hosts.collect())?
    }

    fn without_findings(&self) -> Draft {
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
        let is_note = |path: &Path| is_plan(path) || policy.is_memory_note(path, disk.project);
        let is_accepted =
            |path: &Path| matches!(disk.zone(path), Zone::Project | Zone::Plans | Zone::Memory);
        if self.mode == Mode::Plan && is_file_tool && !edits_only(&is_plan) {
            return Draft::new(
                Decision::Deny,
                By::Mode,
                "Plan mode refuses edits, but for the plan file.",
            );
        }
        if matches!(self.case.call.tool, "AskUserQuestion" | "ExitPlanMode") {
            return Draft::new(Decision::Allow, By::Guard, "It only asks you.");
        }
        if let Some(fault) = &policy.broken {
            let reason = format!("Nothing is allowed automatically until this is fixed: {fault}");
            return Draft::new(Decision::Ask, By::Guard, reason);
        }
        if self.tally.parts.is_empty() || edits_only(&is_note) {
            return Draft::new(
                Decision::Allow,
                By::Guard,
                "It only reads in the project, or updates Claude's own notes.",
            );
        }
        match self.mode {
            Mode::BypassPermissions => Draft::new(Decision::Allow, By::Mode, "No risk was found."),
            Mode::AcceptEdits | Mode::Auto if edits_only(&is_accepted) => Draft::new(
                Decision::Allow,
                By::Mode,
                "This mode accepts edits in the project.",
            ),
            _ => self.by_grants(),
        }
    }

    /// Whether the mode meets this need: an edit in the project that undo can take back, or a skill's text.
    /// What a skill mentions and what it runs are judged by themselves.
    fn accepts(&self, need: &Need) -> bool {
        let Case {
            disk,
            policy,
            trace,
            ..
        } = self.case;
        let path = match need {
            _ if !self.case.accepts_edits() => return false,
            Need::Edit(path) => path,
            Need::Read(path) => return self.case.is_installed(path),
            Need::Tool(tool, Some(name)) if tool == "Skill" => {
                return !name.contains("mcp__") && !self.case.terms.brings_hooks;
            }
            _ => return false,
        };
        let is_kept_secret = || {
            credential_rule(policy, &disk.project.places, path).is_some()
                && disk.facts.kind(path).is_some()
        };
        trace.caller == Caller::Own
            && path.starts_with(&disk.project.root)
            && !is_vague(path)
            && !is_kept_secret()
            && !disk.is_without_copy(path)
    }

    fn by_grants(&self) -> Draft {
        let rulebook = self.case.rulebook;
        let (mut allowed_by, mut is_granted) = (None, false);
        let mut open = Vec::new();
        for part in &self.tally.parts {
            let needs = part.needs.iter().filter(|need| !self.accepts(need));
            let needs: Vec<Need> = needs.cloned().collect();
            if part.is_routine || needs.is_empty() && !part.needs.is_empty() {
                continue;
            }
            let rule = part
                .spellings()
                .find_map(|words| rulebook.allowing(words, &needs));
            if rule.is_some() && self.mode != Mode::Plan {
                allowed_by = rule;
            } else if part
                .spellings()
                .any(|words| rulebook.is_granted(words, &needs))
            {
                is_granted = true;
            } else {
                open.push(Part {
                    needs,
                    ..part.clone()
                });
            }
        }
        let edits = |part: &Part| part.needs.iter().any(|need| matches!(need, Need::Edit(_)));
        let Some(first) = open.first() else {
            return match allowed_by {
                _ if is_granted => {
                    Draft::new(Decision::Allow, By::Grant, "You have approved this before.")
                }
                Some(rule) => Draft::new(
                    Decision::Allow,
                    By::Rule,
                    format!("A rule allows it: {rule}."),
                ),
                None if !self.tally.parts.iter().any(edits) => Draft::new(
                    Decision::Allow,
                    By::Mode,
                    "It only looks at the project's remote, or at a skill of yours.",
                ),
                None => Draft::new(
                    Decision::Allow,
                    By::Mode,
                    "This mode accepts edits in the project.",
                ),
            };
        };
        let reason = wording::why_it_asks(first, &self.case.disk.project.root);
        let mut verdict = Draft::new(Decision::Ask, By::Mode, reason);
        verdict.marks = open.iter().filter_map(|part| part.span).collect();
        let rules: Result<Vec<_>, _> = open.iter().map(|part| self.rules_for(part)).collect();
        self.offer(
            &mut verdict,
            rules.map(|rules| rules.concat()),
            Scope::Project,
        );
        verdict
    }

    fn rules_for(&self, part: &Part) -> Result<Vec<String>, NoOffer> {
        let Disk { facts, project, .. } = self.case.disk;
        let tool = if self.case.call.tool == "PowerShell" {
            "PowerShell"
        } else {
            "Bash"
        };
        // A new folder lies in another each time, so a grant for its place would not match again.
        let only_creates = matches!(part.command.as_deref(), Some([name, ..]) if name == "mkdir" || name == "touch");
        if let Some(words) = &part.request {
            return Ok(vec![offer::for_request(tool, words)?]);
        }
        if part.needs.is_empty() || part.needs.contains(&Need::Unknown) || only_creates {
            let command = part.same_as.as_ref().or(part.command.as_ref());
            let command = command.ok_or(NoOffer::NotKnown)?;
            return match part.imitates_request {
                true => Err(NoOffer::NoWording),
                false => Ok(vec![offer::for_command(tool, command)?]),
            };
        }
        let is_folder = |path: &Path| facts.kind(path) == Some(Kind::Folder);
        let by_needs = part
            .needs
            .iter()
            .map(|need| offer::for_need(need, is_folder, project));
        // `cd ~` or `ls /` can be granted as it is, where a grant for all in that folder cannot.
        by_needs.collect::<Result<_, _>>().or_else(|cause| {
            let command = part.command.as_ref().ok_or(cause)?;
            Ok(vec![offer::word_for_word(tool, command)?])
        })
    }

    fn offer(&self, verdict: &mut Draft, rules: Result<Vec<String>, NoOffer>, widest: Scope) {
        let counts = !self.case.policy.managed_rules_only;
        let offer = counts
            .then_some(())
            .ok_or(NoOffer::Managed)
            .and(rules)
            .and_then(|mut rules| {
                let mut seen = HashSet::new();
                rules.retain(|rule| seen.insert(rule.clone()));
                match rules.len() {
                    _ if self.mode == Mode::Plan => Err(NoOffer::Plan),
                    1..=MAX_OFFERED => Ok(grant::offer(rules, widest)),
                    _ => Err(NoOffer::TooMany),
                }
            });
        verdict.offer = offer.map_err(Some);
    }
}

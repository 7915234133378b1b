//! With the sandbox on: where a command runs, and which cards that spares or adds.

mod survey;

use std::path::PathBuf;

use countersign_paths::git_call::{GitCall, GitPlan};
use countersign_protocol::{By, Category, Decision, Finding, Mode, Offer, Scope};
use serde_json::Value;
use survey::{Kind, Survey};

use super::{
    Case, Draft, Permit, decide,
    fold::{Part, Tally},
    offer::{self, NoOffer},
};
use crate::{
    call::{Call, Terms},
    catalog::rules,
    disk::Zone,
    policy::{grant, rules::Need},
};

/// The grant by which a command leaves the sandbox.
const UNCONFINED: &str = "Unconfined";
/// Findings about what only exists outside, by how their rules' ids start.
const OF_THE_HOST: [&str; 5] = ["host.", "cluster.", "cloud.", "container.", "publish."];

const SPLIT: &str = "Nothing was run. In the sandbox, git changes the repository only in a command that runs \
no other code. Run each git step as a command of its own, without options that name a program, and the other \
steps between them. If it cannot be split, set `dangerouslyDisableSandbox`, which asks the user.";

/// Where a command runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Placement {
    /// The sandbox is off, or the call is no shell command.
    #[default]
    Unplaced,
    Outside,
    Inside(Confinement),
}

/// What one confined command may do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Confinement {
    pub writes_project: bool,
    pub git: GitAccess,
    pub edits: Edits,
    /// The places in the project's trees that it enters or names, and does not just read.
    pub named: Vec<PathBuf>,
    /// What its findings name, and what `claude` has saved for it to read.
    pub reads: Vec<PathBuf>,
    pub writes: Vec<PathBuf>,
}

/// What happens when a confined command is about to change a file of the project that git does not ignore.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Edits {
    #[default]
    Pass,
    /// The mode has edits reviewed first, and only the sandbox has spared this command its card.
    Wait { offer: Option<Offer> },
}

/// What a command does with the repository, if it runs no code but git's and what is proved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum GitAccess {
    #[default]
    Other,
    Reads,
    Writes,
}

impl Placement {
    /// `None` where the question does not arise.
    pub fn is_inside(&self) -> Option<bool> {
        match self {
            Self::Unplaced => None,
            Self::Outside => Some(false),
            Self::Inside(_) => Some(true),
        }
    }

    /// For a call of which nothing is known.
    pub(crate) fn of_unread(call: &Call<'_>, terms: &Terms<'_>) -> Self {
        let is_shell =
            matches!(call.tool, "Bash" | "Monitor") && call.input.get("command").is_some();
        if terms.sandbox && is_shell {
            Self::Inside(Confinement {
                writes_project: true,
                ..Confinement::default()
            })
        } else {
            Self::Unplaced
        }
    }
}

/// `plain` is the verdict without the sandbox. The permit gets its placement.
pub(super) fn verdict(case: &Case<'_>, tally: Tally, plain: Draft, permit: &mut Permit) -> Draft {
    if Placement::of_unread(case.call, case.terms) == Placement::Unplaced {
        return plain;
    }
    let placer = Placer {
        case,
        survey: Survey::of(case),
    };
    if placer.leaves(&tally, &plain.findings) {
        permit.placement = Placement::Outside;
        permit.confines_hooks = placer.confines_hooks(&tally, &permit.git);
        return placer.outside(tally);
    }
    let mut confinement = placer.confinement(&tally, &plain);
    let stops_git = placer.survey.changes_by_git && confinement.git != GitAccess::Writes;
    let mode = case.terms.mode;
    let reviews_edits = matches!(mode, Mode::Default | Mode::DontAsk);
    // Only a stamp makes sure that a command runs confined, and a skill's inline shell can carry none.
    let as_ever = mode == Mode::Plan || case.call.skill_shell;
    let verdict = if as_ever {
        plain
    } else {
        let verdict = placer.inside(tally);
        if reviews_edits
            && verdict.decision == Decision::Allow
            && plain.decision != Decision::Allow
            && confinement.writes_project
        {
            confinement.edits = Edits::Wait {
                offer: plain.offer.clone().ok(),
            };
        }
        // Without a journal, nothing could make it wait.
        match confinement.edits != Edits::Pass && case.terms.lacks_journal {
            true => {
                confinement.edits = Edits::Pass;
                plain
            }
            false => verdict,
        }
    };
    permit.placement = Placement::Inside(confinement);
    // No card asks for what is known to fail, and half of a chain is worse than none.
    match stops_git && verdict.decision != Decision::Deny {
        true => Draft::new(Decision::Deny, By::Guard, SPLIT),
        false => verdict,
    }
}

struct Placer<'a> {
    case: &'a Case<'a>,
    survey: Survey,
}

impl Placer<'_> {
    fn is_asked_for(&self) -> bool {
        self.case.call.input.get("dangerouslyDisableSandbox") == Some(&Value::Bool(true))
    }

    /// Without a part: whether the call has leave as a whole.
    fn has_leave(&self, part: Option<&Part>) -> bool {
        let command = part.and_then(|part| part.command.as_deref());
        self.case.terms.mode != Mode::Plan && self.case.rulebook.may_leave(command)
    }

    /// A grant takes a call outside only if it leaves no unknown code uncovered.
    fn is_granted(&self, tally: &Tally) -> bool {
        let has_leave = |part| self.has_leave(Some(part));
        let mut unknown = tally
            .parts
            .iter()
            .filter(|part| self.survey.kind(part) == Kind::Code);
        self.has_leave(None) || tally.parts.iter().any(has_leave) && unknown.all(has_leave)
    }

    /// It needs the user's sign-in, or is a git for which no journal could sign or write settings.
    fn belongs_outside(&self, tally: &Tally) -> bool {
        self.survey.needs_identity
            || self.case.terms.lacks_journal
                && self.survey.changes_by_git
                && self.git(tally) == GitAccess::Writes
    }

    /// Not where the user lets unknown code out anyway, nor where LFS must find the real hooks to install its own.
    fn confines_hooks(&self, tally: &Tally, git: &GitPlan) -> bool {
        let is_of_lfs = |call: &GitCall| {
            let word = |index: usize| call.words.get(index).and_then(Option::as_deref);
            word(0) == Some("lfs")
                && matches!(word(1), Some("install" | "uninstall" | "update" | "track"))
        };
        let only_sets_up_lfs = !git.calls.is_empty() && git.calls.iter().all(is_of_lfs);
        let has_code = tally
            .parts
            .iter()
            .any(|part| self.survey.kind(part) == Kind::Code);
        !(self.is_asked_for() || self.is_granted(tally) || has_code || only_sets_up_lfs)
    }

    fn leaves(&self, tally: &Tally, findings: &[Finding]) -> bool {
        self.is_asked_for()
            || self.belongs_outside(tally)
            || self.is_granted(tally)
            || findings
                .iter()
                .any(|finding| self.cannot_open(tally, finding))
    }

    /// Whether approving this finding would be of no use inside.
    fn cannot_open(&self, tally: &Tally, finding: &Finding) -> bool {
        let rule = finding.rule.as_str();
        match finding.category {
            Category::Outside | Category::Foreign | Category::Network => true,
            Category::Config
                if [rules::CONFIG_IMPORT.id, rules::TRUSTED_SCRIPT.id].contains(&rule) =>
            {
                false
            }
            Category::Config => self.survey.writes.is_empty() || self.survey.writes_repository,
            Category::Credential => self.survey.has_unseen_credential,
            // A number of a process means another one outside.
            _ if rule == rules::HOST_KILL.id => false,
            _ if rule.starts_with("git.") => {
                !self.survey.changes_by_git && self.git(tally) != GitAccess::Writes
            }
            _ => OF_THE_HOST.iter().any(|start| rule.starts_with(start)),
        }
    }

    fn git(&self, tally: &Tally) -> GitAccess {
        let has = |kind| {
            tally
                .parts
                .iter()
                .any(|part| self.survey.kind(part) == kind)
        };
        if !self.survey.runs_git || has(Kind::Code) || self.survey.writes_repository {
            GitAccess::Other
        } else if has(Kind::Git) {
            GitAccess::Writes
        } else {
            GitAccess::Reads
        }
    }

    fn confinement(&self, tally: &Tally, plain: &Draft) -> Confinement {
        let git = self.git(tally);
        let mut confinement = Confinement {
            writes_project: tally.may_write(),
            git,
            edits: Edits::Pass,
            named: self.survey.named.clone(),
            reads: self.survey.notes.clone(),
            writes: Vec::new(),
        };
        // A finding always asks, so these are opened only by a person.
        if !plain.findings.is_empty() {
            confinement.reads.extend(self.survey.reads.iter().cloned());
            confinement.writes = self.survey.writes.clone();
        }
        confinement
    }

    /// What is confined and can be undone needs no card, but for edits that the mode asks about, and commits.
    fn inside(&self, mut tally: Tally) -> Draft {
        let accepts_edits = matches!(self.case.terms.mode, Mode::AcceptEdits | Mode::Auto);
        let is_edit = |need: &Need| matches!(need, Need::Edit(path) if self.case.disk.zone(path) == Zone::Project);
        let had_parts = !tally.parts.is_empty();
        tally.parts.retain_mut(|part| {
            if part.needs.is_empty() {
                let does = self.survey.activity(part);
                return does.commits || does.edits && !accepts_edits;
            }
            part.needs.retain(is_edit);
            part.unknown = None;
            !part.needs.is_empty() && !accepts_edits
        });
        let mut verdict = decide::verdict(self.case, &tally);
        if had_parts && tally.parts.is_empty() && verdict.decision == Decision::Allow {
            verdict.by = By::Mode;
            verdict.reason = "It runs in the sandbox.".to_owned();
        }
        verdict
    }

    /// What needs the user's identity is judged as ever. All else that leaves needs leave of its own, in every mode.
    fn outside(&self, mut tally: Tally) -> Draft {
        let mut objections = tally.against_leaving.iter();
        let denial = objections.find(|(objection, _)| objection.decision == Decision::Deny);
        let denial = denial.map(|(objection, _)| objection.rule.clone());
        tally.leave_sandbox(self.case);
        // It stays a refusal where `relax` would make a card of it.
        if let Some(rule) = denial {
            let reason = format!("It would run outside the sandbox, which a rule forbids: {rule}.");
            return Draft {
                findings: decide::verdict(self.case, &tally).findings,
                ..Draft::new(Decision::Deny, By::Rule, reason)
            };
        }
        let is_expected = self.belongs_outside(&tally) || self.is_granted(&tally);
        let before = tally.parts.len();
        tally.parts.retain(|part| !self.has_leave(Some(part)));
        let is_granted = tally.parts.len() < before || self.has_leave(None);
        let lacks_leave = |part: &mut Part| {
            self.survey.kind(part) == Kind::Code || !is_expected && part.command.is_some()
        };
        let lacking: Vec<Part> = tally.parts.extract_if(.., lacks_leave).collect();
        let mut verdict = decide::verdict(self.case, &tally);
        if is_expected && lacking.is_empty() {
            if is_granted && verdict.decision == Decision::Allow {
                verdict.by = By::Grant;
                verdict.reason = "You have let it run outside the sandbox.".to_owned();
            }
            return verdict;
        }
        if verdict.decision == Decision::Deny {
            return verdict;
        }
        if !verdict.findings.is_empty() {
            return Draft {
                offer: Err(Some(NoOffer::Risk)),
                ..verdict
            };
        }
        verdict.offer = (self.offer(&lacking, &verdict)).map_err(|cause| {
            verdict
                .offer
                .as_ref()
                .err()
                .and_then(|it| *it)
                .or(Some(cause))
        });
        verdict
            .marks
            .extend(lacking.iter().filter_map(|part| part.span));
        verdict.reason = if self.survey.needs_identity {
            "It needs your sign-in, so the code that it also runs would run outside the sandbox."
        } else {
            "Claude asks to run it outside the sandbox."
        }
        .to_owned();
        (verdict.decision, verdict.by) = (Decision::Ask, By::Guard);
        verdict.in_mode(self.case.terms.mode)
    }

    /// `rest` is the verdict on the other parts.
    fn offer(&self, lacking: &[Part], rest: &Draft) -> Result<Offer, NoOffer> {
        if self.case.terms.mode == Mode::Plan {
            return Err(NoOffer::Plan);
        } else if self.case.policy.managed_rules_only {
            return Err(NoOffer::Managed);
        }
        let rule_for = |part: &Part| {
            offer::for_command(UNCONFINED, part.command.as_ref().ok_or(NoOffer::NotKnown)?)
        };
        let mut rules: Vec<_> = lacking.iter().map(rule_for).collect::<Result<_, _>>()?;
        if rules.is_empty() || rules.iter().any(|rule| grant::is_retired(rule)) {
            return Err(NoOffer::Risk);
        }
        if rest.decision == Decision::Ask {
            let others = rest.offer.as_ref().or(Err(NoOffer::NoWording))?;
            rules.extend(others.rules.iter().cloned());
        }
        rules.sort();
        rules.dedup();
        (rules.len() <= decide::MAX_OFFERED)
            .then(|| grant::offer(rules, Scope::Project))
            .ok_or(NoOffer::TooMany)
    }
}

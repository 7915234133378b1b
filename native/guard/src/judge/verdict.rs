//! What the guard answers.

use std::path::{Path, PathBuf};

use countersign_protocol::{By, Category, Decision, Finding, Mode, Offer, Span};

use super::Placement;
use crate::catalog::rules;

/// What must happen to a call, and why. Only the guard makes one.
#[must_use]
#[non_exhaustive]
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub decision: Decision,
    /// The strictest first.
    pub findings: Vec<Finding>,
    pub by: By,
    pub reason: String,
    /// The parts of the command that ask or are refused.
    pub marks: Vec<Span>,
    pub offer: Option<Offer>,
    /// Why a card has no grant to offer.
    pub no_offer: Option<String>,
    /// The categories that, relaxed, would turn this refusal into a card.
    pub relaxable: Vec<Category>,
    /// Files whose uncommitted content would be lost.
    pub at_risk: Vec<PathBuf>,
    /// Known targets that would be deleted or overwritten.
    pub destroys: Vec<PathBuf>,
    /// The call is not provably read-only.
    pub may_write: bool,
    /// The call runs `git commit` or `git push`.
    pub commits: bool,
    pub commit: Option<super::Commit>,
    pub placement: Placement,
}

impl Verdict {
    /// For a call that never got as far as the guard.
    pub fn unreadable(fault: &str) -> Self {
        let rule = &rules::UNREADABLE_INPUT;
        let message = format!("{}: {fault}", rule.message);
        let finding = Finding {
            category: rule.category,
            rule: rule.id.into(),
            message: message.clone(),
            span: None,
        };
        Self {
            findings: vec![finding],
            ..Self::new(rule.decision, By::Guard, message)
        }
    }

    pub(super) fn new(decision: Decision, by: By, reason: impl Into<String>) -> Self {
        Self {
            decision,
            findings: Vec::new(),
            by,
            reason: reason.into(),
            marks: Vec::new(),
            offer: None,
            no_offer: None,
            relaxable: Vec::new(),
            at_risk: Vec::new(),
            destroys: Vec::new(),
            may_write: true,
            commits: false,
            commit: None,
            placement: Placement::Unplaced,
        }
    }

    /// Under `dontAsk`, a card is a refusal.
    pub(crate) fn in_mode(mut self, mode: Mode) -> Self {
        if mode == Mode::DontAsk && self.decision == Decision::Ask {
            self.reason
                .push_str(" In dontAsk mode, what would ask is refused.");
            (self.decision, self.by, self.offer) = (Decision::Deny, By::Mode, None);
        }
        self
    }

    /// Adds the verdict on a file that a skill mentions. The stricter one decides.
    pub(crate) fn add_mention(&mut self, other: Self, path: &Path) {
        if other.decision > self.decision || !other.findings.is_empty() && self.findings.is_empty()
        {
            self.by = other.by;
            self.reason = format!("The skill mentions {}. {}", path.display(), other.reason);
        }
        if other.decision != Decision::Allow {
            self.offer = None;
        }
        self.decision = self.decision.max(other.decision);
        self.relaxable.extend(other.relaxable);
        for finding in other.findings {
            if !self.findings.contains(&finding) {
                self.findings.push(finding);
            }
        }
    }
}

//! What the guard answers.

use std::path::{Path, PathBuf};

use countersign_paths::git_call::GitPlan;
use countersign_protocol::{By, Category, Decision, Finding, Mode, Offer, Span};

use super::{Placement, offer::NoOffer, wording};
use crate::{catalog::rules, plain::Plain};

/// What must happen to a call. Only one that may run has a [`Permit`].
#[must_use]
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Allow {
        grounds: Grounds,
        permit: Permit,
    },
    Ask {
        grounds: Grounds,
        question: Question,
        /// It holds once a person has approved the call.
        permit: Permit,
    },
    Deny {
        grounds: Grounds,
        /// The categories that, relaxed, would turn this refusal into a card.
        relaxable: Vec<Category>,
    },
}

/// Why a verdict is what it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grounds {
    pub by: By,
    pub reason: String,
    /// The strictest first.
    pub findings: Vec<Finding>,
    /// The parts of the command that ask or are refused.
    pub marks: Vec<Span>,
    /// Files whose uncommitted content would be lost.
    pub at_risk: Vec<PathBuf>,
}

/// What a card shows beside the grounds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Question {
    /// The grants for "Always", or why there are none.
    pub offer: Result<Offer, Option<String>>,
    /// Known targets that would be deleted or overwritten.
    pub destroys: Vec<PathBuf>,
}

/// The terms on which a call runs, and what it is known to touch.
#[non_exhaustive]
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Permit {
    pub placement: Placement,
    /// It runs outside the sandbox, but the hooks of its git do not.
    pub confines_hooks: bool,
    /// The call is not provably read-only.
    pub may_write: bool,
    /// The real paths whose content its text reads, or hands to a program. Sorted.
    pub reads: Vec<PathBuf>,
    /// Those that its text creates, changes, moves or deletes. Sorted.
    pub writes: Vec<PathBuf>,
    pub git: GitPlan,
    /// What a command that passes with no card must run without, for its proofs to hold.
    pub plain: Option<Plain>,
}

impl Verdict {
    /// For a call that never got as far as the guard.
    pub fn unreadable(fault: &str) -> Self {
        Draft::unreadable(fault).finish(Permit::unknown(Placement::Unplaced))
    }

    pub fn decision(&self) -> Decision {
        match self {
            Self::Allow { .. } => Decision::Allow,
            Self::Ask { .. } => Decision::Ask,
            Self::Deny { .. } => Decision::Deny,
        }
    }

    pub fn grounds(&self) -> &Grounds {
        let (Self::Allow { grounds, .. } | Self::Ask { grounds, .. } | Self::Deny { grounds, .. }) =
            self;
        grounds
    }

    pub fn permit(&self) -> Option<&Permit> {
        match self {
            Self::Allow { permit, .. } | Self::Ask { permit, .. } => Some(permit),
            Self::Deny { .. } => None,
        }
    }

    pub fn question(&self) -> Option<&Question> {
        match self {
            Self::Ask { question, .. } => Some(question),
            _ => None,
        }
    }

    pub fn offer(&self) -> Option<&Offer> {
        self.question()?.offer.as_ref().ok()
    }

    pub fn relaxable(&self) -> &[Category] {
        match self {
            Self::Deny { relaxable, .. } => relaxable,
            _ => &[],
        }
    }
}

impl Permit {
    /// For a call of which nothing is known.
    pub(crate) fn unknown(placement: Placement) -> Self {
        Self {
            placement,
            may_write: true,
            ..Self::default()
        }
    }
}

/// A verdict while it can still become stricter.
pub(crate) struct Draft {
    pub(super) decision: Decision,
    pub(super) by: By,
    pub(super) reason: String,
    pub(crate) findings: Vec<Finding>,
    pub(super) marks: Vec<Span>,
    pub(super) offer: Result<Offer, Option<NoOffer>>,
    pub(super) relaxable: Vec<Category>,
    pub(super) at_risk: Vec<PathBuf>,
    pub(super) destroys: Vec<PathBuf>,
}

impl Draft {
    pub(super) fn new(decision: Decision, by: By, reason: impl Into<String>) -> Self {
        Self {
            decision,
            by,
            reason: reason.into(),
            findings: Vec::new(),
            marks: Vec::new(),
            offer: Err(None),
            relaxable: Vec::new(),
            at_risk: Vec::new(),
            destroys: Vec::new(),
        }
    }

    pub fn unreadable(fault: &str) -> Self {
        let rule = &rules::UNREADABLE_INPUT;
        let mut draft = Self::new(
            rule.decision,
            By::Guard,
            format!("{}: {fault}", rule.message),
        );
        draft.findings.push(Finding {
            category: rule.category,
            rule: rule.id.into(),
            message: draft.reason.clone(),
            span: None,
        });
        draft
    }

    /// Under `dontAsk`, a card is a refusal.
    pub fn in_mode(mut self, mode: Mode) -> Self {
        if mode == Mode::DontAsk && self.decision == Decision::Ask {
            self.reason.push_str(
                " It would need your approval, and this mode (dontAsk) refuses instead of asking.",
            );
            (self.decision, self.by) = (Decision::Deny, By::Mode);
        }
        self
    }

    /// Adds the verdict on a file that a skill mentions. The stricter one decides.
    pub fn add_mention(&mut self, other: Self, path: &Path) {
        if other.decision > self.decision || !other.findings.is_empty() && self.findings.is_empty()
        {
            self.by = other.by;
            self.reason = format!("The skill mentions {}. {}", path.display(), other.reason);
        }
        if other.decision != Decision::Allow && self.offer.is_ok() {
            self.offer = Err(None);
        }
        self.decision = self.decision.max(other.decision);
        self.relaxable.extend(other.relaxable);
        for finding in other.findings {
            if !self.findings.contains(&finding) {
                self.findings.push(finding);
            }
        }
    }

    pub fn finish(mut self, permit: Permit) -> Verdict {
        self.marks.sort();
        self.marks.dedup();
        let grounds = Grounds {
            by: self.by,
            reason: self.reason,
            findings: self.findings,
            marks: self.marks,
            at_risk: self.at_risk,
        };
        match self.decision {
            Decision::Allow => Verdict::Allow { grounds, permit },
            Decision::Ask => Verdict::Ask {
                grounds,
                permit,
                question: Question {
                    offer: (self.offer).map_err(|cause| cause.map(wording::why_no_offer)),
                    destroys: self.destroys,
                },
            },
            Decision::Deny => Verdict::Deny {
                grounds,
                relaxable: self.relaxable,
            },
        }
    }
}

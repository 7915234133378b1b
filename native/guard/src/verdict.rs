//! What the guard is asked, and what it answers.

use std::path::{Path, PathBuf};

use countersign_protocol::{By, Category, Decision, Finding, Mode, Offer, Span};
use serde_json::Value;

/// One use of a tool, as `claude` reports it.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    pub tool: &'a str,
    pub input: &'a Value,
    pub cwd: &'a Path,
    /// A skill's inline shell. It looks like a `Bash` call, but is third-party.
    pub skill_shell: bool,
}

/// The state of the conversation that a call is judged in.
#[derive(Clone, Copy, Debug, Default)]
pub struct Terms<'a> {
    pub mode: Mode,
    /// Saved approvals, in Claude Code's rule syntax.
    pub grants: &'a [String],
    /// The third identical call in a row, after identical results.
    pub repeated: bool,
}

/// What must happen to a call, and why.
#[must_use]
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
}

impl Verdict {
    /// For a call that never got as far as the guard.
    pub fn unreadable(fault: &str) -> Self {
        let rule = &crate::rules::UNREADABLE_INPUT;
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

    pub(crate) fn new(decision: Decision, by: By, reason: impl Into<String>) -> Self {
        Self {
            decision,
            findings: Vec::new(),
            by,
            reason: reason.into(),
            marks: Vec::new(),
            offer: None,
            relaxable: Vec::new(),
            at_risk: Vec::new(),
            destroys: Vec::new(),
            may_write: true,
            commits: false,
        }
    }
}

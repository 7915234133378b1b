//! What the jobs find out about a call. Its record keeps this, and lends it to one job at a time.

use std::{sync::Arc, time::Instant};

use countersign_guard::{Permit, Verdict};
use countersign_protocol::{Card, Opening};
use countersign_review::{Approval, Bracket, Proposal};

use super::{Gate, ToolUse};
use crate::{call_end, editor::diagnostics::Analysis, jobs::Stakes, trust::Item};

#[derive(Default)]
pub struct Details {
    pub call: Arc<ToolUse>,
    pub gate: Gate,
    /// What the user has opened for this run of its command.
    pub openings: Vec<Opening>,
    /// Where it runs, and what it is known to touch.
    pub permit: Permit,
    /// The card that it has, or would get.
    pub card: Card,
    /// All that the card stands for, of which it may list only a part.
    pub stakes: Stakes,
    /// The settings that a trust card shows.
    pub items: Vec<Item>,
    /// Its input with the secrets that its placeholders stand for.
    pub restored: Option<serde_json::Value>,
    /// The credential files whose values the user lets it show.
    pub shown: Vec<std::path::PathBuf>,
    pub proposal: Option<Proposal>,
    /// The user's version of the proposal.
    pub edited: Option<String>,
    pub approval: Option<Approval>,
    /// The user has seen its diff on a card.
    pub reviewed: bool,
    /// What the editor found in the file just before the edit.
    pub analysis: Analysis,
    /// The call may change files that are not known beforehand.
    pub may_write: bool,
    pub bracket: Option<Bracket>,
    /// When a command got that.
    pub began: Option<Instant>,
    /// Once the sandbox keeps a journal of its writes.
    pub processes: Option<Arc<call_end::Processes>>,
    /// Its card has said that the call could not be undone.
    pub warned: bool,
}

impl Details {
    /// What it takes to judge the same call again.
    pub fn blank(&self) -> Self {
        Self {
            call: Arc::clone(&self.call),
            gate: self.gate,
            openings: self.openings.clone(),
            ..Self::default()
        }
    }

    /// The same, for a call whose card stays open.
    pub fn placed(&self) -> Self {
        Self {
            permit: self.permit.clone(),
            ..self.blank()
        }
    }

    /// The proposal's `after`, and the user's version of it if that differs.
    pub fn users_version(&self) -> Option<(&str, &str)> {
        let after = self.proposal.as_ref()?.after.as_deref()?;
        Some((after, self.edited.as_deref().filter(|it| *it != after)?))
    }

    /// It was cleared to write, so its end must be recorded.
    pub fn writes(&self) -> bool {
        self.bracket.is_some() || self.approval.is_some() || self.warned
    }

    /// A call that was judged as confined stays so, whatever changes while its card is open.
    pub fn place(&mut self, verdict: &Verdict) {
        if let Some(permit) = verdict.permit()
            && self.permit.placement.is_inside() != Some(true)
        {
            self.permit = permit.clone();
        }
        self.permit.plain = verdict.permit().and_then(|it| it.plain.clone());
    }
}

//! Whether an approval is still about what its card showed. A card can be open for hours.

use countersign_guard::{Permit, Placement, Verdict};
use countersign_protocol::{AnswerKind, By, CardEnd, CardKind, Decision, Finding, Mode};
use countersign_review::ApprovalError;

use super::{Basis, Stakes, clearing::ask_again};
use crate::calls::{Clearance, Details, Gate, Grounds, Ruling};

impl Basis {
    /// For judging a call whose card is already there, so that it may ask.
    fn with_cards(&mut self) -> &mut Self {
        if self.mode == Mode::DontAsk {
            self.mode = Mode::Default;
        }
        self
    }

    /// What comes of an approval instead of its call, if it does not count as it is.
    pub(super) fn objection(
        &mut self,
        details: &mut Details,
        answer: &AnswerKind,
    ) -> Option<Clearance> {
        match (answer, &details.card.kind) {
            (AnswerKind::Tool { command, .. }, _) if command.is_some() => {
                self.with_cards().judge_users_command(details)
            }
            (_, CardKind::Tool(_) | CardKind::Edit(_)) => self.with_cards().outdated(details),
            _ => None,
        }
    }

    /// Writing a command approves it, but not a risk in it that no card has named.
    fn judge_users_command(&mut self, details: &mut Details) -> Option<Clearance> {
        let shown = std::mem::replace(details, details.blank());
        let may_ask = std::mem::replace(&mut self.may_ask, true);
        let ruling = self.judge(details);
        self.may_ask = may_ask;
        match ruling {
            Ruling::Pass(_) | Ruling::Allow(_) => None,
            Ruling::Deny(grounds) => Some(Clearance::Refused(CardEnd::Refused, grounds)),
            Ruling::Ask(card) if matches!(card.kind, CardKind::Trust { .. }) => {
                Some(Clearance::Anew(CardEnd::Expired))
            }
            Ruling::Ask(mut card) => {
                let is_more = !details.stakes.beyond(&shown.stakes).is_empty();
                let leaves = shown.permit.placement.is_inside() == Some(true)
                    && details.permit.placement.is_inside() == Some(false);
                let again = "Your version has a risk of its own. Nothing has run yet.";
                card.again = Some(again.to_owned());
                (is_more || leaves || !card.findings.is_empty()).then_some(Clearance::Ask(card))
            }
        }
    }

    /// An answer does not count if the policy, the mode, the files or the project's settings now hold
    /// something against the call that its card did not show.
    fn outdated(&mut self, details: &mut Details) -> Option<Clearance> {
        // A file that has moved makes the approval stale, which says more.
        if let Some(proposal) = &details.proposal
            && matches!(proposal.approve(None), Err(ApprovalError::Stale(_)))
        {
            return None;
        }
        let breached = self.is_breached_for(details);
        let verdict = self.verdict(details);
        details.place(&verdict);
        let (grounds, shown) = (verdict.grounds(), &details.card.findings);
        let was_shown = |new: &Finding| {
            (shown.iter()).any(|old| (old.category, &old.rule) == (new.category, &new.rule))
        };
        if !breached && verdict.permit().is_some() && grounds.findings.iter().all(was_shown) {
            return self.ask_about_more(details, &verdict);
        }
        // Judged anew, the model's text could be written in place of the user's.
        if details.users_version().is_none() {
            return Some(Clearance::Anew(CardEnd::Expired));
        }
        let (what, how) = match grounds.by {
            _ if breached => ("project's agent settings", ""),
            By::Mode => ("mode", grounds.reason.as_str()),
            _ => ("rules for this edit", grounds.reason.as_str()),
        };
        let reason =
            format!("The {what} changed while the card was open, so nothing was written. {how}");
        let grounds = Grounds::core(reason.trim_end());
        Some(Clearance::Refused(CardEnd::Stale, grounds))
    }

    /// The same card with its lists and findings as they are now, if they name what they did not.
    fn ask_about_more(&self, details: &mut Details, verdict: &Verdict) -> Option<Clearance> {
        let (stakes, grounds, card) = (self.stakes(verdict), verdict.grounds(), &mut details.card);
        let is_new = |new: &Finding| card.findings.iter().all(|old| old.message != new.message);
        let more = "Nothing has run: there is now a risk that the card did not show.";
        let growth = stakes.growth_since(&details.stakes, &self.project.root);
        let again = growth.or(grounds.findings.iter().any(is_new).then(|| more.to_owned()))?;
        if !grounds.findings.is_empty() {
            card.reason.clone_from(&grounds.reason);
        }
        card.findings.clone_from(&grounds.findings);
        stakes.list_on(card);
        details.stakes = stakes;
        Some(ask_again(details, again))
    }

    /// Whether a grant or the sandbox could settle this card. What a card lists is for a person to
    /// see, and one at `can_use_tool` is another's ask, or a question.
    pub fn could_settle(&self, details: &Details) -> bool {
        let is_unplaced = self.is_sandboxed && details.permit.placement == Placement::Unplaced;
        matches!(details.card.kind, CardKind::Tool(_) | CardKind::Edit(_))
            && details.gate != Gate::Permission
            && (details.card.offer.is_some() || is_unplaced)
            && details.stakes.beyond(&Stakes::default()).is_empty()
            && !details.warned
    }

    /// The grounds on which such a call would now pass, and where it would run.
    pub fn granted(&mut self, mut details: Details) -> Option<(Grounds, Permit)> {
        let verdict = self.with_cards().verdict(&details);
        details.place(&verdict);
        let grounds = verdict.grounds();
        let reason = match grounds.by {
            By::Grant => "“Always” on another card covers this one.",
            _ if verdict.permit()?.placement.is_inside() == Some(true) => &grounds.reason,
            _ => return None,
        };
        (verdict.decision() == Decision::Allow && !self.is_breached_for(&details))
            .then(|| (Grounds::new(grounds.by, reason), details.permit))
    }
}

//! Whether an approval is still about what its card showed. A card can be open for hours.

use std::sync::Arc;

use countersign_guard::Verdict;
use countersign_protocol::{Answer, By, CardEnd, CardKind, Decision, Finding, Mode};
use countersign_review::ApprovalError;

use super::{Backend, clearing::ask_again, locked, stakes::Stakes};
use crate::broker::{Clearance, Gate, Grounds, Ruling, Ticket, ToolUse};

/// The mode in which a call is judged again. Its card is already there, so it may ask.
fn mode_for(call: &ToolUse, mode: Mode) -> Mode {
    match mode {
        _ if call.planning => Mode::Plan,
        Mode::DontAsk => Mode::Default,
        mode => mode,
    }
}

impl Backend {
    /// What comes of an approval instead of its call, if it does not count as it is.
    pub fn objection(
        &self,
        ticket: Ticket,
        gate: Gate,
        call: &Arc<ToolUse>,
        answer: &Answer,
        mode: Mode,
    ) -> Option<Clearance> {
        let mode = mode_for(call, mode);
        match answer.command {
            Some(_) => self.judge_users_command(ticket, gate, call, mode),
            None => self.outdated(ticket, gate, answer, mode),
        }
    }

    /// Writing a command approves it, but not a risk in it that no card has named.
    fn judge_users_command(
        &self,
        ticket: Ticket,
        gate: Gate,
        call: &Arc<ToolUse>,
        mode: Mode,
    ) -> Option<Clearance> {
        let stakes =
            || -> Option<Stakes> { Some(locked(&self.calls).get(&ticket)?.stakes.clone()) };
        let shown = stakes().unwrap_or_default();
        let was_inside = locked(&self.calls)
            .get(&ticket)
            .is_some_and(|one| one.card.sandboxed == Some(true));
        match self.judge(ticket, gate, Arc::clone(call), mode, true) {
            Ruling::Pass(_) | Ruling::Allow(_) => None,
            Ruling::Deny(grounds) => Some(Clearance::Refused(CardEnd::Refused, grounds)),
            Ruling::Ask(card) if card.kind == CardKind::Trust => {
                Some(Clearance::Anew(CardEnd::Expired))
            }
            Ruling::Ask(mut card) => {
                let is_more = stakes().is_none_or(|stakes| !stakes.beyond(&shown).is_empty());
                let leaves = was_inside && card.sandboxed == Some(false);
                let again = "Your version has a risk of its own. Nothing has run yet.";
                card.again = Some(again.to_owned());
                (is_more || leaves || !card.findings.is_empty()).then_some(Clearance::Ask(card))
            }
        }
    }

    /// An answer does not count if the policy, the mode, the files or the project's settings now hold
    /// something against the call that its card did not show.
    fn outdated(
        &self,
        ticket: Ticket,
        gate: Gate,
        answer: &Answer,
        mode: Mode,
    ) -> Option<Clearance> {
        let (call, shown, proposal, text) = {
            let calls = locked(&self.calls);
            let details = calls
                .get(&ticket)
                .filter(|one| matches!(one.card.kind, CardKind::Tool | CardKind::Edit))?;
            (
                details.call.clone(),
                details.card.findings.clone(),
                details.proposal.clone(),
                // A card that asks again shows the user's text, so a plain "allow" means that text.
                answer.text.clone().or(details.edited.clone()),
            )
        };
        // A file that has moved makes the approval stale, which says more.
        if proposal
            .as_ref()
            .is_some_and(|proposal| matches!(proposal.approve(None), Err(ApprovalError::Stale(_))))
        {
            return None;
        }
        let verdict = self.verdict(gate, &call, mode);
        let was_shown = |new: &Finding| {
            shown
                .iter()
                .any(|old| (old.category, &old.rule) == (new.category, &new.rule))
        };
        let breached = self.is_breached_for(gate, &call);
        if !breached
            && verdict.decision() != Decision::Deny
            && verdict.grounds().findings.iter().all(was_shown)
        {
            return self.ask_about_more(ticket, &verdict, text);
        }
        // Judged anew, the model's text could be written in place of the user's.
        let edited = proposal
            .zip(text.as_deref())
            .filter(|(one, text)| one.after.as_deref() != Some(text));
        let Some((proposal, text)) = edited else {
            return Some(Clearance::Anew(CardEnd::Expired));
        };
        let (what, how) = match verdict.grounds().by {
            _ if breached => ("project's agent settings", ""),
            By::Mode => ("mode", verdict.grounds().reason.as_str()),
            _ => ("rules for this edit", verdict.grounds().reason.as_str()),
        };
        let reason =
            format!("The {what} changed while the card was open, so nothing was written. {how}");
        Some(self.stale(&proposal, Some(text), reason.trim_end().to_owned()))
    }

    /// The same card with its lists and findings as they are now, if they name what they did not.
    fn ask_about_more(
        &self,
        ticket: Ticket,
        verdict: &Verdict,
        text: Option<String>,
    ) -> Option<Clearance> {
        let stakes = self.stakes(verdict);
        let mut calls = locked(&self.calls);
        let details = calls.get_mut(&ticket)?;
        let shown = &details.card.findings;
        let is_new = |found: &Finding| shown.iter().all(|old| old.message != found.message);
        let again = match stakes.growth_since(&details.stakes, &self.project.root) {
            Some(growth) => growth,
            None if verdict.grounds().findings.iter().any(is_new) => {
                "Nothing has run: the guard now finds something that the card did not show."
                    .to_owned()
            }
            None => return None,
        };
        if !verdict.grounds().findings.is_empty() {
            details.card.reason = verdict.grounds().reason.clone();
        }
        stakes.list_on(&mut details.card);
        details.stakes = stakes;
        details.card.findings = verdict.grounds().findings.clone();
        details.edited = text;
        Some(ask_again(details, details.edited.as_deref(), again))
    }

    /// The grounds on which a call whose card waits would now pass, by a grant or in the sandbox.
    pub fn granted(&self, ticket: Ticket, gate: Gate, mode: Mode) -> Option<Grounds> {
        let call = {
            let calls = locked(&self.calls);
            let details = calls.get(&ticket)?;
            // What a card lists is for a person to see.
            let is_plain = details.stakes.beyond(&Stakes::default()).is_empty();
            let is_unplaced = self.confinements.is_on() && details.card.sandboxed.is_none();
            ((details.card.offer.is_some() || is_unplaced) && is_plain && !details.warned)
                .then(|| Arc::clone(&details.call))?
        };
        let verdict = self.verdict(gate, &call, mode_for(&call, mode));
        let reason = match verdict.grounds().by {
            By::Grant => "“Always” on another card covers this one.",
            _ if verdict.permit()?.placement.is_inside() == Some(true) => &verdict.grounds().reason,
            _ => return None,
        };
        let passes = verdict.decision() == Decision::Allow;
        (passes && !self.is_breached_for(gate, &call)).then(|| Grounds {
            by: verdict.grounds().by,
            ..Grounds::core(reason)
        })
    }

    fn is_breached_for(&self, gate: Gate, call: &ToolUse) -> bool {
        gate != Gate::Mention && self.trust_around(&self.places_of(call)).is_breached()
    }
}

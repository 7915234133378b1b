//! From an approval to the end of its call: the user's answer, the checkpoint, and what changed.

use countersign_protocol::{
    Answer, By, Card, CardEnd, CardKind, ErrorCode, Event, NoticeCode, Outcome,
};
use countersign_review::{Approval, ApprovalError, Proposal};
use serde_json::json;

use super::{Backend, CallDetails, cards::fitted, locked};
use crate::{
    brief,
    broker::{Clearance, Grounds, Ticket},
    outbox,
    viewer::notice,
    wire,
};

/// What is left to say once a call has ended.
#[derive(Default)]
pub struct Aftermath {
    pub events: Vec<Event>,
    pub for_model: Vec<String>,
}

impl Backend {
    /// `unsaved` says why the editor could not save its text of the file.
    pub fn clear(
        &self,
        ticket: Ticket,
        answer: Option<&Answer>,
        unsaved: Option<String>,
        may_ask: bool,
    ) -> Clearance {
        let Some(mut details) = locked(&self.calls).remove(&ticket) else {
            return Clearance::Refused(CardEnd::Expired, Grounds::core("The call has ended."));
        };
        let clearance = match (details.card.kind, answer) {
            (CardKind::Trust, _) => self.note_trust(&details, answer),
            (CardKind::Question, Some(Answer { answers, .. })) => {
                let input = wire::with(
                    details.call.input.clone(),
                    "answers",
                    Some(json!(answers.clone().unwrap_or_default())),
                );
                Clearance::Ready {
                    input: Some(input),
                    recheck: false,
                }
            }
            (CardKind::Elicitation, Some(answer)) => Clearance::Ready {
                input: answer.content.clone(),
                recheck: false,
            },
            _ => self.prepare(&mut details, answer, unsaved, may_ask),
        };
        if let Some((answer, offer)) = answer
            .zip(details.card.offer.as_ref())
            .filter(|(answer, _)| answer.grant)
        {
            self.grant(offer, answer.scope);
        }
        locked(&self.calls).insert(ticket, details);
        clearance
    }

    fn note_trust(&self, details: &CallDetails, answer: Option<&Answer>) -> Clearance {
        if answer.is_none_or(|answer| answer.decision == Outcome::Deny) {
            self.trust().decline(&details.items);
            return Clearance::Anew(CardEnd::Refused);
        }
        self.give_trust(&details.items);
        Clearance::Anew(CardEnd::Allowed)
    }

    fn prepare(
        &self,
        details: &mut CallDetails,
        answer: Option<&Answer>,
        unsaved: Option<String>,
        may_ask: bool,
    ) -> Clearance {
        // A card that asks again shows the user's text, so a plain "allow" means that text.
        details.edited = answer
            .and_then(|answer| answer.text.clone())
            .or(details.edited.take());
        details.reviewed = answer.is_some() && details.card.after.is_some();
        let text = details.edited.clone();
        let text = text.as_deref();
        if let Err(clearance) = self.approve(details, text, unsaved) {
            return clearance;
        }
        if let Err(cause) = self.take_checkpoint(details)
            && !std::mem::replace(&mut details.warned, true)
        {
            let warning = format!("This could not be undone: {cause}.");
            if !may_ask {
                return Clearance::Refused(CardEnd::Refused, Grounds::core(warning));
            }
            details.card.reason = warning.clone();
            details.card.offer = None;
            return ask_again(details, text, warning);
        }
        match &details.approval {
            Some(approval) => {
                let input = Some(approval.input())
                    .filter(|input| **input != details.call.input)
                    .cloned();
                Clearance::Ready {
                    input,
                    recheck: true,
                }
            }
            None => Clearance::Ready {
                input: None,
                recheck: false,
            },
        }
    }

    /// Binds the approval of an edit to the file as it is now.
    fn approve(
        &self,
        details: &mut CallDetails,
        text: Option<&str>,
        unsaved: Option<String>,
    ) -> Result<(), Clearance> {
        let Some(proposal) = &details.proposal else {
            return Ok(());
        };
        let stale = |reason| Err(self.stale(proposal, text, reason));
        if let Some(cause) = unsaved {
            let file = proposal.path.display();
            return stale(format!(
                "{file} has unsaved text in the user's editor, so nothing was written: {cause}"
            ));
        }
        match proposal.approve(text) {
            Ok(approval) => {
                locked(&self.stale_edits).remove(&proposal.path);
                details.approval = Some(approval);
                Ok(())
            }
            Err(error @ ApprovalError::Stale(_)) => stale(error.to_string()),
            Err(error @ ApprovalError::Unchanged) => Err(Clearance::Refused(
                CardEnd::Refused,
                Grounds {
                    by: By::User,
                    ..Grounds::core(error.to_string())
                },
            )),
            Err(error) => Err(ask_again(details, text, error.to_string())),
        }
    }

    /// Refuses an edit, and keeps the user's version for the next proposal.
    pub(super) fn stale(
        &self,
        proposal: &Proposal,
        text: Option<&str>,
        reason: String,
    ) -> Clearance {
        if let Some((after, text)) = proposal
            .after
            .as_deref()
            .zip(text)
            .filter(|(after, text)| after != text)
        {
            locked(&self.stale_edits)
                .insert(proposal.path.clone(), (after.to_owned(), text.to_owned()));
        }
        Clearance::Refused(CardEnd::Stale, Grounds::core(reason))
    }

    fn take_checkpoint(&self, details: &mut CallDetails) -> Result<(), String> {
        let file = details.approval.as_ref().map(|approval| approval.path());
        // Undo never writes outside the project, as it would for a plan.
        if file.map_or(!details.may_write, |file| !self.project.contains(file)) {
            return Ok(());
        }
        let checkpoints = self.checkpoints().map_err(|fault| fault.message)?;
        let bracket = file.map_or_else(
            || checkpoints.before_command(&words_of(&details.call.input)),
            |file| checkpoints.before_write(file),
        );
        details.bracket = Some(bracket.map_err(|error| error.to_string())?);
        Ok(())
    }

    pub fn recheck(&self, ticket: Ticket) -> Result<(), String> {
        let approval = locked(&self.calls)
            .get(&ticket)
            .and_then(|details| details.approval.clone());
        approval
            .ok_or("The call has ended.")?
            .recheck()
            .map_err(|error| error.to_string())
    }

    /// Forgets a case that has nothing to record. False if it has, and needs [`Self::conclude`].
    pub fn dismiss(&self, ticket: Ticket) -> bool {
        let mut calls = locked(&self.calls);
        let is_open = |details: &CallDetails| {
            details.bracket.is_some() || details.approval.is_some() || details.warned
        };
        if calls.get(&ticket).is_some_and(is_open) {
            return false;
        }
        calls.remove(&ticket);
        true
    }

    /// `succeeded` is whether `claude` says that the call was carried out.
    pub fn conclude(&self, ticket: Ticket, turn: u64, succeeded: bool) -> Aftermath {
        let Some(CallDetails {
            call,
            approval,
            bracket,
            reviewed,
            began_in,
            ..
        }) = locked(&self.calls).remove(&ticket)
        else {
            return Aftermath::default();
        };
        let mut aftermath = Aftermath::default();
        let approval = approval.filter(|_| succeeded);
        let difference = approval.as_ref().and_then(Approval::verify);
        let seen = reviewed && approval.is_some() && difference.is_none();
        aftermath.events.extend(
            difference
                .iter()
                .map(|difference| notice(NoticeCode::Mismatch, difference)),
        );
        aftermath.for_model.extend(
            approval
                .as_ref()
                .and_then(Approval::told)
                .into_iter()
                .chain(difference),
        );
        if let Some((bracket, checkpoints)) = bracket.zip(self.checkpoints().ok()) {
            let summary = format!("{} {}", call.tool, brief::summary(&call.input));
            match checkpoints.finish(
                bracket,
                began_in.unwrap_or(turn),
                call.id.as_deref(),
                summary.trim(),
            ) {
                Ok(None) => {}
                Ok(Some(change)) => {
                    drop(seen.then(|| checkpoints.mark_change_reviewed(change.id)));
                    aftermath.events.push(self.shown(change));
                }
                Err(cause) => {
                    aftermath.events.push(outbox::error(
                        ErrorCode::Store,
                        format!("This change could not be recorded: {cause}. It will be shown, in no turn, once it can."),
                    ));
                }
            }
        }
        aftermath.events.extend(self.unseen_changes());
        self.links.refresh();
        aftermath
    }
}

/// The same card with the reason why it is back, and with the text as the user left it.
pub(super) fn ask_again(details: &CallDetails, text: Option<&str>, again: String) -> Clearance {
    let mut card = Card {
        again: Some(again.clone()),
        after: text.map(str::to_owned).or(details.card.after.clone()),
        ..details.card.clone()
    };
    // A host that does not know `again` shows the notes.
    card.notes.extend((again != card.reason).then_some(again));
    fitted(card).map_or_else(
        |grounds| Clearance::Refused(CardEnd::Refused, grounds),
        Clearance::Ask,
    )
}

/// A shell call's command, or all the input of another tool.
fn words_of(input: &serde_json::Value) -> String {
    match input.get("command").and_then(|command| command.as_str()) {
        Some(command) => command.to_owned(),
        None => input.to_string(),
    }
}

//! From an approval to the end of its call: the user's answer, the checkpoint, and what changed.

use std::time::Instant;

use countersign_protocol::{
    Answer, AnswerKind, By, CardEnd, CardKind, ErrorCode, Event, NoticeCode,
};
use countersign_review::{Approval, ApprovalError, CommandTerms, GitUse};
use serde_json::json;

use super::{Basis, Workspace, cards::fitted};
use crate::{
    call_end::{Author, Ending, LeftOpen},
    calls::{Clearance, Conclusion, Details, Grounds},
    outbox,
    transcript::Entry,
    view::notice,
    wire,
};

/// What is left to say once a call has ended.
#[derive(Default)]
pub struct Aftermath {
    pub entries: Vec<Entry>,
    pub for_model: Vec<String>,
    pub left_open: Option<LeftOpen>,
}

impl Basis {
    /// `unsaved` says why the editor could not save its text of the file.
    pub fn clear(
        &mut self,
        details: &mut Details,
        answer: Option<Answer>,
        unsaved: Option<String>,
    ) -> Clearance {
        let Some(Answer { kind, grant, .. }) = answer else {
            return self.prepare(details, unsaved);
        };
        // A card that asks again shows the user's text, so a plain "allow" means that text.
        if let AnswerKind::Edit(text) = &kind {
            details.edited = Some(text.clone());
        }
        details.reviewed = (details.proposal.as_ref()).is_some_and(|it| it.after.is_some());
        if let Some(objection) = self.objection(details, &kind) {
            return objection;
        }
        if let CardKind::Tool(_) = details.card.kind {
            for file in self.skill_of(&details.call).with_secrets {
                self.secrets.show(&crate::trust::text_of(&file));
            }
            let (permit, findings) = (&details.permit, &details.card.findings);
            let files = self.credentials_read(permit, findings);
            if !matches!(kind, AnswerKind::Tool { hides_secrets, .. } if hides_secrets) {
                details.shown = files;
            } else if !files.is_empty() && !self.can_hide(permit, findings) {
                let reason = "The user allowed this only with its secrets hidden, and Countersign cannot find them in such a file.";
                return Clearance::Refused(CardEnd::Refused, Grounds::core(reason));
            }
        }
        let answered = |answers| {
            Some(wire::with(
                details.call.input.clone(),
                "answers",
                Some(answers),
            ))
        };
        let clearance = match (&details.card.kind, kind) {
            (CardKind::Trust { .. }, AnswerKind::Refusal) => {
                self.trust.decline(&details.items);
                Clearance::Anew(CardEnd::Refused)
            }
            (CardKind::Trust { .. }, _) => {
                if let Err(fault) = self.change_trust(|trust| trust.accept(&details.items)) {
                    tracing::warn!(fault.message, "trust lasts for this conversation only");
                }
                Clearance::Anew(CardEnd::Allowed)
            }
            (_, AnswerKind::Refusal) => {
                Clearance::Refused(CardEnd::Refused, Grounds::core("The user refused this."))
            }
            (CardKind::Question, AnswerKind::Question(all)) => {
                Clearance::Ready(answered(json!(all)))
            }
            (CardKind::Question, _) => Clearance::Ready(answered(json!({}))),
            (CardKind::Elicitation, AnswerKind::Elicitation(form)) => Clearance::Ready(Some(form)),
            _ => self.prepare(details, unsaved),
        };
        if let Some((offer, scope)) = details.card.offer.as_ref().zip(grant) {
            self.grant(offer, scope);
        }
        clearance
    }

    fn prepare(&self, details: &mut Details, unsaved: Option<String>) -> Clearance {
        // Binds the approval of an edit to the file as it is now.
        if let Some(proposal) = &details.proposal {
            let stale = |reason| Clearance::Refused(CardEnd::Stale, Grounds::core(reason));
            if let Some(cause) = unsaved {
                let file = proposal.path.display();
                return stale(format!(
                    "{file} has unsaved text in the user's editor, so nothing was written: {cause}"
                ));
            }
            match proposal.approve(details.edited.as_deref()) {
                Ok(approval) => details.approval = Some(approval),
                Err(error @ ApprovalError::Stale(_)) => return stale(error.to_string()),
                Err(error @ ApprovalError::Unchanged) => {
                    let grounds = Grounds::new(By::User, error.to_string());
                    return Clearance::Refused(CardEnd::Refused, grounds);
                }
                Err(error) => return ask_again(details, error.to_string()),
            }
        }
        if let Err(cause) = self.take_checkpoint(details)
            && !std::mem::replace(&mut details.warned, true)
        {
            let warning = format!("This could not be undone: {cause}.");
            if !self.may_ask {
                return Clearance::Refused(CardEnd::Refused, Grounds::core(warning));
            }
            (details.card.reason, details.card.offer) = (warning.clone(), None);
            return ask_again(details, warning);
        }
        let input = details.approval.as_ref().map(Approval::input);
        Clearance::Ready(input.filter(|it| **it != details.call.input).cloned())
    }

    fn take_checkpoint(&self, details: &mut Details) -> Result<(), String> {
        let file = details.approval.as_ref().map(Approval::path);
        // Undo never writes outside the project, as it would for a plan.
        if file.map_or(!details.may_write, |file| !self.project.contains(file)) {
            return Ok(());
        }
        let checkpoints = self.checkpoints().map_err(|fault| fault.message)?;
        let terms = || CommandTerms {
            writes: details.permit.writes.clone(),
            git: GitUse::of(&details.permit.git),
        };
        let bracket = file.map_or_else(
            || checkpoints.before_command(terms()),
            |file| checkpoints.before_write(file),
        );
        details.bracket = Some(bracket.map_err(|error| error.to_string())?);
        details.began = (file.is_none() && details.call.command().is_some()).then(Instant::now);
        Ok(())
    }
}

impl Workspace {
    /// Records what a call changed.
    pub fn conclude(
        &self,
        details: Details,
        call: &Conclusion,
        ending: &Ending,
        all: &mut Aftermath,
    ) {
        let approval = details.approval.filter(|_| call.succeeded);
        let difference = approval.as_ref().and_then(Approval::verify);
        let seen = details.reviewed && approval.is_some() && difference.is_none();
        let mismatch = difference.iter().map(|it| notice(NoticeCode::Mismatch, it));
        let mut events = Vec::from_iter(mismatch);
        if let Some((bracket, checkpoints)) = details.bracket.zip(self.checkpoints().ok()) {
            let author = Author::new(&details.call, call.turn);
            if call.succeeded
                && let Err(error) = checkpoints.record_pushes(&details.permit.git)
            {
                tracing::warn!(%error, "a push is not on record");
            }
            let change = match (details.began)
                .and_then(|began| ending.survivors(details.processes, began))
            {
                Some(survivors) => {
                    let change = checkpoints.record_so_far(&bracket, author.origin());
                    all.left_open = Some(LeftOpen(bracket, author, survivors));
                    change
                }
                None => checkpoints.finish(bracket, author.origin()),
            };
            match change {
                Ok(None) => {}
                Ok(Some(change)) => {
                    drop(seen.then(|| checkpoints.mark_change_reviewed(change.id)));
                    if call.has_hooks {
                        checkpoints.await_hooks(&change);
                    }
                    events.push(Event::Change(change));
                }
                Err(cause) => {
                    let message = format!(
                        "This change could not be recorded: {cause}. It will get a row of its own once it can."
                    );
                    events.push(outbox::error(ErrorCode::Store, message));
                }
            }
        }
        self.links.refresh();
        (approval.iter()).for_each(|approval| self.secrets.follow(approval.path()));
        let told = approval.as_ref().and_then(Approval::told);
        all.entries.extend(events.into_iter().map(Entry::from));
        all.entries.extend(self.unseen_changes());
        let diffs = told.into_iter().chain(difference);
        all.for_model.extend(diffs.map(|it| self.secrets.mask(&it)));
    }
}

/// The same card with the reason why it is back, and with the text as the user left it.
pub(super) fn ask_again(details: &Details, again: String) -> Clearance {
    let mut card = details.card.clone();
    card.again = Some(again);
    if let (CardKind::Edit(edit), Some(text)) = (&mut card.kind, &details.edited) {
        edit.after = Some(text.clone());
    }
    let refused = |grounds| Clearance::Refused(CardEnd::Refused, grounds);
    fitted(card).map_or_else(refused, Clearance::Ask)
}

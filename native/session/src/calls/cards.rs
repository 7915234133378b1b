//! A call's card, from being shown to being closed.

use std::{sync::Arc, time::Instant};

use countersign_guard::Permit;
use countersign_protocol::{
    Answer, AnswerKind, By, Card, CardEnd, CardKind, Decided, Mode, Outcome,
};

use super::{Action, Call, Calls, Closing, Details, Gate, Grounds, Key, Stage};
use crate::brief;

/// The user's own version must never be dropped for the model's. Any other kind that is not the
/// card's counts as a plain approval.
fn misfit(answer: &AnswerKind, card: &CardKind) -> Option<&'static str> {
    match (answer, card) {
        (AnswerKind::Edit(_), CardKind::Edit(edit)) if edit.after.is_some() => None,
        (AnswerKind::Edit(_), _) => Some("has no text to edit, so the answer cannot have `text`"),
        (AnswerKind::Tool { command, .. }, CardKind::Tool(tool)) if tool.command_editable => {
            (command.as_ref()?.trim().is_empty()).then_some("cannot run an empty `command`")
        }
        (AnswerKind::Tool { command, .. }, _) if command.is_some() => {
            Some("has no command to edit, so the answer cannot have `command`")
        }
        _ => None,
    }
}

impl Calls {
    /// A faulty answer changes nothing: the card, if it is open, stays open.
    pub fn answered(&mut self, mut answer: Answer, mode: Mode, now: Instant) -> Result<(), String> {
        if self.answer_question(&answer, mode) || self.answer_hold(&answer, mode) {
            return Ok(());
        }
        let (id, name) = (answer.card.clone(), brief::shortened(&answer.card, 40));
        let waiting = self.records.values().find(|call| call.waits_on(&id));
        let Some((call, card)) = waiting.and_then(|call| Some((call, call.card.as_ref()?))) else {
            return Err(format!(
                "No card {name} is waiting: it is unknown, answered or expired."
            ));
        };
        let (allows, mut rewritten) = (answer.outcome() == Outcome::Allow, None);
        if let AnswerKind::Tool { command, .. } = &mut answer.kind {
            command.take_if(|it| call.tool_use.command() == Some(it));
            rewritten.clone_from(command);
        }
        if let Some(fault) = misfit(&answer.kind, &card.kind) {
            return Err(format!("Card {name} {fault}."));
        }
        let is_changed = matches!((&answer.kind, &card.kind),
            (AnswerKind::Edit(text), CardKind::Edit(edit)) if edit.after.as_ref() != Some(text));
        // What was offered was for the model's command.
        answer.grant.take_if(|_| rewritten.is_some());

        for (key, mut call) in self.take_where(|call| call.waits_on(&id)) {
            if let Some(message) = answer.message.as_deref().map(str::trim) {
                call.note = (!message.is_empty()).then(|| message.to_owned());
            }
            if let Some(command) = &rewritten {
                call.rewrite(command);
            }
            let what = match answer.kind {
                _ if is_changed || call.proposed.is_some() => "their own version of this",
                AnswerKind::Tool { hides_secrets, .. } if hides_secrets => {
                    "this with its secrets hidden"
                }
                _ => "this",
            };
            call.grounds.by = By::User;
            call.grounds.reason = match (allows, &call.note) {
                (true, Some(note)) => format!("The user allowed {what}, with a note: {note}"),
                (true, None) => format!("The user allowed {what}."),
                (false, Some(note)) => format!("The user refused this: {note}"),
                (false, None) => "The user refused this.".to_owned(),
            };
            // The refusal of a mention is no tool's result, so the model would not see its reason.
            if call.note.take_if(|_| !allows).is_some() && call.gate == Gate::Mention {
                let file = brief::summary(&call.tool_use.input);
                let told = format!("{file} was mentioned. {}", call.grounds.reason);
                self.actions.push_back(Action::Remark(told));
            }
            // The only refusal that has work to do is that of trust.
            match allows || call.shows_trust() {
                true => self.clear(key, call, Some(answer.clone()), now),
                false => self.refuse(key, call, CardEnd::Refused, now),
            }
        }
        Ok(())
    }

    /// The id of each card that waits, with the details of its call.
    pub fn waiting(&self) -> impl Iterator<Item = (&str, &Details)> {
        let carded = self.records.values().filter(|it| it.stage == Stage::Carded);
        carded.filter_map(|call| Some((call.card.as_ref()?.id.as_str(), call.details.as_deref()?)))
    }

    /// A grant or the sandbox has come to cover the call of this card, if that still waits.
    pub fn granted(&mut self, card: &str, grounds: &Grounds, permit: &Permit, now: Instant) {
        for (key, mut call) in self.take_where(|call| call.waits_on(card)) {
            call.grounds = grounds.clone();
            if let Some(details) = &mut call.details {
                details.permit = permit.clone();
            }
            self.clear(key, call, None, now);
        }
    }

    pub(super) fn show(&mut self, key: Key, mut call: Call, mut card: Card) {
        card.id = self.next_key().to_string();
        card.task.clone_from(&call.tool_use.task);
        if let CardKind::Tool(tool) = &mut card.kind {
            // The hook of a skill's inline shell cannot change its command.
            tool.command_editable = call.gate != Gate::SkillShell
                && call.tool_use.tool.is_shell()
                && call.tool_use.command().is_some();
            tool.proposed_command.clone_from(&call.proposed);
        }
        call.grounds = Grounds {
            findings: card.findings.clone(),
            ..Grounds::default()
        };
        let card = call.card.insert(Arc::new(card));
        self.actions.push_back(Action::Ask(Arc::clone(card)));
        self.wait(key, call, Stage::Carded, None);
    }

    pub(super) fn close(&mut self, card: &Card, closing: Closing) {
        self.actions
            .push_back(Action::Close(card.id.clone(), closing));
    }

    /// For a card that a running command has raised. True if its offer is saved.
    pub(super) fn save_offer(&mut self, card: &Card, answer: &Answer, mode: Mode) -> bool {
        let saved = card
            .offer
            .clone()
            .zip(answer.grant.filter(|_| mode != Mode::Plan));
        saved
            .map(|(offer, scope)| self.actions.push_back(Action::Grant(offer, scope)))
            .is_some()
    }

    /// Such a card has a decision of its own, beside that of its call. Gives the reason.
    pub(super) fn decide_card(
        &mut self,
        card: &Card,
        outcome: Outcome,
        by: By,
        summary: &str,
    ) -> &'static str {
        let reason = match (by, outcome) {
            (By::User, Outcome::Allow) => "The user allowed this.",
            (By::User, Outcome::Deny) => "The user refused this.",
            _ => "The mode does not allow this.",
        };
        self.actions.push_back(Action::Decide(Decided {
            tool: card.tool.clone(),
            outcome,
            by,
            findings: card.findings.clone(),
            reason: reason.to_owned(),
            summary: summary.to_owned(),
            edited_command: None,
            call: None,
            relaxable: Vec::new(),
            sandboxed: None,
        }));
        reason
    }

    pub(super) fn close_card(&mut self, call: &mut Call, closing: Closing, now: Instant) {
        let was_trust = call.shows_trust();
        if let Some(card) = call.card.take() {
            self.close(&card, closing);
        }
        for (key, call) in self.take_where(|call| was_trust && call.stage == Stage::AwaitingTrust) {
            self.judge(key, call, now);
        }
    }
}

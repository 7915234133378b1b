//! A call's card, from being shown to being closed.

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use countersign_guard::Permit;
use countersign_protocol::{Answer, By, Card, CardEnd, CardKind, Mode, Outcome, Scope};
use serde_json::Value;

use super::{Action, Call, Calls, Closing, Details, Gate, Grounds, Key, Stage};
use crate::brief;

/// An answer as its kind of card takes it. `grant` saves the card's offer, for that long.
#[derive(Clone, Debug)]
pub enum Consent {
    Tool {
        /// The call has the user's command by now, which is judged anew.
        is_rewritten: bool,
        hides_secrets: bool,
        grant: Option<Scope>,
    },
    Edit {
        text: Option<String>,
        grant: Option<Scope>,
    },
    Question(BTreeMap<String, String>),
    Plan(Option<Mode>),
    Elicitation(Option<Value>),
    /// The only refusal that has work to do.
    Trust(bool),
}

impl Consent {
    fn of(answer: Answer, card: &Card) -> Result<Option<Self>, &'static str> {
        let grant = answer.grant.then(|| answer.scope.unwrap_or(Scope::Project));
        let (text, command) = (answer.text, answer.command);
        Ok(Some(match &card.kind {
            CardKind::Trust { .. } if answer.decision == Outcome::Deny => Self::Trust(false),
            _ if answer.decision == Outcome::Deny => return Ok(None),
            CardKind::Edit(edit) if command.is_none() && edit.after.is_some() => {
                Self::Edit { text, grant }
            }
            _ if text.is_some() && command.is_none() => {
                return Err("has no text to edit, so the answer cannot have `text`");
            }
            CardKind::Tool(tool) if text.is_none() && tool.command_editable => match command {
                Some(command) if command.trim().is_empty() => {
                    return Err("cannot run an empty `command`");
                }
                // What was offered was for the model's command.
                _ => Self::Tool {
                    is_rewritten: command.is_some(),
                    hides_secrets: answer.hide_secrets,
                    grant: grant.filter(|_| command.is_none()),
                },
            },
            _ if command.is_some() => {
                return Err("has no command to edit, so the answer cannot have `command`");
            }
            CardKind::Tool(_) | CardKind::Network | CardKind::Write { .. } => Self::Tool {
                is_rewritten: false,
                hides_secrets: answer.hide_secrets,
                grant,
            },
            CardKind::Edit(_) => Self::Edit { text, grant },
            CardKind::Question => Self::Question(answer.answers.unwrap_or_default()),
            CardKind::Plan { .. } => Self::Plan(answer.mode.filter(|mode| *mode != Mode::Plan)),
            CardKind::Elicitation => Self::Elicitation(answer.content),
            CardKind::Trust { .. } => Self::Trust(true),
        }))
    }

    pub fn grant(&self) -> Option<Scope> {
        match self {
            Self::Tool { grant, .. } | Self::Edit { grant, .. } => *grant,
            _ => None,
        }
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
        let allows = answer.decision == Outcome::Allow;
        (answer.command).take_if(|it| !allows || call.tool_use.command() == Some(it));
        let (command, message) = (answer.command.clone(), answer.message.take());
        let consent = Consent::of(answer, card).map_err(|fault| format!("Card {name} {fault}."))?;

        for (key, mut call) in self.take_where(|call| call.waits_on(&id)) {
            if let Some(message) = message.as_deref().map(str::trim) {
                call.note = (!message.is_empty()).then(|| message.to_owned());
            }
            if let Some(command) = &command {
                call.rewrite(command);
            }
            let what = match call.proposed {
                Some(_) => "their own version of this",
                None => "this",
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
            match &consent {
                Some(_) => self.clear(key, call, consent.clone(), now),
                None => self.refuse(key, call, CardEnd::Refused, now),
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

    pub(super) fn close_card(&mut self, call: &mut Call, closing: Closing, now: Instant) {
        let was_trust = call.shows_trust();
        if let Some(card) = call.card.take() {
            let close = Action::Close(card.id.clone(), closing);
            self.actions.push_back(close);
        }
        for (key, call) in self.take_where(|call| was_trust && call.stage == Stage::AwaitingTrust) {
            self.judge(key, call, now);
        }
    }
}

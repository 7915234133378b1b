//! A case's card, from being shown to being closed.

use std::{sync::Arc, time::Instant};

use countersign_protocol::{Answer, By, Card, CardEnd, CardKind, Outcome};

use super::{
    Action, Broker, Closing, Gate, Grounds, Ticket, ToolUse,
    case::{Case, Stage},
};
use crate::{brief, wire};

impl Broker {
    /// A faulty answer changes nothing: the card, if it is open, stays open.
    pub fn answered(&mut self, mut answer: Answer, now: Instant) -> Result<(), String> {
        let id = answer.card.clone();
        let name = brief::shortened(&id, 40);
        let waiting = self.cases.values().find(|case| case.waits_on(&id));
        let case = waiting.ok_or_else(|| {
            format!("No card {name} is waiting: it is unknown, answered or expired.")
        })?;
        let allows = answer.decision == Outcome::Allow;
        answer
            .command
            .take_if(|command| !allows || case.call.command() == Some(command));
        if allows && let Some(fault) = fault_of(&answer, case) {
            return Err(format!("Card {name} {fault}."));
        }
        // What was offered was for the model's command.
        answer.grant &= answer.command.is_none();

        for (ticket, mut case) in self.take_where(|case| case.waits_on(&id)) {
            let message = answer.message.as_deref().map(str::trim);
            if let Some(message) = message {
                case.remarks.note = (!message.is_empty()).then(|| message.to_owned());
            }
            if let Some(command) = &answer.command {
                case.rewrite(command);
            }
            case.grounds.by = By::User;
            case.grounds.reason = if allows {
                approval_of(&case)
            } else if let Some(note) = case.remarks.note.take() {
                format!("The user refused this: {note}")
            } else {
                "The user refused this.".to_owned()
            };
            if allows || case.shows_trust() {
                self.clear(ticket, case, Some(Box::new(answer.clone())), now);
                continue;
            }
            // The refusal of a mention is no tool's result, so the model would not see its reason.
            if case.gate == Gate::Mention && message.is_some_and(|message| !message.is_empty()) {
                let file = brief::summary(&case.call.input);
                let told = format!("{file} was mentioned. {}", case.grounds.reason);
                self.unsent.push(None, told);
            }
            self.refuse(ticket, case, CardEnd::Refused, now);
        }
        Ok(())
    }

    /// The cases whose card a new grant could settle. A card at `can_use_tool` is another's ask, or a question.
    pub fn grantable(&self) -> Vec<(Ticket, Gate, String)> {
        let waiting = self.cases.iter().filter(|(_, case)| {
            matches!(case.stage, Stage::Carded { .. }) && case.gate != Gate::Permission
        });
        waiting
            .filter_map(|(ticket, case)| Some((*ticket, case.gate, case.card.clone()?.0)))
            .collect()
    }

    /// A grant has come to cover the call of this card. Nothing happens if the card no longer waits.
    pub fn granted(&mut self, card: &str, grounds: Grounds, now: Instant) {
        for (ticket, mut case) in self.take_where(|case| case.waits_on(card)) {
            case.grounds = grounds.clone();
            self.clear(ticket, case, None, now);
        }
    }

    /// What the model is yet to be told, at the end of `call` or else with a prompt.
    pub fn remarks(&mut self, call: Option<&str>) -> Vec<String> {
        self.unsent.take(call)
    }

    pub(super) fn show(&mut self, ticket: Ticket, mut case: Case, mut card: Box<Card>) {
        self.serial += 1;
        card.id = self.serial.to_string();
        card.task = case.call.task.clone();
        card.command_editable = card.kind == CardKind::Tool && case.takes_command();
        card.proposed_command = case.remarks.proposed.clone();
        case.card = Some((card.id.clone(), card.kind));
        case.grounds = Grounds {
            findings: card.findings.clone(),
            ..Grounds::core("")
        };
        let editable = card.after.is_some();
        self.keep(ticket, case, Stage::Carded { editable }, None);
        self.actions.push_back(Action::Show(card));
    }

    pub(super) fn close_card(&mut self, case: &mut Case, closing: Closing, now: Instant) {
        let Some((id, kind)) = case.card.take() else {
            return;
        };
        self.actions.push_back(Action::Close(id, closing));
        if kind == CardKind::Trust {
            for (ticket, waiting) in
                self.take_where(|case| matches!(case.stage, Stage::AwaitingTrust))
            {
                self.judge(ticket, waiting, now);
            }
        }
    }
}

fn fault_of(answer: &Answer, case: &Case) -> Option<&'static str> {
    if answer.text.is_some() && matches!(case.stage, Stage::Carded { editable: false }) {
        return Some("has no text to edit, so the answer cannot have `text`");
    }
    let command = answer.command.as_deref()?;
    if case.shows_trust() || !case.takes_command() {
        return Some("has no command to edit, so the answer cannot have `command`");
    }
    (command.trim().is_empty()).then_some("cannot run an empty `command`")
}

fn approval_of(case: &Case) -> String {
    let what = match case.remarks.proposed {
        Some(_) => "their own version of this",
        None => "this",
    };
    match &case.remarks.note {
        Some(note) => format!("The user allowed {what}, with a note: {note}"),
        None => format!("The user allowed {what}."),
    }
}

impl Case {
    fn waits_on(&self, card: &str) -> bool {
        matches!(self.stage, Stage::Carded { .. })
            && self.card.as_ref().is_some_and(|(id, _)| id == card)
    }

    /// The hook of a skill's inline shell cannot change its command.
    fn takes_command(&self) -> bool {
        matches!(self.gate, Gate::Hook | Gate::SoleHook | Gate::Permission)
            && matches!(self.call.tool.as_str(), "Bash" | "PowerShell")
            && self.call.command().is_some()
    }

    /// From here on the case is about the user's command alone, so the model's cannot run in its place.
    fn rewrite(&mut self, command: &str) {
        let earlier = self.call.command().map(str::to_owned);
        self.remarks.proposed = self.remarks.proposed.take().or(earlier);
        self.grounds.findings.clear();
        self.call = Arc::new(ToolUse {
            input: wire::with(self.call.input.clone(), "command", Some(command.into())),
            repeated: false,
            ..ToolUse::clone(&self.call)
        });
    }

    pub(super) fn remarks_for_model(&self) -> Option<String> {
        let call = format!("{} {}", self.call.tool, brief::summary(&self.call.input));
        self.remarks.for_model(self.call.command(), call.trim())
    }

    /// The user knows why their own answer closed a card.
    pub(super) fn closing(&self, end: CardEnd) -> Closing {
        Closing {
            end,
            reason: (self.grounds.by != By::User).then(|| self.grounds.reason.clone()),
            replaced: false,
        }
    }
}

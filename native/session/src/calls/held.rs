//! The `write` card: a confined command waits, just before it changes the user's source or settings.

use std::{path::PathBuf, sync::Arc};

use countersign_guard::{Edits, Placement};
use countersign_protocol::{
    Answer, By, Card, CardEnd, CardKind, Category, Finding, HeldFile, Mode, Outcome,
};
use countersign_sandbox::{Content, FileChange, SettingsChange};
use serde_json::json;
use tokio::sync::oneshot;

use super::{Action, Calls, Closing};
use crate::brief;

/// The largest file whose diff is on the card, and the most files that have one.
const LARGEST: usize = 256 << 10;
const MOST_SHOWN: usize = 20;
const TOOL: &str = "SandboxWrite";
const RULE: &str = "config.by-command";

pub enum Held {
    /// The first source file that the command is about to change.
    Source(PathBuf),
    Settings(SettingsChange),
}

/// A change that waits. Without an answer it is refused.
pub struct Holding {
    /// What the sandbox calls the command.
    pub name: String,
    pub held: Held,
    pub answer: oneshot::Sender<bool>,
}

impl Calls {
    /// The card stays while the command waits, also once `claude` has moved that to the background.
    pub fn holds(&mut self, holding: Holding, command: &str, mode: Mode, may_ask: bool) {
        let is_edit = matches!(holding.held, Held::Source(_));
        let mut card = card(command, &holding.held);
        // A daemon can outlive its call's record.
        if let Some(command) = self.command(&holding.name) {
            let call = &command.call;
            (card.call, card.agent, card.task) =
                (call.id.clone(), call.agent.clone(), call.task.clone());
            if let Placement::Inside(confinement) = &command.permit.placement
                && let Edits::Wait { offer } = &confinement.edits
            {
                card.offer = offer.clone().filter(|_| is_edit);
            }
        }
        let accepts = [Mode::AcceptEdits, Mode::Auto, Mode::BypassPermissions].contains(&mode);
        if is_edit && accepts {
            return holding.answer.send(true).unwrap_or_default();
        } else if !may_ask || is_edit && mode == Mode::Plan {
            return self.decide_hold(&card, Outcome::Deny, By::Mode, "");
        }
        card.id = self.next_key().to_string();
        let card = Arc::new(card);
        self.actions.push_back(Action::Ask(Arc::clone(&card)));
        self.holds.push((card, holding));
    }

    /// False if the answer is to no such card.
    pub(super) fn answer_hold(&mut self, answer: &Answer, mode: Mode) -> bool {
        let is_it = |(card, _): &mut (Arc<Card>, _)| card.id == answer.card;
        let Some((card, holding)) = self.holds.extract_if(.., is_it).next() else {
            return false;
        };
        let allows = answer.outcome() == Outcome::Allow;
        self.save_offer(&card, answer, mode);
        let note = answer.message.as_deref().unwrap_or_default().trim();
        self.decide_hold(&card, answer.outcome(), By::User, note);
        self.close(&card, Closing::answered(allows));
        holding.answer.send(allows).unwrap_or_default();
        true
    }

    /// Refuses those of the command with this name, or all.
    pub fn expire_holds(&mut self, name: Option<&str>) {
        let is_due = |(_, it): &mut (_, Holding)| name.is_none_or(|name| it.name == name);
        let reason = name.map_or("The turn was stopped.", |_| "Its command has ended.");
        for (card, _) in Vec::from_iter(self.holds.extract_if(.., is_due)) {
            self.close(&card, Closing::new(CardEnd::Expired, Some(reason.into())));
        }
    }

    fn decide_hold(&mut self, card: &Card, outcome: Outcome, by: By, note: &str) {
        let CardKind::Write { files } = &card.kind else {
            return;
        };
        let names = Vec::from_iter(files.iter().map(|file| file.path.to_string_lossy()));
        let names = brief::shortened(&names.join(", "), 300);
        let reason = self.decide_card(card, outcome, by, &names);
        let ended = match outcome == Outcome::Deny && card.findings.is_empty() {
            true => " The command was ended before it changed any source file.",
            false => "",
        };
        if outcome == Outcome::Deny || !note.is_empty() {
            let command = brief::summary(&card.input);
            let told = format!("`{command}` was about to change {names}. {reason}{ended} {note}");
            let caller = card.call.as_deref().and_then(|id| self.take_by_id(id));
            let (key, mut call) = caller.unwrap_or_default();
            self.tell_model(&mut call, told.trim_end().to_owned());
            self.keep(key, call);
        }
    }
}

fn card(command: &str, held: &Held) -> Card {
    let (files, reason, note) = match held {
        Held::Source(path) => (
            vec![HeldFile {
                path: path.clone(),
                remark: Some("Its first change".to_owned()),
                ..HeldFile::default()
            }],
            "A command in the sandbox is about to change your files, and waits.",
            "If you allow it, it may change other files of the project too. If you refuse, it is ended.",
        ),
        Held::Settings(
            change @ SettingsChange::Git {
                file,
                removed,
                added,
            },
        ) => (
            vec![HeldFile {
                path: file.clone(),
                before: Some(removed.iter().flat_map(|it| [it, "\n"]).collect()),
                after: Some(added.iter().flat_map(|it| [it, "\n"]).collect()),
                remark: None,
            }],
            "Changes git's configuration, from which code can later run outside the sandbox",
            match change.installs_hooks() {
                true => "If you allow it, the command may also install its hooks in that folder.",
                false => "The command waits for your answer.",
            },
        ),
        Held::Settings(SettingsChange::Files(changes)) => (
            changes.iter().enumerate().map(shown).collect(),
            "Changes settings from which code can later run outside the sandbox",
            "These files stay as they were, unless you allow it.",
        ),
    };
    let finding = matches!(held, Held::Settings(_)).then(|| Finding {
        category: Category::Config,
        rule: RULE.to_owned(),
        message: reason.to_owned(),
        span: None,
    });
    Card {
        kind: CardKind::Write { files },
        tool: TOOL.to_owned(),
        input: json!({ "command": brief::shortened(command, 4096) }),
        findings: Vec::from_iter(finding),
        reason: reason.to_owned(),
        notes: vec![note.to_owned()],
        ..Card::default()
    }
}

fn shown((index, change): (usize, &FileChange)) -> HeldFile {
    let (before, after) = (&change.before, &change.after);
    let text = |content: &Content| match content {
        Content::Absent => Some(String::new()),
        Content::Link(target) => Some(format!("A link to {}\n", target.display())),
        Content::File { bytes, .. } => String::from_utf8(bytes.clone())
            .ok()
            .filter(|text| text.len() <= LARGEST),
    };
    let is_executable =
        |it: &Content| matches!(it, Content::File { is_executable, .. } if *is_executable);
    let texts = text(before).zip(text(after)).filter(|_| index < MOST_SHOWN);
    let remark = match (before, after) {
        (_, Content::Absent) => Some("Deleted"),
        _ if texts.is_none() => Some("Not shown"),
        _ if is_executable(after) && !is_executable(before) => Some("Made executable"),
        (Content::Absent, _) => Some("New"),
        _ => None,
    };
    let (before, after) = texts.unzip();
    HeldFile {
        path: change.path.clone(),
        before,
        after,
        remark: remark.map(str::to_owned),
    }
}

//! The `write` card: a confined command waits, just before it changes the user's source or settings.

use std::{path::PathBuf, sync::Arc};

use countersign_guard::{Edits, Placement};
use countersign_protocol::{
    Answer, By, Card, CardEnd, CardKind, Category, Decided, Finding, HeldFile, Mode, Outcome, Scope,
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
    pub command: String,
    pub held: Held,
    pub answer: oneshot::Sender<bool>,
}

pub struct Hold {
    name: String,
    card: Arc<Card>,
    answer: oneshot::Sender<bool>,
}

impl Calls {
    /// The card stays while the command waits, also once `claude` has moved that to the background.
    pub fn holds(&mut self, holding: Holding, mode: Mode, may_ask: bool) {
        let is_edit = matches!(holding.held, Held::Source(_));
        let mut card = card(&holding);
        // A daemon can outlive its call's record.
        let mut commands = self
            .records
            .values()
            .filter_map(|call| call.command.as_ref());
        if let Some(command) = commands.rfind(|command| command.name == holding.name) {
            let call = &command.call;
            (card.call, card.agent, card.task) =
                (call.id.clone(), call.agent.clone(), call.task.clone());
            if let Placement::Inside(confinement) = &command.permit.placement
                && let Edits::Wait { offer } = &confinement.edits
            {
                card.offer = offer.clone().filter(|_| is_edit);
            }
        }
        if is_edit
            && matches!(
                mode,
                Mode::AcceptEdits | Mode::Auto | Mode::BypassPermissions
            )
        {
            return holding.answer.send(true).unwrap_or_default();
        } else if !may_ask || is_edit && mode == Mode::Plan {
            return self.decide_hold(&card, Outcome::Deny, By::Mode, "");
        }
        card.id = self.next_key().to_string();
        let card = Arc::new(card);
        self.actions.push_back(Action::Ask(Arc::clone(&card)));
        let Holding { name, answer, .. } = holding;
        self.holds.push(Hold { name, card, answer });
    }

    /// False if the answer is to no such card.
    pub(super) fn answer_hold(&mut self, answer: &Answer, mode: Mode) -> bool {
        let Some(hold) = self
            .holds
            .extract_if(.., |it| it.card.id == answer.card)
            .next()
        else {
            return false;
        };
        let allows = answer.decision == Outcome::Allow;
        let offer = hold
            .card
            .offer
            .clone()
            .filter(|_| allows && answer.grant && mode != Mode::Plan);
        let scope = answer.scope.unwrap_or(Scope::Project);
        self.actions
            .extend(offer.map(|offer| Action::Grant(offer, scope)));
        let note = answer.message.as_deref().unwrap_or_default().trim();
        self.decide_hold(&hold.card, answer.decision, By::User, note);
        self.close_hold(
            hold,
            if allows {
                CardEnd::Allowed
            } else {
                CardEnd::Refused
            },
            None,
        );
        true
    }

    /// Refuses those of the command with this name, or all.
    pub fn expire_holds(&mut self, name: Option<&str>) {
        let due = self
            .holds
            .extract_if(.., |it| name.is_none_or(|name| it.name == name));
        let reason = name.map_or("The turn was stopped.", |_| "Its command has ended.");
        for hold in Vec::from_iter(due) {
            self.close_hold(hold, CardEnd::Expired, Some(reason.to_owned()));
        }
    }

    fn close_hold(&mut self, hold: Hold, end: CardEnd, reason: Option<String>) {
        let replaced = false;
        let closing = Closing {
            end,
            reason,
            replaced,
        };
        self.actions
            .push_back(Action::Close(hold.card.id.clone(), closing));
        hold.answer
            .send(end == CardEnd::Allowed)
            .unwrap_or_default();
    }

    fn decide_hold(&mut self, card: &Card, outcome: Outcome, by: By, note: &str) {
        let CardKind::Write { files } = &card.kind else {
            return;
        };
        let names = Vec::from_iter(files.iter().map(|file| file.path.to_string_lossy()));
        let (names, command) = (
            brief::shortened(&names.join(", "), 300),
            brief::summary(&card.input),
        );
        let reason = match (by, outcome) {
            (By::User, Outcome::Allow) => "The user allowed this.",
            (By::User, Outcome::Deny) => "The user refused this.",
            _ => "The mode does not allow this.",
        };
        let ended = match outcome == Outcome::Deny && card.findings.is_empty() {
            true => " The command was ended before it changed any source file.",
            false => "",
        };
        if outcome == Outcome::Deny || !note.is_empty() {
            let told = format!("`{command}` was about to change {names}. {reason}{ended} {note}");
            self.tell_caller(card.call.as_deref(), told.trim_end().to_owned());
        }
        self.actions.push_back(Action::Decide(Decided {
            tool: card.tool.clone(),
            outcome,
            by,
            findings: card.findings.clone(),
            reason: reason.to_owned(),
            summary: names,
            edited_command: None,
            call: None,
            relaxable: Vec::new(),
            sandboxed: None,
        }));
    }

    fn tell_caller(&mut self, id: Option<&str>, text: String) {
        let (key, mut call) = id.and_then(|id| self.take_by_id(id)).unwrap_or_default();
        self.tell_model(&mut call, text);
        self.keep(key, call);
    }
}

fn card(Holding { command, held, .. }: &Holding) -> Card {
    let (files, reason) = match held {
        Held::Source(path) => {
            let file = HeldFile {
                path: path.clone(),
                remark: Some("Its first change".to_owned()),
                ..HeldFile::default()
            };
            (
                vec![file],
                "A command in the sandbox is about to change your files, and waits.",
            )
        }
        Held::Settings(SettingsChange::Git {
            file,
            removed,
            added,
        }) => {
            let lines =
                |settings: &[String]| Some(settings.iter().flat_map(|it| [it, "\n"]).collect());
            let file = HeldFile {
                path: file.clone(),
                before: lines(removed),
                after: lines(added),
                remark: None,
            };
            (
                vec![file],
                "Changes git's configuration, from which code can later run outside the sandbox",
            )
        }
        Held::Settings(SettingsChange::Files(changes)) => {
            let files = changes
                .iter()
                .enumerate()
                .map(|(index, it)| shown(it, index < MOST_SHOWN));
            (
                files.collect(),
                "Changes settings from which code can later run outside the sandbox",
            )
        }
    };
    let finding = matches!(held, Held::Settings(_)).then(|| Finding {
        category: Category::Config,
        rule: RULE.to_owned(),
        message: reason.to_owned(),
        span: None,
    });
    let note = match held {
        Held::Source(_) => {
            "If you allow it, it may change other files of the project too. If you refuse, it is ended."
        }
        Held::Settings(change @ SettingsChange::Git { .. }) if change.installs_hooks() => {
            "If you allow it, the command may also install its hooks in that folder."
        }
        Held::Settings(SettingsChange::Git { .. }) => "The command waits for your answer.",
        Held::Settings(SettingsChange::Files(_)) => {
            "These files stay as they were, unless you allow it."
        }
    };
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

fn shown(
    FileChange {
        path,
        before,
        after,
    }: &FileChange,
    has_room: bool,
) -> HeldFile {
    let text = |content: &Content| match content {
        Content::Absent => Some(String::new()),
        Content::Link(target) => Some(format!("A link to {}\n", target.display())),
        Content::File { bytes, .. } => String::from_utf8(bytes.clone())
            .ok()
            .filter(|text| text.len() <= LARGEST),
    };
    let is_executable = |content: &Content| {
        matches!(
            content,
            Content::File {
                is_executable: true,
                ..
            }
        )
    };
    let texts = text(before).zip(text(after)).filter(|_| has_room);
    let remark = match (before, after) {
        (_, Content::Absent) => Some("Deleted"),
        _ if texts.is_none() => Some("Not shown"),
        _ if is_executable(after) && !is_executable(before) => Some("Made executable"),
        (Content::Absent, _) => Some("New"),
        _ => None,
    };
    let (before, after) = texts.unzip();
    HeldFile {
        path: path.clone(),
        before,
        after,
        remark: remark.map(str::to_owned),
    }
}

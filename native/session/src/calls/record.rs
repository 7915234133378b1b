//! One call, from the first word of it to its end.

use std::{path::PathBuf, sync::Arc, time::Instant};

use countersign_guard::Plain;
use countersign_protocol::{By, Card, CardEnd, CardKind, Opening, Outcome};
use countersign_sandbox::ticket;
use serde_json::Value;

use super::{
    Closing, Command, Details, Gate, Grounds, PostHook, ToolUse, Waiter, network::Question,
};
use crate::{brief, editor::diagnostics::Analysis, wire};

#[derive(Debug, Default, PartialEq)]
pub enum Stage {
    /// It is not judged yet, or is refused, or has run.
    #[default]
    Idle,
    Judging,
    /// Another call shows the trust card that this one needs.
    AwaitingTrust,
    Carded,
    Clearing,
    Ticketing,
    /// The hook is answered, and `can_use_tool` is yet to come.
    Approved,
    Rechecking,
    Running,
    /// It has returned, and its command goes on.
    Background,
    /// It ran in a child that is ending.
    Dying,
}

/// What has come of the frames about a call. The one that makes it may come before or after its hook.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Frames {
    /// A workflow's calls never get any.
    #[default]
    None,
    Made,
    /// Its result has come, or its child is gone.
    Over,
}

#[derive(Default)]
pub struct Call {
    pub tool_use: Arc<ToolUse>,
    pub frames: Frames,
    pub stage: Stage,
    /// For the job that it waits for. A person's card has none.
    pub deadline: Option<Instant>,
    /// `None` if it belongs to the turn in which it ends.
    pub turn: Option<u64>,

    pub gate: Gate,
    pub waiter: Option<Waiter>,
    /// `None` while a job has them.
    pub details: Option<Box<Details>>,
    pub card: Option<Arc<Card>>,
    pub grounds: Grounds,
    /// What is allowed in place of the call's input.
    pub input: Option<Value>,
    /// The model's command, once the call has the user's in its place.
    pub proposed: Option<String>,
    /// What the user has added to their answer.
    pub note: Option<String>,
    /// Its one decision, and when that was made.
    pub decided: Option<(Outcome, Instant)>,

    pub openings: Vec<Opening>,
    pub command: Option<Command>,
    /// Its input with the launcher's ticket, or the mark of a proved command.
    pub stamped: Option<Value>,
    /// How many commands had reached the launcher's filter before it was allowed.
    pub reached: Option<u64>,
    /// The connections of its command, those that are answered too.
    pub questions: Vec<Question>,
    /// Whether its confined command failed, once that has ended.
    pub failed: Option<bool>,
    /// Where its background command prints, until that has been searched.
    pub output: Option<PathBuf>,
    /// Its task has ended, which can come before its hook.
    pub task_ended: bool,

    pub hook: Option<PostHook>,
    /// It may have written, so its hook waits for an inspection. With the editor's analysis before.
    pub inspection: Option<Analysis>,
    /// For the model, with its hook: that is the one which reaches the agent who made the call.
    pub words: Vec<String>,
    /// A subagent's result lacks the tool's own record, which only its hook has.
    pub data: Option<Value>,
}

impl Call {
    /// Nothing more will be heard of it.
    pub fn is_over(&self) -> bool {
        self.stage == Stage::Idle
            && (self.tool_use.id.is_none() || self.frames == Frames::Over)
            && self.hook.is_none()
            && self.questions.is_empty()
    }

    pub fn has_started(&self) -> bool {
        matches!(
            self.stage,
            Stage::Running | Stage::Background | Stage::Dying
        )
    }

    /// It is on its way to run.
    pub fn is_pending(&self) -> bool {
        self.stage != Stage::Idle && !self.has_started()
    }

    pub fn is_refused(&self) -> bool {
        matches!(self.decided, Some((Outcome::Deny, _)))
    }

    pub fn shows_trust(&self) -> bool {
        (self.card.as_ref()).is_some_and(|card| matches!(card.kind, CardKind::Trust { .. }))
    }

    pub fn waits_on(&self, card: &str) -> bool {
        self.stage == Stage::Carded && self.card.as_ref().is_some_and(|shown| shown.id == card)
    }

    pub fn is_launched_as(&self, name: &str) -> bool {
        self.command.as_ref().is_some_and(|it| it.name == name)
    }

    /// Also one of which only the hooks are confined.
    pub fn confined(&self) -> Option<Command> {
        let is_inside = |Command { permit, .. }: &Command| {
            permit.placement.is_inside() == Some(true) || permit.confines_hooks
        };
        self.command.clone().filter(is_inside)
    }

    /// `claude` reports a command with its ticket. Nothing else in the core sees one.
    pub fn unstamped(&self, input: Value) -> Value {
        let Some(stamped) = &self.stamped else {
            return input;
        };
        if input == *stamped {
            return self.tool_use.input.clone();
        }
        let command = input.get("command").and_then(Value::as_str);
        let command = command.map(|it| Plain::unmarked(it).unwrap_or(it));
        let plain = command.map(|it| ticket::unstamped(it).unwrap_or(it).into());
        wire::with(input, "command", plain)
    }

    /// From here on the call is the user's command alone, so the model's cannot run in its place.
    pub fn rewrite(&mut self, command: &str) {
        let earlier = self.tool_use.command().map(str::to_owned);
        self.proposed = self.proposed.take().or(earlier);
        self.grounds.findings.clear();
        self.openings.clear();
        let call = Arc::make_mut(&mut self.tool_use);
        call.input = wire::with(call.input.take(), "command", Some(command.into()));
        call.repeated = false;
        if let Some(details) = &mut self.details {
            details.call = Arc::clone(&self.tool_use);
            details.openings.clear();
        }
    }

    /// The user's word on the call, which `claude` does not pass on. The model would take the output
    /// of the user's command for that of its own.
    pub fn remarks(&self) -> Vec<String> {
        let call = &self.tool_use;
        let changed = self.proposed.as_ref().and(call.command()).map(|command| {
            format!("The user changed your command. Yours did not run. Theirs is:\n{command}")
        });
        let note = self.note.as_ref().map(|note| {
            let name = format!("{} {}", call.tool, brief::summary(&call.input));
            format!("The user's note on {}:\n{note}", name.trim())
        });
        changed.into_iter().chain(note).collect()
    }

    /// The user knows why their own answer closed a card.
    pub fn closing(&self, end: CardEnd) -> Closing {
        Closing::new(
            end,
            (self.grounds.by != By::User).then(|| self.grounds.reason.clone()),
        )
    }
}

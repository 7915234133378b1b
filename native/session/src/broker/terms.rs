//! What goes into the broker, and what comes out.

use std::{path::PathBuf, sync::Arc};

use countersign_protocol::{Answer, By, Card, CardEnd, Category, Decided, Finding};
use serde_json::Value;

/// Names one case, from the request until the call has ended.
pub type Ticket = u64;

/// Where a request comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    /// `PreToolUse`. A `Permission` request follows an approval.
    Hook,
    /// `PreToolUse` under a slash command that runs in a subagent. There `claude` refuses whatever it
    /// would have to ask about, so the call runs as soon as it is allowed.
    SoleHook,
    /// `can_use_tool`.
    Permission,
    /// A skill's inline shell. It runs as soon as it is allowed.
    SkillShell,
    Elicitation,
    /// The core itself would read a file that a prompt mentions.
    Mention,
    /// Before a prompt, the core itself asks whether the project's agent settings need a card.
    Launch,
    /// The same, after a call that may have changed them.
    AfterCall,
}

impl Gate {
    pub fn is_own(self) -> bool {
        matches!(self, Self::Mention | Self::Launch | Self::AfterCall)
    }

    /// Whether the request is about a tool call, and so ends in a `decision`.
    pub fn decides(self) -> bool {
        !matches!(self, Self::Elicitation | Self::Launch | Self::AfterCall)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolUse {
    pub id: Option<String>,
    pub tool: String,
    pub input: Value,
    pub cwd: PathBuf,
    /// The subagent that calls.
    pub agent: Option<String>,
    /// What that subagent was started for.
    pub task: Option<String>,
    /// The caller is in plan mode, whatever the conversation's mode is.
    pub planning: bool,
    /// The third identical call in a row, after identical results.
    pub repeated: bool,
    /// A rule or a hook that is not ours asks about the call.
    pub asked_by: Option<String>,
}

impl ToolUse {
    pub fn command(&self) -> Option<&str> {
        self.input.get("command")?.as_str()
    }

    /// These tools put a question to the user, whose answer becomes their input.
    pub fn is_dialogue(&self) -> bool {
        matches!(self.tool.as_str(), "AskUserQuestion" | "ExitPlanMode")
    }
}

/// A call that ran although no hook had reported it.
#[derive(Debug, PartialEq)]
pub struct Unjudged {
    pub tool: String,
}

/// Why a call is allowed or refused.
#[derive(Clone, Debug, PartialEq)]
pub struct Grounds {
    pub by: By,
    pub reason: String,
    pub findings: Vec<Finding>,
    pub relaxable: Vec<Category>,
}

impl Grounds {
    pub fn core(reason: impl Into<String>) -> Self {
        Self {
            by: By::Core,
            reason: reason.into(),
            findings: Vec::new(),
            relaxable: Vec::new(),
        }
    }
}

/// The result of [`Action::Judge`].
#[must_use]
#[derive(Debug)]
pub enum Ruling {
    /// Allowed, with nothing to prepare.
    Pass(Grounds),
    /// Allowed, once [`Action::Clear`] has succeeded.
    Allow(Grounds),
    Deny(Grounds),
    /// After a card of kind `trust`, the call is judged again.
    Ask(Box<Card>),
}

/// The result of [`Action::Clear`].
#[must_use]
#[derive(Debug)]
pub enum Clearance {
    Ready {
        /// In place of the call's input.
        input: Option<Value>,
        /// [`Action::Recheck`] must succeed at the last moment.
        recheck: bool,
    },
    Refused(CardEnd, Grounds),
    /// Something came up that the user has not seen.
    Ask(Box<Card>),
    /// Judge the call again: the answer to a trust card is on record, or its own card is out of date.
    Anew(CardEnd),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    /// The call may go on, with this input if there is one.
    Allow(Option<Value>),
    Deny(String),
}

/// How a card ends.
#[derive(Debug)]
pub struct Closing {
    pub end: CardEnd,
    /// Why, unless the user's answer says it all.
    pub reason: Option<String>,
    /// Another card for the same call follows.
    pub replaced: bool,
}

#[derive(Debug)]
pub enum Action {
    /// Answer with `Broker::judged`.
    Judge(Ticket, Gate, Arc<ToolUse>),
    /// Apply the user's answer, if there was a card, and take a checkpoint. Answer with `Broker::cleared`.
    Clear(Ticket, Gate, Arc<ToolUse>, Option<Box<Answer>>),
    /// Answer with `Broker::rechecked`.
    Recheck(Ticket),
    /// Record what the call changed, and forget the case. It may come more than once.
    Release(Ticket),
    Reply {
        request: String,
        gate: Gate,
        reply: Reply,
    },
    Show(Box<Card>),
    Close(String, Closing),
    Decide(Decided),
}

//! What goes into the calls' machine, and what comes out.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use countersign_guard::Permit;
use countersign_paths::normalize;
use countersign_protocol::{
    Answer, By, Card, CardEnd, Category, Decided, Event, Finding, Offer, Opening, Scope, Tool,
};
use countersign_review::Approval;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::Details;
use crate::editor::diagnostics::Analysis;

/// Names a record to its jobs. It is new at each request, so a late job finds nothing.
pub type Key = u64;

/// Where a request comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Gate {
    /// `PreToolUse`. A `Permission` request follows an approval.
    #[default]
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

/// Who waits for the answer.
pub enum Waiter {
    /// With the id of its request.
    Child(String),
    Core(oneshot::Sender<Leave>),
}

/// The answer to a request of the core's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leave {
    Refused,
    Granted,
    /// The user has allowed a credential file with its values.
    WithSecrets,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolUse {
    /// A mention or a skill's inline shell has none.
    pub id: Option<String>,
    pub tool: Tool,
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
    /// No call, but the folder around which the project's settings are to be looked at.
    pub fn at(cwd: PathBuf) -> Self {
        Self {
            cwd,
            ..Self::default()
        }
    }

    pub fn read(file: &Path, cwd: &Path) -> Self {
        Self {
            tool: Tool::Read,
            input: json!({ "file_path": file.to_string_lossy() }),
            ..Self::at(cwd.to_owned())
        }
    }

    /// A slash command, as if the model ran it.
    pub fn skill(name: &str, cwd: &Path) -> Self {
        Self {
            tool: Tool::Skill,
            input: json!({ "skill": name }),
            ..Self::at(cwd.to_owned())
        }
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.input.get(key)?.as_str()
    }

    pub fn command(&self) -> Option<&str> {
        self.text("command")
    }

    /// As the guard takes it.
    pub fn judged(&self, skill_shell: bool) -> countersign_guard::Call<'_> {
        countersign_guard::Call {
            tool: self.tool.name(),
            input: &self.input,
            cwd: &self.cwd,
            skill_shell,
        }
    }

    /// The file that a file tool's call is about.
    pub fn file(&self) -> Option<PathBuf> {
        let keys = ["file_path", "notebook_path", "path"];
        let written = keys.iter().find_map(|key| self.text(key))?;
        Some(normalize(&self.cwd.join(written)))
    }
}

/// An allowed command, as the launcher is to run it.
#[derive(Clone, Debug)]
pub struct Command {
    /// What the sandbox calls it: the call's id, if it has one.
    pub name: String,
    pub call: Arc<ToolUse>,
    pub permit: Permit,
    pub openings: Vec<Opening>,
}

/// A call that ran although no hook had reported it.
#[derive(Debug, PartialEq)]
pub struct Unjudged(pub Tool);

/// Why a call is allowed or refused.
#[derive(Clone, Debug, PartialEq)]
pub struct Grounds {
    pub by: By,
    pub reason: String,
    pub findings: Vec<Finding>,
    pub relaxable: Vec<Category>,
}

impl Grounds {
    pub fn new(by: By, reason: impl Into<String>) -> Self {
        Self {
            by,
            reason: reason.into(),
            findings: Vec::new(),
            relaxable: Vec::new(),
        }
    }

    pub fn core(reason: impl Into<String>) -> Self {
        Self::new(By::Core, reason)
    }
}

impl Default for Grounds {
    fn default() -> Self {
        Self::core("")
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
    /// With what takes the place of the call's input.
    Ready(Option<Value>),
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

impl Closing {
    pub fn answered(allows: bool) -> Self {
        match allows {
            true => Self::new(CardEnd::Allowed, None),
            false => Self::new(CardEnd::Refused, None),
        }
    }

    pub fn new(end: CardEnd, reason: Option<String>) -> Self {
        Self {
            end,
            reason,
            replaced: false,
        }
    }
}

/// What is left to do about a call that has run, or never will.
pub struct Conclusion {
    pub key: Key,
    pub turn: u64,
    /// Whether `claude` says that the call was carried out.
    pub succeeded: bool,
    /// Its hook has come and its result will, so the user's own hooks may still run.
    pub has_hooks: bool,
    /// If it may have changed files.
    pub details: Option<Box<Details>>,
    /// A confined command, whose output may show what the sandbox kept from it.
    pub confined: Option<(Command, Printed)>,
}

pub enum Printed {
    Text(String),
    File(PathBuf),
}

/// A hook after a call. `claude` waits for it, so the next call starts from this one's records.
pub struct PostHook {
    pub request: String,
    pub succeeded: bool,
    pub is_subagents: bool,
    pub call: Arc<ToolUse>,
    /// What it has returned, or its error.
    pub response: Value,
    /// How many commands had reached the launcher's filter before it was allowed.
    pub reached: Option<u64>,
    /// The credential files whose values the user lets it show.
    pub shown: Vec<PathBuf>,
}

pub enum Action {
    /// Answer with `Calls::judged`.
    Judge(Key, Box<Details>),
    /// Apply the user's answer, if there was a card, and take a checkpoint. Answer with `Calls::cleared`.
    Clear(Key, Box<Details>, Option<Answer>),
    /// Look at an edit's file at the last moment. Answer with `Calls::rechecked`.
    Recheck(Key, Box<Approval>),
    /// Tell the launcher of the command. Answer with `Calls::ticketed`.
    Ticket(Key, Command),
    /// Take back the ticket of the command with this name, unless it is redeemed.
    Revoke(String),
    /// The call's command goes on in the background. It belongs to this turn.
    Background(Key, u64),
    /// Answer with `Calls::concluded`.
    Conclude(Conclusion),
    /// After a write: ask the editor what has come of an edit, given its analysis before, and look
    /// at the project's trust from this folder. Answer with `Calls::inspected`.
    Inspect(Key, PathBuf, Option<(Arc<ToolUse>, Analysis)>),
    Reply(String, Gate, Reply),
    /// Let the hook go on, with these words for the model.
    Proceed(PostHook, Vec<String>),
    /// A word for the model that no hook of its call will carry.
    Remark(String),
    Grant(Offer, Scope),
    Ask(Arc<Card>),
    Close(String, Closing),
    Decide(Decided),
    Show(Event),
    /// So many calls have failed that the turn is to be stopped.
    Interrupt,
}

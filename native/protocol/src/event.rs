//! Messages from the core.

use std::{collections::BTreeMap, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    By, CallReport, Card, CardDraft, CardEnd, Category, Change, Conflict, Context, EditorContext,
    Finding, Grant, Image, Limit, ListedRule, Mode, Outcome, ProjectSetting, ProjectTrust,
    Retrying, Reversed, Review, Server, SignIn, SymbolLink, Task, TaskEnd,
};

/// Only fields named `html` and `tail` hold markup. Every other string is untrusted plain text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    /// Forget everything shown: the conversation follows from its start.
    Reset {
        draft: String,
        /// The ids of the cards that still wait. Each follows again.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        cards: Vec<String>,
    },
    State(Box<State>),
    /// A prompt, as it goes to the model.
    User {
        id: String,
        text: String,
        images: usize,
        turn: u64,
        /// It joined a turn that was running.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        steer: bool,
        /// `retry` has sent it, for the prompt before.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        retry: bool,
    },
    /// A prompt that has not reached the model, whole, for the composer.
    Returned {
        id: String,
        text: String,
        images: Vec<Image>,
    },
    /// A rewind has taken these changes back. A `redo` of `undo` brings them back, and not their prompts.
    Rewound {
        undo: u64,
        changes: Vec<u64>,
    },
    /// To an attached editor: open a new conversation, and send it `resume` with these fields.
    Fork {
        session: String,
        before: String,
    },
    /// All that runs in the background.
    Tasks {
        tasks: Vec<Task>,
    },
    TaskEnded {
        task: Task,
        end: TaskEnd,
    },
    /// The latest output of a command that runs for long or in the background, in place of the last.
    Output {
        call: String,
        text: String,
    },
    Text(Text),
    ToolCall {
        id: String,
        /// The `tool_call` of the subagent that makes this call.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        parent: Option<String>,
        tool: String,
        /// With long strings cut short. A card holds the whole input.
        input: Value,
        /// The command, path or address, on one line.
        summary: String,
    },
    /// A file that goes with the prompt has secrets, which the model gets as placeholders.
    Hidden {
        secrets: Vec<crate::HiddenSecret>,
    },
    ToolResult {
        id: String,
        text: String,
        failed: bool,
        /// How many bytes were cut from `text`.
        omitted: usize,
        #[serde(flatten)]
        report: CallReport,
    },
    /// A command or a subagent was allowed at `since`, in milliseconds since 1970.
    Running {
        call: String,
        since: u64,
    },
    Card(Box<Card>),
    CardClosed {
        id: String,
        end: CardEnd,
        /// Why, where the user's answer to this card was not what ended it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
        /// Another card for the same call follows at once.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        replaced: bool,
    },
    /// After a `sync`: what had been entered on the card before it.
    CardDraft(CardDraft),
    /// After a `sync`: the last `review_draft`, unless it was empty.
    ReviewDraft {
        comments: Vec<Value>,
    },
    Decision(Decided),
    SandboxReport(crate::SandboxReport),
    /// The sandbox is on in this project for the first time.
    SandboxIntroduction {
        choices: Vec<crate::SandboxChoice>,
    },
    /// It comes again, with the same id, if its call's hooks or processes add to it.
    Change(Change),
    /// One for each change that an undo touched, wherever it was asked for.
    Undone(Reversed),
    /// One for each change that a redo touched.
    Redone(Reversed),
    Conflict(Conflict),
    Review(Review),
    /// Of one `turn`, or of all that a rewind to `prompt` would undo.
    Tally {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        turn: Option<u64>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        prompt: Option<String>,
        tally: crate::Tally,
    },
    /// Takes the place of a change's `git`.
    GitOutlook {
        change: u64,
        git: crate::GitOutlook,
    },
    /// What the waiting card of this call lists as `unreviewed` now.
    Unreviewed {
        call: String,
        paths: Vec<PathBuf>,
        /// How many more there are.
        unlisted: usize,
        changes: Vec<u64>,
        undone: Vec<PathBuf>,
    },
    Open {
        path: PathBuf,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        line: Option<u32>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        column: Option<u32>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        end_line: Option<u32>,
    },
    OpenUrl {
        url: String,
    },
    LinkRefused {
        reason: String,
    },
    TurnEnd {
        turn: u64,
        /// It was cut short by `interrupt`.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        stopped: bool,
    },
    Error {
        code: ErrorCode,
        message: String,
        /// Withheld environment variables that may be the cause; `keep_env` spares one.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        withheld: Vec<String>,
    },
    Notice {
        code: NoticeCode,
        message: String,
        /// As in `error`.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        withheld: Vec<String>,
    },
    /// The first checkpoint of the project's files. `total` is 0 while they are counted.
    Progress {
        done: u64,
        total: u64,
        finished: bool,
    },
    /// The text of a `quote`, with its secrets hidden.
    Quoted {
        text: String,
    },
    Completions {
        query: String,
        paths: Vec<String>,
    },
    Grants {
        grants: Vec<Grant>,
    },
    Settings {
        /// The project's own, trusted or not.
        settings: Vec<ProjectSetting>,
        rules: Vec<ListedRule>,
        /// Faults, and rules that have no effect.
        warnings: Vec<String>,
    },
    Conversations {
        conversations: Vec<EarlierConversation>,
        /// As in the request.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        query: String,
    },
    /// The MCP servers, after `list_servers` or `manage_server`.
    Servers {
        servers: Vec<Server>,
    },
    SignIn {
        progress: SignIn,
    },
    /// To an attached editor: save unsaved text of `path`, or of every file, then send `save_done`.
    SaveRequest {
        id: u64,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        path: Option<PathBuf>,
    },
    /// To an attached editor: send the `diagnostics` of these files, as they are on disk now.
    DiagnosticsRequest {
        id: u64,
        paths: Vec<PathBuf>,
    },
    /// To an attached editor: send the project's `definitions` of these names.
    DefinitionsRequest {
        id: u64,
        names: Vec<String>,
    },
    SymbolLinks {
        links: Vec<SymbolLink>,
    },
    /// To an attached editor: a call that may have written has ended.
    Refresh,
}

/// A step of a streaming block of model text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Text {
    pub id: String,
    /// The `tool_call` of the subagent that speaks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    pub thinking: bool,
    /// Drop what this block has shown so far, before adding `html`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replace: bool,
    /// Sanitized HTML to add for good.
    pub html: String,
    /// Sanitized HTML of the unfinished part, in place of the last `tail`.
    pub tail: String,
    pub done: bool,
}

/// How one tool call was settled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Decided {
    pub tool: String,
    pub outcome: Outcome,
    pub by: By,
    pub findings: Vec<Finding>,
    /// The rule, grant, mode or cause, in words.
    pub reason: String,
    /// The command, path or address, on one line.
    pub summary: String,
    /// The id of the `tool_call`. A mention or a skill's inline shell has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    /// Categories which, added to `relax`, would turn this refusal into a card.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub relaxable: Vec<Category>,
    /// With the sandbox on: whether an allowed command runs inside it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandboxed: Option<bool>,
    /// The user's version of the command, if they changed it. It is empty in the log, which keeps only `summary`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edited_command: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct State {
    pub project: PathBuf,
    pub status: Status,
    pub mode: Mode,
    /// The `value` of one of `models`, or a model's full name.
    pub model: String,
    pub models: Vec<Choice>,
    /// Slash commands, without the slash.
    pub commands: Vec<Choice>,
    pub queue: Vec<QueuedPrompt>,
    /// The latest turn has failed, and `retry` would take it up.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub can_retry: bool,
    pub usage: Usage,
    /// The open file and selection that go with the next prompt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub editor_context: Option<EditorContext>,
    /// The full name of the model that answers, which `model` may only stand for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model_in_use: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effort: Option<String>,
    /// What `set_effort` takes for the model in use.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub efforts: Vec<String>,
    /// Modes that managed settings rule out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forbidden_modes: Vec<Mode>,
    /// Absent if the project has no agent settings that need trust.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trust: Option<ProjectTrust>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<Context>,
    /// The subscription's name. With one, `usage.cost_usd` is not what the user pays.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subscription: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<Limit>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retrying: Option<Retrying>,
    /// The conversation is being summarized, to make room in the context.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub compacting: bool,
    /// The conversation's name, or else the start of its first prompt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The git branch where Claude works, or the start of a detached commit's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// Other names of slash commands, each with the `value` of its command.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub aliases: BTreeMap<String, String>,
    /// Commands run in the sandbox. It is true only once a self-test has passed.
    #[serde(default)]
    pub sandbox: bool,
    /// Why the sandbox could not be turned on, and how to mend that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandbox_fault: Option<String>,
    /// What the user has opened for once, until its command has run again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub openings: Vec<crate::Opening>,
    /// What this `claude` has refused as unknown, and a host should no longer offer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unsupported: Vec<crate::Undocumented>,
    /// The replies come from a script, not from a model.
    pub demo: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Starting,
    Idle,
    Working,
    /// `claude` is not running; `resume` or a prompt starts it again.
    Stopped,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Choice {
    pub value: String,
    pub label: String,
    pub description: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct QueuedPrompt {
    pub id: String,
    pub text: String,
    #[serde(default)]
    pub images: usize,
    /// It joins the running turn at its next step.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub steer: bool,
    /// A turn before it has failed. It waits for one that succeeds, or for `send_queue`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub held: bool,
}

/// Totals of the conversation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: f64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct EarlierConversation {
    pub session: String,
    pub title: String,
    /// Seconds since 1970.
    pub modified: u64,
    /// Another tab has it, so it cannot be resumed here.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub open_elsewhere: bool,
    /// Where a word of the `query` stands, unless the title has them all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    InvalidRequest,
    UnsupportedProtocol,
    TooLarge,
    Conflict,
    ChildExited,
    ClaudeMissing,
    ClaudeTooOld,
    SignedOut,
    /// The model's service answered with an error.
    ModelFailed,
    /// The conversation no longer fits the model. `/compact` makes room.
    ContextFull,
    /// `claude` acted without calling our hooks, so it was stopped.
    HooksBypassed,
    Timeout,
    Policy,
    Store,
    Internal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NoticeCode {
    Info,
    /// Several calls in a row have failed.
    Failures,
    /// The model's thinking repeats itself; the page offers Stop.
    Repetition,
    /// A file does not hold what was approved; the message shows the difference.
    Mismatch,
    McpFailed,
    /// Background work has ended with `claude`.
    TasksLost,
    /// The sandbox was to be on, and is not.
    SandboxUnavailable,
    /// Commands run without the launcher, so not all of their output is masked.
    OutputUnfiltered,
    /// The turn was stopped, since an error held a secret that could not be masked.
    SecretWithheld,
    /// A rule or a setting does not have the effect that was meant.
    Settings,
}

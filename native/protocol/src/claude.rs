//! What `claude` writes in its stream-json mode. Only the fields that we use are named, and every
//! enum has a variant for what a newer `claude` may add.

use std::{collections::BTreeMap, path::PathBuf};

use serde::Deserialize;
use serde_json::Value;

use crate::Tool;

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Frame {
    /// `request` stays untyped here, so that one that cannot be read still gets an answer.
    ControlRequest {
        request_id: String,
        #[serde(default)]
        request: Value,
    },
    ControlCancelRequest {
        request_id: String,
    },
    ControlResponse {
        response: ControlResponse,
    },
    /// Where the prompt is that we gave this uuid.
    CommandLifecycle {
        command_uuid: String,
        state: Lifecycle,
    },
    System(System),
    StreamEvent {
        event: StreamEvent,
        parent_tool_use_id: Option<String>,
    },
    Assistant(Said),
    User(Said),
    Result(TurnResult),
    RateLimitEvent {
        #[serde(default)]
        rate_limit_info: RateLimit,
    },
    ConversationReset {
        new_conversation_id: Option<String>,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lifecycle {
    /// Before its hook if it begins a turn, and after it if it joins one.
    Started,
    Completed,
    Cancelled,
    #[serde(other)]
    Other,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum ControlRequest {
    HookCallback {
        input: Hook,
    },
    CanUseTool {
        tool_name: Tool,
        input: Value,
        tool_use_id: Option<String>,
        agent_id: Option<String>,
        #[serde(flatten)]
        cause: AskCause,
    },
    /// For the host's own MCP server.
    McpMessage {
        message: Value,
    },
    Elicitation {
        mcp_server_name: Option<String>,
        #[serde(flatten)]
        form: serde_json::Map<String, Value>,
    },
}

/// Why `claude` asks for permission.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct AskCause {
    pub decision_reason_type: Option<String>,
    pub decision_reason: Option<String>,
    pub decision_reason_rule_source: Option<String>,
    pub decision_reason_hook_source: Option<String>,
    /// A hook has asked as well, for `hook_ask_reason`.
    pub hook_asked: bool,
    pub hook_ask_reason: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "hook_event_name")]
pub enum Hook {
    UserPromptSubmit {
        prompt: String,
    },
    PreToolUse(ToolHook),
    PreSkillShellCommand(ToolHook),
    PostToolUse(ToolHook),
    PostToolUseFailure(ToolHook),
    ConfigChange {
        source: String,
        file_path: Option<PathBuf>,
    },
}

impl Hook {
    /// The events to register for.
    pub const EVENTS: [&str; 6] = [
        "UserPromptSubmit",
        "PreToolUse",
        "PreSkillShellCommand",
        "PostToolUse",
        "PostToolUseFailure",
        "ConfigChange",
    ];
}

#[derive(Debug, Deserialize)]
pub struct ToolHook {
    pub tool_name: Tool,
    pub tool_input: Value,
    pub tool_use_id: Option<String>,
    pub cwd: PathBuf,
    pub permission_mode: Option<String>,
    pub agent_id: Option<String>,
    pub agent_type: Option<String>,
    #[serde(default, alias = "error")]
    pub tool_response: Value,
}

#[derive(Debug, Deserialize)]
pub struct ControlResponse {
    pub request_id: String,
    pub error: Option<String>,
    #[serde(default)]
    pub response: Value,
}

/// The response to `initialize`.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Initialized {
    pub commands: Vec<SlashCommand>,
    pub models: Vec<Model>,
    pub account: Account,
    pub claude_code_version: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SlashCommand {
    pub name: String,
    pub description: String,
    /// For a person, where `description` is for the model.
    pub menu_description: Option<String>,
    pub aliases: Vec<String>,
    pub builtin: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Model {
    pub value: String,
    pub resolved_model: String,
    pub supported_effort_levels: Vec<String>,
    pub display_name: String,
    pub description: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Account {
    pub token_source: Option<String>,
    pub api_key_source: Option<String>,
    pub api_provider: Option<String>,
    pub subscription_type: Option<String>,
}

impl Account {
    /// Other providers sign in by means that `claude` does not report.
    pub fn is_signed_out(&self) -> bool {
        self.api_provider.as_deref() == Some("firstParty")
            && self.token_source.as_deref() == Some("none")
            && self
                .api_key_source
                .as_deref()
                .is_none_or(|source| source == "none")
    }
}

#[derive(Debug, Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum System {
    /// Follows each prompt.
    Init {
        session_id: Option<String>,
        claude_code_version: Option<String>,
        #[serde(rename = "permissionMode")]
        permission_mode: Option<String>,
        #[serde(default)]
        mcp_servers: Vec<McpServer>,
        #[serde(default)]
        capabilities: Vec<String>,
    },
    /// A subagent or background command has begun. One that a slash command starts has no call.
    TaskStarted {
        #[serde(flatten)]
        task: ListedTask,
        tool_use_id: Option<String>,
        #[serde(default)]
        is_backgrounded: bool,
    },
    /// What a subagent does now.
    TaskProgress {
        task_id: String,
        description: String,
    },
    /// A task has ended. For a command in the foreground, this comes before its `PostToolUse` hook.
    TaskNotification {
        #[serde(default)]
        task_id: String,
        tool_use_id: Option<String>,
        #[serde(default)]
        status: String,
    },
    BackgroundTasksChanged {
        tasks: Vec<ListedTask>,
    },
    CommandsChanged {
        commands: Vec<SlashCommand>,
    },
    ApiRetry(ApiRetry),
    Status {
        status: Option<String>,
    },
    SessionTitleChanged {
        #[serde(default)]
        title: String,
    },
    ModelFallback(Fallback),
    ModelRefusalFallback(Fallback),
    CompactBoundary,
    Informational {
        content: String,
    },
    LocalCommandOutput {
        content: String,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct ListedTask {
    pub task_id: String,
    pub task_type: String,
    pub description: String,
}

/// The response to `get_task_output`: the last 8 KiB.
#[derive(Debug, Deserialize)]
pub struct TaskOutput {
    pub output: String,
}

/// The response to `rewind_conversation`.
#[derive(Debug, Deserialize)]
pub struct Rewound {
    pub rewound: bool,
    #[serde(default, rename = "removedUserMessageUuids")]
    pub removed: Vec<String>,
}

/// The response to `mcp_status`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct McpServers {
    pub mcp_servers: Vec<McpServer>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct ApiRetry {
    pub attempt: u32,
    pub max_retries: u32,
    pub retry_delay_ms: f64,
    pub error_status: Option<u16>,
}

/// Another model has taken over.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Fallback {
    pub original_model: String,
    pub fallback_model: String,
    pub content: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RateLimit {
    pub status: String,
    pub rate_limit_type: Option<String>,
    /// From 0 to 1.
    pub utilization: Option<f64>,
    /// Seconds since 1970.
    pub resets_at: Option<f64>,
    pub is_using_overage: bool,
}

#[derive(Debug, Deserialize)]
pub struct McpTool {
    pub name: String,
}

#[derive(Debug, Deserialize)]
pub struct McpServer {
    pub name: String,
    pub status: String,
    pub error: Option<String>,
    #[serde(default)]
    pub scope: String,
    #[serde(default)]
    pub tools: Vec<McpTool>,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum StreamEvent {
    MessageStart {
        message: Message,
    },
    ContentBlockDelta {
        delta: Delta,
    },
    ContentBlockStop,
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Delta {
    TextDelta {
        text: String,
    },
    ThinkingDelta {
        thinking: String,
    },
    #[serde(other)]
    Unknown,
}

/// A whole message, live or in a saved conversation.
#[derive(Debug, Default, Deserialize)]
pub struct Said {
    pub message: Message,
    pub parent_tool_use_id: Option<String>,
    /// Set when the text is `claude`'s report of a failed request, such as `authentication_failed`.
    pub error: Option<Value>,
    /// With a tool's result: the tool's own record of what it did.
    #[serde(default)]
    pub tool_use_result: Value,
}

impl Said {
    /// Leaves this message its first block, and gives a message of the others if there are any.
    pub fn split_off_later_blocks(&mut self) -> Option<Self> {
        let Message { id, model, content } = &mut self.message;
        let later = match content {
            Content::Blocks(blocks) if blocks.len() > 1 && self.error.is_none() => {
                blocks.split_off(1)
            }
            _ => return None,
        };
        Some(Self {
            message: Message {
                id: id.clone(),
                model: model.clone(),
                content: Content::Blocks(later),
            },
            parent_tool_use_id: self.parent_tool_use_id.clone(),
            ..Self::default()
        })
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Message {
    pub id: String,
    pub model: String,
    pub content: Content,
}

impl Message {
    /// Whether `claude` wrote this itself, without a model.
    pub fn is_synthetic(&self) -> bool {
        self.model == "<synthetic>"
    }
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
pub enum Content {
    Text(String),
    Blocks(Vec<Block>),
}

impl Default for Content {
    fn default() -> Self {
        Self::Blocks(Vec::new())
    }
}

impl Content {
    pub fn into_blocks(self) -> Vec<Block> {
        match self {
            Self::Text(text) => vec![Block::Text { text }],
            Self::Blocks(blocks) => blocks,
        }
    }

    pub fn into_text(self) -> String {
        let text = |block| match block {
            Block::Text { text } => Some(text),
            Block::Image => Some("[image]".to_owned()),
            _ => None,
        };
        self.into_blocks()
            .into_iter()
            .filter_map(text)
            .collect::<Vec<_>>()
            .join("\n")
    }
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    Text {
        text: String,
    },
    Thinking {
        thinking: String,
    },
    Image,
    ToolUse {
        id: String,
        name: Tool,
        #[serde(default)]
        input: Value,
    },
    ToolResult {
        tool_use_id: String,
        #[serde(default)]
        content: Content,
        is_error: Option<bool>,
    },
    #[serde(other)]
    Unknown,
}

/// The end of a turn. Its figures are totals of the conversation.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct TurnResult {
    pub is_error: bool,
    pub errors: Vec<String>,
    pub result: Option<String>,
    pub total_cost_usd: f64,
    #[serde(rename = "modelUsage")]
    pub model_usage: BTreeMap<String, ModelUsage>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ModelUsage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_input_tokens: u64,
    pub cache_creation_input_tokens: u64,
}

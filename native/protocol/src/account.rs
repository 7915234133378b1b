//! What `claude` reports of its model, its account and its MCP servers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How full the model's context is, in tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Context {
    pub used: u64,
    pub max: u64,
}

/// A usage limit of a subscription that is near or has been reached.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Limit {
    pub standing: LimitStanding,
    /// Its name in words, such as "5-hour limit".
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub percent: Option<u32>,
    /// Seconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resets: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LimitStanding {
    Near,
    Reached,
    /// It has been reached, and further use is paid for.
    Overage,
}

/// A request to the model failed, and `claude` will send it again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Retrying {
    /// What went wrong, in one sentence.
    pub cause: String,
    pub attempt: u32,
    pub attempts: u32,
    /// When, in milliseconds since 1970.
    pub at: u64,
}

/// An MCP server.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Server {
    pub name: String,
    pub status: ServerStatus,
    /// Where it is configured, such as `user` or `project`.
    pub scope: String,
    pub tools: Vec<String>,
    /// Why it is not connected, or why the last action on it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// As in `error`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<String>,
    /// Where to sign in, once `sign_in` has been asked of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sign_in_url: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ServerStatus {
    Connected,
    Starting,
    Failed,
    SignedOut,
    Disabled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ServerAction {
    Reconnect,
    /// `claude` saves this and `disable` for the project.
    Enable,
    Disable,
    SignIn,
}

/// A feature that rests on a request which `claude` does not document.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Undocumented {
    SignIn,
    ServerSignIn,
}

/// How far `claude`'s own sign-in has come. The credentials go to `claude` alone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum SignIn {
    /// `url` returns to `claude` by itself. `code_url` shows a code for `sign_in_code`, for a browser on another machine.
    Waiting {
        url: String,
        code_url: String,
    },
    Done,
    Failed {
        cause: String,
    },
}

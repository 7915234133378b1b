//! Messages to the core.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Answer, CardDraft, Category, Definition, Diagnostic, EditorAbilities, EditorContext, Grant,
    Mark, Mode, Redo, ReviewQuery, ServerAction, Undo,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Request {
    /// Starts a turn, or joins the queue while one runs.
    Prompt {
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
        /// Joins the running turn at its next step, instead of the queue.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        steer: bool,
    },
    /// Takes a prompt out of the queue.
    Unqueue {
        id: String,
        /// Asks for the whole prompt, as `returned`.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        edit: bool,
    },
    /// Sends the prompts that a failed turn has held.
    SendQueue,
    /// Takes up the turn that has failed, or starts `claude` again if it could not start.
    Retry,
    /// Drops the `user` message with this id and all after it. Answered by `reset`, with its text as the draft.
    Rewind {
        prompt: String,
        /// Undoes the changes that were made since, too.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        files: bool,
        /// Leaves the files that are in conflict.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        rest: bool,
    },
    /// Goes on in a copy of the conversation, from before the `user` message with this id.
    Fork {
        prompt: String,
    },
    /// Ends one of the `tasks`.
    StopTask {
        id: String,
    },
    Answer(Answer),
    /// Gives the model the values behind these placeholders, with its next prompt or result.
    SendSecrets {
        placeholders: Vec<String>,
    },
    /// Refuses what is pending and stops the turn.
    Interrupt,
    OpenLink {
        target: String,
    },
    Undo(Undo),
    Redo(Redo),
    SetMode {
        mode: Mode,
    },
    /// Turns the sandbox on or off, and remembers that for the project.
    SetSandbox {
        on: bool,
    },
    /// Answered by `grants`.
    OpenSandbox(crate::OpenSandbox),
    /// Saves the `rules` of one choice of the `sandbox_introduction`. Answered by `grants`.
    ChooseForSandbox {
        rules: Vec<String>,
    },
    SetModel {
        model: String,
    },
    /// One of the state's `efforts`; without it, the model's own.
    SetEffort {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        effort: Option<String>,
    },
    /// Asks for `servers`.
    ListServers,
    /// Answered by `servers`.
    ManageServer {
        name: String,
        action: ServerAction,
    },
    /// Starts `claude`'s own sign-in, for a subscription or with `console` for an API account. Answered by `sign_in`.
    SignIn {
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        console: bool,
    },
    /// Passes on the code that the sign-in's `code_url` showed.
    SignInCode {
        code: String,
    },
    /// Asks for `reset`, then everything that a fresh viewer needs.
    Sync,
    /// The composer's unsent text, kept for the next `sync`.
    Draft {
        text: String,
    },
    /// Kept for the next `sync`, in place of the card's last draft.
    CardDraft(CardDraft),
    /// The unsent comments on a review, in any form, kept for the next `sync`.
    ReviewDraft {
        comments: Vec<Value>,
    },
    /// Asks for `completions` of an `@file` mention.
    Complete {
        query: String,
    },
    /// Text for the composer that the user did not type, such as a console's output. It comes back as `quoted`.
    Quote {
        text: String,
    },
    /// Asks for `grants`.
    ListGrants,
    Revoke(Grant),
    /// Asks for `settings`.
    ListSettings,
    /// `false` withdraws the trust in the project's agent settings. `true` brings up the card that gives it.
    SetTrust {
        trusted: bool,
    },
    /// Adds a category to the policy's `relax`.
    Relax {
        category: Category,
    },
    /// Adds a name to the policy's `keep_env`, and starts `claude` again.
    KeepEnv {
        name: String,
    },
    Review(ReviewQuery),
    Tally(crate::TallyQuery),
    MarkReviewed(Mark),
    /// Asks for `conversations`.
    ListConversations {
        /// Only those whose title, prompts and replies hold all of these words.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        query: String,
    },
    /// Goes on with an earlier conversation; without `session`, with this one after a crash.
    Resume {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        session: Option<String>,
        /// From a `fork` message: goes on in a copy of `session` that ends before this prompt.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        before: Option<String>,
    },
    /// The host has an editor: from now on it answers each `save_request`.
    AttachEditor(EditorAbilities),
    /// What goes with the next prompt.
    EditorContext(EditorContext),
    /// Answers a `diagnostics_request`.
    Diagnostics {
        id: u64,
        items: Vec<Diagnostic>,
        /// The files of which the editor has no analysis.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        unanalysed: Vec<PathBuf>,
    },
    /// Answers a `definitions_request`, with every definition of each name.
    Definitions {
        id: u64,
        items: Vec<Definition>,
    },
    /// Asks for the `symbol_links` of these pieces of inline code. Without an editor nothing answers.
    LinkSymbols {
        texts: Vec<String>,
    },
    /// Answers a `save_request`. `error` says why unsaved text is still not on disk.
    SaveDone {
        id: u64,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        error: Option<String>,
    },
    /// The user saved this file themselves, so it is not the agent's change.
    UserSaved {
        path: PathBuf,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Image {
    /// `image/png`, `image/jpeg`, `image/gif` or `image/webp`.
    pub media_type: String,
    /// Base64.
    pub data: String,
}

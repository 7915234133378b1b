//! Messages between the page and the program that shows it. They never reach the core.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FromPage {
    /// Opens another conversation on the same project, in a tab or window of its own.
    NewConversation,
    /// Opens an edit card in the IDE's diff viewer, with the text as the user has it now.
    ShowDiff { card: String, text: String },
    /// Answers a `ping`.
    Pong,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToPage {
    /// What the host can do beyond showing the page.
    Host {
        diff_viewer: bool,
        /// The browser renders off screen and shows no tooltips, so the page draws them.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        off_screen: bool,
    },
    /// Asks for a `pong`, to learn that the page is alive.
    Ping,
    /// `colors` maps `background`, `foreground`, `muted`, `border`, `accent`, `editor_background`
    /// and `selection` to `#rrggbb`.
    Theme {
        dark: bool,
        colors: BTreeMap<String, String>,
        font: String,
        font_size: u32,
        editor_font: String,
        editor_font_size: u32,
    },
    /// Adds text to the composer.
    Insert { text: String },
    /// The text of an edit card as the user changed it in the IDE's diff viewer.
    DiffText { card: String, text: String },
    /// A keymap action for the card that has the focus, else the oldest.
    Shortcut { allow: bool },
}

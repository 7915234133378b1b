//! Changes, their review, and taking them back.

use std::{ops::Not, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What one call changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    pub id: u64,
    pub paths: Vec<PathBuf>,
    /// The changed files that git ignores. They need no review.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<PathBuf>,
    /// Both paths of each are also among `paths` or `ignored`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moves: Vec<Moved>,
    /// The turn in which the call began, or 0 if that is not known.
    pub turn: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    /// Why nobody can tell who made it. It is then no part of `turn`, and is undone only by its id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unattributed: Option<Doubt>,
    /// Left out for a large change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<Lines>,
    /// The diff, if the change is a small one to one file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hunks: Vec<Hunk>,
}

/// A file that went to another path with the same content.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Moved {
    pub from: PathBuf,
    pub to: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    /// It happened while a command ran in the background.
    Background,
    /// Another program or conversation was writing while the call ran.
    Overlap,
    /// The end of the call was not recorded, so this holds all that changed until it was noticed.
    Interrupted,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Lines {
    pub added: usize,
    pub removed: usize,
}

/// Names one `change`, several `changes` or one `turn`; `path` narrows it to a file, and `hunk` to a hunk of that file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Undo {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<PathBuf>,
    /// The `id` of a hunk in the `review` of the same turn or changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hunk: Option<usize>,
    /// Leave the files that are in conflict, and undo the rest.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub rest: bool,
}

/// Takes back an undo: by default the conversation's latest, or its latest of `path`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Redo {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undo: Option<u64>,
    /// Only this file or folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<PathBuf>,
    /// Leave the files that are in conflict, and redo the rest.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub rest: bool,
}

/// What an undo or a redo did to one change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Reversed {
    pub change: u64,
    /// The files that it touched.
    pub paths: Vec<PathBuf>,
    /// How much of the change is undone now.
    #[serde(default)]
    pub extent: Extent,
    /// The latest undo of this change that `redo` can take back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undo: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left: Vec<Left>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Extent {
    #[default]
    Nothing,
    Part,
    All,
}

/// A file that an undo or a redo had to leave as it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Left {
    pub path: PathBuf,
    pub reason: String,
}

/// Why an undo or a redo wrote nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Conflict {
    pub clashes: Vec<Clash>,
    /// How many other files the same request would take back with `rest`.
    pub others: usize,
    /// The request, if it was an undo.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undo: Option<Undo>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub redo: Option<Redo>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Clash {
    pub path: PathBuf,
    pub reason: String,
    /// The later edits that are in the way.
    pub hunks: Vec<Hunk>,
}

/// Asks for the review of a `turn`, of some `changes`, or with neither of the whole conversation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ReviewQuery {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<u64>,
    /// Only these files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<PathBuf>,
    /// Leave the hunks out.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub outline: bool,
}

/// Marks one file of a review, which `turn` and `changes` name as they do in `review`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Mark {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<u64>,
    pub path: PathBuf,
    pub reviewed: bool,
    /// The file's `changes` as the user saw them; by default, as they were last sent. Later ones stay unreviewed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shown: Option<Vec<u64>>,
    /// Answer about this file alone.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub brief: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    /// 0 unless it is the review of a turn.
    pub turn: u64,
    /// As in the request.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<u64>,
    pub files: Vec<ReviewFile>,
    /// The files that git ignores. They need no review.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<ReviewFile>,
    /// If there are any, this is about these files alone. One that is not listed has no change left to show.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<PathBuf>,
    /// The hunks are left out.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub outline: bool,
}

/// What the changes of a review did to one file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ReviewFile {
    pub path: PathBuf,
    pub kind: ChangeKind,
    /// For a created file: the deleted one whose content it has. Marks and undos of one hold for both.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_to: Option<PathBuf>,
    pub reviewed: bool,
    pub undone: bool,
    /// Some of it is undone, and not all.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub partly_undone: bool,
    /// The changes that touched it.
    pub changes: Vec<u64>,
    /// Of the hunks that are not undone.
    #[serde(default)]
    pub lines: Lines,
    pub hunks: Vec<Hunk>,
    /// Stands in for hunks: a binary or oversized file, a link, a change of mode.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Created,
    Modified,
    Deleted,
}

/// A run of changed lines. `before` and `after` include the same lines of context, with LF endings.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Hunk {
    pub id: usize,
    /// The number of the first line of `before`, from 1.
    pub before_line: usize,
    pub after_line: usize,
    pub before: String,
    pub after: String,
    pub undone: bool,
}

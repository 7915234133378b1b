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
    /// Present if it moved something in git.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub git: Option<GitOutlook>,
}

/// What an undo would do in git. Once that is undone, what a redo would.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct GitOutlook {
    /// It tells of a redo. That may be so while some files are still to undo.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub redo: bool,
    /// Each such as "take back the commit 3f9c2ab" or "switch to the branch main".
    pub deeds: Vec<String>,
    /// Sentences about what would stay, and why.
    pub stays: Vec<String>,
}

/// What some changes amount to. A file counts once, however often it was changed or moved, and not at all
/// if it ends as it began.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Tally {
    /// The files to review.
    pub files: usize,
    /// The files that git ignores.
    pub ignored: usize,
    /// Of what is not undone in the files to review. Left out where very much has changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<Lines>,
    /// How much is undone.
    pub extent: Extent,
    /// How many files of both kinds an undo would still take.
    pub standing: usize,
    /// The first few of those.
    pub names: Vec<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub git: Option<GitOutlook>,
}

/// A file that went to another path.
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
    /// Leave the files that are in conflict, and take the rest.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub rest: bool,
}

/// Brings back what is undone of a change, a turn, a file or a hunk, named as for an undo. Or it takes back
/// one `undo`: by default the conversation's latest, or its latest of `path`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Redo {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undo: Option<u64>,
    #[serde(flatten)]
    pub scope: Undo,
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
    /// The prompt, if it was a rewind.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rewind: Option<String>,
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

/// Asks for a `tally` of each turn and of a rewind, and for a `git_outlook` of each change that has one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TallyQuery {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub turns: Vec<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<u64>,
    /// The id of the `user` message to rewind to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
}

/// Marks one file of a review, which `turn` and `changes` name as they do in `review`. The answer is about
/// that file alone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Mark {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<u64>,
    pub path: PathBuf,
    pub reviewed: bool,
    /// The file's `changes` as the user saw them. Later ones stay unreviewed.
    pub shown: Vec<u64>,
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
    /// The name that it had at first. That is listed too, with `moved_to`. Marks and undos of one hold for both.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_to: Option<PathBuf>,
    pub reviewed: bool,
    pub undone: bool,
    /// How much of it is undone.
    pub extent: Extent,
    /// A tool writes it, as it does a lock file. Such files come last.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub generated: bool,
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

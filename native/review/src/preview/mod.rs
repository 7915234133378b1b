//! A file tool's call, worked out against the disk without writing to it.

mod approval;
mod edit;
mod json;
mod notebook;
mod target;
mod text;

use std::{
    io,
    path::{Path, PathBuf},
};

use countersign_paths::{Project, canonical, normalize};
use serde::Deserialize;
use serde_json::Value;

pub use approval::{Approval, ApprovalError};

use crate::{MAX_TEXT, lines};
use edit::Edit;
use notebook::NotebookEdit;
use target::{Reading, Target};
use text::{Document, Encoding, count_endings};

/// Why a call cannot be carried out. The words suit both the user and the model.
#[derive(Debug, thiserror::Error)]
pub enum ProposalError {
    #[error("the call's input is not valid: {0}")]
    Input(String),
    #[error("cannot read {}: {source}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("{} is {found}, and writing it as text would damage it", path.display())]
    Encoding { path: PathBuf, found: &'static str },
    #[error("{} does not exist", .0.display())]
    NoFile(PathBuf),
    #[error("old_string was not found in the file; read the file again")]
    Missing,
    #[error(
        "old_string is ambiguous: it occurs {0} times; give more of the text around it, or set replace_all"
    )]
    Ambiguous(usize),
    #[error("old_string is empty, but the file already has content")]
    Exists,
    #[error("old_string and new_string are the same")]
    NoChange,
    #[error("cannot edit the notebook: {0}")]
    Notebook(String),
}

impl From<serde_json::Error> for ProposalError {
    fn from(error: serde_json::Error) -> Self {
        Self::Input(error.to_string())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Tool {
    Write,
    Edit,
    NotebookEdit,
}

impl Tool {
    /// The file as the tool leaves it.
    fn apply(self, input: &Value, file: &Document) -> Result<Document, ProposalError> {
        Ok(match self {
            Self::Write => Document::written(file.encoding, string(input, "content")?),
            Self::Edit => file.rewritten(&Edit::deserialize(input)?.apply(&file.shown())?),
            Self::NotebookEdit => {
                file.replaced(&NotebookEdit::deserialize(input)?.apply(&file.shown())?)
            }
        })
    }
}

#[derive(Clone, Debug)]
pub struct Proposal {
    /// Canonical.
    pub path: PathBuf,
    /// The whole text, with LF and without a byte-order mark; empty for a new file. Both are None for
    /// a binary or oversized file, which `notes` then describes.
    pub before: Option<String>,
    pub after: Option<String>,
    pub creates: bool,
    /// What the two texts do not show.
    pub notes: Vec<String>,
    tool: Tool,
    input: Value,
    target: Target,
    /// Without its text if the file is binary or oversized.
    file: Document,
    /// None where it would take reading an oversized file into memory.
    result: Option<Document>,
}

impl Proposal {
    /// None for a tool that edits no file.
    pub fn of(
        project: &Project,
        tool: &str,
        input: &Value,
        cwd: &Path,
    ) -> Option<Result<Self, ProposalError>> {
        let (tool, key) = match tool {
            "Write" => (Tool::Write, "file_path"),
            "Edit" => (Tool::Edit, "file_path"),
            "NotebookEdit" => (Tool::NotebookEdit, "notebook_path"),
            _ => return None,
        };
        // `claude` applies `..` to the text of a path, before any link is followed.
        let named =
            string(input, key).map(|written| normalize(&project.places.resolve(written, cwd)));
        Some(named.and_then(|named| Self::new(tool, input, named)))
    }

    fn new(tool: Tool, input: &Value, named: PathBuf) -> Result<Self, ProposalError> {
        let unreadable = |source| ProposalError::Unreadable {
            path: named.clone(),
            source,
        };
        let path = canonical(&named).map_err(unreadable)?;
        let reading = Reading::of(&path).map_err(unreadable)?;
        let creates = reading.is_none();
        if creates && tool != Tool::Write && string(input, "old_string").ok() != Some("") {
            return Err(ProposalError::NoFile(named));
        }
        let (bytes, size) = reading
            .as_ref()
            .map_or((&[][..], 0), |reading| (&reading.bytes, reading.size));
        let mut notes = Vec::from_iter(summary("The file", bytes, size));
        let file = if notes.is_empty() {
            Document::decode(bytes).map_err(|found| ProposalError::Encoding {
                path: named.clone(),
                found,
            })?
        } else {
            Document {
                encoding: Encoding::of(bytes),
                text: String::new(),
            }
        };
        let result = (notes.is_empty() || tool == Tool::Write)
            .then(|| tool.apply(input, &file))
            .transpose()?;
        if let Some(bytes) = result.as_ref().map(Document::encode) {
            notes.extend(summary("The new content", &bytes, bytes.len() as u64));
        }
        let shown = result.as_ref().filter(|_| notes.is_empty());
        notes.extend(
            shown
                .filter(|_| size > 0)
                .into_iter()
                .flat_map(|result| unseen(tool, &file, result)),
        );
        if path != named {
            notes.push(format!(
                "{} leads through a link to {}.",
                named.display(),
                path.display()
            ));
        }
        Ok(Self {
            before: shown.map(|_| file.shown()),
            after: shown.map(|result| unmarked(result.shown(), &file)),
            target: Target {
                named,
                canonical: path.clone(),
                hash: reading.map(|reading| reading.hash),
            },
            input: input.clone(),
            path,
            creates,
            notes,
            tool,
            file,
            result,
        })
    }

    /// This proposal's `after` with what the user changed in an earlier one, from `old_after` to
    /// `user_text`. None if the two overlap, or if the user's edits add nothing.
    pub fn carry(&self, old_after: &str, user_text: &str) -> Option<String> {
        let after = self.after.as_ref()?;
        let merged = lines::merge(old_after.as_bytes(), after.as_bytes(), user_text.as_bytes())?;
        String::from_utf8(merged)
            .ok()
            .filter(|merged| merged != after)
    }
}

fn string<'a>(input: &'a Value, key: &str) -> Result<&'a str, ProposalError> {
    input
        .get(key)
        .and_then(Value::as_str)
        .ok_or_else(|| ProposalError::Input(format!("{key} must be a string")))
}

/// An edit can put U+FEFF at the start of a plain file, where it becomes the byte-order mark.
fn unmarked(mut text: String, file: &Document) -> String {
    if file.encoding == Encoding::Utf8 && text.starts_with('\u{feff}') {
        text.remove(0);
    }
    text
}

/// What stands in for content that is not shown as text.
fn summary(subject: &str, start: &[u8], size: u64) -> Option<String> {
    if lines::is_binary(start) {
        Some(format!(
            "{subject} is binary ({size} bytes), so there is no text diff."
        ))
    } else if size > MAX_TEXT {
        Some(format!(
            "{subject} has {size} bytes, more than the {} MiB that a text diff shows.",
            MAX_TEXT >> 20
        ))
    } else {
        None
    }
}

/// Changes that a diff of LF text without a byte-order mark hides.
fn unseen(tool: Tool, file: &Document, result: &Document) -> Vec<String> {
    let mut notes = Vec::new();
    let endings = |document: &Document| match count_endings(&document.text) {
        (0, 0) => None,
        (0, _) => Some("LF"),
        (_, 0) => Some("CRLF"),
        _ => Some("mixed"),
    };
    if let (Some(old), Some(new)) = (endings(file), endings(result))
        && old != new
    {
        let kept = if tool == Tool::Write && new == "LF" {
            " If you edit the text, they stay as they are."
        } else {
            ""
        };
        notes.push(format!(
            "The line endings change from {old} to {new}.{kept}"
        ));
    }
    if file.encoding != result.encoding {
        let change = if file.encoding == Encoding::Utf8 {
            "gains a"
        } else {
            "loses its"
        };
        notes.push(format!("The file {change} byte-order mark."));
    }
    notes
}

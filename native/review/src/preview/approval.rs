//! A proposal that may be written: the input that writes it, and the bytes that must result.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use similar::TextDiff;

use super::{
    Proposal, Tool,
    notebook::{NEW_CELL_ID, NotebookEdit},
    target::{Reading, Target},
    text::{self, Document},
};
use crate::{MAX_TEXT, digest};

/// The most bytes of a diff that go into a message.
const LONGEST_DIFF: usize = 64 << 10;

/// Why nothing may be written. The words suit both the user and the model.
#[derive(Debug, thiserror::Error)]
pub enum ApprovalError {
    #[error(
        "{} changed after this edit was proposed, so nothing was written. Read the file again before you edit it.",
        .0.display()
    )]
    Stale(PathBuf),
    #[error("The user took back every change of this edit, so nothing was written.")]
    Unchanged,
    /// The user's text cannot be written by this call. The proposal itself still stands.
    #[error("This text cannot be written: {0}.")]
    Unwritable(&'static str),
}

#[derive(Clone, Debug)]
#[must_use]
pub struct Approval {
    input: Value,
    target: Target,
    expected: Option<Document>,
    /// False for an `Edit` of a file with mixed endings. Which of them a new line gets then depends on
    /// how `claude` happens to pair old lines with new ones.
    exact_endings: bool,
    /// What the user changed in the proposal, as a diff.
    edits: Option<String>,
}

impl Proposal {
    /// Approves the proposal, or `text`: the user's version of `after`.
    pub fn approve(&self, text: Option<&str>) -> Result<Approval, ApprovalError> {
        self.target.recheck()?;
        let exact_endings = self.tool != Tool::Edit || !self.file.has_mixed_endings();
        let approval = |input, expected, edits| {
            Ok(Approval {
                input,
                target: self.target.clone(),
                expected,
                exact_endings,
                edits,
            })
        };
        let as_proposed = || approval(self.input.clone(), self.result.clone(), None);
        let Some(text) = text else {
            return as_proposed();
        };
        let (Some(before), Some(after)) = (&self.before, &self.after) else {
            return Err(ApprovalError::Unwritable(
                "a binary or oversized file can only be approved as proposed",
            ));
        };
        let text = text.replace("\r\n", "\n");
        // An editor may have turned each lone CR into a line feed.
        let is = |shown: &String| {
            text == *shown || text == shown.replace("\r\n", "\n").replace('\r', "\n")
        };
        if is(after) {
            return as_proposed();
        }
        if is(before) {
            return Err(ApprovalError::Unchanged);
        }
        let input = self.input_for(before, &text)?;
        let expected = self
            .tool
            .apply(&input, &self.file)
            .map_err(|_| ApprovalError::Unchanged)?;
        let edits = diff(after, &expected.shown(), ["proposed", "written"]);
        approval(input, Some(expected), Some(edits))
    }

    /// The input with which this call's tool writes `text`.
    fn input_for(&self, before: &str, text: &str) -> Result<Value, ApprovalError> {
        let fields = match self.tool {
            Tool::Write => {
                let proposed = self.result.as_ref().unwrap_or(&self.file);
                let template = if proposed.text.contains('\r') {
                    proposed
                } else {
                    &self.file
                };
                let mark = if proposed.encoding == self.file.encoding {
                    ""
                } else {
                    "\u{feff}"
                };
                vec![(
                    "content",
                    format!("{mark}{}", text::with_endings_of(&template.text, text)).into(),
                )]
            }
            Tool::Edit => {
                let template = self
                    .result
                    .as_ref()
                    .filter(|_| self.creates)
                    .unwrap_or(&self.file);
                let wanted = text::with_endings_of(&template.text, text);
                let new = if self.creates {
                    wanted
                } else {
                    text::as_new_string(&self.file, &wanted)
                };
                vec![
                    ("old_string", before.into()),
                    ("new_string", new.into()),
                    ("replace_all", false.into()),
                ]
            }
            Tool::NotebookEdit => {
                let source = NotebookEdit::deserialize(&self.input)
                    .ok()
                    .and_then(|call| call.source_for(before, text));
                let rule = "in a notebook only the source of the proposed cell can be changed, and it must stay valid JSON";
                vec![(
                    "new_source",
                    source.ok_or(ApprovalError::Unwritable(rule))?.into(),
                )]
            }
        };
        let mut input = self.input.as_object().cloned().unwrap_or_default();
        input.extend(
            fields
                .into_iter()
                .map(|(key, value): (_, Value)| (key.to_owned(), value)),
        );
        Ok(input.into())
    }
}

impl Approval {
    /// What the tool must be called with.
    pub fn input(&self) -> &Value {
        &self.input
    }

    /// Canonical.
    pub fn path(&self) -> &Path {
        &self.target.canonical
    }

    /// Fails if the file's content, or where its path leads, is no longer what was shown.
    pub fn recheck(&self) -> Result<(), ApprovalError> {
        self.target.recheck()
    }

    /// After the write: how the file differs from what was approved, if it does.
    pub fn verify(&self) -> Option<String> {
        let expected = self.expected.as_ref()?;
        let difference = match Reading::of(self.path()) {
            Ok(Some(found)) => difference(expected, &found, self.exact_endings)?,
            Ok(None) => "it does not exist.".to_owned(),
            Err(error) => format!("it cannot be read ({error})."),
        };
        Some(format!(
            "{} does not hold what was approved: {difference}",
            self.path().display()
        ))
    }

    /// For the model: what the user changed before approving.
    pub fn told(&self) -> Option<String> {
        let edits = self.edits.as_ref()?;
        Some(format!(
            "The user changed your edit of {} before approving it. The file holds their version; keep it. \
             From what you proposed to what was written:\n{edits}",
            self.path().display()
        ))
    }
}

fn difference(expected: &Document, found: &Reading, exact_endings: bool) -> Option<String> {
    let bytes = expected.encode();
    if digest::of_bytes(&bytes) == found.hash {
        return None;
    }
    let Some(actual) = Document::decode(&found.bytes)
        .ok()
        .filter(|_| found.size <= MAX_TEXT)
    else {
        return Some(format!(
            "its {} bytes are not the {} that were approved.",
            found.size,
            bytes.len()
        ));
    };
    let expected = Document {
        text: with_cell_id(&expected.text, &actual.text),
        ..*expected
    };
    let (approved, written) = (expected.shown(), actual.shown());
    if approved != written {
        Some(format!(
            "its text differs.\n{}",
            diff(&approved, &written, ["approved", "on disk"])
        ))
    } else if expected.encoding != actual.encoding {
        Some("its encoding or byte-order mark differs.".to_owned())
    } else {
        (exact_endings && expected != actual).then(|| "its line endings differ.".to_owned())
    }
}

/// `expected` with the id that a new cell really got, which cannot be known ahead.
fn with_cell_id(expected: &str, actual: &str) -> String {
    let field = |id: &str| format!("\"id\": \"{id}\"");
    let place = expected
        .find(&field(NEW_CELL_ID))
        .map(|start| start + field("").len() - 1);
    match place.and_then(|start| actual.get(start..start + NEW_CELL_ID.len())) {
        Some(id) if id.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
            expected.replacen(&field(NEW_CELL_ID), &field(id), 1)
        }
        _ => expected.to_owned(),
    }
}

fn diff(old: &str, new: &str, [from, to]: [&str; 2]) -> String {
    let mut diff = TextDiff::from_lines(old, new)
        .unified_diff()
        .context_radius(2)
        .header(from, to)
        .to_string();
    if diff.len() > LONGEST_DIFF {
        diff.truncate(diff.floor_char_boundary(LONGEST_DIFF));
        diff.push_str("\n(The diff goes on; read the file for the rest.)\n");
    }
    diff
}

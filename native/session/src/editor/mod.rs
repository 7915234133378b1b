//! What the core makes of an editor's knowledge. Only `asking` talks to the editor.

mod asking;
pub mod diagnostics;
pub mod symbols;
pub mod tool;

use std::path::{Path, PathBuf};

pub use asking::{Done, Editor};
use countersign_protocol::EditorContext;

use crate::request::Fault;

/// The file that the user has open.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InView {
    pub path: PathBuf,
    /// The first and the last line of the selection.
    pub lines: Option<(usize, usize)>,
}

impl InView {
    pub fn new(context: EditorContext) -> Result<Option<Self>, Fault> {
        let lines = match (context.line, context.end_line.or(context.line)) {
            (None, None) => None,
            (Some(first), Some(last)) if 1 <= first && first <= last => Some((first, last)),
            _ => {
                return Err(Fault::invalid(
                    "A selection needs a `line` from 1, and an `end_line` that is not before it.",
                ));
            }
        };
        Ok(context.path.map(|path| Self { path, lines }))
    }

    pub fn shown(&self) -> EditorContext {
        EditorContext {
            path: Some(self.path.clone()),
            line: self.lines.map(|(first, _)| first),
            end_line: self.lines.map(|(_, last)| last),
        }
    }

    /// For the model. The selected lines follow it; a file that is merely open is only named.
    pub fn note(&self, path: &Path) -> String {
        let selection = match self.lines {
            Some((first, last)) => format!(", with lines {first}-{last} selected. They follow"),
            None => String::new(),
        };
        format!(
            "<system-reminder>The user has {path:?} open in their editor{selection}. \
             The prompt may be about something else.</system-reminder>"
        )
    }
}

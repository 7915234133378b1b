//! Finds the place before a prompt in `claude`'s file of a conversation.

use std::{fs::File, path::Path};

use super::saved::{Line, lines};
use crate::request::Fault;

/// How the next child resumes its conversation.
#[derive(Clone, Debug)]
pub struct Cut {
    /// The uuid of the last message that stays.
    pub after: String,
    /// It goes on under a new id, and leaves the conversation as it is.
    pub fork: bool,
}

/// The entries in the order of their writing, those of dropped turns included.
#[derive(Default)]
pub struct Saved(Vec<Line>);

impl Saved {
    pub fn read(file: &Path) -> Result<Self, Fault> {
        let opened = File::open(file).map_err(|cause| super::unreadable(file, &cause))?;
        // A cut needs only each entry's place, and the contents may be large.
        let place = |mut entry: Line| {
            (entry.message, entry.tool_use_result) = Default::default();
            entry.uuid.is_some().then_some(entry)
        };
        Ok(Self(lines(opened).filter_map(place).collect()))
    }

    pub fn has(&self, prompt: &str) -> bool {
        self.position(prompt).is_some()
    }

    /// The uuid of the last message before `prompt`, or `None` if the conversation begins with it.
    pub fn message_before(&self, prompt: &str) -> Result<Option<String>, Fault> {
        let position = self.position(prompt);
        let (earlier, later) = position
            .and_then(|position| self.0.split_at_checked(position))
            .ok_or_else(|| Fault::invalid("Claude Code has not saved that prompt."))?;
        if later.iter().any(|it| it.subtype == "compact_boundary") {
            return Err(Fault::invalid(
                "The conversation was compacted after that prompt, so Claude Code cannot go back to it.",
            ));
        }
        let mut wanted = later.first().and_then(|entry| entry.parent_uuid.as_ref());
        for entry in earlier.iter().rev() {
            if entry.uuid.as_ref() != wanted {
                continue;
            }
            if matches!(entry.r#type.as_str(), "user" | "assistant") {
                return Ok(entry.uuid.clone());
            }
            wanted = entry.parent_uuid.as_ref();
        }
        match wanted {
            None => Ok(None),
            Some(_) => Err(Fault::invalid(
                "A part of the saved conversation cannot be read, so Claude Code cannot go back to that prompt.",
            )),
        }
    }

    fn position(&self, prompt: &str) -> Option<usize> {
        self.0.iter().position(|entry| {
            // A prompt that has joined a running turn is an attachment.
            let joined = (entry.attachment.as_ref()).and_then(|it| it.source_uuid.as_deref());
            [entry.uuid.as_deref(), joined].contains(&Some(prompt))
        })
    }
}

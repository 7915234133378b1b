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

/// What a cut needs to know of an entry.
struct Place {
    uuid: String,
    parent: Option<String>,
    /// The uuid of the prompt, if it has joined a running turn.
    joined: Option<String>,
    is_message: bool,
    is_compaction: bool,
}

/// The entries in the order of their writing, those of dropped turns included.
#[derive(Default)]
pub struct Saved(Vec<Place>);

impl Saved {
    pub fn read(file: &Path) -> Result<Self, Fault> {
        let opened = File::open(file).map_err(|cause| super::unreadable(file, &cause))?;
        let place = |entry: Line| {
            Some(Place {
                uuid: entry.uuid?,
                parent: entry.parent_uuid,
                joined: entry.attachment.and_then(|it| it.source_uuid),
                is_message: matches!(entry.r#type.as_str(), "user" | "assistant"),
                is_compaction: entry.subtype == "compact_boundary",
            })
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
        if later.iter().any(|entry| entry.is_compaction) {
            return Err(Fault::invalid(
                "The conversation was compacted after that prompt, so Claude Code cannot go back to it.",
            ));
        }
        let mut wanted = later.first().and_then(|entry| entry.parent.as_ref());
        for entry in earlier.iter().rev() {
            if Some(&entry.uuid) != wanted {
                continue;
            }
            if entry.is_message {
                return Ok(Some(entry.uuid.clone()));
            }
            wanted = entry.parent.as_ref();
        }
        match wanted {
            None => Ok(None),
            Some(_) => Err(Fault::invalid(
                "A part of the saved conversation cannot be read, so Claude Code cannot go back to that prompt.",
            )),
        }
    }

    fn position(&self, prompt: &str) -> Option<usize> {
        let is_it = |entry: &Place| entry.uuid == prompt || entry.joined.as_deref() == Some(prompt);
        self.0.iter().position(is_it)
    }
}

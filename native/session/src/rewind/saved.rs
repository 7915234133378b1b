//! Finds the place before a prompt in `claude`'s file of a conversation.

use std::{
    fs::File,
    io::{self, BufRead, BufReader},
    path::Path,
};

use serde::Deserialize;

use crate::request::Fault;

/// How the next child resumes its conversation.
#[derive(Clone, Debug)]
pub struct Cut {
    /// The uuid of the last message that stays.
    pub after: String,
    /// It goes on under a new id, and leaves the conversation as it is.
    pub fork: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    r#type: String,
    subtype: Option<String>,
    uuid: String,
    parent_uuid: Option<String>,
    attachment: Option<Attachment>,
}

/// A prompt that has joined a running turn is saved as one of these.
#[derive(Deserialize)]
struct Attachment {
    source_uuid: Option<String>,
}

/// The entries in the order of their writing, those of dropped turns included.
#[derive(Default)]
pub struct Saved(Vec<Entry>);

impl Saved {
    pub fn read(file: &Path) -> Result<Self, Fault> {
        let unreadable =
            |cause: io::Error| Fault::invalid(format!("Cannot read {}: {cause}.", file.display()));
        let mut entries = Vec::new();
        for line in BufReader::new(File::open(file).map_err(unreadable)?).split(b'\n') {
            entries.extend(serde_json::from_slice::<Entry>(&line.map_err(unreadable)?).ok());
        }
        Ok(Self(entries))
    }

    pub fn has(&self, prompt: &str) -> bool {
        self.position(prompt).is_some()
    }

    /// The uuid of the last message before `prompt`, or `None` if the conversation begins with it.
    pub fn message_before(&self, prompt: &str) -> Result<Option<String>, Fault> {
        let position = self.position(prompt);
        let (earlier, later) = position
            .and_then(|position| self.0.split_at_checked(position))
            .ok_or_else(|| Fault::invalid("claude has not saved that prompt."))?;
        if later
            .iter()
            .any(|entry| entry.subtype.as_deref() == Some("compact_boundary"))
        {
            return Err(Fault::invalid(
                "The conversation was compacted after that prompt, so claude cannot go back to it.",
            ));
        }
        let mut wanted = later.first().and_then(|entry| entry.parent_uuid.as_ref());
        for entry in earlier.iter().rev() {
            if Some(&entry.uuid) != wanted {
                continue;
            }
            if matches!(entry.r#type.as_str(), "user" | "assistant") {
                return Ok(Some(entry.uuid.clone()));
            }
            wanted = entry.parent_uuid.as_ref();
        }
        Ok(None)
    }

    fn position(&self, prompt: &str) -> Option<usize> {
        self.0.iter().position(|entry| {
            let source = entry
                .attachment
                .as_ref()
                .and_then(|it| it.source_uuid.as_deref());
            entry.uuid == prompt || source == Some(prompt)
        })
    }
}

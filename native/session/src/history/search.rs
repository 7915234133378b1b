//! Finds words in what was said in a saved conversation: the user's prompts and the model's replies.

use std::{fs::File, ops::Range, path::Path};

use countersign_protocol::claude::Block;
use regex::{Regex, bytes};

use super::saved::{Line, lines_with, typed};
use crate::prompt;

const MAX_WORDS: usize = 10;
/// In bytes, around the first word that is found.
const SHOWN_BEFORE: usize = 40;
const SHOWN_AFTER: usize = 100;

pub struct Search(Vec<Word>);

struct Word {
    in_text: Regex,
    /// As a line of the file spells it. Most lines lack it, and need not be parsed.
    in_json: bytes::Regex,
}

pub struct Found {
    /// `None` if the title has all the words.
    pub excerpt: Option<String>,
}

impl Search {
    pub fn new(query: &str) -> Self {
        let literal = |text: &str| format!("(?i){}", regex::escape(text));
        let word = |text: &str| {
            let quoted = serde_json::to_string(text).ok()?;
            Some(Word {
                in_text: Regex::new(&literal(text)).ok()?,
                in_json: bytes::Regex::new(&literal(quoted.get(1..quoted.len() - 1)?)).ok()?,
            })
        };
        let words = query.split_whitespace().take(MAX_WORDS);
        Self(words.filter_map(word).collect())
    }

    /// Every word must be there, in any case and in any message.
    pub fn find(&self, title: &str, file: &Path) -> Option<Found> {
        let mut excerpt = None;
        for word in self.0.iter().filter(|it| !it.in_text.is_match(title)) {
            let mut texts = lines_with(File::open(file).ok()?, &word.in_json).flat_map(said);
            let found = |text: String| Some(around(&text, word.in_text.find(&text)?.range()));
            excerpt.get_or_insert(texts.find_map(found)?);
        }
        Some(Found { excerpt })
    }
}

/// Without the calls, their results and the notes, which would make every conversation match.
fn said(line: Line) -> Vec<String> {
    let message = (line.message).filter(|_| !line.is_meta && !line.is_compact_summary);
    let steering = line.attachment.filter(|it| it.r#type == "queued_command");
    let blocks: Vec<Block> = match (message, steering) {
        (Some(message), _) => message.content.into_blocks(),
        (None, Some(steering)) => steering.into_blocks(),
        (None, None) => Vec::new(),
    };
    let texts = blocks.into_iter().filter_map(typed);
    texts.filter(|text| !prompt::is_ours(text)).collect()
}

fn around(text: &str, found: Range<usize>) -> String {
    let start = text.floor_char_boundary(found.start.saturating_sub(SHOWN_BEFORE));
    let end = text.floor_char_boundary(found.end + SHOWN_AFTER);
    let words = text.get(start..end).unwrap_or_default().split_whitespace();
    let mark = |is_cut: bool| if is_cut { "…" } else { "" };
    let part = Vec::from_iter(words).join(" ");
    format!("{}{part}{}", mark(start > 0), mark(end < text.len()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_was_said_is_found_in_any_case() {
        let message = |kind, block| json!({ "type": kind, "message": { "content": [block] } });
        let lines = [
            message(
                "user",
                json!({ "type": "text", "text": "Fix the \"ÜBER\" bug in C:\\a" }),
            ),
            message(
                "user",
                json!({ "type": "tool_result", "tool_use_id": "1", "content": "quince" }),
            ),
            message(
                "user",
                json!({ "type": "text", "text": "<attached-file>quince" }),
            ),
            message(
                "assistant",
                json!({ "type": "text", "text": "設".repeat(99) + " a race\n(fixed)" }),
            ),
        ];
        let file = tempfile::NamedTempFile::new().unwrap();
        let content = lines.map(|line| line.to_string()).join("\n");
        // The first message lies across the end of the first block that is searched.
        let filler = [b'\n'; (64 << 10) - 50];
        std::fs::write(
            &file,
            [b"\xff{\n", &filler[..], content.as_bytes()].concat(),
        )
        .unwrap();
        let find = |query| {
            Search::new(query)
                .find("Uploads", file.path())
                .map(|it| it.excerpt)
        };

        assert_eq!(find(""), Some(None));
        assert_eq!(find("UPLOAD"), Some(None));
        let prompt = "Fix the \"ÜBER\" bug in C:\\a".to_owned();
        assert_eq!(find("upload \"über\" race c:\\a"), Some(Some(prompt)));
        let excerpt = find("(fixed").unwrap().unwrap();
        assert!(excerpt.starts_with("…設") && excerpt.ends_with("a race (fixed)"));
        for absent in ["quince", "race absent", "assistant"] {
            assert_eq!(find(absent), None, "{absent}");
        }
    }
}

//! Short forms of calls, for the transcript and the log.

use countersign_protocol::{Event, Tool};
use serde_json::Value;

const MAX_SUMMARY: usize = 300;
const MAX_TITLE: usize = 120;
pub const MAX_STRING: usize = 4 << 10;
const MAX_ITEMS: usize = 100;

/// The fields that say what a call is about, the most telling first.
const SUBJECTS: [&str; 9] = [
    "command",
    "file_path",
    "notebook_path",
    "url",
    "pattern",
    "path",
    "query",
    "skill",
    "description",
];

/// At most `limit` bytes of `text`.
pub fn start(text: &str, limit: usize) -> &str {
    text.get(..text.floor_char_boundary(limit))
        .unwrap_or_default()
}

pub fn shortened(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        text.to_owned()
    } else {
        format!("{}…", start(text, limit))
    }
}

/// The first line of a text that has one.
pub fn title(text: &str) -> Option<String> {
    let line = text.lines().map(str::trim).find(|line| !line.is_empty())?;
    Some(shortened(line, MAX_TITLE))
}

/// At most `limit` bytes of `text`, from both of its ends, and how many are left out between them.
pub fn ends(text: &str, limit: usize) -> (String, usize) {
    if text.len() <= limit {
        return (text.to_owned(), 0);
    }
    let head = start(text, limit / 2);
    let tail = text.get(text.ceil_char_boundary(text.len() - limit / 2)..);
    let tail = tail.unwrap_or_default();
    let omitted = text.len() - head.len() - tail.len();
    (format!("{head}\n…\n{tail}"), omitted)
}

/// The command, path or address, on one line. Later lines are left out: they are mostly file content.
pub fn summary(input: &Value) -> String {
    let subject = SUBJECTS
        .iter()
        .find_map(|key| input.get(key)?.as_str())
        .unwrap_or_default()
        .trim();
    match subject.split_once('\n') {
        Some((first, _)) => format!("{}…", start(first, MAX_SUMMARY)),
        None => shortened(subject, MAX_SUMMARY),
    }
}

/// `input` with long strings and lists cut short.
pub fn abridged(input: &Value) -> Value {
    match input {
        Value::String(text) => shortened(text, MAX_STRING).into(),
        Value::Array(items) => items.iter().take(MAX_ITEMS).map(abridged).collect(),
        Value::Object(fields) => fields
            .iter()
            .take(MAX_ITEMS)
            .map(|(key, value)| (key, abridged(value)))
            .collect(),
        other => other.clone(),
    }
}

pub fn tool_call(id: String, parent: Option<String>, tool: &Tool, input: &Value) -> Event {
    Event::ToolCall {
        id,
        parent,
        tool: tool.to_string(),
        summary: summary(input),
        input: abridged(input),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_summary_leaves_out_heredoc_data() {
        assert_eq!(
            summary(&json!({ "command": "cat > a <<E\nsecret\nE", "description": "d" })),
            "cat > a <<E…"
        );
    }
}

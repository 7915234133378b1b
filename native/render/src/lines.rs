//! The output of a local command, such as `/usage`, which is written for a terminal and only at times as markdown.

use pulldown_cmark::{Event, Tag};

/// Markdown that shows `output` with its line breaks, and with its columns if spaces line them up.
pub fn keeping_lines(output: &str) -> String {
    let (mut breaks, mut is_markdown) = (Vec::new(), false);
    for (event, range) in crate::parse(output) {
        match event {
            Event::SoftBreak => breaks.push(range.start),
            Event::Start(Tag::Heading { .. } | Tag::Table(_)) => is_markdown = true,
            Event::Start(Tag::CodeBlock(kind)) if kind.is_fenced() => is_markdown = true,
            _ => {}
        }
    }
    if !is_markdown && output.lines().any(|line| line.trim().contains("  ")) {
        let longest_run = output.split(|c| c != '`').map(str::len).max();
        let fence = "`".repeat(longest_run.unwrap_or_default() + 3);
        return format!("{fence}\n{output}\n{fence}");
    }
    let mut markdown = String::with_capacity(output.len() + 2 * breaks.len());
    let mut copied = 0;
    for at in breaks {
        markdown.push_str(output.get(copied..at).unwrap_or_default());
        markdown.push_str("  ");
        copied = at;
    }
    markdown + output.get(copied..).unwrap_or_default()
}

//! Emphasis in Chinese, Japanese and Korean.
//!
//! CommonMark lets `**` stand between punctuation and a letter only on the side where a space would be, so
//! `**注意：**这` is not bold. Here a neutral character is put beside such a run for the parser, and taken out again.

use std::sync::LazyLock;

use pulldown_cmark::{CowStr, Event, Tag};
use regex::Regex;

/// A noncharacter: neither punctuation nor space, and in no real text.
const NEUTRAL: char = '\u{fdd0}';

static RUN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\*+|~~+").ok());

fn is_cjk(c: char) -> bool {
    matches!(c,
        '\u{1100}'..='\u{11ff}'
        | '\u{2e80}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7ff}'
        | '\u{f900}'..='\u{faff}'
        | '\u{fe30}'..='\u{fe6f}'
        | '\u{ff00}'..='\u{ffef}'
        | '\u{20000}'..='\u{3ffff}')
}

/// `None` if `markdown` can be parsed as it is.
pub fn loosened(markdown: &str) -> Option<String> {
    if markdown.is_ascii() || markdown.contains(NEUTRAL) {
        return None;
    }
    let place = |run: regex::Match<'_>| {
        let before = markdown.get(..run.start())?.chars().next_back()?;
        let after = markdown.get(run.end()..)?.chars().next()?;
        let is_spaced = before.is_whitespace() || after.is_whitespace();
        if is_spaced || before == '\\' || !(is_cjk(before) || is_cjk(after)) {
            return None;
        }
        match (before.is_alphanumeric(), after.is_alphanumeric()) {
            (false, true) => Some(run.start()),
            (true, false) => Some(run.end()),
            _ => None,
        }
    };
    let mut loosened = String::new();
    let mut copied = 0;
    for at in RUN.as_ref()?.find_iter(markdown).filter_map(place) {
        loosened.push_str(markdown.get(copied..at)?);
        loosened.push(NEUTRAL);
        copied = at;
    }
    if copied == 0 {
        return None;
    }
    Some(loosened + markdown.get(copied..)?)
}

/// An event of [`loosened`] markdown, with its text as it was written.
pub fn restored(mut event: Event<'_>) -> Event<'_> {
    if let Event::Text(text)
    | Event::Code(text)
    | Event::Start(Tag::Link { dest_url: text, .. } | Tag::Image { dest_url: text, .. }) =
        &mut event
    {
        *text = CowStr::from(text.replace(NEUTRAL, ""));
    }
    event
}

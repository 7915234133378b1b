//! Names with values anywhere on a line: in a command, an alias, or a program's table or call.

use super::KeyValue;
use crate::run_end;

const QUOTES: [char; 3] = ['"', '\'', '`'];

/// As `NAME = "value"`, `'name' => 'value'`, `define('NAME', 'value')` and `#define NAME "value"`.
pub fn quoted(text: &str) -> impl Iterator<Item = KeyValue> {
    names(text).filter_map(|name| name.quoted())
}

/// Those too, and `NAME=value`, `--name value` and `setx NAME value`. The values may overlap.
pub fn quoted_or_bare(text: &str) -> impl Iterator<Item = KeyValue> {
    names(text).filter_map(|name| name.quoted().or_else(|| name.bare()))
}

struct Name<'a> {
    before: &'a str,
    name: &'a str,
    after: &'a str,
}

fn names(text: &str) -> impl Iterator<Item = Name<'_>> {
    let is_letter = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = run_end(text.as_bytes(), end, |byte| !is_letter(byte));
        end = run_end(text.as_bytes(), start, is_letter);
        Some(Name {
            before: text.get(..start)?,
            name: text.get(start..end).filter(|name| !name.is_empty())?,
            after: text.get(end..)?,
        })
    })
}

impl Name<'_> {
    fn quoted(&self) -> Option<KeyValue> {
        let opened = self.before.strip_suffix(QUOTES);
        let rest = match opened {
            Some(_) => self.after.strip_prefix(QUOTES).unwrap_or(self.after),
            None => self.after,
        };
        let rest = without_type(rest.trim_start_matches(['[', ']']));
        let is_argument = opened.is_some_and(|it| it.trim_end_matches(' ').ends_with('('));
        let value =
            rest.trim_start_matches(|it| " \t=:>?".contains(it) || it == ',' && is_argument);
        let gap = rest.strip_suffix(value)?;
        let quote = value.chars().next().filter(|it| QUOTES.contains(it))?;
        let value = value.get(1..)?;
        let length = value.find([quote, '\n'])?;
        let is_bound = gap.contains(['=', ':', ',']) || !gap.is_empty() && self.takes_next_word();
        is_bound.then(|| self.with(value, length))?
    }

    fn bare(&self) -> Option<KeyValue> {
        let spaced = || self.after.strip_prefix([' ', '\t']);
        let value = match self.after.strip_prefix('=') {
            Some(value) => value,
            None => spaced()
                .filter(|_| self.takes_next_word())?
                .trim_start_matches([' ', '\t']),
        };
        let is_end = |it: char| it.is_whitespace() || QUOTES.contains(&it) || ";&|<>".contains(it);
        // Each name in a long word would follow it to its end.
        let word = value.get(..value.floor_char_boundary(512))?;
        let word = word
            .split(is_end)
            .next()?
            .trim_end_matches([',', ')', '\\']);
        self.with(value, word.len())
    }

    /// An option, a variable or a directive does. In `kubectl get secret web-tls-2` a name follows.
    fn takes_next_word(&self) -> bool {
        let indent = self.before.trim_end_matches([' ', '\t']);
        self.name.starts_with("--")
            || !self.name.contains(char::is_lowercase)
            || indent.is_empty()
            || indent.ends_with('\n')
    }

    /// `rest` ends where the text does, and starts with the value.
    fn with(&self, rest: &str, length: usize) -> Option<KeyValue> {
        let start = self.before.len() + self.name.len() + self.after.len() - rest.len();
        Some(KeyValue {
            key: self.name.trim_start_matches('-').to_owned(),
            value: rest.get(..length)?.to_owned(),
            span: start..start + length,
        })
    }
}

/// Skips the `: str` of `NAME: str = "value"`.
fn without_type(text: &str) -> &str {
    let is_of_type = |it: char| it.is_ascii_alphabetic() || " &|?[]".contains(it);
    let after = text
        .strip_prefix(':')
        .map(|it| it.trim_start_matches(is_of_type));
    after.filter(|it| it.starts_with('=')).unwrap_or(text)
}

//! Enough of the lexical structure of scripting languages to tell calls and strings from the rest.

use crate::{
    read::reader::Language,
    text::{UNKNOWN, unescape, unescaped},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    Name(&'a str),
    /// A string. Code within it comes as tokens of its own, joined by `+`.
    Text(String),
    /// Backticks that run a command.
    Command(String),
    Mark(char),
}

impl Token<'_> {
    pub fn is_one_of(&self, marks: &str) -> bool {
        matches!(self, Self::Mark(mark) if marks.contains(*mark))
    }
}

pub(super) fn tokens(language: Language, code: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    read(language, code, &mut tokens, 0);
    tokens
}

fn read<'a>(language: Language, mut rest: &'a str, tokens: &mut Vec<Token<'a>>, depth: usize) {
    while let Some(letter) = rest.chars().next() {
        let after = rest.get(letter.len_utf8()..).unwrap_or_default();
        let line_end = || rest.trim_start_matches(|letter| letter != '\n');
        let is_in_name = |letter: char| letter.is_alphanumeric() || "_$".contains(letter);
        let is_script = language == Language::JavaScript;
        let expects_value = !matches!(
            tokens.last(),
            Some(Token::Name(_) | Token::Text(_) | Token::Mark(')' | ']'))
        );
        rest = match letter {
            '#' if !is_script && tokens.last() != Some(&Token::Name("$")) => line_end(),
            '/' if is_script && after.starts_with('/') => line_end(),
            '/' if is_script && after.starts_with('*') => {
                after.split_once("*/").map_or("", |(_, rest)| rest)
            }
            '/' if language != Language::Python && expects_value => until(after, "/")
                .filter(|(body, _)| !body.contains('\n'))
                .map_or(after, |(_, rest)| rest),
            '"' | '\'' | '`' => string(language, rest, tokens, depth),
            _ if is_in_name(letter) => {
                let end = rest.find(|letter| !is_in_name(letter));
                let (name, rest) = rest.split_at(end.unwrap_or(rest.len()));
                tokens.push(Token::Name(name));
                rest
            }
            ':' if after.starts_with(':') && language == Language::Ruby => {
                tokens.push(Token::Mark('.'));
                after.get(1..).unwrap_or_default()
            }
            ' ' | '\t' | '\r' => after,
            _ => {
                tokens.push(Token::Mark(letter));
                after
            }
        };
    }
}

/// The text before the first `end` that no backslash escapes, and the text after it.
fn until<'a>(text: &'a str, end: &str) -> Option<(&'a str, &'a str)> {
    let (at, _) = unescaped(text)
        .find(|(at, _)| text.get(*at..).is_some_and(|rest| rest.starts_with(end)))?;
    Some((text.get(..at)?, text.get(at + end.len()..)?))
}

fn string<'a>(
    language: Language,
    text: &'a str,
    tokens: &mut Vec<Token<'a>>,
    depth: usize,
) -> &'a str {
    let is_triple =
        language == Language::Python && (text.starts_with("\"\"\"") || text.starts_with("'''"));
    let (quote, inside) = text.split_at(if is_triple { 3 } else { 1 });
    let Some((body, rest)) = until(inside, quote) else {
        return inside;
    };
    let is_prefix = |token: &mut Token| matches!(token, Token::Name(name) if language == Language::Python && name.len() <= 2 && name.chars().all(|c| "rbfuRBFU".contains(c)));
    let prefix = match tokens.pop_if(is_prefix) {
        Some(Token::Name(prefix)) => prefix.to_lowercase(),
        _ => String::new(),
    };
    let decoded = |text: &str| match prefix.contains('r') {
        true => text.to_owned(),
        false => unescape(text),
    };
    let opener = match (language, quote) {
        (Language::Ruby, "`") => {
            let command = decoded(body).replace("#{", &format!("{UNKNOWN}{{"));
            tokens.push(Token::Command(command));
            return rest;
        }
        (Language::Python, _) if prefix.contains('f') => "{",
        (Language::JavaScript, "`") => "${",
        (Language::Ruby, "\"") => "#{",
        _ => "",
    };
    let mut left = body;
    while !opener.is_empty()
        && depth < 4
        && let Some((before, inner)) = left.split_once(opener)
        && let Some((code, after)) = inner.split_once('}')
    {
        tokens.push(Token::Text(decoded(before)));
        tokens.extend([Token::Mark('+'), Token::Mark('(')]);
        let start = tokens.len();
        read(language, code, tokens, depth + 1);
        // What is no code, such as `{{` in an f-string, must not leave a bracket open.
        let added = || tokens.iter().skip(start);
        let count = |marks| added().filter(|it| it.is_one_of(marks)).count();
        if count("([{") != count(")]}") {
            tokens.truncate(start);
        }
        tokens.extend([Token::Mark(')'), Token::Mark('+')]);
        left = after;
    }
    tokens.push(Token::Text(decoded(left)));
    rest
}

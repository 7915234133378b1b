//! The formats that have an entry on each line. Their libraries tell no places, skip what is
//! commented out, and stop at the first odd line, so these are read here.

use std::ops::Range;

use super::{Format, KeyValue, Parsed};
use crate::{among, run_end};

/// Each line with its offset, and without its ending.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |offset, line| {
        let start = std::mem::replace(offset, *offset + line.len());
        Some((start, line.trim_end_matches(['\r', '\n'])))
    })
}

fn is_comment(line: &str) -> bool {
    line.starts_with(['#', ';', '!']) || line.starts_with("// ")
}

pub fn parse(text: &str, format: Format) -> Parsed {
    let (mut entries, mut is_sound) = (Vec::<KeyValue>::new(), true);
    let mut section = "";
    for (start, line) in lines(text) {
        let bare = line.trim();
        if bare.is_empty() || entries.last().is_some_and(|last| last.span.end >= start) {
            continue;
        }
        if let Some(name) = bare.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            section = name;
            continue;
        }
        match entry_at(text, start..start + line.len(), format) {
            Some(entry) if section.is_empty() => entries.push(entry),
            Some(entry) => {
                let (mark, key) = entry.key.split_at(usize::from(is_comment(bare)));
                let key = format!("{mark}{section}.{key}");
                entries.push(KeyValue { key, ..entry });
            }
            None => is_sound &= is_comment(bare) || crate::value::is_plainly_harmless(bare),
        }
    }
    Parsed { entries, is_sound }
}

/// An old password is often kept in a comment.
pub fn commented_out(text: &str) -> Vec<KeyValue> {
    let comments = lines(text).filter(|(_, line)| is_comment(line.trim_start()));
    comments
        .filter_map(|(start, line)| entry_at(text, start..start + line.len(), Format::Yaml))
        .collect()
}

pub fn entry_of_line(line: &str, format: Format) -> Option<KeyValue> {
    match format {
        Format::Xml => format.parse(line).entries.pop(),
        _ => entry_at(line, 0..line.len(), format),
    }
}

/// The entry that starts in `line`. Its value may go on in later lines.
fn entry_at(text: &str, line: Range<usize>, format: Format) -> Option<KeyValue> {
    let whole = text.get(line.clone())?.trim_start();
    let is_comment = is_comment(whole);
    let mut rest = match is_comment {
        true => whole.trim_start_matches(['#', ';', '!', '/', ' ', '\t']),
        false => whole,
    };
    while let Some((first, after)) = rest.split_once([' ', '\t'])
        && among("export set ENV - declare -x readonly", first)
    {
        rest = after.trim_start();
    }
    let (key, written) = key_and_value(rest, format == Format::Properties && !is_comment)?;
    let written = written.trim_start();
    // A comment's value ends with its line.
    let text = text.get(..if is_comment { line.end } else { text.len() })?;
    let start = line.end - written.len();
    let (span, value) = quoted(text, start).unwrap_or_else(|| match format {
        Format::Properties => continued(text, start),
        _ => {
            let comment = written.find(" #").or_else(|| written.find("\t#"));
            let value = written
                .get(..comment.unwrap_or(written.len()))
                .unwrap_or(written);
            let value = if value.starts_with("# ") {
                ""
            } else {
                value.trim_end()
            };
            (start..start + value.len(), value.to_owned())
        }
    });
    let key = format!("{}{key}", if is_comment { "#" } else { "" });
    Some(KeyValue { key, value, span })
}

fn key_and_value(line: &str, space_separates: bool) -> Option<(&str, &str)> {
    let is_key = |(key, _): &(&str, &str)| {
        let key = key.trim_end();
        !key.is_empty() && !key.contains(char::is_whitespace) && !key.contains("://")
    };
    let by_equals = line.split_once('=').filter(is_key);
    let by_colon = || {
        line.split_once(':')
            .filter(|it| is_key(it) && !it.1.starts_with("//"))
    };
    let by_space = || line.split_once([' ', '\t']).filter(|_| space_separates);
    let (key, value) = by_equals.or_else(by_colon).or_else(by_space)?;
    Some((key.trim_end().trim_matches(['"', '\'']), value))
}

fn quoted(text: &str, start: usize) -> Option<(Range<usize>, String)> {
    let mut letters = text.get(start..)?.char_indices();
    let (_, quote) = letters.next().filter(|(_, it)| ['"', '\''].contains(it))?;
    let mut value = String::new();
    loop {
        match letters.next()? {
            (end, letter) if letter == quote => {
                // A quote that was left open must not swallow the entries up to the next one.
                let after = text.get(start + end + 1..)?.trim_start_matches([' ', '\t']);
                let is_end = after.is_empty() || after.starts_with(['\r', '\n', '#', ';', ',']);
                let is_opening = value.contains('\n') && value.ends_with('=');
                return (is_end && !is_opening).then_some((start + 1..start + end, value));
            }
            (_, '\\') if quote == '"' => match letters.next()?.1 {
                'n' => value.push('\n'),
                escaped @ ('"' | '\\' | '$') => value.push(escaped),
                other => value.extend(['\\', other]),
            },
            (_, letter) => value.push(letter),
        }
    }
}

/// A value of Java's properties, with its escapes and the lines that continue it.
fn continued(text: &str, start: usize) -> (Range<usize>, String) {
    let mut rest = text.get(start..).unwrap_or_default().chars();
    let mut value = String::new();
    while let Some(letter) = rest.clone().next().filter(|it| !['\r', '\n'].contains(it)) {
        rest.next();
        match (letter == '\\').then(|| rest.next()).flatten() {
            None => value.push(letter),
            Some('\r' | '\n') => {
                let next = rest.as_str().strip_prefix('\n').unwrap_or(rest.as_str());
                rest = next.trim_start_matches([' ', '\t']).chars();
            }
            Some('n') => value.push('\n'),
            Some('t') => value.push('\t'),
            Some('u') => {
                let digits = rest.as_str().get(..4).unwrap_or_default();
                if let Some(letter) = u32::from_str_radix(digits, 16)
                    .ok()
                    .and_then(char::from_u32)
                {
                    value.push(letter);
                    rest.nth(3);
                }
            }
            Some(escaped) => value.push(escaped),
        }
    }
    let written = text.get(start..text.len() - rest.as_str().len());
    let length = written.unwrap_or_default().trim_end().len();
    (start..start + length, value.trim_end().to_owned())
}

pub fn netrc(text: &str) -> Parsed {
    let (bytes, mut end) = (text.as_bytes(), 0);
    let words = std::iter::from_fn(|| {
        let start = run_end(bytes, end, |byte| byte.is_ascii_whitespace());
        let is_quoted = bytes.get(start)? == &b'"';
        let start = start + usize::from(is_quoted);
        let last = run_end(bytes, start, |byte| match is_quoted {
            true => byte != b'"',
            false => !byte.is_ascii_whitespace(),
        });
        end = last + usize::from(is_quoted);
        Some((text.get(start..last)?, start..last))
    });
    let (mut entries, mut machine, mut previous) = (Vec::new(), "default", "");
    for (word, span) in words {
        match std::mem::replace(&mut previous, word) {
            "machine" => machine = word,
            key @ ("login" | "password" | "account") => {
                let (key, value) = (format!("{machine}.{key}"), word.to_owned());
                entries.push(KeyValue { key, value, span });
                previous = "";
            }
            _ => {}
        }
    }
    Parsed {
        entries,
        is_sound: true,
    }
}

pub fn pgpass(text: &str) -> Parsed {
    let entry = |(start, line): (usize, &str)| {
        let password = line.splitn(5, ':').nth(4)?;
        let place = line.strip_suffix(password)?;
        Some(KeyValue {
            key: format!("{place}password"),
            value: password.replace("\\:", ":").replace("\\\\", "\\"),
            span: start + place.len()..start + line.len(),
        })
    };
    Parsed {
        entries: lines(text).filter_map(entry).collect(),
        is_sound: true,
    }
}

//! What `${…}` makes of a variable.

use std::rc::Rc;

use super::{Shell, expand::Fields, names::is_filled_by_shell};
use crate::{
    catalog::rules,
    read::reader::{Stream, World},
    syntax::{Parameter, Piece},
    text::{MAX_BYTES, SOME, UNKNOWN, Word, wildcard::matches_glob},
};

/// Patterns are tried at each position of a value, so a longer one counts as unknown.
const MAX_MATCHED: usize = 512;

impl Shell<'_, '_> {
    pub(super) fn parameter(
        &mut self,
        parameter: &Parameter,
        fields: &mut Fields,
        world: &Rc<World>,
        input: &Stream,
    ) {
        let Parameter {
            prefix,
            name,
            index,
            operator,
            operand,
            replacement,
            quoted,
        } = parameter;
        let mut expand = |pieces: &[Piece]| {
            self.deeper(|shell| shell.expand_pattern(pieces, world, input))
                .unwrap_or_default()
        };
        let index = index.as_ref().map(|index| expand(index).word);
        let (operand, replacement) = (expand(operand), expand(replacement).word);
        let is_number = |index: &&Word| !matches!(index.text.as_str(), "@" | "*");
        let offset = (*operator == ":").then_some(&operand.word);
        for number in index.iter().filter(is_number).chain(offset) {
            self.arithmetic(number, world);
        }
        let mut found = self.reader.find(name, world);
        if found.is_none() && !operator.ends_with(['-', '=']) {
            found = self.reader.presumed(name);
        }
        if *prefix == Some('!') {
            self.unmodelled("`${!…}`");
            let target = Word::joined(found.iter().flatten());
            let is_plain = index.is_none() && target.is_known();
            found = self.reader.find(&target.text, world).filter(|_| is_plain);
            if index.is_none() && operator.is_empty() && found.is_none() {
                found = Some(vec![Word::secret(&format!("{{!{name}}}"))]);
            }
        }
        let is_unset = found.is_none();
        let mut values = found.unwrap_or_else(|| vec![Word::unknown()]);
        let is_missing = is_unset
            || values.is_empty()
            || operator.starts_with(':') && values.iter().all(|value| value.text.is_empty());
        // Only these forms are followed exactly.
        let is_exact = prefix.is_none()
            && index.is_none()
            && name != "*"
            && match *operator {
                "" => true,
                ":-" | "-" | ":?" | "?" => {
                    values.iter().all(Word::is_fixed)
                        && (!is_missing
                            || operand.word.is_sure()
                                && (*quoted || is_one_word(&operand.word.text)))
                        && name != "@"
                }
                "#" | "##" | "%" | "%%" => {
                    operand.word.is_fixed()
                        && !operand.pattern.contains(['(', '[', '<', '|', '\\', SOME])
                        && (values.iter()).all(|it| !it.text.contains(SOME) && !it.origin.optional)
                }
                _ => false,
            };
        if is_filled_by_shell(name) && !name.ends_with("_VERSION") {
            self.unmodelled("a variable that the shell fills");
        }
        let is_position = |letter: char| letter.is_ascii_digit() || " -:".contains(letter);
        if *operator == ":" && !operand.word.text.chars().all(is_position) {
            self.unmodelled("a variable with a modifier of zsh");
        }
        if operator.ends_with('?') {
            self.reader.reveal(&operand.word.origin);
        }
        // A subscript that is not a known position may give any element.
        let is_list = matches!(name.as_str(), "@" | "*") || index.is_some();
        let position = index.and_then(|index| index.text.parse::<usize>().ok());
        match position.and_then(|position| values.get(position)) {
            Some(element) if !element.origin.listed => values = vec![element.clone()],
            _ if !is_list && !values.iter().any(|value| value.origin.listed) => values.truncate(1),
            _ => {}
        }
        match *operator {
            _ if *prefix == Some('#') => values = vec![Word::new(SOME)],
            ":-" | "-" | ":=" | "=" if is_missing => {
                if operator.ends_with('=') {
                    self.side_effects.push((name.clone(), operand.word.clone()));
                }
                values = vec![operand.word];
            }
            // The listing may be empty, and then the variable gets the operand.
            ":=" if values.iter().any(|value| value.origin.optional) => {
                self.side_effects
                    .push((name.clone(), Word::unknown().guessed()));
            }
            ":+" | "+" => values = vec![operand.word],
            "" | ":-" | "-" | ":=" | "=" | ":?" | "?" => {}
            "@" if operand.word.text == "P" => self
                .reader
                .hit(&rules::UNREADABLE_PROGRAM, "a prompt expansion"),
            ":" if is_list => {}
            _ => {
                for value in &mut values {
                    let known = value.is_known()
                        && operand.word.is_known()
                        && value.text.len() <= MAX_MATCHED;
                    let changed = known.then(|| {
                        transformed(&value.text, operator, &operand.pattern, &replacement.text)
                    });
                    value.text = changed.flatten().unwrap_or_else(|| UNKNOWN.into());
                    value.origin.add(&replacement.origin);
                }
            }
        }
        if values.is_empty() && !(is_list && is_exact) {
            values.push(Word::default());
        }
        for (position, value) in values.iter_mut().enumerate() {
            value.origin.guessed |= !is_exact && *prefix != Some('#');
            // As a guess, a blank value would hide from findings what it splits.
            match !quoted && fields.splits(value) {
                true if value.text.trim().is_empty() => {
                    self.unmodelled("a blank variable without quotes")
                }
                splits => value.origin.guessed |= splits,
            }
            if self.reader.is_tracing {
                self.reader.reveal(&value.origin);
            }
            if position > 0 {
                fields.next_element();
            }
            fields.value(value, *quoted);
        }
    }
}

/// Whether it makes no difference that the quotes within `${name:-…}` are not followed.
fn is_one_word(text: &str) -> bool {
    !text.is_empty()
        && !text.contains(|letter: char| letter.is_whitespace() || "*?[\\".contains(letter))
}

fn transformed(text: &str, operator: &str, pattern: &str, replacement: &str) -> Option<String> {
    let mut cuts = (0..=text.len()).filter_map(|at| text.split_at_checked(at));
    let starts = |(start, _): &(&str, &str)| matches_glob(pattern, start);
    let ends = |(_, end): &(&str, &str)| matches_glob(pattern, end);
    Some(match operator {
        "#" => cuts.find(starts).map_or(text, |(_, rest)| rest).to_owned(),
        "##" => cuts.rfind(starts).map_or(text, |(_, rest)| rest).to_owned(),
        "%" => cuts.rfind(ends).map_or(text, |(rest, _)| rest).to_owned(),
        "%%" => cuts.find(ends).map_or(text, |(rest, _)| rest).to_owned(),
        "/#" => cuts
            .rfind(starts)
            .map_or(text.to_owned(), |(_, rest)| format!("{replacement}{rest}")),
        "/%" => cuts
            .find(ends)
            .map_or(text.to_owned(), |(rest, _)| format!("{rest}{replacement}")),
        "/" | "//" if text.len() * replacement.len() < MAX_BYTES => {
            replaced(text, pattern, replacement, operator == "//")
        }
        "^^" => text.to_uppercase(),
        ",," => text.to_lowercase(),
        "^" | "," => {
            let (first, rest) = cuts.nth(1).unwrap_or_default();
            transformed(first, &operator.repeat(2), "", "")? + rest
        }
        ":" => {
            let mut numbers = pattern.splitn(2, ':');
            let (offset, length) = (numbers.next()?, numbers.next());
            let count = text.chars().count();
            let position = |text: &str, from: usize| match text.trim().parse::<isize>().ok()? {
                back @ ..0 => count.checked_add_signed(back),
                forward => from.checked_add_signed(forward),
            };
            let start = position(if offset.is_empty() { "0" } else { offset }, 0)?;
            let end = length.map_or(Some(count), |length| position(length, start))?;
            text.chars().take(end).skip(start).collect()
        }
        _ => return None,
    })
}

fn replaced(text: &str, pattern: &str, replacement: &str, all: bool) -> String {
    let (mut result, mut rest) = (String::new(), text);
    while let Some(first) = rest.chars().next() {
        let mut cuts = (1..=rest.len()).filter_map(|at| rest.split_at_checked(at));
        match cuts.rfind(|(start, _)| matches_glob(pattern, start)) {
            Some((_, after)) if !all => return result + replacement + after,
            Some((_, after)) => {
                result.push_str(replacement);
                rest = after;
            }
            None => {
                result.push(first);
                rest = rest.strip_prefix(first).unwrap_or_default();
            }
        }
    }
    result
}

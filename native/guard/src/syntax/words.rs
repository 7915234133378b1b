//! The inside of one word: quotes, escapes, parameters and substitutions.

use std::collections::HashMap;

use super::{
    parse::{Place, Reading},
    tree::{Parameter, Piece, Pieces},
};
use crate::text::{NUL, unescape, unescaped};

/// Longer ones come before those that they begin with.
const OPERATORS: [&str; 23] = [
    ":-", ":=", ":?", ":+", "##", "%%", "//", "/#", "/%", "^^", ",,", "-", "=", "?", "+", "#", "%",
    "/", "^", ",", "@", ":", "*",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Context {
    /// One word of a command. A bare space or operator in it shows that the parser was wrong.
    Word,
    /// Like a word, but it may hold anything: a pattern, or a regular expression.
    Loose,
    DoubleQuotes,
    /// Quotes are plain text here.
    Heredoc,
    /// Inside `${…}`, up to one of these characters.
    Braces {
        quoted: bool,
        ends: &'static str,
    },
}

pub(super) struct Cursor<'a> {
    text: &'a str,
    rest: &'a str,
    place: Place,
    /// Where the parser saw the substitution that starts at an offset end. It is checked before use.
    ends: &'a HashMap<usize, usize>,
}

fn push(pieces: &mut Pieces, text: &str, quoted: bool) {
    match (pieces.last_mut(), quoted) {
        (Some(Piece::Quoted(last)), true) | (Some(Piece::Bare(last)), false) => last.push_str(text),
        (_, true) => pieces.push(Piece::Quoted(text.to_owned())),
        (_, false) => pieces.push(Piece::Bare(text.to_owned())),
    }
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// Whether zsh takes what follows `$name` for a part of it: `$a[1]`, `$a:h`, `$10` or `$aé`.
fn goes_on_in_zsh(rest: &str) -> bool {
    let rest = rest.trim_start_matches("\\\n");
    let modifier = rest
        .strip_prefix(':')
        .map(|it| it.trim_start_matches("\\\n"));
    rest.starts_with(|next| next == '[' || is_in_name(next))
        || modifier.is_some_and(|it| it.starts_with(|next| "aAcefFghlpPqQrsStuwWx&".contains(next)))
}

/// Whether bash and zsh agree on each escape in `$'…'`. zsh drops the backslash of one that it does not know.
fn has_usual_escapes(text: &str) -> bool {
    let is_usual = |escape: &str| match escape.as_bytes() {
        [b'x' | b'u', one, two, ..] => one.is_ascii_hexdigit() && two.is_ascii_hexdigit(),
        [first, ..] => b"abefnrtv'\"01234567".contains(first),
        [] => false,
    };
    text.replace(r"\\", "_").split('\\').skip(1).all(is_usual)
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, place: Place, ends: &'a HashMap<usize, usize>) -> Self {
        Self {
            text,
            rest: text,
            place,
            ends,
        }
    }

    fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at_checked(bytes).unwrap_or((self.rest, ""));
        self.rest = rest;
        taken
    }

    fn take_letter(&mut self) -> &'a str {
        self.take(self.rest.chars().next().map_or(0, char::len_utf8))
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest
            .strip_prefix(prefix)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    /// Gives up on the rest of the word.
    fn fail(&mut self, reading: &mut Reading, message: &str) {
        reading.reject(message);
        self.rest = "";
    }

    pub fn pieces(&mut self, reading: &mut Reading, context: Context) -> Pieces {
        let quoted = matches!(
            context,
            Context::DoubleQuotes | Context::Heredoc | Context::Braces { quoted: true, .. }
        );
        let mut pieces = Vec::new();
        let mut parentheses = 0_usize;
        while let Some(letter) = self.rest.chars().next() {
            match (letter, context) {
                ('"', Context::DoubleQuotes) => break,
                (_, Context::Braces { ends, .. }) if ends.contains(letter) => break,
                ('\\', _) => self.escape(&mut pieces, context),
                ('$', _) => self.dollar(reading, &mut pieces, quoted),
                ('`', _) => {
                    pieces.extend(self.backticks(reading, quoted, context == Context::DoubleQuotes))
                }
                ('"', _) if context != Context::Heredoc => {
                    self.take(1);
                    let inner = self.pieces(reading, Context::DoubleQuotes);
                    // `""` is a word, while `"$@"` may be none.
                    pieces.extend(inner.is_empty().then(|| Piece::Quoted(String::new())));
                    pieces.extend(inner);
                    if !self.eat("\"") {
                        self.fail(reading, "a double quote is not closed");
                    }
                }
                ('\'', _) if !quoted => {
                    self.take(1);
                    match self.rest.find('\'') {
                        Some(end) => {
                            push(&mut pieces, self.take(end + 1).trim_end_matches('\''), true)
                        }
                        None => self.fail(reading, "a quote is not closed"),
                    }
                }
                ('=', Context::Word) if self.offset() == 0 && self.rest.starts_with("=(") => {
                    self.fail(reading, "zsh runs what is in `=(…)`")
                }
                ('<' | '>', _) if !quoted && self.rest.get(1..2) == Some("(") => {
                    let (body, is_input) = (self.substitution(reading), letter == '<');
                    pieces.extend(body.map(|body| Piece::Process { body, is_input }));
                }
                (' ' | '\t' | '\n' | ';' | '&' | '|' | '<' | '>', Context::Word)
                    if parentheses == 0 =>
                {
                    reading.reject("it is not clear where a word ends");
                    push(&mut pieces, self.take(1), false);
                }
                _ => {
                    parentheses = (parentheses + usize::from(letter == '('))
                        .saturating_sub(usize::from(letter == ')'));
                    push(&mut pieces, self.take_letter(), quoted);
                }
            }
        }
        pieces
    }

    fn escape(&mut self, pieces: &mut Pieces, context: Context) {
        self.take(1);
        let escapes = match context {
            Context::DoubleQuotes => self.rest.starts_with(['$', '`', '\\', '"']),
            Context::Heredoc => self.rest.starts_with(['$', '`', '\\']),
            _ => !self.rest.is_empty(),
        };
        if !self.eat("\n") {
            let text = if escapes { self.take_letter() } else { "\\" };
            push(pieces, text, true);
        }
    }

    fn dollar(&mut self, reading: &mut Reading, pieces: &mut Pieces, quoted: bool) {
        if let Some(inner) = self.arithmetic() {
            let start = self.offset().saturating_sub(inner.len() + 2);
            let place = self.place.shifted(start);
            let read = |reading: &mut Reading| {
                Cursor::new(inner, place, &HashMap::new()).pieces(reading, Context::Heredoc)
            };
            return pieces.extend(reading.deeper(read).map(Piece::Arithmetic));
        }
        if self.rest.starts_with("$(") {
            let body = self.substitution(reading);
            return pieces.extend(body.map(|body| Piece::Command { body, quoted }));
        }
        self.take(1);
        // The shell joins the lines first, so what follows could make a substitution of this.
        if self.rest.starts_with("\\\n") || self.rest.starts_with('[') {
            return self.fail(reading, "it is not clear what follows a `$`");
        }
        let after_flags = self.rest.trim_start_matches(['=', '~', '^', '+', '#']);
        if after_flags.len() < self.rest.len() && after_flags.starts_with(is_in_name) {
            match quoted {
                true => pieces.push(Piece::Rough("a variable with a flag of zsh")),
                false => reading.reject("a variable has a flag of zsh"),
            }
        }
        if self.eat("{") {
            let parameter = reading.deeper(|reading| self.braces(reading, quoted));
            match parameter.flatten().filter(|_| self.eat("}")) {
                Some(parameter) => pieces.push(Piece::Parameter(Box::new(parameter))),
                None => self.fail(reading, "a `${…}` cannot be read"),
            }
        } else if !quoted && self.eat("'") {
            let end = unescaped(self.rest).find(|(_, letter)| *letter == '\'');
            let written = self.take(end.map_or(self.rest.len(), |(at, _)| at));
            let decoded = unescape(written);
            if decoded.contains(NUL) || !has_usual_escapes(written) {
                pieces.push(Piece::Rough("an escape that shells read differently"));
            }
            push(pieces, decoded.split(NUL).next().unwrap_or_default(), true);
            if !self.eat("'") {
                self.fail(reading, "a quote is not closed");
            }
        } else if !quoted && self.rest.starts_with('"') {
            pieces.push(Piece::Rough("`$\"…\"`"));
        } else {
            self.bare_parameter(reading, pieces, quoted);
        }
    }

    /// What follows the `$` of `$name`.
    fn bare_parameter(&mut self, reading: &mut Reading, pieces: &mut Pieces, quoted: bool) {
        let name = self.name(false).to_owned();
        if name.is_empty() {
            return push(pieces, "$", quoted);
        }
        if (self.rest.strip_prefix("\\\n")).is_some_and(|next| next.starts_with(is_in_name)) {
            return self.fail(reading, "a line is continued within a name");
        }
        pieces.push(Piece::Parameter(Box::new(Parameter {
            name,
            quoted,
            ..Default::default()
        })));
        let construct = "a variable with a subscript or a modifier of zsh";
        pieces.extend(goes_on_in_zsh(self.rest).then_some(Piece::Rough(construct)));
    }

    /// The inside of `$((…))`. Text such as `$((a) | b)` is a command.
    fn arithmetic(&mut self) -> Option<&'a str> {
        if let Some(old_form) = self.rest.strip_prefix("$[") {
            let (inner, rest) = old_form.rsplit_once(']')?;
            self.rest = rest;
            return Some(inner);
        }
        let inner = self.rest.strip_prefix("$((")?;
        let mut depth = 1_usize;
        let end = inner.find(|letter| {
            depth = depth + usize::from(letter == '(') - usize::from(letter == ')');
            depth == 0
        })?;
        let (inner, after) = inner.split_at_checked(end)?;
        self.rest = after.strip_prefix("))")?;
        Some(inner)
    }

    fn name(&mut self, in_braces: bool) -> &'a str {
        let run_of = |fits: fn(char) -> bool| self.rest.chars().take_while(|it| fits(*it)).count();
        let length = match self.rest.chars().next() {
            Some('0'..='9') if in_braces => run_of(|digit| digit.is_ascii_digit()),
            Some('0'..='9' | '@' | '*' | '#' | '?' | '$' | '!' | '-') => 1,
            _ => run_of(crate::text::is_in_name),
        };
        self.take(length)
    }

    fn braces(&mut self, reading: &mut Reading, quoted: bool) -> Option<Parameter> {
        let prefixed = self.rest.starts_with(['#', '!']) && self.rest.get(1..2) != Some("}");
        let prefix = prefixed.then(|| self.take(1).chars().next()).flatten();
        let name = Some(self.name(true)).filter(|name| !name.is_empty())?;
        let mut parameter = Parameter {
            prefix,
            name: name.to_owned(),
            quoted,
            ..Parameter::default()
        };
        if self.eat("[") {
            let (quoted, ends) = (true, "]");
            parameter.index = Some(self.pieces(reading, Context::Braces { quoted, ends }));
            self.eat("]").then_some(())?;
        }
        if let Some(operator) = OPERATORS.into_iter().find(|operator| self.eat(operator)) {
            parameter.operator = operator;
            // Double quotes around the whole do not quote a pattern.
            let quoted = quoted && !operator.starts_with(['#', '%', '/']);
            let ends = if operator.starts_with('/') { "/}" } else { "}" };
            parameter.operand = self.pieces(reading, Context::Braces { quoted, ends });
            if self.eat("/") {
                parameter.replacement = self.pieces(reading, Context::Braces { quoted, ends: "}" });
            }
        }
        Some(parameter)
    }

    /// `$(…)` or `<(…)`. It ends at the first `)` up to which the parser reads it as a whole.
    fn substitution(&mut self, reading: &mut Reading) -> Option<Box<super::tree::Node>> {
        let start = self.offset();
        let hint = self.ends.get(&start).and_then(|end| end.checked_sub(start));
        let closings = self.rest.match_indices(')').map(|(at, _)| at + 1);
        for end in hint.into_iter().chain(closings) {
            if reading.is_exhausted() {
                break;
            }
            if let Some(text) = self.rest.get(..end)
                && let Some(body) = reading.substitution(text, self.place.shifted(start))
            {
                self.take(end);
                return Some(Box::new(body));
            }
        }
        self.fail(reading, "a substitution cannot be read");
        None
    }

    fn backticks(
        &mut self,
        reading: &mut Reading,
        quoted: bool,
        in_double_quotes: bool,
    ) -> Option<Piece> {
        let start = self.offset();
        let mut inner = String::new();
        self.take(1);
        while !self.eat("`") {
            if self.rest.is_empty() {
                self.fail(reading, "a backtick is not closed");
                return None;
            }
            if self.eat("\\")
                && !self.rest.starts_with(['$', '`', '\\'])
                && !(in_double_quotes && self.rest.starts_with('"'))
            {
                inner.push('\\');
            }
            inner.push_str(self.take_letter());
        }
        let place = Place::Within(self.place.span(start, self.offset()));
        reading.deeper(|reading| Piece::Command {
            body: Box::new(reading.script(&inner, place)),
            quoted,
        })
    }
}

//! Patterns of a command's arguments, as the rules and tables write them.
//!
//! | Token | Means |
//! |---|---|
//! | `get\|list` | the next operand is one of these; `*` matches any text, and for a risk case does not count |
//! | `...` | any number of operands |
//! | `$` | no further operand |
//! | `-f\|--force` | one of these options is given, anywhere; `--signal=kill` also matches its value |
//! | `!-n\|--dry-run`, `!word` | none of these options, or operands, is given |
//! | `+-a\|-b` | no option but these is given |

use super::{
    arguments::{Arguments, Flag, Operand},
    program::Forms,
};
use crate::text::{SOME, Word, wildcard};

/// A verb is looked for behind so many words that may be the values of options.
pub(crate) const MAX_SKIPPED: usize = 16;

/// Which way a doubt falls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reading {
    /// The pattern names a risk: it matches if the command could be meant that way.
    Wary,
    /// The pattern names something harmless: it matches only if the command must be meant that way.
    Strict,
}

/// If the pattern matches, how many operands it has gone past.
pub(crate) fn find(pattern: &str, arguments: &Arguments<'_>, reading: Reading) -> Option<usize> {
    let is_condition = |token: &&str| token.starts_with(['-', '!']) || token.starts_with("+-");
    let tokens = pattern.split_ascii_whitespace();
    // What a listing gives may be any number of words.
    let is_uncounted = |word: &Word| word.origin.optional || word.text.contains(SOME);
    if reading == Reading::Strict
        && arguments.operand_words().any(is_uncounted)
        && tokens.clone().any(|token| token == "$")
    {
        return None;
    }
    let left = positional(
        tokens.clone().filter(|token| !is_condition(token)),
        &arguments.operands,
        reading,
    )?;
    let held = tokens
        .filter(is_condition)
        .all(|token| holds(token, arguments, reading));
    held.then(|| arguments.operands.len() - left)
}

pub(crate) fn matches(pattern: &str, arguments: &Arguments<'_>, reading: Reading) -> bool {
    find(pattern, arguments, reading).is_some()
}

fn holds(token: &str, arguments: &Arguments<'_>, reading: Reading) -> bool {
    let wary = reading == Reading::Wary;
    let mut options = arguments.options.iter();
    if let Some(names) = token.strip_prefix('+') {
        return arguments.has_only(names);
    }
    match token.strip_prefix('!') {
        None => options.any(|flag| flag.is(token, wary)),
        Some(names) if names.starts_with('-') => {
            !options.any(|flag| flag.is(names, !wary) && !(wary && is_off(flag)))
        }
        Some(names) => !arguments.operands.iter().any(|it| is_one_of(it, names)),
    }
}

fn is_off(flag: &Flag<'_>) -> bool {
    flag.value
        .as_ref()
        .is_some_and(|value| matches!(&*value.text, "false" | "none" | "0"))
}

fn is_one_of(operand: &Operand<'_>, names: &str) -> bool {
    let text = operand.word.text.to_ascii_lowercase();
    let may_match = names.contains(&text) || names.contains('*') || names.contains('?');
    may_match && names.split('|').any(|name| wildcard::matches(name, &text))
}

/// How many operands are left after the tokens.
fn positional<'t>(
    mut tokens: impl Iterator<Item = &'t str> + Clone,
    operands: &[Operand<'_>],
    reading: Reading,
) -> Option<usize> {
    let rest = |tokens, skipped: usize| positional(tokens, operands.get(skipped..)?, reading);
    match tokens.next() {
        None => Some(operands.len()),
        Some("$") => operands.is_empty().then_some(0),
        Some("...") => (0..=operands.len()).find_map(|skipped| rest(tokens.clone(), skipped)),
        Some(names) => {
            for (position, operand) in operands.iter().enumerate().take(MAX_SKIPPED) {
                // Strictly read, a verb after an unknown option may be its value, and the next word the verb.
                let in_doubt = reading == Reading::Strict
                    && names != "*"
                    && (operand.doubtful && operands.len() > 1
                        || operand.follows_dashes
                        || !names.contains('*') && operand.word.text.contains(char::is_uppercase));
                let found = (!in_doubt && is_one_of(operand, names))
                    .then(|| rest(tokens.clone(), position + 1));
                if let Some(left) = found.flatten() {
                    return Some(left);
                }
                if reading == Reading::Strict || !operand.doubtful {
                    break;
                }
            }
            None
        }
    }
}

pub(crate) fn any(patterns: &[&str], arguments: &Arguments<'_>, reading: Reading) -> bool {
    patterns
        .iter()
        .any(|pattern| matches(pattern, arguments, reading))
}

/// The value of the first form that the command could have, and how many operands its pattern takes.
pub(crate) fn first<'f, T>(
    forms: &'f Forms<T>,
    arguments: &Arguments<'_>,
) -> Option<(usize, &'f T)> {
    forms
        .iter()
        .find_map(|(pattern, value)| Some((find(pattern, arguments, Reading::Wary)?, value)))
}

/// The first option that the pattern's `+` does not list, if the command would match without it.
pub(crate) fn stray_option<'a>(
    pattern: &str,
    arguments: &'a Arguments<'_>,
) -> Option<&'a Flag<'a>> {
    let (rest, listed) = pattern
        .rsplit_once('+')
        .filter(|(_, listed)| listed.starts_with('-'))?;
    let stray = arguments.other_than(listed)?;
    matches(rest, arguments, Reading::Strict).then_some(stray)
}

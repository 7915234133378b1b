//! Brace expansion.

use super::expand::{Atom, letters};
use crate::{
    syntax::Piece,
    text::{MAX_BYTES, MAX_WORDS},
};

/// Each word that the braces make, in order. `None` if that is past the limit.
pub(super) fn braces(atoms: Vec<Atom<'_>>) -> Option<Vec<Vec<Atom<'_>>>> {
    let (mut pending, mut done, mut work) = (vec![atoms], Vec::new(), 0);
    while let Some(word) = pending.pop() {
        let Some((open, close, choices)) = first_group(&word) else {
            done.push(word);
            continue;
        };
        work += choices.len() * word.len();
        if done.len() + pending.len() + choices.len() >= MAX_WORDS || work > 4 * MAX_BYTES {
            return None;
        }
        let (before, after) = (word.get(..open)?, word.get(close + 1..)?);
        let last_first = choices.iter().rev();
        pending.extend(last_first.map(|choice| [before, choice, after].concat()));
    }
    Some(done)
}

/// bash expands braces first, so `$a{b,c}` is `$ab $ac`.
pub(super) fn lengthens_name(word: &[Atom<'_>]) -> bool {
    word.windows(2).any(|pair| {
        matches!(pair, [Atom::Piece(Piece::Parameter(_)), Atom::Letter(next)] if next.is_alphanumeric() || *next == '_')
            || matches!(pair, [Atom::Letter('$'), _])
    })
}

/// zsh makes a range of any two characters, and also of what variables hold. `text` is `word` expanded.
pub(super) fn is_range_to_zsh(word: &[Atom<'_>], text: &str) -> bool {
    let is_range = |rest: &str| {
        rest.split_once('}')
            .is_some_and(|(inside, _)| inside.contains(".."))
    };
    word.iter().any(|atom| matches!(atom, Atom::Letter('{')))
        && text.split('{').skip(1).any(is_range)
}

/// The outermost of the first braces that expand: where they open and close, and their choices.
fn first_group<'a>(word: &[Atom<'a>]) -> Option<(usize, usize, Vec<Vec<Atom<'a>>>)> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    let mut found = None;
    for (at, atom) in word.iter().enumerate() {
        match atom {
            Atom::Letter('{') => open.push(vec![at]),
            Atom::Letter(',') => open.last_mut().into_iter().for_each(|marks| marks.push(at)),
            Atom::Letter('}') => {
                let Some(mut marks) = open.pop() else {
                    continue;
                };
                let start = *marks.first()?;
                marks.push(at);
                let expands = marks.len() > 2 || sequence(word.get(start + 1..at)?).is_some();
                if expands && found.as_ref().is_none_or(|(first, _)| start < *first) {
                    found = Some((start, marks));
                }
                if open.is_empty() && found.is_some() {
                    break;
                }
            }
            _ => {}
        }
    }
    let (start, marks) = found?;
    let pairs = marks.iter().zip(marks.iter().skip(1));
    let between = pairs.filter_map(|(from, to)| word.get(from + 1..*to));
    let choices = match between.collect::<Vec<_>>().as_slice() {
        [only] => sequence(only)?
            .take(MAX_WORDS)
            .map(|text| text.chars().map(Atom::Letter).collect())
            .collect(),
        several => several.iter().map(|choice| choice.to_vec()).collect(),
    };
    Some((start, *marks.last()?, choices))
}

/// `1..5`, `a..e` or `01..10..2`.
fn sequence(inside: &[Atom<'_>]) -> Option<impl Iterator<Item = String> + use<>> {
    let text = letters(inside.iter().take(64))?;
    let (from, rest) = text.split_once("..")?;
    let (to, step) = rest.split_once("..").unwrap_or((rest, "1"));
    let step = step.parse::<i64>().ok()?.unsigned_abs().max(1);
    let letter = |text: &str| match text.as_bytes() {
        [letter] if letter.is_ascii_alphabetic() => Some(i64::from(*letter)),
        _ => None,
    };
    let lettered = letter(from).zip(letter(to));
    let (first, last) = lettered.or_else(|| from.parse().ok().zip(to.parse().ok()))?;
    let width = if from.starts_with('0') { from.len() } else { 0 };
    Some((0..=first.abs_diff(last) / step).map(move |count| {
        let value =
            i128::from(first) + i128::from(count * step) * if first > last { -1 } else { 1 };
        match lettered.and_then(|_| u8::try_from(value).ok()) {
            Some(code) => char::from(code).to_string(),
            None => format!("{value:0width$}"),
        }
    }))
}

//! Finds the addresses, and the paths that exist, in running text.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use crate::{
    Links,
    reference::{POSITION, Position, Reference},
};

const MAX_PATH: usize = 1024;
/// How many spaces a path may have in it.
const MAX_SPACES: usize = 3;
const OPENERS: [char; 10] = ['(', '[', '{', '<', '"', '\'', '“', '‘', '«', '@'];
const CLOSERS: [char; 16] = [
    ')', ']', '}', '>', '"', '\'', '”', '’', '»', '.', ',', ';', ':', '!', '?', '…',
];

/// What may be a path within a word such as `--file=a.rs` or `a.rs:3:text`. The second is for scripts that put no
/// spaces between words.
static PIECES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let piece = |letters| {
        Regex::new(&format!(
            r"(?:/?(?-u:\b)[A-Za-z]:[/\\])?[{letters}./\\~@+%$-]+(?:{POSITION})?"
        ))
    };
    [r"\w", "0-9A-Za-z_"].into_iter().flat_map(piece).collect()
});

pub struct Mention {
    pub range: Range<usize>,
    pub target: String,
}

/// In order, and apart from each other.
pub fn mentions(text: &str, links: &Links) -> Vec<Mention> {
    let mut found: Vec<Mention> = Vec::new();
    let words = text.split_whitespace().flat_map(|word| {
        let has_address = word.contains("://");
        word.split(move |c| has_address && ends_address(c))
    });
    for word in words.filter(|word| may_be_path(word)) {
        let start = offset(text, word);
        if found.last().is_some_and(|last| last.range.end > start) {
            continue;
        }
        if word.contains("://") {
            found.extend(address(word, links).map(|url| mention(text, url, url.to_owned())));
            continue;
        }
        let file = |written: &str| Some(mention(text, written, links.mentioned(written)?));
        let rest = text
            .get(start..text.floor_char_boundary(start + MAX_PATH))
            .unwrap_or_default();
        // The longest wins: `docs/My Plan.md` is that file, even beside a folder `docs/My`.
        match spans(word, rest)
            .filter(|span| may_be_path(span))
            .filter_map(file)
            .last()
        {
            Some(whole) => found.push(whole),
            None => found.extend(pieces(word, file)),
        }
    }
    found
}

/// Inline code that is one path counts as it stands, be it `Makefile` or a name with spaces.
pub fn mentions_in_code(code: &str, links: &Links) -> Vec<Mention> {
    match Some(code)
        .filter(|code| code.len() <= MAX_PATH)
        .and_then(|code| links.mentioned(code))
    {
        Some(target) => vec![Mention {
            range: 0..code.len(),
            target,
        }],
        None => mentions(code, links),
    }
}

/// Punctuation that no space need follow: that of Chinese and Japanese, and typographic quotes.
fn ends_address(c: char) -> bool {
    let is_wide =
        matches!(c, '\u{3000}'..='\u{303f}' | '\u{fe10}'..='\u{fe6f}' | '\u{ff00}'..='\u{ff65}');
    (is_wide && !c.is_alphanumeric()) || "“”«»…—،؛؟।".contains(c)
}

/// A plain word is no path, even where a file has that name.
fn may_be_path(word: &str) -> bool {
    let marked = |pair: &[u8]| match pair {
        [b'/' | b'\\', _] | [_, b'/'] => true,
        [b'.', next] => next.is_ascii_alphanumeric() || !next.is_ascii(),
        [b':' | b'#', next] => next.is_ascii_digit() || *next == b'L',
        _ => false,
    };
    word.as_bytes().windows(2).any(marked) && (word.len() <= MAX_PATH || word.contains("://"))
}

/// `word` without the punctuation around it. Then, if it could be the start of a path with spaces, with more and more
/// of `rest`, which begins with it.
fn spans<'a>(word: &'a str, rest: &'a str) -> impl Iterator<Item = &'a str> {
    let goes_on =
        word.contains(['/', '\\']) && !word.ends_with(CLOSERS) && Position::split(word).0 == word;
    let longer = rest
        .split(' ')
        .skip(1)
        .take(if goes_on { MAX_SPACES } else { 0 })
        .filter(|next| may_be_path(next));
    let longer = longer.filter_map(move |last| rest.get(..offset(rest, last) + last.len()));
    [word]
        .into_iter()
        .chain(longer)
        .map(|span| span.trim_start_matches(OPENERS).trim_end_matches(CLOSERS))
}

fn pieces(word: &str, file: impl Fn(&str) -> Option<Mention>) -> Vec<Mention> {
    let inside = |pattern: &Regex| -> Vec<Mention> {
        let pieces = pattern
            .find_iter(word)
            .map(|piece| piece.as_str().trim_end_matches('.'));
        // What follows a bracket or a wildcard, as in `app/[id]/a.ts` or `*.env`, is only the end of a path.
        let whole = |piece: &&str| {
            !word
                .get(..offset(word, piece))
                .unwrap_or_default()
                .ends_with([']', ')', '}', '*'])
        };
        pieces
            .filter(|piece| may_be_path(piece))
            .filter(whole)
            .filter_map(&file)
            .collect()
    };
    let patterns = PIECES.iter().skip(usize::from(word.is_ascii()));
    patterns
        .map(inside)
        .find(|found| !found.is_empty())
        .unwrap_or_default()
}

/// The URL in `word`, if it is a web address or opens a file.
fn address<'a>(word: &'a str, links: &Links) -> Option<&'a str> {
    let (head, _) = word.split_once("://")?;
    let before = head.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    // After `<` it would have been an autolink, were it sound.
    let rest = word
        .strip_prefix(before)
        .filter(|_| !before.ends_with('<'))?;
    let mut url = rest.split(['<', '>', '"', '`']).next()?;
    let mut unopened = url
        .matches(')')
        .count()
        .saturating_sub(url.matches('(').count());
    while let Some(shorter) = url
        .strip_suffix(CLOSERS)
        .filter(|_| unopened > 0 || !url.ends_with(')'))
    {
        unopened -= usize::from(url.ends_with(')'));
        url = shorter;
    }
    match Reference::parse(url).ok()? {
        Reference::Web(_) => Some(url),
        Reference::File { .. } => links.resolve(url).is_ok().then_some(url),
    }
}

fn mention(text: &str, part: &str, target: String) -> Mention {
    let start = offset(text, part);
    Mention {
        range: start..start + part.len(),
        target,
    }
}

/// Where `part`, a slice of `text`, starts in it.
fn offset(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

//! Text, and what can be told from it alone. Nothing here looks at the disk or knows a program.

use std::{borrow::Cow, path::Path};

pub mod address;
mod escape;
mod limits;
mod mentions;
mod printf;
mod search;
pub(crate) mod sql;
pub(crate) mod wildcard;
mod word;

pub(crate) use escape::{NUL, decode_base64, next_unescaped, unescape, unescaped};
pub(crate) use limits::{MAX_BYTES, MAX_DEPTH, MAX_WORDS, within};
pub use mentions::{imports, mentions};
pub(crate) use printf::{echo, printed};
pub(crate) use search::{Dialect, Search, compile, named_by, type_globs};
pub(crate) use word::{Origin, SOME, UNKNOWN, Word, is_secret_name, shown, texts, words};

/// Whether `word` is one of the space-separated `words`.
pub(crate) fn among(word: &str, words: &str) -> bool {
    // Most words are in no list, which a search tells sooner than splitting does.
    words.contains(word) && words.split_ascii_whitespace().any(|one| one == word)
}

/// Whether `text` holds one of the space-separated `parts`.
pub(crate) fn holds_any(text: &str, parts: &str) -> bool {
    parts
        .split_ascii_whitespace()
        .any(|part| text.contains(part))
}

/// Whether this may stand in the name of a variable.
pub(crate) fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// The name and the value of `name=value`, or of a name alone.
pub(crate) fn name_and_value(text: &str) -> (&str, Option<&str>) {
    text.split_once('=')
        .map_or((text, None), |(name, value)| (name, Some(value)))
}

pub(crate) fn file_name(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// What follows the last `/` that is not at the end.
pub(crate) fn last_name(path: &str) -> &str {
    let path = path.trim_end_matches('/');
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

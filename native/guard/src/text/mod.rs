//! Text, and what can be told from it alone. Nothing here looks at the disk or knows a program.

pub mod address;
mod escape;
mod limits;
mod mentions;
mod printf;
mod search;
pub(crate) mod sql;
pub(crate) mod wildcard;
mod word;

pub(crate) use escape::{NUL, decode_base64, unescape, unescaped};
pub(crate) use limits::{MAX_BYTES, MAX_DEPTH, MAX_WORDS, within};
pub use mentions::{imports, mentions};
pub(crate) use printf::{echo, printed};
pub(crate) use search::{Dialect, Search, compile, named_by, type_globs};
pub(crate) use word::{Origin, SOME, UNKNOWN, Word, is_secret_name, shown};

/// Whether `word` is one of the space-separated `words`.
pub(crate) fn among(word: &str, words: &str) -> bool {
    // Most words are in no list, which a search tells sooner than splitting does.
    words.contains(word) && words.split_ascii_whitespace().any(|one| one == word)
}

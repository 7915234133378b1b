//! Which values are secret, and text without them.
//!
//! [`Secrets`] learns values from the environment and from files of `settings`, and follows those
//! `files`. A `scan` finds them in any text, with the `forms` that give a secret away by themselves.
//! Each becomes a [`Placeholder`], which `restore` turns back only where it came from.

mod command;
mod files;
mod forms;
mod found;
mod name;
mod placeholder;
mod restore;
mod scan;
mod secrets;
mod settings;
mod spellings;
mod stand_in;
mod stream;
mod value;

pub use found::Found;
pub use name::{is_secret_name, is_secret_variable};
pub use placeholder::{Placeholder, placeholders};
pub use restore::Misplaced;
pub use secrets::{Secrets, Setting, WITHHELD};
pub use settings::is_settings;
pub use stream::Stream;

/// Whether `word` is in a list that is written as one string. Such a list needs no relocation at start.
fn among(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|one| one == word)
}

/// The end of the run of fitting bytes that starts at `start`.
fn run_end(text: &[u8], start: usize, fits: impl Fn(u8) -> bool) -> usize {
    let rest = text.get(start..).unwrap_or_default();
    start + rest.iter().take_while(|byte| fits(**byte)).count()
}

/// `text` with each range replaced. The ranges are in order, and do not overlap.
fn spliced<T: AsRef<[u8]>>(
    text: &[u8],
    replacements: impl IntoIterator<Item = (std::ops::Range<usize>, T)>,
) -> Vec<u8> {
    let (mut result, mut done) = (Vec::with_capacity(text.len()), 0);
    for (range, replacement) in replacements {
        result.extend_from_slice(text.get(done..range.start).unwrap_or_default());
        result.extend_from_slice(replacement.as_ref());
        done = range.end;
    }
    result.extend_from_slice(text.get(done..).unwrap_or_default());
    result
}

fn into_text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

//! What stands for a secret: `HIDDEN-DB_PASSWORD-3fa9c1d2e4`. It needs no quoting in any file of
//! settings, in a URL or in a shell.

use std::{fs, io::Write, ops::Range, path::Path};

use sha2::{Digest, Sha256};

pub(crate) const START: &str = "HIDDEN-";
const TAG: usize = 10;
const LONGEST_NAME: usize = 48;

/// A placeholder in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placeholder {
    pub range: Range<usize>,
    /// The key of the value, or the kind of token.
    pub name: String,
    /// The same for the same bytes, and for no others.
    pub(crate) tag: Tag,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Tag(u64);

impl std::fmt::Display for Placeholder {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&spelled(&self.name, self.tag))
    }
}

pub(crate) fn spelled(key: &str, Tag(tag): Tag) -> String {
    format!("{START}{}-{tag:010x}", name_of(key))
}

/// The end of a key, in the letters that a placeholder may have.
pub(crate) fn name_of(key: &str) -> String {
    let is_foreign = |letter: char| letter == '.' || !u8::try_from(letter).is_ok_and(is_in_name);
    let parts = key.split(is_foreign).filter(|part| !part.is_empty());
    let name = parts.collect::<Vec<_>>().join(".");
    let end = name.get(name.len().saturating_sub(LONGEST_NAME)..);
    match end.unwrap_or_default().trim_matches(['.', '-']) {
        "" => "value".to_owned(),
        name => name.to_owned(),
    }
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.-".contains(&byte)
}

/// The placeholder that starts at `start`.
pub(crate) fn at(text: &[u8], start: usize) -> Option<Placeholder> {
    let rest = text.get(start..)?.strip_prefix(START.as_bytes())?;
    let name = rest.iter().take(LONGEST_NAME + 1);
    let name = name.take_while(|byte| is_in_name(**byte)).enumerate();
    let mut dashes = name.filter(|(index, byte)| **byte == b'-' && *index > 0);
    dashes.find_map(|(dash, _)| {
        let tag = rest.get(dash + 1..dash + 1 + TAG)?;
        let is_hex = |byte: &u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
        let tag = str::from_utf8(tag)
            .ok()
            .filter(|_| tag.iter().all(is_hex))?;
        Some(Placeholder {
            range: start..start + START.len() + dash + 1 + TAG,
            name: String::from_utf8_lossy(rest.get(..dash)?).into_owned(),
            tag: Tag(u64::from_str_radix(tag, 16).ok()?),
        })
    })
}

/// The placeholders in a text, whichever conversation made them.
pub fn placeholders(text: &[u8]) -> impl Iterator<Item = Placeholder> {
    let mut done = 0;
    memchr::memmem::find_iter(text, START).filter_map(move |start| {
        let found = at(text, start).filter(|_| start >= done)?;
        done = found.range.end;
        Some(found)
    })
}

/// Keeps a tag from confirming a guess at its value.
pub(crate) struct Salt([u8; 32]);

impl Salt {
    pub fn random() -> Option<Self> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes).ok()?;
        Some(Self(bytes))
    }

    /// The user's own, so that a resumed conversation's placeholders still fit their files.
    pub fn kept_in(data: &Path) -> Option<Self> {
        let file = data.join("placeholders.salt");
        let read = || fs::read(&file).ok()?.try_into().ok().map(Self);
        read().or_else(|| {
            let mut new = tempfile::NamedTempFile::new_in(data).ok()?;
            new.write_all(&Self::random()?.0).ok()?;
            drop(new.persist_noclobber(&file));
            read()
        })
    }

    pub fn tag(&self, value: &[u8]) -> Tag {
        let digest = Sha256::new().chain_update(self.0).chain_update(value);
        let bytes = digest.finalize().into_iter().take(TAG / 2);
        Tag(bytes.fold(0, |tag, byte| tag << 8 | u64::from(byte)))
    }
}

//! The way back. A placeholder becomes its value only in its own file, under its own key and within the
//! same value. So a mask never overwrites a secret, and never carries one to a new place.

use std::{ops::Range, path::Path};

use crate::{
    into_text,
    placeholder::{Placeholder, Tag, placeholders},
    settings::{Format, KeyValue},
    spliced,
};

/// A placeholder that cannot become its value where it stands. The message is for the model.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0} stands for a secret that Countersign hides from you. It becomes that secret again only in the file that it \
     came from, under the same key, with the rest of its value and its quotes unchanged. Leave it as it is and edit \
     around it. Elsewhere, refer to the variable or the file that holds the secret, or ask the user to fill it in."
)]
pub struct Misplaced(pub String);

impl From<&Placeholder> for Misplaced {
    fn from(placeholder: &Placeholder) -> Self {
        Self(placeholder.to_string())
    }
}

/// Where a placeholder stands.
#[derive(PartialEq, Eq)]
struct Place {
    /// `None` outside the values of settings, where the line serves as the key.
    key: Option<String>,
    /// The rest of the value or the line, without other placeholders.
    before: Vec<u8>,
    after: Vec<u8>,
}

struct Marked<'a> {
    text: &'a str,
    entries: Vec<KeyValue>,
}

impl<'a> Marked<'a> {
    fn new(text: &'a str, format: Option<Format>) -> Self {
        let entries = format
            .map(|format| format.parse(text).entries)
            .unwrap_or_default();
        Self { text, entries }
    }

    fn entry(&self, range: &Range<usize>) -> Option<&KeyValue> {
        let index = self
            .entries
            .partition_point(|entry| entry.span.end < range.end);
        self.entries
            .get(index)
            .filter(|entry| entry.span.start <= range.start)
    }

    fn place(&self, range: &Range<usize>) -> Place {
        let entry = self.entry(range);
        let span = entry.map_or(0..self.text.len(), |entry| entry.span.clone());
        let before = self.text.get(span.start..range.start).unwrap_or_default();
        let after = self.text.get(range.end..span.end).unwrap_or_default();
        // A value of many lines is a file of its own.
        let before = before.rsplit('\n').next().unwrap_or_default().trim_start();
        let after = after.split('\n').next().unwrap_or_default().trim_end();
        let blanked = |text: &str| {
            spliced(
                text.as_bytes(),
                placeholders(text.as_bytes()).map(|it| (it.range, "\0")),
            )
        };
        Place {
            key: entry.map(|entry| entry.key.clone()),
            before: blanked(before),
            after: blanked(after),
        }
    }

    /// Other quotes give other meanings to `$`, `#` and the backslash.
    fn quote(&self, range: &Range<usize>) -> Option<char> {
        let before = self.text.get(..self.entry(range)?.span.start)?;
        before
            .chars()
            .next_back()
            .filter(|it| ['"', '\''].contains(it))
    }
}

/// A secret of the file as it is now.
pub(crate) struct Own {
    pub range: Range<usize>,
    pub placeholder: String,
}

/// `proposed` with the secrets of `current`. `was_under` says whether a tag stood for an earlier
/// value of a key of this file.
pub(crate) fn restore(
    path: &Path,
    current: &str,
    secrets: &[Own],
    proposed: &str,
    was_under: impl Fn(Tag, &str) -> bool,
) -> Result<String, Misplaced> {
    let format = Format::of(path, current).filter(|_| !secrets.is_empty());
    let masks = secrets
        .iter()
        .map(|own| (own.range.clone(), &own.placeholder));
    let masked = into_text(spliced(current.as_bytes(), masks));
    let (real, masked, new) = (
        Marked::new(current, format),
        Marked::new(&masked, format),
        Marked::new(proposed, format),
    );
    // One that the file itself holds is only text.
    let is_mask = |placeholder: &Placeholder| !current.contains(&placeholder.to_string());
    let marks = placeholders(masked.text.as_bytes()).filter(is_mask);
    let mut unused: Vec<_> = marks
        .zip(secrets)
        .map(|(mark, own)| (masked.place(&mark.range), mark, own))
        .collect();

    let (mut values, mut kept, mut last_in_a_line) = (Vec::new(), Vec::new(), 0);
    for placeholder in placeholders(proposed.as_bytes()).filter(is_mask) {
        let place = new.place(&placeholder.range);
        let is_earlier = place
            .key
            .as_ref()
            .is_some_and(|key| was_under(placeholder.tag, key));
        let same = unused
            .iter()
            .position(|(at, mark, _)| *at == place && mark.tag == placeholder.tag);
        let rotated = || {
            unused
                .iter()
                .position(|(at, ..)| *at == place && is_earlier)
        };
        let (_, mark, own) = unused.remove(same.or_else(rotated).ok_or(&placeholder)?);
        let value = current.get(own.range.clone()).ok_or(&placeholder)?;
        let is_word = value.starts_with(char::is_alphabetic)
            && value
                .chars()
                .all(|it| it.is_alphanumeric() || "-_".contains(it));
        // Lines that look alike are told apart by their order.
        let is_in_order = place.key.is_some()
            || std::mem::replace(&mut last_in_a_line, own.range.start) <= own.range.start;
        if !is_in_order || !is_word && masked.quote(&mark.range) != new.quote(&placeholder.range) {
            return Err((&placeholder).into());
        }
        kept.extend(
            real.entry(&own.range)
                .filter(|it| !it.value.contains('\n'))
                .map(|entry| (entry, placeholder.clone())),
        );
        values.push((placeholder.range, value));
    }
    let restored = into_text(spliced(proposed.as_bytes(), values));
    let entries = Marked::new(&restored, format).entries;
    let is_lost = |old: &KeyValue| {
        !entries
            .iter()
            .any(|it| it.key == old.key && it.value == old.value)
    };
    match kept.iter().find(|(old, _)| is_lost(old)) {
        Some((_, placeholder)) => Err(placeholder.into()),
        None => Ok(restored),
    }
}

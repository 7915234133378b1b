//! What a confined command finds in place of a file that holds secrets.

use std::ops::Range;

use crate::{
    name::Naming,
    scan::Hit,
    settings::{Format, KeyValue},
    value,
};

/// One value to replace.
pub(crate) struct Cover {
    pub range: Range<usize>,
    pub key: String,
    /// It is a number, in a format whose strings need quotes.
    pub needs_quotes: bool,
}

/// The secrets of `text`, and every other value that is not plainly harmless, in order.
/// `None` if a part of it is not understood.
pub(crate) fn covers(text: &str, format: Format, hits: &[Hit]) -> Option<Vec<Cover>> {
    let parsed = Some(format.parse(text)).filter(|parsed| parsed.is_sound)?;
    let cover = |range, key: &str| Cover {
        range,
        key: key.to_owned(),
        needs_quotes: false,
    };
    let mut covers: Vec<_> = hits
        .iter()
        .map(|hit| cover(hit.range.clone(), &hit.key))
        .collect();
    let mut done = 0;
    for entry in &parsed.entries {
        covers.extend(odd_words(text, done..entry.span.start).map(|word| cover(word, "comment")));
        done = entry.span.end;
        if is_harmless(text, entry, hits) {
            continue;
        }
        if let Some(parts) = odd_parts_of_url(text, entry) {
            covers.extend(parts.into_iter().map(|part| cover(part, &entry.key)));
        } else {
            let is_quoted = text
                .get(..entry.span.start)
                .is_some_and(|it| it.ends_with(['"', '\'']));
            let written = text.get(entry.span.clone())?;
            let start = entry.span.end - written.trim_start().len();
            covers.push(Cover {
                needs_quotes: matches!(format, Format::Json | Format::Toml) && !is_quoted,
                ..cover(start..entry.span.end, &entry.key)
            });
        }
    }
    covers.extend(odd_words(text, done..text.len()).map(|word| cover(word, "comment")));
    covers.sort_by_key(|cover| {
        (
            cover.range.start,
            usize::MAX - cover.range.end,
            !cover.needs_quotes,
        )
    });
    covers.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps {
            kept.range.end = kept.range.end.max(next.range.end);
        }
        overlaps
    });
    Some(covers)
}

/// Whether the value can stay, but for its hits.
fn is_harmless(text: &str, entry: &KeyValue, hits: &[Hit]) -> bool {
    let KeyValue { key, value, span } = entry;
    let naming = Naming::of(key);
    if value.is_empty()
        || value::is_stand_in(value) && (naming >= Naming::Secret && !value.contains(":-"))
    {
        return true;
    }
    let inside = hits
        .iter()
        .filter(|hit| span.start <= hit.range.start && hit.range.end <= span.end);
    let inside = inside.map(|hit| (hit.range.start - span.start..hit.range.end - span.start, ""));
    let written = text.get(span.clone()).unwrap_or_default();
    let rest = crate::into_text(crate::spliced(written.as_bytes(), inside));
    // A short password in a URL is no hit.
    let user = rest
        .split_once("://")
        .and_then(|(_, rest)| rest.split('/').next()?.rsplit_once('@'));
    let password = user.and_then(|(user, _)| user.split_once(':'));
    let has_password = password.is_some_and(|(user, it)| user != it && !value::is_stand_in(it));
    // Under a key such as `STRIPE_KEY`, a long word is no plain setting.
    let is_long_word = rest.len() >= 16 && !rest.contains(['/', ' ', '.']);
    let is_named = naming >= Naming::Secret || naming == Naming::Hint && is_long_word;
    !is_named && !has_password && value::is_plainly_harmless(&rest)
}

/// An address stays one, since programs parse it at their start. `None` for another value.
fn odd_parts_of_url(text: &str, entry: &KeyValue) -> Option<Vec<Range<usize>>> {
    let (scheme, rest) = text.get(entry.span.clone())?.split_once("://")?;
    if Naming::of(&entry.key) >= Naming::Secret || !value::is_plainly_harmless(scheme) {
        return None;
    }
    let mut start = entry.span.end - rest.len();
    let user = rest
        .split('/')
        .next()?
        .rsplit_once('@')
        .and_then(|(user, _)| user.split_once(':'));
    let password = user.filter(|(user, it)| user != it && !value::is_stand_in(it));
    let password =
        password.map(|(user, it)| start + user.len() + 1..start + user.len() + 1 + it.len());
    let mut parts = Vec::from_iter(password);
    for part in rest.split(['/', ':', '@', '?', '&', '=', ';', '.', ',']) {
        if !value::is_plainly_harmless(part) {
            parts.push(start..start + part.len());
        }
        start += part.len() + 1;
    }
    Some(parts)
}

/// The words of the comments in `range` that could be a secret.
fn odd_words(text: &str, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let between = text.get(range.clone()).unwrap_or_default();
    let (mut start, mut is_comment) = (range.start, false);
    between
        .split_inclusive(char::is_whitespace)
        .filter_map(move |spaced| {
            let at = start;
            start += spaced.len();
            let mark = ["#", ";", "// ", "/*", "<!--"]
                .into_iter()
                .find(|mark| spaced.starts_with(mark));
            let skipped = mark.map_or(0, str::len);
            let word = spaced.get(skipped..)?.trim_end();
            let is_odd = (is_comment || mark.is_some())
                && !word.contains(['=', '>'])
                && !value::is_plainly_harmless(word);
            is_comment = (is_comment || mark.is_some()) && !spaced.ends_with('\n');
            is_odd.then_some(at + skipped..at + skipped + word.len())
        })
}

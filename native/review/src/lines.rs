//! Diffs and merges by line, on raw bytes, so that every encoding and line ending survives them.

use std::{hash::Hash, ops::Range};

use similar::{Algorithm, DiffTag, capture_diff_slices};

pub(crate) const UTF8_MARK: &[u8] = b"\xEF\xBB\xBF";
pub(crate) const UTF16_LITTLE_MARK: &[u8] = b"\xFF\xFE";
pub(crate) const UTF16_BIG_MARK: &[u8] = b"\xFE\xFF";
/// A NUL among this many first bytes makes a file binary.
pub(crate) const SNIFFED: usize = 8192;

/// The lines `old` give way to the lines `new`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Splice {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Has no deadline: the ids of hunks depend on the same input giving the same result.
pub(crate) fn splices<T: Hash + Ord>(old: &[T], new: &[T]) -> Vec<Splice> {
    let mut result: Vec<Splice> = Vec::new();
    let (mut from, mut to) = (0, 0);
    for operation in capture_diff_slices(Algorithm::Myers, old, new) {
        let (old, new) = (
            from..from + operation.old_range().len(),
            to..to + operation.new_range().len(),
        );
        (from, to) = (old.end, new.end);
        match result.last_mut() {
            _ if operation.tag() == DiffTag::Equal => {}
            Some(last) if last.old.end == old.start => (last.old.end, last.new.end) = (from, to),
            _ => result.push(Splice { old, new }),
        }
    }
    result
}

pub(crate) fn part<T>(items: &[T], range: Range<usize>) -> &[T] {
    items.get(range).unwrap_or_default()
}

pub(crate) fn is_binary(bytes: &[u8]) -> bool {
    newline(bytes) == b"\n" && bytes.iter().take(SNIFFED).any(|&byte| byte == 0)
}

/// How a line feed is spelled in this content.
fn newline(bytes: &[u8]) -> &'static [u8] {
    match bytes.get(..2) {
        Some(UTF16_LITTLE_MARK) => b"\n\0",
        Some(UTF16_BIG_MARK) => b"\0\n",
        _ => b"\n",
    }
}

/// Each line with its ending.
pub(crate) fn split(bytes: &[u8]) -> Vec<&[u8]> {
    let newline = newline(bytes);
    let units = bytes.chunks(newline.len()).zip(1..);
    let ends = units
        .filter(|(unit, _)| *unit == newline)
        .map(|(_, count)| count * newline.len());
    let mut start = 0;
    let lines = ends
        .chain([bytes.len()])
        .map(|end| part(bytes, std::mem::replace(&mut start, end)..end));
    lines.filter(|line| !line.is_empty()).collect()
}

/// `base` with the edits of both sides, unless they overlap. Unlike git, this lets edits to
/// neighbouring lines pass: a user's next edit is often right beside the agent's.
pub(crate) fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let versions = [base, ours, theirs];
    let mut spellings = versions
        .iter()
        .filter(|version| !version.is_empty())
        .map(|version| newline(version));
    let newline = spellings.next().unwrap_or(b"\n");
    if spellings.any(|other| other != newline) || versions.into_iter().any(is_binary) {
        return None;
    }
    let [base, ours, theirs] = versions.map(split);
    let mut edits = Vec::new();
    for side in [&ours, &theirs] {
        edits.extend(
            splices(&base, side)
                .into_iter()
                .map(|splice| (splice.old, part(side, splice.new))),
        );
    }
    edits.sort_by_key(|(old, _)| (old.start, old.end));
    edits.dedup();
    let mut merged: Vec<&[u8]> = Vec::new();
    let mut previous: Option<&(Range<usize>, &[&[u8]])> = None;
    for edit @ (old, new) in &edits {
        let position = previous.map_or(0, |(earlier, _)| earlier.end);
        // Where neighbours bring in the same line, one side has already done part of the other's edit.
        let is_ambiguous = |(earlier, lines): &(Range<usize>, &[&[u8]])| {
            earlier == old
                || [lines.first(), lines.last()]
                    .into_iter()
                    .flatten()
                    .any(|line| new.contains(line))
        };
        if old.start < position || (old.start == position && previous.is_some_and(is_ambiguous)) {
            return None;
        }
        merged.extend(part(&base, position..old.start).iter().chain(*new));
        previous = Some(edit);
    }
    merged.extend(part(
        &base,
        previous.map_or(0, |(last, _)| last.end)..base.len(),
    ));
    // A last line without its ending must not be glued to one that the other side added.
    merged
        .iter()
        .rev()
        .skip(1)
        .all(|line| line.ends_with(newline))
        .then(|| merged.concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(base: &str, ours: &str, theirs: &str, expected: Option<&str>) {
        for (ours, theirs) in [(ours, theirs), (theirs, ours)] {
            let merged = merge(base.as_bytes(), ours.as_bytes(), theirs.as_bytes());
            assert_eq!(
                merged
                    .map(|bytes| String::from_utf8(bytes).unwrap())
                    .as_deref(),
                expected
            );
        }
    }

    #[test]
    fn merges_edits_that_do_not_overlap() {
        check("a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n", Some("A\nb\nC\n"));
        check("a\r\nb\n", "A\r\nb\n", "a\r\nB\n", Some("A\r\nB\n"));
        check("a\nb\n", "a\n", "a\nb\nc\n", Some("a\nc\n"));
        check("a\nb\nc\n", "A\nb\nC\n", "A\nb\nc\n", Some("A\nb\nC\n"));
    }

    #[test]
    fn refuses_what_would_need_a_guess() {
        check("a\n", "b\n", "c\n", None);
        check("a\n", "a\nb\n", "a\nc\n", None);
        check("a\nb\nc\n", "", "a\nb\nx\nc\n", None);
        check("a\nb\n", "a", "a\nb\nc\n", None);
        check("a\nc\n", "a\nb\nc\n", "a\nb\nC\n", None);
        check("a\n\0\nc\n", "A\n\0\nc\n", "a\n\0\nC\n", None);
    }

    #[test]
    fn splits_utf16_only_at_whole_line_feeds() {
        let wide = |text: &str| {
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect::<Vec<_>>()
        };
        assert_eq!(split(&wide("\u{a0a}\u{100}\nb")).len(), 2);
        assert_eq!(
            merge(&wide("a\nb\n"), &wide("A\nb\n"), &wide("a\nB\n")),
            Some(wide("A\nB\n"))
        );
        assert_eq!(merge(b"a\nb\n", &wide("a\nb\n"), b"a\nB\n"), None);
    }
}

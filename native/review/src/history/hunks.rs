//! The hunks of one run: how they are shown, and the file without some of them.

use std::{collections::BTreeSet, io};

use countersign_protocol::Hunk;
use countersign_store::State;

use super::Run;
use crate::{
    MAX_TEXT,
    lines::{self, Splice, UTF8_MARK, UTF16_BIG_MARK, UTF16_LITTLE_MARK, part},
    shelf::Shelf,
};

/// Lines of context. Changes that lie no further apart than this are one hunk.
const CONTEXT: usize = 3;

pub(super) struct Diff {
    before: Vec<u8>,
    after: Vec<u8>,
    hunks: Vec<Splice>,
}

impl Diff {
    /// None unless each side is text or absent.
    pub fn of(shelf: &Shelf, run: &Run) -> io::Result<Option<Self>> {
        let (Some(before), Some(after)) = (text(shelf, run.before())?, text(shelf, run.after())?)
        else {
            return Ok(None);
        };
        let mut hunks = lines::splices(&lines::split(&before), &lines::split(&after));
        hunks.dedup_by(|next, hunk| {
            let is_near = next.old.start - hunk.old.end <= CONTEXT;
            if is_near {
                (hunk.old.end, hunk.new.end) = (next.old.end, next.new.end);
            }
            is_near
        });
        Ok(Some(Self {
            before,
            after,
            hunks,
        }))
    }

    pub fn count(&self) -> usize {
        self.hunks.len()
    }

    /// Numbered from `first_id`.
    pub fn shown(&self, first_id: usize, is_undone: impl Fn(usize) -> bool) -> Vec<Hunk> {
        let (before, after) = (lines::split(&self.before), lines::split(&self.after));
        let hunk = |(index, Splice { old, new }): (usize, &Splice)| {
            let (above, below) = (
                old.start.min(CONTEXT),
                (before.len() - old.end).min(CONTEXT),
            );
            Hunk {
                id: first_id + index,
                before_line: old.start - above + 1,
                after_line: new.start - above + 1,
                before: readable(
                    &self.before,
                    &part(&before, old.start - above..old.end + below).concat(),
                ),
                after: readable(
                    &self.after,
                    &part(&after, new.start - above..new.end + below).concat(),
                ),
                undone: is_undone(index),
            }
        };
        self.hunks.iter().enumerate().map(hunk).collect()
    }

    /// The content after the run, but with these hunks as they were before it.
    pub fn without(&self, undone: &BTreeSet<usize>) -> Vec<u8> {
        let (before, after) = (lines::split(&self.before), lines::split(&self.after));
        let mut content = Vec::new();
        let mut position = 0;
        for Splice { old, new } in undone.iter().filter_map(|index| self.hunks.get(*index)) {
            content.extend(
                part(&after, position..new.start)
                    .iter()
                    .chain(part(&before, old.clone()))
                    .copied()
                    .flatten(),
            );
            position = new.end;
        }
        content.extend(part(&after, position..after.len()).concat());
        content
    }
}

/// The content of a text file, and nothing for an absent one.
pub(super) fn text(shelf: &Shelf, state: &State) -> io::Result<Option<Vec<u8>>> {
    match state.hash() {
        Some(hash) if state.kept_bytes() <= MAX_TEXT => {
            Ok(Some(shelf.read(hash)?).filter(|b| !lines::is_binary(b)))
        }
        _ => Ok((*state == State::Absent).then(Vec::new)),
    }
}

/// Some lines of `file`, with LF endings. What is not UTF-8 is shown as Latin-1.
fn readable(file: &[u8], lines: &[u8]) -> String {
    let wide = |unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(
            &lines
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(unit)
                .collect::<Vec<_>>(),
        )
    };
    let text = match file.get(..2) {
        Some(UTF16_LITTLE_MARK) => wide(u16::from_le_bytes),
        Some(UTF16_BIG_MARK) => wide(u16::from_be_bytes),
        _ => {
            let lines = lines.strip_prefix(UTF8_MARK).unwrap_or(lines);
            str::from_utf8(lines).map_or_else(
                |_| lines.iter().copied().map(char::from).collect(),
                str::to_owned,
            )
        }
    };
    text.strip_prefix('\u{feff}')
        .unwrap_or(&text)
        .replace("\r\n", "\n")
}

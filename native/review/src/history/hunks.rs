//! The hunks of one run: how they are shown, and the file without some of them.

use std::{collections::BTreeSet, io};

use countersign_protocol::{Extent, Hunk, Lines};
use countersign_store::{Recorded, State, StoreError};

use super::Run;
use crate::{
    MAX_TEXT,
    checkpoint::Context,
    lines::{self, Splice, UTF8_MARK, UTF16_BIG_MARK, UTF16_LITTLE_MARK, part},
    shelf::Shelf,
};

/// Lines of context. Changes that lie no further apart than this are one hunk.
const CONTEXT: usize = 3;

#[derive(Default)]
pub(super) struct Diff {
    before: Vec<u8>,
    after: Vec<u8>,
    /// Each run of changed lines.
    edits: Vec<Splice>,
    hunks: Vec<Splice>,
}

impl Diff {
    /// None unless each side is text or absent. A move changes no line.
    pub fn of(shelf: &Shelf, run: &Run) -> io::Result<Option<Self>> {
        if run.first.step.partner.is_some() {
            return Ok(Some(Self::default()));
        }
        Self::between(shelf, run.before(), run.after())
    }

    pub fn between(shelf: &Shelf, before: &State, after: &State) -> io::Result<Option<Self>> {
        let (Some(before), Some(after)) = (text(shelf, before)?, text(shelf, after)?) else {
            return Ok(None);
        };
        let edits = lines::splices(&lines::split(&before), &lines::split(&after));
        let mut hunks = edits.clone();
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
            edits,
            hunks,
        }))
    }

    pub fn count(&self) -> usize {
        self.hunks.len()
    }

    /// How many lines the hunks add and remove, but for these.
    pub fn lines(&self, undone: &BTreeSet<usize>) -> Lines {
        let mut lines = Lines::default();
        for edit in &self.edits {
            let hunk = self
                .hunks
                .partition_point(|hunk| hunk.old.end < edit.old.start);
            if !undone.contains(&hunk) {
                lines.added += edit.new.len();
                lines.removed += edit.old.len();
            }
        }
        lines
    }

    /// The hunks that touch the same lines as an edit of `other`, which starts from the same content.
    pub fn clashing_with(&self, other: &Self) -> Vec<Hunk> {
        let clashes = |hunk: &Hunk| {
            self.hunks.get(hunk.id).is_some_and(|ours| {
                let meets = |theirs: &Splice| {
                    theirs.old.start <= ours.old.end && ours.old.start <= theirs.old.end
                };
                other.edits.iter().any(meets)
            })
        };
        self.shown(0, |_| false)
            .into_iter()
            .filter(clashes)
            .collect()
    }

    /// Which hunks of the run are undone, also through a review in which its steps made another diff.
    pub fn undone(&self, context: &Context, run: &Run) -> Result<BTreeSet<usize>, StoreError> {
        let mut undone = BTreeSet::new();
        if !run.is_cut() {
            return Ok(undone);
        }
        let recorded = context.store.undone_hunks(run.first.id, run.last.id)?;
        for of_one_diff in
            recorded.chunk_by(|one, next| (one.first, one.last) == (next.first, next.last))
        {
            let hunks = of_one_diff.iter().map(|one| one.hunk).collect();
            let Some(ends) = of_one_diff.first() else {
                continue;
            };
            if (ends.first, ends.last) == (run.first.id, run.last.id) {
                undone.extend(hunks);
            } else if let Ok(Some(other)) = Self::between(&context.shelf, &ends.before, &ends.after)
            {
                let rest = other.without(&hunks);
                undone.extend((0..self.count()).filter(|index| {
                    let reverted = self.without(&BTreeSet::from([*index]));
                    holds(&rest, &self.after, &reverted)
                        && !holds(&other.after, &self.after, &reverted)
                }));
            }
        }
        Ok(undone)
    }

    /// The steps of the run whose work is in the hunk `index`, and how much of each the `undone` hunks hold.
    pub fn cut_by<'a>(
        &self,
        shelf: &Shelf,
        run: &Run<'a>,
        index: usize,
        undone: &BTreeSet<usize>,
    ) -> Vec<(&'a Recorded, Extent)> {
        let (rest, without_it) = (self.without(undone), self.without(&BTreeSet::from([index])));
        let (removed, added) = self.changed_lines(self.hunks.get(index));
        let cut = |one: &&'a Recorded| {
            let step = Self::between(shelf, &one.step.before, &one.step.after).ok()??;
            let (its_removed, its_added) = step.changed_lines(None);
            let shares_lines = !removed.is_disjoint(&its_removed) || !added.is_disjoint(&its_added);
            let is_gone = holds(&rest, &step.after, &step.before);
            (shares_lines && !holds(&without_it, &step.before, &step.after))
                .then_some((*one, if is_gone { Extent::All } else { Extent::Part }))
        };
        let cut: Vec<_> = run.steps.iter().filter_map(cut).collect();
        if cut.is_empty() {
            run.steps.iter().map(|one| (*one, Extent::Part)).collect()
        } else {
            cut
        }
    }

    /// The lines that one hunk, or all of them, remove and add.
    fn changed_lines(&self, hunk: Option<&Splice>) -> (BTreeSet<&[u8]>, BTreeSet<&[u8]>) {
        let (before, after) = (lines::split(&self.before), lines::split(&self.after));
        let (mut removed, mut added) = (BTreeSet::new(), BTreeSet::new());
        for Splice { old, new } in &self.edits {
            if hunk.is_none_or(|hunk| (hunk.old.start..=hunk.old.end).contains(&old.start)) {
                removed.extend(part(&before, old.clone()));
                added.extend(part(&after, new.clone()));
            }
        }
        (removed, added)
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

/// Whether `content` already has the edit from `old` to `new`.
fn holds(content: &[u8], old: &[u8], new: &[u8]) -> bool {
    lines::merge(old, content, new).is_some_and(|merged| merged == content)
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

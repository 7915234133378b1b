//! Every line that a text has had over some steps, each with the edit that brought it and the edit that
//! removed it. Hunks, and the text with any of its edits undone, are read off that.

use std::{collections::BTreeSet, io, mem, ops::Range};

use countersign_protocol::{Hunk, Lines};
use countersign_store::{Part, State};

use crate::{
    MAX_TEXT,
    copy_store::CopyStore,
    lines::{self, Splice, UTF8_MARK, UTF16_BIG_MARK, UTF16_LITTLE_MARK, part},
};

/// Lines of context. Changes that lie no further apart than this are one hunk.
const CONTEXT: usize = 3;

/// One run of changed lines: which of the steps made it, and which of that step's edits it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Edit {
    pub step: usize,
    pub number: usize,
}

#[derive(Clone)]
struct Line {
    bytes: Range<usize>,
    added: Option<Edit>,
    removed: Option<Edit>,
}

/// Changed lines that lie close together.
pub(super) struct Region {
    lines: Range<usize>,
    /// Its place in the first text.
    pub old: Range<usize>,
    /// Where it starts in the last.
    new_start: usize,
}

pub(super) struct Weave {
    bytes: Vec<u8>,
    lines: Vec<Line>,
    /// How many edits each step has.
    pub edits: Vec<usize>,
    pub regions: Vec<Region>,
    /// How the first text and the last begin, which tells their encodings.
    marks: [Vec<u8>; 2],
}

impl Weave {
    /// Each step leads from one state to the next. None unless each is text or absent.
    pub fn of<'a>(
        copy_store: &CopyStore,
        mut states: impl Iterator<Item = &'a State>,
    ) -> io::Result<Option<Self>> {
        let Some(mut latest) = states
            .next()
            .map(|state| text(copy_store, state))
            .transpose()?
            .flatten()
        else {
            return Ok(None);
        };
        let mut weave = Self {
            bytes: Vec::new(),
            lines: Vec::new(),
            edits: Vec::new(),
            regions: Vec::new(),
            marks: Default::default(),
        };
        weave.lines = Vec::from_iter(
            lines::split(&latest)
                .into_iter()
                .map(|line| weave.line(line, None)),
        );
        let mark = |text: &[u8]| part(text, 0..2).to_vec();
        let first_mark = mark(&latest);
        for state in states {
            let Some(next) = text(copy_store, state)? else {
                return Ok(None);
            };
            weave.add_step(&latest, &next);
            latest = next;
        }
        weave.marks = [first_mark, mark(&latest)];
        weave.find_regions();
        Ok(Some(weave))
    }

    fn line(&mut self, bytes: &[u8], added: Option<Edit>) -> Line {
        let start = self.bytes.len();
        self.bytes.extend(bytes);
        Line {
            bytes: start..self.bytes.len(),
            added,
            removed: None,
        }
    }

    fn add_step(&mut self, before: &[u8], after: &[u8]) {
        let after = lines::split(after);
        let splices = lines::splices(&lines::split(before), &after);
        let (mut earlier, mut position) = (mem::take(&mut self.lines).into_iter(), 0);
        for (number, Splice { old, new }) in splices.iter().enumerate() {
            let edit = Some(Edit {
                step: self.edits.len(),
                number,
            });
            while position < old.end
                && let Some(mut line) = earlier.next()
            {
                if line.removed.is_none() {
                    line.removed = edit.filter(|_| position >= old.start);
                    position += 1;
                }
                self.lines.push(line);
            }
            for bytes in part(&after, new.clone()) {
                let line = self.line(bytes, edit);
                self.lines.push(line);
            }
        }
        self.lines.extend(earlier);
        self.edits.push(splices.len());
    }

    fn find_regions(&mut self) {
        let (mut old, mut new) = (0, 0);
        for (index, line) in self.lines.iter().enumerate() {
            let old_end = old + usize::from(line.added.is_none());
            match self.regions.last_mut() {
                _ if line.added.is_none() && line.removed.is_none() => {}
                Some(last) if index - last.lines.end <= CONTEXT => {
                    (last.lines.end, last.old.end) = (index + 1, old_end)
                }
                _ => self.regions.push(Region {
                    lines: index..index + 1,
                    old: old..old_end,
                    new_start: new,
                }),
            }
            (old, new) = (old_end, new + usize::from(line.removed.is_none()));
        }
    }

    /// The first lines of the last text.
    pub fn beginning(&self) -> Vec<&[u8]> {
        let lines = self
            .lines
            .iter()
            .filter(|line| line.removed.is_none())
            .take(5);
        lines
            .map(|line| part(&self.bytes, line.bytes.clone()))
            .collect()
    }

    pub fn edits_in(&self, region: &Region) -> BTreeSet<Edit> {
        let lines = part(&self.lines, region.lines.clone()).iter();
        lines
            .flat_map(|line| [line.added, line.removed])
            .flatten()
            .collect()
    }

    /// Those of these lines that are there while the edits that are `undone` are.
    fn present(&self, range: Range<usize>, undone: &dyn Fn(Edit) -> bool) -> Vec<&[u8]> {
        let is_there =
            |line: &&Line| !line.added.is_some_and(undone) && line.removed.is_none_or(undone);
        let lines = part(&self.lines, range).iter().filter(is_there);
        lines
            .map(|line| part(&self.bytes, line.bytes.clone()))
            .collect()
    }

    /// The text with this part of each step undone. None if an edit would stay without one that it builds on.
    pub fn text(&self, undone: &[&Part]) -> Option<Vec<u8>> {
        let undone = among(undone);
        let hangs = |line: &Line| {
            line.added.is_some_and(&undone) && line.removed.is_some_and(|edit| !undone(edit))
        };
        (!self.lines.iter().any(hangs)).then(|| self.present(0..self.lines.len(), &undone).concat())
    }

    /// How many lines are added and removed by what is not undone.
    pub fn count(&self, undone: &[&Part]) -> Lines {
        let (mut count, undone) = (Lines::default(), among(undone));
        if self.edits.len() == 1 {
            let stands = |edit: Option<Edit>| usize::from(edit.is_some_and(|edit| !undone(edit)));
            for line in &self.lines {
                count.added += stands(line.added);
                count.removed += stands(line.removed);
            }
            return count;
        }
        // A later step may have put back lines that an earlier one removed.
        for Region { lines, .. } in &self.regions {
            let (first, now) = (
                self.present(lines.clone(), &|_| true),
                self.present(lines.clone(), &undone),
            );
            for Splice { old, new } in lines::splices(&first, &now) {
                count.added += new.len();
                count.removed += old.len();
            }
        }
        count
    }

    /// Each region has its id, counted from `first_id`, also one that is not shown since it ends as it began.
    pub fn hunks(&self, first_id: usize, undone: &[&Part]) -> Vec<Hunk> {
        let (undone, [first_mark, last_mark]) = (among(undone), &self.marks);
        let hunk = |(region, id): (&Region, usize)| {
            let above = region.lines.start.min(CONTEXT);
            let lines =
                region.lines.start - above..(region.lines.end + CONTEXT).min(self.lines.len());
            let text = |undone: &dyn Fn(Edit) -> bool| self.present(lines.clone(), undone).concat();
            let is_undone = self.edits_in(region).into_iter().all(&undone);
            let (before, after) = (text(&|_| true), text(&|edit| !is_undone && undone(edit)));
            (before != after).then(|| Hunk {
                id,
                before_line: region.old.start - above + 1,
                after_line: region.new_start - above + 1,
                before: readable(first_mark, &before),
                after: readable(last_mark, &after),
                undone: is_undone,
            })
        };
        self.regions
            .iter()
            .zip(first_id..)
            .filter_map(hunk)
            .collect()
    }

    /// The hunks that touch the same lines as one of `other`, which starts from the same text.
    pub fn clashing_with(&self, other: &Self) -> Vec<Hunk> {
        let mut hunks = self.hunks(0, &[]);
        hunks.retain(|hunk| {
            let ours = self.regions.get(hunk.id);
            ours.is_some_and(|ours| other.regions.iter().any(|theirs| theirs.meets(&ours.old)))
        });
        hunks
    }
}

impl Region {
    /// Whether it touches these lines of the first text.
    pub fn meets(&self, old: &Range<usize>) -> bool {
        self.old.start <= old.end && old.start <= self.old.end
    }
}

fn among<'a>(undone: &'a [&Part]) -> impl Fn(Edit) -> bool + 'a {
    |edit| {
        undone
            .get(edit.step)
            .is_some_and(|part| part.has(edit.number))
    }
}

/// The content of a text file, and nothing for an absent one.
pub(super) fn text(copy_store: &CopyStore, state: &State) -> io::Result<Option<Vec<u8>>> {
    match state.hash() {
        Some(hash) if state.kept_bytes() <= MAX_TEXT => {
            Ok(Some(copy_store.read(hash)?).filter(|b| !lines::is_binary(b)))
        }
        _ => Ok((*state == State::Absent).then(Vec::new)),
    }
}

/// Some lines of a file that begins with `mark`, with LF endings. What is not UTF-8 is shown as Latin-1.
fn readable(mark: &[u8], lines: &[u8]) -> String {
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
    let text = match mark.get(..2) {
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

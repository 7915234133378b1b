//! The review of some changes, file by file.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use countersign_protocol::{Change, ChangeKind, Extent, Lines, Moved, Review, ReviewFile};
use countersign_store::{Label, Recorded, Selection, State};

use super::{Run, by_path, displayable, hunks::Diff, is_shown, reversal::extent};
use crate::{CheckpointError, Checkpoints, checkpoint::Context};

/// The most bytes of hunks in one review, which has to fit in a host message.
const MOST_SHOWN: usize = 12 << 20;
/// The most that a change may have, to be told with its line counts and with its hunks.
const MOST_COUNTED_FILES: usize = 50;
const MOST_COUNTED_BYTES: u64 = 1 << 20;
const MOST_INLINE: usize = 8 << 10;
/// For more paths than this, all steps are read at once.
const FEW_PATHS: usize = 100;

impl Checkpoints {
    /// Each file that was changed, or those of `paths` if there are any. What others wrote between the
    /// changes is not in the hunks. An `outline` has none.
    pub fn review(
        &self,
        selection: &Selection,
        paths: &[PathBuf],
        outline: bool,
    ) -> Result<Review, CheckpointError> {
        let context = &self.context;
        let steps = if paths.is_empty() {
            context.steps(selection)?
        } else {
            context.steps_at(selection, paths)?
        };
        let (files, ignored) = context.review_files(&steps, (!outline).then_some(MOST_SHOWN))?;
        Ok(Review {
            files,
            ignored,
            paths: paths
                .iter()
                .map(|path| displayable(&context.project.root.join(path)))
                .collect(),
            outline,
            ..Review::default()
        })
    }

    /// Marks what the changes `shown` did to a file, or without them what all of the selection did.
    pub fn mark_reviewed(
        &self,
        selection: &Selection,
        path: &Path,
        shown: Option<&[u64]>,
        reviewed: bool,
    ) -> Result<(), CheckpointError> {
        let context = &self.context;
        let mut steps = context.steps_at(selection, &[path.to_owned()])?;
        steps.retain(|one| !reviewed || shown.is_none_or(|shown| shown.contains(&one.change)));
        let mut ids: Vec<_> = steps.iter().map(|one| one.id).collect();
        for one in &steps {
            if let Some(partner) = &one.step.partner {
                let halves = context.store.steps_at(
                    &context.project.root,
                    &Selection::Change(one.change),
                    partner,
                )?;
                ids.extend(halves.iter().map(|half| half.id));
            }
        }
        Ok(context.store.mark_reviewed(&ids, reviewed)?)
    }

    /// For an edit whose diff the user approved on a card. The file's other changes stay unreviewed.
    pub fn mark_change_reviewed(&self, change: u64) -> Result<(), CheckpointError> {
        let steps = self.context.steps(&Selection::Change(change))?;
        let ids: Vec<_> = steps.iter().map(|recorded| recorded.id).collect();
        Ok(self.context.store.mark_reviewed(&ids, true)?)
    }

    /// The changes of these calls, as they were told when they were made, and those of the calls that
    /// were killed within `span`, whose ids nobody knows. Oldest first.
    pub fn changes_of_calls(
        &self,
        calls: &[&str],
        span: (&str, &str),
    ) -> Result<Vec<Change>, CheckpointError> {
        let context = &self.context;
        let found = context
            .store
            .changes_of_calls(&context.project.root, calls, span)?;
        found
            .iter()
            .map(|(id, label)| context.change(*id, label))
            .collect()
    }
}

impl Context {
    pub fn change(&self, id: u64, label: &Label) -> Result<Change, CheckpointError> {
        let mut steps = self.steps(&Selection::Change(id))?;
        let filled = steps
            .iter()
            .filter_map(|one| one.step.path.parent())
            .collect();
        let paths = |ignored| {
            let steps = steps.iter().map(|one| &one.step);
            let shown = steps.filter(|step| step.ignored == ignored && is_shown(step, &filled));
            let paths: BTreeSet<_> = shown.map(|step| displayable(&step.path)).collect();
            paths.into_iter().collect()
        };
        let mut change = Change {
            id,
            paths: paths(false),
            ignored: paths(true),
            moves: steps.iter().filter_map(moved).collect(),
            turn: label.turn.unwrap_or_default(),
            call: label.call.clone(),
            unattributed: label.doubt,
            ..Change::default()
        };
        steps.retain(|one| !one.step.ignored);
        let bytes = steps
            .iter()
            .map(|one| one.step.before.kept_bytes() + one.step.after.kept_bytes());
        if steps.len() <= MOST_COUNTED_FILES && bytes.sum::<u64>() <= MOST_COUNTED_BYTES {
            for one in &mut steps {
                (one.undone, one.cut) = (false, Extent::Nothing);
            }
            let (files, _) = self.review_files(&steps, Some(MOST_INLINE))?;
            change.lines = Some(Lines {
                added: files.iter().map(|file| file.lines.added).sum(),
                removed: files.iter().map(|file| file.lines.removed).sum(),
            });
            if let (Ok([file]), [path]) = (<[_; 1]>::try_from(files), &change.paths[..])
                && !(self.is_credential)(path)
            {
                change.hunks = file.hunks;
            }
        }
        Ok(change)
    }

    pub(super) fn steps(&self, selection: &Selection) -> Result<Vec<Recorded>, CheckpointError> {
        Ok(self.store.steps(&self.project.root, selection)?)
    }

    /// `paths` are as a message has them.
    fn steps_at(
        &self,
        selection: &Selection,
        paths: &[PathBuf],
    ) -> Result<Vec<Recorded>, CheckpointError> {
        let root = &self.project.root;
        let paths: BTreeSet<_> = paths.iter().map(|path| root.join(path)).collect();
        let is_lossy =
            |path: &PathBuf| path.to_string_lossy().contains(char::REPLACEMENT_CHARACTER);
        if paths.len() > FEW_PATHS || paths.iter().any(is_lossy) {
            let mut steps = self.steps(selection)?;
            steps.retain(|one| paths.contains(&displayable(&one.step.path)));
            return Ok(steps);
        }
        let mut steps = Vec::new();
        for path in &paths {
            steps.extend(self.store.steps_at(root, selection, path)?);
        }
        Ok(steps)
    }

    /// The files to review, and those that git ignores. `room` is for the hunks; without it there are none.
    fn review_files(
        &self,
        steps: &[Recorded],
        mut room: Option<usize>,
    ) -> Result<(Vec<ReviewFile>, Vec<ReviewFile>), CheckpointError> {
        let filled = steps
            .iter()
            .filter_map(|one| one.step.path.parent())
            .collect();
        let (mut files, mut ignored) = (Vec::new(), Vec::new());
        for (path, steps) in by_path(steps) {
            if steps.iter().any(|one| is_shown(&one.step, &filled)) {
                let is_ignored = steps.iter().all(|one| one.step.ignored);
                let list = if is_ignored { &mut ignored } else { &mut files };
                list.extend(self.review_file(path, &steps, room.as_mut())?);
            }
        }
        Ok((files, ignored))
    }

    fn review_file(
        &self,
        path: &Path,
        steps: &[&Recorded],
        room: Option<&mut usize>,
    ) -> Result<Option<ReviewFile>, CheckpointError> {
        let runs: Vec<_> = Run::all(steps)
            .filter(|run| run.before() != run.after())
            .collect();
        let (Some(first), Some(last)) = (runs.first(), runs.last()) else {
            return Ok(None);
        };
        let partner = first.first.step.partner.as_deref().map(displayable);
        let moved_from = partner.clone().filter(|_| *first.before() == State::Absent);
        let moved_to = partner.filter(|_| runs.len() == 1 && *first.after() == State::Absent);
        let (mut hunks, mut remarks, mut lines) = (Vec::new(), Vec::new(), Lines::default());
        for run in &runs {
            if let Some(partner) = &run.first.step.partner {
                let way = if *run.after() == State::Absent {
                    "to"
                } else {
                    "from"
                };
                let name = partner.strip_prefix(&self.project.root).unwrap_or(partner);
                remarks.push(format!("Moved {way} {}.", name.display()));
                continue;
            }
            let diff = Diff::of(&self.shelf, run);
            if let Ok(Some(diff)) = &diff {
                let undone = if run.first.undone {
                    (0..diff.count()).collect()
                } else {
                    diff.undone(self, run)?
                };
                let Lines { added, removed } = diff.lines(&undone);
                (lines.added, lines.removed) = (lines.added + added, lines.removed + removed);
                if room.is_some() {
                    hunks.extend(diff.shown(hunks.len(), |index| undone.contains(&index)));
                }
            }
            match diff {
                Ok(diff) => remarks.extend(remark(run, diff.as_ref())),
                Err(error) => remarks.push(format!("There is no diff: {error}.")),
            }
        }
        if let Some(room) = room {
            let size = hunks
                .iter()
                .map(|hunk| hunk.before.len() + hunk.after.len())
                .sum();
            match room.checked_sub(size) {
                Some(rest) => *room = rest,
                None => {
                    hunks.clear();
                    remarks.push("Too much changed to show this diff.".to_owned());
                }
            }
        }
        if hunks.iter().any(|hunk| hunk.before == hunk.after) {
            remarks.push("The line endings or the encoding changed.".to_owned());
        }
        if !self.project.contains(path) {
            remarks.push("It is outside the project, so it cannot be undone.".to_owned());
        }
        remarks.dedup();
        let extent = extent(runs.iter().flat_map(|run| run.steps).copied());
        let changes: BTreeSet<_> = steps.iter().map(|recorded| recorded.change).collect();
        Ok(Some(ReviewFile {
            path: displayable(path),
            kind: match (first.before(), last.after()) {
                (_, State::Absent) => ChangeKind::Deleted,
                (State::Absent | State::Uncovered, _) => ChangeKind::Created,
                _ => ChangeKind::Modified,
            },
            moved_from,
            moved_to,
            reviewed: steps.iter().all(|recorded| recorded.reviewed),
            undone: extent == Extent::All,
            partly_undone: extent == Extent::Part,
            changes: changes.into_iter().collect(),
            lines,
            hunks,
            summary: (!remarks.is_empty()).then(|| remarks.join(" ")),
        }))
    }
}

fn moved(Recorded { step, .. }: &Recorded) -> Option<Moved> {
    let from = step.partner.as_ref()?;
    (step.before == State::Absent).then(|| Moved {
        from: displayable(from),
        to: displayable(&step.path),
    })
}

/// What the run did that its hunks do not show.
fn remark(run: &Run, diff: Option<&Diff>) -> Vec<String> {
    let mut remarks = Vec::new();
    let mut same_content = false;
    match (run.before(), run.after()) {
        (State::Uncovered, State::Absent) => {
            return vec!["No copy was kept, so it cannot be undone.".to_owned()];
        }
        (State::Uncovered, _) => {
            return vec![
                "It was moved here from a place that checkpoints do not cover, so undo leaves it."
                    .to_owned(),
            ];
        }
        (
            State::File {
                mode: old, content, ..
            },
            State::File {
                mode: new,
                content: other,
                ..
            },
        ) => {
            same_content = content == other;
            remarks
                .extend((old != new).then(|| format!("The mode changed from {old:o} to {new:o}.")));
        }
        (State::Folder { mode: old }, State::Folder { mode: new }) => {
            return vec![format!(
                "The folder's mode changed from {old:o} to {new:o}."
            )];
        }
        _ => {}
    }
    if !same_content && diff.is_none_or(|diff| diff.count() == 0) {
        remarks.push(match (described(run.before()), described(run.after())) {
            (Some(before), Some(after)) => format!("Was {before}; is now {after}."),
            (before, after) => format!(
                "There is no text diff of {}.",
                before.or(after).unwrap_or_default()
            ),
        });
    }
    if !run.is_reversible() {
        remarks.push("No copy was kept, so it cannot be undone.".to_owned());
    }
    remarks
}

fn described(state: &State) -> Option<String> {
    Some(match state {
        State::Absent => return None,
        State::File { size: 0, .. } => "an empty file".to_owned(),
        State::File { size, .. } => format!("a file of {size} bytes"),
        State::Link { target } => format!("a link to {}", target.display()),
        State::Folder { .. } => "a folder".to_owned(),
        State::Uncovered => "a special file".to_owned(),
    })
}

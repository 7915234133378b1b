//! A turn's review, and what is left to review.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use countersign_protocol::{ChangeKind, ReviewFile};
use countersign_store::{Content, Recorded, Selection, State, timestamp};

use super::{Run, by_path, displayable, hunks::Diff, joined, listed};
use crate::{CheckpointError, Checkpoints, MAX_TEXT};

/// The most bytes of hunks in one review, which has to fit in a host message.
const MOST_SHOWN: usize = 12 << 20;

impl Checkpoints {
    /// Each file that the turn changed. What others wrote between its calls is not in the hunks.
    pub fn review(&self, turn: u64) -> Result<Vec<ReviewFile>, CheckpointError> {
        let steps = self.steps(Selection::Turn(turn))?;
        let shown: BTreeSet<_> = listed(steps.iter().map(|recorded| &recorded.step))
            .into_iter()
            .collect();
        let mut room = MOST_SHOWN;
        let paths = by_path(&steps)
            .into_iter()
            .filter(|(path, _)| shown.contains(&displayable(path)));
        paths
            .filter_map(|(path, steps)| self.review_file(path, &steps, &mut room).transpose())
            .collect()
    }

    pub fn mark_reviewed(
        &self,
        turn: u64,
        path: &Path,
        reviewed: bool,
    ) -> Result<(), CheckpointError> {
        let path = self.context.project.root.join(path);
        let steps = self.steps(Selection::Turn(turn))?;
        let ids: Vec<_> = steps
            .iter()
            .filter(|one| displayable(&one.step.path) == path)
            .map(|one| one.id)
            .collect();
        Ok(self.context.store.mark_reviewed(&ids, reviewed)?)
    }

    /// For an edit whose diff the user approved on a card. The file's other changes stay unreviewed.
    pub fn mark_change_reviewed(&self, change: u64) -> Result<(), CheckpointError> {
        let ids: Vec<_> = self
            .steps(Selection::Change(change))?
            .iter()
            .map(|recorded| recorded.id)
            .collect();
        Ok(self.context.store.mark_reviewed(&ids, true)?)
    }

    /// The project's files with changes that nobody has reviewed or undone: this conversation's, and
    /// those of earlier ones since `HEAD` last moved.
    pub fn unreviewed(&self) -> Result<Vec<PathBuf>, CheckpointError> {
        let project = &self.context.project;
        let moved = fs::metadata(project.key.join("logs/HEAD")).and_then(|found| found.modified());
        let since = moved.map_or(0, timestamp).min(self.opened);
        let recent = self
            .steps(Selection::Unreviewed)?
            .into_iter()
            .map(|one| one.step)
            .filter(|s| s.seen >= since);
        let mut steps = joined(recent.collect());
        let is_file = |state: &State| !matches!(state, State::Absent | State::Folder { .. });
        steps.retain(|step| {
            (is_file(&step.before) || is_file(&step.after)) && project.contains(&step.path)
        });
        Ok(listed(&steps))
    }

    pub(super) fn steps(&self, selection: Selection) -> Result<Vec<Recorded>, CheckpointError> {
        Ok(self
            .context
            .store
            .steps(&self.context.project.root, selection)?)
    }

    fn review_file(
        &self,
        path: &Path,
        steps: &[&Recorded],
        room: &mut usize,
    ) -> Result<Option<ReviewFile>, CheckpointError> {
        let runs: Vec<_> = Run::all(steps)
            .filter(|run| run.before() != run.after())
            .collect();
        let (Some(first), Some(last)) = (runs.first(), runs.last()) else {
            return Ok(None);
        };
        let (mut hunks, mut remarks) = (Vec::new(), Vec::new());
        for run in &runs {
            let diff = Diff::of(&self.context.shelf, run);
            if let Ok(Some(diff)) = &diff {
                let undone = self.context.store.undone_hunks(run.first.id, run.last.id)?;
                hunks.extend(diff.shown(hunks.len(), |index| {
                    run.first.undone || undone.contains(&index)
                }));
            }
            match diff {
                Ok(diff) => remarks.extend(remark(run, diff.as_ref())),
                Err(error) => remarks.push(format!("There is no diff: {error}.")),
            }
        }
        let size: usize = hunks
            .iter()
            .map(|hunk| hunk.before.len() + hunk.after.len())
            .sum();
        if size > *room {
            hunks.clear();
            remarks.push("The turn changed too much to show this diff.".to_owned());
        }
        *room = room.checked_sub(size).unwrap_or(*room);
        if hunks.iter().any(|hunk| hunk.before == hunk.after) {
            remarks.push("The line endings or the encoding changed.".to_owned());
        }
        if !self.context.project.contains(path) {
            remarks.push("It is outside the project, so it cannot be undone.".to_owned());
        }
        remarks.dedup();
        Ok(Some(ReviewFile {
            path: displayable(path),
            kind: match (first.before(), last.after()) {
                (_, State::Absent) => ChangeKind::Deleted,
                (State::Absent | State::Uncovered, _) => ChangeKind::Created,
                _ => ChangeKind::Modified,
            },
            reviewed: steps.iter().all(|recorded| recorded.reviewed),
            undone: runs.iter().all(|run| run.first.undone),
            changes: steps
                .iter()
                .map(|recorded| recorded.change)
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
            hunks,
            summary: (!remarks.is_empty()).then(|| remarks.join(" ")),
        }))
    }
}

/// What the run did that its hunks do not show.
fn remark(run: &Run, diff: Option<&Diff>) -> Vec<String> {
    let mut remarks = Vec::new();
    let mut same_content = false;
    match (run.before(), run.after()) {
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
        State::File {
            size,
            content: Content::Kept(_),
            ..
        } if *size <= MAX_TEXT => format!("a file of {size} bytes"),
        State::File { size, .. } => format!("a large or unreadable file of {size} bytes"),
        State::Link { target } => format!("a link to {}", target.display()),
        State::Folder { .. } => "a folder".to_owned(),
        State::Uncovered => "a special file".to_owned(),
    })
}

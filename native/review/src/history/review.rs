//! The review of some changes, file by file.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use countersign_protocol::{ChangeKind, Extent, Lines, Review, ReviewFile};
use countersign_store::{GitStep, Recorded, Selection, State};

use super::{
    displayable,
    generated::is_generated,
    is_shown,
    run::{Run, by_file, ends_of_move, is_reversible},
    tally::extent,
    weave::Weave,
};
use crate::{CheckpointError, Checkpoints, checkpoint::Context};

/// The most bytes of hunks in one review, which has to fit in a host message.
const MOST_SHOWN: usize = 12 << 20;
/// For more paths than this, all steps are read at once.
const FEW_PATHS: usize = 100;

/// How much is worked out of each file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    Names,
    Lines,
    Hunks,
}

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
        let detail = if outline {
            Detail::Lines
        } else {
            Detail::Hunks
        };
        let (files, ignored) = context.review_files(&steps, detail)?;
        let mut paths: BTreeSet<_> = paths
            .iter()
            .map(|path| displayable(&context.project.root.join(path)))
            .collect();
        if !paths.is_empty() {
            paths.extend(steps.iter().map(|one| displayable(&one.step.path)));
        }
        Ok(Review {
            files,
            ignored,
            paths: paths.into_iter().collect(),
            outline,
            ..Review::default()
        })
    }

    /// Marks what these changes did to a file, under any of its names.
    pub fn mark_reviewed(
        &self,
        selection: &Selection,
        path: &Path,
        reviewed: bool,
    ) -> Result<(), CheckpointError> {
        let context = &self.context;
        let steps = context.steps_at(selection, &[path.to_owned()])?;
        let (files, path) = (by_file(&steps), context.project.root.join(path));
        let by_latest_name = files.iter().find(|(name, _)| displayable(name) == path);
        let ids: Vec<_> = match by_latest_name {
            Some((_, steps)) => steps.iter().map(|one| one.id).collect(),
            None => steps.iter().map(|one| one.id).collect(),
        };
        Ok(context.store.mark_reviewed(&ids, reviewed)?)
    }

    /// For an edit whose diff the user approved on a card. The file's other changes stay unreviewed.
    pub fn mark_change_reviewed(&self, change: u64) -> Result<(), CheckpointError> {
        let steps = self.context.steps(&Selection::Change(change))?;
        let ids: Vec<_> = steps.iter().map(|recorded| recorded.id).collect();
        Ok(self.context.store.mark_reviewed(&ids, true)?)
    }
}

impl Context {
    pub(super) fn steps(&self, selection: &Selection) -> Result<Vec<Recorded>, CheckpointError> {
        self.migrate_hunks()?;
        Ok(self.store.steps(&self.project.root, selection)?)
    }

    pub(super) fn git_steps(
        &self,
        selection: &Selection,
    ) -> Result<Vec<Recorded<GitStep>>, CheckpointError> {
        Ok(self.store.git_steps(&self.project.root, selection)?)
    }

    /// `paths` are as a message has them. The steps under the other names of those files come along.
    fn steps_at(
        &self,
        selection: &Selection,
        paths: &[PathBuf],
    ) -> Result<Vec<Recorded>, CheckpointError> {
        let root = &self.project.root;
        let mut paths: BTreeSet<_> = paths.iter().map(|path| root.join(path)).collect();
        let is_lossy =
            |path: &PathBuf| path.to_string_lossy().contains(char::REPLACEMENT_CHARACTER);
        if paths.len() > FEW_PATHS || paths.iter().any(is_lossy) {
            let mut steps = self.steps(selection)?;
            let is_named = |one: &&Recorded| paths.contains(&displayable(&one.step.path));
            let files = by_file(&steps)
                .into_values()
                .filter(|steps| steps.iter().any(is_named));
            let ids: BTreeSet<_> = files.flatten().map(|one| one.id).collect();
            steps.retain(|one| ids.contains(&one.id));
            return Ok(steps);
        }
        self.migrate_hunks()?;
        let (mut steps, mut pending) = (Vec::new(), Vec::from_iter(paths.clone()));
        while let Some(path) = pending.pop() {
            let found = self.store.steps_at(root, selection, &path)?;
            let partners = found.iter().filter_map(|one| one.step.partner.clone());
            pending.extend(partners.filter(|partner| paths.insert(partner.clone())));
            steps.extend(found);
        }
        steps.sort_by_key(|one| (one.step.seen, one.id));
        Ok(steps)
    }

    /// The files to review, with the generated ones last, and those that git ignores.
    pub(super) fn review_files(
        &self,
        steps: &[Recorded],
        detail: Detail,
    ) -> Result<(Vec<ReviewFile>, Vec<ReviewFile>), CheckpointError> {
        let filled = steps
            .iter()
            .filter_map(|one| one.step.path.parent())
            .collect();
        let (mut files, mut ignored, all) = (Vec::new(), Vec::new(), by_file(steps));
        for (path, steps) in &all {
            let is_listed = steps.iter().any(|one| is_shown(&one.step, &filled));
            let Some(file) = is_listed
                .then(|| self.review_file(path, steps, detail))
                .flatten()
            else {
                continue;
            };
            let list = if steps.iter().all(|one| one.step.ignored) {
                &mut ignored
            } else {
                &mut files
            };
            let former = file
                .moved_from
                .clone()
                .filter(|former| !all.contains_key(former.as_path()));
            list.extend(former.map(|path| ReviewFile {
                path,
                kind: ChangeKind::Deleted,
                moved_from: None,
                moved_to: Some(file.path.clone()),
                changes: file.changes.clone(),
                lines: Lines::default(),
                hunks: Vec::new(),
                summary: Some(format!("Moved to {}.", self.relative(&file.path).display())),
                ..file
            }));
            list.push(file);
        }
        for list in [&mut files, &mut ignored] {
            list.sort_by(|one, other| {
                (one.generated, &one.path).cmp(&(other.generated, &other.path))
            });
        }
        let mut room = MOST_SHOWN;
        for file in files.iter_mut().chain(&mut ignored) {
            let size = file
                .hunks
                .iter()
                .map(|hunk| hunk.before.len() + hunk.after.len())
                .sum();
            match room.checked_sub(size) {
                Some(rest) => room = rest,
                None => {
                    (file.hunks, file.summary) = (
                        Vec::new(),
                        Some("Too much changed to show this diff.".to_owned()),
                    )
                }
            }
        }
        Ok((files, ignored))
    }

    /// None if the steps leave the file as it was.
    fn review_file(&self, path: &Path, steps: &[&Recorded], detail: Detail) -> Option<ReviewFile> {
        let shows = |run: &Run| {
            run.before() != run.after()
                || extent(run.steps.iter().map(|one| one.extent())) == Extent::Part
        };
        let runs = Vec::from_iter(Run::all(steps));
        let (first, last) = (
            runs.iter().find(|run| shows(run))?,
            runs.iter().rfind(|run| shows(run))?,
        );
        let first_move = steps.iter().find_map(|one| ends_of_move(&one.step));
        let former = first_move
            .map(|(from, _)| from)
            .filter(|from| *from != path);
        let began_as = former.and_then(|former| steps.iter().find(|one| one.step.path == former));
        let is_new = *began_as.map_or(first.before(), |one| &one.step.before) == State::Absent;
        let is_only_moved = runs
            .iter()
            .filter(|run| shows(run))
            .all(|run| run.first.step.partner.is_some());
        if first_move.is_some()
            && ((is_new && *last.after() == State::Absent) || (is_only_moved && former.is_none()))
        {
            return None;
        }
        let moved_from = former.filter(|_| !is_new);
        let is_secret = detail == Detail::Hunks
            && [path]
                .into_iter()
                .chain(former)
                .any(|name| (self.is_credential)(name));
        let mut remarks = Vec::from_iter(
            moved_from.map(|from| format!("Moved from {}.", self.relative(from).display())),
        );
        let (mut hunks, mut lines, mut first_id) = (Vec::new(), Lines::default(), 0);
        let mut generated = is_generated(path, &[]);
        for run in runs
            .iter()
            .filter(|run| run.first.step.partner.is_none() && detail != Detail::Names)
        {
            let weave = run.weave(&self.copy_store);
            if let Ok(Some(weave)) = &weave {
                let Lines { added, removed } = weave.count(&run.undone());
                (lines.added, lines.removed) = (lines.added + added, lines.removed + removed);
                if detail == Detail::Hunks && !is_secret {
                    hunks.extend(weave.hunks(first_id, &run.undone()));
                }
                first_id += weave.regions.len();
                generated |= is_generated(path, &weave.beginning());
            }
            match weave {
                _ if !shows(run) => {}
                Ok(weave) => remarks.extend(remark(run, weave.as_ref())),
                Err(error) => remarks.push(format!("There is no diff: {error}.")),
            }
        }
        if is_secret {
            remarks.push("It holds secrets, so its lines are not shown.".to_owned());
        }
        if hunks.iter().any(|hunk| hunk.before == hunk.after) {
            remarks.push("The line endings or the encoding changed.".to_owned());
        }
        if !self.project.contains(path) {
            remarks.push("It is outside the project, so it cannot be undone.".to_owned());
        }
        remarks.dedup();
        let shown = runs
            .iter()
            .filter(|run| shows(run))
            .flat_map(|run| run.steps);
        let extent = extent(shown.map(|one| one.extent()));
        let changes: BTreeSet<_> = steps.iter().map(|recorded| recorded.change).collect();
        Some(ReviewFile {
            path: displayable(path),
            kind: match (first.before(), last.after()) {
                (_, State::Absent) => ChangeKind::Deleted,
                _ if moved_from.is_some()
                    && steps.first().is_some_and(|one| one.step.path != path) =>
                {
                    ChangeKind::Created
                }
                (State::Absent | State::Uncovered, _) => ChangeKind::Created,
                _ => ChangeKind::Modified,
            },
            moved_from: moved_from.map(displayable),
            moved_to: None,
            generated,
            reviewed: steps.iter().all(|recorded| recorded.reviewed),
            undone: extent == Extent::All,
            extent,
            changes: changes.into_iter().collect(),
            lines,
            hunks,
            summary: (!remarks.is_empty()).then(|| remarks.join(" ")),
        })
    }
}

/// What the run did that its hunks do not show.
fn remark(run: &Run, weave: Option<&Weave>) -> Vec<String> {
    let mut remarks = Vec::new();
    let mut same_content = false;
    match (run.before(), run.after()) {
        (State::Uncovered, State::Absent) => {
            return vec!["No copy was kept, so it cannot be undone.".to_owned()];
        }
        (State::Uncovered, _) => {
            return vec![
                "It was moved here from a place that has no copies, so undo leaves it.".to_owned(),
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
    if !same_content && weave.is_none_or(|weave| weave.regions.is_empty()) {
        remarks.push(match (described(run.before()), described(run.after())) {
            (Some(before), Some(after)) => format!("Was {before}; is now {after}."),
            (before, after) => format!(
                "There is no text diff of {}.",
                before.or(after).unwrap_or_default()
            ),
        });
    }
    if !is_reversible(run.before(), run.after()) {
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

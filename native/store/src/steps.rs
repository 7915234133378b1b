//! Reading the steps of the log.

use std::path::{Path, PathBuf};

use countersign_paths::Project;
use countersign_protocol::Extent;
use rusqlite::{Row, params};

use crate::{
    Effect, GitStep, Part, Recorded, State, Step, Store, StoreError,
    changes::{id_in, signed, turn_in, turn_row},
    state::Json,
    stored,
};

/// Some of a project's changes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Selection {
    Change(u64),
    Changes(Vec<u64>),
    Turn(u64),
    /// The steps that this undo took, or had to leave.
    OfUndo(u64),
    /// Of every change but the interrupted, the steps that are not reviewed or have been undone.
    Unapproved,
}

impl Selection {
    /// A condition on `operations` and `steps`, and the list that it has as `?2`.
    pub(crate) fn condition(&self) -> (&'static str, Json<Vec<i64>>) {
        const OF_CHANGES: &str = "number IN (SELECT value FROM json_each(?2))";
        const OF_TURN: &str = "turn = ?2 ->> 0 AND doubt IS NULL";
        const OF_UNDO: &str = "operations.id IN (
                 SELECT marked.operation FROM operations AS undo
                 CROSS JOIN marks ON marks.operation = undo.id CROSS JOIN steps AS marked ON marked.id = step
                 WHERE undo.kind = 'undo' AND undo.number = ?2 ->> 0)
             AND EXISTS (SELECT 1 FROM marks CROSS JOIN operations AS undo ON undo.id = marks.operation
                 WHERE step = steps.id AND undo.kind = 'undo' AND undo.number = ?2 ->> 0)";
        const UNAPPROVED: &str = r#"?2 NOT NULL AND doubt IS NOT '"interrupted"'
             AND (NOT reviewed OR EXISTS (SELECT 1 FROM marks WHERE step = steps.id))"#;
        let (condition, ids) = match self {
            Self::Change(id) => (OF_CHANGES, vec![signed(*id)]),
            Self::Changes(ids) => (OF_CHANGES, ids.iter().copied().map(signed).collect()),
            Self::Turn(id) => (OF_TURN, vec![turn_row(*id)]),
            Self::OfUndo(id) => (OF_UNDO, vec![signed(*id)]),
            Self::Unapproved => (UNAPPROVED, Vec::new()),
        };
        (condition, Json(ids))
    }
}

/// A step that somebody else recorded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ForeignStep {
    pub step: Step,
    /// When their call began.
    pub began: i64,
    /// They are known to have made it.
    pub attributed: bool,
}

/// A hunk that was undone in format 1 or 2, in the diff from before the step `first` to after the step `last`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FormerHunk {
    row: i64,
    /// The steps of that diff, in their order.
    pub steps: Vec<Recorded>,
    pub hunk: usize,
}

impl Store {
    /// Of the project at `root`, in the order in which they happened.
    pub fn steps(&self, root: &Path, selection: &Selection) -> Result<Vec<Recorded>, StoreError> {
        self.select(
            root,
            selection,
            "git IS NULL AND ?3 IS NULL",
            None,
            Step::read,
        )
    }

    /// Those on one path, in a time that does not grow with the number of others.
    pub fn steps_at(
        &self,
        root: &Path,
        selection: &Selection,
        path: &Path,
    ) -> Result<Vec<Recorded>, StoreError> {
        self.select(
            root,
            selection,
            "git IS NULL AND path = ?3",
            Some(path),
            Step::read,
        )
    }

    pub fn git_steps(
        &self,
        root: &Path,
        selection: &Selection,
    ) -> Result<Vec<Recorded<GitStep>>, StoreError> {
        self.select(
            root,
            selection,
            "git NOT NULL AND ?3 IS NULL",
            None,
            GitStep::read,
        )
    }

    fn select<T>(
        &self,
        root: &Path,
        selection: &Selection,
        which: &str,
        path: Option<&Path>,
        read: fn(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<Recorded<T>>, StoreError> {
        let (condition, ids) = selection.condition();
        let query = format!(
            "SELECT steps.*, number, (
                 SELECT json_group_array(json_array(maker.number, json(effect)) ORDER BY maker.finished, marks.id)
                 FROM marks LEFT JOIN operations AS maker ON maker.id = marks.operation WHERE step = steps.id
             ) AS marks
             FROM operations CROSS JOIN trees ON trees.id = tree CROSS JOIN steps ON operation = operations.id
             WHERE root = ?1 AND kind = 'call' AND {condition} AND {which} ORDER BY seen, steps.id"
        );
        let values = params![stored(root), ids, path.map(stored)];
        self.database.rows(&query, values, |row| {
            let mut recorded = Recorded {
                id: row.get("id")?,
                change: id_in(row, "number")?,
                step: read(row)?,
                reviewed: row.get("reviewed")?,
                undone: Part::NOTHING,
                undos: Vec::new(),
                passed: false,
            };
            let Json::<Vec<(Option<u64>, Effect)>>(marks) = row.get("marks")?;
            for (operation, effect) in marks {
                recorded.apply(operation, effect);
            }
            Ok(recorded)
        })
    }

    /// What other conversations, and their undos, have written at or below `root` since then. Oldest first.
    pub fn foreign_steps(
        &self,
        root: &Path,
        conversation: &str,
        since: i64,
    ) -> Result<Vec<ForeignStep>, StoreError> {
        let query = "SELECT steps.*, began, doubt IS NULL AS attributed
             FROM trees CROSS JOIN operations ON tree = trees.id CROSS JOIN steps ON operation = operations.id
             WHERE at >= ?3 AND conversation IS NOT ?2 AND before != after
                 AND seen >= ?3 AND substr(path, 1, length(?1)) = ?1 ORDER BY seen, steps.id";
        let values = params![stored(&root.join("")), conversation, since];
        self.database.rows(query, values, |row| {
            Ok(ForeignStep {
                step: Step::read(row)?,
                began: row.get("began")?,
                attributed: row.get("attributed")?,
            })
        })
    }

    /// What any operation has done since then to the repository at `top`, oldest first, each with
    /// whether it is known to have done it.
    pub fn git_steps_since(
        &self,
        top: &Path,
        since: i64,
    ) -> Result<Vec<(GitStep, bool)>, StoreError> {
        let query = "SELECT steps.*, doubt IS NULL AS attributed
             FROM trees CROSS JOIN operations ON tree = trees.id CROSS JOIN steps ON operation = operations.id
             WHERE at >= ?2 AND path = ?1 AND git NOT NULL ORDER BY seen, steps.id";
        self.database
            .rows(query, params![stored(top), since], |row| {
                Ok((GitStep::read(row)?, row.get("attributed")?))
            })
    }

    /// The latest change with something at or below `path` that is still to undo, and its turn. What an
    /// undo of that change had to leave does not count.
    pub fn latest_change(
        &self,
        project: &Project,
        path: Option<&Path>,
    ) -> Result<Option<(u64, Option<u64>)>, StoreError> {
        fn stands<T>(one: &Recorded<T>) -> bool {
            one.extent() != Extent::All && !one.passed
        }
        let root = &project.root;
        // A step whose last mark undid all of it cannot stand, so most undone changes need not be read.
        let query = r#"SELECT number, iif(doubt IS NULL, turn, NULL) AS turn
             FROM operations JOIN trees ON trees.id = tree
             WHERE root = ?1 AND kind = 'call' AND doubt IS NOT '"overlap"' AND EXISTS (
                 SELECT 1 FROM steps WHERE operation = operations.id
                     AND (?2 IS NULL OR path = ?2 OR substr(path, 1, length(?3)) = ?3)
                     AND ?4 IS NOT (SELECT effect FROM marks WHERE step = steps.id ORDER BY id DESC LIMIT 1))
             ORDER BY number DESC"#;
        let values = params![
            stored(root),
            path.map(stored),
            path.map(|path| stored(&path.join(""))),
            Json(Effect::Undone(Part::ALL))
        ];
        let changes: Vec<_> = self.database.rows(query, values, |row| {
            Ok((id_in(row, "number")?, turn_in(row, "turn")?))
        })?;
        for (change, turn) in changes {
            let selection = Selection::Change(change);
            let mut steps = self.steps(root, &selection)?;
            steps.retain(|one| path.is_none_or(|path| one.step.path.starts_with(path)));
            if steps.iter().any(stands)
                || (path.is_none() && self.git_steps(root, &selection)?.iter().any(stands))
            {
                return Ok(Some((change, turn)));
            }
        }
        Ok(None)
    }

    /// Where the latest operation on `path` has moved it, if that is what it did.
    pub fn moved_to(&self, root: &Path, path: &Path) -> Result<Option<PathBuf>, StoreError> {
        let query = "SELECT steps.*
             FROM trees CROSS JOIN operations ON tree = trees.id CROSS JOIN steps ON operation = operations.id
             WHERE root = ?1 AND path = ?2 AND git IS NULL ORDER BY seen DESC, steps.id DESC LIMIT 1";
        let values = [stored(root), stored(path)];
        let mut latest: Vec<_> = self.database.rows(query, values, Step::read)?;
        let leaving = latest.pop().filter(|step| step.after == State::Absent);
        Ok(leaving.and_then(|step| step.partner))
    }

    pub fn mark_reviewed(&self, steps: &[i64], reviewed: bool) -> Result<(), StoreError> {
        self.database.write(|transaction| {
            let update =
                "UPDATE steps SET reviewed = ?2 WHERE id IN (SELECT value FROM json_each(?1))";
            transaction
                .execute(update, params![Json(steps), reviewed])
                .map(drop)
        })
    }

    /// The project's, in the order in which they were undone.
    pub fn former_hunks(&self, root: &Path) -> Result<Vec<FormerHunk>, StoreError> {
        let query = "SELECT former_hunks.rowid, first, last, hunk, opening.path, (
                 SELECT json_group_array(number) FROM operations
                 WHERE kind = 'call' AND id BETWEEN opening.operation AND closing.operation)
             FROM former_hunks JOIN steps AS opening ON opening.id = first JOIN steps AS closing ON closing.id = last
             JOIN operations ON operations.id = opening.operation JOIN trees ON trees.id = tree
             WHERE root = ?1 ORDER BY former_hunks.operation";
        type Found = (
            i64,
            i64,
            i64,
            u32,
            crate::StoredPath,
            Json<Vec<Option<u64>>>,
        );
        let found: Vec<Found> = self
            .database
            .rows(query, [stored(root)], |row| row.try_into())?;
        let with_steps = |(row, first, last, hunk, path, Json(changes)): Found| {
            let changes = Selection::Changes(changes.into_iter().flatten().collect());
            let mut steps = self.steps_at(root, &changes, &path.0)?;
            steps.retain(|one| (first..=last).contains(&one.id));
            Ok(FormerHunk {
                row,
                steps,
                hunk: hunk as usize,
            })
        };
        found.into_iter().map(with_steps).collect()
    }

    /// Puts marks in the place of a former hunk, unless another process has.
    pub fn replace_former_hunk(
        &self,
        hunk: &FormerHunk,
        marks: &[(i64, Effect)],
    ) -> Result<(), StoreError> {
        self.database.write(|transaction| {
            let insert = "INSERT INTO marks (operation, step, effect)
                 SELECT operation, ?2, ?3 FROM former_hunks WHERE rowid = ?1";
            for (step, effect) in marks {
                transaction.execute(insert, params![hunk.row, step, Json(effect)])?;
            }
            let delete = "DELETE FROM former_hunks WHERE rowid = ?1";
            transaction.execute(delete, [hunk.row]).map(drop)
        })
    }
}

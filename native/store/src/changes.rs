//! Turns, the changes of their calls, and the steps that make up a change.

use std::{
    collections::{BTreeSet, HashSet},
    path::Path,
};

use countersign_paths::Project;
use rusqlite::{OptionalExtension, params};

use crate::{
    Step, Store, StoreError, now,
    state::{HASHES_OF_STEPS, Json},
    stored, tree,
};

/// Which call made a change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    /// None for a call whose end nobody saw.
    pub turn: Option<u64>,
    pub call: Option<String>,
    pub summary: String,
}

/// A step of a change in the store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recorded {
    pub id: i64,
    pub change: u64,
    pub step: Step,
    pub reviewed: bool,
    pub undone: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    Change(u64),
    Turn(u64),
    /// Of every turn, what is neither reviewed nor undone.
    Unreviewed,
}

/// An id for SQLite. One too large for it matches no row.
pub(crate) fn signed(id: u64) -> i64 {
    i64::try_from(id).unwrap_or(-1)
}

impl Store {
    /// Numbers a new turn. Numbers are unique in the store, not only in the conversation.
    pub fn begin_turn(&self, project: &Project, conversation: &str) -> Result<u64, StoreError> {
        self.database.write(|transaction| {
            let insert = "INSERT INTO turns (tree, conversation, at) VALUES (?1, ?2, ?3)";
            transaction.execute(
                insert,
                params![tree(transaction, project)?, conversation, now()],
            )?;
            Ok(transaction.last_insert_rowid().cast_unsigned())
        })
    }

    /// Records what the bracket that `began` then has seen. Recording it again gives the same id.
    pub fn record_change(
        &self,
        project: &Project,
        began: i64,
        label: &Label,
        steps: &[Step],
    ) -> Result<u64, StoreError> {
        let bytes: u64 = steps
            .iter()
            .map(|step| step.before.kept_bytes() + step.after.kept_bytes())
            .sum();
        self.database.write(|transaction| {
            let tree = tree(transaction, project)?;
            let earlier = "SELECT id FROM changes WHERE tree = ?1 AND began = ?2";
            if let Some(id) = transaction
                .query_one(earlier, [tree, began], |row| row.get(0))
                .optional()?
            {
                return Ok(i64::cast_unsigned(id));
            }
            let summary = self.redactor.summary(
                &label.summary,
                concerns_credential(transaction, tree, label)?,
            );
            transaction.execute(
                "INSERT INTO changes (tree, turn, call, summary, began, at, bytes)
                 VALUES (?1, (SELECT id FROM turns WHERE id = ?2), ?3, ?4, ?5, ?6, ?7)",
                params![
                    tree,
                    label.turn.map(signed),
                    label.call,
                    summary,
                    began,
                    now(),
                    signed(bytes)
                ],
            )?;
            let id = transaction.last_insert_rowid();
            let mut insert = transaction.prepare(
                "INSERT INTO steps (change, path, before, after, seen) VALUES (?1, ?2, ?3, ?4, ?5)",
            )?;
            for step in steps {
                insert.execute(params![
                    id,
                    stored(&step.path),
                    Json(&step.before),
                    Json(&step.after),
                    step.seen
                ])?;
            }
            Ok(id.cast_unsigned())
        })
    }

    /// Of the project at `root`, in the order in which they happened.
    pub fn steps(&self, root: &Path, selection: Selection) -> Result<Vec<Recorded>, StoreError> {
        let (condition, value) = match selection {
            Selection::Change(id) => ("changes.id = ?2", signed(id)),
            Selection::Turn(id) => ("turn = ?2", signed(id)),
            Selection::Unreviewed => ("turn NOT NULL AND reviewed = ?2 AND NOT undone", 0),
        };
        let query = format!(
            "SELECT steps.* FROM steps JOIN changes ON changes.id = change JOIN trees ON trees.id = tree
             WHERE root = ?1 AND {condition} ORDER BY seen, steps.id"
        );
        self.database
            .rows(&query, params![stored(root), value], |row| {
                Ok(Recorded {
                    id: row.get("id")?,
                    change: row.get::<_, i64>("change")?.cast_unsigned(),
                    step: Step::read(row)?,
                    reviewed: row.get("reviewed")?,
                    undone: row.get("undone")?,
                })
            })
    }

    /// The latest change with a step at or below `path` that is not undone, and its turn.
    pub fn latest_change(
        &self,
        project: &Project,
        path: Option<&Path>,
    ) -> Result<Option<(u64, Option<u64>)>, StoreError> {
        let query = "SELECT changes.id, turn FROM changes JOIN trees ON trees.id = tree
             WHERE root = ?1 AND EXISTS (SELECT 1 FROM steps WHERE change = changes.id AND NOT undone
                 AND (?2 IS NULL OR path = ?2 OR substr(path, 1, length(?3)) = ?3))
             ORDER BY changes.id DESC LIMIT 1";
        let values = params![
            stored(&project.root),
            path.map(stored),
            path.map(|path| stored(&path.join("")))
        ];
        let mut latest: Vec<_> = self.database.rows(query, values, |row| {
            Ok((
                i64::cast_unsigned(row.get(0)?),
                row.get::<_, Option<i64>>(1)?.map(i64::cast_unsigned),
            ))
        })?;
        Ok(latest.pop())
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

    pub fn mark_undone(&self, steps: &[i64]) -> Result<(), StoreError> {
        self.database.write(|transaction| {
            let update =
                "UPDATE steps SET undone = 1 WHERE id IN (SELECT value FROM json_each(?1))";
            transaction.execute(update, [Json(steps)]).map(drop)
        })
    }

    /// The undone hunks of the diff from before the step `first` to after the step `last`.
    pub fn undone_hunks(&self, first: i64, last: i64) -> Result<BTreeSet<usize>, StoreError> {
        let query = "SELECT hunk FROM undone_hunks WHERE first = ?1 AND last = ?2";
        self.database.rows(query, [first, last], |row| {
            Ok(row.get::<_, u32>(0)? as usize)
        })
    }

    pub fn mark_hunk_undone(&self, first: i64, last: i64, hunk: usize) -> Result<(), StoreError> {
        self.database.write(|transaction| {
            let insert =
                "INSERT OR IGNORE INTO undone_hunks (first, last, hunk) VALUES (?1, ?2, ?3)";
            transaction
                .execute(insert, [first, last, signed(hunk as u64)])
                .map(drop)
        })
    }

    /// Forgets, in every project, the changes made before `oldest`, and the oldest ones beyond `bytes`
    /// of content. The latest turn stays whatever its size. Gives the number of changes forgotten.
    pub fn prune_changes(&self, oldest: i64, bytes: u64) -> Result<usize, StoreError> {
        self.database.write(|transaction| {
            transaction.execute(
                "DELETE FROM changes WHERE at < ?1 OR id IN (
                     SELECT id FROM (SELECT id, turn, sum(bytes) OVER (ORDER BY id DESC) AS total FROM changes)
                     WHERE total > ?2 AND turn IS NOT (SELECT turn FROM changes ORDER BY id DESC LIMIT 1))",
                [oldest, i64::try_from(bytes).unwrap_or(i64::MAX)],
            )
        })
    }

    /// The content that some change refers to.
    pub fn hashes(&self) -> Result<HashSet<String>, StoreError> {
        self.database.rows(
            &format!("SELECT hash FROM ({HASHES_OF_STEPS}) WHERE hash NOT NULL"),
            [],
            |row| row.get(0),
        )
    }
}

/// Whether the decision on a change's call had a `credential` finding.
fn concerns_credential(
    transaction: &rusqlite::Transaction,
    tree: i64,
    label: &Label,
) -> rusqlite::Result<bool> {
    transaction.query_one(
        "SELECT EXISTS (SELECT 1 FROM decisions, json_each(decided, '$.findings') AS finding
             WHERE tree = ?1 AND at >= (SELECT at FROM turns WHERE id = ?2)
             AND decided ->> 'call' = ?3 AND finding.value ->> 'category' = 'credential')",
        params![tree, label.turn.map(signed), label.call],
        |row| row.get(0),
    )
}

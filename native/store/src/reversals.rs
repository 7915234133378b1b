//! Undos and redos: what each replaced, and what it marks as undone.

use std::path::{Path, PathBuf};

use countersign_paths::Project;
use countersign_protocol::Reversed;
use rusqlite::{OptionalExtension, Row, Transaction, params};
use serde::{Deserialize, Serialize};

use crate::{
    State, Step, Store, StoreError,
    changes::{id_in, signed},
    now,
    state::Json,
    stored, tree,
};

/// What an undo or a redo amounted to. Its JSON is part of the store's schema.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// Each change that it touched, the latest first.
    pub changes: Vec<Reversed>,
    /// What else stays as it is, in sentences.
    pub notes: Vec<String>,
}

/// An undo or a redo in the store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reversal {
    pub id: u64,
    pub conversation: String,
    pub is_redo: bool,
    /// To the second, in this machine's zone.
    pub local_time: String,
    /// None if it was cut short. A later one has a greater value.
    pub finished: Option<i64>,
    pub report: Report,
}

/// An undo or a redo that is about to write.
pub struct Intent<'a> {
    pub conversation: &'a str,
    /// Equal for the same request.
    pub request: &'a str,
    pub redoes: Option<u64>,
    pub steps: &'a [Step],
}

/// What an undo has taken back, by the ids of steps.
#[derive(Debug, Default)]
pub struct Taken {
    pub steps: Vec<i64>,
    /// Those that it had to leave.
    pub passed: Vec<i64>,
    /// One hunk of the diff from before the first step to after the second.
    pub hunk: Option<(i64, i64, usize)>,
    /// The steps whose work was in that hunk, and whether nothing of it is left.
    pub cut: Vec<(i64, bool)>,
}

/// A hunk that was undone in the diff from before the step `first` to after the step `last`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UndoneHunk {
    pub first: i64,
    pub last: i64,
    pub before: State,
    pub after: State,
    pub hunk: usize,
}

const REVERSALS: &str =
    "SELECT reversals.*, datetime(at / 1000000000, 'unixepoch', 'localtime') AS local_time
     FROM reversals JOIN trees ON trees.id = tree WHERE root = ?1";

impl Store {
    /// Keeps what a reversal is about to replace, and gives its id.
    pub fn begin_reversal(&self, project: &Project, intent: &Intent) -> Result<u64, StoreError> {
        self.database.write(|transaction| {
            let tree = tree(transaction, project)?;
            let values = params![tree, intent.request, intent.conversation, now(), intent.redoes.map(signed)];
            let resume = "UPDATE reversals SET conversation = ?3, at = ?4
                 WHERE tree = ?1 AND request = ?2 AND redoes IS ?5 AND finished IS NULL RETURNING id";
            let insert = "INSERT INTO reversals (tree, request, conversation, at, redoes)
                 VALUES (?1, ?2, ?3, ?4, ?5) RETURNING id";
            let id: i64 = match transaction.query_one(resume, values, |row| row.get(0)).optional()? {
                Some(id) => id,
                None => transaction.query_one(insert, values, |row| row.get(0))?,
            };
            Step::insert(transaction, "reversal_steps", "reversal", id, intent.steps)?;
            Ok(id.cast_unsigned())
        })
    }

    pub fn finish_undo(&self, undo: u64, taken: &Taken, report: &Report) -> Result<(), StoreError> {
        let undo = signed(undo);
        self.database.write(|transaction| {
            transaction.execute(
                "UPDATE steps SET undone = 1, undo = ?2 WHERE id IN (SELECT value FROM json_each(?1))",
                params![Json(&taken.steps), undo],
            )?;
            transaction.execute(
                "UPDATE steps SET passed = 1 WHERE id IN (SELECT value FROM json_each(?1))",
                [Json(&taken.passed)],
            )?;
            if let Some((first, last, hunk)) = taken.hunk {
                transaction.execute(
                    "INSERT OR REPLACE INTO undone_hunks (first, last, hunk, undo) VALUES (?1, ?2, ?3, ?4)",
                    [first, last, signed(hunk as u64), undo],
                )?;
            }
            for (step, wholly) in &taken.cut {
                transaction.execute(
                    "INSERT INTO cut_steps (step, undo, wholly) VALUES (?1, ?2, ?3)",
                    params![step, undo, wholly],
                )?;
            }
            finish(transaction, undo, report)
        })?;
        self.announce();
        Ok(())
    }

    /// Takes away what `undo` marked on these paths.
    pub fn finish_redo(
        &self,
        redo: u64,
        undo: u64,
        paths: &[PathBuf],
        report: &Report,
    ) -> Result<(), StoreError> {
        const AT_PATH: &str = "EXISTS (SELECT 1 FROM reversal_steps
             WHERE reversal = ?1 AND reversal_steps.path = steps.path AND redone)";
        let undo = signed(undo);
        self.database.write(|transaction| {
            let mut mark = transaction.prepare(
                "UPDATE reversal_steps SET redone = 1 WHERE reversal = ?1 AND path = ?2",
            )?;
            for path in paths {
                mark.execute(params![undo, stored(path)])?;
            }
            let of = |column| {
                format!("EXISTS (SELECT 1 FROM steps WHERE steps.id = {column} AND {AT_PATH})")
            };
            let (of_step, of_first) = (of("step"), of("first"));
            for statement in [
                format!("UPDATE steps SET undone = 0, undo = NULL WHERE undo = ?1 AND {AT_PATH}"),
                format!(
                    "UPDATE cut_steps SET wholly = 0
                     WHERE step IN (SELECT step FROM cut_steps WHERE undo = ?1 AND {of_step})"
                ),
                format!("DELETE FROM cut_steps WHERE undo = ?1 AND {of_step}"),
                format!("DELETE FROM undone_hunks WHERE undo = ?1 AND {of_first}"),
            ] {
                transaction.execute(&statement, [undo])?;
            }
            finish(transaction, signed(redo), report)
        })?;
        self.announce();
        Ok(())
    }

    /// The project's undos of which something can be redone, the latest first.
    pub fn undos(&self, root: &Path) -> Result<Vec<Reversal>, StoreError> {
        let query = format!(
            "{REVERSALS} AND redoes IS NULL
                 AND EXISTS (SELECT 1 FROM reversal_steps WHERE reversal = reversals.id AND NOT redone)
             ORDER BY at DESC"
        );
        self.database.rows(&query, [stored(root)], Reversal::read)
    }

    /// The undos and redos that finished after `finished`, oldest first.
    pub fn reversals_since(&self, root: &Path, finished: i64) -> Result<Vec<Reversal>, StoreError> {
        let query = format!("{REVERSALS} AND finished > ?2 ORDER BY finished");
        self.database
            .rows(&query, params![stored(root), finished], Reversal::read)
    }

    /// What an undo wrote and no redo has taken back, in its order.
    pub fn undo_steps(&self, undo: u64) -> Result<Vec<Step>, StoreError> {
        let query = "SELECT * FROM reversal_steps WHERE reversal = ?1 AND NOT redone ORDER BY id";
        self.database.rows(query, [signed(undo)], Step::read)
    }

    /// The hunks that were undone in any diff which shares steps with that from `first` to `last`.
    pub fn undone_hunks(&self, first: i64, last: i64) -> Result<Vec<UndoneHunk>, StoreError> {
        let query = "SELECT first, last, opening.before, closing.after, hunk FROM undone_hunks
             JOIN steps AS opening ON opening.id = first JOIN steps AS closing ON closing.id = last
             WHERE opening.path = (SELECT path FROM steps WHERE id = ?1)
                 AND min(first, last) <= max(?1, ?2) AND max(first, last) >= min(?1, ?2)
             ORDER BY first, last";
        self.database.rows(query, [first, last], |row| {
            Ok(UndoneHunk {
                first: row.get(0)?,
                last: row.get(1)?,
                before: row.get::<_, Json<_>>(2)?.0,
                after: row.get::<_, Json<_>>(3)?.0,
                hunk: row.get::<_, u32>(4)? as usize,
            })
        })
    }
}

impl Reversal {
    fn read(row: &Row) -> rusqlite::Result<Self> {
        let report: Option<Json<Report>> = row.get("report")?;
        Ok(Self {
            id: id_in(row, "id")?,
            conversation: row.get("conversation")?,
            is_redo: row.get::<_, Option<i64>>("redoes")?.is_some(),
            local_time: row.get("local_time")?,
            finished: row.get("finished")?,
            report: report.map(|report| report.0).unwrap_or_default(),
        })
    }
}

/// The times of ends only grow, also if the clock is set back, so that a reader misses none.
fn finish(transaction: &Transaction, reversal: i64, report: &Report) -> rusqlite::Result<()> {
    let update = "UPDATE reversals
         SET report = ?2, finished = max(?3, (SELECT coalesce(max(finished), 0) + 1 FROM reversals))
         WHERE id = ?1";
    transaction
        .execute(update, params![reversal, Json(report), now()])
        .map(drop)
}

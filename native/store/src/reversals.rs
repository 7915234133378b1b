//! The operations that undo and redo: what each replaced, and how it marks the steps of calls.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use countersign_paths::Project;
use countersign_protocol::Reversed;
use rusqlite::{OptionalExtension, Row, params};
use serde::{Deserialize, Serialize};

use crate::{
    Effect, GitStep, Step, Store, StoreError, Work,
    changes::{id_in, next_number, signed},
    now,
    state::{Json, StoredPath},
    stored, tree,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Undo,
    Redo,
}

impl Direction {
    fn kind(self) -> &'static str {
        match self {
            Self::Undo => "undo",
            Self::Redo => "redo",
        }
    }
}

/// What an undo or a redo amounted to. Its JSON is part of the store's schema.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// Each change that it touched, the latest first.
    pub changes: Vec<Reversed>,
    /// What else stays as it is, in sentences.
    pub notes: Vec<String>,
    /// What it did to git, in words such as "switch back to main".
    #[serde(default)]
    pub git: Vec<String>,
}

/// An undo or a redo in the store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reversal {
    pub id: u64,
    pub conversation: String,
    pub direction: Direction,
    /// To the second, in this machine's zone.
    pub local_time: String,
    /// None if it was cut short. A later one has a greater value.
    pub finished: Option<i64>,
    pub report: Report,
}

/// What an undo or a redo was asked to do.
pub struct Intent<'a> {
    pub conversation: &'a str,
    pub direction: Direction,
    /// Equal for the same request.
    pub request: &'a str,
    /// The undo that a redo takes back, if it was asked for by that.
    pub redoes: Option<u64>,
}

const REVERSALS: &str =
    "SELECT operations.*, datetime(at / 1000000000, 'unixepoch', 'localtime') AS local_time
     FROM operations JOIN trees ON trees.id = tree WHERE root = ?1";
const UNFINISHED: &str = "tree = (SELECT id FROM trees WHERE root = ?1)
     AND kind = ?2 AND request = ?3 AND redoes IS ?4 AND finished IS NULL
     AND NOT EXISTS (SELECT 1 FROM operations AS redo WHERE redo.redoes = operations.number AND redo.finished NOT NULL)";

impl Store {
    /// Keeps what a reversal is about to replace, and gives its number.
    pub fn begin_reversal(
        &self,
        project: &Project,
        intent: &Intent,
        work: &Work,
    ) -> Result<u64, StoreError> {
        let (root, kind) = (stored(&project.root), intent.direction.kind());
        let redoes = intent.redoes.map(signed);
        self.database.write(|transaction| {
            let tree = tree(transaction, project)?;
            let read = |row: &Row| <(i64, i64)>::try_from(row);
            let resume = format!(
                "UPDATE operations SET conversation = ?5, at = ?6 WHERE {UNFINISHED} RETURNING id, number"
            );
            let values = params![root, kind, intent.request, redoes, intent.conversation, now()];
            let (id, number) = match transaction.query_one(&resume, values, read).optional()? {
                Some(resumed) => resumed,
                None => {
                    let insert = "INSERT INTO operations (tree, kind, request, redoes, conversation, began, at, number)
                         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6, ?7) RETURNING id, number";
                    let number = next_number(transaction, "reversal")?;
                    let values = params![tree, kind, intent.request, redoes, intent.conversation, now(), number];
                    transaction.query_one(insert, values, read)?
                }
            };
            Step::insert(transaction, "operation", id, &work.steps)?;
            GitStep::insert(transaction, id, &work.git)?;
            Ok(number.cast_unsigned())
        })
    }

    /// The earlier attempt at the same request, if that was cut short.
    pub fn unfinished(&self, root: &Path, intent: &Intent) -> Result<Option<u64>, StoreError> {
        let query = format!("SELECT number FROM operations WHERE {UNFINISHED}");
        let values = params![
            stored(root),
            intent.direction.kind(),
            intent.request,
            intent.redoes.map(signed)
        ];
        let mut found: Vec<_> = self
            .database
            .rows(&query, values, |row| id_in(row, "number"))?;
        Ok(found.pop())
    }

    /// `marks` are by the ids of steps.
    pub fn finish_reversal(
        &self,
        reversal: u64,
        marks: &[(i64, Effect)],
        report: &Report,
    ) -> Result<(), StoreError> {
        self.database.write(|transaction| {
            // The times of ends only grow, also if the clock is set back: they order the marks.
            let update = "UPDATE operations SET report = ?2, finished = max(?3,
                     (SELECT coalesce(max(finished), 0) + 1 FROM operations WHERE finished NOT NULL))
                 WHERE kind != 'call' AND number = ?1 RETURNING id";
            let values = params![signed(reversal), Json(report), now()];
            let id: i64 = transaction.query_one(update, values, |row| row.get(0))?;
            let mut insert = transaction.prepare(
                "INSERT INTO marks (operation, step, effect) SELECT ?1, id, ?3 FROM steps WHERE id = ?2",
            )?;
            marks.iter().try_for_each(|(step, effect)| {
                insert.execute(params![id, step, Json(effect)]).map(drop)
            })
        })?;
        self.announce();
        Ok(())
    }

    /// The project's undos, the latest first.
    pub fn undos(&self, root: &Path) -> Result<Vec<Reversal>, StoreError> {
        let query = format!("{REVERSALS} AND kind = 'undo' ORDER BY at DESC");
        self.database.rows(&query, [stored(root)], Reversal::read)
    }

    /// The undos and redos that finished after `finished`, oldest first.
    pub fn reversals_since(&self, root: &Path, finished: i64) -> Result<Vec<Reversal>, StoreError> {
        let query = format!("{REVERSALS} AND finished > ?2 ORDER BY finished");
        self.database
            .rows(&query, params![stored(root), finished], Reversal::read)
    }

    /// What an undo or a redo wrote, or was about to, in its order.
    pub fn written_by(&self, reversal: u64) -> Result<Work, StoreError> {
        let query = |which| {
            format!(
                "SELECT steps.* FROM operations JOIN steps ON operation = operations.id
                 WHERE kind != 'call' AND number = ?1 AND git {which} ORDER BY steps.id"
            )
        };
        let number = [signed(reversal)];
        Ok(Work {
            steps: self.database.rows(&query("IS NULL"), number, Step::read)?,
            git: self
                .database
                .rows(&query("NOT NULL"), number, GitStep::read)?,
            remarks: Vec::new(),
        })
    }

    /// The paths, and the tops of repositories, at which a redo of this undo has taken it back.
    pub fn redone_paths(&self, undo: u64) -> Result<BTreeSet<PathBuf>, StoreError> {
        let query = "SELECT path FROM operations JOIN steps ON operation = operations.id
             WHERE redoes = ?1 AND finished NOT NULL";
        self.database.rows(query, [signed(undo)], |row| {
            Ok(row.get::<_, StoredPath>(0)?.0)
        })
    }
}

impl Reversal {
    fn read(row: &Row) -> rusqlite::Result<Self> {
        let report: Option<Json<Report>> = row.get("report")?;
        let is_undo = row.get_ref("kind")?.as_str()? == Direction::Undo.kind();
        Ok(Self {
            id: id_in(row, "number")?,
            conversation: row.get("conversation")?,
            direction: if is_undo {
                Direction::Undo
            } else {
                Direction::Redo
            },
            local_time: row.get("local_time")?,
            finished: row.get("finished")?,
            report: report.map(|report| report.0).unwrap_or_default(),
        })
    }
}

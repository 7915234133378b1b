//! Turns, and the operations of their calls. One that has steps is a change, and has a number.

use std::path::Path;

use countersign_paths::Project;
use countersign_protocol::Doubt;
use rusqlite::{OptionalExtension, Row, Transaction, params};

use crate::{GitStep, Selection, Step, Store, StoreError, now, state::Json, stored, tree};

/// Numbers from here on are those of [`unstored_turn`].
const FIRST_UNSTORED: u64 = 1 << 40;

const CHANGES: &str = "SELECT operations.* FROM operations JOIN trees ON trees.id = tree
     WHERE root = ?1 AND kind = 'call' AND number NOT NULL";

/// Which call made a change.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Label {
    pub conversation: String,
    /// The turn in which the call began, if that is known.
    pub turn: Option<u64>,
    pub call: Option<String>,
    pub summary: String,
    /// If set, the change is no part of the turn.
    pub doubt: Option<Doubt>,
}

/// What a call did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Work {
    pub steps: Vec<Step>,
    pub git: Vec<GitStep>,
    /// Sentences about what no undo takes back.
    pub remarks: Vec<String>,
}

impl Work {
    pub fn has_steps(&self) -> bool {
        !self.steps.is_empty() || !self.git.is_empty()
    }

    fn bytes(&self) -> i64 {
        let size = |step: &Step| step.before.kept_bytes() + step.after.kept_bytes();
        signed(self.steps.iter().map(size).sum())
    }
}

/// The next number of a `kind` in the table `numbers`.
pub(crate) fn next_number(transaction: &Transaction, kind: &str) -> rusqlite::Result<i64> {
    let next = "INSERT INTO numbers VALUES (?1, 1) ON CONFLICT DO UPDATE SET last = last + 1 RETURNING last";
    transaction.query_one(next, [kind], |row| row.get(0))
}

/// An id for SQLite. One too large for it matches no row.
pub(crate) fn signed(id: u64) -> i64 {
    i64::try_from(id).unwrap_or(-1)
}

/// A number for a turn that could not be stored, as on a full disk. No other turn has it, and the turn
/// is stored with its first change.
pub fn unstored_turn() -> u64 {
    FIRST_UNSTORED + now().unsigned_abs() / 1000
}

/// An unstored turn gets a negative row, which leaves the numbering of the others alone.
pub(crate) fn turn_row(turn: u64) -> i64 {
    if turn < FIRST_UNSTORED {
        signed(turn)
    } else {
        i64::try_from(turn).map_or(-1, |turn| -turn)
    }
}

pub(crate) fn turn_in(row: &Row, column: &str) -> rusqlite::Result<Option<u64>> {
    Ok(row.get::<_, Option<i64>>(column)?.map(i64::unsigned_abs))
}

pub(crate) fn id_in(row: &Row, column: &str) -> rusqlite::Result<u64> {
    row.get(column).map(i64::cast_unsigned)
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

    /// Records what the bracket that `began` then has seen, and gives the number of its change if it has
    /// steps. A bracket has one operation for what overlapped it and one for the rest, so recording
    /// either again gives the same number.
    pub fn record_call(
        &self,
        project: &Project,
        began: i64,
        label: &Label,
        work: &Work,
    ) -> Result<Option<u64>, StoreError> {
        let turn = label.turn.map(turn_row);
        let number = self.database.write(|transaction| {
            let tree = tree(transaction, project)?;
            let earlier = r#"SELECT number FROM operations
                 WHERE tree = ?1 AND began = ?2 AND kind = 'call' AND (doubt IS '"overlap"') = ?3"#;
            let key = params![tree, began, label.doubt == Some(Doubt::Overlap)];
            if let Some(number) = transaction.query_one(earlier, key, |row| row.get(0)).optional()? {
                return Ok(number);
            }
            if let Some(unstored) = turn.filter(|row| *row < 0) {
                transaction.execute(
                    "INSERT OR IGNORE INTO turns (id, tree, conversation, at) VALUES (?1, ?2, ?3, ?4)",
                    params![unstored, tree, label.conversation, (-unstored - signed(FIRST_UNSTORED)).saturating_mul(1000)],
                )?;
            }
            let summary = self.redactor.summary(
                &label.summary,
                concerns_credential(transaction, tree, label)?,
            );
            let number = work.has_steps().then(|| next_number(transaction, "call")).transpose()?;
            transaction.execute(
                "INSERT INTO operations (tree, kind, number, conversation, began, at, turn, doubt, call, summary, remarks, bytes)
                 VALUES (?1, 'call', ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)",
                params![
                    tree,
                    number,
                    label.conversation,
                    began,
                    now(),
                    turn,
                    label.doubt.map(Json),
                    label.call,
                    summary,
                    Json(&work.remarks),
                    work.bytes()
                ],
            )?;
            let id = transaction.last_insert_rowid();
            Step::insert(transaction, "operation", id, &work.steps)?;
            GitStep::insert(transaction, id, &work.git)?;
            Ok(number)
        })?;
        Ok(number.map(i64::cast_unsigned))
    }

    /// Adds to a change what its call's processes or hooks did later. False if it has been pruned.
    pub fn extend_call(&self, change: u64, work: &Work) -> Result<bool, StoreError> {
        self.database.write(|transaction| {
            let update = "UPDATE operations SET at = ?2, bytes = bytes + ?3, remarks = (
                     SELECT json_group_array(DISTINCT value)
                     FROM (SELECT value FROM json_each(remarks) UNION ALL SELECT value FROM json_each(?4)))
                 WHERE kind = 'call' AND number = ?1 RETURNING id";
            let values = params![signed(change), now(), work.bytes(), Json(&work.remarks)];
            let Some(id) = transaction.query_one(update, values, |row| row.get(0)).optional()? else {
                return Ok(false);
            };
            Step::insert(transaction, "operation", id, &work.steps)?;
            GitStep::insert(transaction, id, &work.git).map(|()| true)
        })
    }

    /// The remarks on the calls of a turn or of some changes, oldest first.
    pub fn remarks(&self, root: &Path, selection: &Selection) -> Result<Vec<String>, StoreError> {
        if matches!(selection, Selection::OfUndo(_) | Selection::Unapproved) {
            return Ok(Vec::new());
        }
        let (condition, ids) = selection.condition();
        let query = format!(
            "SELECT remark.value FROM operations JOIN trees ON trees.id = tree, json_each(remarks) AS remark
             WHERE trees.root = ?1 AND kind = 'call' AND {condition} ORDER BY began, remark.key"
        );
        self.database
            .rows(&query, params![stored(root), ids], |row| row.get(0))
    }

    /// The changes that are in doubt, of the calls that began in a turn.
    pub fn unattributed(&self, root: &Path, turn: u64) -> Result<Vec<u64>, StoreError> {
        let query = format!("{CHANGES} AND doubt NOT NULL AND turn = ?2 ORDER BY number");
        let values = params![stored(root), turn_row(turn)];
        self.database
            .rows(&query, values, |row| id_in(row, "number"))
    }

    /// The changes that this conversation is known to have made.
    pub fn changes_of_conversation(
        &self,
        root: &Path,
        conversation: &str,
    ) -> Result<Vec<u64>, StoreError> {
        let query = format!("{CHANGES} AND conversation = ?2 AND doubt IS NULL");
        let values = params![stored(root), conversation];
        self.database
            .rows(&query, values, |row| id_in(row, "number"))
    }

    /// Which calls made these changes. Oldest first.
    pub fn labels(&self, root: &Path, changes: &[u64]) -> Result<Vec<(u64, Label)>, StoreError> {
        let query =
            format!("{CHANGES} AND number IN (SELECT value FROM json_each(?2)) ORDER BY number");
        self.database
            .rows(&query, params![stored(root), Json(changes)], labelled)
    }

    /// The changes of these calls, and of those that began between two times in RFC 3339 and were killed.
    /// Oldest first.
    pub fn changes_of_calls(
        &self,
        root: &Path,
        calls: &[&str],
        (from, until): (&str, &str),
    ) -> Result<Vec<(u64, Label)>, StoreError> {
        // The last call may have waited on its card after the last thing that `claude` wrote down.
        let query = format!(
            r#"{CHANGES} AND (call IN (SELECT value FROM json_each(?2))
                 OR call IS NULL AND doubt = '"interrupted"'
                     AND began BETWEEN unixepoch(?3) * 1000000000 AND unixepoch(?4, '+1 hour') * 1000000000)
             ORDER BY number"#
        );
        let values = params![stored(root), Json(calls), from, until];
        self.database.rows(&query, values, labelled)
    }
}

fn labelled(row: &Row) -> rusqlite::Result<(u64, Label)> {
    let label = Label {
        conversation: row.get::<_, Option<_>>("conversation")?.unwrap_or_default(),
        turn: turn_in(row, "turn")?,
        call: row.get("call")?,
        summary: row.get("summary")?,
        doubt: row.get::<_, Option<Json<_>>>("doubt")?.map(|doubt| doubt.0),
    };
    Ok((id_in(row, "number")?, label))
}

/// Whether the decision on a change's call had a `credential` finding.
fn concerns_credential(
    transaction: &Transaction,
    tree: i64,
    label: &Label,
) -> rusqlite::Result<bool> {
    transaction.query_one(
        "SELECT EXISTS (SELECT 1 FROM decisions, json_each(decided, '$.findings') AS finding
             WHERE tree = ?1 AND at >= (SELECT at FROM turns WHERE id = ?2)
             AND decided ->> 'call' = ?3 AND finding.value ->> 'category' = 'credential')",
        params![tree, label.turn.map(turn_row), label.call],
        |row| row.get(0),
    )
}

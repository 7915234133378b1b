//! Turns, the changes of their calls, and the steps that make up a change.

use std::path::Path;

use countersign_paths::Project;
use countersign_protocol::{Doubt, Extent};
use rusqlite::{OptionalExtension, Row, Transaction, params};

use crate::{Step, Store, StoreError, now, state::Json, stored, tree};

/// Numbers from here on are those of [`unstored_turn`].
const FIRST_UNSTORED: u64 = 1 << 40;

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

/// A step of a change in the store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recorded {
    pub id: i64,
    pub change: u64,
    pub step: Step,
    pub reviewed: bool,
    pub undone: bool,
    /// How much of it went with hunks that were undone.
    pub cut: Extent,
    /// The latest undo that took it or a part of it, if that can be redone.
    pub undo: Option<u64>,
}

impl Recorded {
    pub fn extent(&self) -> Extent {
        if self.undone { Extent::All } else { self.cut }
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

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Selection {
    Change(u64),
    Changes(Vec<u64>),
    Turn(u64),
    Turns(Vec<u64>),
    /// Of every change but the interrupted, what is neither reviewed nor undone.
    Unreviewed,
}

impl Selection {
    /// A condition on `changes` and `steps`, and the list that it has as `?2`.
    fn condition(&self) -> (&'static str, Json<Vec<i64>>) {
        const OF_CHANGES: &str = "changes.id IN (SELECT value FROM json_each(?2))";
        const OF_TURNS: &str = "changes.turn IN (SELECT value FROM json_each(?2))";
        const UNREVIEWED: &str =
            r#"?2 NOT NULL AND doubt IS NOT '"interrupted"' AND NOT reviewed AND NOT undone"#;
        let (condition, ids) = match self {
            Self::Change(id) => (OF_CHANGES, vec![signed(*id)]),
            Self::Changes(ids) => (OF_CHANGES, ids.iter().copied().map(signed).collect()),
            Self::Turn(id) => (OF_TURNS, vec![turn_row(*id)]),
            Self::Turns(ids) => (OF_TURNS, ids.iter().copied().map(turn_row).collect()),
            Self::Unreviewed => (UNREVIEWED, Vec::new()),
        };
        (condition, Json(ids))
    }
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
        let during = label.turn.map(turn_row);
        self.database.write(|transaction| {
            let tree = tree(transaction, project)?;
            let earlier = "SELECT id FROM changes WHERE tree = ?1 AND began = ?2";
            if let Some(id) = transaction
                .query_one(earlier, [tree, began], |row| id_in(row, "id"))
                .optional()?
            {
                return Ok(id);
            }
            if let Some(unstored) = during.filter(|row| *row < 0) {
                transaction.execute(
                    "INSERT OR IGNORE INTO turns (id, tree, conversation, at) VALUES (?1, ?2, ?3, ?4)",
                    params![unstored, tree, label.conversation, (-unstored - signed(FIRST_UNSTORED)).saturating_mul(1000)],
                )?;
            }
            let summary = self.redactor.summary(
                &label.summary,
                concerns_credential(transaction, tree, label)?,
            );
            transaction.execute(
                "INSERT INTO changes (tree, turn, during, doubt, conversation, call, summary, began, at, bytes)
                 VALUES (?1, (SELECT id FROM turns WHERE id = ?2 AND ?3 IS NULL), ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)",
                params![
                    tree,
                    during,
                    label.doubt.map(Json),
                    label.conversation,
                    label.call,
                    summary,
                    began,
                    now(),
                    signed(bytes)
                ],
            )?;
            let id = transaction.last_insert_rowid();
            Step::insert(transaction, "steps", "change", id, steps)?;
            Ok(id.cast_unsigned())
        })
    }

    /// Notes what the call that `began` then did, and no undo takes back.
    pub fn record_remarks(
        &self,
        project: &Project,
        began: i64,
        turn: Option<u64>,
        remarks: &[String],
    ) -> Result<(), StoreError> {
        self.database.write(|transaction| {
            let tree = tree(transaction, project)?;
            let insert =
                "INSERT OR IGNORE INTO remarks (tree, turn, began, text) VALUES (?1, ?2, ?3, ?4)";
            for text in remarks {
                transaction.execute(insert, params![tree, turn.map(turn_row), began, text])?;
            }
            Ok(())
        })
    }

    /// The remarks on the calls of a selection, oldest first.
    pub fn remarks(&self, root: &Path, selection: &Selection) -> Result<Vec<String>, StoreError> {
        let condition = match selection {
            Selection::Turn(_) | Selection::Turns(_) => "turn IN (SELECT value FROM json_each(?2))",
            _ => "began IN (SELECT began FROM changes JOIN json_each(?2) ON value = changes.id)",
        };
        let query = format!(
            "SELECT text FROM remarks JOIN trees ON trees.id = tree
             WHERE root = ?1 AND {condition} ORDER BY began, remarks.rowid"
        );
        let values = params![stored(root), selection.condition().1];
        self.database.rows(&query, values, |row| row.get(0))
    }

    /// The unattributed changes, not yet undone, of the calls that began in the turns of a selection.
    pub fn unattributed(&self, root: &Path, selection: &Selection) -> Result<Vec<u64>, StoreError> {
        if !matches!(selection, Selection::Turn(_) | Selection::Turns(_)) {
            return Ok(Vec::new());
        }
        let query = "SELECT changes.id FROM changes JOIN trees ON trees.id = tree
             WHERE root = ?1 AND turn IS NULL AND during IN (SELECT value FROM json_each(?2))
                 AND EXISTS (SELECT 1 FROM steps WHERE change = changes.id AND NOT undone)
             ORDER BY changes.id";
        let values = params![stored(root), selection.condition().1];
        self.database.rows(query, values, |row| id_in(row, "id"))
    }

    /// The changes that this conversation is known to have made.
    pub fn changes_of_conversation(
        &self,
        root: &Path,
        conversation: &str,
    ) -> Result<Vec<u64>, StoreError> {
        let query = "SELECT changes.id FROM changes JOIN trees ON trees.id = tree
             WHERE root = ?1 AND conversation = ?2 AND doubt IS NULL";
        self.database
            .rows(query, params![stored(root), conversation], |row| {
                id_in(row, "id")
            })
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
        let query = r#"SELECT changes.* FROM changes JOIN trees ON trees.id = tree
             WHERE root = ?1 AND (call IN (SELECT value FROM json_each(?2))
                 OR call IS NULL AND doubt = '"interrupted"'
                     AND began BETWEEN unixepoch(?3) * 1000000000 AND unixepoch(?4, '+1 hour') * 1000000000)
             ORDER BY changes.id"#;
        self.database.rows(
            query,
            params![stored(root), Json(calls), from, until],
            |row| {
                let label = Label {
                    conversation: row.get::<_, Option<_>>("conversation")?.unwrap_or_default(),
                    turn: turn_in(row, "during")?,
                    call: row.get("call")?,
                    summary: row.get("summary")?,
                    doubt: row.get::<_, Option<Json<_>>>("doubt")?.map(|doubt| doubt.0),
                };
                Ok((id_in(row, "id")?, label))
            },
        )
    }

    /// Of the project at `root`, in the order in which they happened.
    pub fn steps(&self, root: &Path, selection: &Selection) -> Result<Vec<Recorded>, StoreError> {
        self.select_steps(root, selection, None)
    }

    /// Those on one path, in a time that does not grow with the number of others.
    pub fn steps_at(
        &self,
        root: &Path,
        selection: &Selection,
        path: &Path,
    ) -> Result<Vec<Recorded>, StoreError> {
        self.select_steps(root, selection, Some(path))
    }

    fn select_steps(
        &self,
        root: &Path,
        selection: &Selection,
        path: Option<&Path>,
    ) -> Result<Vec<Recorded>, StoreError> {
        let (condition, ids) = selection.condition();
        let at_path = if path.is_some() {
            "path = ?3"
        } else {
            "?3 IS NULL"
        };
        let query = format!(
            "SELECT steps.*, (SELECT max(wholly) FROM cut_steps WHERE step = steps.id) AS cut,
                 coalesce(steps.undo, (SELECT max(undo) FROM cut_steps WHERE step = steps.id)) AS latest_undo
             FROM changes CROSS JOIN trees ON trees.id = tree CROSS JOIN steps ON change = changes.id
             WHERE root = ?1 AND {condition} AND {at_path} ORDER BY seen, steps.id"
        );
        let values = params![stored(root), ids, path.map(stored)];
        self.database.rows(&query, values, |row| {
            Ok(Recorded {
                id: row.get("id")?,
                change: id_in(row, "change")?,
                step: Step::read(row)?,
                reviewed: row.get("reviewed")?,
                undone: row.get("undone")?,
                cut: match row.get("cut")? {
                    None => Extent::Nothing,
                    Some(false) => Extent::Part,
                    Some(true) => Extent::All,
                },
                undo: row
                    .get::<_, Option<i64>>("latest_undo")?
                    .map(i64::cast_unsigned),
            })
        })
    }

    /// What other conversations, and their undos, have written at or below `root` since then. Oldest first.
    pub fn foreign_steps(
        &self,
        root: &Path,
        conversation: &str,
        since: i64,
    ) -> Result<Vec<ForeignStep>, StoreError> {
        let query = "SELECT * FROM (
                 SELECT path, before, after, seen, ignored, partner, abs(began) AS began, doubt IS NULL AS attributed
                 FROM trees CROSS JOIN changes ON tree = trees.id CROSS JOIN steps ON change = changes.id
                 WHERE at >= ?3 AND conversation IS NOT ?2
                 UNION ALL
                 SELECT path, before, after, seen, ignored, partner, at, 1
                 FROM reversals CROSS JOIN reversal_steps ON reversal = reversals.id
                 WHERE at >= ?3 AND conversation != ?2 AND before != after
             ) WHERE seen >= ?3 AND substr(path, 1, length(?1)) = ?1 ORDER BY seen";
        let values = params![stored(&root.join("")), conversation, since];
        self.database.rows(query, values, |row| {
            Ok(ForeignStep {
                step: Step::read(row)?,
                began: row.get("began")?,
                attributed: row.get("attributed")?,
            })
        })
    }

    /// The latest change with something at or below `path` that is still to undo, and its turn. What an
    /// undo of that change had to leave does not count.
    pub fn latest_change(
        &self,
        project: &Project,
        path: Option<&Path>,
    ) -> Result<Option<(u64, Option<u64>)>, StoreError> {
        let query = r#"SELECT changes.id, turn FROM changes JOIN trees ON trees.id = tree
             WHERE root = ?1 AND doubt IS NOT '"overlap"' AND EXISTS (
                 SELECT 1 FROM steps WHERE change = changes.id AND NOT undone AND NOT passed
                     AND NOT EXISTS (SELECT 1 FROM cut_steps WHERE step = steps.id AND wholly)
                     AND (?2 IS NULL OR path = ?2 OR substr(path, 1, length(?3)) = ?3))
             ORDER BY changes.id DESC LIMIT 1"#;
        let values = params![
            stored(&project.root),
            path.map(stored),
            path.map(|path| stored(&path.join("")))
        ];
        let mut latest: Vec<_> = self.database.rows(query, values, |row| {
            Ok((id_in(row, "id")?, turn_in(row, "turn")?))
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

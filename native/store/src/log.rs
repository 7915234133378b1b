//! The log: each decision and each change, in the order of time.

use std::path::PathBuf;

use countersign_paths::Project;
use countersign_protocol::{By, Category, Decided, Outcome};
use rusqlite::{named_params, params};

use crate::{
    Store, StoreError,
    changes::signed,
    now,
    state::{Json, StoredPath},
    stored, tree,
};

/// Which entries to read. An entry must pass all that is set, so a filter that only decisions can
/// pass leaves the changes out, and the other way round.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// A project's root.
    pub root: Option<PathBuf>,
    pub since: Option<i64>,
    pub conversation: Option<String>,
    /// Part of the summary, in any case.
    pub text: Option<String>,
    pub only_decisions: bool,
    pub tool: Option<String>,
    pub outcome: Option<Outcome>,
    pub by: Option<By>,
    pub category: Option<Category>,
    pub only_changes: bool,
    pub turn: Option<u64>,
    /// At most this many, the newest.
    pub limit: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// As RFC 3339, in UTC.
    pub time: String,
    /// To the second, in this machine's zone.
    pub local_time: String,
    pub root: PathBuf,
    pub conversation: Option<String>,
    pub happening: Happening,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Happening {
    Decision(Decided),
    Change {
        id: u64,
        turn: Option<u64>,
        call: Option<String>,
        summary: String,
    },
}

const ENTRIES: &str = "
    SELECT *, strftime('%Y-%m-%dT%H:%M:%fZ', at / 1e9, 'unixepoch') AS time,
        datetime(at / 1000000000, 'unixepoch', 'localtime') AS local_time
    FROM (
        SELECT at, tree, conversation, decided, decided ->> 'summary' AS summary,
            NULL AS change, NULL AS turn, NULL AS call
        FROM decisions
        UNION ALL
        SELECT changes.at, changes.tree, conversation, NULL, summary, changes.id, turn, call
        FROM changes LEFT JOIN turns ON turns.id = turn
    ) JOIN trees ON trees.id = tree
    WHERE (:root IS NULL OR root = :root)
        AND (:since IS NULL OR at >= :since)
        AND (:conversation IS NULL OR conversation = :conversation)
        AND (:text IS NULL OR instr(lower(summary), lower(:text)))
        AND (NOT :only_decisions OR decided NOT NULL)
        AND (:tool IS NULL OR lower(decided ->> 'tool') = lower(:tool))
        AND (:outcome IS NULL OR decided ->> 'outcome' = :outcome)
        AND (:by IS NULL OR decided ->> 'by' = :by)
        AND (:category IS NULL
            OR EXISTS (SELECT 1 FROM json_each(decided, '$.findings') WHERE value ->> 'category' = :category))
        AND (NOT :only_changes OR change NOT NULL)
        AND (:turn IS NULL OR turn = :turn)
    ORDER BY at DESC LIMIT :limit";

impl Store {
    /// Records a decision, without what in its words looks like a secret.
    pub fn record_decision(
        &self,
        project: &Project,
        conversation: &str,
        decided: &Decided,
    ) -> Result<(), StoreError> {
        let decided = self.redactor.decision(decided);
        self.database.write(|transaction| {
            let insert =
                "INSERT INTO decisions (tree, conversation, at, decided) VALUES (?1, ?2, ?3, ?4)";
            transaction.execute(
                insert,
                params![
                    tree(transaction, project)?,
                    conversation,
                    now(),
                    Json(decided)
                ],
            )?;
            Ok(())
        })
    }

    /// Oldest first.
    pub fn log(&self, filter: &Filter) -> Result<Vec<Entry>, StoreError> {
        let values = named_params! {
            ":root": filter.root.as_deref().map(stored),
            ":since": filter.since,
            ":conversation": filter.conversation,
            ":text": filter.text,
            ":only_decisions": filter.only_decisions,
            ":tool": filter.tool,
            ":outcome": filter.outcome.map(|outcome| outcome.to_string()),
            ":by": filter.by.map(|by| by.to_string()),
            ":category": filter.category.map(|category| category.to_string()),
            ":only_changes": filter.only_changes,
            ":turn": filter.turn.map(signed),
            ":limit": filter.limit.map_or(-1, signed),
        };
        let mut entries: Vec<Entry> = self.database.rows(ENTRIES, values, |row| {
            let happening = match row.get("decided")? {
                Some(Json(decided)) => Happening::Decision(decided),
                None => Happening::Change {
                    id: i64::cast_unsigned(row.get("change")?),
                    turn: row.get::<_, Option<i64>>("turn")?.map(i64::cast_unsigned),
                    call: row.get("call")?,
                    summary: row.get("summary")?,
                },
            };
            Ok(Entry {
                time: row.get("time")?,
                local_time: row.get("local_time")?,
                root: row.get::<_, StoredPath>("root")?.0,
                conversation: row.get("conversation")?,
                happening,
            })
        })?;
        entries.reverse();
        Ok(entries)
    }
}

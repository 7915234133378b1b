//! The log: each decision and each change, in the order of time.

use std::{
    iter,
    path::{Path, PathBuf},
};

use countersign_paths::Project;
use countersign_protocol::{By, Category, Decided, Doubt, Outcome};
use rusqlite::{named_params, params};

use crate::{
    Store, StoreError,
    changes::{id_in, signed, turn_in, turn_row},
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
pub struct LogEntry {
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
        doubt: Option<Doubt>,
    },
}

/// How many entries are read at once.
const PAGE: usize = 1000;

/// Where an entry stands in the log: its time, and its id among its kind.
type Place = (i64, i64);

/// The entries after the place `(:at, :id)`, in `order`. Each kind is read through an index on time.
fn query(filter: &Filter, order: &str) -> String {
    let tree = match filter.root {
        Some(_) => "tree = (SELECT id FROM trees WHERE root = :root)",
        None => ":root IS NULL",
    };
    let common = format!(
        "{tree} AND (at, id) > (:at, :id) AND (:conversation IS NULL OR conversation = :conversation)"
    );
    format!(
        "SELECT entry.*, root, strftime('%Y-%m-%dT%H:%M:%fZ', at / 1e9, 'unixepoch') AS time,
             datetime(at / 1000000000, 'unixepoch', 'localtime') AS local_time
         FROM (
             SELECT at, id, tree, conversation, decided, NULL AS summary, NULL AS turn, NULL AS call, NULL AS doubt
             FROM decisions
             WHERE :decisions AND {common}
                 AND (:text IS NULL OR instr(lower(decided ->> 'summary'), lower(:text)))
                 AND (:tool IS NULL OR lower(decided ->> 'tool') = lower(:tool))
                 AND (:outcome IS NULL OR decided ->> 'outcome' = :outcome)
                 AND (:by IS NULL OR decided ->> 'by' = :by)
                 AND (:category IS NULL OR EXISTS (
                     SELECT 1 FROM json_each(decided, '$.findings') WHERE value ->> 'category' = :category))
             UNION ALL
             SELECT at, id, tree, conversation, NULL, summary, turn, call, doubt
             FROM (SELECT at, number AS id, tree, conversation, summary, iif(doubt IS NULL, turn, NULL) AS turn, call, doubt
                 FROM operations WHERE kind = 'call' AND number NOT NULL)
             WHERE :changes AND {common}
                 AND (:text IS NULL OR instr(lower(summary), lower(:text)))
                 AND (:turn IS NULL OR turn = :turn)
             ORDER BY at {order}, id {order} LIMIT :limit OFFSET :skip
         ) AS entry CROSS JOIN trees ON trees.id = tree
         ORDER BY at, entry.id"
    )
}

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

    /// Oldest first. They are read a page at a time, so a log of any length takes the same memory.
    pub fn log<'a>(
        &'a self,
        filter: &'a Filter,
    ) -> Result<impl Iterator<Item = Result<LogEntry, StoreError>> + 'a, StoreError> {
        let mut after: Option<Place> = Some((filter.since.unwrap_or(i64::MIN), i64::MIN));
        if let Some((start, limit)) = after.zip(filter.limit) {
            let too_old = self.page(filter, start, "DESC", 1, limit)?.pop();
            after = Some(too_old.map_or(start, |(place, _)| place));
        }
        let pages = iter::from_fn(move || {
            Some(match self.page(filter, after.take()?, "ASC", PAGE, 0) {
                Ok(page) => {
                    after = page.get(PAGE - 1).map(|(place, _)| *place);
                    page.into_iter().map(|(_, entry)| Ok(entry)).collect()
                }
                Err(error) => vec![Err(error)],
            })
        });
        let most = filter.limit.and_then(|limit| usize::try_from(limit).ok());
        Ok(pages.flatten().take(most.unwrap_or(usize::MAX)))
    }

    /// The decisions on these calls, which were made between two times in RFC 3339. Oldest first.
    pub fn decisions_of_calls(
        &self,
        root: &Path,
        calls: &[&str],
        (from, until): (&str, &str),
    ) -> Result<Vec<Decided>, StoreError> {
        // A card can be open for long after the last thing that `claude` wrote down.
        let query = "SELECT decided FROM decisions
             WHERE tree = (SELECT id FROM trees WHERE root = ?1)
                 AND at BETWEEN unixepoch(?3, '-1 minute') * 1000000000 AND unixepoch(?4, '+1 day') * 1000000000
                 AND decided ->> 'call' IN (SELECT value FROM json_each(?2))
             ORDER BY at";
        let values = params![stored(root), Json(calls), from, until];
        self.database
            .rows(query, values, |row| Ok(row.get::<_, Json<_>>(0)?.0))
    }

    fn page(
        &self,
        filter: &Filter,
        (at, id): Place,
        order: &str,
        limit: usize,
        skip: u64,
    ) -> Result<Vec<(Place, LogEntry)>, StoreError> {
        let only_decisions = filter.only_decisions
            || filter.tool.is_some()
            || filter.outcome.is_some()
            || filter.by.is_some()
            || filter.category.is_some();
        let values = named_params! {
            ":root": filter.root.as_deref().map(stored),
            ":at": at,
            ":id": id,
            ":conversation": filter.conversation,
            ":text": filter.text,
            ":decisions": !filter.only_changes && filter.turn.is_none(),
            ":tool": filter.tool,
            ":outcome": filter.outcome.map(|outcome| outcome.to_string()),
            ":by": filter.by.map(|by| by.to_string()),
            ":category": filter.category.map(|category| category.to_string()),
            ":changes": !only_decisions,
            ":turn": filter.turn.map(turn_row),
            ":limit": signed(limit as u64),
            ":skip": i64::try_from(skip).unwrap_or(i64::MAX),
        };
        self.database.rows(&query(filter, order), values, |row| {
            let happening = match row.get("decided")? {
                Some(Json(decided)) => Happening::Decision(decided),
                None => Happening::Change {
                    id: id_in(row, "id")?,
                    turn: turn_in(row, "turn")?,
                    call: row.get("call")?,
                    summary: row.get("summary")?,
                    doubt: row.get::<_, Option<Json<_>>>("doubt")?.map(|doubt| doubt.0),
                },
            };
            let entry = LogEntry {
                time: row.get("time")?,
                local_time: row.get("local_time")?,
                root: row.get::<_, StoredPath>("root")?.0,
                conversation: row.get("conversation")?,
                happening,
            };
            Ok(((row.get("at")?, row.get("id")?), entry))
        })
    }
}

//! What one conversation last saw of a project's files, and the brackets that it has open.
//!
//! Both change in one transaction, so after a crash the difference between the baseline and the disk
//! is what the open brackets had yet to see. Each baseline has a file of its own, which keeps the
//! shared store small enough to check on every opening.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use rusqlite::{Transaction, params};
use serde::{Deserialize, Serialize};

use crate::{
    State, Step, StoreError,
    database::{Database, Schema},
    state::{Json, StoredPath, hashes_of},
    stored,
};

const SCHEMA: Schema = Schema {
    application: 0x4353_424c,
    migrations: &[
        include_str!("schema/baseline-1.sql"),
        include_str!("schema/baseline-2.sql"),
    ],
    unbounded: None,
};

/// What `lstat` says of a file. While it stays the same, so does the content.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub inode: u64,
    pub size: u64,
    pub mode: u32,
    pub modified: i64,
    pub changed: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Node {
    pub state: State,
    pub stamp: Stamp,
    /// It was read so soon after a write that a second write could leave the same stamp.
    pub racy: bool,
    /// Git ignores the path.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ignored: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpenBracket {
    pub began: i64,
    /// It watches the whole project, not one file.
    pub command: bool,
}

pub struct Baseline {
    database: Database,
}

impl Baseline {
    pub fn open(file: &Path) -> Result<Self, StoreError> {
        Database::open(file, &SCHEMA).map(|database| Self { database })
    }

    pub fn nodes(&self) -> Result<Vec<(PathBuf, Node)>, StoreError> {
        self.database
            .rows("SELECT path, node FROM nodes", [], |row| {
                Ok((row.get::<_, StoredPath>(0)?.0, row.get::<_, Json<_>>(1)?.0))
            })
    }

    /// Sets or removes nodes, and gives `steps` to a bracket, or to nobody.
    pub fn advance(
        &self,
        nodes: &[(PathBuf, Option<Node>)],
        bracket: Option<i64>,
        steps: &[Step],
    ) -> Result<(), StoreError> {
        self.database.write(|transaction| {
            let mut set =
                transaction.prepare("INSERT OR REPLACE INTO nodes (path, node) VALUES (?1, ?2)")?;
            let mut remove = transaction.prepare("DELETE FROM nodes WHERE path = ?1")?;
            for (path, node) in nodes {
                match node {
                    Some(node) => set.execute(params![stored(path), Json(node)])?,
                    None => remove.execute([stored(path)])?,
                };
            }
            bracket.map_or(Ok(()), |bracket| add_steps(transaction, bracket, steps))
        })
    }

    pub fn open_bracket(&self, bracket: OpenBracket, steps: &[Step]) -> Result<(), StoreError> {
        self.database.write(|transaction| {
            let insert = "INSERT INTO brackets (began, command) VALUES (?1, ?2)";
            transaction.execute(insert, params![bracket.began, bracket.command])?;
            add_steps(transaction, bracket.began, steps)
        })
    }

    /// Oldest first.
    pub fn brackets(&self) -> Result<Vec<OpenBracket>, StoreError> {
        let query = "SELECT began, command FROM brackets ORDER BY began";
        self.database.rows(query, [], |row| {
            Ok(OpenBracket {
                began: row.get(0)?,
                command: row.get(1)?,
            })
        })
    }

    pub fn steps(&self, bracket: i64) -> Result<Vec<Step>, StoreError> {
        self.database.rows(
            "SELECT * FROM steps WHERE bracket = ?1 ORDER BY id",
            [bracket],
            Step::read,
        )
    }

    /// The paths at or below `path` on which an open bracket has a step.
    pub fn paths_below(&self, path: &Path) -> Result<Vec<PathBuf>, StoreError> {
        let query =
            "SELECT DISTINCT path FROM steps WHERE path = ?1 OR substr(path, 1, length(?2)) = ?2";
        self.database
            .rows(query, [stored(path), stored(&path.join(""))], |row| {
                Ok(row.get::<_, StoredPath>(0)?.0)
            })
    }

    /// Takes the latest step on `path` away from the open commands, if it led to `state`.
    pub fn disown(&self, path: &Path, state: &State) -> Result<(), StoreError> {
        self.database.write(|transaction| {
            let delete = "DELETE FROM steps WHERE after = ?2 AND id = (
                 SELECT max(id) FROM steps JOIN brackets ON began = bracket WHERE command AND path = ?1)";
            transaction.execute(delete, params![stored(path), Json(state)]).map(drop)
        })
    }

    pub fn close_bracket(&self, bracket: i64) -> Result<(), StoreError> {
        self.database.write(|transaction| {
            transaction
                .execute("DELETE FROM brackets WHERE began = ?1", [bracket])
                .map(drop)
        })
    }

    /// The content that a node or an open bracket refers to.
    pub fn hashes(&self) -> Result<HashSet<String>, StoreError> {
        let query = format!(
            "SELECT hash FROM ({} UNION ALL SELECT node ->> '$.state.file.content.kept' FROM nodes)
             WHERE hash NOT NULL",
            hashes_of("steps")
        );
        self.database.rows(&query, [], |row| row.get(0))
    }
}

fn add_steps(transaction: &Transaction, bracket: i64, steps: &[Step]) -> rusqlite::Result<()> {
    Step::insert(transaction, "steps", "bracket", bracket, steps)
}

//! What one conversation last saw of a project's files, and the brackets that it has open.
//!
//! Both change in one transaction, so after a crash the difference between the baseline and the disk
//! is what the open brackets had yet to see. Each baseline has a file of its own, which keeps the
//! shared store small enough to check on every opening.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use rusqlite::{Transaction, params, types::FromSqlError};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Content, State, Step, StoreError,
    database::{Database, Schema},
    state::{HASHES, Json, StoredPath},
    stored,
};

const SCHEMA: Schema = Schema {
    application: 0x4353_424c,
    migrations: &[
        include_str!("schema/baseline-1.sql"),
        include_str!("schema/baseline-2.sql"),
        include_str!("schema/baseline-3.sql"),
    ],
    growing: &[],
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
    /// It is build output or a dependency, whose loss is none.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub rebuilt: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpenBracket {
    pub began: i64,
    /// It watches the whole project, not one file.
    pub command: bool,
}

/// The node of a file whose content is in git, in few bytes: a checkout may have very many.
#[derive(Serialize, Deserialize)]
struct HeldFile<'a> {
    name: &'a [u8],
    blob: &'a [u8],
    stamp: Stamp,
}

impl<'a> HeldFile<'a> {
    fn of(path: &'a Path, node: &'a Node) -> Option<Self> {
        let State::File {
            content: Content::InGit(blob),
            ..
        } = &node.state
        else {
            return None;
        };
        Some(Self {
            name: path.file_name()?.as_encoded_bytes(),
            blob,
            stamp: node.stamp,
        })
    }

    fn node_in(self, folder: &Path) -> (PathBuf, Option<Node>) {
        let node = Node {
            state: State::File {
                mode: self.stamp.mode & 0o7777,
                size: self.stamp.size,
                content: Content::InGit(self.blob.to_owned()),
            },
            stamp: self.stamp,
            racy: false,
            ignored: false,
            rebuilt: false,
        };
        (folder.join(StoredPath::of_bytes(self.name).0), Some(node))
    }
}

pub struct Baseline {
    database: Database,
}

impl Baseline {
    pub fn open(file: &Path) -> Result<Self, StoreError> {
        Database::open(file, &SCHEMA).map(|database| Self { database })
    }

    /// A later entry for a path replaces an earlier one. Without a node, nothing is there.
    pub fn nodes(&self) -> Result<Vec<(PathBuf, Option<Node>)>, StoreError> {
        let held: Vec<Vec<_>> =
            self.database
                .rows("SELECT folder, files FROM held", [], |row| {
                    let StoredPath(folder) = row.get(0)?;
                    let files: Vec<HeldFile> = postcard::from_bytes(row.get_ref(1)?.as_blob()?)
                        .map_err(|error| FromSqlError::Other(error.to_string().into()))?;
                    Ok(files
                        .into_iter()
                        .map(|file| file.node_in(&folder))
                        .collect())
                })?;
        let others: Vec<_> = self
            .database
            .rows("SELECT path, node FROM nodes", [], |row| {
                Ok((row.get::<_, StoredPath>(0)?.0, row.get::<_, Json<_>>(1)?.0))
            })?;
        Ok(held.into_iter().flatten().chain(others).collect())
    }

    /// Sets or removes nodes, and gives steps to their brackets. Only the first nodes of an empty baseline can be in git.
    pub fn advance(
        &self,
        nodes: &[(PathBuf, Option<Node>)],
        steps: &[(i64, Vec<Step>)],
    ) -> Result<(), StoreError> {
        self.database.write(|transaction| {
            let mut set =
                transaction.prepare("INSERT OR REPLACE INTO nodes (path, node) VALUES (?1, ?2)")?;
            let mut remove = transaction.prepare(
                "DELETE FROM nodes WHERE path = ?1 AND NOT EXISTS (SELECT 1 FROM held WHERE folder = ?2)",
            )?;
            let mut held: HashMap<&Path, Vec<HeldFile>> = HashMap::new();
            for (path, node) in nodes {
                let folder = path.parent().unwrap_or(path);
                if let Some(file) = node.as_ref().and_then(|node| HeldFile::of(path, node)) {
                    held.entry(folder).or_default().push(file);
                } else if node.is_some() || remove.execute([stored(path), stored(folder)])? == 0 {
                    set.execute(params![stored(path), Json(node)])?;
                }
            }
            if !held.is_empty() {
                transaction.execute_batch("DELETE FROM held; DELETE FROM nodes WHERE node = 'null'")?;
            }
            let mut hold = transaction.prepare("INSERT INTO held (folder, files) VALUES (?1, ?2)")?;
            for (folder, files) in held {
                let packed = postcard::to_allocvec(&files)
                    .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.to_string().into()))?;
                hold.execute(params![stored(folder), packed])?;
            }
            steps
                .iter()
                .try_for_each(|(bracket, steps)| add_steps(transaction, *bracket, steps))
        })
    }

    /// Git's state in each working tree, as it was last set.
    pub fn repositories<T: DeserializeOwned>(&self) -> Result<Vec<(PathBuf, T)>, StoreError> {
        self.database
            .rows("SELECT top, state FROM repositories", [], |row| {
                Ok((row.get::<_, StoredPath>(0)?.0, row.get::<_, Json<_>>(1)?.0))
            })
    }

    pub fn set_repository(&self, top: &Path, state: &impl Serialize) -> Result<(), StoreError> {
        self.database.write(|transaction| {
            let set = "INSERT OR REPLACE INTO repositories (top, state) VALUES (?1, ?2)";
            transaction
                .execute(set, params![stored(top), Json(state)])
                .map(drop)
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
            "SELECT hash FROM ({HASHES} UNION ALL SELECT node ->> '$.state.file.content.kept' FROM nodes)
             WHERE hash NOT NULL"
        );
        self.database.rows(&query, [], |row| row.get(0))
    }
}

fn add_steps(transaction: &Transaction, bracket: i64, steps: &[Step]) -> rusqlite::Result<()> {
    Step::insert(transaction, "bracket", bracket, steps)
}

//! What a path held, and how such values are written in a column.

use std::{ffi::OsString, path::PathBuf};

use rusqlite::{
    Row, ToSql, Transaction, params,
    types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::stored;

/// What is at a path. Its JSON is part of the store's schema.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Absent,
    File {
        mode: u32,
        size: u64,
        content: Content,
    },
    Link {
        target: OsString,
    },
    Folder {
        mode: u32,
    },
    /// Something that checkpoints do not cover. Before a step: the file was moved here from such a place.
    Uncovered,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    /// The SHA-256 under which a copy is kept, in hexadecimal.
    Kept(String),
    /// Too large or unreadable, and so known only by the time of its last write.
    Unkept(i64),
    /// The id of git's blob. Only a baseline has this: a step gets a copy.
    InGit(Vec<u8>),
}

impl State {
    pub fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    pub fn hash(&self) -> Option<&str> {
        match self {
            Self::File {
                content: Content::Kept(hash),
                ..
            } => Some(hash),
            _ => None,
        }
    }

    pub fn kept_bytes(&self) -> u64 {
        match self {
            Self::File {
                size,
                content: Content::Kept(_),
                ..
            } => *size,
            _ => 0,
        }
    }

    /// Whether enough is known to put this back.
    pub fn is_restorable(&self) -> bool {
        !matches!(
            self,
            Self::Uncovered
                | Self::File {
                    content: Content::Unkept(_),
                    ..
                }
        )
    }
}

/// One path going from one state to another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub path: PathBuf,
    pub before: State,
    pub after: State,
    /// When it was noticed. This orders the steps of calls that overlap.
    pub seen: i64,
    /// Git ignores the path.
    pub ignored: bool,
    /// If the step is one half of a move, the path of the other.
    pub partner: Option<PathBuf>,
}

impl Step {
    pub fn new(path: PathBuf, before: State, after: State, seen: i64) -> Self {
        Self {
            path,
            before,
            after,
            seen,
            ignored: false,
            partner: None,
        }
    }

    /// Adds rows to the table `steps`, each with `owner` in the column `owner_column`.
    pub(crate) fn insert(
        transaction: &Transaction,
        owner_column: &str,
        owner: i64,
        steps: &[Self],
    ) -> rusqlite::Result<()> {
        let mut insert = transaction.prepare(&format!(
            "INSERT INTO steps ({owner_column}, path, before, after, seen, ignored, partner)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)"
        ))?;
        for step in steps {
            insert.execute(params![
                owner,
                stored(&step.path),
                Json(&step.before),
                Json(&step.after),
                step.seen,
                step.ignored,
                step.partner.as_deref().map(stored)
            ])?;
        }
        Ok(())
    }

    pub(crate) fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            path: row.get::<_, StoredPath>("path")?.0,
            before: row.get::<_, Json<_>>("before")?.0,
            after: row.get::<_, Json<_>>("after")?.0,
            seen: row.get("seen")?,
            ignored: row.get("ignored")?,
            partner: row
                .get::<_, Option<StoredPath>>("partner")?
                .map(|path| path.0),
        })
    }
}

/// A query for the hashes in the columns `before` and `after` of the table `steps`.
pub(crate) const HASHES: &str = "SELECT before ->> '$.file.content.kept' AS hash FROM steps
     UNION SELECT after ->> '$.file.content.kept' FROM steps";

pub(crate) struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        let text = serde_json::to_string(&self.0);
        text.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?
            .to_sql(column)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?)
            .map(Self)
            .map_err(FromSqlError::other)
    }
}

/// A path as bytes, since a name on Unix need not be Unicode.
pub(crate) struct StoredPath(pub PathBuf);

impl ToSql for StoredPath {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        self.0.as_os_str().as_encoded_bytes().to_sql(column)
    }
}

impl StoredPath {
    pub fn of_bytes(bytes: &[u8]) -> Self {
        #[cfg(unix)]
        let path = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes);
        #[cfg(not(unix))]
        let path = String::from_utf8_lossy(bytes).into_owned();
        Self(path.into())
    }
}

impl FromSql for StoredPath {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_blob().map(Self::of_bytes)
    }
}

/// The path that these bytes name, as git prints one.
pub fn path_of(bytes: &[u8]) -> PathBuf {
    StoredPath::of_bytes(bytes).0
}

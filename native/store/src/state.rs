//! What a path held, and how such values are written in a column.

use std::{ffi::OsString, path::PathBuf};

use rusqlite::{
    Row, ToSql,
    types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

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
}

impl Step {
    pub(crate) fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            path: row.get::<_, StoredPath>("path")?.0,
            before: row.get::<_, Json<_>>("before")?.0,
            after: row.get::<_, Json<_>>("after")?.0,
            seen: row.get("seen")?,
        })
    }
}

/// The hashes in the columns `before` and `after` of a table `steps`.
pub(crate) const HASHES_OF_STEPS: &str =
    "SELECT before ->> '$.file.content.kept' AS hash FROM steps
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

impl FromSql for StoredPath {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        #[cfg(unix)]
        let path = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(value.as_blob()?);
        #[cfg(not(unix))]
        let path = String::from_utf8_lossy(value.as_blob()?).into_owned();
        Ok(Self(path.into()))
    }
}

//! What an operation did to a repository. The JSON of these types is part of the store's schema.

use std::path::PathBuf;

use rusqlite::{Row, Transaction, params};
use serde::{Deserialize, Serialize};

use crate::{
    Store, StoreError, now,
    state::{Json, StoredPath},
    stored,
};

/// One piece of git's state. Names and values may be any bytes, so each byte is one character.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GitItem {
    /// The full name of the branch that is checked out. No value while none is.
    Head,
    /// The commit that is checked out. No value before the first.
    Commit,
    /// By its full name: a branch, a tag, or a marker such as `CHERRY_PICK_HEAD`.
    Ref(String),
    /// By its key, a setting that names what a branch follows.
    Upstream(String),
    /// By its commit, an entry of the stash: how many lie below it, and its message.
    Stash(String),
    /// By its path, a file in the index: a line of mode, id and stage for each entry.
    Index(String),
    /// By its path in git's folder, the content of a file of an unfinished merge or rebase.
    Progress(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GitMove {
    pub item: GitItem,
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GitChange {
    /// `Head` and `Commit` are always among them, also if they stayed.
    pub moves: Vec<GitMove>,
    /// The commits that the call made, the latest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub made: Vec<String>,
    /// The commits whose place those took on their branches, as by an amend or a rebase.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replaced: Vec<String>,
    /// The copy of a pack of what only the earlier state refers to, which git may collect.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub objects: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitStep {
    /// The top of the working tree.
    pub top: PathBuf,
    pub change: GitChange,
    pub seen: i64,
}

impl GitStep {
    pub(crate) fn insert(
        transaction: &Transaction,
        operation: i64,
        steps: &[Self],
    ) -> rusqlite::Result<()> {
        let insert = "INSERT INTO steps (operation, path, git, seen) VALUES (?1, ?2, ?3, ?4)";
        steps.iter().try_for_each(|step| {
            let values = params![operation, stored(&step.top), Json(&step.change), step.seen];
            transaction.execute(insert, values).map(drop)
        })
    }

    pub(crate) fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            top: row.get::<_, StoredPath>("path")?.0,
            change: row.get::<_, Json<_>>("git")?.0,
            seen: row.get("seen")?,
        })
    }
}

impl Store {
    pub fn record_pushes(&self, tips: &[&str]) -> Result<(), StoreError> {
        self.database.write(|transaction| {
            let insert = "INSERT OR REPLACE INTO pushes SELECT value, ?2 FROM json_each(?1)";
            transaction
                .execute(insert, params![Json(tips), now()])
                .map(drop)
        })
    }

    /// The commits at which calls have pushed, in any repository.
    pub fn pushes(&self) -> Result<Vec<String>, StoreError> {
        self.database
            .rows("SELECT tip FROM pushes", [], |row| row.get(0))
    }
}

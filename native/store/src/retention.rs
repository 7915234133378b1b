//! What pruning asks of the store.

use std::collections::HashSet;

use rusqlite::params;

use crate::{
    State, Store, StoreError,
    changes::{id_in, signed},
    state::{HASHES, Json},
};

/// A change, as pruning weighs it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Weighed {
    pub id: u64,
    /// It is among its project's latest, and stays whatever its size.
    pub is_recent: bool,
}

impl Store {
    /// Forgets, in every project, the changes and undos made before `oldest`.
    pub fn forget_before(&self, oldest: i64) -> Result<(), StoreError> {
        self.database.write(|transaction| {
            transaction.execute("DELETE FROM pushes WHERE at < ?1", [oldest])?;
            transaction
                .execute("DELETE FROM operations WHERE at < ?1", [oldest])
                .map(drop)
        })
    }

    /// Forgets these changes. An undo of their turns will say that they are missing.
    pub fn forget_changes(&self, ids: &[u64]) -> Result<(), StoreError> {
        self.database.write(|transaction| {
            const THESE: &str = "kind = 'call' AND number IN (SELECT value FROM json_each(?1))";
            let delete = format!("DELETE FROM steps WHERE operation IN (SELECT id FROM operations WHERE {THESE})");
            transaction.execute(&delete, [Json(ids)])?;
            let update = format!(
                "UPDATE operations SET number = NULL, bytes = 0, remarks = json_insert(remarks, '$[#]',
                     'Change ' || number || ' was pruned to save space, so what it did stays.')
                 WHERE {THESE}"
            );
            transaction.execute(&update, [Json(ids)]).map(drop)
        })
    }

    /// The changes cannot take more than this, even if they share no content.
    pub fn most_bytes(&self) -> Result<u64, StoreError> {
        let query = "SELECT coalesce(sum(bytes), 0) AS bytes FROM operations";
        let sums: Vec<u64> = self.database.rows(query, [], |row| id_in(row, "bytes"))?;
        Ok(sums.into_iter().sum())
    }

    /// Every change, oldest first. Recent are those of each project's latest `turns` turns that changed
    /// anything, and its latest unattributed one.
    pub fn weighed_changes(&self, turns: u32) -> Result<Vec<Weighed>, StoreError> {
        let query = "WITH changes AS (SELECT number AS id, tree, iif(doubt IS NULL, turn, NULL) AS turn
                     FROM operations WHERE kind = 'call' AND number NOT NULL),
                 latest AS (SELECT tree, turn, max(id) AS change FROM changes GROUP BY tree, turn),
                 ranked AS (SELECT turn, rank() OVER (PARTITION BY tree ORDER BY change DESC) AS place
                     FROM latest WHERE turn NOT NULL)
             SELECT id, coalesce(turn IN (SELECT turn FROM ranked WHERE place <= ?1), 0)
                 OR id IN (SELECT change FROM latest WHERE turn IS NULL) AS is_recent
             FROM changes ORDER BY id";
        self.database.rows(query, params![turns], |row| {
            Ok(Weighed {
                id: id_in(row, "id")?,
                is_recent: row.get("is_recent")?,
            })
        })
    }

    /// All that a change's steps start from or lead to.
    pub fn states(&self, change: u64) -> Result<Vec<State>, StoreError> {
        let query = "WITH own AS (SELECT before, after FROM operations JOIN steps ON operation = operations.id
                 WHERE kind = 'call' AND number = ?1 AND git IS NULL)
             SELECT before FROM own UNION SELECT after FROM own";
        self.database.rows(query, [signed(change)], |row| {
            Ok(row.get::<_, Json<_>>(0)?.0)
        })
    }

    /// The content that some change or undo refers to.
    pub fn hashes(&self) -> Result<HashSet<String>, StoreError> {
        let query = format!(
            "SELECT hash FROM ({HASHES} UNION SELECT git ->> 'objects' FROM steps) WHERE hash NOT NULL"
        );
        self.database.rows(&query, [], |row| row.get(0))
    }
}

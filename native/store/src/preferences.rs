//! What the user last chose in a project. Its worktrees share it.

use countersign_paths::Project;
use rusqlite::params;
use serde::{Serialize, de::DeserializeOwned};

use crate::{Store, StoreError, state::Json, stored};

impl Store {
    pub fn preference<T: DeserializeOwned>(
        &self,
        project: &Project,
        name: &str,
    ) -> Result<Option<T>, StoreError> {
        let query = "SELECT value FROM preferences WHERE project = ?1 AND name = ?2";
        let mut values: Vec<Json<T>> =
            self.database
                .rows(query, params![stored(&project.key), name], |row| row.get(0))?;
        Ok(values.pop().map(|value| value.0))
    }

    pub fn set_preference<T: Serialize>(
        &self,
        project: &Project,
        name: &str,
        value: &T,
    ) -> Result<(), StoreError> {
        self.database.write(|transaction| {
            let insert =
                "INSERT OR REPLACE INTO preferences (project, name, value) VALUES (?1, ?2, ?3)";
            transaction
                .execute(insert, params![stored(&project.key), name, Json(value)])
                .map(drop)
        })
    }
}

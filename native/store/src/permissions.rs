//! What the user has approved for good: grants, and a project's agent settings.

use countersign_paths::Project;
use rusqlite::params;

use crate::{Store, StoreError, now, stored, tree};

impl Store {
    /// The project's saved rules, oldest first. Its worktrees share them.
    pub fn grants(&self, project: &Project) -> Result<Vec<String>, StoreError> {
        let query = "SELECT rule FROM grants WHERE project = ?1 ORDER BY at, rule";
        self.database
            .rows(query, [stored(&project.key)], |row| row.get(0))
    }

    pub fn add_grant(&self, project: &Project, rule: &str) -> Result<(), StoreError> {
        self.database.write(|transaction| {
            let insert = "INSERT OR IGNORE INTO grants (project, rule, at) VALUES (?1, ?2, ?3)";
            transaction
                .execute(insert, params![stored(&project.key), rule, now()])
                .map(drop)
        })
    }

    /// Whether there was such a grant.
    pub fn revoke_grant(&self, project: &Project, rule: &str) -> Result<bool, StoreError> {
        self.database.write(|transaction| {
            let delete = "DELETE FROM grants WHERE project = ?1 AND rule = ?2";
            Ok(transaction.execute(delete, params![stored(&project.key), rule])? > 0)
        })
    }

    /// The hash of the agent settings that the user last trusted in this working tree.
    pub fn trusted(&self, project: &Project) -> Result<Option<String>, StoreError> {
        let query = "SELECT trusted FROM trees WHERE root = ?1 AND trusted NOT NULL";
        let mut hashes: Vec<String> =
            self.database
                .rows(query, [stored(&project.root)], |row| row.get(0))?;
        Ok(hashes.pop())
    }

    pub fn trust(&self, project: &Project, hash: &str) -> Result<(), StoreError> {
        self.database.write(|transaction| {
            let update = "UPDATE trees SET trusted = ?2 WHERE id = ?1";
            transaction
                .execute(update, params![tree(transaction, project)?, hash])
                .map(drop)
        })
    }
}

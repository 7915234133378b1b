//! What the user has approved for good: grants, and a project's agent settings.

use countersign_paths::Project;
use countersign_protocol::Scope;
use rusqlite::{ToSql, params};

use crate::{Store, StoreError, now, stored, tree};

/// In place of the key of a project, which is never empty.
const EVERYWHERE: &[u8] = b"";

impl Store {
    /// The saved rules that hold in the project, oldest first. Its worktrees share them.
    pub fn grants(&self, project: &Project) -> Result<Vec<String>, StoreError> {
        let listed = self.listed_grants(project)?.into_iter();
        Ok(listed.map(|(rule, _)| rule).collect())
    }

    pub fn listed_grants(&self, project: &Project) -> Result<Vec<(String, Scope)>, StoreError> {
        let query =
            "SELECT rule, project = ?2 FROM grants WHERE project IN (?1, ?2) ORDER BY at, rule";
        self.database
            .rows(query, params![stored(&project.key), EVERYWHERE], |row| {
                let scope = if row.get(1)? {
                    Scope::Everywhere
                } else {
                    Scope::Project
                };
                Ok((row.get(0)?, scope))
            })
    }

    pub fn add_grant(&self, project: &Project, rule: &str) -> Result<(), StoreError> {
        self.insert_grant(stored(&project.key), rule)
    }

    pub fn add_grant_everywhere(&self, rule: &str) -> Result<(), StoreError> {
        self.insert_grant(EVERYWHERE, rule)
    }

    fn insert_grant(&self, project: impl ToSql, rule: &str) -> Result<(), StoreError> {
        self.database.write(|transaction| {
            let insert = "INSERT OR IGNORE INTO grants (project, rule, at) VALUES (?1, ?2, ?3)";
            transaction
                .execute(insert, params![project, rule, now()])
                .map(drop)
        })
    }

    /// Whether there was such a grant. One that holds in every project goes for all of them.
    pub fn revoke_grant(&self, project: &Project, rule: &str) -> Result<bool, StoreError> {
        self.database.write(|transaction| {
            let delete = "DELETE FROM grants WHERE project IN (?1, ?2) AND rule = ?3";
            Ok(transaction.execute(delete, params![stored(&project.key), EVERYWHERE, rule])? > 0)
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

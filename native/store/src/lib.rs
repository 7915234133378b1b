//! What Countersign remembers: decisions, grants, trust and changes, in one SQLite file that
//! several processes share.
//!
//! A store that is damaged, or that a newer version wrote, is never written to.

mod baseline;
mod changes;
mod database;
mod git;
mod log;
mod marks;
mod news;
mod permissions;
mod preferences;
mod redact;
mod retention;
mod reversals;
mod state;
mod steps;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::{SystemTime, UNIX_EPOCH},
};

use countersign_paths::{Places, Project, process_environment};
use rusqlite::Transaction;

pub use baseline::{Baseline, Node, OpenBracket, Stamp};
pub use changes::{Label, Work, unstored_turn};
pub use database::StoreError;
pub use git::{GitChange, GitItem, GitMove, GitStep};
pub use log::{Filter, Happening, LogEntry};
pub use marks::{Effect, Part, Recorded, Taken};
pub use redact::HIDDEN;
pub use retention::Weighed;
pub use reversals::{Direction, Intent, Report, Reversal};
pub use state::{Content, State, Step, path_of};
pub use steps::{ForeignStep, FormerHunk, Selection};

use database::{Database, Schema};
use redact::Redactor;
use state::StoredPath;

/// A later version appends a migration here and never edits an earlier one.
const SCHEMA: Schema = Schema {
    application: 0x4353_474e,
    migrations: &[
        include_str!("schema/1.sql"),
        include_str!("schema/2.sql"),
        include_str!("schema/3.sql"),
    ],
    growing: &["decisions", "operations", "steps", "marks"],
};

#[derive(Clone)]
pub struct Store {
    database: Arc<Database>,
    redactor: Arc<Redactor>,
}

impl Store {
    pub fn open(places: &Places) -> Result<Self, StoreError> {
        places.create_data().map_err(|source| StoreError::Folder {
            path: places.data.clone(),
            source,
        })?;
        let database = Arc::new(Database::open(&Self::file(places), &SCHEMA)?);
        Ok(Self {
            database,
            redactor: Arc::new(Redactor::new(&process_environment())),
        })
    }

    pub fn file(places: &Places) -> PathBuf {
        places.data.join("store.sqlite")
    }

    /// The innermost project on record that holds this canonical folder.
    pub fn root_of(&self, folder: &Path) -> Result<Option<PathBuf>, StoreError> {
        let roots: Vec<StoredPath> = self
            .database
            .rows("SELECT root FROM trees", [], |row| row.get(0))?;
        Ok(roots
            .into_iter()
            .map(|root| root.0)
            .filter(|root| folder.starts_with(root))
            .max())
    }

    /// Keeps these secrets out of the log, in place of those in this process's environment.
    #[must_use]
    pub fn concealing(self, secrets: Arc<countersign_secrets::Secrets>) -> Self {
        Self {
            redactor: Arc::new(Redactor(secrets)),
            ..self
        }
    }
}

/// The id of the project's working tree, which is added if it is new.
fn tree(transaction: &Transaction, project: &Project) -> rusqlite::Result<i64> {
    transaction.query_one(
        "INSERT INTO trees (root) VALUES (?1) ON CONFLICT DO UPDATE SET root = root RETURNING id",
        [stored(&project.root)],
        |row| row.get(0),
    )
}

/// SQL compares bytes, so of Windows' two separators only one is stored.
fn stored(path: &Path) -> StoredPath {
    match path.to_str() {
        Some(text) if cfg!(windows) => StoredPath(text.replace('/', "\\").into()),
        _ => StoredPath(path.to_owned()),
    }
}

/// Nanoseconds since 1970: the unit of every time in the store.
pub fn timestamp(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| {
        i64::try_from(since.as_nanos()).unwrap_or(i64::MAX)
    })
}

pub fn now() -> i64 {
    timestamp(SystemTime::now())
}

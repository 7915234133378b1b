//! Opening an SQLite file with care, and naming it in every error.

use std::{
    io,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    thread,
    time::{Duration, Instant},
};

use rusqlite::{
    Connection, ErrorCode, Params, Row, Transaction, TransactionBehavior, config::DbConfig,
};

use crate::state::Json;

/// How long to wait for another process's write.
const BUSY_TIMEOUT: Duration = Duration::from_secs(15);
/// Up to this many bytes, a file is checked as a whole whenever it is opened.
const ALWAYS_CHECKED: i64 = 4 << 20;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot create the data directory {}: {source}", path.display())]
    Folder { path: PathBuf, source: io::Error },
    #[error(
        "the store {} is damaged ({detail}) and was left as it is; move it away to start with an empty one",
        path.display()
    )]
    Damaged { path: PathBuf, detail: String },
    #[error(
        "the store {} was written by a newer Countersign (schema {found}; this one reads up to {known}) \
         and was left as it is; update Countersign",
        path.display()
    )]
    Newer {
        path: PathBuf,
        found: u32,
        known: u32,
    },
    #[error("the disk that holds {} is full", path.display())]
    Full { path: PathBuf },
    #[error("cannot use the store {}: {source}", path.display())]
    Unusable {
        path: PathBuf,
        source: rusqlite::Error,
    },
}

impl StoreError {
    fn of(path: &Path, source: rusqlite::Error) -> Self {
        let path = path.to_owned();
        match source.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Damaged {
                path,
                detail: source.to_string(),
            },
            Some(ErrorCode::DiskFull) => Self::Full { path },
            _ => Self::Unusable { path, source },
        }
    }
}

pub(crate) struct Schema {
    /// SQLite's `application_id`, which tells our file from another program's.
    pub application: i32,
    /// A file's schema version is the number of these that it has been through.
    pub migrations: &'static [&'static str],
    /// The tables that grow with each call. In a large file, damage to them is found only when they are used.
    pub growing: &'static [&'static str],
}

pub(crate) struct Database {
    pub path: PathBuf,
    connection: Mutex<Connection>,
}

impl Database {
    pub fn open(path: &Path, schema: &Schema) -> Result<Self, StoreError> {
        let named = |error| StoreError::of(path, error);
        let mut connection = Connection::open(path).map_err(named)?;
        connection.busy_timeout(BUSY_TIMEOUT).map_err(named)?;
        // Closing would fold the write-ahead log into a file that has not yet proved to be sound.
        connection
            .set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)
            .map_err(named)?;
        let current = is_current(&connection, path, schema)?;
        if let Some(health) = damage(&connection, schema).map_err(named)? {
            return Err(StoreError::Damaged {
                path: path.to_owned(),
                detail: health.replace('\n', " "),
            });
        }
        configure(&connection).map_err(named)?;
        if !current {
            migrate(&mut connection, schema).map_err(named)?;
        }
        Ok(Self {
            path: path.to_owned(),
            connection: Mutex::new(connection),
        })
    }

    pub fn rows<T, C: FromIterator<T>>(
        &self,
        query: &str,
        values: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<C, StoreError> {
        let connection = self
            .connection
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let rows = connection
            .prepare_cached(query)
            .and_then(|mut query| query.query_map(values, read)?.collect());
        rows.map_err(|error| StoreError::of(&self.path, error))
    }

    /// Takes the write lock first: a reader that later upgrades would fail without waiting.
    pub fn write<T>(
        &self,
        work: impl FnOnce(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        let mut connection = self
            .connection
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let result = connection
            .transaction_with_behavior(TransactionBehavior::Immediate)
            .and_then(|transaction| {
                let value = work(&transaction)?;
                transaction.commit().map(|()| value)
            });
        result.map_err(|error| StoreError::of(&self.path, error))
    }
}

/// Whether the file needs no migration. Fails for one that must not be touched.
fn is_current(connection: &Connection, path: &Path, schema: &Schema) -> Result<bool, StoreError> {
    let (application, found, tables): (i32, u32, u32) = connection
        .query_one(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
             FROM pragma_application_id, pragma_user_version",
            [],
            |row| row.try_into(),
        )
        .map_err(|error| StoreError::of(path, error))?;
    let known = schema.migrations.len() as u32;
    if found > known {
        return Err(StoreError::Newer {
            path: path.to_owned(),
            found,
            known,
        });
    }
    if application != schema.application && (found, tables) != (0, 0) {
        return Err(StoreError::Damaged {
            path: path.to_owned(),
            detail: "it is not Countersign's".into(),
        });
    }
    Ok(found == known)
}

/// What SQLite's check finds wrong with the file.
fn damage(connection: &Connection, schema: &Schema) -> rusqlite::Result<Option<String>> {
    let size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    let size: i64 = connection.query_one(size, [], |row| row.get(0))?;
    let subjects = if size <= ALWAYS_CHECKED || schema.growing.is_empty() {
        vec!["1".to_owned()]
    } else {
        let others = "SELECT quote(name) FROM sqlite_schema
             WHERE type = 'table' AND name NOT IN (SELECT value FROM json_each(?1))";
        connection
            .prepare(others)?
            .query_map([Json(schema.growing)], |row| row.get(0))?
            .collect::<Result<_, _>>()?
    };
    for subject in subjects {
        let check = format!("PRAGMA quick_check({subject})");
        let health: String = connection.query_row(&check, [], |row| row.get(0))?;
        if health != "ok" {
            return Ok(Some(health));
        }
    }
    Ok(None)
}

fn configure(connection: &Connection) -> rusqlite::Result<()> {
    // The busy time-out does not cover the switch to WAL, at which two first openings can meet.
    let deadline = Instant::now() + BUSY_TIMEOUT;
    while let Err(error) = connection.pragma_update(None, "journal_mode", "WAL") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || Instant::now() > deadline {
            return Err(error);
        }
        thread::sleep(Duration::from_millis(5));
    }
    connection.execute_batch("PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL")?;
    connection
        .set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)
        .map(drop)
}

fn migrate(connection: &mut Connection, schema: &Schema) -> rusqlite::Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have migrated it while this one waited for the lock.
    let done: u32 = transaction.pragma_query_value(None, "user_version", |row| row.get(0))?;
    for (migration, version) in schema.migrations.iter().zip(1u32..).skip(done as usize) {
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", version)?;
    }
    transaction.pragma_update(None, "application_id", schema.application)?;
    transaction.commit()
}

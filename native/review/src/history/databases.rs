//! A database and its side files go back together or not at all, and no file goes back under a program
//! that is writing it.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use countersign_store::timestamp;

use super::plan::Plan;
use crate::open_files;

/// What SQLite and DuckDB add to a database's name for files that hold some of its content.
const LOGS: [&str; 3] = ["-wal", "-journal", ".wal"];
/// SQLite's index of its log. It holds no content, and is made anew by the first program to open the database.
const INDEX: &str = "-shm";

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The database of which `path` would be a side file, or else `path` itself.
pub(super) fn main_file(path: &Path) -> PathBuf {
    let name = path
        .file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default();
    let stem = LOGS
        .iter()
        .chain(&[INDEX])
        .find_map(|suffix| name.strip_suffix(suffix));
    stem.filter(|stem| !stem.is_empty())
        .map_or_else(|| path.to_owned(), |stem| path.with_file_name(stem))
}

impl Plan<'_> {
    /// `seen` tells when the log last saw a path.
    pub fn protect_open_files_and_databases(&mut self, seen: impl Fn(&Path) -> Option<i64>) {
        let changing = self
            .moves
            .iter()
            .filter(|(_, planned)| planned.current != planned.target);
        let changing: BTreeSet<_> = changing.map(|(path, _)| path.clone()).collect();
        let mains: BTreeSet<_> = (changing.iter().chain(self.clashes.keys()))
            .map(|path| main_file(path))
            .collect();
        let open = open_files::open_for_writing(|file| mains.contains(&main_file(file)));
        for main in &mains {
            let index = with_suffix(main, INDEX);
            let mut unit = Vec::from(LOGS.map(|suffix| with_suffix(main, suffix)));
            unit.push(main.clone());
            let is_named =
                |path: &PathBuf| self.moves.contains_key(path) || self.clashes.contains_key(path);
            let is_database = unit
                .iter()
                .chain([&index])
                .any(|side| side != main && (is_named(side) || side.is_file()));
            let program = unit.iter().chain([&index]).find_map(|path| open.get(path));
            let latest = unit.iter().filter_map(|path| seen(path)).max();
            let is_newer = |path: &&PathBuf| {
                let found = path
                    .metadata()
                    .ok()
                    .filter(|found| found.len() > 0 && !is_named(path));
                let written = found.and_then(|found| found.modified().ok()).map(timestamp);
                written
                    .zip(latest)
                    .is_some_and(|(written, latest)| written > latest)
            };
            let reason = match program {
                Some(program) => format!("{program} has it open for writing"),
                None if !is_database => continue,
                None if !open_files::ARE_KNOWN && index.exists() => {
                    "a program has this database open".to_owned()
                }
                None if unit
                    .iter()
                    .any(|path| self.clashes.contains_key(path) || is_newer(&path)) =>
                {
                    "the database was written afterwards".to_owned()
                }
                None => {
                    self.clashes.remove(&index);
                    continue;
                }
            };
            unit.push(index);
            unit.retain(is_named);
            for path in unit {
                self.clash(&path, &reason);
            }
        }
    }
}

//! All that the guard knows of the world beyond the call itself.

mod mounts;

use std::{
    fs::{self, File, FileType},
    io::{self, Read},
    net::{IpAddr, ToSocketAddrs},
    path::{Path, PathBuf},
    time::Duration,
};

use countersign_paths::{Environment, Project, canonical_from, git::Git};

use crate::text::within;

const GIT_TIME: Duration = Duration::from_secs(2);
const LOOKUP_TIME: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    File,
    Folder,
    Link,
    /// A device, pipe or socket. The guard never opens one.
    Special,
}

/// The guard's only way to the file system, git, the mount table and name resolution.
pub trait Facts: Send + Sync {
    /// The variables that a command would start with.
    fn environment(&self) -> &Environment;
    /// Where `path` really is, also if it does not exist yet. `base` is canonical.
    fn real(&self, base: &Path, path: &Path) -> io::Result<PathBuf>;
    /// What is at `path`, without following a last link.
    fn kind(&self, path: &Path) -> Option<Kind>;
    /// The names in a folder, sorted.
    fn entries(&self, folder: &Path) -> Vec<(String, Kind)>;
    /// The text of a regular file of at most `limit` bytes.
    fn text(&self, file: &Path, limit: u64) -> Option<String>;
    /// What a git query prints, if it succeeds in time. It runs none of the repository's code.
    fn git(&self, project: &Project, folder: &Path, arguments: &[&str]) -> Option<String>;
    fn is_network_mount(&self, path: &Path) -> bool;
    /// Whether a file, or an ignored folder, is small enough for checkpoints to keep copies.
    fn fits_a_copy(&self, path: &Path) -> bool {
        match path.metadata() {
            Ok(found) if found.is_dir() => countersign_paths::copies::fits(path),
            Ok(found) => found.len() <= countersign_paths::copies::MAX_KEPT,
            Err(_) => true,
        }
    }
    /// The addresses of a name: none if it has none or names are not resolved, an error if that took too long.
    fn addresses(&self, name: &str) -> io::Result<Vec<IpAddr>>;
}

/// The facts of this machine.
pub struct SystemFacts {
    environment: Environment,
    resolves_names: bool,
    mounts: mounts::Table,
}

impl SystemFacts {
    /// Facts that open no socket.
    pub fn offline(environment: Environment) -> Self {
        Self {
            environment,
            resolves_names: false,
            mounts: mounts::Table::default(),
        }
    }

    /// Facts that also resolve host names.
    pub fn live(environment: Environment) -> Self {
        Self {
            resolves_names: true,
            ..Self::offline(environment)
        }
    }
}

impl From<FileType> for Kind {
    fn from(found: FileType) -> Self {
        match found {
            _ if found.is_file() => Self::File,
            _ if found.is_dir() => Self::Folder,
            _ if found.is_symlink() => Self::Link,
            _ => Self::Special,
        }
    }
}

impl Facts for SystemFacts {
    fn environment(&self) -> &Environment {
        &self.environment
    }

    fn real(&self, base: &Path, path: &Path) -> io::Result<PathBuf> {
        canonical_from(base, path)
    }

    fn kind(&self, path: &Path) -> Option<Kind> {
        fs::symlink_metadata(path)
            .ok()
            .map(|found| found.file_type().into())
    }

    fn entries(&self, folder: &Path) -> Vec<(String, Kind)> {
        let named = |entry: fs::DirEntry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            Some((name, entry.file_type().ok()?.into()))
        };
        let listed = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut entries = Vec::from_iter(listed.filter_map(named));
        entries.sort_unstable();
        entries
    }

    fn text(&self, file: &Path, limit: u64) -> Option<String> {
        fs::metadata(file)
            .ok()
            .filter(|found| found.is_file() && found.len() <= limit)?;
        let mut bytes = Vec::new();
        File::open(file)
            .ok()?
            .take(limit)
            .read_to_end(&mut bytes)
            .ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn git(&self, project: &Project, folder: &Path, arguments: &[&str]) -> Option<String> {
        Git::new(project, folder)
            .patience(GIT_TIME)
            .query(arguments)
    }

    fn is_network_mount(&self, path: &Path) -> bool {
        self.mounts.is_network(path)
    }

    fn addresses(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        if !self.resolves_names {
            return Ok(Vec::new());
        }
        let name = name.to_owned();
        let lookup = move || {
            let found = (name, 0).to_socket_addrs().into_iter().flatten();
            found.map(|address| address.ip()).collect()
        };
        within(LOOKUP_TIME, lookup).ok_or_else(|| io::ErrorKind::TimedOut.into())
    }
}

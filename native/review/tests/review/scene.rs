//! A scratch home with a project, a store and one conversation's checkpoints.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::{ffi::OsStringExt, fs::PermissionsExt},
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use countersign_paths::{Places, Project};
use countersign_protocol::Undo;
use countersign_review::{Bracket, Change, Checkpoints};
use countersign_store::Store;
use tempfile::TempDir;

/// Each path's mode with its type, and its content or target.
pub type Snapshot = BTreeMap<PathBuf, (u32, Vec<u8>)>;

pub struct Scene {
    pub checkpoints: Checkpoints,
    pub project: Project,
    pub store: Store,
    pub turn: u64,
    scratch: Option<TempDir>,
}

impl Scene {
    /// `setup` makes the project's files.
    pub fn new(setup: &str) -> Self {
        let scratch = TempDir::new().unwrap();
        Self::made_in(scratch.path(), setup).owning(scratch)
    }

    pub fn made_in(home: &Path, setup: &str) -> Self {
        fs::create_dir_all(home.join("project")).unwrap();
        shell(&home.join("project"), setup);
        Self::at(home)
    }

    /// A new conversation on the project in `home`.
    pub fn at(home: &Path) -> Self {
        let project = Project::open(&home.join("project"), places(home)).unwrap();
        let store = Store::open(&project.places).unwrap();
        let turn = store.begin_turn(&project, "conversation").unwrap();
        Self {
            checkpoints: checkpoints(&project, &store),
            project,
            store,
            turn,
            scratch: None,
        }
    }

    fn owning(self, scratch: TempDir) -> Self {
        Self {
            scratch: Some(scratch),
            ..self
        }
    }

    /// Ends the conversation without finishing its calls, and starts another.
    pub fn restart(mut self) -> Self {
        let scratch = self.scratch.take().unwrap();
        drop(self);
        Self::at(scratch.path()).owning(scratch)
    }

    pub fn next_turn(&mut self) {
        self.turn = self
            .store
            .begin_turn(&self.project, "conversation")
            .unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.project.root.join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs a script as the user, or as a command whose bracket is open.
    pub fn sh(&self, script: &str) {
        shell(&self.project.root, script);
    }

    pub fn command(&self, script: &str) -> Option<Change> {
        let bracket = self.checkpoints.before_command().unwrap();
        self.sh(script);
        self.finish(bracket)
    }

    /// Writes as a file tool does.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Option<Change> {
        let path = self.path(name);
        let bracket = self.checkpoints.before_write(&path).unwrap();
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self.finish(bracket)
    }

    pub fn finish(&self, bracket: Bracket) -> Option<Change> {
        self.checkpoints
            .finish(bracket, self.turn, Some("call"), "a call")
            .unwrap()
    }

    pub fn names(&self, paths: &[PathBuf]) -> String {
        let name = |path: &PathBuf| {
            path.strip_prefix(&self.project.root)
                .unwrap_or(path)
                .display()
                .to_string()
        };
        paths.iter().map(name).collect::<Vec<_>>().join(" ")
    }

    /// The names of what a call changed.
    pub fn changed(&self, change: Option<Change>) -> String {
        self.names(&change.map(|change| change.paths).unwrap_or_default())
    }

    pub fn whole_turn(&self) -> Undo {
        Undo {
            turn: Some(self.turn),
            ..Undo::default()
        }
    }

    pub fn snapshot(&self) -> Snapshot {
        let mut found = Snapshot::new();
        let mut folders = vec![self.project.root.clone()];
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder)
                .unwrap()
                .map(|entry| entry.unwrap().path())
            {
                let metadata = fs::symlink_metadata(&path).unwrap();
                let content = match fs::read_link(&path) {
                    Ok(target) => target.into_os_string().into_vec(),
                    Err(_) if metadata.is_file() => fs::read(&path).unwrap(),
                    Err(_) => Vec::new(),
                };
                folders.extend(metadata.is_dir().then(|| path.clone()));
                found.insert(path, (metadata.permissions().mode(), content));
            }
        }
        found
    }

    /// The files below the data directory's `checkpoints` that are copies of content.
    pub fn copies(&self) -> Vec<PathBuf> {
        let below = |folder: PathBuf| {
            fs::read_dir(folder)
                .into_iter()
                .flatten()
                .map(|entry| entry.unwrap().path())
        };
        let shelves = below(self.project.places.data.join("checkpoints"));
        shelves
            .flat_map(|shelf| below(shelf.join("content")))
            .flat_map(below)
            .collect()
    }

    pub fn has_copy(&self, content: &str) -> bool {
        self.copies()
            .iter()
            .any(|copy| fs::read(copy).unwrap() == content.as_bytes())
    }
}

pub fn places(home: &Path) -> Places {
    Places::from_environment(&[("HOME".to_owned(), home.to_str().unwrap().to_owned())].into())
        .unwrap()
}

pub fn checkpoints(project: &Project, store: &Store) -> Checkpoints {
    Checkpoints::open(
        project.clone(),
        store.clone(),
        Arc::new(|path| path.ends_with(".env")),
    )
}

pub fn of_change(change: &Option<Change>) -> Undo {
    Undo {
        change: Some(change.as_ref().unwrap().id),
        ..Undo::default()
    }
}

fn shell(folder: &Path, script: &str) {
    let status = Command::new("sh")
        .args(["-ec", script])
        .current_dir(folder)
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .status();
    assert!(status.unwrap().success(), "{script}");
}

//! A scratch home with a project, a store and one conversation's checkpoints.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use countersign_paths::{Places, Project};
use countersign_protocol::{Change, Redo, ReviewFile, Undo};
use countersign_review::{
    Bracket, CheckpointError, Checkpoints, CommandTerms, GitUse, Origin, Reach, Report, Selection,
    UndoError,
};
use countersign_store::Store;
use tempfile::TempDir;

/// Each path's mode with its type, and its content or target.
pub type Snapshot = BTreeMap<PathBuf, (u32, Vec<u8>)>;

pub const GIT: &str =
    "git init -q -b main; git config user.name n; git config user.email n@example.com";

/// What fails for want of space.
#[derive(Clone, Copy)]
pub enum Full {
    Copies,
    Store,
    /// The record that an undo or a redo has finished.
    AfterWriting,
}

/// The writes to the store that fail when it is full. The last is [`Full::AfterWriting`].
const WRITES: [&str; 4] = [
    "INSERT ON turns",
    "INSERT ON operations",
    "INSERT ON steps",
    "UPDATE OF finished ON operations",
];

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
        Self::in_folder(home, "project")
    }

    pub fn in_folder(home: &Path, name: &str) -> Self {
        let project = Project::open(&home.join(name), places(home)).unwrap();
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

    /// Opens a command's bracket with what the guard would have read in it: whether it runs git, and what
    /// it redirects to.
    pub fn begin(&self, script: &str) -> Result<Bracket, CheckpointError> {
        let targets = script
            .split("> ")
            .skip(1)
            .filter_map(|rest| rest.split([' ', ';', '\n']).next());
        self.checkpoints.before_command(CommandTerms {
            writes: targets.map(|name| self.path(name)).collect(),
            git: if script.contains("git ") {
                GitUse::Any
            } else {
                GitUse::None
            },
        })
    }

    /// Runs a command whose journal tells of these paths. One that ends in `/` is an end of a rename.
    pub fn confined(&self, paths: &str, script: &str) -> Option<Change> {
        let bracket = self.begin("").unwrap();
        self.announce(&bracket, paths);
        self.sh(script);
        self.finish(bracket)
    }

    pub fn announce(&self, bracket: &Bracket, paths: &str) {
        let journal = bracket.journal();
        journal.begin();
        for name in paths.split_whitespace() {
            let reach = if name.ends_with('/') {
                Reach::Tree
            } else {
                Reach::Entry
            };
            journal.before_write(&self.path(name.trim_end_matches('/')), reach);
        }
    }

    pub fn origin(&self) -> Origin<'static> {
        Origin {
            turn: self.turn,
            call: Some("call"),
            summary: "a call",
        }
    }

    /// What a script prints.
    pub fn output(&self, script: &str) -> String {
        shell(&self.project.root, script)
    }

    /// All of git's state that an undo takes back, as git prints it.
    pub fn git_state(&self) -> String {
        self.output(
            "git symbolic-ref -q HEAD || git rev-parse HEAD; git for-each-ref refs/heads refs/tags; git ls-files --stage
             git stash list --format='%H %gs'; git config --get-regexp '^branch' | sort
             git rev-parse -q --verify CHERRY_PICK_HEAD || true
             cd $(git rev-parse --git-dir); cat MERGE_HEAD MERGE_MSG rebase-merge/* 2> /dev/null || true",
        )
    }

    /// The files, without git's own.
    pub fn files(&self) -> Snapshot {
        self.snapshot_without(".git")
    }

    pub fn command(&self, script: &str) -> Option<Change> {
        let bracket = self.begin(script).unwrap();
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
        self.checkpoints.finish(bracket, self.origin()).unwrap()
    }

    pub fn names(&self, paths: &[PathBuf]) -> String {
        let name = |path: &PathBuf| {
            path.strip_prefix(&self.project.root)
                .unwrap_or(path)
                .display()
                .to_string()
                .replace(std::path::MAIN_SEPARATOR, "/")
        };
        paths.iter().map(name).collect::<Vec<_>>().join(" ")
    }

    /// The names of what a call changed.
    pub fn changed(&self, change: Option<Change>) -> String {
        self.names(&change.map(|change| change.paths).unwrap_or_default())
    }

    /// Starts a command that goes on in the background. Its writes are played with `sh`.
    pub fn background(&self, command: &str) -> Bracket {
        let bracket = self.begin(command).unwrap();
        self.checkpoints.to_background(&bracket, self.origin());
        bracket
    }

    pub fn review(&self) -> Vec<ReviewFile> {
        self.checkpoints
            .review(&Selection::Turn(self.turn), &[], false)
            .unwrap()
            .files
    }

    pub fn mark(&self, name: &str) {
        let turn = Selection::Turn(self.turn);
        self.checkpoints
            .mark_reviewed(&turn, Path::new(name), true)
            .unwrap();
    }

    #[track_caller]
    pub fn undo_turn(&self) -> Report {
        self.checkpoints.undo(&self.whole_turn()).unwrap()
    }

    pub fn redo(&self) -> Result<Report, UndoError> {
        self.checkpoints.redo(&Redo::default(), |_| true)
    }

    /// The names of what an undo had to leave.
    pub fn left(&self, report: &Report) -> String {
        let left = report.changes.iter().flat_map(|change| &change.left);
        self.names(&Vec::from_iter(left.map(|left| left.path.clone())))
    }

    pub fn whole_turn(&self) -> Undo {
        Undo {
            turn: Some(self.turn),
            ..Undo::default()
        }
    }

    pub fn snapshot(&self) -> Snapshot {
        self.snapshot_without("..")
    }

    fn snapshot_without(&self, name: &str) -> Snapshot {
        let mut found = Snapshot::new();
        let mut folders = vec![self.project.root.clone()];
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder)
                .unwrap()
                .map(|entry| entry.unwrap().path())
                .filter(|path| !path.ends_with(name))
            {
                let metadata = fs::symlink_metadata(&path).unwrap();
                let content = match fs::read_link(&path) {
                    Ok(target) => target.into_os_string().into_encoded_bytes(),
                    Err(_) if metadata.is_file() => fs::read(&path).unwrap(),
                    Err(_) => Vec::new(),
                };
                folders.extend(metadata.is_dir().then(|| path.clone()));
                found.insert(path, (mode(&metadata), content));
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
        let copy_stores = below(self.project.places.data.join("checkpoints"));
        copy_stores
            .flat_map(|copy_store| below(copy_store.join("content")))
            .flat_map(below)
            .collect()
    }

    pub fn kept_bytes(&self) -> u64 {
        self.copies()
            .iter()
            .map(|copy| fs::metadata(copy).unwrap().len())
            .sum()
    }

    /// Makes writes fail as on a full disk, until [`Self::free`].
    pub fn fill(&self, full: Full) {
        let writes = WRITES.iter().enumerate().skip(match full {
            Full::Store => 0,
            Full::AfterWriting => WRITES.len() - 1,
            Full::Copies => {
                for staging in self.staging() {
                    let _ = fs::remove_dir(&staging).and_then(|()| fs::write(&staging, ""));
                }
                return;
            }
        });
        self.sql(writes.map(|(index, write)| {
            format!("CREATE TRIGGER IF NOT EXISTS full{index} BEFORE {write} BEGIN SELECT RAISE(ABORT, 'full'); END;")
        }));
    }

    pub fn free(&self) {
        self.staging()
            .for_each(|staging| drop(fs::remove_file(staging)));
        self.sql((0..WRITES.len()).map(|index| format!("DROP TRIGGER IF EXISTS full{index};")));
    }

    fn staging(&self) -> impl Iterator<Item = PathBuf> {
        let copy_stores = fs::read_dir(self.project.places.data.join("checkpoints"));
        copy_stores
            .into_iter()
            .flatten()
            .map(|copy_store| copy_store.unwrap().path().join("content/new"))
    }

    fn sql(&self, statements: impl Iterator<Item = String>) {
        let store = rusqlite::Connection::open(Store::file(&self.project.places)).unwrap();
        store
            .execute_batch(&statements.collect::<String>())
            .unwrap();
    }

    pub fn has_copy(&self, content: &str) -> bool {
        self.copies()
            .iter()
            .any(|copy| fs::read(copy).unwrap() == content.as_bytes())
    }
}

#[cfg(unix)]
fn mode(metadata: &fs::Metadata) -> u32 {
    std::os::unix::fs::MetadataExt::mode(metadata)
}

#[cfg(windows)]
fn mode(metadata: &fs::Metadata) -> u32 {
    metadata.is_dir().into()
}

pub fn places(home: &Path) -> Places {
    let homes = ["HOME", "USERPROFILE"].map(|name| (name.to_owned(), home.display().to_string()));
    let path = ("PATH".to_owned(), std::env::var("PATH").unwrap());
    Places::from_environment(&homes.into_iter().chain([path]).collect()).unwrap()
}

pub fn checkpoints(project: &Project, store: &Store) -> Checkpoints {
    Checkpoints::open(
        project.clone(),
        store.clone(),
        format!("conversation {}", fastrand::u64(..)),
        Arc::new(|path| path.ends_with(".env")),
    )
}

pub fn of_change(change: &Option<Change>) -> Undo {
    Undo {
        change: Some(change.as_ref().unwrap().id),
        ..Undo::default()
    }
}

fn shell(folder: &Path, script: &str) -> String {
    let output = Command::new("sh")
        .args(["-ec", script])
        .current_dir(folder)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{script}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).into_owned()
}

//! One conversation's baseline and its open brackets.
//!
//! Brackets may overlap, and each step belongs to at most one. A file tool's bracket claims its file, and
//! a journal the paths of which it has told. Any other step goes to a command without a journal: the one
//! that is ending, or else the one that began last, of those in the foreground if there are any.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, Weak},
    thread,
    time::SystemTime,
};

use countersign_paths::Lock;
use countersign_protocol::Doubt;
use countersign_store::{
    Baseline, Content, Label, OpenBracket, Stamp, State, Step, StoreError, now,
};

use super::{
    Bracket, CheckpointError, CommandTerms, Context,
    journal::{Heard, Writers},
    lock,
    repositories::{GitStates, LastRead},
    running::{self, Announcement, Kind},
    tree::{CheckpointTerms, Tree},
    walk::Index,
};
use crate::{disk, git::GitState};

const INTERRUPTED: &str = "An interrupted call, and whatever else changed until it was noticed";

#[derive(Clone)]
pub(super) enum Call {
    FileTool(PathBuf),
    Command(Running),
}

/// What is known of a command. After a crash, only git's state.
#[derive(Clone, Default)]
pub(super) struct Running {
    pub terms: CommandTerms,
    /// As its bracket began.
    pub git: GitStates,
    pub journal: Option<Heard>,
}

pub(super) struct Open {
    /// Names the call, whose bracket may be followed by another.
    pub serial: i64,
    pub call: Call,
    pub label: Label,
    /// Its call has returned, and its processes go on.
    pub lingers: bool,
    /// It has been recorded once, and goes on only for the processes that it left behind.
    is_left_over: bool,
    /// The change that its earlier brackets have made.
    pub change: Option<u64>,
    /// Dead once its [`Bracket`] is gone: after a crash, or a `finish` that failed.
    holder: Weak<()>,
    pub announcement: Option<Announcement>,
}

impl Open {
    fn new(context: &Context, serial: i64, call: Call, holder: Weak<()>) -> Self {
        Self {
            serial,
            call,
            holder,
            lingers: false,
            is_left_over: false,
            change: None,
            label: Label {
                conversation: context.conversation.clone(),
                summary: INTERRUPTED.to_owned(),
                doubt: Some(Doubt::Interrupted),
                ..Label::default()
            },
            announcement: None,
        }
    }

    fn has_journal(&self) -> bool {
        matches!(&self.call, Call::Command(command) if command.journal.is_some())
    }

    fn kind(&self) -> Kind {
        match &self.call {
            Call::FileTool(file) => Kind::FileTool(file.into()),
            Call::Command(_) if self.has_journal() => Kind::Journaled,
            Call::Command(_) if self.lingers && !self.is_left_over => Kind::Background,
            Call::Command(_) => Kind::Command,
        }
    }
}

/// How much of what has changed a checkpoint reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Look {
    Whole,
    /// No command begins or ends, so a large file that nobody claims can wait for the next.
    Light,
}

pub(super) struct Recorder {
    itself: Weak<Self>,
    pub context: Arc<Context>,
    pub baseline: Baseline,
    tree: Mutex<Option<Tree>>,
    /// By the time at which each began.
    pub open: Mutex<BTreeMap<i64, Open>>,
    pub writers: Mutex<Writers>,
    pub last_read: Mutex<LastRead>,
    /// What the baseline has of git's state.
    pub stored_states: Mutex<GitStates>,
    vault: PathBuf,
    /// Declared last, so that it is released after the baseline is closed.
    lease: Lock,
}

impl Recorder {
    /// None if another conversation has this baseline, or if it cannot be read.
    pub fn claim(context: &Arc<Context>, name: &str) -> Result<Option<Arc<Self>>, CheckpointError> {
        let Some(lease) = context
            .copy_store
            .try_lock(name)
            .map_err(|error| context.unwritable(error))?
        else {
            return Ok(None);
        };
        let baseline = match Baseline::open(&context.copy_store.baseline_file(name)) {
            Err(StoreError::Damaged { .. } | StoreError::Newer { .. }) => return Ok(None),
            opened => opened?,
        };
        let stored = baseline.repositories::<Option<GitState>>()?.into_iter();
        let git: GitStates = stored
            .map(|(top, state)| (top, state.map(Arc::new)))
            .collect();
        let mut open = BTreeMap::new();
        for OpenBracket { began, command } in baseline.brackets()? {
            let file = || {
                let paths = baseline.steps(began)?.into_iter().map(|step| step.path);
                Ok::<_, StoreError>(paths.max().unwrap_or_default())
            };
            let call = if command {
                Call::Command(Running {
                    git: git.clone(),
                    ..Running::default()
                })
            } else {
                Call::FileTool(file()?)
            };
            open.insert(began, Open::new(context, began, call, Weak::new()));
        }
        Ok(Some(Arc::new_cyclic(|itself| Self {
            itself: itself.clone(),
            context: context.clone(),
            baseline,
            tree: Mutex::new(None),
            open: Mutex::new(open),
            writers: Mutex::default(),
            last_read: Mutex::default(),
            stored_states: Mutex::new(git),
            vault: context.copy_store.vault(name),
            lease,
        })))
    }

    /// Pruning goes by this date.
    pub fn mark_used(&self) {
        let _ = self.lease.file().set_modified(SystemTime::now());
    }

    pub fn prepare(
        &self,
        progress: &mut dyn FnMut(u64, u64),
        cancelled: &dyn Fn() -> bool,
    ) -> Result<(), CheckpointError> {
        let terms = CheckpointTerms {
            cancelled,
            ..CheckpointTerms::new(Look::Whole, progress)
        };
        thread::scope(|scope| {
            scope.spawn(|| self.context.project.top().map(|top| self.git_state(top)));
            self.checkpoint_with(terms, None, |_| Ok(()))
        })
    }

    /// Takes a checkpoint, and calls `then` before any other can be taken. `ending` is a serial number.
    pub fn checkpoint<T>(
        &self,
        look: Look,
        ending: Option<i64>,
        claimed: &BTreeSet<PathBuf>,
        then: impl FnOnce(&mut Tree) -> Result<T, CheckpointError>,
    ) -> Result<T, CheckpointError> {
        let mut progress = |_, _| {};
        let terms = CheckpointTerms {
            claimed: claimed.clone(),
            ..CheckpointTerms::new(look, &mut progress)
        };
        self.checkpoint_with(terms, ending, then)
    }

    /// Reads what the latest checkpoint saw. It takes one only if there is none yet.
    pub fn last_seen<T>(&self, read: impl FnOnce(&Index) -> T) -> Result<T, CheckpointError> {
        if let Some(tree) = &*lock(&self.tree) {
            return Ok(read(&tree.index));
        }
        self.checkpoint(Look::Whole, None, &BTreeSet::new(), |tree| {
            Ok(read(&tree.index))
        })
    }

    fn checkpoint_with<T>(
        &self,
        mut terms: CheckpointTerms,
        ending: Option<i64>,
        then: impl FnOnce(&mut Tree) -> Result<T, CheckpointError>,
    ) -> Result<T, CheckpointError> {
        let mut loaded = lock(&self.tree);
        let _hold = self.context.hold()?;
        let mut tree = loaded.take().map_or_else(
            || Tree::load(&self.context, &self.baseline, &self.vault),
            Ok,
        )?;
        let mut commands = self.baseline.brackets()?;
        commands.retain(|bracket| bracket.command);
        let open = lock(&self.open);
        let mut guessing = Vec::new();
        for (began, open) in commands
            .iter()
            .filter_map(|command| open.get_key_value(&command.began))
        {
            if open.has_journal() {
                terms.journals.insert(open.serial, *began);
                terms.lingering.extend(open.lingers.then_some(open.serial));
            } else {
                let is_ending = ending == Some(open.serial);
                let is_in_front = !open.lingers || (is_ending && open.label.doubt.is_none());
                guessing.push((is_in_front, is_ending, *began));
            }
        }
        terms.owner = guessing.into_iter().max().map(|(_, _, began)| began);
        for open in open.values() {
            if let Call::FileTool(file) = &open.call {
                terms.claimed.insert(file.clone());
            }
        }
        drop(open);
        tree.checkpoint(&self.context, &self.baseline, &self.writers, &mut terms)?;
        then(loaded.insert(tree))
    }

    /// Keeps the changes of `paths` from the commands that are running. With none, there is nothing to
    /// do: the next command's first checkpoint gives them to nobody.
    pub fn set_aside(&self, paths: &BTreeSet<PathBuf>) -> Result<(), CheckpointError> {
        if self.has_command() {
            self.checkpoint(Look::Light, None, paths, |_| Ok(()))
        } else {
            Ok(())
        }
    }

    /// `path` may be a folder, and may be gone.
    pub fn user_saved(&self, path: &Path) -> Result<(), CheckpointError> {
        if !self.has_command() {
            return Ok(());
        }
        // Another checkpoint may have seen the save before the editor told of it.
        let disown = |tree: &mut Tree| {
            for saved in self.baseline.paths_below(path)? {
                let state = tree
                    .index
                    .get(&saved)
                    .map_or(&State::Absent, |node| &node.state);
                self.baseline.disown(&saved, state)?;
            }
            Ok(())
        };
        self.checkpoint(
            Look::Light,
            None,
            &BTreeSet::from([path.to_owned()]),
            disown,
        )
    }

    pub fn before_command(&self, terms: CommandTerms) -> Result<Bracket, CheckpointError> {
        let bracket = self.register(Call::Command(Running {
            terms,
            ..Running::default()
        }));
        let began = bracket.serial;
        let open = |tree: &mut Tree| {
            let git = self.git_states(&tree.index);
            self.store_git_states(&git)?;
            self.with_command(began, |command| command.git = git);
            Ok(self.baseline.open_bracket(
                OpenBracket {
                    began,
                    command: true,
                },
                &[],
            )?)
        };
        self.checkpoint(Look::Whole, None, &BTreeSet::new(), open)
            .inspect_err(|_| self.forget(began))?;
        Ok(bracket)
    }

    /// Puts a new bracket in the place of one whose steps are on record.
    pub fn go_on(&self, began: i64, index: &Index) -> Result<(), CheckpointError> {
        let git = self.git_states(index);
        self.store_git_states(&git)?;
        let mut brackets = lock(&self.open);
        let next = next_beginning(&brackets);
        self.baseline.close_bracket(began)?;
        let Some(mut open) = brackets.remove(&began) else {
            return Ok(());
        };
        self.baseline.open_bracket(
            OpenBracket {
                began: next,
                command: true,
            },
            &[],
        )?;
        if let Call::Command(command) = &mut open.call {
            open.label.doubt = Some(Doubt::Background);
            command.git = git;
            command.terms = CommandTerms::default();
            command.journal = command.journal.take().map(|_| Heard::default());
        }
        open.is_left_over = true;
        open.announcement = running::announce(&self.context, next, open.kind());
        brackets.insert(next, open);
        Ok(())
    }

    /// Changes how a call runs, and tells the other conversations.
    pub fn update(&self, serial: i64, change: impl FnOnce(&mut Open)) {
        let mut brackets = lock(&self.open);
        if let Some((began, open)) = brackets.iter_mut().find(|(_, open)| open.serial == serial) {
            change(open);
            open.announcement = running::announce(&self.context, *began, open.kind());
        }
    }

    /// When the call's present bracket began.
    pub fn began(&self, serial: i64) -> Option<i64> {
        let brackets = lock(&self.open);
        brackets
            .iter()
            .find_map(|(began, open)| (open.serial == serial).then_some(*began))
    }

    pub fn with_open<T>(&self, serial: i64, work: impl FnOnce(&mut Open) -> T) -> Option<T> {
        lock(&self.open)
            .values_mut()
            .find(|open| open.serial == serial)
            .map(work)
    }

    pub fn with_command<T>(&self, serial: i64, work: impl FnOnce(&mut Running) -> T) -> Option<T> {
        self.with_open(serial, |open| match &mut open.call {
            Call::Command(command) => Some(work(command)),
            Call::FileTool(_) => None,
        })?
    }

    /// `path` is canonical.
    pub fn before_write(&self, path: &Path) -> Result<Bracket, CheckpointError> {
        if self.has_command() {
            let settle = |tree: &mut Tree| Ok(tree.is_waiting(path));
            if self.checkpoint(Look::Light, None, &BTreeSet::new(), settle)? {
                self.checkpoint(Look::Whole, None, &BTreeSet::new(), |_| Ok(()))?;
            }
        }
        let _hold = self.context.hold()?;
        let missing_folders = path
            .ancestors()
            .skip(1)
            .take_while(|folder| !folder.exists());
        let mut steps = Vec::new();
        for path in [path].into_iter().chain(missing_folders) {
            let state = self.observe(path)?;
            steps.push(Step::new(path.to_owned(), state.clone(), state, now()));
        }
        let bracket = self.register(Call::FileTool(path.to_owned()));
        let began = bracket.serial;
        self.baseline
            .open_bracket(
                OpenBracket {
                    began,
                    command: false,
                },
                &steps,
            )
            .inspect_err(|_| self.forget(began))?;
        Ok(bracket)
    }

    /// The brackets that nobody holds any more. They are held until the first value is dropped.
    pub fn adopt_orphans(&self) -> (Arc<()>, Vec<i64>) {
        let holder = Arc::new(());
        let mut orphans = Vec::new();
        for open in lock(&self.open).values_mut() {
            if open.holder.strong_count() == 0 {
                open.holder = Arc::downgrade(&holder);
                orphans.push(open.serial);
            }
        }
        (holder, orphans)
    }

    pub fn observe(&self, path: &Path) -> Result<State, CheckpointError> {
        self.observe_with(path, |stamp| self.context.copy_store.keep_file(path, stamp))
    }

    pub fn observe_with(
        &self,
        path: &Path,
        keep: impl FnOnce(Stamp) -> io::Result<Content>,
    ) -> Result<State, CheckpointError> {
        let found = disk::metadata(path).map_err(|source| CheckpointError::Unreadable {
            path: path.into(),
            source,
        })?;
        disk::state(path, found.as_ref(), keep).map_err(|error| self.context.unwritable(error))
    }

    fn has_command(&self) -> bool {
        lock(&self.open)
            .values()
            .any(|open| matches!(open.call, Call::Command(_)))
    }

    fn register(&self, call: Call) -> Bracket {
        let mut brackets = lock(&self.open);
        let (began, holder) = (next_beginning(&brackets), Arc::new(()));
        let mut open = Open::new(&self.context, began, call, Arc::downgrade(&holder));
        open.announcement = running::announce(&self.context, began, open.kind());
        brackets.insert(began, open);
        Bracket {
            serial: began,
            recorder: self.itself.clone(),
            _holder: holder,
        }
    }

    pub fn forget(&self, began: i64) {
        let open = lock(&self.open).remove(&began);
        if let Some(open) = open {
            lock(&self.writers).forget(open.serial);
        }
    }
}

fn next_beginning(brackets: &BTreeMap<i64, Open>) -> i64 {
    now().max(
        brackets
            .last_key_value()
            .map_or(0, |(latest, _)| latest + 1),
    )
}

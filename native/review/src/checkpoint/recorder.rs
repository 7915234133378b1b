//! One conversation's baseline and its open brackets.
//!
//! Brackets may overlap, and each step belongs to exactly one. A file tool's bracket claims its file.
//! Any other step goes to the command that is ending, or else to the one that began last, of those in
//! the foreground if there are any.

use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, Weak},
    time::SystemTime,
};

use countersign_paths::Lock;
use countersign_protocol::Doubt;
use countersign_store::{Baseline, Label, OpenBracket, State, Step, StoreError, now};

use super::{
    Bracket, CheckpointError, Context, lock,
    running::{self, Announcement, Names, Work},
    tree::{Occasion, Tree},
    walk::Index,
};
use crate::{disk, repository::Heads};

const INTERRUPTED: &str = "An interrupted call, and whatever else changed until it was noticed";

#[derive(Clone)]
pub(super) enum Call {
    FileTool(PathBuf),
    Command(Command),
}

/// What was known as a command began. After a crash, nothing.
#[derive(Clone, Default)]
pub(super) struct Command {
    pub names: Names,
    pub restless: BTreeSet<PathBuf>,
    pub heads: Heads,
}

pub(super) struct Open {
    pub call: Call,
    pub label: Label,
    /// Dead once its [`Bracket`] is gone: after a crash, or a `finish` that failed.
    holder: Weak<()>,
    pub announcement: Option<Announcement>,
}

impl Open {
    fn new(context: &Context, call: Call, holder: Weak<()>) -> Self {
        Self {
            call,
            holder,
            label: Label {
                conversation: context.conversation.clone(),
                summary: INTERRUPTED.to_owned(),
                doubt: Some(Doubt::Interrupted),
                ..Label::default()
            },
            announcement: None,
        }
    }

    fn is_in_background(&self) -> bool {
        self.label.doubt == Some(Doubt::Background)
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
    pub context: Arc<Context>,
    pub baseline: Baseline,
    tree: Mutex<Option<Tree>>,
    /// By the time at which each began.
    pub open: Mutex<BTreeMap<i64, Open>>,
    /// What file tools and undos have written since the last command began.
    written: Mutex<BTreeSet<PathBuf>>,
    /// Declared last, so that it is released after the baseline is closed.
    lease: Lock,
}

impl Recorder {
    /// None if another conversation has this baseline, or if it cannot be read.
    pub fn claim(context: &Arc<Context>, name: &str) -> Result<Option<Self>, CheckpointError> {
        let Some(lease) = context
            .shelf
            .try_lock(name)
            .map_err(|error| context.unwritable(error))?
        else {
            return Ok(None);
        };
        let baseline = match Baseline::open(&context.shelf.baseline_file(name)) {
            Err(StoreError::Damaged { .. } | StoreError::Newer { .. }) => return Ok(None),
            opened => opened?,
        };
        let mut open = BTreeMap::new();
        for OpenBracket { began, command } in baseline.brackets()? {
            let file = || {
                let paths = baseline.steps(began)?.into_iter().map(|step| step.path);
                Ok::<_, StoreError>(paths.max().unwrap_or_default())
            };
            let call = if command {
                Call::Command(Command::default())
            } else {
                Call::FileTool(file()?)
            };
            open.insert(began, Open::new(context, call, Weak::new()));
        }
        Ok(Some(Self {
            context: context.clone(),
            baseline,
            tree: Mutex::new(None),
            open: Mutex::new(open),
            written: Mutex::default(),
            lease,
        }))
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
        let occasion = Occasion {
            cancelled,
            ..Occasion::new(Look::Whole, progress)
        };
        self.checkpoint_with(occasion, |_| Ok(()))
    }

    /// Takes a checkpoint, and calls `then` before any other can be taken.
    pub fn checkpoint<T>(
        &self,
        look: Look,
        owner: Option<i64>,
        claimed: &BTreeSet<PathBuf>,
        then: impl FnOnce(&mut Tree) -> Result<T, CheckpointError>,
    ) -> Result<T, CheckpointError> {
        let mut progress = |_, _| {};
        let occasion = Occasion {
            owner,
            claimed: claimed.clone(),
            ..Occasion::new(look, &mut progress)
        };
        self.checkpoint_with(occasion, then)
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
        mut occasion: Occasion,
        then: impl FnOnce(&mut Tree) -> Result<T, CheckpointError>,
    ) -> Result<T, CheckpointError> {
        let mut loaded = lock(&self.tree);
        let _hold = self.context.hold()?;
        let mut tree = loaded
            .take()
            .map_or_else(|| Tree::load(&self.baseline), Ok)?;
        let mut commands = self.baseline.brackets()?;
        commands.retain(|bracket| bracket.command);
        let open = lock(&self.open);
        let is_in_front = |began: &i64| !open.get(began).is_some_and(Open::is_in_background);
        // The one that is ending comes last, and so is chosen first.
        let mut owners = commands
            .iter()
            .map(|command| command.began)
            .chain(occasion.owner);
        let in_front = owners.clone().rfind(is_in_front);
        occasion.in_gap = in_front.is_none();
        occasion.owner = in_front.or(owners.next_back());
        for open in open.values() {
            if let Call::FileTool(file) = &open.call {
                occasion.claimed.insert(file.clone());
            }
        }
        drop(open);
        tree.checkpoint(&self.context, &self.baseline, &mut occasion)?;
        then(loaded.insert(tree))
    }

    /// Keeps the changes of `paths` from the commands that are running. With none, there is nothing to
    /// do: the next command's first checkpoint gives them to nobody.
    pub fn set_aside(&self, paths: &BTreeSet<PathBuf>) -> Result<(), CheckpointError> {
        lock(&self.written).extend(paths.iter().cloned());
        if self.has_command() {
            self.checkpoint(Look::Light, None, paths, |_| Ok(()))
        } else {
            Ok(())
        }
    }

    /// `path` may be a folder, and may be gone.
    pub fn user_saved(&self, path: &Path) -> Result<(), CheckpointError> {
        lock(&self.written).insert(path.to_owned());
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

    pub fn before_command(&self, text: &str) -> Result<Bracket, CheckpointError> {
        let names = Names::of(text);
        let bracket = self.register(
            Call::Command(Command::default()),
            Work::Command(names.clone()),
        );
        let began = bracket.began;
        let open = |tree: &mut Tree| {
            let running = running::since(&self.context, began);
            let has_background = running
                .iter()
                .any(|call| matches!(call.work, Work::Background(_)));
            let written = mem::take(&mut *lock(&self.written));
            let command = Command {
                names,
                restless: tree.stirring.restless(has_background, &written),
                heads: Heads::of(&self.context.project),
            };
            if let Some(open) = lock(&self.open).get_mut(&began) {
                open.call = Call::Command(command);
            }
            let bracket = OpenBracket {
                began,
                command: true,
            };
            Ok(self.baseline.open_bracket(bracket, &[])?)
        };
        self.checkpoint(Look::Whole, None, &BTreeSet::new(), open)
            .inspect_err(|_| self.forget(began))?;
        Ok(bracket)
    }

    pub fn to_background(&self, bracket: &Bracket) {
        if let Some(open) = lock(&self.open).get_mut(&bracket.began)
            && let Call::Command(command) = &open.call
        {
            let work = Work::Background(command.names.clone());
            open.announcement = running::announce(&self.context, bracket.began, work);
            open.label.doubt = Some(Doubt::Background);
        }
    }

    /// `path` is canonical.
    pub fn before_write(&self, path: &Path) -> Result<Bracket, CheckpointError> {
        if self.has_command() {
            let settle = |tree: &mut Tree| Ok(tree.is_waiting(path));
            if self.checkpoint(Look::Light, None, &BTreeSet::new(), settle)? {
                self.checkpoint(Look::Whole, None, &BTreeSet::new(), |_| Ok(()))?;
            }
        }
        lock(&self.written).insert(path.to_owned());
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
        let bracket = self.register(Call::FileTool(path.to_owned()), Work::FileTool(path.into()));
        let began = bracket.began;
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
        for (began, open) in lock(&self.open).iter_mut() {
            if open.holder.strong_count() == 0 {
                open.holder = Arc::downgrade(&holder);
                orphans.push(*began);
            }
        }
        (holder, orphans)
    }

    pub fn observe(&self, path: &Path) -> Result<State, CheckpointError> {
        let found = disk::metadata(path).map_err(|source| CheckpointError::Unreadable {
            path: path.into(),
            source,
        })?;
        disk::state(path, found.as_ref(), |stamp| {
            self.context.shelf.keep_file(path, stamp)
        })
        .map_err(|error| self.context.unwritable(error))
    }

    fn has_command(&self) -> bool {
        lock(&self.open)
            .values()
            .any(|open| matches!(open.call, Call::Command(_)))
    }

    fn register(&self, call: Call, work: Work) -> Bracket {
        let mut open = lock(&self.open);
        let began = now().max(open.last_key_value().map_or(0, |(latest, _)| latest + 1));
        let holder = Arc::new(());
        let opened = Open {
            announcement: running::announce(&self.context, began, work),
            ..Open::new(&self.context, call, Arc::downgrade(&holder))
        };
        open.insert(began, opened);
        Bracket {
            began,
            _holder: holder,
        }
    }

    pub fn forget(&self, began: i64) {
        lock(&self.open).remove(&began);
    }
}

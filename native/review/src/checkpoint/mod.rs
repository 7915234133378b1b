//! Brackets around calls that may write, and what they leave in the store.

mod attribution;
mod closing;
mod coverage;
mod held;
mod hooks;
mod journal;
mod moves;
mod prune;
mod recorder;
mod repositories;
mod running;
mod steps;
mod tracked;
mod tree;
mod walk;
mod watch;

use std::{
    collections::BTreeSet,
    io, mem,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak},
    time::{Duration, Instant},
};

use countersign_paths::{
    Lock, Project, canonical,
    git_call::{GitAction, GitCall, GitPlan},
};
use countersign_protocol::{Change, Doubt};
use countersign_store::{Label, Store, StoreError};

pub use journal::{Journal, Reach};
pub use prune::Retention;

use crate::{
    copy_store::CopyStore,
    disk::{self, located},
    history::displayable,
};
use closing::Then;
use hooks::AwaitingHooks;
use recorder::{Look, Recorder};
use tree::Tree;
use walk::Index;

/// Progress is told no more often than this.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

pub type IsCredential = Arc<dyn Fn(&Path) -> bool + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub enum CheckpointError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("cannot write a checkpoint in {}: {source}", folder.display())]
    Unwritable { folder: PathBuf, source: io::Error },
    #[error("cannot read {}: {source}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("the checkpoint was cancelled")]
    Cancelled,
}

/// A call that has begun. Give it to [`Checkpoints::finish`] however the call ends: one that is
/// dropped is recorded later, as an interrupted call.
#[derive(Debug)]
#[must_use]
pub struct Bracket {
    serial: i64,
    recorder: Weak<Recorder>,
    _holder: Arc<()>,
}

impl Bracket {
    /// It counts once it is [begun](Journal::begin).
    pub fn journal(&self) -> Journal {
        Journal {
            recorder: self.recorder.clone(),
            serial: self.serial,
        }
    }
}

/// What the guard has read in a command. It settles doubts where there is no journal.
#[derive(Clone, Debug, Default)]
pub struct CommandTerms {
    /// The canonical files and folders that it is known to write.
    pub writes: Vec<PathBuf>,
    pub git: GitUse,
}

/// How much a command's own calls of git can move.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum GitUse {
    #[default]
    None,
    /// Only the index.
    Stages,
    Any,
}

impl GitUse {
    pub fn of(plan: &GitPlan) -> Self {
        const MOVE_NOTHING: &str = "status diff log show blame grep ls-files ls-tree ls-remote rev-parse rev-list cat-file \
            describe shortlog for-each-ref show-ref merge-base check-ignore diff-tree diff-index version";
        let of = |call: &GitCall| match &call.action {
            GitAction::Other(verb) if MOVE_NOTHING.split(' ').any(|known| known == verb) => {
                Self::None
            }
            GitAction::Stage { .. } => Self::Stages,
            _ => Self::Any,
        };
        plan.calls.iter().map(of).max().unwrap_or_default()
    }
}

/// The call that a bracket is for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin<'a> {
    /// The turn in which it began.
    pub turn: u64,
    pub call: Option<&'a str>,
    pub summary: &'a str,
}

pub(crate) struct Context {
    pub project: Project,
    pub store: Store,
    pub copy_store: CopyStore,
    pub is_credential: IsCredential,
    /// Names this conversation in the store.
    pub conversation: String,
    /// Changes that were recorded, and that no `finish` has given.
    unseen: Mutex<Vec<Change>>,
    /// Set once the hunks that an earlier format undid have become marks.
    pub migrated: OnceLock<()>,
}

impl Context {
    pub fn unwritable(&self, source: io::Error) -> CheckpointError {
        CheckpointError::Unwritable {
            folder: self.copy_store.folder.clone(),
            source,
        }
    }

    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.project.root).unwrap_or(path)
    }

    pub fn hold(&self) -> Result<Lock, CheckpointError> {
        self.copy_store
            .hold()
            .map_err(|error| self.unwritable(error))
    }
}

/// One conversation's checkpoints, and the history of its project. Every method blocks.
pub struct Checkpoints {
    pub(crate) context: Arc<Context>,
    recorder: Mutex<Option<Arc<Recorder>>>,
    awaiting_hooks: Mutex<Vec<AwaitingHooks>>,
    recording_hooks: Mutex<()>,
}

impl Checkpoints {
    /// Touches nothing yet, so that a full disk is reported by the call that it affects.
    pub fn open(
        project: Project,
        store: Store,
        conversation: String,
        is_credential: IsCredential,
    ) -> Self {
        let context = Arc::new(Context {
            copy_store: CopyStore::of(&project),
            project,
            store,
            is_credential,
            conversation,
            unseen: Mutex::default(),
            migrated: OnceLock::new(),
        });
        Self {
            context,
            recorder: Mutex::new(None),
            awaiting_hooks: Mutex::default(),
            recording_hooks: Mutex::default(),
        }
    }

    /// Takes the first checkpoint, for which a command would otherwise wait. `progress` gets the
    /// number of files done and their total, which is 0 while they are counted.
    pub fn prepare(
        &self,
        mut progress: impl FnMut(u64, u64),
        cancel: impl Fn() -> bool,
    ) -> Result<(), CheckpointError> {
        progress(0, 0);
        let recorder = self.recorder()?;
        self.recover()?;
        let mut told: Option<Instant> = None;
        let mut now_and_then = |done, total| {
            if told.is_none_or(|told| told.elapsed() >= PROGRESS_INTERVAL) {
                told = Some(Instant::now());
                progress(done, total);
            }
        };
        recorder.prepare(&mut now_and_then, &cancel)?;
        self.prune_if_due();
        Ok(())
    }

    /// Records the calls that were running when their conversation was killed.
    pub fn recover(&self) -> Result<(), CheckpointError> {
        self.context.migrate_hunks()?;
        for name in self.context.copy_store.own_baseline_names() {
            Recorder::claim(&self.context, &name)?
                .map_or(Ok(()), |recorder| recorder.close_orphans())?;
        }
        Ok(())
    }

    /// Keeps what a file tool is about to overwrite, whether or not commands' checkpoints cover it.
    pub fn before_write(&self, path: &Path) -> Result<Bracket, CheckpointError> {
        let real = self
            .resolved(path)
            .map_err(|source| CheckpointError::Unreadable {
                path: path.into(),
                source,
            })?;
        self.record_hooks()?;
        self.recorder()?.before_write(&real)
    }

    pub fn before_command(&self, terms: CommandTerms) -> Result<Bracket, CheckpointError> {
        self.record_hooks()?;
        self.recorder()?.before_command(terms)
    }

    /// The command goes on after its call has returned. Without a journal, its change will be of unknown origin.
    pub fn to_background(&self, bracket: &Bracket, origin: Origin) {
        if let Some(recorder) = self.recorder_in_use() {
            recorder.update(bracket.serial, |open| {
                open.lingers = true;
                open.label = Label {
                    doubt: Some(Doubt::Background),
                    ..self.label(origin)
                };
            });
        }
    }

    /// As [`Self::finish`], for a call that leaves processes behind. The bracket goes on for them.
    pub fn record_so_far(
        &self,
        bracket: &Bracket,
        origin: Origin,
    ) -> Result<Option<Change>, CheckpointError> {
        let finish = |recorder: Arc<Recorder>| {
            recorder.finish(bracket.serial, self.label(origin), Then::GoOn)
        };
        self.recorder_in_use().map_or(Ok(None), finish)
    }

    /// Records what the processes that calls have left behind are known to have written so far.
    pub fn settle(&self) -> Result<(), CheckpointError> {
        self.record_hooks()?;
        self.recorder_in_use()
            .map_or(Ok(()), |recorder| recorder.settle())
    }

    /// The changes that were recorded, or have grown, on the side since this was last asked.
    pub fn take_unseen(&self) -> Vec<Change> {
        mem::take(&mut lock(&self.context.unseen))
    }

    /// What the call changed, if anything. After an error, the next checkpoint that succeeds records it
    /// as interrupted.
    pub fn finish(
        &self,
        bracket: Bracket,
        origin: Origin,
    ) -> Result<Option<Change>, CheckpointError> {
        let finish = |recorder: Arc<Recorder>| {
            recorder.finish(bracket.serial, self.label(origin), Then::End)
        };
        let change = self.recorder_in_use().map_or(Ok(None), finish)?;
        self.prune_if_due();
        Ok(change)
    }

    /// Keeps the user's own save out of the changes of the commands that are running.
    pub fn user_saved(&self, path: &Path) {
        let (Some(recorder), Ok(real)) = (self.recorder_in_use(), self.resolved(path)) else {
            return;
        };
        self.keep_from_hooks(&real);
        if let Err(error) = recorder.user_saved(&real) {
            tracing::warn!("a save could not be told from a command's change: {error}");
        }
    }

    /// What is at or below these paths and could not be brought back if a command destroyed it.
    pub fn unrecoverable(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        let root = &self.context.project.root;
        let located = |path| located(&root.join(path)).ok();
        let existing = paths
            .iter()
            .filter_map(located)
            .filter(|path| !matches!(disk::metadata(path), Ok(None)));
        let existing: BTreeSet<_> = existing.collect();
        let search = |Tree { index, .. }: &mut Tree| {
            let mut found = BTreeSet::new();
            existing
                .iter()
                .for_each(|path| collect_uncovered(index, path, path == root, &mut found));
            Ok(found)
        };
        let found = self
            .recorder()
            .and_then(|recorder| recorder.checkpoint(Look::Whole, None, &BTreeSet::new(), search));
        found
            .unwrap_or(existing)
            .iter()
            .map(|path| displayable(path))
            .collect()
    }

    /// Whether the latest checkpoint passed over a file, or over its folder.
    pub fn passed_over(&self, file: &Path) -> Result<bool, CheckpointError> {
        self.recorder()?.last_seen(|index| {
            let nearest = file.ancestors().find_map(|path| index.get(path));
            nearest.is_some_and(|node| !node.state.is_restorable())
        })
    }

    /// The changes that may still grow, since their calls have left processes behind.
    pub(crate) fn changes_still_running(&self) -> Vec<u64> {
        let changes = |recorder: Arc<Recorder>| {
            let open = lock(&recorder.open);
            open.values().filter_map(|open| open.change).collect()
        };
        self.recorder_in_use().map(changes).unwrap_or_default()
    }

    /// Keeps the changes of `paths` from the commands that are running; their other changes so far
    /// are settled as theirs.
    pub(crate) fn set_aside(&self, paths: &BTreeSet<PathBuf>) -> Result<(), CheckpointError> {
        self.recorder_in_use()
            .map_or(Ok(()), |recorder| recorder.set_aside(paths))
    }

    fn label(&self, origin: Origin) -> Label {
        Label {
            turn: Some(origin.turn),
            call: origin.call.map(str::to_owned),
            summary: origin.summary.to_owned(),
            conversation: self.context.conversation.clone(),
            doubt: None,
        }
    }

    fn resolved(&self, path: &Path) -> io::Result<PathBuf> {
        canonical(&self.context.project.root.join(path))
    }

    fn recorder_in_use(&self) -> Option<Arc<Recorder>> {
        lock(&self.recorder).clone()
    }

    /// Takes over the first baseline that is free, so that only files which changed are read again.
    fn recorder(&self) -> Result<Arc<Recorder>, CheckpointError> {
        let mut claimed = lock(&self.recorder);
        let mut number = 0;
        let recorder = loop {
            match &*claimed {
                Some(recorder) => break recorder.clone(),
                None => {
                    *claimed = Recorder::claim(
                        &self.context,
                        &self.context.copy_store.baseline_name(number),
                    )?
                }
            }
            number += 1;
        };
        drop(claimed);
        recorder.mark_used();
        recorder.close_orphans()?;
        Ok(recorder)
    }
}

fn collect_uncovered(index: &Index, path: &Path, is_root: bool, found: &mut BTreeSet<PathBuf>) {
    if !is_root
        && index
            .get(path)
            .is_none_or(|node| !node.state.is_restorable())
    {
        found.insert(path.to_owned());
    }
    for (name, _) in index.entries(path) {
        collect_uncovered(index, &path.join(name), false, found);
    }
}

/// A panic elsewhere must not end checkpoints: what these locks guard is valid at every moment.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

//! One conversation's baseline and its open brackets.
//!
//! Brackets may overlap, and each step belongs to exactly one. A file tool's bracket claims its file.
//! Any other step goes to the command that is ending, or else to the one that began last.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, Weak},
    time::SystemTime,
};

use countersign_store::{Baseline, Label, OpenBracket, State, Step, StoreError, now};

use super::{
    Bracket, CheckpointError, Context, lock,
    tree::{Occasion, Tree},
    walk::Index,
};
use crate::{
    Change, disk,
    history::{joined, listed},
    shelf::Lock,
};

const INTERRUPTED: &str = "An interrupted call, and whatever else changed until it was noticed";

struct Open {
    /// The file of a file tool. A command has none.
    claim: Option<PathBuf>,
    /// Dead once its [`Bracket`] is gone: after a crash, or a `finish` that failed.
    holder: Weak<()>,
    label: Label,
}

impl Open {
    fn new(claim: Option<PathBuf>, holder: Weak<()>) -> Self {
        Self {
            claim,
            holder,
            label: Label {
                turn: None,
                call: None,
                summary: INTERRUPTED.to_owned(),
            },
        }
    }
}

pub(super) struct Recorder {
    context: Arc<Context>,
    baseline: Baseline,
    tree: Mutex<Option<Tree>>,
    /// By the time at which each began.
    open: Mutex<BTreeMap<i64, Open>>,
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
            let claim = if command {
                None
            } else {
                baseline
                    .steps(began)?
                    .into_iter()
                    .map(|step| step.path)
                    .max()
            };
            open.insert(began, Open::new(claim, Weak::new()));
        }
        Ok(Some(Self {
            context: context.clone(),
            baseline,
            tree: Mutex::new(None),
            open: Mutex::new(open),
            lease,
        }))
    }

    /// Pruning goes by this date.
    pub fn mark_used(&self) {
        let _ = self.lease.0.set_modified(SystemTime::now());
    }

    pub fn prepare(
        &self,
        progress: &mut dyn FnMut(u64, u64),
        cancelled: &dyn Fn() -> bool,
    ) -> Result<(), CheckpointError> {
        let occasion = Occasion {
            owner: None,
            claimed: &BTreeSet::new(),
            progress,
            cancelled,
        };
        self.checkpoint_with(occasion, |_| Ok(()))
    }

    /// Takes a checkpoint, and calls `then` before any other can be taken.
    pub fn checkpoint<T>(
        &self,
        owner: Option<i64>,
        claimed: &BTreeSet<PathBuf>,
        then: impl FnOnce(&Index) -> Result<T, CheckpointError>,
    ) -> Result<T, CheckpointError> {
        self.checkpoint_with(
            Occasion {
                owner,
                claimed,
                progress: &mut |_, _| {},
                cancelled: &|| false,
            },
            then,
        )
    }

    fn checkpoint_with<T>(
        &self,
        occasion: Occasion,
        then: impl FnOnce(&Index) -> Result<T, CheckpointError>,
    ) -> Result<T, CheckpointError> {
        let mut loaded = lock(&self.tree);
        let _hold = self.context.hold()?;
        let mut tree = loaded
            .take()
            .map_or_else(|| Tree::load(&self.baseline), Ok)?;
        let latest = self
            .baseline
            .brackets()?
            .into_iter()
            .rfind(|bracket| bracket.command);
        let mut claimed = occasion.claimed.clone();
        claimed.extend(
            lock(&self.open)
                .values()
                .filter_map(|open| open.claim.clone()),
        );
        let owner = occasion.owner.or(latest.map(|bracket| bracket.began));
        let Occasion {
            progress,
            cancelled,
            ..
        } = occasion;
        tree.checkpoint(
            &self.context,
            &self.baseline,
            &mut Occasion {
                owner,
                claimed: &claimed,
                progress,
                cancelled,
            },
        )?;
        then(&loaded.insert(tree).index)
    }

    /// Keeps the changes of `paths` from the commands that are running. With none, there is nothing to
    /// do: the next command's first checkpoint gives them to nobody.
    pub fn set_aside(&self, paths: &BTreeSet<PathBuf>) -> Result<(), CheckpointError> {
        if self.has_command() {
            self.checkpoint(None, paths, |_| Ok(()))
        } else {
            Ok(())
        }
    }

    pub fn user_saved(&self, path: &Path) -> Result<(), CheckpointError> {
        if !self.has_command() {
            return Ok(());
        }
        // Another checkpoint may have seen the save before the editor told of it.
        self.checkpoint(None, &BTreeSet::from([path.to_owned()]), |index| {
            Ok(index
                .get(path)
                .map_or(Ok(()), |node| self.baseline.disown(path, &node.state))?)
        })
    }

    pub fn before_command(&self) -> Result<Bracket, CheckpointError> {
        let bracket = self.register(None);
        let began = bracket.began;
        let open = |_: &Index| {
            Ok(self.baseline.open_bracket(
                OpenBracket {
                    began,
                    command: true,
                },
                &[],
            )?)
        };
        self.checkpoint(None, &BTreeSet::new(), open)
            .inspect_err(|_| self.forget(began))?;
        Ok(bracket)
    }

    /// `path` is canonical.
    pub fn before_write(&self, path: &Path) -> Result<Bracket, CheckpointError> {
        self.set_aside(&BTreeSet::new())?;
        let _hold = self.context.hold()?;
        let missing_folders = path
            .ancestors()
            .skip(1)
            .take_while(|folder| !folder.exists());
        let mut steps = Vec::new();
        for path in [path].into_iter().chain(missing_folders) {
            let state = self.observe(path)?;
            steps.push(Step {
                path: path.to_owned(),
                before: state.clone(),
                after: state,
                seen: now(),
            });
        }
        let bracket = self.register(Some(path.to_owned()));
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

    pub fn finish(
        &self,
        bracket: &Bracket,
        label: Label,
    ) -> Result<Option<Change>, CheckpointError> {
        if let Some(open) = lock(&self.open).get_mut(&bracket.began) {
            open.label = label;
        }
        self.close(bracket.began)
    }

    /// Records what the brackets that nobody holds any more have seen.
    pub fn close_orphans(&self) -> Result<(), CheckpointError> {
        let holder = Arc::new(());
        let mut orphans = Vec::new();
        for (began, open) in lock(&self.open)
            .iter_mut()
            .filter(|(_, open)| open.holder.strong_count() == 0)
        {
            open.holder = Arc::downgrade(&holder);
            orphans.push(*began);
        }
        orphans
            .into_iter()
            .rev()
            .try_for_each(|began| self.close(began).map(drop))
    }

    fn close(&self, began: i64) -> Result<Option<Change>, CheckpointError> {
        let found = lock(&self.open)
            .get(&began)
            .map(|open| (open.claim.is_none(), open.label.clone()));
        let Some((is_command, label)) = found else {
            return Ok(None);
        };
        let record = |steps: Vec<Step>| {
            let steps = joined(steps);
            let Context { store, project, .. } = &*self.context;
            let id = (!steps.is_empty())
                .then(|| store.record_change(project, began, &label, &steps))
                .transpose()?;
            self.baseline.close_bracket(began)?;
            self.forget(began);
            Ok(id.map(|id| Change {
                id,
                paths: listed(&steps),
                left: Vec::new(),
            }))
        };
        if is_command {
            return self.checkpoint(Some(began), &BTreeSet::new(), |_| {
                record(self.baseline.steps(began)?)
            });
        }
        self.set_aside(&BTreeSet::new())?;
        let _hold = self.context.hold()?;
        let ended = |step: Step| {
            Ok(Step {
                after: self.observe(&step.path)?,
                seen: now(),
                ..step
            })
        };
        record(
            self.baseline
                .steps(began)?
                .into_iter()
                .map(ended)
                .collect::<Result<_, CheckpointError>>()?,
        )
    }

    fn observe(&self, path: &Path) -> Result<State, CheckpointError> {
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
        lock(&self.open).values().any(|open| open.claim.is_none())
    }

    fn register(&self, claim: Option<PathBuf>) -> Bracket {
        let mut open = lock(&self.open);
        let began = now().max(open.last_key_value().map_or(0, |(latest, _)| latest + 1));
        let holder = Arc::new(());
        open.insert(began, Open::new(claim, Arc::downgrade(&holder)));
        Bracket {
            began,
            _holder: holder,
        }
    }

    fn forget(&self, began: i64) {
        lock(&self.open).remove(&began);
    }
}

//! One checkpoint: bringing the baseline up to date with the disk, and telling the steps between.

use std::{
    collections::BTreeSet,
    io, mem,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use countersign_store::{Baseline, Content, Node, Stamp, State, now};

use super::{
    CheckpointError, Context,
    coverage::Coverage,
    recorder::Look,
    steps::{Stirring, Update, steps},
    tracked::Exempt,
    walk::{Difference, Findings, Index, Manner, Walk},
    watch::Watch,
};
use crate::disk;

/// Once a baseline holds this much, only small files are added to it.
const MOST_KEPT: u64 = 4 << 30;
const ALWAYS_KEPT: u64 = 1 << 20;
/// The same for the files that git ignores, which must leave room for the others.
const MOST_IGNORED_BYTES: u64 = 2 << 30;
const ALWAYS_KEPT_IGNORED: u64 = 64 << 10;
const MOST_IGNORED_FILES: usize = 50_000;
/// How far the times of files can lag behind the clock, in nanoseconds: on a file system that keeps
/// fractions of a second, and on one that does not.
pub(super) const FINE_TICK: i64 = 30_000_000;
const COARSE_TICK: i64 = 2_000_000_000;
/// After this long, a checkpoint between commands looks at everything whatever the events say.
const TRUST_IN_EVENTS: Duration = Duration::from_secs(30);

/// The terms of one checkpoint.
pub(super) struct Occasion<'a> {
    /// The bracket that gets the steps.
    pub owner: Option<i64>,
    /// No command runs in the foreground.
    pub in_gap: bool,
    /// Files and folders whose change is not the owner's.
    pub claimed: BTreeSet<PathBuf>,
    pub look: Look,
    pub progress: &'a mut dyn FnMut(u64, u64),
    pub cancelled: &'a dyn Fn() -> bool,
}

impl<'a> Occasion<'a> {
    pub fn new(look: Look, progress: &'a mut dyn FnMut(u64, u64)) -> Self {
        Self {
            owner: None,
            in_gap: true,
            claimed: BTreeSet::new(),
            look,
            progress,
            cancelled: &|| false,
        }
    }

    pub fn claims(&self, path: &Path) -> bool {
        path.ancestors().any(|folder| self.claimed.contains(folder))
    }

    fn can_wait(&self, difference: &Difference) -> bool {
        let is_large = difference
            .found
            .as_ref()
            .is_some_and(|found| found.len() > ALWAYS_KEPT);
        self.look == Look::Light && is_large && !difference.silent && !self.claims(&difference.path)
    }
}

/// What the nodes of a baseline add up to.
#[derive(Clone, Copy, Default)]
struct Totals {
    kept: u64,
    ignored_kept: u64,
    ignored: usize,
}

impl Totals {
    fn of(node: Option<&Node>) -> Self {
        let kept = node.map_or(0, |node| node.state.kept_bytes());
        let ignored = node.is_some_and(|node| node.ignored && node.state != State::Uncovered);
        Self {
            kept,
            ignored_kept: if ignored { kept } else { 0 },
            ignored: ignored.into(),
        }
    }

    fn replacing(self, old: Option<&Node>, new: Option<&Node>) -> Self {
        let (old, new) = (Self::of(old), Self::of(new));
        Self {
            kept: (self.kept + new.kept).saturating_sub(old.kept),
            ignored_kept: (self.ignored_kept + new.ignored_kept).saturating_sub(old.ignored_kept),
            ignored: (self.ignored + new.ignored).saturating_sub(old.ignored),
        }
    }

    fn has_room(self, size: u64, ignored: bool) -> bool {
        let among_ignored =
            size <= ALWAYS_KEPT_IGNORED || self.ignored_kept + size <= MOST_IGNORED_BYTES;
        (size <= ALWAYS_KEPT || self.kept + size <= MOST_KEPT) && (!ignored || among_ignored)
    }
}

/// The baseline in memory. After an error it may be behind its events, and must be loaded anew.
pub(super) struct Tree {
    pub index: Index,
    pub stirring: Stirring,
    totals: Totals,
    watch: Option<Watch>,
    linked: BTreeSet<PathBuf>,
    /// Large files whose change a light checkpoint has left for the next.
    waiting: BTreeSet<PathBuf>,
    exempt: Exempt,
    worktrees: Vec<PathBuf>,
    /// The ignore rules have changed since they were last applied to everything.
    stale_rules: bool,
    /// When everything was last looked at.
    walked: Option<Instant>,
}

impl Tree {
    pub fn load(baseline: &Baseline) -> Result<Self, CheckpointError> {
        let (mut index, mut totals) = (Index::default(), Totals::default());
        for (path, node) in baseline.nodes()? {
            totals = totals.replacing(None, Some(&node));
            index.set(&path, Some(node));
        }
        Ok(Self {
            index,
            stirring: Stirring::default(),
            totals,
            watch: None,
            linked: BTreeSet::new(),
            waiting: BTreeSet::new(),
            exempt: Exempt::default(),
            worktrees: Vec::new(),
            stale_rules: true,
            walked: None,
        })
    }

    pub fn is_waiting(&self, path: &Path) -> bool {
        self.waiting.contains(path)
    }

    pub fn checkpoint(
        &mut self,
        context: &Context,
        baseline: &Baseline,
        occasion: &mut Occasion,
    ) -> Result<(), CheckpointError> {
        let is_first = self.walked.is_none();
        let (waiting, mut differences): (Vec<_>, Vec<_>) = self
            .differences(context, occasion)
            .into_iter()
            .partition(|difference| occasion.can_wait(difference));
        self.waiting = waiting
            .into_iter()
            .map(|difference| difference.path)
            .collect();
        // If not all fits, the large ignored files go without a copy.
        differences.sort_by_key(|one| {
            one.found
                .as_ref()
                .filter(|_| one.ignored)
                .map(|found| found.len())
        });
        let total = differences.len() as u64;
        let seen = now();
        let mut updates = Vec::new();
        for (difference, done) in differences.into_iter().zip(0..) {
            if (occasion.cancelled)() {
                break;
            }
            (occasion.progress)(done, total);
            let new = self
                .node(context, &difference)
                .map_err(|error| context.unwritable(error))?;
            let old = self.index.get(&difference.path).cloned();
            self.totals = self.totals.replacing(old.as_ref(), new.as_ref());
            updates.push(Update {
                difference,
                old,
                new,
            });
        }
        if (occasion.cancelled)() {
            return Err(CheckpointError::Cancelled);
        }
        if occasion.in_gap && !is_first {
            self.stirring.note(&updates, occasion);
        }
        let steps = steps(&context.project.root, &updates, occasion, seen);
        let nodes: Vec<_> = updates
            .into_iter()
            .map(|update| (update.difference.path, update.new))
            .collect();
        if !nodes.is_empty() {
            baseline.advance(&nodes, occasion.owner, &steps)?;
        }
        for (path, node) in nodes {
            self.index.set(&path, node);
        }
        Ok(())
    }

    fn differences(&mut self, context: &Context, occasion: &Occasion) -> Vec<Difference> {
        let between_commands = occasion.owner.is_none();
        let heard = self
            .watch
            .as_mut()
            .and_then(Watch::take)
            .filter(|paths| !paths.contains(&context.project.root));
        let restart = heard.is_none() && (self.watch.is_some() || self.walked.is_none());
        if restart {
            self.watch = None;
            self.watch = Watch::start(context.shelf.folder.join("signals"));
        }
        let worktrees = context.project.worktrees();
        self.stale_rules |= mem::replace(&mut self.worktrees, worktrees) != self.worktrees;
        let overdue = between_commands
            && self
                .walked
                .is_none_or(|walked| walked.elapsed() > TRUST_IN_EVENTS);
        let rejudge = self.stale_rules && (between_commands || self.walked.is_none());
        let everything = heard.is_none() || overdue || rejudge;
        let mut touched = heard.unwrap_or_default();
        touched.extend(self.linked.iter().chain(&self.waiting).cloned());
        let manner = Manner {
            everything,
            watch: restart,
            rejudge,
            silent: false,
        };
        let first = self.walk(context, occasion, &touched, manner);
        // New rules need git's word on what it tracks, and a new hard link has a twin that sent no event.
        let rejudge = first.rules_changed && between_commands && !rejudge;
        let findings = if rejudge || (!everything && !first.linked.is_subset(&self.linked)) {
            self.walk(
                context,
                occasion,
                &touched,
                Manner {
                    everything: true,
                    rejudge,
                    ..Manner::default()
                },
            )
        } else {
            first
        };
        self.linked = findings.linked;
        findings.differences
    }

    fn walk(
        &mut self,
        context: &Context,
        occasion: &Occasion,
        touched: &BTreeSet<PathBuf>,
        manner: Manner,
    ) -> Findings {
        if manner.rejudge {
            self.exempt = Exempt::with_worktrees(&self.worktrees);
        }
        let sticky = occasion.owner.is_some();
        let mut walk = Walk {
            index: &self.index,
            touched,
            coverage: Coverage::new(&context.project, &mut self.exempt),
            is_credential: &context.is_credential,
            root: &context.project.root,
            room: MOST_IGNORED_FILES.saturating_sub(self.totals.ignored),
            watch: &mut self.watch,
            sticky,
            cancelled: occasion.cancelled,
            findings: Findings::default(),
        };
        walk.folder(&context.project.root, manner);
        let findings = mem::take(&mut walk.findings);
        self.stale_rules =
            (self.stale_rules || findings.rules_changed) && (sticky || !manner.rejudge);
        if manner.everything {
            self.walked = Some(Instant::now());
        }
        findings
    }

    fn node(&self, context: &Context, difference: &Difference) -> io::Result<Option<Node>> {
        let Difference {
            path,
            found: Some(found),
            covered,
            ignored,
            ..
        } = difference
        else {
            return Ok(None);
        };
        let stamp = disk::stamp(found);
        if !covered {
            return Ok(Some(Node {
                state: State::Uncovered,
                stamp,
                racy: false,
                ignored: *ignored,
            }));
        }
        let tick = if stamp.changed % 1_000_000_000 == 0 {
            COARSE_TICK
        } else {
            FINE_TICK
        };
        let recent = now() - stamp.changed < tick;
        let state = disk::state(path, Some(found), |stamp| {
            self.content(context, difference, stamp)
        })?;
        Ok(Some(Node {
            racy: recent && state.is_restorable(),
            state,
            stamp,
            ignored: *ignored,
        }))
    }

    fn content(
        &self,
        context: &Context,
        difference: &Difference,
        stamp: Stamp,
    ) -> io::Result<Content> {
        let path = &difference.path;
        if (context.is_credential)(path) {
            return Ok(Content::Unkept(stamp.modified));
        }
        let known = self.index.get(path);
        let content = if self
            .totals
            .replacing(known, None)
            .has_room(stamp.size, difference.ignored)
        {
            context.shelf.keep_file(path, stamp)?
        } else {
            Content::Unkept(stamp.modified)
        };
        Ok(match (content, known) {
            // A `chmod` can make a file unreadable, and leaves its content as it was.
            (
                Content::Unkept(_),
                Some(Node {
                    state: State::File { content, .. },
                    stamp: old,
                    ..
                }),
            ) if (old.inode, old.size, old.modified)
                == (stamp.inode, stamp.size, stamp.modified) =>
            {
                content.clone()
            }
            (content, _) => content,
        })
    }
}

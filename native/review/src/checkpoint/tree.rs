//! One checkpoint: bringing the baseline up to date with the disk, and telling the steps between.

use std::{
    collections::{BTreeSet, HashSet},
    fs::Metadata,
    io, mem,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use countersign_store::{Baseline, Content, Node, Stamp, State, Step, now, timestamp};

use super::{
    CheckpointError, Context,
    coverage::Coverage,
    tracked::tracked_but_ignored,
    walk::{Difference, Findings, Index, Manner, Walk},
    watch::Watch,
};
use crate::disk;

/// Once a baseline holds this much, only small files are added to it.
const MOST_KEPT: u64 = 4 << 30;
const ALWAYS_KEPT: u64 = 1 << 20;
/// How far the times of files can lag behind the clock, in nanoseconds: on a file system that keeps
/// fractions of a second, and on one that does not.
const FINE_TICK: i64 = 30_000_000;
const COARSE_TICK: i64 = 2_000_000_000;
/// After this long, a checkpoint between commands looks at everything whatever the events say.
const TRUST_IN_EVENTS: Duration = Duration::from_secs(30);

/// The terms of one checkpoint.
pub(super) struct Occasion<'a> {
    /// The bracket that gets the steps.
    pub owner: Option<i64>,
    /// Paths whose change is not the owner's.
    pub claimed: &'a BTreeSet<PathBuf>,
    pub progress: &'a mut dyn FnMut(u64, u64),
    pub cancelled: &'a dyn Fn() -> bool,
}

impl Occasion<'_> {
    /// A claim on a file extends to the folders made for it.
    fn is_claimed(&self, step: &Step) -> bool {
        let is_new_folder = step.before == State::Absent && step.after.is_folder();
        let next = self.claimed.range(step.path.clone()..).next();
        next.is_some_and(|claim| {
            *claim == step.path || (is_new_folder && claim.starts_with(&step.path))
        })
    }
}

/// The baseline in memory. After an error it may be behind its events, and must be loaded anew.
pub(super) struct Tree {
    pub index: Index,
    /// The bytes of all covered files that have a copy.
    kept: u64,
    watch: Option<Watch>,
    linked: BTreeSet<PathBuf>,
    /// Covered although a pattern matches them: tracked files, worktrees, and the folders of both.
    exempt: HashSet<PathBuf>,
    worktrees: Vec<PathBuf>,
    /// The ignore rules have changed since they were last applied to everything.
    stale_rules: bool,
    /// When everything was last looked at.
    walked: Option<Instant>,
}

impl Tree {
    pub fn load(baseline: &Baseline) -> Result<Self, CheckpointError> {
        let (mut index, mut kept) = (Index::default(), 0);
        for (path, node) in baseline.nodes()? {
            kept += node.state.kept_bytes();
            index.set(&path, Some(node));
        }
        let (linked, exempt, worktrees) = Default::default();
        Ok(Self {
            index,
            kept,
            watch: None,
            linked,
            exempt,
            worktrees,
            stale_rules: true,
            walked: None,
        })
    }

    pub fn checkpoint(
        &mut self,
        context: &Context,
        baseline: &Baseline,
        occasion: &mut Occasion,
    ) -> Result<(), CheckpointError> {
        let differences = self.differences(context, occasion);
        let total = differences.len() as u64;
        let known = differences
            .iter()
            .filter_map(|difference| self.index.get(&difference.path));
        let kept_inodes: HashSet<_> = known
            .filter(|node| node.state.is_restorable())
            .map(|n| n.stamp.inode)
            .collect();
        let seen = now();
        let (mut nodes, mut steps) = (Vec::new(), Vec::new());
        for (difference, done) in differences.into_iter().zip(0..) {
            if (occasion.cancelled)() {
                break;
            }
            (occasion.progress)(done, total);
            let node = self
                .node(context, &difference)
                .map_err(|error| context.unwritable(error))?;
            let state = |node: Option<&Node>| node.map_or(State::Absent, |node| node.state.clone());
            let (before, after) = (
                state(self.index.get(&difference.path)),
                state(node.as_ref()),
            );
            self.kept = (self.kept + after.kept_bytes()).saturating_sub(before.kept_bytes());
            let mut step = Step {
                path: difference.path.clone(),
                before,
                after,
                seen,
            };
            if let Some(began) = occasion.owner
                && !difference.silent
                && step.before != step.after
                && !occasion.is_claimed(&step)
            {
                if step.before == State::Absent
                    && difference
                        .found
                        .is_some_and(|f| moved_in(&f, began, &kept_inodes))
                {
                    step.before = State::Uncovered;
                }
                steps.push(step);
            }
            nodes.push((difference.path, node));
        }
        if (occasion.cancelled)() {
            return Err(CheckpointError::Cancelled);
        }
        if !nodes.is_empty() {
            baseline.advance(&nodes, occasion.owner, &steps)?;
        }
        nodes
            .into_iter()
            .for_each(|(path, node)| self.index.set(&path, node));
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
        touched.extend(self.linked.iter().cloned());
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
            self.exempt = tracked_but_ignored(&context.project);
            self.exempt.extend(
                self.worktrees
                    .iter()
                    .flat_map(|tree| tree.ancestors())
                    .map(Path::to_owned),
            );
        }
        let sticky = occasion.owner.is_some();
        let mut walk = Walk {
            index: &self.index,
            touched,
            coverage: Coverage::new(&context.project, &context.is_credential, &self.exempt),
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
            }));
        }
        let tick = if stamp.changed % 1_000_000_000 == 0 {
            COARSE_TICK
        } else {
            FINE_TICK
        };
        let recent = now() - stamp.changed < tick;
        let state = disk::state(path, Some(found), |stamp| {
            self.content(context, path, stamp)
        })?;
        Ok(Some(Node {
            racy: recent && state.is_restorable(),
            state,
            stamp,
        }))
    }

    fn content(&self, context: &Context, path: &Path, stamp: Stamp) -> io::Result<Content> {
        let known = self.index.get(path);
        let others = self
            .kept
            .saturating_sub(known.map_or(0, |node| node.state.kept_bytes()));
        let fits = stamp.size <= ALWAYS_KEPT || others + stamp.size <= MOST_KEPT;
        let content = if fits {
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

/// Whether a file that appeared is older than the command and came from no covered place. Then this
/// may be its only copy, and taking the command back must not delete it.
fn moved_in(found: &Metadata, began: i64, kept_inodes: &HashSet<u64>) -> bool {
    found.is_file()
        && !disk::has_other_names(found)
        && !kept_inodes.contains(&disk::stamp(found).inode)
        && found
            .created()
            .is_ok_and(|born| timestamp(born) < began - FINE_TICK)
}

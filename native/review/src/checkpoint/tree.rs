//! One checkpoint: bringing the baseline up to date with the disk, and telling the steps between.

use std::{
    collections::{BTreeSet, HashMap},
    io, mem,
    path::{Path, PathBuf},
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

use countersign_store::{Baseline, Content, Node, Stamp, State, now};

use super::{
    CheckpointError, Context,
    coverage::Coverage,
    held::{Held, Vault},
    journal::Writers,
    lock,
    recorder::Look,
    steps::{Update, steps},
    tracked::Exempt,
    walk::{Difference, Findings, Index, Manner, Walk},
    watch::Watch,
};
use crate::{MAX_KEPT, disk, open_files::open_for_writing};

/// Once a baseline holds this much, only small files are added to it.
const MOST_KEPT: u64 = 4 << 30;
const ALWAYS_KEPT: u64 = 1 << 20;
/// The same for the files that git ignores, which must leave room for the others.
const MOST_IGNORED_BYTES: u64 = 2 << 30;
const ALWAYS_KEPT_IGNORED: u64 = 64 << 10;
const MOST_IGNORED_FILES: usize = 50_000;
/// After this long, a checkpoint between commands looks at everything whatever the events say.
const TRUST_IN_EVENTS: Duration = Duration::from_secs(30);

/// The terms of one checkpoint.
pub(super) struct CheckpointTerms<'a> {
    /// The brackets of the commands that have a journal, by their serial numbers.
    pub journals: HashMap<i64, i64>,
    /// The serial numbers of those among them that have outlived their calls.
    pub lingering: Vec<i64>,
    /// The bracket that gets the steps of which no journal has told.
    pub owner: Option<i64>,
    /// Files and folders whose change is not the owner's.
    pub claimed: BTreeSet<PathBuf>,
    pub look: Look,
    pub progress: &'a mut dyn FnMut(u64, u64),
    pub cancelled: &'a dyn Fn() -> bool,
}

impl<'a> CheckpointTerms<'a> {
    pub fn new(look: Look, progress: &'a mut dyn FnMut(u64, u64)) -> Self {
        Self {
            owner: None,
            journals: HashMap::new(),
            lingering: Vec::new(),
            claimed: BTreeSet::new(),
            look,
            progress,
            cancelled: &|| false,
        }
    }

    pub fn has_commands(&self) -> bool {
        self.owner.is_some() || !self.journals.is_empty()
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
    vault: PathBuf,
    /// During the first checkpoint, the files that git holds.
    held: HashMap<PathBuf, Held>,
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
    pub fn load(
        context: &Context,
        baseline: &Baseline,
        vault: &Path,
    ) -> Result<Self, CheckpointError> {
        let (mut index, mut totals) = (Index::default(), Totals::default());
        let has_vault = vault.exists();
        for (path, mut node) in baseline.nodes()? {
            // A power cut may have emptied its copy, or there may be room for one now.
            if let Some(Node {
                state: State::File { size, content, .. },
                racy,
                ..
            }) = &mut node
            {
                *racy |= match content {
                    Content::Kept(hash) => !context.copy_store.has(hash, *size),
                    Content::Unkept(_) => *size <= MAX_KEPT,
                    Content::InGit(_) => !has_vault,
                };
            }
            totals = totals.replacing(index.get(&path), node.as_ref());
            index.set(&path, node);
        }
        Ok(Self {
            index,
            vault: vault.to_owned(),
            held: HashMap::new(),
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
        writers: &Mutex<Writers>,
        terms: &mut CheckpointTerms,
    ) -> Result<(), CheckpointError> {
        let (started, root) = (now(), &context.project.root);
        let has_lingering = terms
            .lingering
            .iter()
            .any(|serial| lock(writers).has(*serial));
        let open = has_lingering.then(|| open_for_writing(|file| file.starts_with(root)));
        let vault = self.vault.clone();
        let vault = Vault {
            project: &context.project,
            folder: &vault,
        };
        let differences = thread::scope(|scope| {
            let held = (self.index.is_empty() && !terms.has_commands())
                .then(|| scope.spawn(|| vault.fill()));
            let differences = self.differences(context, terms);
            self.held = held.and_then(|held| held.join().ok()?).unwrap_or_default();
            differences
        });
        let (waiting, mut differences): (Vec<_>, Vec<_>) = differences
            .into_iter()
            .partition(|difference| terms.can_wait(difference));
        if terms.has_commands() {
            self.copy_from_git(context, &vault, &differences)
                .map_err(|error| context.unwritable(error))?;
        }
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
            if (terms.cancelled)() {
                break;
            }
            (terms.progress)(done, total);
            let new = self
                .node(context, &difference, terms.has_commands())
                .map_err(|error| context.unwritable(error))?;
            let old = self.index.get(&difference.path).cloned();
            self.totals = self.totals.replacing(old.as_ref(), new.as_ref());
            updates.push(Update {
                difference,
                old,
                new,
            });
        }
        if (terms.cancelled)() {
            return Err(CheckpointError::Cancelled);
        }
        self.held = HashMap::new();
        let steps = steps(&updates, terms, &lock(writers), seen);
        let nodes: Vec<_> = updates
            .into_iter()
            .map(|update| (update.difference.path, update.new))
            .collect();
        if !nodes.is_empty() {
            baseline.advance(&nodes, &steps)?;
        }
        if let Some(open) = open {
            let seen: BTreeSet<_> = nodes.iter().map(|(path, _)| path.as_path()).collect();
            let is_busy = |path: &Path| open.contains_key(path) || self.waiting.contains(path);
            lock(writers).release(&terms.lingering, started, is_busy, |path| {
                seen.contains(path)
            });
        }
        for (path, node) in nodes {
            self.index.set(&path, node);
        }
        Ok(())
    }

    /// Gives a copy to each file that is about to be replaced in the baseline, and whose content was in git.
    fn copy_from_git(
        &mut self,
        context: &Context,
        vault: &Vault,
        differences: &[Difference],
    ) -> io::Result<()> {
        let in_git = |path: &Path| {
            let node = self.index.get(path)?;
            match &node.state {
                State::File {
                    content: Content::InGit(blob),
                    ..
                } => Some((path.to_owned(), node.clone(), blob.clone())),
                _ => None,
            }
        };
        let files: Vec<_> = differences
            .iter()
            .filter_map(|one| in_git(&one.path))
            .collect();
        let blobs = Vec::from_iter(
            files
                .iter()
                .map(|(_, node, blob)| (&blob[..], node.stamp.size)),
        );
        let copies = if self.vault.exists() {
            vault.copy_out(context, &blobs)?
        } else {
            HashMap::new()
        };
        for (path, old, blob) in &files {
            let mut node = old.clone();
            if let State::File { content, .. } = &mut node.state {
                *content = copies
                    .get(&blob[..])
                    .cloned()
                    .unwrap_or(Content::Unkept(old.stamp.modified));
            }
            self.totals = self.totals.replacing(Some(old), Some(&node));
            self.index.set(path, Some(node));
        }
        Ok(())
    }

    fn differences(&mut self, context: &Context, terms: &CheckpointTerms) -> Vec<Difference> {
        let between_commands = !terms.has_commands();
        let heard = self
            .watch
            .as_mut()
            .and_then(Watch::take)
            .filter(|paths| !paths.contains(&context.project.root));
        let restart = heard.is_none() && (self.watch.is_some() || self.walked.is_none());
        if restart {
            self.watch = None;
            self.watch = Watch::start(context.copy_store.folder.join("signals"));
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
        let first = self.walk(context, terms, &touched, manner);
        // New rules need git's word on what it tracks, and a new hard link has a twin that sent no event.
        let rejudge = first.rules_changed && between_commands && !rejudge;
        let findings = if rejudge || (!everything && !first.linked.is_subset(&self.linked)) {
            self.walk(
                context,
                terms,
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
        terms: &CheckpointTerms,
        touched: &BTreeSet<PathBuf>,
        manner: Manner,
    ) -> Findings {
        if manner.rejudge {
            self.exempt = Exempt::with_worktrees(&self.worktrees);
        }
        let sticky = terms.has_commands();
        let mut walk = Walk {
            index: &self.index,
            touched,
            coverage: Coverage::new(&context.project, &mut self.exempt),
            root: &context.project.root,
            room: MOST_IGNORED_FILES.saturating_sub(self.totals.ignored),
            watch: &mut self.watch,
            sticky,
            cancelled: terms.cancelled,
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

    fn node(
        &self,
        context: &Context,
        difference: &Difference,
        is_needed: bool,
    ) -> io::Result<Option<Node>> {
        let Difference {
            path,
            found: Some(found),
            covered,
            ignored,
            rebuilt,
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
                rebuilt: *rebuilt,
            }));
        }
        let recent = disk::is_recent(stamp, now());
        let state = disk::state(path, Some(found), |stamp| {
            match self
                .held
                .get(path)
                .filter(|held| held.is(stamp) && !ignored && !recent)
            {
                Some(held) => Ok(Content::InGit(held.blob.clone())),
                None => self.content(context, difference, stamp, is_needed),
            }
        })?;
        Ok(Some(Node {
            racy: recent && state.is_restorable(),
            state,
            stamp,
            ignored: *ignored,
            rebuilt: false,
        }))
    }

    /// A small file that `is_needed` for a step may take from the disk's reserve.
    fn content(
        &self,
        context: &Context,
        difference: &Difference,
        stamp: Stamp,
        is_needed: bool,
    ) -> io::Result<Content> {
        let path = &difference.path;
        let known = self.index.get(path);
        let has_room = self
            .totals
            .replacing(known, None)
            .has_room(stamp.size, difference.ignored)
            && ((is_needed && stamp.size <= ALWAYS_KEPT)
                || context.copy_store.has_room(stamp.size));
        let content = if has_room {
            context.copy_store.keep_file(path, stamp)?
        } else {
            Content::Unkept(stamp.modified)
        };
        Ok(match (content, known) {
            // A `chmod` can make a file unreadable, and leaves its content as it was.
            (
                Content::Unkept(_),
                Some(Node {
                    state:
                        State::File {
                            content: content @ Content::Kept(_),
                            ..
                        },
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

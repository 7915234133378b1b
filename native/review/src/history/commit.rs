//! What a command would commit or push that nobody has reviewed.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use countersign_paths::{
    Project,
    git::Git,
    git_call::{GitAction, GitPlan, Pushed, Takes},
};
use countersign_protocol::Extent;
use countersign_store::{Recorded, Selection, State};

use super::{displayable, joined, run::by_file};
use crate::{CheckpointError, Checkpoints, git};

/// Git is asked about each of this many written files whether it would leave it out.
const MOST_ASKED: usize = 20;
const SECOND: i64 = 1_000_000_000;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unreviewed {
    pub paths: BTreeSet<PathBuf>,
    /// The changes in whose review they can be marked.
    pub changes: BTreeSet<u64>,
    /// Those of the `paths` that were undone on disk, while git still holds what was undone.
    pub undone: BTreeSet<PathBuf>,
}

impl Checkpoints {
    /// For a command that has succeeded, so that no undo takes back what it has pushed.
    pub fn record_pushes(&self, plan: &GitPlan) -> Result<(), CheckpointError> {
        for call in &plan.calls {
            if let GitAction::Push { refs, .. } = &call.action
                && let Some(git) = Repository::around(&self.context.project, &call.folder)
            {
                let revisions = [&sources(refs)[..], &["--not", "--remotes", "--"]].concat();
                let untracked = git.query(
                    &["rev-list", "--ignore-missing", "--max-count=100"],
                    &revisions,
                );
                let tips = Vec::from_iter(untracked.iter().flat_map(|ids| ids.lines()));
                self.context.store.record_pushes(&tips)?;
            }
        }
        Ok(())
    }

    /// Where git cannot tell what the command would hold, every file that is still changed counts.
    pub fn unreviewed(&self, plan: &GitPlan) -> Result<Unreviewed, CheckpointError> {
        let project = &self.context.project;
        let mut steps = self.context.steps(&Selection::Unapproved)?;
        steps.retain(|one| project.contains(&one.step.path));
        let held = Held::by(project, plan);
        let (mut going, mut stale) = (BTreeSet::new(), BTreeSet::new());
        let since = steps.first().filter(|_| held.is_some());
        let committed = since
            .map(|oldest| last_committed(project, plan, oldest.step.seen))
            .unwrap_or_default();
        for one in &steps {
            let is_unseen = !one.reviewed && one.extent() != Extent::All;
            let Some(held) = &held else {
                going.extend((is_unseen && !one.step.ignored).then_some(one.id));
                continue;
            };
            let path = displayable(&one.step.path);
            let time = committed.get(&path);
            // Git's times are whole seconds, so in the second of a commit a step counts both ways.
            let is_committed = time.is_some_and(|time| one.step.seen < *time);
            let is_dirty = held.dirty.contains(&path);
            let is_pending = is_dirty && time.is_none_or(|time| one.step.seen > time + SECOND);
            let is_pushed = held.pushed.contains(&path) && !is_pending;
            if is_unseen && (is_pushed || (held.committed.contains(&path) && !is_committed)) {
                going.insert(one.id);
            }
            if one.extent() != Extent::Nothing
                && ((is_pushed && is_dirty) || (held.outdated.contains(&path) && !is_committed))
            {
                stale.insert(one.id);
            }
        }
        let mut unreviewed = Unreviewed::default();
        let is_file = |state: &State| !matches!(state, State::Absent | State::Folder { .. });
        for (path, mut steps) in by_file(&steps) {
            steps.retain(|one: &&Recorded| going.contains(&one.id) || stale.contains(&one.id));
            let net = joined(steps.iter().map(|one| one.step.clone()).collect());
            if net
                .iter()
                .any(|step| is_file(&step.before) || is_file(&step.after))
            {
                unreviewed.paths.insert(displayable(path));
                unreviewed
                    .changes
                    .extend(steps.iter().map(|one| one.change));
                if steps.iter().any(|one| stale.contains(&one.id)) {
                    unreviewed.undone.insert(displayable(path));
                }
            }
        }
        unreviewed.paths.extend(held.map_or_else(
            || plan.written.iter().cloned().collect(),
            |held| held.written,
        ));
        Ok(unreviewed)
    }
}

/// The files that a command would hold.
#[derive(Default)]
struct Held {
    /// Those that differ from the latest commit now.
    committed: BTreeSet<PathBuf>,
    /// Those among them that it takes from the index, where they are not as on disk.
    outdated: BTreeSet<PathBuf>,
    /// Those that it changes itself.
    written: BTreeSet<PathBuf>,
    /// Those of the commits that no remote has.
    pushed: BTreeSet<PathBuf>,
    /// For a push: those that have changed since their last commit, and that it does not commit first.
    dirty: BTreeSet<PathBuf>,
}

impl Held {
    fn by(project: &Project, plan: &GitPlan) -> Option<Self> {
        let (mut held, mut staged) = (Self::default(), Self::default());
        for call in &plan.calls {
            let git = Repository::around(project, &call.folder)?;
            match &call.action {
                GitAction::Stage {
                    pathspecs,
                    untracked,
                    ignored,
                } => {
                    git.add_changed(
                        pathspecs,
                        Untracked::of(*untracked, *ignored),
                        &plan.written,
                        &mut staged,
                    )?;
                }
                GitAction::Commit { takes, .. } => {
                    let (named, only) = match takes {
                        Takes::Index => (None, None),
                        Takes::All => (Some(&[][..]), None),
                        Takes::Include(named) => (Some(&named[..]), None),
                        Takes::Only(named) => (Some(&named[..]), Some(named)),
                    };
                    if let Some(named) = named {
                        git.add_changed(named, Untracked::No, &plan.written, &mut held)?;
                    }
                    let is_taken =
                        |path: &&PathBuf| only.is_none_or(|named| git.is_named(named, path));
                    held.committed
                        .extend(staged.committed.iter().filter(is_taken).cloned());
                    held.written
                        .extend(staged.written.iter().filter(is_taken).cloned());
                    let in_index = git.status(&[], Untracked::Yes)?;
                    let is_untracked = |path: &PathBuf| {
                        in_index
                            .iter()
                            .any(|(state, other)| state == "??" && other == path)
                    };
                    for (state, path) in in_index
                        .iter()
                        .filter(|(state, _)| only.is_none() && !state.starts_with([' ', '?']))
                    {
                        let differs =
                            !state.ends_with(' ') || (state.starts_with('D') && is_untracked(path));
                        if held.committed.insert(path.clone()) && differs {
                            held.outdated.insert(path.clone());
                        }
                    }
                }
                GitAction::Push { refs, .. } => {
                    let changed = git
                        .status(&[], Untracked::Yes)?
                        .into_iter()
                        .map(|(_, path)| path);
                    held.dirty
                        .extend(changed.filter(|path| !held.committed.contains(path)));
                    let sources = sources(refs);
                    if !sources.is_empty() {
                        let revisions = [
                            &["--ignore-missing"],
                            &sources[..],
                            &["--not", "--remotes", "--"],
                        ]
                        .concat();
                        held.pushed
                            .extend(git.names(&["log", "--format="], &revisions)?);
                    }
                }
                GitAction::Other(_) => {}
                GitAction::Unknown => return None,
            }
        }
        (!plan.calls.is_empty()).then_some(held)
    }
}

fn sources(refs: &Pushed) -> Vec<&str> {
    match refs {
        Pushed::Current => vec!["HEAD"],
        Pushed::Any => vec!["HEAD", "--branches", "--tags"],
        Pushed::Refspecs(refspecs) => refspecs
            .iter()
            .filter_map(|refspec| source(refspec))
            .collect(),
    }
}

/// What a refspec sends, as an argument of `log`. None if it deletes.
fn source(refspec: &str) -> Option<&str> {
    match refspec.trim_start_matches('+').split(':').next()? {
        _ if refspec == ":" || refspec.contains('*') => Some("--branches"),
        name => Some(name).filter(|name| !name.is_empty() && !name.starts_with('-')),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Untracked {
    No,
    Yes,
    AlsoIgnored,
}

impl Untracked {
    fn of(untracked: bool, ignored: bool) -> Self {
        match (untracked, ignored) {
            (false, _) => Self::No,
            (true, false) => Self::Yes,
            (true, true) => Self::AlsoIgnored,
        }
    }
}

struct Repository<'a> {
    project: &'a Project,
    folder: &'a Path,
    top: &'a Path,
}

impl<'a> Repository<'a> {
    fn around(project: &'a Project, folder: &'a Path) -> Option<Self> {
        let top = git::top(project, folder).filter(|_| project.contains(folder))?;
        Some(Self {
            project,
            folder,
            top,
        })
    }

    fn query(&self, command: &[&str], rest: &[&str]) -> Option<String> {
        Git::new(self.project, self.folder).query(&[command, rest].concat())
    }

    /// The files that a `diff` or a `log` names.
    fn names(&self, command: &[&str], revisions: &[&str]) -> Option<Vec<PathBuf>> {
        let listing = self.query(&[command, &git::ONLY_NAMES].concat(), revisions)?;
        let names = listing.split('\0').filter(|name| !name.is_empty());
        Some(names.map(|name| self.top.join(name)).collect())
    }

    /// Each changed file among those named, or else among all, with its two letters of state.
    fn status(&self, named: &[String], untracked: Untracked) -> Option<Vec<(String, PathBuf)>> {
        let which: &[&str] = match untracked {
            Untracked::No => &["-uno"],
            Untracked::Yes => &["-uall"],
            Untracked::AlsoIgnored => &["-uall", "--ignored"],
        };
        let status = [
            &[
                "status",
                "--porcelain",
                "-z",
                "--no-renames",
                "--ignore-submodules=all",
            ],
            which,
            &["--"],
        ]
        .concat();
        let listing = self.query(&status, &Vec::from_iter(named.iter().map(String::as_str)))?;
        let entry =
            |entry: &str| Some((entry.get(..2)?.to_owned(), self.top.join(entry.get(3..)?)));
        Some(listing.split('\0').filter_map(entry).collect())
    }

    /// Adds the files that differ from the latest commit, or will, among those named or else among all.
    fn add_changed(
        &self,
        named: &[String],
        untracked: Untracked,
        written: &[PathBuf],
        held: &mut Held,
    ) -> Option<()> {
        held.committed.extend(
            self.status(named, untracked)?
                .into_iter()
                .map(|(_, path)| path),
        );
        let written = written.iter().filter(|path| {
            path.starts_with(self.top) && (named.is_empty() || self.is_named(named, path))
        });
        for (index, path) in written.enumerate() {
            let succeeds =
                |command: &[&str]| self.query(command, &[&path.to_string_lossy()]).is_some();
            if index >= MOST_ASKED
                || succeeds(&["ls-files", "--error-unmatch", "--"])
                || untracked == Untracked::AlsoIgnored
                || (untracked == Untracked::Yes && !succeeds(&["check-ignore", "-q", "--"]))
            {
                held.written.insert(path.clone());
            }
        }
        Some(())
    }

    /// A pattern is taken to match.
    fn is_named(&self, named: &[String], path: &Path) -> bool {
        named.iter().any(|name| {
            name.contains(['*', '?', '[', ':'])
                || path.starts_with(countersign_paths::normalize(&self.folder.join(name)))
        })
    }
}

/// When each file was last committed, if that was after `since`. Times are the store's.
fn last_committed(project: &Project, plan: &GitPlan, since: i64) -> HashMap<PathBuf, i64> {
    let since = format!("--since=@{}", since / SECOND);
    let mut times = HashMap::new();
    let folders: BTreeSet<_> = plan.calls.iter().map(|call| &call.folder).collect();
    for git in folders
        .into_iter()
        .filter_map(|folder| Repository::around(project, folder))
    {
        let log = git.query(&["log", "--format=%x01%ct", &since], &git::ONLY_NAMES);
        for entry in log.unwrap_or_default().split('\u{1}') {
            let mut fields = entry
                .split('\0')
                .map(|field| field.trim_start_matches('\n'));
            if let Some(Ok(time)) = fields.next().map(str::parse::<i64>) {
                for name in fields {
                    times
                        .entry(git.top.join(name))
                        .or_insert(time.saturating_mul(SECOND));
                }
            }
        }
    }
    times
}

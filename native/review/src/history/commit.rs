//! What a command would commit or push that nobody has reviewed.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use countersign_paths::Project;
use countersign_protocol::Extent;
use countersign_store::{Selection, State};

use super::{by_path, displayable, joined};
use crate::{CheckpointError, Checkpoints, repository};

/// The options of `git commit` whose value is the next word.
const SHORT_WITH_VALUE: &str = "mFCct";
const LONG_WITH_VALUE: [&str; 11] = [
    "--message",
    "--file",
    "--reuse-message",
    "--reedit-message",
    "--template",
    "--author",
    "--date",
    "--cleanup",
    "--fixup",
    "--squash",
    "--trailer",
];
/// Git is asked about each of this many written files whether it would leave it out.
const MOST_ASKED: usize = 20;
const SECOND: i64 = 1_000_000_000;

/// A command that commits or pushes.
#[derive(Clone, Debug, Default)]
pub struct Commit {
    /// In their order.
    pub calls: Vec<GitCall>,
    /// The files and folders that the command itself changes first.
    pub written: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct GitCall {
    pub folder: PathBuf,
    /// From the subcommand on. None for a word that is worked out as the command runs.
    pub words: Vec<Option<String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unreviewed {
    pub paths: BTreeSet<PathBuf>,
    /// The changes in whose review they can be marked.
    pub changes: BTreeSet<u64>,
}

impl Checkpoints {
    /// Where git cannot tell what the command would hold, every file that is still changed counts.
    pub fn unreviewed(&self, commit: &Commit) -> Result<Unreviewed, CheckpointError> {
        let project = &self.context.project;
        let mut steps = self.context.steps(&Selection::Unreviewed)?;
        steps.retain(|one| one.extent() != Extent::All && project.contains(&one.step.path));
        let held = Held::by(project, commit);
        if let Some((held, oldest)) = held.as_ref().zip(steps.first()) {
            let committed = last_committed(project, commit, oldest.step.seen);
            steps.retain(|one| {
                let path = displayable(&one.step.path);
                let time = committed.get(&path);
                // Git's times are whole seconds, so in the second of a commit a step counts both ways.
                let is_committed = time.is_some_and(|time| one.step.seen < *time);
                let is_pending = held.dirty.contains(&path)
                    && time.is_none_or(|time| one.step.seen > time + SECOND);
                (held.pushed.contains(&path) && !is_pending)
                    || (held.committed.contains(&path) && !is_committed)
            });
        }
        let mut unreviewed = Unreviewed::default();
        let is_file = |state: &State| !matches!(state, State::Absent | State::Folder { .. });
        for (path, steps) in by_path(&steps) {
            let net = joined(steps.iter().map(|one| one.step.clone()).collect());
            if net.iter().any(|step| {
                (is_file(&step.before) || is_file(&step.after)) && (held.is_some() || !step.ignored)
            }) {
                unreviewed.paths.insert(displayable(path));
                unreviewed
                    .changes
                    .extend(steps.iter().map(|one| one.change));
            }
        }
        unreviewed.paths.extend(held.map_or_else(
            || commit.written.iter().cloned().collect(),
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
    /// Those that it changes itself.
    written: BTreeSet<PathBuf>,
    /// Those of the commits that no remote has.
    pushed: BTreeSet<PathBuf>,
    /// For a push: those that have changed since their last commit.
    dirty: BTreeSet<PathBuf>,
}

impl Held {
    fn by(project: &Project, commit: &Commit) -> Option<Self> {
        let (mut held, mut staged) = (Self::default(), Self::default());
        for call in &commit.calls {
            let git = Repository::around(project, &call.folder)?;
            let (verb, words) = call.words.split_first()?;
            let arguments = Arguments::of(words, verb.as_deref() == Some("commit"));
            let named = arguments.pathspecs.as_deref().unwrap_or_default();
            match verb.as_deref()? {
                "add" | "stage" | "rm" | "mv" => {
                    let untracked = !arguments.has('u', "--update");
                    git.add_changed(named, untracked, &commit.written, &mut staged)?;
                }
                "commit" => {
                    if !named.is_empty()
                        || arguments.pathspecs.is_none()
                        || arguments.has('a', "--all")
                    {
                        git.add_changed(named, false, &commit.written, &mut held)?;
                    }
                    let index_too = named.is_empty() || arguments.has('i', "--include");
                    let is_taken = |path: &&PathBuf| index_too || git.is_named(named, path);
                    held.committed
                        .extend(staged.committed.iter().filter(is_taken).cloned());
                    held.written
                        .extend(staged.written.iter().filter(is_taken).cloned());
                    if index_too {
                        held.committed
                            .extend(git.names(&["diff", "--cached"], &[])?);
                    }
                }
                "push" => {
                    let mut changed = Self::default();
                    git.add_changed(&[], false, &[], &mut changed)?;
                    held.dirty.extend(changed.committed);
                    let mut revisions = vec!["HEAD"];
                    if named.len() > 1
                        || arguments.pathspecs.is_none()
                        || arguments.has('\0', "--all")
                    {
                        revisions.push("--branches");
                    }
                    revisions.extend(["--not", "--remotes"]);
                    held.pushed
                        .extend(git.names(&["log", "--format="], &revisions)?);
                }
                _ => {}
            }
        }
        (!commit.calls.is_empty()).then_some(held)
    }
}

struct Arguments<'a> {
    options: Vec<&'a str>,
    /// None if they cannot all be known.
    pathspecs: Option<Vec<&'a str>>,
}

impl<'a> Arguments<'a> {
    fn of(words: &'a [Option<String>], takes_values: bool) -> Self {
        let (mut options, mut pathspecs) = (Vec::new(), Vec::new());
        let mut words = words.iter().map(Option::as_deref);
        while let Some(word) = words.next() {
            match word {
                Some("--") => pathspecs.extend(words.by_ref()),
                Some(long) if long.starts_with("--") => {
                    options.push(long);
                    if long.starts_with("--pathspec-from-file") {
                        pathspecs.push(None);
                    } else if takes_values && LONG_WITH_VALUE.contains(&long) {
                        words.next();
                    }
                }
                Some(short) if short.starts_with('-') => {
                    let valued = short
                        .split_once(|letter| takes_values && SHORT_WITH_VALUE.contains(letter));
                    options.push(valued.map_or(short, |(flags, _)| flags));
                    if valued.is_some_and(|(_, value)| value.is_empty()) {
                        words.next();
                    }
                }
                other => pathspecs.push(other),
            }
        }
        Self {
            options,
            pathspecs: pathspecs.into_iter().collect(),
        }
    }

    fn has(&self, short: char, long: &str) -> bool {
        let is_it = |option: &&str| {
            *option == long || (!option.starts_with("--") && option.contains(short))
        };
        self.options.iter().any(is_it)
    }
}

struct Repository<'a> {
    project: &'a Project,
    folder: &'a Path,
    top: &'a Path,
}

impl<'a> Repository<'a> {
    fn around(project: &'a Project, folder: &'a Path) -> Option<Self> {
        let top = repository::top(project, folder).filter(|_| project.contains(folder))?;
        Some(Self {
            project,
            folder,
            top,
        })
    }

    fn query(&self, command: &[&str], rest: &[&str]) -> Option<String> {
        repository::query(self.project, self.folder, &[command, rest].concat())
    }

    /// The files that a `diff` or a `log` names.
    fn names(&self, command: &[&str], revisions: &[&str]) -> Option<Vec<PathBuf>> {
        let listing = self.query(&[command, &repository::ONLY_NAMES].concat(), revisions)?;
        let names = listing.split('\0').filter(|name| !name.is_empty());
        Some(names.map(|name| self.top.join(name)).collect())
    }

    /// Adds the files that differ from the latest commit, or will, among those named or else among all.
    fn add_changed(
        &self,
        named: &[&str],
        untracked: bool,
        written: &[PathBuf],
        held: &mut Held,
    ) -> Option<()> {
        let which = if untracked { "-uall" } else { "-uno" };
        let status = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--ignore-submodules=all",
            which,
            "--",
        ];
        let listing = self.query(&status, named)?;
        let names = listing.split('\0').filter_map(|entry| entry.get(3..));
        held.committed.extend(names.map(|name| self.top.join(name)));
        let written = written.iter().filter(|path| {
            path.starts_with(self.top) && (named.is_empty() || self.is_named(named, path))
        });
        for (index, path) in written.enumerate() {
            let succeeds =
                |command: &[&str]| self.query(command, &[&path.to_string_lossy()]).is_some();
            if index >= MOST_ASKED
                || succeeds(&["ls-files", "--error-unmatch", "--"])
                || (untracked && !succeeds(&["check-ignore", "-q", "--"]))
            {
                held.written.insert(path.clone());
            }
        }
        Some(())
    }

    /// A pattern is taken to match.
    fn is_named(&self, named: &[&str], path: &Path) -> bool {
        named.iter().any(|name| {
            name.contains(['*', '?', '[', ':'])
                || path.starts_with(countersign_paths::normalize(&self.folder.join(name)))
        })
    }
}

/// When each file was last committed, if that was after `since`. Times are the store's.
fn last_committed(project: &Project, commit: &Commit, since: i64) -> HashMap<PathBuf, i64> {
    let since = format!("--since=@{}", since / SECOND);
    let mut times = HashMap::new();
    let folders: BTreeSet<_> = commit.calls.iter().map(|call| &call.folder).collect();
    for git in folders
        .into_iter()
        .filter_map(|folder| Repository::around(project, folder))
    {
        let log = git.query(
            &["log", "--format=%x01%ct", &since],
            &repository::ONLY_NAMES,
        );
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

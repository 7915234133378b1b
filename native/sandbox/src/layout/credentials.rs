//! What a command finds in place of a file of the project that may hold secrets.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs,
    io::Read,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use countersign_paths::{
    Environment, Project,
    git::{Git, Repository},
};
use countersign_secrets::{Secrets, placeholders};

use super::{plan::StandIn, settings};
use crate::{GitUse, git::identity::literally, locked};

const PATIENCE: Duration = Duration::from_secs(5);
const LARGEST: u64 = 1 << 20;

pub enum Shown {
    /// As any other file.
    Itself,
    ReadOnly,
    StandIn(StandIn),
    Closed,
}

/// What git has of a file.
#[derive(Clone, Debug)]
pub enum History {
    /// With the committed files of its name. It may be a build's copy of one.
    Untracked(Vec<Arc<[u8]>>),
    /// It is only in the index.
    Staged,
    Committed(Arc<[u8]>),
}

/// One file, as it is to be decided on.
pub struct Candidate<'a> {
    /// By this name its format is known.
    pub name: &'a Path,
    pub real: &'a Path,
    pub history: History,
    /// The user has closed it by a rule of their own.
    pub is_denied: bool,
    /// It is no credential by its name, only by what it holds.
    pub is_private: bool,
}

pub struct Credentials {
    project: Project,
    pub secrets: Arc<Secrets>,
    /// Those of the other trees that commands see, since each knows the files of one.
    of_trees: Mutex<HashMap<PathBuf, Option<Secrets>>>,
    /// The ignored files of settings that have held a secret. They stay, since a command can change what git ignores.
    private: Mutex<BTreeSet<PathBuf>>,
    /// Each is as of a time of its repository's index.
    histories: Mutex<HashMap<PathBuf, (Option<SystemTime>, History)>>,
}

impl Credentials {
    pub fn new(project: &Project, secrets: Arc<Secrets>) -> Self {
        Self {
            project: project.clone(),
            secrets,
            of_trees: Mutex::default(),
            private: Mutex::default(),
            histories: Mutex::default(),
        }
    }

    /// The files that hold a secret although their names do not say so.
    pub fn private_files<'a>(&self, trees: impl Iterator<Item = &'a Path>) -> BTreeSet<PathBuf> {
        let (mut found, mut of_trees) = (self.secrets.private_files(), locked(&self.of_trees));
        for tree in trees.filter(|tree| *tree != self.project.root) {
            let open = || {
                let project = Project::open(tree, self.project.places.clone()).ok()?;
                Some(Secrets::new(&project, &Environment::new(), |_| false))
            };
            let secrets = of_trees.entry(tree.to_owned()).or_insert_with(open);
            found.extend(secrets.iter().flat_map(Secrets::private_files));
        }
        let mut private = locked(&self.private);
        private.retain(|file| file.exists() && self.secrets.holds_secret(file));
        private.extend(found);
        private.clone()
    }

    pub fn shown(&self, file: &Candidate, git: GitUse) -> Shown {
        let Some(bytes) = read_exactly(file.real, LARGEST) else {
            return Shown::Closed;
        };
        let (text, is_git) = (str::from_utf8(&bytes).ok(), git != GitUse::Other);
        let committed = match &file.history {
            History::Committed(committed) => Some(&**committed),
            _ => None,
        };
        let is_unchanged = committed.is_some_and(|it| lines(it).eq(lines(&bytes)));
        if file.is_denied {
            // Git could print it anyway, and would take a closed one for changed.
            return match is_unchanged && is_git {
                true => Shown::ReadOnly,
                false => Shown::Closed,
            };
        }
        let stand_in = text.and_then(|text| self.stand_in(file.name, file.real, text));
        let hides_nothing = stand_in.as_ref().is_some_and(|it| it.keys.is_empty());
        let is_ours = || Repository::around(file.real).is_some_and(|it| self.is_ours(&it));
        match (committed, text) {
            // It says where code is fetched from.
            _ if settings::is_for_registries(file.name) && (hides_nothing || is_unchanged) => {
                Shown::ReadOnly
            }
            _ if is_unchanged => Shown::Itself,
            // The next build replaces or deletes its copies.
            _ if !settings::is_for_registries(file.name)
                && (self.is_copy_of_committed(file, &bytes) && is_ours()
                    || !is_git && text.zip(stand_in.as_ref()).is_some_and(is_copy_of_stand_in)) =>
            {
                Shown::Itself
            }
            (Some(_), _) if is_git && is_ours() => Shown::Itself,
            (Some(committed), Some(text))
                if stand_in.is_some() && !self.has_new_secret(file.name, text, committed) =>
            {
                Shown::Itself
            }
            (_, Some(text)) if settings::is_certificates(text) => Shown::ReadOnly,
            // Git would take a stand-in for a change, and stage it.
            _ if is_git && !hides_nothing && !matches!(file.history, History::Untracked(_)) => {
                Shown::Closed
            }
            _ => stand_in.map_or(Shown::Closed, Shown::StandIn),
        }
    }

    /// The stand-in of a file as it is now.
    pub fn renewed(&self, earlier: &StandIn) -> Option<StandIn> {
        let text = String::from_utf8(read_exactly(&earlier.real, LARGEST)?).ok()?;
        self.stand_in(&earlier.name, &earlier.real, &text)
    }

    fn stand_in(&self, name: &Path, real: &Path, text: &str) -> Option<StandIn> {
        if settings::is_for_registries(name) {
            let copy = settings::copy(&self.secrets, name, text, &[])?;
            let real = real.to_owned();
            return Some(StandIn { real, ..copy });
        }
        let bare = text.trim_start_matches('\u{feff}');
        // Words without any key may be a passphrase.
        let is_remark = |line: &str| line.trim().is_empty() || line.starts_with('#');
        if self.secrets.settings_in(name, bare)?.is_empty() && !bare.lines().all(is_remark) {
            return None;
        }
        let mark = text.strip_suffix(bare).unwrap_or_default();
        let text = format!("{mark}{}", self.secrets.stand_in(name, bare)?);
        let keys = placeholders(text.as_bytes()).map(|placeholder| placeholder.name);
        Some(StandIn {
            name: name.to_owned(),
            real: real.to_owned(),
            keys: keys.collect(),
            registries: None,
            text,
        })
    }

    fn has_new_secret(&self, name: &Path, text: &str, committed: &[u8]) -> bool {
        let committed = String::from_utf8_lossy(committed);
        let found = self.secrets.secrets_in(name, text);
        found.iter().any(|it| !committed.contains(&it.value))
    }

    /// A build may fill in a settings file as it copies it, as Maven does with the version.
    fn is_copy_of_committed(&self, file: &Candidate, bytes: &[u8]) -> bool {
        let History::Untracked(namesakes) = &file.history else {
            return false;
        };
        let text = str::from_utf8(bytes).ok().filter(|_| file.is_private);
        let secrets = text.map_or(Vec::new(), |it| self.secrets.secrets_in(file.name, it));
        let has_all_secrets = |committed: &[u8]| {
            let known = (self.secrets).secrets_in(file.name, &String::from_utf8_lossy(committed));
            let is_known = |value| known.iter().any(|it| it.value == value);
            !secrets.is_empty() && secrets.iter().all(|it| is_known(it.value.as_str()))
        };
        (namesakes.iter()).any(|it| lines(it).eq(lines(bytes)) || has_all_secrets(it))
    }

    /// A command can make a repository of its own, and have it say anything.
    fn is_ours(&self, repository: &Repository) -> bool {
        let ours = self.project.repository();
        ours.is_some_and(|ours| {
            repository.common.starts_with(&ours.common) && repository.owns_tree()
        })
    }

    /// Asks each repository once, and only if its index has changed.
    pub fn histories<'a>(
        &self,
        files: impl Iterator<Item = &'a Path>,
    ) -> HashMap<PathBuf, History> {
        let mut known = locked(&self.histories);
        let (mut histories, mut open) = (HashMap::new(), BTreeMap::<_, Vec<_>>::new());
        for file in files {
            let Some(repository) = Repository::around(file) else {
                continue;
            };
            let changed = fs::metadata(repository.index_file()).and_then(|it| it.modified());
            let changed = changed.ok();
            match known.get(file).filter(|(then, _)| *then == changed) {
                Some((_, history)) => drop(histories.insert(file.to_owned(), history.clone())),
                None => (open.entry((repository.tree, changed)).or_default()).push(file),
            }
        }
        for ((tree, changed), files) in open {
            // Where git does not answer, it may track any of them.
            let asked = self.ask(&tree, &files);
            for file in files {
                let Some(asked) = &asked else {
                    histories.insert(file.to_owned(), History::Staged);
                    continue;
                };
                let history = asked.get(file).cloned();
                let history = history.unwrap_or_else(|| History::Untracked(namesakes(asked, file)));
                known.insert(file.to_owned(), (changed, history.clone()));
                histories.insert(file.to_owned(), history);
            }
        }
        histories
    }

    /// The histories of the tracked files that have the name of one of `files`, in any folder.
    fn ask(&self, tree: &Path, files: &[&Path]) -> Option<HashMap<PathBuf, History>> {
        let git = Git::new(&self.project, tree).patience(PATIENCE);
        let names = BTreeSet::from_iter(files.iter().filter_map(|it| it.file_name()));
        let specs = (names.iter()).map(|name| format!(":(glob)**/{}", literally(name.as_ref())));
        let words = ["ls-files", "-z", "--"].map(str::to_owned).into_iter();
        let listed = git.run(&Vec::from_iter(words.chain(specs)), &[]).ok()?;
        let listed = String::from_utf8_lossy(&listed);
        let (odd, names): (Vec<_>, Vec<_>) =
            (listed.split_terminator('\0')).partition(|name| name.contains('\n'));
        let mut histories: HashMap<_, _> = (odd.iter().chain(&names))
            .map(|name| (tree.join(name), History::Staged))
            .collect();
        if names.is_empty() {
            return Some(histories);
        }
        let wanted: String = names.iter().map(|name| format!("HEAD:{name}\n")).collect();
        let batch = ["cat-file", "--batch=%(objectsize)"];
        let printed = git.run(&batch, wanted.as_bytes()).ok()?;
        let mut rest = printed.as_slice();
        for name in names {
            let (head, after) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')? + 1);
            rest = after;
            // Of a file that the commit lacks, the line says so.
            if let Ok(size) = String::from_utf8_lossy(head).trim().parse() {
                histories.insert(
                    tree.join(name),
                    History::Committed(rest.get(..size)?.into()),
                );
                rest = rest.get(size + 1..)?;
            }
        }
        Some(histories)
    }
}

fn namesakes(tracked: &HashMap<PathBuf, History>, file: &Path) -> Vec<Arc<[u8]>> {
    let content = |(other, history): (&PathBuf, &History)| match history {
        History::Committed(bytes) if other.file_name() == file.file_name() => Some(bytes.clone()),
        _ => None,
    };
    tracked.iter().filter_map(content).collect()
}

/// Whether `text` has placeholders, and its stand-in would hide nothing else.
fn is_copy_of_stand_in((text, stand_in): (&str, &StandIn)) -> bool {
    let around_placeholders = |text: &str| {
        let mut text = text.to_owned();
        for found in Vec::from_iter(placeholders(text.as_bytes())).iter().rev() {
            text.replace_range(found.range.clone(), "\0");
        }
        text
    };
    !stand_in.keys.is_empty() && around_placeholders(text) == around_placeholders(&stand_in.text)
}

/// Git may have converted their ends.
fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = bytes.split(|byte| *byte == b'\n');
    lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line))
}

/// The regular file at a real path. A command that runs could point any part of it at a hidden file.
pub fn read_exactly(real: &Path, largest: u64) -> Option<Vec<u8>> {
    let (file, _) = open_exactly(real).filter(|(_, length)| *length <= largest)?;
    let mut bytes = Vec::new();
    file.take(largest).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// A regular file that no link leads to, with its length.
pub fn open_exactly(real: &Path) -> Option<(fs::File, u64)> {
    #[cfg(target_os = "linux")]
    let file = {
        use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = openat2(CWD, real, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS);
        fs::File::from(file.ok()?)
    };
    #[cfg(not(target_os = "linux"))]
    let file = fs::File::open(real).ok()?;
    let found = file.metadata().ok().filter(fs::Metadata::is_file)?;
    Some((file, found.len()))
}

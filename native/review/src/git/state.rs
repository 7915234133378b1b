//! Git's state at one time.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use countersign_paths::git::{GitError, Head, Repository};
use countersign_store::{GitItem, Stamp, now};
use serde::{Deserialize, Serialize};

use super::{Checkout, text};
use crate::{copy_store::entries, disk};

pub(super) const BRANCHES: &str = "refs/heads/";
pub(super) const TAGS: &str = "refs/tags/";
pub(super) const REMOTES: &str = "refs/remotes/";
pub(super) const STASH: &str = "refs/stash";
/// The value of a file in the index that `git add -N` has announced.
pub(super) const INTENDED: &str = "intended";
/// Of an unfinished merge, rebase, pick or revert: the markers that git keeps as references, and the files.
const MARKERS: [&str; 3] = ["CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD"];
const PROGRESS: [&str; 8] = [
    "MERGE_HEAD",
    "MERGE_MSG",
    "MERGE_MODE",
    "MERGE_AUTOSTASH",
    "SQUASH_MSG",
    "rebase-merge",
    "rebase-apply",
    "sequencer",
];
const LARGEST_PROGRESS: u64 = 8 << 20;
const EMPTY_BLOBS: [&str; 2] = ["e69de29bb2d1d643", "473a0f4c3be8a936"];

pub(super) type Items = BTreeMap<GitItem, String>;
/// A file's entry on two sides of a diff. None where it has none.
pub(super) type Sides = (Option<String>, Option<String>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct GitState {
    /// All but the index, and the references of remotes too.
    #[serde(with = "pairs")]
    pub(super) items: Items,
    /// Where the index differs from the commit: the entry of the commit, and that of the index.
    pub(super) staged: BTreeMap<String, Sides>,
    /// The branches that other working trees have checked out.
    pub(super) elsewhere: BTreeSet<String>,
}

impl GitState {
    pub fn of(checkout: &Checkout) -> Result<Self, GitError> {
        let mut state = Self::default();
        if let Some(Head::Branch(name)) = checkout.repository.head(checkout.project) {
            let name = text(name.as_bytes());
            state
                .items
                .insert(GitItem::Head, format!("{BRANCHES}{name}"));
        }
        state.read_references(checkout)?;
        state.read_markers(checkout)?;
        state.read_upstreams(checkout)?;
        state.read_progress(&checkout.repository.private);
        state.read_index(checkout)?;
        Ok(state)
    }

    pub(super) fn commit(&self) -> Option<&str> {
        self.items.get(&GitItem::Commit).map(String::as_str)
    }

    fn read_references(&mut self, checkout: &Checkout) -> Result<(), GitError> {
        let format = "--format=%(objectname)%00%(refname)%00%(symref)%00%(HEAD)%00%(worktreepath)";
        let listing = checkout.query(
            &["for-each-ref", format, BRANCHES, TAGS, REMOTES, STASH],
            "",
        )?;
        for line in listing.lines() {
            let [id, name, "", current, tree] = Vec::from_iter(line.split('\0'))[..] else {
                continue;
            };
            if name == STASH {
                self.read_stash(checkout)?;
                continue;
            }
            if current != "*" && !tree.is_empty() {
                self.elsewhere.insert(name.to_owned());
            }
            self.items
                .insert(GitItem::Ref(name.to_owned()), id.to_owned());
        }
        Ok(())
    }

    fn read_stash(&mut self, checkout: &Checkout) -> Result<(), GitError> {
        for (below, (id, message)) in stash(checkout)?.into_iter().enumerate() {
            self.items
                .insert(GitItem::Stash(id), format!("{below} {message}"));
        }
        Ok(())
    }

    fn read_markers(&mut self, checkout: &Checkout) -> Result<(), GitError> {
        let names = format!("HEAD\n{}\n", MARKERS.join("\n"));
        let ids = checkout.query(&["cat-file", "--batch-check=%(objectname)"], &names)?;
        let markers = MARKERS.map(|name| GitItem::Ref(name.to_owned()));
        let found = [GitItem::Commit]
            .into_iter()
            .chain(markers)
            .zip(ids.lines());
        let found = found.filter(|(_, id)| is_id(id));
        self.items
            .extend(found.map(|(item, id)| (item, id.to_owned())));
        Ok(())
    }

    fn read_upstreams(&mut self, checkout: &Checkout) -> Result<(), GitError> {
        let settings = checkout.query(&["config", "--local", "--list", "-z"], "")?;
        for (key, value) in settings
            .split('\0')
            .filter_map(|entry| entry.split_once('\n'))
        {
            if key.starts_with("branch.") && (key.ends_with(".remote") || key.ends_with(".merge")) {
                self.items
                    .insert(GitItem::Upstream(key.to_owned()), value.to_owned());
            }
        }
        Ok(())
    }

    fn read_progress(&mut self, folder: &Path) {
        let mut pending = Vec::from(PROGRESS.map(str::to_owned));
        while let Some(name) = pending.pop() {
            let path = folder.join(&name);
            match path.symlink_metadata() {
                Ok(found) if found.is_dir() => {
                    pending.extend(entries(&path).filter_map(|entry| {
                        Some(format!("{name}/{}", entry.file_name()?.to_str()?))
                    }))
                }
                Ok(found) if found.is_file() && found.len() <= LARGEST_PROGRESS => {
                    let content = fs::read(path).map(|content| text(&content));
                    self.items
                        .extend(content.map(|content| (GitItem::Progress(name), content)));
                }
                _ => {}
            }
        }
    }

    fn read_index(&mut self, checkout: &Checkout) -> Result<(), GitError> {
        let tree = tree_of(checkout, self.commit())?;
        let differences = |announced: &str| {
            let arguments = [
                "diff-index",
                "--cached",
                "-z",
                "--ignore-submodules=none",
                announced,
                &tree,
                "--",
            ];
            checkout.query(&arguments, "")
        };
        let listing = differences("--ita-visible-in-index")?;
        self.staged = raw_diff(&listing);
        if EMPTY_BLOBS.iter().any(|id| listing.contains(id)) {
            let real = raw_diff(&differences("--ita-invisible-in-index")?);
            for (path, (_, entry)) in &mut self.staged {
                if entry.is_some() && real.get(path).is_none_or(|(_, entry)| entry.is_none()) {
                    *entry = Some(INTENDED.to_owned());
                }
            }
        }
        if listing.contains(" U\0") {
            let unmerged = checkout.query(&["ls-files", "--unmerged", "-z"], "")?;
            for (path, entries) in index_entries(&unmerged) {
                self.staged.entry(path.to_owned()).or_default().1 = Some(entries);
            }
        }
        Ok(())
    }
}

/// Each entry's commit and message, the oldest first.
pub(super) fn stash(checkout: &Checkout) -> Result<Vec<(String, String)>, GitError> {
    let arguments = [
        "log",
        "--walk-reflogs",
        "--no-show-signature",
        "--format=%H %gs",
        "--ignore-missing",
        STASH,
        "--",
    ];
    let log = checkout.query(&arguments, "")?;
    let entries = log.lines().rev().filter_map(|line| line.split_once(' '));
    Ok(entries
        .map(|(id, message)| (id.to_owned(), message.to_owned()))
        .collect())
}

/// What stands for a commit's files in a diff, also before the first commit.
pub(super) fn tree_of(checkout: &Checkout, commit: Option<&str>) -> Result<String, GitError> {
    match commit {
        Some(commit) => Ok(commit.to_owned()),
        None => Ok(checkout
            .query(&["hash-object", "-t", "tree", "--stdin"], "")?
            .trim()
            .to_owned()),
    }
}

/// Reads what `diff-index` or `diff-tree` prints with `-z`.
pub(super) fn raw_diff(listing: &str) -> BTreeMap<String, Sides> {
    let entry = |mode: &str, id: &str| (mode != "000000").then(|| format!("{mode} {id} 0"));
    let fields = Vec::from_iter(listing.split('\0'));
    let sides = |[head, path]: &[&str; 2]| {
        let [old_mode, new_mode, old, new, _] =
            Vec::from_iter(head.strip_prefix(':')?.split(' '))[..]
        else {
            return None;
        };
        Some((
            (*path).to_owned(),
            (entry(old_mode, old), entry(new_mode, new)),
        ))
    };
    fields.as_chunks().0.iter().filter_map(sides).collect()
}

/// Reads what `ls-files --stage` prints with `-z`.
pub(super) fn index_entries(listing: &str) -> BTreeMap<&str, String> {
    let mut files: BTreeMap<&str, String> = BTreeMap::new();
    for (entry, path) in listing.split('\0').filter_map(|line| line.split_once('\t')) {
        let entries = files.entry(path).or_default();
        entries.extend((!entries.is_empty()).then_some('\n'));
        entries.push_str(entry);
    }
    files
}

pub(super) fn is_id(word: &str) -> bool {
    matches!(word.len(), 40 | 64) && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// What `lstat` says of the places that hold git's state. While it stays the same, git need not be asked.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Fingerprint(Vec<(PathBuf, Stamp)>);

impl Fingerprint {
    /// None if something was written so recently that a second write could leave the same stamps.
    pub fn of(repository: &Repository) -> Option<Self> {
        let Repository {
            private, common, ..
        } = repository;
        let mut pending = repository.state_files();
        pending.extend(MARKERS.iter().chain(&PROGRESS).map(|it| private.join(it)));
        let (mut stamps, time) = (Vec::new(), now());
        while let Some(path) = pending.pop() {
            let Ok(found) = path.symlink_metadata() else {
                continue;
            };
            // Git replaces a reference by a rename, which the stamp of its folder shows.
            let is_of_references = path.starts_with(common.join("refs"));
            let inside = fs::read_dir(&path).into_iter().flatten().flatten();
            let inside = inside.filter(|entry| {
                !is_of_references || entry.file_type().is_ok_and(|kind| kind.is_dir())
            });
            pending.extend(inside.filter(|_| found.is_dir()).map(|entry| entry.path()));
            let stamp = disk::full_stamp(&found);
            if disk::is_recent(stamp, time) {
                return None;
            }
            stamps.push((path, stamp));
        }
        Some(Self(stamps))
    }
}

/// The keys of JSON are strings, and items are not.
mod pairs {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::Items;

    pub fn serialize<S: Serializer>(items: &Items, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(items)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Items, D::Error> {
        Vec::deserialize(deserializer).map(Items::from_iter)
    }
}

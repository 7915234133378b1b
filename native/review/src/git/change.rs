//! What a call has moved in a repository.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use countersign_paths::git::{GitError, Repository};
use countersign_store::{GitChange, GitItem, GitMove, GitStep, path_of};

use super::{
    Checkout, GitState, bytes,
    state::{BRANCHES, REMOTES, STASH, raw_diff, tree_of},
};

/// The most commits of one call that are remembered: the oldest are the first to be pushed.
const MOST_MADE: usize = 1000;
/// Of more references of remotes than this that moved at once, all but the call's own tips count as fetched.
const MOST_ASKED: usize = 8;

/// None if nothing has moved that an undo could take back.
pub(crate) fn difference(
    checkout: &Checkout,
    before: &GitState,
    after: &GitState,
) -> Result<Option<GitChange>, GitError> {
    let always = [GitItem::Head, GitItem::Commit];
    let items: BTreeSet<_> =
        (before.items.keys().chain(after.items.keys()).chain(&always)).collect();
    let mut moves = Vec::new();
    for item in items {
        let (old, new) = (before.items.get(item), after.items.get(item));
        let counts = match item {
            GitItem::Head | GitItem::Commit => true,
            GitItem::Ref(name) if name.starts_with(REMOTES) => false,
            GitItem::Ref(name)
                if before.elsewhere.contains(name) || after.elsewhere.contains(name) =>
            {
                false
            }
            GitItem::Stash(_) => old.is_some() != new.is_some(),
            _ => old != new,
        };
        moves.extend(counts.then(|| GitMove {
            item: item.clone(),
            before: old.cloned(),
            after: new.cloned(),
        }));
    }
    moves.extend(index_moves(checkout, before, after)?);
    if !has_moved(&moves) {
        return Ok(None);
    }
    let made = made(checkout, before, after, &moves)?;
    Ok(Some(GitChange {
        replaced: replaced(checkout, &moves, &made)?,
        made,
        moves,
        objects: None,
    }))
}

fn has_moved(moves: &[GitMove]) -> bool {
    moves.iter().any(|one| one.before != one.after)
}

fn index_moves(
    checkout: &Checkout,
    before: &GitState,
    after: &GitState,
) -> Result<Vec<GitMove>, GitError> {
    let committed = raw_diff(&commit_diff(checkout, before.commit(), after.commit())?);
    let paths: BTreeSet<_> = (committed
        .keys()
        .chain(before.staged.keys())
        .chain(after.staged.keys()))
    .collect();
    let moved = |path: &String| {
        let (old, new) = (before.staged.get(path), after.staged.get(path));
        let unmoved = || old.or(new).map(|(entry, _)| (entry.clone(), entry.clone()));
        let (in_old_commit, in_new_commit) = committed.get(path).cloned().or_else(unmoved)?;
        let before = old.map_or(in_old_commit, |(_, entry)| entry.clone());
        let after = new.map_or(in_new_commit, |(_, entry)| entry.clone());
        (before != after).then(|| GitMove {
            item: GitItem::Index(path.clone()),
            before,
            after,
        })
    };
    Ok(paths.into_iter().filter_map(moved).collect())
}

fn commit_diff(
    checkout: &Checkout,
    one: Option<&str>,
    other: Option<&str>,
) -> Result<String, GitError> {
    if one == other {
        return Ok(String::new());
    }
    let (one, other) = (tree_of(checkout, one)?, tree_of(checkout, other)?);
    checkout.run(
        &[
            "diff-tree",
            "-r",
            "-z",
            "--ignore-submodules=none",
            &one,
            &other,
            "--",
        ],
        "",
    )
}

/// The files that differ between the commits that were checked out before and after. If git has lost one
/// of those, the files whose entries in the index moved.
pub(crate) fn changed_files(checkout: &Checkout, change: &GitChange) -> BTreeSet<PathBuf> {
    let mut commits = change
        .moves
        .iter()
        .filter(|one| one.item == GitItem::Commit);
    let diff = commits
        .next()
        .map(|one| commit_diff(checkout, one.before.as_deref(), one.after.as_deref()));
    match diff {
        Some(Ok(diff)) => raw_diff(&diff)
            .keys()
            .map(|name| checkout.path(name))
            .collect(),
        _ => (change.moves.iter())
            .filter_map(|one| match &one.item {
                GitItem::Index(name) => Some(checkout.path(name)),
                _ => None,
            })
            .collect(),
    }
}

/// The commits that are new, and did not come from a remote.
fn made(
    checkout: &Checkout,
    before: &GitState,
    after: &GitState,
    moves: &[GitMove],
) -> Result<Vec<String>, GitError> {
    let is_tip = |one: &&GitMove| match &one.item {
        GitItem::Ref(name) => name.starts_with(BRANCHES),
        item => *item == GitItem::Commit,
    };
    let moved = moves
        .iter()
        .filter(is_tip)
        .filter(|one| one.before != one.after);
    let tips: BTreeSet<_> = moved.filter_map(|one| one.after.as_ref()).collect();
    if tips.is_empty() {
        return Ok(Vec::new());
    }
    let mut revisions: String = tips.iter().map(|id| format!("{id}\n")).collect();
    for (item, id) in &before.items {
        if matches!(item, GitItem::Ref(_) | GitItem::Commit) {
            revisions.push_str(&format!("^{id}\n"));
        }
    }
    let remotes = after.items.iter().filter_map(|(item, id)| match item {
        GitItem::Ref(name) if name.starts_with(REMOTES) => {
            (before.items.get(item) != Some(id)).then_some((name, id))
        }
        _ => None,
    });
    let (remotes, mut pushed) = (Vec::from_iter(remotes), None);
    for (name, id) in &remotes {
        if (remotes.len() > MOST_ASKED && !tips.contains(id)) || was_fetched(checkout, name) {
            revisions.push_str(&format!("^{id}\n"));
        } else if tips.contains(id) {
            pushed = Some((*id).clone());
        }
    }
    let listing = checkout.run(&["rev-list", "--ignore-missing", "--stdin"], &revisions)?;
    let mut made = Vec::from_iter(listing.lines().map(str::to_owned));
    made.drain(..made.len().saturating_sub(MOST_MADE));
    // A branch that was brought forward to an earlier commit, and pushed, stays there too.
    if made.is_empty() {
        made.extend(pushed);
    }
    Ok(made)
}

/// What the branches that end in new commits no longer hold.
fn replaced(
    checkout: &Checkout,
    moves: &[GitMove],
    made: &[String],
) -> Result<Vec<String>, GitError> {
    let range = |one: &GitMove| {
        let (old, new) = one.before.as_ref().zip(one.after.as_ref())?;
        let is_branch = matches!(&one.item, GitItem::Ref(name) if name.starts_with(BRANCHES));
        (is_branch && made.contains(new)).then(|| format!("{old}\n^{new}\n"))
    };
    let revisions: String = moves.iter().filter_map(range).collect();
    if revisions.is_empty() {
        return Ok(Vec::new());
    }
    let listing = checkout.run(&["rev-list", "--ignore-missing", "--stdin"], &revisions)?;
    Ok(listing.lines().take(MOST_MADE).map(str::to_owned).collect())
}

/// Without a log of the reference, it may have been pushed.
fn was_fetched(checkout: &Checkout, name: &str) -> bool {
    let arguments = [
        "log",
        "--walk-reflogs",
        "--no-show-signature",
        "-1",
        "--format=%gs",
        name,
        "--",
    ];
    let subject = checkout.run(&arguments, "").unwrap_or_default();
    !subject.trim().is_empty() && !subject.starts_with("update by push")
}

/// What is left of `change` once the steps that others recorded meanwhile are taken out.
pub(crate) fn without_foreign<'a>(
    mut change: GitChange,
    foreign: impl Iterator<Item = &'a GitStep>,
) -> Option<GitChange> {
    for theirs in foreign.map(|step| &step.change) {
        change.made.retain(|id| !theirs.made.contains(id));
        change.replaced.retain(|id| !theirs.replaced.contains(id));
        let moved = theirs.moves.iter().filter(|one| one.before != one.after);
        let moved: BTreeMap<_, _> = moved.map(|one| (&one.item, &one.after)).collect();
        for ours in &mut change.moves {
            if let Some(after) = moved.get(&ours.item) {
                ours.before.clone_from(after);
            }
        }
    }
    trimmed(change)
}

/// What is left of `change` for a command that wrote only these of git's files.
pub(crate) fn own_moves(
    mut change: GitChange,
    repository: &Repository,
    written: &BTreeSet<PathBuf>,
) -> Option<GitChange> {
    let Repository {
        private, common, ..
    } = repository;
    let wrote = |folder: &Path, name: &str| {
        let path = folder.join(path_of(&bytes(name)));
        let mut lock = path.clone().into_os_string();
        lock.push(".lock");
        written.contains(Path::new(&lock))
            || written
                .range(path.clone()..)
                .next()
                .is_some_and(|next| next.starts_with(path))
    };
    let wrote_reference = |folder, name: &str| wrote(folder, name) || wrote(folder, "reftable");
    let is_own = |item: &GitItem| match item {
        GitItem::Head | GitItem::Commit => wrote_reference(private, "HEAD"),
        GitItem::Ref(name) if name.starts_with("refs/") => wrote_reference(common, name),
        GitItem::Ref(name) => wrote_reference(private, name),
        GitItem::Stash(_) => wrote_reference(common, STASH),
        GitItem::Upstream(_) => wrote(common, "config"),
        GitItem::Index(_) => wrote(private, "index"),
        GitItem::Progress(name) => {
            wrote(private, name)
                || name
                    .split_once('/')
                    .is_some_and(|(folder, _)| wrote(private, folder))
        }
    };
    let is_of_head = |one: &GitMove| matches!(one.item, GitItem::Head | GitItem::Commit);
    // Even `git status` writes the index, so what somebody else staged and committed would count.
    let another_moved_head = (change.moves.iter())
        .any(|one| is_of_head(one) && one.before != one.after && !is_own(&one.item));
    for one in &mut change.moves {
        if !is_own(&one.item) || (another_moved_head && matches!(one.item, GitItem::Index(_))) {
            one.before.clone_from(&one.after);
        }
    }
    if another_moved_head {
        change.made.clear();
    }
    trimmed(change)
}

fn trimmed(mut change: GitChange) -> Option<GitChange> {
    let counts = |one: &GitMove| {
        one.before != one.after || matches!(one.item, GitItem::Head | GitItem::Commit)
    };
    change.moves.retain(counts);
    has_moved(&change.moves).then_some(change)
}

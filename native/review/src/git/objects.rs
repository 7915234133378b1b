//! The commits and blobs that only the log refers to. Git may collect them, so they have a copy.

use std::collections::BTreeSet;

use countersign_paths::git::GitError;
use countersign_store::{Content, GitItem, GitMove};

use super::{Checkout, PATIENCE, state::is_id};
use crate::checkpoint::Context;

const SUBMODULE: &str = "160000";

/// The objects that a value names.
fn named<'a>(item: &'a GitItem, value: Option<&'a String>) -> Vec<&'a str> {
    let Some(value) = value else {
        return Vec::new();
    };
    match item {
        GitItem::Commit | GitItem::Ref(_) => vec![value],
        GitItem::Stash(id) => vec![id],
        GitItem::Index(_) => (value.lines())
            .filter(|entry| !entry.starts_with(SUBMODULE))
            .filter_map(|entry| entry.split(' ').nth(1))
            .collect(),
        GitItem::Progress(name) if name.starts_with("MERGE_") || name.ends_with("autostash") => {
            value.lines().filter(|line| is_id(line)).collect()
        }
        _ => Vec::new(),
    }
}

fn lines<'a>(ids: impl IntoIterator<Item = &'a str>) -> String {
    ids.into_iter().map(|id| format!("{id}\n")).collect()
}

/// Keeps a pack of what the `before` of these moves needs and git will no longer refer to. Gives its hash.
pub(crate) fn keep_objects(
    context: &Context,
    checkout: &Checkout,
    moves: &[GitMove],
) -> Option<String> {
    let pack = pack(checkout, moves)
        .inspect_err(|error| tracing::warn!(%error, "git's earlier objects have no copy"))
        .ok()?;
    // A pack's header ends with the number of its objects.
    pack.get(8..12).filter(|count| *count != [0; 4])?;
    match context.copy_store.keep_bytes(&pack) {
        Ok(Content::Kept(hash)) => Some(hash),
        _ => None,
    }
}

fn pack(checkout: &Checkout, moves: &[GitMove]) -> Result<Vec<u8>, GitError> {
    let moved = || moves.iter().filter(|one| one.before != one.after);
    let dropped: BTreeSet<_> = moved()
        .flat_map(|one| named(&one.item, one.before.as_ref()))
        .collect();
    if dropped.is_empty() {
        return Ok(Vec::new());
    }
    // The references that stay keep what they reach. Those that move are named by where they go.
    let moving: BTreeSet<_> = moved().map(|one| &one.item).collect();
    let listing = checkout.query(
        &[
            "for-each-ref",
            "--format=%(objectname) %(refname)",
            "refs/heads",
            "refs/tags",
        ],
        "",
    )?;
    let references = listing.lines().filter_map(|line| line.split_once(' '));
    let staying =
        references.filter(|(_, name)| !moving.contains(&GitItem::Ref((*name).to_owned())));
    let tips = moves
        .iter()
        .filter(|one| matches!(one.item, GitItem::Commit | GitItem::Ref(_)));
    let reached = staying
        .map(|(id, _)| id)
        .chain(tips.filter_map(|one| one.after.as_deref()));
    let reached: String = reached.map(|id| format!("^{id}\n")).collect();
    // After a switch of branches, the index's earlier blobs are all in the earlier commit.
    let committed = match moves.iter().find(|one| one.item == GitItem::Commit) {
        Some(GitMove {
            before: Some(commit),
            ..
        }) if moving.iter().any(|item| matches!(item, GitItem::Index(_))) => {
            checkout.run(&["ls-tree", "-r", "-z", commit], "")?
        }
        _ => String::new(),
    };
    let committed: BTreeSet<_> = committed
        .split('\0')
        .filter_map(|entry| entry.split([' ', '\t']).nth(2))
        .collect();
    let wanted = lines(dropped.difference(&committed).copied()) + &reached;
    let objects = checkout.run(
        &[
            "rev-list",
            "--objects",
            "--no-object-names",
            "--ignore-missing",
            "--missing=allow-any",
            "--stdin",
        ],
        &wanted,
    )?;
    if objects.is_empty() {
        return Ok(Vec::new());
    }
    let git = checkout.git().patience(PATIENCE);
    git.run(&["pack-objects", "--stdout", "--quiet"], objects.as_bytes())
}

/// Sees to it that git has all that the `after` of these moves needs, from the packs of the log if it has
/// collected some. Unless it may `write`, it only says whether there is hope of that.
pub(super) fn provide(
    context: &Context,
    checkout: &Checkout,
    moves: &[GitMove],
    write: bool,
) -> bool {
    let needed = lines(
        moves
            .iter()
            .flat_map(|one| named(&one.item, one.after.as_ref())),
    );
    let check = [
        "rev-list",
        "--objects",
        "--quiet",
        "--missing=allow-promisor",
        "--stdin",
        "--not",
        "--all",
    ];
    // A newer git passes over a missing tip in that check.
    let has_tips = || {
        let found = checkout.run(&["cat-file", "--batch-check=%(objectname)"], &needed);
        found.is_ok_and(|found| found.lines().all(is_id))
    };
    let is_whole = || needed.is_empty() || (has_tips() && checkout.run(&check, &needed).is_ok());
    if is_whole() {
        return true;
    }
    let steps = context
        .store
        .git_steps_since(&checkout.repository.tree, 0)
        .unwrap_or_default();
    let packs = steps
        .iter()
        .rev()
        .filter_map(|(step, _)| step.change.objects.as_ref());
    let mut packs = packs.filter_map(|hash| context.copy_store.read(hash).ok());
    let unpack = |pack: Vec<u8>| {
        let git = checkout.git().patience(PATIENCE);
        git.run(&["unpack-objects", "-q"], &pack).is_ok() && is_whole()
    };
    if write {
        packs.any(unpack)
    } else {
        packs.next().is_some()
    }
}

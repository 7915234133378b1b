//! What moving git's state amounts to, for people.

use countersign_store::{Direction, GitChange, GitItem, GitMove};

use super::{
    GitState, readable,
    state::{BRANCHES, TAGS},
};

const MOST_DEEDS: usize = 6;

pub(super) fn short(id: &str) -> &str {
    id.get(..7).unwrap_or(id)
}

/// "the branch main", or "the tag v1".
pub(super) fn reference(name: &str) -> Option<String> {
    let branch = name.strip_prefix(BRANCHES).map(|name| ("branch", name));
    let (kind, name) = branch.or(name.strip_prefix(TAGS).map(|name| ("tag", name)))?;
    Some(format!("the {kind} {}", readable(name)))
}

/// "the commit 3f9c2ab", or "3 commits".
pub(super) fn commits(ids: &[&String]) -> String {
    match ids {
        [id] => format!("the commit {}", short(id)),
        _ => format!("{} commits", ids.len()),
    }
}

/// What becomes of the commits that these changes made. One that a later change amended counts no more.
fn of_commits(changes: &[&GitChange], direction: Direction) -> Vec<String> {
    let made = Vec::from_iter(changes.iter().flat_map(|change| &change.made));
    let replaced = Vec::from_iter(changes.iter().flat_map(|change| &change.replaced));
    let new = Vec::from_iter(made.iter().copied().filter(|id| !replaced.contains(id)));
    let old = Vec::from_iter(replaced.iter().copied().filter(|id| !made.contains(id)));
    if new.is_empty() {
        return Vec::new();
    }
    let earlier = match old[..] {
        [] => None,
        [id] => Some(format!("the earlier commit {}", short(id))),
        _ => Some(format!("{} earlier commits", old.len())),
    };
    let new = commits(&new);
    match (direction, earlier) {
        (Direction::Undo, None) => vec![format!("take back {new}")],
        (Direction::Undo, Some(old)) => vec![format!("take back {new}"), format!("restore {old}")],
        (Direction::Redo, None) => vec![format!("bring back {new}")],
        (Direction::Redo, Some(old)) => vec![format!("bring back {new} in place of {old}")],
    }
}

/// Each such as "switch to the branch main", for `moves` that take `changes` in `direction`.
pub(super) fn deeds(
    moves: &[GitMove],
    changes: &[&GitChange],
    direction: Direction,
) -> Vec<String> {
    let made = Vec::from_iter(changes.iter().flat_map(|change| &change.made));
    let is_made = |id: &Option<String>| id.as_ref().is_some_and(|id| made.contains(&id));
    let moved = || moves.iter().filter(|one| one.before != one.after);
    let is_detached = moves
        .iter()
        .any(|one| one.item == GitItem::Head && one.after.is_none());
    let deed = |GitMove {
                    item,
                    before,
                    after,
                }: &GitMove| {
        if let GitItem::Progress(name) | GitItem::Ref(name) = item
            && let Some(work) = unfinished(name)
        {
            let verb = if after.is_some() { "return to" } else { "end" };
            return Some(format!("{verb} the unfinished {work}"));
        }
        Some(match (item, before, after) {
            (GitItem::Head, _, Some(branch)) => format!("switch to {}", reference(branch)?),
            (GitItem::Commit, _, Some(id)) if is_detached => {
                format!("check out the commit {}", short(id))
            }
            (GitItem::Ref(name), _, None) => format!("delete {}", reference(name)?),
            (GitItem::Ref(name), None, _) => format!("bring back {}", reference(name)?),
            (GitItem::Ref(name), _, Some(id)) if !is_made(before) && !is_made(after) => {
                format!("move {} to {}", reference(name)?, short(id))
            }
            (GitItem::Stash(_), Some(entry), None) => {
                format!("remove the stash “{}”", message(entry))
            }
            (GitItem::Stash(_), None, Some(entry)) => {
                format!("bring back the stash “{}”", message(entry))
            }
            _ => return None,
        })
    };
    // A branch is there before it is switched to.
    let (arriving, others): (Vec<_>, Vec<_>) =
        moved().partition(|one| matches!(one.item, GitItem::Ref(_)) && one.before.is_none());
    let mut deeds = of_commits(changes, direction);
    deeds.extend(arriving.into_iter().chain(others).filter_map(deed));
    deeds.dedup();
    if deeds.is_empty() && moved().any(|one| matches!(one.item, GitItem::Index(_))) {
        deeds.push("restore the staging area".to_owned());
    }
    if deeds.is_empty() && moved().next().is_some() {
        deeds.push("restore git's state".to_owned());
    }
    if deeds.len() > MOST_DEEDS {
        let more = deeds.split_off(MOST_DEEDS - 1).len();
        deeds.push(format!("make {more} more changes in git"));
    }
    deeds
}

/// What an undo does right after the change.
pub(crate) fn deeds_of_undo(change: &GitChange) -> Vec<String> {
    let back = |one: &GitMove| GitMove {
        item: one.item.clone(),
        before: one.after.clone(),
        after: one.before.clone(),
    };
    deeds(
        &Vec::from_iter(change.moves.iter().map(back)),
        &[change],
        Direction::Undo,
    )
}

/// A sentence for each branch that got or lost a worktree of its own, which no undo takes back.
pub(crate) fn of_worktrees<'a>(
    before: &'a GitState,
    after: &'a GitState,
) -> impl Iterator<Item = String> + 'a {
    let names = before.elsewhere.symmetric_difference(&after.elsewhere);
    names.filter_map(|name| {
        let branch = reference(name)?;
        Some(match after.elsewhere.contains(name) {
            true => format!("Git keeps {branch}, and its record of that branch's worktree."),
            false => format!("Git no longer knows a worktree of {branch}."),
        })
    })
}

pub(super) fn message(entry: &str) -> String {
    readable(entry.split_once(' ').map_or(entry, |(_, message)| message))
}

/// What is under way while git has this marker or file.
pub(super) fn unfinished(name: &str) -> Option<&'static str> {
    match name {
        "MERGE_HEAD" => Some("merge"),
        "CHERRY_PICK_HEAD" => Some("cherry-pick"),
        "REVERT_HEAD" => Some("revert"),
        "rebase-merge/head-name" | "rebase-apply/next" => Some("rebase"),
        _ => None,
    }
}

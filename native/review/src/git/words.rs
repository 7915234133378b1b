//! What moving git's state amounts to, for people.

use countersign_store::{GitChange, GitItem, GitMove};

use super::{
    readable,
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

/// Each such as "switch to the branch main". `lead` says what happens to the commits that the calls made.
pub(super) fn deeds(moves: &[GitMove], lead: &str, made: &[&String]) -> Vec<String> {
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
    let mut deeds = Vec::from_iter((!made.is_empty()).then(|| format!("{lead} {}", commits(made))));
    deeds.extend(moved().filter_map(deed));
    deeds.dedup();
    if deeds.is_empty() && moved().any(|one| matches!(one.item, GitItem::Index(_))) {
        deeds.push("restore what was staged".to_owned());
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
        "take back",
        &Vec::from_iter(&change.made),
    )
}

fn message(entry: &str) -> String {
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

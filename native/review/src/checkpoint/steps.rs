//! From the nodes that a checkpoint replaces to the steps of a command.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ffi::OsStr,
    fs::Metadata,
    path::{Path, PathBuf},
};

use countersign_store::{Node, State, Step, timestamp};

use super::{journal::Writers, moves::pairs, tree::CheckpointTerms, walk::Difference};
use crate::disk::{self, FINE_TICK};

pub(super) struct Update {
    pub difference: Difference,
    pub old: Option<Node>,
    pub new: Option<Node>,
}

impl Update {
    fn step(&self, seen: i64) -> Step {
        let state = |node: &Option<Node>| {
            node.as_ref()
                .map_or(State::Absent, |node| node.state.clone())
        };
        Step {
            ignored: self.difference.ignored,
            ..Step::new(
                self.difference.path.clone(),
                state(&self.old),
                state(&self.new),
                seen,
            )
        }
    }

    /// Something that has no node of its content is gone, and no tool would make it again.
    fn loses_uncovered(&self) -> bool {
        let is_loss = |old: &Node| disk::is_file_or_folder(old.stamp) && !old.rebuilt;
        self.new.is_none()
            && self.old.as_ref().is_some_and(is_loss)
            && !self.difference.path.ends_with(disk::STAGED)
    }

    /// The file is as it was, and has only got the copy that it lacked.
    fn only_gains_copy(&self) -> bool {
        let nodes = self.old.as_ref().zip(self.new.as_ref());
        nodes.is_some_and(|(old, new)| old.stamp == new.stamp && !old.state.is_restorable())
    }
}

/// The steps that belong to some command, by the time at which its bracket began.
pub(super) fn steps(
    updates: &[Update],
    terms: &CheckpointTerms,
    writers: &Writers,
    seen: i64,
) -> Vec<(i64, Vec<Step>)> {
    if !terms.has_commands() {
        return Vec::new();
    }
    let kept_inodes: HashSet<_> = updates
        .iter()
        .filter_map(|update| update.old.as_ref())
        .filter(|node| node.state.is_restorable())
        .map(|node| node.stamp.inode)
        .collect();
    let mut partners = uncopied_moves(updates);
    let mut steps: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for update in updates {
        let mut step = update.step(seen);
        step.partner = partners.remove(&step.path);
        let counts =
            !update.difference.silent || step.partner.is_some() || update.loses_uncovered();
        if !counts
            || step.before == step.after
            || update.only_gains_copy()
            || is_claimed(terms, &step)
        {
            continue;
        }
        let found = update.difference.found.as_ref();
        let writer = writers
            .of_found(&step.path, found)
            .and_then(|serial| terms.journals.get(&serial));
        let Some(began) = writer.copied().or(terms.owner) else {
            continue;
        };
        if step.before == State::Absent
            && step.partner.is_none()
            && found.is_some_and(|found| moved_in(found, began, &kept_inodes))
        {
            step.before = State::Uncovered;
        }
        steps.entry(began).or_default().push(step);
    }
    steps.into_iter().collect()
}

/// A claim on a file extends to the folders made for it.
fn is_claimed(terms: &CheckpointTerms, step: &Step) -> bool {
    let is_new_folder = step.before == State::Absent && step.after.is_folder();
    let next = terms.claimed.range(step.path.clone()..).next();
    terms.claims(&step.path)
        || (is_new_folder && next.is_some_and(|claim| claim.starts_with(&step.path)))
}

/// What has no copy is known again by its stamp, and so can still be moved back.
fn uncopied_moves(updates: &[Update]) -> HashMap<PathBuf, PathBuf> {
    type Identity<'a> = (u64, u64, i64, Option<&'a OsStr>);
    fn identify<'a>(
        path: &'a Path,
        node: &Option<Node>,
        other: &Option<Node>,
    ) -> Option<(Identity<'a>, &'a Path)> {
        let node = node
            .as_ref()
            .filter(|node| other.is_none() && !node.state.is_restorable())?;
        // A folder's stamp is its inode alone, which a new folder may have got from a deleted one.
        let name = path.file_name().filter(|_| node.state == State::Uncovered);
        let identity = (node.stamp.inode, node.stamp.size, node.stamp.modified, name);
        disk::is_file_or_folder(node.stamp).then_some((identity, path))
    }
    pairs(
        updates
            .iter()
            .filter_map(|one| identify(&one.difference.path, &one.old, &one.new)),
        updates
            .iter()
            .filter_map(|one| identify(&one.difference.path, &one.new, &one.old)),
    )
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

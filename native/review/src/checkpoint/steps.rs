//! From the nodes that a checkpoint replaces to the steps of a command.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ffi::OsStr,
    fs::Metadata,
    mem,
    path::{Path, PathBuf},
};

use countersign_paths::copies::is_regenerated;
use countersign_store::{Node, State, Step, timestamp};

use super::{
    moves::pairs,
    tree::{FINE_TICK, Occasion},
    walk::Difference,
};
use crate::disk;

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
    fn loses_uncovered(&self, root: &Path) -> bool {
        let path = &self.difference.path;
        self.new.is_none()
            && self
                .old
                .as_ref()
                .is_some_and(|old| disk::is_file_or_folder(old.stamp))
            && !path.ends_with(disk::STAGED)
            && path
                .strip_prefix(root)
                .is_ok_and(|relative| !is_regenerated(relative))
    }
}

/// The steps that belong to the occasion's owner.
pub(super) fn steps(root: &Path, updates: &[Update], occasion: &Occasion, seen: i64) -> Vec<Step> {
    let Some(began) = occasion.owner else {
        return Vec::new();
    };
    let kept_inodes: HashSet<_> = updates
        .iter()
        .filter_map(|update| update.old.as_ref())
        .filter(|node| node.state.is_restorable())
        .map(|node| node.stamp.inode)
        .collect();
    let mut partners = uncopied_moves(updates);
    let mut steps = Vec::new();
    for update in updates {
        let mut step = update.step(seen);
        step.partner = partners.remove(&step.path);
        let counts =
            !update.difference.silent || step.partner.is_some() || update.loses_uncovered(root);
        if !counts || step.before == step.after || is_claimed(occasion, &step) {
            continue;
        }
        let found = update.difference.found.as_ref();
        if step.before == State::Absent
            && step.partner.is_none()
            && found.is_some_and(|found| moved_in(found, began, &kept_inodes))
        {
            step.before = State::Uncovered;
        }
        steps.push(step);
    }
    steps
}

/// A claim on a file extends to the folders made for it.
fn is_claimed(occasion: &Occasion, step: &Step) -> bool {
    let is_new_folder = step.before == State::Absent && step.after.is_folder();
    let next = occasion.claimed.range(step.path.clone()..).next();
    occasion.claims(&step.path)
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

/// The files that were written while no command ran in the foreground, as by a server.
#[derive(Default)]
pub(super) struct Stirring {
    /// Since the last command began, each with whether git ignores it.
    recent: HashMap<PathBuf, bool>,
    /// Before that command.
    earlier: HashMap<PathBuf, bool>,
}

impl Stirring {
    pub fn note(&mut self, updates: &[Update], occasion: &Occasion) {
        for Update {
            difference,
            old,
            new,
        } in updates
        {
            let (old, new) = (
                old.as_ref().map(|node| &node.state),
                new.as_ref().map(|node| &node.state),
            );
            if matches!(new, Some(State::File { .. }))
                && old != new
                && !difference.silent
                && !occasion.claims(&difference.path)
            {
                self.recent
                    .insert(difference.path.clone(), difference.ignored);
            }
        }
    }

    /// Those that may well be written again during the command that begins. Beside a background command
    /// one write is enough for that; otherwise it takes an ignored file that was written twice in a row.
    pub fn restless(
        &mut self,
        has_background: bool,
        explained: &BTreeSet<PathBuf>,
    ) -> BTreeSet<PathBuf> {
        self.recent.retain(|path, _| !explained.contains(path));
        let restless = self
            .recent
            .iter()
            .filter(|(path, ignored)| {
                has_background || (**ignored && self.earlier.contains_key(*path))
            })
            .map(|(path, _)| path.clone())
            .collect();
        self.earlier = mem::take(&mut self.recent);
        restless
    }
}

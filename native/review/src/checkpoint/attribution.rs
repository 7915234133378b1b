//! Whose work the steps are that a command's bracket has seen.
//!
//! A checkpoint sees what changed, not who changed it. What another conversation has on record is
//! taken out. What somebody else may just as well have written is set apart, unless the command names it.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use countersign_paths::copies::is_regenerated;
use countersign_store::{ForeignStep, State, Step, timestamp};

use super::{
    running::{Names, Running, Work},
    tree::FINE_TICK,
    walk::Index,
};

/// The most folders without copies that are named for one command.
const MOST_FOLDERS: usize = 5;

/// What is known of a command as it ends.
pub(super) struct Evidence<'a> {
    pub conversation: &'a str,
    pub root: &'a Path,
    pub began: i64,
    pub names: &'a Names,
    /// Files that something else was writing as the command began.
    pub restless: &'a BTreeSet<PathBuf>,
    pub running: &'a [Running],
    pub index: &'a Index,
}

impl Evidence<'_> {
    /// `steps` are in the order of their paths, and of time within one path.
    pub fn without_foreign(&self, steps: Vec<Step>, foreign: &[ForeignStep]) -> Vec<Step> {
        let mut by_path: HashMap<&Path, Vec<&ForeignStep>> = HashMap::new();
        for theirs in foreign {
            if theirs.attributed || !self.is_named(&theirs.step.path) {
                by_path.entry(&theirs.step.path).or_default().push(theirs);
            }
        }
        let mut own = Vec::new();
        for step in steps {
            let Some(theirs) = by_path.get_mut(step.path.as_path()) else {
                own.push(step);
                continue;
            };
            let is_within = |theirs: &&ForeignStep| {
                theirs.step.seen <= step.seen || theirs.step.after == step.after
            };
            let within = theirs
                .iter()
                .rposition(is_within)
                .map_or(0, |last| last + 1);
            let within: Vec<_> = theirs.drain(..within).collect();
            own.extend(self.around(step, &within));
        }
        own
    }

    /// The parts of `step` before, between and after the foreign ones.
    fn around(&self, step: Step, foreign: &[&ForeignStep]) -> Vec<Step> {
        let started_from = foreign
            .iter()
            .rposition(|theirs| theirs.step.after == step.before);
        let foreign = foreign
            .get(started_from.map_or(0, |last| last + 1)..)
            .unwrap_or_default();
        if foreign.is_empty() {
            return vec![step];
        }
        let mut parts = Vec::new();
        let mut rest = Step {
            partner: None,
            ..step
        };
        for theirs in foreign {
            // What a call that began earlier started from is no state that this one has seen.
            if theirs.began >= self.began {
                parts.push(Step {
                    after: theirs.step.before.clone(),
                    seen: theirs.step.seen - 1,
                    ..rest.clone()
                });
            }
            rest.before = theirs.step.after.clone();
        }
        parts.push(rest);
        // Without a copy, a state that they saw cannot be compared with one of ours.
        parts.retain(|part| {
            part.before != part.after && part.before.is_restorable() && part.after.is_restorable()
        });
        parts
    }

    /// The command's own steps, and those that nobody can be sure of.
    pub fn divide(&self, steps: Vec<Step>) -> (Vec<Step>, Vec<Step>) {
        let filled: BTreeSet<PathBuf> = steps
            .iter()
            .filter_map(|step| step.path.parent().map(Path::to_owned))
            .collect();
        let (folders, files): (Vec<_>, Vec<_>) = steps.into_iter().partition(|step| {
            crate::history::adds_or_removes_folder(step) && filled.contains(&step.path)
        });
        let (mut doubtful, mut own): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|step| self.is_doubtful(step));
        // A folder goes with its files.
        let holding: BTreeSet<PathBuf> = own
            .iter()
            .flat_map(|step| step.path.ancestors().skip(1))
            .filter(|folder| filled.contains(*folder))
            .map(Path::to_owned)
            .collect();
        for folder in folders {
            if holding.contains(&folder.path) {
                own.push(folder);
            } else {
                doubtful.push(folder);
            }
        }
        (own, doubtful)
    }

    /// The folders without copies that the command names, or whose entries changed. Paths start at the root.
    pub fn unseen_work(&self, steps: &[Step]) -> BTreeSet<PathBuf> {
        let concerned = |folder: PathBuf| {
            let relative = folder.strip_prefix(self.root).ok()?;
            if relative.ends_with(".git") || is_regenerated(relative) {
                return None;
            }
            let modified = folder.metadata().and_then(|found| found.modified());
            let is_touched = self.names.has_file(&folder)
                || modified.is_ok_and(|time| timestamp(time) >= self.began - FINE_TICK);
            (is_touched && steps.iter().all(|step| step.path != folder))
                .then(|| relative.to_owned())
        };
        let folders = self.index.uncovered_folders();
        folders.filter_map(concerned).take(MOST_FOLDERS).collect()
    }

    fn is_doubtful(&self, step: &Step) -> bool {
        let is_contested = |call: &Running| {
            let is_foreign = call.conversation != self.conversation;
            match &call.work {
                Work::FileTool(file) => is_foreign && step.path == *file,
                _ if !step.path.starts_with(&call.root) || self.is_named(&step.path) => false,
                Work::Command(_) => is_foreign && !self.was_written_before(step, call.began),
                Work::Background(names) => {
                    step.before == State::Absent && names.has_file(&step.path)
                }
            }
        };
        let is_restless = step.after != State::Absent && self.restless.contains(&step.path);
        (is_restless && !self.is_named(&step.path)) || self.running.iter().any(is_contested)
    }

    fn was_written_before(&self, step: &Step, time: i64) -> bool {
        let node = self
            .index
            .get(&step.path)
            .filter(|node| !node.state.is_folder());
        step.seen < time || node.is_some_and(|node| node.stamp.changed < time - FINE_TICK)
    }

    fn is_named(&self, path: &Path) -> bool {
        path.strip_prefix(self.root)
            .is_ok_and(|relative| self.names.has_part_of(relative))
    }
}

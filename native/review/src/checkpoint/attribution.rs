//! Whose work the steps are that a command's bracket has seen.
//!
//! A checkpoint sees what changed, not who changed it. What another conversation has on record is
//! taken out. What somebody else may just as well have written is set apart. A journal leaves no such doubt.

use std::{
    cell::LazyCell,
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use countersign_paths::Project;
use countersign_store::{ForeignStep, GitItem, GitMove, GitStep, Step, Work, timestamp};

use super::{
    GitUse,
    recorder::Running,
    running::{Announced, Kind},
    walk::Index,
};
use crate::{
    disk::FINE_TICK,
    git::{self, Checkout},
};

/// The most folders without copies that are named for one command.
const MOST_FOLDERS: usize = 5;

/// What is known of a command as it ends.
pub(super) struct Evidence<'a> {
    pub project: &'a Project,
    pub conversation: &'a str,
    pub began: i64,
    pub command: &'a Running,
    pub running: &'a [Announced],
    pub index: &'a Index,
}

impl Evidence<'_> {
    /// `steps` are in the order of their paths, and of time within one path.
    pub fn without_foreign(&self, steps: Vec<Step>, foreign: &[ForeignStep]) -> Vec<Step> {
        let mut by_path: HashMap<&Path, Vec<&ForeignStep>> = HashMap::new();
        for theirs in foreign {
            if theirs.attributed || !self.is_known_write(&theirs.step.path) {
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

    /// The command's own work, and that of which nobody can be sure.
    pub fn divide(
        &self,
        Work {
            steps,
            git,
            remarks,
        }: Work,
    ) -> (Work, Work) {
        let is_own = |step: &GitStep| {
            let is_staging =
                |one: &GitMove| one.before == one.after || matches!(one.item, GitItem::Index(_));
            match self.command.terms.git {
                _ if self.command.journal.is_some() => true,
                GitUse::None => false,
                GitUse::Stages => step.change.moves.iter().all(is_staging),
                GitUse::Any => true,
            }
        };
        let (own_git, doubtful_git): (Vec<_>, Vec<_>) = git.into_iter().partition(is_own);
        // The files that a switch of branches wrote go with that switch.
        let checked_out = |git: &[GitStep]| -> BTreeSet<_> {
            let files = |step: &GitStep| {
                Some(git::changed_files(
                    &Checkout::at(self.project, &step.top)?,
                    &step.change,
                ))
            };
            git.iter().filter_map(files).flatten().collect()
        };
        let (by_own, by_doubtful) = (
            LazyCell::new(|| checked_out(&own_git)),
            checked_out(&doubtful_git),
        );
        let is_doubtful = |step: &Step| {
            (self.is_contested(step) && !by_own.contains(&step.path))
                || (by_doubtful.contains(&step.path) && !self.is_known_write(&step.path))
        };
        let filled: BTreeSet<PathBuf> = steps
            .iter()
            .filter_map(|step| step.path.parent().map(Path::to_owned))
            .collect();
        let (folders, files): (Vec<_>, Vec<_>) = steps.into_iter().partition(|step| {
            crate::history::adds_or_removes_folder(step) && filled.contains(&step.path)
        });
        let (mut doubtful, mut own): (Vec<_>, Vec<_>) = files.into_iter().partition(is_doubtful);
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
        (
            Work {
                steps: own,
                git: own_git,
                remarks,
            },
            Work {
                steps: doubtful,
                git: doubtful_git,
                remarks: Vec::new(),
            },
        )
    }

    /// What the command may have done that is in no step.
    pub fn remarks(&self, steps: &[Step]) -> Vec<String> {
        if let Some(heard) = &self.command.journal {
            return heard.remarks.iter().take(MOST_FOLDERS).cloned().collect();
        }
        let is_concerned = |folder: &PathBuf| {
            let modified = folder.metadata().and_then(|found| found.modified());
            let is_touched = self
                .command
                .terms
                .writes
                .iter()
                .any(|path| path.starts_with(folder))
                || modified.is_ok_and(|time| timestamp(time) >= self.began - FINE_TICK);
            is_touched && steps.iter().all(|step| step.path != *folder)
        };
        let folders: BTreeSet<_> = self
            .index
            .uncovered_folders()
            .filter(is_concerned)
            .collect();
        let remark = |folder: &PathBuf| {
            let name = folder
                .strip_prefix(&self.project.root)
                .unwrap_or(folder)
                .display();
            format!("The folder {name} holds too much to have copies, so any change in it stays.")
        };
        folders.iter().take(MOST_FOLDERS).map(remark).collect()
    }

    fn is_contested(&self, step: &Step) -> bool {
        self.running.iter().any(|call| {
            let is_foreign = call.conversation != self.conversation;
            let may_have_written = || {
                step.path.starts_with(&call.root)
                    && !self.is_known_write(&step.path)
                    && !self.was_written_before(step, call.began)
            };
            match &call.kind {
                Kind::FileTool(file) => is_foreign && step.path == *file,
                Kind::Command | Kind::Journaled => is_foreign && may_have_written(),
                Kind::Background => call.began != self.began && may_have_written(),
            }
        })
    }

    fn was_written_before(&self, step: &Step, time: i64) -> bool {
        let node = self
            .index
            .get(&step.path)
            .filter(|node| !node.state.is_folder());
        step.seen < time || node.is_some_and(|node| node.stamp.changed < time - FINE_TICK)
    }

    /// A command with a journal has no other steps.
    fn is_known_write(&self, path: &Path) -> bool {
        let Running { journal, terms, .. } = self.command;
        journal.is_some() || terms.writes.iter().any(|written| path.starts_with(written))
    }
}

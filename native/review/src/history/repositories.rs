//! Which of git's steps an undo or a redo can take, and which files must stay with those that it cannot.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use countersign_store::{Direction, GitStep, Recorded};

use super::reversal::Mode;
use crate::{
    checkpoint::Context,
    git::{self, Checkout, GitPlan, Present},
};

/// By its top, each repository as it is now, or a sentence about why it stays as it is.
pub(super) struct Repositories<'a>(BTreeMap<&'a Path, Result<Present<'a>, String>>);

impl<'a> Repositories<'a> {
    pub fn read(context: &'a Context, steps: impl Iterator<Item = &'a GitStep> + Clone) -> Self {
        let read = |top: &'a Path| {
            let changes = steps
                .clone()
                .filter(move |step| step.top == top)
                .map(|step| &step.change);
            let checkout =
                Checkout::at(&context.project, top).ok_or("its repository is gone".to_owned());
            let present = checkout.and_then(|checkout| {
                let pushes = context.store.pushes().map_err(|error| error.to_string())?;
                Present::read(checkout, &pushes, changes).map_err(|error| error.to_string())
            });
            (
                top,
                present.map_err(|cause| format!("Git stays as it is, since {cause}.")),
            )
        };
        let tops: BTreeSet<_> = steps.clone().map(|step| step.top.as_path()).collect();
        Self(tops.into_iter().map(read).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'a Path, &Result<Present<'a>, String>)> {
        self.0.iter().map(|(top, present)| (*top, present))
    }
}

pub(super) const OBJECTS_LOST: &str =
    "Git stays as it is, since it no longer has the earlier commits.";

#[derive(Default)]
pub(super) struct GitDraft<'a> {
    pub plans: Vec<GitPlan<'a>>,
    pub taken: Vec<&'a Recorded<GitStep>>,
    /// Each with the files that differ between the commits before and after it.
    pub left: Vec<(&'a Recorded<GitStep>, BTreeSet<PathBuf>)>,
    pub notes: Vec<String>,
}

impl<'a> GitDraft<'a> {
    /// `cut_short` is what an earlier attempt was about to write.
    pub fn new(
        context: &Context,
        repositories: &'a Repositories<'a>,
        steps: &'a [Recorded<GitStep>],
        direction: Direction,
        cut_short: &[GitStep],
        mode: Mode,
    ) -> Self {
        let mut draft = Self::default();
        for (top, present) in repositories.iter() {
            let mut steps = Vec::from_iter(steps.iter().filter(|one| one.step.top == top));
            if steps.is_empty() {
                continue;
            }
            if direction == Direction::Undo {
                steps.reverse();
            }
            let present = match present {
                Ok(present) => present,
                Err(reason) => {
                    draft.notes.push(reason.clone());
                    draft
                        .left
                        .extend(steps.into_iter().map(|one| (one, BTreeSet::new())));
                    continue;
                }
            };
            let mut plan = present.plan(direction);
            let earlier = cut_short.iter().rev().filter(|step| step.top == top);
            earlier.for_each(|step| plan.assume(&step.change, Direction::Undo));
            let (mut taken, mut left, mut reason) = (Vec::new(), Vec::new(), None);
            for one in steps {
                // A backup branch, for one, may be all that holds what the step that stays has dropped.
                if !left.is_empty() && git::deletes(&one.step.change, direction) {
                    left.push(one);
                    continue;
                }
                match plan.take(&one.step.change, direction) {
                    Ok(()) => taken.push(one),
                    Err(why) => {
                        // The steps behind it mostly stay because it does.
                        reason.get_or_insert(why);
                        left.push(one);
                    }
                }
            }
            draft.notes.extend(reason);
            if mode == Mode::Glance || plan.has_objects(context, mode == Mode::Write) {
                draft.notes.append(&mut plan.notes);
                draft.taken.extend(taken);
                draft.plans.push(plan);
            } else {
                draft.notes.push(OBJECTS_LOST.to_owned());
                left.extend(taken);
            }
            left.retain(|_| mode != Mode::Glance);
            let files = |one: &'a Recorded<GitStep>| {
                (one, git::changed_files(&present.checkout, &one.step.change))
            };
            draft.left.extend(left.into_iter().map(files));
        }
        draft
    }

    /// For changes of which some file is left as it is.
    pub fn keep_stashed(&mut self, changes: &BTreeSet<u64>) {
        for plan in &mut self.plans {
            for one in &self.taken {
                if one.step.top == plan.top() && changes.contains(&one.change) {
                    self.notes.extend(plan.keep_stashed(&one.step.change));
                }
            }
        }
    }
}

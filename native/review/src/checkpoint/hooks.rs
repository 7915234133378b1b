//! The user's hooks run beside ours, so a formatter may rewrite a call's files after they are on record.
//! What happens to those files until the call's result belongs to its change.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use countersign_protocol::Change;
use countersign_store::{Selection, Step, Work, now};

use super::{
    CheckpointError, Checkpoints, lock,
    running::{self, Kind},
};
use crate::disk::{self, FINE_TICK};

/// A change whose call's hooks may still run.
pub(super) struct AwaitingHooks {
    change: u64,
    call: Option<String>,
    /// The user has saved these meanwhile.
    saved: Vec<PathBuf>,
    have_ended: bool,
}

impl Checkpoints {
    /// For a change that was recorded while the user's hooks on its call may still run.
    pub fn await_hooks(&self, change: &Change) {
        lock(&self.awaiting_hooks).push(AwaitingHooks {
            change: change.id,
            call: change.call.clone(),
            saved: Vec::new(),
            have_ended: false,
        });
    }

    /// Those of one call, or of all. True if [`Self::record_hooks`] has work to do. This does not block.
    pub fn hooks_have_ended(&self, call: Option<&str>) -> bool {
        let mut awaiting = lock(&self.awaiting_hooks);
        let ended = awaiting
            .iter_mut()
            .filter(|one| call.is_none() || one.call.as_deref() == call);
        ended.map(|one| one.have_ended = true).count() > 0
    }

    pub(super) fn keep_from_hooks(&self, saved: &Path) {
        lock(&self.awaiting_hooks)
            .iter_mut()
            .for_each(|one| one.saved.push(saved.to_owned()));
    }

    /// Adds to each change what its ended hooks did. It is then among [`Self::take_unseen`].
    pub fn record_hooks(&self) -> Result<(), CheckpointError> {
        let _alone = lock(&self.recording_hooks);
        let ended = Vec::from_iter(lock(&self.awaiting_hooks).extract_if(.., |one| one.have_ended));
        ended.iter().try_for_each(|one| self.record_hooks_of(one))
    }

    fn record_hooks_of(&self, awaiting: &AwaitingHooks) -> Result<(), CheckpointError> {
        let Some(recorder) = self.recorder_in_use() else {
            return Ok(());
        };
        let (context, selection) = (&*self.context, Selection::Change(awaiting.change));
        let (store, root) = (&context.store, &context.project.root);
        let recorded = store.steps(root, &selection)?;
        let latest: BTreeMap<_, _> = recorded.iter().map(|one| (&one.step.path, one)).collect();
        let _hold = context.hold()?;
        let mut steps = Vec::new();
        for (path, one) in latest
            .iter()
            .filter(|(_, one)| one.step.after.hash().is_some() && one.undos.is_empty())
        {
            let found = disk::metadata(path).ok().flatten();
            let is_newer =
                found.is_some_and(|found| disk::stamp(&found).changed >= one.step.seen - FINE_TICK);
            let is_anothers = awaiting.saved.iter().any(|saved| path.starts_with(saved))
                || lock(&recorder.writers).of(path).is_some();
            if is_newer && !is_anothers {
                let step = Step::new(
                    (*path).clone(),
                    one.step.after.clone(),
                    recorder.observe(path)?,
                    now(),
                );
                steps.extend((step.before != step.after).then_some(Step {
                    ignored: one.step.ignored,
                    ..step
                }));
            }
        }
        let Some(since) = recorded
            .first()
            .map(|one| one.step.seen)
            .filter(|_| !steps.is_empty())
        else {
            return Ok(());
        };
        let (running, foreign) = (
            running::since(context, since),
            store.foreign_steps(root, &context.conversation, since)?,
        );
        steps.retain(|step| {
            let is_being_written = running
                .iter()
                .any(|call| matches!(&call.kind, Kind::FileTool(file) if step.path == *file));
            !is_being_written && foreign.iter().all(|theirs| theirs.step.path != step.path)
        });
        steps
            .iter()
            .try_for_each(|step| recorder.user_saved(&step.path))?;
        store.extend_call(
            awaiting.change,
            &Work {
                steps,
                ..Work::default()
            },
        )?;
        // The user's own formatter needs no review.
        if recorded.iter().all(|one| one.reviewed) {
            self.mark_change_reviewed(awaiting.change)?;
        }
        let changes = self.changes(&[awaiting.change])?;
        lock(&context.unseen).extend(changes);
        Ok(())
    }
}

//! The end of a bracket: what it has seen goes on record, as its call's work or as nobody's.

use std::collections::{BTreeSet, HashSet};

use countersign_protocol::{Change, Doubt};
use countersign_store::{Label, State, Step, Work, now};

use super::{
    CheckpointError, Context, GitUse,
    attribution::Evidence,
    lock,
    moves::{pair_by_content, pair_by_likeness},
    recorder::{Call, Look, Recorder, Running},
    repositories::GitWork,
    running::{self, Announcement},
    walk::Index,
};
use crate::history::joined;

/// What becomes of a command's bracket once its work so far is on record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Then {
    End,
    /// The command's processes go on, and so does a new bracket.
    GoOn,
}

impl Recorder {
    pub fn finish(
        &self,
        serial: i64,
        label: Label,
        then: Then,
    ) -> Result<Option<Change>, CheckpointError> {
        self.with_open(serial, |open| {
            let is_guessed =
                matches!(&open.call, Call::Command(command) if command.journal.is_none());
            let doubt = (open.lingers && is_guessed).then_some(Doubt::Background);
            open.label = Label { doubt, ..label };
            open.lingers |= then == Then::GoOn;
        });
        // Until a later checkpoint succeeds, the bracket collects whatever anybody changes.
        self.close(serial, then).inspect_err(|_| {
            self.with_open(serial, |open| {
                if then == Then::End {
                    open.label.doubt = Some(Doubt::Interrupted);
                    open.announcement.iter().for_each(Announcement::end);
                }
            });
        })
    }

    /// Records what the brackets that nobody holds any more have seen.
    pub fn close_orphans(&self) -> Result<(), CheckpointError> {
        let (_holder, orphans) = self.adopt_orphans();
        for serial in orphans.into_iter().rev() {
            let change = self.close(serial, Then::End)?;
            lock(&self.context.unseen).extend(change);
        }
        Ok(())
    }

    /// Records what the commands that have outlived their calls are known to have written so far.
    pub fn settle(&self) -> Result<(), CheckpointError> {
        let lingering: Vec<_> = (lock(&self.open).values())
            .filter_map(|open| match &open.call {
                Call::Command(Running {
                    journal: Some(heard),
                    ..
                }) if open.lingers => {
                    Some((open.serial, open.label.clone(), !heard.in_git.is_empty()))
                }
                _ => None,
            })
            .collect();
        for (serial, label, wrote_in_git) in lingering {
            let has_steps = |began| {
                self.baseline
                    .steps(began)
                    .is_ok_and(|steps| !steps.is_empty())
            };
            if wrote_in_git
                || lock(&self.writers).has(serial)
                || self.began(serial).is_some_and(has_steps)
            {
                let change = self.finish(serial, label, Then::GoOn)?;
                lock(&self.context.unseen).extend(change);
            }
        }
        Ok(())
    }

    fn close(&self, serial: i64, then: Then) -> Result<Option<Change>, CheckpointError> {
        let find = || {
            Some((
                self.began(serial)?,
                self.with_open(serial, |open| (open.call.clone(), open.label.clone()))?,
            ))
        };
        match find() {
            None => Ok(None),
            Some((began, (Call::FileTool(_), label))) => self.close_write(began, &label),
            Some(_) => self.checkpoint(Look::Whole, Some(serial), &BTreeSet::new(), |tree| {
                // Another thread may have been first.
                let Some((began, (Call::Command(command), label))) = find() else {
                    return Ok(None);
                };
                let steps = self.command_steps(serial, began, &command)?;
                let change = self.record_command(began, &command, &label, steps, &tree.index)?;
                if then == Then::GoOn {
                    self.go_on(began, &tree.index)?;
                } else {
                    self.end(began)?;
                }
                Ok(change)
            }),
        }
    }

    /// Where the journal kept a file, that goes before what a checkpoint made of it.
    fn command_steps(
        &self,
        serial: i64,
        began: i64,
        command: &Running,
    ) -> Result<Vec<Step>, CheckpointError> {
        let (mut kept, mut steps): (Vec<_>, Vec<_>) =
            (self.baseline.steps(began)?.into_iter()).partition(|step| step.before == step.after);
        let paths: HashSet<_> = kept.iter().map(|step| step.path.clone()).collect();
        steps.retain(|step| !paths.contains(&step.path));
        for step in &mut kept {
            (step.after, step.seen) = (self.observe_for(serial, &step.path)?, now());
        }
        kept.retain(|step| (&step.before, &step.after) != (&State::Absent, &State::Uncovered));
        if command.journal.is_some() {
            let copied: HashSet<_> = kept.iter().filter_map(|step| step.before.hash()).collect();
            for step in &mut steps {
                if step.before == State::Uncovered
                    && step.after.hash().is_some_and(|hash| copied.contains(hash))
                {
                    step.before = State::Absent;
                }
            }
        }
        steps.append(&mut kept);
        Ok(joined(steps))
    }

    fn record_command(
        &self,
        began: i64,
        command: &Running,
        label: &Label,
        steps: Vec<Step>,
        index: &Index,
    ) -> Result<Option<Change>, CheckpointError> {
        let Context {
            store,
            project,
            conversation,
            ..
        } = &*self.context;
        // A call is on record before it stops running, so in this order none is missed.
        let running = running::since(&self.context, began);
        let foreign = store.foreign_steps(&project.root, conversation, began)?;
        let evidence = Evidence {
            project,
            conversation,
            began,
            command,
            running: &running,
            index,
        };
        let steps = evidence.without_foreign(steps, &foreign);
        // Beside a server that runs for hours, whatever moves in git is the user's doing.
        let GitWork {
            steps: git,
            mut remarks,
        } = match label.doubt {
            Some(Doubt::Background) if command.terms.git == GitUse::None => GitWork::default(),
            _ => self.git_work(began, command, index)?,
        };
        if label.doubt.is_some() {
            return self.record(
                began,
                label,
                Work {
                    steps,
                    git,
                    remarks,
                },
            );
        }
        remarks.extend(evidence.remarks(&steps));
        let (own, doubtful) = evidence.divide(Work {
            steps,
            git,
            remarks,
        });
        let overlap = Label {
            doubt: Some(Doubt::Overlap),
            ..label.clone()
        };
        let apart = self.record(began, &overlap, doubtful)?;
        let change = self.record(began, label, own)?;
        lock(&self.context.unseen).extend(apart);
        Ok(change)
    }

    fn close_write(&self, began: i64, label: &Label) -> Result<Option<Change>, CheckpointError> {
        self.set_aside(&BTreeSet::new())?;
        let _hold = self.context.hold()?;
        let mut steps = self.baseline.steps(began)?;
        for step in &mut steps {
            (step.after, step.seen) = (self.observe(&step.path)?, now());
        }
        let work = Work {
            steps: joined(steps),
            ..Work::default()
        };
        let change = self.record(began, label, work)?;
        self.end(began).map(|()| change)
    }

    fn end(&self, began: i64) -> Result<(), CheckpointError> {
        self.baseline.close_bracket(began)?;
        self.forget(began);
        Ok(())
    }

    fn record(
        &self,
        began: i64,
        label: &Label,
        mut work: Work,
    ) -> Result<Option<Change>, CheckpointError> {
        if work == Work::default() {
            return Ok(None);
        }
        pair_by_content(&mut work.steps);
        pair_by_likeness(&self.context.copy_store, &mut work.steps);
        let Context { store, project, .. } = &*self.context;
        let is_own = label.doubt.is_none();
        let earlier = lock(&self.open)
            .get(&began)
            .and_then(|open| open.change)
            .filter(|_| is_own);
        let id = match earlier {
            Some(id) if store.extend_call(id, &work)? => Some(id),
            _ => store.record_call(project, began, label, &work)?,
        };
        if let Some(open) = lock(&self.open).get_mut(&began).filter(|_| is_own) {
            open.change = id;
        }
        id.map(|id| self.context.change(id, label)).transpose()
    }
}

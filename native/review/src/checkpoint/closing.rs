//! The end of a bracket: what it has seen goes on record, as its call's work or as nobody's.

use std::collections::BTreeSet;

use countersign_protocol::{Change, Doubt};
use countersign_store::{Label, Step, now};

use super::{
    Bracket, CheckpointError, Context,
    attribution::Evidence,
    lock,
    moves::pair_by_content,
    recorder::{Call, Command, Look, Recorder},
    running::{self, Announcement},
    walk::Index,
};
use crate::history::joined;

impl Recorder {
    pub fn finish(
        &self,
        bracket: &Bracket,
        label: Label,
    ) -> Result<Option<Change>, CheckpointError> {
        if let Some(open) = lock(&self.open).get_mut(&bracket.began) {
            let doubt = open.label.doubt.filter(|doubt| *doubt == Doubt::Background);
            open.label = Label { doubt, ..label };
        }
        // Until a later checkpoint succeeds, the bracket collects whatever anybody changes.
        self.close(bracket.began).inspect_err(|_| {
            if let Some(open) = lock(&self.open).get_mut(&bracket.began) {
                open.label.doubt = Some(Doubt::Interrupted);
                open.announcement.iter().for_each(Announcement::end);
            }
        })
    }

    /// Records what the brackets that nobody holds any more have seen.
    pub fn close_orphans(&self) -> Result<(), CheckpointError> {
        let (_holder, orphans) = self.adopt_orphans();
        for began in orphans.into_iter().rev() {
            let change = self.close(began)?;
            lock(&self.context.unseen).extend(change);
        }
        Ok(())
    }

    fn close(&self, began: i64) -> Result<Option<Change>, CheckpointError> {
        let found = lock(&self.open)
            .get(&began)
            .map(|open| (open.call.clone(), open.label.clone()));
        let Some((call, label)) = found else {
            return Ok(None);
        };
        let Call::Command(command) = call else {
            return self.close_write(began, &label);
        };
        self.checkpoint(Look::Whole, Some(began), &BTreeSet::new(), |tree| {
            self.close_command(began, &command, &label, &tree.index)
        })
    }

    fn close_command(
        &self,
        began: i64,
        command: &Command,
        label: &Label,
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
            conversation,
            root: &project.root,
            began,
            names: &command.names,
            restless: &command.restless,
            running: &running,
            index,
        };
        let steps = evidence.without_foreign(joined(self.baseline.steps(began)?), &foreign);
        if label.doubt.is_some() {
            return self.record_and_end(began, label, steps);
        }
        let mut remarks = command.heads.remarks();
        remarks.extend(evidence.unseen_work(&steps).into_iter().map(|folder| {
            let folder = folder.display();
            format!("The folder {folder} holds too much to have copies, so any change in it stays.")
        }));
        if !remarks.is_empty() {
            store.record_remarks(project, began, label.turn, &remarks)?;
        }
        let (own, doubtful) = evidence.divide(steps);
        let overlap = Label {
            doubt: Some(Doubt::Overlap),
            ..label.clone()
        };
        let apart = self.record(-began, &overlap, doubtful)?;
        let change = self.record_and_end(began, label, own)?;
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
        self.record_and_end(began, label, joined(steps))
    }

    fn record_and_end(
        &self,
        began: i64,
        label: &Label,
        steps: Vec<Step>,
    ) -> Result<Option<Change>, CheckpointError> {
        let change = self.record(began, label, steps)?;
        self.baseline.close_bracket(began)?;
        self.forget(began);
        Ok(change)
    }

    fn record(
        &self,
        began: i64,
        label: &Label,
        mut steps: Vec<Step>,
    ) -> Result<Option<Change>, CheckpointError> {
        if steps.is_empty() {
            return Ok(None);
        }
        pair_by_content(&mut steps);
        let Context { store, project, .. } = &*self.context;
        let id = store.record_change(project, began, label, &steps)?;
        self.context.change(id, label).map(Some)
    }
}

//! Shows what runs in the background, and the output of commands while they run.

use std::time::{Duration, Instant};

use countersign_protocol::{Event, NoticeCode, Task, TaskEnd, TaskKind, claude::TaskOutput};
use serde_json::json;

use super::{Engine, Message, control::Response, now};
use crate::{brief, request::Fault, tasks::Tasks, viewer::notice};

/// `claude` pushes no output, so it is asked for this often.
const POLL: Duration = Duration::from_millis(500);

pub enum Done {
    /// For the task with this id.
    Polled(String, Response<TaskOutput>),
    /// For the call of a command that has ended.
    LastOutput(String, Response<TaskOutput>),
}

#[derive(Default)]
pub struct Background {
    /// The host's list.
    shown: Vec<Task>,
    pub next_poll: Option<Instant>,
}

impl Engine {
    pub(super) fn stop_task(&mut self, id: &str) -> Result<(), Fault> {
        if !self.background_tasks().any(|task| task.id == id) {
            let id = brief::shortened(id, 40);
            return Err(Fault::invalid(format!("No task {id} is running.")));
        }
        let request = json!({ "subtype": "stop_task", "task_id": id });
        self.control(request, Message::Acknowledged);
        Ok(())
    }

    pub(super) fn background_tasks(&self) -> impl Iterator<Item = &Task> {
        self.run.iter().flat_map(|run| run.tasks.in_background())
    }

    /// Sends the list if it has changed, and asks for output when that is due.
    pub(super) fn watch_tasks(&mut self) {
        if !self.background_tasks().eq(&self.background.shown) {
            self.background.shown = self.background_tasks().cloned().collect();
            let tasks = self.background.shown.clone();
            self.viewer.tell(&Event::Tasks { tasks });
        }
        let Some(run) = self.run.as_mut().filter(|run| run.tasks.has_commands()) else {
            self.background.next_poll = None;
            return;
        };
        if self.background.next_poll.is_some_and(|due| due > now()) {
            return;
        }
        self.background.next_poll = Some(now() + POLL);
        for id in run.tasks.poll() {
            self.ask_for_output(id.clone(), |response| Done::Polled(id, response));
        }
    }

    /// What a fresh viewer needs beyond the transcript.
    pub(super) fn task_events(&self) -> Vec<Event> {
        let tasks: Vec<_> = self.background_tasks().cloned().collect();
        let list = (!tasks.is_empty()).then_some(Event::Tasks { tasks });
        let outputs = self.run.iter().flat_map(|run| run.tasks.outputs());
        list.into_iter().chain(outputs).collect()
    }

    pub(super) fn on_task_ended(&mut self, id: &str, end: TaskEnd) {
        let Some(task) = self.run.as_mut().and_then(|run| run.tasks.ended(id)) else {
            return;
        };
        if let (TaskKind::Command, Some(call)) = (task.kind, task.call.clone()) {
            self.ask_for_output(task.id.clone(), |response| Done::LastOutput(call, response));
        }
        self.viewer.show(&Event::TaskEnded { task, end });
    }

    /// A child's tasks end with it, and neither the user nor the model would know.
    pub(super) fn lose_tasks(&mut self, tasks: &Tasks) {
        let Some(loss) = tasks.loss() else { return };
        for output in tasks.outputs() {
            self.viewer.remember(&output);
        }
        for task in tasks.in_background().cloned() {
            let end = TaskEnd::Lost;
            self.viewer.show(&Event::TaskEnded { task, end });
        }
        self.tell_loss(loss);
    }

    pub(super) fn tell_loss(&mut self, loss: String) {
        self.for_model.push(loss.clone());
        self.viewer.show(&notice(NoticeCode::TasksLost, loss));
    }

    /// A `claude` that refuses to give a task's output is not asked for it again.
    pub(super) fn on_background_done(&mut self, done: Done) {
        match done {
            Done::Polled(id, Ok(TaskOutput { output })) => {
                let run = self.run.as_mut();
                if let Some(event) = run.and_then(|run| run.tasks.heard(&id, output)) {
                    self.viewer.tell(&event);
                }
            }
            Done::LastOutput(call, Ok(TaskOutput { output: text })) if !text.is_empty() => {
                self.viewer.show(&Event::Output { call, text });
            }
            Done::Polled(..) | Done::LastOutput(..) => {}
        }
    }

    fn ask_for_output(
        &mut self,
        id: String,
        done: impl FnOnce(Response<TaskOutput>) -> Done + 'static,
    ) {
        let request = json!({ "subtype": "get_task_output", "task_id": id });
        self.control_until(None, request, |response| {
            Message::Background(done(response))
        });
    }
}

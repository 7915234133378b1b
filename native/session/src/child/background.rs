//! Shows what runs in the background, and the output of commands while they run.

use std::time::{Duration, Instant};

use countersign_protocol::{Event, NoticeCode, Task, TaskEnd, TaskKind, claude::TaskOutput};
use serde_json::json;

use super::{Child, Response, tasks::Tasks};
use crate::{
    brief,
    engine::Message,
    request::Fault,
    transcript::Entry,
    view::{View, notice},
};

/// `claude` pushes no output, so it is asked for this often while a command runs.
const POLL: Duration = Duration::from_millis(500);

pub enum Done {
    /// For the task with this id.
    Polled(String, Response<TaskOutput>),
    /// For the call of a command that has ended.
    LastOutput(String, Response<TaskOutput>),
}

impl Child {
    pub fn stop_task(&mut self, id: &str) -> Result<(), Fault> {
        if !self.background_tasks().any(|task| task.id == id) {
            let id = brief::shortened(id, 40);
            return Err(Fault::invalid(format!("No task {id} is running.")));
        }
        let request = json!({ "subtype": "stop_task", "task_id": id });
        self.ask(request, Message::Acknowledged);
        Ok(())
    }

    pub fn background_tasks(&self) -> impl Iterator<Item = &Task> {
        self.run.iter().flat_map(|run| run.tasks.in_background())
    }

    /// Sends the list if it has changed, and asks for output when that is due.
    pub fn watch_tasks(&mut self, view: &View, now: Instant) {
        if !self.background_tasks().eq(&self.listed) {
            self.listed = self.background_tasks().cloned().collect();
            let tasks = self.listed.clone();
            view.tell(&Event::Tasks { tasks });
        }
        let Some(run) = &mut self.run else { return };
        if !run.tasks.has_commands() {
            run.next_poll = None;
        } else if run.next_poll.is_none_or(|due| due <= now) {
            run.next_poll = Some(now + POLL);
            for id in run.tasks.poll() {
                self.ask_for_output(&id.clone(), |response| Done::Polled(id, response));
            }
        }
    }

    /// What a fresh viewer needs beyond the transcript.
    pub fn task_events(&self) -> Vec<Event> {
        let tasks: Vec<_> = self.background_tasks().cloned().collect();
        let list = (!tasks.is_empty()).then_some(Event::Tasks { tasks });
        let outputs = self.run.iter().flat_map(|run| run.tasks.outputs());
        list.into_iter().chain(outputs).collect()
    }

    pub fn task_ended(&mut self, id: &str, end: TaskEnd, view: &mut View) {
        let ended = self.run.as_mut().and_then(|run| run.tasks.ended(id));
        let Some((task, output)) = ended else { return };
        // The result of a command that was stopped does not hold what it had printed.
        if let Some(output) = output.filter(|_| end != TaskEnd::Completed) {
            view.remember(output);
        }
        let Some(task) = task else { return };
        if let (TaskKind::Command, Some(call)) = (task.kind, task.call.clone()) {
            self.ask_for_output(&task.id, |response| Done::LastOutput(call, response));
        }
        view.show(Event::TaskEnded { task, end });
    }

    /// A `claude` that refuses to give a task's output is not asked for it again.
    pub fn on_background(&mut self, done: Done, view: &mut View) {
        match (done, &mut self.run) {
            (Done::Polled(id, Ok(TaskOutput { output })), Some(run)) => {
                (run.tasks.heard(&id, output).iter()).for_each(|event| view.tell(event));
            }
            (Done::LastOutput(call, Ok(TaskOutput { output: text })), _) if !text.is_empty() => {
                view.show(Event::Output { call, text });
            }
            _ => {}
        }
    }

    /// What the user and the model are told if it ends now: neither would know that its tasks do too.
    pub fn loss(&self) -> Vec<Entry> {
        self.run.iter().flat_map(|run| loss(&run.tasks)).collect()
    }

    fn ask_for_output(
        &mut self,
        id: &str,
        done: impl FnOnce(Response<TaskOutput>) -> Done + 'static,
    ) {
        self.ask_patiently(json!({ "subtype": "get_task_output", "task_id": id }), done);
    }
}

fn loss(tasks: &Tasks) -> Vec<Entry> {
    let told = |loss: String| {
        [
            notice(NoticeCode::TasksLost, &loss).into(),
            Entry::Note(loss),
        ]
    };
    tasks.loss().into_iter().flat_map(told).collect()
}

pub fn lose(tasks: &Tasks, view: &mut View) {
    for output in tasks.outputs() {
        view.remember(output);
    }
    for task in tasks.in_background().cloned() {
        let end = TaskEnd::Lost;
        view.show(Event::TaskEnded { task, end });
    }
    loss(tasks).into_iter().for_each(|entry| view.show(entry));
}

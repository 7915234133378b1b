//! One child's tasks: its subagents, and its commands that run in the background or for long, with
//! their output.

use std::time::{Duration, Instant};

use countersign_protocol::{
    Event, NoticeCode, Task, TaskEnd, TaskKind,
    claude::{ListedTask, TaskOutput},
};
use serde_json::json;

use super::{Child, Response};
use crate::{
    brief,
    engine::Message,
    request::Fault,
    transcript::{Entry, outcome::clock_time},
    view::{View, notice},
};

const LONGEST_DESCRIPTION: usize = 300;
/// `claude` pushes no output, so it is asked for this often while a command runs.
const POLL: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Foreground,
    Background,
    /// It has left `claude`'s list, and its end has not been told yet.
    Unlisted,
}

struct Tracked {
    task: Task,
    place: Place,
    output: String,
    /// A request for its output is under way. A `claude` that refuses one is not asked again.
    polled: bool,
}

#[derive(Default)]
pub struct Tasks {
    /// Oldest first.
    all: Vec<Tracked>,
    /// The background work that the host knows of.
    told: Vec<Task>,
    pub next_poll: Option<Instant>,
}

pub enum Done {
    /// For the task with this id.
    Polled(String, Response<TaskOutput>),
    /// For the call of a command that has ended.
    LastOutput(String, Response<TaskOutput>),
}

impl Tasks {
    pub fn started(&mut self, listed: ListedTask, call: Option<String>, in_background: bool) {
        self.track(listed, in_background)
            .into_iter()
            .for_each(|it| it.task.call.clone_from(&call));
    }

    /// `claude`'s list of what runs in the background. It may come before a task's start.
    pub fn listed(&mut self, tasks: Vec<ListedTask>) {
        for tracked in self
            .all
            .iter_mut()
            .filter(|it| it.place == Place::Background)
        {
            tracked.place = Place::Unlisted;
        }
        for listed in tasks {
            self.track(listed, true);
        }
    }

    pub fn progressed(&mut self, id: &str, activity: &str) {
        if let Some(tracked) = self.find(id) {
            tracked.task.activity = Some(brief::shortened(activity, LONGEST_DESCRIPTION));
        }
    }

    pub fn in_background(&self) -> impl Iterator<Item = &Task> {
        let tracked = self.all.iter().filter(|it| it.place == Place::Background);
        tracked.map(|it| &it.task)
    }

    /// What a fresh viewer needs beyond the transcript.
    pub fn unfinished(&self) -> Vec<Event> {
        let tasks: Vec<_> = self.in_background().cloned().collect();
        let list = (!tasks.is_empty()).then_some(Event::Tasks { tasks });
        let outputs = self.all.iter().filter_map(Tracked::output);
        list.into_iter().chain(outputs).collect()
    }

    /// What the user and the model are told if the child ends now: neither would know that its tasks do too.
    pub fn loss(&self) -> Vec<Entry> {
        let quoted = |task: &Task| format!("“{}”", task.description);
        let names = Vec::from_iter(self.in_background().map(quoted)).join(", ");
        if names.is_empty() {
            return Vec::new();
        }
        let loss = format!("When Claude Code quit, so did its background work: {names}.");
        let for_user = notice(NoticeCode::TasksLost, &loss);
        vec![for_user.into(), Entry::Note(loss)]
    }

    /// The child ends.
    pub fn lose(&mut self, view: &mut View) {
        for output in self.all.iter().filter_map(Tracked::output) {
            view.remember(output);
        }
        for task in self.in_background().cloned() {
            let end = TaskEnd::Lost;
            view.show(Event::TaskEnded { task, end });
        }
        self.loss().into_iter().for_each(|entry| view.show(entry));
        self.all.clear();
    }

    pub fn on_done(&mut self, done: Done, view: &mut View) {
        match done {
            Done::Polled(id, Ok(TaskOutput { output })) => {
                let Some(task) = self.find(&id) else { return };
                task.polled = false;
                if std::mem::replace(&mut task.output, output) != task.output {
                    task.output().iter().for_each(|event| view.tell(event));
                }
            }
            Done::LastOutput(call, Ok(TaskOutput { output: text })) if !text.is_empty() => {
                view.show(Event::Output { call, text });
            }
            _ => {}
        }
    }

    fn find(&mut self, id: &str) -> Option<&mut Tracked> {
        self.all.iter_mut().find(|it| it.task.id == id)
    }

    fn track(&mut self, listed: ListedTask, in_background: bool) -> Option<&mut Tracked> {
        if self.find(&listed.task_id).is_none() {
            let task = Task {
                id: listed.task_id.clone(),
                description: brief::shortened(&listed.description, LONGEST_DESCRIPTION),
                kind: kind_of(&listed),
                call: None,
                since: clock_time(Duration::ZERO),
                activity: None,
            };
            self.all.push(Tracked {
                task,
                place: Place::Foreground,
                output: String::new(),
                polled: false,
            });
        }
        let tracked = self.find(&listed.task_id)?;
        if in_background {
            tracked.place = Place::Background;
        }
        Some(tracked)
    }
}

impl Tracked {
    fn has_output(&self) -> bool {
        self.task.kind == TaskKind::Command
            && self.task.call.is_some()
            && self.place != Place::Unlisted
    }

    fn output(&self) -> Option<Event> {
        let call = self.task.call.clone().filter(|_| !self.output.is_empty())?;
        let text = self.output.clone();
        Some(Event::Output { call, text })
    }
}

impl Child {
    pub fn stop_task(&mut self, id: &str) -> Result<(), Fault> {
        if !self.tasks.in_background().any(|task| task.id == id) {
            let id = brief::shortened(id, 40);
            return Err(Fault::invalid(format!("No task {id} is running.")));
        }
        let request = json!({ "subtype": "stop_task", "task_id": id });
        self.ask(request, Message::Acknowledged);
        Ok(())
    }

    /// Sends the list if it has changed, and asks for output when that is due.
    pub fn watch_tasks(&mut self, view: &View, now: Instant) {
        let tasks = &mut self.tasks;
        if !tasks.in_background().eq(&tasks.told) {
            tasks.told = tasks.in_background().cloned().collect();
            let tasks = tasks.told.clone();
            view.tell(&Event::Tasks { tasks });
        }
        if !tasks.all.iter().any(Tracked::has_output) {
            tasks.next_poll = None;
        } else if tasks.next_poll.is_none_or(|due| due <= now) {
            tasks.next_poll = Some(now + POLL);
            let commands = tasks.all.iter_mut().filter(|it| it.has_output());
            let poll = |it: &mut Tracked| {
                (!std::mem::replace(&mut it.polled, true)).then(|| it.task.id.clone())
            };
            for id in Vec::from_iter(commands.filter_map(poll)) {
                self.ask_patiently(output_of(&id), |it| Done::Polled(id, it));
            }
        }
    }

    pub fn task_ended(&mut self, id: &str, end: TaskEnd, view: &mut View) {
        let Some(ended) = self.tasks.all.extract_if(.., |it| it.task.id == id).next() else {
            return;
        };
        // The result of a command that was stopped does not hold what it had printed.
        if let Some(output) = ended.output().filter(|_| end != TaskEnd::Completed) {
            view.remember(output);
        }
        // In the foreground, its call's result tells of its end.
        if ended.place != Place::Foreground {
            let task = ended.task;
            if let (TaskKind::Command, Some(call)) = (task.kind, task.call.clone()) {
                self.ask_patiently(output_of(id), |it| Done::LastOutput(call, it));
            }
            view.show(Event::TaskEnded { task, end });
        }
    }
}

fn output_of(task: &str) -> serde_json::Value {
    json!({ "subtype": "get_task_output", "task_id": task })
}

pub fn kind_of(task: &ListedTask) -> TaskKind {
    match task.task_type.as_str() {
        "local_bash" => TaskKind::Command,
        "local_agent" | "local_workflow" => TaskKind::Agent,
        _ => TaskKind::Other,
    }
}

/// For the `status` of a task's notification.
pub fn end_of(status: &str) -> TaskEnd {
    match status {
        "completed" => TaskEnd::Completed,
        "stopped" | "killed" => TaskEnd::Stopped,
        _ => TaskEnd::Failed,
    }
}

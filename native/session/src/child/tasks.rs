//! One child's tasks: its subagents, and its commands that run in the background or for long.

use std::time::Duration;

use countersign_protocol::{Event, Task, TaskEnd, TaskKind, claude::ListedTask};

use crate::{brief, transcript::outcome::clock_time};

const LONGEST_DESCRIPTION: usize = 300;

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
    /// A request for its output is under way.
    polled: bool,
}

/// Oldest first.
#[derive(Default)]
pub struct Tasks(Vec<Tracked>);

impl Tasks {
    pub fn started(&mut self, listed: ListedTask, call: Option<String>, in_background: bool) {
        if let Some(entry) = self.entry(listed) {
            entry.task.call = call;
            if in_background {
                entry.place = Place::Background;
            }
        }
    }

    /// `claude`'s list of what runs in the background. It may come before a task's start.
    pub fn listed(&mut self, tasks: Vec<ListedTask>) {
        for entry in &mut self.0 {
            if entry.place == Place::Background {
                entry.place = Place::Unlisted;
            }
        }
        for listed in tasks {
            if let Some(entry) = self.entry(listed) {
                entry.place = Place::Background;
            }
        }
    }

    pub fn progressed(&mut self, id: &str, activity: &str) {
        if let Some(entry) = self.find(id) {
            entry.task.activity = Some(brief::shortened(activity, LONGEST_DESCRIPTION));
        }
    }

    /// Forgets a task. Gives it if it ran in the background, where no call's result tells of its
    /// end, and its last output.
    pub fn ended(&mut self, id: &str) -> Option<(Option<Task>, Option<Event>)> {
        let index = self.0.iter().position(|entry| entry.task.id == id)?;
        let entry = self.0.remove(index);
        let output = entry.output_event();
        Some((
            (entry.place != Place::Foreground).then_some(entry.task),
            output,
        ))
    }

    pub fn in_background(&self) -> impl Iterator<Item = &Task> {
        let entries = self
            .0
            .iter()
            .filter(|entry| entry.place == Place::Background);
        entries.map(|entry| &entry.task)
    }

    /// What to say if `claude` ends now, unless nothing would end with it.
    pub fn loss(&self) -> Option<String> {
        let quoted = |task: &Task| format!("“{}”", task.description);
        let names = Vec::from_iter(self.in_background().map(quoted)).join(", ");
        (!names.is_empty())
            .then(|| format!("When Claude Code quit, so did its background work: {names}."))
    }

    pub fn has_commands(&self) -> bool {
        self.0.iter().any(Tracked::has_output)
    }

    /// The ids of the commands whose output may be asked for now. Answer each with [`Self::heard`].
    pub fn poll(&mut self) -> Vec<String> {
        let mut ids = Vec::new();
        for entry in &mut self.0 {
            if entry.has_output() && !entry.polled {
                entry.polled = true;
                ids.push(entry.task.id.clone());
            }
        }
        ids
    }

    /// The `output` message, if this is news.
    pub fn heard(&mut self, id: &str, output: String) -> Option<Event> {
        let entry = self.find(id)?;
        entry.polled = false;
        if entry.output == output {
            return None;
        }
        entry.output = output;
        entry.output_event()
    }

    /// The latest output of each command that has any.
    pub fn outputs(&self) -> impl Iterator<Item = Event> {
        self.0.iter().filter_map(Tracked::output_event)
    }

    fn find(&mut self, id: &str) -> Option<&mut Tracked> {
        self.0.iter_mut().find(|entry| entry.task.id == id)
    }

    fn entry(&mut self, listed: ListedTask) -> Option<&mut Tracked> {
        if self.find(&listed.task_id).is_none() {
            let task = Task {
                id: listed.task_id.clone(),
                description: brief::shortened(&listed.description, LONGEST_DESCRIPTION),
                kind: kind_of(&listed),
                call: None,
                since: clock_time(Duration::ZERO),
                activity: None,
            };
            self.0.push(Tracked {
                task,
                place: Place::Foreground,
                output: String::new(),
                polled: false,
            });
        }
        self.find(&listed.task_id)
    }
}

impl Tracked {
    fn has_output(&self) -> bool {
        self.task.kind == TaskKind::Command
            && self.task.call.is_some()
            && self.place != Place::Unlisted
    }

    fn output_event(&self) -> Option<Event> {
        let call = self.task.call.clone().filter(|_| !self.output.is_empty())?;
        let text = self.output.clone();
        Some(Event::Output { call, text })
    }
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

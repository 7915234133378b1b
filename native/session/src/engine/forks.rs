//! What each subagent is for, and which belong to a slash command with `context: fork`. The calls of
//! those come by [`Gate::SoleHook`].

use std::collections::{BTreeMap, BTreeSet};

use crate::{brief, broker::Gate};

const LONGEST_TASK: usize = 200;

#[derive(Default)]
pub struct Forks {
    /// `claude` is running the user's slash command, and has not begun the turn proper.
    in_command: bool,
    agents: BTreeSet<String>,
    /// Their calls, each of which may start a further subagent.
    calls: BTreeSet<String>,
    tasks: BTreeMap<String, String>,
}

impl Forks {
    pub fn command_sent(&mut self) {
        self.in_command = true;
    }

    pub fn command_ended(&mut self) {
        self.in_command = false;
    }

    pub fn task_started(&mut self, agent: String, call: Option<&str>, description: &str) {
        let task = brief::shortened(description, LONGEST_TASK);
        self.tasks.insert(agent.clone(), task);
        if call.map_or(self.in_command && description.starts_with('/'), |call| {
            self.calls.remove(call)
        }) {
            self.agents.insert(agent);
        }
    }

    pub fn task_of(&self, agent: &str) -> Option<String> {
        self.tasks.get(agent).cloned()
    }

    /// Notes a call's `PreToolUse` hook, and gives its gate.
    pub fn gate(&mut self, agent: Option<&str>, call: Option<&str>) -> Gate {
        if !agent.is_some_and(|agent| self.agents.contains(agent)) {
            return Gate::Hook;
        }
        self.calls.extend(call.map(str::to_owned));
        Gate::SoleHook
    }
}

//! The calls: one record each, from its first frame or hook to its end. It does no I/O and reads no clock.

mod approval;
mod asker;
mod cards;
mod details;
mod held;
mod network;
mod openings;
mod record;
mod running;
#[cfg(test)]
mod simulation;
mod terms;

use std::{
    collections::{BTreeMap, VecDeque},
    path::PathBuf,
    sync::Arc,
    time::Instant,
};

pub use asker::{OWN_REASON, other_asker};
use countersign_paths::Places;
use countersign_protocol::{Card, Opening, Tool, claude::ToolHook};
pub use details::Details;
pub use held::{Held, Holding};
pub use network::Connecting;
use record::{Call, Frames, Stage};
use serde_json::Value;
pub use terms::*;

use crate::{brief, runaway::Runaway};

const LONGEST_TASK: usize = 200;

type StaleEdits = Arc<BTreeMap<PathBuf, (String, String)>>;

/// A subagent or workflow that runs.
struct Agent {
    task: String,
    /// The turn that started it, which its calls belong to.
    turn: u64,
    /// It belongs to a slash command with `context: fork`.
    is_forked: bool,
}

pub struct Calls {
    places: Places,
    records: BTreeMap<Key, Call>,
    agents: BTreeMap<String, Agent>,
    /// Those whose rerun has not been asked for, each with whether the model has had a prompt since.
    openings: Vec<(Opening, bool)>,
    /// A command that waits to write may be a daemon, whose call is long over.
    holds: Vec<(Arc<Card>, Holding)>,
    /// For a file whose proposal went stale: its `after`, and the user's version of that.
    pub stale_edits: StaleEdits,
    runaway: Runaway,
    actions: VecDeque<Action>,
    serial: u64,
    /// While it is set, every call of the child is refused for this reason.
    barred: Option<String>,
    /// The number of the turn that runs, or ran last.
    pub turn: u64,
    /// `claude` is running the user's slash command, and has not begun the turn proper.
    pub in_command: bool,
}

impl Calls {
    pub fn new(places: Places) -> Self {
        Self {
            places,
            records: BTreeMap::new(),
            agents: BTreeMap::new(),
            openings: Vec::new(),
            holds: Vec::new(),
            stale_edits: Arc::default(),
            runaway: Runaway::default(),
            actions: VecDeque::new(),
            serial: 0,
            barred: None,
            turn: 0,
            in_command: false,
        }
    }

    pub fn poll(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    /// When [`Self::tick`] is due.
    pub fn deadline(&self) -> Option<Instant> {
        self.records.values().filter_map(|call| call.deadline).min()
    }

    pub fn tick(&mut self, now: Instant) {
        for (key, call) in self.take_where(|call| call.deadline.is_some_and(|due| due <= now)) {
            let reason = "Countersign could not check this call in time.";
            self.abandon(key, call, reason, now);
        }
    }

    /// The latest command that the sandbox knows by this name, while a record has it.
    pub fn command(&self, name: &str) -> Option<&Command> {
        let mut commands = self.records.values().flat_map(|call| &call.command);
        commands.rfind(|command| command.name == name)
    }

    /// For a command that starts: its details, and whether it has gone to the background already.
    pub fn launched(&mut self, name: &str) -> Option<(&mut Details, bool)> {
        let call = (self.records.values_mut()).rfind(|call| call.is_launched_as(name))?;
        Some((call.details.as_mut()?, call.stage == Stage::Background))
    }

    pub fn details(&self, key: Key) -> Option<&Details> {
        self.records.get(&key)?.details.as_deref()
    }

    /// The model has made a call. It gets a `decision` even if `claude` never asks about it.
    pub fn announced(&mut self, id: String, tool: Tool, input: Value) {
        let (key, mut call) = self.take_by_id(&id).unwrap_or_else(|| {
            let mut call = Call::default();
            let made = Arc::make_mut(&mut call.tool_use);
            (made.id, made.tool, made.input) = (Some(id), tool, input);
            (self.next_key(), call)
        });
        call.frames = Frames::Made;
        self.keep(key, call);
    }

    /// The hook before a call, or before a skill's inline shell.
    pub fn hooked(&mut self, request: String, hook: ToolHook, is_inline: bool, now: Instant) {
        let caller = hook.agent_id.as_deref();
        let agent = caller.and_then(|id| self.agents.get(id));
        let gate = match agent {
            _ if is_inline => Gate::SkillShell,
            Some(agent) if agent.is_forked => Gate::SoleHook,
            _ => Gate::Hook,
        };
        let turn = agent.map(|agent| agent.turn);
        let call = ToolUse {
            id: hook.tool_use_id.filter(|_| !is_inline),
            task: agent.map(|agent| agent.task.clone()),
            planning: hook.permission_mode.as_deref() == Some("plan"),
            repeated: !is_inline
                && (self.runaway).repeats(caller, hook.tool_name.name(), &hook.tool_input),
            agent: hook.agent_id.map(|id| hook.agent_type.unwrap_or(id)),
            tool: hook.tool_name,
            input: hook.tool_input,
            cwd: hook.cwd,
            asked_by: None,
        };
        self.ask(Waiter::Child(request), gate, call, turn, now);
    }

    /// A subagent or workflow has begun. One that a slash command starts has no call.
    pub fn agent_started(&mut self, id: String, call: Option<&str>, description: &str) {
        let parent = call.and_then(|id| self.records.get(&self.key_of(id)?));
        let agent = Agent {
            task: brief::shortened(description, LONGEST_TASK),
            turn: parent.and_then(|call| call.turn).unwrap_or(self.turn),
            is_forked: match call {
                Some(_) => parent.is_some_and(|call| call.gate == Gate::SoleHook),
                None => self.in_command && description.starts_with('/'),
            },
        };
        self.agents.insert(id, agent);
    }

    /// The child no longer waits for an answer.
    pub fn withdrawn(&mut self, request: &str, now: Instant) {
        let waits = |call: &Call| matches!(&call.waiter, Some(Waiter::Child(id)) if id == request);
        for (key, mut call) in self.take_where(waits) {
            call.waiter = None;
            // One of the user's own hooks may have answered in our place, and then the call runs as approved.
            if call.stage == Stage::Rechecking {
                self.wait(key, call, Stage::Approved, None);
            } else {
                self.abandon(key, call, "Claude Code withdrew the call.", now);
            }
        }
        let is_held = |call: &Call| call.hook.as_ref().is_some_and(|it| it.request == request);
        for (key, call) in self.take_where(is_held) {
            self.keep(key, Call { hook: None, ..call });
        }
    }

    /// Refuses all that has not started, and every further call until [`Self::reopen`].
    pub fn stop(&mut self, reason: &str, now: Instant) {
        self.barred = Some(reason.to_owned());
        self.close_openings();
        for (key, call) in self.take_where(Call::is_pending) {
            self.abandon(key, call, reason, now);
        }
        self.expire_questions(true);
        self.expire_holds(None);
    }

    pub fn reopen(&mut self) {
        self.barred = None;
    }

    pub fn turn_began(&mut self) {
        self.runaway = Runaway::default();
        self.reopen();
    }

    /// With no agent left, no frame will come for a call that has had none.
    pub fn turn_ended(&mut self) {
        self.reopen();
        self.openings.retain(|(_, was_prompted)| !was_prompted);
        if self.agents.is_empty() {
            let is_unseen = |call: &Call| call.stage == Stage::Idle && call.frames == Frames::None;
            for (key, mut call) in self.take_where(is_unseen) {
                call.frames = Frames::Over;
                self.keep(key, call);
            }
        }
    }

    /// The child is ending. What its calls have changed is recorded at [`Self::child_ended`].
    pub fn child_gone(&mut self, reason: &str, now: Instant) {
        self.expire_questions(true);
        self.expire_holds(None);
        self.agents.clear();
        self.in_command = false;
        for (key, mut call) in self.take_where(|call| !call.gate.is_own()) {
            let is_undecided = call.frames == Frames::Made && call.decided.is_none();
            (call.waiter, call.hook, call.frames) = (None, None, Frames::Over);
            call.questions.clear();
            if call.has_started() {
                self.wait(key, call, Stage::Dying, None);
            } else if call.is_pending() || is_undecided {
                self.abandon(key, call, reason, now);
            } else {
                self.keep(key, call);
            }
        }
    }

    /// Its processes are gone.
    pub fn child_ended(&mut self) {
        for (key, call) in self.take_where(|call| call.stage == Stage::Dying) {
            self.end(key, call);
        }
    }

    fn next_key(&mut self) -> Key {
        self.serial += 1;
        self.serial
    }

    fn wait(&mut self, key: Key, mut call: Call, stage: Stage, deadline: Option<Instant>) {
        (call.stage, call.deadline) = (stage, deadline);
        self.keep(key, call);
    }

    /// Puts a record back, or drops it if it is over.
    fn keep(&mut self, key: Key, mut call: Call) {
        if call.stage == Stage::Idle && call.hook.is_none() {
            self.actions
                .extend(call.words.drain(..).map(Action::Remark));
        }
        if !call.is_over() {
            self.records.insert(key, call);
        } else if call.gate != Gate::SkillShell {
            // When an inline shell has run is only guessed, from the end of any skill.
            self.revoke(&mut call);
        }
    }

    fn take(&mut self, key: Key, stage: Stage) -> Option<Call> {
        self.records.get(&key).filter(|call| call.stage == stage)?;
        self.records.remove(&key)
    }

    fn key_of(&self, id: &str) -> Option<Key> {
        let is_it =
            |call: &Call| call.frames != Frames::Over && call.tool_use.id.as_deref() == Some(id);
        let mut records = self.records.iter();
        records.rfind(|(_, call)| is_it(call)).map(|(key, _)| *key)
    }

    fn take_by_id(&mut self, id: &str) -> Option<(Key, Call)> {
        self.records.remove_entry(&self.key_of(id)?)
    }

    fn take_where(&mut self, wanted: impl Fn(&Call) -> bool) -> Vec<(Key, Call)> {
        let found = self.records.extract_if(.., |_, call| wanted(call));
        found.collect()
    }
}

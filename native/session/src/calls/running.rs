//! From a call's start to its end: its hook, its result, its task and its records.

use std::{sync::Arc, time::Instant};

use countersign_protocol::{CallEnd, NoticeCode, Tool, claude::ToolHook};
use serde_json::Value;

use super::{
    Action, Call, Calls, Command, Conclusion, Frames, Gate, Key, PostHook, Printed, Stage, ToolUse,
    Unjudged,
};
use crate::{
    transcript::outcome::{self, Known, Returned},
    view::notice,
};

impl Calls {
    /// The hook after a call.
    pub fn ran(&mut self, request: String, ran: ToolHook, succeeded: bool, now: Instant) {
        let found = (ran.tool_use_id.as_deref()).and_then(|id| self.take_by_id(id));
        let (key, mut call) = found.unwrap_or_default();
        let (tool, response) = (ran.tool_name, ran.tool_response);
        let input = call.unstamped(ran.tool_input);
        (self.runaway).ran(ran.agent_id.as_deref(), tool.name(), &input, &response);
        if tool == Tool::Skill {
            self.skill_loaded();
        }
        let hook = PostHook {
            request,
            succeeded,
            is_subagents: ran.agent_id.is_some(),
            call: Arc::new(ToolUse {
                id: ran.tool_use_id,
                tool: tool.clone(),
                input,
                ..ToolUse::at(ran.cwd)
            }),
            response: response.clone(),
            reached: call.reached,
            shown: call
                .details
                .as_ref()
                .map(|it| it.shown.clone())
                .unwrap_or_default(),
        };
        if !self.has_run(&mut call, now) {
            self.actions.push_back(Action::Proceed(hook, Vec::new()));
            return self.keep(key, call);
        }
        let text = |key: &str| response.get(key).and_then(Value::as_str);
        let is_task = text("backgroundTaskId").is_some() || tool == Tool::Monitor && succeeded;
        call.output = text("backgroundOutputPath").map(Into::into);
        let confined = call.confined().filter(|_| call.output.is_none());
        let confined = confined.map(|command| {
            let parts = [text("stdout"), text("stderr"), response.as_str()];
            let printed = parts.map(Option::unwrap_or_default).join("\n");
            (command, Printed::Text(printed))
        });
        let writing = call.details.as_ref().filter(|details| details.writes());
        call.inspection = writing.map(|details| details.analysis.clone());
        call.data = (hook.is_subagents && tool != Tool::Read).then_some(response);
        call.hook = Some(hook);
        self.search_output(&mut call);

        let is_concluding = if is_task && !call.task_ended {
            call.stage = Stage::Background;
            let turn = *call.turn.get_or_insert(self.turn);
            self.actions.push_back(Action::Background(key, turn));
            false
        } else {
            call.stage = Stage::Idle;
            self.conclude(key, &mut call, succeeded, confined)
        };
        self.keep(key, call);
        if !is_concluding {
            self.concluded(key, Vec::new());
        }
    }

    /// Its records are made. `words` are for the model.
    pub fn concluded(&mut self, key: Key, words: Vec<String>) {
        if let Some(call) = self.records.get_mut(&key)
            && let Some(hook) = &call.hook
            && let Some(analysis) = call.inspection.take()
        {
            call.words.extend(words);
            let edit = hook.succeeded.then(|| (call.tool_use.clone(), analysis));
            let inspect = Action::Inspect(key, hook.call.cwd.clone(), edit);
            return self.actions.push_back(inspect);
        }
        self.inspected(key, words);
    }

    pub fn inspected(&mut self, key: Key, words: Vec<String>) {
        let mut call = self.records.remove(&key).unwrap_or_default();
        for text in words {
            self.tell_model(&mut call, text);
        }
        if let Some(hook) = call.hook.take() {
            let words = std::mem::take(&mut call.words);
            self.actions.push_back(Action::Proceed(hook, words));
        }
        self.keep(key, call);
    }

    /// The call's result has gone to the model.
    pub fn resulted(
        &mut self,
        returned: Returned<'_>,
        is_stopped: bool,
        now: Instant,
    ) -> Result<(), Unjudged> {
        let (key, mut call) = self.take_by_id(&returned.id).unwrap_or_default();
        let (failed, was_refused) = (returned.failed, call.is_refused());
        let has_run = call.stage == Stage::Running || !failed && self.has_run(&mut call, now);
        let is_pending = !has_run && call.is_pending();
        let is_unjudged = !is_pending && call.frames == Frames::Made && call.decided.is_none();
        let is_rejected = !was_refused && (is_pending || is_unjudged);
        let known = Known {
            tool: call.tool_use.tool.clone(),
            is_refused: was_refused || is_rejected,
            took: call.decided.map(|(_, since)| now - since),
            data: call.data.take(),
            end: is_stopped
                .then_some(CallEnd::Stopped)
                .or(is_rejected.then_some(CallEnd::Rejected)),
        };
        call.frames = Frames::Over;
        if is_unjudged && !failed {
            return Err(Unjudged(known.tool));
        } else if is_pending || is_unjudged {
            let reason = match is_pending {
                true => "One of Claude Code's own hooks or rules refused this.",
                false => "Claude Code rejected the call before it ran.",
            };
            self.abandon(key, call, reason, now);
        } else if has_run {
            self.end(key, call);
        } else {
            self.keep(key, call);
        }
        let counts = !(was_refused || is_pending || is_stopped);
        let result = outcome::tool_result(returned, known);
        self.actions.push_back(Action::Show(result));
        if let Some((warning, stops)) = counts.then(|| self.runaway.resulted(failed)).flatten() {
            self.actions
                .push_back(Action::Show(notice(NoticeCode::Failures, warning)));
            self.actions.extend(stops.then_some(Action::Interrupt));
        }
        Ok(())
    }

    /// A subagent or a command that `claude` lists as a task has ended.
    pub fn task_ended(&mut self, task: &str, call: Option<&str>, failed: bool) {
        self.agents.remove(task);
        let is_its = |it: &Call| call.is_some() && it.tool_use.id.as_deref() == call;
        for (key, mut call) in self.take_where(is_its) {
            call.task_ended = true;
            call.failed.get_or_insert(failed);
            self.search_output(&mut call);
            if call.stage == Stage::Background {
                self.end(key, call);
            } else {
                self.keep(key, call);
            }
        }
    }

    /// The confined command with this name has ended. What it has started may go on.
    pub fn command_ended(&mut self, name: &str, failed: bool) {
        for (key, mut call) in self.take_where(|call| call.is_launched_as(name)) {
            call.failed = Some(failed);
            for question in &mut call.questions {
                question.is_late = true;
            }
            self.search_output(&mut call);
            self.keep(key, call);
        }
    }

    /// No hook reports the end of a skill's inline shell, but it is over once the skill has loaded.
    pub fn skill_loaded(&mut self) {
        let is_inline = |call: &Call| call.gate == Gate::SkillShell && call.stage == Stage::Running;
        for (key, call) in self.take_where(is_inline) {
            self.end(key, call);
        }
    }

    /// Whether it was allowed. One of the user's own hooks may have answered `can_use_tool` in our place.
    fn has_run(&mut self, call: &mut Call, now: Instant) -> bool {
        if call.stage == Stage::Approved {
            self.started(call, now);
            call.stage = Stage::Running;
        }
        call.stage == Stage::Running
    }

    /// Ends a call for which no hook has come.
    pub(super) fn end(&mut self, key: Key, mut call: Call) {
        self.conclude(key, &mut call, false, None);
        call.openings.clear();
        self.wait(key, call, Stage::Idle, None);
    }

    /// False if there is nothing to record.
    pub(super) fn conclude(
        &mut self,
        key: Key,
        call: &mut Call,
        succeeded: bool,
        confined: Option<(Command, Printed)>,
    ) -> bool {
        let details = call.details.take().filter(|details| details.writes());
        let has_work = details.is_some() || confined.is_some();
        self.actions.extend(has_work.then(|| {
            Action::Conclude(Conclusion {
                key,
                turn: call.turn.unwrap_or(self.turn),
                succeeded,
                has_hooks: call.hook.is_some() && call.frames == Frames::Made,
                details,
                confined,
            })
        }));
        has_work
    }

    /// Has a background command's output searched once it has ended.
    fn search_output(&mut self, call: &mut Call) {
        if let (Some(failed), Some(command)) = (call.failed, call.confined())
            && let Some(file) = call.output.take()
        {
            // No hook waits for this.
            let key = self.next_key();
            self.actions.push_back(Action::Conclude(Conclusion {
                key,
                turn: self.turn,
                succeeded: !failed,
                has_hooks: false,
                details: None,
                confined: Some((command, Printed::File(file))),
            }));
        }
    }

    pub(super) fn tell_model(&mut self, call: &mut Call, text: String) {
        let has_returned = call.frames == Frames::Over || call.stage == Stage::Background;
        if call.tool_use.id.is_none() || has_returned && call.hook.is_none() {
            self.actions.push_back(Action::Remark(text));
        } else {
            call.words.push(text);
        }
    }
}

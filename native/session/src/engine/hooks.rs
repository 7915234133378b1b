//! The child's requests: hooks, permissions and elicitations. Each gets exactly one response.

use std::path::PathBuf;

use countersign_protocol::{
    Mode,
    claude::{ControlRequest, Hook, ToolHook},
};
use serde_json::Value;
use tokio::sync::oneshot;

use super::{Engine, Handle, Message, actions, now};
use crate::{
    broker::{Gate, ToolUse, other_asker},
    wire,
};

/// Each names the child that asked, and the hook's request.
pub enum Done {
    /// With the reason, if a prompt that `claude` sent itself may not go on.
    PromptJudged(u64, String, Option<String>),
    /// The project's settings have been looked at. With the hook's event, and its call.
    TrustChecked(u64, String, &'static str, String),
}

impl Engine {
    pub(super) fn on_control_request(&mut self, id: String, request: Value) {
        let root = self.handle.backend.project.root.clone();
        match serde_json::from_value(request) {
            Ok(ControlRequest::HookCallback { input }) => self.on_hook(id, input),
            Ok(ControlRequest::CanUseTool {
                tool_name: tool,
                input,
                tool_use_id,
                agent_id: agent,
                cause,
            }) => {
                let cwd = self
                    .run
                    .as_ref()
                    .and_then(|run| run.cwd.clone())
                    .unwrap_or(root);
                let call = ToolUse {
                    id: tool_use_id,
                    tool,
                    input,
                    cwd,
                    agent,
                    asked_by: other_asker(&cause),
                    ..ToolUse::default()
                };
                self.broker.asked(id, Gate::Permission, call, now());
            }
            Ok(ControlRequest::McpMessage { message }) => self.on_mcp_message(id, message),
            Ok(ControlRequest::Elicitation {
                mcp_server_name,
                form,
            }) => {
                let tool = mcp_server_name.unwrap_or_default();
                let call = ToolUse {
                    tool,
                    input: form.into(),
                    cwd: root,
                    ..ToolUse::default()
                };
                self.broker.asked(id, Gate::Elicitation, call, now());
            }
            // With `onFailure: "block"`, and for `can_use_tool`, an error is a refusal.
            Err(cause) => {
                tracing::warn!("a control request is unknown or malformed");
                if let Some(run) = &self.run {
                    run.child.send(wire::failure(
                        &id,
                        &format!("Countersign cannot read this request: {cause}"),
                    ));
                }
            }
        }
    }

    fn on_hook(&mut self, id: String, hook: Hook) {
        match hook {
            Hook::UserPromptSubmit { prompt } => self.turns.hooked(id, prompt),
            Hook::PreToolUse(hook) => {
                let (agent, call) = (hook.agent_id.as_deref(), hook.tool_use_id.as_deref());
                let gate = self
                    .run
                    .as_mut()
                    .map_or(Gate::Hook, |run| run.forks.gate(agent, call));
                self.before_call(id, gate, hook);
            }
            Hook::PreSkillShellCommand(hook) => self.before_call(id, Gate::SkillShell, hook),
            Hook::PostToolUse(hook) => self.after_call(id, hook, true),
            Hook::PostToolUseFailure(hook) => self.after_call(id, hook, false),
            // A project's settings take effect through a new child, after the trust check.
            Hook::ConfigChange { source, file_path } => {
                let is_users = matches!(source.as_str(), "user_settings" | "policy_settings")
                    || file_path.is_some_and(|file| {
                        file.starts_with(&self.handle.backend.project.places.claude)
                    });
                let later = "Countersign loads this at the next prompt.";
                self.respond(
                    &id,
                    if is_users {
                        wire::proceed("ConfigChange", None)
                    } else {
                        wire::block(later)
                    },
                );
            }
        }
    }

    /// `claude` would read what a prompt of its own mentions, so that text is judged first.
    pub(super) fn admit_prompt(&mut self, id: String, unjudged: Option<String>) {
        let (Some(prompt), Some(run)) = (unjudged, &self.run) else {
            return self.let_proceed(&id, "UserPromptSubmit", None);
        };
        let (run, mode) = (run.id, self.state.mode);
        self.spawn(|handle| async move {
            check_trust(&handle, handle.backend.project.root.clone()).await;
            let barred = handle.work(move |backend| backend.barred_mention(&prompt, mode));
            let refusal = match barred.await {
                Ok(path) => {
                    path.map(|path| format!("it mentions {path}, which needs your approval"))
                }
                Err(fault) => Some(fault.message),
            };
            Message::Hook(Done::PromptJudged(run, id, refusal))
        });
    }

    pub(super) fn on_hook_done(&mut self, done: Done) {
        match done {
            Done::PromptJudged(run, ..) | Done::TrustChecked(run, ..) if !self.is_running(run) => {}
            Done::PromptJudged(_, id, None) => self.let_proceed(&id, "UserPromptSubmit", None),
            Done::PromptJudged(_, id, Some(cause)) => {
                let message = format!("A prompt that claude sent itself was dropped: {cause}.");
                self.respond(&id, wire::block(&message));
                self.inform(message);
            }
            Done::TrustChecked(_, id, event, call) => self.let_proceed(&id, event, Some(&call)),
        }
    }

    fn before_call(&mut self, id: String, gate: Gate, hook: ToolHook) {
        let planning = hook.permission_mode.as_deref() == Some("plan");
        if let Some(run) = self.run.as_mut().filter(|_| hook.agent_id.is_none()) {
            run.cwd = Some(hook.cwd.clone());
        }
        let repeated = gate != Gate::SkillShell
            && self
                .runaway
                .repeats(hook.agent_id.as_deref(), &hook.tool_name, &hook.tool_input);
        let ToolHook {
            tool_use_id,
            tool_name: tool,
            tool_input: input,
            cwd,
            agent_id,
            agent_type,
            ..
        } = hook;
        let task = self.run.as_ref().zip(agent_id.as_deref());
        let task = task.and_then(|(run, agent)| run.forks.task_of(agent));
        let agent = agent_id.map(|id| agent_type.unwrap_or(id));
        self.broker.asked(
            id,
            gate,
            ToolUse {
                id: tool_use_id,
                tool,
                input,
                cwd,
                agent,
                task,
                planning,
                repeated,
                asked_by: None,
            },
            now(),
        );
    }

    /// Holds the hook until the call's changes are on record, so that the next call starts from them.
    fn after_call(&mut self, id: String, hook: ToolHook, succeeded: bool) {
        let event = if succeeded {
            "PostToolUse"
        } else {
            "PostToolUseFailure"
        };
        if let Some(call) = hook
            .tool_use_id
            .as_ref()
            .filter(|_| hook.agent_id.is_some())
        {
            self.outcomes.ran_in_subagent(call, &hook.tool_response);
        }
        self.runaway.ran(
            hook.agent_id.as_deref(),
            &hook.tool_name,
            &hook.tool_input,
            &hook.tool_response,
        );
        match hook.tool_name.as_str() {
            "EnterPlanMode" if succeeded && hook.agent_id.is_none() => self.state.mode = Mode::Plan,
            "ExitPlanMode" if succeeded && hook.agent_id.is_none() => self.leave_plan(),
            "Skill" => self.broker.skill_loaded(),
            _ => {}
        }
        let call = hook.tool_use_id.unwrap_or_default();
        let ticket = self
            .broker
            .ran(&call)
            .filter(|ticket| !self.handle.backend.dismiss(*ticket));
        let (Some(ticket), Some(run)) = (ticket, &mut self.run) else {
            return self.let_proceed(&id, event, Some(&call));
        };
        let has_ended = run.ended_early.remove(&call);
        let is_task = hook.tool_response.get("backgroundTaskId").is_some()
            || hook.tool_name == "Monitor" && succeeded;
        if is_task && !has_ended {
            self.handle.backend.backgrounded(ticket, self.last_turn);
            run.background.insert(call.clone(), ticket);
            return self.proceed_under_trust(id, event, call, hook.cwd);
        }

        let (handle, run, turn) = (self.handle.clone(), run.id, self.last_turn);
        let place = ToolUse {
            cwd: hook.cwd.clone(),
            ..ToolUse::default()
        };
        let watched = self.watch_edit(&ToolUse {
            tool: hook.tool_name,
            input: hook.tool_input,
            ..place.clone()
        });
        let (recorded, done) = oneshot::channel::<()>();
        self.jobs.spawn(async move {
            // Posted, and not returned, so that the hook's answer has the call's word for the model.
            handle.post(actions::conclude(&handle, ticket, turn, succeeded).await);
            drop(recorded);
            Message::Finished(Ok(()))
        });
        self.spawn(|handle| async move {
            drop(done.await);
            if let Some(edit) = watched.filter(|_| succeeded) {
                edit.after(&handle).await;
            }
            check_trust(&handle, hook.cwd).await;
            Message::Hook(Done::TrustChecked(run, id, event, call))
        });
    }

    /// For a command that goes on in the background, and may have changed a hook already.
    fn proceed_under_trust(&mut self, id: String, event: &'static str, call: String, cwd: PathBuf) {
        let Some(run) = self.run.as_ref().map(|run| run.id) else {
            return;
        };
        self.spawn(|handle| async move {
            check_trust(&handle, cwd).await;
            Message::Hook(Done::TrustChecked(run, id, event, call))
        });
    }

    /// `call` is the one that has ended, if the hook is about one.
    fn let_proceed(&mut self, id: &str, event: &str, call: Option<&str>) {
        self.for_model.extend(self.broker.remarks(call));
        let instructions = self.handle.backend.untold();
        let context: Vec<_> = self.for_model.drain(..).chain(instructions).collect();
        self.respond(
            id,
            wire::proceed(event, (!context.is_empty()).then(|| context.join("\n\n"))),
        );
    }
}

/// A command may have changed a hook or its script. No hook of a later event runs while ours is held.
async fn check_trust(handle: &Handle, cwd: PathBuf) {
    let place = ToolUse {
        cwd,
        ..ToolUse::default()
    };
    handle.consult(Gate::AfterCall, place).await;
}

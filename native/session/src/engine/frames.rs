//! What the child says, apart from its requests.

use countersign_protocol::{
    CallEnd, ErrorCode, Mode, Outcome, Usage,
    claude::{ApiRetry, Block, Delta, Frame, Said, StreamEvent, System, TurnResult},
};
use countersign_render::keeping_lines;

use super::{Engine, Message, now, retry::Progress};
use crate::{
    backend::Backend,
    brief,
    broker::Unjudged,
    child::{Output, locate},
    outcome::Returned,
    request::Fault,
    speech::Speaker,
    tasks,
};

impl Engine {
    pub(super) fn on_output(&mut self, output: Output) {
        match output {
            Output::Frame(frame) => self.on_frame(*frame),
            Output::Malformed(cause) => {
                self.report(Fault::new(
                    ErrorCode::Internal,
                    format!("claude wrote a malformed message: {cause}."),
                ));
            }
            Output::TooLarge => {
                self.halt(Fault::new(
                    ErrorCode::TooLarge,
                    "claude wrote a message of over 128 MiB, so it was stopped.",
                ));
            }
            Output::Exited(cause) if self.refused_servers() => self.start_without_servers(&cause),
            Output::Exited(cause) => self.halt(Fault::new(
                ErrorCode::ChildExited,
                format!("claude exited {cause}"),
            )),
        }
    }

    fn on_frame(&mut self, frame: Frame) {
        self.observe(&frame);
        match frame {
            Frame::ControlRequest {
                request_id,
                request,
            } => self.on_stamped_request(request_id, request),
            Frame::ControlCancelRequest { request_id } => self.broker.withdrawn(&request_id, now()),
            Frame::ControlResponse { response } => self.on_control_response(response),
            Frame::CommandLifecycle {
                command_uuid,
                state,
            } => self.turns.moved(&command_uuid, state),
            Frame::System(system) => self.on_system(system),
            Frame::StreamEvent {
                event,
                parent_tool_use_id,
            } => self.on_stream(event, parent_tool_use_id),
            Frame::Assistant(said) => self.on_assistant(said),
            Frame::User(said) => {
                for block in said.message.content.into_blocks() {
                    if let Block::ToolResult {
                        tool_use_id,
                        content,
                        is_error,
                    } = block
                    {
                        self.on_tool_result(Returned {
                            id: tool_use_id,
                            text: content.into_text(),
                            failed: is_error == Some(true),
                            data: &said.tool_use_result,
                        });
                    }
                }
            }
            Frame::Result(result) => self.on_result(result),
            Frame::ConversationReset {
                new_conversation_id,
            } => {
                self.session = new_conversation_id;
                self.retell_instructions();
                self.start_afresh(&[]);
            }
            Frame::RateLimitEvent { .. } | Frame::Unknown => {}
        }
    }

    fn on_system(&mut self, system: System) {
        let Some(run) = &mut self.run else { return };
        match system {
            System::Init {
                session_id,
                claude_code_version,
                permission_mode,
                mcp_servers,
                capabilities,
            } => {
                if let Some(Err(fault)) =
                    claude_code_version.map(|text| locate::check_version(locate::version(&text)))
                {
                    return self.halt(fault);
                }
                // A slash command can enter plan mode too.
                if permission_mode.as_deref() == Some("plan")
                    && !run.requests.has("set_permission_mode")
                {
                    self.state.mode = Mode::Plan;
                }
                if !self.turns.is_overtaken() {
                    run.forks.command_ended();
                }
                if capabilities.iter().any(|name| name == "msg_lifecycle_v1") {
                    self.turns.child_follows_prompts();
                }
                self.cut = None;
                self.session = session_id.or(self.session.take());
                self.broker.skill_loaded();
                self.check_servers(mcp_servers);
            }
            System::TaskStarted {
                task,
                tool_use_id: call,
                is_backgrounded,
            } => {
                run.forks
                    .task_started(task.task_id.clone(), call.as_deref(), &task.description);
                run.tasks.started(task, call, is_backgrounded);
            }
            System::TaskProgress {
                task_id,
                description,
            } => run.tasks.progressed(&task_id, &description),
            System::BackgroundTasksChanged { tasks } => run.tasks.listed(tasks),
            System::TaskNotification {
                task_id,
                tool_use_id,
                status,
            } => {
                if let Some(call) = tool_use_id {
                    match run.background.remove(&call) {
                        Some(ticket) => self.release(ticket),
                        None => drop(run.ended_early.insert(call)),
                    }
                }
                self.on_task_ended(&task_id, tasks::end_of(&status));
            }
            System::CommandsChanged { commands } => self.set_commands(commands),
            // One retry may renew a token. More only keep the user waiting.
            System::ApiRetry(ApiRetry {
                attempt: 2..,
                error_status: Some(401),
                ..
            }) => {
                self.signed_out("The service refused the credentials.");
                self.interrupt();
            }
            System::ApiRetry(retry) => self.retrying(&retry),
            System::CompactBoundary => {
                self.compacted = true;
                self.retell_instructions();
                self.inform("The conversation was compacted.");
            }
            System::Informational { .. } if self.turns.is_refusing() => {}
            System::Informational { content } | System::LocalCommandOutput { content } => {
                self.inform(brief::shortened(&content, 16 << 10));
            }
            System::Status { .. }
            | System::SessionTitleChanged { .. }
            | System::ModelFallback(_)
            | System::ModelRefusalFallback(_)
            | System::Unknown => {}
        }
    }

    /// What a hook told the model is gone with the earlier messages.
    pub(super) fn retell_instructions(&mut self) {
        let forget = |backend: &Backend| {
            backend.trust().forget_nested();
            Ok(())
        };
        self.work(forget, Message::Finished);
    }

    /// False, and the child is gone, if the model answers a prompt that our hook never saw.
    fn admit_answer(&mut self, speaker: &Speaker) -> bool {
        if speaker.is_some() {
            return true;
        }
        if self.turns.answer_began().is_err() {
            self.bypassed("began to answer");
            return false;
        }
        if !self.turns.is_preparing() && !self.turns.is_overtaken() {
            self.progress = Progress::Begun;
        }
        true
    }

    fn on_stream(&mut self, event: StreamEvent, speaker: Speaker) {
        match event {
            StreamEvent::MessageStart { message } if self.admit_answer(&speaker) => {
                self.speech.message_started(speaker, message.id);
            }
            StreamEvent::ContentBlockDelta {
                delta: Delta::TextDelta { text },
            } => {
                self.speech.push(speaker, false, &text, &mut self.viewer);
            }
            StreamEvent::ContentBlockDelta {
                delta: Delta::ThinkingDelta { thinking },
            } if !thinking.is_empty() => {
                self.speech.push(speaker, true, &thinking, &mut self.viewer);
            }
            StreamEvent::ContentBlockStop => self.speech.finish(&speaker),
            _ => {}
        }
    }

    fn on_assistant(&mut self, mut said: Said) {
        // A block is shown after the text before it, which has to be rendered first.
        if let Some(rest) = said.split_off_later_blocks()
            && let Some(run) = &mut self.run
        {
            run.postponed = Some(Output::Frame(Box::new(Frame::Assistant(rest))));
        }
        let Said {
            message,
            parent_tool_use_id: speaker,
            error,
            ..
        } = said;
        if let Some(error) = error.filter(|_| speaker.is_none()) {
            let text = message.content.into_text();
            return if error == "authentication_failed" {
                self.signed_out(&text)
            } else {
                self.model_failed(&text)
            };
        }
        if !message.is_synthetic() && !self.admit_answer(&speaker) {
            return;
        }
        let is_local = message.is_synthetic();
        let streamed = self.speech.was_streamed(&speaker, &message.id);
        for block in message.content.into_blocks() {
            match block {
                Block::ToolUse { id, name, input } => {
                    self.broker.announced(&id, &name, &input);
                    self.outcomes.announced(&id, &name);
                    let call = brief::tool_call(id, speaker.clone(), name, &input);
                    self.viewer.show(&call);
                }
                Block::Text { .. } if is_local && self.compacted => {}
                Block::Text { text } if is_local => {
                    self.speech
                        .whole(speaker.clone(), false, keeping_lines(&text))
                }
                Block::Text { text } if !streamed => {
                    self.speech.whole(speaker.clone(), false, text)
                }
                Block::Thinking { thinking } if !streamed && !thinking.is_empty() => {
                    self.speech.whole(speaker.clone(), true, thinking);
                }
                _ => {}
            }
        }
    }

    fn on_tool_result(&mut self, returned: Returned<'_>) {
        let (id, failed) = (&returned.id, returned.failed);
        let was_refused = self.outcomes.is_refused(id);
        let outcome = match self.broker.resulted(id, failed, now()) {
            Ok(outcome) => outcome,
            Err(Unjudged { tool }) => return self.bypassed(&format!("ran {tool}")),
        };
        self.drain_broker();
        let end = if self.turns.is_stopped() {
            Some(CallEnd::Stopped)
        } else {
            // The broker has only now learnt that the call will not run.
            (!was_refused && self.outcomes.is_refused(id)).then_some(CallEnd::Rejected)
        };
        self.viewer.show(&self.outcomes.resulted(returned, end));
        if outcome == Some(Outcome::Deny) || self.turns.is_stopped() {
            return;
        }
        self.count_result(failed);
    }

    fn on_result(&mut self, result: TurnResult) {
        if !self.turns.is_overtaken()
            && let Some(run) = &mut self.run
        {
            run.forks.command_ended();
        }
        let models = result.model_usage.values();
        let read = models.clone().map(|used| {
            used.input_tokens + used.cache_read_input_tokens + used.cache_creation_input_tokens
        });
        self.state.usage = Usage {
            input_tokens: read.sum(),
            output_tokens: models.map(|used| used.output_tokens).sum(),
            cost_usd: result.total_cost_usd,
        };
        self.recheck_servers();
        if result.is_error {
            self.model_failed(&result.result.unwrap_or_else(|| result.errors.join("\n")));
        }
        self.broker.skill_loaded();
        self.speech.finish(&None);
        self.turns.resulted();
    }
}

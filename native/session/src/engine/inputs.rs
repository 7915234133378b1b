//! Routes what the host asks for, and what the child says. Each request of the child gets exactly one response.

use countersign_guard::Policy;
use countersign_protocol::{
    ErrorCode, Event, Mode, Request, TaskEnd, TaskKind, Tool,
    claude::{
        Block, ControlRequest, Delta, Frame, Hook, Said, StreamEvent, System, ToolHook, TurnResult,
    },
};
use countersign_render::{Target, keeping_lines};
use serde_json::Value;

use super::{Engine, Message, now};
use crate::{
    account, brief,
    calls::{Gate, ToolUse, Unjudged, Waiter, other_asker},
    child::{McpDone, Output, locate, tasks},
    editor::symbols,
    failures,
    jobs::{Basis, Workspace},
    prompts::returned,
    request::Fault,
    sandbox,
    session::Session,
    settings::{self, edit_policy},
    speech::Speaker,
    transcript::outcome::Returned,
    trust::Trust,
    wire::Response,
};

impl Engine {
    pub(super) fn on_request(&mut self, request: Request) -> Result<(), Fault> {
        let (view, jobs, child) = (&mut self.view, &mut self.jobs, &mut self.child);
        let (prompts, models) = (&mut self.prompts, &mut self.account.models);
        let idle = |is_busy: bool, deed: &str| match is_busy {
            true => Err(Fault::invalid(format!(
                "Claude is working. Stop it before you {deed}."
            ))),
            false => Ok(()),
        };
        match request {
            Request::Prompt {
                text,
                images,
                steer,
            } => {
                let mut prompt = prompts.make(text, images)?;
                prompt.in_view = self.editor.take_context(view);
                prompts.enqueue(prompt, steer, child)?;
            }
            Request::Unqueue { id, edit } => {
                if let Some(prompt) = prompts.turns.withdraw(&id).filter(|_| edit) {
                    view.tell(&returned(&prompt));
                }
            }
            Request::SendQueue => prompts.turns.release(),
            Request::Retry => prompts.retry(child, view)?,
            Request::Rewind {
                prompt,
                files,
                rest,
            } => {
                idle(prompts.turns.is_working(), "rewind")?;
                if files
                    && child
                        .tasks
                        .in_background()
                        .any(|task| task.kind == TaskKind::Agent)
                {
                    return Err(Fault::invalid(
                        "A subagent is still working on the files. Stop it before you rewind them.",
                    ));
                }
                let actions = self
                    .session
                    .rewind
                    .begin(prompt, files, rest, &view.transcript);
                self.step_rewind(actions);
            }
            // A host with an editor opens a tab for the copy. In any other, the copy takes this conversation's place.
            Request::Fork { prompt } => {
                let is_in_place = self.editor.abilities.is_none();
                idle(is_in_place && prompts.turns.is_working(), "fork")?;
                (self.session).fork(view.transcript.uuids_from(&prompt)?, jobs);
            }
            Request::ListConversations { query } => self.session.list(query, jobs),
            Request::Resume { session, before } => {
                idle(prompts.turns.is_running(), "resume a conversation")?;
                match session {
                    Some(id) => Session::load(id, before, jobs),
                    None => child.launch.want(false),
                }
            }
            Request::StopTask { id } => child.stop_task(&id)?,
            Request::Answer(answer) => {
                (self.calls.answered(answer, view.state.mode, now())).map_err(Fault::invalid)?;
            }
            Request::SendSecrets { placeholders } => crate::secrets::send(placeholders, jobs),
            Request::Interrupt => self.interrupt(),
            Request::Undo(undo) => self.changes.undo(undo, jobs),
            Request::Redo(redo) => self.changes.redo(redo, jobs),
            Request::Tally(query) => self.changes.tally(query, view, jobs),
            Request::Review(query) => self.changes.review(query, view, jobs)?,
            Request::MarkReviewed(mark) => {
                self.changes.mark_reviewed(mark, view, jobs)?;
                self.follow_commit_cards();
            }
            Request::SetMode { mode } => self.settings.set_mode(mode, child, view, jobs)?,
            Request::ListSettings => {
                (self.jobs).run_on(self.basis(), settings::list, Message::reply)
            }
            // Trust is only ever given on its card, so this brings that card up.
            Request::SetTrust { trusted: true } => {
                self.settings.trust.reconsider();
                if self.settings.unplanned == Mode::DontAsk {
                    view.inform("Trusting the project needs your answer, and this mode never asks. Choose another mode first.");
                } else if !self.launch_if_idle() {
                    self.view.inform(
                        "You will be asked about the project's agent settings at your next prompt.",
                    );
                }
            }
            Request::SetTrust { .. } if view.state.trust.is_none() => {}
            Request::SetTrust { .. } => {
                let withdraw = |basis: &mut Basis| basis.change_trust(Trust::withdraw);
                (self.jobs).run_on(self.basis(), withdraw, settings::Done::Withdrawn);
            }
            Request::ListGrants => {
                jobs.run_in_order(|it| Ok(it.listed_grants()), settings::Done::Grants);
            }
            Request::Revoke(grant) => self.settings.revoke(grant, jobs),
            Request::Relax { category } => {
                let told =
                    format!("From now on, what was refused as “{category}” asks you instead.");
                edit_policy(
                    move |it| Policy::add_relax(it, category),
                    (told, false),
                    jobs,
                );
            }
            Request::KeepEnv { name } => {
                let told = format!("From your next prompt on, Claude Code gets {name}.");
                edit_policy(
                    move |it| Policy::add_keep_env(it, &name),
                    (told, true),
                    jobs,
                );
            }
            Request::SetSandbox { on } => {
                self.sandbox.switch(on, true, jobs);
            }
            Request::ChooseForSandbox { rules } => sandbox::choose(rules, view, jobs)?,
            Request::OpenSandbox(request) => {
                let rerun = request.rerun;
                sandbox::open(request, &mut self.calls, view, jobs)?;
                if rerun {
                    prompts.ask_for_rerun(child)?;
                }
            }
            Request::SetModel { model } => models.set_model(model, child, &mut view.state),
            Request::SetEffort { effort } => models.set_effort(effort, child, &mut view.state)?,
            Request::ListServers => child.ask_servers(McpDone::Listed),
            Request::ManageServer { name, action } => child.manage_server(name, action),
            Request::SignIn { console } => self.account.signing_in.begin(console, child),
            Request::SignInCode { code } => self.account.signing_in.pass_code(&code, child)?,
            Request::Sync => {
                self.view.replay(self.unfinished());
                self.follow_commit_cards();
            }
            Request::Draft { text } => view.draft = text,
            Request::CardDraft(draft) => view.keep_draft(draft),
            Request::ReviewDraft { comments } => view.comments = comments,
            Request::Quote { text } => {
                let hide = move |it: &Workspace| {
                    it.secrets.refresh();
                    let text = it.secrets.mask(&text);
                    Ok(Event::Quoted { text })
                };
                jobs.run_in_order(hide, Message::reply);
            }
            Request::Complete { query } => jobs.reply(move |workspace| Event::Completions {
                paths: workspace.links.complete(&query),
                query,
            }),
            Request::OpenLink { target } if target.starts_with(symbols::SCHEME) => {
                jobs.handle.spawn(|handle| handle.open_symbol(target));
            }
            Request::OpenLink { target } => jobs.reply(move |it| open_link(it, &target)),
            Request::AttachEditor(abilities) => {
                // A child learns of the host tool when it starts.
                if abilities.diagnostics != self.editor.diagnoses() {
                    child.launch.outdate();
                }
                self.editor.abilities = Some(abilities);
            }
            Request::EditorContext(context) => {
                (self.editor).set_context(context, self.basis(), &mut self.view)?;
            }
            Request::LinkSymbols { texts } => self.editor.link_symbols(&texts, &jobs.handle),
            Request::Diagnostics { id, .. }
            | Request::Definitions { id, .. }
            | Request::SaveDone { id, .. } => self.editor.answered(id, request),
            Request::UserSaved { path } => {
                let note =
                    move |it: &Workspace| Ok(it.checkpoints().map(|it| it.user_saved(&path)));
                jobs.run(note, |_| crate::changes::Done::Stale);
                child.masking.notes.look_again(jobs);
            }
        }
        Ok(())
    }

    pub(super) fn on_output(&mut self, output: Output) {
        match output {
            Output::Frame(frame) => self.on_frame(*frame),
            Output::Malformed(cause) => {
                let message = format!("Claude Code sent a message that cannot be read: {cause}.");
                self.view.report(Fault::new(ErrorCode::Internal, message));
            }
            Output::TooLarge => {
                let message = "Claude Code sent a message of over 128 MiB, so it was stopped.";
                self.halt(Fault::new(ErrorCode::TooLarge, message));
            }
            Output::Exited(cause) if self.child.gives_up_servers(&cause, &mut self.view) => {
                self.retire("Claude Code was started again.");
            }
            Output::Exited(cause) => {
                self.halt(Fault::new(ErrorCode::ChildExited, cause));
            }
        }
    }

    fn on_frame(&mut self, frame: Frame) {
        (self.account).observe(&frame, &mut self.child, &mut self.view);
        match frame {
            Frame::ControlRequest {
                request_id,
                request,
            } => self.on_control_request(request_id, request),
            Frame::ControlCancelRequest { request_id } => self.calls.withdrawn(&request_id, now()),
            Frame::ControlResponse { response } => {
                if let Some(message) = self.child.responded(response, &mut self.view) {
                    self.on_message(message);
                }
            }
            Frame::CommandLifecycle {
                command_uuid,
                state,
            } => self.prompts.turns.moved(&command_uuid, state),
            Frame::System(system) => self.on_system(system),
            Frame::StreamEvent {
                event,
                parent_tool_use_id,
            } => self.on_stream(event, parent_tool_use_id),
            Frame::Assistant(said) => self.on_assistant(said),
            Frame::User(said) => {
                let blocks = said.message.content.into_blocks().into_iter();
                for returned in blocks.filter_map(|it| Returned::of(it, &said.tool_use_result)) {
                    let is_stopped = self.prompts.turns.is_stopped();
                    if let Err(Unjudged(tool)) = self.calls.resulted(returned, is_stopped, now()) {
                        return self.bypassed(&format!("ran {tool}"));
                    }
                }
            }
            Frame::Result(result) => self.on_result(result),
            Frame::ConversationReset {
                new_conversation_id: id,
            } => self.start_afresh(|session, _| {
                session.id = id;
                session.rename(None);
            }),
            Frame::RateLimitEvent { .. } | Frame::Unknown => {}
        }
    }

    fn on_control_request(&mut self, id: String, request: Value) {
        let mut call = ToolUse::at(self.child.cwd().clone());
        let gate = match serde_json::from_value(request) {
            Ok(ControlRequest::HookCallback { input }) => return self.on_hook(id, input),
            Ok(ControlRequest::CanUseTool {
                tool_name,
                input,
                tool_use_id,
                agent_id,
                cause,
            }) => {
                (call.id, call.tool, call.input) = (tool_use_id, tool_name, input);
                (call.agent, call.asked_by) = (agent_id, other_asker(&cause));
                Gate::Permission
            }
            Ok(ControlRequest::Elicitation {
                mcp_server_name: server,
                form,
            }) => {
                (call.tool, call.input) = (Tool::Other(server.unwrap_or_default()), form.into());
                Gate::Elicitation
            }
            Ok(ControlRequest::McpMessage { message }) => {
                let (basis, run) = (self.basis(), self.child.id());
                let serve =
                    async move { Message::Respond(run, id, basis.serve_tool(message).await) };
                return drop(self.jobs.handle.spawn(|_| serve));
            }
            Err(cause) => {
                tracing::warn!("a control request is unknown or malformed");
                let error = format!("Countersign cannot read this request: {cause}");
                return self.child.respond(id, Response::Error(error));
            }
        };
        self.calls.asked(Waiter::Child(id), gate, call, now());
    }

    fn on_hook(&mut self, id: String, hook: Hook) {
        if let (Hook::PreToolUse(call) | Hook::PreSkillShellCommand(call), Some(run)) =
            (&hook, &mut self.child.run)
            && call.agent_id.is_none()
        {
            run.cwd = Some(call.cwd.clone());
        }
        match hook {
            Hook::UserPromptSubmit { prompt } => self.prompts.turns.hooked(id, prompt),
            Hook::PreToolUse(hook) => self.calls.hooked(id, hook, false, now()),
            Hook::PreSkillShellCommand(hook) => self.calls.hooked(id, hook, true, now()),
            Hook::PostToolUse(hook) => self.after_success(id, hook),
            Hook::PostToolUseFailure(hook) => self.calls.ran(id, hook, false, now()),
            // A project's settings take effect through a new child, after the trust check.
            Hook::ConfigChange { source, file_path } => {
                let folder = &self.jobs.handle.workspace.project.places.claude;
                let is_users = matches!(source.as_str(), "user_settings" | "policy_settings")
                    || file_path.is_some_and(|file| file.starts_with(folder));
                let response = match is_users {
                    true => Response::Proceed("ConfigChange", Vec::new(), None),
                    false => Response::Block("Countersign loads this at the next prompt.".into()),
                };
                self.child.respond(id, response);
            }
        }
    }

    fn after_success(&mut self, id: String, hook: ToolHook) {
        match (&hook.tool_name, &hook.agent_id) {
            (Tool::EnterPlanMode, None) => self.view.state.mode = Mode::Plan,
            (Tool::ExitPlanMode, None) => self.settings.leave_plan(&mut self.view, &mut self.jobs),
            _ => {}
        }
        self.calls.ran(id, hook, true, now());
    }

    fn on_system(&mut self, system: System) {
        let (view, turns) = (&mut self.view, &mut self.prompts.turns);
        match system {
            System::Init {
                session_id,
                claude_code_version: version,
                permission_mode: mode,
                mcp_servers,
                capabilities,
            } => {
                let checked = version.map(|text| locate::check_version(locate::version(&text)));
                if let Some(Err(fault)) = checked {
                    return self.halt(fault);
                }
                // A slash command can enter plan mode too.
                if mode.as_deref() == Some("plan") && !self.child.is_asked("set_permission_mode") {
                    view.state.mode = Mode::Plan;
                }
                self.calls.in_command &= turns.is_overtaken();
                if capabilities.iter().any(|name| name == "msg_lifecycle_v1") {
                    turns.child_follows_prompts();
                }
                self.session.went_on(session_id, &mut self.child, view);
                self.calls.skill_loaded();
                self.child.servers.check(mcp_servers, view);
            }
            System::TaskStarted {
                task,
                tool_use_id: call,
                is_backgrounded,
            } => {
                if tasks::kind_of(&task) != TaskKind::Command {
                    let id = task.task_id.clone();
                    (self.calls).agent_started(id, call.as_deref(), &task.description);
                }
                self.child.tasks.started(task, call, is_backgrounded);
            }
            System::TaskProgress {
                task_id,
                description,
            } => self.child.tasks.progressed(&task_id, &description),
            System::BackgroundTasksChanged { tasks } => self.child.tasks.listed(tasks),
            System::TaskNotification {
                task_id,
                tool_use_id: call,
                status,
            } => {
                let end = tasks::end_of(&status);
                (self.calls).task_ended(&task_id, call.as_deref(), end == TaskEnd::Failed);
                self.child.task_ended(&task_id, end, view);
            }
            System::CommandsChanged { commands } => {
                account::set_commands(commands, &mut self.child, view);
            }
            System::ApiRetry(retry) if account::is_refused_key(&retry) => {
                self.signed_out("The service refused the credentials.");
                self.interrupt();
            }
            System::Status { .. } => self.warm_up(),
            System::CompactBoundary => {
                (self.child.run.iter_mut()).for_each(|run| run.compacted = true);
                view.inform("The conversation was compacted.");
                self.forget_context();
            }
            System::SessionTitleChanged { title } => {
                self.session.rename(Some(title));
                self.session.retitle(view);
            }
            System::Informational { .. } if turns.is_refusing() => {}
            System::Informational { content } | System::LocalCommandOutput { content } => {
                view.inform(brief::shortened(&content, 16 << 10));
            }
            _ => {}
        }
    }

    /// False, and the child is gone, if the model answers a prompt that our hook never saw.
    fn admit_answer(&mut self, speaker: &Speaker) -> bool {
        let turns = &mut self.prompts.turns;
        if speaker.is_none() && turns.answer_began().is_err() {
            self.bypassed("began to answer");
            return false;
        }
        if speaker.is_none() && !turns.is_preparing() && !turns.is_overtaken() {
            self.prompts.unanswered = None;
        }
        true
    }

    fn on_stream(&mut self, event: StreamEvent, speaker: Speaker) {
        match event {
            StreamEvent::MessageStart { message } if self.admit_answer(&speaker) => {
                self.speech.message_started(speaker, message.id);
            }
            StreamEvent::ContentBlockDelta { delta } => match delta {
                Delta::TextDelta { text } => {
                    self.speech.push(speaker, false, &text, &mut self.view)
                }
                Delta::ThinkingDelta { thinking } if !thinking.is_empty() => {
                    self.speech.push(speaker, true, &thinking, &mut self.view);
                }
                _ => {}
            },
            StreamEvent::ContentBlockStop => self.speech.finish(&speaker),
            _ => {}
        }
    }

    fn on_assistant(&mut self, mut said: Said) {
        let Some(run) = &mut self.child.run else {
            return;
        };
        // A block is shown after the text before it, which has to be rendered first.
        let later = said.split_off_later_blocks().map(Frame::Assistant);
        run.postponed = later.map(|frame| Output::Frame(frame.into()));
        let (message, speaker, compacted) = (said.message, said.parent_tool_use_id, run.compacted);
        match said.error.filter(|_| speaker.is_none()) {
            Some(error) if error == "authentication_failed" => {
                return self.signed_out(&message.content.into_text());
            }
            Some(_) => return self.model_failed(&message.content.into_text()),
            None if !message.is_synthetic() && !self.admit_answer(&speaker) => return,
            None => {}
        }
        let is_local = message.is_synthetic();
        let streamed = self.speech.was_streamed(&speaker, &message.id);
        for block in message.content.into_blocks() {
            let speaker = speaker.clone();
            match block {
                Block::ToolUse { id, name, input } => {
                    (self.view).show(brief::tool_call(id.clone(), speaker, &name, &input));
                    self.calls.announced(id, name, input);
                }
                Block::Text { .. } if is_local && compacted => {}
                Block::Text { text } if is_local => {
                    self.speech.whole(speaker, false, keeping_lines(&text));
                }
                Block::Text { text } if !streamed => self.speech.whole(speaker, false, text),
                Block::Thinking { thinking } if !streamed && !thinking.is_empty() => {
                    self.speech.whole(speaker, true, thinking);
                }
                _ => {}
            }
        }
    }

    fn on_result(&mut self, result: TurnResult) {
        self.calls.in_command &= self.prompts.turns.is_overtaken();
        (self.child.run.iter_mut()).for_each(|run| run.compacted = false);
        self.child.recheck_servers();
        if result.is_error {
            self.model_failed(&result.result.unwrap_or_else(|| result.errors.join("\n")));
        }
        self.calls.skill_loaded();
        self.speech.finish(&None);
        self.prompts.turns.resulted();
    }

    fn bypassed(&mut self, deed: &str) {
        let message = format!(
            "Claude Code {deed} without calling Countersign's hooks, so it was stopped. Look for `--bare` or \
             CLAUDE_CODE_SIMPLE in a wrapper script or in managed settings, and run `countersign doctor`."
        );
        self.halt(Fault::new(ErrorCode::HooksBypassed, message));
    }

    /// Once a turn, and not for the error that Stop itself causes.
    fn model_failed(&mut self, cause: &str) {
        self.prompts.offer_retry(&mut self.view);
        if self.prompts.turns.failed() {
            self.view.report(failures::of_model(cause));
        }
    }

    pub(super) fn signed_out(&mut self, cause: &str) {
        self.prompts.offer_retry(&mut self.view);
        if !self.prompts.turns.is_running() || self.prompts.turns.failed() {
            account::signed_out(cause, &mut self.child, &mut self.view);
        }
    }
}

fn open_link(workspace: &Workspace, target: &str) -> Event {
    match workspace.links.resolve(target) {
        Ok(Target::File {
            path,
            line,
            column,
            end_line,
        }) => Event::Open {
            path,
            line,
            column,
            end_line,
        },
        Ok(Target::Web(url)) => Event::OpenUrl { url },
        Err(cause) => Event::LinkRefused {
            reason: cause.to_string(),
        },
    }
}

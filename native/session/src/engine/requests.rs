//! What the host asks for.

use countersign_guard::Policy;
use countersign_protocol::{ErrorCode, Event, Mode, Request, Usage};
use countersign_render::Target;
use serde_json::json;

use super::{Engine, Message, editor::Diagnosed, now};
use crate::{
    backend::Backend,
    child::permission_mode,
    editor::symbols,
    history::{self, Resumed},
    prompt::Prompt,
    request::Fault,
    rewind::Fork,
};

pub enum Done {
    /// With the notice that says so.
    Relaxed(Result<String, Fault>),
    /// With the variable's name.
    EnvKept(Result<String, Fault>),
    Loaded(Result<Earlier, Fault>),
}

/// A saved conversation, read to be resumed.
pub struct Earlier {
    session: String,
    resumed: Resumed,
    fork: Option<Fork>,
}

fn policy_fault(error: impl ToString) -> Fault {
    Fault::new(ErrorCode::Policy, error)
}

impl Engine {
    pub(super) fn on_request(&mut self, request: Request) -> Result<(), Fault> {
        match request {
            Request::Prompt {
                text,
                images,
                steer,
            } => {
                let mut prompt = Prompt::new(format!("p{}", self.next_id()), text, images)?;
                prompt.in_view = self.take_editor_context();
                self.enqueue(prompt, steer)?;
            }
            Request::Unqueue { id, edit } => self.unqueue(&id, edit),
            Request::SendQueue => self.turns.release(),
            Request::Retry => self.retry()?,
            Request::Rewind { prompt, files } => self.rewind(prompt, files)?,
            Request::Fork { prompt } => self.fork(prompt)?,
            Request::StopTask { id } => self.stop_task(&id)?,
            Request::Answer(answer) if self.is_network_card(&answer.card) => {
                self.answer_network_card(&answer)
            }
            Request::Answer(answer) => self
                .broker
                .answered(answer, now())
                .map_err(Fault::invalid)?,
            Request::Interrupt => self.interrupt(),
            Request::OpenLink { target } if target.starts_with(symbols::SCHEME) => {
                self.open_symbol(&target)
            }
            Request::OpenLink { target } => {
                self.reply(move |backend| Ok(open_link(backend, &target)))
            }
            Request::Undo(undo) => self.undo(undo),
            Request::Redo(redo) => self.redo(redo),
            Request::SetMode { mode } => match self.handle.backend.policy.last().forbids(mode) {
                Some(cause) => return Err(Fault::invalid(cause)),
                None => self.set_mode(mode),
            },
            Request::ListSettings => self.reply_in_order(|backend| Ok(backend.settings())),
            Request::SetTrust { trusted } => self.set_trust(trusted),
            Request::SetSandbox { on } => self.set_sandbox(on),
            Request::OpenSandbox(request) => self.open_sandbox(request)?,
            Request::SetModel { model } => self.set_model(model),
            Request::SetEffort { effort } => self.set_effort(effort)?,
            Request::ListServers => self.list_servers(),
            Request::ManageServer { name, action } => self.manage_server(name, action),
            Request::SignIn { console } => self.sign_in(console),
            Request::SignInCode { code } => self.pass_code(&code)?,
            Request::Sync => {
                self.replay();
                self.follow_commit_cards();
            }
            Request::Draft { text } => self.viewer.draft = text,
            Request::CardDraft(draft) => self.viewer.keep_draft(draft),
            Request::ReviewDraft { comments } => self.viewer.comments = comments,
            Request::Complete { query } => {
                self.reply(move |backend| {
                    Ok(Event::Completions {
                        paths: backend.links.complete(&query),
                        query,
                    })
                });
            }
            Request::ListGrants => self.reply_in_order(|backend| Ok(grants(backend))),
            Request::Revoke(grant) => self.reply_in_order(move |backend| {
                backend.revoke(&grant)?;
                Ok(grants(backend))
            }),
            Request::Relax { category } => self.work_in_order(
                move |backend| {
                    Policy::add_relax(&backend.project.places, category).map_err(policy_fault)?;
                    Ok(format!(
                        "From now on, a `{category}` finding gets a card instead of a refusal."
                    ))
                },
                |result| Message::Request(Done::Relaxed(result)),
            ),
            Request::KeepEnv { name } => self.work_in_order(
                move |backend| {
                    Policy::add_keep_env(&backend.project.places, &name).map_err(policy_fault)?;
                    Ok(name)
                },
                |result| Message::Request(Done::EnvKept(result)),
            ),
            Request::Review(query) => self.reply_in_order(move |backend| backend.review(query)),
            Request::MarkReviewed(mark) => self.mark_reviewed(mark),
            Request::ListConversations => {
                self.reply(|backend| {
                    Ok(Event::Conversations {
                        conversations: history::list(&backend.project, &backend.lease),
                    })
                });
            }
            Request::Resume { .. } if self.turns.is_running() => {
                return Err(Fault::invalid(
                    "A turn is running. Stop it before you resume a conversation.",
                ));
            }
            Request::Resume { session: None, .. } => self.relaunch(),
            Request::Resume {
                session: Some(session),
                before,
            } => self.load(session, before),
            Request::AttachEditor(abilities) => self.attach_editor(abilities),
            Request::EditorContext(context) => self.set_editor_context(context)?,
            Request::Diagnostics {
                id,
                items,
                unanalysed,
            } => self.on_diagnostics(id, Diagnosed { items, unanalysed }),
            Request::Definitions { id, items } => self.on_definitions(id, items),
            Request::LinkSymbols { texts } => self.link_symbols(&texts),
            Request::SaveDone { id, error } => {
                if let Some(waiting) = self.saves.as_mut().and_then(|saves| saves.remove(&id)) {
                    drop(waiting.send(error));
                }
            }
            Request::UserSaved { path } => self.work(
                move |backend| {
                    drop(backend.checkpoints().map(|all| all.user_saved(&path)));
                    Ok(())
                },
                Message::Finished,
            ),
        }
        Ok(())
    }

    pub(super) fn on_request_done(&mut self, done: Done) {
        match done {
            Done::Relaxed(Ok(notice)) => self.inform(notice),
            Done::EnvKept(Ok(name)) => {
                self.inform(format!("claude gets {name} from its next start on."));
                if !self.turns.is_working() {
                    self.relaunch();
                }
            }
            Done::Loaded(Ok(earlier)) => self.resume(earlier),
            Done::Relaxed(Err(fault)) | Done::EnvKept(Err(fault)) | Done::Loaded(Err(fault)) => {
                self.refuse(fault);
            }
        }
    }

    /// Answers a request with the result of blocking work.
    pub(super) fn reply(
        &mut self,
        job: impl FnOnce(&Backend) -> Result<Event, Fault> + Send + 'static,
    ) {
        self.work(job, Message::Reply);
    }

    pub(super) fn reply_in_order(
        &mut self,
        job: impl FnOnce(&Backend) -> Result<Event, Fault> + Send + 'static,
    ) {
        self.work_in_order(job, Message::Reply);
    }

    fn set_mode(&mut self, mode: Mode) {
        self.state.mode = mode;
        self.remember_mode(mode);
        if mode != Mode::Plan {
            self.unplanned = mode;
        }
        let mode = permission_mode(mode == Mode::Plan);
        let request = json!({ "subtype": "set_permission_mode", "mode": mode });
        self.control(request, Message::Acknowledged);
    }

    /// With `before`, the conversation goes on in a copy that ends before that prompt.
    pub(super) fn load(&mut self, session: String, before: Option<String>) {
        self.work_in_order(
            move |backend| load(backend, session, before),
            |result| Message::Request(Done::Loaded(result)),
        );
    }

    fn resume(
        &mut self,
        Earlier {
            session,
            resumed,
            fork,
        }: Earlier,
    ) {
        let loss = self.run.as_ref().and_then(|run| run.tasks.loss());
        self.retire("Another conversation was resumed.");
        (self.session, self.state.usage) = (Some(session), Usage::default());
        self.resumed_in = resumed.folder;
        self.cut = None;
        match fork {
            Some(fork) => self.start_fork(fork, &resumed.events),
            None => self.start_afresh(&resumed.events),
        }
        self.for_model = resumed.for_model;
        // It was told in the transcript that has just been cleared.
        if let Some(loss) = loss {
            self.tell_loss(loss);
        }
        if let Some(title) = resumed.title {
            self.set_title(&title);
        }
        self.relaunch();
    }

    pub(super) fn refresh_editor(&self) {
        if self.saves.is_some() {
            self.viewer.tell(&Event::Refresh);
        }
    }
}

fn load(backend: &Backend, session: String, before: Option<String>) -> Result<Earlier, Fault> {
    let file = history::file(&backend.project, &session)
        .ok_or_else(|| Fault::invalid(format!("This project has no conversation {session}.")))?;
    let mut resumed = history::resumed(&file, backend)
        .map_err(|cause| Fault::invalid(format!("Cannot read {}: {cause}.", file.display())))?;
    let fork = before.map(|prompt| Fork::before(&prompt, &file, &mut resumed.events));
    let fork = fork.transpose()?;
    if fork.is_none() && !backend.lease.take(&session) {
        return Err(Fault::invalid(
            "That conversation is open in another tab. Close it there first.",
        ));
    }
    Ok(Earlier {
        session,
        resumed,
        fork,
    })
}

fn grants(backend: &Backend) -> Event {
    Event::Grants {
        grants: backend.grants(),
    }
}

fn open_link(backend: &Backend, target: &str) -> Event {
    match backend.links.resolve(target) {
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

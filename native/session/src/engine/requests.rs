//! What the host asks for.

use std::collections::HashMap;

use countersign_guard::Policy;
use countersign_protocol::{ErrorCode, Event, Mode, Request, Undo, Usage};
use countersign_render::Target;
use countersign_review::UndoError;
use serde_json::{Value, json};

use super::{Engine, now};
use crate::{
    backend::Backend, child::permission_mode, history, outbox, prompt::Prompt, request::Fault,
};

fn store_fault(error: impl ToString) -> Fault {
    Fault::new(ErrorCode::Store, error)
}

fn policy_fault(error: impl ToString) -> Fault {
    Fault::new(ErrorCode::Policy, error)
}

impl Engine {
    pub(super) fn on_request(&mut self, request: Request) -> Result<(), Fault> {
        let places = &self.handle.backend.project.places;
        match request {
            Request::Prompt { text, images } => {
                let prompt = Prompt::new(format!("p{}", self.next_id()), text, images)?;
                self.enqueue(prompt)?;
            }
            Request::Unqueue { id } => self.queue.retain(|prompt| prompt.id != id),
            Request::Answer(answer) => self
                .broker
                .answered(answer, now())
                .map_err(Fault::invalid)?,
            Request::Interrupt => self.interrupt(),
            Request::OpenLink { target } => {
                self.reply(move |backend| Ok(open_link(backend, &target)))
            }
            Request::Undo(undo) => self.undo(undo),
            Request::SetMode { mode } => self.set_mode(mode),
            Request::SetModel { model } => {
                let request = json!({ "subtype": "set_model", "model": model });
                let earlier = std::mem::replace(&mut self.state.model, model);
                self.configure(request, |engine| engine.state.model = earlier);
            }
            Request::Sync => {
                self.speech.flush(&self.handle.backend.links, &self.viewer);
                self.viewer.replay(&self.state, self.speech.unfinished());
            }
            Request::Draft { text } => self.viewer.draft = text,
            Request::Complete { query } => {
                self.reply(move |backend| {
                    Ok(Event::Completions {
                        paths: backend.links.complete(&query),
                        query,
                    })
                });
            }
            Request::ListGrants => self.reply(|backend| {
                Ok(Event::Grants {
                    grants: backend.grants(),
                })
            }),
            Request::Revoke(grant) => {
                self.handle.backend.revoke(&grant)?;
                self.reply(|backend| {
                    Ok(Event::Grants {
                        grants: backend.grants(),
                    })
                });
            }
            Request::Relax { category } => {
                Policy::add_relax(places, category).map_err(policy_fault)?;
                self.inform(format!(
                    "From now on, a `{category}` finding gets a card instead of a refusal."
                ));
            }
            Request::KeepEnv { name } => {
                Policy::add_keep_env(places, &name).map_err(policy_fault)?;
                self.inform(format!("claude gets {name} from its next start on."));
                if self.turn.is_none() {
                    self.relaunch();
                }
            }
            Request::Review { turn } => self.reply(move |backend| review(backend, turn)),
            Request::MarkReviewed {
                turn,
                path,
                reviewed,
            } => {
                self.handle
                    .backend
                    .checkpoints()?
                    .mark_reviewed(turn, &path, reviewed)
                    .map_err(store_fault)?;
                self.reply(move |backend| review(backend, turn));
            }
            Request::ListConversations => {
                self.reply(|backend| {
                    Ok(Event::Conversations {
                        conversations: history::list(&backend.project),
                    })
                });
            }
            Request::Resume { .. } if self.turn.as_ref().is_some_and(|turn| !turn.over) => {
                return Err(Fault::invalid(
                    "A turn is running. Stop it before you resume a conversation.",
                ));
            }
            Request::Resume { session: None } => self.relaunch(),
            Request::Resume {
                session: Some(session),
            } => self.resume(session)?,
            Request::AttachEditor => drop(self.saves.get_or_insert_with(HashMap::new)),
            Request::SaveDone { id, error } => {
                if let Some(waiting) = self.saves.as_mut().and_then(|saves| saves.remove(&id)) {
                    drop(waiting.send(error));
                }
            }
            Request::UserSaved { path } => {
                let handle = self.handle.clone();
                self.duties.spawn_blocking(move || {
                    drop(
                        handle
                            .backend
                            .checkpoints()
                            .map(|all| all.user_saved(&path)),
                    )
                });
            }
        }
        Ok(())
    }

    /// Answers a request with the result of blocking work.
    fn reply(&mut self, job: impl FnOnce(&Backend) -> Result<Event, Fault> + Send + 'static) {
        let handle = self.handle.clone();
        self.duties.spawn(async move {
            let event = handle
                .work(job)
                .await
                .flatten()
                .unwrap_or_else(|fault| outbox::error(fault.code, fault.message));
            handle.post(move |engine| engine.viewer.tell(&event));
        });
    }

    fn set_mode(&mut self, mode: Mode) {
        self.state.mode = mode;
        if mode != Mode::Plan {
            self.unplanned = mode;
        }
        self.configure(
            json!({ "subtype": "set_permission_mode", "mode": permission_mode(mode == Mode::Plan) }),
            |_| {},
        );
    }

    /// Without a child there is nothing to send: the next one starts from the state.
    fn configure(&mut self, request: Value, if_refused: impl FnOnce(&mut Self) + Send + 'static) {
        let (handle, response) = (self.handle.clone(), self.control(request));
        tokio::spawn(async move {
            if let Some(Err(fault)) = response.await {
                handle.post(|engine| {
                    if_refused(engine);
                    engine.report(fault);
                });
            }
        });
    }

    fn undo(&mut self, undo: Undo) {
        let (handle, in_order) = (self.handle.clone(), self.undoing.clone());
        let job = move |backend: &Backend| {
            let changes = backend
                .checkpoints()?
                .undo(&undo)
                .map_err(|error| match error {
                    UndoError::Conflict(_) | UndoError::Irreversible(_) => {
                        Fault::new(ErrorCode::Conflict, error)
                    }
                    UndoError::NotFound(_) | UndoError::AlreadyUndone | UndoError::Invalid => {
                        Fault::invalid(error)
                    }
                    _ => store_fault(error),
                })?;
            backend.links.refresh();
            Ok((
                changes,
                undo.turn.and_then(|turn| review(backend, turn).ok()),
                undo.hunk.is_some(),
            ))
        };
        self.duties.spawn(async move {
            let _one_at_a_time = in_order.lock().await;
            let result = match handle.save(None).await {
                Some(cause) => Err(Fault::new(ErrorCode::Conflict, format!("Nothing was undone: {cause}."))),
                None => handle.work(job).await.flatten(),
            };
            handle.post(|engine| match result {
                Err(fault) => engine.report(fault),
                Ok((changes, review, partly)) => {
                    let paths = changes.iter().flat_map(|change| &change.paths).map(|path| path.display().to_string());
                    let paths = paths.take(50).collect::<Vec<_>>().join(", ");
                    let what = if partly { "a part of your changes" } else { "your changes" };
                    engine
                        .for_model
                        .push(format!("The user undid {what} to: {paths}. Read these again before you rely on them."));
                    for change in changes {
                        engine.viewer.show(&Event::Undone { change: change.id, paths: change.paths });
                    }
                    review.inspect(|review| engine.viewer.tell(review));
                    engine.refresh_editor();
                }
            });
        });
    }

    fn resume(&mut self, session: String) -> Result<(), Fault> {
        let file = history::file(&self.handle.backend.project, &session);
        let file = file.ok_or_else(|| {
            Fault::invalid(format!("This project has no conversation {session}."))
        })?;
        let events = history::events(&file, &self.handle.backend.links)
            .map_err(|cause| Fault::invalid(format!("Cannot read {}: {cause}.", file.display())))?;
        self.retire("Another conversation was resumed.");
        (self.session, self.state.usage) = (Some(session), Usage::default());
        self.resumed_in = history::last_folder(&file);
        self.start_afresh(&events);
        self.relaunch();
        Ok(())
    }

    pub(super) fn refresh_editor(&self) {
        if self.saves.is_some() {
            self.viewer.tell(&Event::Refresh);
        }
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

fn review(backend: &Backend, turn: u64) -> Result<Event, Fault> {
    Ok(Event::Review {
        turn,
        files: backend.checkpoints()?.review(turn).map_err(store_fault)?,
    })
}

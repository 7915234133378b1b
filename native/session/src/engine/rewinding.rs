//! Goes back to a prompt: in this conversation, with or without the files, or in a copy of it.
//!
//! A running child drops the turns itself, and keeps its background commands. Where it cannot, the
//! next child resumes the conversation from before the prompt.

use countersign_protocol::{ErrorCode, Event, NoticeCode, TaskKind, Undo, claude::Rewound};
use countersign_review::{Checkpoints, Report, Selection, UndoError};
use serde_json::json;
use tokio::sync::oneshot;

use super::{Engine, Handle, Message, control::Response};
use crate::{
    backend::{Backend, Direction, undo_fault},
    history,
    outbox::{self, Line},
    request::Fault,
    rewind::{Cut, Fork, Saved, Tail},
    viewer::notice,
};

const READ_AGAIN: &str = "Read files again before you rely on them.";

/// What the job of a rewind or a fork needs from the engine, and its results.
pub enum Step {
    Transcript(oneshot::Sender<Vec<Line>>),
    /// For the prompts with these ids.
    Look(Vec<String>, oneshot::Sender<Known>),
    /// Has the child drop the prompt with the first uuid, and all up to that with the second.
    Drop(String, String, oneshot::Sender<Rewound>),
    Dropped(Response<Rewound>, oneshot::Sender<Rewound>),
    /// Ends the child. The next one keeps the messages up to this uuid, or none.
    Restart(Option<String>),
    Rewound(Result<Rewind, Fault>),
    /// With the conversation, and the uuid of the prompt.
    Forked(Result<(String, String), Fault>),
}

/// What the engine knows of some prompts.
pub struct Known {
    session: Option<String>,
    /// The id and uuid of those that `claude` has taken in.
    taken: Vec<(String, String)>,
}

pub struct Rewind {
    tail: Tail,
    /// How many of its prompts go back to the composer.
    returned: usize,
    files: Files,
}

/// What has become of the changes that were made since the prompt.
enum Files {
    /// With the fault, if the user wanted them undone.
    Kept(Option<Fault>),
    /// With the undo's events, and a notice of what it had to leave.
    Undone(Vec<Event>),
}

impl Engine {
    pub(super) fn rewind(&mut self, prompt: String, files: bool) -> Result<(), Fault> {
        self.check_is_idle("rewind")?;
        if files
            && self
                .background_tasks()
                .any(|task| task.kind == TaskKind::Agent)
        {
            return Err(Fault::invalid(
                "A subagent is still working on the files. Stop it before you rewind them.",
            ));
        }
        self.job_in_order(|handle| async move {
            Message::Rewind(Step::Rewound(rewind(&handle, prompt, files).await))
        });
        Ok(())
    }

    /// A host with an editor opens a tab for the copy. In any other, the copy takes this conversation's place.
    pub(super) fn fork(&mut self, prompt: String) -> Result<(), Fault> {
        if self.saves.is_none() {
            self.check_is_idle("fork")?;
        }
        self.job_in_order(|handle| async move {
            Message::Rewind(Step::Forked(fork(&handle, prompt).await))
        });
        Ok(())
    }

    pub(super) fn start_fork(&mut self, Fork { cut, draft }: Fork, earlier: &[Event]) {
        if cut.is_none() {
            self.session = None;
        }
        self.cut = cut;
        self.viewer.draft = draft;
        self.start_afresh(earlier);
        self.inform("This is a fork. The conversation that it came from is kept, and so are the files as they are now.");
    }

    pub(super) fn is_forking(&self) -> bool {
        self.cut.as_ref().is_some_and(|cut| cut.fork)
    }

    fn check_is_idle(&self, deed: &str) -> Result<(), Fault> {
        if self.turns.is_working() {
            let message = format!("A turn is running. Stop it before you {deed}.");
            return Err(Fault::invalid(message));
        }
        Ok(())
    }

    pub(super) fn on_rewind(&mut self, step: Step) {
        match step {
            Step::Transcript(answer) => drop(answer.send(self.viewer.transcript())),
            Step::Look(ids, answer) => drop(answer.send(self.known(&ids))),
            // A child that was started from a cut would forget the second one at its next start.
            Step::Drop(..) if self.cut.is_some() => {}
            Step::Drop(first, last, answer) => {
                let request = json!({
                    "subtype": "rewind_conversation",
                    "target_message_uuid": first,
                    "last_seen_user_message_uuid": last,
                });
                self.control(request, |response| {
                    Message::Rewind(Step::Dropped(response, answer))
                });
            }
            Step::Dropped(Ok(rewound), answer) if rewound.rewound => drop(answer.send(rewound)),
            Step::Dropped(..) => {}
            Step::Restart(after) => {
                self.retire("The conversation was rewound.");
                let fork = self.is_forking();
                self.cut = after.map(|after| Cut { after, fork });
                if self.cut.is_none() {
                    self.session = None;
                }
                self.relaunch();
            }
            Step::Rewound(Ok(rewind)) => self.show_rewind(rewind),
            Step::Forked(Ok((session, before))) if self.saves.is_some() => {
                self.viewer.tell(&Event::Fork { session, before });
            }
            Step::Forked(Ok((session, before))) => self.load(session, Some(before)),
            Step::Rewound(Err(fault)) | Step::Forked(Err(fault)) => self.refuse(fault),
        }
    }

    fn known(&self, ids: &[String]) -> Known {
        let taken = |id: &String| Some((id.clone(), self.prompts.uuid(id)?));
        Known {
            session: self.session.clone(),
            taken: ids.iter().filter_map(taken).collect(),
        }
    }

    fn show_rewind(&mut self, rewind: Rewind) {
        let Rewind {
            mut tail,
            returned,
            files,
        } = rewind;
        tail.prompts.truncate(returned);
        let texts: Vec<_> = tail.prompts.iter().map(|(_, text)| text.as_str()).collect();
        let text = texts.join("\n\n");
        let images = tail
            .prompts
            .iter()
            .flat_map(|(id, _)| self.prompts.images(id));
        let images = images.collect();

        self.state.can_retry = false;
        self.retell_instructions();
        self.count_context();
        if let (None, Some((_, first))) = (&tail.previous, tail.prompts.first()) {
            self.untitle(first);
        }
        if tail.has_reversal {
            self.for_model.push(format!(
                "The user has undone or redone some of your changes. {READ_AGAIN}"
            ));
        }
        self.viewer.cut(&tail.first, tail.kept);
        let remarks = match files {
            Files::Kept(fault) => self.keep_changes(tail.changed, fault),
            Files::Undone(events) => self.drop_changes(events),
        };
        self.viewer.draft.clone_from(&text);
        self.replay();
        if let Some((id, _)) = tail.prompts.into_iter().next() {
            self.viewer.tell(&Event::Returned { id, text, images });
        }
        for remark in &remarks {
            self.viewer.show(remark);
        }
        self.refresh_editor();
    }

    /// Their rows stay, for a review, an undo or a later rewind. Gives what follows the replay.
    fn keep_changes(&mut self, changed: Vec<Line>, fault: Option<Fault>) -> Vec<Event> {
        if !changed.is_empty() {
            let message = "Rewound. The files keep these changes.";
            self.viewer.remember(&notice(NoticeCode::Info, message));
            self.for_model.push(format!(
                "The user took back later turns, but kept what they changed. {READ_AGAIN}"
            ));
        }
        for line in changed {
            self.viewer.append(line);
        }
        Vec::from_iter(fault.map(|fault| outbox::error(fault.code, fault.message)))
    }

    /// Gives what follows the replay.
    fn drop_changes(&mut self, undone: Vec<Event>) -> Vec<Event> {
        let mut remarks = Vec::new();
        if !undone.is_empty() {
            let message = "Rewound, with the files. To get them back, run: countersign redo";
            remarks.push(notice(NoticeCode::Info, message));
        }
        for event in undone {
            if let Event::Notice { message, .. } = &event {
                self.for_model.push(format!(
                    "The user took back later turns, with what they changed. {message}"
                ));
                remarks.push(event);
            } else {
                self.viewer.tell(&event);
            }
        }
        remarks
    }
}

async fn ask<T>(handle: &Handle, step: impl FnOnce(oneshot::Sender<T>) -> Step) -> Option<T> {
    handle.ask(|answer| Message::Rewind(step(answer))).await
}

/// The transcript from `prompt` on, and what else is known of its prompts.
async fn look(handle: &Handle, prompt: String) -> Result<(Tail, Known), Fault> {
    let transcript = ask(handle, Step::Transcript).await.unwrap_or_default();
    let tail = handle
        .work(move |_| Tail::find(&transcript, &prompt))
        .await??;
    let ids = tail.prompts.iter().map(|(id, _)| id.clone()).collect();
    let known = ask(handle, |answer| Step::Look(ids, answer)).await;
    let closed = || Fault::new(ErrorCode::Internal, "The conversation was closed.");
    Ok((tail, known.ok_or_else(closed)?))
}

async fn saved(handle: &Handle, session: Option<String>) -> Result<Saved, Fault> {
    let read = move |backend: &Backend| {
        let file = session.and_then(|id| history::file(&backend.project, &id));
        file.map_or(Ok(Saved::default()), |file| Saved::read(&file))
    };
    handle.work(read).await?
}

/// The files are tried first and written last, so that a conflict changes nothing.
async fn rewind(handle: &Handle, prompt: String, files: bool) -> Result<Rewind, Fault> {
    let (tail, known) = look(handle, prompt.clone()).await?;
    if files {
        if let Some(cause) = handle.save(None).await {
            let message = format!("Nothing was rewound: {cause}.");
            return Err(Fault::new(ErrorCode::Conflict, message));
        }
        let changes = tail.changes.clone();
        handle
            .work(move |backend| undo(backend, changes, Checkpoints::rehearse_undo_in))
            .await??;
    }
    let earliest = drop_turns(handle, &tail, &known).await?;

    // `claude` joins prompts that come too late to steer, and drops them together.
    let (tail, _) = look(handle, earliest.unwrap_or_else(|| prompt.clone())).await?;
    let joined = tail.prompts.iter().take_while(|(id, _)| *id != prompt);
    let returned = joined.count() + 1;
    let files = if files {
        let changes = tail.changes.clone();
        let write = move |backend: &Backend| {
            let report = undo(backend, changes, Checkpoints::undo_in)?;
            Ok(report.map(|report| backend.told(report, Direction::Undo).events))
        };
        match handle.work(write).await.flatten() {
            Ok(events) => Files::Undone(events.unwrap_or_default()),
            Err(fault) => Files::Kept(Some(fault)),
        }
    } else {
        Files::Kept(None)
    };
    Ok(Rewind {
        tail,
        returned,
        files,
    })
}

/// Gives the id of the prompt before the tail, if that has gone with it.
async fn drop_turns(handle: &Handle, tail: &Tail, known: &Known) -> Result<Option<String>, Fault> {
    let saved = saved(handle, known.session.clone()).await?;
    let mut uuids = known.taken.iter().map(|(_, uuid)| uuid);
    // A hook of the user's may have kept a prompt out, and the latest may not be written yet.
    let first_saved = uuids.clone().find(|uuid| saved.has(uuid));
    let (Some(first), Some(last)) = (first_saved.or(uuids.clone().next()), uuids.next_back())
    else {
        return Ok(None);
    };
    let drop = |answer| Step::Drop(first.clone(), last.clone(), answer);
    if let Some(Rewound { removed, .. }) = ask(handle, drop).await {
        return joined_before(handle, tail.previous.clone(), &removed).await;
    }
    if first_saved.is_some() {
        handle.post(Message::Rewind(Step::Restart(saved.message_before(first)?)));
    }
    Ok(None)
}

/// The id of the earliest prompt that is `removed`, looking back from `previous`.
async fn joined_before(
    handle: &Handle,
    mut previous: Option<String>,
    removed: &[String],
) -> Result<Option<String>, Fault> {
    let mut earliest = None;
    while let Some(id) = previous {
        let (tail, known) = look(handle, id.clone()).await?;
        if !known
            .taken
            .iter()
            .any(|(it, uuid)| *it == id && removed.contains(uuid))
        {
            break;
        }
        (earliest, previous) = (Some(id), tail.previous);
    }
    Ok(earliest)
}

async fn fork(handle: &Handle, prompt: String) -> Result<(String, String), Fault> {
    let (_, Known { session, taken }) = look(handle, prompt).await?;
    let saved = saved(handle, session.clone()).await?;
    let before = taken
        .into_iter()
        .map(|(_, uuid)| uuid)
        .find(|uuid| saved.has(uuid));
    let (session, before) = session
        .zip(before)
        .ok_or_else(|| Fault::invalid("claude has not saved that prompt."))?;
    saved.message_before(&before)?;
    Ok((session, before))
}

/// `None` if there is nothing to undo.
fn undo(
    backend: &Backend,
    changes: Vec<u64>,
    how: fn(&Checkpoints, Selection, &Undo) -> Result<Report, UndoError>,
) -> Result<Option<Report>, Fault> {
    if changes.is_empty() {
        return Ok(None);
    }
    match how(
        backend.checkpoints()?,
        Selection::Changes(changes),
        &Undo::default(),
    ) {
        Ok(report) => Ok(Some(report)),
        Err(UndoError::AlreadyUndone) => Ok(None),
        Err(error) => Err(undo_fault(&error)),
    }
}

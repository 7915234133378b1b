//! Takes changes back, at the host's request.

use countersign_protocol::{ErrorCode, Event, Undo};
use countersign_review::UndoError;

use super::{Engine, Message, requests::review};
use crate::{backend::Backend, request::Fault};

pub struct Undone {
    /// One `undone` for each change.
    events: Vec<Event>,
    for_model: String,
    /// The turn's review as it is now, if the request named a turn.
    review: Option<Event>,
}

impl Engine {
    pub(super) fn undo(&mut self, request: Undo) {
        self.job_in_order(|handle| async move {
            Message::Undone(match handle.save(None).await {
                Some(cause) => Err(Fault::new(
                    ErrorCode::Conflict,
                    format!("Nothing was undone: {cause}."),
                )),
                None => handle
                    .work(move |backend| undo(backend, &request))
                    .await
                    .flatten(),
            })
        });
    }

    pub(super) fn on_undone(&mut self, result: Result<Undone, Fault>) {
        let undone = match result {
            Ok(undone) => undone,
            Err(fault) => return self.report(fault),
        };
        self.for_model.push(undone.for_model);
        for event in &undone.events {
            self.viewer.show(event);
        }
        if let Some(review) = &undone.review {
            self.viewer.tell(review);
        }
        self.refresh_editor();
    }
}

fn undo(backend: &Backend, request: &Undo) -> Result<Undone, Fault> {
    let changes = backend.checkpoints()?.undo(request).map_err(fault)?;
    backend.links.refresh();
    let paths = changes.iter().flat_map(|change| &change.paths).take(50);
    let paths: Vec<_> = paths.map(|path| path.display().to_string()).collect();
    let what = match request.hunk {
        Some(_) => "a part of your changes",
        None => "your changes",
    };
    let events = changes.into_iter().map(|change| Event::Undone {
        change: change.id,
        paths: change.paths,
    });
    Ok(Undone {
        events: events.collect(),
        for_model: format!(
            "The user undid {what} to: {}. Read these again before you rely on them.",
            paths.join(", ")
        ),
        review: request.turn.and_then(|turn| review(backend, turn).ok()),
    })
}

fn fault(error: UndoError) -> Fault {
    let code = match error {
        UndoError::Conflict(_) | UndoError::Irreversible(_) => ErrorCode::Conflict,
        UndoError::NotFound(_) | UndoError::AlreadyUndone | UndoError::Invalid => {
            ErrorCode::InvalidRequest
        }
        _ => ErrorCode::Store,
    };
    Fault::new(code, error)
}

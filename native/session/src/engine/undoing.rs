//! Review, undo and redo: at the host's request, or as news of what was done elsewhere.

use std::time::Duration;

use countersign_protocol::{ErrorCode, Event, Mark, Redo, ReviewQuery, Undo};
use countersign_review::{Report, UndoError};

use super::{Engine, Message};
use crate::{
    backend::{Aftermath, Backend, Direction, undo_fault},
    request::Fault,
};

/// How often the store is asked for undos from a terminal or another tab.
const NEWS_INTERVAL: Duration = Duration::from_millis(500);

pub enum Done {
    /// With the turn's review as it is now, if the request named a turn.
    Reversed(Aftermath, Option<Event>),
    Failed(UndoError),
    Fault(Fault),
    News(Aftermath),
    /// What the waiting commit cards list now.
    Followed(Vec<Event>),
}

impl Engine {
    pub(super) fn undo(&mut self, request: Undo) {
        self.reverse(Direction::Undo, request.turn, move |backend| {
            backend.undo(&request)
        });
    }

    pub(super) fn redo(&mut self, request: Redo) {
        self.reverse(Direction::Redo, None, move |backend| backend.redo(&request));
    }

    fn reverse(
        &mut self,
        direction: Direction,
        turn: Option<u64>,
        write: impl FnOnce(&Backend) -> Result<Result<Report, UndoError>, Fault> + Send + 'static,
    ) {
        let work = move |backend: &Backend| {
            Ok(match write(backend)? {
                Ok(report) => {
                    let told = backend.told(report, direction);
                    let query = turn.map(|_| ReviewQuery {
                        turn,
                        ..ReviewQuery::default()
                    });
                    Done::Reversed(told, query.and_then(|query| backend.review(query).ok()))
                }
                Err(error) => Done::Failed(error),
            })
        };
        self.job_in_order(|handle| async move {
            let done = match handle.save(None).await {
                Some(cause) => Err(Fault::new(
                    ErrorCode::Conflict,
                    format!("Nothing was taken back: {cause}."),
                )),
                None => handle.work(work).await.flatten(),
            };
            Message::Undoing(done.unwrap_or_else(Done::Fault))
        });
    }

    pub(super) fn mark_reviewed(&mut self, mark: Mark) {
        self.reply_in_order(move |backend| backend.mark_reviewed(mark));
        self.follow_commit_cards();
    }

    pub(super) fn follow_commit_cards(&mut self) {
        self.work_in_order(
            |backend| Ok(backend.unreviewed_on_cards()),
            |events| Message::Undoing(Done::Followed(events.unwrap_or_default())),
        );
    }

    /// Goes on for as long as the conversation does.
    pub(super) fn listen_for_news(&self) {
        let handle = self.handle.clone();
        tokio::spawn(async move {
            while !handle.inbox.is_closed() {
                tokio::time::sleep(NEWS_INTERVAL).await;
                if let Ok(Ok(news)) = handle.work(Backend::news).await
                    && !news.events.is_empty()
                {
                    handle.post(Message::Undoing(Done::News(news)));
                }
            }
        });
    }

    /// So that the model hears of an undo that came just before its prompt.
    pub(super) fn fetch_news(&mut self) {
        self.work(Backend::news, |news| {
            Message::Undoing(Done::News(news.unwrap_or_default()))
        });
    }

    pub(super) fn on_undoing(&mut self, done: Done) {
        match done {
            Done::Reversed(told, review) => {
                self.show_reversal(told);
                if let Some(review) = &review {
                    self.viewer.tell(review);
                }
            }
            Done::Failed(error) => {
                let fault = undo_fault(&error);
                match error {
                    UndoError::Conflict(conflict) => self.viewer.tell(&Event::Conflict(*conflict)),
                    UndoError::Unwritable { .. } => {
                        self.for_model.push(format!(
                            "The user took changes back, but {error}. Read files again before you rely on them."
                        ));
                        self.refresh_editor();
                    }
                    _ => {}
                }
                self.report(fault);
            }
            Done::Fault(fault) => self.report(fault),
            Done::News(news) if news.events.is_empty() => {}
            Done::News(news) => self.show_reversal(news),
            Done::Followed(events) => events.iter().for_each(|event| self.viewer.tell(event)),
        }
    }

    fn show_reversal(&mut self, Aftermath { events, for_model }: Aftermath) {
        self.for_model.extend(for_model);
        for event in &events {
            self.viewer.show(event);
        }
        self.refresh_editor();
        self.follow_commit_cards();
    }
}

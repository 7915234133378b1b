//! The changes of the conversation that is shown: their review, their undo, and what others did to them.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
};

use countersign_protocol::{
    Change, ErrorCode, Event, Left, Mark, NoticeCode, Redo, Review, ReviewQuery, Undo,
};
use countersign_review::{Report, Selection, UndoError};
use countersign_store::now;

use super::{Aftermath, Backend, locked};
use crate::{broker::Ticket, request::Fault, viewer::notice};

/// How many files a sentence names.
const NAMED: usize = 50;

pub(super) struct ShownChanges {
    /// Each with whether it is part of a turn.
    changes: BTreeMap<u64, bool>,
    /// By turn, or none for the whole conversation: each file's changes as a review last showed them.
    sent: HashMap<(Option<u64>, PathBuf), Vec<u64>>,
    /// Undos and redos up to this end have been told.
    heard: i64,
}

impl Default for ShownChanges {
    fn default() -> Self {
        Self {
            changes: BTreeMap::new(),
            sent: HashMap::new(),
            heard: now(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Undo,
    Redo,
}

pub fn store_fault(error: impl ToString) -> Fault {
    Fault::new(ErrorCode::Store, error)
}

pub fn undo_fault(error: &UndoError) -> Fault {
    let code = match error {
        UndoError::Conflict(_) | UndoError::Irreversible(_) => ErrorCode::Conflict,
        UndoError::NotFound(_)
        | UndoError::AlreadyUndone
        | UndoError::NothingToRedo
        | UndoError::Invalid => ErrorCode::InvalidRequest,
        UndoError::Unreadable { .. } | UndoError::Unwritable { .. } | UndoError::Checkpoint(_) => {
            ErrorCode::Store
        }
    };
    Fault::new(code, error)
}

impl Backend {
    /// Makes a change part of this conversation.
    pub(super) fn shown(&self, change: Change) -> Event {
        locked(&self.shown_changes)
            .changes
            .insert(change.id, change.unattributed.is_none());
        Event::Change(change)
    }

    /// For another conversation, which begins with these events.
    pub fn show_only(&self, events: &[Event]) {
        let mut shown = locked(&self.shown_changes);
        shown.sent.clear();
        shown.changes.clear();
        for event in events {
            if let Event::Change(change) = event {
                shown
                    .changes
                    .insert(change.id, change.unattributed.is_none());
            }
        }
    }

    /// The call goes on in the background. It keeps the number of the turn in which it began.
    pub fn backgrounded(&self, ticket: Ticket, turn: u64) {
        if let Some(details) = locked(&self.calls).get_mut(&ticket)
            && let (Some(bracket), Ok(checkpoints)) = (&details.bracket, self.checkpoints())
        {
            checkpoints.to_background(bracket);
            details.began_in = Some(turn);
        }
    }

    pub fn review(&self, query: ReviewQuery) -> Result<Event, Fault> {
        let selection = self.selection(query.turn, &query.changes)?;
        let review = self
            .checkpoints()?
            .review(&selection, &query.paths, query.outline);
        let review = review.map_err(store_fault)?;
        if query.changes.is_empty() {
            let files = review.files.iter().chain(&review.ignored);
            let sent = files.map(|file| ((query.turn, file.path.clone()), file.changes.clone()));
            locked(&self.shown_changes).sent.extend(sent);
        }
        Ok(Event::Review(Review {
            turn: query.turn.unwrap_or_default(),
            changes: query.changes,
            ..review
        }))
    }

    pub fn mark_reviewed(&self, mark: Mark) -> Result<Event, Fault> {
        let selection = self.selection(mark.turn, &mark.changes)?;
        let key = (mark.turn, self.project.root.join(&mark.path));
        let sent = locked(&self.shown_changes).sent.get(&key).cloned();
        let shown = mark.shown.or(sent.filter(|_| mark.changes.is_empty()));
        self.checkpoints()?
            .mark_reviewed(&selection, &mark.path, shown.as_deref(), mark.reviewed)
            .map_err(store_fault)?;
        self.review(ReviewQuery {
            turn: mark.turn,
            changes: mark.changes,
            paths: if mark.brief {
                vec![mark.path]
            } else {
                Vec::new()
            },
            outline: false,
        })
    }

    fn selection(&self, turn: Option<u64>, changes: &[u64]) -> Result<Selection, Fault> {
        match (turn, changes) {
            (Some(turn), []) => Ok(Selection::Turn(turn)),
            (Some(_), _) => Err(Fault::invalid(
                "A review is of a turn or of changes, not of both.",
            )),
            (None, []) => {
                let shown = locked(&self.shown_changes);
                let of_turns = shown.changes.iter().filter(|(_, is_of_turn)| **is_of_turn);
                Ok(Selection::Changes(of_turns.map(|(id, _)| *id).collect()))
            }
            (None, _) => Ok(Selection::Changes(changes.to_vec())),
        }
    }

    pub fn undo(&self, request: &Undo) -> Result<Result<Report, UndoError>, Fault> {
        Ok(self.checkpoints()?.undo(request))
    }

    /// The conversation's undos are those that it asked for, and those of its changes.
    pub fn redo(&self, request: &Redo) -> Result<Result<Report, UndoError>, Fault> {
        Ok(self.checkpoints()?.redo(request, |undo| {
            undo.conversation == self.conversation || self.concerns_us(&undo.report)
        }))
    }

    fn concerns_us(&self, report: &Report) -> bool {
        let shown = locked(&self.shown_changes);
        report
            .changes
            .iter()
            .any(|reversed| shown.changes.contains_key(&reversed.change))
    }

    /// What has been recorded on the side, or undone and redone from elsewhere, since this was last asked.
    pub fn news(&self) -> Result<Aftermath, Fault> {
        let checkpoints = self.checkpoints()?;
        let reversals = {
            let mut shown = locked(&self.shown_changes);
            let reversals = self
                .store()?
                .reversals_since(&self.project.root, shown.heard);
            let reversals = reversals.map_err(store_fault)?;
            shown.heard = reversals
                .last()
                .and_then(|last| last.finished)
                .unwrap_or(shown.heard);
            reversals
        };
        let mut news = Aftermath {
            events: self.unseen_changes(),
            for_model: Vec::new(),
        };
        for mut reversal in reversals {
            if reversal.conversation == self.conversation || !self.concerns_us(&reversal.report) {
                continue;
            }
            for reversed in &mut reversal.report.changes {
                checkpoints
                    .bring_up_to_date(reversed)
                    .map_err(store_fault)?;
            }
            let direction = if reversal.is_redo {
                Direction::Redo
            } else {
                Direction::Undo
            };
            let told = self.told(reversal.report, direction);
            news.events.extend(told.events);
            news.for_model.extend(told.for_model);
        }
        Ok(news)
    }

    pub(super) fn unseen_changes(&self) -> Vec<Event> {
        let mut unseen = self
            .checkpoints()
            .map(|all| all.take_unseen())
            .unwrap_or_default();
        // A resumed conversation may have brought it along.
        unseen.retain(|change| !locked(&self.shown_changes).changes.contains_key(&change.id));
        unseen
            .into_iter()
            .map(|change| self.shown(change))
            .collect()
    }

    /// An undo or a redo, as the host and the model are told of it.
    pub fn told(&self, report: Report, direction: Direction) -> Aftermath {
        self.links.refresh();
        let relative = |path: &Path| {
            path.strip_prefix(&self.project.root)
                .unwrap_or(path)
                .display()
                .to_string()
        };
        let left: Vec<_> = report
            .changes
            .iter()
            .flat_map(|reversed| &reversed.left)
            .collect();
        let reason = |Left { path, reason }: &&Left| {
            format!("{} is left as it is, since {reason}.", relative(path))
        };
        let mut remains: Vec<_> = left.iter().take(NAMED).map(reason).collect();
        if left.len() > NAMED {
            remains.push(format!("{} more files are left.", left.len() - NAMED));
        }
        remains.extend(report.notes);

        let paths = report
            .changes
            .iter()
            .flat_map(|reversed| &reversed.paths)
            .take(NAMED);
        let paths = Vec::from_iter(paths.map(|path| path.display().to_string())).join(", ");
        let (deed, done) = match direction {
            Direction::Undo => ("undid some or all of your changes", "undone"),
            Direction::Redo => (
                "took back an undo, and so brought back your changes",
                "redone",
            ),
        };
        let for_model = format!(
            "The user {deed} to: {paths}. Read these again before you rely on them. {}",
            remains.join(" ")
        );
        let mut events = Vec::new();
        if !remains.is_empty() {
            events.push(notice(
                NoticeCode::Info,
                format!("Not everything was {done}.\n{}", remains.join("\n")),
            ));
        }
        events.extend(report.changes.into_iter().map(match direction {
            Direction::Undo => Event::Undone,
            Direction::Redo => Event::Redone,
        }));
        Aftermath {
            events,
            for_model: vec![for_model.trim_end().to_owned()],
        }
    }
}

//! The changes of the conversation that is shown: their review, their undo, and what others did to them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use countersign_protocol::{
    ErrorCode, Event, Left, Mark, NoticeCode, Redo, Review, ReviewQuery, Undo,
};
use countersign_review::{Report, Selection, UndoError};
use countersign_store::Store;

use crate::{
    engine::Message,
    jobs::{Handle, Jobs, Workspace, store_fault},
    request::Fault,
    transcript::Entry,
    view::{View, notice},
    watch::{Watch, watch},
};

/// How many files a sentence names.
const NAMED: usize = 50;

pub struct Changes {
    /// Each with whether it is part of a turn.
    known: BTreeMap<u64, bool>,
    /// Undos and redos up to this end have been told.
    heard: i64,
    _watch: Watch,
    /// Ends the first checkpoint.
    closing: Arc<AtomicBool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Undo,
    Redo,
}

pub enum Done {
    Reversed(Result<Result<Vec<Entry>, UndoError>, Fault>),
    /// Another tab or a terminal may have undone or redone something.
    Stale,
    /// What was recorded on the side, and the reversals from elsewhere.
    News(Vec<Entry>, Vec<Reversal>),
}

pub struct Reversal {
    finished: i64,
    changes: Vec<u64>,
    entries: Vec<Entry>,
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

impl Changes {
    pub fn new(handle: &Handle) -> Self {
        let file = handle.workspace.store().ok().map(Store::news_file);
        Self {
            known: BTreeMap::new(),
            heard: countersign_store::now(),
            _watch: file
                .and_then(|file| watch(&file, &[Store::NEWS], handle, || Done::Stale.into())),
            closing: Arc::default(),
        }
    }

    /// Takes the first checkpoint in the background.
    pub fn prepare(&self, handle: &Handle) {
        let (handle, closing) = (handle.clone(), Arc::clone(&self.closing));
        tokio::task::spawn_blocking(move || {
            let tell = |done, total, finished| {
                let progress = Event::Progress {
                    done,
                    total,
                    finished,
                };
                handle.post(Message::Tell(vec![progress]));
            };
            let cancelled = || closing.load(Ordering::Relaxed);
            if let Ok(checkpoints) = handle.workspace.checkpoints()
                && let Err(error) = checkpoints.prepare(|done, of| tell(done, of, false), cancelled)
            {
                tracing::warn!(%error, "the first checkpoint failed");
            }
            tell(0, 0, true);
            handle.post(Done::Stale);
        });
    }

    pub fn close(&self) {
        self.closing.store(true, Ordering::Relaxed);
    }

    /// For another conversation, which begins with these entries.
    pub fn know_only<'a>(&mut self, entries: impl Iterator<Item = &'a Entry>) {
        let changes = entries.filter_map(Entry::change);
        self.known = (changes.map(|it| (it.id, it.unattributed.is_none()))).collect();
    }

    /// A resumed conversation may have brought a change along that is only now reported.
    pub fn show(&mut self, entries: Vec<Entry>, view: &mut View) {
        for entry in entries {
            let change = entry.change().map(|it| (it.id, it.unattributed.is_none()));
            if change.is_none_or(|(id, is_of_turn)| self.known.insert(id, is_of_turn).is_none()) {
                view.show(entry);
            }
        }
    }

    pub fn review(&self, query: ReviewQuery, jobs: &mut Jobs) -> Result<(), Fault> {
        let selection = self.selection(query.turn, &query.changes)?;
        jobs.run_in_order(move |it| it.review(&selection, query), Message::reply);
        Ok(())
    }

    pub fn mark_reviewed(&self, mark: Mark, jobs: &mut Jobs) -> Result<(), Fault> {
        let selection = self.selection(mark.turn, &mark.changes)?;
        let job = move |workspace: &Workspace| {
            (workspace.checkpoints()?)
                .mark_reviewed(&selection, &mark.path, mark.shown.as_deref(), mark.reviewed)
                .map_err(store_fault)?;
            let query = ReviewQuery {
                turn: mark.turn,
                changes: mark.changes,
                paths: Vec::from_iter(mark.brief.then_some(mark.path)),
                outline: false,
            };
            workspace.review(&selection, query)
        };
        jobs.run_in_order(job, Message::reply);
        Ok(())
    }

    fn selection(&self, turn: Option<u64>, changes: &[u64]) -> Result<Selection, Fault> {
        let of_turns = self.known.iter().filter(|(_, is_of_turn)| **is_of_turn);
        match (turn, changes) {
            (Some(turn), []) => Ok(Selection::Turn(turn)),
            (None, []) => Ok(Selection::Changes(of_turns.map(|(id, _)| *id).collect())),
            (None, _) => Ok(Selection::Changes(changes.to_vec())),
            (Some(_), _) => Err(Fault::invalid(
                "A review is of a turn or of changes, not of both.",
            )),
        }
    }

    pub fn undo(&self, request: Undo, jobs: &mut Jobs) {
        let write = move |workspace: &Workspace| Ok(workspace.checkpoints()?.undo(&request));
        reverse(Direction::Undo, write, jobs);
    }

    /// The conversation's undos are those that it asked for, and those of its changes.
    pub fn redo(&self, request: Redo, jobs: &mut Jobs) {
        let known: BTreeSet<_> = self.known.keys().copied().collect();
        let write = move |workspace: &Workspace| {
            Ok(workspace.checkpoints()?.redo(&request, |undo| {
                undo.conversation == workspace.conversation
                    || (undo.report.changes.iter()).any(|it| known.contains(&it.change))
            }))
        };
        reverse(Direction::Redo, write, jobs);
    }

    pub fn fetch_news(&self, jobs: &mut Jobs) {
        let heard = self.heard;
        let fetch = move |workspace: &Workspace| {
            let reversals = workspace.reversals_since(heard).unwrap_or_default();
            Ok(Done::News(workspace.unseen_changes(), reversals))
        };
        jobs.run(fetch, |news| news.unwrap_or(Done::News(vec![], vec![])));
    }

    /// True if files may have changed.
    pub fn on_done(&mut self, done: Done, view: &mut View, jobs: &mut Jobs) -> bool {
        let entries = match done {
            Done::Stale => {
                self.fetch_news(jobs);
                Vec::new()
            }
            Done::News(mut entries, reversals) => {
                for reversal in reversals {
                    let is_ours = reversal
                        .changes
                        .iter()
                        .any(|id| self.known.contains_key(id));
                    if is_ours && reversal.finished > self.heard {
                        entries.extend(reversal.entries);
                    }
                    self.heard = self.heard.max(reversal.finished);
                }
                entries
            }
            Done::Reversed(Ok(Ok(entries))) => entries,
            Done::Reversed(Ok(Err(UndoError::Conflict(conflict)))) => {
                view.tell(&Event::Conflict(*conflict));
                Vec::new()
            }
            Done::Reversed(Ok(Err(error))) => {
                view.report(undo_fault(&error));
                let note = format!(
                    "The user took changes back, but {error}. Read files again before you rely on them."
                );
                let is_half_done = matches!(error, UndoError::Unwritable { .. });
                Vec::from_iter(is_half_done.then_some(Entry::Note(note)))
            }
            Done::Reversed(Err(fault)) => {
                view.report(fault);
                Vec::new()
            }
        };
        let has_news = !entries.is_empty();
        self.show(entries, view);
        has_news
    }
}

fn reverse(
    direction: Direction,
    write: impl FnOnce(&Workspace) -> Result<Result<Report, UndoError>, Fault> + Send + 'static,
    jobs: &mut Jobs,
) {
    let work = move |workspace: &Workspace| {
        Ok(write(workspace)?.map(|report| workspace.told(report, direction)))
    };
    jobs.start_in_order(|handle| async move {
        Done::Reversed(match handle.save_all("taken back").await {
            Ok(()) => handle.work(work).await.flatten(),
            Err(fault) => Err(fault),
        })
    });
}

impl Workspace {
    fn review(&self, selection: &Selection, query: ReviewQuery) -> Result<Event, Fault> {
        let review = (self.checkpoints()?).review(selection, &query.paths, query.outline);
        Ok(Event::Review(Review {
            turn: query.turn.unwrap_or_default(),
            changes: query.changes,
            ..review.map_err(store_fault)?
        }))
    }

    fn reversals_since(&self, heard: i64) -> Result<Vec<Reversal>, Fault> {
        let all = self.store()?.reversals_since(&self.project.root, heard);
        let mut others = Vec::new();
        for mut reversal in all.map_err(store_fault)? {
            if reversal.conversation == self.conversation {
                continue;
            }
            for reversed in &mut reversal.report.changes {
                (self.checkpoints()?.bring_up_to_date(reversed)).map_err(store_fault)?;
            }
            let direction = match reversal.is_redo {
                true => Direction::Redo,
                false => Direction::Undo,
            };
            others.push(Reversal {
                finished: reversal.finished.unwrap_or_default(),
                changes: reversal.report.changes.iter().map(|it| it.change).collect(),
                entries: self.told(reversal.report, direction),
            });
        }
        Ok(others)
    }

    pub fn unseen_changes(&self) -> Vec<Entry> {
        let unseen = self
            .checkpoints()
            .into_iter()
            .flat_map(|it| it.take_unseen());
        unseen.map(|change| Event::Change(change).into()).collect()
    }

    /// An undo or a redo for the transcript: what it had to leave, and then each change.
    pub fn told(&self, report: Report, direction: Direction) -> Vec<Entry> {
        self.links.refresh();
        let left = Vec::from_iter(report.changes.iter().flat_map(|reversed| &reversed.left));
        let reason = |Left { path, reason }: &&Left| {
            let name = path.strip_prefix(&self.project.root).unwrap_or(path);
            format!("{} is left as it is, since {reason}.", name.display())
        };
        let mut remains: Vec<_> = left.iter().take(NAMED).map(reason).collect();
        if left.len() > NAMED {
            remains.push(format!("{} more files are left.", left.len() - NAMED));
        }
        remains.extend(report.notes);
        let (done, event): (_, fn(_) -> Event) = match direction {
            Direction::Undo => ("undone", Event::Undone),
            Direction::Redo => ("redone", Event::Redone),
        };
        let mut entries = Vec::new();
        if !remains.is_empty() {
            let message = format!("Not everything was {done}.\n{}", remains.join("\n"));
            entries.push(notice(NoticeCode::Info, &message).into());
            entries.push(Entry::Note(message));
        }
        entries.extend(report.changes.into_iter().map(|it| event(it).into()));
        entries
    }
}

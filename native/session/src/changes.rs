//! The changes of the conversation that is shown: their review, their undo, and what others did to them.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use countersign_protocol::{
    Doubt, ErrorCode, Event, Extent, Mark, NoticeCode, Redo, Reversed, Review, ReviewQuery,
    TallyQuery, Undo,
};
use countersign_review::{Direction, Report, Selection, UndoError, remains};
use countersign_store::Store;

use crate::{
    call_end::Commands,
    engine::Message,
    jobs::{Handle, Jobs, Workspace, store_fault},
    request::Fault,
    transcript::{Entry, Transcript},
    view::{View, notice},
    watch::{Watch, watch},
};

pub struct Changes {
    pub commands: Commands,
    /// Each with whether it is part of a turn.
    known: BTreeMap<u64, bool>,
    /// Held while changes are counted, so that the answers come in order.
    counting: Arc<tokio::sync::Mutex<()>>,
    /// Undos and redos up to this end have been told.
    heard: i64,
    _watch: Watch,
    /// The first checkpoint has been begun.
    pub has_begun: bool,
    /// Ends the first checkpoint.
    closing: Arc<AtomicBool>,
}

pub enum Done {
    Reversed(Result<Result<Vec<Entry>, UndoError>, Fault>),
    /// Another tab or a terminal may have undone or redone something.
    Stale,
    /// Something that a call has left running has written.
    Unsettled,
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
        UndoError::Conflict(_)
        | UndoError::Irreversible(_)
        | UndoError::Git(_)
        | UndoError::Unwritable { .. } => ErrorCode::Conflict,
        UndoError::NotFound(_)
        | UndoError::AlreadyUndone
        | UndoError::NothingToRedo
        | UndoError::NotUndone
        | UndoError::Secret { .. }
        | UndoError::Invalid => ErrorCode::InvalidRequest,
        UndoError::Unreadable { .. } | UndoError::Checkpoint(_) => ErrorCode::Store,
    };
    Fault::new(code, error)
}

impl Changes {
    pub fn new(handle: &Handle) -> Self {
        let file = handle.workspace.store().ok().map(Store::news_file);
        Self {
            commands: Commands::default(),
            known: BTreeMap::new(),
            counting: Arc::default(),
            heard: countersign_store::now(),
            _watch: file
                .and_then(|file| watch(&file, &[Store::NEWS], handle, || Done::Stale.into())),
            has_begun: false,
            closing: Arc::default(),
        }
    }

    /// Takes the first checkpoint in the background.
    pub fn prepare(&mut self, handle: &Handle) {
        self.has_begun = true;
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

    pub fn close(&mut self, jobs: &mut Jobs) {
        self.closing.store(true, Ordering::Relaxed);
        self.commands.close(jobs);
    }

    /// For another conversation, which begins with these entries.
    pub fn know_only(&mut self, transcript: &Transcript) {
        let changes = transcript.entries().filter_map(Entry::change);
        let changes = changes.chain(transcript.rewound().into_values());
        self.known = (changes.map(|it| (it.id, it.unattributed.is_none()))).collect();
    }

    pub fn show(&mut self, entries: Vec<Entry>, view: &mut View) {
        let back = entries.iter().filter_map(|entry| match entry {
            Entry::Shown(Event::Redone(it)) => Some(it.change),
            _ => entry.change().map(|it| it.id),
        });
        for id in BTreeSet::from_iter(back) {
            if let Some(change) = view.transcript.rewound().remove(&id).cloned() {
                view.show(Entry::Kept(change));
            }
        }
        for entry in entries {
            match entry.change() {
                Some(change)
                    if self
                        .known
                        .insert(change.id, change.unattributed.is_none())
                        .is_some() =>
                {
                    // A resumed conversation may have brought a killed call's change along. Any other has grown.
                    if change.unattributed != Some(Doubt::Interrupted) {
                        view.transcript.replace_change(change);
                        view.tell(&Event::Change(change.clone()));
                    }
                }
                _ => view.show(entry),
            }
        }
    }

    /// The user's hooks on one call have ended. At a turn's end, those on all have.
    pub fn hooks_have_ended(&self, call: Option<&str>, jobs: &mut Jobs) {
        let checkpoints = jobs.handle.workspace.checkpoints();
        if checkpoints.is_ok_and(|it| it.hooks_have_ended(call)) || call.is_none() {
            settle(call.is_none(), jobs);
        }
    }

    /// Nothing waits for this, since a resumed conversation may ask about many turns.
    pub fn tally(&self, query: TallyQuery, view: &View, jobs: &mut Jobs) {
        let since =
            (query.prompt.clone()).map(|prompt| (view.transcript.changes_from(&prompt), prompt));
        let (counting, to) = (Arc::clone(&self.counting), jobs.handle.clone());
        let count = move |workspace: &Workspace| {
            let checkpoints = workspace.checkpoints()?;
            let tell = |selection, turn, prompt| {
                let tally = checkpoints.tally(&selection).map_err(store_fault)?;
                to.post(Message::Tell(vec![Event::Tally {
                    turn,
                    prompt,
                    tally,
                }]));
                Ok(())
            };
            since.map_or(Ok(()), |(changes, prompt)| {
                tell(Selection::Changes(changes), None, Some(prompt))
            })?;
            let outlooks = checkpoints
                .git_outlooks(&query.changes)
                .map_err(store_fault)?;
            let outlooks = outlooks
                .into_iter()
                .map(|(change, git)| Event::GitOutlook { change, git });
            to.post(Message::Tell(outlooks.collect()));
            (query.turns.iter().rev())
                .try_for_each(|turn| tell(Selection::Turn(*turn), Some(*turn), None))
        };
        jobs.handle.spawn(|handle| async move {
            let _in_order = counting.lock().await;
            Message::Finished(handle.work(count).await.flatten())
        });
    }

    pub fn review(&self, query: ReviewQuery, view: &View, jobs: &mut Jobs) -> Result<(), Fault> {
        let selection = self.selection(query.turn, &query.changes, view)?;
        jobs.run_in_order(move |it| it.review(&selection, query), Message::reply);
        Ok(())
    }

    pub fn mark_reviewed(&self, mark: Mark, view: &View, jobs: &mut Jobs) -> Result<(), Fault> {
        let selection = self.selection(mark.turn, &mark.changes, view)?;
        let job = move |workspace: &Workspace| {
            (workspace.checkpoints()?)
                .mark_reviewed(&Selection::Changes(mark.shown), &mark.path, mark.reviewed)
                .map_err(store_fault)?;
            let query = ReviewQuery {
                turn: mark.turn,
                changes: mark.changes,
                paths: vec![mark.path],
                outline: false,
            };
            workspace.review(&selection, query)
        };
        jobs.run_in_order(job, Message::reply);
        Ok(())
    }

    fn selection(
        &self,
        turn: Option<u64>,
        changes: &[u64],
        view: &View,
    ) -> Result<Selection, Fault> {
        let rewound = view.transcript.rewound();
        let of_turns =
            (self.known.iter()).filter(|(id, of_turn)| **of_turn && !rewound.contains_key(id));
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
        let known = self.known.clone();
        let write = move |workspace: &Workspace| {
            Ok(workspace.checkpoints()?.redo(&request, |undo| {
                undo.conversation == workspace.conversation
                    || (undo.report.changes.iter()).any(|it| known.contains_key(&it.change))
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
            Done::Unsettled => {
                settle(true, jobs);
                Vec::new()
            }
            Done::News(mut entries, reversals) => {
                for reversal in reversals {
                    let is_ours = (reversal.changes.iter()).any(|id| self.known.contains_key(id));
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

/// Records what the user's hooks have written, and with `daemons` what calls have left running has too.
fn settle(daemons: bool, jobs: &mut Jobs) {
    let record = move |workspace: &Workspace| {
        let checkpoints = workspace.checkpoints()?;
        if let Err(error) = if daemons {
            checkpoints.settle()
        } else {
            checkpoints.record_hooks()
        } {
            tracing::warn!(%error, "what was written after a call is not on record");
        }
        Ok(workspace.unseen_changes())
    };
    jobs.run(record, |entries| {
        Done::News(entries.unwrap_or_default(), Vec::new())
    });
}

fn reverse(
    direction: Direction,
    write: impl FnOnce(&Workspace) -> Result<Result<Report, UndoError>, Fault> + Send + 'static,
    jobs: &mut Jobs,
) {
    let work = move |workspace: &Workspace| {
        let told = |report| {
            Vec::from_iter(
                workspace
                    .unseen_changes()
                    .into_iter()
                    .chain(workspace.told(report, direction)),
            )
        };
        Ok(write(workspace)?.map(told))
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
            others.push(Reversal {
                finished: reversal.finished.unwrap_or_default(),
                changes: reversal.report.changes.iter().map(|it| it.change).collect(),
                entries: self.told(reversal.report, reversal.direction),
            });
        }
        Ok(others)
    }

    /// Undoes what it can of a rewind's changes. Any that is not undone as a whole keeps its row.
    pub fn rewind_files(&self, undo: &Undo) -> Result<Vec<Entry>, Fault> {
        if undo.changes.is_empty() {
            return Ok(Vec::new());
        }
        let checkpoints = self.checkpoints()?;
        let (report, has_written) = match checkpoints.undo(undo) {
            Ok(report) => (report, true),
            Err(UndoError::Irreversible(report)) => (report, false),
            Err(UndoError::AlreadyUndone) => return Ok(Vec::new()),
            Err(error) => return Err(undo_fault(&error)),
        };
        let mut staying = Vec::new();
        for change in &undo.changes {
            let now = self.standing_of(*change, Vec::new())?;
            staying.extend((now.extent != Extent::All).then_some(*change));
        }
        let rows = checkpoints.changes(&staying).map_err(store_fault)?;
        let mut told = self.told(report, Direction::Undo);
        told.retain(|entry| has_written || !matches!(entry, Entry::Shown(Event::Undone(_))));
        Ok(rows.into_iter().map(Entry::Kept).chain(told).collect())
    }

    /// How much of a change is undone now.
    pub fn standing_of(&self, change: u64, paths: Vec<PathBuf>) -> Result<Reversed, Fault> {
        let mut now = Reversed {
            change,
            paths,
            extent: Extent::Nothing,
            undo: None,
            left: Vec::new(),
        };
        (self.checkpoints()?.bring_up_to_date(&mut now)).map_err(store_fault)?;
        Ok(now)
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
        let remains = remains(&report, &self.project.root);
        let (done, event): (_, fn(_) -> Event) = match direction {
            Direction::Undo => ("undone", Event::Undone),
            Direction::Redo => ("redone", Event::Redone),
        };
        let mut entries = Vec::new();
        if !report.git.is_empty() {
            let deeds = report.git.join(", ");
            entries.push(Entry::Note(format!(
                "The user had this done in git as your work was {done}: {deeds}."
            )));
        }
        if !remains.is_empty() {
            let message = format!("Not everything was {done}.\n{}", remains.join("\n"));
            entries.push(notice(NoticeCode::Info, &message).into());
            entries.push(Entry::Note(message));
        }
        entries.extend(report.changes.into_iter().map(|it| event(it).into()));
        entries
    }
}

//! An undo or a redo, from its scope to its place in the log.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use countersign_paths::Lock;
use countersign_protocol::{Conflict, Extent, Left, Redo, Reversed, Undo};
use countersign_store::{
    Direction, Effect, GitChange, GitStep, Intent, Part, Recorded, Report, Selection, State, Step,
    Work, now,
};

use super::{
    UndoError, adds_or_removes_folder, displayable,
    draft::Draft,
    error::named,
    listed,
    plan::{Move, Plan},
    repositories::{GitDraft, Repositories},
    restore,
    scope::{Scope, selection},
};
use crate::{
    Checkpoints,
    git::{self, GitPlan},
};

/// A file that a running command has written this recently is likely to be written again.
const JUST_NOW: Duration = Duration::from_secs(10);

/// Whether the project is written, or only looked at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Write,
    Rehearse,
    /// Only git's references and index are looked at, not its objects or the files.
    Glance,
}

/// All that is needed to carry a reversal out.
pub(super) struct Settled<'a> {
    pub plan: &'a Plan<'a>,
    pub git: &'a [GitPlan<'a>],
    pub marks: Vec<(i64, Effect)>,
    pub report: Report,
}

/// How a request is carried out, and how a conflict gives it back.
pub(super) struct Asked<'a> {
    pub intent: Intent<'a>,
    pub mode: Mode,
    /// Files that are in conflict may be left.
    pub rest: bool,
    pub conflict: Conflict,
}

impl Checkpoints {
    /// Takes changes back around whatever was edited since, and keeps what it replaces for a redo.
    /// After a conflict nothing has been written.
    pub fn undo(&self, request: &Undo) -> Result<Report, UndoError> {
        self.reverse(Direction::Undo, request, Mode::Write)
    }

    /// What [`Self::undo`] would give, without a write to the project.
    pub fn rehearse_undo(&self, request: &Undo) -> Result<Report, UndoError> {
        self.reverse(Direction::Undo, request, Mode::Rehearse)
    }

    pub(super) fn reverse(
        &self,
        direction: Direction,
        request: &Undo,
        mode: Mode,
    ) -> Result<Report, UndoError> {
        let (context, selection) = (&*self.context, selection(request)?);
        let _locks = self.begin_reversal()?;
        let mut scope = Scope::of(context, direction, &selection, request.path.as_deref())?;
        let notes = match (direction, &scope.path) {
            (Direction::Undo, None) => self.what_stays(&selection)?,
            _ => Vec::new(),
        };
        if scope.is_empty() && !notes.is_empty() {
            return Err(UndoError::Irreversible(Report {
                notes,
                ..Report::default()
            }));
        }
        if scope.is_empty() {
            return Err(not_found(&selection, scope.path.as_deref()));
        }
        match request.hunk {
            Some(hunk) => scope.aim_at_hunk(context, hunk)?,
            None => scope.aim_at_all(),
        }
        let asked = Asked {
            intent: Intent {
                conversation: &context.conversation,
                direction,
                request: &format!("{selection:?} {:?} {:?}", scope.path, request.hunk),
                redoes: None,
            },
            mode,
            rest: request.rest,
            conflict: Conflict {
                undo: (direction == Direction::Undo).then(|| request.clone()),
                redo: (direction == Direction::Redo).then(|| Redo {
                    undo: None,
                    scope: request.clone(),
                }),
                ..Conflict::default()
            },
        };
        self.reach_goals(scope, &asked, notes)
    }

    pub(super) fn reach_goals(
        &self,
        scope: Scope,
        asked: &Asked,
        remarks: Vec<String>,
    ) -> Result<Report, UndoError> {
        let context = &*self.context;
        let Scope {
            direction,
            steps,
            mut git,
            goals,
            losses,
            path,
            is_renamed,
        } = scope;
        git.retain(|one| goals.get(&one.id).is_some_and(|goal| *goal != one.undone));
        let repositories = Repositories::read(context, git.iter().map(|one| &one.step));
        let mut git = GitDraft::new(
            context,
            &repositories,
            &git,
            direction,
            &self.cut_short(&asked.intent)?,
            asked.mode,
        );
        let mut draft = Draft::new(context, direction, &steps);
        (draft.goals, draft.losses) = (goals, losses);
        draft.renamed = path.as_deref().filter(|_| is_renamed);
        for (one, files) in &git.left {
            draft.keep_in_step_with_git(one.change, files);
            if git::stashes(&one.step.change, direction) {
                let own = steps.iter().filter(|file| file.change == one.change);
                let own = own.map(|file| file.step.path.clone()).collect();
                draft.keep_in_step_with_git(one.change, &own);
            }
        }
        draft.being_written = self.being_written(&steps);
        draft.plan_files()?;
        let is_clashing = |one: &Recorded| {
            draft
                .plan
                .clashes
                .contains_key(draft.renamed.unwrap_or(&one.step.path))
        };
        let (clashing, mut touched): (Vec<&Recorded>, _) =
            draft.touched.iter().partition(|one| is_clashing(one));
        // A file that git ignores never holds up the others.
        let has_git = git.plans.iter().any(GitPlan::changes_anything);
        asked.allow(
            &draft.plan,
            clashing.iter().all(|one| one.step.ignored),
            has_git,
        )?;
        let reason = |one: &Recorded| Some(draft.plan.clashes.get(&one.step.path)?.reason.clone());
        let mut left = Vec::from_iter(
            clashing
                .into_iter()
                .filter_map(|one| Some((one, reason(one)?))),
        );
        left.extend(draft.left.iter().cloned());
        git.keep_stashed(&left.iter().map(|(one, _)| one.change).collect());
        // A new folder stays while other files are in it, and goes with the last of them.
        if path.is_some() || !left.is_empty() {
            touched.retain(|one| !draft.plan.staying.contains_key(&one.step.path));
        }
        let mut report = Report {
            changes: changes(&touched, &left, &git),
            notes: std::mem::take(&mut git.notes),
            git: git.plans.iter().flat_map(GitPlan::deeds).collect(),
        };
        if touched.is_empty() && git.taken.is_empty() {
            report.notes.extend(remarks);
            return Err(match direction {
                _ if !left.is_empty() || !git.left.is_empty() => UndoError::Irreversible(report),
                Direction::Undo => UndoError::AlreadyUndone,
                Direction::Redo => UndoError::NotUndone,
            });
        }
        if direction == Direction::Undo && git.taken.is_empty() {
            report.notes.extend(self.what_stays_staged(&touched));
        }
        if path.is_none() {
            let left = Vec::from_iter(left.iter().map(|(one, _)| one.step.path.as_path()));
            report.notes.extend(self.folder_notes(&draft.plan, &left));
        }
        report.notes.extend(remarks);
        let done = (touched.iter().map(|one| (one.id, &one.undone)))
            .chain(git.taken.iter().map(|one| (one.id, &one.undone)));
        let mark = |(id, undone): (i64, &Part)| {
            let goal = draft.goals.get(&id)?;
            Some(match direction {
                Direction::Undo => (id, Effect::Undone(goal.clone().without(undone))),
                Direction::Redo => (id, Effect::Redone(undone.clone().without(goal))),
            })
        };
        let passed =
            (left.iter().map(|(one, _)| one.id)).chain(git.left.iter().map(|(one, _)| one.id));
        let passed = passed
            .filter(|_| direction == Direction::Undo)
            .map(|id| (id, Effect::Passed));
        let marks = done.filter_map(mark).chain(passed).collect();
        self.carry_out(
            asked,
            Settled {
                plan: &draft.plan,
                git: &git.plans,
                marks,
                report,
            },
        )
    }

    /// The ignored files, such as a server's log, that a command which still runs has just written.
    fn being_written<'a>(&self, steps: &'a [Recorded]) -> BTreeSet<&'a Path> {
        let running = self.changes_still_running();
        let is_fresh = |path: &&Path| {
            let written = path.symlink_metadata().and_then(|found| found.modified());
            !path.is_dir() && written.is_ok_and(|time| time + JUST_NOW > SystemTime::now())
        };
        let ignored = steps
            .iter()
            .filter(|one| one.step.ignored && running.contains(&one.change));
        ignored
            .map(|one| one.step.path.as_path())
            .filter(is_fresh)
            .collect()
    }

    /// Keeps other undos and the pruning of copies away until both locks are dropped.
    pub(super) fn begin_reversal(&self) -> Result<(Lock, Lock), UndoError> {
        let context = &self.context;
        let alone = context
            .copy_store
            .lock("undo")
            .map_err(|error| context.unwritable(error))?;
        let locks = (alone, context.hold()?);
        self.settle()?;
        self.set_aside(&BTreeSet::new())?;
        Ok(locks)
    }

    /// What an earlier attempt at the same request was about to do in git.
    pub(super) fn cut_short(&self, intent: &Intent) -> Result<Vec<GitStep>, UndoError> {
        let store = &self.context.store;
        let earlier = store.unfinished(&self.context.project.root, intent)?;
        Ok(earlier
            .map(|id| store.written_by(id))
            .transpose()?
            .unwrap_or_default()
            .git)
    }

    /// Writes, once all that is replaced is on record.
    pub(super) fn carry_out(&self, asked: &Asked, settled: Settled) -> Result<Report, UndoError> {
        let Settled {
            plan,
            git,
            marks,
            mut report,
        } = settled;
        let git = Vec::from_iter(git.iter().filter(|plan| plan.changes_anything()));
        git.iter()
            .try_for_each(|plan| plan.check_is_free())
            .map_err(UndoError::Git)?;
        if asked.mode != Mode::Write {
            return Ok(report);
        }
        let (context, seen) = (&*self.context, now());
        let step = |(path, planned): (&PathBuf, &Move)| Step {
            partner: planned.partner.clone(),
            ..Step::new(
                path.clone(),
                planned.current.clone(),
                planned.target.clone(),
                seen,
            )
        };
        let git_step = |plan: &&GitPlan| {
            let moves = plan.moves();
            let objects = git::keep_objects(context, plan.checkout(), &moves);
            GitStep {
                top: plan.top().to_owned(),
                change: GitChange {
                    moves,
                    objects,
                    ..GitChange::default()
                },
                seen,
            }
        };
        let work = Work {
            steps: plan.moves.iter().map(step).collect(),
            git: git.iter().map(git_step).collect(),
            remarks: Vec::new(),
        };
        let id = context
            .store
            .begin_reversal(&context.project, &asked.intent, &work)?;
        let written = work
            .steps
            .into_iter()
            .filter(|step| step.before != step.after);
        let written: BTreeSet<_> = written.map(|step| step.path).collect();
        let write_git = |plan: &&GitPlan| {
            plan.write().map_err(|error| UndoError::Unwritable {
                path: plan.checkout().repository.private.clone(),
                source: io::Error::other(error),
                written: written.iter().cloned().collect(),
            })
        };
        let applied =
            restore::apply(context, &plan.moves).and_then(|()| git.iter().try_for_each(write_git));
        if let Err(error) = self.set_aside(&written) {
            tracing::warn!(%error, "an undo could not be told from a running command's change");
        }
        applied?;
        if let Err(error) = context.store.finish_reversal(id, &marks, &report) {
            report.notes.push(format!(
                "The files are written, but that is not on record: {error}. Do the same again to record it."
            ));
        }
        for reversed in &mut report.changes {
            if let Err(error) = self.bring_up_to_date(reversed) {
                tracing::warn!(%error, "it is not known how much of a change is undone");
            }
        }
        Ok(report)
    }

    /// Of a new folder that stays: what it holds and is not `left` by name already.
    pub(super) fn folder_notes(&self, plan: &Plan, left: &[&Path]) -> Vec<String> {
        let left: BTreeSet<_> = left.iter().copied().collect();
        let mut notes = Vec::new();
        for (folder, entries) in &plan.staying {
            let unexplained: Vec<_> = entries
                .iter()
                .filter(|entry| {
                    !plan.staying.contains_key(*entry) && !left.contains(entry.as_path())
                })
                .map(|entry| self.context.relative(entry))
                .collect();
            if !unexplained.is_empty() {
                notes.push(format!(
                    "The folder {} stays, since it also holds {}.",
                    self.context.relative(folder).display(),
                    named(unexplained.into_iter())
                ));
            }
        }
        notes
    }

    fn what_stays_staged(&self, touched: &[&Recorded]) -> Option<String> {
        let paths = touched.iter().map(|one| one.step.path.as_path()).collect();
        let Some(staged) = git::staged(&self.context.project, &paths) else {
            return Some("Git did not say what is staged. Whatever is, stays staged.".to_owned());
        };
        let names = named(staged.iter().map(|path| self.context.relative(path)));
        (!staged.is_empty()).then(|| format!("What is staged in git stays staged: {names}."))
    }

    /// What the selection's calls did, or may have done, that is in none of its steps.
    pub(super) fn what_stays(&self, selection: &Selection) -> Result<Vec<String>, UndoError> {
        let context = &self.context;
        let (store, root) = (&context.store, &context.project.root);
        let mut notes = store.remarks(root, selection)?;
        let Selection::Turn(turn) = selection else {
            return Ok(notes);
        };
        for change in store.unattributed(root, *turn)? {
            let selection = Selection::Change(change);
            let steps = context.steps(&selection)?;
            let standing = steps.iter().filter(|one| one.extent() != Extent::All);
            let paths = listed(standing.map(|one| &one.step));
            let mut names = Vec::from_iter(paths.iter().map(|path| context.relative(path)));
            if context
                .git_steps(&selection)?
                .iter()
                .any(|one| one.extent() != Extent::All)
            {
                names.insert(0, Path::new("what moved in git"));
            }
            if !names.is_empty() {
                let names = named(names.into_iter());
                notes.push(format!(
                    "Change {change} stays, since nobody can tell who made it: {names}."
                ));
            }
        }
        Ok(notes)
    }
}

impl Asked<'_> {
    /// Fails unless the files in conflict may be left.
    pub(super) fn allow(
        &self,
        plan: &Plan,
        are_ignored: bool,
        has_git: bool,
    ) -> Result<(), UndoError> {
        let others = files_changed(&plan.moves);
        if plan.clashes.is_empty() || ((self.rest || are_ignored) && (others > 0 || has_git)) {
            return Ok(());
        }
        Err(UndoError::Conflict(Box::new(Conflict {
            clashes: plan.clashes.values().cloned().collect(),
            others,
            ..self.conflict.clone()
        })))
    }
}

fn not_found(selection: &Selection, path: Option<&Path>) -> UndoError {
    let name = match selection {
        Selection::Change(change) => format!("change {change}"),
        Selection::Turn(turn) => format!("change in turn {turn}"),
        _ => "such change".to_owned(),
    };
    UndoError::NotFound(path.map_or(name.clone(), |path| format!("{name} to {}", path.display())))
}

/// The latest first.
fn changes(touched: &[&Recorded], left: &[(&Recorded, String)], git: &GitDraft) -> Vec<Reversed> {
    let mut by_change: BTreeMap<u64, (Vec<_>, BTreeMap<_, _>)> = BTreeMap::new();
    for one in touched {
        by_change.entry(one.change).or_default().0.push(&one.step);
    }
    let filled: BTreeSet<_> = left
        .iter()
        .filter_map(|(one, _)| one.step.path.parent())
        .collect();
    for (one, reason) in left {
        if !(adds_or_removes_folder(&one.step) && filled.contains(one.step.path.as_path())) {
            let left = &mut by_change.entry(one.change).or_default().1;
            left.insert(displayable(&one.step.path), reason.clone());
        }
    }
    for one in &git.taken {
        by_change.entry(one.change).or_default();
    }
    let reversed = |(change, (steps, left)): (u64, (Vec<_>, BTreeMap<_, _>))| Reversed {
        change,
        paths: listed(steps),
        extent: Extent::Nothing,
        undo: None,
        left: left
            .into_iter()
            .map(|(path, reason)| Left { path, reason })
            .collect(),
    };
    by_change.into_iter().rev().map(reversed).collect()
}

/// How many files a plan changes. One that it moves counts once.
fn files_changed(moves: &BTreeMap<PathBuf, Move>) -> usize {
    let is_file = |state: &State| !matches!(state, State::Absent | State::Folder { .. });
    let changes = |planned: &&Move| planned.current != planned.target;
    let is_moved_away = |planned: &Move| {
        let partner = planned.partner.as_ref().and_then(|path| moves.get(path));
        planned.target == State::Absent && partner.filter(changes).is_some()
    };
    moves
        .values()
        .filter(|planned| changes(planned) && !is_moved_away(planned))
        .filter(|planned| is_file(&planned.current) || is_file(&planned.target))
        .count()
}

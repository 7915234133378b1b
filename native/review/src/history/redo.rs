//! Bringing back what was undone: that of some changes, or that of one undo.

use std::{
    collections::BTreeSet,
    io::Write,
    path::{Path, PathBuf},
};

use countersign_protocol::{Conflict, Left, Redo, Reversed, Undo};
use countersign_store::{
    Direction, Effect, Intent, Part, Recorded, Report, Reversal, Selection, State, Step, Taken,
    Work,
};

use super::{
    UndoError, at_or_below, displayable,
    error::WITH_GIT,
    plan::Plan,
    repositories::{OBJECTS_LOST, Repositories},
    reversal::{Asked, Mode, Settled},
    scope::Scope,
};
use crate::{
    Checkpoints,
    git::{self, GitPlan},
};

/// An undo, and what of it can still be taken back.
struct Standing {
    undo: Reversal,
    /// What it wrote.
    written: Work,
    /// The steps of calls that it marked, with goals that take its marks away.
    scope: Scope,
    /// Nothing of it has been redone, but whole files through a redo of this very undo.
    is_intact: bool,
}

impl Checkpoints {
    /// The project's undos that can be redone, the latest first.
    pub fn undos(&self) -> Result<Vec<Reversal>, UndoError> {
        self.undos_among(|_| true)
    }

    /// As [`Self::undos`]. That reads all the steps of each undo, and this only of those that are wanted.
    pub fn undos_among(
        &self,
        is_wanted: impl Fn(&Reversal) -> bool,
    ) -> Result<Vec<Reversal>, UndoError> {
        let undos = self.context.store.undos(&self.context.project.root)?;
        let standing = undos
            .into_iter()
            .filter(is_wanted)
            .filter_map(|undo| self.standing(undo, None).transpose());
        standing
            .map(|found| found.map(|found| found.undo))
            .collect()
    }

    /// Brings back what is undone of the changes that the request names, around whatever was edited since.
    /// If it names neither those nor an undo, it takes back the latest undo that `is_candidate`. After a
    /// conflict nothing has been written.
    pub fn redo(
        &self,
        request: &Redo,
        is_candidate: impl Fn(&Reversal) -> bool,
    ) -> Result<Report, UndoError> {
        self.bring_back(request, &is_candidate, Mode::Write)
    }

    /// What [`Self::redo`] would give, without a write to the project.
    pub fn rehearse_redo(&self, request: &Redo) -> Result<Report, UndoError> {
        self.bring_back(request, &|_| true, Mode::Rehearse)
    }

    /// Writes out a file as it was before an undo, by default its latest. No conflict can prevent that.
    pub fn replaced_content(
        &self,
        undo: Option<u64>,
        path: &Path,
        sink: impl Write,
    ) -> Result<(), UndoError> {
        let (context, path) = (&self.context, self.context.project.root.join(path));
        let undos = context.store.undos(&context.project.root)?;
        for candidate in undos
            .iter()
            .filter(|one| undo.is_none_or(|id| id == one.id))
        {
            let steps = context.store.written_by(candidate.id)?.steps;
            let mut replaced = steps.iter().filter(|step| step.path == path);
            let Some((step, hash)) = replaced.find_map(|step| Some((step, step.before.hash()?)))
            else {
                continue;
            };
            if [&step.path]
                .into_iter()
                .chain(&step.partner)
                .any(|name| (context.is_credential)(name))
            {
                return Err(UndoError::Secret {
                    path,
                    copy: context.copy_store.path(hash),
                });
            }
            return (context.copy_store.copy_to(hash, sink))
                .map_err(|source| UndoError::Unreadable { path, source });
        }
        let undo = undo.map_or("an undo".to_owned(), |id| format!("undo {id}"));
        Err(UndoError::NotFound(format!(
            "file {} that {undo} replaced",
            path.display()
        )))
    }

    fn bring_back(
        &self,
        request: &Redo,
        is_candidate: &dyn Fn(&Reversal) -> bool,
        mode: Mode,
    ) -> Result<Report, UndoError> {
        let Undo {
            change,
            changes,
            turn,
            path,
            hunk,
            rest,
        } = &request.scope;
        if change.is_some() || turn.is_some() || !changes.is_empty() || hunk.is_some() {
            return match request.undo {
                Some(_) => Err(UndoError::Invalid),
                None => self.reverse(Direction::Redo, &request.scope, mode),
            };
        }
        let (context, _locks) = (&self.context, self.begin_reversal()?);
        let undos = context.store.undos(&context.project.root)?.into_iter();
        let mut undos = undos.filter(|undo| {
            request
                .undo
                .map_or_else(|| is_candidate(undo), |id| id == undo.id)
        });
        let found = undos.find_map(|undo| self.standing(undo, path.as_deref()).transpose());
        let standing = found.ok_or(UndoError::NothingToRedo)??;
        let asked = Asked {
            intent: Intent {
                conversation: &context.conversation,
                direction: Direction::Redo,
                request: "redo",
                redoes: Some(standing.undo.id),
            },
            mode,
            rest: *rest,
            conflict: Conflict {
                redo: Some(Redo {
                    undo: Some(standing.undo.id),
                    ..request.clone()
                }),
                ..Conflict::default()
            },
        };
        if standing.is_intact {
            self.invert(&standing, &asked)
        } else {
            self.reach_goals(standing.scope, &asked, Vec::new())
        }
    }

    /// None if nothing of the undo is left to take back, at or below `path` if there is one.
    fn standing(&self, undo: Reversal, path: Option<&Path>) -> Result<Option<Standing>, UndoError> {
        let context = &self.context;
        let redone = context.store.redone_paths(undo.id)?;
        let mut written = context.store.written_by(undo.id)?;
        written.steps.retain(|step| !redone.contains(&step.path));
        written.git.retain(|step| !redone.contains(&step.top));
        let mut is_whole = true;
        if let Some(path) = path {
            let is_wanted = at_or_below(
                &context.project.root.join(path),
                written.steps.iter().collect(),
            );
            is_whole = written.steps.iter().all(&is_wanted) && written.git.is_empty();
            written.steps.retain(is_wanted);
            written.git.clear();
        }
        let selection = Selection::OfUndo(undo.id);
        let mut scope = Scope::of(
            context,
            Direction::Redo,
            &selection,
            path.filter(|_| !is_whole),
        )?;
        fn marked<'a, T>(
            one: &'a Recorded<T>,
            undo: u64,
            path: &'a Path,
        ) -> Option<(i64, &'a Part, &'a Taken, &'a Path)> {
            let taken = one.undos.iter().find(|taken| taken.undo == Some(undo))?;
            Some((one.id, &one.undone, taken, path))
        }
        let files = scope
            .steps
            .iter()
            .filter_map(|one| marked(one, undo.id, &one.step.path));
        let marks = Vec::from_iter(
            files.chain(
                scope
                    .git
                    .iter()
                    .filter_map(|one| marked(one, undo.id, &one.step.top)),
            ),
        );
        let stands = marks.is_empty()
            || marks
                .iter()
                .any(|(_, _, taken, _)| taken.part != Part::NOTHING);
        let is_intact = marks
            .iter()
            .all(|(_, _, taken, path)| taken.is_intact || redone.contains(*path));
        let goals = marks
            .iter()
            .map(|(id, undone, taken, _)| (*id, (*undone).clone().without(&taken.part)));
        let has_work = written.has_steps() || (!marks.is_empty() && (path.is_none() || !is_whole));
        scope.goals = goals.collect();
        Ok((stands && has_work).then_some(Standing {
            undo,
            written,
            scope,
            is_intact,
        }))
    }

    /// Goes by what the undo wrote. That also holds the user's edits which it merged, and outlives its changes.
    fn invert(&self, standing: &Standing, asked: &Asked) -> Result<Report, UndoError> {
        let (
            context,
            Standing {
                undo,
                written,
                scope,
                ..
            },
        ) = (&*self.context, standing);
        let repositories = Repositories::read(context, written.git.iter());
        let cut_short = self.cut_short(&asked.intent)?;
        let (mut plans, mut notes, mut staying) = (Vec::new(), Vec::new(), BTreeSet::new());
        for (top, present) in repositories.iter() {
            let steps = || written.git.iter().filter(|step| step.top == top);
            let planned = present.as_ref().map_err(String::clone).and_then(|present| {
                let mut plan = present.plan(Direction::Redo);
                let earlier = cut_short.iter().rev().filter(|step| step.top == top);
                earlier.for_each(|step| plan.assume(&step.change, Direction::Undo));
                // An undo that was cut short has a step for each attempt, of which the last leads to its end.
                if undo.finished.is_none() {
                    steps()
                        .rev()
                        .take(1)
                        .for_each(|step| plan.assume(&step.change, Direction::Redo));
                }
                for (index, step) in steps().rev().enumerate() {
                    match index {
                        0 => plan.take(&step.change, Direction::Undo)?,
                        _ => plan.assume(&step.change, Direction::Undo),
                    }
                }
                plan.tell_of(
                    scope
                        .git
                        .iter()
                        .filter(|one| one.step.top == top)
                        .map(|one| &one.step.change),
                );
                let has_objects = plan.has_objects(context, asked.mode == Mode::Write);
                has_objects.then_some(plan).ok_or(OBJECTS_LOST.to_owned())
            });
            match planned {
                Ok(mut plan) => {
                    notes.append(&mut plan.notes);
                    plans.push(plan);
                }
                Err(reason) => {
                    notes.push(reason);
                    staying.insert(top.to_owned());
                    if steps().any(|step| git::stashes(&step.change, Direction::Undo)) {
                        staying.extend(written.steps.iter().map(|step| step.path.clone()));
                    }
                    let checkouts = present.iter().map(|present| &present.checkout);
                    // What the calls checked out stays out, while their edits come back uncommitted.
                    let switches = scope
                        .git
                        .iter()
                        .filter(|one| one.step.top == top && one.step.change.made.is_empty());
                    for (checkout, one) in checkouts.cycle().zip(switches) {
                        staying.extend(git::changed_files(checkout, &one.step.change));
                    }
                }
            }
        }
        let mut plan = Plan::new(context);
        for step in written
            .steps
            .iter()
            .rev()
            .filter(|step| !staying.contains(&step.path))
        {
            match step.partner.as_ref().filter(|_| is_carried(step)) {
                Some(partner) if step.after == State::Absent => plan.carry(partner, &step.path)?,
                Some(partner) => plan.carry(&step.path, partner)?,
                None => plan.revert(&step.path, &step.before, &step.after)?,
            }
        }
        plan.settle(|_| undo.finished)?;
        asked.allow(&plan, false, plans.iter().any(GitPlan::changes_anything))?;
        if !plan.clashes.is_empty() {
            for plan in &mut plans {
                for step in &written.git {
                    notes.extend(plan.keep_stashed(&step.change));
                }
            }
        }
        let is_back = |path: &PathBuf| !staying.contains(path) && !plan.clashes.contains_key(path);
        let files = scope.steps.iter().filter(|one| is_back(&one.step.path));
        let git = Vec::from_iter(scope.git.iter().filter(|one| is_back(&one.step.top)));
        let back = files
            .clone()
            .map(|one| (one.id, &one.undone))
            .chain(git.iter().map(|one| (one.id, &one.undone)));
        let mark = |(id, undone): (i64, &Part)| {
            Some((
                id,
                Effect::Redone(undone.clone().without(scope.goals.get(&id)?)),
            ))
        };
        let marks = Vec::from_iter(back.filter_map(mark));
        notes.extend(self.folder_notes(&plan, &[]));
        let mut redone: BTreeSet<_> = plan.moves.keys().map(|path| displayable(path)).collect();
        redone.extend(files.map(|one| displayable(&one.step.path)));
        let left = |path: &PathBuf| {
            let reason = match plan.clashes.get(path) {
                Some(clash) => clash.reason.clone(),
                None => staying.contains(path).then(|| WITH_GIT.to_owned())?,
            };
            Some(Left {
                path: path.clone(),
                reason,
            })
        };
        let reversed = |undone: &Reversed| Reversed {
            paths: undone
                .paths
                .iter()
                .filter(|path| redone.contains(*path))
                .cloned()
                .collect(),
            left: undone.paths.iter().filter_map(left).collect(),
            ..undone.clone()
        };
        let mut changes = Vec::from_iter(undo.report.changes.iter().map(reversed));
        changes.retain(|one| {
            !one.paths.is_empty()
                || !one.left.is_empty()
                || git.iter().any(|step| step.change == one.change)
        });
        let report = Report {
            changes,
            notes,
            git: plans.iter().flat_map(GitPlan::deeds).collect(),
        };
        if plan.moves.is_empty() && plans.is_empty() && marks.is_empty() {
            return Err(UndoError::Irreversible(report));
        }
        self.carry_out(
            asked,
            Settled {
                plan: &plan,
                git: &plans,
                marks,
                report,
            },
        )
    }
}

/// The undo moved it, having no copy of it.
fn is_carried(step: &Step) -> bool {
    step.before == State::Uncovered || step.after == State::Uncovered
}

//! From how much of each step is to be undone to a plan for the files. Undo and redo differ only in direction.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    io,
    path::{Path, PathBuf},
};

use countersign_protocol::Extent;
use countersign_store::{Direction, Part, Recorded, State, Step};

use super::{
    UndoError, adds_or_removes_folder,
    error::WITH_GIT,
    originals,
    plan::Plan,
    run::{Run, by_path, ends_of_move, follows, is_reversible},
};
use crate::{MAX_KEPT, checkpoint::Context};

/// By the id of a step, how much of it is to be undone in the end. Any other step stays as it is.
pub(super) type Goals = HashMap<i64, Part>;

pub(super) struct Draft<'a> {
    context: &'a Context,
    direction: Direction,
    paths: BTreeMap<&'a Path, Vec<&'a Recorded>>,
    pub goals: Goals,
    pub losses: Losses,
    /// Where the file is now that the steps know under an earlier name.
    pub renamed: Option<&'a Path>,
    /// These are left, or the next write to one would stop the plan halfway.
    pub being_written: BTreeSet<&'a Path>,
    pub plan: Plan<'a>,
    /// The steps that it changes.
    pub touched: Vec<&'a Recorded>,
    /// Those that it must leave, each with the reason.
    pub left: Vec<(&'a Recorded, String)>,
    /// The paths of which a step has been left, so that those behind it must be too.
    blocked: HashMap<PathBuf, String>,
}

impl<'a> Draft<'a> {
    pub fn new(context: &'a Context, direction: Direction, steps: &'a [Recorded]) -> Self {
        Self {
            context,
            direction,
            paths: by_path(steps),
            goals: Goals::new(),
            losses: Losses::default(),
            renamed: None,
            being_written: BTreeSet::new(),
            plan: Plan::new(context),
            touched: Vec::new(),
            left: Vec::new(),
            blocked: HashMap::new(),
        }
    }

    fn goal<'b>(&'b self, one: &'b Recorded) -> &'b Part {
        self.goals.get(&one.id).unwrap_or(&one.undone)
    }

    fn is_active(&self, one: &Recorded) -> bool {
        *self.goal(one) != one.undone
    }

    /// Leaves these files as `change` has them, and with that all steps that lie behind it.
    pub fn keep_in_step_with_git(&mut self, change: u64, files: &BTreeSet<PathBuf>) {
        let folders: BTreeSet<_> = files
            .iter()
            .flat_map(|file| file.ancestors().skip(1))
            .collect();
        for one in self.paths.values().flatten() {
            let is_behind = match self.direction {
                Direction::Undo => one.change <= change,
                Direction::Redo => one.change >= change,
            };
            let is_file = [&one.step.path]
                .into_iter()
                .chain(&one.step.partner)
                .any(|path| files.contains(path));
            let is_folder =
                adds_or_removes_folder(&one.step) && folders.contains(one.step.path.as_path());
            if is_behind && self.is_active(one) && (is_file || is_folder) {
                self.goals.remove(&one.id);
                self.left.push((one, WITH_GIT.to_owned()));
            }
        }
    }

    pub fn plan_files(&mut self) -> Result<(), UndoError> {
        let paths = self.paths.clone();
        let mut runs = Vec::from_iter(paths.values().flat_map(|steps| steps.chunk_by(follows)));
        runs.sort_by_key(|steps| steps.last().map(|last| (last.step.seen, last.id)));
        if self.direction == Direction::Undo {
            runs.reverse();
        }
        let mut moved = BTreeSet::new();
        for steps in runs {
            if !steps.iter().any(|one| moved.contains(&one.id)) {
                moved.extend(self.plan_run(steps)?);
            }
        }
        let seen = |path: &Path| Some(paths.get(path)?.last()?.step.seen);
        self.plan.settle(seen)
    }

    /// Gives the id of the other half, if it has planned a move.
    fn plan_run(&mut self, steps: &[&'a Recorded]) -> Result<Option<i64>, UndoError> {
        let (Some(run), Some(first)) = (Run::of(steps), steps.first().copied()) else {
            return Ok(None);
        };
        let active = Vec::from_iter(steps.iter().copied().filter(|one| self.is_active(one)));
        if active.is_empty() {
            return Ok(None);
        }
        let path = self.renamed.unwrap_or(&first.step.path);
        let Some((from, to)) = self.ends(&run).map_err(|source| UndoError::Unreadable {
            path: path.into(),
            source,
        })?
        else {
            let mut singles = if steps.len() > 1 { active } else { Vec::new() };
            if self.direction == Direction::Undo {
                singles.reverse();
            }
            return singles
                .into_iter()
                .try_for_each(|one| self.plan_run(&[one]).map(drop))
                .map(|()| None);
        };
        let project = &self.context.project;
        let carried = self
            .carried(first)
            .filter(|(from, to)| project.contains(from) && project.contains(to));
        let blocked = self.blocked.get(path).cloned();
        if let Some(reason) = blocked.or_else(|| {
            self.obstacle(&run, &from, &to)
                .filter(|_| carried.is_none())
        }) {
            self.left
                .extend(active.into_iter().map(|one| (one, reason.clone())));
            self.blocked.insert(path.to_owned(), reason);
            return Ok(None);
        }
        self.touched.extend(active);
        match carried {
            Some((from, to)) if path == from || path == to => self.plan.carry(from, to)?,
            Some(_) => self.plan.pass_through(path),
            None => {
                if let Some(other) = self.half_of_cut_move(first) {
                    self.touched.push(other);
                    if let Some((source, place)) = ends_of_move(&first.step) {
                        self.plan.move_as_it_is(
                            place,
                            source,
                            if from == State::Absent { &to } else { &from },
                        )?;
                    }
                    return Ok(Some(other.id));
                }
                self.plan.revert(path, &to, &from)?;
                self.plan.pair(path, first.step.partner.as_deref());
            }
        }
        Ok(None)
    }

    /// What the run's path should hold now, and is to hold.
    fn ends(&self, run: &Run) -> io::Result<Option<(State, State)>> {
        let goals = Vec::from_iter(run.steps.iter().map(|one| self.goal(one)));
        let copy_store = &self.context.copy_store;
        Ok(run
            .state(copy_store, &run.undone())?
            .zip(run.state(copy_store, &goals)?))
    }

    /// The other half of a move that is being undone, if an earlier edit of the file has been undone under its new name.
    fn half_of_cut_move(&self, half: &Recorded) -> Option<&'a Recorded> {
        let (mut source, _) =
            ends_of_move(&half.step).filter(|_| self.direction == Direction::Undo)?;
        let others = self.paths.get(half.step.partner.as_deref()?)?;
        let other = others
            .iter()
            .find(|one| one.change == half.change && one.step.partner.is_some())?;
        for _ in 0..self.paths.len() {
            let mut earlier = self
                .paths
                .get(source)?
                .iter()
                .filter(|one| one.change < half.change);
            if earlier
                .clone()
                .any(|one| one.extent() != Extent::Nothing && one.step.partner.is_none())
            {
                let is_free = self.is_active(other) && !self.blocked.contains_key(&other.step.path);
                return is_free.then_some(*other);
            }
            source = earlier
                .rfind(|one| one.step.before == State::Absent)?
                .step
                .partner
                .as_deref()?;
        }
        None
    }

    /// Why a run cannot be taken back. An undo neither makes up content nor removes the only copy of any.
    fn obstacle(&self, run: &Run, from: &State, to: &State) -> Option<String> {
        let step = &run.first.step;
        let is_large =
            |state: &State| matches!(state, State::File { size, .. } if *size > MAX_KEPT);
        let reason = if !self.context.project.contains(&step.path) {
            "it is outside the project"
        } else if self.being_written.contains(step.path.as_path()) {
            "a command in the background is still writing it"
        } else if is_reversible(from, to) {
            let is_new = *to == State::Absent && step.partner.is_none() && from.kept_bytes() > 0;
            let lost = self.losses.behind(run.first).filter(|_| is_new)?;
            let name = self.context.relative(lost).display();
            return Some(format!(
                "it may be all that remains of {name}, which has no copy"
            ));
        } else if is_large(from) || is_large(to) {
            "no copy is kept of a file over 256 MiB"
        } else if *to == State::Uncovered && *from != State::Absent {
            "it was moved here from a place that has no copies"
        } else {
            "no copy of it was kept"
        };
        Some(reason.to_owned())
    }

    /// If the step moved something without a copy, and moves are all that happened to that: where it is
    /// now, and where it is to be.
    fn carried(&self, one: &'a Recorded) -> Option<(&'a Path, &'a Path)> {
        let step = &one.step;
        step.partner
            .as_ref()
            .filter(|_| !is_reversible(&step.before, &step.after))?;
        let (arrives, leaves) = (
            |step: &Step| step.before == State::Absent,
            |step: &Step| step.after == State::Absent,
        );
        let follow = |is_onward: fn(&Step) -> bool| {
            let mut path = step.path.as_path();
            for _ in 0..self.paths.len() {
                let active = self
                    .paths
                    .get(path)?
                    .iter()
                    .filter(|one| self.is_active(one));
                let steps: Vec<&'a Step> = active.map(|one| &one.step).collect();
                let is_on_the_way = match steps[..] {
                    [_] => true,
                    [first, second] => arrives(first) && leaves(second),
                    _ => false,
                };
                if !is_on_the_way || steps.iter().any(|step| step.partner.is_none()) {
                    return None;
                }
                match steps.into_iter().find(|step| is_onward(step)) {
                    Some(onward) => path = onward.partner.as_deref()?,
                    None => return Some(path),
                }
            }
            None
        };
        match self.direction {
            Direction::Undo => follow(leaves).zip(follow(arrives)),
            Direction::Redo => follow(arrives).zip(follow(leaves)),
        }
    }
}

/// What the changes destroyed without a copy.
#[derive(Default)]
pub(super) struct Losses {
    /// For each change that deleted such a file, one of them.
    deleted: HashMap<u64, PathBuf>,
    /// Those that were overwritten too.
    paths: BTreeSet<PathBuf>,
}

impl Losses {
    pub fn of(steps: &[Recorded]) -> Self {
        let mut losses = Self::default();
        for Recorded { change, step, .. } in steps {
            if step.before.is_restorable() || step.partner.is_some() {
                continue;
            }
            match (&step.before, &step.after) {
                (_, State::Absent) => drop(losses.deleted.insert(*change, step.path.clone())),
                (State::File { content: old, .. }, State::File { content: new, .. })
                    if old != new => {}
                _ => continue,
            }
            losses.paths.insert(step.path.clone());
        }
        losses
    }

    /// The loss of which a new file may be a backup: it is named after it, or came as that went.
    fn behind(&self, new: &Recorded) -> Option<&PathBuf> {
        originals(&new.step.path)
            .find_map(|original| self.paths.get(&original))
            .or_else(|| self.deleted.get(&new.change))
    }
}

//! Steps on one path that follow from each other, and files that are followed through their moves.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    io, iter,
    path::Path,
};

use countersign_protocol::Extent;
use countersign_store::{Part, Recorded, State, Step};

use super::{plan::file_of, weave::Weave};
use crate::copy_store::CopyStore;

/// Steps on one path, each starting where the last ended. Between two runs, somebody else wrote.
#[derive(Clone, Copy)]
pub(super) struct Run<'a> {
    pub first: &'a Recorded,
    pub last: &'a Recorded,
    pub steps: &'a [&'a Recorded],
}

impl<'a> Run<'a> {
    pub fn all(steps: &'a [&'a Recorded]) -> impl DoubleEndedIterator<Item = Self> {
        steps.chunk_by(follows).filter_map(Self::of)
    }

    pub fn of(steps: &'a [&'a Recorded]) -> Option<Self> {
        Some(Self {
            first: steps.first()?,
            last: steps.last()?,
            steps,
        })
    }

    pub fn before(&self) -> &'a State {
        &self.first.step.before
    }

    pub fn after(&self) -> &'a State {
        &self.last.step.after
    }

    pub fn undone(&self) -> Vec<&'a Part> {
        self.steps.iter().map(|one| &one.undone).collect()
    }

    /// None unless each state is text or absent. A move changes no line.
    pub fn weave(&self, copy_store: &CopyStore) -> io::Result<Option<Weave>> {
        if self.first.step.partner.is_some() {
            return Ok(None);
        }
        let later = self.steps.iter().map(|one| &one.step.after);
        Weave::of(copy_store, iter::once(self.before()).chain(later))
    }

    /// What the path holds with this part of each step undone. None if those parts do not add up to anything.
    pub fn state(&self, copy_store: &CopyStore, undone: &[&Part]) -> io::Result<Option<State>> {
        let steps = || self.steps.iter().map(|one| &one.step).zip(undone);
        let Some((latest, _)) = steps().rfind(|(_, part)| part.extent() != Extent::All) else {
            return Ok(Some(self.before().clone()));
        };
        let whole = undone
            .iter()
            .skip_while(|part| part.extent() == Extent::Nothing);
        if latest.after == State::Absent
            || whole.into_iter().all(|part| part.extent() == Extent::All)
        {
            return Ok(Some(latest.after.clone()));
        }
        let mode = |state: &State| match state {
            State::File { mode, .. } => Some(*mode),
            _ => None,
        };
        let sets_mode = |(step, part): &(&Step, &&Part)| {
            matches!(part, Part::Edits(_)) && mode(&step.before) != mode(&step.after)
        };
        let mode = (steps()
            .rfind(sets_mode)
            .and_then(|(step, _)| mode(&step.after)))
        .or(mode(self.before()))
        .or(mode(&latest.after));
        let text = self.weave(copy_store)?.and_then(|weave| weave.text(undone));
        text.zip(mode)
            .map(|(text, mode)| file_of(copy_store, &text, mode))
            .transpose()
    }
}

/// Whether two steps are of one run. Each half of a move is a run of its own.
pub(super) fn follows(one: &&Recorded, next: &&Recorded) -> bool {
    let (one, next) = (&one.step, &next.step);
    one.path == next.path
        && one.after == next.before
        && one.partner.is_none()
        && next.partner.is_none()
}

/// Whether there are copies of all that a way from one state to the other replaces and makes.
pub(super) fn is_reversible(one: &State, other: &State) -> bool {
    match (one, other) {
        (State::File { content: old, .. }, State::File { content: new, .. }) if old == new => true,
        _ => one.is_restorable() && other.is_restorable(),
    }
}

/// Each path's steps, in their order.
pub(super) fn by_path(steps: &[Recorded]) -> BTreeMap<&Path, Vec<&Recorded>> {
    let mut paths: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for recorded in steps {
        paths
            .entry(recorded.step.path.as_path())
            .or_default()
            .push(recorded);
    }
    paths
}

/// If the step is a half of a move, where that is from and to.
pub(super) fn ends_of_move(step: &Step) -> Option<(&Path, &Path)> {
    let partner = step.partner.as_deref()?;
    Some(if step.after == State::Absent {
        (&step.path, partner)
    } else {
        (partner, &step.path)
    })
}

/// The steps of each file, under whatever names it had, by its latest name.
pub(super) fn by_file(steps: &[Recorded]) -> BTreeMap<&Path, Vec<&Recorded>> {
    let moves = steps.iter().filter(|one| one.step.partner.is_some());
    let halves: HashMap<_, _> = moves
        .map(|one| ((one.change, one.step.path.as_path()), one))
        .collect();
    let (mut files, mut placed) = (BTreeMap::<_, Vec<_>>::new(), HashSet::new());
    for one in steps {
        let half = |path| halves.get(&(one.change, path)).copied();
        match ends_of_move(&one.step).and_then(|(from, to)| half(from).zip(half(to))) {
            None => files.entry(one.step.path.as_path()).or_default().push(one),
            Some((leaving, arriving)) if placed.insert(leaving.id) => {
                let earlier = files
                    .remove(leaving.step.path.as_path())
                    .unwrap_or_default();
                let file = files.entry(arriving.step.path.as_path()).or_default();
                file.extend(earlier.into_iter().chain([leaving, arriving]));
            }
            Some(_) => {}
        }
    }
    files
}

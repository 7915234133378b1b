//! Tells a move from a deletion and a new file.

use std::{
    collections::{HashMap, HashSet},
    hash::Hash,
    path::{Path, PathBuf},
};

use countersign_store::{State, Step};

use crate::{copy_store::CopyStore, lines};

/// Files are compared line by line only if few came and went, and only small ones.
const MOST_COMPARED: usize = 20;
const LARGEST_COMPARED: u64 = 256 << 10;

/// Pairs each path that went with one that came and has the same key, if possible of the same name.
pub(super) fn pairs<'a, Key: Hash + Eq>(
    gone: impl Iterator<Item = (Key, &'a Path)>,
    come: impl Iterator<Item = (Key, &'a Path)>,
) -> HashMap<PathBuf, PathBuf> {
    let mut sources: HashMap<Key, HashMap<_, Vec<&Path>>> = HashMap::new();
    for (key, path) in gone {
        let by_name = sources.entry(key).or_default();
        by_name.entry(path.file_name()).or_default().push(path);
    }
    let mut come: Vec<_> = come.collect();
    let mut partners = HashMap::new();
    for same_name in [true, false] {
        // From the last, as the sources are taken.
        for (key, path) in come.iter().rev() {
            let Some(by_name) = sources.get_mut(key) else {
                continue;
            };
            let name = match by_name.keys().next() {
                Some(only) if !same_name && by_name.len() == 1 => *only,
                _ => path.file_name(),
            };
            if let Some(source) = by_name.get_mut(&name).and_then(Vec::pop) {
                if by_name.get(&name).is_some_and(Vec::is_empty) {
                    by_name.remove(&name);
                }
                partners.insert(source.to_owned(), path.to_path_buf());
                partners.insert(path.to_path_buf(), source.to_owned());
            }
        }
        come.retain(|(_, path)| !partners.contains_key(*path));
    }
    partners
}

/// Pairs the deleted and the new files of one change that have the same content and mode.
pub(super) fn pair_by_content(steps: &mut [Step]) {
    type Key<'a> = (&'a str, u32);
    fn content<'a>(step: &'a Step, file: &'a State, other: &State) -> Option<(Key<'a>, &'a Path)> {
        match (file, other) {
            (State::File { mode, size, .. }, State::Absent) if *size > 0 => {
                Some(((file.hash()?, *mode), &step.path))
            }
            _ => None,
        }
    }
    let partners = pairs(
        steps
            .iter()
            .filter_map(|step| content(step, &step.before, &step.after)),
        steps
            .iter()
            .filter_map(|step| content(step, &step.after, &step.before)),
    );
    for step in steps {
        if step.before == State::Absent || step.after == State::Absent {
            step.partner = partners.get(&step.path).cloned().or(step.partner.take());
        }
    }
}

/// Makes a move and an edit of a deleted and a new text that have most of their lines in common.
pub(super) fn pair_by_likeness(copy_store: &CopyStore, steps: &mut Vec<Step>) {
    let texts = |sides: fn(&Step) -> (&State, &State)| {
        let lone = steps.iter().enumerate().filter(|(_, step)| {
            let (file, other) = sides(step);
            step.partner.is_none()
                && *other == State::Absent
                && (1..=LARGEST_COMPARED).contains(&file.kept_bytes())
        });
        let lone = Vec::from_iter(lone.map(|(index, step)| (index, sides(step).0.clone())));
        if lone.len() <= MOST_COMPARED {
            lone
        } else {
            Vec::new()
        }
    };
    let (gone, come) = (
        texts(|step| (&step.before, &step.after)),
        texts(|step| (&step.after, &step.before)),
    );
    if gone.is_empty() || come.is_empty() {
        return;
    }
    let read = |(index, state): (usize, State)| {
        let text = copy_store
            .read(state.hash()?)
            .ok()
            .filter(|text| !lines::is_binary(text))?;
        Some((
            index,
            lines::split(&text)
                .into_iter()
                .map(<[u8]>::to_vec)
                .collect::<HashSet<_>>(),
        ))
    };
    let mut come = Vec::from_iter(come.into_iter().filter_map(read));
    for (from, old) in gone.into_iter().filter_map(read) {
        let shared =
            |new: &HashSet<_>| 100 * old.intersection(new).count() / old.len().max(new.len());
        let best = come
            .iter()
            .enumerate()
            .map(|(place, (_, new))| (shared(new), place))
            .max();
        let Some((to, _)) = best
            .filter(|(share, _)| *share > 50)
            .map(|(_, place)| come.swap_remove(place))
        else {
            continue;
        };
        let Ok([source, place]) = steps.get_disjoint_mut([from, to]) else {
            continue;
        };
        let edit = Step {
            before: source.before.clone(),
            seen: source.seen.max(place.seen) + 1,
            ..place.clone()
        };
        (source.partner, place.partner) = (Some(place.path.clone()), Some(source.path.clone()));
        place.after = source.before.clone();
        steps.push(edit);
    }
}

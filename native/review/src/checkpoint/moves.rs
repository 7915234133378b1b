//! Tells a move from a deletion and a new file.

use std::{
    collections::HashMap,
    hash::Hash,
    path::{Path, PathBuf},
};

use countersign_store::{State, Step};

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

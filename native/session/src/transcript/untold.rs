//! What the model must be told: all that has happened behind its back since it was last told. A rewind
//! drops the telling with its turn and keeps the facts, so they are told again.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use countersign_protocol::{Event, Extent};

use super::{Entry, Transcript};

/// How many files a note names.
const NAMED: usize = 50;

/// What can have happened to a change.
const KEPT: &str = "The user took back later turns, but kept what they changed in";
const UNDONE: &str = "The user undid some or all of your changes to";
const REDONE: &str = "The user took back an undo, and so brought back your changes to";

impl Transcript {
    /// The notes for the model, which from here on counts as told.
    pub fn tell(&mut self) -> Vec<String> {
        let is_untold = |entry: &&Entry| !matches!(entry, Entry::Told);
        let untold = self.entries().rev().take_while(is_untold).count();
        let mut facts: BTreeMap<(u64, &Path), &str> = BTreeMap::new();
        let (mut kept, mut words) = (BTreeSet::new(), Vec::new());
        for entry in self.entries().skip(self.entries.len() - untold) {
            let (change, paths, fact) = match entry {
                Entry::Kept(it) => {
                    kept.insert(it.id);
                    (it.id, it.paths.iter().chain(&it.ignored), KEPT)
                }
                // The model knows neither of this change nor of its undo.
                Entry::Shown(Event::Undone(it)) if kept.contains(&it.change) => {
                    facts.retain(|(change, _), _| *change != it.change || it.extent != Extent::All);
                    continue;
                }
                Entry::Shown(Event::Undone(it)) => (it.change, it.paths.iter().chain(&[]), UNDONE),
                Entry::Shown(Event::Redone(it)) => (it.change, it.paths.iter().chain(&[]), REDONE),
                Entry::Note(text) | Entry::Remark(text) => {
                    words.push(text.clone());
                    continue;
                }
                _ => continue,
            };
            facts.extend(paths.map(|path| ((change, path.as_path()), fact)));
        }
        let note = |deed: &str| {
            let files = facts.iter().filter(|(_, fact)| **fact == deed);
            let files: BTreeSet<_> = files.map(|((_, path), _)| path.to_string_lossy()).collect();
            let more = files.len().saturating_sub(NAMED);
            let mut names = Vec::from_iter(files.into_iter().take(NAMED));
            names.extend((more > 0).then(|| format!("and {more} more").into()));
            let names = names.join(", ");
            (!names.is_empty())
                .then(|| format!("{deed}: {names}. Read these again before you rely on them."))
        };
        let notes = [KEPT, UNDONE, REDONE].into_iter().filter_map(note);
        let notes = Vec::from_iter(notes.chain(words));
        if !notes.is_empty() {
            self.push(Entry::Told, 0);
        }
        notes
    }
}

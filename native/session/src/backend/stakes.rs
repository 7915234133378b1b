//! The files that a call puts at stake, and whether they are still those that its card stood for.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use countersign_guard::Verdict;
use countersign_protocol::{Card, Unlisted};

use super::Backend;

/// How many files of each kind a card names.
const LISTED: usize = 200;
/// How many a sentence does.
const NAMED: usize = 3;

#[derive(Clone, Debug, Default)]
pub struct Stakes {
    at_risk: BTreeSet<PathBuf>,
    unrecoverable: BTreeSet<PathBuf>,
    unreviewed: BTreeSet<PathBuf>,
}

impl Stakes {
    pub fn list_on(&self, card: &mut Card) {
        let listed = |paths: &BTreeSet<PathBuf>| paths.iter().take(LISTED).cloned().collect();
        let left = |paths: &BTreeSet<PathBuf>| paths.len().saturating_sub(LISTED);
        card.at_risk = listed(&self.at_risk);
        card.unrecoverable = listed(&self.unrecoverable);
        card.unreviewed = listed(&self.unreviewed);
        let unlisted = Unlisted {
            at_risk: left(&self.at_risk),
            unrecoverable: left(&self.unrecoverable),
            unreviewed: left(&self.unreviewed),
        };
        card.unlisted = (unlisted != Unlisted::default()).then_some(unlisted);
    }

    /// The files that are on a list here, and not on the same list of `shown`.
    pub fn beyond<'a>(&'a self, shown: &'a Self) -> BTreeSet<&'a PathBuf> {
        (self.at_risk.difference(&shown.at_risk))
            .chain(self.unrecoverable.difference(&shown.unrecoverable))
            .chain(self.unreviewed.difference(&shown.unreviewed))
            .collect()
    }

    /// Names those files in a sentence, if there are any.
    pub fn growth_since(&self, shown: &Self, root: &Path) -> Option<String> {
        let added = self.beyond(shown);
        let name = |path: &&PathBuf| {
            path.strip_prefix(root)
                .unwrap_or(path)
                .display()
                .to_string()
        };
        let mut names = Vec::from_iter(added.iter().take(NAMED).map(name)).join(", ");
        if added.len() > NAMED {
            names = format!("{names} and {} more", added.len() - NAMED);
        }
        (!added.is_empty())
            .then(|| format!("Nothing has run: more is at stake than the card showed ({names})."))
    }
}

impl Backend {
    pub(super) fn stakes(&self, verdict: &Verdict) -> Stakes {
        let mut stakes = Stakes {
            at_risk: verdict.at_risk.iter().cloned().collect(),
            ..Stakes::default()
        };
        let Ok(checkpoints) = self.checkpoints() else {
            return stakes;
        };
        if !verdict.destroys.is_empty() {
            let lost = checkpoints.unrecoverable(&verdict.destroys);
            stakes.unrecoverable.extend(lost);
        }
        if verdict.commits {
            let unreviewed = checkpoints.unreviewed().unwrap_or_default();
            stakes.unreviewed.extend(unreviewed);
        }
        stakes
    }
}

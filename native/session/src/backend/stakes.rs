//! The files that a call puts at stake, and whether they are still those that its card stood for.

use std::{collections::BTreeSet, path::PathBuf};

use countersign_guard::Verdict;
use countersign_protocol::{Card, Unlisted};

use super::Backend;

/// How many files of each kind a card names.
const LISTED: usize = 200;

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

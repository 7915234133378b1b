//! The files that a call puts at stake, and whether they are still those that its card stood for.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use countersign_guard::Verdict;
use countersign_paths::git_call::GitPlan;
use countersign_protocol::{Card, CardKind, EditCard, Event, ToolCard, Unlisted};
use countersign_review::Unreviewed;

use super::{Workspace, store_fault};
use crate::request::Fault;

/// How many files of each kind a card names.
const LISTED: usize = 200;
/// How many a sentence does.
const NAMED: usize = 3;

fn listed(paths: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
    paths.iter().take(LISTED).cloned().collect()
}

fn left(paths: &BTreeSet<PathBuf>) -> usize {
    paths.len().saturating_sub(LISTED)
}

#[derive(Clone, Debug, Default)]
pub struct Stakes {
    at_risk: BTreeSet<PathBuf>,
    unrecoverable: BTreeSet<PathBuf>,
    unreviewed: Unreviewed,
    pub commit: Option<GitPlan>,
    /// Why it is not known what the commit would hold unreviewed.
    unreviewed_unknown: Option<String>,
}

impl Stakes {
    pub fn list_on(&self, card: &mut Card) {
        let (CardKind::Tool(ToolCard { stakes, .. }) | CardKind::Edit(EditCard { stakes, .. })) =
            &mut card.kind
        else {
            return;
        };
        stakes.at_risk = listed(&self.at_risk);
        stakes.unrecoverable = listed(&self.unrecoverable);
        stakes.unreviewed = listed(&self.unreviewed.paths);
        stakes.changes = self.unreviewed.changes.iter().copied().collect();
        stakes.undone = listed(&self.unreviewed.undone);
        if self.commit.as_ref().is_some_and(|plan| plan.may_write_more) {
            card.notes.push(
                "Another program runs before git, and may change more files than are listed."
                    .to_owned(),
            );
        }
        if let Some(cause) = &self.unreviewed_unknown {
            card.notes.push(format!(
                "It is not known whether the changes in this have been reviewed: {cause}."
            ));
        }
        let unlisted = Unlisted {
            at_risk: left(&self.at_risk),
            unrecoverable: left(&self.unrecoverable),
            unreviewed: left(&self.unreviewed.paths),
        };
        stakes.unlisted = (unlisted != Unlisted::default()).then_some(unlisted);
    }

    /// The files that are on a list here, and not on the same list of `shown`.
    pub fn beyond<'a>(&'a self, shown: &'a Self) -> BTreeSet<&'a PathBuf> {
        (self.at_risk.difference(&shown.at_risk))
            .chain(self.unrecoverable.difference(&shown.unrecoverable))
            .chain(self.unreviewed.paths.difference(&shown.unreviewed.paths))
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

impl Workspace {
    pub(super) fn stakes(&self, verdict: &Verdict) -> Stakes {
        let mut stakes = Stakes {
            at_risk: verdict.grounds().at_risk.iter().cloned().collect(),
            ..Stakes::default()
        };
        if let Some(question) = verdict.question().filter(|it| !it.destroys.is_empty()) {
            stakes.unrecoverable.extend(match self.checkpoints() {
                Ok(checkpoints) => checkpoints.unrecoverable(&question.destroys),
                Err(_) => question.destroys.clone(),
            });
        }
        if let Some(permit) = verdict.permit().filter(|it| it.git.commits_or_pushes()) {
            match self.unreviewed(&permit.git) {
                Ok(found) => stakes.unreviewed = found,
                Err(fault) => stakes.unreviewed_unknown = Some(fault.message),
            }
            stakes.commit = Some(permit.git.clone());
        }
        stakes
    }

    fn unreviewed(&self, commit: &GitPlan) -> Result<Unreviewed, Fault> {
        self.checkpoints()?.unreviewed(commit).map_err(store_fault)
    }

    /// An `unreviewed` for each call that would commit or push. After an error, a card keeps its list.
    pub fn unreviewed_on_cards(&self, commits: Vec<(String, GitPlan)>) -> Vec<Event> {
        let event = |(call, commit)| {
            let found = self.unreviewed(&commit).ok()?;
            Some(Event::Unreviewed {
                call,
                unlisted: left(&found.paths),
                paths: listed(&found.paths),
                changes: found.changes.into_iter().collect(),
                undone: listed(&found.undone),
            })
        };
        commits.into_iter().filter_map(event).collect()
    }
}

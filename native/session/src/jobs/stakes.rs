//! The files that a call puts at stake, and whether they are still those that its card stood for.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use countersign_guard::Verdict;
use countersign_protocol::{Card, CardKind, EditCard, Event, ToolCard, Unlisted};
use countersign_review::{Commit, GitCall, Unreviewed};

use super::{Workspace, store_fault};
use crate::request::Fault;

/// How many files of each kind a card names.
const LISTED: usize = 200;
/// How many a sentence does.
const NAMED: usize = 3;

#[derive(Clone, Debug, Default)]
pub struct Stakes {
    at_risk: BTreeSet<PathBuf>,
    unrecoverable: BTreeSet<PathBuf>,
    unreviewed: BTreeSet<PathBuf>,
    /// The changes in whose review those are.
    changes: BTreeSet<u64>,
    pub commit: Option<Commit>,
    /// A program whose writes are not known runs before the commit.
    may_commit_more: bool,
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
        let listed = |paths: &BTreeSet<PathBuf>| paths.iter().take(LISTED).cloned().collect();
        let left = |paths: &BTreeSet<PathBuf>| paths.len().saturating_sub(LISTED);
        stakes.at_risk = listed(&self.at_risk);
        stakes.unrecoverable = listed(&self.unrecoverable);
        stakes.unreviewed = listed(&self.unreviewed);
        stakes.changes = self.changes.iter().copied().collect();
        if self.may_commit_more {
            card.notes.push(
                "Another program runs before git. What it changes is in no list here.".to_owned(),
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
            unreviewed: left(&self.unreviewed),
        };
        stakes.unlisted = (unlisted != Unlisted::default()).then_some(unlisted);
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
            let read = permit.git.clone();
            let calls = read.calls.into_iter().map(|call| GitCall {
                folder: call.folder,
                words: call.words,
            });
            let commit = Commit {
                calls: calls.collect(),
                written: read.written,
            };
            stakes.may_commit_more = read.may_write_more;
            match self.unreviewed(&commit) {
                Ok(found) => (stakes.unreviewed, stakes.changes) = (found.paths, found.changes),
                Err(fault) => stakes.unreviewed_unknown = Some(fault.message),
            }
            stakes.commit = Some(commit);
        }
        stakes
    }

    fn unreviewed(&self, commit: &Commit) -> Result<Unreviewed, Fault> {
        self.checkpoints()?.unreviewed(commit).map_err(store_fault)
    }

    /// An `unreviewed` for each call that would commit or push. After an error, a card keeps its list.
    pub fn unreviewed_on_cards(&self, commits: Vec<(String, Commit)>) -> Vec<Event> {
        let event = |(call, commit)| {
            let paths = self.unreviewed(&commit).ok()?.paths;
            Some(Event::Unreviewed {
                call,
                unlisted: paths.len().saturating_sub(LISTED),
                paths: paths.into_iter().take(LISTED).collect(),
            })
        };
        commits.into_iter().filter_map(event).collect()
    }
}

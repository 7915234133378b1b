//! The project's repositories, as a command begins and as it ends.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
    sync::Arc,
};

use countersign_paths::git::DOT_GIT;
use countersign_store::{GitStep, now};

use super::{
    CheckpointError, GitUse, lock,
    recorder::{Recorder, Running},
    walk::Index,
};
use crate::git::{self, Checkout, Fingerprint, GitState};

/// The most repositories inside a project whose state is followed.
const MOST_NESTED: usize = 64;

/// By the top of each working tree. None where git did not answer.
pub(super) type GitStates = BTreeMap<PathBuf, Option<Arc<GitState>>>;

/// What was last read of each repository.
#[derive(Default)]
pub(super) struct LastRead(HashMap<PathBuf, (Option<Fingerprint>, Option<Arc<GitState>>)>);

/// What a command's bracket has seen of git.
#[derive(Default)]
pub(super) struct GitWork {
    pub steps: Vec<GitStep>,
    pub remarks: Vec<String>,
}

impl Recorder {
    pub fn git_states(&self, index: &Index) -> GitStates {
        let own = self.context.project.top();
        let tops = own.into_iter().chain(index.tops().take(MOST_NESTED));
        tops.filter_map(|top| Some((top.to_owned(), self.git_state(top)?)))
            .collect()
    }

    /// None if no repository is there.
    pub fn git_state(&self, top: &Path) -> Option<Option<Arc<GitState>>> {
        let checkout = Checkout::at(&self.context.project, top)?;
        let mut read = lock(&self.last_read);
        let fingerprint = Fingerprint::of(&checkout.repository);
        let last = read.0.get(top);
        if let Some((_, state)) = last.filter(|(last, _)| last.is_some() && *last == fingerprint) {
            return Some(state.clone());
        }
        let state = GitState::of(&checkout)
            .inspect_err(|error| tracing::warn!(%error, "git's state was not read"))
            .ok()
            .map(Arc::new);
        read.0.insert(top.to_owned(), (fingerprint, state.clone()));
        Some(state)
    }

    /// Keeps what a command begins with, for the case that nobody sees its end.
    pub fn store_git_states(&self, states: &GitStates) -> Result<(), CheckpointError> {
        let mut stored = lock(&self.stored_states);
        for (top, state) in states {
            if stored.get(top) != Some(state) {
                self.baseline.set_repository(top, &state.as_deref())?;
                stored.insert(top.clone(), state.clone());
            }
        }
        Ok(())
    }

    /// What has moved since the command began, and is not on record as another's.
    pub fn git_work(
        &self,
        began: i64,
        command: &Running,
        index: &Index,
    ) -> Result<GitWork, CheckpointError> {
        let (context, mut work) = (&*self.context, GitWork::default());
        let written = command.journal.as_ref().map(|heard| &heard.in_git);
        if written.is_some_and(|written| written.is_empty()) {
            return Ok(work);
        }
        let may_be_own = command.terms.git != GitUse::None || written.is_some();
        let tops = index.tops().take(MOST_NESTED);
        let new = tops.filter(|top| {
            may_be_own && !command.git.contains_key(*top) && top.join(DOT_GIT).is_dir()
        });
        for folder in new.map(|top| top.join(DOT_GIT)) {
            let name = context.relative(&folder).display();
            work.remarks
                .push(format!("The new repository {name} stays."));
        }
        for (top, before) in &command.git {
            let (Some(checkout), Some(after)) =
                (Checkout::at(&context.project, top), self.git_state(top))
            else {
                continue;
            };
            if let Some((before, after)) = before.as_ref().zip(after.as_ref()) {
                let records = checkout.repository.common.join("worktrees");
                let is_own = written.map_or(may_be_own, |written| {
                    written.iter().any(|path| path.starts_with(&records))
                });
                work.remarks
                    .extend(git::of_worktrees(before, after).filter(|_| is_own));
            }
            let difference = match before.as_ref().zip(after.as_ref()) {
                Some((before, after)) if before == after => continue,
                Some((before, after)) => git::difference(&checkout, before, after).ok(),
                None => None,
            };
            let Some(change) = difference else {
                if may_be_own {
                    work.remarks.push(
                        "Git's state could not be read, so whatever changed in git stays."
                            .to_owned(),
                    );
                }
                continue;
            };
            let foreign = context.store.git_steps_since(top, began)?;
            let foreign = foreign
                .iter()
                .filter(|(_, is_theirs)| *is_theirs || !may_be_own);
            let mut change = change
                .and_then(|change| git::without_foreign(change, foreign.map(|(step, _)| step)));
            if let Some(written) = written {
                change =
                    change.and_then(|change| git::own_moves(change, &checkout.repository, written));
            }
            if let Some(mut change) = change {
                change.objects = git::keep_objects(context, &checkout, &change.moves);
                work.steps.push(GitStep {
                    top: top.clone(),
                    change,
                    seen: now(),
                });
            }
        }
        Ok(work)
    }
}

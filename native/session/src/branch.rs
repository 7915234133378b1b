//! The git branch where Claude works. The user switches it elsewhere too.

use std::path::{Path, PathBuf};

use countersign_paths::git::{Head, Repository};

use crate::{
    jobs::{Handle, Workspace},
    view::View,
    watch::{Watch, watch},
};

#[derive(Default)]
pub struct Branch {
    /// The folder that was last looked at.
    folder: PathBuf,
    is_current: bool,
    is_looking: bool,
    /// The place that is watched: git's own folder, or the one where that may appear.
    watched: Option<(PathBuf, Watch)>,
}

pub enum Done {
    Stale,
    /// With a new watch, if the place has changed.
    Looked(Option<String>, Option<(PathBuf, Watch)>),
}

impl Branch {
    pub fn follow(&mut self, folder: &Path, handle: &Handle) {
        if self.is_looking || self.is_current && self.folder == folder {
            return;
        }
        (self.folder, self.is_current, self.is_looking) = (folder.to_owned(), true, true);
        let (folder, watcher) = (self.folder.clone(), handle.clone());
        let watched = self.watched.as_ref().map(|(place, _)| place.clone());
        let look = move |workspace: &Workspace| {
            let repository = Repository::around(&folder);
            let place = repository.as_ref().map_or(folder, Repository::head_folder);
            let new = (watched.as_ref() != Some(&place)).then(|| {
                let watch = watch(&place, &Repository::HEAD_FILES, &watcher, || {
                    Done::Stale.into()
                });
                (place, watch)
            });
            let branch = match repository.and_then(|it| it.head(&workspace.project)) {
                Some(Head::Branch(name)) => Some(name),
                Some(Head::Detached(id)) => id.get(..7).map(str::to_owned),
                None => None,
            };
            Done::Looked(branch, new)
        };
        handle.spawn(|it| async move { it.work(look).await.unwrap_or(Done::Looked(None, None)) });
    }

    pub fn on_done(&mut self, done: Done, view: &mut View) {
        match done {
            Done::Stale => self.is_current = false,
            Done::Looked(branch, watched) => {
                (view.state.branch, self.is_looking) = (branch, false);
                self.watched = watched.or(self.watched.take());
            }
        }
    }
}

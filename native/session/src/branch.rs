//! The git branch where Claude works. The user switches it elsewhere too.

use std::{
    fs,
    path::{Path, PathBuf},
};

use countersign_paths::git_directory;

use crate::{
    jobs::Handle,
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
        let look = move |_: &_| {
            let place = folder.ancestors().find_map(git_directory);
            let place = place.unwrap_or_else(|| folder.clone());
            let new = (watched.as_ref() != Some(&place)).then(|| {
                let watch = watch(&place, &["HEAD", ".git"], &watcher, || Done::Stale.into());
                (place, watch)
            });
            Done::Looked(branch(&folder), new)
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

fn branch(folder: &Path) -> Option<String> {
    let file = folder.ancestors().find_map(git_directory)?.join("HEAD");
    // Reading a pipe would never end.
    fs::metadata(&file)
        .ok()
        .filter(|found| found.is_file() && found.len() < 1000)?;
    let head = fs::read_to_string(file).ok()?;
    match head.trim().strip_prefix("ref: refs/heads/") {
        // The branch is in a reftable.
        Some(".invalid") => None,
        Some(name) => Some(name.to_owned()),
        None => head
            .get(..7)
            .filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .map(str::to_owned),
    }
}

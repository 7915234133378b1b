//! Tells when a file changes that `claude` may still quote. The user can paste a secret into one at any
//! moment, and not every call ends in a hook.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};

type Files = BTreeSet<PathBuf>;

#[derive(Default)]
pub struct Lookout {
    /// `None` before the first file, and where the system has no watch to spare.
    watcher: Option<RecommendedWatcher>,
    files: Arc<Mutex<Files>>,
}

impl Lookout {
    /// From now on, just these files count. The first `changed` is kept.
    pub fn watch(&mut self, files: Files, changed: impl Fn() + Send + 'static) {
        let earlier = std::mem::replace(&mut *locked(&self.files), files.clone());
        if self.watcher.is_none() && !files.is_empty() {
            let watched = Arc::clone(&self.files);
            let is_news = move |event: Event| {
                let is_watched = |path| locked(&watched).contains(path);
                event.need_rescan() || !event.kind.is_access() && event.paths.iter().any(is_watched)
            };
            let handler = move |event: notify::Result<Event>| {
                if event.map_or(true, &is_news) {
                    changed();
                }
            };
            self.watcher = notify::recommended_watcher(handler).ok();
        }
        // An editor saves by a rename, which a watch on the file itself would not outlive.
        let new = files.difference(&earlier).map(PathBuf::as_path);
        for folder in new.filter_map(Path::parent) {
            if let Some(watcher) = &mut self.watcher {
                drop(watcher.watch(folder, RecursiveMode::NonRecursive));
            }
        }
    }
}

fn locked(files: &Mutex<Files>) -> MutexGuard<'_, Files> {
    files.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::{fs, sync::mpsc, time::Duration};

    use super::*;

    #[test]
    fn a_save_by_a_rename_is_noticed() {
        let folder = tempfile::tempdir().unwrap();
        let folder = fs::canonicalize(folder.path()).unwrap();
        let (file, saved) = (folder.join("a.py"), folder.join("a.py~"));
        fs::write(&file, "old").unwrap();
        fs::write(&saved, "new").unwrap();
        let (mut lookout, (changed, changes)) = (Lookout::default(), mpsc::channel());
        lookout.watch([file.clone()].into(), move || {
            changed.send(()).unwrap_or_default();
        });
        fs::rename(saved, file).unwrap();
        changes.recv_timeout(Duration::from_secs(60)).unwrap();
    }
}

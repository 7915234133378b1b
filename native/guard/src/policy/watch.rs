//! The policy as it is now, and word of when it changes.

use std::{
    collections::BTreeSet,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
    thread,
    time::Duration,
};

use countersign_paths::{Places, canonical};
use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};

use super::{
    Policy,
    source::{Sources, settings_file},
};

/// How long an editor gets between emptying a file and writing it again.
const SAVE_GAP: Duration = Duration::from_millis(100);

/// Watches until it is dropped.
pub struct PolicyWatch {
    latest: Arc<Latest>,
    _watcher: Option<RecommendedWatcher>,
}

struct Latest {
    places: Places,
    loaded: Mutex<(Sources, Arc<Policy>)>,
}

impl PolicyWatch {
    /// `on_change` runs on the watcher's thread after the text of either file has changed. Where the
    /// system has no watch to spare it never runs, and [`current`](Self::current) is right all the same.
    pub fn start(places: Places, on_change: impl Fn() + Send + 'static) -> Self {
        // A folder must exist to be watched. If it cannot be made, the store reports that.
        drop(places.create_data());
        let written = [places.policy_file(), settings_file(&places)];
        let files: BTreeSet<PathBuf> = written
            .iter()
            .flat_map(|file| canonical(file))
            .chain(written.clone())
            .collect();
        let folders: BTreeSet<PathBuf> = files
            .iter()
            .filter_map(|file| Some(file.parent()?.to_owned()))
            .collect();

        let sources = Sources::read(&places);
        let mut announced = Arc::new(Policy::from_sources(&sources, &places));
        let latest = Arc::new(Latest {
            places,
            loaded: Mutex::new((sources, Arc::clone(&announced))),
        });
        let watched = Arc::clone(&latest);
        let handler = move |event: notify::Result<Event>| {
            let concerns_us = |event: Event| {
                event.need_rescan()
                    || !event.kind.is_access()
                        && event.paths.iter().any(|path| files.contains(path))
            };
            if event.map_or(true, concerns_us) {
                let now = watched.current();
                if !Arc::ptr_eq(&now, &announced) {
                    announced = now;
                    on_change();
                }
            }
        };
        // Editors save by renaming, which ends a watch on the file itself.
        let mut watcher = notify::recommended_watcher(handler).ok();
        if let Some(watcher) = &mut watcher {
            folders
                .iter()
                .for_each(|folder| drop(watcher.watch(folder, RecursiveMode::NonRecursive)));
        }
        Self {
            latest,
            _watcher: watcher,
        }
    }

    /// Compares the files' text on every call, so a lost or late event cannot leave an old policy in
    /// force. While nothing has changed, it returns the same `Arc`.
    pub fn current(&self) -> Arc<Policy> {
        self.latest.current()
    }

    /// What [`current`](Self::current) gave last, without a look at the files.
    pub fn last(&self) -> Arc<Policy> {
        Arc::clone(
            &self
                .latest
                .loaded
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .1,
        )
    }
}

impl Latest {
    fn current(&self) -> Arc<Policy> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        let (known, policy) = &mut *loaded;
        let mut sources = Sources::read(&self.places);
        if emptied(&known.policy, &sources.policy) || emptied(&known.settings, &sources.settings) {
            thread::sleep(SAVE_GAP);
            sources = Sources::read(&self.places);
        }
        if sources != *known {
            *policy = Arc::new(Policy::from_sources(&sources, &self.places));
            *known = sources;
        }
        Arc::clone(policy)
    }
}

/// A file that was just emptied or removed is most likely half saved, and would read as "no rules".
fn emptied<E>(before: &Result<String, E>, now: &Result<String, E>) -> bool {
    now.as_ref().is_ok_and(String::is_empty) && !before.as_ref().is_ok_and(String::is_empty)
}

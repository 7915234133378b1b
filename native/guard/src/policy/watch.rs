//! The policy as it is now, and word of when it changes.

use std::{
    collections::BTreeSet,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

use countersign_paths::{Project, canonical};
use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};

use super::{
    Known, Policy,
    source::{Text, managed, read_all},
};

/// How long an editor gets between emptying a file and writing it again.
const SAVE_GAP: Duration = Duration::from_millis(100);

/// Watches until it is dropped.
pub struct PolicyWatch {
    latest: Arc<Latest>,
    _watcher: Option<RecommendedWatcher>,
}

struct Latest {
    project: Project,
    loaded: Mutex<Loaded>,
}

struct Loaded {
    texts: Vec<Text>,
    known: Known,
    policy: Arc<Policy>,
}

impl PolicyWatch {
    /// `on_change` runs on the watcher's thread after the text of a file has changed. Where the
    /// system has no watch to spare it never runs, and [`current`](Self::current) is right all the same.
    pub fn start(project: Project, on_change: impl Fn() + Send + 'static) -> Self {
        // A folder must exist to be watched. If it cannot be made, the store reports that.
        drop(project.places.create_data());
        let texts = read_all(&project.places, Some(&project));
        let written: Vec<PathBuf> = texts.iter().map(|text| text.path.clone()).collect();
        let files: BTreeSet<PathBuf> = written
            .iter()
            .flat_map(|file| canonical(file))
            .chain(written.clone())
            .collect();
        let folders: BTreeSet<PathBuf> = files
            .iter()
            .filter_map(|file| Some(file.parent()?.to_owned()))
            .collect();

        let known = Known::default();
        let policy = Policy::from_texts(&texts, &known, &project.places, Some(&project));
        let mut announced = Arc::new(policy);
        let loaded = Mutex::new(Loaded {
            texts,
            known,
            policy: Arc::clone(&announced),
        });
        let latest = Arc::new(Latest { project, loaded });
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
        Arc::clone(&self.latest.lock().policy)
    }

    /// The texts of the project's settings files that the user trusts, in place of earlier ones.
    pub fn set_trusted(&self, texts: Vec<String>) {
        self.latest.learn(|known| known.trusted = texts);
    }

    /// The managed settings as the running `claude` reports them.
    pub fn set_managed(&self, settings: &serde_json::Value) {
        // Most users have none, and a new policy would have the sandbox survey the project again.
        let is_empty = settings.as_object().is_some_and(|it| it.is_empty());
        let is_news = !is_empty || managed(&self.latest.lock().texts).next().is_some();
        self.latest
            .learn(|known| known.managed = is_news.then(|| settings.to_string()));
    }
}

impl Latest {
    fn lock(&self) -> MutexGuard<'_, Loaded> {
        self.loaded.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn current(&self) -> Arc<Policy> {
        let mut loaded = self.lock();
        let read = || read_all(&self.project.places, Some(&self.project));
        let mut texts = read();
        if loaded.texts.iter().zip(&texts).any(was_emptied) {
            thread::sleep(SAVE_GAP);
            texts = read();
        }
        if texts != loaded.texts {
            loaded.texts = texts;
            self.rebuild(&mut loaded);
        }
        Arc::clone(&loaded.policy)
    }

    fn learn(&self, change: impl FnOnce(&mut Known)) {
        let mut loaded = self.lock();
        let before = loaded.known.clone();
        change(&mut loaded.known);
        if loaded.known != before {
            self.rebuild(&mut loaded);
        }
    }

    fn rebuild(&self, loaded: &mut Loaded) {
        let project = &self.project;
        let policy =
            Policy::from_texts(&loaded.texts, &loaded.known, &project.places, Some(project));
        loaded.policy = Arc::new(policy);
    }
}

/// A file that was just emptied or removed is most likely half saved, and would read as "no rules".
fn was_emptied((before, now): (&Text, &Text)) -> bool {
    let is_empty = |file: &Text| file.text.as_ref().is_ok_and(String::is_empty);
    is_empty(now) && !is_empty(before)
}

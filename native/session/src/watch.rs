//! Tells of a change on disk, so that an idle tab need not look.

use std::path::Path;

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};

use crate::{engine::Message, jobs::Handle};

/// It ends when it is dropped. `None` where the system has no watch to spare.
pub type Watch = Option<Box<RecommendedWatcher>>;

/// Posts `changed` whenever something with one of these names is written at or in `place`.
pub fn watch(
    place: &Path,
    names: &'static [&str],
    handle: &Handle,
    changed: fn() -> Message,
) -> Watch {
    let inbox = handle.inbox.clone();
    let is_named = move |path: &Path| names.iter().any(|name| path.ends_with(name));
    let is_news = move |event: Event| {
        event.need_rescan() || !event.kind.is_access() && event.paths.iter().any(|it| is_named(it))
    };
    let handler = move |event: notify::Result<Event>| {
        if event.map_or(true, is_news) {
            drop(inbox.send(changed()));
        }
    };
    let mut watcher = notify::recommended_watcher(handler).ok()?;
    watcher.watch(place, RecursiveMode::NonRecursive).ok()?;
    Some(Box::new(watcher))
}

//! Which paths were touched since the last checkpoint, so that the next need not walk the project.
//!
//! Events only say where to look. Whenever some may be missing, the answer is "everywhere". They are
//! used on Linux alone: one inotify queue keeps the order of all events, so the arrival of our own
//! signal proves that every earlier one is in.

use std::{
    collections::BTreeSet,
    fs, mem,
    path::{Path, PathBuf},
    sync::{Arc, Condvar, Mutex, PoisonError},
    time::Duration,
};

use countersign_store::now;
use notify::{Config, ErrorKind, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::lock;

/// Beyond this many paths a walk of everything is no dearer.
const MOST_PATHS: usize = 20_000;
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
struct Heard {
    touched: BTreeSet<PathBuf>,
    lost: bool,
    /// The signal that has been sent and has not come back yet.
    awaited: Option<PathBuf>,
}

impl Heard {
    fn hear(&mut self, event: notify::Result<Event>, signals: &Path) {
        let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
            return self.lost = true;
        };
        for path in event.paths {
            if path.starts_with(signals) {
                self.awaited.take_if(|awaited| *awaited == path);
            } else if self.touched.len() < MOST_PATHS {
                self.touched.insert(path);
            } else {
                self.lost = true;
            }
        }
    }
}

pub(super) struct Watch {
    watcher: RecommendedWatcher,
    heard: Arc<(Mutex<Heard>, Condvar)>,
    signals: PathBuf,
}

impl Watch {
    /// `signals` is a folder of our own.
    pub fn start(signals: PathBuf) -> Option<Self> {
        fs::create_dir_all(&signals).ok()?;
        let heard = Arc::new((Mutex::new(Heard::default()), Condvar::new()));
        let (shared, own) = (heard.clone(), signals.clone());
        let handler = move |event| {
            lock(&shared.0).hear(event, &own);
            shared.1.notify_all();
        };
        // A write through a memory map shows only when the file is closed.
        let config =
            Config::default().with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
        let mut watch = Self {
            watcher: RecommendedWatcher::new(handler, config).ok()?,
            heard,
            signals: signals.clone(),
        };
        watch.add(&signals).then_some(watch)
    }

    /// Watches one folder's entries. False if their changes could go unreported.
    pub fn add(&mut self, folder: &Path) -> bool {
        match self.watcher.watch(folder, RecursiveMode::NonRecursive) {
            Ok(()) => reports_every_write(folder),
            Err(error) => matches!(error.kind, ErrorKind::PathNotFound),
        }
    }

    /// All paths touched up to this moment. None if events may have been lost: the watch is then spent.
    pub fn take(&mut self) -> Option<BTreeSet<PathBuf>> {
        let (heard, arrival) = &*self.heard;
        let signal = self
            .signals
            .join(format!("{}-{}", std::process::id(), now()));
        lock(heard).awaited = Some(signal.clone());
        fs::create_dir(&signal)
            .and_then(|()| fs::remove_dir(&signal))
            .ok()?;
        let waited = arrival.wait_timeout_while(lock(heard), PATIENCE, |heard| {
            heard.awaited.is_some() && !heard.lost
        });
        let (mut heard, _) = waited.unwrap_or_else(PoisonError::into_inner);
        (heard.awaited.is_none() && !heard.lost).then(|| mem::take(&mut heard.touched))
    }
}

/// A network share, a container's mount of its host or a Windows drive in WSL can change unannounced.
#[cfg(target_os = "linux")]
fn reports_every_write(folder: &Path) -> bool {
    // ext, XFS, Btrfs, tmpfs, F2FS, ZFS, bcachefs and overlayfs.
    const LOCAL: [u32; 8] = [
        0xef53,
        0x5846_5342,
        0x9123_683e,
        0x0102_1994,
        0xf2f5_2010,
        0x2fc1_2fc1,
        0xca45_1a4e,
        0x794c_7630,
    ];
    rustix::fs::statfs(folder).map_or_else(
        |_| !folder.exists(),
        |system| LOCAL.contains(&(system.f_type as u32)),
    )
}

#[cfg(not(target_os = "linux"))]
fn reports_every_write(_: &Path) -> bool {
    false
}

#[cfg(test)]
mod tests {
    use notify::{EventKind, event::Flag};

    use super::*;

    #[test]
    fn an_overflow_an_error_or_a_flood_counts_as_loss() {
        let is_lost = |event| {
            let mut heard = Heard::default();
            heard.hear(event, Path::new("/signals"));
            heard.lost
        };
        let touching = |count| {
            (0..count).fold(Event::new(EventKind::Any), |event, index| {
                event.add_path(format!("/p/{index}").into())
            })
        };
        assert!(is_lost(Ok(
            Event::new(EventKind::Other).set_flag(Flag::Rescan)
        )));
        assert!(is_lost(Err(notify::Error::generic(
            "the queue cannot be read"
        ))));
        assert!(is_lost(Ok(touching(MOST_PATHS + 1))));
        assert!(!is_lost(Ok(touching(3))));
    }
}

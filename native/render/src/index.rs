//! The names of the project's files, for bare file names and for completion.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

use countersign_paths::Project;
use ignore::WalkState;

const MAX_FILES: usize = 500_000;
const MAX_COMPLETIONS: usize = 30;
/// How long a caller waits for a walk. After that it gets the last listing, and the walk goes on.
const FIRST_WAIT: Duration = Duration::from_secs(2);
const LATER_WAIT: Duration = Duration::from_millis(200);
/// The user makes files too, and nobody reports those.
const LIFETIME: Duration = Duration::from_secs(30);

/// Files that git does not ignore, relative to the project and with `/` between the parts.
#[derive(Default)]
pub struct Listing {
    paths: Vec<String>,
    by_name: OnceLock<HashMap<String, Vec<usize>>>,
}

impl Listing {
    pub fn new(mut paths: Vec<String>) -> Self {
        paths.sort_unstable();
        Self {
            paths,
            by_name: OnceLock::new(),
        }
    }

    fn walk(project: &Project) -> Self {
        let root = &project.root;
        let mut walk = ignore::WalkBuilder::new(root);
        // Ignore files count up to the repository's top; without one, only inside the project.
        walk.hidden(false)
            .require_git(project.has_git())
            .parents(project.has_git());
        walk.filter_entry(|entry| {
            entry.file_name() != countersign_paths::git::DOT_GIT
                && entry.file_name() != "node_modules"
        });
        let relative = |entry: ignore::DirEntry| {
            entry.file_type().filter(|kind| !kind.is_dir())?;
            let path = entry.path().strip_prefix(root).ok()?.to_str()?;
            Some(path.replace(std::path::MAIN_SEPARATOR, "/"))
        };
        let (count, (sender, files)) = (AtomicUsize::new(0), mpsc::channel());
        walk.build_parallel().run(|| {
            Box::new(|entry| {
                let Some(path) = entry.ok().and_then(relative) else {
                    return WalkState::Continue;
                };
                match count.fetch_add(1, Ordering::Relaxed) < MAX_FILES && sender.send(path).is_ok()
                {
                    true => WalkState::Continue,
                    false => WalkState::Quit,
                }
            })
        });
        Self::new(files.try_iter().collect())
    }

    pub fn named(&self, name: &str) -> Vec<&str> {
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
            for (index, path) in self.paths.iter().enumerate() {
                let name = file_name(path).to_owned();
                by_name.entry(name).or_default().push(index);
            }
            by_name
        });
        let indices = by_name.get(name).into_iter().flatten();
        indices
            .filter_map(|index| self.paths.get(*index))
            .map(String::as_str)
            .collect()
    }

    /// The best matches first; among equals, the shortest path.
    pub fn complete(&self, query: &str) -> Vec<String> {
        let query = query
            .trim_start_matches("./")
            .replace('\\', "/")
            .to_lowercase();
        let ranked = |path| {
            Some((
                rank(&str::to_lowercase(path), &query)?,
                str::len(path),
                path,
            ))
        };
        let mut matches: Vec<_> = self
            .paths
            .iter()
            .map(String::as_str)
            .filter_map(ranked)
            .collect();
        matches.sort_unstable();
        matches
            .into_iter()
            .take(MAX_COMPLETIONS)
            .map(|(.., path)| path.to_owned())
            .collect()
    }
}

fn rank(path: &str, query: &str) -> Option<usize> {
    let name = file_name(path);
    let mut letters = path.chars();
    let scattered = query
        .chars()
        .all(|wanted| letters.any(|letter| letter == wanted));
    let ways = || {
        [
            name.starts_with(query),
            path.starts_with(query),
            name.contains(query),
            path.contains(query),
        ]
    };
    scattered.then(|| ways().iter().take_while(|matches| !**matches).count())
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A [`Listing`] that is made when first needed, and again once it is stale.
pub struct Index {
    project: Project,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    listing: Option<Arc<Listing>>,
    /// When the last walk began. `None` once files are known to have changed.
    walked: Option<Instant>,
    walking: Option<mpsc::Receiver<Listing>>,
}

impl Index {
    pub fn new(project: Project) -> Self {
        Self {
            project,
            state: Mutex::default(),
        }
    }

    pub fn invalidate(&self) {
        self.state().walked = None;
    }

    pub fn listing(&self) -> Arc<Listing> {
        let mut state = self.state();
        state.collect(Duration::ZERO);
        if state.walking.is_none() && state.walked.is_none_or(|began| began.elapsed() > LIFETIME) {
            let (sender, receiver) = mpsc::channel();
            let project = self.project.clone();
            let walk = thread::Builder::new()
                .name("file index".into())
                .spawn(move || sender.send(Listing::walk(&project)));
            state.walking = walk.is_ok().then_some(receiver);
            state.walked = Some(Instant::now());
            let wait = if state.listing.is_some() {
                LATER_WAIT
            } else {
                FIRST_WAIT
            };
            state.collect(wait);
        }
        state.listing.clone().unwrap_or_default()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn collect(&mut self, wait: Duration) {
        let Some(walk) = self.walking.take() else {
            return;
        };
        match walk.recv_timeout(wait) {
            Ok(listing) => self.listing = Some(Arc::new(listing)),
            Err(mpsc::RecvTimeoutError::Timeout) => self.walking = Some(walk),
            Err(mpsc::RecvTimeoutError::Disconnected) => {}
        }
    }
}

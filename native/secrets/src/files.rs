//! Finds the files that may hold secrets, and tells which have changed.
//!
//! It asks the file system and needs no watcher, whose word can come after a command has printed what
//! it wrote. A folder is listed again only when its stamp has moved.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use countersign_paths::{Project, git::DOT_GIT};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::{
    among,
    found::{is_named_as_secret, is_script, privacy_by_name},
    is_settings,
    scan::IsCredential,
    value::Privacy,
};

const CREDENTIALS_IN_HOME: &str = ".netrc _netrc .authinfo .git-credentials .config/git/credentials .npmrc .pypirc \
    .pgpass .my.cnf .env .aws/credentials .docker/config.json .config/containers/auth.json .kube/config \
    .config/gh/hosts.yml .config/glab-cli/config.yml .cargo/credentials .cargo/credentials.toml .gem/credentials \
    .m2/settings.xml .gradle/gradle.properties .composer/auth.json .config/composer/auth.json .vault-token \
    .config/pypoetry/auth.toml .terraformrc .terraform.d/credentials.tfrc.json .config/rclone/rclone.conf .s3cfg \
    .config/gcloud/application_default_credentials.json .cache/huggingface/token .kaggle/kaggle.json .databrickscfg \
    .sentryclirc .codex/auth.json .ssh/id_rsa .ssh/id_ecdsa .ssh/id_ed25519";
const SETTINGS_IN_HOME: &str = ".gitconfig .config/git/config .claude.json .aws/config .yarnrc.yml .bundle/config \
    .config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml .nuget/NuGet/NuGet.Config .zshrc .zshenv .zprofile .bashrc \
    .bash_profile .profile .config/fish/config.fish .Renviron";
const DEPENDENCIES: &str = ".git node_modules site-packages __pycache__ .gradle Pods";
/// Skipped where git ignores them.
const OUTPUT: &str =
    "target build dist out bin obj vendor coverage .next .nuxt .cache .tox .yarn .terraform";
/// Settings do not lie deep in an ignored folder, and data does.
const DEEPEST_IGNORED: usize = 3;
const MOST_FOLDERS: usize = 100_000;
/// A file that may be committed is data, not settings, when it is larger.
const LARGEST_SHARED: u64 = 256 << 10;
const LARGEST: u64 = 8 << 20;
/// A sweep this quick is made at every look. Slower ones get a twentieth of the time.
const QUICK_SWEEP: Duration = Duration::from_millis(2);

/// `None` stands for a path that must be looked at again.
type Stamp = Option<(u64, SystemTime)>;

fn stamp(path: &Path) -> Stamp {
    let Ok(found) = fs::metadata(path) else {
        return Some((u64::MAX, SystemTime::UNIX_EPOCH));
    };
    let changed = change_time(&found)?;
    // It could change again within the same tick of the file system's clock.
    let is_coarse = changed
        .duration_since(SystemTime::UNIX_EPOCH)
        .ok()?
        .subsec_nanos()
        == 0;
    let tick = Duration::from_millis(if is_coarse { 2000 } else { 20 });
    let age = changed.elapsed().unwrap_or_else(|ahead| ahead.duration());
    (age > tick).then_some((found.len(), changed))
}

#[cfg(unix)]
fn change_time(found: &fs::Metadata) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    let since = Duration::new(
        found.ctime().try_into().ok()?,
        found.ctime_nsec().try_into().ok()?,
    );
    Some(SystemTime::UNIX_EPOCH + since)
}

#[cfg(not(unix))]
fn change_time(found: &fs::Metadata) -> Option<SystemTime> {
    found.modified().ok()
}

/// The text of a regular file that is not too large for settings. A pipe would block.
pub(crate) fn read(path: &Path, privacy: Privacy) -> Option<String> {
    let largest = if privacy >= Privacy::Private {
        LARGEST
    } else {
        LARGEST_SHARED
    };
    fs::metadata(path)
        .ok()
        .filter(|it| it.is_file() && it.len() <= largest)?;
    Some(
        encoding_rs::UTF_8
            .decode(&fs::read(path).ok()?)
            .0
            .into_owned(),
    )
}

struct File {
    privacy: Privacy,
    stamp: Stamp,
    /// It is looked at every time, and not only in a sweep.
    is_close: bool,
}

#[derive(Default)]
struct Listing {
    stamp: Stamp,
    /// Its `.gitignore`.
    rules: Option<(Stamp, Arc<Gitignore>)>,
    /// With whether git ignores each.
    folders: Vec<(PathBuf, bool)>,
    /// What the names of its files say, which is most of a listing's cost.
    privacies: HashMap<PathBuf, Option<Privacy>>,
}

/// A folder that is to be looked at.
struct Visit {
    folder: PathBuf,
    /// From the outermost in.
    rules: Vec<Arc<Gitignore>>,
    have_rules_changed: bool,
    /// How many of its last names git ignores.
    ignored: usize,
}

pub(crate) struct Files {
    root: Option<PathBuf>,
    excludes: Vec<PathBuf>,
    is_credential: IsCredential,
    files: BTreeMap<PathBuf, File>,
    listings: HashMap<PathBuf, Listing>,
    /// When the last sweep ended, and what it took.
    swept: Option<(Instant, Duration)>,
    /// A sweep takes the folders level by level, and ends after this many.
    pub most_folders: usize,
}

impl Files {
    pub fn new(project: Option<&Project>, is_credential: IsCredential) -> Self {
        let mut files = Self {
            root: project.map(|project| project.root.clone()),
            excludes: Vec::new(),
            is_credential,
            files: BTreeMap::new(),
            listings: HashMap::new(),
            swept: None,
            most_folders: MOST_FOLDERS,
        };
        let Some(project @ Project { places, root, .. }) = project else {
            return files;
        };
        // The project may have no repository yet.
        let repository = project
            .repository()
            .map_or_else(|| root.join(DOT_GIT), |it| it.common);
        files.excludes = vec![
            places.home.join(".config/git/ignore"),
            repository.join("info/exclude"),
        ];
        for (names, privacy) in [
            (CREDENTIALS_IN_HOME, Privacy::Credential),
            (SETTINGS_IN_HOME, Privacy::Private),
        ] {
            for name in names.split_ascii_whitespace() {
                files.add(places.home.join(name), privacy);
            }
        }
        files.add(places.claude.join(".credentials.json"), Privacy::Private);
        files.add(places.claude.join(".claude.json"), Privacy::Private);
        files.add(places.claude.join("settings.json"), Privacy::Private);
        files.add(repository.join("config"), Privacy::Private);
        files
    }

    fn add(&mut self, path: PathBuf, privacy: Privacy) {
        let is_close = privacy >= Privacy::Private;
        let file = self.files.entry(path).or_insert(File {
            privacy,
            stamp: None,
            is_close,
        });
        if file.privacy < privacy {
            *file = File {
                privacy,
                stamp: None,
                is_close,
            };
        }
    }

    /// Follows one more file closely, if its name says that it may hold secrets.
    pub fn follow(&mut self, path: &Path) {
        if !self.files.contains_key(path) {
            let is_inside = self
                .root
                .as_ref()
                .is_some_and(|root| path.starts_with(root));
            if let Some(privacy) = self.privacy_by_name(path, false) {
                self.add(path.to_owned(), privacy);
                // Only its folder's listing can tell whether git ignores it.
                self.swept = self.swept.filter(|_| !is_inside);
            }
        }
        if let Some(file) = self.files.get_mut(path) {
            file.is_close = true;
        }
    }

    pub fn privacy(&self, path: &Path) -> Option<Privacy> {
        self.files.get(path).map(|file| file.privacy)
    }

    fn privacy_by_name(&self, path: &Path, is_ignored: bool) -> Option<Privacy> {
        if (self.is_credential)(path) {
            return Some(Privacy::Credential);
        }
        let relative = self
            .root
            .as_ref()
            .and_then(|root| path.strip_prefix(root).ok());
        // These are no settings, so only a value that looks like a secret counts.
        let most = match is_settings(path) {
            true => Privacy::Private,
            false if is_ignored && is_script(path) || is_named_as_secret(path) => Privacy::Shared,
            false => return None,
        };
        let privacy = privacy_by_name(relative.unwrap_or(path), is_ignored).min(most);
        (privacy > Privacy::Published).then_some(privacy)
    }

    /// The files that have changed since they were last given, the most private first. Unless the look
    /// is `thorough`, a large project's other files may wait for a later one.
    pub fn changed(&mut self, thorough: bool) -> Vec<(PathBuf, Privacy)> {
        let is_due =
            |(ended, took): (Instant, Duration)| took < QUICK_SWEEP || ended.elapsed() > took * 20;
        let (sweeps, began) = (thorough || self.swept.is_none_or(is_due), Instant::now());
        let is_first = self.listings.is_empty();
        if let Some(root) = self.root.clone() {
            self.sweep(root, sweeps);
        }
        let mut changed = Vec::new();
        for (path, file) in self
            .files
            .iter_mut()
            .filter(|(_, file)| sweeps || file.is_close)
        {
            let now = stamp(path);
            if now.is_none() || now != file.stamp {
                changed.push((path.clone(), file.privacy));
            }
            file.stamp = now;
        }
        if sweeps {
            // The first lists every folder, and says nothing of the next.
            let took = if is_first {
                Duration::ZERO
            } else {
                began.elapsed()
            };
            self.swept = Some((Instant::now(), took));
        }
        changed.sort_by_key(|(_, privacy)| std::cmp::Reverse(*privacy));
        changed
    }

    /// Without `is_whole`, only the top of the project, where most new credential files appear.
    fn sweep(&mut self, root: PathBuf, is_whole: bool) {
        let mut open = VecDeque::from([Visit {
            folder: root,
            rules: Vec::new(),
            have_rules_changed: false,
            ignored: 0,
        }]);
        for visited in 0..self.most_folders {
            let Some(mut visit) = open.pop_front() else {
                break;
            };
            if !is_whole && visited > 32 && !visit.have_rules_changed {
                continue;
            }
            let mut listing = self.listings.remove(&visit.folder).unwrap_or_default();
            self.update(&mut visit, &mut listing);
            open.extend(listing.folders.iter().map(|(folder, is_ignored)| Visit {
                folder: folder.clone(),
                rules: visit.rules.clone(),
                have_rules_changed: visit.have_rules_changed,
                ignored: if *is_ignored { visit.ignored + 1 } else { 0 },
            }));
            self.listings.insert(visit.folder, listing);
        }
    }

    fn update(&mut self, visit: &mut Visit, listing: &mut Listing) {
        let now = stamp(&visit.folder);
        let has_moved = now.is_none() || now != listing.stamp;
        let is_root = self.root.as_ref() == Some(&visit.folder);
        let own = visit.folder.join(".gitignore");
        if listing.rules.is_some() || has_moved && (is_root || own.is_file()) {
            let now = stamp(&own);
            if now.is_none() || listing.rules.as_ref().is_none_or(|(then, _)| *then != now) {
                let mut builder = GitignoreBuilder::new(&visit.folder);
                let excludes = self.excludes.iter().filter(|_| is_root);
                for file in excludes.chain([&own]).filter(|file| file.is_file()) {
                    builder.add(file);
                }
                listing.rules = Some((
                    now,
                    Arc::new(builder.build().unwrap_or_else(|_| Gitignore::empty())),
                ));
                visit.have_rules_changed = true;
            }
        }
        visit
            .rules
            .extend(listing.rules.iter().map(|(_, rules)| Arc::clone(rules)));
        if visit.have_rules_changed {
            listing.privacies.clear();
        }
        if has_moved || visit.have_rules_changed {
            listing.stamp = now;
            self.list(visit, listing);
        }
    }

    fn list(&mut self, visit: &Visit, listing: &mut Listing) {
        let entries: Vec<_> = fs::read_dir(&visit.folder)
            .into_iter()
            .flatten()
            .flatten()
            .collect();
        let is_marker = |entry: &fs::DirEntry| {
            among(
                "CACHEDIR.TAG pyvenv.cfg",
                &entry.file_name().to_string_lossy(),
            )
        };
        let earlier = std::mem::take(&mut listing.privacies);
        listing.folders.clear();
        if entries.iter().any(is_marker) && self.root.as_ref() != Some(&visit.folder) {
            return;
        }
        let is_ignored = |path: &Path, is_folder| {
            let mut matches = visit
                .rules
                .iter()
                .rev()
                .map(|rules| rules.matched(path, is_folder));
            visit.ignored > 0
                || matches
                    .find(|it| !it.is_none())
                    .is_some_and(|it| it.is_ignore())
        };
        for entry in entries {
            let path = entry.path();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let (name, is_ignored) = (entry.file_name(), is_ignored(&path, true));
                let name = name.to_string_lossy();
                let is_generated = among(DEPENDENCIES, &name) || is_ignored && among(OUTPUT, &name);
                if !is_generated && visit.ignored < DEEPEST_IGNORED {
                    listing.folders.push((path, is_ignored));
                }
                continue;
            }
            let privacy = earlier.get(&path).copied().unwrap_or_else(|| {
                let matters = is_settings(&path) || is_script(&path);
                self.privacy_by_name(&path, matters && is_ignored(&path, false))
            });
            if let Some(privacy) = privacy {
                let is_new = !self.files.contains_key(&path);
                self.add(path.clone(), privacy);
                // An ignored folder can hold any number of files.
                if let Some(file) = self
                    .files
                    .get_mut(&path)
                    .filter(|_| is_new && visit.ignored > 0)
                {
                    file.is_close = privacy == Privacy::Credential;
                }
            }
            listing.privacies.insert(path, privacy);
        }
    }
}

//! Finds the credential and settings files in a tree.
//!
//! A folder is listed again only when its change time has moved, which no command can set back. So a
//! survey costs one `stat` for each folder, and never misses a new name.

use std::{
    collections::HashMap,
    ffi::OsString,
    fs::{self, Metadata},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use countersign_paths::git::DOT_GIT;

use crate::{Overseer, Sensitivity};

/// A folder that changed this recently could change again within the same tick of a coarse clock.
const UNSETTLED: Duration = Duration::from_secs(2);
/// The most folders of a survey that is limited in depth. A temp folder can hold any number.
const MOST_SHALLOW: usize = 2000;
const MOST_REMEMBERED: usize = 200_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    Whole,
    Levels(usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    pub path: PathBuf,
    pub sensitivity: Sensitivity,
}

#[derive(Default)]
struct Listing {
    /// `None` if the folder must be listed again.
    stamp: Option<(u64, SystemTime)>,
    /// What each name has been taken for, which is most of a listing's cost.
    names: HashMap<(OsString, bool), Option<Sensitivity>>,
    /// It cannot be listed.
    is_shut: bool,
    found: Vec<Found>,
    folders: Vec<PathBuf>,
}

pub struct Survey {
    overseer: Arc<dyn Overseer>,
    dependencies: Vec<String>,
    listings: HashMap<PathBuf, Listing>,
}

impl Survey {
    pub fn new(overseer: Arc<dyn Overseer>, dependencies: Vec<String>) -> Self {
        Self {
            overseer,
            dependencies,
            listings: HashMap::new(),
        }
    }

    pub fn forget(&mut self) {
        self.listings.clear();
    }

    /// What is sensitive below `root`, but not in `skipped`. A sensitive folder stands for all in it.
    pub fn of(&mut self, root: &Path, depth: Depth, skipped: &[PathBuf]) -> Vec<Found> {
        if self.listings.len() > MOST_REMEMBERED {
            self.forget();
        }
        let (mut found, mut level, mut levels) = (Vec::new(), vec![root.to_owned()], 0);
        while !level.is_empty() && depth != Depth::Levels(levels) {
            if depth != Depth::Whole {
                level.truncate(MOST_SHALLOW);
            }
            let mut next = Vec::new();
            for folder in level {
                if let Some(listing) = self.listing(folder.clone()) {
                    if listing.is_shut && depth == Depth::Whole {
                        let sensitivity = Sensitivity::Credential;
                        found.push(Found {
                            path: folder,
                            sensitivity,
                        });
                    }
                    found.extend_from_slice(&listing.found);
                    let is_wanted = |folder: &&PathBuf| !skipped.contains(folder);
                    next.extend(listing.folders.iter().filter(is_wanted).cloned());
                }
            }
            (level, levels) = (next, levels + 1);
        }
        found
    }

    fn listing(&mut self, folder: PathBuf) -> Option<&Listing> {
        let stamp = stamp(
            &fs::symlink_metadata(&folder)
                .ok()
                .filter(Metadata::is_dir)?,
        );
        let known = self.listings.get(&folder);
        if stamp.is_none() || known.is_none_or(|listing| listing.stamp != stamp) {
            let is_settled = |(_, changed): &(u64, SystemTime)| {
                changed.elapsed().is_ok_and(|age| age > UNSETTLED)
            };
            let stamp = stamp.filter(is_settled);
            let earlier = self.listings.remove(&folder).unwrap_or_default();
            let listing = self.list(&folder, &earlier);
            self.listings
                .insert(folder.clone(), Listing { stamp, ..listing });
        }
        self.listings.get(&folder)
    }

    /// What all in a folder is, by its name. `.env` can be a virtual environment, and `.claude` holds worktrees.
    pub fn of_all_in(&self, folder: &Path) -> Option<Sensitivity> {
        self.overseer.sensitivity(&folder.join("any"))
    }

    fn list(&self, folder: &Path, earlier: &Listing) -> Listing {
        let mut listing = Listing::default();
        // A command could hide a credential from the survey by taking a permission away, and give it back later.
        let Ok(entries) = fs::read_dir(folder.join(".")) else {
            listing.is_shut = true;
            return listing;
        };
        let is_settings = self.of_all_in(folder) == Some(Sensitivity::Config);
        for entry in entries.flatten() {
            let name = entry.file_name();
            let path = folder.join(&name);
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let key = (name.clone(), is_folder);
            let sensitivity = match earlier.names.get(&key) {
                Some(known) => *known,
                None if name == DOT_GIT => Some(Sensitivity::Config),
                None if is_folder => self.of_all_in(&path),
                None => self.overseer.sensitivity(&path),
            };
            listing.names.insert(key, sensitivity);
            let is_generated = self.dependencies.iter().any(|known| name == known.as_str())
                || name == "target" && path.join("CACHEDIR.TAG").exists();
            if is_folder
                && sensitivity != Some(Sensitivity::Credential)
                && name != DOT_GIT
                && !is_generated
            {
                listing.folders.push(path.clone());
            }
            match sensitivity {
                Some(Sensitivity::Config) if is_settings && name != DOT_GIT => {}
                Some(sensitivity) => listing.found.push(Found { path, sensitivity }),
                None => {}
            }
        }
        listing
    }
}

#[cfg(unix)]
fn stamp(found: &Metadata) -> Option<(u64, SystemTime)> {
    use std::os::unix::fs::MetadataExt;
    let since = Duration::new(
        found.ctime().try_into().ok()?,
        found.ctime_nsec().try_into().ok()?,
    );
    Some((found.ino(), SystemTime::UNIX_EPOCH + since))
}

#[cfg(not(unix))]
fn stamp(_: &Metadata) -> Option<(u64, SystemTime)> {
    None
}

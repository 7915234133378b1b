//! Walking the real tree, within bounds.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use crate::{
    disk::{Disk, Zone},
    facts::Kind,
};

const MAX_ENTRIES: usize = 300_000;
const TIME: Duration = Duration::from_secs(if cfg!(debug_assertions) { 10 } else { 2 });

const STORES: &str = "node_modules site-packages __pycache__ .fingerprint incremental .git/objects debug/deps \
    release/deps debug/build release/build .cargo/registry";

/// What a walk does after an entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Visit {
    Enter,
    Skip,
}

/// Folders that tools fill. They are large, and the keys in them are test data, not the user's.
pub(crate) fn is_dependency_store(folder: &Path) -> bool {
    STORES
        .split_ascii_whitespace()
        .any(|end| folder.ends_with(end))
}

impl Disk<'_> {
    /// Visits all below `root` with its path from there. Returns false if there was too much.
    pub fn walk(
        &self,
        root: &Path,
        follows_links: bool,
        visit: &mut dyn FnMut(&Path, Kind) -> Visit,
    ) -> bool {
        let started = Instant::now();
        let mut pending = vec![PathBuf::new()];
        let mut followed = HashSet::from([root.to_owned()]);
        let mut count = 0;
        while let Some(folder) = pending.pop() {
            if count > MAX_ENTRIES || started.elapsed() > TIME || self.out_of_time() {
                return false;
            }
            for (name, kind) in self.facts.entries(&root.join(&folder)) {
                count += 1;
                let path = folder.join(name);
                let mut is_new_folder = || {
                    let real = self.real(&root.join(&path), false);
                    real.is_some_and(|real| {
                        !matches!(self.zone(&real), Zone::Foreign(_)) && followed.insert(real)
                    })
                };
                if visit(&path, kind) == Visit::Enter
                    && (kind == Kind::Folder
                        || kind == Kind::Link && follows_links && is_new_folder())
                {
                    pending.push(path);
                }
            }
        }
        true
    }

    /// The guarded files below `root`, but for what `skips` names, and whether a link leads out of the project.
    /// No files are given if there was too much to look at.
    pub fn guarded_below(
        &self,
        root: &Path,
        follows_links: bool,
        skips: &dyn Fn(&Path, Kind) -> bool,
    ) -> (Option<Vec<PathBuf>>, bool) {
        if matches!(self.zone(root), Zone::Foreign(_)) {
            return (Some(Vec::new()), false);
        }
        let (mut found, mut leaves, mut has_links) = (Vec::new(), false, false);
        let complete = self.walk(root, follows_links, &mut |relative, kind| {
            let path = root.join(relative);
            if skips(relative, kind) || kind == Kind::Folder && is_dependency_store(&path) {
                return Visit::Skip;
            }
            has_links |= kind == Kind::Link;
            let followed = (follows_links && has_links).then(|| self.real(&path, false));
            let is_guarded = match followed.flatten().filter(|real| *real != path) {
                Some(real) => {
                    leaves |= self.zone(&real) != Zone::Project;
                    self.has_file(&real) && (self.is_guarded(&path) || self.is_guarded(&real))
                }
                None => kind == Kind::File && self.is_guarded(&path),
            };
            found.extend(is_guarded.then_some(path));
            Visit::Enter
        });
        (complete.then_some(found), leaves)
    }
}

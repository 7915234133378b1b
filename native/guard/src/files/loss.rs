//! What deleting a path would lose.

use std::{
    cell::OnceCell,
    collections::BTreeSet,
    ops::Bound,
    path::{Path, PathBuf},
};

use countersign_paths::normalize;

use super::{Access, Made, Zone};
use crate::{
    Kind,
    inquiry::Inquiry,
    rules::{self, wildcard},
    word::SOME,
};

const BUILD_NAMES: &str = "target build dist out bin obj node_modules bower_components __pycache__ .pytest_cache \
    .mypy_cache .ruff_cache .hypothesis .tox .nox .venv venv .eggs *.egg-info .ipynb_checkpoints .gradle .next .nuxt \
    .output .svelte-kit .turbo .parcel-cache .angular .vite .cache .docusaurus .dart_tool .zig-cache zig-out _build \
    .build _site cmake-build-* CMakeFiles CMakeCache.txt DerivedData coverage htmlcov .nyc_output .coverage \
    .eslintcache test-results playwright-report storybook-static *.tsbuildinfo *.pyc *.pyo *.o *.obj *.class .DS_Store";
const BYPRODUCTS: &str = "*.lock *-lock.json *-lock.yaml *.lockb *.log *.tmp *.tgz *.pid";
/// A card lists no more files than this.
const MAX_LISTED: usize = 1000;

pub(crate) fn is_build_name(name: &str) -> bool {
    matches_any(BUILD_NAMES, name)
}

fn matches_any(patterns: &str, name: &str) -> bool {
    patterns
        .split(' ')
        .any(|pattern| wildcard::matches(pattern, name))
}

/// What git says of the project, asked at most once a call and only when it is needed.
#[derive(Default)]
pub(crate) struct Repository {
    other_roots: OnceCell<Vec<PathBuf>>,
    kept: PerRoot<BTreeSet<PathBuf>>,
    uncommitted: PerRoot<Vec<(State, PathBuf)>>,
}

/// An answer for each root of the project, in the order of [`Inquiry::roots`]. `None` where git gave none.
type PerRoot<T> = OnceCell<Vec<OnceCell<Option<T>>>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Changed,
    Untracked,
    Ignored,
}

impl Repository {
    pub(super) fn other_roots(&self, inquiry: &Inquiry<'_>) -> &[PathBuf] {
        self.other_roots.get_or_init(|| {
            [
                inquiry.project.worktrees(),
                inquiry.policy.extra_roots.clone(),
            ]
            .concat()
        })
    }
}

impl Inquiry<'_> {
    fn roots(&self) -> impl Iterator<Item = &PathBuf> {
        std::iter::once(&self.project.root).chain(self.repository.other_roots(self))
    }

    /// The cached answer for the innermost root that holds `real`.
    fn ask<'s, T>(
        &'s self,
        cache: &'s PerRoot<T>,
        real: &Path,
        query: impl Fn(&Path) -> Option<T>,
    ) -> Option<&'s T> {
        let cells = cache.get_or_init(|| self.roots().map(|_| OnceCell::new()).collect());
        let holding = self
            .roots()
            .zip(cells)
            .filter(|(root, _)| real.starts_with(root));
        let (root, cell) = holding.max_by_key(|(root, _)| root.as_os_str().len())?;
        cell.get_or_init(|| query(root)).as_ref()
    }

    /// Whether git ignores this and all that it holds. False if git cannot tell.
    pub fn is_ignored(&self, real: &Path) -> bool {
        let kept = self.ask(&self.repository.kept, real, |root| {
            let names = self.facts.git(
                self.project,
                root,
                &[
                    "ls-files",
                    "-z",
                    "--cached",
                    "--others",
                    "--exclude-standard",
                ],
            )?;
            Some(
                names
                    .split_terminator('\0')
                    .map(|name| root.join(name))
                    .collect(),
            )
        });
        // A nested repository is listed as one entry, which stands for all that it holds.
        kept.is_some_and(|kept| {
            let next = kept
                .range::<Path, _>((Bound::Included(real), Bound::Unbounded))
                .next();
            !next.is_some_and(|next| next.starts_with(real))
                && !real.ancestors().any(|folder| kept.contains(folder))
        })
    }

    fn uncommitted(&self, real: &Path) -> Option<&Vec<(State, PathBuf)>> {
        self.ask(&self.repository.uncommitted, real, |root| {
            let top = root.ancestors().find(|folder| self.facts.kind(&folder.join(".git")).is_some())?;
            let query = "status --porcelain -z --no-renames -uall --ignored=matching --ignore-submodules=all .";
            let lines = self.facts.git(self.project, root, &query.split(' ').collect::<Vec<_>>())?;
            let entry = |line: &str| {
                let (code, name) = line.split_at_checked(3)?;
                let state = match code {
                    "?? " => State::Untracked,
                    "!! " => State::Ignored,
                    " D " | "D  " => return None,
                    _ => State::Changed,
                };
                Some((state, top.join(name)))
            };
            Some(lines.split('\0').filter_map(entry).collect())
        })
    }

    /// Lists the files below `real` that are in one of these states as at risk. Ignored build output is no loss.
    pub fn risk_below(&mut self, real: &Path, changed: bool, untracked: bool, ignored: bool) {
        let counts = |(state, path): &&(State, PathBuf)| {
            path.starts_with(real)
                && match state {
                    State::Changed => changed,
                    State::Untracked => untracked,
                    State::Ignored => ignored && !self.has_build_name(path),
                }
        };
        let root = if self.project.root.starts_with(real) {
            &self.project.root
        } else {
            real
        };
        let files = self.uncommitted(root).into_iter().flatten().filter(counts);
        let room = MAX_LISTED.saturating_sub(self.at_risk.len());
        let files: Vec<PathBuf> = files.map(|(_, path)| path.clone()).take(room).collect();
        self.destroys.extend(files.iter().cloned());
        self.at_risk.extend(files);
    }

    /// Judges reading the files below `real` that git neither tracks nor ignores.
    pub fn read_untracked(&mut self, real: &Path) {
        let new = self
            .uncommitted(real)
            .into_iter()
            .flatten()
            .filter(|(state, path)| *state == State::Untracked && path.starts_with(real));
        let guarded: Vec<PathBuf> = new
            .map(|(_, path)| path)
            .filter(|path| self.is_guarded(path))
            .cloned()
            .collect();
        guarded.iter().for_each(|file| self.read_found(file));
    }

    fn has_build_name(&self, real: &Path) -> bool {
        self.build_folders(real).next().is_some()
    }

    /// Those of `real` and the folders above it, within the project, that have a name of build output.
    fn build_folders<'s>(&'s self, real: &'s Path) -> impl Iterator<Item = &'s Path> {
        let inside = real
            .ancestors()
            .take_while(|path| !self.roots().any(|root| root.starts_with(path)));
        inside.filter(|path| {
            path.file_name()
                .is_some_and(|name| is_build_name(&name.to_string_lossy()))
        })
    }

    /// Whether deleting this loses nothing: a temp file, build output, or what the command itself made.
    pub fn is_disposable(&self, real: &Path) -> bool {
        let moved = |(path, made): (&PathBuf, &Made)| {
            *made == Made::Moved && (path.starts_with(real) || real.starts_with(path))
        };
        if self.has_moved && self.made.iter().any(moved) {
            return false;
        }
        let places = &self.project.places;
        match self.zone(real) {
            Zone::Device => true,
            Zone::Temp => {
                !self.is_temp_root(real)
                    && !self
                        .roots()
                        .chain([&places.home])
                        .any(|root| root.starts_with(real))
            }
            _ if real.ancestors().any(|path| self.made.contains_key(path)) => true,
            Zone::Project => {
                // Where a name is not known, the folder that holds it must be disposable as a whole.
                let vague =
                    |path: &Path| path.as_os_str().as_encoded_bytes().contains(&(SOME as u8));
                let mut folders = self.build_folders(real);
                match real
                    .ancestors()
                    .find(|path| !vague(path))
                    .filter(|known| *known != real)
                {
                    Some(_) => folders.any(|folder| vague(folder) || self.is_ignored(folder)),
                    None => {
                        folders.next().is_some() && (!self.exists(real) || self.is_ignored(real))
                    }
                }
            }
            _ => false,
        }
    }

    pub(super) fn lose(&mut self, real: &Path, text: &str, recursive: bool) {
        if self.is_disposable(real) {
            return;
        }
        self.destroys.insert(real.to_owned());
        let kind = self.facts.kind(real);
        if kind.is_some() {
            self.risk_below(real, true, true, true);
        }
        let vague = real.as_os_str().as_encoded_bytes().contains(&(SOME as u8));
        let loses = match (self.zone(real), kind) {
            (_, Some(Kind::Link)) => false,
            (Zone::Project, None) => vague || self.made.contains_key(real),
            (Zone::Project, Some(_)) => {
                real.iter().any(|name| name == ".git")
                    && real.extension().is_none_or(|end| end != "lock")
                    || self
                        .uncommitted(real)
                        .is_none_or(|files| files.iter().any(|(_, path)| real.starts_with(path)))
            }
            (Zone::Plans | Zone::Memory, _) => false,
            _ => true,
        };
        // `rm -rf node_modules package-lock.json` deletes no folder but the first.
        let is_plain_file = kind != Some(Kind::Folder)
            && !vague
            && matches_any(
                BYPRODUCTS,
                &real.file_name().unwrap_or_default().to_string_lossy(),
            );
        if recursive && !is_plain_file {
            self.raise(&rules::DELETE_TREE, text);
        } else if loses {
            self.raise(&rules::DELETE_FILE, text);
        }
    }

    /// Judges leaving a file in place without its content.
    pub fn empty(&mut self, real: &Path, text: &str) {
        let is_log = real.extension().is_some_and(|extension| extension == "log")
            && self.zone(real) == Zone::Project;
        if self.facts.kind(real) == Some(Kind::File) && !is_log && !self.is_disposable(real) {
            self.destroys.insert(real.to_owned());
            self.risk_below(real, true, true, true);
            self.raise(&rules::DELETE_CONTENT, text);
        }
    }

    /// A delete where the disk cannot be seen: only the name can show that it loses nothing.
    pub(super) fn lose_elsewhere(&mut self, path: &Path, text: &str, access: Access) {
        let path = normalize(path);
        let known = !text.contains(crate::word::UNKNOWN);
        let temp = path.starts_with("/tmp") && path != Path::new("/tmp");
        let built = path
            .file_name()
            .is_some_and(|name| is_build_name(&name.to_string_lossy()) && name != "bin");
        match access {
            _ if known && (temp || built) => {}
            Access::DeleteTree => self.raise(&rules::DELETE_TREE, text),
            Access::Delete => self.raise(&rules::DELETE_FILE, text),
            _ => {}
        }
    }
}

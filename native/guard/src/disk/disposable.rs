//! What can be deleted without loss.

use std::path::{Path, PathBuf};

use crate::{
    disk::{Disk, Made, Zone},
    text::{SOME, wildcard},
};

const BUILD_NAMES: &str = "target build dist out bin obj node_modules bower_components __pycache__ .pytest_cache \
    .mypy_cache .ruff_cache .hypothesis .tox .nox .venv venv .eggs *.egg-info .ipynb_checkpoints .gradle .next .nuxt \
    .output .svelte-kit .turbo .parcel-cache .angular .vite .cache .docusaurus .dart_tool .zig-cache zig-out _build \
    .build _site cmake-build-* CMakeFiles CMakeCache.txt DerivedData coverage htmlcov .nyc_output .coverage \
    .eslintcache test-results playwright-report storybook-static *.tsbuildinfo *.pyc *.pyo *.o *.obj *.class .DS_Store";

const BYPRODUCTS: &str = "*.lock *-lock.json *-lock.yaml *.lockb *.log *.tmp *.tgz *.pid";

pub(crate) fn is_build_name(name: &str) -> bool {
    matches_any(BUILD_NAMES, name)
}

/// Whether this is the name of a file that a tool writes anew.
pub(crate) fn is_byproduct(name: &str) -> bool {
    matches_any(BYPRODUCTS, name)
}

/// Whether a part of some name in the path is not known.
pub(crate) fn is_vague(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().contains(&(SOME as u8))
}

fn matches_any(patterns: &str, name: &str) -> bool {
    patterns
        .split(' ')
        .any(|pattern| wildcard::matches(pattern, name))
}

impl Disk<'_> {
    pub(super) fn has_build_name(&self, real: &Path) -> bool {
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

                let mut folders = self.build_folders(real);
                match real
                    .ancestors()
                    .find(|path| !is_vague(path))
                    .filter(|known| *known != real)
                {
                    Some(_) => folders.any(|folder| is_vague(folder) || self.is_ignored(folder)),
                    None => {
                        folders.next().is_some() && (!self.exists(real) || self.is_ignored(real))
                    }
                }
            }
            _ => false,
        }
    }
}

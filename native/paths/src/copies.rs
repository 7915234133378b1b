//! Which of a project's files checkpoints keep a copy of. The guard and undo go by the same rules.
//!
//! A file has a copy unless it is git's own, a credential, or over [`MAX_KEPT`]. One that git ignores
//! has none either if it is regenerated, or in an ignored folder that does not fit.

use std::{fs, path::Path};

use crate::git::DOT_GIT;

/// The largest file of which a copy is kept, in bytes.
pub const MAX_KEPT: u64 = 256 << 20;
/// The most that an ignored folder may hold and still have copies.
const MOST_ENTRIES: usize = 10_000;
const MOST_BYTES: u64 = 1 << 30;

/// What a build makes. A `*` stands for any text.
#[rustfmt::skip]
const BUILD_NAMES: &[&str] = &[
    "target", "build", "dist", "out", "bin", "obj", "node_modules", "bower_components", "__pycache__",
    ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox", ".venv", "venv", ".eggs",
    "*.egg-info", ".ipynb_checkpoints", ".gradle", ".next", ".nuxt", ".output", ".svelte-kit", ".turbo",
    ".parcel-cache", ".angular", ".vite", ".cache", ".docusaurus", ".dart_tool", ".zig-cache", "zig-out",
    "_build", ".build", "_site", "cmake-build-*", "CMakeFiles", "CMakeCache.txt", "DerivedData", "coverage",
    "htmlcov", ".nyc_output", ".coverage", ".eslintcache", "test-results", "playwright-report",
    "storybook-static", "*.tsbuildinfo", "*.pyc", "*.pyo", "*.o", "*.obj", "*.class", ".DS_Store",
];
/// What a package manager fetches, and the state that an IDE rewrites all the time.
#[rustfmt::skip]
const TOOL_NAMES: &[&str] = &[
    "site-packages", "vendor", "Pods", "deps", ".terraform", ".yarn", ".pnpm-store", ".direnv", "workspace.xml",
];

pub fn is_build_name(name: &str) -> bool {
    is_among(BUILD_NAMES, name)
}

/// Whether a part of this path, which starts at the project's root, names build output or dependencies.
/// That counts only for what git ignores.
pub fn is_regenerated(relative: &Path) -> bool {
    relative
        .iter()
        .filter_map(|name| name.to_str())
        .any(|name| is_build_name(name) || is_among(TOOL_NAMES, name))
}

/// Whether an ignored folder is small enough to have copies. It looks at no more than fits.
pub fn fits(folder: &Path) -> bool {
    let (mut entries, mut bytes) = (0, 0);
    let mut folders = vec![folder.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = entry.file_name();
            if name == DOT_GIT || is_regenerated(Path::new(&name)) {
                continue;
            }
            entries += 1;
            match entry.metadata() {
                Ok(found) if found.is_dir() => folders.push(entry.path()),
                Ok(found) if found.len() <= MAX_KEPT => bytes += found.len(),
                _ => {}
            }
            if entries > MOST_ENTRIES || bytes > MOST_BYTES {
                return false;
            }
        }
    }
    true
}

fn is_among(patterns: &[&str], name: &str) -> bool {
    patterns
        .iter()
        .any(|pattern| match pattern.split_once('*') {
            Some((start, end)) => name.starts_with(start) && name.ends_with(end),
            None => *pattern == name,
        })
}

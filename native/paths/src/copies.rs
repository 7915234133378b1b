//! Which of a project's files checkpoints keep a copy of. The guard and undo go by the same rules.
//!
//! A file has a copy unless it is git's own, or over [`MAX_KEPT`]. One that git ignores has none
//! either if a tool has made it, or if it is in an ignored folder that does not fit.

use std::{fs, path::Path};

use crate::git::DOT_GIT;

/// The largest file of which a copy is kept, in bytes.
pub const MAX_KEPT: u64 = 256 << 20;
/// The most that an ignored folder may hold and still have copies.
const MOST_ENTRIES: usize = 10_000;
const MOST_BYTES: u64 = 1 << 30;

// Each list is of names with spaces between them. A `*` stands for any text.

/// What only a tool would name so.
const OWN_NAMES: &str = "node_modules bower_components __pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis \
    .tox .nox .eggs *.egg-info .ipynb_checkpoints .gradle .next .nuxt .svelte-kit .turbo .parcel-cache .angular .vite \
    .docusaurus .dart_tool .zig-cache zig-out cmake-build-* CMakeFiles CMakeCache.txt DerivedData htmlcov .nyc_output \
    .coverage .eslintcache playwright-report storybook-static *.tsbuildinfo *.pyc *.pyo *.o *.class .DS_Store";
/// What a build makes, and a person might name so too.
const COMMON_NAMES: &str = "target build dist out bin obj .venv venv .output .cache _build .build _site coverage \
    test-results *.obj";
/// What a package manager fetches, and the state that an IDE rewrites all the time.
const FETCHED_NAMES: &str = "site-packages .terraform .pnpm-store .direnv workspace.xml";
/// What tools put into a folder of theirs, whatever its name.
const MARKERS: &str =
    "CACHEDIR.TAG pyvenv.cfg conda-meta CMakeCache.txt build.ninja project.assets.json";
/// Names of folders, and the files of which one lies beside such a folder if it is a tool's.
const BESIDE: [(&str, &str); 12] = [
    ("target", "Cargo.toml pom.xml build.sbt project.clj"),
    (
        "build",
        "build.gradle* settings.gradle* CMakeLists.txt meson.build pubspec.yaml",
    ),
    ("build dist", "pyproject.toml setup.py"),
    (
        "build dist coverage test-results .cache .output .yarn",
        "package.json",
    ),
    ("out", "tsconfig.json next.config.*"),
    ("bin obj", "*.csproj *.fsproj *.vbproj"),
    ("_build deps", "mix.exs rebar.config dune-project"),
    ("_build", "conf.py"),
    (".build", "Package.swift"),
    ("_site", "_config.yml .eleventy.js eleventy.config.*"),
    ("Pods", "Podfile"),
    ("vendor", "composer.json"),
];
/// The same, for files inside such a folder.
const INSIDE: [(&str, &str); 3] = [
    ("vendor", "modules.txt autoload.php bundle"),
    ("out", "production"),
    ("coverage", "lcov.info"),
];

/// Whether a build may make something of this name.
pub fn is_build_name(name: &str) -> bool {
    is_among(OWN_NAMES, name) || is_among(COMMON_NAMES, name)
}

/// Whether there is evidence that this very file or folder is build output, or fetched. That counts only
/// for what git ignores.
pub fn is_made_by_tool(path: &Path, is_folder: bool) -> bool {
    let Some((above, name)) = path
        .parent()
        .zip(path.file_name().and_then(|name| name.to_str()))
    else {
        return false;
    };
    let is_shown = |evidence: &[(&str, &str)], folder| {
        (evidence.iter()).any(|(names, files)| is_among(names, name) && holds(folder, files))
    };
    is_among(OWN_NAMES, name)
        || is_among(FETCHED_NAMES, name)
        || (is_folder
            && (is_shown(&BESIDE, above) || is_shown(&INSIDE, path) || holds(path, MARKERS)))
}

/// Whether that holds for `file`, or for a folder between it and `root`.
pub fn is_regenerated(root: &Path, file: &Path) -> bool {
    let mut parts = file.ancestors().take_while(|part| !root.starts_with(part));
    parts.any(|part| is_made_by_tool(part, part != file))
}

/// Whether an ignored folder is small enough to have copies. It looks at no more than fits.
pub fn fits(folder: &Path) -> bool {
    let (mut entries, mut bytes) = (0, 0);
    let mut folders = vec![folder.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let (path, Ok(found)) = (entry.path(), entry.metadata()) else {
                continue;
            };
            if path.ends_with(DOT_GIT) || is_made_by_tool(&path, found.is_dir()) {
                continue;
            }
            entries += 1;
            if found.is_dir() {
                folders.push(path);
            } else if found.len() <= MAX_KEPT {
                bytes += found.len();
            }
            if entries > MOST_ENTRIES || bytes > MOST_BYTES {
                return false;
            }
        }
    }
    true
}

fn holds(folder: &Path, names: &str) -> bool {
    if !names.contains('*') {
        return names.split(' ').any(|name| folder.join(name).exists());
    }
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| is_among(names, &entry.file_name().to_string_lossy()))
}

/// Whether a name fits one of a list's.
pub fn is_among(patterns: &str, name: &str) -> bool {
    patterns
        .split(' ')
        .any(|pattern| match pattern.split_once('*') {
            Some((start, end)) => name.starts_with(start) && name.ends_with(end),
            None => pattern == name,
        })
}

//! What a confined command probably ran into. The kernel does not say, so this reads the command's
//! output. The result only explains: it opens nothing.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use countersign_paths::normalize;

use crate::layout::{Access, Closure, Plan, settings};

const MOST_OBSTACLES: usize = 5;
const MOST_LINES: usize = 2000;
const NOT_READ: [&str; 12] = [
    "permission denied",
    "eacces",
    "no such file",
    "enoent",
    "not found",
    "cannot find",
    "could not find",
    "does not exist",
    "cannot open",
    "can't open",
    "unsupported file type",
    "can only add regular files",
];
const NOT_WRITTEN: [&str; 6] = [
    "read-only file system",
    "erofs",
    "resource busy",
    "ebusy",
    "could not write config",
    "could not commit config",
];
const NO_NETWORK: [&str; 7] = [
    "network is unreachable",
    "enetunreach",
    "eai_again",
    "failure in name resolution",
    "could not resolve host",
    "unknownhostexception",
    "name or service not known",
];
const NO_SERVICE: [&str; 7] = [
    "docker daemon",
    "authentication agent",
    "connect to bus",
    "cannot open display",
    "no new privileges",
    "failed to sign the data",
    "unix domain socket",
];
/// A build tool that misses its settings in the home does not name them. It fails to fetch.
const UNNAMED: [(&str, &str); 4] = [
    ("could not resolve dependencies", ".m2/settings.xml"),
    ("non-resolvable parent pom", ".m2/settings.xml"),
    ("could not resolve all", ".gradle/gradle.properties"),
    ("code e401", ".npmrc"),
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    Read(PathBuf),
    Write(PathBuf),
    /// A write to a path that the output does not give away.
    ReadOnly,
    /// A change to the repository by more than plain git.
    Repository,
    /// A connection that was refused.
    Host {
        host: String,
        port: u16,
    },
    /// A connection that did not go through the proxy.
    Network,
    /// One of the user's own services, such as Docker or a key agent.
    Service,
}

pub fn obstacles(plan: &Plan, output: &str, failed: bool) -> Vec<Obstacle> {
    let mut found = BTreeSet::new();
    for line in output.lines().rev().take(MOST_LINES) {
        let lower = line.to_lowercase();
        let says = |signs: &[&str]| signs.iter().any(|sign| lower.contains(sign));
        if says(&NOT_WRITTEN) {
            // A message starts with the name of the program or script.
            let said = line.split_once(": ").map_or(line, |(_, said)| said);
            let mut named = paths(plan, said).chain(paths(plan, line));
            found.extend(named.find_map(|path| unwritable(plan, path)));
        } else if says(&NOT_READ) {
            found.extend(paths(plan, line).filter_map(|path| unreadable(plan, path)));
        }
        if let Some((_, name)) = UNNAMED.iter().find(|(sign, _)| failed && says(&[sign])) {
            found.extend(unreadable(plan, plan.home.join(name)));
        }
        if failed && says(&NO_NETWORK) {
            found.insert(Obstacle::Network);
        }
        if failed && says(&NO_SERVICE) {
            found.insert(Obstacle::Service);
        }
    }
    if failed {
        if found.is_empty() && output.contains("Read-only file system") {
            found.insert(Obstacle::ReadOnly);
        }
        found.extend(missed_settings(plan, output));
    }
    found.into_iter().take(MOST_OBSTACLES).collect()
}

/// What in a line could be a path: the text between quotes or colons, and each word.
fn paths<'a>(plan: &'a Plan, line: &'a str) -> impl Iterator<Item = PathBuf> + 'a {
    let pieces = line
        .split(['\'', '"', '`', '‘', '’', ':', '(', ')', ','])
        .map(str::trim);
    let is_path = |word: &&str| word.contains(['/', '.']) && word.len() < 4096;
    let words = pieces.flat_map(|piece| piece.split(' ').chain([piece]));
    let words = words.map(|word| word.trim_end_matches('.')).filter(is_path);
    words.take(50).map(|word| match word.strip_prefix("~/") {
        Some(rest) => normalize(&plan.home.join(rest)),
        None => {
            let meant = plan
                .folders
                .iter()
                .map(|folder| normalize(&folder.join(word)));
            let mut meant = meant.filter(|path| path.exists());
            meant
                .next()
                .unwrap_or_else(|| normalize(&plan.cwd.join(word)))
        }
    })
}

fn is_virtual(path: &Path) -> bool {
    path.starts_with("/dev") || path.starts_with("/proc")
}

fn unreadable(plan: &Plan, path: PathBuf) -> Option<Obstacle> {
    let is_covered = matches!(plan.closure_of(&path), Some((Closure::Covered, _)));
    // A private folder lies over the real one, and a copy over the real file.
    let is_replaced = matches!(
        plan.place_of(&path),
        Some((_, Access::Layer(_) | Access::Text(_)))
    );
    let is_hidden = (is_replaced || !plan.shows(&path))
        && !is_virtual(&path)
        && path
            .parent()
            .is_some_and(|folder| folder.parent().is_some())
        && path.exists();
    (is_covered || is_hidden).then_some(Obstacle::Read(path))
}

fn unwritable(plan: &Plan, path: PathBuf) -> Option<Obstacle> {
    let is_pinned = || plan.closures.keys().any(|closed| closed.starts_with(&path));
    // Not even plain git opens a repository that lies inside the project's own.
    let is_nested = |dot_git: &Path| {
        let holds = |tree: &PathBuf| dot_git.starts_with(tree);
        plan.trees.iter().any(holds)
            && !plan.trees.iter().any(|tree| dot_git.parent() == Some(tree))
    };
    let is_repository = match plan.closure_of(&path) {
        Some((_, closed)) => closed.ends_with(".git") && !is_nested(closed),
        None if plan.is_writable(&path) && !is_pinned() => return None,
        None if matches!(plan.place_of(&path), Some((_, Access::Layer(_)))) => return None,
        None => path.iter().any(|part| part == ".git"),
    };
    // A message starts with the program's own name.
    let is_program = !path.starts_with(&plan.home)
        && path.parent().is_some_and(|folder| folder.ends_with("bin"))
        && path.exists();
    match is_repository {
        true => Some(Obstacle::Repository),
        false => (!is_program && !is_virtual(&path)).then_some(Obstacle::Write(path)),
    }
}

/// Libraries skip a `.env` that they cannot read, and the program then misses one of its variables.
fn missed_settings(plan: &Plan, output: &str) -> Vec<Obstacle> {
    let is_missed = |path: &&PathBuf| {
        let is_env = path
            .file_name()
            .is_some_and(|name| name.to_string_lossy().contains(".env"));
        let is_plain = fs::symlink_metadata(path).is_ok_and(|found| found.is_file());
        let in_tree = plan.trees.iter().any(|tree| path.starts_with(tree));
        let text = (is_env && is_plain && in_tree).then(|| settings::read(path));
        let text = text.flatten().unwrap_or_default();
        let mut names = text.lines().filter_map(|line| line.split_once('='));
        names.any(|(name, _)| {
            let name = name
                .trim_start_matches('\u{feff}')
                .trim_start_matches("export ")
                .trim();
            name.len() > 3 && !name.starts_with('#') && output.contains(name)
        })
    };
    let covered = plan
        .closures
        .iter()
        .filter(|(_, closure)| **closure == Closure::Covered);
    let missed = covered.map(|(path, _)| path).filter(is_missed);
    missed.cloned().map(Obstacle::Read).collect()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::{Terms, layout::scene::Scene};

    #[test]
    fn a_failure_names_what_was_closed() {
        let scene = Scene::new(&[
            ".env",
            ".envrc",
            ".git/HEAD",
            "sub/.git/HEAD",
            "~/my notes.txt",
            "~/.m2/settings.xml",
        ]);
        let plan = scene.plan(Terms::default());
        let read = |name| vec![Obstacle::Read(scene.path(name))];
        let write = |name| vec![Obstacle::Write(scene.path(name))];
        for (output, expected) in [
            ("cat: .env: Permission denied", read(".env")),
            ("KeyError: 'DATABASE_URL'", read(".env")),
            (
                "ENOENT: no such file or directory, open '~/my notes.txt'",
                read("~/my notes.txt"),
            ),
            (
                "./run.sh: line 2: .envrc: Read-only file system",
                write(".envrc"),
            ),
            (
                "~/tools/run.sh: 1: cannot create ~/a.txt: Read-only file system",
                write("~/a.txt"),
            ),
            (
                "fatal: Unable to create '.git/index.lock': Read-only file system",
                vec![Obstacle::Repository],
            ),
            (
                "fatal: Unable to create 'sub/.git/index.lock': Read-only file system",
                write("sub/.git/index.lock"),
            ),
            (
                "Error: getaddrinfo EAI_AGAIN a.example",
                vec![Obstacle::Network],
            ),
            ("cat: src/missing.rs: No such file or directory", vec![]),
            ("cat: ~/missing.txt: No such file or directory", vec![]),
            (
                "[ERROR] Could not resolve dependencies for project a",
                read("~/.m2/settings.xml"),
            ),
            ("npm error code E401", vec![]),
            (
                "touch: cannot touch 'a': Read-only file system",
                vec![Obstacle::ReadOnly],
            ),
            ("1 test failed", vec![]),
        ] {
            assert_eq!(obstacles(&plan, output, true), expected, "{output}");
        }

        scene.write("api/.env", "");
        let plan = scene.plan(Terms {
            named: vec![scene.path("api")],
            ..Terms::default()
        });
        let output = "cat: .env: Permission denied";
        assert_eq!(obstacles(&plan, output, true), read("api/.env"));
    }
}

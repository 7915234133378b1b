//! What a confined command ran into. The journal knows each refused write. Reads are not trapped, so
//! this looks for closed paths in the command's output, in whatever language. The result only explains: it opens nothing.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use countersign_paths::{
    git::{DOT_GIT, is_internal},
    normalize,
};

use crate::{
    Act, GitUse, Write,
    layers::WRITTEN,
    layout::{Access, Closure, Plan},
};

const MOST_OBSTACLES: usize = 5;
const MOST_LINES: usize = 2000;
/// What only reads, and writes git's index in passing where it can.
const REFRESHES_INDEX: [&str; 3] = ["status", "diff", "describe"];
/// What changes the files, the index or the history. A script's next steps build on that.
const GIT_STEPS: &str = "add am apply bisect branch checkout cherry-pick commit merge mv pull rebase \
    reset restore revert rm stash switch tag worktree";
/// Git's own options whose value is the next word.
const GIT_OPTIONS: [&str; 5] = ["-C", "-c", "--git-dir", "--work-tree", "--namespace"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    /// The journal has missed a write, which may have been one that was to wait for a card.
    Unheard,
    /// It has written a placeholder from the stand-in of `file` into another file.
    Baked {
        file: PathBuf,
        into: PathBuf,
    },
    /// It has connected to a registry without the token that is in `file`.
    Token {
        file: PathBuf,
        host: String,
    },
    /// It has read the stand-in of `file`, which lacks the values of these keys.
    StandIn {
        file: PathBuf,
        keys: Vec<String>,
    },
    Read(PathBuf),
    Write(PathBuf),
    /// A change to a settings file that the user has not approved.
    PutBack(PathBuf),
    /// Why a commit or a tag was not signed.
    Signature(String),
    /// A change to the repository by more than plain git.
    Repository,
    /// It was ended at this subcommand of git, which could not change the repository.
    EndedAtGit(String),
    /// A connection that was refused.
    Host {
        host: String,
        port: u16,
    },
    /// A connection that waited for its card, longer than many a client does.
    Waited {
        host: String,
        port: u16,
    },
    /// A connection that did not go through the proxy.
    Network,
    /// One of the user's own services, such as Docker or a key agent, by its socket.
    Service(PathBuf),
}

/// `met` is what the journal and the proxy have refused.
pub fn obstacles(
    plan: Option<&Plan>,
    mut met: BTreeSet<Obstacle>,
    output: &str,
    failed: bool,
) -> Vec<Obstacle> {
    // Many tools try to keep some state in a hidden folder of the home, and do as well without.
    let is_shrugged_off = |path: &Path| {
        let below = plan.and_then(|plan| path.strip_prefix(&plan.home).ok());
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        below.is_some_and(|below| below.as_os_str().as_encoded_bytes().starts_with(b"."))
            && !plan.is_some_and(|plan| plan.trees.iter().any(|tree| path.starts_with(tree)))
            && !(failed || path.is_file() || output.contains(&*name))
    };
    met.retain(|obstacle| !matches!(obstacle, Obstacle::Write(path) if is_shrugged_off(path)));
    // Many programs look for a network, a service or a secret, and do as well without.
    let is_baked = |stood_in: &Path| {
        (met.iter()).any(|it| matches!(it, Obstacle::Baked { file, .. } if file == stood_in))
    };
    let counts = |obstacle: &&Obstacle| match obstacle {
        Obstacle::StandIn { file, .. } => failed && !is_baked(file),
        Obstacle::Network | Obstacle::Token { .. } => failed,
        Obstacle::Service(socket) => {
            failed || output.contains(&*socket.file_name().unwrap_or_default().to_string_lossy())
        }
        _ => true,
    };
    let mut met: BTreeSet<_> = met.iter().filter(counts).cloned().collect();
    met.extend(
        plan.into_iter()
            .flat_map(|plan| in_output(plan, output, failed)),
    );
    met.into_iter().take(MOST_OBSTACLES).collect()
}

/// What a refused write means for the command. `words` are those of the process that tried it.
/// Nothing, if it would have failed outside too, or only saves time.
pub fn refused(plan: &Plan, Write { path, act }: &Write, words: &[String]) -> Option<Obstacle> {
    let holds_more = || fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_some());
    let is_in_passing = is_virtual(path)
        || path.iter().any(|part| part == "__pycache__")
        || path.ends_with("index.lock")
            && subcommand(words).is_some_and(|it| REFRESHES_INDEX.contains(&it));
    // LFS installs its hooks whenever it runs, and can do so the next time.
    let is_by_lfs = plan.git != GitUse::Writes
        && words
            .first()
            .is_some_and(|program| program.ends_with("git-lfs"));
    if is_in_passing
        || is_by_lfs
        || *act == Act::Remove && holds_more()
        || !could_write_outside(path, *act)
    {
        return None;
    }
    // Not even plain git opens a repository that lies inside the project's own.
    let is_nested = |dot_git: &Path| {
        let holds = |tree: &PathBuf| dot_git.starts_with(tree);
        plan.trees.iter().any(holds)
            && !plan.trees.iter().any(|tree| dot_git.parent() == Some(tree))
    };
    let is_repository = match plan.closure_of(path) {
        // Not even plain git writes a hook, or the configuration itself.
        _ if countersign_paths::git::is_hook_or_config(path) => false,
        Some((_, closed)) => closed.ends_with(DOT_GIT) && !is_nested(closed),
        None => plan.shows(path) && is_internal(path),
    };
    Some(match is_repository {
        true => Obstacle::Repository,
        false => Obstacle::Write(path.clone()),
    })
}

/// The subcommand in git's `words`, if a script must not go on after it has failed.
pub fn git_step(words: &[String]) -> Option<&str> {
    subcommand(words).filter(|it| GIT_STEPS.split(' ').any(|step| step == *it))
}

fn subcommand(words: &[String]) -> Option<&str> {
    let mut words = words.iter().skip(1).map(String::as_str);
    loop {
        match words.next()? {
            option if GIT_OPTIONS.contains(&option) => words.next()?,
            option if option.starts_with('-') => option,
            word => return Some(word),
        };
    }
}

#[cfg(target_os = "linux")]
fn could_write_outside(path: &Path, act: Act) -> bool {
    let may_write = |path: &Path| rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok();
    match act {
        Act::Change | Act::ChangeMode => may_write(path),
        // A file of the home that is hidden inside is there outside.
        Act::Create if path.exists() => may_write(path),
        _ => path.parent().is_some_and(may_write),
    }
}

#[cfg(not(target_os = "linux"))]
fn could_write_outside(_: &Path, _: Act) -> bool {
    true
}

/// A command that has succeeded may only be showing a text or a list. So there a line counts only if it
/// has the shape of an error: `program: path: cause`.
fn in_output(plan: &Plan, output: &str, failed: bool) -> BTreeSet<Obstacle> {
    let may_be_error = |line: &&str| match failed {
        true => line.trim().contains([' ', ':']),
        false => line.matches(": ").count() >= 2,
    };
    let lines = output.lines().rev().take(MOST_LINES).filter(may_be_error);
    let named = BTreeSet::from_iter(lines.flat_map(|line| paths(plan, line)));
    let closed = named.into_iter().filter(|path| is_unreadable(plan, path));
    closed.map(Obstacle::Read).collect()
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

fn is_unreadable(plan: &Plan, path: &Path) -> bool {
    let is_covered = matches!(plan.closure_of(path), Some((Closure::Covered, _)));
    let is_absent = match plan.place_of(path) {
        Some((place, Access::Layer(layer))) if plan.private.contains(place) => {
            let own = path
                .strip_prefix(place)
                .map(|it| layer.join(WRITTEN).join(it));
            !own.is_ok_and(|own| own.exists())
        }
        _ => !plan.shows(path),
    };
    // The folders on the way to a place are there.
    let is_hidden = is_absent
        && !plan.view.keys().any(|place| place.starts_with(path))
        && !is_virtual(path)
        && path.parent().and_then(Path::parent).is_some()
        && path.exists();
    is_covered || is_hidden
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::{Terms, layout::scene::Scene};

    #[test]
    fn a_failure_names_what_was_closed() {
        let scene = Scene::new(&[
            ".ssh/id",
            ".envrc",
            ".git/HEAD",
            "sub/.git/HEAD",
            "~/my notes.txt",
        ]);
        let plan = scene.plan(Terms::default());
        let read = |name| vec![Obstacle::Read(scene.path(name))];
        let obstacles = |plan: &Plan, output: &str| Vec::from_iter(in_output(plan, output, true));
        for (output, expected) in [
            ("cat: .ssh/id: Permission denied", read(".ssh/id")),
            (
                "ENOENT: no such file or directory, open '~/my notes.txt'",
                read("~/my notes.txt"),
            ),
            ("cat: src/missing.rs: No such file or directory", vec![]),
            ("cat: ~/missing.txt: No such file or directory", vec![]),
            ("1 test failed", vec![]),
            ("cat: .ssh/id: Keine Berechtigung", read(".ssh/id")),
            (
                "Impossible de lire '~/my notes.txt'",
                read("~/my notes.txt"),
            ),
            ("HOME is ~/, and src has\n.ssh/id", vec![]),
        ] {
            assert_eq!(obstacles(&plan, output), expected, "{output}");
        }
        let after_success = |output| Vec::from_iter(in_output(&plan, output, false));
        assert_eq!(
            after_success("cat: .ssh/id: 許可がありません"),
            read(".ssh/id")
        );
        assert_eq!(after_success("Note: the key is in `.ssh/id`."), []);

        scene.write("api/.env", "not settings");
        let plan = scene.plan(Terms {
            named: vec![scene.path("api")],
            ..Terms::default()
        });
        let output = "cat: .env: Permission denied";
        assert_eq!(obstacles(&plan, output), read("api/.env"));
    }
}

//! Moves git's state with its own plumbing. Each command is atomic, and a second run finishes the rest.

use std::{collections::BTreeSet, fs, io, path::Path};

use countersign_paths::git::{GitError, Repository};
use countersign_store::{GitItem, GitMove, path_of};
use tempfile::NamedTempFile;

use super::{
    Checkout, bytes,
    state::{self, INTENDED, STASH, is_id},
};

/// What git's logs say of these writes.
const REASON: &str = "countersign: undo or redo";

/// Of the moves of one kind, the name and both values.
type Named<'a> = (&'a str, Option<&'a str>, Option<&'a str>);

fn named<'a>(moves: &'a [GitMove], name_of: fn(&GitItem) -> Option<&String>) -> Vec<Named<'a>> {
    let moved = moves.iter().filter(|one| one.before != one.after);
    let named = |one: &'a GitMove| {
        Some((
            name_of(&one.item)?.as_str(),
            one.before.as_deref(),
            one.after.as_deref(),
        ))
    };
    moved.filter_map(named).collect()
}

macro_rules! of_kind {
    ($moves:expr, $kind:ident) => {
        named($moves, |item| match item {
            GitItem::$kind(name) => Some(name),
            _ => None,
        })
    };
}

pub(super) fn check_is_free(checkout: &Checkout, moves: &[GitMove]) -> io::Result<()> {
    let Repository {
        private, common, ..
    } = &checkout.repository;
    let references = of_kind!(moves, Ref).into_iter();
    let references =
        references.map(|(name, ..)| common.join(path_of(&bytes(&format!("{name}.lock")))));
    let mut locks = ["index.lock", "HEAD.lock"]
        .map(|name| private.join(name))
        .into_iter()
        .chain(references);
    match locks.find(|lock| lock.exists()) {
        Some(lock) => Err(io::Error::other(format!(
            "another git is at work, or has left {} behind",
            lock.display()
        ))),
        None => Ok(()),
    }
}

pub(super) fn apply(checkout: &Checkout, moves: &[GitMove]) -> Result<(), GitError> {
    references(checkout, moves)?;
    index(checkout, &of_kind!(moves, Index))?;
    stash(checkout, &of_kind!(moves, Stash))?;
    for (key, _, value) in of_kind!(moves, Upstream) {
        match value {
            Some(value) => checkout.run(
                &["config", "--local", "--replace-all", "--", key, value],
                "",
            )?,
            None => checkout.run(&["config", "--local", "--unset-all", "--", key], "")?,
        };
    }
    for (name, _, content) in of_kind!(moves, Progress) {
        progress(&checkout.repository.private, name, content)?;
    }
    Ok(())
}

fn references(checkout: &Checkout, moves: &[GitMove]) -> Result<(), GitError> {
    let find = |item: GitItem| moves.iter().find(|one| one.item == item);
    let transact = |orders: String| {
        if orders.is_empty() {
            return Ok(());
        }
        // Without its last line, as after a kill, git drops the whole.
        let orders = format!("start\n{orders}commit\n");
        checkout
            .run(
                &["update-ref", "-m", REASON, "--no-deref", "--stdin"],
                &orders,
            )
            .map(drop)
    };
    let (head, commit) = (find(GitItem::Head), find(GitItem::Commit));
    if let Some((head, commit)) = head.zip(commit)
        && let (None, Some(target)) = (&head.after, &commit.after)
        && (head.before.is_some() || commit.before != commit.after)
    {
        transact(format!(
            "update HEAD {target} {}\n",
            commit.before.as_deref().unwrap_or_default()
        ))?;
    }
    let (mut deletions, mut updates) = (String::new(), String::new());
    for (name, before, after) in of_kind!(moves, Ref) {
        match (before, after) {
            (Some(old), Some(new)) => updates.push_str(&format!("update {name} {new} {old}\n")),
            (None, Some(new)) => updates.push_str(&format!("create {name} {new}\n")),
            (Some(old), None) => deletions.push_str(&format!("delete {name} {old}\n")),
            (None, None) => {}
        }
    }
    // A branch `a` is in the way of a branch `a/b`.
    transact(deletions)?;
    transact(updates)?;
    if let Some(GitMove {
        before,
        after: Some(branch),
        ..
    }) = head
        && before.as_ref() != Some(branch)
    {
        checkout.run(&["symbolic-ref", "-m", REASON, "HEAD", branch], "")?;
    }
    Ok(())
}

fn index(checkout: &Checkout, entries: &[Named]) -> Result<(), GitError> {
    let Some(width) = id_width(checkout, entries)? else {
        return Ok(());
    };
    let flags = checkout.run(&["ls-files", "-v", "-z"], "")?;
    let is_sparse = flags.starts_with("S ") || flags.contains("\0S ");
    let flagged = |letters: &str| -> BTreeSet<&str> {
        let entries = flags.split('\0').filter_map(|entry| entry.split_once(' '));
        entries
            .filter(|(flag, _)| letters.contains(flag))
            .map(|(_, path)| path)
            .collect()
    };
    let (skipped, assumed) = (flagged("Ss"), flagged("hs"));
    let (mut orders, mut intended, mut to_skip, mut to_assume) =
        <(String, String, String, String)>::default();
    for (path, ..) in entries {
        orders.push_str(&format!("0 {:0width$}\t{path}\0", 0));
    }
    for (path, before, after) in entries {
        let exists = || checkout.path(path).symlink_metadata().is_ok();
        match after {
            Some(INTENDED) => intended.extend(exists().then(|| format!(":(literal){path}\0"))),
            Some(lines) => {
                orders.extend(lines.lines().map(|entry| format!("{entry}\t{path}\0")));
                let is_merged = lines.ends_with(" 0");
                let is_outside =
                    skipped.contains(path) || (is_sparse && before.is_none() && !exists());
                to_skip.extend((is_merged && is_outside).then(|| format!("{path}\0")));
                to_assume
                    .extend((is_merged && assumed.contains(path)).then(|| format!("{path}\0")));
            }
            None => {}
        }
    }
    let commands: [(&[&str], _); 4] = [
        (&["update-index", "-z", "--index-info"], orders),
        (
            &["update-index", "-z", "--skip-worktree", "--stdin"],
            to_skip,
        ),
        (
            &["update-index", "-z", "--assume-unchanged", "--stdin"],
            to_assume,
        ),
        (
            &[
                "add",
                "--intent-to-add",
                "--force",
                "--pathspec-file-nul",
                "--pathspec-from-file=-",
            ],
            intended,
        ),
    ];
    let mut needed = commands.iter().filter(|(_, input)| !input.is_empty());
    needed.try_for_each(|(arguments, input)| checkout.run(arguments, input).map(drop))
}

/// How many digits this repository's ids have. None if there is no entry to write.
fn id_width(checkout: &Checkout, entries: &[Named]) -> Result<Option<usize>, GitError> {
    let values = entries
        .iter()
        .flat_map(|(_, before, after)| [before, after])
        .flatten();
    match values
        .flat_map(|value| value.split(' '))
        .find(|word| is_id(word))
    {
        Some(id) => Ok(Some(id.len())),
        None if entries.is_empty() => Ok(None),
        None => Ok(Some(state::tree_of(checkout, None)?.len())),
    }
}

/// An entry can only be added on top. So those that belong above it are added again, before their
/// earlier places are given up: a kill loses none.
fn stash(checkout: &Checkout, moves: &[Named]) -> Result<(), GitError> {
    if moves.is_empty() {
        return Ok(());
    }
    let present = state::stash(checkout)?;
    let mut wanted = present.clone();
    // An attempt that was killed may have left an entry twice.
    let mut seen = BTreeSet::new();
    wanted.retain(|(id, _)| moves.iter().all(|(moved, ..)| moved != id) && seen.insert(id.clone()));
    let added = moves.iter().filter_map(|(id, _, after)| {
        let (below, message) = after.as_ref()?.split_once(' ')?;
        Some((below.parse::<usize>().ok()?, *id, message))
    });
    for (below, id, message) in BTreeSet::from_iter(added) {
        wanted.insert(below.min(wanted.len()), (id.to_owned(), message.to_owned()));
    }
    let mut missing = wanted.iter().peekable();
    let is_kept = Vec::from_iter(
        present
            .iter()
            .map(|entry| missing.next_if_eq(&entry).is_some()),
    );
    let mut count = present.len();
    for (id, message) in missing {
        let message = if message.is_empty() { REASON } else { message };
        checkout.run(
            &["update-ref", "--create-reflog", "-m", message, STASH, id],
            "",
        )?;
        count += 1;
    }
    // From the top, so that the count from the bottom holds for the next.
    for (below, _) in is_kept
        .iter()
        .enumerate()
        .rev()
        .filter(|(_, is_kept)| !**is_kept)
    {
        count -= 1;
        if count == 0 {
            checkout.run(&["update-ref", "-d", STASH], "")?;
        } else {
            let entry = format!("{STASH}@{{{}}}", count - below);
            checkout.run(
                &["reflog", "delete", "--updateref", "--rewrite", &entry],
                "",
            )?;
        }
    }
    Ok(())
}

/// Git takes a rebase for unfinished while its folder exists, so that goes with its last file.
fn progress(folder: &Path, name: &str, content: Option<&str>) -> io::Result<()> {
    let path = folder.join(name);
    let between = || {
        path.ancestors()
            .skip(1)
            .take_while(|above| *above != folder)
    };
    if between().any(Path::is_symlink) {
        return Err(io::Error::other(format!(
            "a link leads to {}",
            path.display()
        )));
    }
    let Some(content) = content else {
        fs::remove_file(&path)?;
        between().for_each(|above| drop(fs::remove_dir(above)));
        return Ok(());
    };
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let staged = NamedTempFile::new_in(folder)?;
    fs::write(&staged, bytes(content))?;
    staged
        .persist(path)
        .map(drop)
        .map_err(|failure| failure.error)
}

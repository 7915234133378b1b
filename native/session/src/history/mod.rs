//! Earlier conversations, read from the files that `claude` keeps. We store no transcript of our own.

mod cuts;
pub mod extras;
mod lease;
mod records;
mod replay;
mod saved;
mod search;

use std::{
    fs,
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use countersign_paths::{Project, canonical};
use countersign_protocol::EarlierConversation;

pub use cuts::{Cut, Saved};
pub use lease::Lease;
pub use replay::{Resumed, resumed};

use crate::{brief, request::Fault};

/// `claude` cuts a folder's name here, and adds a hash.
const LONGEST_NAME: usize = 200;

/// The project's own, and those of its worktrees: a conversation's file moves with it into one.
fn folders(project: &Project) -> Vec<PathBuf> {
    let spell = |unit: u16| {
        u8::try_from(unit)
            .ok()
            .filter(u8::is_ascii_alphanumeric)
            .map_or('-', char::from)
    };
    let name: String = project
        .root
        .to_string_lossy()
        .encode_utf16()
        .map(spell)
        .collect();
    let worktrees = format!("{name}--claude-worktrees-");
    let is_ours = |entry: &fs::DirEntry| {
        let found = entry.file_name();
        *found == *name
            || found
                .to_string_lossy()
                .starts_with(brief::start(&worktrees, LONGEST_NAME))
    };
    let all = fs::read_dir(project.places.claude.join("projects"))
        .into_iter()
        .flatten()
        .flatten();
    all.filter(is_ours).map(|entry| entry.path()).collect()
}

/// Projects whose paths differ only in letters that `claude` leaves out share a folder.
fn began_in(project: &Project, file: &Path) -> bool {
    saved::first_folder(file).is_none_or(|folder| {
        folder.starts_with(&project.root)
            || canonical(&folder).is_ok_and(|real| real.starts_with(&project.root))
    })
}

/// The file of a conversation of this project, if there is one.
pub fn file(project: &Project, session: &str) -> Option<PathBuf> {
    let folders = is_id(session).then(|| folders(project))?;
    let mut files = folders.iter().map(|it| it.join(format!("{session}.jsonl")));
    files.find(|file| file.is_file() && began_in(project, file))
}

pub fn unreadable(file: &Path, cause: &std::io::Error) -> Fault {
    Fault::invalid(format!("Cannot read {}: {cause}.", file.display()))
}

fn is_id(session: &str) -> bool {
    !session.is_empty()
        && session
            .bytes()
            .all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

/// The newest first. One in which nothing was asked is left out.
pub fn list(project: &Project, own: Option<&str>, query: &str) -> Vec<EarlierConversation> {
    let search = search::Search::new(query);
    let listed = |entry: fs::DirEntry| {
        let session = entry
            .file_name()
            .to_str()?
            .strip_suffix(".jsonl")?
            .to_owned();
        let file = Some(entry.path())
            .filter(|file| is_id(&session) && file.is_file() && began_in(project, file))?;
        let modified = entry.metadata().ok()?.modified().ok()?;
        let title = saved::title(&file)?;
        let conversation = EarlierConversation {
            excerpt: search.find(&title, &file)?.excerpt,
            title,
            modified: modified.duration_since(UNIX_EPOCH).ok()?.as_secs(),
            open_elsewhere: own != Some(&session) && lease::is_taken(&project.places, &session),
            session,
        };
        Some((modified, conversation))
    };
    let folders = folders(project);
    let entries = folders.iter().flat_map(fs::read_dir).flatten().flatten();
    let mut found: Vec<_> = entries.filter_map(listed).collect();
    found.sort_by_key(|(modified, _)| *modified);
    found
        .into_iter()
        .rev()
        .map(|(_, conversation)| conversation)
        .collect()
}

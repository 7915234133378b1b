//! Earlier conversations, read from the files that `claude` keeps. We store no transcript of our own.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read},
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use countersign_paths::Project;
use countersign_protocol::{
    EarlierConversation, Event, Text,
    claude::{Block, Message},
};
use countersign_render::{Links, render};
use serde::Deserialize;

use crate::{
    brief,
    outcome::{Outcomes, Returned},
    prompt::ATTACHMENT,
};

const LISTED: usize = 50;
/// How far into a file its first prompt is looked for.
const TITLE_WITHIN: u64 = 4 << 20;
/// `claude` cuts a folder's name here, and adds a hash.
const LONGEST_NAME: usize = 200;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    r#type: String,
    message: Message,
    cwd: Option<PathBuf>,
    #[serde(default)]
    is_sidechain: bool,
    #[serde(default)]
    is_meta: bool,
    #[serde(default)]
    is_compact_summary: bool,
    #[serde(default)]
    tool_use_result: serde_json::Value,
}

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

/// The file of a conversation of this project, if there is one.
pub fn file(project: &Project, session: &str) -> Option<PathBuf> {
    let is_id = !session.is_empty()
        && session
            .bytes()
            .all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    let folders = if is_id { folders(project) } else { Vec::new() };
    folders
        .iter()
        .map(|folder| folder.join(format!("{session}.jsonl")))
        .find(|file| file.is_file())
}

/// The newest first.
pub fn list(project: &Project) -> Vec<EarlierConversation> {
    let dated = |entry: fs::DirEntry| {
        let session = entry
            .file_name()
            .to_str()?
            .strip_suffix(".jsonl")?
            .to_owned();
        Some((
            entry
                .metadata()
                .ok()?
                .modified()
                .ok()?
                .duration_since(UNIX_EPOCH)
                .ok()?,
            session,
            entry.path(),
        ))
    };
    let mut found: Vec<_> = folders(project)
        .iter()
        .flat_map(fs::read_dir)
        .flatten()
        .flatten()
        .filter_map(dated)
        .collect();
    found.sort();
    let titled = |(modified, session, file): (std::time::Duration, String, PathBuf)| {
        let mut entries = entries(&file, TITLE_WITHIN)
            .ok()?
            .filter(|entry| entry.r#type == "user");
        let prompt = entries.find_map(|entry| {
            entry
                .message
                .content
                .into_blocks()
                .into_iter()
                .find_map(typed)
        })?;
        let title = brief::shortened(prompt.lines().next().unwrap_or_default(), 120);
        Some(EarlierConversation {
            session,
            title,
            modified: modified.as_secs(),
        })
    };
    found
        .into_iter()
        .rev()
        .filter_map(titled)
        .take(LISTED)
        .collect()
}

/// What the page shows of a saved conversation. Its turns have no number, and so no review.
pub fn events(file: &Path, links: &Links) -> io::Result<Vec<Event>> {
    let (mut events, mut outcomes) = (Vec::new(), Outcomes::default());
    for entry in entries(file, u64::MAX)? {
        for block in entry.message.content.into_blocks() {
            let id = format!("h{}", events.len());
            let said = |thinking, markdown: &str| {
                let (id, html, tail) = (id.clone(), render(markdown, links), String::new());
                Event::Text(Text {
                    id,
                    parent: None,
                    thinking,
                    replace: false,
                    html,
                    tail,
                    done: true,
                })
            };
            events.extend(match block {
                Block::ToolUse { id, name, input } => {
                    outcomes.announced(&id, &name);
                    Some(brief::tool_call(id, None, name, &input))
                }
                Block::ToolResult {
                    tool_use_id,
                    content,
                    is_error,
                } => {
                    let returned = Returned {
                        id: tool_use_id,
                        text: content.into_text(),
                        failed: is_error == Some(true),
                        data: &entry.tool_use_result,
                    };
                    Some(outcomes.resulted(returned, None))
                }
                block if entry.r#type == "user" => typed(block).map(|text| Event::User {
                    id,
                    text,
                    images: 0,
                    turn: 0,
                    steer: false,
                }),
                Block::Text { text } => Some(said(false, &text)),
                Block::Thinking { thinking } if !thinking.is_empty() => Some(said(true, &thinking)),
                _ => None,
            });
        }
    }
    Ok(events)
}

/// Where the conversation stood. `claude` goes back into a worktree, and loads the instructions there.
pub fn last_folder(file: &Path) -> Option<PathBuf> {
    entries(file, u64::MAX)
        .ok()?
        .filter_map(|entry| entry.cwd)
        .last()
}

fn entries(file: &Path, limit: u64) -> io::Result<impl Iterator<Item = Entry> + use<>> {
    let lines = BufReader::new(File::open(file)?.take(limit))
        .split(b'\n')
        .map_while(Result::ok);
    let entries = lines.filter_map(|line| serde_json::from_slice::<Entry>(&line).ok());
    Ok(entries.filter(|entry| !entry.is_sidechain && !entry.is_meta && !entry.is_compact_summary))
}

/// The text, if the user typed it. `claude` files its own notes, and our attachments, as the user's too.
fn typed(block: Block) -> Option<String> {
    let Block::Text { text } = block else {
        return None;
    };
    let within = |tag: &str| {
        Some(
            text.split_once(&format!("<{tag}>"))?
                .1
                .split_once(&format!("</{tag}>"))?
                .0,
        )
    };
    if let Some(command) = within("command-name").filter(|_| text.starts_with("<command-")) {
        return Some(
            format!("{command} {}", within("command-args").unwrap_or_default())
                .trim()
                .to_owned(),
        );
    }
    let notes = [
        ATTACHMENT,
        "<local-command-",
        "<task-notification",
        "<system-reminder",
        "[Request interrupted",
    ];
    (!notes.iter().any(|start| text.starts_with(start))).then_some(text)
}

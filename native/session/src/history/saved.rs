//! `claude`'s file of a conversation: one JSON entry a line, with all that was ever dropped from it too.

use std::{
    collections::{HashMap, HashSet},
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    iter,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use countersign_protocol::claude::{Block, Content, Message};
use memchr::{memchr, memrchr};
use regex::bytes::Regex;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{brief, prompt::ATTACHMENT};

/// How far into a file its first prompt is looked for.
const PROMPT_WITHIN: u64 = 32 << 20;
/// How far from its end a title is. `claude` repeats that as the file grows.
const TITLE_WITHIN: u64 = 1 << 20;
/// How much of a file is searched at once.
const BLOCK: u64 = 64 << 10;
pub const INTERRUPTED: &str = "[Request interrupted";
/// How the texts begin that `claude`, or the core, files as the user's.
const NOTES: [&str; 5] = [
    ATTACHMENT,
    "<local-command-",
    "<task-notification",
    "<system-reminder",
    INTERRUPTED,
];

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Line {
    pub r#type: String,
    pub subtype: String,
    /// What was done to the queue of prompts.
    pub operation: String,
    pub uuid: Option<String>,
    pub parent_uuid: Option<String>,
    /// A compaction begins a new chain, and names the end of the old one here.
    logical_parent_uuid: Option<String>,
    pub message: Option<Message>,
    pub attachment: Option<Attachment>,
    pub content: Value,
    pub tool_use_result: Value,
    pub is_api_error_message: bool,
    pub is_meta: bool,
    pub is_compact_summary: bool,
    is_sidechain: bool,
    /// In a `last-prompt`: a rewind has made `leaf_uuid` the end.
    rewound: bool,
    leaf_uuid: Option<String>,
    cwd: Option<PathBuf>,
    timestamp: Option<String>,
}

/// A prompt that has joined a running turn is saved as one of these.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Attachment {
    pub r#type: String,
    pub prompt: Value,
    pub source_uuid: Option<String>,
}

impl Attachment {
    pub fn into_blocks(self) -> Vec<Block> {
        Content::deserialize(self.prompt)
            .unwrap_or_default()
            .into_blocks()
    }
}

/// An entry's place among the others.
struct Link {
    parent: Option<String>,
    /// The calls that it makes.
    calls: Vec<String>,
    /// The reply that it is a block of.
    reply: Option<String>,
    is_result: bool,
    cwd: Option<PathBuf>,
}

/// The entries that lead to the end of a conversation.
pub struct Chain {
    file: PathBuf,
    uuids: HashSet<String>,
    /// Those of dropped turns too.
    pub calls: Vec<String>,
    /// When the file's first and last entries were written, in RFC 3339.
    pub span: (String, String),
    /// Where it stood. `claude` goes back into a worktree, and loads the instructions there.
    pub folder: Option<PathBuf>,
}

impl Chain {
    /// All the entries in a subagent's own file are on the side.
    pub fn read(file: &Path, on_the_side: bool) -> io::Result<Self> {
        let (mut links, mut end) = (HashMap::new(), None);
        let mut span = (String::new(), String::new());
        for entry in lines::<Line>(File::open(file)?) {
            if entry.rewound {
                end = entry.leaf_uuid;
                continue;
            }
            let Some(uuid) = entry.uuid.filter(|_| entry.is_sidechain == on_the_side) else {
                continue;
            };
            if let Some(time) = entry.timestamp {
                if span.0.is_empty() {
                    span.0.clone_from(&time);
                }
                span.1 = time;
            }
            let (reply, blocks) = match entry.message {
                Some(message) => (
                    Some(message.id).filter(|id| !id.is_empty()),
                    message.content.into_blocks(),
                ),
                None => (None, Vec::new()),
            };
            links.entry(uuid.clone()).or_insert(Link {
                parent: entry.parent_uuid.or(entry.logical_parent_uuid),
                is_result: blocks
                    .iter()
                    .any(|block| matches!(block, Block::ToolResult { .. })),
                calls: blocks.into_iter().filter_map(call_of).collect(),
                reply,
                cwd: entry.cwd,
            });
            end = Some(uuid);
        }
        let folder = end.as_ref().and_then(|end| links.get(end)?.cwd.clone());
        let uuids = leading_to(end, &links);
        let calls = links.into_values().flat_map(|link| link.calls);
        Ok(Self {
            file: file.to_owned(),
            calls: calls.collect(),
            uuids,
            span,
            folder,
        })
    }

    /// The lines in their order, each with whether it is part of the chain. Others were dropped.
    pub fn lines(mut self) -> io::Result<impl Iterator<Item = (Line, bool)>> {
        let all = lines::<Line>(File::open(&self.file)?);
        Ok(all.map(move |line| {
            let is_part = (line.uuid.as_ref()).is_some_and(|uuid| self.uuids.remove(uuid));
            (line, is_part)
        }))
    }
}

pub fn call_of(block: Block) -> Option<String> {
    match block {
        Block::ToolUse { id, .. } => Some(id),
        _ => None,
    }
}

/// The chain of parents, and the parallel calls and results that branch off it.
fn leading_to(end: Option<String>, links: &HashMap<String, Link>) -> HashSet<String> {
    let mut uuids = HashSet::new();
    let mut next = end;
    while let Some(uuid) = next.filter(|uuid| !uuids.contains(uuid)) {
        next = links.get(&uuid).and_then(|link| link.parent.clone());
        uuids.insert(uuid);
    }
    let replies: HashSet<_> = uuids
        .iter()
        .filter_map(|uuid| links.get(uuid)?.reply.as_ref())
        .collect();
    let blocks = links.iter().filter(|(_, link)| {
        link.reply
            .as_ref()
            .is_some_and(|reply| replies.contains(reply))
    });
    uuids.extend(blocks.map(|(uuid, _)| uuid.clone()));
    let results: Vec<_> = links
        .iter()
        .filter(|(_, link)| {
            link.is_result
                && link
                    .parent
                    .as_ref()
                    .is_some_and(|call| uuids.contains(call))
        })
        .map(|(uuid, _)| uuid.clone())
        .collect();
    uuids.extend(results);
    uuids
}

/// A line that is cut off, or of a kind that does not fit, is passed over.
pub fn lines<T: DeserializeOwned>(source: impl Read) -> impl Iterator<Item = T> {
    let lines = BufReader::new(source).split(b'\n').map_while(Result::ok);
    lines.filter_map(|line| serde_json::from_slice(&line).ok())
}

/// As [`lines`], but only those that `wanted` matches are parsed, which is many times faster.
pub fn lines_with<T: DeserializeOwned>(
    source: impl Read,
    wanted: &Regex,
) -> impl Iterator<Item = T> {
    let (mut source, mut block) = (BufReader::new(source), Vec::with_capacity(BLOCK as usize));
    let blocks = iter::from_fn(move || {
        block.clear();
        (&mut source).take(BLOCK).read_to_end(&mut block).ok()?;
        source.read_until(b'\n', &mut block).ok()?;
        let (mut rest, mut found) = (block.as_slice(), Vec::new());
        while let Some(hit) = wanted.find(rest) {
            let (before, after) = rest.split_at(hit.start());
            let start = memrchr(b'\n', before).unwrap_or(0);
            let end = memchr(b'\n', after).map_or(rest.len(), |end| hit.start() + end + 1);
            found.extend(serde_json::from_slice(rest.get(start..end)?).ok());
            rest = rest.get(end..)?;
        }
        (!block.is_empty()).then_some(found)
    });
    blocks.flatten()
}

pub fn first_folder(file: &Path) -> Option<PathBuf> {
    #[derive(Deserialize)]
    struct Located {
        cwd: PathBuf,
    }
    let first: Located = lines(File::open(file).ok()?.take(PROMPT_WITHIN)).next()?;
    Some(first.cwd)
}

/// The lines that decide what a conversation is called.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Naming {
    custom_title: Option<String>,
    ai_title: Option<String>,
    rewound: bool,
}

impl Naming {
    /// The latest of each in `source`.
    fn read(source: impl Read) -> Self {
        static KEYS: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r#"(customTitle|aiTitle|rewound)""#).ok());
        let lines = KEYS.as_ref().map(|keys| lines_with(source, keys));
        (lines.into_iter().flatten()).fold(Self::default(), |earlier, line: Self| Self {
            custom_title: line.custom_title.or(earlier.custom_title),
            ai_title: line.ai_title.or(earlier.ai_title),
            rewound: line.rewound || earlier.rewound,
        })
    }

    fn at_end(mut file: &File) -> Option<Self> {
        let start = file.metadata().ok()?.len().saturating_sub(TITLE_WITHIN);
        file.seek(SeekFrom::Start(start)).ok()?;
        Some(Self::read(file))
    }

    /// The user's, or else the model's.
    fn title(self) -> Option<String> {
        let mut given = [self.custom_title, self.ai_title].into_iter().flatten();
        given.find(|title| !title.trim().is_empty())
    }
}

pub fn given_title(file: &Path) -> Option<String> {
    Naming::at_end(&File::open(file).ok()?)?.title()
}

/// The name that it was given, or else its first prompt.
pub fn title(file: &Path) -> Option<String> {
    let mut opened = File::open(file).ok()?;
    let end = Naming::at_end(&opened)?;
    let mut is_rewound = end.rewound;
    if let Some(given) = end.title() {
        return brief::title(&given);
    }
    if !is_rewound && opened.stream_position().ok()? > TITLE_WITHIN {
        opened.rewind().ok()?;
        is_rewound = Naming::read(opened.take(PROMPT_WITHIN)).rewound;
    }
    brief::title(&first_prompt(file, is_rewound)?)
}

/// A command such as `/clear` or `/model`, which the model never answered, names no conversation.
fn first_prompt(file: &Path, is_rewound: bool) -> Option<String> {
    // The file still has the prompts that a rewind has dropped. Only then is all of it parsed.
    let chain = is_rewound.then(|| Chain::read(file, false).ok()).flatten();
    let is_part = |line: &Line| {
        let uuid = line.uuid.as_ref();
        (chain.as_ref()).is_none_or(|chain| uuid.is_some_and(|uuid| chain.uuids.contains(uuid)))
    };
    let mut command = None;
    for entry in lines::<Line>(File::open(file).ok()?.take(PROMPT_WITHIN)).filter(is_part) {
        let Some(message) = entry
            .message
            .filter(|_| !entry.is_meta && !entry.is_sidechain && !entry.is_compact_summary)
        else {
            continue;
        };
        if entry.r#type == "assistant" && !message.is_synthetic() && command.is_some() {
            return command;
        }
        if entry.r#type == "user" {
            match message
                .content
                .into_blocks()
                .into_iter()
                .filter_map(typed)
                .next_back()
            {
                Some(text) if text.starts_with('/') => command = Some(text),
                Some(text) => return Some(text),
                None => {}
            }
        }
    }
    None
}

/// The text, if the user typed it.
pub fn typed(block: Block) -> Option<String> {
    let Block::Text { text } = block else {
        return None;
    };
    if let Some(command) = within(&text, "command-name").filter(|_| text.starts_with("<command-")) {
        let arguments = within(&text, "command-args").unwrap_or_default();
        return Some(format!("{command} {arguments}").trim().to_owned());
    }
    (!NOTES.iter().any(|start| text.starts_with(start))).then_some(text)
}

pub fn within<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    Some(rest.split_once(&format!("</{tag}>"))?.0)
}

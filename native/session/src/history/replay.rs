//! A saved conversation as it looked: `claude`'s messages, with the store's decisions, changes and undos.

use std::{
    collections::{BTreeSet, HashMap},
    fs, io, mem,
    path::{Path, PathBuf},
};

use countersign_protocol::{
    Change, Doubt, ErrorCode, Event, NoticeCode, Outcome, Text, claude::Block,
};
use countersign_render::render;
use serde::Deserialize;
use serde_json::Value;

use super::saved::{self, Chain, Entry, typed, within};
use crate::{
    backend::{Backend, Records},
    brief, outbox,
    outcome::{Outcomes, Returned},
    viewer::notice,
};

/// What `claude` saves in the model's name for a prompt that was never answered.
const NO_REPLY: &str = "No response requested.";

pub struct Resumed {
    pub events: Vec<Event>,
    /// Where it stood.
    pub folder: Option<PathBuf>,
    pub title: Option<String>,
    /// What the model may not have heard of.
    pub for_model: Vec<String>,
}

/// A `user` event has its entry's uuid as its id. A turn that changed nothing has the number 0.
pub fn resumed(file: &Path, backend: &Backend) -> io::Result<Resumed> {
    let chain = Chain::read(file, false)?;
    let subagents = subagents(file);
    let chains = || subagents.values().chain([&chain]);
    let calls: Vec<_> = chains()
        .flat_map(|chain| &chain.calls)
        .map(String::as_str)
        .collect();
    let end = chains()
        .map(|chain| chain.span.1.as_str())
        .max()
        .unwrap_or_default();
    let mut records = backend.records(&calls, (&chain.span.0, end));
    let (folder, for_model) = (chain.folder.clone(), mem::take(&mut records.for_model));
    let mut replay = Replay {
        backend,
        records,
        subagents,
        outcomes: Outcomes::default(),
        events: Vec::new(),
        turn_start: 0,
        unended: BTreeSet::new(),
        in_background: Vec::new(),
    };
    for entry in chain.entries()? {
        replay.entry(entry, None);
    }
    replay.end_turn();
    replay.end_background(|_| true);
    for change in mem::take(&mut replay.records.killed) {
        replay.change(change);
    }
    replay.events.extend(replay.records.fault);
    let unended = replay
        .unended
        .into_iter()
        .map(|turn| Event::TurnEnd { turn });
    replay.events.extend(unended);
    Ok(Resumed {
        events: replay.events,
        folder,
        title: saved::given_title(file),
        for_model,
    })
}

/// By the call that started each.
fn subagents(file: &Path) -> HashMap<String, Chain> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct About {
        tool_use_id: String,
    }
    let read = |entry: fs::DirEntry| {
        let name = format!(
            "{}.jsonl",
            entry.file_name().to_str()?.strip_suffix(".meta.json")?
        );
        let about: About = serde_json::from_slice(&fs::read(entry.path()).ok()?).ok()?;
        Some((
            about.tool_use_id,
            Chain::read(&entry.path().with_file_name(name), true).ok()?,
        ))
    };
    let folder = fs::read_dir(file.with_extension("").join("subagents"));
    folder
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(read)
        .collect()
}

struct Replay<'a> {
    backend: &'a Backend,
    records: Records,
    subagents: HashMap<String, Chain>,
    outcomes: Outcomes,
    events: Vec<Event>,
    /// Where in `events` the turn began that has not ended.
    turn_start: usize,
    /// The turns of which a change has been told, and no end.
    unended: BTreeSet<u64>,
    /// The changes of commands whose end has not come yet.
    in_background: Vec<Change>,
}

impl Replay<'_> {
    /// `parent` is the call of the subagent that speaks.
    fn entry(&mut self, entry: Entry, parent: Option<&str>) {
        let id = entry.uuid.unwrap_or_default();
        let blocks = entry
            .message
            .map(|message| message.content.into_blocks())
            .unwrap_or_default();
        match (entry.r#type.as_str(), entry.subtype.as_str()) {
            _ if entry.is_meta || entry.is_compact_summary => {}
            ("assistant", _) => {
                for block in blocks {
                    self.said(block, parent, entry.is_api_error_message);
                }
            }
            ("user", _) => {
                let (results, others): (Vec<_>, Vec<_>) = blocks
                    .into_iter()
                    .partition(|block| matches!(block, Block::ToolResult { .. }));
                if results.is_empty() && parent.is_none() {
                    self.prompt(id, others, false);
                }
                for result in results {
                    self.result(result, &entry.tool_use_result);
                }
            }
            _ if parent.is_some() => {}
            ("attachment", _) => {
                if let Some(mut queued) =
                    entry.attachment.filter(|it| it.r#type == "queued_command")
                {
                    self.prompt(
                        queued.source_uuid.take().unwrap_or(id),
                        queued.into_blocks(),
                        true,
                    );
                }
            }
            ("system", "compact_boundary") => self.inform("The conversation was compacted."),
            ("system", "local_command") => {
                let text = entry.content.as_str().unwrap_or_default().to_owned();
                self.prompt(id, vec![Block::Text { text }], false);
            }
            _ => {}
        }
    }

    /// `claude` also files a command's output and a task's end as the user's words.
    fn prompt(&mut self, id: String, blocks: Vec<Block>, steer: bool) {
        if let [Block::Text { text }] = &blocks[..] {
            if text.starts_with("<local-command-stdout>") {
                return self.inform(
                    within(text, "local-command-stdout")
                        .unwrap_or_default()
                        .trim(),
                );
            }
            if text.starts_with("<task-notification>") {
                if !steer {
                    self.end_turn();
                }
                let call = within(text, "tool-use-id");
                return self.end_background(|change| change.call.as_deref() == call);
            }
        }
        let images = blocks
            .iter()
            .filter(|block| matches!(block, Block::Image))
            .count();
        // What the core adds to a prompt comes before its text.
        let text = blocks
            .into_iter()
            .filter_map(typed)
            .next_back()
            .unwrap_or_default();
        // The command that began this conversation was typed in the one before.
        if (text.is_empty() && images == 0) || (text == "/clear" && self.events.is_empty()) {
            return;
        }
        if !steer {
            self.end_turn();
        }
        self.events.push(Event::User {
            id,
            text,
            images,
            turn: 0,
            steer,
            retry: false,
        });
    }

    fn said(&mut self, block: Block, parent: Option<&str>, is_error: bool) {
        let (thinking, markdown) = match block {
            Block::ToolUse { id, name, input } => return self.call(id, parent, name, &input),
            Block::Text { text } if is_error => {
                return self
                    .events
                    .push(outbox::error(ErrorCode::ModelFailed, text));
            }
            Block::Text { text } if text != NO_REPLY => (false, text),
            Block::Thinking { thinking } if !thinking.is_empty() => (true, thinking),
            _ => return,
        };
        self.events.push(Event::Text(Text {
            id: format!("h{}", self.events.len()),
            parent: parent.map(str::to_owned),
            thinking,
            replace: false,
            html: render(&markdown, &self.backend.links),
            tail: String::new(),
            done: true,
        }));
    }

    fn call(&mut self, id: String, parent: Option<&str>, tool: String, input: &Value) {
        self.outcomes.announced(&id, &tool);
        self.events.push(brief::tool_call(
            id.clone(),
            parent.map(str::to_owned),
            tool,
            input,
        ));
        if let Some(mut decided) = self.records.decisions.remove(&id) {
            // The log hides what may be secret, which would read as a command that the user edited.
            if decided.summary.contains(countersign_store::HIDDEN) {
                decided.summary = brief::summary(input);
            }
            // An allowed call would be timed from now.
            if decided.outcome == Outcome::Deny {
                self.outcomes.decided(&decided);
            }
            self.events.push(Event::Decision(decided));
        }
        if let Some(Ok(entries)) = self.subagents.remove(&id).map(Chain::entries) {
            for entry in entries {
                self.entry(entry, Some(&id));
            }
        }
        for change in self.records.changes.remove(&id).unwrap_or_default() {
            match change.unattributed {
                Some(Doubt::Background) => self.in_background.push(change),
                _ => self.change(change),
            }
        }
    }

    fn result(&mut self, block: Block, data: &Value) {
        if let Block::ToolResult {
            tool_use_id,
            content,
            is_error,
        } = block
        {
            let returned = Returned {
                id: tool_use_id,
                text: content.into_text(),
                failed: is_error == Some(true),
                data,
            };
            self.events.push(self.outcomes.resulted(returned, None));
        }
    }

    fn change(&mut self, change: Change) {
        if change.unattributed.is_none() {
            self.unended.insert(change.turn);
        }
        let undone = self.records.undone.remove(&change.id);
        self.events.push(Event::Change(change));
        self.events.extend(undone.map(Event::Undone));
    }

    fn end_background(&mut self, has_ended: impl Fn(&Change) -> bool) {
        let ended: Vec<_> = self
            .in_background
            .extract_if(.., |change| has_ended(change))
            .collect();
        for change in ended {
            self.change(change);
        }
    }

    /// A turn is known by its changes.
    fn end_turn(&mut self) {
        let events = self.events.get_mut(self.turn_start..).unwrap_or_default();
        if events.is_empty() {
            return;
        }
        let changes = events.iter().filter_map(|event| match event {
            Event::Change(change) => Some(change),
            _ => None,
        });
        let own = changes.clone().find(|change| change.unattributed.is_none());
        let number = own.map_or(0, |change| change.turn);
        let notices: Vec<_> = changes
            .filter_map(|change| self.records.notices.remove(&change.id))
            .flatten()
            .collect();
        for event in events {
            if let Event::User { turn, .. } = event {
                *turn = number;
            }
        }
        self.unended.remove(&number);
        self.events.push(Event::TurnEnd { turn: number });
        self.events.extend(notices);
        self.turn_start = self.events.len();
    }

    fn inform(&mut self, message: &str) {
        if !message.is_empty() {
            self.events.push(notice(
                NoticeCode::Info,
                brief::shortened(message, 16 << 10),
            ));
        }
    }
}

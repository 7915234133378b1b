//! A saved conversation as it looked: `claude`'s messages, with the store's decisions, changes and undos.

use std::{
    collections::{BTreeSet, HashMap},
    fs, io, mem,
    path::{Path, PathBuf},
};

use countersign_protocol::{
    CallEnd, Change, Doubt, Event, Extent, NoticeCode, Outcome, SandboxReport, Task, TaskEnd,
    TaskKind, Text, Tool, claude::Block,
};
use countersign_render::render;
use serde::Deserialize;
use serde_json::Value;

use super::{
    extras,
    records::Records,
    saved::{self, Chain, Line, typed, within},
};
use crate::{
    brief,
    calls::{Command, ToolUse},
    child::tasks,
    jobs::Workspace,
    outbox,
    prompt::{self, Prompt},
    session::KEPT,
    transcript::{
        Entry, Prompted,
        outcome::{self, Known, Returned},
    },
    view::notice,
};

/// What `claude` saves in the model's name for a prompt that was never answered.
const NO_REPLY: &str = "No response requested.";

pub struct Resumed {
    pub entries: Vec<Entry>,
    /// Where it stood.
    pub folder: Option<PathBuf>,
    pub title: Option<String>,
}

/// A prompt has its line's uuid as its id. A turn that changed nothing has the number 0.
/// Without the store, a conversation is resumed without its records.
pub fn resumed(file: &Path, workspace: &Workspace) -> io::Result<Resumed> {
    let chain = Chain::read(file, false)?;
    let subagents = subagents(file);
    let chains = || subagents.values().chain([&chain]);
    let calls = Vec::from_iter(chains().flat_map(|chain| &chain.calls).map(String::as_str));
    let end = chains().map(|chain| chain.span.1.as_str()).max();
    let mut records = Records::default();
    let read = records.read(workspace, &calls, (&chain.span.0, end.unwrap_or_default()));
    let folder = chain.folder.clone();
    let mut replay = Replay {
        workspace,
        records,
        subagents,
        calls: HashMap::new(),
        entries: Vec::new(),
        turn_start: 0,
        is_stopped: false,
        unended: BTreeSet::new(),
        in_background: Vec::new(),
        tasks: Vec::new(),
        dropped: Vec::new(),
        all_dropped: BTreeSet::new(),
    };
    for (line, is_part) in chain.lines()? {
        if line.operation == "enqueue" {
            replay.queued(line.content.as_str().unwrap_or_default());
        } else if is_part {
            replay.line(line, None);
        } else {
            replay.dropped(line);
        }
    }
    replay.end_turn();
    for task in mem::take(&mut replay.tasks) {
        let end = TaskEnd::Lost;
        replay.show(Event::TaskEnded { task, end });
    }
    replay.end_background(|_| true);
    for change in mem::take(&mut replay.records.killed) {
        replay.change(change);
    }
    if let Err(fault) = read {
        let cause = fault.message;
        let message = format!("Changes and decisions of this conversation are missing: {cause}.");
        replay.show(outbox::error(fault.code, message));
    }
    for turn in mem::take(&mut replay.unended) {
        let stopped = false;
        replay.show(Event::TurnEnd { turn, stopped });
    }
    Ok(Resumed {
        entries: replay.entries,
        folder,
        title: saved::given_title(file),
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
    workspace: &'a Workspace,
    records: Records,
    subagents: HashMap<String, Chain>,
    /// Those that have no result yet, each with what a task of it would be called, and the result that we kept.
    calls: HashMap<String, (Known, String, Option<Event>)>,
    entries: Vec<Entry>,
    /// Where in `entries` the turn began that has not ended.
    turn_start: usize,
    /// The user has stopped that turn.
    is_stopped: bool,
    /// The turns of which a change has been told, and no end.
    unended: BTreeSet<u64>,
    /// The changes of commands whose end has not come yet.
    in_background: Vec<Change>,
    /// The background work whose end has not come yet.
    tasks: Vec<Task>,
    /// The changes of turns that a rewind has dropped since the last prompt.
    dropped: Vec<Change>,
    /// The ids of those, and of all earlier ones.
    all_dropped: BTreeSet<u64>,
}

impl Replay<'_> {
    /// `parent` is the call of the subagent that speaks.
    fn line(&mut self, line: Line, parent: Option<&str>) {
        let id = line.uuid.unwrap_or_default();
        let blocks = (line.message).map_or(Vec::new(), |message| message.content.into_blocks());
        match (line.r#type.as_str(), line.subtype.as_str()) {
            _ if line.is_meta || line.is_compact_summary => {}
            ("assistant", _) => {
                for block in blocks {
                    self.said(block, parent, line.is_api_error_message);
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
                    self.result(result, &line.tool_use_result);
                }
            }
            _ if parent.is_some() => {}
            ("attachment", _) => {
                if let Some(mut queued) = line.attachment.filter(|it| it.r#type == "queued_command")
                {
                    let id = queued.source_uuid.take().unwrap_or(id);
                    self.prompt(id, queued.into_blocks(), true);
                }
            }
            ("system", "compact_boundary") => self.inform("The conversation was compacted."),
            ("system", "local_command") => {
                let text = line.content.as_str().unwrap_or_default().to_owned();
                self.prompt(id, vec![Block::Text { text }], false);
            }
            _ => {}
        }
    }

    /// The files may still hold what the calls of a dropped turn changed.
    fn dropped(&mut self, line: Line) {
        let blocks = (line.message).map_or(Vec::new(), |message| message.content.into_blocks());
        let mut calls = Vec::from_iter(blocks.into_iter().filter_map(saved::call_of));
        while let Some(call) = calls.pop() {
            calls.extend(
                self.subagents
                    .remove(&call)
                    .into_iter()
                    .flat_map(|it| it.calls),
            );
            let changes = self.records.changes.remove(&call).unwrap_or_default();
            self.all_dropped.extend(changes.iter().map(|it| it.id));
            self.dropped.extend(changes);
        }
    }

    /// `claude` also files a command's output and a task's end as the user's words.
    fn prompt(&mut self, id: String, blocks: Vec<Block>, steer: bool) {
        if let [Block::Text { text }] = &blocks[..] {
            self.is_stopped |= text.starts_with(saved::INTERRUPTED);
            if text.starts_with("<local-command-stdout>") {
                let output = within(text, "local-command-stdout");
                return self.inform(output.unwrap_or_default().trim());
            }
            if text.starts_with("<task-notification>") {
                if !steer {
                    self.end_turn();
                }
                return self.queued(text);
            }
        }
        let images = blocks.iter().filter(|it| matches!(it, Block::Image));
        let images = images.count();
        // What the core adds to a prompt comes before its text.
        let text = blocks.into_iter().filter_map(typed).next_back();
        let text = text.unwrap_or_default();
        // The command that began this conversation was typed in the one before.
        if (text.is_empty() && images == 0) || (text == "/clear" && self.entries.is_empty()) {
            return;
        }
        for extra in extras::read(self.workspace, &id) {
            if let Event::Change(saved) = extra
                && self.all_dropped.insert(saved.id)
            {
                self.dropped
                    .extend(self.records.adopt(self.workspace, &saved));
            }
        }
        if !steer {
            self.end_turn();
        }
        let prompt = Prompt {
            id: id.clone(),
            is_retry: prompt::is_ours(&text),
            text,
            ..Prompt::default()
        };
        self.entries.push(Entry::Prompt(Prompted {
            prompt: prompt.into(),
            images,
            turn: 0,
            steer,
            uuid: Some(id),
        }));
    }

    fn said(&mut self, block: Block, parent: Option<&str>, is_error: bool) {
        let (thinking, markdown) = match block {
            Block::ToolUse { id, name, input } => return self.call(id, parent, name, &input),
            Block::Text { text } if is_error => {
                let fault = crate::failures::of_model(&text);
                return self.show(outbox::error(fault.code, fault.message));
            }
            Block::Text { text } if text != NO_REPLY => (false, text),
            Block::Thinking { thinking } if !thinking.is_empty() => (true, thinking),
            _ => return,
        };
        self.show(Event::Text(Text {
            id: format!("h{}", self.entries.len()),
            parent: parent.map(str::to_owned),
            thinking,
            html: render(&markdown, &self.workspace.links),
            done: true,
            ..Text::default()
        }));
    }

    fn call(&mut self, id: String, parent: Option<&str>, tool: Tool, input: &Value) {
        let parent = parent.map(str::to_owned);
        self.show(brief::tool_call(id.clone(), parent, &tool, input));
        let mut known = Known {
            tool,
            ..Known::default()
        };
        let mut is_confined = false;
        if let Some(decided) = self.records.decisions.remove(&id) {
            known.is_refused = decided.outcome == Outcome::Deny;
            is_confined = decided.sandboxed == Some(true);
            self.show(Event::Decision(decided));
        }
        let (mut report, mut result) = (SandboxReport::default(), None);
        for extra in extras::read(self.workspace, &id) {
            match extra {
                Event::SandboxReport(latest) if latest.made.is_empty() => report = latest,
                Event::ToolResult { .. } => result = Some(extra),
                _ => self.show(extra),
            }
        }
        if is_confined {
            let call = ToolUse {
                input: input.clone(),
                ..ToolUse::default()
            };
            let command = Command {
                name: id.clone(),
                call: call.into(),
                permit: Default::default(),
                openings: Vec::new(),
            };
            report.call.clone_from(&id);
            self.entries.push(Entry::Report(report, command.into()));
        }
        let description = input.get("description").and_then(Value::as_str);
        let description = description.map_or_else(|| brief::summary(input), str::to_owned);
        self.calls.insert(id.clone(), (known, description, result));
        if let Some(Ok(lines)) = self.subagents.remove(&id).map(Chain::lines) {
            for (line, _) in lines.filter(|(_, is_part)| *is_part) {
                self.line(line, Some(&id));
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
        let Some(returned) = Returned::of(block, data) else {
            return;
        };
        let call = returned.id.clone();
        let (known, description, saved) = self.calls.remove(&call).unwrap_or_default();
        let kind = match known.tool {
            Tool::Agent | Tool::Task | Tool::Workflow => TaskKind::Agent,
            _ => TaskKind::Command,
        };
        let result = saved.unwrap_or_else(|| outcome::tool_result(returned, known));
        if let Event::ToolResult { report, .. } = &result
            && report.end == Some(CallEnd::Background)
        {
            self.tasks.push(Task {
                id: call.clone(),
                description,
                kind,
                call: Some(call),
                since: 0,
                activity: None,
            });
        }
        self.show(result);
    }

    /// A task's end is queued as it happens, and may reach the model much later or never.
    fn queued(&mut self, text: &str) {
        let notification = text.strip_prefix("<task-notification>");
        let field = |name| within(notification?, name);
        let (Some(status), call) = (field("status"), field("tool-use-id")) else {
            return;
        };
        let end = tasks::end_of(status);
        let is_it = |task: &mut Task| task.call.as_deref() == call;
        for task in Vec::from_iter(self.tasks.extract_if(.., is_it)) {
            self.show(Event::TaskEnded { task, end });
        }
        self.end_background(|change| change.call.as_deref() == call);
    }

    fn change(&mut self, change: Change) {
        if change.unattributed.is_none() {
            self.unended.insert(change.turn);
        }
        let reversed = self.records.reversed.remove(&change.id);
        self.show(Event::Change(change));
        self.entries.extend(reversed.map(Entry::from));
    }

    fn end_background(&mut self, has_ended: impl Fn(&Change) -> bool) {
        for change in Vec::from_iter(self.in_background.extract_if(.., |it| has_ended(it))) {
            self.change(change);
        }
    }

    /// A turn is known by its changes.
    fn end_turn(&mut self) {
        let entries = self.entries.get_mut(self.turn_start..).unwrap_or_default();
        if !entries.is_empty() {
            let changes = entries.iter().filter_map(Entry::change);
            let own = changes.clone().find(|change| change.unattributed.is_none());
            let turn = own.map_or(0, |change| change.turn);
            let remains = changes.filter_map(|change| self.records.remains.remove(&change.id));
            let remains = Vec::from_iter(remains.flatten());
            for entry in entries {
                if let Entry::Prompt(prompt) = entry {
                    prompt.turn = turn;
                }
            }
            self.unended.remove(&turn);
            let stopped = mem::take(&mut self.is_stopped);
            self.show(Event::TurnEnd { turn, stopped });
            self.entries.extend(remains);
        }
        self.show_kept();
        self.turn_start = self.entries.len();
    }

    /// A rewind without the files leaves these, and so does one that was killed before its undo.
    fn show_kept(&mut self) {
        self.dropped.sort_by_key(|change| change.id);
        let mut rows = Vec::new();
        for change in mem::take(&mut self.dropped) {
            let reversed = self.records.reversed.remove(&change.id);
            if matches!(&reversed, Some(Event::Undone(it)) if it.extent == Extent::All) {
                self.entries.push(Entry::Rewound(change));
            } else {
                rows.push(Entry::Kept(change));
                rows.extend(reversed.map(Entry::from));
            }
        }
        if !rows.is_empty() {
            self.inform(KEPT);
            self.entries.extend(rows);
        }
    }

    fn inform(&mut self, message: &str) {
        let message = brief::shortened(message, 16 << 10);
        if !message.is_empty() {
            self.show(notice(NoticeCode::Info, message));
        }
    }

    fn show(&mut self, event: Event) {
        self.entries.push(event.into());
    }
}

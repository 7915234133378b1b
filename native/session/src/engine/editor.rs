//! Asks an attached editor what it knows: the selection, diagnostics and definitions.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    sync::atomic::Ordering,
    time::Duration,
};

use countersign_protocol::{
    Definition, Diagnostic, EditorAbilities, EditorContext, Event, Mode, SymbolLink,
};
use serde_json::{Value, json};
use tokio::{sync::oneshot, time::timeout};

use super::{Engine, Handle, Message};
use crate::{
    backend::{edits_a_file, named_file},
    broker::{Gate, ToolUse},
    editor::{
        InView,
        diagnostics::{self, Analysis},
        symbols::{self, Symbol},
        tool::{self, Handling},
    },
    prompt,
    request::Fault,
    wire,
};

/// Each edit waits for these two, so they are short. Before it, the analysis is mostly at hand.
const BEFORE_EDIT: Duration = Duration::from_millis(1500);
const AFTER_EDIT: Duration = Duration::from_secs(3);
/// For what holds no edit up.
const LOOKUP: Duration = Duration::from_secs(10);
const MOST_SYMBOLS: usize = 200;

#[derive(Default)]
pub struct Editor {
    abilities: EditorAbilities,
    /// For the next prompt. It is judged when that is sent.
    in_view: Option<InView>,
    diagnostics: HashMap<u64, oneshot::Sender<Diagnosed>>,
    definitions: HashMap<u64, oneshot::Sender<Vec<Definition>>>,
    /// What the editor found in a file just before its edit.
    before_edit: HashMap<PathBuf, Analysis>,
}

pub struct Diagnosed {
    pub items: Vec<Diagnostic>,
    pub unanalysed: Vec<PathBuf>,
}

pub enum Step {
    /// With whether it would go with a prompt now.
    Judged(InView, bool),
    Diagnose(Vec<PathBuf>, oneshot::Sender<Diagnosed>),
    Define(Vec<String>, oneshot::Sender<Vec<Definition>>),
    BeforeEdit(PathBuf, Analysis),
    AfterEdit(PathBuf, Analysis),
    /// The response to a request of the child with this id.
    ToolRan(u64, String, Value),
}

/// An edit whose effect on the editor's diagnostics the model is told.
pub struct WatchedEdit {
    file: PathBuf,
    mode: Mode,
}

impl Engine {
    pub(super) fn attach_editor(&mut self, abilities: EditorAbilities) {
        self.saves.get_or_insert_with(HashMap::new);
        // A child learns of the host tool when it starts.
        if let Some(run) = &mut self.run {
            run.outdated |= abilities.diagnostics != self.editor.abilities.diagnostics;
        }
        self.editor.abilities = abilities;
    }

    /// Adds the host tool to the `initialize` of a new child.
    pub(super) fn with_host_tool(&self, initialize: Value) -> Value {
        let serves = self.editor.abilities.diagnostics;
        let flag = &self.handle.backend.serves_host_tool;
        flag.store(serves, Ordering::Relaxed);
        let servers = serves.then(|| json!([tool::SERVER]));
        wire::with(initialize, "sdkMcpServers", servers)
    }

    pub(super) fn set_editor_context(&mut self, context: EditorContext) -> Result<(), Fault> {
        self.editor.in_view = InView::new(context)?;
        let Some(in_view) = self.editor.in_view.clone() else {
            self.state.editor_context = None;
            return Ok(());
        };
        let mode = self.state.mode;
        self.spawn(|handle| async move {
            let goes = handle.file_in_view(&in_view, mode).await.is_some();
            Message::Editor(Step::Judged(in_view, goes))
        });
        Ok(())
    }

    pub(super) fn take_editor_context(&mut self) -> Option<InView> {
        self.state.editor_context = None;
        self.editor.in_view.take()
    }

    pub(super) fn watch_edit(&self, call: &ToolUse) -> Option<WatchedEdit> {
        let is_watched = self.editor.abilities.diagnostics && edits_a_file(call);
        Some(WatchedEdit {
            file: named_file(call).filter(|_| is_watched)?,
            mode: self.state.mode,
        })
    }

    pub(super) fn on_diagnostics(&mut self, id: u64, diagnosed: Diagnosed) {
        if let Some(waiting) = self.editor.diagnostics.remove(&id) {
            drop(waiting.send(diagnosed));
        }
    }

    pub(super) fn on_definitions(&mut self, id: u64, items: Vec<Definition>) {
        if let Some(waiting) = self.editor.definitions.remove(&id) {
            drop(waiting.send(items));
        }
    }

    pub(super) fn link_symbols(&self, texts: &[String]) {
        let parsed = texts.iter().filter_map(|text| Symbol::parse(text));
        let wanted: Vec<_> = parsed.take(MOST_SYMBOLS).collect();
        if wanted.is_empty() || !self.editor.abilities.definitions {
            return;
        }
        self.spawn(|handle| async move {
            let link = |(symbol, definition): (Symbol, Definition)| SymbolLink {
                target: format!("{}{}", symbols::SCHEME, symbol.text),
                text: symbol.text,
                path: definition.path,
            };
            let links = handle.define(wanted).await.into_iter().map(link).collect();
            Message::Tell(Event::SymbolLinks { links })
        });
    }

    /// Opens the definition where it is now, which edits may have changed.
    pub(super) fn open_symbol(&self, target: &str) {
        let text = target.trim_start_matches(symbols::SCHEME);
        let wanted = Vec::from_iter(Symbol::parse(text));
        self.spawn(|handle| async move {
            Message::Tell(match handle.define(wanted).await.pop() {
                Some((_, definition)) => Event::Open {
                    path: definition.path,
                    line: Some(definition.line),
                    column: None,
                    end_line: None,
                },
                None => Event::LinkRefused {
                    reason: "the editor knows of no single definition of this symbol".to_owned(),
                },
            })
        });
    }

    pub(super) fn on_mcp_message(&mut self, request: String, message: Value) {
        let Some(run) = &self.run else { return };
        let (run, mode) = (run.id, self.state.mode);
        match tool::handle(&message) {
            Handling::Respond(response) => self.respond(&request, response),
            Handling::Diagnose(paths) => drop(self.spawn(|handle| async move {
                let report = handle.report_diagnostics(paths, mode).await;
                let response = tool::result(&message, &report, false);
                Message::Editor(Step::ToolRan(run, request, response))
            })),
        }
    }

    pub(super) fn on_editor_step(&mut self, step: Step) {
        let abilities = self.editor.abilities;
        match step {
            Step::Judged(in_view, goes) if self.editor.in_view.as_ref() == Some(&in_view) => {
                // What has no chip cannot be removed, so a later mode or rule must not send it.
                self.editor.in_view = goes.then_some(in_view);
                self.state.editor_context = self.editor.in_view.as_ref().map(InView::shown);
            }
            Step::Diagnose(paths, answer) if abilities.diagnostics => {
                let id = self.next_id();
                remember(&mut self.editor.diagnostics, id, answer);
                self.viewer.tell(&Event::DiagnosticsRequest { id, paths });
            }
            Step::Define(names, answer) if abilities.definitions => {
                let id = self.next_id();
                remember(&mut self.editor.definitions, id, answer);
                self.viewer.tell(&Event::DefinitionsRequest { id, names });
            }
            Step::BeforeEdit(file, analysis) => {
                self.editor.before_edit.insert(file, analysis);
            }
            Step::AfterEdit(file, analysis) => {
                let before = self.editor.before_edit.remove(&file).flatten();
                self.for_model
                    .extend(diagnostics::after_edit(&file, before, analysis));
            }
            Step::ToolRan(run, request, response) if self.is_running(run) => {
                self.respond(&request, response);
            }
            Step::Judged(..) | Step::Diagnose(..) | Step::Define(..) | Step::ToolRan(..) => {}
        }
    }
}

/// Also forgets the questions whose time has run out.
fn remember<T>(open: &mut HashMap<u64, oneshot::Sender<T>>, id: u64, answer: oneshot::Sender<T>) {
    open.retain(|_, waiting| !waiting.is_closed());
    open.insert(id, answer);
}

impl WatchedEdit {
    pub async fn before(&self, handle: &Handle) {
        if let Some(file) = handle.readable_unasked(&self.file, self.mode).await {
            let looked_at = file.clone();
            let analysis = match handle.work(move |_| looked_at.exists()).await {
                Ok(false) => Some(Vec::new()),
                _ => handle.analysis(&file, BEFORE_EDIT).await,
            };
            handle.post(Message::Editor(Step::BeforeEdit(file, analysis)));
        }
    }

    pub async fn after(&self, handle: &Handle) {
        if let Some(file) = handle.readable_unasked(&self.file, self.mode).await {
            let analysis = handle.analysis(&file, AFTER_EDIT).await;
            handle.post(Message::Editor(Step::AfterEdit(file, analysis)));
        }
    }
}

impl Handle {
    /// The blocks that tell the model what the user is looking at. What would need a card is left out.
    pub(super) async fn attach_in_view(&self, in_view: &InView, mode: Mode) -> Vec<Value> {
        let Some(file) = self.file_in_view(in_view, mode).await else {
            return Vec::new();
        };
        let mut blocks = vec![wire::text_block(&in_view.note(&file))];
        if let Some(lines) = in_view.lines {
            // This puts the reading into the transcript and the log, as for a mention.
            let call = ToolUse {
                tool: "Read".to_owned(),
                input: json!({ "file_path": file.to_string_lossy() }),
                cwd: self.backend.project.root.clone(),
                ..ToolUse::default()
            };
            if !self.consult(Gate::Mention, call).await {
                return Vec::new();
            }
            let read = self.work(move |_| prompt::attachment(&file, Some(lines)));
            blocks.extend(read.await);
        }
        blocks
    }

    async fn file_in_view(&self, in_view: &InView, mode: Mode) -> Option<PathBuf> {
        let file = self.readable_unasked(&in_view.path, mode).await?;
        let existing = self.work(move |_| file.is_file().then_some(file));
        existing.await.ok().flatten()
    }

    /// A diagnostic may quote its file, so only files that the model may read are asked about.
    async fn readable_unasked(&self, path: &Path, mode: Mode) -> Option<PathBuf> {
        let path = path.to_owned();
        let judged = self.work(move |backend| backend.readable_unasked(&path, mode));
        judged.await.ok().flatten()
    }

    async fn diagnose(&self, files: Vec<PathBuf>, limit: Duration) -> Option<Diagnosed> {
        let asked = self.ask(|answer| Message::Editor(Step::Diagnose(files, answer)));
        timeout(limit, asked).await.ok().flatten()
    }

    async fn analysis(&self, file: &Path, limit: Duration) -> Analysis {
        let diagnosed = self.diagnose(vec![file.to_owned()], limit).await?;
        diagnosed.of(file, &self.backend.project.root)
    }

    async fn report_diagnostics(&self, paths: Vec<PathBuf>, mode: Mode) -> String {
        let (mut files, mut parts) = (Vec::new(), Vec::new());
        for path in paths {
            match self.readable_unasked(&path, mode).await {
                Some(file) => files.push(file),
                None => parts.push(format!(
                    "{}: it is no file that may be read without the user's approval.",
                    path.display()
                )),
            }
        }
        if !files.is_empty() {
            let diagnosed = self.diagnose(files.clone(), LOOKUP).await;
            for file in files {
                let root = &self.backend.project.root;
                let analysis = diagnosed.as_ref().and_then(|all| all.of(&file, root));
                parts.push(diagnostics::report(&file, analysis));
            }
        }
        parts.join("\n")
    }

    /// The symbols that have exactly one definition, in a file that a link may open.
    async fn define(&self, wanted: Vec<Symbol>) -> Vec<(Symbol, Definition)> {
        let names: BTreeSet<_> = wanted.iter().map(|symbol| symbol.name.clone()).collect();
        let question = |answer| Message::Editor(Step::Define(Vec::from_iter(names), answer));
        let answer = timeout(LOOKUP, self.ask(question)).await;
        let all = answer.ok().flatten().unwrap_or_default();
        let gated = self.work(move |backend| {
            let define = |symbol: Symbol| {
                let mut definition = symbol.only_definition(&all)?.clone();
                definition.path = backend.project.open_gate(&definition.path).ok()?;
                Some((symbol, definition))
            };
            wanted.into_iter().filter_map(define).collect()
        });
        gated.await.unwrap_or_default()
    }
}

impl Diagnosed {
    /// The editor may name a file relative to `root`.
    fn of(&self, file: &Path, root: &Path) -> Analysis {
        let is_it = |named: &Path| root.join(named) == file;
        if self.unanalysed.iter().any(|named| is_it(named)) {
            return None;
        }
        let own = self.items.iter().filter(|item| is_it(&item.path));
        Some(own.cloned().collect())
    }
}

//! Asks an attached editor to save, and for what it knows: the selection, diagnostics and definitions.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    time::Duration,
};

use countersign_protocol::{
    Definition, EditorAbilities, EditorContext, ErrorCode, Event, Request, SymbolLink,
};
use serde_json::Value;
use tokio::{sync::oneshot, time::timeout};

use super::{
    InView,
    diagnostics::{self, Analysis},
    symbols::{self, Symbol},
    tool,
};
use crate::{
    calls::{Gate, Leave, ToolUse},
    engine::Message,
    jobs::{Basis, Handle},
    request::Fault,
    view::View,
    wire::{self, Response},
};

const SAVING: Duration = Duration::from_secs(30);
/// Each edit waits for these two, so they are short. Before it, the analysis is mostly at hand.
const BEFORE_EDIT: Duration = Duration::from_millis(1500);
const AFTER_EDIT: Duration = Duration::from_secs(3);
/// For what holds no edit up.
const LOOKUP: Duration = Duration::from_secs(10);
const MOST_SYMBOLS: usize = 200;

#[derive(Default)]
pub struct Editor {
    /// `None` until one is attached.
    pub abilities: Option<EditorAbilities>,
    /// For the next prompt. It is judged when that is sent.
    in_view: Option<InView>,
    /// The questions that it has not answered yet. The answer is the host's request.
    asked: HashMap<u64, oneshot::Sender<Request>>,
    serial: u64,
}

pub enum Question {
    Save(Option<PathBuf>),
    Diagnose(Vec<PathBuf>),
    Define(Vec<String>),
}

pub enum Done {
    Ask(Question, oneshot::Sender<Request>),
    /// With whether it would go with a prompt now.
    Judged(InView, bool),
}

impl Editor {
    pub fn diagnoses(&self) -> bool {
        self.abilities.is_some_and(|it| it.diagnostics)
    }

    fn defines(&self) -> bool {
        self.abilities.is_some_and(|it| it.definitions)
    }

    pub fn refresh(&self, view: &View) {
        if self.abilities.is_some() {
            view.tell(&Event::Refresh);
        }
    }

    pub fn set_context(
        &mut self,
        context: EditorContext,
        basis: Basis,
        view: &mut View,
    ) -> Result<(), Fault> {
        self.in_view = InView::new(context)?;
        let Some(in_view) = self.in_view.clone() else {
            view.state.editor_context = None;
            return Ok(());
        };
        basis.handle.clone().spawn(|_| async move {
            let goes = basis.file_in_view(&in_view).await.is_some();
            Done::Judged(in_view, goes)
        });
        Ok(())
    }

    pub fn take_context(&mut self, view: &mut View) -> Option<InView> {
        view.state.editor_context = None;
        self.in_view.take()
    }

    pub fn answered(&mut self, id: u64, answer: Request) {
        if let Some(waiting) = self.asked.remove(&id) {
            drop(waiting.send(answer));
        }
    }

    pub fn on_done(&mut self, done: Done, view: &mut View) {
        self.serial += 1;
        let id = self.serial;
        match done {
            Done::Judged(in_view, goes) if self.in_view.as_ref() == Some(&in_view) => {
                // What has no chip cannot be removed, so a later mode or rule must not send it.
                self.in_view = goes.then_some(in_view);
                view.state.editor_context = self.in_view.as_ref().map(InView::shown);
            }
            Done::Judged(..) => {}
            Done::Ask(Question::Save(_), answer) if self.abilities.is_none() => {
                drop(answer.send(Request::SaveDone { id, error: None }));
            }
            Done::Ask(question, answer) => {
                view.tell(&match question {
                    Question::Save(path) => Event::SaveRequest { id, path },
                    Question::Diagnose(paths) if self.diagnoses() => {
                        Event::DiagnosticsRequest { id, paths }
                    }
                    Question::Define(names) if self.defines() => {
                        Event::DefinitionsRequest { id, names }
                    }
                    _ => return,
                });
                self.asked.retain(|_, waiting| !waiting.is_closed());
                self.asked.insert(id, answer);
            }
        }
    }

    pub fn link_symbols(&self, texts: &[String], handle: &Handle) {
        let parsed = texts.iter().filter_map(|text| Symbol::parse(text));
        let wanted: Vec<_> = parsed.take(MOST_SYMBOLS).collect();
        if wanted.is_empty() || !self.defines() {
            return;
        }
        handle.spawn(|handle| async move {
            let link = |(symbol, definition): (Symbol, Definition)| SymbolLink {
                target: format!("{}{}", symbols::SCHEME, symbol.text),
                text: symbol.text,
                path: definition.path,
            };
            let links = handle.define(wanted).await.into_iter().map(link).collect();
            Message::Tell(vec![Event::SymbolLinks { links }])
        });
    }
}

impl Handle {
    async fn ask_editor(&self, question: Question, limit: Duration) -> Option<Request> {
        let asked = self.ask(|answer| Done::Ask(question, answer));
        timeout(limit, asked).await.ok().flatten()
    }

    /// Has an attached editor save one file, or all. Gives the reason if it could not.
    pub async fn save(&self, path: Option<PathBuf>) -> Option<String> {
        match self.ask_editor(Question::Save(path), SAVING).await {
            Some(Request::SaveDone { error, .. }) => error,
            _ => Some("the editor did not answer".to_owned()),
        }
    }

    /// Before files are taken back. `deed` says what was not done, if this fails.
    pub async fn save_all(&self, deed: &str) -> Result<(), Fault> {
        let fault =
            |cause| Fault::new(ErrorCode::Conflict, format!("Nothing was {deed}: {cause}."));
        self.save(None).await.map(fault).map_or(Ok(()), Err)
    }

    /// Opens the definition where it is now, which edits may have changed.
    pub async fn open_symbol(self, target: String) -> Message {
        let wanted = Symbol::parse(target.trim_start_matches(symbols::SCHEME));
        Message::Tell(vec![
            match self.define(Vec::from_iter(wanted)).await.pop() {
                Some((_, definition)) => Event::Open {
                    path: definition.path,
                    line: Some(definition.line),
                    column: None,
                    end_line: None,
                },
                None => Event::LinkRefused {
                    reason: "the editor knows of no single definition of this symbol".to_owned(),
                },
            },
        ])
    }

    /// The symbols that have exactly one definition, in a file that a link may open.
    async fn define(&self, wanted: Vec<Symbol>) -> Vec<(Symbol, Definition)> {
        let names: BTreeSet<_> = wanted.iter().map(|symbol| symbol.name.clone()).collect();
        let answer = self.ask_editor(Question::Define(Vec::from_iter(names)), LOOKUP);
        let Some(Request::Definitions { items, .. }) = answer.await else {
            return Vec::new();
        };
        let gated = self.work(move |workspace| {
            let define = |symbol: Symbol| {
                let mut definition = symbol.only_definition(&items)?.clone();
                definition.path = workspace.project.open_gate(&definition.path).ok()?;
                Some((symbol, definition))
            };
            wanted.into_iter().filter_map(define).collect()
        });
        gated.await.unwrap_or_default()
    }

    /// One for each file. The editor may name a file relative to the project.
    async fn analyse(&self, files: &[PathBuf], limit: Duration) -> Vec<Analysis> {
        let answer = self.ask_editor(Question::Diagnose(files.to_vec()), limit);
        let Some(Request::Diagnostics {
            items, unanalysed, ..
        }) = answer.await
        else {
            return vec![None; files.len()];
        };
        let analysis = |file: &PathBuf| {
            let is_it = |named: &Path| self.workspace.project.root.join(named) == *file;
            let own = items.iter().filter(|item| is_it(&item.path));
            (!unanalysed.iter().any(|named| is_it(named))).then(|| own.cloned().collect())
        };
        files.iter().map(analysis).collect()
    }
}

/// A diagnostic may quote its file, so only files that the model may read are asked about.
impl Basis {
    async fn readable(&self, path: PathBuf) -> Option<PathBuf> {
        let judged = self.work(move |basis| basis.readable_unasked(&path));
        judged.await.ok().flatten()
    }

    async fn edited_file(&self, call: &ToolUse) -> Option<PathBuf> {
        let is_watched = self.serves_host_tool && call.tool.edits_a_file();
        self.readable(call.file().filter(|_| is_watched)?).await
    }

    pub async fn before_edit(&self, call: &ToolUse) -> Analysis {
        let files = [self.edited_file(call).await?];
        let [file] = files.clone();
        match self.handle.work(move |_| file.exists()).await {
            Ok(false) => Some(Vec::new()),
            _ => self.handle.analyse(&files, BEFORE_EDIT).await.pop()?,
        }
    }

    /// What the model is told of an edit's effect on the diagnostics.
    pub async fn after_edit(&self, call: &ToolUse, before: Analysis) -> Option<String> {
        let files = [self.edited_file(call).await?];
        let after = self.handle.analyse(&files, AFTER_EDIT).await.pop()?;
        let words = diagnostics::after_edit(&files[0], before, after)?;
        self.handle
            .work(move |it| it.secrets.mask(&words))
            .await
            .ok()
    }

    async fn file_in_view(&self, in_view: &InView) -> Option<PathBuf> {
        let path = in_view.path.clone();
        let found = self.work(move |it| it.readable_unasked(&path).filter(|file| file.is_file()));
        found.await.ok().flatten()
    }

    /// The blocks that tell the model what the user is looking at. What would need a card is left out.
    pub async fn attach_in_view(&self, in_view: &InView) -> Vec<Value> {
        let Some(file) = self.file_in_view(in_view).await else {
            return Vec::new();
        };
        let mut blocks = vec![wire::text_block(&in_view.note(&file))];
        if let lines @ Some(_) = in_view.lines {
            // This puts the reading into the transcript and the log, as for a mention.
            let call = ToolUse::read(&file, &self.project.root);
            if self.handle.consult(Gate::Mention, call).await == Leave::Refused {
                return Vec::new();
            }
            let read = self
                .handle
                .work(move |it| it.masked_attachment(&file, lines));
            blocks.extend(read.await);
        }
        blocks
    }

    /// The answer of the host's MCP server.
    pub async fn serve_tool(&self, message: Value) -> Response {
        let paths = match tool::files_of(&message) {
            Err(response) => return Response::Tool(response),
            Ok(paths) => paths,
        };
        let (mut files, mut parts) = (Vec::new(), Vec::new());
        for path in paths {
            let unread = "it is no file that may be read without the user's approval";
            match self.readable(path.clone()).await {
                Some(file) => files.push(file),
                None => parts.push(format!("{}: {unread}.", path.display())),
            }
        }
        if !files.is_empty() {
            let found = files.iter().zip(self.handle.analyse(&files, LOOKUP).await);
            parts.extend(found.map(|(file, analysis)| diagnostics::report(file, analysis)));
        }
        Response::Tool(tool::result(&message, &parts.join("\n"), false))
    }
}

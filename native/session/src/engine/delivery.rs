//! Gets a prompt ready, and writes it: the editor is saved, a child runs, and the mentions are judged.

use std::{path::PathBuf, sync::Arc};

use countersign_guard::mentions;
use countersign_protocol::Mode;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::{Engine, Handle, Message, launch::Plan};
use crate::{
    backend::Backend,
    broker::{Gate, ToolUse},
    prompt::{self, Prompt},
    request::Fault,
    skills,
    turns::{Entry, Written},
    wire,
};

const MAX_MENTIONS: usize = 100;

pub enum Step {
    /// Asks whether the child has a slash command of this name, and where its shell stands.
    Look(String, oneshot::Sender<(bool, Option<PathBuf>)>),
    /// For the prompt with this id. `None` if it may not go.
    Prepared(String, Result<Option<Composed>, Fault>),
}

pub struct Composed {
    blocks: Vec<Value>,
    /// `claude` must run it as a slash command. Any other text it must leave alone.
    is_command: bool,
}

impl Engine {
    pub(super) fn prepare(&mut self, prompt: Arc<Prompt>, entry: Entry) {
        let (plan, mode) = (self.plan(), self.state.mode);
        self.preparing = Some(self.spawn(|handle| async move {
            handle.save(None).await;
            let composed = if has_child(&handle, &plan, entry).await {
                compose(&handle, &plan, Prompt::clone(&prompt), mode).await
            } else {
                Ok(None)
            };
            Message::Delivery(Step::Prepared(prompt.id.clone(), composed))
        }));
    }

    pub(super) fn on_delivery(&mut self, step: Step) {
        match step {
            Step::Look(name, answer) => {
                let run = self.run.as_ref();
                let is_command = run.is_some_and(|run| run.commands.contains(&name));
                drop(answer.send((is_command, run.and_then(|run| run.cwd.clone()))));
            }
            Step::Prepared(id, Ok(composed)) => self.write_prompt(&id, composed),
            Step::Prepared(id, Err(fault)) => {
                self.report(fault);
                self.write_prompt(&id, None);
            }
        }
    }

    fn write_prompt(&mut self, id: &str, composed: Option<Composed>) {
        let ready = composed.zip(self.run.as_mut().filter(|run| run.ready));
        let uuid = wire::uuid();
        let written = ready.as_ref().map(|(composed, _)| Written {
            uuid: uuid.clone(),
            text: wire::text_of(&composed.blocks),
        });
        if self.turns.prepared(id, written)
            && let Some((Composed { blocks, is_command }, run)) = ready
        {
            if is_command {
                run.forks.command_sent();
            }
            run.child.send(wire::prompt(&uuid, blocks, !is_command));
        }
    }
}

/// A prompt runs the project's hooks, so their trust is checked first. One that steers keeps its child.
async fn has_child(handle: &Handle, plan: &Plan, entry: Entry) -> bool {
    if entry == Entry::Opens {
        return plan.launch().await;
    }
    let call = ToolUse {
        cwd: handle.backend.project.root.clone(),
        ..ToolUse::default()
    };
    handle.consult(Gate::AfterCall, call).await;
    true
}

/// The prompt with its attachments. `None` if it may not go.
async fn compose(
    handle: &Handle,
    plan: &Plan,
    mut prompt: Prompt,
    mode: Mode,
) -> Result<Option<Composed>, Fault> {
    let name = prompt
        .command()
        .map(|(name, _)| name.to_owned())
        .unwrap_or_default();
    let root = handle.backend.project.root.clone();
    let look = |answer| Message::Delivery(Step::Look(name.clone(), answer));
    let (is_command, cwd) = handle.ask(look).await.unwrap_or_default();
    if !is_command && prompt.is_bare_command() {
        handle.post(Message::Inform(format!(
            "There is no command /{name} here. To send it to Claude as text, add a word."
        )));
        return Ok(None);
    }
    // For a command, `claude` reads the files itself, from where its shell stands.
    let base = cwd.filter(|_| is_command).unwrap_or(root);
    let locate = async |mention: &String| {
        let (mention, base) = (mention.clone(), base.clone());
        handle
            .work(move |backend| backend.mentioned_files(&[mention], &base).pop())
            .await
    };
    let may_read = async |path: &PathBuf| {
        let input = json!({ "file_path": path.to_string_lossy() });
        handle
            .consult(
                Gate::Mention,
                ToolUse {
                    tool: "Read".to_owned(),
                    input,
                    cwd: base.clone(),
                    ..ToolUse::default()
                },
            )
            .await
    };

    let (mut attachments, mut read_by_claude) = (Vec::new(), Vec::new());
    if let Some(in_view) = prompt.in_view.as_ref().filter(|_| !is_command) {
        attachments = handle.attach_in_view(in_view, mode).await;
    }
    let mut typed = mentions(&prompt.text);
    for mention in typed.clone() {
        let Some(path) = locate(&mention).await? else {
            continue;
        };
        if attachments.len() >= MAX_MENTIONS || !may_read(&path).await {
            typed.retain(|other| *other != mention);
            if is_command {
                prompt.disarm(&mention);
            }
        } else if is_command {
            read_by_claude.push(path);
        } else {
            let lines = prompt.lines_of(&mention);
            attachments.push(
                handle
                    .work(move |_| prompt::attachment(&path, lines))
                    .await?,
            );
        }
    }
    if let Some((name, arguments)) = prompt.command().filter(|_| is_command) {
        let (command, arguments) = (name.to_owned(), arguments.to_owned());
        let search = move |backend: &Backend| {
            let folders = backend.trust().loaded_folders();
            skills::mentioned(&command, &arguments, &folders, &backend.project)
        };
        for mention in handle
            .work(search)
            .await?
            .iter()
            .filter(|mention| !typed.contains(mention))
        {
            let Some(path) = locate(mention).await? else {
                continue;
            };
            if !may_read(&path).await {
                let message = format!("/{name} was not run: it would read {}.", path.display());
                handle.post(Message::Inform(message));
                return Ok(None);
            }
            read_by_claude.push(path);
        }
    }
    // With a file, `claude` loads the instructions and skills of the folders that it lies in.
    if !read_by_claude.is_empty() {
        handle
            .work(move |backend| drop(backend.trust_around(&read_by_claude)))
            .await?;
        if !plan.launch().await {
            return Ok(None);
        }
    }
    let blocks = prompt.into_blocks(attachments);
    Ok(Some(Composed { blocks, is_command }))
}

//! A turn: from a prompt in the queue to `turn_end`.

use std::path::PathBuf;

use countersign_guard::mentions;
use countersign_protocol::{ErrorCode, Event, QueuedPrompt};
use serde_json::{Value, json};
use tokio::task::AbortHandle;

use super::{Engine, Handle, handle::WATCHDOG, launch::Plan, now};
use crate::{
    backend::Backend,
    brief,
    broker::{Gate, ToolUse},
    prompt::{self, Prompt},
    request::Fault,
    runaway::Runaway,
    skills, wire,
};

const MAX_QUEUE: usize = 100;
const MAX_MENTIONS: usize = 100;

#[derive(Default)]
pub struct Turn {
    /// The task that gets the prompt ready, until it has been sent.
    pub delivery: Option<AbortHandle>,
    /// Only the records are left to finish.
    pub over: bool,
    pub stopped: bool,
    /// An error of the model has been reported.
    pub failed: bool,
}

impl Engine {
    pub(super) fn enqueue(&mut self, prompt: Prompt) -> Result<(), Fault> {
        if self.queue.len() >= MAX_QUEUE {
            return Err(Fault::new(
                ErrorCode::TooLarge,
                "100 prompts are waiting already.",
            ));
        }
        self.queue.push_back(prompt);
        Ok(())
    }

    /// Ends a turn that is over, and starts the next.
    pub(super) fn advance(&mut self) {
        if self.duties.is_empty() && self.turn.take_if(|turn| turn.over).is_some() {
            self.broker.reopen();
            self.handle.backend.links.refresh();
            self.viewer.show_state(&self.state);
            self.viewer.show(&Event::TurnEnd {
                turn: self.last_turn,
            });
        }
        if self.turn.is_none()
            && let Some(prompt) = self.queue.pop_front()
        {
            self.ensure_turn();
            self.broker.reopen();
            self.handle.backend.links.refresh();
            let (id, text, images) = (prompt.id.clone(), prompt.text.clone(), prompt.images.len());
            self.viewer.show(&Event::User {
                id,
                text,
                images,
                turn: self.last_turn,
            });
            let delivery =
                tokio::spawn(deliver(self.handle.clone(), self.plan(), prompt)).abort_handle();
            self.turn = Some(Turn {
                delivery: Some(delivery),
                ..Turn::default()
            });
        }
        if !self
            .state
            .queue
            .iter()
            .map(|shown| &shown.id)
            .eq(self.queue.iter().map(|prompt| &prompt.id))
        {
            let shown = |prompt: &Prompt| QueuedPrompt {
                id: prompt.id.clone(),
                text: brief::shortened(&prompt.text, 16 << 10),
            };
            self.state.queue = self.queue.iter().map(shown).collect();
        }
    }

    /// `claude` also starts turns itself, as when a background command ends.
    pub(super) fn ensure_turn(&mut self) {
        match &mut self.turn {
            Some(turn) if turn.over => {
                *turn = Turn {
                    stopped: turn.stopped,
                    ..Turn::default()
                }
            }
            Some(_) => {}
            None => {
                let backend = &self.handle.backend;
                let stored = backend.store().ok().and_then(|store| {
                    store
                        .begin_turn(&backend.project, &backend.conversation)
                        .ok()
                });
                self.last_turn = stored.unwrap_or(self.last_turn + 1);
                self.turn = Some(Turn::default());
                self.runaway = Runaway::default();
            }
        }
    }

    /// Stop: refuses what waits, and has the child end its turn.
    pub(super) fn interrupt(&mut self) {
        let answering = self
            .run
            .as_ref()
            .is_some_and(|run| run.answering || run.sent.is_some());
        let over = self.turn.as_ref().is_none_or(|turn| turn.over);
        self.abandon_turn("The user stopped the turn.");
        if let Some(turn) = &mut self.turn {
            turn.over = over || !answering;
        }
        if !self.run.as_ref().is_some_and(|run| run.ready) {
            return;
        }
        // The refusals go second: else the model would answer them before the interrupt lands.
        let (handle, acknowledged) = (
            self.handle.clone(),
            self.control(json!({ "subtype": "interrupt" })),
        );
        let number = self.last_turn;
        tokio::spawn(async move {
            acknowledged.await;
            handle.post(|engine| {
                if engine.turn.is_none() {
                    engine.broker.reopen();
                }
            });
            tokio::time::sleep(WATCHDOG).await;
            handle.post(move |engine| {
                if engine.last_turn == number
                    && engine
                        .turn
                        .as_ref()
                        .is_some_and(|turn| turn.stopped && !turn.over)
                {
                    engine.halt(Fault::new(
                        ErrorCode::Timeout,
                        "claude did not stop within 30 s, so it was ended.",
                    ));
                }
            });
        });
    }

    /// Gives the turn up, with the prompts that wait behind it.
    pub(super) fn abandon_turn(&mut self, reason: &str) {
        self.broker.stop(reason, now());
        if let Some(turn) = &mut self.turn {
            turn.delivery.take().inspect(|delivery| delivery.abort());
            (turn.over, turn.stopped) = (true, true);
        }
        for prompt in std::mem::take(&mut self.queue) {
            self.inform(format!("Not sent: {}", prompt.text));
        }
    }

    /// Clears the view, for another conversation.
    pub(super) fn start_afresh(&mut self, earlier: &[Event]) {
        self.viewer.forget();
        earlier.iter().for_each(|event| self.viewer.remember(event));
        self.handle.backend.forget_grants();
        self.for_model.clear();
        self.viewer.replay(&self.state, Vec::new());
    }

    fn send_prompt(&mut self, prompt: Option<(Prompt, Vec<Value>, bool)>) {
        let Some(turn) = &mut self.turn else { return };
        turn.delivery = None;
        match (prompt, &mut self.run) {
            (Some((prompt, attachments, composed)), Some(run)) => {
                run.sent = Some(prompt.text.trim().to_owned());
                if !composed {
                    run.forks.command_sent();
                }
                run.child
                    .send(wire::prompt(prompt.into_blocks(attachments), composed));
            }
            _ => turn.over = true,
        }
    }
}

async fn deliver(handle: Handle, plan: Plan, prompt: Prompt) {
    handle.save(None).await;
    let ready = if plan.launch().await {
        compose(&handle, &plan, prompt).await
    } else {
        Ok(None)
    };
    let send = |engine: &mut Engine| {
        let ready = ready.unwrap_or_else(|fault| {
            engine.report(fault);
            None
        });
        engine.send_prompt(ready);
    };
    handle.ask(send).await;
}

/// The prompt with its attachments, and whether `claude` must leave its text alone. `None` if it may not go.
async fn compose(
    handle: &Handle,
    plan: &Plan,
    mut prompt: Prompt,
) -> Result<Option<(Prompt, Vec<Value>, bool)>, Fault> {
    let name = prompt
        .command()
        .map(|(name, _)| name.to_owned())
        .unwrap_or_default();
    let root = handle.backend.project.root.clone();
    let look = move |engine: &mut Engine| {
        let run = engine.run.as_ref();
        (
            run.is_some_and(|run| run.commands.contains(&name)),
            run.and_then(|run| run.cwd.clone()),
        )
    };
    let (is_command, cwd) = handle.ask(look).await;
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
                handle.post(|engine| engine.inform(message));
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
    Ok(Some((prompt, attachments, !is_command)))
}

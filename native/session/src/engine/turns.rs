//! Carries out what the turn machine decides.

use std::sync::Arc;

use countersign_protocol::{ErrorCode, Event, QueuedPrompt};
use serde::de::IgnoredAny;
use serde_json::json;

use super::{Engine, Message, control::Response, now, retry::Progress};
use crate::{
    brief,
    prompt::Prompt,
    request::Fault,
    rewind::Prompts,
    runaway::Runaway,
    turns::{Action, Wait},
    wire,
};

const MAX_QUEUE: usize = 100;
const STOPPED: &str = "The user stopped the turn.";

impl Engine {
    pub(super) fn enqueue(&mut self, prompt: Prompt, steer: bool) -> Result<(), Fault> {
        if self.turns.waiting().count() >= MAX_QUEUE {
            return Err(Fault::new(
                ErrorCode::TooLarge,
                "100 prompts are waiting already.",
            ));
        }
        // `claude` would pass a slash command to a running turn as text. A path begins like one.
        let is_command = prompt.command().is_some_and(|(name, _)| {
            let run = self.run.as_ref().filter(|run| run.ready);
            run.is_none_or(|run| run.commands.contains(name))
        });
        self.turns.submit(prompt, steer && !is_command);
        Ok(())
    }

    /// With `edit`, the prompt goes back to the composer.
    pub(super) fn unqueue(&mut self, id: &str, edit: bool) {
        if let Some(prompt) = self.turns.withdraw(id).filter(|_| edit) {
            self.hand_back(&prompt);
        }
    }

    pub(super) fn drain_turns(&mut self) {
        while let Some(action) = self.turns.poll(self.has_unfinished_work()) {
            self.follow(action);
        }
        self.send_responses();
        self.show_queue();
    }

    fn follow(&mut self, action: Action) {
        match action {
            Action::Open => {
                self.runaway = Runaway::default();
                // `claude` may have begun this turn, and then no earlier prompt is to be sent again.
                if !self.state.can_retry {
                    self.progress = Progress::Begun;
                }
                self.fetch_news();
                self.broker.reopen();
                self.handle.backend.links.refresh();
                self.work(
                    |backend| {
                        let store = backend.store()?;
                        let number = store.begin_turn(&backend.project, &backend.conversation);
                        number.map_err(|error| Fault::new(ErrorCode::Store, error))
                    },
                    Message::Numbered,
                );
            }
            Action::Show { prompt, joins } => {
                self.title_after(&prompt.text);
                if !joins {
                    self.progress = Progress::Asked(Arc::clone(&prompt));
                    self.state.can_retry = false;
                }
                self.prompts.shown(&prompt);
                self.viewer.show(&Event::User {
                    id: prompt.id.clone(),
                    text: prompt.text.clone(),
                    images: prompt.images.len(),
                    turn: self.last_turn,
                    steer: joins,
                    retry: prompt.is_retry,
                });
            }
            Action::Prepare(prompt, entry) => self.prepare(prompt, entry),
            Action::CancelPreparing => {
                if let Some(task) = self.preparing.take() {
                    task.abort();
                }
            }
            Action::Recall(uuid) => self.control(
                json!({ "subtype": "cancel_async_message", "message_uuid": uuid }),
                |_: Response<IgnoredAny>| Message::Finished(Ok(())),
            ),
            Action::Taken { id, uuid } => self.prompts.taken(&id, uuid),
            Action::Admit { request, unjudged } => self.admit_prompt(request, unjudged),
            Action::Refuse { request } => {
                self.respond(&request, wire::block("The prompt was taken back."));
            }
            Action::GiveBack { prompt, shown } => {
                if !shown {
                    self.inform(format!("Not sent: {}", prompt.text));
                }
                if !self.would_retry(&prompt) {
                    self.hand_back(&prompt);
                }
            }
            Action::Unstoppable => self.halt(Fault::new(
                ErrorCode::Timeout,
                "claude did not stop within 30 s, so it was ended.",
            )),
            Action::End => {
                self.broker.reopen();
                self.handle.backend.links.refresh();
                self.show_queue();
                self.viewer.show_state(&self.state);
                self.viewer.show(&Event::TurnEnd {
                    turn: self.last_turn,
                });
            }
        }
    }

    /// Without the store the conversation goes on, with numbers of its own.
    pub(super) fn on_numbered(&mut self, stored: Result<u64, Fault>) {
        self.last_turn = stored.unwrap_or_else(|_| countersign_store::unstored_turn());
        self.turns.opened();
    }

    fn hand_back(&self, prompt: &Prompt) {
        self.viewer.tell(&Event::Returned {
            id: prompt.id.clone(),
            text: prompt.text.clone(),
            images: prompt.images.clone(),
        });
    }

    fn show_queue(&mut self) {
        let shown = self.state.queue.iter();
        let waiting = self.turns.waiting();
        if shown
            .map(|shown| (&shown.id, shown.held))
            .eq(waiting.map(|(prompt, wait)| (&prompt.id, wait.is_held())))
        {
            return;
        }
        let waiting = self.turns.waiting().map(|(prompt, wait)| QueuedPrompt {
            id: prompt.id.clone(),
            text: brief::shortened(&prompt.text, 16 << 10),
            images: prompt.images.len(),
            steer: wait == Wait::Steering,
            held: wait.is_held(),
        });
        self.state.queue = waiting.collect();
    }

    /// Stop: refuses what waits, and has the child end its turn.
    pub(super) fn interrupt(&mut self) {
        // The refusals go second: else the model would answer them before the interrupt lands.
        if self.run.as_ref().is_some_and(|run| run.ready) {
            let request = json!({ "subtype": "interrupt", "cancel_queued": true });
            self.control(request, Message::Interrupted);
        }
        self.abandon_turn(STOPPED);
    }

    /// Outside a turn, no end of one lets calls through again.
    pub(super) fn on_interrupted(&mut self, response: Response<IgnoredAny>) {
        if self.accepted(response).is_some() && !self.turns.is_stopped() {
            self.broker.reopen();
        }
    }

    /// Gives the turn up, with the prompts that wait behind it.
    pub(super) fn abandon_turn(&mut self, reason: &str) {
        self.broker.stop(reason, now());
        self.expire_network_cards(true);
        self.turns.stop(now());
    }

    /// Clears the view, for another conversation.
    pub(super) fn start_afresh(&mut self, earlier: &[Event]) {
        self.retitle(earlier);
        self.state.context = None;
        self.speech.forget();
        self.viewer.forget();
        for event in earlier {
            self.viewer.remember(event);
        }
        self.handle.backend.forget_grants();
        self.handle.backend.show_only(earlier);
        self.for_model.clear();
        self.forget_sandbox();
        self.prompts = Prompts::default();
        self.turns.give_back_held();
        self.state.can_retry = false;
        self.replay();
    }

    /// Sends everything anew.
    pub(super) fn replay(&mut self) {
        let unfinished = [self.speech.unfinished(), self.task_events()].concat();
        self.viewer.replay(&self.state, unfinished);
    }
}

//! The user's prompts: the [turns](crate::turns) that order them, their way to the child, and Retry.

use std::sync::Arc;

use countersign_protocol::{ErrorCode, Event, Image, QueuedPrompt};
use tokio::task::AbortHandle;

use crate::{
    brief,
    calls::{Gate, ToolUse},
    child::Child,
    compose::{Composed, Recipient, compose},
    jobs::{Basis, Handle},
    prompt::{self, GO_ON, Heard, Prompt, RERUN},
    request::Fault,
    secrets::{self, Notes},
    transcript::{Entry, Prompted},
    turns::{Role, Turns, Wait, Written},
    view::View,
    wire,
};

const MAX_QUEUE: usize = 100;

#[derive(Default)]
pub struct Prompts {
    pub turns: Turns,
    /// The prompt that is being got ready.
    delivery: Option<(Arc<Prompt>, Step)>,
    /// The latest turn's prompt, until the model has begun to answer. After that, the same prompt
    /// would repeat the work.
    pub unanswered: Option<Prompt>,
    serial: u64,
}

enum Step {
    /// The editor saves, or the prompt is composed.
    Task(AbortHandle),
    /// With the prompt, if it is composed already.
    Launching(Option<Composed>),
}

/// Each names its prompt.
pub enum Done {
    Saved(String, Role),
    Composed(String, Result<Option<Composed>, Fault>),
}

impl Prompts {
    pub fn make(&mut self, text: String, images: Vec<Image>) -> Result<Prompt, Fault> {
        self.serial += 1;
        Prompt::new(format!("p{}", self.serial), text, images)
    }

    pub fn enqueue(&mut self, prompt: Prompt, steer: bool, child: &Child) -> Result<(), Fault> {
        if self.turns.waiting().count() >= MAX_QUEUE {
            let message = "100 prompts are waiting already.";
            return Err(Fault::new(ErrorCode::TooLarge, message));
        }
        // `claude` would pass a slash command to a running turn as text. A path begins like one.
        let is_known = |(name, _)| child.ready().is_none_or(|run| run.commands.contains(name));
        let is_command = prompt.command().is_some_and(is_known);
        self.turns.submit(prompt, steer && !is_command);
        Ok(())
    }

    pub fn ask_for_rerun(&mut self, child: &Child) -> Result<(), Fault> {
        let mut prompt = self.make(RERUN.to_owned(), Vec::new())?;
        prompt.is_retry = true;
        self.enqueue(prompt, false, child)
    }

    pub fn show(&mut self, prompt: Arc<Prompt>, joins: bool, turn: u64, view: &mut View) {
        if !joins {
            self.unanswered = Some(Prompt::clone(&prompt));
            view.state.can_retry = false;
        }
        view.show(Entry::Prompt(Prompted {
            images: prompt.images.len(),
            prompt,
            turn,
            steer: joins,
            uuid: None,
        }));
    }

    /// A prompt's hook proceeds, so it is for the model. A command that `claude` runs itself has none.
    pub fn admitted(&mut self, child: &Child, view: &View) {
        if let (Some(prompt), Some(run)) = (&mut self.unanswered, child.id())
            && let Some(shown) = view
                .transcript
                .prompts()
                .rfind(|it| it.prompt.id == prompt.id)
            && let Some(uuid) = shown.uuid.clone()
        {
            prompt.heard.get_or_insert(Heard { run, uuid });
        }
    }

    /// One that Retry would send need not go back to the composer.
    pub fn give_back(&self, prompt: &Prompt, was_shown: bool, view: &mut View) {
        if prompt::is_ours(&prompt.text) {
            return;
        }
        if !was_shown {
            view.inform(format!("Not sent: {}", prompt.text));
        }
        if !view.state.can_retry || self.unanswered.as_ref().is_none_or(|it| it.id != prompt.id) {
            view.tell(&returned(prompt));
        }
    }

    pub fn show_queue(&self, view: &mut View) {
        let shown = view.state.queue.iter().map(|it| (&it.id, it.held));
        if shown.eq((self.turns.waiting()).map(|(prompt, wait)| (&prompt.id, wait.is_held()))) {
            return;
        }
        let waiting = self.turns.waiting().map(|(prompt, wait)| QueuedPrompt {
            id: prompt.id.clone(),
            text: brief::shortened(&prompt.text, 16 << 10),
            images: prompt.images.len(),
            steer: wait == Wait::Steering,
            held: wait.is_held(),
        });
        view.state.queue = waiting.collect();
    }

    /// For a fault that ends the running turn.
    pub fn offer_retry(&self, view: &mut View) {
        view.state.can_retry |= self.turns.is_running() && !self.turns.is_stopped();
    }

    /// Where no turn has failed, it was `claude` that could not start.
    pub fn retry(&mut self, child: &mut Child, view: &mut View) -> Result<(), Fault> {
        if !view.state.can_retry {
            if self.turns.is_working() || child.launch.is_current() {
                return Err(Fault::invalid("There is nothing to try again."));
            }
            child.launch.want(false);
        // A prompt that was to steer the turn takes it up, so that no step is taken without it.
        } else if !self.turns.steer_again() {
            let go_on = self.make(GO_ON.to_owned(), Vec::new())?;
            let prompt = Prompt {
                id: go_on.id.clone(),
                is_retry: true,
                ..self.unanswered.clone().unwrap_or(go_on)
            };
            self.enqueue(prompt, false, child)?;
        }
        view.state.can_retry = false;
        Ok(())
    }

    /// The editor is saved first. A prompt runs the project's hooks, so their trust is checked too: by
    /// a launch, or for one that steers and so keeps its child, as after a call.
    pub fn prepare(&mut self, prompt: Arc<Prompt>, role: Role, notes: Notes, handle: &Handle) {
        let id = prompt.id.clone();
        let task = handle.spawn(|handle| async move {
            handle.save(None).await;
            let look = handle
                .work(move |workspace| notes.look(workspace, None))
                .await;
            handle.post(secrets::Done::Looked(look.unwrap_or_default()));
            if role == Role::Steers {
                let root = handle.workspace.project.root.clone();
                handle.consult(Gate::AfterCall, ToolUse::at(root)).await;
            }
            Done::Saved(id, role)
        });
        self.delivery = Some((prompt, Step::Task(task)));
    }

    pub fn cancel_preparing(&mut self, child: &mut Child) {
        match self.delivery.take() {
            Some((_, Step::Task(task))) => task.abort(),
            Some((_, Step::Launching(_))) => child.launch.unwanted(),
            None => {}
        }
    }

    pub fn is_delivering(&self, id: &str) -> bool {
        (self.delivery.as_ref()).is_some_and(|(prompt, _)| prompt.id == id)
    }

    pub fn launch(&mut self, composed: Option<Composed>, child: &mut Child) {
        if let Some((_, step)) = &mut self.delivery {
            *step = Step::Launching(composed);
            child.launch.want(true);
        }
    }

    /// `Some` if a prompt has waited for the launch that has just ended, with its blocks if it has them.
    pub fn launched(&mut self) -> Option<Option<Composed>> {
        match &mut self.delivery {
            Some((_, Step::Launching(composed))) => Some(composed.take()),
            _ => None,
        }
    }

    pub fn compose(&mut self, basis: Basis, session: Option<String>, child: &Child) {
        let Some((prompt, step)) = &mut self.delivery else {
            return;
        };
        let is_known = |(name, _)| child.ready().is_some_and(|run| run.commands.contains(name));
        let to = Recipient {
            run: child.id().unwrap_or_default(),
            session,
            is_command: prompt.command().is_some_and(is_known),
            cwd: child.cwd().clone(),
        };
        let prompt = Prompt::clone(prompt);
        *step = Step::Task(basis.handle.clone().spawn(|_| async move {
            Done::Composed(prompt.id.clone(), compose(&basis, prompt, to).await)
        }));
    }

    /// Without its blocks or a child, the prompt goes back. True if it was written as a slash command.
    pub fn write(&mut self, composed: Option<Composed>, child: &mut Child) -> bool {
        let Some((prompt, _)) = self.delivery.take() else {
            return false;
        };
        let (composed, uuid) = (composed.filter(|_| child.ready().is_some()), wire::uuid());
        let written = composed.as_ref().map(|composed| Written {
            uuid: uuid.clone(),
            text: wire::text_of(&composed.blocks),
        });
        let (true, Some(composed)) = (self.turns.prepared(&prompt.id, written), composed) else {
            return false;
        };
        child.prompt(&uuid, composed.blocks, composed.is_command);
        composed.is_command
    }
}

/// A prompt for the composer.
pub fn returned(prompt: &Prompt) -> Event {
    Event::Returned {
        id: prompt.id.clone(),
        text: prompt.text.clone(),
        images: prompt.images.clone(),
    }
}

//! A `claude` that takes prompts in as the real one does, at moments that a seed chooses.

use std::collections::VecDeque;

use countersign_protocol::claude::Lifecycle;
use fastrand::Rng;

#[derive(Clone)]
pub struct Message {
    /// `None` for a background task's report.
    pub uuid: Option<String>,
    pub text: String,
}

pub enum Input {
    Prompt(Message),
    Cancel(String),
    Interrupt,
    HookAnswer { request: String, proceed: bool },
}

pub enum Output {
    Moved(String, Lifecycle),
    Hook { request: String, text: String },
    Init,
    Answer,
    Error,
    Result,
}

#[derive(Default)]
enum Activity {
    #[default]
    Idle,
    /// It waits for the hook of the messages that begin a turn.
    Beginning(String, Vec<Message>),
    Running,
    /// It waits for the hook of a message that joins the turn.
    Joining(String, Message),
}

#[derive(Default)]
pub struct Claude {
    pub input: VecDeque<Input>,
    pub output: VecDeque<Output>,
    /// What has gone to the model, with the request of the hook that let it through.
    pub heard: Vec<(String, Message)>,
    queue: VecDeque<Message>,
    activity: Activity,
    /// The uuids that complete with the turn.
    in_turn: Vec<String>,
}

impl Message {
    /// `claude` runs it itself, without a hook or the model.
    fn is_local(&self) -> bool {
        self.text.starts_with('/')
    }

    fn merges(&self) -> bool {
        self.uuid.is_some() && !self.is_local()
    }
}

impl Claude {
    pub fn is_quiet(&self) -> bool {
        matches!(self.activity, Activity::Idle)
            && self.queue.is_empty()
            && self.input.is_empty()
            && self.output.is_empty()
    }

    pub fn task_ended(&mut self, text: String) {
        self.queue.push_back(Message { uuid: None, text });
    }

    pub fn read(&mut self) {
        match self.input.pop_front() {
            Some(Input::Prompt(message)) => {
                self.tell(&message, Lifecycle::Other);
                self.queue.push_back(message);
            }
            Some(Input::Cancel(uuid)) => self.cancel(|queued| *queued == uuid),
            Some(Input::Interrupt) => {
                let activity = std::mem::take(&mut self.activity);
                if let Activity::Joining(_, message) = &activity {
                    self.queue.push_front(message.clone());
                }
                self.cancel(|_| true);
                if !matches!(activity, Activity::Idle) {
                    self.end_turn(Lifecycle::Cancelled);
                }
            }
            Some(Input::HookAnswer { request, proceed }) => self.hook_answered(request, proceed),
            None => {}
        }
    }

    /// `request` is for the hook that this step may fire.
    pub fn act(&mut self, rng: &mut Rng, request: String) {
        match self.activity {
            Activity::Idle => self.begin(request),
            Activity::Running => match rng.u8(..20) {
                0..7 => self.output.push_back(Output::Answer),
                7..15 => self.join(request),
                15 => {
                    self.output.push_back(Output::Error);
                    self.end_turn(Lifecycle::Completed);
                }
                _ => self.end_turn(Lifecycle::Completed),
            },
            Activity::Beginning(..) | Activity::Joining(..) => {}
        }
    }

    fn begin(&mut self, request: String) {
        let Some(first) = self.queue.pop_front() else {
            return;
        };
        let mut messages = vec![first.clone()];
        while let Some(next) = self
            .queue
            .pop_front_if(|next| first.merges() && next.merges())
        {
            messages.push(next);
        }
        for message in &messages {
            self.tell(message, Lifecycle::Started);
            self.in_turn.extend(message.uuid.clone());
        }
        if first.is_local() {
            return self.end_turn(Lifecycle::Completed);
        }
        let texts: Vec<_> = messages.iter().map(|each| each.text.as_str()).collect();
        self.output.push_back(Output::Hook {
            request: request.clone(),
            text: texts.join("\n\n"),
        });
        self.activity = Activity::Beginning(request, messages);
    }

    fn join(&mut self, request: String) {
        if let Some(message) = self.queue.pop_front_if(|next| !next.is_local()) {
            self.output.push_back(Output::Hook {
                request: request.clone(),
                text: message.text.clone(),
            });
            self.activity = Activity::Joining(request, message);
        }
    }

    fn hook_answered(&mut self, request: String, proceed: bool) {
        let messages = match &self.activity {
            Activity::Beginning(waiting, _) if *waiting == request && !proceed => {
                return self.end_turn(Lifecycle::Completed);
            }
            Activity::Beginning(waiting, messages) if *waiting == request => messages.clone(),
            Activity::Joining(waiting, message) if *waiting == request => {
                let message = message.clone();
                self.tell(&message, Lifecycle::Started);
                self.in_turn.extend(message.uuid.clone());
                vec![message]
            }
            _ => return,
        };
        self.activity = Activity::Running;
        if proceed {
            let heard = messages.into_iter().map(|each| (request.clone(), each));
            self.heard.extend(heard);
        }
    }

    fn end_turn(&mut self, end: Lifecycle) {
        self.activity = Activity::Idle;
        self.output.extend([Output::Init, Output::Result]);
        let ended = self.in_turn.drain(..).map(|uuid| Output::Moved(uuid, end));
        self.output.extend(ended);
    }

    fn cancel(&mut self, which: impl Fn(&String) -> bool) {
        for message in std::mem::take(&mut self.queue) {
            if message.uuid.as_ref().is_some_and(&which) {
                self.tell(&message, Lifecycle::Cancelled);
            } else {
                self.queue.push_back(message);
            }
        }
    }

    fn tell(&mut self, message: &Message, state: Lifecycle) {
        if let Some(uuid) = &message.uuid {
            self.output.push_back(Output::Moved(uuid.clone(), state));
        }
    }
}

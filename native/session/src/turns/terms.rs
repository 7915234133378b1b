//! What goes into the turn machine, and what comes out.

use std::sync::Arc;

use crate::prompt::Prompt;

/// How a prompt gets to the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It opens a turn, and is shown from the turn's start.
    Opens,
    /// It joins the running turn, and is shown once `claude` takes it in.
    Steers,
}

/// A prompt as it was written to `claude`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Written {
    /// New at each writing, since `claude` ignores one that it knows.
    pub uuid: String,
    /// All of its text blocks, which is what its hook will report.
    pub text: String,
}

/// Why a prompt is listed as waiting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// For the next step of the running turn.
    Steering,
    /// For a turn of its own.
    Queued,
    /// For the user, since a turn before it has failed.
    Held,
    /// It was to steer a turn that has failed, and so steers the next.
    HeldSteering,
}

impl Wait {
    pub fn is_held(self) -> bool {
        matches!(self, Self::Held | Self::HeldSteering)
    }
}

/// The model began to answer a prompt whose hook never fired.
#[derive(Debug, PartialEq, Eq)]
pub struct Unhooked;

#[derive(Debug)]
pub enum Action {
    /// Give the new turn its number. Answer with `Turns::opened`.
    Open,
    /// Add the prompt to the transcript. It `joins` a turn that the model has begun to answer.
    Show { prompt: Arc<Prompt>, joins: bool },
    /// Judge its mentions, and see to a child. Answer with `Turns::prepared`.
    Prepare(Arc<Prompt>, Role),
    /// Drop the work of the last `Prepare`.
    CancelPreparing,
    /// Ask `claude` to forget the prompt with this uuid. If that is too late, its hook is refused.
    Recall(String),
    /// `claude` has the prompt with this id in its conversation, under this uuid.
    Taken { id: String, uuid: String },
    /// Let a prompt's hook proceed. `unjudged` is its text if that is not the user's own.
    Admit {
        request: String,
        unjudged: Option<String>,
    },
    /// Block a prompt's hook.
    Refuse { request: String },
    /// The prompt will not reach the model. It may have been `shown` already.
    GiveBack { prompt: Arc<Prompt>, shown: bool },
    /// `claude` has not obeyed Stop in time.
    Unstoppable,
    /// The turn and its records are finished.
    End { stopped: bool },
}

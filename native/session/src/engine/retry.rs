//! Takes up a turn again that has failed.

use std::sync::Arc;

use super::Engine;
use crate::{prompt::Prompt, request::Fault};

const GO_ON: &str = "Go on from where the error stopped you.";

/// How far the latest turn has come.
#[derive(Default)]
pub enum Progress {
    /// Its prompt has no answer yet, so it is sent again.
    Asked(Arc<Prompt>),
    /// The model has begun, or `claude` began the turn itself. The same prompt would repeat the work.
    #[default]
    Begun,
}

impl Engine {
    /// For a fault that ends the running turn.
    pub(super) fn offer_retry(&mut self) {
        self.state.can_retry |= self.turns.is_running() && !self.turns.is_stopped();
    }

    /// Whether Retry would send this prompt, which then need not go back to the composer.
    pub(super) fn would_retry(&self, prompt: &Prompt) -> bool {
        self.state.can_retry
            && matches!(&self.progress, Progress::Asked(asked) if asked.id == prompt.id)
    }

    /// Where no turn has failed, it was `claude` that could not start.
    pub(super) fn retry(&mut self) -> Result<(), Fault> {
        if !self.state.can_retry {
            if self.turns.is_working() || self.run.as_ref().is_some_and(|run| !run.outdated) {
                return Err(Fault::invalid("There is nothing to try again."));
            }
            self.relaunch();
            return Ok(());
        }
        // A prompt that was to steer the turn takes it up, so that no step is taken without it.
        if !self.turns.steer_again() {
            let id = format!("p{}", self.next_id());
            let mut prompt = match &self.progress {
                Progress::Asked(prompt) => Prompt {
                    id,
                    ..Prompt::clone(prompt)
                },
                Progress::Begun => Prompt::new(id, GO_ON.to_owned(), Vec::new())?,
            };
            prompt.is_retry = true;
            self.enqueue(prompt, false)?;
        }
        self.state.can_retry = false;
        Ok(())
    }
}

//! The mode that a window starts in.

use countersign_protocol::{ErrorCode, Mode};

use super::{Engine, Message};
use crate::{backend::Backend, request::Fault};

const PREFERENCE: &str = "mode";

fn picked(backend: &Backend) -> Option<Mode> {
    let store = backend.store().ok()?;
    store.preference(&backend.project, PREFERENCE).ok()?
}

/// The mode last picked for the project, else the one of the user's settings.
fn remembered(backend: &Backend) -> Option<Mode> {
    // A project's own choice counts only under trust.
    drop(backend.trust_now(&[]));
    let policy = backend.policy.current();
    picked(backend)
        .map(|mode| policy.permitted(mode))
        .or(policy.default_mode)
}

fn save(backend: &Backend, mode: Mode) -> Result<(), Fault> {
    // A store that cannot be opened has been reported at the start.
    let Ok(store) = backend.store() else {
        return Ok(());
    };
    store
        .set_preference(&backend.project, PREFERENCE, &mode)
        .map_err(|error| Fault::new(ErrorCode::Store, format!("The mode was not saved: {error}")))
}

impl Engine {
    /// Before the first state is shown, and before there is a child to tell.
    pub(super) async fn recall_mode(&mut self) {
        if self.options.remember_mode
            && let Ok(Some(mode)) = self.handle.work(remembered).await
        {
            self.state.mode = mode;
            if mode != Mode::Plan {
                self.unplanned = mode;
            }
        }
    }

    pub(super) fn remember_mode(&mut self, mode: Mode) {
        self.work_in_order(move |backend| save(backend, mode), Message::Finished);
    }

    /// An approved plan ends the planning that the user picked, for the next window too.
    pub(super) fn leave_plan(&mut self) {
        let mode = self.unplanned;
        self.state.mode = mode;
        let replace = move |backend: &Backend| match picked(backend) {
            Some(Mode::Plan) => save(backend, mode),
            _ => Ok(()),
        };
        self.work_in_order(replace, Message::Finished);
    }
}

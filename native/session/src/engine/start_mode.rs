//! The mode that a window starts in.

use countersign_protocol::Mode;

use super::{Engine, Message};
use crate::backend::Backend;

const PREFERENCE: &str = "mode";

/// The mode last picked for the project, else the one of the user's settings.
fn remembered(backend: &Backend) -> Option<Mode> {
    // A project's own choice counts only under trust.
    drop(backend.trust_now(&[]));
    let policy = backend.policy.current();
    let store = backend.store().ok();
    let picked = store.and_then(|store| store.preference(&backend.project, PREFERENCE).ok()?);
    picked
        .map(|mode| policy.permitted(mode))
        .or(policy.default_mode)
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
        let save = move |backend: &Backend| {
            // A store that cannot be opened has been reported at the start.
            if let Ok(store) = backend.store()
                && let Err(error) = store.set_preference(&backend.project, PREFERENCE, &mode)
            {
                tracing::warn!(%error, "the mode was not saved");
            }
            Ok(())
        };
        self.work_in_order(save, Message::Finished);
    }
}

//! Has the model's text rendered, off the loop.

use std::time::Duration;

use super::{Engine, Message, now};
use crate::{request::Fault, speech::Rendered};

/// Streaming text is rendered at most this often.
const FRAME: Duration = Duration::from_millis(25);

impl Engine {
    /// The end of a block is rendered at once, since all that follows waits for it.
    pub(super) fn render(&mut self) {
        if !self.speech.has_batch() {
            self.next_frame = None;
            return;
        }
        let due = *self.next_frame.get_or_insert_with(|| now() + FRAME);
        if due > now() && !self.speech.is_finishing() {
            return;
        }
        self.next_frame = None;
        let batch = self.speech.take_batch();
        self.spawn(|handle| async move {
            Message::Rendered(handle.work(|backend| batch.render(&backend.links)).await)
        });
    }

    pub(super) fn on_rendered(&mut self, rendered: Result<Rendered, Fault>) {
        match rendered {
            Ok(rendered) => self.speech.show(rendered, &mut self.viewer),
            Err(fault) => {
                self.speech.forget();
                self.report(fault);
            }
        }
    }
}

//! Tells the user what has gone wrong with the child, its sign-in or its calls.

use countersign_protocol::{ErrorCode, Event, NoticeCode};

use super::Engine;
use crate::{brief, child::environment, request::Fault, runaway::Alarm, viewer::notice};

impl Engine {
    pub(super) fn bypassed(&mut self, deed: &str) {
        let message = format!(
            "claude {deed} without calling Countersign's hooks, so it was stopped. Look for `--bare` or \
             CLAUDE_CODE_SIMPLE in a wrapper script or in managed settings, and run `countersign doctor`."
        );
        self.halt(Fault::new(ErrorCode::HooksBypassed, message));
    }

    pub(super) fn count_result(&mut self, failed: bool) {
        match self.runaway.resulted(failed) {
            Some(Alarm::Warn(count)) => {
                self.viewer.show(&notice(
                    NoticeCode::Failures,
                    format!("{count} calls in a row have failed."),
                ));
            }
            Some(Alarm::Interrupt(count)) => {
                let message =
                    format!("{count} calls in a row have failed, so the turn was stopped.");
                self.viewer.show(&notice(NoticeCode::Failures, message));
                self.interrupt();
            }
            None => {}
        }
    }

    /// Once a turn, and not for the error that Stop itself causes.
    pub(super) fn model_failed(&mut self, cause: &str) {
        self.offer_retry();
        if self.turns.failed() {
            self.report(Fault::new(
                ErrorCode::ModelFailed,
                brief::shortened(cause, 4000),
            ));
        }
    }

    pub(super) fn signed_out(&mut self, cause: &str) {
        self.offer_retry();
        if self.turns.is_running() && !self.turns.failed() {
            return;
        }
        let withheld = self.run.as_mut().map_or_else(Vec::new, |run| {
            // Only a new child sees a sign-in that was made elsewhere.
            run.outdated = true;
            environment::for_sign_in(&run.withheld)
        });
        let cause = brief::shortened(cause.trim_end_matches('.'), 500);
        let message = format!(
            "claude could not sign in ({cause}). {}",
            environment::sign_in_advice(&withheld)
        );
        self.viewer.show(&Event::Error {
            code: ErrorCode::SignedOut,
            message,
            withheld,
        });
    }
}

//! Starts `claude`'s own sign-in. The token goes from the service to `claude`, and a pasted code is passed on unkept.

use countersign_protocol::{Event, SignIn};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;

use super::{
    Engine, Message,
    control::{Response, Unanswered},
};
use crate::request::Fault;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Addresses {
    automatic_url: String,
    manual_url: String,
}

/// Each has the number of its attempt: `claude` gives an attempt up when another begins.
pub enum Done {
    Begun(u64, Response<Addresses>),
    Ended(u64, Response<IgnoredAny>),
}

impl Engine {
    pub(super) fn sign_in(&mut self, console: bool) {
        let attempt = self.next_id();
        self.signing_in = Some(attempt);
        let request = json!({ "subtype": "claude_authenticate", "loginWithClaudeAi": !console });
        self.control_until(None, request, move |response| {
            Message::SignIn(Done::Begun(attempt, response))
        });
    }

    pub(super) fn pass_code(&mut self, pasted: &str) -> Result<(), Fault> {
        let attempt = self
            .signing_in
            .ok_or_else(|| Fault::invalid("No sign-in is under way."))?;
        let Some((code, state)) = pasted.trim().split_once('#') else {
            return Err(Fault::invalid(
                "That is only a part of the code. The whole has a # in it.",
            ));
        };
        let request = json!({ "subtype": "claude_oauth_callback", "authorizationCode": code, "state": state });
        self.control_until(None, request, move |response| {
            Message::SignIn(Done::Ended(attempt, response))
        });
        Ok(())
    }

    pub(super) fn on_sign_in(&mut self, done: Done) {
        let (Done::Begun(attempt, _) | Done::Ended(attempt, _)) = done;
        if self.signing_in != Some(attempt) {
            return;
        }
        let progress = match done {
            Done::Begun(_, Ok(addresses)) => {
                let request = json!({ "subtype": "claude_oauth_wait_for_completion" });
                self.control_until(None, request, move |response| {
                    Message::SignIn(Done::Ended(attempt, response))
                });
                SignIn::Waiting {
                    url: addresses.automatic_url,
                    code_url: addresses.manual_url,
                }
            }
            Done::Ended(_, Ok(_)) => {
                self.signed_in();
                SignIn::Done
            }
            Done::Begun(_, Err(unanswered)) | Done::Ended(_, Err(unanswered)) => {
                self.signing_in = None;
                let cause = match unanswered {
                    Unanswered::Refused(fault) => fault.message,
                    Unanswered::ChildGone => {
                        "claude is not running, or was started again.".to_owned()
                    }
                };
                SignIn::Failed { cause }
            }
        };
        self.viewer.tell(&Event::SignIn { progress });
    }

    /// A new child reports the account, with its models.
    fn signed_in(&mut self) {
        self.signing_in = None;
        self.inform("claude is signed in.");
        if let Some(run) = &mut self.run {
            run.outdated = true;
        }
        if !self.turns.is_working() {
            self.relaunch();
        }
    }
}

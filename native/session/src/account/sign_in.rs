//! Starts `claude`'s own sign-in. The token goes from the service to `claude`, and a pasted code is passed on unkept.

use countersign_protocol::{ErrorCode, Event, SignIn};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;

use crate::{
    brief,
    child::{Child, Response, environment},
    request::Fault,
    view::View,
};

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

#[derive(Default)]
pub struct SigningIn {
    attempt: u64,
    is_under_way: bool,
}

impl SigningIn {
    pub fn begin(&mut self, console: bool, child: &mut Child) {
        let attempt = self.attempt + 1;
        (self.attempt, self.is_under_way) = (attempt, true);
        let request = json!({ "subtype": "claude_authenticate", "loginWithClaudeAi": !console });
        child.ask_patiently(request, move |response| Done::Begun(attempt, response));
    }

    pub fn pass_code(&self, pasted: &str, child: &mut Child) -> Result<(), Fault> {
        if !self.is_under_way {
            return Err(Fault::invalid("No sign-in is under way."));
        }
        let part = || Fault::invalid("That is only a part of the code. The whole has a # in it.");
        let (attempt, (code, state)) = (
            self.attempt,
            pasted.trim().split_once('#').ok_or_else(part)?,
        );
        let request = json!({ "subtype": "claude_oauth_callback", "authorizationCode": code, "state": state });
        child.ask_patiently(request, move |response| Done::Ended(attempt, response));
        Ok(())
    }

    /// True once `claude` is signed in. Only a new child reports the account, with its models.
    pub fn on_done(&mut self, done: Done, child: &mut Child, view: &mut View) -> bool {
        let (Done::Begun(attempt, _) | Done::Ended(attempt, _)) = done;
        if !self.is_under_way || self.attempt != attempt {
            return false;
        }
        self.is_under_way = matches!(done, Done::Begun(_, Ok(_)));
        let progress = match done {
            Done::Begun(_, Ok(addresses)) => {
                let request = json!({ "subtype": "claude_oauth_wait_for_completion" });
                child.ask_patiently(request, move |response| Done::Ended(attempt, response));
                let (url, code_url) = (addresses.automatic_url, addresses.manual_url);
                SignIn::Waiting { url, code_url }
            }
            Done::Ended(_, Ok(_)) => {
                view.inform("Claude Code is signed in.");
                child.launch.outdate();
                SignIn::Done
            }
            Done::Begun(_, Err(unanswered)) | Done::Ended(_, Err(unanswered)) => SignIn::Failed {
                cause: unanswered
                    .or("Claude Code is not running, or was started again.")
                    .message,
            },
        };
        let is_done = progress == SignIn::Done;
        view.tell(&Event::SignIn { progress });
        is_done
    }
}

pub fn signed_out(cause: &str, child: &mut Child, view: &mut View) {
    // Only a new child sees a sign-in that was made elsewhere.
    child.launch.outdate();
    let withheld = environment::for_sign_in(&child.servers.withheld);
    let cause = brief::shortened(cause.trim_end_matches('.'), 500);
    let advice = environment::sign_in_advice(&withheld);
    view.show(Event::Error {
        code: ErrorCode::SignedOut,
        message: format!("Claude Code could not sign in ({cause}). {advice}"),
        withheld,
    });
}

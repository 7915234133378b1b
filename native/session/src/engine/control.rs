//! Our requests to `claude`. Each gets exactly one [`Response`], in its place among the child's frames.

use std::{collections::HashMap, time::Instant};

use countersign_protocol::{ErrorCode, Undocumented, claude::ControlResponse};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Engine, Message, WATCHDOG, now};
use crate::{request::Fault, wire};

pub type Response<T> = Result<T, Unanswered>;

#[derive(Debug)]
pub enum Unanswered {
    /// `claude` answered with an error, or with something of another shape.
    Refused(Fault),
    /// There is no child, or it ended first, which is reported where that happens.
    ChildGone,
}

struct Pending {
    subtype: String,
    deadline: Option<Instant>,
    /// Types the response, and names the message that carries it.
    into_message: Box<dyn FnOnce(Response<Value>) -> Message>,
}

/// The requests that one child has not answered yet.
#[derive(Default)]
pub struct Requests(HashMap<String, Pending>);

impl Requests {
    pub fn has(&self, subtype: &str) -> bool {
        self.0.values().any(|pending| pending.subtype == subtype)
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.0.values().filter_map(|pending| pending.deadline).min()
    }

    /// The messages that say so, for a child that ends.
    pub fn unanswered(self) -> impl Iterator<Item = Message> {
        self.0
            .into_values()
            .map(|pending| (pending.into_message)(Err(Unanswered::ChildGone)))
    }
}

fn refusal(subtype: &str, cause: impl std::fmt::Display) -> Unanswered {
    Unanswered::Refused(Fault::invalid(format!(
        "claude refused `{subtype}`: {cause}"
    )))
}

/// The feature that is gone, if `claude` has refused a request as one that it does not know.
fn unsupported(subtype: &str, cause: &str) -> Option<Undocumented> {
    match subtype {
        _ if !cause.starts_with("Unsupported control request") => None,
        "claude_authenticate" | "claude_oauth_wait_for_completion" | "claude_oauth_callback" => {
            Some(Undocumented::SignIn)
        }
        "mcp_authenticate" => Some(Undocumented::ServerSignIn),
        _ => None,
    }
}

impl Engine {
    /// Sends a control request, whose response comes back as the message that `done` makes of it.
    /// A child that does not answer in time is ended.
    pub(super) fn control<T: DeserializeOwned>(
        &mut self,
        body: Value,
        done: impl FnOnce(Response<T>) -> Message + 'static,
    ) {
        self.control_until(Some(now() + WATCHDOG), body, done);
    }

    /// As [`Self::control`]. Without a deadline, the response may take as long as a person does.
    pub(super) fn control_until<T: DeserializeOwned>(
        &mut self,
        deadline: Option<Instant>,
        body: Value,
        done: impl FnOnce(Response<T>) -> Message + 'static,
    ) {
        let id = self.next_id().to_string();
        let Some(run) = &mut self.run else {
            return self.handle.post(done(Err(Unanswered::ChildGone)));
        };
        let subtype = body.get("subtype").and_then(Value::as_str);
        let subtype = subtype.unwrap_or_default().to_owned();
        let name = subtype.clone();
        let typed =
            move |value| serde_json::from_value(value).map_err(|cause| refusal(&name, cause));
        let pending = Pending {
            subtype,
            deadline,
            into_message: Box::new(move |response| done(response.and_then(typed))),
        };
        run.child.send(wire::request(&id, body));
        run.requests.0.insert(id, pending);
    }

    /// The response's content. A refusal is reported.
    pub(super) fn accepted<T>(&mut self, response: Response<T>) -> Option<T> {
        match response {
            Ok(content) => return Some(content),
            Err(Unanswered::Refused(fault)) => self.report(fault),
            Err(Unanswered::ChildGone) => {}
        }
        None
    }

    pub(super) fn on_control_response(&mut self, response: ControlResponse) {
        let requests = self.run.as_mut().map(|run| &mut run.requests.0);
        let Some(pending) = requests.and_then(|all| all.remove(&response.request_id)) else {
            return;
        };
        let response = match response.error {
            None => Ok(response.response),
            Some(cause) => {
                if let Some(feature) = unsupported(&pending.subtype, &cause)
                    && !self.state.unsupported.contains(&feature)
                {
                    self.state.unsupported.push(feature);
                }
                Err(refusal(&pending.subtype, cause))
            }
        };
        self.on_message((pending.into_message)(response));
    }

    /// Answers a request of the child.
    pub(super) fn respond(&mut self, request: &str, body: Value) {
        if let Some(run) = &mut self.run {
            run.responses.push(wire::response(request, body));
        }
        self.send_responses();
    }

    /// They wait behind a prompt that steers, or `claude` would take its next step without it.
    pub(super) fn send_responses(&mut self) {
        if let Some(run) = self.run.as_mut().filter(|_| !self.turns.is_steering()) {
            for response in run.responses.drain(..) {
                run.child.send(response);
            }
        }
    }

    pub(super) fn check_requests(&mut self) {
        let is_late = |pending: &&Pending| pending.deadline.is_some_and(|due| due <= now());
        let mut pending = self.run.iter().flat_map(|run| run.requests.0.values());
        if let Some(Pending { subtype, .. }) = pending.find(is_late) {
            let message =
                format!("claude did not answer `{subtype}` within 30 s, so it was stopped.");
            self.halt(Fault::new(ErrorCode::Timeout, message));
        }
    }
}

//! Our requests to `claude`. Each gets exactly one [`Response`], in its place among the child's frames.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use countersign_protocol::{ErrorCode, Undocumented, claude::ControlResponse};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Child;
use crate::{engine::Message, jobs::Handle, request::Fault, view::View, wire};

const WATCHDOG: Duration = Duration::from_secs(30);

pub type Response<T> = Result<T, Unanswered>;

#[derive(Debug)]
pub enum Unanswered {
    /// `claude` answered with an error, or with something of another shape.
    Refused(Fault),
    /// There is no child, or it ended first, which is reported where that happens.
    ChildGone,
}

impl Unanswered {
    /// The refusal, or else a fault with these words.
    pub fn or(self, gone: &str) -> Fault {
        match self {
            Self::Refused(fault) => fault,
            Self::ChildGone => Fault::invalid(gone),
        }
    }
}

pub struct Pending {
    subtype: String,
    deadline: Option<Instant>,
    /// Types the response, and names the message that carries it.
    into_message: Box<dyn FnOnce(Response<Value>) -> Message>,
}

/// The requests that one child has not answered yet.
#[derive(Default)]
pub struct Requests(HashMap<String, Pending>);

impl Requests {
    pub fn deadline(&self) -> Option<Instant> {
        self.0.values().filter_map(|pending| pending.deadline).min()
    }

    /// For a child that ends.
    pub fn abandon(self, handle: &Handle) {
        for pending in self.0.into_values() {
            handle.post((pending.into_message)(Err(Unanswered::ChildGone)));
        }
    }
}

fn refusal(subtype: &str, cause: impl std::fmt::Display) -> Unanswered {
    Unanswered::Refused(Fault::invalid(format!(
        "Claude Code refused `{subtype}`: {cause}"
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

/// The response's content. A refusal is reported.
pub fn accepted<T>(response: Response<T>, view: &mut View) -> Option<T> {
    match response {
        Ok(content) => return Some(content),
        Err(Unanswered::Refused(fault)) => view.report(fault),
        Err(Unanswered::ChildGone) => {}
    }
    None
}

impl Child {
    /// Sends a control request, whose response comes back as the message that `done` makes of it.
    /// A child that does not answer in time is ended.
    pub fn ask<T: DeserializeOwned, M: Into<Message>>(
        &mut self,
        body: Value,
        done: impl FnOnce(Response<T>) -> M + 'static,
    ) {
        if let Some(pending) = self.ask_patiently(body, done) {
            pending.deadline = Some(Instant::now() + WATCHDOG);
        }
    }

    /// As [`Self::ask`], for a response that may take as long as a person does.
    pub fn ask_patiently<T: DeserializeOwned, M: Into<Message>>(
        &mut self,
        body: Value,
        done: impl FnOnce(Response<T>) -> M + 'static,
    ) -> Option<&mut Pending> {
        let Some(run) = &mut self.run else {
            self.handle.post(done(Err(Unanswered::ChildGone)));
            return None;
        };
        self.serial += 1;
        let subtype = body.get("subtype").and_then(Value::as_str);
        let subtype = subtype.unwrap_or_default().to_owned();
        let (id, name) = (self.serial.to_string(), subtype.clone());
        let typed = move |it| serde_json::from_value(it).map_err(|cause| refusal(&name, cause));
        run.process.send(wire::request(&id, body));
        Some(run.requests.0.entry(id).or_insert(Pending {
            subtype,
            deadline: None,
            into_message: Box::new(move |response| done(response.and_then(typed)).into()),
        }))
    }

    pub fn is_asked(&self, subtype: &str) -> bool {
        let mut pending = self.run.iter().flat_map(|run| run.requests.0.values());
        pending.any(|pending| pending.subtype == subtype)
    }

    pub fn responded(&mut self, response: ControlResponse, view: &mut View) -> Option<Message> {
        let pending = self.run.as_mut()?.requests.0.remove(&response.request_id)?;
        let response = response.error.map_or(Ok(response.response), |cause| {
            let known = &mut view.state.unsupported;
            let feature = unsupported(&pending.subtype, &cause).filter(|it| !known.contains(it));
            known.extend(feature);
            Err(refusal(&pending.subtype, cause))
        });
        Some((pending.into_message)(response))
    }

    /// The fault, if it has left a request unanswered for too long.
    pub fn overdue(&self, now: Instant) -> Option<Fault> {
        let mut pending = self.run.as_ref()?.requests.0.values();
        let late = pending.find(|pending| pending.deadline.is_some_and(|due| due <= now))?;
        let subtype = &late.subtype;
        let message =
            format!("Claude Code did not answer `{subtype}` within 30 s, so it was stopped.");
        Some(Fault::new(ErrorCode::Timeout, message))
    }
}

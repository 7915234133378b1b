//! Keeps the conversation within the policy, and tells the host where the settings and their trust stand.

use std::{collections::BTreeSet, sync::Arc};

use countersign_guard::Policy;
use countersign_protocol::{ErrorCode, Event, Mode, NoticeCode, ProjectTrust};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::{Engine, Handle, Message, control::Response};
use crate::{
    backend::Backend,
    child::servers::{Lack, User},
    request::Fault,
    viewer::notice,
};

/// One notice names no more rules than this.
const MAX_NAMED: usize = 5;

pub enum Done {
    /// A file or the project's trust has changed.
    Changed,
    Looked(Result<(Arc<Policy>, Option<ProjectTrust>), Fault>),
    /// Asks the child for its managed settings.
    AskManaged(oneshot::Sender<Option<Value>>),
    Managed(Response<Settings>, oneshot::Sender<Option<Value>>),
    /// The user wants to see the trust card again.
    Reconsidered(Result<(), Fault>),
    Withdrawn(Result<(), Fault>),
}

/// The answer to `get_settings`.
#[derive(Deserialize)]
pub struct Settings {
    sources: Vec<Source>,
}

#[derive(Deserialize)]
struct Source {
    source: String,
    settings: Value,
}

impl Settings {
    fn managed(self) -> Value {
        let managed = self
            .sources
            .into_iter()
            .find(|it| it.source == "policySettings");
        managed.map_or_else(|| json!({}), |it| it.settings)
    }
}

/// What the user has been told, and is not told again.
#[derive(Default)]
pub struct Told {
    fault: Option<String>,
    warnings: Vec<String>,
    lacks: BTreeSet<Lack>,
}

/// Takes the managed settings from the child, which also knows those that are in no file.
pub async fn learn_managed(handle: &Handle) -> Result<(), Fault> {
    let asked = handle.ask(|answer| Message::Settings(Done::AskManaged(answer)));
    let managed = asked.await.flatten();
    let look = handle.work(move |backend| {
        if let Some(managed) = &managed {
            backend.policy.set_managed(managed);
        }
        backend.standing()
    });
    handle.post(Message::Settings(Done::Looked(Ok(look.await?))));
    Ok(())
}

impl Engine {
    pub(super) fn on_settings(&mut self, done: Done) {
        match done {
            Done::Changed => self.work_in_order(
                |backend| Ok(backend.standing()),
                |looked| Message::Settings(Done::Looked(looked)),
            ),
            Done::Looked(Ok((policy, trust))) => {
                self.state.trust = trust;
                self.follow_policy(&policy);
            }
            Done::AskManaged(answer) => {
                self.control(json!({ "subtype": "get_settings" }), |response| {
                    Message::Settings(Done::Managed(response, answer))
                });
            }
            // Without an answer, the managed files hold as they are.
            Done::Managed(response, answer) => {
                drop(answer.send(response.ok().map(Settings::managed)))
            }
            Done::Reconsidered(Ok(())) if self.unplanned == Mode::DontAsk => {
                self.inform("Trust takes a card, and the mode dontAsk shows none.");
            }
            Done::Reconsidered(Ok(())) if self.turns.is_working() => {
                self.inform(
                    "You will be asked about the project's agent settings at your next prompt.",
                );
            }
            Done::Reconsidered(Ok(())) => self.relaunch(),
            Done::Withdrawn(saved) => {
                if let Err(fault) = saved {
                    self.report(fault);
                }
                if self.turns.is_working() && !self.turns.is_preparing() {
                    return self.drop_settings();
                }
                self.inform("The conversation goes on without the project's agent settings.");
                self.relaunch();
            }
            Done::Looked(Err(fault)) | Done::Reconsidered(Err(fault)) => self.report(fault),
        }
    }

    /// Trust is only ever given on its card, so `true` brings that card up.
    pub(super) fn set_trust(&mut self, trusted: bool) {
        if trusted {
            let reconsider = |backend: &Backend| {
                backend.trust().reconsider();
                Ok(())
            };
            self.work_in_order(reconsider, |it| Message::Settings(Done::Reconsidered(it)));
        } else if self.state.trust.is_some() {
            self.work_in_order(Backend::withdraw_trust, |it| {
                Message::Settings(Done::Withdrawn(it))
            });
        }
    }

    /// Names what is wrong with a policy, and leaves a mode that it forbids.
    pub(super) fn follow_policy(&mut self, policy: &Policy) {
        if policy.broken != self.told.fault {
            self.told.fault.clone_from(&policy.broken);
            match &policy.broken {
                Some(fault) => self.report(Fault::new(
                    ErrorCode::Policy,
                    format!("{fault}. Every call asks until this is mended."),
                )),
                None => self.inform("The policy is sound again."),
            }
        }
        self.name_warnings(&policy.warnings);
        self.state.forbidden_modes = policy.forbidden.iter().map(|(mode, _)| *mode).collect();
        self.state.forbidden_modes.dedup();
        if let Some(cause) = policy.forbids(self.unplanned) {
            self.unplanned = Mode::Default;
            self.state.mode = policy.permitted(self.state.mode);
            let message = format!("{cause} The conversation goes on in the default mode.");
            self.viewer.show(&notice(NoticeCode::Settings, message));
        }
    }

    fn name_warnings(&mut self, warnings: &[String]) {
        let known = std::mem::replace(&mut self.told.warnings, warnings.to_vec());
        let mut lines: Vec<String> = warnings.to_vec();
        lines.retain(|warning| !known.contains(warning));
        if lines.len() > MAX_NAMED {
            let more = lines.split_off(MAX_NAMED).len();
            lines.push(format!("{more} more are listed under “Rules and trust”."));
        }
        if !lines.is_empty() {
            self.viewer
                .show(&notice(NoticeCode::Settings, lines.join("\n")));
        }
    }

    pub(super) fn name_lacks(&mut self, lacks: Vec<Lack>) {
        for lack in lacks {
            if !self.told.lacks.insert(lack.clone()) {
                continue;
            }
            let (code, user) = match lack.user {
                User::Server(name) => (NoticeCode::McpFailed, format!("The MCP server {name}")),
                User::Helper(key) => (NoticeCode::Settings, format!("The command in `{key}`")),
            };
            let names = lack.variables.join(" and ");
            self.viewer.show(&Event::Notice {
                code,
                message: format!("{user} uses {names}, which Countersign withholds from claude."),
                withheld: lack.variables,
            });
        }
    }
}

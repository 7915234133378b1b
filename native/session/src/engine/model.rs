//! The model, its effort and its context. `claude` is asked, since a slash command or a fallback changes them too.

use std::time::{Duration, Instant};

use countersign_protocol::{Choice, Context, claude::Model};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;

use super::{
    Engine, Message,
    control::{Response, Unanswered},
    now,
};
use crate::request::Fault;

/// The name under which `claude` offers the account's own model.
pub const DEFAULT_MODEL: &str = "default";
/// Counting costs `claude` about 60 ms.
const RECOUNT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Models {
    known: Vec<Model>,
    /// What the next child starts with. Without it, the user's settings decide.
    pub chosen: Option<String>,
    chosen_effort: Option<String>,
    /// The last reading, unless we have changed something since.
    applied: Option<Applied>,
    /// When a running turn's context is next counted.
    recount: Option<Instant>,
}

#[derive(Deserialize)]
pub struct Settings {
    applied: Applied,
}

#[derive(Clone, Deserialize)]
struct Applied {
    model: String,
    effort: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Counted {
    total_tokens: u64,
    max_tokens: u64,
}

pub enum Done {
    /// With the state's model and the chosen one as they were before.
    ModelSet(String, Option<String>, Response<IgnoredAny>),
    EffortSet(Response<IgnoredAny>),
    Read(Response<Settings>),
    Counted(Response<Counted>),
}

impl Engine {
    /// For a child that has just started.
    pub(super) fn offer_models(&mut self, models: Vec<Model>) {
        let choice = |model: &Model| Choice {
            value: model.value.clone(),
            label: model.display_name.clone(),
            description: model.description.clone(),
        };
        self.state.models = models.iter().map(choice).collect();
        (self.models.known, self.models.applied) = (models, None);
        if self.models.chosen_effort.is_some() {
            self.apply_effort();
        }
        self.read_model();
        // Before the first prompt there is nothing to count.
        if self.session.is_some() {
            self.count_context();
        }
    }

    pub(super) fn set_model(&mut self, model: String) {
        let request = json!({ "subtype": "set_model", "model": model });
        let chosen = self.models.chosen.replace(model.clone());
        let shown = std::mem::replace(&mut self.state.model, model);
        (self.state.model_in_use, self.models.applied) = (None, None);
        self.control(request, |response| {
            Message::Model(Done::ModelSet(shown, chosen, response))
        });
    }

    pub(super) fn set_effort(&mut self, effort: Option<String>) -> Result<(), Fault> {
        // `claude` would ignore it, and report success.
        if let Some(unknown) = effort
            .as_ref()
            .filter(|it| !self.state.efforts.contains(it))
        {
            let offered = self.state.efforts.join(", ");
            return Err(Fault::invalid(format!(
                "This model has no effort `{unknown}`. It has: {offered}."
            )));
        }
        self.state.effort.clone_from(&effort);
        (self.models.chosen_effort, self.models.applied) = (effort, None);
        self.apply_effort();
        Ok(())
    }

    fn apply_effort(&mut self) {
        let settings = json!({ "effortLevel": self.models.chosen_effort });
        let request = json!({ "subtype": "apply_flag_settings", "settings": settings });
        self.control(request, |response| {
            Message::Model(Done::EffortSet(response))
        });
    }

    pub(super) fn read_model(&mut self) {
        let request = json!({ "subtype": "get_settings" });
        self.control_until(None, request, |response| {
            Message::Model(Done::Read(response))
        });
    }

    pub(super) fn count_context(&mut self) {
        self.models.recount = None;
        let request = json!({ "subtype": "get_context_usage", "detail": "summary" });
        self.control_until(None, request, |response| {
            Message::Model(Done::Counted(response))
        });
    }

    /// Keeps the meter moving in a long turn.
    pub(super) fn count_context_at_times(&mut self) {
        if *self.models.recount.get_or_insert(now() + RECOUNT) <= now() {
            self.count_context();
        }
    }

    pub(super) fn on_model(&mut self, done: Done) {
        match done {
            Done::ModelSet(shown, chosen, response) => {
                // Without a child, the next one starts with the choice.
                if matches!(response, Err(Unanswered::Refused(_))) {
                    (self.state.model, self.models.chosen) = (shown, chosen);
                }
                self.accepted(response);
                self.read_model();
                if self.state.context.is_some() {
                    self.count_context();
                }
            }
            Done::EffortSet(response) => {
                self.accepted(response);
                self.read_model();
            }
            Done::Read(Ok(Settings { applied })) => self.take_reading(applied),
            Done::Counted(Ok(counted)) if counted.max_tokens > 0 => {
                self.state.context = Some(Context {
                    used: counted.total_tokens,
                    max: counted.max_tokens,
                });
            }
            // A `claude` that cannot say is shown without these.
            Done::Read(Err(_)) | Done::Counted(_) => {}
        }
    }

    fn take_reading(&mut self, applied: Applied) {
        let mut requests = self.run.iter().map(|run| &run.requests);
        if requests.any(|open| open.has("set_model") || open.has("apply_flag_settings")) {
            return;
        }
        let Self { models, state, .. } = self;
        let fitting = models
            .known
            .iter()
            .filter(|model| model.resolved_model == applied.model);
        // Several names may stand for it. `default` may stand for another tomorrow.
        let known =
            fitting.min_by_key(|model| (model.value != state.model, model.value == DEFAULT_MODEL));
        state.model = known.map_or(&applied.model, |model| &model.value).clone();
        state.efforts = known.map_or_else(Vec::new, |model| model.supported_effort_levels.clone());
        state.model_in_use = Some(applied.model.clone());
        state.effort.clone_from(&applied.effort);
        match models.applied.replace(applied.clone()) {
            Some(earlier) if earlier.model != applied.model => {
                models.chosen = Some(state.model.clone())
            }
            Some(earlier) if earlier.effort != applied.effort => {
                models.chosen_effort = applied.effort
            }
            _ => {}
        }
    }
}

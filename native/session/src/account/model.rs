//! The model, its effort and its context. `claude` is asked, since a slash command or a fallback changes them too.

use std::time::{Duration, Instant};

use countersign_protocol::{Choice, Context, State, claude::Model};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;

use crate::{
    child::{Child, Response, Unanswered, accepted},
    request::Fault,
    view::View,
};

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
    /// How many changes of the effort `claude` has not confirmed.
    efforts_asked: usize,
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

pub fn read(child: &mut Child) {
    child.ask_patiently(json!({ "subtype": "get_settings" }), Done::Read);
}

impl Models {
    /// For a child that has just started.
    pub fn offer(&mut self, models: Vec<Model>, child: &mut Child, state: &mut State) {
        let choice = |model: &Model| Choice {
            value: model.value.clone(),
            label: model.display_name.clone(),
            description: model.description.clone(),
        };
        state.models = models.iter().map(choice).collect();
        (self.known, self.applied) = (models, None);
        if self.chosen_effort.is_some() {
            self.apply_effort(child);
        }
        read(child);
    }

    pub fn set_model(&mut self, model: String, child: &mut Child, state: &mut State) {
        let request = json!({ "subtype": "set_model", "model": model });
        let chosen = self.chosen.replace(model.clone());
        let shown = std::mem::replace(&mut state.model, model);
        (state.model_in_use, self.applied) = (None, None);
        child.ask(request, |response| Done::ModelSet(shown, chosen, response));
    }

    pub fn set_effort(
        &mut self,
        effort: Option<String>,
        child: &mut Child,
        state: &mut State,
    ) -> Result<(), Fault> {
        // `claude` would ignore it, and report success.
        if let Some(unknown) = effort.as_ref().filter(|it| !state.efforts.contains(it)) {
            let offered = state.efforts.join(", ");
            let message = format!("This model has no effort `{unknown}`. It has: {offered}.");
            return Err(Fault::invalid(message));
        }
        state.effort.clone_from(&effort);
        (self.chosen_effort, self.applied) = (effort, None);
        self.apply_effort(child);
        Ok(())
    }

    fn apply_effort(&mut self, child: &mut Child) {
        self.efforts_asked += 1;
        let settings = json!({ "effortLevel": self.chosen_effort });
        let request = json!({ "subtype": "apply_flag_settings", "settings": settings });
        child.ask(request, Done::EffortSet);
    }

    pub fn count_context(&mut self, child: &mut Child) {
        self.recount = None;
        let request = json!({ "subtype": "get_context_usage", "detail": "summary" });
        child.ask_patiently(request, Done::Counted);
    }

    /// Keeps the meter moving in a long turn.
    pub fn count_context_at_times(&mut self, child: &mut Child) {
        let now = Instant::now();
        if *self.recount.get_or_insert(now + RECOUNT) <= now {
            self.count_context(child);
        }
    }

    pub fn on_done(&mut self, done: Done, child: &mut Child, view: &mut View) {
        match done {
            Done::ModelSet(shown, chosen, response) => {
                // Without a child, the next one starts with the choice.
                if matches!(response, Err(Unanswered::Refused(_))) {
                    (view.state.model, self.chosen) = (shown, chosen);
                }
                accepted(response, view);
                read(child);
                if view.state.context.is_some() {
                    self.count_context(child);
                }
            }
            Done::EffortSet(response) => {
                self.efforts_asked -= 1;
                accepted(response, view);
                read(child);
            }
            Done::Read(_) if child.is_asked("set_model") => {}
            Done::Read(_) if self.efforts_asked > 0 => {}
            Done::Read(Ok(Settings { applied })) => self.take_reading(applied, &mut view.state),
            Done::Counted(Ok(counted)) if counted.max_tokens > 0 => {
                let (used, max) = (counted.total_tokens, counted.max_tokens);
                view.state.context = Some(Context { used, max });
            }
            // A `claude` that cannot say is shown without these.
            Done::Read(Err(_)) | Done::Counted(_) => {}
        }
    }

    fn take_reading(&mut self, applied: Applied, state: &mut State) {
        let fitting = self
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
        match self.applied.replace(applied.clone()) {
            Some(earlier) if earlier.model != applied.model => {
                self.chosen = Some(state.model.clone())
            }
            Some(earlier) if earlier.effort != applied.effort => {
                self.chosen_effort = applied.effort
            }
            _ => {}
        }
    }
}

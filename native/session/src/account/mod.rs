//! Keeps the state true to what `claude` reports of its account: models, sign-in, limits and commands.

mod model;
mod sign_in;

use std::time::Duration;

use countersign_protocol::{
    Choice, Limit, LimitStanding, Retrying, Usage,
    claude::{ApiRetry, Frame, Initialized, RateLimit, SlashCommand, System, TurnResult},
};
pub use model::{DEFAULT_MODEL, Done as ModelDone, Models};
pub use sign_in::{Done as SignInDone, SigningIn, signed_out};

use crate::{brief, child::Child, transcript::outcome::clock_time, view::View};

/// Commands for `claude`'s own use, or for its terminal.
const HIDDEN: [&str; 5] = [
    "auto-mode-setup",
    "color",
    "focus",
    "heapdump",
    "workflow-launch-exec",
];

#[derive(Default)]
pub struct Account {
    pub models: Models,
    pub signing_in: SigningIn,
}

impl Account {
    pub fn initialized(&mut self, answer: Initialized, child: &mut Child, view: &mut View) {
        view.state.unsupported.clear();
        view.state.subscription = answer.account.subscription_type;
        self.models.offer(answer.models, child, &mut view.state);
        set_commands(answer.commands, child, view);
    }

    pub fn observe(&mut self, frame: &Frame, child: &mut Child, view: &mut View) {
        let state = &mut view.state;
        match frame {
            Frame::RateLimitEvent { rate_limit_info } => set_limit(limit(rate_limit_info), view),
            Frame::System(System::Status { status }) => {
                state.compacting = status.as_deref() == Some("compacting");
            }
            Frame::System(System::ApiRetry(retry)) if !is_refused_key(retry) => {
                state.retrying = Some(retrying(retry));
            }
            Frame::System(System::ModelRefusalFallback(switch) | System::ModelFallback(switch)) => {
                let message = format!(
                    "{} answers in place of {}. {}",
                    switch.fallback_model, switch.original_model, switch.content
                );
                view.inform(brief::shortened(message.trim_end(), 1000));
                model::read(child);
            }
            Frame::StreamEvent { .. } | Frame::Assistant(_) => state.retrying = None,
            Frame::User(_) => self.models.count_context_at_times(child),
            Frame::Result(result) => {
                (state.retrying, state.compacting, state.usage) = (None, false, usage(result));
                model::read(child);
                self.models.count_context(child);
            }
            _ => {}
        }
    }
}

/// One retry may renew a token. More only keep the user waiting.
pub fn is_refused_key(retry: &ApiRetry) -> bool {
    retry.attempt >= 2 && retry.error_status == Some(401)
}

fn usage(result: &TurnResult) -> Usage {
    let models = result.model_usage.values();
    let read = (models.clone())
        .map(|it| it.input_tokens + it.cache_read_input_tokens + it.cache_creation_input_tokens);
    Usage {
        input_tokens: read.sum(),
        output_tokens: models.map(|used| used.output_tokens).sum(),
        cost_usd: result.total_cost_usd,
    }
}

fn retrying(retry: &ApiRetry) -> Retrying {
    let wait = Duration::try_from_secs_f64(retry.retry_delay_ms / 1000.0);
    Retrying {
        cause: match retry.error_status {
            None => "The model's service could not be reached.".to_owned(),
            Some(status) => format!("The model's service answered {status}."),
        },
        attempt: retry.attempt,
        attempts: retry.max_retries.max(retry.attempt),
        at: clock_time(wait.unwrap_or_default()),
    }
}

fn set_limit(limit: Option<Limit>, view: &mut View) {
    let is_overage = |limit: &&Limit| limit.standing == LimitStanding::Overage;
    if let Some(Limit { name, .. }) = limit.as_ref().filter(is_overage)
        && view.state.limit.as_ref().filter(is_overage).is_none()
    {
        view.inform(format!(
            "Your {name} is used up. Extra usage, which is paid for, starts here."
        ));
    }
    view.state.limit = limit;
}

pub fn set_commands(mut commands: Vec<SlashCommand>, child: &mut Child, view: &mut View) {
    if let Some(run) = &mut child.run {
        let names = (commands.iter()).flat_map(|it| it.aliases.iter().chain([&it.name]));
        run.commands = names.cloned().collect();
    }
    commands.retain(|command| !is_internal(command));
    let aliases = commands.iter().flat_map(|command| {
        (command.aliases.iter()).map(|alias| (alias.clone(), command.name.clone()))
    });
    view.state.aliases = aliases.collect();
    let choice = |it: SlashCommand| Choice {
        label: format!("/{}", it.name),
        value: it.name,
        description: brief::shortened(&it.menu_description.unwrap_or(it.description), 200),
    };
    view.state.commands = commands.into_iter().map(choice).collect();
}

fn is_internal(command: &SlashCommand) -> bool {
    command.builtin
        && (command.name.starts_with("__")
            || command.description.starts_with("(removed)")
            || HIDDEN.contains(&command.name.as_str()))
}

fn limit(report: &RateLimit) -> Option<Limit> {
    let standing = match report.status.as_str() {
        _ if report.is_using_overage => LimitStanding::Overage,
        "rejected" => LimitStanding::Reached,
        "allowed_warning" => LimitStanding::Near,
        _ => return None,
    };
    let name = match report.rate_limit_type.as_deref() {
        Some("five_hour") => "5-hour limit",
        Some(window) if window.starts_with("seven_day") => "weekly limit",
        _ => "usage limit",
    };
    Some(Limit {
        standing,
        name: name.to_owned(),
        percent: report.utilization.map(|part| (part * 100.0).round() as u32),
        resets: report.resets_at.map(|seconds| seconds as u64),
    })
}

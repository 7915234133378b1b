//! Keeps the state true to what `claude` reports in passing: limits, retries, compaction and its commands.

use std::time::Duration;

use countersign_protocol::{
    Choice, Limit, LimitStanding, NoticeCode, Retrying,
    claude::{ApiRetry, Frame, RateLimit, SlashCommand, System},
};

use super::Engine;
use crate::{brief, outcome::clock_time, viewer::notice};

/// Commands for `claude`'s own use, or for its terminal.
const HIDDEN: [&str; 5] = [
    "auto-mode-setup",
    "color",
    "focus",
    "heapdump",
    "workflow-launch-exec",
];

impl Engine {
    pub(super) fn observe(&mut self, frame: &Frame) {
        match frame {
            Frame::RateLimitEvent { rate_limit_info } => self.set_limit(rate_limit_info),
            Frame::System(System::Status { status }) => {
                self.state.compacting = status.as_deref() == Some("compacting");
            }
            Frame::System(System::SessionTitleChanged { title }) => self.set_title(title),
            Frame::System(System::ModelRefusalFallback(switch) | System::ModelFallback(switch)) => {
                let message = format!(
                    "{} answers in place of {}. {}",
                    switch.fallback_model, switch.original_model, switch.content
                );
                self.inform(brief::shortened(message.trim_end(), 1000));
                self.read_model();
            }
            Frame::StreamEvent { .. } | Frame::Assistant(_) => self.state.retrying = None,
            Frame::User(_) => self.count_context_at_times(),
            Frame::Result(_) => {
                self.end_waits();
                self.read_model();
                self.count_context();
            }
            _ => {}
        }
    }

    /// For the end of a turn, or of the child.
    pub(super) fn end_waits(&mut self) {
        (self.state.retrying, self.state.compacting) = (None, false);
        self.compacted = false;
    }

    pub(super) fn retrying(&mut self, retry: &ApiRetry) {
        let cause = match retry.error_status {
            None => "The model's service could not be reached.".to_owned(),
            Some(status) => format!("The model's service answered {status}."),
        };
        let wait = Duration::try_from_secs_f64(retry.retry_delay_ms / 1000.0).unwrap_or_default();
        let message = format!("{cause} Trying again in {} s.", wait.as_secs().max(1));
        let earlier = self.state.retrying.replace(Retrying {
            cause,
            attempt: retry.attempt,
            attempts: retry.max_retries.max(retry.attempt),
            at: clock_time(wait),
        });
        // For a host that does not draw the state's `retrying`.
        if earlier.is_none() {
            self.viewer.show_state(&self.state);
            self.viewer.tell(&notice(NoticeCode::Info, message));
        }
    }

    fn set_limit(&mut self, report: &RateLimit) {
        let limit = limit(report);
        let is_overage = |limit: &&Limit| limit.standing == LimitStanding::Overage;
        let was_paying = self.state.limit.as_ref().filter(is_overage).is_some();
        if let Some(Limit { name, .. }) = limit.as_ref().filter(is_overage)
            && !was_paying
        {
            self.inform(format!(
                "Your {name} is used up. Extra usage, which is paid for, starts here."
            ));
        }
        self.state.limit = limit;
    }

    pub(super) fn set_commands(&mut self, mut commands: Vec<SlashCommand>) {
        if let Some(run) = &mut self.run {
            let names = commands
                .iter()
                .flat_map(|command| command.aliases.iter().chain([&command.name]));
            run.commands = names.cloned().collect();
        }
        commands.retain(|command| !is_internal(command));
        let aliases = commands.iter().flat_map(|command| {
            let aliases = command.aliases.iter();
            aliases.map(|alias| (alias.clone(), command.name.clone()))
        });
        self.state.aliases = aliases.collect();
        let choice = |command: SlashCommand| Choice {
            label: format!("/{}", command.name),
            value: command.name,
            description: brief::shortened(
                &command.menu_description.unwrap_or(command.description),
                200,
            ),
        };
        self.state.commands = commands.into_iter().map(choice).collect();
    }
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

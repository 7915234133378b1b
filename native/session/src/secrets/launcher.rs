//! Has `claude` start its commands through the launcher, and takes that out where they cannot reach it.

use std::sync::Arc;

use countersign_guard::Plain;
use countersign_launcher::{Filter, NOT_RUN, OWN_PREFIX, PREFIX};
use countersign_protocol::{NoticeCode, Tool};
use serde_json::{Value, json};

use super::start_up;
use crate::{
    calls::{Command, PostHook},
    jobs::Workspace,
    view::{View, notice},
};

const LOST: &str = "Commands cannot reach Countersign's launcher here, so they now run without it. Secrets are still \
hidden in their results, but not in the output of background commands and monitors. Claude Code's own sandbox can be the cause.";
const RUN_AGAIN: &str = "That command did not run, for a fault of Countersign's that is now out of the way. Run it again, unchanged.";

#[derive(Default)]
pub struct Launcher {
    filter: Option<Filter>,
    program: String,
    /// The child, and the settings that it has been given.
    told: Option<(u64, Value)>,
    is_lost: bool,
}

impl Launcher {
    pub fn start(workspace: &Workspace, view: &mut View) -> Self {
        let filter = Filter::start(Arc::clone(&workspace.secrets), start_up::shortened);
        let filter = filter.inspect_err(|error| {
            view.show(notice(
                NoticeCode::OutputUnfiltered,
                format!("{LOST} ({error})"),
            ));
        });
        let supervisor = &workspace.options.supervisor;
        let program = std::path::absolute(supervisor).unwrap_or_else(|_| supervisor.clone());
        Self {
            filter: filter.ok(),
            program: program.display().to_string(),
            ..Self::default()
        }
    }

    /// The settings that this child lacks. `sandbox` is the argument of its launcher, while commands must pass that.
    ///
    /// The child gets them once it runs, so the MCP servers that it starts at once start as they always do.
    pub fn settings(
        &mut self,
        run: u64,
        sandbox: Option<String>,
        workspace: &Workspace,
    ) -> Option<Value> {
        let filter = self.filter.as_ref()?;
        let policy = workspace.policy.last();
        let own = policy
            .setting(&format!("/env/{PREFIX}"))
            .and_then(Value::as_str);
        let own = own
            .or(workspace.environment.get(PREFIX).map(String::as_str))
            .unwrap_or_default();
        let (name, address) = filter.variable();
        // These outrank the user's and the project's settings.
        let mut settings = match self.is_lost && sandbox.is_none() {
            true => json!({ "env": { PREFIX: own, name: "" } }),
            false => json!({ "env": { PREFIX: self.program, OWN_PREFIX: own, name: address } }),
        };
        // Ours cannot work inside claude's own sandbox.
        settings = crate::wire::with(
            settings,
            "sandbox",
            sandbox.as_ref().map(|_| json!({ "enabled": false })),
        );
        filter.hand_commands_to(sandbox);
        let told = Some((run, settings.clone()));
        (std::mem::replace(&mut self.told, told.clone()) != told).then_some(settings)
    }

    /// A skill's inline shell cannot carry the mark of a plain command, so the launcher gives it.
    pub fn announce(&self, command: &Command) {
        if let (Some(filter), None, Some(text)) =
            (&self.filter, &command.call.id, command.call.command())
        {
            filter.set_for(text, command.permit.plain.as_ref().map(Plain::variable));
        }
    }

    /// How many commands have reached the filter, while they are to.
    pub fn reached(&self) -> Option<u64> {
        self.filter
            .as_ref()
            .filter(|_| !self.is_lost)
            .map(Filter::reached)
    }

    /// Notices a command that has ended without reaching the filter. Gives the words for the model.
    pub fn ended(&mut self, hook: &PostHook, view: &mut View) -> Option<String> {
        // One in the background returns before its launcher has started.
        let has_ended =
            hook.call.tool == Tool::Bash && hook.response.get("backgroundTaskId").is_none();
        let before = hook.reached.filter(|_| has_ended)?;
        if view.state.sandbox || self.filter.as_ref()?.reached() > before {
            return None;
        }
        let first = hook
            .response
            .as_str()
            .and_then(|error| error.lines().next());
        let status = first.and_then(|line| line.strip_prefix("Exit code ")?.parse::<u8>().ok());
        // The shell's own are for a program that is missing, or cannot be run.
        let was_stopped = status.is_some_and(|status| [NOT_RUN, 126, 127].contains(&status));
        let went_past = before == 0 && (status.is_some() || hook.succeeded);
        if (was_stopped || went_past) && !std::mem::replace(&mut self.is_lost, true) {
            view.show(notice(NoticeCode::OutputUnfiltered, LOST));
        }
        was_stopped.then(|| RUN_AGAIN.to_owned())
    }
}

//! Puts the sandbox's stamp on each allowed command, and takes it off again when `claude` reports the
//! command. So nothing else in the core sees a stamp.

use std::collections::HashMap;

use countersign_guard::Placement;
use countersign_protocol::{Decided, Outcome};
use countersign_sandbox::ticket;
use serde_json::Value;

use crate::{
    backend::SHELLS,
    brief,
    broker::{Gate, Reply},
    engine::Engine,
    wire,
};

#[derive(Default)]
pub struct Stamps {
    /// The open requests about a command, each with its call's id and input.
    asked: HashMap<String, (Option<String>, Value)>,
    /// By call, until it has run.
    issued: HashMap<String, Issued>,
}

struct Issued {
    plain: Value,
    stamped: Value,
    placement: Placement,
}

fn text<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object.get(key)?.as_str()
}

impl Engine {
    /// Each request of the child comes this way.
    pub(in crate::engine) fn on_stamped_request(&mut self, id: String, mut request: Value) {
        self.unstamp(&id, &mut request);
        if let Some(request) = self.hold_for_report(&id, request) {
            self.on_control_request(id, request);
        }
    }

    fn unstamp(&mut self, id: &str, request: &mut Value) {
        let is_hook = text(request, "subtype") == Some("hook_callback");
        let (about, key) = match request.get_mut("input") {
            Some(hook) if is_hook => (hook, "tool_input"),
            _ => (request, "input"),
        };
        if !text(about, "tool_name").is_some_and(|tool| SHELLS.contains(&tool)) {
            return;
        }
        let call = text(about, "tool_use_id").map(str::to_owned);
        let has_run = text(about, "hook_event_name").is_some_and(|event| event.starts_with("Post"));
        let stamps = &mut self.sandboxing.stamps;
        let Some(input) = about.get_mut(key) else {
            return;
        };
        if let Some(issued) = call.as_ref().and_then(|call| stamps.issued.get(call)) {
            if *input == issued.stamped {
                *input = issued.plain.clone();
            } else if let Some(command) = text(input, "command").and_then(ticket::unstamped) {
                *input = wire::with(input.clone(), "command", Some(command.into()));
            }
        }
        if has_run {
            stamps.issued.remove(&call.unwrap_or_default());
        } else {
            stamps.asked.insert(id.to_owned(), (call, input.clone()));
        }
    }

    /// The reply with its stamp. Without one, a command that was judged as confined is refused.
    pub(in crate::engine) fn stamp(&mut self, request: &str, gate: Gate, reply: Reply) -> Reply {
        let Some((call, asked)) = self.sandboxing.stamps.asked.remove(request) else {
            return reply;
        };
        let stamped = match &reply {
            Reply::Allow(input) => {
                self.stamped(call.as_deref(), gate, input.as_ref().unwrap_or(&asked))
            }
            Reply::Deny(_) => Ok(None),
        };
        let reply = match stamped {
            Ok(None) => reply,
            Ok(stamped) => Reply::Allow(stamped),
            Err(cause) => Reply::Deny(format!("Countersign did not run this: {cause}.")),
        };
        if let (Reply::Deny(_), Some(call)) = (&reply, call) {
            self.revoke_stamp(&call);
        }
        reply
    }

    /// `None` if the input goes on as it is.
    fn stamped(
        &mut self,
        call: Option<&str>,
        gate: Gate,
        input: &Value,
    ) -> Result<Option<Value>, String> {
        let Some(command) = text(input, "command") else {
            return Ok(None);
        };
        self.tend_sandbox();
        let backend = &self.handle.backend;
        let placement = backend.confinements.placement(call, command);
        let sandbox = match (backend.confinements.sandbox(), &placement) {
            (None, Some(Placement::Inside(_))) => return Err("the sandbox has ended".to_owned()),
            (None, _) => return Ok(None),
            (Some(sandbox), _) => sandbox,
        };
        let placement = placement.ok_or("it is not known where it was to run")?;
        // Once the switch is off, a new child has no launcher.
        let is_told = (self.sandboxing.told.as_ref()).is_some_and(|(run, _)| self.is_running(*run));
        if !is_told && placement.is_inside() != Some(true) {
            return Ok(None);
        }
        let (call, issued) = (call.unwrap_or_default(), &mut self.sandboxing.stamps.issued);
        if gate == Gate::SkillShell {
            // `claude` refuses an inline command that a hook has changed.
            let order = backend.order(format!("{call} {command}"), command, &placement);
            return sandbox
                .expect(order)
                .map(|()| None)
                .map_err(|error| error.to_string());
        }
        if let Some(known) = issued
            .get(call)
            .filter(|known| known.plain == *input && known.placement == placement)
        {
            return Ok(Some(known.stamped.clone()));
        }
        let order = backend.order(call.to_owned(), command, &placement);
        let script = sandbox.issue(order).map_err(|error| error.to_string())?;
        let mut stamped = wire::with(input.clone(), "command", Some(script.into()));
        // Else `claude` would describe a background task by its stamped command.
        if text(input, "description").is_none_or(str::is_empty) {
            stamped = wire::with(stamped, "description", Some(brief::summary(input).into()));
        }
        let entry = Issued {
            plain: input.clone(),
            stamped: stamped.clone(),
            placement,
        };
        issued.insert(call.to_owned(), entry);
        Ok(Some(stamped))
    }

    fn revoke_stamp(&mut self, call: &str) {
        if self.sandboxing.stamps.issued.remove(call).is_some()
            && let Some(sandbox) = self.handle.backend.confinements.sandbox()
        {
            sandbox.revoke(call);
        }
    }

    /// Adds where an allowed command runs. The ticket of a refused one is taken back.
    pub(in crate::engine) fn place(&mut self, mut decided: Decided) -> Decided {
        let call = decided.call.as_deref();
        match decided.outcome {
            Outcome::Deny => self.revoke_stamp(call.unwrap_or_default()),
            Outcome::Allow if SHELLS.contains(&decided.tool.as_str()) => {
                let placed = self
                    .handle
                    .backend
                    .confinements
                    .latest(call, &decided.summary);
                decided.sandboxed = placed.and_then(|placed| placed.placement.is_inside());
            }
            Outcome::Allow => {}
        }
        decided
    }
}

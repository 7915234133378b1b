//! From a request to its one answer.
//!
//! A call is judged at the hook, and a card holds the hook open. An approval is remembered, and
//! `can_use_tool` gets it once, for the same input, unless another's rule or hook asks about a call that
//! no person has seen. Every way out but an approval is a refusal.

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use countersign_paths::{Places, normalize};
use countersign_protocol::{Answer, By, CardEnd, CardKind, Decided, Outcome};
use serde_json::Value;

use super::{
    Action, Call, Calls, Clearance, Closing, Command, Details, Gate, Grounds, Key, Leave, Reply,
    Ruling, Stage, ToolUse, Waiter,
};
use crate::{brief, wire};

/// How long the core's own work may take.
const JUDGING: Duration = Duration::from_secs(60);
/// This may have to wait for the first checkpoint of a large tree.
pub(super) const CLEARING: Duration = Duration::from_secs(15 * 60);

impl Calls {
    pub fn asked(&mut self, waiter: Waiter, gate: Gate, asked: ToolUse, now: Instant) {
        self.ask(waiter, gate, asked, None, now);
    }

    pub(super) fn ask(
        &mut self,
        waiter: Waiter,
        gate: Gate,
        mut asked: ToolUse,
        turn: Option<u64>,
        now: Instant,
    ) {
        let known = asked.id.as_deref().and_then(|id| self.take_by_id(id));
        let (old_key, mut call) = known.unwrap_or_default();
        if call.waiter.is_some() {
            self.keep(old_key, call);
            let refusal = Reply::Deny("This call is being decided already.".to_owned());
            return self.answer(waiter, gate, refusal, false);
        }
        let key = self.next_key();
        asked.input = call.unstamped(asked.input);
        (call.gate, call.waiter, call.turn) = (gate, Some(waiter), call.turn.or(turn));
        if gate == Gate::Permission && call.stage == Stage::Approved {
            let approved = &call.tool_use;
            let input = call.input.as_ref().unwrap_or(&approved.input);
            if approved.tool == asked.tool
                && !asked.tool.is_dialogue()
                && (asked.asked_by.is_none() || call.grounds.by == By::User)
                && same_input(&self.places, input, &asked.input, &approved.cwd)
            {
                return self.confirm(key, call, now);
            }
            // Only the hook knows the directory and the caller.
            asked = ToolUse {
                tool: asked.tool,
                input: asked.input,
                asked_by: asked.asked_by,
                ..ToolUse::clone(approved)
            };
        }
        self.claim_openings(&mut call, &asked);
        (call.tool_use, call.grounds) = (Arc::new(asked), Grounds::default());
        (call.input, call.proposed) = (None, None);
        let taken_back = gate == Gate::Permission && call.is_refused();
        let barred = self.barred.clone().filter(|_| !gate.is_own());
        match barred.or(taken_back.then(|| "The call was stopped.".into())) {
            Some(reason) => self.abandon(key, call, &reason, now),
            None => self.judge(key, call, now),
        }
    }

    pub fn judged(&mut self, key: Key, ruling: Ruling, details: Box<Details>, now: Instant) {
        let Some(call) = self.resume(key, Stage::Judging, details) else {
            return;
        };
        match ruling {
            Ruling::Pass(grounds) => self.approve(key, Call { grounds, ..call }, now),
            Ruling::Allow(grounds) => self.clear(key, Call { grounds, ..call }, None, now),
            Ruling::Deny(grounds) => {
                self.refuse(key, Call { grounds, ..call }, CardEnd::Refused, now);
            }
            Ruling::Ask(card)
                if matches!(card.kind, CardKind::Trust { .. })
                    && self.records.values().any(Call::shows_trust) =>
            {
                self.wait(key, call, Stage::AwaitingTrust, None);
            }
            Ruling::Ask(card) => self.show(key, call, *card),
        }
    }

    pub fn cleared(&mut self, key: Key, clearance: Clearance, details: Box<Details>, now: Instant) {
        if let Some(proposal) = &details.proposal {
            let (edits, file) = (Arc::make_mut(&mut self.stale_edits), &proposal.path);
            match (&clearance, details.users_version()) {
                (Clearance::Refused(CardEnd::Stale, _), Some((after, edited))) => {
                    edits.insert(file.clone(), (after.to_owned(), edited.to_owned()));
                }
                _ if details.approval.is_some() => drop(edits.remove(file)),
                _ => {}
            }
        }
        let Some(mut call) = self.resume(key, Stage::Clearing, details) else {
            return;
        };
        match clearance {
            Clearance::Refused(end, mut grounds) => {
                if grounds.findings.is_empty() {
                    grounds.findings = call.grounds.findings;
                }
                self.refuse(key, Call { grounds, ..call }, end, now);
            }
            Clearance::Anew(end) => {
                let why = "The risks changed while the card was open, so it is checked again.";
                let why = (end == CardEnd::Expired).then(|| why.to_owned());
                self.close_card(&mut call, Closing::new(end, why), now);
                self.judge(key, call, now);
            }
            _ if call.shows_trust() => {
                self.abandon(key, call, "Trusting a project approves no call.", now);
            }
            Clearance::Ready(input) => {
                let closing = call.closing(CardEnd::Allowed);
                self.close_card(&mut call, closing, now);
                self.approve(key, Call { input, ..call }, now);
            }
            Clearance::Ask(card) => {
                let closing = Closing {
                    end: CardEnd::Expired,
                    reason: card.again.clone(),
                    replaced: true,
                };
                self.close_card(&mut call, closing, now);
                self.show(key, call, *card);
            }
        }
    }

    pub fn rechecked(&mut self, key: Key, result: Result<(), String>, now: Instant) {
        match (self.take(key, Stage::Rechecking), result) {
            (Some(call), Ok(())) => self.approve(key, call, now),
            (Some(call), Err(cause)) => self.abandon(key, call, &cause, now),
            (None, _) => {}
        }
    }

    /// `script` is the command with its ticket, if it carries one.
    pub fn ticketed(&mut self, key: Key, script: Result<Option<String>, String>, now: Instant) {
        let Some(mut call) = self.take(key, Stage::Ticketing) else {
            return;
        };
        match script {
            Ok(script) => {
                call.stamped = script.map(|script| stamped(&call.tool_use, script));
                self.allow(key, call, now);
            }
            Err(cause) => {
                let reason = format!("Countersign did not run this: {cause}.");
                self.abandon(key, call, &reason, now);
            }
        }
    }

    pub fn awaits_launch(&mut self, key: Key, reached: Option<u64>) {
        if let Some(call) = self.records.get_mut(&key) {
            call.reached = reached;
        }
    }

    pub fn awaits_ticket(&self, key: Key) -> bool {
        (self.records.get(&key)).is_some_and(|call| call.stage == Stage::Ticketing)
    }

    pub(super) fn judge(&mut self, key: Key, mut call: Call, now: Instant) {
        self.conclude(key, &mut call, false, None);
        self.revoke(&mut call);
        let details = Details {
            call: Arc::clone(&call.tool_use),
            gate: call.gate,
            openings: call.openings.clone(),
            ..Details::default()
        };
        self.actions.push_back(Action::Judge(key, details.into()));
        self.wait(key, call, Stage::Judging, Some(now + JUDGING));
    }

    pub(super) fn clear(&mut self, key: Key, mut call: Call, answer: Option<Answer>, now: Instant) {
        let details = call.details.take().unwrap_or_default();
        self.actions.push_back(Action::Clear(key, details, answer));
        self.wait(key, call, Stage::Clearing, Some(now + CLEARING));
    }

    fn confirm(&mut self, key: Key, call: Call, now: Instant) {
        let Some(approval) = call.details.as_ref().and_then(|it| it.approval.clone()) else {
            return self.approve(key, call, now);
        };
        self.actions
            .push_back(Action::Recheck(key, approval.into()));
        self.wait(key, call, Stage::Rechecking, Some(now + JUDGING));
    }

    /// A command is allowed only once the launcher knows of it.
    fn approve(&mut self, key: Key, mut call: Call, now: Instant) {
        let tool_use = Arc::clone(&call.tool_use);
        if !tool_use.tool.is_launched() || tool_use.command().is_none() || call.stamped.is_some() {
            return self.allow(key, call, now);
        }
        let permit = call.details.as_ref().map(|it| it.permit.clone());
        let command = Command {
            name: tool_use.id.clone().unwrap_or(format!("inline {key}")),
            call: tool_use,
            permit: permit.unwrap_or_default(),
            openings: call.openings.clone(),
        };
        call.command = Some(command.clone());
        self.actions.push_back(Action::Ticket(key, command));
        self.wait(key, call, Stage::Ticketing, Some(now + JUDGING));
    }

    /// The only place that allows.
    fn allow(&mut self, key: Key, mut call: Call, now: Instant) {
        let is_wanted = call.proposed.is_some() || call.gate == Gate::Permission;
        let mut input = (call.stamped.clone().or(call.input.clone()))
            .or_else(|| is_wanted.then(|| call.tool_use.input.clone()));
        // Only the last answer has the mark, so the user's hooks can still rewrite the command.
        let plain = call
            .details
            .as_ref()
            .and_then(|it| it.permit.plain.as_ref());
        if let Some(plain) =
            plain.filter(|_| matches!(call.gate, Gate::Permission | Gate::SoleHook))
        {
            let unmarked = input.as_ref().unwrap_or(&call.tool_use.input);
            let command = unmarked.get("command").and_then(Value::as_str);
            input = command.map(|command| stamped(&call.tool_use, plain.marked(command)));
            call.stamped.clone_from(&input);
        }
        if call.gate != Gate::Hook {
            self.started(&mut call, now);
        }
        self.reply(&mut call, Reply::Allow(input));
        match call.gate {
            Gate::Hook => self.wait(key, call, Stage::Approved, None),
            Gate::Permission | Gate::SoleHook | Gate::SkillShell => {
                self.wait(key, call, Stage::Running, None);
            }
            _ => self.end(key, call),
        }
    }

    pub(super) fn started(&mut self, call: &mut Call, now: Instant) {
        self.decide(call, Outcome::Allow, now);
        if call.openings.is_empty() && call.details.as_ref().is_some_and(|it| it.writes()) {
            // What would run outside may no longer be what the user saw fail.
            self.openings.retain(|(opening, _)| !opening.leaves());
        }
        for remark in call.remarks() {
            self.tell_model(call, remark);
        }
    }

    /// Refuses a call for a reason of the core's own.
    pub(super) fn abandon(&mut self, key: Key, mut call: Call, reason: &str, now: Instant) {
        call.grounds = Grounds {
            findings: call.grounds.findings,
            ..Grounds::core(reason)
        };
        self.refuse(key, call, CardEnd::Expired, now);
    }

    pub(super) fn refuse(&mut self, key: Key, mut call: Call, end: CardEnd, now: Instant) {
        let closing = call.closing(end);
        self.close_card(&mut call, closing, now);
        self.revoke(&mut call);
        self.decide(&mut call, Outcome::Deny, now);
        let message = match call.grounds.by {
            By::User | By::Core => call.grounds.reason.clone(),
            _ => format!("Countersign refused this. {}", call.grounds.reason),
        };
        let message = [vec![message], call.remarks()].concat().join("\n\n");
        self.reply(&mut call, Reply::Deny(message));
        self.end(key, call);
    }

    pub(super) fn revoke(&mut self, call: &mut Call) {
        call.stamped = None;
        let command = call.command.take();
        self.actions
            .extend(command.map(|command| Action::Revoke(command.name)));
    }

    fn reply(&mut self, call: &mut Call, reply: Reply) {
        let shows_secrets = call.details.as_ref().is_some_and(|it| !it.shown.is_empty());
        if let Some(waiter) = call.waiter.take() {
            self.answer(waiter, call.gate, reply, shows_secrets);
        }
    }

    fn answer(&mut self, waiter: Waiter, gate: Gate, reply: Reply, shows_secrets: bool) {
        let leave = match reply {
            Reply::Allow(_) if shows_secrets => Leave::WithSecrets,
            Reply::Allow(_) => Leave::Granted,
            Reply::Deny(_) => Leave::Refused,
        };
        match waiter {
            Waiter::Child(request) => self.actions.push_back(Action::Reply(request, gate, reply)),
            Waiter::Core(task) => task.send(leave).unwrap_or_default(),
        }
    }

    /// An approval that Stop took back is refused once more when `claude` asks for it, without a decision.
    pub(super) fn decide(&mut self, call: &mut Call, outcome: Outcome, now: Instant) {
        if !call.gate.decides() || call.decided.is_some() {
            return;
        }
        call.decided = Some((outcome, now));
        let grounds = call.grounds.clone();
        self.actions.push_back(Action::Decide(Decided {
            tool: call.tool_use.tool.to_string(),
            outcome,
            by: grounds.by,
            findings: grounds.findings,
            reason: grounds.reason,
            summary: brief::summary(&call.tool_use.input),
            call: call.tool_use.id.clone(),
            relaxable: grounds.relaxable,
            edited_command: (call.proposed.as_ref().and(call.tool_use.command()))
                .map(|command| brief::shortened(command, brief::MAX_STRING)),
            sandboxed: (call.command.as_ref()).and_then(|it| it.permit.placement.is_inside()),
        }));
    }

    /// The call that a job has finished for. If it has ended meanwhile, what the job began is ended too.
    fn resume(&mut self, key: Key, stage: Stage, details: Box<Details>) -> Option<Call> {
        let (found, details) = (self.take(key, stage), Some(details));
        if let Some(call) = found {
            return Some(Call { details, ..call });
        }
        let mut orphan = Call {
            details,
            ..Call::default()
        };
        self.conclude(key, &mut orphan, false, None);
        None
    }
}

fn stamped(call: &ToolUse, script: String) -> Value {
    // Else `claude` would describe a background task by its stamped command.
    let is_undescribed = call.text("description").is_none_or(str::is_empty);
    let description = is_undescribed.then(|| brief::summary(&call.input).into());
    let input = wire::with(call.input.clone(), "command", Some(script.into()));
    wire::with(input, "description", description)
}

/// The hook gets absolute paths, while `can_use_tool` may get them as the model wrote them.
fn same_input(places: &Places, approved: &Value, asked: &Value, cwd: &Path) -> bool {
    let (Some(approved), Some(asked)) = (approved.as_object(), asked.as_object()) else {
        return approved == asked;
    };
    let located = |value: &Value| Some(normalize(&places.resolve(value.as_str()?, cwd)));
    let same = |key: &str, ours: &Value, theirs: &Value| {
        let is_path = matches!(key, "file_path" | "notebook_path" | "path") && ours.is_string();
        ours == theirs || is_path && located(ours) == located(theirs)
    };
    approved.len() == asked.len()
        && approved
            .iter()
            .all(|(key, ours)| asked.get(key).is_some_and(|theirs| same(key, ours, theirs)))
}

//! The broker: takes each call from its request to its one answer. It does no I/O and reads no clock.
//!
//! A call is judged at the hook, and a card holds the hook open. An approval is remembered, and
//! `can_use_tool` gets it once, for the same input, unless another's rule or hook asks about a call that
//! no person has seen. Every way out of a case but an approval is a refusal.

mod asker;
mod cards;
mod case;
mod ledger;
mod remarks;
#[cfg(test)]
mod simulation;
mod terms;

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::{Duration, Instant},
};

pub use asker::{OWN_REASON, other_asker};
use case::{Case, Stage, same_input};
use countersign_paths::Places;
use countersign_protocol::{Answer, By, CardEnd, CardKind, Decided, Outcome};
use ledger::{Announced, Entry, Ledger};
use remarks::{Remarks, Unsent};
use serde_json::Value;
pub use terms::*;

use crate::brief;

/// How long the core's own work may take. A person's card has no limit.
const JUDGING: Duration = Duration::from_secs(60);
/// This may have to wait for the first checkpoint of a large tree.
const CLEARING: Duration = Duration::from_secs(15 * 60);

pub struct Broker {
    places: Places,
    cases: BTreeMap<Ticket, Case>,
    ledger: Ledger,
    unsent: Unsent,
    actions: VecDeque<Action>,
    serial: u64,
    /// While it is set, every call of the child is refused for this reason.
    barred: Option<String>,
}

impl Broker {
    pub fn new(places: Places) -> Self {
        Self {
            places,
            cases: BTreeMap::new(),
            ledger: Ledger::default(),
            unsent: Unsent::default(),
            actions: VecDeque::new(),
            serial: 0,
            barred: None,
        }
    }

    pub fn poll(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    /// When [`Self::tick`] is due.
    pub fn deadline(&self) -> Option<Instant> {
        self.cases.values().filter_map(|case| case.deadline).min()
    }

    /// The model has made a call. It gets a `decision` even if `claude` never asks about it.
    pub fn announced(&mut self, call: &str, tool: &str, input: &Value) {
        self.ledger.announce(
            call,
            Announced {
                tool: tool.to_owned(),
                summary: brief::summary(input),
            },
        );
    }

    pub fn asked(&mut self, request: String, gate: Gate, call: ToolUse, now: Instant) {
        let approved =
            |case: &Case| matches!(case.stage, Stage::Approved { .. }) && case.call.id == call.id;
        let earlier = self
            .take_where(|case| gate == Gate::Permission && call.id.is_some() && approved(case))
            .pop();
        let (mut call, mut remarks) = (call, Remarks::default());
        if let Some((ticket, case)) = earlier {
            // Only the hook knows the directory and the caller.
            call = ToolUse {
                tool: call.tool,
                input: call.input,
                asked_by: call.asked_by,
                ..ToolUse::clone(&case.call)
            };
            if let Stage::Approved { input, recheck } = &case.stage
                && case.call.tool == call.tool
                && !call.is_dialogue()
                && (call.asked_by.is_none() || case.grounds.by == By::User)
                && same_input(&self.places, input, &call.input, &call.cwd)
            {
                let (input, recheck) = (input.clone(), *recheck);
                let case = Case {
                    gate,
                    request: Some(request),
                    ..case
                };
                return self.confirm(ticket, case, input, recheck, now);
            }
            remarks.note = case.remarks.note;
            self.actions.push_back(Action::Release(ticket));
        }
        self.serial += 1;
        let (call, grounds) = (Arc::new(call), Grounds::core(""));
        let case = Case {
            call,
            gate,
            request: Some(request),
            card: None,
            grounds,
            remarks,
            stage: Stage::Judging,
            deadline: None,
        };
        let outcome = case
            .call
            .id
            .as_deref()
            .and_then(|id| self.ledger.outcome(id));
        let taken_back = gate == Gate::Permission && outcome == Some(Outcome::Deny);
        match self
            .barred
            .clone()
            .filter(|_| !gate.is_own())
            .or(taken_back.then(|| "The call was stopped.".into()))
        {
            Some(reason) => self.abandon(self.serial, case, &reason, now),
            None => self.judge(self.serial, case, now),
        }
    }

    pub fn judged(&mut self, ticket: Ticket, ruling: Ruling, now: Instant) {
        let Some(mut case) = self.take(ticket, |stage| matches!(stage, Stage::Judging)) else {
            return;
        };
        match ruling {
            Ruling::Pass(grounds) => self.approve(ticket, Case { grounds, ..case }, None, false),
            Ruling::Allow(grounds) => self.clear(ticket, Case { grounds, ..case }, None, now),
            Ruling::Deny(grounds) => {
                case.grounds = grounds;
                self.refuse(ticket, case, CardEnd::Refused, now);
            }
            Ruling::Ask(card)
                if card.kind == CardKind::Trust && self.cases.values().any(Case::shows_trust) =>
            {
                self.keep(ticket, case, Stage::AwaitingTrust, None);
            }
            Ruling::Ask(card) => self.show(ticket, case, card),
        }
    }

    pub fn cleared(&mut self, ticket: Ticket, clearance: Clearance, now: Instant) {
        let Some(mut case) = self.take(ticket, |stage| matches!(stage, Stage::Clearing)) else {
            return;
        };
        match clearance {
            Clearance::Refused(end, grounds) => {
                let findings = match grounds.findings.as_slice() {
                    [] => case.grounds.findings,
                    found => found.to_vec(),
                };
                case.grounds = Grounds {
                    findings,
                    ..grounds
                };
                self.refuse(ticket, case, end, now);
            }
            Clearance::Anew(end) => {
                let why = "What counts against this call changed while its card was open, so it is judged again.";
                let closing = Closing {
                    end,
                    reason: (end == CardEnd::Expired).then(|| why.to_owned()),
                    replaced: false,
                };
                self.close_card(&mut case, closing, now);
                self.judge(ticket, case, now);
            }
            _ if case.shows_trust() => {
                self.abandon(ticket, case, "Trusting a project approves no call.", now)
            }
            Clearance::Ready { input, recheck } => {
                let closing = case.closing(CardEnd::Allowed);
                self.close_card(&mut case, closing, now);
                self.approve(ticket, case, input, recheck);
            }
            Clearance::Ask(card) => {
                let closing = Closing {
                    end: CardEnd::Expired,
                    reason: card.again.clone(),
                    replaced: true,
                };
                self.close_card(&mut case, closing, now);
                self.show(ticket, case, card);
            }
        }
    }

    pub fn rechecked(&mut self, ticket: Ticket, result: Result<(), String>, now: Instant) {
        let Some(case) = self.take(ticket, |stage| matches!(stage, Stage::Rechecking { .. }))
        else {
            return;
        };
        match (result, &case.stage) {
            (Ok(()), Stage::Rechecking { input }) => {
                let input = input.clone();
                self.approve(ticket, case, Some(input), false);
            }
            (result, _) => self.abandon(ticket, case, &result.err().unwrap_or_default(), now),
        }
    }

    /// The child no longer waits for an answer.
    pub fn withdrawn(&mut self, request: &str, now: Instant) {
        for (ticket, case) in
            self.take_where(|case| !case.gate.is_own() && case.request.as_deref() == Some(request))
        {
            let case = Case {
                request: None,
                ..case
            };
            // One of the user's own hooks may have answered in our place, and then the call runs as approved.
            if let Stage::Rechecking { input } = &case.stage {
                let stage = Stage::Approved {
                    input: input.clone(),
                    recheck: true,
                };
                self.keep(ticket, case, stage, None);
            } else {
                self.abandon(ticket, case, "claude withdrew the call.", now);
            }
        }
    }

    /// The call has run. The caller takes the ticket over, and must release it.
    #[must_use]
    pub fn ran(&mut self, call: &str) -> Option<Ticket> {
        let allowed = |case: &Case| matches!(case.stage, Stage::Approved { .. } | Stage::Running);
        let (ticket, case) = self
            .take_where(|case| allowed(case) && case.call.id.as_deref() == Some(call))
            .pop()?;
        // One of the user's own hooks answered the permission request in our place.
        if matches!(case.stage, Stage::Approved { .. }) {
            self.allowed(&case);
        }
        Some(ticket)
    }

    /// The call's result has gone to the model. Gives its verdict, unless it never reached the broker.
    pub fn resulted(
        &mut self,
        call: &str,
        failed: bool,
        now: Instant,
    ) -> Result<Option<Outcome>, Unjudged> {
        if !failed && let Some(ticket) = self.ran(call) {
            self.actions.push_back(Action::Release(ticket));
        }
        for (ticket, case) in self.take_where(|case| case.call.id.as_deref() == Some(call)) {
            self.abandon(
                ticket,
                case,
                "One of claude's own hooks or rules refused this.",
                now,
            );
        }
        match self.ledger.remove(call) {
            Some(Entry {
                announced: Some(call),
                outcome: None,
                ..
            }) if !failed => Err(Unjudged { tool: call.tool }),
            Some(entry @ Entry { outcome: None, .. }) => {
                self.write_off(entry, "claude rejected the call before it ran.");
                Ok(None)
            }
            entry => Ok(entry.and_then(|entry| entry.outcome)),
        }
    }

    /// No hook reports the end of a skill's inline shell, so the engine does once the skill has loaded.
    pub fn skill_loaded(&mut self) {
        let ended = self.take_where(|case| {
            case.gate == Gate::SkillShell && matches!(case.stage, Stage::Running)
        });
        self.actions
            .extend(ended.into_iter().map(|(ticket, _)| Action::Release(ticket)));
    }

    /// Refuses all that has not started, and every further call until [`Self::reopen`].
    pub fn stop(&mut self, reason: &str, now: Instant) {
        self.barred = Some(reason.to_owned());
        for (ticket, case) in self.take_where(|case| !matches!(case.stage, Stage::Running)) {
            self.abandon(ticket, case, reason, now);
        }
    }

    pub fn reopen(&mut self) {
        self.barred = None;
    }

    /// The child is ending. The caller takes over the tickets of the calls that run, and must release them.
    #[must_use]
    pub fn child_gone(&mut self, reason: &str, now: Instant) -> Vec<Ticket> {
        let running = self.take_where(|case| matches!(case.stage, Stage::Running));
        for (ticket, case) in self.take_where(|case| !case.gate.is_own()) {
            self.abandon(
                ticket,
                Case {
                    request: None,
                    ..case
                },
                reason,
                now,
            );
        }
        self.ledger
            .take_all()
            .into_iter()
            .for_each(|entry| self.write_off(entry, reason));
        running.into_iter().map(|(ticket, _)| ticket).collect()
    }

    pub fn tick(&mut self, now: Instant) {
        for (ticket, case) in
            self.take_where(|case| case.deadline.is_some_and(|deadline| deadline <= now))
        {
            self.abandon(
                ticket,
                case,
                "Countersign could not check this call in time.",
                now,
            );
        }
    }

    fn judge(&mut self, ticket: Ticket, case: Case, now: Instant) {
        self.actions
            .push_back(Action::Judge(ticket, case.gate, Arc::clone(&case.call)));
        self.keep(ticket, case, Stage::Judging, Some(now + JUDGING));
    }

    fn clear(&mut self, ticket: Ticket, case: Case, answer: Option<Box<Answer>>, now: Instant) {
        self.actions.push_back(Action::Clear(
            ticket,
            case.gate,
            Arc::clone(&case.call),
            answer,
        ));
        self.keep(ticket, case, Stage::Clearing, Some(now + CLEARING));
    }

    fn confirm(&mut self, ticket: Ticket, case: Case, input: Value, recheck: bool, now: Instant) {
        if recheck {
            self.actions.push_back(Action::Recheck(ticket));
            self.keep(
                ticket,
                case,
                Stage::Rechecking { input },
                Some(now + JUDGING),
            );
        } else {
            self.approve(ticket, case, Some(input), false);
        }
    }

    /// The only place that allows.
    fn approve(&mut self, ticket: Ticket, mut case: Case, input: Option<Value>, recheck: bool) {
        let is_rewritten = case.remarks.proposed.is_some();
        let input = input.or_else(|| is_rewritten.then(|| case.call.input.clone()));
        if case.gate == Gate::Hook {
            self.reply(&mut case, Reply::Allow(input.clone()));
            let input = input.unwrap_or_else(|| case.call.input.clone());
            return self.keep(ticket, case, Stage::Approved { input, recheck }, None);
        }
        let input =
            input.or_else(|| (case.gate == Gate::Permission).then(|| case.call.input.clone()));
        self.allowed(&case);
        self.reply(&mut case, Reply::Allow(input));
        match case.gate {
            Gate::Permission | Gate::SoleHook | Gate::SkillShell => {
                self.keep(ticket, case, Stage::Running, None)
            }
            _ => self.actions.push_back(Action::Release(ticket)),
        }
    }

    fn allowed(&mut self, case: &Case) {
        self.decide(case, Outcome::Allow);
        if let Some(remarks) = case.remarks_for_model() {
            let call = case.call.id.clone();
            let call = call.filter(|_| case.gate != Gate::SkillShell);
            self.unsent.push(call, remarks);
        }
    }

    /// Ends a case for a reason of the core's own. A call that runs has had its decision.
    fn abandon(&mut self, ticket: Ticket, mut case: Case, reason: &str, now: Instant) {
        if matches!(case.stage, Stage::Running) {
            return self.actions.push_back(Action::Release(ticket));
        }
        case.grounds = Grounds {
            findings: case.grounds.findings,
            ..Grounds::core(reason)
        };
        self.refuse(ticket, case, CardEnd::Expired, now);
    }

    fn refuse(&mut self, ticket: Ticket, mut case: Case, end: CardEnd, now: Instant) {
        let closing = case.closing(end);
        self.close_card(&mut case, closing, now);
        self.decide(&case, Outcome::Deny);
        let message = match case.grounds.by {
            By::User | By::Core => case.grounds.reason.clone(),
            _ => format!("Countersign refused this. {}", case.grounds.reason),
        };
        let message = match case.remarks_for_model() {
            Some(remarks) => format!("{message}\n\n{remarks}"),
            None => message,
        };
        self.reply(&mut case, Reply::Deny(message));
        self.actions.push_back(Action::Release(ticket));
    }

    fn reply(&mut self, case: &mut Case, reply: Reply) {
        if let Some(request) = case.request.take() {
            self.actions.push_back(Action::Reply {
                request,
                gate: case.gate,
                reply,
            });
        }
    }

    fn decide(&mut self, case: &Case, outcome: Outcome) {
        let call = case
            .call
            .id
            .clone()
            .filter(|_| case.gate != Gate::SkillShell);
        // An approval that Stop took back is refused once more when claude asks for it.
        if case.gate.decides()
            && call
                .as_deref()
                .is_none_or(|id| self.ledger.settle(id, outcome))
        {
            let (tool, summary) = (case.call.tool.clone(), brief::summary(&case.call.input));
            self.publish(
                call,
                Announced { tool, summary },
                outcome,
                case.grounds.clone(),
            );
        }
    }

    /// Refuses a call that has ended before it reached the broker.
    fn write_off(&mut self, entry: Entry, reason: &str) {
        if let Entry {
            id,
            announced: Some(call),
            outcome: None,
        } = entry
        {
            self.publish(Some(id), call, Outcome::Deny, Grounds::core(reason));
        }
    }

    fn publish(
        &mut self,
        call: Option<String>,
        announced: Announced,
        outcome: Outcome,
        grounds: Grounds,
    ) {
        let (
            Announced { tool, summary },
            Grounds {
                by,
                reason,
                findings,
                relaxable,
            },
        ) = (announced, grounds);
        let decided = Decided {
            tool,
            outcome,
            by,
            findings,
            reason,
            summary,
            call,
            relaxable,
            sandboxed: None,
        };
        self.actions.push_back(Action::Decide(decided));
    }

    fn keep(&mut self, ticket: Ticket, case: Case, stage: Stage, deadline: Option<Instant>) {
        self.cases.insert(
            ticket,
            Case {
                stage,
                deadline,
                ..case
            },
        );
    }

    /// The case that a job has finished for. If it has ended meanwhile, what the job left is released.
    fn take(&mut self, ticket: Ticket, expected: fn(&Stage) -> bool) -> Option<Case> {
        match self.cases.get(&ticket) {
            Some(case) if expected(&case.stage) => return self.cases.remove(&ticket),
            Some(_) => {}
            None => self.actions.push_back(Action::Release(ticket)),
        }
        None
    }

    fn take_where(&mut self, wanted: impl Fn(&Case) -> bool) -> Vec<(Ticket, Case)> {
        self.cases.extract_if(.., |_, case| wanted(case)).collect()
    }
}

//! Carries out what the broker decides.

use std::{sync::Arc, time::Duration};

use countersign_protocol::{Answer, By, CardEnd, Decided, Event, Mode, Outcome};

use super::{Engine, Handle, now};
use crate::{
    backend::{Aftermath, Backend, edits_a_file, named_file},
    broker::{Action, Clearance, Gate, Grounds, Reply, Ruling, Ticket, ToolUse},
    wire,
};

/// Calls that only read are logged in batches, which keeps the disk out of their way.
const LOG_DELAY: Duration = Duration::from_millis(500);

impl Engine {
    pub(super) fn drain_broker(&mut self) {
        while let Some(action) = self.broker.poll() {
            self.carry_out(action);
        }
    }

    fn carry_out(&mut self, action: Action) {
        match action {
            Action::Judge(ticket, gate, call) => self.judge(ticket, gate, call),
            Action::Clear(ticket, gate, call, answer) => self.clear(ticket, gate, call, answer),
            Action::Recheck(ticket) => {
                let handle = self.handle.clone();
                tokio::spawn(async move {
                    let result = handle.work(move |backend| backend.recheck(ticket)).await;
                    let result = result.unwrap_or_else(|fault| Err(fault.message));
                    handle.post(move |engine| engine.broker.rechecked(ticket, result, now()));
                });
            }
            Action::Release(ticket) => self.release(ticket),
            Action::Reply {
                request,
                gate,
                reply,
            } if gate.is_own() => {
                if let Some(waiting) = self.consultations.remove(&request) {
                    waiting
                        .send(matches!(reply, Reply::Allow(_)))
                        .unwrap_or_default();
                }
            }
            Action::Reply {
                request,
                gate,
                reply,
            } => self.respond(&request, wire::reply(gate, reply)),
            Action::Show(card) => self.viewer.show_card(card),
            Action::Close(id, end) => self.viewer.close_card(id, end),
            Action::Decide(decided) => self.record(decided),
        }
    }

    fn judge(&mut self, ticket: Ticket, gate: Gate, call: Arc<ToolUse>) {
        let (handle, mode, unplanned) = (self.handle.clone(), self.state.mode, self.unplanned);
        tokio::spawn(async move {
            // The diff is made from what the user sees. If saving fails, it fails again before the write.
            if edits_a_file(&call) {
                handle.save(named_file(&call)).await;
            }
            let job = move |backend: &Backend| {
                let ruling = backend.judge(ticket, gate, call, mode, unplanned != Mode::DontAsk);
                (
                    matches!(ruling, Ruling::Deny(_))
                        && gate != Gate::Launch
                        && backend.trust().is_breached(),
                    ruling,
                )
            };
            let (breached, ruling) = handle
                .work(job)
                .await
                .unwrap_or_else(|fault| (false, Ruling::Deny(Grounds::core(fault.message))));
            handle.post(move |engine| {
                engine.broker.judged(ticket, ruling, now());
                if breached && gate != Gate::Mention {
                    engine.drop_settings();
                }
            });
        });
    }

    fn clear(
        &mut self,
        ticket: Ticket,
        gate: Gate,
        call: Arc<ToolUse>,
        answer: Option<Box<Answer>>,
    ) {
        let (handle, current, may_ask) = (
            self.handle.clone(),
            self.state.mode,
            self.unplanned != Mode::DontAsk,
        );
        tokio::spawn(async move {
            let unsaved = if edits_a_file(&call) {
                handle.save(named_file(&call)).await
            } else {
                None
            };
            let (mode, grants) = answer
                .as_ref()
                .map_or((None, false), |answer| (answer.mode, answer.grant));
            let job = move |backend: &Backend| {
                let outdated = answer
                    .as_deref()
                    .and_then(|answer| backend.outdated(ticket, gate, answer, current));
                let clearance = outdated
                    .unwrap_or_else(|| backend.clear(ticket, answer.as_deref(), unsaved, may_ask));
                (clearance, grants.then(|| backend.grants()))
            };
            let failed = |message| {
                (
                    Clearance::Refused(CardEnd::Expired, Grounds::core(message)),
                    None,
                )
            };
            let (clearance, grants) = handle
                .work(job)
                .await
                .unwrap_or_else(|fault| failed(fault.message));
            handle.post(move |engine| {
                if let Some(grants) = grants {
                    engine.viewer.tell(&Event::Grants { grants });
                }
                if let Some(mode) =
                    mode.filter(|mode| call.tool == "ExitPlanMode" && *mode != Mode::Plan)
                {
                    engine.unplanned = mode;
                }
                engine.broker.cleared(ticket, clearance, now());
            });
        });
    }

    pub(super) fn release(&mut self, ticket: Ticket) {
        if !self.handle.backend.dismiss(ticket) {
            self.duties
                .spawn(conclude(self.handle.clone(), ticket, self.last_turn, false));
        }
    }

    fn record(&mut self, decided: Decided) {
        tracing::debug!(tool = decided.tool, outcome = %decided.outcome, by = %decided.by, "decided");
        self.viewer.show(&Event::Decision(decided.clone()));
        let is_routine = decided.by == By::Guard && decided.outcome == Outcome::Allow;
        let due = if is_routine { now() + LOG_DELAY } else { now() };
        self.log_due = self.log_due.into_iter().chain([due]).min();
        self.unrecorded.push(decided);
    }

    /// Writes decisions to the log in their order, one batch at a time.
    pub(super) fn write_log(&mut self) {
        let is_working = self.turn.as_ref().is_some_and(|turn| !turn.over);
        if self.recording
            || self
                .log_due
                .take_if(|due| *due <= now() || !is_working)
                .is_none()
        {
            return;
        }
        self.recording = true;
        let (handle, batch) = (self.handle.clone(), std::mem::take(&mut self.unrecorded));
        self.duties.spawn_blocking(move || {
            let backend = &handle.backend;
            let write = |store: &countersign_store::Store| {
                batch.iter().try_for_each(|decided| {
                    store.record_decision(&backend.project, &backend.conversation, decided)
                })
            };
            if let Ok(Err(error)) = backend.store().map(write) {
                tracing::warn!(%error, "decisions are missing from the log");
            }
            handle.post(|engine| engine.recording = false);
        });
    }

    pub(super) fn respond(&self, request: &str, body: serde_json::Value) {
        if let Some(run) = &self.run {
            run.child.send(wire::response(request, body));
        }
    }
}

/// Records what a call changed, and tells the host and, at the next chance, the model.
pub(super) async fn conclude(handle: Handle, ticket: Ticket, turn: u64, succeeded: bool) {
    let aftermath = handle
        .work(move |backend| backend.conclude(ticket, turn, succeeded))
        .await;
    handle.post(move |engine| match aftermath {
        Ok(Aftermath { events, for_model }) => {
            events.iter().for_each(|event| engine.viewer.show(event));
            engine.for_model.extend(for_model);
            engine.refresh_editor();
        }
        Err(fault) => engine.report(fault),
    });
}

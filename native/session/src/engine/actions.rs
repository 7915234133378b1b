//! Carries out what the broker decides.

use std::{sync::Arc, time::Duration};

use countersign_protocol::{Answer, By, CardEnd, Decided, ErrorCode, Event, Grant, Mode, Outcome};

use super::{Engine, Handle, Message, now};
use crate::{
    backend::{Aftermath, Backend, edits_a_file, named_file},
    broker::{Action, Clearance, Gate, Grounds, Reply, Ruling, Ticket, ToolUse},
    request::Fault,
    wire,
};

/// Calls that only read are logged in batches, which keeps the disk out of their way.
const LOG_DELAY: Duration = Duration::from_millis(500);

/// The results of the work for a call.
pub enum Done {
    Judged {
        ticket: Ticket,
        ruling: Ruling,
        /// The child has agent settings that the user does not trust.
        breached: bool,
    },
    Cleared {
        ticket: Ticket,
        clearance: Clearance,
        /// All of them, if the answer has added one.
        grants: Option<Vec<Grant>>,
        /// The mode that the user chose on a plan's card.
        mode: Option<Mode>,
    },
    /// The waiting cards that a new grant covers.
    Granted(Vec<(String, Grounds)>),
    Rechecked(Ticket, Result<(), String>),
    Concluded(Result<Aftermath, Fault>),
    Logged(Result<(), Fault>),
}

impl Engine {
    pub(super) fn on_call_done(&mut self, done: Done) {
        match done {
            Done::Judged {
                ticket,
                ruling,
                breached,
            } => {
                self.broker.judged(ticket, ruling, now());
                if breached {
                    self.drop_settings();
                }
            }
            Done::Cleared {
                ticket,
                clearance,
                grants,
                mode,
            } => {
                if let Some(grants) = grants {
                    self.viewer.tell(&Event::Grants { grants });
                    self.find_granted();
                }
                if let Some(mode) = mode {
                    self.unplanned = self.handle.backend.policy.last().permitted(mode);
                }
                self.broker.cleared(ticket, clearance, now());
            }
            Done::Granted(cards) => {
                for (card, grounds) in cards {
                    // What the user has entered on a card goes with their own answer to it.
                    if !self.viewer.has_draft(&card) {
                        self.broker.granted(&card, grounds, now());
                    }
                }
            }
            Done::Rechecked(ticket, result) => self.broker.rechecked(ticket, result, now()),
            Done::Concluded(Ok(Aftermath { events, for_model })) => {
                for event in &events {
                    self.viewer.show(event);
                }
                self.for_model.extend(for_model);
                self.refresh_editor();
            }
            Done::Concluded(Err(fault)) => self.report(fault),
            Done::Logged(result) => {
                self.recording = false;
                if let Err(fault) = result {
                    tracing::warn!(fault.message, "decisions are missing from the log");
                }
            }
        }
    }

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
                self.spawn(|handle| async move {
                    let result = handle.work(move |backend| backend.recheck(ticket)).await;
                    let result = result.unwrap_or_else(|fault| Err(fault.message));
                    Message::Call(Done::Rechecked(ticket, result))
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
            } => {
                let reply = self.stamp(&request, gate, reply);
                self.respond(&request, wire::reply(gate, reply));
            }
            Action::Show(card) => self.viewer.show_card(card),
            Action::Close(id, closing) => self.viewer.close_card(id, closing),
            Action::Decide(decided) => {
                let decided = self.place(decided);
                self.record(decided);
            }
        }
    }

    fn judge(&mut self, ticket: Ticket, gate: Gate, call: Arc<ToolUse>) {
        let (mode, unplanned) = (self.state.mode, self.unplanned);
        self.spawn(|handle| async move {
            // The diff is made from what the user sees. If saving fails, it fails again before the write.
            if edits_a_file(&call) {
                handle.save(named_file(&call)).await;
            }
            let job = move |backend: &Backend| {
                let ruling = backend.judge(ticket, gate, call, mode, unplanned != Mode::DontAsk);
                (
                    matches!(ruling, Ruling::Deny(_))
                        && !matches!(gate, Gate::Launch | Gate::Mention)
                        && backend.trust().is_breached(),
                    ruling,
                )
            };
            let (breached, ruling) = handle
                .work(job)
                .await
                .unwrap_or_else(|fault| (false, Ruling::Deny(Grounds::core(fault.message))));
            Message::Call(Done::Judged {
                ticket,
                ruling,
                breached,
            })
        });
    }

    fn clear(
        &mut self,
        ticket: Ticket,
        gate: Gate,
        call: Arc<ToolUse>,
        answer: Option<Box<Answer>>,
    ) {
        let (current, may_ask) = (self.state.mode, self.unplanned != Mode::DontAsk);
        let watched = self.watch_edit(&call);
        self.spawn(|handle| async move {
            if let Some(edit) = watched {
                edit.before(&handle).await;
            }
            let unsaved = if edits_a_file(&call) {
                handle.save(named_file(&call)).await
            } else {
                None
            };
            let (mode, grants) = answer
                .as_ref()
                .map_or((None, false), |answer| (answer.mode, answer.grant));
            let mode = mode.filter(|mode| call.tool == "ExitPlanMode" && *mode != Mode::Plan);
            let job = move |backend: &Backend| {
                let objection = answer
                    .as_deref()
                    .and_then(|answer| backend.objection(ticket, gate, &call, answer, current));
                let clearance = objection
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
            Message::Call(Done::Cleared {
                ticket,
                clearance,
                grants,
                mode,
            })
        });
    }

    pub(super) fn find_granted(&mut self) {
        let (waiting, mode) = (self.broker.grantable(), self.state.mode);
        let find = move |backend: &Backend| {
            let granted = |(ticket, gate, card)| Some((card, backend.granted(ticket, gate, mode)?));
            Ok(waiting.into_iter().filter_map(granted).collect())
        };
        self.work(find, |cards| {
            Message::Call(Done::Granted(cards.unwrap_or_default()))
        });
    }

    pub(super) fn release(&mut self, ticket: Ticket) {
        if !self.handle.backend.dismiss(ticket) {
            let (handle, turn) = (self.handle.clone(), self.last_turn);
            self.jobs
                .spawn(async move { conclude(&handle, ticket, turn, false).await });
        }
    }

    pub(super) fn record(&mut self, decided: Decided) {
        tracing::debug!(tool = decided.tool, outcome = %decided.outcome, by = %decided.by, "decided");
        self.viewer.show(&Event::Decision(decided.clone()));
        if let Some(running) = self.outcomes.decided(&decided) {
            self.viewer.show(&running);
        }
        let is_routine = decided.by == By::Guard && decided.outcome == Outcome::Allow;
        let due = if is_routine { now() + LOG_DELAY } else { now() };
        self.log_due = self.log_due.into_iter().chain([due]).min();
        self.unrecorded.push(decided);
    }

    /// Writes decisions to the log in their order, one batch at a time.
    pub(super) fn write_log(&mut self) {
        let is_working = self.turns.is_running();
        if self.recording
            || self
                .log_due
                .take_if(|due| *due <= now() || !is_working)
                .is_none()
        {
            return;
        }
        self.recording = true;
        let batch = std::mem::take(&mut self.unrecorded);
        let write = move |backend: &Backend| {
            let store = backend.store()?;
            let (project, conversation) = (&backend.project, &backend.conversation);
            batch
                .iter()
                .try_for_each(|decided| store.record_decision(project, conversation, decided))
                .map_err(|error| Fault::new(ErrorCode::Store, error))
        };
        self.work(write, |result| Message::Call(Done::Logged(result)));
    }
}

/// Records what a call changed, and tells the host and, at the next chance, the model.
pub(super) async fn conclude(
    handle: &Handle,
    ticket: Ticket,
    turn: u64,
    succeeded: bool,
) -> Message {
    let aftermath = handle.work(move |backend| backend.conclude(ticket, turn, succeeded));
    Message::Call(Done::Concluded(aftermath.await))
}

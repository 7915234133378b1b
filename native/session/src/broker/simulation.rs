//! Seeded interleavings of calls, answers, cancels, time-outs and crashes, with a fake clock.
//!
//! The simulated child asks as `claude` does, but in any order, and jobs finish late or never. What
//! the broker may allow is worked out here, from the rulings and answers alone.

use std::collections::{BTreeMap, BTreeSet};

use countersign_paths::Environment;
use countersign_protocol::Card;
use fastrand::Rng;
use serde_json::json;

use super::*;

const RUNS: u64 = 10_000;
const STEPS: usize = 60;

enum Job {
    Judge(Ticket, Arc<ToolUse>),
    Clear(Ticket, Arc<ToolUse>, Option<Box<Answer>>),
    Recheck(Ticket),
}

#[derive(Default)]
struct Tally {
    allowed: usize,
    refused: usize,
    cards: usize,
    expired: usize,
}

struct World<'a> {
    rng: Rng,
    now: Instant,
    broker: Broker,
    tally: &'a mut Tally,
    serial: u64,
    /// Requests that wait for a reply.
    open: BTreeMap<String, (Gate, ToolUse)>,
    /// Calls whose hook has been approved, with the input that the child would now ask with.
    hooked: Vec<ToolUse>,
    running: Vec<String>,
    jobs: Vec<Job>,
    /// Every card that was ever shown, with its call's input, and whether it is still open.
    cards: BTreeMap<String, (Box<Card>, bool)>,
    /// Inputs that a ruling or the user has let through, and that are not used up.
    licensed: BTreeSet<String>,
    held: BTreeSet<Ticket>,
    decisions: BTreeSet<String>,
    /// The requests whose command the user has changed.
    rewritten: BTreeSet<String>,
}

fn pick<T>(rng: &mut Rng, items: &mut Vec<T>) -> Option<T> {
    (!items.is_empty()).then(|| items.swap_remove(rng.usize(..items.len())))
}

fn answer(card: &str, allow: bool) -> Answer {
    serde_json::from_value(
        json!({ "card": card, "decision": if allow { "allow" } else { "deny" } }),
    )
    .unwrap()
}

impl World<'_> {
    fn ask(&mut self, gate: Gate, call: ToolUse) {
        self.serial += 1;
        let request = format!("r{}", self.serial);
        self.open.insert(request.clone(), (gate, call.clone()));
        self.broker.asked(request, gate, call, self.now);
    }

    fn fresh_input(&mut self) -> Value {
        self.serial += 1;
        json!({ "command": self.serial.to_string() })
    }

    fn step(&mut self) {
        match self.rng.u8(..100) {
            0..20 => {
                let others = [
                    Gate::SoleHook,
                    Gate::Permission,
                    Gate::SkillShell,
                    Gate::Mention,
                ];
                let gates = [[Gate::Hook; 4], others].concat();
                let (gate, input) = (gates[self.rng.usize(..gates.len())], self.fresh_input());
                let id = (gate != Gate::Mention).then(|| format!("call{}", self.serial));
                self.ask(
                    gate,
                    ToolUse {
                        id,
                        tool: "Bash".into(),
                        input,
                        ..ToolUse::default()
                    },
                );
            }
            20..58 => self.finish_job(),
            58..72 => {
                if let Some(mut call) = pick(&mut self.rng, &mut self.hooked) {
                    // Another hook rewrites the call after ours.
                    if self.rng.u8(..5) == 0 {
                        call.input = self.fresh_input();
                    }
                    self.ask(Gate::Permission, call);
                }
            }
            72..84 => self.click(),
            84..86 => {
                if let Some((_, _, card)) = pick(&mut self.rng, &mut self.broker.grantable()) {
                    let (shown, _) = &self.cards[&card];
                    if shown.kind != CardKind::Trust {
                        self.licensed.insert(shown.input.to_string());
                        self.broker
                            .granted(&card, Grounds::core("Granted."), self.now);
                    }
                }
            }
            86..90 => {
                if let Some(call) = pick(&mut self.rng, &mut self.running) {
                    self.broker
                        .ran(&call)
                        .inspect(|ticket| assert!(self.held.remove(ticket)));
                    assert_eq!(
                        self.broker.resulted(&call, false, self.now),
                        Ok(Some(Outcome::Allow))
                    );
                }
            }
            90..94 => {
                let mut theirs = self
                    .open
                    .iter()
                    .filter(|(_, (gate, _))| !gate.is_own())
                    .map(|(id, _)| id.clone())
                    .collect();
                if let Some(request) = pick(&mut self.rng, &mut theirs) {
                    self.open.remove(&request);
                    self.broker.withdrawn(&request, self.now);
                }
            }
            94..96 => {
                self.now += Duration::from_secs([1, 61, 3600][self.rng.usize(..3)]);
                self.broker.tick(self.now);
            }
            96 => {
                self.licensed.clear();
                self.broker.stop("Stopped.", self.now);
            }
            97 => self.crash(),
            _ => self.broker.reopen(),
        }
        self.drain();
    }

    /// Any card, also one that has closed.
    fn click(&mut self) {
        let Some(id) = pick(
            &mut self.rng,
            &mut self.cards.keys().rev().take(3).cloned().collect(),
        ) else {
            return;
        };
        let (card, open) = self.cards[&id].clone();
        let allow = self.rng.u8(..3) > 0;
        let rewritten = (allow && self.rng.u8(..4) == 0).then(|| self.fresh_input());
        let answer = Answer {
            command: rewritten
                .as_ref()
                .and_then(|input| Some(input["command"].as_str()?.to_owned())),
            ..answer(&id, allow)
        };
        if self.broker.answered(answer, self.now).is_err() {
            return;
        }
        assert!(open, "a closed card took an answer");
        if let Some(input) = &rewritten {
            assert!(card.command_editable, "a fixed command was rewritten");
            let waiting = self.open.iter_mut();
            for (request, (_, call)) in waiting.filter(|(_, (_, call))| call.input == card.input) {
                call.input = input.clone();
                self.rewritten.insert(request.clone());
            }
        }
        if allow && card.kind != CardKind::Trust {
            self.licensed
                .insert(rewritten.unwrap_or(card.input).to_string());
        }
    }

    fn finish_job(&mut self) {
        let card = |kind, call: &ToolUse| {
            Box::new(Card {
                kind,
                input: call.input.clone(),
                ..Card::default()
            })
        };
        let grounds = Grounds::core("Simulated.");
        match pick(&mut self.rng, &mut self.jobs) {
            None => {}
            Some(Job::Judge(ticket, call)) => {
                let ruling = match self.rng.u8(..10) {
                    0..2 => Ruling::Pass(grounds),
                    2..4 => Ruling::Allow(grounds),
                    4 => Ruling::Deny(grounds),
                    5 => Ruling::Ask(card(CardKind::Trust, &call)),
                    _ => Ruling::Ask(card(CardKind::Tool, &call)),
                };
                if matches!(ruling, Ruling::Pass(_) | Ruling::Allow(_)) {
                    self.licensed.insert(call.input.to_string());
                }
                self.held.insert(ticket);
                self.broker.judged(ticket, ruling, self.now);
            }
            Some(Job::Clear(ticket, call, answer)) => {
                let for_trust =
                    answer.is_some_and(|answer| self.cards[&answer.card].0.kind == CardKind::Trust);
                let clearance = match self.rng.u8(..10) {
                    2.. if for_trust => Clearance::Anew(CardEnd::Allowed),
                    0 => Clearance::Refused(CardEnd::Stale, grounds),
                    1 if !for_trust => Clearance::Ask(card(CardKind::Tool, &call)),
                    _ => Clearance::Ready {
                        input: None,
                        recheck: self.rng.bool(),
                    },
                };
                if !matches!(clearance, Clearance::Ready { .. }) {
                    self.licensed.remove(&call.input.to_string());
                }
                self.held.insert(ticket);
                self.broker.cleared(ticket, clearance, self.now);
            }
            Some(Job::Recheck(ticket)) => {
                let result = if self.rng.u8(..4) == 0 {
                    Err("Stale.".to_owned())
                } else {
                    Ok(())
                };
                self.broker.rechecked(ticket, result, self.now);
            }
        }
    }

    fn crash(&mut self) {
        self.open.retain(|_, (gate, _)| gate.is_own());
        (self.hooked, self.running) = Default::default();
        for ticket in self.broker.child_gone("Crashed.", self.now) {
            self.held.remove(&ticket);
        }
    }

    fn drain(&mut self) {
        while let Some(action) = self.broker.poll() {
            match action {
                Action::Judge(ticket, _, call) => self.jobs.push(Job::Judge(ticket, call)),
                Action::Clear(ticket, _, call, answer) => {
                    self.jobs.push(Job::Clear(ticket, call, answer))
                }
                Action::Recheck(ticket) => self.jobs.push(Job::Recheck(ticket)),
                Action::Release(ticket) => drop(self.held.remove(&ticket)),
                Action::Reply {
                    request,
                    gate,
                    reply,
                } => self.on_reply(&request, gate, reply),
                Action::Show(card) => {
                    self.tally.cards += 1;
                    assert!(
                        self.cards.insert(card.id.clone(), (card, true)).is_none(),
                        "a card's id came twice"
                    );
                    let asking = self
                        .cards
                        .values()
                        .filter(|(card, open)| *open && card.kind == CardKind::Trust);
                    assert!(asking.count() <= 1, "two trust cards at once");
                }
                Action::Close(id, Closing { end, .. }) => {
                    self.tally.expired += usize::from(end == CardEnd::Expired);
                    assert!(
                        std::mem::take(&mut self.cards.get_mut(&id).unwrap().1),
                        "a card closed twice"
                    );
                }
                Action::Decide(decided) => {
                    assert!(
                        decided.call.is_none_or(|call| self.decisions.insert(call)),
                        "two decisions for one call"
                    );
                }
            }
        }
    }

    fn on_reply(&mut self, request: &str, gate: Gate, reply: Reply) {
        let (asked_at, call) = self
            .open
            .remove(request)
            .expect("a second reply, or one to a withdrawn request");
        assert_eq!(gate, asked_at);
        let Reply::Allow(input) = reply else {
            return self.tally.refused += 1;
        };
        assert!(
            input.is_some() || !self.rewritten.contains(request),
            "the model's command runs in place of the user's"
        );
        assert!(
            input.is_none_or(|input| input == call.input),
            "allowed with another input"
        );
        assert!(
            self.licensed.contains(&call.input.to_string()),
            "allowed without a verdict"
        );
        if gate == Gate::Hook {
            return self.hooked.push(call);
        }
        self.licensed.remove(&call.input.to_string());
        self.tally.allowed += 1;
        if matches!(gate, Gate::Permission | Gate::SoleHook) {
            assert!(
                self.decisions.contains(call.id.as_ref().unwrap()),
                "allowed without a decision"
            );
            self.running.extend(call.id);
        }
    }

    /// With jobs that never finish and a user who refuses everything, every request must still end.
    fn wind_down(&mut self) {
        for _ in 0..STEPS {
            for (id, _) in self.cards.iter().filter(|(_, (_, open))| *open) {
                drop(self.broker.answered(answer(id, false), self.now));
            }
            self.now += CLEARING;
            self.broker.tick(self.now);
            self.drain();
            if self.open.is_empty() {
                break;
            }
        }
        assert!(self.open.is_empty(), "a request hangs");
        assert!(
            self.cards.values().all(|(_, open)| !open),
            "a card outlives its request"
        );
        self.crash();
        while !self.jobs.is_empty() {
            self.finish_job();
        }
        self.drain();
        assert!(
            self.broker.cases.is_empty() && self.held.is_empty(),
            "a case is never released"
        );
    }
}

fn broker() -> Broker {
    let home = std::env::temp_dir().join("nobody").display().to_string();
    Broker::new(
        Places::from_environment(&Environment::from(
            ["HOME", "USERPROFILE"].map(|name| (name.into(), home.clone())),
        ))
        .unwrap(),
    )
}

#[test]
fn every_request_gets_one_answer_and_no_allow_lacks_a_verdict() {
    let mut tally = Tally::default();
    for seed in 0..RUNS {
        let (open, hooked, running, jobs, cards, licensed, held, decisions) = Default::default();
        let (rng, now, broker, tally) =
            (Rng::with_seed(seed), Instant::now(), broker(), &mut tally);
        let mut world = World {
            rng,
            now,
            broker,
            tally,
            serial: 0,
            open,
            hooked,
            running,
            jobs,
            cards,
            licensed,
            held,
            decisions,
            rewritten: Default::default(),
        };
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            (0..STEPS).for_each(|_| world.step());
            world.wind_down();
        }));
        assert!(outcome.is_ok(), "seed {seed}");
    }
    let Tally {
        allowed,
        refused,
        cards,
        expired,
    } = tally;
    assert!(
        [allowed, refused, cards, expired]
            .iter()
            .all(|count| *count > 2000),
        "the runs are too tame"
    );
}

#[test]
fn a_card_has_no_time_limit() {
    let (mut broker, start) = (broker(), Instant::now());
    broker.asked("r".into(), Gate::SkillShell, ToolUse::default(), start);
    broker.judged(1, Ruling::Ask(Box::default()), start);
    assert_eq!(broker.deadline(), None);

    let later = start + Duration::from_secs(7 * 24 * 3600);
    broker.tick(later);
    broker.answered(answer("2", true), later).unwrap();
    broker.cleared(
        1,
        Clearance::Ready {
            input: None,
            recheck: false,
        },
        later,
    );
    assert!(matches!(
        broker.actions.back(),
        Some(Action::Reply {
            reply: Reply::Allow(None),
            ..
        })
    ));
}

#[test]
fn an_approval_serves_once_however_its_path_is_spelled() {
    let (mut broker, now) = (broker(), Instant::now());
    let cwd = broker.places.home.join("app");
    let read = |path: &str| ToolUse {
        id: Some("c".into()),
        input: json!({ "file_path": path }),
        cwd: cwd.clone(),
        ..ToolUse::default()
    };
    broker.asked(
        "hook".into(),
        Gate::Hook,
        read(cwd.join("a").to_str().unwrap()),
        now,
    );
    broker.judged(1, Ruling::Pass(Grounds::core("")), now);
    broker.asked("first".into(), Gate::Permission, read("~/app/./a"), now);
    assert!(matches!(
        broker.actions.back(),
        Some(Action::Reply {
            gate: Gate::Permission,
            reply: Reply::Allow(_),
            ..
        })
    ));
    broker.asked("second".into(), Gate::Permission, read("~/app/./a"), now);
    assert!(matches!(broker.actions.back(), Some(Action::Judge(..))));
}

fn decisions(broker: &mut Broker) -> Vec<Outcome> {
    let outcome = |action| {
        if let Action::Decide(decided) = action {
            Some(decided.outcome)
        } else {
            None
        }
    };
    broker.actions.drain(..).filter_map(outcome).collect()
}

#[test]
fn an_edit_that_the_users_hook_approves_first_is_still_recorded() {
    let (mut broker, now) = (broker(), Instant::now());
    let call = ToolUse {
        id: Some("c".into()),
        ..ToolUse::default()
    };
    broker.asked("hook".into(), Gate::Hook, call.clone(), now);
    broker.judged(1, Ruling::Allow(Grounds::core("")), now);
    broker.cleared(
        1,
        Clearance::Ready {
            input: None,
            recheck: true,
        },
        now,
    );
    broker.asked("ask".into(), Gate::Permission, call, now);
    broker.withdrawn("ask", now);
    broker.rechecked(1, Err("The file has changed.".into()), now);
    assert_eq!(broker.ran("c"), Some(1));
    assert_eq!(decisions(&mut broker), [Outcome::Allow]);
}

#[test]
fn a_long_call_is_not_taken_for_unjudged_however_many_others_pass() {
    let (mut broker, now) = (broker(), Instant::now());
    broker.announced("long", "Bash", &Value::Null);
    broker.ledger.settle("long", Outcome::Allow);
    (0..5000).for_each(|index| assert!(broker.ledger.settle(&index.to_string(), Outcome::Allow)));
    assert!(broker.resulted("long", false, now).is_ok());
    broker.announced("unseen", "Bash", &Value::Null);
    assert_eq!(
        broker.resulted("unseen", false, now),
        Err(Unjudged {
            tool: "Bash".into()
        })
    );
}

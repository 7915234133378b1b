//! Seeded interleavings of calls, answers, tickets, openings, connections, held writes, launches, crashes
//! and rewinds, with a fake clock.
//!
//! The simulated child asks as `claude` does, but in any order, and jobs finish late or never. What
//! may be allowed is worked out here, from the rulings and answers alone.

mod life;
mod single;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use countersign_guard::Permit;
use countersign_paths::Environment;
use countersign_protocol::{Answer, AnswerKind, Card, CardEnd, CardKind, Mode, Opening, Outcome};
use countersign_sandbox::{Connection, Reach, SettingsChange};
use fastrand::Rng;
use serde_json::json;
use tokio::sync::oneshot::{self, error::TryRecvError};

use super::*;
use crate::transcript::outcome::Returned;

const RUNS: u64 = 10_000;
const STEPS: usize = 90;
/// Few, so that a command comes again.
const RERUNS: [&str; 2] = ["test", "build"];

enum Job {
    Judge(Key, Box<Details>),
    /// With whether it follows an answer.
    Clear(Key, Box<Details>, bool),
    Recheck(Key),
    Ticket(Key, Box<Command>),
    Conclude(Key),
    Inspect(Key),
}

/// How often each thing has happened, over all runs.
type Tally = BTreeMap<&'static str, usize>;

type IsAllowed = Box<dyn FnMut() -> Result<bool, TryRecvError>>;

struct World {
    rng: Rng,
    now: Instant,
    calls: Calls,
    life: life::Life,
    tally: Tally,
    serial: u64,
    /// Requests that wait for a reply, and hooks after a call that do.
    open: BTreeMap<String, (Gate, ToolUse)>,
    held: BTreeSet<String>,
    /// The core's own requests and the connections that wait, each with its licence.
    asking: Vec<(String, IsAllowed)>,
    /// Calls whose hook has been approved, with the input that the child would now ask with.
    hooked: Vec<ToolUse>,
    running: Vec<ToolUse>,
    /// Calls that wait for their result, with whether they have failed.
    returning: Vec<(String, bool)>,
    background: Vec<String>,
    jobs: Vec<Job>,
    /// Every card that was ever shown, and whether it is still open.
    cards: BTreeMap<u64, (Arc<Card>, bool)>,
    /// What a ruling or the user has let through, and is not used up.
    licensed: BTreeSet<String>,
    /// The checkpoints that are taken, and whose call's end is not recorded.
    brackets: usize,
    /// The tickets that are neither redeemed nor taken back.
    tickets: BTreeSet<String>,
    /// What the user has opened since the last Stop or rewind, with the call that has used it.
    opened: BTreeMap<PathBuf, Option<String>>,
    decisions: BTreeSet<String>,
    /// The requests whose command the user has changed.
    rewritten: BTreeSet<String>,
}

fn pick<T>(rng: &mut Rng, items: &mut Vec<T>) -> Option<T> {
    (!items.is_empty()).then(|| items.swap_remove(rng.usize(..items.len())))
}

fn answer(card: &str, allow: bool) -> Answer {
    let decision = if allow { "allow" } else { "deny" };
    serde_json::from_value(json!({ "card": card, "decision": decision })).unwrap()
}

fn calls() -> Calls {
    let home = std::env::temp_dir().join("nobody").display().to_string();
    let variables = ["HOME", "USERPROFILE"].map(|name| (name.into(), home.clone()));
    Calls::new(Places::from_environment(&Environment::from(variables)).unwrap())
}

fn hook_of(call: &ToolUse, response: Value) -> ToolHook {
    ToolHook {
        tool_name: call.tool.clone(),
        tool_input: call.input.clone(),
        tool_use_id: call.id.clone(),
        cwd: call.cwd.clone(),
        permission_mode: None,
        agent_id: None,
        agent_type: None,
        tool_response: response,
    }
}

fn result(id: &str, failed: bool) -> Returned<'static> {
    Returned {
        id: id.to_owned(),
        text: String::new(),
        failed,
        data: &Value::Null,
    }
}

/// What makes a call differ from all others, whatever its command and ticket are.
fn licence(input: &Value) -> String {
    let command = input["command"].as_str().unwrap_or_default();
    format!(
        "{} {}",
        input["description"],
        command.trim_start_matches("ticket ")
    )
}

impl World {
    fn new(seed: u64, calls: Calls, tally: Tally) -> Self {
        let (open, held, asking, hooked, running, returning, background, jobs) = Default::default();
        let (cards, licensed, brackets, tickets, opened, decisions, rewritten) = Default::default();
        Self {
            rng: Rng::with_seed(seed),
            now: Instant::now(),
            calls,
            life: life::Life::default(),
            tally,
            serial: 0,
            open,
            held,
            asking,
            hooked,
            running,
            returning,
            background,
            jobs,
            cards,
            licensed,
            brackets,
            tickets,
            opened,
            decisions,
            rewritten,
        }
    }

    fn count(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }

    fn fresh(&mut self, kind: &str) -> String {
        self.serial += 1;
        format!("{kind}{}", self.serial)
    }

    fn ask(&mut self, gate: Gate, call: ToolUse) {
        let waiter = if gate.is_own() {
            let (sender, mut answer) = oneshot::channel();
            let is_allowed = move || {
                answer
                    .try_recv()
                    .map(|leave: Leave| leave != Leave::Refused)
            };
            self.asking
                .push((licence(&call.input), Box::new(is_allowed)));
            Waiter::Core(sender)
        } else {
            let request = self.fresh("r");
            self.open.insert(request.clone(), (gate, call.clone()));
            Waiter::Child(request)
        };
        self.calls.asked(waiter, gate, call, self.now);
    }

    fn call(&mut self) {
        use Gate::{Hook, Mention, Permission, SkillShell, SoleHook};
        let gates = [
            Hook, Hook, Hook, Hook, SoleHook, Permission, SkillShell, Mention,
        ];
        let gate = self.rng.choice(gates).unwrap();
        if !gate.is_own() && !self.life.has_child() {
            return;
        }
        let (name, command) = (self.fresh("call"), self.rng.choice(RERUNS));
        let call = ToolUse {
            id: (!matches!(gate, Mention | SkillShell)).then(|| name.clone()),
            tool: if gate == Mention {
                Tool::Read
            } else {
                Tool::Bash
            },
            input: json!({ "command": command, "description": name }),
            ..ToolUse::default()
        };
        // The frame comes before the hook, or after it, or never.
        let when = self.rng.u8(..3);
        for now in [0, 1] {
            if call.id.is_some() && when == now {
                (self.calls).announced(name.clone(), Tool::Bash, call.input.clone());
            }
            if now == 0 {
                self.ask(gate, call.clone());
            }
        }
    }

    fn step(&mut self) {
        match self.rng.u8(..144) {
            0..16 => self.call(),
            16..60 => self.finish_job(),
            60..72 => {
                if let Some(mut call) = pick(&mut self.rng, &mut self.hooked) {
                    // Another hook rewrites the call after ours.
                    if self.rng.u8(..5) == 0 {
                        call.input["description"] = self.fresh("other").into();
                        call.input["command"] = "other".into();
                    }
                    self.ask(Gate::Permission, call);
                }
            }
            72..84 => self.click(),
            84..86 => self.grant(),
            86..92 => self.finish_call(),
            92..96 => self.give_result(),
            96..98 => {
                if let Some(call) = pick(&mut self.rng, &mut self.background) {
                    self.calls.expire_holds(Some(&call));
                    let waits = |(_, it): &(_, Holding)| it.name == call;
                    assert!(
                        !self.calls.holds.iter().any(waits),
                        "a write waits for a command that has ended"
                    );
                    self.calls.command_ended(&call, false);
                    self.calls.task_ended("task", Some(&call), false);
                }
            }
            98..100 => {
                let mut theirs = self.open.keys().chain(&self.held).cloned().collect();
                if let Some(request) = pick(&mut self.rng, &mut theirs) {
                    self.open.remove(&request);
                    self.held.remove(&request);
                    self.calls.withdrawn(&request, self.now);
                }
            }
            100 => {
                self.now += Duration::from_secs(self.rng.choice([1, 61, 3600]).unwrap());
                self.calls.tick(self.now);
            }
            101 => self.stop(),
            102..105 => self.calls.reopen(),
            105..108 => self.open_sandbox(),
            108..111 => self.connect(),
            111 => self.calls.prompted(),
            112 => {
                self.calls.skill_loaded();
                self.calls.expire_questions(false);
            }
            140.. => self.write(),
            _ => self.step_life(),
        }
        self.drain();
    }

    fn stop(&mut self) {
        self.licensed.retain(|it| it.starts_with("host"));
        self.opened.clear();
        self.calls.stop("Stopped.", self.now);
        assert_eq!(self.calls.openings().count(), 0, "an opening outlives Stop");
        assert!(self.calls.holds.is_empty(), "a write waits after Stop");
    }

    fn open_sandbox(&mut self) {
        let read = PathBuf::from(self.fresh("file"));
        self.opened.insert(read.clone(), None);
        let opening = Opening {
            connect: None,
            call: String::new(),
            command: self.rng.choice(RERUNS).unwrap().to_owned(),
            read: Some(read),
        };
        let earlier = Command {
            name: "earlier".to_owned(),
            call: Arc::default(),
            permit: Permit::default(),
            openings: Vec::new(),
        };
        let before = self.calls.openings().count();
        self.calls.open(&earlier, Some(opening));
        assert_eq!(self.calls.openings().count(), before + 1, "openings add up");
    }

    /// From a command that runs, or from a daemon whose call has ended.
    fn connect(&mut self) {
        let running = self.running.iter().filter_map(|call| call.id.clone());
        let mut names = Vec::from_iter(
            running
                .chain(self.background.clone())
                .chain(["gone".into()]),
        );
        let (call, host) = (
            pick(&mut self.rng, &mut names),
            format!("host{}", self.rng.u8(..2)),
        );
        let (answer, mut answered) = oneshot::channel();
        self.asking.push((
            format!("{host} {call:?}"),
            Box::new(move || answered.try_recv()),
        ));
        let connection = Connection {
            address: None,
            is_registry: false,
            host,
            port: 443,
            reach: Reach::Public,
            name: None,
            call,
            command: None,
        };
        let asked = Connecting {
            connection,
            by_rules: None,
            answer,
        };
        self.calls.connects(asked, Mode::Default, true);
    }

    /// A command that runs, or a daemon, is about to change a source file or git's settings.
    fn write(&mut self) {
        let running = self.running.iter().filter_map(|call| call.id.clone());
        let mut names = Vec::from_iter(
            running
                .chain(self.background.clone())
                .chain(["gone".into()]),
        );
        let (name, file) = (pick(&mut self.rng, &mut names).unwrap(), self.fresh("held"));
        let mode = self
            .rng
            .choice([
                Mode::Default,
                Mode::Default,
                Mode::AcceptEdits,
                Mode::Plan,
                Mode::DontAsk,
            ])
            .unwrap();
        let held = if self.rng.bool() {
            self.licensed
                .extend((mode == Mode::AcceptEdits).then(|| file.clone()));
            Held::Source(file.clone().into())
        } else {
            Held::Settings(SettingsChange::Git {
                file: file.clone().into(),
                removed: Vec::new(),
                added: Vec::new(),
            })
        };
        let (answer, mut answered) = oneshot::channel();
        self.asking
            .push((file, Box::new(move || answered.try_recv())));
        self.calls.holds(
            Holding { name, held, answer },
            "build",
            mode,
            mode != Mode::DontAsk,
        );
    }

    fn grant(&mut self) {
        let waiting = self.calls.waiting().map(|(card, _)| card.to_owned());
        if let Some(id) = pick(&mut self.rng, &mut waiting.collect())
            && let (card, _) = &self.cards[&id.parse().unwrap()]
            && matches!(card.kind, CardKind::Tool(_))
        {
            self.licensed.insert(licence(&card.input));
            (self.calls).granted(&id, &Grounds::default(), &Permit::default(), self.now);
        }
    }

    /// Any card, also one that has closed.
    fn click(&mut self) {
        let mut latest = self.cards.values().rev().take(3).cloned().collect();
        let Some((card, open)) = pick(&mut self.rng, &mut latest) else {
            return;
        };
        let allow = self.rng.u8(..3) > 0;
        let is_commands = matches!(card.kind, CardKind::Network | CardKind::Write { .. });
        let rewrites = allow && !is_commands && self.rng.u8(..4) == 0;
        let command = rewrites.then(|| self.fresh("mine"));
        let mut answer = answer(&card.id, allow);
        if command.is_some() {
            answer.kind = AnswerKind::Tool {
                command: command.clone(),
                hides_secrets: false,
            };
        }
        if (self.calls.answered(answer, Mode::Default, self.now)).is_err() {
            return;
        }
        assert!(open, "a closed card took an answer");
        let mut input = card.input.clone();
        if let Some(command) = command {
            let is_editable = matches!(&card.kind, CardKind::Tool(it) if it.command_editable);
            assert!(is_editable, "a fixed command was rewritten");
            input["command"] = command.into();
            for (request, (_, call)) in &mut self.open {
                if licence(&call.input) == licence(&card.input) {
                    call.input = input.clone();
                    self.rewritten.insert(request.clone());
                }
            }
        }
        self.licensed.extend(match &card.kind {
            CardKind::Tool(_) if allow => Some(licence(&input)),
            CardKind::Write { files } if allow => Some(files[0].path.display().to_string()),
            CardKind::Network if allow => Some(format!(
                "{} {:?}",
                input["host"].as_str().unwrap(),
                card.call
            )),
            _ => None,
        });
    }

    fn finish_job(&mut self) {
        let card = |is_trust, details: &Details| {
            let (settings, mut card) = (Vec::new(), Box::<Card>::default());
            card.input = details.call.input.clone();
            if is_trust {
                card.kind = CardKind::Trust { settings };
            }
            card
        };
        let grounds = Grounds::core("Simulated.");
        match pick(&mut self.rng, &mut self.jobs) {
            None => {}
            Some(Job::Judge(key, mut details)) => {
                let ruling = match self.rng.u8(..10) {
                    0..3 => Ruling::Pass(grounds),
                    3..6 => Ruling::Allow(grounds),
                    6 => Ruling::Deny(grounds),
                    roll => Ruling::Ask(card(roll == 7, &details)),
                };
                if matches!(ruling, Ruling::Pass(_) | Ruling::Allow(_)) {
                    self.licensed.insert(licence(&details.call.input));
                }
                if let Ruling::Ask(card) = &ruling {
                    details.card = Card::clone(card);
                }
                self.calls.judged(key, ruling, details, self.now);
            }
            Some(Job::Clear(key, mut details, is_answered)) => {
                let for_trust = is_answered && matches!(details.card.kind, CardKind::Trust { .. });
                let clearance = match self.rng.u8(..10) {
                    2.. if for_trust => Clearance::Anew(CardEnd::Allowed),
                    0 => Clearance::Refused(CardEnd::Stale, grounds),
                    1 if !for_trust => Clearance::Ask(card(false, &details)),
                    _ => Clearance::Ready(None),
                };
                if !matches!(clearance, Clearance::Ready(_)) {
                    self.licensed.remove(&licence(&details.call.input));
                } else if self.rng.bool() {
                    // This stands for a checkpoint.
                    (details.warned, self.brackets) = (true, self.brackets + 1);
                }
                self.calls.cleared(key, clearance, details, self.now);
            }
            Some(Job::Recheck(key)) => {
                let result = (self.rng.u8(..4) > 0).then_some(()).ok_or("Stale.".into());
                self.calls.rechecked(key, result, self.now);
            }
            Some(Job::Ticket(key, command)) if self.calls.awaits_ticket(key) => {
                self.issue(key, *command);
            }
            Some(Job::Ticket(..)) => {}
            Some(Job::Conclude(key)) => self.calls.concluded(key, Vec::new()),
            Some(Job::Inspect(key)) => self.calls.inspected(key, Vec::new()),
        }
    }

    fn issue(&mut self, key: Key, command: Command) {
        let text = command.call.command().unwrap();
        for opening in &command.openings {
            assert_eq!(opening.command, text, "an opening for another command");
            let user = self.opened.get_mut(opening.read.as_ref().unwrap());
            let user = user.expect("an opening that was taken back");
            let user = user.get_or_insert_with(|| command.name.clone());
            assert_eq!(*user, command.name, "an opening serves twice");
            self.count("openings used");
        }
        let script = match self.rng.u8(..10) {
            0 => Err("the sandbox has ended".to_owned()),
            _ if command.call.id.is_none() => Ok(None),
            _ => {
                self.tickets.insert(command.name.clone());
                Ok(Some(format!("ticket {text}")))
            }
        };
        self.calls.ticketed(key, script, self.now);
    }

    fn finish_call(&mut self) {
        let Some(call) = pick(&mut self.rng, &mut self.running) else {
            return;
        };
        let (id, request) = (call.id.clone().unwrap(), self.fresh("r"));
        let mut response = Value::Null;
        match self.rng.u8(..5) {
            // Stop has ended it, and no hook comes.
            0 => return self.returning.push((id, true)),
            1 => {
                response = json!({ "backgroundTaskId": "task" });
                self.background.push(id.clone());
            }
            _ => {}
        }
        self.held.insert(request.clone());
        (self.calls).ran(request, hook_of(&call, response), true, self.now);
        self.returning.push((id, false));
    }

    fn give_result(&mut self) {
        if let Some((id, failed)) = pick(&mut self.rng, &mut self.returning) {
            let resulted = self.calls.resulted(result(&id, failed), false, self.now);
            assert_eq!(resulted, Ok(()), "a judged call is taken for unjudged");
        }
    }

    /// The child is gone, with all that it waited for.
    fn lose_child(&mut self) {
        (self.open, self.held, self.hooked) = Default::default();
        (self.running, self.returning, self.background) = Default::default();
        // Replies that are on their way reach nobody.
        self.calls.child_gone("Crashed.", self.now);
    }

    fn drain(&mut self) {
        while let Some(action) = self.calls.poll() {
            match action {
                Action::Judge(key, details) => self.jobs.push(Job::Judge(key, details)),
                Action::Clear(key, details, it) => {
                    self.jobs.push(Job::Clear(key, details, it.is_some()))
                }
                Action::Recheck(key, _) => self.jobs.push(Job::Recheck(key)),
                Action::Ticket(key, command) => self.jobs.push(Job::Ticket(key, command.into())),
                Action::Revoke(name) => drop(self.tickets.remove(&name)),
                Action::Conclude(call) => {
                    self.brackets -= usize::from(call.details.is_some());
                    self.jobs.push(Job::Conclude(call.key));
                }
                Action::Inspect(key, ..) => self.jobs.push(Job::Inspect(key)),
                Action::Proceed(hook, _) => {
                    assert!(self.held.remove(&hook.request), "a hook goes on twice");
                }
                Action::Reply(request, gate, reply) => self.on_reply(&request, gate, reply),
                Action::Ask(card) => self.on_card(card),
                Action::Close(id, Closing { end, .. }) => {
                    self.count(if end == CardEnd::Expired {
                        "expired"
                    } else {
                        "answered"
                    });
                    let (_, open) = self.cards.get_mut(&id.parse().unwrap()).unwrap();
                    assert!(std::mem::take(open), "a card closed twice");
                }
                Action::Decide(decided) => {
                    let is_first = decided.call.is_none_or(|call| self.decisions.insert(call));
                    assert!(is_first, "two decisions for one call");
                }
                Action::Background(..) => self.count("background"),
                Action::Remark(_) | Action::Grant(..) | Action::Show(_) | Action::Interrupt => {}
            }
        }
        let licensed = &self.licensed;
        self.asking.retain_mut(|(licence, answer)| {
            let answer = answer();
            assert!(
                answer != Ok(true) || licensed.contains(licence),
                "allowed unasked"
            );
            answer == Err(TryRecvError::Empty)
        });
    }

    fn on_card(&mut self, card: Arc<Card>) {
        self.count(match card.kind {
            CardKind::Network => "network cards",
            CardKind::Write { .. } => "write cards",
            _ => "cards",
        });
        let earlier = self.cards.insert(card.id.parse().unwrap(), (card, true));
        assert!(earlier.is_none(), "a card's id came twice");
        let open = self.cards.values().filter(|(_, open)| *open);
        let asking = open.filter(|(card, _)| matches!(card.kind, CardKind::Trust { .. }));
        assert!(asking.count() <= 1, "two trust cards at once");
    }

    fn on_reply(&mut self, request: &str, gate: Gate, reply: Reply) {
        let asked = self.open.remove(request);
        let (asked_at, mut call) = asked.expect("a second reply, or one to a withdrawn request");
        assert_eq!(gate, asked_at);
        let Reply::Allow(input) = reply else {
            self.returning.extend(call.id.map(|id| (id, true)));
            return self.count("refused");
        };
        assert!(
            input.is_some() || !self.rewritten.contains(request),
            "the model's command runs in place of the user's"
        );
        let licence = licence(&call.input);
        call.input = input.unwrap_or(call.input);
        assert_eq!(
            self::licence(&call.input),
            licence,
            "allowed with another input"
        );
        assert!(
            self.licensed.contains(&licence),
            "allowed without a verdict"
        );
        if let Some(id) = &call.id {
            let is_stamped = call.command().unwrap().starts_with("ticket ");
            assert!(
                is_stamped && self.tickets.contains(id),
                "allowed without a ticket"
            );
        }
        if gate == Gate::Hook {
            return self.hooked.push(call);
        }
        self.licensed.remove(&licence);
        self.count("allowed");
        if let Some(id) = &call.id {
            assert!(self.decisions.contains(id), "allowed without a decision");
            self.tickets.remove(id);
            self.running.push(call);
        }
    }

    /// With jobs that never finish and a user who refuses everything, every request must still end.
    fn wind_down(&mut self) {
        for _ in 0..STEPS {
            for (card, _) in self.cards.values().filter(|(_, open)| *open) {
                drop((self.calls).answered(answer(&card.id, false), Mode::Default, self.now));
            }
            self.now += approval::CLEARING;
            self.calls.tick(self.now);
            self.drain();
            if self.open.is_empty() && self.asking.is_empty() {
                break;
            }
        }
        assert!(
            self.open.is_empty() && self.asking.is_empty(),
            "a request hangs"
        );
        let is_open = |(_, open): &(_, bool)| *open;
        assert!(
            !self.cards.values().any(is_open),
            "a card outlives its request"
        );
        while !self.jobs.is_empty() {
            self.finish_job();
            self.drain();
        }
        assert!(self.held.is_empty(), "a hook after a call hangs");
        self.close();
        self.drain();
        assert!(self.calls.records.is_empty(), "a record is never dropped");
        assert!(self.calls.agents.is_empty() && self.calls.openings().count() == 0);
        assert_eq!(self.brackets, 0, "a call's end is never recorded");
        assert!(self.tickets.is_empty(), "a ticket is left");
        assert!(self.calls.holds.is_empty(), "a write is held for ever");
    }
}

#[test]
fn every_request_gets_one_answer_no_allow_lacks_a_verdict_and_every_table_ends_empty() {
    let (mut tally, places) = (Tally::new(), calls().places);
    for seed in 0..RUNS {
        let mut world = World::new(seed, Calls::new(places.clone()), tally);
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            world.begin();
            (0..STEPS).for_each(|_| world.step());
            world.wind_down();
        }));
        assert!(outcome.is_ok(), "seed {seed}");
        tally = world.tally;
    }
    assert_eq!(tally.len(), 15, "something never happened: {tally:?}");
    assert!(
        tally.values().all(|count| *count > 300),
        "the runs are too tame: {tally:?}"
    );
}

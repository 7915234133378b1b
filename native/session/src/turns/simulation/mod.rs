//! Seeded interleavings of prompts, steering, background tasks, errors, Stop and crashes, with a fake clock.
//!
//! Both pipes keep their order and deliver late. What may reach the model is worked out here, from
//! what the user did alone.

mod claude;

use std::collections::{BTreeMap, BTreeSet};

use claude::{Claude, Input, Message, Output};
use fastrand::Rng;

use super::*;

const RUNS: u64 = 10_000;
const STEPS: usize = 150;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Open,
    /// The user has pressed Stop since, so it can only come back.
    Stopped,
    Taken,
    Back,
}

#[derive(Debug, Default)]
struct Tally {
    joined: usize,
    late: usize,
    given_back: usize,
    refused: usize,
    held: usize,
    reports: usize,
    unstoppable: usize,
}

struct World<'a> {
    rng: Rng,
    now: Instant,
    tally: &'a mut Tally,
    turns: Turns,
    claude: Claude,
    serial: u64,
    /// By id, which is also the prompt's text.
    fates: BTreeMap<String, Fate>,
    shown: BTreeSet<String>,
    /// The prompts that waited when a turn failed.
    held: BTreeSet<String>,
    /// Those of them that were to steer it.
    held_steering: BTreeSet<String>,
    /// A prompt of the user's has reached the model in this turn, and nothing has gone wrong.
    succeeding: bool,
    has_failed: bool,
    /// Each hook that was answered, with the text that the core was told to judge.
    answered: BTreeMap<String, Option<String>>,
    in_turn: bool,
    numbering: bool,
    preparing: Option<Arc<Prompt>>,
    /// Records that are being written.
    jobs: usize,
}

impl World<'_> {
    fn fresh(&mut self, prefix: &str) -> String {
        self.serial += 1;
        format!("{prefix}{}", self.serial)
    }

    fn step(&mut self) {
        match self.rng.u8(..200) {
            0..14 => self.submit(),
            14..17 => self.withdraw(),
            17..19 => {
                self.claude.input.push_back(Input::Interrupt);
                self.stop();
            }
            19 => self.crash(),
            20 => self.replace_child(),
            21..24 => {
                // A report may quote what the user has written.
                let quoted = self.fates.keys().next_back().cloned().unwrap_or_default();
                let report = self.fresh("report");
                self.claude.task_ended(format!("{report} {quoted}"));
            }
            24..28 => self.jobs += 1,
            28 => self.release(),
            29..31 => {
                self.now += STOPPING;
                self.turns.tick(self.now);
            }
            31 => self.retry(),
            32 => self.turns.give_back_held(),
            _ => self.progress(),
        }
        self.settle();
    }

    fn progress(&mut self) {
        match self.rng.u8(..12) {
            0..2 => self.claude.read(),
            2..5 => {
                let request = self.fresh("r");
                self.claude.act(&mut self.rng, request);
            }
            5..9 => self.listen(),
            9 => self.jobs = self.jobs.saturating_sub(1),
            _ if std::mem::take(&mut self.numbering) => self.turns.opened(),
            _ => self.finish_preparing(),
        }
    }

    fn submit(&mut self) {
        let prefix = if self.rng.u8(..8) == 0 { "/cost" } else { "p" };
        let id = self.fresh(prefix);
        self.fates.insert(id.clone(), Fate::Open);
        let prompt = Prompt::new(id.clone(), id, Vec::new()).unwrap();
        let steer = prompt.command().is_none() && self.rng.u8(..3) > 0;
        self.turns.submit(prompt, steer);
    }

    fn withdraw(&mut self) {
        let ids = self.turns.waiting().map(|(prompt, _)| prompt.id.clone());
        if let Some(id) = self.rng.choice(ids.collect::<Vec<_>>()) {
            assert_eq!(self.turns.withdraw(&id).unwrap().id, id);
            assert_eq!(self.fates.insert(id, Fate::Back), Some(Fate::Open));
        }
    }

    fn release(&mut self) {
        self.held.clear();
        self.turns.release();
    }

    fn retry(&mut self) {
        self.turns.steer_again();
        self.free_steering();
    }

    fn free_steering(&mut self) {
        let freed = std::mem::take(&mut self.held_steering);
        self.held.retain(|id| !freed.contains(id));
    }

    fn stop(&mut self) {
        for fate in self.fates.values_mut().filter(|fate| **fate == Fate::Open) {
            *fate = Fate::Stopped;
        }
        self.turns.stop(self.now);
    }

    fn crash(&mut self) {
        self.stop();
        self.replace_child();
    }

    fn replace_child(&mut self) {
        self.check_model();
        self.claude = Claude::default();
        self.turns.child_gone();
    }

    fn finish_preparing(&mut self) {
        let Some(prompt) = self.preparing.take() else {
            return;
        };
        let (uuid, text) = (self.fresh("u"), prompt.text.clone());
        let written = (self.rng.u8(..20) > 0).then(|| Written {
            uuid: uuid.clone(),
            text: text.clone(),
        });
        if self.turns.prepared(&prompt.id, written) {
            let uuid = Some(uuid);
            let message = Message { uuid, text };
            self.claude.input.push_back(Input::Prompt(message));
        }
    }

    fn listen(&mut self) {
        match self.claude.output.pop_front() {
            Some(Output::Moved(uuid, to)) => self.turns.moved(&uuid, to),
            Some(Output::Hook { request, text }) => self.turns.hooked(request, text),
            Some(Output::Init) => self.turns.child_follows_prompts(),
            Some(Output::Answer) => assert_eq!(self.turns.answer_began(), Ok(())),
            Some(Output::Error) => {
                let waiting = self.turns.waiting();
                let waiting = Vec::from_iter(waiting.map(|(it, wait)| (it.id.clone(), wait)));
                if self.turns.failed() {
                    self.tally.held += waiting.len();
                    for (id, wait) in waiting {
                        if wait == Wait::Steering {
                            self.held_steering.insert(id.clone());
                        }
                        self.held.insert(id);
                    }
                    (self.succeeding, self.has_failed) = (false, true);
                }
            }
            Some(Output::Result) => self.turns.resulted(),
            None => {}
        }
    }

    fn settle(&mut self) {
        while let Some(action) = self.turns.poll(self.jobs > 0 || self.numbering) {
            self.follow(action);
        }
        self.check_model();
    }

    fn follow(&mut self, action: Action) {
        match action {
            Action::Open => {
                assert!(!self.in_turn, "two turns at once");
                (self.in_turn, self.numbering) = (true, true);
                let opening = self.turns.preparing.as_ref();
                if self.turns.is_preparing() && opening.unwrap().prompt.command().is_none() {
                    let mut waiting = self.turns.waiting();
                    assert!(waiting.all(|(_, wait)| wait != Wait::HeldSteering));
                    drop(waiting);
                    self.free_steering();
                }
            }
            Action::Show { prompt, joins } => {
                assert!(self.in_turn && !self.numbering, "shown outside a turn");
                assert!(!self.held.contains(&prompt.id), "sent behind a failure");
                assert!(self.shown.insert(prompt.id.clone()), "shown twice");
                self.tally.joined += usize::from(joins);
                self.tally.late += usize::from(!joins && !self.turns.is_preparing());
            }
            Action::Prepare(prompt, _) => assert!(self.preparing.replace(prompt).is_none()),
            // Its result may be on the way already.
            Action::CancelPreparing if self.rng.bool() => self.finish_preparing(),
            Action::CancelPreparing => self.preparing = None,
            Action::Recall(uuid) => self.claude.input.push_back(Input::Cancel(uuid)),
            Action::Taken { id, .. } => {
                assert!(self.shown.contains(&id), "taken in unseen");
                self.succeeding |= !self.has_failed && !id.starts_with('/');
                assert_eq!(self.fates.insert(id, Fate::Taken), Some(Fate::Open));
            }
            Action::Admit { request, unjudged } => {
                assert!(self.in_turn && !self.numbering, "admitted outside a turn");
                self.answer(request, true, unjudged);
            }
            Action::Refuse { request } => {
                self.tally.refused += 1;
                self.answer(request, false, None);
            }
            Action::GiveBack { prompt, shown } => {
                self.tally.given_back += 1;
                assert_eq!(shown, self.shown.contains(&prompt.id));
                let fate = self.fates.insert(prompt.id.clone(), Fate::Back);
                assert!(matches!(fate, Some(Fate::Open | Fate::Stopped)));
            }
            Action::Unstoppable => {
                self.tally.unstoppable += 1;
                self.crash();
            }
            Action::End { .. } => {
                assert!(self.in_turn && self.jobs == 0, "ended before its records");
                if self.succeeding {
                    self.held.clear();
                }
                (self.in_turn, self.succeeding, self.has_failed) = (false, false, false);
            }
        }
    }

    fn answer(&mut self, request: String, proceed: bool, unjudged: Option<String>) {
        let earlier = self.answered.insert(request.clone(), unjudged);
        assert!(earlier.is_none(), "a hook was answered twice");
        let answer = Input::HookAnswer { request, proceed };
        self.claude.input.push_back(answer);
    }

    /// The model hears only what the user still wanted at its hook, and what the core has judged.
    fn check_model(&mut self) {
        for (request, Message { uuid, text }) in self.claude.heard.drain(..) {
            if uuid.is_some() {
                assert_eq!(self.fates[&text], Fate::Taken, "{text} reached the model");
                assert_eq!(self.answered[&request], None);
            } else {
                self.tally.reports += 1;
                assert_eq!(
                    self.answered[&request],
                    Some(text),
                    "a report was not judged"
                );
            }
        }
    }

    /// Left alone, everything comes to its end without a time-out.
    fn wind_down(&mut self) {
        for _ in 0..20_000 {
            if self.claude.is_quiet() && !self.turns.is_working() {
                if self.turns.waiting().next().is_none() {
                    break;
                }
                self.release();
            }
            self.progress();
            self.settle();
        }
        assert!(self.claude.is_quiet(), "claude waits: {:?}", self.turns);
        assert!(!self.in_turn, "a turn never ends: {:?}", self.turns);
        assert!(self.turns.sent.is_empty(), "{:?}", self.turns);
        for (id, fate) in &self.fates {
            assert!(matches!(fate, Fate::Taken | Fate::Back), "{id} is lost");
        }
    }
}

#[test]
fn every_prompt_is_answered_or_given_back_and_none_reaches_the_model_unjudged() {
    let mut tally = Tally::default();
    for seed in 0..RUNS {
        let mut world = World {
            rng: Rng::with_seed(seed),
            now: Instant::now(),
            tally: &mut tally,
            turns: Turns::default(),
            claude: Claude::default(),
            serial: 0,
            fates: BTreeMap::new(),
            shown: BTreeSet::new(),
            held: BTreeSet::new(),
            held_steering: BTreeSet::new(),
            succeeding: false,
            has_failed: false,
            answered: BTreeMap::new(),
            in_turn: false,
            numbering: false,
            preparing: None,
            jobs: 0,
        };
        let run = std::panic::AssertUnwindSafe(|| {
            for _ in 0..STEPS {
                world.step();
            }
            world.wind_down();
        });
        assert!(std::panic::catch_unwind(run).is_ok(), "seed {seed}");
    }
    let Tally {
        joined,
        late,
        given_back,
        refused,
        held,
        reports,
        unstoppable,
    } = tally;
    let counts = [
        joined,
        late,
        given_back,
        refused,
        held,
        reports,
        unstoppable,
    ];
    println!("{tally:?}");
    assert!(
        counts.iter().all(|count| *count >= 100),
        "too few: {tally:?}"
    );
}

#[test]
fn an_answer_to_a_prompt_without_its_hook_is_caught() {
    let mut turns = Turns::default();
    turns.submit(
        Prompt::new("p".into(), "Go.".into(), Vec::new()).unwrap(),
        false,
    );
    assert!(matches!(turns.poll(false), Some(Action::Open)));
    turns.opened();
    let (uuid, text) = ("u".to_owned(), "Go.".to_owned());
    assert!(turns.prepared("p", Some(Written { uuid, text })));
    turns.moved("u", Lifecycle::Started);
    assert_eq!(turns.answer_began(), Err(Unhooked));
}

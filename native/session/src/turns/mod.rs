//! The turns: takes each prompt to the model or back to the user. It does no I/O and reads no clock.
//!
//! A prompt waits, is prepared, is written to `claude`, and is taken in at its `UserPromptSubmit` hook.
//! The hook is the last gate, so a prompt can be recalled until then. `claude` also starts turns
//! itself, as when a background command ends.

mod sent;
#[cfg(test)]
mod simulation;
mod terms;

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use countersign_protocol::claude::Lifecycle;
use sent::{Outgoing, Sent};
pub use terms::*;

use crate::prompt::Prompt;

/// How long `claude` may take to obey Stop.
const STOPPING: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    /// It waits for its number.
    Opening,
    Running,
    /// Only its records are left to finish.
    Ending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Course {
    /// No prompt of the user's has reached the model in it.
    Unprompted,
    Prompted,
    Failed,
    Stopped {
        deadline: Option<Instant>,
    },
}

impl Course {
    fn is_going(self) -> bool {
        matches!(self, Self::Unprompted | Self::Prompted)
    }
}

#[derive(Clone, Copy, Debug)]
struct Turn {
    phase: Phase,
    course: Course,
}

/// What `claude`'s main agent does. Only `Idle` owes no `result`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Agent {
    #[default]
    Idle,
    Answering,
    /// It began a turn with a prompt that was refused.
    Refused,
}

/// A prompt's hook, which waits for a turn to run in.
#[derive(Debug)]
struct Hook {
    request: String,
    text: String,
}

#[derive(Debug, Default)]
pub struct Turns {
    turn: Option<Turn>,
    agent: Agent,
    queue: Vec<(Arc<Prompt>, Wait)>,
    /// One at a time, which keeps their order.
    preparing: Option<Outgoing>,
    sent: Vec<Sent>,
    hooks: VecDeque<Hook>,
    /// The child reports where each prompt is. Without that, none can steer.
    follows_prompts: bool,
    actions: VecDeque<Action>,
}

impl Turns {
    /// The next thing to do. While records are `unfinished`, no turn ends and no prompt opens one.
    pub fn poll(&mut self, unfinished: bool) -> Option<Action> {
        if self.actions.is_empty() {
            self.advance(unfinished);
        }
        self.actions.pop_front()
    }

    /// When [`Self::tick`] is due.
    pub fn deadline(&self) -> Option<Instant> {
        match self.turn? {
            Turn {
                phase: Phase::Running,
                course: Course::Stopped { deadline },
            } => deadline,
            _ => None,
        }
    }

    /// There is a turn, or a prompt that is about to open one.
    pub fn is_working(&self) -> bool {
        self.turn.is_some() || self.waiting().any(|(_, wait)| !wait.is_held())
    }

    /// There is a turn, and more than its records is left of it.
    pub fn is_running(&self) -> bool {
        self.turn.is_some_and(|turn| turn.phase != Phase::Ending)
    }

    pub fn is_stopped(&self) -> bool {
        self.turn
            .is_some_and(|turn| matches!(turn.course, Course::Stopped { .. }))
    }

    /// What `claude` says now is about a prompt that was refused at its hook.
    pub fn is_refusing(&self) -> bool {
        self.agent == Agent::Refused
    }

    /// The prompt that opens the turn has not been written yet.
    pub fn is_preparing(&self) -> bool {
        self.preparing
            .as_ref()
            .is_some_and(|outgoing| outgoing.role == Role::Opens)
    }

    /// The prompt that opens the turn is written, and `claude` is busy with one of its own.
    pub fn is_overtaken(&self) -> bool {
        let waits = |sent: &Sent| sent.enters(Role::Opens) && !sent.started;
        self.follows_prompts && self.sent.iter().any(waits)
    }

    /// A prompt is about to be written that is to join the running turn.
    pub fn is_steering(&self) -> bool {
        let is_next = |(_, wait): &(_, Wait)| *wait == Wait::Steering;
        self.can_steer() && (self.preparing.is_some() || self.queue.iter().any(is_next))
    }

    /// The prompts that are not shown yet, oldest first.
    pub fn waiting(&self) -> impl Iterator<Item = (&Arc<Prompt>, Wait)> {
        let sent = self.sent.iter().filter_map(|sent| sent.wanted.as_ref());
        sent.chain(&self.preparing)
            .filter(|outgoing| outgoing.role == Role::Steers)
            .map(|outgoing| (&outgoing.prompt, Wait::Steering))
            .chain(self.queue.iter().map(|(prompt, wait)| (prompt, *wait)))
    }

    pub fn submit(&mut self, prompt: Prompt, steer: bool) {
        let wait = if steer { Wait::Steering } else { Wait::Queued };
        self.queue.push((Arc::new(prompt), wait));
    }

    /// Takes a waiting prompt back, unless `claude` has taken it in.
    pub fn withdraw(&mut self, id: &str) -> Option<Arc<Prompt>> {
        let is_named =
            |outgoing: &Outgoing| outgoing.role == Role::Steers && outgoing.prompt.id == id;
        if let Some(recalled) = self.recall(is_named).pop() {
            return Some(recalled.prompt);
        }
        let index = self.queue.iter().position(|(prompt, _)| prompt.id == id)?;
        Some(self.queue.remove(index).0)
    }

    /// Lets the prompts go on that a failure has held.
    pub fn release(&mut self) {
        for (_, wait) in &mut self.queue {
            if wait.is_held() {
                *wait = Wait::Queued;
            }
        }
    }

    /// The work of a failed turn must not go on without the prompts that were to steer it.
    /// True if there are any. With no turn running, the first of them opens one.
    pub fn steer_again(&mut self) -> bool {
        let mut found = false;
        for (_, wait) in &mut self.queue {
            if *wait == Wait::HeldSteering {
                (*wait, found) = (Wait::Steering, true);
            }
        }
        found
    }

    /// For the end of the conversation that they were held in.
    pub fn give_back_held(&mut self) {
        self.give_back_waiting(Wait::is_held);
    }

    fn give_back_waiting(&mut self, which: fn(Wait) -> bool) {
        for (prompt, _) in self.queue.extract_if(.., |(_, wait)| which(*wait)) {
            let shown = false;
            self.actions.push_back(Action::GiveBack { prompt, shown });
        }
    }

    pub fn opened(&mut self) {
        if let Some(turn) = &mut self.turn {
            turn.phase = Phase::Running;
        }
        if let Some(opening) = self.preparing.as_ref().filter(|_| self.is_preparing()) {
            let (prompt, joins) = (Arc::clone(&opening.prompt), false);
            self.actions.push_back(Action::Show {
                prompt: Arc::clone(&prompt),
                joins,
            });
            self.actions.push_back(Action::Prepare(prompt, Role::Opens));
        }
    }

    /// `written` is `None` if the prompt cannot go. True if the caller must now write it.
    #[must_use]
    pub fn prepared(&mut self, id: &str, written: Option<Written>) -> bool {
        let Some(outgoing) = self.preparing.take_if(|outgoing| outgoing.prompt.id == id) else {
            return false;
        };
        let Some(written) = written else {
            self.give_back(outgoing);
            return false;
        };
        self.sent.push(Sent {
            written,
            wanted: Some(outgoing),
            started: false,
        });
        true
    }

    pub fn hooked(&mut self, request: String, text: String) {
        self.hooks.push_back(Hook { request, text });
    }

    /// The child has announced that it reports where each prompt is.
    pub fn child_follows_prompts(&mut self) {
        self.follows_prompts = true;
    }

    /// `claude` tells where the prompt with this uuid is.
    pub fn moved(&mut self, uuid: &str, to: Lifecycle) {
        self.follows_prompts = true;
        let is_named = |sent: &Sent| sent.written.uuid == uuid;
        match to {
            Lifecycle::Started if self.agent != Agent::Answering => {
                if let Some(sent) = self.sent.iter_mut().find(|sent| is_named(sent)) {
                    sent.started = true;
                }
            }
            Lifecycle::Started | Lifecycle::Completed => self.take_in(is_named),
            Lifecycle::Cancelled => self.lose(is_named),
            Lifecycle::Other => {}
        }
    }

    /// The model begins a message of the main agent.
    pub fn answer_began(&mut self) -> Result<(), Unhooked> {
        if self.agent != Agent::Answering && !self.sent.is_empty() {
            return Err(Unhooked);
        }
        self.agent = Agent::Answering;
        Ok(())
    }

    /// The model's service has failed. What waits may build on this turn, so it is held.
    /// False if that is no news: the turn has failed before, or Stop is the cause.
    pub fn failed(&mut self) -> bool {
        let Some(turn) = self.turn.as_mut().filter(|turn| turn.course.is_going()) else {
            return false;
        };
        turn.course = Course::Failed;
        let recalled = self.recall(|outgoing| outgoing.role == Role::Steers);
        self.requeue(recalled);
        for (_, wait) in &mut self.queue {
            *wait = match wait {
                Wait::Steering | Wait::HeldSteering => Wait::HeldSteering,
                Wait::Queued | Wait::Held => Wait::Held,
            };
        }
        true
    }

    /// `claude`'s turn has its result. A command that it runs itself has had no hook.
    pub fn resulted(&mut self) {
        self.agent = Agent::Idle;
        self.hooks.clear();
        let all = !self.follows_prompts;
        self.take_in(|sent| all || sent.started);
    }

    /// Gives back every prompt that the model has not got. The caller interrupts `claude`.
    pub fn stop(&mut self, now: Instant) {
        for outgoing in self.recall(|_| true) {
            self.give_back(outgoing);
        }
        self.give_back_waiting(|_| true);
        if !self.is_stopped()
            && let Some(turn) = &mut self.turn
        {
            let deadline = Some(now + STOPPING);
            turn.course = Course::Stopped { deadline };
        }
    }

    /// A prompt that is being prepared stays: it may be the one that starts the next child.
    pub fn child_gone(&mut self) {
        self.agent = Agent::Idle;
        self.follows_prompts = false;
        self.hooks.clear();
        self.lose(|_| true);
    }

    pub fn tick(&mut self, now: Instant) {
        if self.deadline().is_some_and(|deadline| deadline <= now)
            && let Some(turn) = &mut self.turn
        {
            turn.course = Course::Stopped { deadline: None };
            self.actions.push_back(Action::Unstoppable);
        }
    }

    fn advance(&mut self, unfinished: bool) {
        self.serve_hooks();
        let is_over = self.is_over();
        let is_called = self.agent == Agent::Answering || !self.hooks.is_empty();
        match &mut self.turn {
            Some(turn) if turn.phase == Phase::Running && is_over => {
                turn.phase = Phase::Ending;
                if turn.course == Course::Prompted {
                    self.release();
                }
                self.advance(unfinished);
            }
            Some(turn) if turn.phase == Phase::Running => self.steer(),
            Some(turn) if turn.phase == Phase::Ending && !unfinished => {
                if self.actions.is_empty() {
                    let stopped = self.is_stopped();
                    self.turn = None;
                    self.actions.push_back(Action::End { stopped });
                }
            }
            Some(_) => {}
            None if is_called => self.open(),
            None if unfinished => {}
            None => self.open_next(),
        }
    }

    fn is_over(&self) -> bool {
        let awaited = |sent: &Sent| self.is_stopped() || sent.enters(Role::Opens);
        self.agent == Agent::Idle && !self.is_preparing() && !self.sent.iter().any(awaited)
    }

    fn open(&mut self) {
        self.turn = Some(Turn {
            phase: Phase::Opening,
            course: Course::Unprompted,
        });
        self.actions.push_back(Action::Open);
    }

    /// A prompt that came too late to steer goes before those that were queued.
    fn open_next(&mut self) {
        if self.agent != Agent::Idle || self.preparing.is_some() || !self.sent.is_empty() {
            return;
        }
        if let Some(prompt) = self
            .dequeue(Wait::Steering)
            .or_else(|| self.dequeue(Wait::Queued))
        {
            if prompt.command().is_none() {
                self.steer_again();
            }
            let role = Role::Opens;
            self.preparing = Some(Outgoing { prompt, role });
            self.open();
        }
    }

    fn can_steer(&self) -> bool {
        let is_going = |turn: Turn| turn.phase == Phase::Running && turn.course.is_going();
        self.turn.is_some_and(is_going)
            && self.follows_prompts
            && self.agent == Agent::Answering
            && !self.is_preparing()
            && !self.sent.iter().any(|sent| sent.enters(Role::Opens))
    }

    fn steer(&mut self) {
        if self.can_steer()
            && self.preparing.is_none()
            && let Some(prompt) = self.dequeue(Wait::Steering)
        {
            let role = Role::Steers;
            self.actions
                .push_back(Action::Prepare(Arc::clone(&prompt), role));
            self.preparing = Some(Outgoing { prompt, role });
        }
    }

    /// A hook is refused at once. One that may proceed waits for a turn to run in.
    fn serve_hooks(&mut self) {
        while let Some(hook) = self.hooks.pop_front() {
            let uuids = sent::named_by_hook(&self.sent, &hook.text);
            let is_named = |sent: &Sent| uuids.contains(&sent.written.uuid);
            let named = || self.sent.iter().filter(|sent| is_named(sent));
            if self.is_stopped() || named().any(|sent| sent.wanted.is_none()) {
                // `claude` may have joined a prompt that is still wanted to one that is recalled.
                let refused = self.sent.extract_if(.., |sent| is_named(sent));
                let wanted = refused.filter_map(|sent| sent.wanted).collect();
                self.requeue(wanted);
                if self.agent == Agent::Idle {
                    self.agent = Agent::Refused;
                }
                let request = hook.request;
                self.actions.push_back(Action::Refuse { request });
                continue;
            }
            let is_users = sent::is_all_of(&hook.text, named());
            let is_over = self.is_over();
            let Some(turn) = self.turn.as_mut().filter(|turn| {
                turn.phase == Phase::Running && (turn.course == Course::Unprompted || !is_over)
            }) else {
                return self.hooks.push_front(hook);
            };
            if turn.course == Course::Unprompted && !uuids.is_empty() {
                turn.course = Course::Prompted;
            }
            self.take_in(is_named);
            self.agent = Agent::Answering;
            self.actions.push_back(Action::Admit {
                request: hook.request,
                unjudged: (!is_users).then_some(hook.text),
            });
        }
    }

    fn take_in(&mut self, which: impl Fn(&Sent) -> bool) {
        let joins = self.agent == Agent::Answering;
        for sent in self.sent.extract_if(.., |sent| which(sent)) {
            let Some(Outgoing { prompt, role }) = sent.wanted else {
                continue;
            };
            let (id, uuid) = (prompt.id.clone(), sent.written.uuid);
            if role == Role::Steers {
                self.actions.push_back(Action::Show { prompt, joins });
            }
            self.actions.push_back(Action::Taken { id, uuid });
        }
    }

    /// `claude` no longer has these prompts.
    fn lose(&mut self, which: impl Fn(&Sent) -> bool) {
        let lost: Vec<_> = self.sent.extract_if(.., |sent| which(sent)).collect();
        for outgoing in lost.into_iter().filter_map(|sent| sent.wanted) {
            self.give_back(outgoing);
        }
    }

    /// Takes back prompts that have left the queue, oldest first.
    fn recall(&mut self, which: impl Fn(&Outgoing) -> bool) -> Vec<Outgoing> {
        let mut recalled = Vec::new();
        for sent in &mut self.sent {
            if let Some(outgoing) = sent.wanted.take_if(|outgoing| which(outgoing)) {
                recalled.push(outgoing);
                self.actions
                    .push_back(Action::Recall(sent.written.uuid.clone()));
            }
        }
        if let Some(outgoing) = self.preparing.take_if(|outgoing| which(outgoing)) {
            recalled.push(outgoing);
            self.actions.push_back(Action::CancelPreparing);
        }
        recalled
    }

    fn requeue(&mut self, prompts: Vec<Outgoing>) {
        for outgoing in prompts.into_iter().rev() {
            match outgoing.role {
                Role::Steers => self.queue.insert(0, (outgoing.prompt, Wait::Steering)),
                Role::Opens => self.give_back(outgoing),
            }
        }
    }

    fn dequeue(&mut self, wanted: Wait) -> Option<Arc<Prompt>> {
        let index = self.queue.iter().position(|(_, wait)| *wait == wanted)?;
        Some(self.queue.remove(index).0)
    }

    fn give_back(&mut self, Outgoing { prompt, role }: Outgoing) {
        let is_opening = self.turn.is_some_and(|turn| turn.phase == Phase::Opening);
        let shown = role == Role::Opens && !is_opening;
        self.actions.push_back(Action::GiveBack { prompt, shown });
    }
}

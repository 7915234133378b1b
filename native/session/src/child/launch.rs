//! The child's life, and the steps that see to it that one runs with what the project may load now.
//! It does no I/O.

use std::{collections::VecDeque, path::PathBuf};

use crate::trust::Loading;

/// Counts the passes through the steps, so that the work of an earlier one is ignored.
pub type Attempt = u64;

/// What a child cannot change while it runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Setup {
    pub chosen: Option<PathBuf>,
    pub keep_env: Vec<String>,
    pub loading: Loading,
}

#[derive(Debug, Default, PartialEq)]
enum Life {
    #[default]
    Absent,
    /// It has not answered `initialize` yet.
    Starting(Setup),
    Ready(Setup),
    /// The next prompt needs a new child.
    Outdated,
    /// It still writes the conversation that the next one resumes.
    Ending,
}

#[derive(Debug, Default, PartialEq)]
enum Step {
    #[default]
    None,
    Trusting,
    Surveying,
    Replacing(Setup),
    Locating,
    Starting,
    Learning,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    /// Ask the user about the project's settings, if they need a card. Answer with `Launch::trusted`.
    Trust(Attempt),
    /// Answer with `Launch::surveyed`.
    Survey(Attempt),
    /// End the child, with `Launch::gone` and then `Launch::ended`.
    Replace,
    /// Find `claude` and start it. Answer with `Launch::spawned`, and then `Launch::initialized`.
    Locate(Attempt, Setup),
    /// Ask the child for the managed settings. Answer with `Launch::learnt`.
    Learn(Attempt),
    /// Whether a child runs now. If none does, the cause has been reported.
    Done(bool),
}

#[derive(Debug, Default)]
pub struct Launch {
    life: Life,
    step: Step,
    attempt: Attempt,
    /// What this pass began with may be out of date.
    again: bool,
    /// Nothing but a prompt waits for it.
    is_for_prompt: bool,
    is_closed: bool,
    actions: VecDeque<Action>,
}

impl Launch {
    pub fn poll(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    pub fn is_under_way(&self) -> bool {
        self.step != Step::None
    }

    pub fn is_ready(&self) -> bool {
        matches!(self.life, Life::Ready(_) | Life::Outdated)
    }

    /// There is a child, and nothing says that a prompt would replace it.
    pub fn is_current(&self) -> bool {
        matches!(self.life, Life::Starting(_) | Life::Ready(_))
    }

    pub fn outdate(&mut self) {
        match self.life {
            Life::Ready(_) => self.life = Life::Outdated,
            // No survey gives this setup.
            Life::Starting(ref mut setup) => setup.chosen = Some(PathBuf::new()),
            _ => {}
        }
    }

    pub fn want(&mut self, for_prompt: bool) {
        self.again = self.is_under_way();
        self.is_for_prompt = for_prompt && (self.is_for_prompt || !self.again);
        if !self.again {
            self.begin();
        }
    }

    /// For another conversation, or another place in this one. The child must be gone.
    pub fn restart(&mut self) {
        self.is_for_prompt = false;
        self.begin();
    }

    /// The prompt that wanted it is taken back.
    pub fn unwanted(&mut self) {
        if self.is_for_prompt && matches!(self.step, Step::Trusting | Step::Surveying) {
            self.step = Step::None;
        }
    }

    /// A fault ends the attempt. With `for_good`, no other follows.
    pub fn give_up(&mut self, for_good: bool) {
        self.is_closed |= for_good;
        self.actions.clear();
        if std::mem::take(&mut self.step) != Step::None {
            self.actions.push_back(Action::Done(false));
        }
    }

    pub fn is_at(&self, attempt: Attempt) -> bool {
        self.is_under_way() && self.attempt == attempt
    }

    /// Whatever the answer, or without one, only what is trusted loads.
    pub fn trusted(&mut self, attempt: Attempt) {
        if self.is_at(attempt) {
            self.go_on(Step::Surveying, Action::Survey(attempt));
        }
    }

    pub fn surveyed(&mut self, attempt: Attempt, setup: Setup) {
        match &self.life {
            _ if !self.is_at(attempt) => {}
            Life::Ready(has) if *has == setup => self.go_on(Step::Learning, Action::Learn(attempt)),
            Life::Absent => self.go_on(Step::Locating, Action::Locate(attempt, setup)),
            Life::Ending => self.step = Step::Replacing(setup),
            _ => self.go_on(Step::Replacing(setup), Action::Replace),
        }
    }

    /// The child has been told to end. An attempt that needed it begins again.
    pub fn gone(&mut self) {
        self.life = Life::Ending;
        if matches!(self.step, Step::Starting | Step::Learning) {
            self.begin();
        }
    }

    pub fn ended(&mut self) {
        self.life = Life::Absent;
        if let Step::Replacing(setup) = &self.step {
            self.go_on(Step::Locating, Action::Locate(self.attempt, setup.clone()));
        }
    }

    /// The child of an attempt that [`Self::is_at`] has been started.
    pub fn spawned(&mut self, setup: Setup) {
        (self.life, self.step) = (Life::Starting(setup), Step::Starting);
    }

    pub fn initialized(&mut self, attempt: Attempt) {
        if let Life::Starting(setup) = &self.life
            && self.is_at(attempt)
        {
            self.life = Life::Ready(setup.clone());
            self.go_on(Step::Learning, Action::Learn(attempt));
        }
    }

    pub fn learnt(&mut self, attempt: Attempt) {
        match self.is_at(attempt) {
            true if self.again => self.begin(),
            true => self.go_on(Step::None, Action::Done(true)),
            false => {}
        }
    }

    fn begin(&mut self) {
        // Whoever waits now must not take the end of an earlier pass for that of this one.
        self.actions.retain(|it| *it != Action::Done(true));
        (self.attempt, self.again) = (self.attempt + 1, false);
        match self.is_closed {
            true => self.go_on(Step::None, Action::Done(false)),
            false => self.go_on(Step::Trusting, Action::Trust(self.attempt)),
        }
    }

    fn go_on(&mut self, step: Step, action: Action) {
        self.step = step;
        self.actions.push_back(action);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_that_comes_as_a_pass_ends_waits_for_its_own() {
        let mut launch = Launch::default();
        launch.want(false);
        launch.trusted(1);
        launch.surveyed(1, Setup::default());
        launch.spawned(Setup::default());
        launch.initialized(1);
        while launch.poll().is_some() {}

        launch.outdate();
        launch.learnt(1);
        launch.want(true);
        assert_eq!(
            [launch.poll(), launch.poll()],
            [Some(Action::Trust(2)), None]
        );
    }
}

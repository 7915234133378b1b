//! Secrets in a conversation: each route by which text from the machine reaches the model.
//!
//! The `launcher` filters what commands print, `results` masks what any call returns, and `notes` keeps
//! `claude` from quoting files by itself, as `instructions` does from loading them.
//! `calls` is the way back, and what a card offers.

mod calls;
mod instructions;
mod launcher;
mod lookout;
mod notes;
mod results;
mod start_up;

use std::{collections::HashSet, sync::Arc};

use countersign_protocol::{Event, HiddenSecret, NoticeCode};
use countersign_secrets::placeholders;
pub use instructions::{EXCLUDES, Instructions};
pub use launcher::Launcher;
use lookout::Lookout;
pub use notes::{Look, Notes};
use results::Screened;
use serde_json::Value;

use crate::{
    calls::PostHook,
    jobs::{Handle, Jobs, Workspace},
    request::Fault,
    transcript::Entry,
    trust::Trust,
    view::{View, notice},
};

/// How many placeholders one row lists.
const MOST_LISTED: usize = 500;
const BRIEF: &str = "Countersign hides the user's secrets from you. A word that starts with HIDDEN- and ends in ten \
hexadecimal digits stands for one; the real value is intact in its file, and programs get it. An Edit cannot match such \
a word, so edit around it. A Write of the same file keeps the secret if the word stays under its key, with the rest of \
its value unchanged. Anywhere else the word is refused: refer to the variable or the file instead. If you need the value \
itself, ask the user, who can send it.";

#[derive(Default)]
pub struct Masking {
    pub launcher: Launcher,
    pub notes: Notes,
    lookout: Lookout,
    pub instructions: Instructions,
    /// The model's context says what a placeholder is.
    pub is_briefed: bool,
}

pub enum Done {
    /// For the child with this id: its hook, the words for the model, and what came of the result.
    Screened(
        Option<u64>,
        Arc<PostHook>,
        Vec<String>,
        Result<Screened, Fault>,
    ),
    Looked(Look),
    /// A file that `claude` may quote has changed.
    Changed,
    /// A prompt's attachments have these.
    Attached(Vec<HiddenSecret>),
    /// With the words that give the model the values.
    Sent(Result<String, Fault>),
}

pub enum Action {
    /// Let the hook go on, with these words, and perhaps with another result.
    Proceed(Arc<PostHook>, Vec<String>, Option<Value>),
    /// Stop the turn. `claude` drops the result of a call that is interrupted while its hook waits.
    Withhold,
}

impl Masking {
    /// The flag settings that this child lacks.
    pub fn settings(
        &mut self,
        run: u64,
        sandbox: Option<String>,
        workspace: &Workspace,
        trust: &Trust,
    ) -> Vec<Value> {
        let launcher = self.launcher.settings(run, sandbox, workspace);
        launcher
            .into_iter()
            .chain(self.notes.settings(run))
            .chain(self.instructions.settings(trust))
            .collect()
    }

    /// The hook after a call goes on once its result is masked.
    pub fn screen(
        &mut self,
        run: Option<u64>,
        hook: PostHook,
        mut words: Vec<String>,
        view: &mut View,
        handle: &Handle,
    ) {
        words.extend(self.launcher.ended(&hook, view));
        let (hook, notes) = (Arc::new(hook), self.notes.clone());
        handle.spawn(|handle| async move {
            let shared = Arc::clone(&hook);
            let screened = handle.work(move |it| results::screen(it, &shared, &notes));
            Done::Screened(run, hook, words, screened.await)
        });
    }

    /// `run` is the child that there is now.
    pub fn on_done(
        &mut self,
        done: Done,
        run: Option<u64>,
        view: &mut View,
        jobs: &mut Jobs,
    ) -> Option<Action> {
        match done {
            Done::Changed => self.notes.look_again(jobs),
            Done::Screened(asker, ..) if asker != run => {}
            Done::Screened(_, hook, words, Ok(mut screened)) => {
                self.looked(std::mem::take(&mut screened.look), view, &jobs.handle);
                return Some(self.screened(hook, words, screened, view));
            }
            Done::Screened(.., Err(fault)) => {
                view.report(fault);
                return Some(Action::Withhold);
            }
            Done::Looked(look) => self.looked(look, view, &jobs.handle),
            Done::Attached(secrets) => {
                view.show(Event::Hidden { secrets });
                (self.briefing(true).into_iter()).for_each(|brief| view.show(Entry::Remark(brief)));
            }
            Done::Sent(Ok(words)) => view.show(Entry::Note(words)),
            Done::Sent(Err(fault)) => view.refuse(fault),
        }
        None
    }

    fn looked(&mut self, look: Look, view: &mut View, handle: &Handle) {
        if let Some(words) = self.notes.looked(look) {
            view.show(Entry::Note(words));
        }
        let inbox = handle.inbox.clone();
        let changed = move || drop(inbox.send(Done::Changed.into()));
        self.lookout.watch(self.notes.open_files(), changed);
    }

    fn screened(
        &mut self,
        hook: Arc<PostHook>,
        mut words: Vec<String>,
        screened: Screened,
        view: &mut View,
    ) -> Action {
        if screened.has_placeholders {
            words.extend(self.briefing(!hook.is_subagents));
        }
        let Some((keys, error)) = screened.unmaskable else {
            words.extend(screened.disclosure);
            return Action::Proceed(hook, words, screened.replacement);
        };
        let (tool, keys) = (&hook.call.tool, keys.join(", "));
        let message = format!(
            "The turn was stopped, because the error of {tool} held a secret ({keys}) that Claude would have seen. \
         Your next message gives Claude that error without it."
        );
        view.show(notice(NoticeCode::SecretWithheld, message));
        words.push(format!(
            "The user did not reject the last call of {tool}. It ran, and failed with:\n{error}"
        ));
        view.show(Entry::Remark(words.join("\n\n")));
        Action::Withhold
    }

    /// What the model is told when it gets a placeholder. A subagent has a context of its own.
    fn briefing(&mut self, is_main: bool) -> Option<String> {
        let knows = is_main && std::mem::replace(&mut self.is_briefed, true);
        (!knows).then(|| BRIEF.to_owned())
    }
}

/// Looks at all of the project's files. Nothing waits for this, but the next text that is masked.
pub fn learn(jobs: &Jobs) {
    jobs.handle.run(|workspace| workspace.secrets.refresh());
}

/// The placeholders in a text that has gone to the model.
pub fn hidden_in(text: &str) -> Vec<HiddenSecret> {
    let mut listed = HashSet::new();
    let all = placeholders(text.as_bytes()).map(|found| HiddenSecret {
        placeholder: found.to_string(),
        key: found.name,
    });
    let new = all.filter(|secret| listed.insert(secret.placeholder.clone()));
    new.take(MOST_LISTED).collect()
}

/// The user wants the model to have these values after all.
pub fn send(wanted: Vec<String>, jobs: &mut Jobs) {
    let job = move |workspace: &Workspace| {
        let value = |written: &String| {
            let placeholder = placeholders(written.as_bytes()).next()?;
            Some((
                placeholder.to_string(),
                workspace.secrets.value_of(&placeholder)?,
            ))
        };
        let values = wanted.iter().map(value).collect::<Option<Vec<_>>>();
        let gone = "Countersign no longer knows that value. You can paste it into your message.";
        let values = values
            .filter(|it| !it.is_empty())
            .ok_or_else(|| Fault::invalid(gone))?;
        values
            .iter()
            .for_each(|(_, value)| workspace.secrets.show(value));
        Ok(disclosure(&values))
    };
    jobs.run_in_order(job, Done::Sent);
}

/// Each placeholder with its value.
fn disclosure(values: &[(String, String)]) -> String {
    let lines = values
        .iter()
        .map(|(placeholder, value)| format!("\n{placeholder} is {value}"));
    format!(
        "The user lets you see these values:{}",
        String::from_iter(lines)
    )
}

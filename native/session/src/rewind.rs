//! Goes back to a prompt, with or without the files. It does no I/O.
//!
//! A running child drops the turns itself, and keeps its background commands. Where it cannot, the
//! next child resumes the conversation from before the prompt. The files are tried first and written
//! last, so that a conflict changes nothing.

use countersign_protocol::Undo;

use crate::{
    request::Fault,
    transcript::{Entry, Transcript},
};

#[derive(Default)]
pub struct Rewind {
    stage: Stage,
    prompt: String,
    files: bool,
    /// Files that are in conflict may be left.
    rest: bool,
}

#[derive(Default)]
enum Stage {
    #[default]
    Idle,
    Checking,
    Dropping(Option<Before>),
    /// With the earliest prompt that has gone.
    Undoing(String),
}

/// The uuid of the last message before a prompt that `claude` has saved, or why there is no going back to it.
type Before = Result<Option<String>, Fault>;

/// The prompts to drop, by their uuids.
pub struct Target {
    pub first: String,
    pub last: String,
    pub before: Option<Before>,
}

pub enum Action {
    /// Try the undo, if there is to be one, and look for the prompts with these
    /// uuids in `claude`'s file. Answer with `Rewind::checked`.
    Check(Option<Undo>, Vec<String>),
    /// Have the child drop all from the first uuid to the second. Answer with `Rewind::dropped`.
    Drop(String, String),
    /// End the child. The next one keeps the messages up to this uuid, or none.
    Restart(Option<String>),
    /// Answer with `Rewind::undone`.
    Undo(Undo),
    Finish(Rewound),
    Refuse(Fault),
}

pub struct Rewound {
    /// The prompts from the first to the second go back to the composer.
    pub prompts: (String, String),
    /// What the undo of the files gave, if the user wanted one.
    pub undone: Option<Result<Vec<Entry>, Fault>>,
}

impl Rewind {
    pub fn is_under_way(&self) -> bool {
        !matches!(self.stage, Stage::Idle)
    }

    pub fn begin(
        &mut self,
        prompt: String,
        files: bool,
        rest: bool,
        all: &Transcript,
    ) -> Vec<Action> {
        let uuids = match all.uuids_from(&prompt) {
            _ if self.is_under_way() => Err(Fault::invalid("A rewind is under way already.")),
            uuids => uuids,
        };
        vec![uuids.map_or_else(Action::Refuse, |uuids| {
            self.rest = rest;
            let undo = files.then(|| self.undo_from(&prompt, all));
            (self.stage, self.prompt, self.files) = (Stage::Checking, prompt, files);
            Action::Check(undo, uuids)
        })]
    }

    /// There is no target if `claude` has none of the prompts.
    pub fn checked(
        &mut self,
        found: Result<Option<Target>, Fault>,
        all: &Transcript,
    ) -> Vec<Action> {
        match found {
            _ if !matches!(self.stage, Stage::Checking) => Vec::new(),
            Err(fault) => self.end(Action::Refuse(fault)),
            Ok(None) => self.go_on(&[], all),
            Ok(Some(target)) => {
                self.stage = Stage::Dropping(target.before);
                vec![Action::Drop(target.first, target.last)]
            }
        }
    }

    /// With the uuids of the prompts that the child has removed, unless it could not.
    pub fn dropped(&mut self, removed: Option<Vec<String>>, all: &Transcript) -> Vec<Action> {
        let Stage::Dropping(before) = &mut self.stage else {
            return Vec::new();
        };
        match (removed, before.take()) {
            (None, Some(Err(fault))) => self.end(Action::Refuse(fault)),
            (None, Some(Ok(after))) => {
                let restart = [Action::Restart(after)].into_iter();
                restart.chain(self.go_on(&[], all)).collect()
            }
            (removed, _) => self.go_on(&removed.unwrap_or_default(), all),
        }
    }

    pub fn undone(&mut self, undone: Result<Vec<Entry>, Fault>) -> Vec<Action> {
        match &self.stage {
            Stage::Undoing(first) => self.finish(first.clone(), Some(undone)),
            _ => Vec::new(),
        }
    }

    /// The files are in conflict. Gives the prompt.
    pub fn give_up(&mut self) -> String {
        self.stage = Stage::Idle;
        self.prompt.clone()
    }

    fn undo_from(&self, prompt: &str, all: &Transcript) -> Undo {
        Undo {
            changes: all.changes_from(prompt),
            rest: self.rest,
            ..Undo::default()
        }
    }

    fn go_on(&mut self, removed: &[String], all: &Transcript) -> Vec<Action> {
        let first = all.joined_with(&self.prompt, removed);
        if !self.files {
            return self.finish(first, None);
        }
        let undo = self.undo_from(&first, all);
        self.stage = Stage::Undoing(first);
        vec![Action::Undo(undo)]
    }

    fn finish(&mut self, first: String, undone: Option<Result<Vec<Entry>, Fault>>) -> Vec<Action> {
        let prompts = (first, self.prompt.clone());
        self.end(Action::Finish(Rewound { prompts, undone }))
    }

    fn end(&mut self, last: Action) -> Vec<Action> {
        self.stage = Stage::Idle;
        vec![last]
    }
}

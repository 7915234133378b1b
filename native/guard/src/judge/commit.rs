//! What a call does on its way to `git commit` or `git push`, from which the files in them can be told.

use std::path::{Path, PathBuf};

use super::Case;
use crate::{
    disk::{Zone, is_vague},
    effect::{Access, Effect, Invocation, Place, Standing, Step},
    text::Word,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Commit {
    /// Each call of git: its folder, and its words from the subcommand on. None for one that is not known.
    pub git_calls: Vec<(PathBuf, Vec<Option<String>>)>,
    /// The files and folders of the project that are changed before.
    pub written: Vec<PathBuf>,
    /// A program runs before whose writes are not known.
    pub may_write_more: bool,
}

impl Commit {
    /// All up to the call's last commit or push, if it has one.
    pub(super) fn of(case: &Case<'_>) -> Option<Self> {
        let mut search = Search {
            case,
            so_far: Self::default(),
            found: None,
        };
        search.steps(&case.trace.steps);
        search.found
    }
}

struct Search<'a> {
    case: &'a Case<'a>,
    so_far: Commit,
    found: Option<Commit>,
}

impl Search<'_> {
    fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            match &step.effect {
                Effect::File {
                    access,
                    place: Place::Local(local),
                    ..
                } if access.changes() => {
                    // Changing a mode or a time leaves nothing to review.
                    let is_empty_change = *access == Access::Touch && local.existed;
                    if is_vague(&local.real) {
                        self.so_far.may_write_more = true;
                    } else if !is_empty_change && self.case.disk.zone(&local.real) == Zone::Project
                    {
                        self.so_far.written.push(local.real.clone());
                    }
                }
                Effect::Run(invocation) => {
                    stacker::maybe_grow(64 << 10, 1 << 20, || self.invocation(invocation));
                }
                Effect::Within(_, steps) => self.steps(steps),
                _ => {}
            }
        }
    }

    fn invocation(&mut self, invocation: &Invocation) {
        let program = invocation
            .words
            .first()
            .and_then(|word| Path::new(&word.text).file_stem());
        if program.is_none_or(|name| name != "git") {
            self.steps(&invocation.steps);
            self.so_far.may_write_more |= matches!(invocation.standing, Standing::Own(_));
            return;
        }
        let (mut words, mut folder, mut commits) = (&invocation.words, self.case.call.cwd, false);
        for step in &invocation.steps {
            match &step.effect {
                Effect::Spelling(without_globals) => words = without_globals,
                Effect::Commit => commits = true,
                // A git that changes its repository touches the folder in which it runs.
                Effect::File {
                    text,
                    access: Access::Touch,
                    place: Place::Local(local),
                } if text == "." => {
                    folder = &local.real;
                }
                _ => {}
            }
        }
        let known = |word: &Word| {
            (word.is_known() && !is_vague(Path::new(&word.text))).then(|| word.text.clone())
        };
        let words = words.iter().skip(1).map(known).collect();
        self.so_far.git_calls.push((folder.to_owned(), words));
        if commits {
            self.found = Some(self.so_far.clone());
        }
    }
}

//! A proof is for the shell as it is installed, and `claude` first restores the user's aliases, functions
//! and options. So a command that passes by a proof gets a mark, at which the shell drops them.
//!
//! zsh expands a command's aliases before it runs any of it. So [`Plain::prologue`] looks for the mark
//! beforehand, and drops aliases and options. The mark itself then drops the functions, but for
//! those of `claude`'s own `grep`, `find` and `rg` that it names. The command stays as it is written,
//! since `claude` reads it to tell what its exit code means.

use std::collections::BTreeSet;

use crate::{
    effect::{Effect, Standing, Step, Trace},
    text::{among, texts},
};

const BEFORE: &str = "countersign_plain --drop=";
/// Without the prologue, nothing runs.
const AFTER: &str = " || exit 97; ";

/// What of the user's shell a command runs without.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plain(String);

#[derive(Default)]
struct Programs<'a> {
    /// Those with a proof that reach files, and `globs` if the shell names files for one.
    proved: BTreeSet<&'a str>,
    others: BTreeSet<&'a str>,
    /// Those that may be functions of `claude`'s. To tell that costs the shell a process for each.
    of_claude: BTreeSet<&'a str>,
    is_opaque: bool,
}

impl Plain {
    /// For `CLAUDE_ENV_FILE`. It leaves a command without a mark alone, and is one line, so that the
    /// shell's messages keep their line numbers. Bash needs a process to list its functions, so `compgen`,
    /// where it works, first tells whether there are any.
    pub fn prologue() -> String {
        Vec::from_iter(include_str!("plain.sh").split_whitespace()).join(" ")
    }

    /// All of it, if the whole command has a proof. Else only what would change the parts that have
    /// one: the others may be the user's functions, and need the rest.
    pub(crate) fn of(trace: &Trace) -> Option<Self> {
        let mut programs = Programs::default();
        programs.add(&trace.steps);
        if programs.others.is_empty() && !programs.is_opaque {
            let names = ["all"].into_iter().chain(programs.of_claude);
            return Some(Self(Vec::from_iter(names).join(",")));
        }
        let names = programs.proved.difference(&programs.others).copied();
        let names: Vec<_> = names.filter(|name| is_word(name)).collect();
        (!names.is_empty()).then(|| Self(names.join(",")))
    }

    pub fn marked(&self, command: &str) -> String {
        format!("{BEFORE}{}{AFTER}{command}", self.0)
    }

    /// In place of the mark, for a command whose text cannot be changed.
    pub fn variable(&self) -> (String, String) {
        ("COUNTERSIGN_PLAIN".to_owned(), self.0.clone())
    }

    /// The functions of `claude`'s that a command keeps, if it starts with a mark that drops all else.
    pub fn kept_by(marked: &str) -> Option<Vec<&str>> {
        let mut names = split(marked)?.0.split(',');
        (names.next()? == "all").then(|| names.collect())
    }

    /// The command as it was, if it starts with a mark.
    pub fn unmarked(marked: &str) -> Option<&str> {
        Some(split(marked)?.1)
    }
}

/// The names of the mark that a command starts with, and what follows the mark.
fn split(marked: &str) -> Option<(&str, &str)> {
    let (names, command) = marked.strip_prefix(BEFORE)?.split_once(AFTER)?;
    names.split(',').all(is_word).then_some((names, command))
}

fn is_word(name: &str) -> bool {
    (name.bytes()).all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}

impl<'a> Programs<'a> {
    fn add(&mut self, steps: &'a [Step]) {
        for step in steps {
            match &step.effect {
                Effect::Run(run) => {
                    let name = run.words.first().map(|word| word.text.as_str());
                    // As an argument too, as in `command -v rg`.
                    let of_claude = texts(&run.words).filter(|word| among(word, "grep find rg"));
                    self.of_claude.extend(of_claude);
                    match run.standing {
                        Standing::Own(_) => self.others.extend(name),
                        Standing::Proved(_) if !run.steps.is_empty() => {
                            let globs = run.words.iter().any(|word| word.origin.listed);
                            self.proved
                                .extend(name.into_iter().chain(globs.then_some("globs")));
                        }
                        _ => {}
                    }
                    self.add(&run.steps);
                }
                Effect::Within(_, steps) => self.add(steps),
                Effect::Opaque(_) => self.is_opaque = true,
                _ => {}
            }
        }
    }
}

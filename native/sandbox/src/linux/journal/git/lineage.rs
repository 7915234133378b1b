//! Tells the git that the guard has judged from one that a hook, a filter or an alias has started.
//!
//! The guard has seen all that the command's shell starts. What git starts, other than git, it has not.

use std::{collections::HashSet, fs, path::Path};

use crate::{git::signer::Format, platform::journal::process::Process};

#[derive(Default)]
pub struct Lineage {
    shell: Option<Process>,
    /// Processes that have run what was not judged. All that descend from them are as they.
    unjudged: HashSet<Process>,
    /// Those that a judged git has started to sign.
    signers: HashSet<Process>,
    /// Some process may have changed another, or its own descent.
    is_spoiled: bool,
}

/// A program that is about to be run.
pub struct Program<'a> {
    pub path: &'a Path,
    /// No confined command can have written it.
    pub is_closed: bool,
}

pub fn is_git(process: Process) -> bool {
    fs::read_link(process.proc("exe")).is_ok_and(|program| program.ends_with("git"))
}

impl Lineage {
    pub fn spoil(&mut self) {
        self.is_spoiled = true;
    }

    pub fn runs(&mut self, caller: Process, Program { path, is_closed }: Program<'_>) {
        let Some(process) = caller.related("Tgid") else {
            return self.spoil();
        };
        self.shell.get_or_insert(process);
        self.signers.remove(&process);
        let is_by_git = is_git(process);
        if is_by_git
            && Format::ALL.iter().any(|format| format.link() == path)
            && self.is_judged(process)
        {
            self.signers.insert(process);
        }
        if !is_closed || is_by_git && !path.ends_with("git") {
            self.unjudged.insert(process);
        }
    }

    /// Each signer may ask once.
    pub fn admits_signer(&mut self, caller: Process) -> bool {
        self.signers.remove(&caller) && !self.is_spoiled
    }

    /// An orphan has lost its way to the shell, and so is not.
    fn is_judged(&self, process: Process) -> bool {
        let line = std::iter::successors(Some(process), |process| process.related("PPid"));
        let mut judged = line.take_while(|process| !self.unjudged.contains(process));
        judged.any(|process| Some(process) == self.shell)
    }
}

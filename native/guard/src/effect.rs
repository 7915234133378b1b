//! What a call would do, as `read` finds it and `judge` takes it. Readers only add to a trace.

use std::path::PathBuf;

use countersign_protocol::Span;

use crate::{
    catalog::{Doubt, Proof, rules::Rule},
    disk::{Foreign, Work},
    text::{Word, address::Reach},
};

pub(crate) struct Trace {
    pub caller: Caller,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Caller {
    /// One of `claude`'s own tools that writes a file.
    FileTool,
    /// Any other of `claude`'s own.
    Own,
    ThirdParty,
}

pub(crate) struct Step {
    /// The part of the call's `command` that has the effect.
    pub span: Option<Span>,
    pub effect: Effect,
}

pub(crate) enum Effect {
    File {
        text: String,
        access: Access,
        place: Place,
    },
    /// A search would match in this guarded file.
    Match {
        file: PathBuf,
        real: PathBuf,
    },
    /// Git prints files of the repository around `folder`. `query` has it list them, if it can.
    Patch {
        folder: PathBuf,
        query: Option<Vec<String>>,
    },
    /// A file that held work stays in place, without its content.
    Empty {
        text: String,
        real: PathBuf,
    },
    /// Git throws away such work below this path.
    Discard {
        path: PathBuf,
        work: Work,
    },
    /// Git deletes these references of the repository around `folder`, or points them at `target`.
    MoveReferences {
        folder: PathBuf,
        references: Vec<String>,
        target: Option<String>,
    },
    /// A file that may instruct an agent gets text which mentions these paths. `None` if that cannot be told.
    Mentions {
        written: PathBuf,
        real: PathBuf,
        names: Option<Vec<String>>,
    },
    /// A `fetch` is made by a tool, and not from a shell.
    Connect {
        reach: Reach,
        address: String,
        fetch: bool,
    },
    /// `WebFetch` reads from this host.
    Fetch(String),
    /// A tool is called. One that `needs_leave` is approved as a whole.
    Tool {
        name: String,
        detail: Option<String>,
        needs_leave: bool,
    },
    /// A rule of the catalog names this.
    Hit {
        rule: &'static Rule,
        subject: String,
    },
    /// `git commit` or `git push`.
    Commit,
    /// `NAME=value` is set for all later programs.
    Export(String),
    /// The running command in other words, such as git's without its global options, or one that starts no program.
    Spelling(Vec<Word>),
    /// The running command does what these simpler words do, so a grant for them covers it.
    SameAs(Vec<Word>),
    /// Something happens that is not among the effects.
    Opaque(Reason),
    Run(Invocation),
    Within(Frame, Vec<Step>),
}

/// One program with its arguments, and what it does.
pub(crate) struct Invocation {
    /// The `NAME=value` words before it that could change what it does.
    pub settings: Vec<String>,
    pub words: Vec<Word>,
    pub standing: Standing,
    pub requires: Requires,
    pub steps: Vec<Step>,
}

impl Invocation {
    /// The simpler words that do the same.
    pub fn same_as(&self) -> Option<&[Word]> {
        self.steps.iter().find_map(|step| match &step.effect {
            Effect::SameAs(words) => Some(words.as_slice()),
            _ => None,
        })
    }
}

/// Whether running a program needs leave of its own.
#[derive(Clone, Debug)]
pub(crate) enum Standing {
    /// Its steps are all that it does, and speak for themselves.
    Proved(Proof),
    /// It only starts another command, or stands for one.
    Transparent,
    /// It is approved as a whole, with all that it starts.
    Own(Doubt),
}

/// What a program needs that a confined command lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Requires {
    Nothing,
    /// It is the system's git on the project's own repository, with no option or variable that names a program.
    Repository,
    /// It acts as the user, with a key or a sign-in.
    Identity,
    /// It would hand those to code that need not be the program of that name, or that its settings choose.
    IdentityForCode,
}

/// How a group of steps bears on the approval of what holds it. Their risks count in every frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Frame {
    /// A script for a shell. Leave to start the shell does not cover what the script does.
    Script,
    /// The leave for the program or tool that holds them covers them.
    Covered,
    /// They are done to each file that `find` names. A grant would be for these files only, so `find` asks as a whole.
    PerFile,
    /// The text may be no command at all, so that it cannot be parsed says nothing.
    Guessed,
}

/// Why a trace does not hold all that would happen.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    /// A path is worked out as the command runs.
    UnknownPath,
    /// A word is worked out as the command runs, and may be an option that acts.
    UnknownWord,
    /// The name of the program comes from an expansion.
    CommandWord,
    OtherMachine,
    /// It works on a folder that an earlier part has moved or copied.
    Moved,
    /// Links are followed, and may lead out of the project.
    Links,
    /// A program is told to start a command.
    Command,
    /// An option is not in the catalog.
    Option,
    /// The script of `sed`, `awk` or `jq` goes beyond what is known to be a filter.
    Filter,
    /// Names a construct that is not modelled.
    Construct(&'static str),
}

/// Where a path leads.
pub(crate) enum Place {
    Local(Local),
    /// The disk cannot be seen there, or the path's start is not known: only the name can be judged.
    Unseen(PathBuf),
    /// Only Windows can reach it.
    Windows(PathBuf, Option<Foreign>),
}

/// A path on this machine, in the state that earlier parts of the command leave it.
pub(crate) struct Local {
    /// With `..` applied to the text, and no link followed.
    pub written: PathBuf,
    pub real: PathBuf,
    /// False for a word such as `tls.key` that names no file, and may be no path at all.
    pub is_path: bool,
    pub existed: bool,
    /// It is deleted, and that loses nothing.
    pub is_disposable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// Sees names and sizes, not content.
    List,
    /// An argument of a program that is not known. It may be no path at all.
    Mention,
    Read,
    /// Reads all that a folder holds.
    ReadTree,
    /// Creates it empty, or changes its mode, owner or times.
    Touch,
    /// Adds to it, or changes it in place.
    Edit,
    /// Replaces its content.
    Write,
    /// Takes it away from here, to keep it elsewhere.
    Move,
    Delete,
    DeleteTree,
}

impl Access {
    pub fn changes(self) -> bool {
        !matches!(
            self,
            Self::List | Self::Mention | Self::Read | Self::ReadTree
        )
    }

    pub fn deletes(self) -> bool {
        matches!(self, Self::Delete | Self::DeleteTree)
    }

    pub fn removes(self) -> bool {
        matches!(self, Self::Move | Self::Delete | Self::DeleteTree)
    }
}

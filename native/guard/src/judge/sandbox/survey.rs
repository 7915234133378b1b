//! What a trace says about a command's place in the sandbox.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use countersign_paths::git::is_internal;

use crate::judge::Case;
use crate::judge::files::{is_config, is_guarded};
use crate::judge::fold::{Part, Unknown, words_of};
use crate::policy::own_files::is_saved_output;
use crate::{
    catalog::{Arguments, Wrap, vocabulary::adds_no_code_to_git},
    disk::Zone,
    effect::{Access, Effect, Invocation, Local, Place, Reason, Requires, Standing, Step},
};

/// What a part runs. The later one is trusted less.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// Nothing whose effects are not known.
    #[default]
    Proved,
    /// Plain git, on the project's own repository.
    Git,
    /// A program that acts as the user.
    Identity,
    /// Code that the guard cannot see into.
    Code,
}

/// What a program does, with all that it starts.
#[derive(Clone, Copy, Default)]
pub struct Activity {
    kind: Kind,
    pub commits: bool,
    /// Its text writes a file of the project.
    pub edits: bool,
}

impl Activity {
    fn add(&mut self, other: Self) {
        self.kind = self.kind.max(other.kind);
        self.commits |= other.commits;
        self.edits |= other.edits;
    }
}

#[derive(Default)]
pub struct Survey {
    /// Of each program that is approved as a whole, by its words.
    programs: HashMap<Vec<String>, Activity>,
    pub needs_identity: bool,
    pub runs_git: bool,
    /// One of its git commands changes the project's own repository.
    pub changes_by_git: bool,
    /// The places in the project's trees that it enters, changes or hands to a program.
    pub named: Vec<PathBuf>,
    /// Its text writes into `.git`.
    pub writes_repository: bool,
    /// The guarded files that it reads, and the guarded or settings files that it changes.
    pub reads: Vec<PathBuf>,
    pub writes: Vec<PathBuf>,
    pub has_unseen_credential: bool,
    /// The plans, notes and saved output of `claude` that it reads.
    pub notes: Vec<PathBuf>,
}

impl Survey {
    pub fn of(case: &Case<'_>) -> Self {
        let mut survey = Self::default();
        survey.steps(case, &case.trace.steps);
        survey
    }

    pub fn activity(&self, part: &Part) -> Activity {
        let known = part
            .command
            .as_ref()
            .and_then(|words| self.programs.get(words));
        known.copied().unwrap_or(Activity {
            kind: Kind::Code,
            ..Activity::default()
        })
    }

    pub fn kind(&self, part: &Part) -> Kind {
        let settings = || part.command.iter().flatten();
        match &part.unknown {
            Some(Unknown::Variable) if settings().all(|it| adds_no_code_to_git(it)) => Kind::Proved,
            _ if part.needs.is_empty() => self.activity(part).kind,
            Some(Unknown::Effect(reason)) => kind_of(reason),
            Some(_) => Kind::Code,
            None => Kind::Proved,
        }
    }

    fn steps(&mut self, case: &Case<'_>, steps: &[Step]) -> Activity {
        let mut activity = Activity::default();
        for step in steps {
            match &step.effect {
                Effect::File {
                    access,
                    place: Place::Local(local),
                    ..
                } => {
                    activity.edits |= self.file(case, *access, local);
                }
                Effect::File {
                    place: Place::Unseen(path) | Place::Windows(path, _),
                    ..
                } => {
                    self.has_unseen_credential |= guards(case, path);
                }
                Effect::Match { real, .. } => self.reads.push(real.clone()),
                Effect::Commit => activity.commits = true,
                Effect::Opaque(Reason::Command) => activity.kind = Kind::Code,
                Effect::Run(invocation) => activity.add(self.invocation(case, invocation)),
                Effect::Within(_, steps) => activity.add(self.steps(case, steps)),
                _ => {}
            }
        }
        activity
    }

    fn invocation(&mut self, case: &Case<'_>, invocation: &Invocation) -> Activity {
        let arguments = Arguments::new(&invocation.words);
        let mut wraps = arguments.entry.wraps.iter();
        // What runs on another machine or in a container needs nothing of this one.
        let mut activity =
            if wraps.any(|(_, wrap)| matches!(wrap, Wrap::Remote | Wrap::RemoteScript)) {
                Activity::default()
            } else {
                stacker::maybe_grow(64 << 10, 1 << 20, || self.steps(case, &invocation.steps))
            };
        self.runs_git |= invocation.requires == Requires::Repository;
        let is_local_git = matches!(
            invocation.requires,
            Requires::Repository | Requires::Nothing
        ) && invocation.words.first().is_some_and(|program| {
            program.text == "git" || program.text.starts_with('/') && program.text.ends_with("/git")
        });
        self.changes_by_git |= is_local_git
            && invocation
                .steps
                .iter()
                .any(|step| touches_repository(case, step));
        if matches!(invocation.standing, Standing::Own(_)) {
            self.needs_identity |= matches!(
                invocation.requires,
                Requires::Identity | Requires::IdentityForCode
            );
            activity.kind = activity.kind.max(match invocation.requires {
                Requires::Repository => Kind::Git,
                Requires::Identity => Kind::Identity,
                Requires::Nothing if passes_on_to_git(&arguments, invocation) => Kind::Proved,
                Requires::Nothing | Requires::IdentityForCode => Kind::Code,
            });
            self.programs
                .entry(words_of(invocation))
                .or_default()
                .add(activity);
        }
        activity
    }

    /// Whether the access is an edit of the project.
    fn file(&mut self, case: &Case<'_>, access: Access, local: &Local) -> bool {
        let Local { written, real, .. } = local;
        let zone = case.zone(real);
        let is_guarded = local.is_path && (guards(case, written) || guards(case, real));
        if zone == Zone::Project && !matches!(access, Access::Read | Access::ReadTree) {
            self.named.push(real.clone());
        }
        if access.changes() {
            let is_read_only = is_config(written) || is_config(real) || case.rulebook.freezes(real);
            if is_guarded && access != Access::Touch || is_read_only {
                self.writes.push(real.clone());
            }
            self.writes_repository |= is_internal(real);
        } else if is_guarded {
            // The kernel makes these files for each process.
            if access != Access::List && !real.starts_with("/proc") {
                self.reads.push(real.clone());
            }
        } else if matches!(zone, Zone::Plans | Zone::Memory)
            || is_saved_output(real, case.disk.project)
        {
            self.notes.push(real.clone());
        }
        access.changes() && access != Access::Touch && zone == Zone::Project
    }
}

/// A proxy such as `rtk` only shortens what git prints.
fn passes_on_to_git(arguments: &Arguments<'_>, invocation: &Invocation) -> bool {
    let inner = invocation.same_as().and_then(<[_]>::first);
    (arguments.entry.wraps.iter()).any(|(_, wrap)| *wrap == Wrap::Proxy)
        && inner.is_some_and(|it| it.text == "git")
}

/// A repository that the command makes, or that lies in temp, is open to any code.
fn touches_repository(case: &Case<'_>, step: &Step) -> bool {
    let Effect::File {
        access: Access::Touch,
        place: Place::Local(local),
        ..
    } = &step.effect
    else {
        return false;
    };
    let project = case.disk.project;
    let is_own = |top: &Path| {
        project.top() == Some(top) || project.worktrees().iter().any(|tree| tree == top)
    };
    case.disk.top_of(&local.real).is_some_and(is_own)
        && !case.disk.is_in_new_repository(&local.real)
}

fn guards(case: &Case<'_>, path: &Path) -> bool {
    is_guarded(case.policy, case.rulebook, &case.disk.project.places, path)
}

fn kind_of(reason: &Reason) -> Kind {
    match reason {
        Reason::UnknownPath | Reason::OtherMachine | Reason::Links => Kind::Proved,
        _ => Kind::Code,
    }
}

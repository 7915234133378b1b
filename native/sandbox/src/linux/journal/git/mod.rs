//! The listener acts for git where the sandbox would stop it halfway: it signs, changes the
//! repository's configuration, and writes tracked settings files.
//!
//! The mounts stay the boundary. The core makes each such call itself, on the path that it has checked.

mod configuring;
mod lineage;
mod settings;
mod spot;

use std::{
    collections::BTreeSet,
    fs::File,
    io,
    os::{fd::OwnedFd, unix::net::UnixStream},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    thread,
};

use configuring::Configuring;
use countersign_paths::git::{DOT_GIT, is_internal};
use lineage::{Lineage, Program, is_git};
use rustix::io::Errno;
use seccompiler::BackendError;
use settings::SettingsFiles;

use super::{
    Answer, Listening, Trap,
    calls::{self, Call},
    process::{Presence, Process, View},
};
use crate::{
    Act, Content, FileChange, GitUse, Obstacle, Sensitivity, SettingsChange, Write, explain,
    git::{
        INSTALLED_HOOKS,
        signer::{self, Reply, Request, Task},
    },
    layout::Closure,
    locked,
    platform::{
        entry::{Rules, when},
        receive, send,
        signer::door,
    },
};

/// What a command that may sign is trapped for besides: each new program, and each way to reach
/// into another process.
pub fn rules() -> Result<Rules, BackendError> {
    let always = [
        libc::SYS_execve,
        libc::SYS_execveat,
        libc::SYS_ptrace,
        libc::SYS_process_vm_writev,
        libc::SYS_pidfd_getfd,
    ];
    let mut rules = Rules::from(always.map(|call| (call, Vec::new())));
    rules.insert(
        libc::SYS_clone,
        vec![when(0, libc::CLONE_PARENT, libc::CLONE_PARENT)?],
    );
    Ok(rules)
}

/// What the listener has done for one command.
#[derive(Default)]
pub struct Service {
    lineage: Mutex<Lineage>,
    configuring: Mutex<Configuring>,
    /// Gone once the command's shell has ended.
    files: Mutex<Option<SettingsFiles>>,
    /// The user has let the command point git at new hooks.
    may_install: Mutex<bool>,
    /// The lock files that it has made in a repository, and not yet let go of.
    locks: Mutex<BTreeSet<PathBuf>>,
    /// Held while the command's changes are checked for the last time.
    settling: Mutex<()>,
}

fn answer(trap: Trap, result: io::Result<Option<File>>) {
    match result {
        Ok(Some(file)) => trap.answer_with(&OwnedFd::from(file)),
        Ok(None) => trap.answer(Answer::Done(0)),
        Err(error) => trap.answer(Answer::Fail(
            Errno::from_io_error(&error).unwrap_or(Errno::IO),
        )),
    }
}

impl Listening {
    /// Before the command's first call is answered.
    pub(super) fn open_git(&self) {
        *locked(&self.git.files) = Some(SettingsFiles::default());
        if self.plan.git == GitUse::Writes {
            locked(&self.shared.history).opens(&self.setup().project);
        }
    }

    pub(super) fn note_locks(&self, writes: &[Write]) {
        let is_lock = |write: &&Write| {
            write.path.extension().is_some_and(|end| end == "lock") && is_internal(&write.path)
        };
        for Write { path, act } in writes.iter().filter(is_lock) {
            match act {
                Act::Create => locked(&self.git.locks).insert(path.clone()),
                Act::Remove | Act::MoveAway => locked(&self.git.locks).remove(path),
                _ => false,
            };
        }
    }

    /// No process is left. A git that was killed would else keep the user's own from working.
    pub(super) fn release_locks(&self) {
        let locks = std::mem::take(&mut *locked(&self.git.locks));
        for lock in locks.iter().filter(|_| self.plan.git == GitUse::Writes) {
            drop(spot::Spot::at(lock).and_then(|lock| lock.remove(false)));
        }
    }

    /// Gives the trap back, unless it is one of [`rules`].
    pub(super) fn follow_lineage(&self, trap: Trap) -> Option<Trap> {
        match trap.number {
            libc::SYS_execve | libc::SYS_execveat => {
                let program = self
                    .view(&trap)
                    .and_then(|view| Ok((calls::program(&trap, &view)?, view)));
                match program {
                    Ok((Some([named, _]), _)) if named.presence != Presence::There => {}
                    Ok((Some([named, real]), view)) => {
                        let is_closed =
                            |path: &Path| view.is_read_only(path) && !self.is_in_tree(path);
                        let (path, is_closed) =
                            (&named.path, is_closed(&named.path) && is_closed(&real.path));
                        locked(&self.git.lineage).runs(trap.caller, Program { path, is_closed });
                    }
                    _ => locked(&self.git.lineage).spoil(),
                }
            }
            libc::SYS_ptrace
            | libc::SYS_process_vm_writev
            | libc::SYS_pidfd_getfd
            | libc::SYS_clone => {
                locked(&self.git.lineage).spoil();
            }
            _ => return Some(trap),
        }
        trap.answer(Answer::Continue);
        None
    }

    /// Gives the trap back, unless the core has taken the call on.
    pub(super) fn act_for_git(
        self: &Arc<Self>,
        trap: Trap,
        call: Call,
        view: &View,
    ) -> Option<(Trap, Call)> {
        let path = &call.target().path;
        if matches!(call, Call::Open { .. }) && *path == door() {
            self.sign(trap);
            None
        } else if !self.plan.is_writable(&self.setup().project.root) {
            Some((trap, call))
        } else if configuring::is_lock(self.setup(), path) {
            self.configure(trap, call)
        } else {
            self.write_settings(trap, call, view)
        }
    }

    /// The step of a script's git that has just been refused `path`. Few scripts check that
    /// `git stash` has worked, and the rest would then run on the wrong files.
    pub(super) fn refused_step(&self, caller: Process, path: &Path) -> Option<String> {
        let is_scripts = self.plan.git != GitUse::Writes && is_internal(path) && is_git(caller);
        let words = is_scripts.then(|| caller.words())?;
        explain::git_step(&words).map(str::to_owned)
    }

    fn is_in_tree(&self, path: &Path) -> bool {
        self.plan.trees.iter().any(|tree| path.starts_with(tree))
    }

    fn sign(self: &Arc<Self>, trap: Trap) {
        let may_sign = locked(&self.git.lineage).admits_signer(trap.caller);
        // A hook's tests may sign with keys of their own, by the usual program.
        let verifies = trap.caller.words().iter().any(|word| word == "--verify");
        let Some((ours, theirs)) = UnixStream::pair().ok().filter(|_| may_sign || verifies) else {
            let cause = "only the command's own git is signed for, not a hook's or a script's";
            self.shared
                .meets(&self.ticket, Obstacle::Signature(cause.to_owned()));
            return trap.answer(Answer::Fail(Errno::ACCESS));
        };
        let listening = Arc::clone(self);
        let serve = move || {
            let request: Request = receive(&ours)?;
            let served = match request.task {
                Task::Sign { .. } if !may_sign => Err(Errno::ACCESS.into()),
                _ => signer::serve(listening.setup(), &listening.plan, &request),
            };
            let reply = served.unwrap_or_else(|cause| {
                (listening.shared).meets(&listening.ticket, Obstacle::Signature(cause.to_string()));
                Reply {
                    errors: format!("Countersign's sandbox did not sign this: {cause}\n")
                        .into_bytes(),
                    ..Reply::default()
                }
            });
            send(&ours, &reply)
        };
        drop(thread::Builder::new().spawn(serve));
        trap.answer_with(&theirs.into());
    }

    fn configure(self: &Arc<Self>, trap: Trap, call: Call) -> Option<(Trap, Call)> {
        let lock = call.target().path.clone();
        let mut configuring = locked(&self.git.configuring);
        match &call {
            Call::Open { flags, .. } if flags & libc::O_EXCL != 0 => {
                answer(trap, configuring.lock(&lock).map(Some))
            }
            // A read-only mount would say so before it says that the lock is gone.
            Call::Remove { file, .. } if file.presence != Presence::There => {
                trap.answer(Answer::Fail(Errno::NOENT))
            }
            _ if !configuring.holds(&lock) => return Some((trap, call)),
            Call::Chmod { .. } => answer(trap, Ok(None)),
            Call::Remove { .. } => answer(trap, configuring.unlock(&lock).map(|_| None)),
            Call::Rename { to, .. } if to.path == lock.with_extension("") => {
                let (listening, rewrite) = (Arc::clone(self), configuring.take(&lock));
                let go_on = move || {
                    answer(
                        trap,
                        rewrite.and_then(|it| listening.rewrite(it)).map(|()| None),
                    )
                };
                drop(thread::Builder::new().spawn(go_on));
            }
            _ => return Some((trap, call)),
        }
        None
    }

    fn rewrite(&self, rewrite: configuring::Rewrite) -> io::Result<()> {
        let question =
            locked(&self.git.configuring).question(self.setup(), &self.plan, &rewrite)?;
        if let Some(change) = question {
            if !self.shared.overseer.approves(&self.call, &change) {
                self.shared
                    .meets(&self.ticket, Obstacle::Write(rewrite.file));
                return Err(Errno::ACCESS.into());
            }
            *locked(&self.git.may_install) |= change.installs_hooks();
        }
        self.tell(&rewrite.file, Act::Change);
        locked(&self.git.configuring).apply(&self.plan, rewrite)
    }

    fn tell(&self, path: &Path, act: Act) {
        if let Some(journal) = &self.journal {
            let path = path.to_owned();
            journal.before(&Write { path, act });
        }
    }

    fn write_settings(
        self: &Arc<Self>,
        trap: Trap,
        call: Call,
        view: &View,
    ) -> Option<(Trap, Call)> {
        let (plan, target) = (&self.plan, call.target());
        let path = target.path.clone();
        let closure = plan.closure_of(&path).map(|(closure, _)| closure);
        let is_installed =
            |folder: &Path| folder.ends_with(INSTALLED_HOOKS) && self.is_in_tree(folder);
        let is_hook = closure.is_some() && path.ancestors().any(is_installed);
        let acts = call.acts();
        let Some((_, act)) = acts.first().filter(|_| {
            (is_hook || plan.git == GitUse::Writes)
                && !matches!(call, Call::Rename { .. } | Call::Link { .. })
                && target.presence != Presence::Unreachable
                && plan.is_writable(&path)
                && closure.is_none_or(|closure| closure == Closure::ReadOnly)
        }) else {
            return Some((trap, call));
        };
        let (act, removes_folder) = (
            *act,
            matches!(
                call,
                Call::Remove {
                    is_folder: true,
                    ..
                }
            ),
        );
        let is_closed = closure.is_some() || removes_folder && plan.is_pinned(&path);
        let is_gits = match is_internal(&path) {
            // Git takes a worktree apart.
            true => is_closed && act == Act::Remove && self.belongs_to_worktree(&path),
            false => self.is_in_tree(&path) && (is_closed || self.is_new_setting(&path)),
        };
        let is_gits = is_gits && plan.git == GitUse::Writes && is_git(trap.caller);
        let is_served = is_gits || is_hook && view.is_read_only(&path);
        if !is_served || locked(&self.git.files).is_none() {
            return Some((trap, call));
        }
        let listening = Arc::clone(self);
        let writes = is_gits.then(|| Write {
            path: path.clone(),
            act,
        });
        self.pass(trap, Vec::from_iter(writes), move |trap| {
            let done = match &mut *locked(&listening.git.files) {
                None => Err(Errno::ROFS.into()),
                Some(files) if is_gits => files.keep(&path).and_then(|()| settings::perform(&call)),
                Some(files) => files.set_aside(&call),
            };
            answer(trap, done);
        });
        None
    }

    /// One that the command has not been given by a card.
    fn is_new_setting(&self, path: &Path) -> bool {
        !self.plan.given.iter().any(|given| path.starts_with(given))
            && self.shared.overseer.sensitivity(path) == Some(Sensitivity::Config)
    }

    fn belongs_to_worktree(&self, path: &Path) -> bool {
        let project = &self.setup().project;
        let is_pointer = |tree: &PathBuf| *tree != project.root && path == tree.join(DOT_GIT);
        self.plan.trees.iter().any(is_pointer) && path.is_file()
            || project.repository().is_some_and(|own| {
                path.starts_with(own.common.join("worktrees"))
                    && (own.private == own.common || !path.starts_with(own.private))
            })
    }

    /// What git has changed, and nothing vouches for.
    fn unvouched(&self, files: &SettingsFiles) -> Vec<FileChange> {
        let mut changes = files.changed_by_git();
        locked(&self.shared.history).sift(&self.setup().project, &mut changes);
        changes
    }

    /// While the command runs: puts back what has been in doubt since the last look.
    pub(super) fn look_at_settings(&self) {
        if let Some(files) = &mut *locked(&self.git.files) {
            let mut changes = self.unvouched(files);
            let doubted = changes.iter().map(|change| change.path.clone()).collect();
            let earlier = std::mem::replace(&mut files.doubted, doubted);
            changes.retain(|change| earlier.contains(&change.path));
            files.put_back(&changes);
            self.shared.knows_of(files.paths());
        }
    }

    /// The command's shell has ended. Puts back what nothing vouches for, and asks the user about it.
    /// Gives the repository's controls that may stay although they are new.
    pub(super) fn close_git(&self) -> Vec<PathBuf> {
        let _settling = locked(&self.git.settling);
        let files = locked(&self.git.files).take();
        if let Some(mut files) = files {
            let stuck = files.put_back(&self.unvouched(&files));
            if self.plan.git == GitUse::Writes {
                locked(&self.shared.history).closes(&self.setup().project);
            }
            let (mut asked, mut installed) = files.proposed();
            let may_install = *locked(&self.git.may_install);
            asked.extend(installed.extract_if(.., |change| {
                !may_install || change.before != Content::Absent
            }));
            let question = SettingsChange::Files(asked.clone());
            if asked.is_empty() || self.shared.overseer.approves(&self.call, &question) {
                installed.append(&mut asked);
            }
            // The user may have saved one while the card was open.
            let is_stale = |change: &mut FileChange| {
                spot::read(&change.path).ok().as_ref() != Some(&change.before)
            };
            asked.extend(installed.extract_if(.., is_stale));
            installed
                .iter()
                .for_each(|change| self.tell(&change.path, Act::Change));
            let failed = files.write(&installed, |change| &change.after);
            for path in asked.into_iter().map(|change| change.path).chain(failed) {
                self.shared.meets(&self.ticket, Obstacle::PutBack(path));
            }
            self.shared.knows_of(files.paths());
            if !stuck.is_empty() {
                self.shared.overseer.made(&self.call, stuck);
            }
        }
        let mut configuring = locked(&self.git.configuring);
        if !self.processes.are_running() {
            configuring.unlock_all();
        }
        configuring.approved()
    }
}

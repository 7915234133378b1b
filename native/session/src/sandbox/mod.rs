//! The sandbox in a conversation: its switch, and the tickets of commands.

mod introduction;
mod overseer;
mod reports;

use std::sync::Arc;

use countersign_guard::{Edits, GitAccess, Placement, Policy, grant};
use countersign_paths::{Project, canonical};
use countersign_protocol::NoticeCode;
use countersign_review::Retention;
use countersign_sandbox::{Connection, GitUse, Order, Sandbox, Setup, Terms, self_test};
use countersign_store::Store;
pub use introduction::choose;
pub use reports::{open, report};

use tokio::sync::oneshot;

use crate::{
    calls::{Command, Connecting, Holding, Key},
    child::Child,
    engine::Message,
    jobs::{Handle, Jobs, Workspace},
    request::Fault,
    view::{View, notice},
};

/// The switch's name in the store.
const SWITCH: &str = "sandbox";
/// And that of why it could not be turned on by itself, the last time.
const FAULT: &str = "sandbox_fault";
const BRIEF: &str = "Shell commands now run in Countersign's sandbox. They can write the project and \
temp. They cannot read the user's home, get files such as .env with placeholders for the secrets, \
and reach other hosts only through a proxy that asks the user. Git can change the repository only in a command that runs no other \
code, so do not chain `git add` or `git commit` with a build or a test. Commands that need the user's \
sign-in, such as `git push`, `gh` and `docker`, run outside by themselves: do not chain them with other \
code either. If a command must run outside, set `dangerouslyDisableSandbox`, and the user is asked.";

#[derive(Default)]
pub struct Sandboxing {
    /// It outlasts the switch, so that what runs in it goes on.
    pub sandbox: Option<Arc<Sandbox>>,
    is_switching: bool,
    /// What the user has chosen meanwhile.
    wanted: Option<bool>,
    /// The commands that wait for a sandbox which is started again.
    pub waiting: Vec<(Key, Command)>,
    /// The child whose commands pass the sandbox's launcher.
    told: Option<u64>,
    /// The model's context says that the sandbox is on.
    pub is_briefed: bool,
}

/// The sandbox if it is on, or else why it could not be.
type Switched = Result<Option<Arc<Sandbox>>, String>;

pub enum Done {
    Switched(Switched),
    Connects(Connection, oneshot::Sender<bool>),
    Ruled(Connecting),
    Holds(Holding),
    /// A call's command has ended, and whether it failed.
    Ended(String, bool),
}

/// The switch as the user has left it for this project, or else what their policy says.
fn choice(store: Option<&Store>, project: &Project, policy: &Policy) -> Option<bool> {
    let switch = store.and_then(|store| store.preference(project, SWITCH).ok()?);
    switch.or(policy.sandbox)
}

fn last_fault(store: Option<&Store>, project: &Project) -> Option<String> {
    store?.preference(project, FAULT).ok()??
}

/// Whether a conversation would have the sandbox on, as far as that is known without a self-test.
pub fn is_sandbox_expected(store: Option<&Store>, project: &Project, policy: &Policy) -> bool {
    let works = || last_fault(store, project).is_none();
    cfg!(target_os = "linux") && choice(store, project, policy).unwrap_or_else(works)
}

/// The flag counts first, then the user's choice. Without either it is on where it works, and a
/// fault is news only once.
fn at_start(handle: &Handle) -> (Switched, bool) {
    let Workspace {
        options,
        project,
        policy,
        ..
    } = &*handle.workspace;
    let store = handle.workspace.store().ok();
    let chosen = options.sandbox.then_some(true);
    let chosen = chosen.or_else(|| choice(store, project, &policy.last()));
    let started = switched(handle, None, chosen.unwrap_or(true));
    let fault = started.as_ref().err().cloned();
    let is_known = fault == last_fault(store, project);
    if let Some(store) = store.filter(|_| !is_known && chosen != Some(false)) {
        drop(store.set_preference(project, FAULT, &fault));
    }
    (started, chosen.is_some() || !is_known)
}

/// It is on only once a self-test has passed.
fn switched(handle: &Handle, old: Option<Arc<Sandbox>>, on: bool) -> Switched {
    let alive = old.filter(|sandbox| on && sandbox.is_alive());
    if !on || alive.is_some() {
        return Ok(alive);
    }
    let (workspace, supervisor) = (&handle.workspace, &handle.workspace.options.supervisor);
    let setup = Setup {
        project: workspace.project.clone(),
        environment: workspace.environment.clone(),
        launcher: canonical(supervisor).unwrap_or_else(|_| supervisor.clone()),
    };
    let overseer = Arc::new(overseer::Core {
        handle: handle.clone(),
        surveyed_by: workspace.policy.last().into(),
    });
    // The conversation waits for both, and each mostly for its helper processes.
    let started = std::thread::scope(|scope| {
        let tested = scope.spawn(|| self_test(&setup));
        let started = Sandbox::start(&setup, overseer);
        let tested = tested
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        tested.and(started)
    });
    (started.map(|sandbox| Some(sandbox.into()))).map_err(|cause| cause.to_string())
}

/// Revokes the saved grants that let git and its hooks out, and gives them.
fn retire_grants(workspace: &Workspace) -> Vec<String> {
    let mut saved = workspace.saved_grants();
    let revoke = |rule: &str| {
        (workspace.store().ok()).and_then(|store| store.revoke_grant(&workspace.project, rule).ok())
    };
    saved.retain(|rule| grant::is_retired(rule) && revoke(rule) == Some(true));
    saved
}

/// Gives what [`Sandboxing::on_switched`] takes.
pub async fn start(handle: Handle) -> (Switched, bool) {
    let retired = handle.work(retire_grants).await.unwrap_or_default();
    if !retired.is_empty() {
        let why = "Git now works in the sandbox, signing included, and outside it would run hooks that Claude can change.";
        let message = format!(
            "These saved approvals were revoked: {}. {why}",
            retired.join(", ")
        );
        handle.post(Message::Show(notice(NoticeCode::Settings, message).into()));
    }
    let own = handle.clone();
    let started = handle.work(move |_| at_start(&own)).await;
    // A cache layer is kept no longer than a checkpoint.
    let age = Retention::default().age;
    handle.run(move |it| countersign_sandbox::prune(&it.project.places, age));
    started.unwrap_or_else(|fault| (Err(fault.message), true))
}

impl Sandboxing {
    /// A choice that is the user's is remembered for the project.
    pub fn switch(&mut self, on: bool, is_users: bool, jobs: &mut Jobs) {
        if std::mem::replace(&mut self.is_switching, true) {
            self.wanted = is_users.then_some(on).or(self.wanted);
            return;
        }
        let (handle, old) = (jobs.handle.clone(), self.sandbox.clone());
        let job = move |workspace: &Workspace| {
            let switched = switched(&handle, old, on);
            if let Some(store) = workspace
                .store()
                .ok()
                .filter(|_| is_users && switched.is_ok())
                && let Err(error) = store.set_preference(&workspace.project, SWITCH, &on)
            {
                tracing::warn!(%error, "the sandbox's switch is not remembered");
            }
            Ok(switched)
        };
        let done = |it: Result<_, Fault>| Done::Switched(it.unwrap_or_else(|it| Err(it.message)));
        jobs.run_in_order(job, done);
    }

    pub fn on_switched(
        &mut self,
        switched: Switched,
        is_news: bool,
        view: &mut View,
        jobs: &mut Jobs,
    ) {
        self.is_switching = false;
        view.state.sandbox = matches!(switched, Ok(Some(_)));
        view.state.sandbox_fault = switched.as_ref().err().cloned();
        match switched {
            Ok(Some(sandbox)) => {
                dispose(self.sandbox.replace(Arc::clone(&sandbox)), jobs);
                jobs.handle.run(move |it| {
                    introduction::once(it, &sandbox).map(|it| Message::Show(it.into()))
                });
            }
            Err(fault) if is_news => {
                let off =
                    "The sandbox is off, so commands that are not plainly harmless ask first.";
                let code = NoticeCode::SandboxUnavailable;
                view.show(notice(code, format!("{off} {fault}")));
            }
            Ok(None) | Err(_) => {}
        }
        (self.sandbox.iter()).for_each(|sandbox| sandbox.enforce(view.state.sandbox));
        if let Some(on) = self.wanted.take() {
            self.switch(on, true, jobs);
        }
    }

    /// Ends what still runs in the sandbox.
    pub fn close(&mut self, jobs: &mut Jobs) {
        dispose(self.sandbox.take(), jobs);
    }

    /// What the model is to be told of the switch.
    pub fn briefing(&mut self, is_on: bool) -> Option<String> {
        let off = "Shell commands no longer run in Countersign's sandbox.";
        let is_news = std::mem::replace(&mut self.is_briefed, is_on) != is_on;
        is_news.then(|| if is_on { BRIEF } else { off }.to_owned())
    }

    /// The argument of the sandbox's launcher, if this child's commands must pass that. They do from when
    /// the switch is first on, so that a command that was judged as confined never runs free.
    pub fn launcher(&mut self, is_on: bool, child: &Child) -> Option<String> {
        let run = child.ready()?.id;
        if is_on {
            self.told = Some(run);
        }
        let sandbox = self.sandbox.as_ref().filter(|_| self.told == Some(run))?;
        Some(sandbox.argument())
    }

    /// Its holder has died, and a command would be refused.
    pub fn is_lost(&self, is_on: bool) -> bool {
        is_on && self.sandbox.as_ref().is_some_and(|it| !it.is_alive())
    }

    /// Tells the launcher of a command. Gives it with its ticket, if it carries one.
    pub fn issue(&self, command: Command, child: &Child) -> Result<Option<String>, String> {
        let terms = terms(&command);
        // Once the switch is off, a new child has no launcher.
        let is_told = self.told.is_some() && self.told == child.id();
        let Some(sandbox) = self.sandbox.as_ref().filter(|_| is_told || terms.is_some()) else {
            return terms.map_or(Ok(None), |_| Err("the sandbox has ended".to_owned()));
        };
        let order = Order {
            call: command.name.clone(),
            command: command.call.command().unwrap_or_default().to_owned(),
            terms,
        };
        // `claude` refuses a skill's inline command that a hook has changed.
        let script = match command.call.id {
            Some(_) => sandbox.issue(order).map(Some),
            None => sandbox.expect(order).map(|()| None),
        };
        if command.permit.confines_hooks {
            sandbox.confine_hooks(&command.name);
        }
        script.map_err(|error| error.to_string())
    }
}

/// Dropping the last of a sandbox waits for its processes.
fn dispose(sandbox: Option<Arc<Sandbox>>, jobs: &mut Jobs) {
    if let Some(sandbox) = sandbox {
        let end = |_: &Workspace| drop(sandbox);
        jobs.start_in_order(|handle| async move { Message::Finished(handle.work(end).await) });
    }
}

/// `None` if it runs outside.
fn terms(command: &Command) -> Option<Terms> {
    let Placement::Inside(confinement) = &command.permit.placement else {
        return None;
    };
    let opened = command.openings.iter().filter_map(|it| it.read.clone());
    Some(Terms {
        writes_project: confinement.writes_project,
        holds_edits: confinement.edits != Edits::Pass,
        git: match confinement.git {
            GitAccess::Other => GitUse::Other,
            GitAccess::Reads => GitUse::Reads,
            GitAccess::Writes => GitUse::Writes,
        },
        named: confinement.named.clone(),
        reads: confinement.reads.iter().cloned().chain(opened).collect(),
        writes: confinement.writes.clone(),
    })
}

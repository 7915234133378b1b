//! Where commands run: the switch, each call's placement, and what the user has opened.

use std::{
    collections::VecDeque,
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
};

use countersign_guard::{Confinement, GitAccess, Placement, Policy, Verdict, grant};
use countersign_paths::Project;
use countersign_protocol::{Card, Decision, Offer, Scope};
use countersign_review::Retention;
use countersign_sandbox::{
    Connection, GitUse, Order, Overseer, Sandbox, Setup, Terms, Unavailable, self_test,
};
use countersign_store::Store;

use super::{Backend, locked};
use crate::{
    brief,
    broker::{Gate, ToolUse},
    request::Fault,
};

/// The tools whose `command` goes to the launcher.
pub const SHELLS: [&str; 2] = ["Bash", "Monitor"];
/// The switch's name in the store.
const SWITCH: &str = "sandbox";
/// More calls than can wait for their turn to run.
const REMEMBERED: usize = 256;

#[derive(Default)]
pub struct Confinements {
    /// It outlasts the switch, so that what runs in it goes on.
    sandbox: Mutex<Option<Arc<Sandbox>>>,
    on: AtomicBool,
    placed: Mutex<VecDeque<Placed>>,
    /// What the next call of a command may do.
    once: Mutex<Vec<(String, Opening)>>,
    /// The policy by which the sandbox has taken names for sensitive.
    surveyed_by: Mutex<Option<Arc<Policy>>>,
}

/// Where the guard has put one call of a command.
#[derive(Clone)]
pub struct Placed {
    pub call: ToolUse,
    is_inline: bool,
    pub placement: Placement,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Opening {
    Read(PathBuf),
    Outside,
}

impl Placed {
    fn is(&self, call: Option<&str>, command: Option<&str>) -> bool {
        self.call.id.as_deref() == call && self.call.command() == command
    }
}

impl Confinements {
    pub fn is_on(&self) -> bool {
        self.on.load(Ordering::SeqCst)
    }

    pub fn sandbox(&self) -> Option<Arc<Sandbox>> {
        locked(&self.sandbox).clone()
    }

    /// Ends every confined process.
    pub fn close(&self) {
        let sandbox = locked(&self.sandbox).take();
        drop(sandbox);
    }

    /// The call is judged from the start, and any card that it gets says where it runs.
    pub(super) fn forget(&self, call: &ToolUse) {
        locked(&self.placed).retain(|placed| !placed.is(call.id.as_deref(), call.command()));
    }

    /// A call that was judged as confined stays so, whatever changes while its card is open.
    pub(super) fn note(&self, gate: Gate, call: &ToolUse, verdict: &Verdict) {
        let Some(command) = call
            .command()
            .filter(|_| SHELLS.contains(&call.tool.as_str()))
        else {
            return;
        };
        let Some(permit) = verdict.permit() else {
            return;
        };
        let earlier = self.placement(call.id.as_deref(), command);
        if matches!(earlier, Some(Placement::Inside(_))) {
            return;
        }
        let mut placed = locked(&self.placed);
        if placed.len() >= REMEMBERED {
            placed.pop_front();
        }
        placed.push_back(Placed {
            call: call.clone(),
            is_inline: gate == Gate::SkillShell,
            placement: permit.placement.clone(),
        });
    }

    pub fn placement(&self, call: Option<&str>, command: &str) -> Option<Placement> {
        let placed = locked(&self.placed);
        let found = placed.iter().rfind(|placed| placed.is(call, Some(command)));
        found.map(|placed| placed.placement.clone())
    }

    /// The latest form of a call. A skill's inline shell has no id, and goes by its summary.
    pub fn latest(&self, call: Option<&str>, summary: &str) -> Option<Placed> {
        let fits = |placed: &&Placed| match call {
            Some(_) => !placed.is_inline && placed.call.id.as_deref() == call,
            None => placed.is_inline && brief::summary(&placed.call.input) == summary,
        };
        locked(&self.placed).iter().rfind(fits).cloned()
    }

    /// The grant by which this call may leave the sandbox once.
    pub(super) fn grant_for_once(&self, call: &ToolUse) -> Option<String> {
        let command = call.command()?;
        let once = locked(&self.once);
        let leaves = once.contains(&(command.to_owned(), Opening::Outside));
        leaves.then(|| grant::to_leave_sandbox(command))
    }

    pub fn forget_openings(&self) {
        locked(&self.once).clear();
    }
}

/// Says on a card where its command would run.
pub(super) fn mark(card: &mut Card, placement: &Placement) {
    card.sandboxed = placement.is_inside();
    if *placement == Placement::Outside {
        let note = "It runs outside the sandbox, with all of your rights.";
        card.notes.push(note.to_owned());
    }
    if placement.stops_git() {
        let note = "Its git part will fail: in the sandbox, git changes the repository only in a command \
                    that runs no other code. Claude is then told to run that part by itself.";
        card.notes.push(note.to_owned());
    }
}

/// The grant for a connection.
pub fn network_rule(connection: &Connection) -> String {
    grant::for_connection(&connection.host, connection.port)
}

/// The switch as the user has left it for this project, if they have touched it.
pub fn sandbox_choice(store: Option<&Store>, project: &Project) -> Option<bool> {
    store?.preference(project, SWITCH).ok()?
}

impl Backend {
    pub fn remember_sandbox_choice(&self, on: bool) {
        if let Ok(Err(error)) = self
            .store()
            .map(|store| store.set_preference(&self.project, SWITCH, &on))
        {
            tracing::warn!(%error, "the sandbox's switch is not remembered");
        }
    }

    /// It is on only once a self-test has passed.
    pub fn switch_sandbox(
        &self,
        on: Option<(&Setup, Arc<dyn Overseer>)>,
    ) -> Result<bool, Unavailable> {
        let confinements = &self.confinements;
        let set = |on| {
            confinements.on.store(on, Ordering::SeqCst);
            if let Some(sandbox) = confinements.sandbox() {
                sandbox.enforce(on);
            }
        };
        let Some((setup, overseer)) = on else {
            set(false);
            return Ok(false);
        };
        if confinements
            .sandbox()
            .is_none_or(|sandbox| !sandbox.is_alive())
        {
            let started = self_test(setup).and_then(|_| Sandbox::start(setup, overseer));
            let started = started.inspect_err(|_| set(false))?;
            *locked(&confinements.surveyed_by) = Some(self.policy.last());
            *locked(&confinements.sandbox) = Some(Arc::new(started));
        }
        set(true);
        Ok(true)
    }

    /// A cache layer is kept no longer than a checkpoint.
    pub fn prune_sandbox(&self) {
        countersign_sandbox::prune(&self.project.places, Retention::default().age);
    }

    /// What the sandbox is told of an allowed command. It uses up what was opened for once.
    pub fn order(&self, call: String, command: &str, placement: &Placement) -> Order {
        let mut opened = locked(&self.confinements.once);
        let opened = opened.extract_if(.., |(wanted, _)| wanted == command);
        let reads: Vec<_> = opened
            .filter_map(|(_, opening)| match opening {
                Opening::Read(path) => Some(path),
                Opening::Outside => None,
            })
            .collect();
        Order {
            call,
            command: command.to_owned(),
            terms: match placement {
                Placement::Inside(confinement) => Some(terms(confinement, reads)),
                _ => None,
            },
        }
    }

    /// What every confined command may reach now: the extra roots, and what it may read.
    pub fn standing_terms(&self) -> (Vec<PathBuf>, Vec<PathBuf>) {
        let policy = self.policy.last();
        let readable = policy.sandbox_readable(&self.granted_rules());
        (policy.extra_roots.clone(), readable)
    }

    /// Whether the policy has changed since this was last asked.
    pub fn has_new_names(&self) -> bool {
        let policy = self.policy.last();
        let earlier = locked(&self.confinements.surveyed_by).replace(Arc::clone(&policy));
        earlier.is_none_or(|earlier| !Arc::ptr_eq(&earlier, &policy))
    }

    pub fn sensitivity(&self, path: &Path) -> Option<countersign_sandbox::Sensitivity> {
        let policy = self.policy.last();
        if self.guard.is_guarded(&policy, path) {
            Some(countersign_sandbox::Sensitivity::Credential)
        } else {
            let is_config = self.guard.is_config(path) || self.guard.is_frozen(&policy, path);
            is_config.then_some(countersign_sandbox::Sensitivity::Config)
        }
    }

    pub fn is_credential_or_folder_of_them(&self, path: &Path) -> bool {
        let policy = self.policy.last();
        self.guard.is_guarded(&policy, path) || self.guard.is_guarded(&policy, &path.join("any"))
    }

    /// What the user's rules and grants say of a connection, if anything.
    pub fn rule_on_connection(&self, connection: &Connection) -> Option<Decision> {
        let policy = self.policy.current();
        policy.on_connection(&self.granted_rules(), &connection.host, connection.port)
    }

    /// The grants that would let a call run outside from now on.
    pub fn rules_to_leave(&self, call: &ToolUse) -> Vec<String> {
        self.offer_to_leave(call)
            .map_or_else(Vec::new, |offer| offer.rules)
    }

    pub fn open_sandbox(
        &self,
        call: &ToolUse,
        opening: Opening,
        always: bool,
    ) -> Result<(), Fault> {
        let rules = match opening {
            _ if !always => {
                let command = call.command().unwrap_or_default().to_owned();
                locked(&self.confinements.once).push((command, opening));
                return Ok(());
            }
            Opening::Read(path) => vec![grant::to_read_in_sandbox(&path)],
            Opening::Outside => self.rules_to_leave(call),
        };
        if rules.is_empty() {
            return Err(Fault::invalid(
                "No rule would cover this command without covering much more.",
            ));
        }
        self.grant(&grant::offer(rules, Scope::Project), None);
        Ok(())
    }

    fn offer_to_leave(&self, call: &ToolUse) -> Option<Offer> {
        let input = crate::wire::with(
            call.input.clone(),
            "dangerouslyDisableSandbox",
            Some(true.into()),
        );
        let call = countersign_guard::Call {
            tool: &call.tool,
            input: &input,
            cwd: &call.cwd,
            skill_shell: false,
        };
        let terms = countersign_guard::Terms {
            sandbox: true,
            ..countersign_guard::Terms::default()
        };
        self.guard
            .judge(&self.policy.current(), &call, &terms)
            .offer()
            .cloned()
    }
}

fn terms(confinement: &Confinement, opened: Vec<PathBuf>) -> Terms {
    Terms {
        writes_project: confinement.writes_project,
        git: match confinement.git {
            GitAccess::Other => GitUse::Other,
            GitAccess::Reads => GitUse::Reads,
            GitAccess::Writes => GitUse::Writes,
        },
        named: confinement.named.clone(),
        reads: confinement.reads.iter().cloned().chain(opened).collect(),
        writes: confinement.writes.clone(),
    }
}

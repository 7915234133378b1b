//! The work behind the broker's actions: the guard, previews, checkpoints and the store. All of it
//! may block, so the engine runs it on other threads.

mod answers;
mod cards;
mod changes;
mod clearing;
mod editor;
mod grants;
mod judging;
mod records;
mod sandbox;
mod settings;
mod stakes;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError, atomic::AtomicBool},
};

pub use changes::{Direction, undo_fault};
pub use clearing::Aftermath;
use countersign_guard::{Call, Guard, PolicyWatch, SystemFacts, Terms, Verdict};
use countersign_paths::{Environment, Project, normalize};
use countersign_protocol::{Card, ErrorCode};
use countersign_render::Links;
use countersign_review::{Approval, Bracket, Checkpoints, Proposal};
use countersign_store::Store;
pub use records::Records;
pub use sandbox::{Opening, SHELLS, network_rule, sandbox_choice};
use serde_json::json;

use crate::{
    broker::{Ticket, ToolUse},
    history::Lease,
    request::Fault,
    trust::{Item, Trust},
};

/// What is known about a case, beyond what the broker needs.
#[derive(Default)]
struct CallDetails {
    call: Arc<ToolUse>,
    /// The card that it has, or would get.
    card: Card,
    /// All that the card stands for, of which it may list only a part.
    stakes: stakes::Stakes,
    /// The settings that a trust card shows.
    items: Vec<Item>,
    proposal: Option<Proposal>,
    /// The user's version of the proposal.
    edited: Option<String>,
    approval: Option<Approval>,
    /// The user has seen its diff on a card.
    reviewed: bool,
    /// The call may change files that are not known beforehand.
    may_write: bool,
    bracket: Option<Bracket>,
    /// The turn in which it began, if it went on in the background.
    began_in: Option<u64>,
    /// Its card has said that the call could not be undone.
    warned: bool,
}

pub struct Backend {
    pub project: Project,
    pub policy: Arc<PolicyWatch>,
    pub links: Links,
    pub lease: Lease,
    /// Names this conversation in the store.
    pub conversation: String,
    /// The child has been given the tool that asks the editor.
    pub serves_host_tool: AtomicBool,
    pub confinements: sandbox::Confinements,
    guard: Arc<Guard>,
    /// Without the store the conversation goes on, and every write asks.
    store: Result<Store, String>,
    checkpoints: Result<Checkpoints, String>,
    shown_changes: Mutex<changes::ShownChanges>,
    trust: Mutex<Trust>,
    /// Tells the engine that the policy or the project's trust has changed.
    on_change: Arc<dyn Fn() + Send + Sync>,
    calls: Mutex<HashMap<Ticket, CallDetails>>,
    /// Those that last for this conversation.
    grants: Mutex<Vec<String>>,
    /// For a file whose proposal went stale: its `after`, and the user's version of that.
    stale_edits: Mutex<HashMap<PathBuf, (String, String)>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Backend {
    pub fn open(
        project: Project,
        environment: &Environment,
        on_policy_change: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        let on_change: Arc<dyn Fn() + Send + Sync> = Arc::new(on_policy_change);
        let notify = Arc::clone(&on_change);
        let policy = Arc::new(PolicyWatch::start(project.clone(), move || notify()));
        let guard = Arc::new(Guard::new(
            project.clone(),
            Arc::new(SystemFacts::live(environment.clone())),
        ));
        let store = Store::open(&project.places).map(|store| store.concealing(environment));
        let store = store.map_err(|error| error.to_string());
        let conversation = format!("{:016x}", fastrand::u64(..));
        let checkpoints = store.clone().map(|store| {
            let (guard, policy) = (Arc::clone(&guard), Arc::clone(&policy));
            let is_credential =
                Arc::new(move |path: &Path| guard.is_credential(&policy.last(), path));
            Checkpoints::open(project.clone(), store, conversation.clone(), is_credential)
        });
        Self {
            lease: Lease::new(&project.places),
            links: Links::new(project.clone()),
            trust: Mutex::new(Trust::new(project.clone())),
            conversation,
            shown_changes: Mutex::default(),
            project,
            policy,
            on_change,
            guard,
            store,
            checkpoints,
            serves_host_tool: AtomicBool::default(),
            confinements: sandbox::Confinements::default(),
            calls: Mutex::default(),
            grants: Mutex::default(),
            stale_edits: Mutex::default(),
        }
    }

    pub fn store(&self) -> Result<&Store, Fault> {
        self.store
            .as_ref()
            .map_err(|cause| Fault::new(ErrorCode::Store, cause))
    }

    pub fn checkpoints(&self) -> Result<&Checkpoints, Fault> {
        self.checkpoints
            .as_ref()
            .map_err(|cause| Fault::new(ErrorCode::Store, cause))
    }

    /// The verdict on reading a file, with `tool` as the caller.
    fn judge_path(&self, tool: &str, path: &Path, terms: &Terms<'_>) -> Verdict {
        let input = json!({ "file_path": path.to_string_lossy() });
        let call = Call {
            tool,
            input: &input,
            cwd: &self.project.root,
            skill_shell: false,
        };
        self.guard.judge(&self.policy.current(), &call, terms)
    }

    /// The files and folders that mentions name, where they exist. `claude` takes `..` out before it
    /// looks, so the folder before it need not exist.
    pub fn mentioned_files(&self, mentions: &[String], cwd: &Path) -> Vec<PathBuf> {
        let paths = mentions
            .iter()
            .map(|mention| normalize(&self.project.places.resolve(mention, cwd)));
        // On Windows, merely looking at a share would sign in to it.
        paths
            .filter(|path| {
                cfg!(windows) && path.to_string_lossy().starts_with(r"\\") || path.exists()
            })
            .collect()
    }
}

/// The file that a file tool's call is about.
pub fn named_file(call: &ToolUse) -> Option<PathBuf> {
    let written = ["file_path", "notebook_path", "path"]
        .iter()
        .find_map(|key| call.input.get(key)?.as_str())?;
    Some(normalize(&call.cwd.join(written)))
}

pub fn edits_a_file(call: &ToolUse) -> bool {
    matches!(call.tool.as_str(), "Write" | "Edit" | "NotebookEdit")
}

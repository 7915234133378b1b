//! What stays the same for as long as a tab is open.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use countersign_guard::{Guard, PolicyWatch, SystemFacts};
use countersign_paths::{Environment, Project, normalize};
use countersign_protocol::{ErrorCode, Scope};
use countersign_render::Links;
use countersign_review::Checkpoints;
use countersign_secrets::Secrets;
use countersign_store::Store;

use crate::{Options, request::Fault};

pub struct Workspace {
    pub options: Options,
    pub project: Project,
    pub environment: Environment,
    pub policy: Arc<PolicyWatch>,
    pub guard: Arc<Guard>,
    pub secrets: Arc<Secrets>,
    pub links: Links,
    /// Names this conversation in the store.
    pub conversation: String,
    /// Without the store the conversation goes on, and every write asks.
    store: Result<Store, String>,
    checkpoints: Result<Checkpoints, String>,
}

pub fn store_fault(error: impl ToString) -> Fault {
    Fault::new(ErrorCode::Store, error)
}

impl Workspace {
    pub fn open(
        options: Options,
        project: Project,
        environment: Environment,
        on_policy_change: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        let policy = Arc::new(PolicyWatch::start(project.clone(), on_policy_change));
        let facts = Arc::new(SystemFacts::live(environment.clone()));
        let guard = Arc::new(Guard::new(project.clone(), facts));
        let (names, rules) = (Arc::clone(&guard), Arc::clone(&policy));
        let is_credential = move |path: &Path| names.is_credential(&rules.last(), path);
        let secrets = Arc::new(Secrets::new(&project, &environment, is_credential.clone()));
        let store =
            Store::open(&project.places).map(|store| store.concealing(Arc::clone(&secrets)));
        let store = store.map_err(|error| error.to_string());
        let conversation = format!("{:016x}", fastrand::u64(..));
        let checkpoints = store.clone().map(|store| {
            let is_credential = Arc::new(is_credential);
            Checkpoints::open(project.clone(), store, conversation.clone(), is_credential)
        });
        Self {
            links: Links::new(project.clone()),
            options,
            project,
            environment,
            policy,
            guard,
            secrets,
            conversation,
            store,
            checkpoints,
        }
    }

    pub fn store(&self) -> Result<&Store, Fault> {
        self.store.as_ref().map_err(store_fault)
    }

    pub fn checkpoints(&self) -> Result<&Checkpoints, Fault> {
        self.checkpoints.as_ref().map_err(store_fault)
    }

    /// The store is asked each time, so a grant that is revoked elsewhere ends here too.
    pub fn saved_grants(&self) -> Vec<String> {
        let saved = self.store.as_ref().map(|store| store.grants(&self.project));
        saved.ok().and_then(Result::ok).unwrap_or_default()
    }

    pub fn listed_grants(&self) -> Vec<(String, Scope)> {
        let saved = self
            .store
            .as_ref()
            .map(|store| store.listed_grants(&self.project));
        saved.ok().and_then(Result::ok).unwrap_or_default()
    }

    /// The files and folders that mentions name, where they exist. `claude` takes `..` out before it
    /// looks, so the folder before it need not exist.
    pub fn mentioned_files(&self, mentions: &[String], cwd: &Path) -> Vec<PathBuf> {
        let located = |mention: &String| normalize(&self.project.places.resolve(mention, cwd));
        // On Windows, merely looking at a share would sign in to it.
        let exists = |path: &PathBuf| {
            cfg!(windows) && path.to_string_lossy().starts_with(r"\\") || path.exists()
        };
        mentions.iter().map(located).filter(exists).collect()
    }
}

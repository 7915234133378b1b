//! Checks of an installation: `claude`, its sign-in, the policy, the store, the sandbox, and our hooks.

mod model;
mod self_test;

use std::path::{Path, PathBuf};

use countersign_guard::Policy;
use countersign_paths::{Environment, Places, Project};
use countersign_store::Store;
use serde_json::Value;
use tokio::process::Command;

use crate::{
    child::{environment, locate, login},
    request::Fault,
};

/// What was found, or what is wrong and how to mend it.
pub type Diagnosis = Result<String, String>;

/// Runs each check, and reports it by name as soon as it is done.
pub fn diagnose(
    chosen: Option<&Path>,
    supervisor: &Path,
    variables: &Environment,
    mut report: impl FnMut(&str, Diagnosis),
) -> Result<(), Box<dyn std::error::Error>> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let home = Places::from_environment(variables)?.home;
    let variables = &runtime.block_on(login::as_in_a_terminal(variables.clone(), &home));
    let places = Places::from_environment(variables)?;
    let policy = match Project::open(Path::new("."), places.clone()) {
        Ok(project) => Policy::of_project(&project, Vec::new()),
        Err(_) => Policy::load(&places),
    };
    let file = places.policy_file();
    let state = if file.exists() {
        "is sound"
    } else {
        "does not exist, so the defaults hold"
    };
    report(
        "policy",
        policy
            .broken
            .clone()
            .map_or(Ok(format!("{} {state}", file.display())), Err),
    );
    for warning in &policy.warnings {
        report("rules", Err(warning.clone()));
    }
    let opened = Store::open(&places).map_err(|error| error.to_string());
    report(
        "store",
        opened.map(|_| format!("{} is valid", Store::file(&places).display())),
    );

    let scratch = tempfile::tempdir()?;
    let nowhere = Project::open(scratch.path(), places.clone())?;
    let setup = countersign_sandbox::Setup {
        project: nowhere.clone(),
        environment: variables.clone(),
        launcher: supervisor.to_owned(),
    };
    report(
        "sandbox",
        match countersign_sandbox::self_test(&setup) {
            Ok(means) => Ok(format!("commands can be confined by {means}")),
            Err(fault) if policy.sandbox == Some(true) => Err(fault.to_string()),
            Err(fault) => Ok(format!("is off, and could not be turned on. {fault}")),
        },
    );
    let filtered = environment::filter(variables, &policy);
    let chosen = chosen.or(policy.claude.as_deref());
    let found = runtime.block_on(find(chosen, &filtered.kept, &nowhere));
    let (claude, diagnosis) = match found {
        Ok((claude, words)) => (Some(claude), Ok(words)),
        Err(fault) => (None, Err(fault.message)),
    };
    report("claude", diagnosis);
    let Some(claude) = claude else { return Ok(()) };
    report(
        "sign-in",
        runtime.block_on(sign_in(&claude, &filtered, scratch.path())),
    );
    let tested = self_test::run(&claude, supervisor, variables);
    let (hooks, secrets) = tested.unwrap_or_else(|error| (Err(error.to_string()), None));
    report("hooks", hooks);
    if let Some(secrets) = secrets {
        report("secrets", secrets);
    }
    Ok(())
}

async fn find(
    chosen: Option<&Path>,
    variables: &Environment,
    project: &Project,
) -> Result<(PathBuf, String), Fault> {
    let claude = locate::locate(chosen, variables, project).await?;
    let version = locate::reported_version(&claude, variables, &project.root).await;
    locate::check_version(version)?;
    let version = version.map(locate::dotted).unwrap_or_default();
    let words = format!("{} is version {version}", claude.display());
    Ok((claude, words))
}

/// Asks `claude`, with the variables that it would get. Whether the service accepts the credentials is not tried.
async fn sign_in(claude: &Path, filtered: &environment::Filtered, folder: &Path) -> Diagnosis {
    let mut command = Command::new(claude);
    command.args(["auth", "status"]).current_dir(folder);
    let status = locate::output(&mut command, &filtered.kept, None).await;
    let status: Value = serde_json::from_str(&status)
        .map_err(|_| "`claude auth status` gave no answer".to_owned())?;
    match status.get("authMethod").and_then(Value::as_str) {
        Some(method) if status.get("loggedIn") == Some(&true.into()) => {
            Ok(format!("claude signs in by {method}"))
        }
        _ => Err(format!(
            "Claude Code is signed out. {}",
            environment::sign_in_advice(&filtered.withheld)
        )),
    }
}

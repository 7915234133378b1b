//! `countersign hook`: the guard as a `PreToolUse` hook for `claude` in a terminal.
//!
//! It never answers `allow`: without a finding it is silent, and `claude`'s own permissions apply.
//! `claude` lets a call through when a hook fails, so a fault here is answered with `ask`.

use std::{
    error::Error,
    io::{self, Read, Write},
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
};

use countersign_guard::{Call, Guard, SystemFacts, Terms, Verdict};
use countersign_paths::{Places, Project, git, process_environment};
use countersign_protocol::{Decision, Mode};
use countersign_session::project_policy;
use serde_json::json;

use crate::check::Event;

const MAX_EVENT: u64 = 128 << 20;

#[derive(clap::Args, Default)]
pub struct Args {
    /// The project's folder. By default `CLAUDE_PROJECT_DIR`, or else the repository around the call
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
}

pub fn run(args: Args) -> crate::Exit {
    let verdict = judge(args).unwrap_or_else(|fault| {
        eprintln!("countersign: {fault}");
        Verdict::unreadable(&fault.to_string())
    });
    if verdict.decision() != Decision::Allow {
        let mut reason = vec![format!("Countersign: {}", verdict.grounds().reason)];
        reason.extend(
            verdict
                .grounds()
                .findings
                .iter()
                .skip(1)
                .take(4)
                .map(|finding| format!("{}.", finding.message)),
        );
        reason.extend(
            verdict
                .grounds()
                .at_risk
                .iter()
                .take(10)
                .map(|path| format!("Would lose {}", path.display())),
        );
        let answer = json!({ "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": verdict.decision(),
            "permissionDecisionReason": reason.join("\n"),
        }});
        writeln!(io::stdout(), "{answer}")?;
    }
    Ok(ExitCode::SUCCESS)
}

fn judge(args: Args) -> Result<Verdict, Box<dyn Error>> {
    let mut bytes = Vec::new();
    io::stdin().take(MAX_EVENT).read_to_end(&mut bytes)?;
    let event: Event = serde_json::from_slice(&bytes)
        .map_err(|error| format!("stdin is not a hook event: {error}"))?;
    let environment = process_environment();
    let places = Places::from_environment(&environment)?;
    let cwd = std::path::absolute(event.cwd.as_deref().unwrap_or(Path::new(".")))?;
    let named = environment
        .get("CLAUDE_PROJECT_DIR")
        .filter(|folder| !folder.is_empty())
        .map(PathBuf::from);
    let root = args.project.or(named).unwrap_or_else(|| {
        let top = git::top(&cwd).filter(|top| !places.home.starts_with(top));
        top.unwrap_or(&cwd).to_owned()
    });
    let project = Project::open(&root, places)?;
    let store = crate::check::existing_store(&project).ok().flatten();
    let guard = Guard::new(project.clone(), Arc::new(SystemFacts::offline(environment)));
    let policy = project_policy(&project, &guard, store.as_ref());
    let call = Call::new(&event.tool_name, &event.tool_input, &cwd);
    Ok(guard.judge(
        &policy,
        &call,
        &Terms {
            mode: Mode::BypassPermissions,
            ..Terms::default()
        },
    ))
}

//! Tells the user and the model what the sandbox kept from a command, and opens it on request.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    path::Path,
};

use countersign_guard::{Terms, grant};
use countersign_paths::Project;
use countersign_protocol::{Closed, Decision, Endpoint, OpenSandbox, Opening, SandboxReport};
use countersign_sandbox::{Obstacle, Reach, Report, Sandbox};

use crate::{
    brief,
    calls::{Calls, Command, Printed, ToolUse},
    jobs::{Aftermath, Jobs, Workspace},
    request::Fault,
    settings,
    transcript::Entry,
    view::View,
    wire,
};

/// How much of the end of a background command's output is searched for a cause.
const TAIL: u64 = 64 << 10;
const REPOSITORY: &str =
    "The repository can be changed only by a command that runs git and no other code.";

/// Searches what a confined command has printed.
pub fn report(
    workspace: &Workspace,
    sandbox: &Sandbox,
    (command, printed): (Command, Printed),
    failed: bool,
) -> Aftermath {
    let output = match printed {
        Printed::Text(text) => text,
        Printed::File(file) => tail(&file).unwrap_or_default(),
    };
    let is_launchers = |code| output.contains(&format!("code {code}"));
    let closed = match sandbox.report(&command.name, &output, failed) {
        Report::NotLaunched if failed && [97, 126, 127].into_iter().any(is_launchers) => {
            let message = "The sandbox's launcher did not start, so nothing was run.".to_owned();
            vec![Closed {
                message,
                ..Closed::default()
            }]
        }
        Report::Inside(all) => all.into_iter().map(|it| described(it, workspace)).collect(),
        _ => Vec::new(),
    };
    // Any confined command can be run again outside, so it is kept even with nothing to report.
    let (mut told, mut rules) = (Aftermath::default(), Vec::new());
    if !closed.is_empty() {
        rules = rules_to_leave(workspace, &command.call);
        told.for_model.push(format!(
            "Countersign's sandbox may have stopped `{}`. {} Do not try to get around it. The user \
             can open it from this command's row; or, if the command needs more, run it again with \
             `dangerouslyDisableSandbox`, which asks the user.",
            brief::summary(&command.call.input),
            Vec::from_iter(closed.iter().map(|it| it.message.as_str())).join(" "),
        ));
    }
    let report = SandboxReport {
        call: command.name.clone(),
        closed,
        words: grant::in_words(&rules),
        rules,
        ..SandboxReport::default()
    };
    told.entries.push(Entry::Report(report, command.into()));
    told
}

/// Opens the sandbox for the rerun of a reported command, or for good.
pub fn open(
    request: OpenSandbox,
    calls: &mut Calls,
    view: &mut View,
    jobs: &mut Jobs,
) -> Result<(), Fault> {
    let gone = || Fault::invalid("That command is too far back. Ask Claude to run it again.");
    let (report, command) = view.transcript.report(&request.call).ok_or_else(gone)?;
    let is_named = |it: &Closed| (&it.read, &it.connect) == (&request.read, &request.connect);
    let rules = match (&request.read, &request.connect) {
        (None, None) => report.rules.clone(),
        _ if !report.closed.iter().any(is_named) => {
            return Err(Fault::invalid("That is not in the call's report."));
        }
        (Some(path), _) => vec![grant::to_read_in_sandbox(path)],
        (_, Some(Endpoint { host, port })) => vec![grant::for_connection(host, *port)],
    };
    if request.always && rules.is_empty() {
        let message = "No rule would cover this command without covering much more.";
        return Err(Fault::invalid(message));
    }
    let once = (!request.always).then(|| Opening {
        call: request.call.clone(),
        command: command.call.command().unwrap_or_default().to_owned(),
        read: request.read.clone(),
        connect: request.connect.clone(),
    });
    calls.open(command, once);
    // Several commands may have been stopped, and the user's prompt does not say which is meant.
    let summary = brief::summary(&command.call.input);
    let remark = format!("The command for which the user has opened the sandbox is `{summary}`.");
    let (always, opened) = (request.always, Some(request));
    let report = SandboxReport {
        opened,
        ..report.clone()
    };
    view.show(Entry::Report(report, command.clone().into()));
    view.show(Entry::Remark(remark));
    settings::save_grants(if always { rules } else { Vec::new() }, jobs);
    Ok(())
}

/// The grants that would let a call run outside from now on.
fn rules_to_leave(workspace: &Workspace, call: &ToolUse) -> Vec<String> {
    let mut call = call.clone();
    call.input = wire::with(call.input, "dangerouslyDisableSandbox", Some(true.into()));
    let terms = Terms {
        sandbox: true,
        ..Terms::default()
    };
    let verdict = (workspace.guard).judge(&workspace.policy.current(), &call.judged(false), &terms);
    let offer = verdict.offer().filter(|it| workspace.may_be_saved(it));
    offer.map_or(Vec::new(), |it| it.rules.clone())
}

/// From the project, or else from the home.
pub(super) fn shown(path: &Path, project: &Project) -> String {
    let in_home = path
        .strip_prefix(&project.places.home)
        .map(|it| Path::new("~").join(it));
    let relative = path
        .strip_prefix(&project.root)
        .map(Path::to_owned)
        .or(in_home);
    brief::shortened(&relative.as_deref().unwrap_or(path).to_string_lossy(), 300)
}

/// The first few keys, as a sentence has them.
pub(super) fn listed(keys: &[String]) -> String {
    match keys {
        [first, second, third, _, _, ..] => {
            format!("{first}, {second}, {third} and {} more", keys.len() - 3)
        }
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => keys.concat(),
    }
}

fn described(obstacle: Obstacle, workspace: &Workspace) -> Closed {
    let (project, policy) = (&workspace.project, workspace.policy.last());
    let is_guarded = |path: &Path| workspace.guard.is_guarded(&policy, path);
    let message = match &obstacle {
        Obstacle::Read(path) => format!("It cannot read {}.", shown(path, project)),
        Obstacle::Write(path) => format!("It cannot change {}.", shown(path, project)),
        Obstacle::PutBack(path) => format!(
            "Its change to {} was not approved, so that file is as it was before, and git may see it as modified.",
            shown(path, project)
        ),
        Obstacle::Signature(cause) => format!("Nothing was signed: {cause}."),
        Obstacle::Unheard => {
            "Not all of its writes could be followed, so it may have changed files without a \
            card. Undo takes back whatever it changed."
                .to_owned()
        }
        Obstacle::Repository => REPOSITORY.to_owned(),
        Obstacle::EndedAtGit(step) => {
            format!("It was ended at `git {step}`, and its later steps did not run.")
        }
        Obstacle::Host { host, port } => {
            format!("Its connection to {host}, port {port}, was refused.")
        }
        Obstacle::Network => {
            "It reaches other hosts only through the proxy in HTTPS_PROXY.".to_owned()
        }
        Obstacle::Waited { host, port } => {
            format!("Its connection to {host}, port {port}, had to wait for an answer to its card.")
        }
        Obstacle::Service(socket) => {
            format!("It cannot reach the service at {}.", shown(socket, project))
        }
        Obstacle::StandIn { file, keys } => {
            format!(
                "It read {} with placeholders for {}.",
                shown(file, project),
                listed(keys)
            )
        }
        Obstacle::Baked { file, into } => {
            let (file, into) = (shown(file, project), shown(into, project));
            format!("It wrote a placeholder into {into}, in place of a value from {file}.")
        }
        Obstacle::Token { file, host } => {
            format!(
                "It connected to {host} without the token in {}.",
                shown(file, project)
            )
        }
    };
    // A command can print any path: a key in the home, the home itself, or one that a link disguises.
    let can_open = |path: &Path| {
        let is_plain =
            fs::canonicalize(path).is_ok_and(|real| real == path) && path.to_str().is_some();
        is_plain
            && (project.contains(path) || !is_guarded(path) && !is_guarded(&path.join("any")))
            && !path.starts_with(&project.places.data)
            && !project.places.home.starts_with(path)
    };
    let may_connect = |host: &str, port| {
        super::overseer::reach(host) != Reach::LinkLocal
            && policy.on_connection(&[], host, port) != Some(Decision::Deny)
    };
    let mut closed = Closed {
        message,
        ..Closed::default()
    };
    match obstacle {
        Obstacle::Read(path) if can_open(&path) && !policy.sandbox_limits.hides(&path) => {
            closed.read = Some(path)
        }
        Obstacle::StandIn { file, .. }
        | Obstacle::Baked { file, .. }
        | Obstacle::Token { file, .. }
            if file.to_str().is_some() =>
        {
            (closed.read, closed.stand_in) = (Some(file), true);
        }
        Obstacle::Host { host, port } | Obstacle::Waited { host, port }
            if may_connect(&host, port) =>
        {
            closed.connect = Some(Endpoint { host, port });
        }
        _ => {}
    }
    closed
}

fn tail(file: &Path) -> io::Result<String> {
    let length = fs::symlink_metadata(file)
        .ok()
        .filter(fs::Metadata::is_file);
    let length = length.ok_or(io::ErrorKind::NotFound)?.len();
    let mut file = File::open(file)?;
    file.seek(SeekFrom::Start(length.saturating_sub(TAIL)))?;
    let mut bytes = Vec::new();
    file.take(TAIL).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

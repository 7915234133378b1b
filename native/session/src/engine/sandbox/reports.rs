//! Tells the user and the model what the sandbox kept from a command, and opens it on request.

use std::{
    collections::VecDeque,
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use countersign_protocol::{Closed, Event, NoticeCode, OpenSandbox, SandboxReport};
use countersign_sandbox::{Obstacle, Report};
use serde_json::Value;

use super::Done;
use crate::{
    backend::{Backend, Opening},
    broker::ToolUse,
    engine::{Engine, Message},
    request::Fault,
    viewer::notice,
};

const REMEMBERED: usize = 256;
/// How much of the end of a background command's output is searched for a cause.
const TAIL: u64 = 64 << 10;
const REPOSITORY: &str =
    "The repository can be changed only by a command that runs git and no other code.";
/// Git does not always say why it fails: `git stash` just exits.
const SPLIT_GIT: &str = "In Countersign's sandbox, git cannot change the repository in a command that also \
runs other code, so no such git step of that command has taken effect. Run each as a command of its own, \
which works in the sandbox. The other steps need not be repeated.";

#[derive(Default)]
pub struct Reports {
    /// The calls that the user can open the sandbox for, with the paths that were closed to each.
    shown: VecDeque<(ToolUse, Vec<PathBuf>)>,
    /// Background calls whose command runs, with their output files.
    background: VecDeque<(String, PathBuf)>,
    /// The latest calls whose command has ended, and whether it failed. The end can come before the hook.
    ended: VecDeque<(String, bool)>,
}

pub struct Reported {
    finding: Option<(ToolUse, SandboxReport)>,
    stopped_git: bool,
    /// The hook that has waited for this: its child, its id and its request.
    hook: Option<(u64, String, Value)>,
}

enum Output {
    Text(String),
    File(PathBuf),
}

fn remember<T>(latest: &mut VecDeque<T>, item: T) {
    if latest.len() >= REMEMBERED {
        latest.pop_front();
    }
    latest.push_back(item);
}

impl Engine {
    /// Holds the hook after a stamped command until its output has been searched, so that the answer
    /// can tell the model. Gives any other request back.
    pub(super) fn hold_for_report(&mut self, id: &str, request: Value) -> Option<Value> {
        let text = |pointer: &str| request.pointer(pointer).and_then(Value::as_str);
        let failed = match text("/input/hook_event_name") {
            Some("PostToolUse") => false,
            Some("PostToolUseFailure") => true,
            _ => return Some(request),
        };
        let call = text("/input/tool_use_id").unwrap_or_default().to_owned();
        let placed = self.handle.backend.confinements.latest(Some(&call), "");
        let (Some(run), Some(_)) = (
            &self.run,
            placed.and_then(|placed| placed.placement.is_inside()),
        ) else {
            return Some(request);
        };
        let run = run.id;
        if let Some(file) = text("/input/tool_response/backgroundOutputPath") {
            let reports = &mut self.sandboxing.reports;
            match reports.ended.iter().find(|(ended, _)| *ended == call) {
                Some(&(_, failed)) => self.search(call, Output::File(file.into()), failed, None),
                None => remember(&mut reports.background, (call, file.into())),
            }
            return Some(request);
        }
        let parts = [
            "/input/tool_response/stdout",
            "/input/tool_response/stderr",
            "/input/error",
        ];
        let output = parts.map(|part| text(part).unwrap_or_default()).join("\n");
        self.search(
            call,
            Output::Text(output),
            failed,
            Some((run, id.to_owned(), request)),
        );
        None
    }

    pub(super) fn on_command_ended(&mut self, call: String, failed: bool) {
        let reports = &mut self.sandboxing.reports;
        let position = reports
            .background
            .iter()
            .position(|(running, _)| *running == call);
        match position.and_then(|position| reports.background.remove(position)) {
            Some((call, file)) => self.search(call, Output::File(file), failed, None),
            None => remember(&mut reports.ended, (call, failed)),
        }
    }

    fn search(
        &mut self,
        call: String,
        output: Output,
        failed: bool,
        hook: Option<(u64, String, Value)>,
    ) {
        let job = move |backend: &Backend| {
            let output = match output {
                Output::Text(text) => text,
                Output::File(file) => tail(&file).unwrap_or_default(),
            };
            let placed = backend.confinements.latest(Some(&call), "");
            let stopped_git = placed.is_some_and(|placed| placed.placement.stops_git());
            Ok((finding(backend, &call, &output, failed), stopped_git))
        };
        self.work(job, |found| {
            let (finding, stopped_git) = found.unwrap_or_default();
            Message::Sandbox(Done::Reported(Box::new(Reported {
                finding,
                stopped_git,
                hook,
            })))
        });
    }

    pub(super) fn on_reported(
        &mut self,
        Reported {
            finding,
            stopped_git,
            hook,
        }: Reported,
    ) {
        if stopped_git {
            self.for_model.push(SPLIT_GIT.to_owned());
        }
        if let Some((call, report)) = finding {
            let causes: Vec<_> = report
                .closed
                .iter()
                .map(|closed| closed.message.as_str())
                .collect();
            if !stopped_git || !is_only_git(&report.closed) {
                self.for_model.push(format!(
                "Countersign's sandbox may have stopped `{}`. {} Do not try to get around it. The user \
                 can open it from this command's row; or, if the command needs more, run it again with \
                 `dangerouslyDisableSandbox`, which asks the user.",
                crate::brief::summary(&call.input),
                causes.join(" "),
            ));
            }
            let paths = report
                .closed
                .iter()
                .filter_map(|closed| closed.read.clone());
            remember(&mut self.sandboxing.reports.shown, (call, paths.collect()));
            self.viewer.show(&Event::SandboxReport(report));
        }
        if let Some((_, id, request)) = hook.filter(|(run, ..)| self.is_running(*run)) {
            self.on_control_request(id, request);
        }
    }

    pub(super) fn on_settings_made(&mut self, call: String, made: Vec<PathBuf>) {
        let root = &self.handle.backend.project.root;
        let names: Vec<_> = made.iter().map(|path| shown(path, root)).collect();
        let message = format!(
            "New while a command ran in the sandbox: {}. Code can run from such settings later, outside it.",
            names.join(", ")
        );
        self.viewer.show(&notice(NoticeCode::NewSettings, message));
        self.viewer.show(&Event::SandboxReport(SandboxReport {
            call,
            made,
            ..SandboxReport::default()
        }));
    }

    pub(in crate::engine) fn open_sandbox(&mut self, request: OpenSandbox) -> Result<(), Fault> {
        let shown = &self.sandboxing.reports.shown;
        let (call, closed) = (shown
            .iter()
            .rfind(|(call, _)| call.id.as_ref() == Some(&request.call)))
        .ok_or_else(|| Fault::invalid("The sandbox has no report on that call any longer."))?;
        let opening = match request.read {
            Some(path) if closed.contains(&path) => Opening::Read(path),
            Some(_) => return Err(Fault::invalid("That path is not in the call's report.")),
            None => Opening::Outside,
        };
        let call = call.clone();
        // Several commands may have been stopped, and the user's prompt does not say which is meant.
        self.for_model.push(format!(
            "The command for which the user has opened the sandbox is `{}`.",
            crate::brief::summary(&call.input)
        ));
        self.reply_in_order(move |backend| {
            backend.open_sandbox(&call, opening, request.always)?;
            Ok(Event::Grants {
                grants: backend.grants(),
            })
        });
        Ok(())
    }
}

fn finding(
    backend: &Backend,
    id: &str,
    output: &str,
    failed: bool,
) -> Option<(ToolUse, SandboxReport)> {
    let placed = backend.confinements.latest(Some(id), "")?;
    let (call, placement) = (placed.call, placed.placement);
    let closed = match backend.confinements.sandbox()?.report(id, output, failed) {
        Report::NotLaunched
            if failed
                && ["code 97", "code 126", "code 127"]
                    .iter()
                    .any(|code| output.contains(code)) =>
        {
            let message = "The sandbox's launcher did not start, so nothing was run.".to_owned();
            vec![Closed {
                message,
                read: None,
            }]
        }
        Report::Inside(obstacles) if !obstacles.is_empty() => obstacles
            .into_iter()
            .map(|obstacle| described(obstacle, backend))
            .collect(),
        _ => return None,
    };
    // Git works by itself, so that is no reason to let the other code out for good.
    let rules = if placement.stops_git() && is_only_git(&closed) {
        Vec::new()
    } else {
        backend.rules_to_leave(&call)
    };
    let report = SandboxReport {
        call: id.to_owned(),
        closed,
        words: countersign_guard::grant::in_words(&rules),
        rules,
        made: Vec::new(),
    };
    Some((call, report))
}

fn is_only_git(closed: &[Closed]) -> bool {
    closed.iter().all(|closed| closed.message == REPOSITORY)
}

fn shown(path: &Path, root: &Path) -> String {
    let relative = path.strip_prefix(root).unwrap_or(path);
    crate::brief::shortened(&relative.to_string_lossy(), 300)
}

fn described(obstacle: Obstacle, backend: &Backend) -> Closed {
    let project = &backend.project;
    let message = match &obstacle {
        Obstacle::Read(path) => format!("It cannot read {}.", shown(path, &project.root)),
        Obstacle::Write(path) => format!("It cannot change {}.", shown(path, &project.root)),
        Obstacle::PutBack(path) => format!(
            "Its change to {} was not approved, so that file is as it was before.",
            shown(path, &project.root)
        ),
        Obstacle::Signature(cause) => format!("Nothing was signed: {cause}."),
        Obstacle::Repository => REPOSITORY.to_owned(),
        Obstacle::Host { host, port } => {
            format!("Its connection to {host}, port {port}, was refused.")
        }
        Obstacle::Network => {
            "It reaches other hosts only through the proxy in HTTPS_PROXY.".to_owned()
        }
        Obstacle::Service => {
            "It cannot reach the user's own services, such as Docker or a key agent.".to_owned()
        }
    };
    // A command can print any path: a key in the home, the home itself, or one that a link disguises.
    let can_open = |path: &Path| {
        let is_plain =
            fs::canonicalize(path).is_ok_and(|real| real == path) && path.to_str().is_some();
        is_plain
            && (project.contains(path) || !backend.is_credential_or_folder_of_them(path))
            && !path.starts_with(&project.places.data)
            && !project.places.home.starts_with(path)
    };
    let read = match obstacle {
        Obstacle::Read(path) if can_open(&path) => Some(path),
        _ => None,
    };
    Closed { message, read }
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

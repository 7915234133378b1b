//! What the transcript shows of a call, and `claude`'s file lacks: its sandbox report, a subagent's
//! diff, that it was stopped, and the last output of one that was stopped or ran in the background.
//!
//! It is kept by call, one event a line, so a fork has it too. The changes of dropped turns are kept by the
//! prompt that follows them: a fork's file, or one that a rewind has begun anew, lacks their calls.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use countersign_protocol::{CallEnd, Event};
use countersign_review::Retention;

use super::saved::lines;
use crate::{
    engine::Message,
    jobs::{Jobs, Workspace},
    transcript::{Entry, Transcript},
    view::View,
};

/// The call that an event is to be kept for, if it is.
pub fn call_of<'a>(event: &'a Event, transcript: &Transcript) -> Option<&'a str> {
    let is_subagents = |id: &String| {
        let parent = transcript.entries().rev().find_map(|entry| match entry {
            Entry::Shown(Event::ToolCall { id: it, parent, .. }) if it == id => Some(parent),
            _ => None,
        });
        parent.is_some_and(Option::is_some)
    };
    match event {
        Event::Output { call, .. } => Some(call),
        Event::SandboxReport(report) => Some(&report.call),
        Event::ToolResult { id, report, .. } => {
            let has_diff = report.patch.is_some() && is_subagents(id);
            (has_diff || report.end == Some(CallEnd::Stopped)).then_some(id)
        }
        _ => None,
    }
}

/// `claude` has taken the latest prompt in, under this uuid.
pub fn follow_dropped(uuid: &str, view: &mut View) {
    let is_other = |it: &&Entry| !matches!(it, Entry::Prompt(_));
    let earlier = view.transcript.entries().rev().skip_while(is_other).skip(1);
    for entry in earlier.take_while(is_other) {
        if let Entry::Kept(change) | Entry::Rewound(change) = entry {
            view.unsaved
                .push((uuid.to_owned(), Event::Change(change.clone())));
        }
    }
}

pub fn save(view: &mut View, jobs: &mut Jobs) {
    for (call, event) in view.unsaved.drain(..) {
        let append = move |workspace: &Workspace, file: PathBuf| -> io::Result<()> {
            let mut line = serde_json::to_value(&event)?;
            workspace.secrets.mask_json(&mut line);
            fs::create_dir_all(folder(workspace))?;
            let mut file = File::options().create(true).append(true).open(file)?;
            file.write_all(format!("{line}\n").as_bytes())
        };
        let job = move |workspace: &Workspace| {
            if let Some(Err(error)) = file(workspace, &call).map(|it| append(workspace, it)) {
                tracing::warn!(%error, "a resumed conversation will lack a part of a row");
            }
            Ok(())
        };
        jobs.run_in_order(job, Message::Finished);
    }
}

pub fn read(workspace: &Workspace, call: &str) -> Vec<Event> {
    let opened = file(workspace, call).and_then(|file| File::open(file).ok());
    opened.into_iter().flat_map(lines).collect()
}

/// They are kept no longer than a checkpoint.
pub fn prune(workspace: &Workspace) {
    remove_old(&folder(workspace), "", Retention::default().age);
}

/// Removes the files in `folder` whose names begin with `start`, once they are older than `age`.
pub fn remove_old(folder: &Path, start: &str, age: Duration) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let its_age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if entry.file_name().to_string_lossy().starts_with(start) && its_age() > Some(age) {
            drop(fs::remove_file(entry.path()));
        }
    }
}

fn folder(workspace: &Workspace) -> PathBuf {
    workspace.project.places.data.join("calls")
}

/// The model's service makes the id. A short one, such as a proxy's counter, may come again elsewhere.
fn file(workspace: &Workspace, call: &str) -> Option<PathBuf> {
    let is_part = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    let is_name = (10..=128).contains(&call.len()) && call.bytes().all(is_part);
    is_name.then(|| folder(workspace).join(call))
}

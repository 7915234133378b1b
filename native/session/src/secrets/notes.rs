//! When a file that `claude` has written changes, it sends the model the changed lines, with no hook.
//! A `Read` rule under `ask` stops that for one file. The model is then told only that it has changed.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use countersign_protocol::{Event, Tool};
use countersign_secrets::is_settings;
use serde_json::{Value, json};

use super::Done;
use crate::{
    jobs::{Jobs, Workspace},
    transcript::Entry,
};

#[derive(Clone, Copy, Default, PartialEq)]
struct File {
    /// When it had last changed at the last look. `None` before the first.
    changed: Option<SystemTime>,
    has_rule: bool,
}

/// The files that `claude` follows.
#[derive(Clone, Default)]
pub struct Notes {
    files: Arc<BTreeMap<PathBuf, File>>,
    /// The child, and how many rules it has been given.
    told: Option<(u64, usize)>,
    rules: usize,
}

/// The files that are new or have changed, each with whether that is news to the model.
#[derive(Default)]
pub struct Look(Vec<(PathBuf, File, bool)>);

impl Notes {
    /// `claude` takes up the files of a conversation that it resumes.
    pub fn resumed<'a>(entries: impl Iterator<Item = &'a Entry>) -> Self {
        let file = |entry: &Entry| match entry {
            Entry::Shown(Event::ToolCall { tool, input, .. })
                if Tool::from(&**tool).edits_a_file() =>
            {
                Some((input.get("file_path")?.as_str()?.into(), File::default()))
            }
            _ => None,
        };
        Self {
            files: Arc::new(entries.filter_map(file).collect()),
            ..Self::default()
        }
    }

    /// Looks at the disk. `written` is the file that a call has just written.
    pub fn look(&self, workspace: &Workspace, written: Option<PathBuf>) -> Look {
        let known = self
            .files
            .iter()
            .filter(|(path, _)| written.as_ref() != Some(path));
        let own = written.iter().map(|path| {
            let has_rule = self.files.get(path).is_some_and(|file| file.has_rule);
            (
                path,
                File {
                    changed: None,
                    has_rule,
                },
            )
        });
        let look = |(path, before): (&PathBuf, File)| {
            let changed = path.metadata().and_then(|found| found.modified()).ok();
            if changed == before.changed {
                return None;
            }
            // A template holds no secret until the user fills it in, which can be at any moment.
            let has_rule = before.has_rule
                || is_settings(path)
                || workspace.is_credential(path)
                || workspace.secrets.would_mask(path);
            Some((
                path.clone(),
                File { changed, has_rule },
                has_rule && before.changed.is_some(),
            ))
        };
        Look(
            known
                .map(|(path, file)| (path, *file))
                .chain(own)
                .filter_map(look)
                .collect(),
        )
    }

    /// Gives the words for the model.
    pub fn looked(&mut self, Look(found): Look) -> Option<String> {
        let mut changed = Vec::new();
        for (path, now, is_news) in found {
            let file = Arc::make_mut(&mut self.files)
                .entry(path.clone())
                .or_default();
            changed.extend(
                (is_news && file.changed != now.changed).then(|| path.display().to_string()),
            );
            self.rules += usize::from(now.has_rule && !file.has_rule);
            *file = File {
                has_rule: file.has_rule || now.has_rule,
                ..now
            };
        }
        let names = changed.join(", ");
        (!names.is_empty()).then(|| format!("Since you wrote {names}, the text there has changed. Read it again before you rely on it."))
    }

    /// The files that `claude` would still quote.
    pub fn open_files(&self) -> BTreeSet<PathBuf> {
        let open = self.files.iter().filter(|(_, file)| !file.has_rule);
        open.map(|(path, _)| path.clone()).collect()
    }

    pub fn look_again(&self, jobs: &mut Jobs) {
        let notes = self.clone();
        let look = move |workspace: &Workspace| Ok(notes.look(workspace, None));
        jobs.run(look, |look| Done::Looked(look.unwrap_or_default()));
    }

    /// The rules, if this child lacks any.
    pub fn settings(&mut self, run: u64) -> Option<Value> {
        let is_new =
            self.rules > 0 && self.told.replace((run, self.rules)) != Some((run, self.rules));
        let ruled = self.files.iter().filter(|(_, file)| file.has_rule);
        is_new.then(|| json!({ "permissions": { "ask": Vec::from_iter(ruled.map(|(path, _)| rule(path))) } }))
    }
}

/// A wildcard stands for each letter that means something in a rule. `C:\a` is `//c/a` there.
fn rule(path: &Path) -> String {
    let mut path = path.to_string_lossy().into_owned();
    if cfg!(windows) {
        path = format!(
            "/{}",
            path.replacen(':', "", 1).replace('\\', "/").to_lowercase()
        );
    }
    format!(
        "Read(/{})",
        path.replace(['\\', '[', ']', '(', ')', '*', ' '], "?")
    )
}

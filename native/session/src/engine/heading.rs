//! The conversation's title, and the branch that it works on.

use std::{fs, path::Path, time::Duration};

use countersign_paths::git_directory;
use countersign_protocol::Event;

use super::{Engine, Message};
use crate::brief;

const MAX_TITLE: usize = 120;
/// The user switches branches elsewhere too, and nothing tells us. A look costs a few system calls.
const BRANCH_CHECK: Duration = Duration::from_secs(2);

impl Engine {
    pub(super) fn set_title(&mut self, text: &str) {
        self.state.title = title(text);
    }

    /// For a first prompt that is taken back. A name that the user gave stays.
    pub(super) fn untitle(&mut self, prompt: &str) {
        if self.state.title == title(prompt) {
            self.state.title = None;
        }
    }

    /// The first prompt that is no command names a conversation without a name.
    pub(super) fn title_after(&mut self, prompt: &str) {
        if self.state.title.is_none() && !prompt.starts_with('/') {
            self.set_title(prompt);
        }
    }

    /// For another conversation, which begins with `earlier`.
    pub(super) fn retitle(&mut self, earlier: &[Event]) {
        self.state.title = None;
        for event in earlier {
            if let Event::User { text, .. } = event {
                self.title_after(text);
            }
        }
    }

    pub(super) fn check_branch(&self, after: Duration) {
        let cwd = self.run.as_ref().and_then(|run| run.cwd.clone());
        let folder = cwd.unwrap_or_else(|| self.state.project.clone());
        self.spawn(|handle| async move {
            tokio::time::sleep(after).await;
            Message::Branch(handle.work(move |_| branch(&folder)).await.ok().flatten())
        });
    }

    pub(super) fn on_branch(&mut self, branch: Option<String>) {
        self.state.branch = branch;
        self.check_branch(BRANCH_CHECK);
    }
}

fn title(text: &str) -> Option<String> {
    let line = text.lines().map(str::trim).find(|line| !line.is_empty())?;
    Some(brief::shortened(line, MAX_TITLE))
}

fn branch(folder: &Path) -> Option<String> {
    let file = folder.ancestors().find_map(git_directory)?.join("HEAD");
    // Reading a pipe would never end.
    fs::metadata(&file)
        .ok()
        .filter(|found| found.is_file() && found.len() < 1000)?;
    let head = fs::read_to_string(file).ok()?;
    match head.trim().strip_prefix("ref: refs/heads/") {
        // The branch is in a reftable.
        Some(".invalid") => None,
        Some(name) => Some(name.to_owned()),
        None => head
            .get(..7)
            .filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .map(str::to_owned),
    }
}

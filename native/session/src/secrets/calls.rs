//! What secrets mean for a call before it runs: the way back for its placeholders, and what its card offers.

use std::path::{Path, PathBuf};

use countersign_guard::Permit;
use countersign_paths::{git::Git, git_call::GitCall};
use countersign_protocol::{Category, Finding, Offer, Tool};
use countersign_review::Proposal;
use countersign_secrets::{Misplaced, placeholders};
use serde_json::Value;

use crate::{calls::ToolUse, jobs::Workspace, wire};

/// The rules for files whose secrets are values that masking finds. A history's are not.
const MASKABLE: [&str; 6] = ["env", "key", "ssh", "cloud", "token", "search"];

/// Its input is only words for the user or for another agent.
fn only_talks(tool: &Tool) -> bool {
    tool.is_dialogue()
        || matches!(tool, Tool::Agent | Tool::Task | Tool::TaskCreate)
        || ["TaskUpdate", "TodoWrite", "SendMessage"].contains(&tool.name())
}

impl Workspace {
    pub fn is_credential(&self, path: &Path) -> bool {
        self.guard.is_credential(&self.policy.last(), path)
    }

    /// The call's input with its secrets back in place, if it has placeholders.
    pub fn written_back(&self, call: &ToolUse) -> Result<Option<Value>, Misplaced> {
        let input = call.input.to_string();
        let Some(first) = placeholders(input.as_bytes())
            .next()
            .filter(|_| !only_talks(&call.tool))
        else {
            return Ok(None);
        };
        let proposal = Proposal::of(&self.project, call.tool.name(), &call.input, &call.cwd);
        let Some(Ok(Proposal {
            path,
            before: Some(before),
            ..
        })) = proposal
        else {
            return Err((&first).into());
        };
        if let Some(content) = call.text("content").filter(|_| call.tool == Tool::Write) {
            let restored = self.secrets.restore(&path, &before, content)?;
            return Ok(Some(wire::with(
                call.input.clone(),
                "content",
                Some(restored.into()),
            )));
        }
        // An edit cannot match a secret's placeholder, so any that it adds is a copy.
        let mut all = placeholders(input.as_bytes());
        let added = all.find(|placeholder| !before.contains(&placeholder.to_string()));
        added.map_or(Ok(None), |placeholder| Err((&placeholder).into()))
    }

    /// The credential files that a call with these findings reads.
    pub fn credentials_read(&self, permit: &Permit, findings: &[Finding]) -> Vec<PathBuf> {
        let is_asked = findings
            .iter()
            .any(|it| it.category == Category::Credential);
        let files = permit
            .reads
            .iter()
            .filter(|file| is_asked && self.is_credential(file));
        files.cloned().collect()
    }

    /// Whether masking would keep the values from the model that such a call asks for.
    pub fn can_hide(&self, permit: &Permit, findings: &[Finding]) -> bool {
        let files = self.credentials_read(permit, findings);
        let mut rules = findings
            .iter()
            .filter_map(|it| it.rule.strip_prefix("credential."));
        !files.is_empty()
            && rules.all(|rule| MASKABLE.contains(&rule))
            && files.iter().all(|file| self.secrets.understands(file))
            && permit
                .git
                .calls
                .iter()
                .all(|call| self.learns_versions(call))
    }

    /// Learns the old versions of files that a git call names. False if it may print others. A diff has its own form.
    fn learns_versions(&self, call: &GitCall) -> bool {
        let words = call
            .words
            .iter()
            .map(Option::as_deref)
            .collect::<Option<Vec<_>>>();
        let Some((verb, words)) = words.as_deref().and_then(<[_]>::split_first) else {
            return false;
        };
        let versions = words.iter().filter(|word| !word.starts_with('-'));
        let mut versions = versions.filter_map(|word| Some((*word, word.rsplit_once(':')?.1)));
        let learn = |(version, file): (&str, &str)| {
            let text = Git::new(&self.project, &call.folder).query(&["cat-file", "blob", version]);
            text.is_some_and(|text| self.secrets.learn_version(&call.folder.join(file), &text))
        };
        match *verb {
            "show" | "cat-file" => versions.all(learn),
            verb => ["diff", "log", "status", "ls-files", "check-ignore"].contains(&verb),
        }
    }

    /// A grant is stored and shown as it is, so it may hold no secret.
    pub fn may_be_saved(&self, offer: &Offer) -> bool {
        !offer
            .rules
            .iter()
            .any(|rule| self.secrets.is_spelled_in(rule))
    }
}

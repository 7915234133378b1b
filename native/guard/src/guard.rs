//! The way in: one call, one verdict.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    sync::Arc,
};

use countersign_paths::Project;
use countersign_protocol::Mode;
use serde_json::json;

use crate::{
    call::{Call, Terms},
    disk::Disk,
    facts::Facts,
    judge::{self, Case, Draft, Permit, Placement, Verdict},
    outline::Outline,
    policy::{Policy, rulebook::Rulebook},
    read,
};

pub struct Guard {
    project: Project,
    facts: Arc<dyn Facts>,
}

impl Guard {
    pub fn new(project: Project, facts: Arc<dyn Facts>) -> Self {
        Self { project, facts }
    }

    /// Never runs any of the call. A fault of the guard's own is an `unreadable` finding.
    pub fn judge(&self, policy: &Policy, call: &Call<'_>, terms: &Terms<'_>) -> Verdict {
        let (mut verdict, permit) = self.judge_alone(policy, call, terms);
        for path in terms.mentioned {
            let input = json!({ "file_path": path.to_string_lossy() });
            let terms = Terms {
                repeated: false,
                ..*terms
            };
            let as_tool = |tool| {
                let call = Call::new(tool, &input, &self.project.root);
                self.judge_alone(policy, &call, &terms).0
            };
            // A risky read counts as the skill's own, which is third-party.
            let read = as_tool("Read");
            if !read.findings.is_empty() {
                verdict.add_mention(as_tool("Skill"), path);
            }
            verdict.add_mention(read, path);
        }
        verdict.finish(permit)
    }

    fn judge_alone(&self, policy: &Policy, call: &Call<'_>, terms: &Terms<'_>) -> (Draft, Permit) {
        let grants = if terms.mode == Mode::Plan {
            &[]
        } else {
            terms.grants
        };
        let rulebook = Rulebook::new(policy, grants, &self.project, call);
        let is_guarded =
            |path: &Path| judge::is_guarded(policy, &rulebook, &self.project.places, path);
        let judge = || {
            let disk = Disk::new(
                &self.project,
                &*self.facts,
                &policy.extra_roots,
                &is_guarded,
                terms.conversation,
            );
            let (trace, disk) = read::call(call, disk);
            let case = Case {
                trace: &trace,
                disk: &disk,
                policy,
                rulebook: &rulebook,
                call,
                terms,
            };
            case.verdict()
        };
        catch_unwind(AssertUnwindSafe(judge)).unwrap_or_else(|_| {
            let draft = Draft::unreadable("the guard failed on it").in_mode(terms.mode);
            (draft, Permit::unknown(Placement::of_unread(call, terms)))
        })
    }

    /// Whether reading `path` would raise a finding by its name: as a credential, or by one of the user's rules.
    pub fn is_guarded(&self, policy: &Policy, path: &Path) -> bool {
        self.is_credential(policy, path)
            || self.by_rules(policy, |rules| rules.guards(path))
            || policy.closes(path, Some(&self.project.root))
    }

    /// Whether the user has closed `path` themselves: as `sensitive`, by a rule, or in the settings of `claude`'s sandbox.
    pub fn is_denied(&self, policy: &Policy, path: &Path) -> bool {
        policy.sensitive.is_match(path)
            || policy.sandbox_limits.hides(path)
            || self.by_rules(policy, |rules| rules.guards(path))
            || policy.closes(path, Some(&self.project.root))
    }

    /// Whether one of the user's rules refuses every change of `path`.
    pub fn is_frozen(&self, policy: &Policy, path: &Path) -> bool {
        self.by_rules(policy, |rules| rules.freezes(path))
    }

    fn by_rules(&self, policy: &Policy, question: impl FnOnce(Rulebook<'_>) -> bool) -> bool {
        let call = Call::new("Read", &serde_json::Value::Null, &self.project.root);
        question(Rulebook::new(policy, &[], &self.project, &call))
    }

    /// Whether the name of `path` is that of settings which run code or widen rights.
    pub fn is_config(&self, path: &Path) -> bool {
        judge::is_config(path)
    }

    /// What a shell command would run in `cwd`. Nothing is judged.
    pub fn outline(&self, command: &str, cwd: &Path) -> Outline {
        let input = json!({ "command": command });
        let call = Call::new("Bash", &input, cwd);
        let disk = Disk::new(&self.project, &*self.facts, &[], &|_| false, None);
        Outline::of(&read::call(&call, disk).0)
    }

    /// Whether the name of `path` is that of a credential. It does not look at the disk.
    pub fn is_credential(&self, policy: &Policy, path: &Path) -> bool {
        judge::credential_rule(policy, &self.project.places, path).is_some()
    }
}

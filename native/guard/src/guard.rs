//! The way in: one call, one verdict.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    sync::Arc,
};

use countersign_paths::Project;
use countersign_protocol::Decision;

use crate::{
    Call, Facts, Policy, Terms, Verdict,
    address::{self, Reach},
    caller,
    decide::decide,
    files,
    inquiry::Inquiry,
    policy::own_files::under_usual_name,
    rules, tools,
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
        let examine = |resolved: &[(String, Option<Reach>)]| {
            let third_party = call.skill_shell || !caller::is_first_party(call.tool);
            let mut inquiry = Inquiry::new(&self.project, &*self.facts, policy, call, third_party);
            if catch_unwind(AssertUnwindSafe(|| tools::examine(&mut inquiry, call))).is_err() {
                inquiry.raise(&rules::UNREADABLE_INPUT, "the guard failed on it");
            }
            for (url, reach) in resolved {
                match reach {
                    Some(reach) => inquiry.connect(Some(reach), url, true),
                    None => inquiry.raise(
                        &rules::UNREADABLE_LIMIT,
                        "the host's name was not resolved in time",
                    ),
                }
            }
            (
                std::mem::take(&mut inquiry.fetched_names),
                decide(inquiry, call, terms),
            )
        };
        let (names, verdict) = examine(&[]);
        // A lookup tells the name's owner about the call, so only a fetch that would go ahead gets one.
        if verdict.decision != Decision::Allow {
            return verdict;
        }
        let resolved: Vec<_> = names
            .iter()
            .flat_map(|(name, url)| self.resolve(name, url))
            .collect();
        if resolved.is_empty() {
            verdict
        } else {
            examine(&resolved).1
        }
    }

    /// The URL with each reach of its host that is not public, or with none if that cannot be told.
    fn resolve(&self, name: &str, url: &str) -> Vec<(String, Option<Reach>)> {
        let Ok(addresses) = self.facts.addresses(name) else {
            return vec![(url.to_owned(), None)];
        };
        let reaches = addresses
            .into_iter()
            .map(address::classify_ip)
            .filter(|reach| *reach != Reach::Public);
        reaches.map(|reach| (url.to_owned(), Some(reach))).collect()
    }

    /// Whether the name of `path` is that of a credential. It does not look at the disk.
    pub fn is_credential(&self, policy: &Policy, path: &Path) -> bool {
        let named = under_usual_name(path, &self.project.places);
        files::credential_rule(policy, path).is_some()
            || files::credential_rule(policy, &named).is_some()
    }
}

//! The jobs behind the actions of [the calls](crate::calls).

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use countersign_guard::Permit;
use countersign_protocol::{Answer, AnswerKind, CardEnd, CardKind, Mode, Scope};

use super::{Aftermath, Basis, Handle, Workspace, cards::merge};
use crate::{
    call_end::Ending,
    calls::{Clearance, Conclusion, Details, Gate, Grounds, Key, Ruling, ToolUse},
    editor::diagnostics::Analysis,
    request::Fault,
    sandbox,
};

pub enum Done {
    /// With whether the child has agent settings that the user does not trust.
    Judged(Key, Ruling, Box<Details>, bool),
    Cleared(Key, Clearance, Box<Details>),
    /// The user has chosen this mode on a plan's card.
    Planned(Mode),
    /// An answer has added a grant. With those of the store.
    Granting(Vec<(String, Scope)>),
    /// The waiting cards that now pass.
    Granted(Vec<(String, (Grounds, Permit))>),
    Rechecked(Key, Result<(), String>),
    /// With whether the call may have written.
    Concluded(Key, Result<Aftermath, Fault>, bool),
    Inspected(Key, Option<String>),
}

impl Basis {
    pub async fn judge_call(
        self,
        key: Key,
        mut details: Box<Details>,
        stale_edits: Arc<BTreeMap<PathBuf, (String, String)>>,
    ) -> Done {
        // The diff is made from what the user sees. If saving fails, it fails again before the write.
        if details.call.tool.edits_a_file() {
            self.handle.save(details.call.file()).await;
        }
        let job = move |basis: &mut Self| {
            let mut ruling = basis.judge(&mut details);
            let file = details.proposal.as_ref().map(|proposal| &proposal.path);
            if let Some(earlier) = file.and_then(|file| stale_edits.get(file)) {
                merge(&mut details, &mut ruling, earlier);
            }
            let breached = matches!(ruling, Ruling::Deny(_))
                && !matches!(details.gate, Gate::Launch | Gate::Mention)
                && basis.trust.is_breached();
            Done::Judged(key, ruling, details, breached)
        };
        self.work(job).await.unwrap_or_else(|fault| {
            let ruling = Ruling::Deny(Grounds::core(fault.message));
            Done::Judged(key, ruling, Box::default(), false)
        })
    }

    pub async fn clear_call(
        self,
        key: Key,
        mut details: Box<Details>,
        answer: Option<Answer>,
    ) -> Done {
        let mut unsaved = None;
        if details.call.tool.edits_a_file() {
            details.analysis = self.before_edit(&details.call).await;
            unsaved = self.handle.save(details.call.file()).await;
        }
        if let (CardKind::Plan { .. }, Some(answer)) = (&details.card.kind, &answer)
            && let AnswerKind::Plan(mode) = answer.kind
            && mode != Mode::Plan
        {
            self.handle.post(Done::Planned(mode));
        }
        let grants = answer.as_ref().is_some_and(|it| it.grant.is_some());
        let job = move |basis: &mut Self| {
            let clearance = basis.clear(&mut details, answer, unsaved);
            (clearance, details, grants.then(|| basis.listed_grants()))
        };
        let (clearance, details, grants) = self.work(job).await.unwrap_or_else(|fault| {
            let refusal = Clearance::Refused(CardEnd::Expired, Grounds::core(fault.message));
            (refusal, Box::default(), None)
        });
        (grants.into_iter()).for_each(|saved| self.handle.post(Done::Granting(saved)));
        Done::Cleared(key, clearance, details)
    }

    /// A command may have changed a hook or its script. No hook of a later event runs while ours is held.
    pub async fn inspect(
        self,
        key: Key,
        cwd: PathBuf,
        edit: Option<(Arc<ToolUse>, Analysis)>,
    ) -> Done {
        let mut words = None;
        if let Some((call, before)) = edit {
            words = self.after_edit(&call, before).await;
        }
        self.handle.consult(Gate::AfterCall, ToolUse::at(cwd)).await;
        Done::Inspected(key, words)
    }
}

impl Handle {
    pub async fn conclude(self, mut call: Conclusion, ending: Ending) -> Done {
        let (key, writes) = (call.key, call.details.is_some());
        let job = move |workspace: &Workspace| {
            let mut all = Aftermath::default();
            if let Some((confined, sandbox)) = call.confined.take().zip(ending.sandbox.clone()) {
                all = sandbox::report(workspace, &sandbox, confined, !call.succeeded);
            }
            if let Some(details) = call.details.take() {
                workspace.conclude(*details, &call, &ending, &mut all);
            }
            all
        };
        Done::Concluded(key, self.work(job).await, writes)
    }
}

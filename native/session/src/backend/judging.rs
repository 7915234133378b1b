//! From a request to a ruling.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use countersign_guard::{Call, Conversation, Terms, Verdict};

use countersign_protocol::{By, Decision, Mode};
use serde_json::Value;

use super::{
    Backend, CallDetails,
    cards::{ask, elicitation},
    edits_a_file, locked, named_file,
};
use crate::{
    broker::{Gate, Grounds, Ruling, Ticket, ToolUse},
    scheduled, skills,
};

/// Tools whose writes, if any, are calls of their own.
const UNBRACKETED: [&str; 6] = [
    "Agent",
    "Task",
    "Workflow",
    "Skill",
    "WebFetch",
    "WebSearch",
];

impl Backend {
    /// `may_ask` is false under `dontAsk`, which also holds while the model plans.
    pub fn judge(
        &self,
        ticket: Ticket,
        gate: Gate,
        call: Arc<ToolUse>,
        mode: Mode,
        may_ask: bool,
    ) -> Ruling {
        let mut details = CallDetails {
            call: Arc::clone(&call),
            ..CallDetails::default()
        };
        let ruling = self
            .rule_on_trust(gate, &mut details, may_ask)
            .unwrap_or_else(|| match gate {
                Gate::Launch | Gate::AfterCall => Ruling::Pass(Grounds::core("")),
                Gate::Elicitation if !may_ask => {
                    Ruling::Deny(Grounds::core("The mode is dontAsk."))
                }
                Gate::Elicitation => {
                    details.card = elicitation(&call);
                    ask(&details.card)
                }
                _ => self.rule_on_call(
                    gate,
                    &mut details,
                    if call.planning { Mode::Plan } else { mode },
                    may_ask,
                ),
            });
        locked(&self.calls).insert(ticket, details);
        ruling
    }

    /// `None` if the project's settings stand in nothing's way.
    fn rule_on_trust(
        &self,
        gate: Gate,
        details: &mut CallDetails,
        may_ask: bool,
    ) -> Option<Ruling> {
        if matches!(gate, Gate::Mention | Gate::Elicitation) {
            return None;
        }
        let mut trust = self.trust_around(&self.places_of(&details.call));
        match trust.question(gate != Gate::Launch) {
            Some(items) if !may_ask => trust.decline(&items),
            Some(items) => {
                details.card = trust.card(&items);
                details.items = items;
                return Some(ask(&details.card));
            }
            None => {}
        }
        let refusal = "The project's agent settings have changed, and are not trusted.";
        trust
            .is_breached()
            .then(|| Ruling::Deny(Grounds::core(refusal)))
    }

    /// Where `claude` may come upon further agent settings as it makes the call.
    pub(super) fn places_of(&self, call: &ToolUse) -> Vec<PathBuf> {
        [call.cwd.clone()]
            .into_iter()
            .chain(named_file(call))
            .chain(self.read_by_skill(call))
            .collect()
    }

    fn read_by_skill(&self, call: &ToolUse) -> Vec<PathBuf> {
        if call.tool != "Skill" {
            return Vec::new();
        }
        let field = |key: &str| {
            call.input
                .get(key)
                .and_then(Value::as_str)
                .unwrap_or_default()
        };
        let folders = self.trust().loaded_folders();
        self.mentioned_files(
            &skills::mentioned(field("skill"), field("args"), &folders, &self.project),
            &call.cwd,
        )
    }

    fn rule_on_call(
        &self,
        gate: Gate,
        details: &mut CallDetails,
        mode: Mode,
        may_ask: bool,
    ) -> Ruling {
        let call = Arc::clone(&details.call);
        if scheduled::poses_as_report(&call) {
            return Ruling::Deny(Grounds::core(
                "A scheduled prompt may not hold the tags of a subagent's report.",
            ));
        }
        self.confinements.forget(&call);
        let verdict = self.verdict(gate, &call, mode);
        let why = verdict.grounds();
        let grounds = Grounds {
            by: why.by,
            reason: why.reason.clone(),
            findings: why.findings.clone(),
            relaxable: verdict.relaxable().to_vec(),
        };
        let Some(permit) = verdict.permit() else {
            return Ruling::Deny(grounds);
        };
        let decision = match verdict.decision() {
            _ if call.is_dialogue() && gate == Gate::Hook => return Ruling::Pass(grounds),
            _ if call.is_dialogue() => Decision::Ask,
            Decision::Ask if !may_ask => {
                let reason = format!(
                    "{} The mode is dontAsk, so there is no card.",
                    grounds.reason
                );
                return Ruling::Deny(Grounds {
                    by: By::Mode,
                    reason,
                    ..grounds
                });
            }
            decision => decision,
        };
        details.may_write =
            permit.may_write && gate != Gate::Mention && !UNBRACKETED.contains(&call.tool.as_str());
        details.may_write &= !call.is_dialogue();
        if decision == Decision::Allow && !details.may_write && !edits_a_file(&call) {
            return Ruling::Pass(grounds);
        }
        if decision == Decision::Ask {
            details.stakes = self.stakes(&verdict);
        }
        details.card = self.card(gate, &call, &verdict);
        super::sandbox::mark(&mut details.card, &permit.placement);
        details.stakes.list_on(&mut details.card);
        self.preview(details);
        if decision == Decision::Allow {
            Ruling::Allow(grounds)
        } else {
            ask(&details.card)
        }
    }

    /// The guard's verdict, with what only the conversation knows.
    pub(super) fn verdict(&self, gate: Gate, call: &ToolUse, mode: Mode) -> Verdict {
        let granted = self.granted_rules().into_iter();
        let grants: Vec<_> = granted
            .chain(self.confinements.grant_for_once(call))
            .chain(self.host_tool_grant())
            .collect();
        let mentioned = self.read_by_skill(call);
        let terms = Terms {
            mode,
            grants: &grants,
            repeated: call.repeated,
            asked_by: call.asked_by.as_deref(),
            sandbox: self.confinements.is_on(),
            mentioned: &mentioned,
            conversation: Some(self),
        };
        let judged = Call {
            tool: &call.tool,
            input: &call.input,
            cwd: &call.cwd,
            skill_shell: gate == Gate::SkillShell,
        };
        let verdict = self.guard.judge(&self.policy.current(), &judged, &terms);
        self.confinements.note(gate, call, &verdict);
        verdict
    }

    /// The first path that `claude` would read unseen for a prompt that the core did not compose,
    /// such as a scheduled one, and that may not simply be read.
    pub fn barred_mention(&self, prompt: &str, mode: Mode) -> Option<String> {
        let prompt = &scheduled::without_reports(prompt);
        let (name, arguments) = prompt
            .trim()
            .split_once(char::is_whitespace)
            .unwrap_or((prompt.trim(), ""));
        let mut mentions = countersign_guard::mentions(prompt);
        if name.starts_with('/') {
            mentions.extend(skills::mentioned(
                name,
                arguments,
                &self.trust().loaded_folders(),
                &self.project,
            ));
        }
        let barred = |path: &_| {
            self.judge_path(
                "Read",
                path,
                &Terms {
                    mode,
                    ..Terms::default()
                },
            )
            .decision()
                != Decision::Allow
                || self.trust_now(&[path]).is_breached()
        };
        let paths = self.mentioned_files(&mentions, &self.project.root);
        paths
            .iter()
            .find(|path| barred(path.as_path()))
            .map(|path| path.display().to_string())
    }
}

impl Conversation for Backend {
    fn has_made(&self, files: &[PathBuf]) -> bool {
        self.checkpoints()
            .is_ok_and(|checkpoints| checkpoints.are_made_by(&self.conversation, files))
    }

    /// Where there is no checkpoint at all, the call's own card says so.
    fn lacks_copy(&self, file: &Path) -> bool {
        self.checkpoints()
            .is_ok_and(|checkpoints| checkpoints.passed_over(file).unwrap_or(false))
    }

    fn runs_from_settings(&self, path: &Path) -> bool {
        self.trust().runs(path)
    }
}

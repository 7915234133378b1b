//! From a request to a ruling.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use countersign_guard::{Terms, Verdict, grant};
use countersign_paths::{canonical, normalize};
use countersign_protocol::{By, Decision, Mode, Tool};

use super::{
    Basis,
    cards::{ask, elicitation},
};
use crate::{
    calls::{Details, Gate, Grounds, Ruling, ToolUse},
    editor::tool,
    scheduled,
    skills::Definitions,
};

/// Its writes, if any, are calls of their own.
fn writes_nothing_itself(tool: &Tool) -> bool {
    use Tool::{Agent, Skill, Task, WebFetch, WebSearch, Workflow};
    tool.is_dialogue() || matches!(tool, Agent | Task | Workflow | Skill | WebFetch | WebSearch)
}

/// What a skill or a slash command brings with it. `claude` takes all of it in without a hook.
#[derive(Default)]
pub struct Skill {
    /// As they are written.
    pub mentions: Vec<String>,
    /// The files that those name.
    pub mentioned: Vec<PathBuf>,
    /// Those of its own files that hold a secret.
    pub with_secrets: Vec<PathBuf>,
    pub brings_hooks: bool,
}

impl Basis {
    pub fn judge(&mut self, details: &mut Details) -> Ruling {
        if let Some(ruling) = self.rule_on_trust(details) {
            return ruling;
        }
        match details.gate {
            Gate::Launch | Gate::AfterCall => Ruling::Pass(Grounds::default()),
            Gate::Elicitation if self.may_ask => {
                details.card = elicitation(&details.call);
                ask(&details.card)
            }
            Gate::Elicitation => Ruling::Deny(Grounds::core("The mode is dontAsk.")),
            _ => self.rule_on_call(details),
        }
    }

    /// `None` if the project's settings stand in nothing's way.
    fn rule_on_trust(&mut self, details: &mut Details) -> Option<Ruling> {
        if matches!(details.gate, Gate::Mention | Gate::Elicitation) {
            return None;
        }
        let (places, may_ask) = (self.places_of(&details.call), self.may_ask);
        let trust = self.look(&places);
        match trust.question(details.gate != Gate::Launch) {
            Some(items) if !may_ask => trust.decline(&items),
            Some(items) => {
                (details.card, details.items) = (trust.card(&items), items);
                return Some(ask(&details.card));
            }
            None => {}
        }
        let refusal = "The project's agent settings have changed, and are not trusted.";
        (trust.is_breached()).then(|| Ruling::Deny(Grounds::core(refusal)))
    }

    pub(super) fn is_breached_for(&mut self, details: &Details) -> bool {
        let places = self.places_of(&details.call);
        details.gate != Gate::Mention && self.look(&places).is_breached()
    }

    /// Where `claude` may come upon further agent settings as it makes the call.
    fn places_of(&self, call: &ToolUse) -> Vec<PathBuf> {
        let named = [call.cwd.clone()].into_iter().chain(call.file());
        named.chain(self.skill_of(call).mentioned).collect()
    }

    pub fn skill(&self, name: &str, arguments: &str, cwd: &Path) -> Skill {
        let places = &self.project.places;
        let definitions = Definitions::find(name, &self.trust.loaded_folders(), places);
        let own = definitions.own(places);
        let mentions = definitions.mentions(arguments, &self.project);
        Skill {
            mentioned: self.mentioned_files(&mentions, cwd),
            mentions,
            with_secrets: Vec::from_iter(own.filter(|it| self.secrets.would_mask(it)).cloned()),
            brings_hooks: definitions.may_bring_hooks(),
        }
    }

    /// Nothing for another tool.
    pub(super) fn skill_of(&self, call: &ToolUse) -> Skill {
        if call.tool != Tool::Skill {
            return Skill::default();
        }
        let field = |key| call.text(key).unwrap_or_default();
        self.skill(field("skill"), field("args"), &call.cwd)
    }

    fn rule_on_call(&self, details: &mut Details) -> Ruling {
        let (call, gate) = (Arc::clone(&details.call), details.gate);
        if scheduled::poses_as_report(&call) {
            let reason = "A scheduled prompt may not hold the tags of a subagent's report.";
            return Ruling::Deny(Grounds::core(reason));
        }
        let skill = self.skill_of(&call);
        let verdict = self.verdict_with(details, &skill);
        let why = verdict.grounds();
        let mut grounds = Grounds {
            findings: why.findings.clone(),
            relaxable: verdict.relaxable().to_vec(),
            ..Grounds::new(why.by, &why.reason)
        };
        let Some(permit) = verdict.permit() else {
            return Ruling::Deny(grounds);
        };
        (permit.reads.iter()).for_each(|file| self.secrets.follow(file));
        match self.written_back(&call) {
            Ok(restored) => details.restored = restored,
            Err(misplaced) => return Ruling::Deny(Grounds::core(misplaced.to_string())),
        }
        // `claude` attaches what a skill mentions as it is, so only a person can let its secrets go.
        let mut attached = skill.mentioned.iter();
        let exposure = attached.find(|file| self.secrets.would_mask(file));
        let exposure =
            exposure.map(|it| format!("The skill would attach {} with its secrets.", it.display()));
        if let (Some(exposure), Decision::Allow) = (&exposure, verdict.decision()) {
            return Ruling::Deny(Grounds::core(format!("{exposure} Read that file instead.")));
        }
        let disclosure = skill.with_secrets.first().map(|file| {
            let file = file.display();
            format!("{file} holds a secret, which Claude would get with its text.")
        });
        let mut decision = verdict.decision();
        if let Some(disclosure) = disclosure.as_ref().filter(|_| decision == Decision::Allow) {
            (decision, grounds) = (Decision::Ask, Grounds::core(disclosure));
        }
        let asks = match decision {
            _ if call.tool.is_dialogue() && gate == Gate::Hook => return Ruling::Pass(grounds),
            _ if call.tool.is_dialogue() => true,
            Decision::Ask if !self.may_ask => {
                grounds.by = By::Mode;
                grounds.reason += " This mode (dontAsk) refuses instead of asking.";
                return Ruling::Deny(grounds);
            }
            decision => decision == Decision::Ask,
        };
        details.place(&verdict);
        details.may_write =
            permit.may_write && gate != Gate::Mention && !writes_nothing_itself(&call.tool);
        if !asks && !details.may_write && !call.tool.edits_a_file() {
            return Ruling::Pass(grounds);
        }
        if asks {
            details.stakes = self.stakes(&verdict);
        }
        self.make_card(details, &verdict);
        details.card.notes.extend(exposure);
        if let Some(disclosure) = disclosure {
            let card = &mut details.card;
            let reason = std::mem::replace(&mut card.reason, disclosure);
            (card.notes).extend((verdict.decision() == Decision::Ask).then_some(reason));
            (card.offer, card.no_offer) = (None, None);
        }
        if asks {
            ask(&details.card)
        } else {
            Ruling::Allow(grounds)
        }
    }

    /// The guard's verdict, with what only the conversation knows.
    pub(super) fn verdict(&self, details: &Details) -> Verdict {
        self.verdict_with(details, &self.skill_of(&details.call))
    }

    fn verdict_with(&self, details: &Details, skill: &Skill) -> Verdict {
        let call = &details.call;
        let mut grants = self.granted_rules();
        let leaving = details.openings.iter().filter(|it| it.leaves());
        grants.extend(leaving.map(|it| grant::to_leave_sandbox(&it.command)));
        // The host tool judges each file itself, so it needs no card. Findings and rules still count.
        grants.extend(self.serves_host_tool.then(|| tool::FULL_NAME.to_owned()));
        let terms = Terms {
            mode: if call.planning { Mode::Plan } else { self.mode },
            grants: &grants,
            repeated: call.repeated,
            asked_by: call.asked_by.as_deref(),
            sandbox: self.is_sandboxed,
            lacks_journal: self.lacks_journal,
            mentioned: &skill.mentioned,
            brings_hooks: skill.brings_hooks,
            conversation: Some(self),
        };
        let judged = call.judged(details.gate == Gate::SkillShell);
        self.guard.judge(&self.policy.current(), &judged, &terms)
    }

    fn may_read_unasked(&self, path: &Path) -> bool {
        let details = Details {
            call: ToolUse::read(path, &self.project.root).into(),
            gate: Gate::Mention,
            ..Details::default()
        };
        self.verdict(&details).decision() == Decision::Allow
    }

    /// The real path of a file that a mention would attach without a card. It need not exist.
    pub fn readable_unasked(&self, path: &Path) -> Option<PathBuf> {
        let path = normalize(&self.project.root.join(path));
        let real = self.may_read_unasked(&path).then(|| canonical(&path))?;
        real.ok().filter(|real| !real.is_dir())
    }

    /// The first path that `claude` would read unseen for a prompt that the core did not compose,
    /// such as a scheduled one, and that may not simply be read.
    pub fn barred_mention(&mut self, prompt: &str) -> Option<PathBuf> {
        let prompt = scheduled::without_reports(prompt);
        let prompt = prompt.trim();
        let (name, arguments) = (prompt.split_once(char::is_whitespace)).unwrap_or((prompt, ""));
        let mentions = countersign_guard::mentions(prompt);
        let mut paths = self.mentioned_files(&mentions, &self.project.root);
        self.look(&[]);
        if name.starts_with('/') {
            let mut skill = self.skill(name, arguments, &self.project.root);
            if let Some(file) = skill.with_secrets.pop() {
                return Some(file);
            }
            paths.extend(skill.mentioned);
        }
        paths.into_iter().find(|path| {
            !self.may_read_unasked(path)
                || self.secrets.would_mask(path)
                || self.look(std::slice::from_ref(path)).is_breached()
        })
    }
}

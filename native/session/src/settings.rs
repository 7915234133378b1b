//! What the conversation's calls are judged by: the mode, the policy, grants and the project's trust.

use std::{collections::BTreeSet, sync::Arc};

use countersign_guard::{Policy, grant};
use countersign_protocol::{ErrorCode, Event, Grant, Mode, NoticeCode, Scope};
use serde_json::{Value, json};

use crate::{
    child::{
        Child, permission_mode,
        servers::{Lack, User},
    },
    engine::Message,
    jobs::{Basis, Jobs, Learnt, Workspace, store_fault},
    request::Fault,
    trust::Trust,
    view::{View, notice},
};

/// One notice names no more rules than this.
const MAX_NAMED: usize = 5;
/// The name in the store of the mode that a window starts in.
const PREFERENCE: &str = "mode";

pub struct Settings {
    /// The mode to return to after planning.
    pub unplanned: Mode,
    /// Those that last for this conversation.
    pub grants: Vec<String>,
    pub trust: Trust,
    /// What the user has been told, and is not told again.
    fault: Option<String>,
    warnings: Vec<String>,
    lacks: BTreeSet<Lack>,
}

pub enum Done {
    /// A file of the policy has changed.
    Changed,
    Looked(Arc<Policy>),
    Learnt(Box<Learnt>),
    /// Those of the store, for the host's list.
    Grants(Result<Vec<(String, Scope)>, Fault>),
    Withdrawn(Result<(), Fault>),
    /// With the notice that says so, and whether `claude` must start again.
    Edited(Result<String, Fault>, bool),
}

/// The managed ones, from the answer to `get_settings`.
pub fn managed(answer: &Value) -> Option<Value> {
    let mut sources = answer.get("sources")?.as_array()?.iter();
    let managed = sources.find(|it| it.get("source").is_some_and(|it| it == "policySettings"));
    managed.map_or(Some(json!({})), |it| it.get("settings").cloned())
}

fn picked(workspace: &Workspace) -> Option<Mode> {
    let store = workspace.store().ok()?;
    store.preference(&workspace.project, PREFERENCE).ok()?
}

/// The mode last picked for the project, else the one of the user's settings.
pub fn remembered_mode(basis: &mut Basis) -> Option<Mode> {
    // A project's own choice counts only under trust.
    basis.look(&[]);
    let policy = basis.policy.current();
    (picked(basis).map(|mode| policy.permitted(mode))).or(policy.default_mode)
}

fn remember_mode(workspace: &Workspace, mode: Mode) -> Result<(), Fault> {
    // A store that cannot be opened has been reported at the start.
    let Ok(store) = workspace.store() else {
        return Ok(());
    };
    let saved = store.set_preference(&workspace.project, PREFERENCE, &mode);
    saved.map_err(|error| store_fault(format!("The mode was not saved: {error}")))
}

/// All that holds in this project, for a person to read.
pub fn list(basis: &mut Basis) -> Result<Event, Fault> {
    let (settings, policy) = (basis.look(&[]).settings(), basis.policy.current());
    let warnings = policy.broken.iter().chain(&policy.warnings);
    Ok(Event::Settings {
        settings,
        rules: policy.listed_rules(),
        warnings: warnings.cloned().collect(),
    })
}

/// Saves these for the project, and lists all.
pub fn save_grants(rules: Vec<String>, jobs: &mut Jobs) {
    let save = move |it: &Workspace| {
        for rule in &rules {
            (it.store()?.add_grant(&it.project, rule)).map_err(store_fault)?;
        }
        Ok(it.listed_grants())
    };
    jobs.run_in_order(save, Done::Grants);
}

/// Changes `policy.toml`, and then says `told`.
pub fn edit_policy<E: ToString>(
    edit: impl FnOnce(&countersign_paths::Places) -> Result<(), E> + Send + 'static,
    (told, needs_start): (String, bool),
    jobs: &mut Jobs,
) {
    let job = |workspace: &Workspace| match edit(&workspace.project.places) {
        Ok(()) => Ok(told),
        Err(error) => Err(Fault::new(ErrorCode::Policy, error)),
    };
    jobs.run_in_order(job, move |told| Done::Edited(told, needs_start));
}

impl Settings {
    pub fn new(workspace: &Workspace) -> Self {
        Self {
            unplanned: Mode::Default,
            grants: Vec::new(),
            trust: Trust::new(workspace.project.clone()),
            fault: None,
            warnings: Vec::new(),
            lacks: BTreeSet::new(),
        }
    }

    pub fn enter(&mut self, mode: Mode, view: &mut View) {
        view.state.mode = mode;
        if mode != Mode::Plan {
            self.unplanned = mode;
        }
    }

    pub fn set_mode(
        &mut self,
        mode: Mode,
        child: &mut Child,
        view: &mut View,
        jobs: &mut Jobs,
    ) -> Result<(), Fault> {
        if let Some(cause) = jobs.handle.workspace.policy.last().forbids(mode) {
            return Err(Fault::invalid(cause));
        }
        self.enter(mode, view);
        jobs.run_in_order(move |it| remember_mode(it, mode), Message::Finished);
        let request = json!({ "subtype": "set_permission_mode", "mode": permission_mode(mode) });
        child.ask(request, Message::Acknowledged);
        Ok(())
    }

    /// An approved plan ends the planning that the user picked, for the next window too.
    pub fn leave_plan(&self, view: &mut View, jobs: &mut Jobs) {
        let mode = self.unplanned;
        view.state.mode = mode;
        let replace = move |workspace: &Workspace| match picked(workspace) {
            Some(Mode::Plan) => remember_mode(workspace, mode),
            _ => Ok(()),
        };
        jobs.run_in_order(replace, Message::Finished);
    }

    pub fn learn(&mut self, learnt: Learnt, view: &mut View, jobs: &mut Jobs) {
        self.grants.retain(|rule| !learnt.grants.contains(rule));
        self.grants.extend(learnt.grants);
        let Some(news) = learnt.trust else { return };
        self.trust.learn(news);
        let standing = self.trust.standing();
        if std::mem::replace(&mut view.state.trust, standing) != standing {
            Self::look_at_policy(jobs);
        }
    }

    pub fn look_at_policy(jobs: &mut Jobs) {
        jobs.run_in_order(|it| Ok(Done::Looked(it.policy.current())), Message::from);
    }

    pub fn tell_grants(&self, saved: Vec<(String, Scope)>, view: &View) {
        let own = (self.grants.iter()).map(|rule| (rule.clone(), Scope::Conversation));
        let grants = saved
            .into_iter()
            .chain(own)
            .map(|(it, scope)| grant::listed(it, scope));
        let grants = grants.collect();
        view.tell(&Event::Grants { grants });
    }

    pub fn revoke(&mut self, Grant { rule, scope, .. }: Grant, jobs: &mut Jobs) {
        let is_own = |own: &mut String| scope == Scope::Conversation && *own == rule;
        let was_own = self.grants.extract_if(.., is_own).count() > 0;
        let revoke = move |it: &Workspace| {
            let was_saved = scope != Scope::Conversation
                && (it.store()?.revoke_grant(&it.project, &rule)).map_err(store_fault)?;
            let unknown =
                || Fault::invalid(format!("There is no saved approval {rule} to revoke."));
            ((was_own || was_saved).then(|| it.listed_grants())).ok_or_else(unknown)
        };
        jobs.run_in_order(revoke, Done::Grants);
    }

    /// Names what is wrong with a policy, and leaves a mode that it forbids.
    pub fn follow_policy(&mut self, policy: &Policy, view: &mut View) {
        if policy.broken != self.fault {
            self.fault.clone_from(&policy.broken);
            match &policy.broken {
                Some(fault) => {
                    let message = format!("{fault}. Everything asks until this is fixed.");
                    view.report(Fault::new(ErrorCode::Policy, message));
                }
                None => view.inform("policy.toml is valid again."),
            }
        }
        let mut lines = policy.warnings.clone();
        let known = std::mem::replace(&mut self.warnings, lines.clone());
        lines.retain(|warning| !known.contains(warning));
        if lines.len() > MAX_NAMED {
            let more = lines.split_off(MAX_NAMED).len();
            lines.push(format!("{more} more are listed under “Rules and trust”."));
        }
        if !lines.is_empty() {
            view.show(notice(NoticeCode::Settings, lines.join("\n")));
        }
        view.state.forbidden_modes = policy.forbidden.iter().map(|(mode, _)| *mode).collect();
        view.state.forbidden_modes.dedup();
        if let Some(cause) = policy.forbids(self.unplanned) {
            (self.unplanned, view.state.mode) = (Mode::Default, policy.permitted(view.state.mode));
            let message = format!("{cause} The conversation goes on in the default mode.");
            view.show(notice(NoticeCode::Settings, message));
        }
    }

    pub fn name_lacks(&mut self, lacks: &[Lack], view: &mut View) {
        for lack in lacks.iter().filter(|it| self.lacks.insert(Lack::clone(it))) {
            let (code, user) = match &lack.user {
                User::Server(name) => (NoticeCode::McpFailed, format!("The MCP server {name}")),
                User::Helper(key) => (NoticeCode::Settings, format!("The command in `{key}`")),
            };
            let names = lack.variables.join(" and ");
            view.show(Event::Notice {
                code,
                message: format!(
                    "{user} uses {names}, which Countersign withholds from Claude Code."
                ),
                withheld: lack.variables.clone(),
            });
        }
    }
}

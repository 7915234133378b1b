//! The rules and grants as they bear on one call. The guard asks nothing else about them.

use std::{
    cell::OnceCell,
    path::{Path, PathBuf},
};

use countersign_paths::{Project, git, normalize};
use countersign_protocol::Decision;

use super::{
    Policy, Source,
    paths::{Access, Bases},
    rules::{Act, Need, Rules},
};
use crate::Call;

const NARROWING: [Decision; 2] = [Decision::Deny, Decision::Ask];

/// A `deny` or `ask` rule that names an act.
pub(crate) struct Objection {
    pub decision: Decision,
    /// The rule and whose it is, for a person.
    pub rule: String,
    /// If not, the act may be what the rule names, and gets a card.
    pub is_sure: bool,
}

impl Objection {
    pub fn doubted(self) -> Self {
        Self {
            decision: Decision::Ask,
            is_sure: false,
            ..self
        }
    }
}

pub(crate) struct Rulebook<'a> {
    policy: &'a Policy,
    call: &'a Call<'a>,
    bases: Bases<'a>,
    grants: &'a [String],
    /// Most calls are decided without them.
    granted: OnceCell<Rules>,
}

impl<'a> Rulebook<'a> {
    pub fn new(
        policy: &'a Policy,
        grants: &'a [String],
        project: &'a Project,
        call: &'a Call<'a>,
    ) -> Self {
        let is_worktree = |folder: &&Path| {
            git::is_top(folder) && project.worktrees().iter().any(|tree| tree == folder)
        };
        let mut folders = (call.cwd.ancestors()).take_while(|folder| {
            !project.root.starts_with(folder) && !policy.rules.paths.is_empty()
        });
        let tree = folders.find(is_worktree).unwrap_or(&project.root);
        Self {
            policy,
            call,
            bases: Bases {
                places: &project.places,
                folders: Some([&project.root, tree, call.cwd]),
            },
            grants: policy.counting(grants),
            granted: OnceCell::new(),
        }
    }

    /// The first `deny` rule and the first `ask` rule that name the act.
    pub fn objections(&self, act: Act<'_>) -> Vec<Objection> {
        let first = |decision| {
            let rule = self.covering(decision, act).or_else(|| {
                let path = self.read_along(decision, act)?;
                self.naming(decision, Access::Read, &path)
            })?;
            Some(Objection {
                decision,
                rule,
                is_sure: true,
            })
        };
        NARROWING.into_iter().filter_map(first).collect()
    }

    /// `claude` refuses `ls secret`, but neither `ls *` nor `test -f secret`.
    pub fn objection_to_listing(&self, path: &Path) -> Option<Objection> {
        let decision = Decision::Deny;
        let rule = self.naming(decision, Access::Read, path)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let command = self.call.field("command")?;
        let names_it = |part: &str| {
            let mut words = part.split_whitespace();
            part.contains(&*name) && words.any(|word| matches!(word, "ls" | "stat" | "find"))
        };
        (command.split([';', '&', '|', '(', '\n']).any(names_it)).then_some(Objection {
            decision,
            rule,
            is_sure: true,
        })
    }

    /// Whether any `deny` or `ask` rule is about paths. If none is, no tree needs a look for them.
    pub fn has_path_rules(&self) -> bool {
        self.policy.rules.paths.narrows()
    }

    /// Whether a `deny` or `ask` rule names this very file, so that a search must not read it unseen.
    pub fn guards(&self, path: &Path) -> bool {
        (NARROWING.into_iter()).any(|decision| self.naming(decision, Access::Read, path).is_some())
    }

    /// Whether a `deny` rule names changing this very file, so that confined code must not either.
    pub fn freezes(&self, path: &Path) -> bool {
        self.naming(Decision::Deny, Access::Edit, path).is_some()
    }

    /// An `allow` rule that lets a part of the call pass: by its words, or with others by all its needs.
    pub fn allowing(&self, command: Option<&[String]>, needs: &[Need]) -> Option<String> {
        self.permitting(&self.policy.rules, command, needs)
    }

    /// As [`Self::allowing`], for saved approvals.
    pub fn is_granted(&self, command: Option<&[String]>, needs: &[Need]) -> bool {
        self.permitting(self.granted(), command, needs).is_some()
    }

    /// Whether a grant lifts the finding about this act. No `allow` rule does.
    pub fn lifts(&self, act: Act<'_>) -> bool {
        self.allows(self.granted(), act, |_| true).is_some()
    }

    /// Whether these words, or the whole call, may run outside the sandbox.
    pub fn may_leave(&self, command: Option<&[String]>) -> bool {
        let words = command.map(|words| Act::Words(self.call, words));
        words.into_iter().chain([Act::Call(self.call)]).any(|act| {
            let allows = |rules| self.allows(rules, Act::Unconfined(&act), |_| true);
            allows(&self.policy.rules)
                .or_else(|| allows(self.granted()))
                .is_some()
        })
    }

    fn granted(&self) -> &Rules {
        (self.granted).get_or_init(|| Rules::granted(self.grants, self.bases.places))
    }

    fn covering(&self, decision: Decision, act: Act<'_>) -> Option<String> {
        (self.policy.rules).covering(decision, act, self.bases, |_| true)
    }

    fn naming(&self, decision: Decision, access: Access, path: &Path) -> Option<String> {
        (self.policy.rules.paths).naming(decision, access, path, self.bases, |_| true)
    }

    fn allows(&self, rules: &Rules, act: Act<'_>, counts: fn(Source) -> bool) -> Option<String> {
        rules.covering(Decision::Allow, act, self.bases, counts)
    }

    /// The path that a call shows or searches by the way. Whoever may change a file can learn what it holds.
    fn read_along(&self, decision: Decision, act: Act<'_>) -> Option<PathBuf> {
        let Act::Call(call) = act else { return None };
        let field = match call.tool {
            "Grep" | "Glob" => "path",
            "Edit" | "Write" if decision == Decision::Deny => "file_path",
            _ => return None,
        };
        let written = call.field(field)?.trim();
        Some(normalize(&self.bases.places.resolve(written, call.cwd)))
    }

    fn permitting(
        &self,
        rules: &Rules,
        words: Option<&[String]>,
        needs: &[Need],
    ) -> Option<String> {
        let any = |act: Act<'_>| self.allows(rules, act, |_| true);
        let meeting = |need: &Need| match need {
            // For `claude`, what may be edited may be read, and a path rule covers no program that writes.
            Need::Read(path) => any(Act::Need(need)).or_else(|| {
                let edit = Act::Need(&Need::Edit(path.clone()));
                let rule = self.allows(rules, edit, |source| source != Source::Own)?;
                self.objections(edit).is_empty().then_some(rule)
            }),
            Need::Edit(_) if words.is_some() => {
                self.allows(rules, Act::Need(need), |source| source == Source::Own)
            }
            _ => any(Act::Need(need)),
        };
        any(Act::Call(self.call))
            .or_else(|| any(Act::Words(self.call, words?)))
            .or_else(|| needs.iter().map(meeting).collect::<Option<Vec<_>>>()?.pop())
    }
}

//! Which rules name what a call does.
//!
//! A `deny` or `ask` rule of `claude`'s settings holds wherever it would for `claude`, and wherever
//! one of Countersign's own would. An `allow` rule of theirs holds only where it would for `claude`.

use std::path::{Path, PathBuf};

use countersign_paths::{Project, normalize};
use countersign_protocol::Decision;

use super::{
    Policy, Rule, Source,
    paths::{self, Access, Bases},
    whole_call,
};
use crate::{
    Call,
    policy::permission::{self, Act, Need},
};

const NARROWING: [Decision; 2] = [Decision::Deny, Decision::Ask];

/// A `deny` or `ask` rule that names an act.
pub(crate) struct Objection {
    pub decision: Decision,
    /// The rule and whose it is, for a person.
    pub rule: String,
}

/// The rules of a policy as they bear on one call. The guard asks nothing else about them.
#[derive(Clone, Copy)]
pub(crate) struct Rulebook<'a> {
    policy: &'a Policy,
    project: &'a Project,
    call: &'a Call<'a>,
    /// The top of the working tree that the call is made in.
    tree: &'a Path,
}

impl<'a> Rulebook<'a> {
    pub fn new(policy: &'a Policy, project: &'a Project, call: &'a Call<'a>) -> Self {
        let is_worktree = |folder: &&Path| {
            folder.join(".git").is_file() && project.worktrees().iter().any(|tree| tree == folder)
        };
        let mut folders = (call.cwd.ancestors())
            .take_while(|folder| !project.root.starts_with(folder) && !policy.paths.is_empty());
        Self {
            policy,
            project,
            call,
            tree: folders.find(is_worktree).unwrap_or(&project.root),
        }
    }

    /// The first `deny` rule and the first `ask` rule that name the act.
    pub fn objections(&self, act: Act<'_>) -> Vec<Objection> {
        let first = |decision| {
            let rule = self.by_path(decision, act).or_else(|| {
                let mut rules = self.policy.listed(decision).iter();
                rules.find(|rule| self.objects(rule, decision, act))
            })?;
            Some(Objection {
                decision,
                rule: rule.cited(),
            })
        };
        NARROWING.into_iter().filter_map(first).collect()
    }

    /// Whether any `deny` or `ask` rule is about paths. If none is, no tree needs a look for them.
    pub fn has_path_rules(&self) -> bool {
        let mut rules = self.policy.deny.iter().chain(&self.policy.ask);
        rules.any(|rule| rule.specifier.is_some() && Access::of(&rule.tool).is_some())
    }

    /// Whether a `deny` or `ask` rule names this very file, so that a search must not read it unseen.
    pub fn guards(&self, path: &Path) -> bool {
        NARROWING
            .into_iter()
            .any(|decision| self.names_file(decision, Access::Read, path))
    }

    /// Whether a `deny` rule names changing this very file, so that confined code must not either.
    pub fn freezes(&self, path: &Path) -> bool {
        self.names_file(Decision::Deny, Access::Edit, path)
    }

    fn names_file(&self, decision: Decision, access: Access, path: &Path) -> bool {
        let need = || match access {
            Access::Read => Need::Read(path.to_owned()),
            Access::Edit => Need::Edit(path.to_owned()),
        };
        let names = |rule: &Rule| {
            rule.source == Source::Own
                && rule.specifier.is_some()
                && permission::names(rule, &need(), self.project)
        };
        self.narrowing(decision, access, path).is_some()
            || self.policy.listed(decision).iter().any(names)
    }

    /// An `allow` rule that lets a part of the call pass: by its words, or with others by all its needs.
    pub fn allowing(&self, command: Option<&[String]>, needs: &[Need]) -> Option<&'a Rule> {
        self.covering(&self.policy.allow, command, needs, |need| {
            self.allowing_path(command, need)
        })
    }

    /// As [`Self::allowing`], for saved approvals.
    pub fn is_granted(&self, grants: &[Rule], command: Option<&[String]>, needs: &[Need]) -> bool {
        !self.policy.managed_rules_only && self.covering(grants, command, needs, |_| None).is_some()
    }

    fn objects(&self, rule: &Rule, decision: Decision, act: Act<'_>) -> bool {
        let is_claudes = rule.source != Source::Own;
        let fits = |text: &str| {
            let specifier = rule.specifier.as_deref();
            is_claudes
                && whole_call::is_about(rule, self.call)
                && specifier.is_some_and(|specifier| whole_call::fits_text(specifier, text))
        };
        match act {
            Act::Call => is_claudes && whole_call::forbids(rule, self.call),
            Act::Command(command) => {
                permission::forbids(rule, command)
                    || permission::lines(command).iter().any(|line| fits(line))
            }
            Act::Written(text) => fits(text),
            Act::Listed(_) => false,
            // Paths are matched apart, and switching `Grep` off does not end all reading.
            Act::Need(Need::Read(_) | Need::Edit(_))
                if is_claudes && !covers_all_files(rule, decision) =>
            {
                false
            }
            Act::Need(need) => {
                permission::names(rule, need, self.project) || is_claudes && fetches(rule, need)
            }
        }
    }

    fn by_path(&self, decision: Decision, act: Act<'_>) -> Option<&'a Rule> {
        let read = |path: &Path| self.narrowing(decision, Access::Read, path);
        match act {
            Act::Need(Need::Read(path)) => read(path),
            Act::Need(Need::Edit(path)) => self.narrowing(decision, Access::Edit, path),
            Act::Listed(path) if decision == Decision::Deny && self.lists_by_name(path) => {
                read(path)
            }
            Act::Call => match self.call.tool {
                "Grep" | "Glob" => read(&self.field_path("path")?),
                // Whoever may change a file can learn what it holds.
                "Edit" | "Write" if decision == Decision::Deny => {
                    read(&self.field_path("file_path")?)
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// `claude` refuses `ls secret`, but neither `ls *` nor `test -f secret`.
    fn lists_by_name(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let command = self.call.input.get("command").and_then(|it| it.as_str());
        let mut parts = command
            .unwrap_or_default()
            .split([';', '&', '|', '(', '\n']);
        parts.any(|part| {
            let mut words = part.split_whitespace();
            part.contains(&*name) && words.any(|word| matches!(word, "ls" | "stat" | "find"))
        })
    }

    fn field_path(&self, name: &str) -> Option<PathBuf> {
        let written = self.call.input.get(name)?.as_str()?.trim();
        Some(normalize(
            &self.project.places.resolve(written, self.call.cwd),
        ))
    }

    /// For `claude` a relative pattern moves with `cd`. Here it also stays where it was.
    fn narrowing(&self, decision: Decision, access: Access, path: &Path) -> Option<&'a Rule> {
        let mut here = vec![self.project.root.as_path(), self.tree, self.call.cwd];
        here.dedup();
        let bases = Bases {
            here: &here,
            project: &[&self.project.root, self.tree],
        };
        self.policy.paths.naming(decision, access, path, &bases)
    }

    /// What may be edited may be read. A path rule covers a redirection, but no program that writes.
    fn allowing_path(&self, command: Option<&[String]>, need: &Need) -> Option<&'a Rule> {
        let bases = Bases {
            here: &[self.tree],
            project: &[&self.project.root],
        };
        let naming = |access, path: &Path| {
            self.policy
                .paths
                .naming(Decision::Allow, access, path, &bases)
        };
        let may_be_edited = |path: &PathBuf| {
            let is_free = || {
                self.objections(Act::Need(&Need::Edit(path.clone())))
                    .is_empty()
            };
            naming(Access::Edit, path).filter(|_| is_free())
        };
        match need {
            Need::Read(path) => naming(Access::Read, path).or_else(|| may_be_edited(path)),
            Need::Edit(path) if command.is_none() => naming(Access::Edit, path),
            _ => None,
        }
    }

    fn covering<'r>(
        &self,
        rules: &'r [Rule],
        command: Option<&[String]>,
        needs: &[Need],
        by_path: impl Fn(&Need) -> Option<&'r Rule>,
    ) -> Option<&'r Rule> {
        let meeting = |need| {
            let mut rules = rules.iter();
            rules
                .find(|rule| self.meets(rule, need))
                .or_else(|| by_path(need))
        };
        let by_words = rules.iter().find(|rule| self.permits(rule, command));
        by_words.or_else(|| needs.iter().map(meeting).collect::<Option<Vec<_>>>()?.pop())
    }

    /// Whether a rule covers the whole call, or the words of one of its commands.
    fn permits(&self, rule: &Rule, command: Option<&[String]>) -> bool {
        if rule.source != Source::Own {
            let forms = command.map(|words| whole_call::words_for(rule, self.call, words));
            return whole_call::permits(rule, self.call)
                || (forms.into_iter().flatten()).any(|words| permission::permits(rule, words));
        }
        let whole = self.call.input.get("command").and_then(|it| it.as_str());
        let specifier = rule.specifier.as_deref();
        rule.tool == self.call.tool
            && specifier.is_none_or(|text| text == "*" || Some(text) == whole)
            || command.is_some_and(|words| permission::permits(rule, words))
    }

    fn meets(&self, rule: &Rule, need: &Need) -> bool {
        match need {
            _ if rule.source != Source::Own => fetches(rule, need),
            // A grant to reach a private host would be of no use if the fetch then asked for the domain.
            Need::Fetch(host) if rule.tool == "Network" => rule.specifier.as_ref() == Some(host),
            // The home is never temp, even where it lies in the temp directory.
            Need::Read(path)
                if path.starts_with(&self.project.places.home) && self.is_for_temp(rule) =>
            {
                false
            }
            _ => permission::names(rule, need, self.project),
        }
    }

    fn is_for_temp(&self, rule: &Rule) -> bool {
        let specifier = rule.specifier.as_deref().unwrap_or_default();
        let folder = specifier
            .strip_prefix('/')
            .and_then(|rest| rest.strip_suffix("/**"));
        folder.is_some_and(|folder| Path::new(folder) == self.project.places.temp)
    }
}

fn fetches(rule: &Rule, need: &Need) -> bool {
    match (need, &rule.specifier) {
        (Need::Fetch(host), Some(specifier)) if rule.tool == "WebFetch" => {
            whole_call::fits_host(specifier, host)
        }
        _ => false,
    }
}

fn covers_all_files(rule: &Rule, decision: Decision) -> bool {
    matches!(rule.tool.as_str(), "Read" | "Edit" | "Write")
        && paths::pattern_of(rule, decision).is_none()
}

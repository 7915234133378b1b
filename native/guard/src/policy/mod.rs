//! What has been decided ahead of time: `policy.toml`, and `claude`'s settings of the user, the
//! project and the organization, as one model.
//!
//! What narrows counts from every source. What widens counts from a project only under trust.
//! Loading never fails: a fault is kept in [`Policy::broken`].

pub(crate) mod command;
mod edit;
mod file;
pub mod grant;
mod host;
pub(crate) mod own_files;
pub(crate) mod paths;
mod rule;
pub(crate) mod rulebook;
pub(crate) mod rules;
mod sandbox_limits;
mod settings;
mod source;
mod useless;
mod watch;

use std::path::{Path, PathBuf};

use countersign_paths::{Places, Project, canonical};
use countersign_protocol::{Category, Decision, ListedRule, Mode};
use globset::GlobSet;
use serde_json::Value;

use paths::{Bases, PathRules};
pub(crate) use rule::Rule;
use rule::Subject;
use rules::{Act, Rules};
use settings::Settings;
pub use source::Source;
use source::Text;
pub use watch::PolicyWatch;

#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// The `claude` to run. Absolute.
    pub claude: Option<PathBuf>,
    /// The command that opens a file, with `{path}`, `{line}` and `{column}` to fill in.
    pub editor: Vec<String>,
    /// Canonical folders that count as the project.
    pub extra_roots: Vec<PathBuf>,
    /// Matches the absolute paths of further credentials, and all below them, in any case.
    pub sensitive: GlobSet,
    /// The `plansDirectory` of `claude`'s settings. Canonical, and in the project.
    pub plans: Option<PathBuf>,
    /// Their `autoMemoryDirectory`. Canonical.
    pub memory: Option<PathBuf>,
    pub relax: Vec<Category>,
    pub sandbox: Option<bool>,
    /// Canonical paths that a confined command may read as well.
    pub sandbox_read: Vec<PathBuf>,
    pub sandbox_limits: sandbox_limits::SandboxLimits,
    pub keep_env: Vec<String>,
    /// The `allow`, `ask` and `deny` rules of every source.
    pub rules: Rules,
    /// The `defaultMode` of `claude`'s settings. It is never a forbidden one.
    pub default_mode: Option<Mode>,
    /// Modes that settings have switched off, each with whose those are.
    pub forbidden: Vec<(Mode, Source)>,
    /// `allowManagedPermissionRulesOnly`: no other `allow` rule counts, and no grant.
    pub managed_rules_only: bool,
    /// The settings that `claude` loads. A later one outranks an earlier one.
    pub settings: Vec<Value>,
    /// Rules and settings that have no effect, or not the one that was meant, each with its file.
    pub warnings: Vec<String>,
    /// The first fault, with its file and line. While there is one, nothing may be allowed without a
    /// card: `allow`, `relax` and `extra_roots` are empty, and the rest holds what could still be read.
    pub broken: Option<String>,
}

/// A fault in a file that the user writes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{}: {message}", path.display(), line.map(|line| format!(", line {line}")).unwrap_or_default())]
pub struct PolicyError {
    pub path: PathBuf,
    pub line: Option<usize>,
    pub message: String,
}

impl PolicyError {
    fn new(path: &Path, message: impl ToString) -> Self {
        Self {
            path: path.to_owned(),
            line: None,
            message: message.to_string(),
        }
    }

    /// Names the line that holds byte `offset` of `text`.
    fn at(self, text: &[u8], offset: usize) -> Self {
        Self {
            line: Some(
                1 + text
                    .iter()
                    .take(offset)
                    .filter(|byte| **byte == b'\n')
                    .count(),
            ),
            ..self
        }
    }
}

/// What the files cannot tell.
#[derive(Clone, Default, PartialEq, Eq)]
struct Known {
    /// The texts of the project's settings files that the user trusts. Another text is not trusted.
    trusted: Vec<String>,
    /// The managed settings as a running `claude` has them. They may come from a server or a device profile.
    managed: Option<String>,
}

impl Policy {
    /// What holds in every project. A file that is absent says nothing.
    pub fn load(places: &Places) -> Self {
        Self::from_texts(
            &source::read_all(places, None),
            &Known::default(),
            places,
            None,
        )
    }

    /// What holds in one project. `trusted` are the texts of its settings files that the user trusts.
    pub fn of_project(project: &Project, trusted: Vec<String>) -> Self {
        let known = Known {
            trusted,
            managed: None,
        };
        let texts = source::read_all(&project.places, Some(project));
        Self::from_texts(&texts, &known, &project.places, Some(project))
    }

    /// Whether `text` would be a sound `policy.toml`.
    pub fn check_text(text: &str, places: &Places) -> Result<(), PolicyError> {
        file::read(&source::plain(text), places, None, &mut Self::default())
    }

    /// The JSON Schema of `policy.toml`.
    pub fn schema() -> Value {
        file::schema()
    }

    /// What `claude`'s settings have at a JSON pointer.
    pub fn setting(&self, pointer: &str) -> Option<&Value> {
        self.settings
            .iter()
            .rev()
            .find_map(|it| it.pointer(pointer))
    }

    /// Why this mode may not be used, if settings switch it off.
    pub fn forbids(&self, mode: Mode) -> Option<String> {
        let (_, source) = self.forbidden.iter().rfind(|(one, _)| *one == mode)?;
        Some(format!(
            "The mode {mode} is switched off in {}.",
            source.name()
        ))
    }

    /// The mode that holds when `wanted` is asked for.
    pub fn permitted(&self, wanted: Mode) -> Mode {
        match self.forbids(wanted) {
            Some(_) => Mode::Default,
            None => wanted,
        }
    }

    /// The rules in force, for a person to read.
    pub fn listed_rules(&self) -> Vec<ListedRule> {
        let mut rules = Vec::new();
        for rule in &self.rules.all {
            let listed = ListedRule {
                decision: rule.decision,
                rule: rule.to_string(),
                source: rule.source.name().to_owned(),
            };
            // Managed rules come from their file and from `claude`.
            if !rules.contains(&listed) {
                rules.push(listed);
            }
        }
        rules.sort_by_key(|rule| std::cmp::Reverse(rule.decision));
        rules
    }

    /// What the rules and these grants say of a confined command's connection, if anything.
    pub fn on_connection(&self, grants: &[String], host: &str, port: u16) -> Option<Decision> {
        let places = self.rules.places.as_ref()?;
        let bases = Bases {
            places,
            folders: None,
        };
        let act = Act::Connection(host, port);
        let covers =
            |rules: &Rules, decision| rules.covering(decision, act, bases, |_| true).is_some();
        let strictest = [Decision::Deny, Decision::Ask, Decision::Allow]
            .into_iter()
            .find(|decision| covers(&self.rules, *decision));
        let granted = || Rules::granted(self.counting(grants), places);
        strictest.or_else(|| covers(&granted(), Decision::Allow).then_some(Decision::Allow))
    }

    /// What every confined command may read beyond the usual, by `sandbox_read` and these grants.
    pub fn sandbox_readable(&self, grants: &[String]) -> Vec<PathBuf> {
        let rules = self
            .counting(grants)
            .iter()
            .filter_map(|it| Rule::grant(it));
        let granted = rules
            .flat_map(|rule| rule.subjects)
            .filter_map(|subject| match subject {
                Subject::SandboxRead(path) => Some(path),
                _ => None,
            });
        let all = self.sandbox_read.iter().cloned().chain(granted);
        all.filter(|path| !self.closes(path, None)).collect()
    }

    /// Whether a `deny` or `ask` rule keeps confined commands from this path, or from where it leads.
    pub(crate) fn closes(&self, path: &Path, root: Option<&Path>) -> bool {
        let is_about_it = |rule: &Rule| rule.narrows() && rule.tool == "SandboxRead";
        let Some(places) = self
            .rules
            .places
            .as_ref()
            .filter(|_| self.rules.all.iter().any(is_about_it))
        else {
            return false;
        };
        let bases = Bases {
            places,
            folders: root.map(|root| [root; 3]),
        };
        let real = canonical(path).ok();
        real.as_deref().into_iter().chain([path]).any(|path| {
            let covers = |decision| {
                self.rules
                    .covering(decision, Act::SandboxRead(path), bases, |_| true)
            };
            covers(Decision::Deny)
                .or_else(|| covers(Decision::Ask))
                .is_some()
        })
    }

    /// The grants that count: none under managed rules, or while a file is broken.
    fn counting<'g>(&self, grants: &'g [String]) -> &'g [String] {
        match self.broken.is_some() || self.managed_rules_only {
            true => &[],
            false => grants,
        }
    }

    fn warn(&mut self, warning: impl ToString) {
        let warning = warning.to_string();
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    fn from_texts(
        texts: &[Text],
        known: &Known,
        places: &Places,
        project: Option<&Project>,
    ) -> Self {
        let mut policy = Self::default();
        let mut outcome = Ok(());
        for Text { source, path, text } in texts {
            // Where `claude` has told its managed settings, their files only narrow.
            let is_superseded = *source == Source::Managed && known.managed.is_some();
            let is_trusted = |text: &str| known.trusted.iter().any(|it| source::plain(it) == text);
            let read = text.clone().and_then(|text| match source {
                Source::Own if text.is_empty() => Ok(()),
                Source::Own => file::read(&text, places, project, &mut policy),
                _ => Settings {
                    source: *source,
                    path,
                    text: &text,
                    loaded: !is_superseded && (!source.is_in_project() || is_trusted(&text)),
                    places,
                    project,
                }
                .add_to(&mut policy),
            });
            match read {
                Err(fault) if is_superseded => policy.warn(fault),
                read => outcome = outcome.and(read),
            }
        }
        if let Some(text) = &known.managed {
            policy.add_told(text, texts, places, project);
        }
        let rules = &mut policy.rules.all;
        if policy.managed_rules_only {
            rules.retain(|rule| rule.narrows() || rule.source == Source::Managed);
        }
        if (rules.iter())
            .any(|rule| (rule.decision, rule.source) == (Decision::Deny, Source::Managed))
        {
            policy.relax.retain(|category| *category != Category::Rule);
        }
        policy.default_mode = policy.default_mode.map(|mode| policy.permitted(mode));
        if let Err(fault) = outcome {
            policy.broken = Some(fault.to_string());
            policy.rules.all.retain(Rule::narrows);
            policy.relax.clear();
            policy.extra_roots.clear();
            policy.sandbox_read.clear();
        }
        let root = project.map(|project| project.root.as_path());
        let (paths, unsound) = PathRules::of(&policy.rules.all, places, root);
        let unsound = Vec::from_iter(unsound.into_iter().map(Rule::cited));
        (policy.rules.paths, policy.rules.places) = (paths, Some(places.clone()));
        for rule in unsound {
            policy.warn(format!("{rule}, is no pattern of paths"));
        }
        policy
    }

    /// Adds the managed settings that `claude` has told. What their files gave is not named twice.
    fn add_told(&mut self, text: &str, texts: &[Text], places: &Places, project: Option<&Project>) {
        let named = self.warnings.len();
        let settings = Settings {
            source: Source::Managed,
            path: Path::new(Source::Managed.name()),
            text,
            loaded: true,
            places,
            project,
        };
        if let Err(fault) = settings.add_to(self) {
            self.warn(fault);
        }
        if source::managed(texts).any(|file| file.text.is_ok()) {
            self.warnings.truncate(named);
        }
    }
}

#[cfg(test)]
mod settings_tests;
#[cfg(test)]
mod tests;

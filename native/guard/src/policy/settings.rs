//! What one of `claude`'s settings files adds to a policy.

use std::path::{Path, PathBuf};

use countersign_paths::{Places, Project, canonical};
use countersign_protocol::{Decision, Mode};
use serde_json::Value;

use super::{Policy, PolicyError, Rule, Source, file, useless};

pub(super) struct Settings<'a> {
    pub source: Source,
    pub path: &'a Path,
    pub text: &'a str,
    /// Whether `claude` loads them. If not, only what narrows counts.
    pub loaded: bool,
    pub places: &'a Places,
    pub project: Option<&'a Project>,
}

impl Settings<'_> {
    /// Adds all that can be read. A fault means that a `deny` or `ask` rule may have been missed.
    pub fn add_to(&self, policy: &mut Policy) -> Result<(), PolicyError> {
        if self.text.trim().is_empty() {
            return Ok(());
        }
        let settings = match self.parse() {
            Ok(settings) => settings,
            Err(fault) if self.source.is_in_project() && !self.may_narrow() => {
                policy.warn(fault);
                return Ok(());
            }
            Err(fault) => return Err(fault),
        };
        self.add_limits(&settings, policy);
        self.add_sandbox_limits(&settings, policy);
        if self.loaded {
            self.add_choices(&settings, policy);
            policy.settings.push(settings.clone());
        }
        let outcomes = [Decision::Deny, Decision::Ask, Decision::Allow]
            .map(|decision| self.add_rules(&settings, decision, policy));
        outcomes.into_iter().collect()
    }

    fn may_narrow(&self) -> bool {
        self.text.contains("deny") || self.text.contains("ask\"") || self.text.contains("ask'")
    }

    fn parse(&self) -> Result<Value, PolicyError> {
        let settings: Value =
            serde_json::from_str(self.text).map_err(|error| self.syntax_fault(&error))?;
        let Some(fields) = settings.as_object() else {
            return Err(PolicyError::new(
                self.path,
                "it must hold one object in { }",
            ));
        };
        match fields.get("permissions") {
            None | Some(Value::Null | Value::Object(_)) => Ok(settings),
            Some(_) => Err(self.fault_at("permissions", "`permissions` must be an object in { }")),
        }
    }

    /// Says in a person's words what the parser stopped at.
    fn syntax_fault(&self, error: &serde_json::Error) -> PolicyError {
        let line = self.text.lines().nth(error.line().saturating_sub(1));
        let rest = line.and_then(|line| line.get(error.column().saturating_sub(1)..));
        let message = error.to_string();
        let cause = match rest.and_then(|rest| rest.chars().next()) {
            _ if error.is_eof() => "it ends too early: a `}`, `]` or `\"` is missing",
            _ if message.starts_with("trailing comma") => {
                "JSON allows no comma after the last entry"
            }
            _ if message.starts_with("invalid escape") => r"write a backslash in JSON as `\\`",
            Some('/' | '#') => "JSON allows no comments; remove this one",
            Some('\'' | '“' | '”' | '‘' | '’') => "JSON needs straight double quotes",
            Some(letter) if useless::is_invisible(letter) => {
                "here is an invisible character, such as a no-break space"
            }
            _ => message
                .rsplit_once(" at line ")
                .map_or(message.as_str(), |(cause, _)| cause),
        };
        PolicyError {
            line: Some(error.line()),
            ..PolicyError::new(self.path, cause)
        }
    }

    /// A fault on the line where this string stands.
    fn fault_at(&self, string: &str, message: impl ToString) -> PolicyError {
        let fault = PolicyError::new(self.path, message);
        match self.text.find(&Value::from(string).to_string()) {
            Some(offset) if self.text.contains('\n') => fault.at(self.text.as_bytes(), offset),
            _ => fault,
        }
    }

    fn add_limits(&self, settings: &Value, policy: &mut Policy) {
        for (pointer, mode) in [
            (
                "/permissions/disableBypassPermissionsMode",
                Mode::BypassPermissions,
            ),
            ("/permissions/disableAutoMode", Mode::Auto),
            ("/disableAutoMode", Mode::Auto),
        ] {
            let disables = |value: &Value| value == "disable" || value == true;
            if settings.pointer(pointer).is_some_and(disables) {
                policy.forbidden.push((mode, self.source));
            }
        }
        policy.managed_rules_only |= self.source == Source::Managed
            && settings.get("allowManagedPermissionRulesOnly") == Some(&Value::Bool(true));
    }

    fn add_choices(&self, settings: &Value, policy: &mut Policy) {
        let text = |pointer: &str| settings.pointer(pointer).and_then(Value::as_str);
        match text("/permissions/defaultMode").and_then(|mode| mode.parse().ok()) {
            Some(Mode::BypassPermissions | Mode::Auto) if self.source.is_in_project() => {}
            Some(mode) => policy.default_mode = Some(mode),
            None => {}
        }
        let Some(project) = self.project else { return };
        if let Some(folder) = text("/plansDirectory") {
            let real = canonical(&self.places.resolve(folder, &project.root));
            policy.plans = real.ok().filter(|real| real.starts_with(&project.root));
        }
        let is_whole = |folder: &&str| folder.starts_with("~/") || Path::new(folder).is_absolute();
        if let Some(folder) = text("/autoMemoryDirectory").filter(is_whole) {
            match self.additional(folder, project) {
                Ok(real) => policy.memory = Some(real),
                Err(cause) => policy.warn(self.fault_at(folder, cause)),
            }
        }
        let folders = settings.pointer("/permissions/additionalDirectories");
        let folders = folders.and_then(Value::as_array).into_iter().flatten();
        for folder in folders.filter_map(Value::as_str) {
            match self.additional(folder, project) {
                Ok(root) => policy.extra_roots.push(root),
                Err(cause) => policy.warn(self.fault_at(folder, cause)),
            }
        }
    }

    fn additional(&self, folder: &str, project: &Project) -> Result<PathBuf, String> {
        let path = self.places.resolve(folder, &project.root);
        file::root_beside_home(&path, folder, self.places)
    }

    fn add_rules(
        &self,
        settings: &Value,
        decision: Decision,
        policy: &mut Policy,
    ) -> Result<(), PolicyError> {
        let key = decision.to_string();
        if settings.get(&key).is_some() {
            let advice = format!("`{key}` counts only inside `permissions`");
            policy.warn(self.fault_at(&key, advice));
        }
        let not_a_list = || self.fault_at(&key, format!("`{key}` must be a list of rules in [ ]"));
        let entries = match settings.pointer(&format!("/permissions/{key}")) {
            None | Some(Value::Null) => &[][..],
            Some(Value::Array(entries)) => entries,
            Some(_) => return Err(not_a_list()),
        };
        let mut outcome = Ok(());
        for entry in entries {
            let Some(written) = entry.as_str() else {
                outcome = outcome.and(Err(not_a_list()));
                continue;
            };
            match Rule::parse(written, decision, self.source) {
                Ok(rule) => {
                    if let Some(advice) = useless::advice(&rule, self.places, self.project) {
                        policy.warn(self.fault_at(written, advice));
                    }
                    policy
                        .rules
                        .all
                        .extend((self.loaded || rule.narrows()).then_some(rule));
                }
                Err(error) => {
                    let fault = self.fault_at(written, error);
                    // `claude` skips such a rule. Only the user's own can be mended at once, and
                    // a skipped `allow` costs no more than a card.
                    let stops_all = self.source == Source::User
                        && decision != Decision::Allow
                        && !written.ends_with("()");
                    if stops_all {
                        outcome = outcome.and(Err(fault));
                    } else {
                        policy.warn(fault);
                    }
                }
            }
        }
        outcome
    }
}

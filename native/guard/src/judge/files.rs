//! Judging one access to one path: by its name, by its place, and by what would be lost.

use std::path::Path;

use countersign_paths::{Places, fold, git, may_lie_in};
use countersign_protocol::Category;

use super::fold::Fold;
use crate::policy::own_files::{is_saved_output, under_usual_name};
use crate::{
    catalog::rules::{self, Rule},
    disk::{Foreign, Work, Zone, is_built, is_byproduct, is_vague},
    effect::{Access, Caller, Local, Place},
    facts::Kind,
    policy::{
        Policy,
        rulebook::Rulebook,
        rules::{Act, Need},
    },
    text::{UNKNOWN, file_name, imports},
};

const MAX_INSTRUCTIONS: u64 = 4 << 20;

pub(crate) fn credential_rule(
    policy: &Policy,
    places: &Places,
    path: &Path,
) -> Option<&'static Rule> {
    let by_name = |path: &Path| {
        let built_in = rules::naming(path, |category| category == Category::Credential);
        let listed = || {
            policy
                .sensitive
                .is_match(path)
                .then_some(&rules::CREDENTIAL_SENSITIVE)
        };
        built_in.first().copied().or_else(listed)
    };
    by_name(path).or_else(|| {
        let is_claudes = may_lie_in(path, &places.claude);
        is_claudes.then(|| by_name(&under_usual_name(path, places)))?
    })
}

/// Whether reading this file raises a finding by its name.
pub(crate) fn is_guarded(
    policy: &Policy,
    rulebook: &Rulebook<'_>,
    places: &Places,
    path: &Path,
) -> bool {
    credential_rule(policy, places, path).is_some()
        || may_lie_in(path, &places.data)
        || rulebook.guards(path)
}

/// Whether changing this file raises a `config` finding by its name.
pub(crate) fn is_config(path: &Path) -> bool {
    !rules::naming(path, |category| category == Category::Config).is_empty()
}

fn rule_of(foreign: Foreign) -> &'static Rule {
    match foreign {
        Foreign::Home => &rules::FOREIGN_HOME,
        Foreign::Share => &rules::FOREIGN_SHARE,
        Foreign::Drive => &rules::FOREIGN_DRIVE,
    }
}

impl Fold<'_> {
    /// Raises the risks of an access, and gives the leave that it needs.
    pub fn file(&mut self, text: &str, access: Access, place: &Place) -> Option<Need> {
        let path = match place {
            Place::Local(local) => return self.local(text, access, local),
            Place::Unseen(path) => path,
            Place::Windows(path, foreign) => {
                match foreign {
                    Some(foreign) => self.raise(rule_of(*foreign), text),
                    None if access.changes() => self.outside(text),
                    None => {}
                }
                path
            }
        };
        self.by_name(path, text, access);
        self.lose_unseen(path, text, access);
        None
    }

    fn local(&mut self, text: &str, access: Access, local: &Local) -> Option<Need> {
        let Local { written, real, .. } = local;
        if local.is_path && self.is_new_settings_file(real, access) {
            self.by_other_rules(written, text, access);
            self.by_other_rules(real, text, access);
        } else if local.is_path {
            self.by_name(written, text, access);
            if real != written {
                self.by_name(real, text, access);
            }
        }
        let zone = self.case.zone(real);
        if local.is_path && zone != Zone::Device && !is_vague(real) {
            match access {
                Access::List => false,
                _ if access.changes() => self.tally.writes.insert(real.clone()),
                _ => self.tally.reads.insert(real.clone()),
            };
        }
        self.by_place(real, zone, text, access);
        // A git that changes its repository touches the folder in which it runs.
        self.has_changed_repository |= access == Access::Touch && text == ".";
        if matches!(access, Access::Move | Access::DeleteTree) {
            self.carried_along(local, access);
        }
        if zone == Zone::Project {
            self.guard_uncopied(local, text, access);
        }
        if access.deletes() && !local.is_disposable {
            self.lose(local, text, access == Access::DeleteTree);
        } else if access == Access::Write && local.existed && zone != Zone::Device {
            self.tally.destroys.insert(real.clone());
        }
        if let Some(conversation) = self.case.terms.conversation
            && access.changes()
            && access != Access::Touch
            && let Some(script) = [real, written]
                .into_iter()
                .find(|path| conversation.runs_from_settings(path))
        {
            self.raise(&rules::TRUSTED_SCRIPT, &script.to_string_lossy());
        }
        match zone {
            Zone::Device if self.case.trace.caller != Caller::FileTool => None,
            _ if access.changes() => Some(Need::Edit(real.clone())),
            Zone::Project | Zone::Plans | Zone::Memory => None,
            _ if access == Access::List && self.case.policy.memory.as_ref() == Some(real) => None,
            _ if is_saved_output(real, self.case.disk.project) => None,
            _ => Some(Need::Read(real.clone())),
        }
    }

    /// A `.env` file that is not there yet holds no secret. The other rules of a path still count.
    fn is_new_settings_file(&self, real: &Path, access: Access) -> bool {
        let (disk, places) = (self.case.disk, &self.case.disk.project.places);
        (matches!(access, Access::Write | Access::Edit) || disk.is_made(real))
            && credential_rule(self.case.policy, places, real)
                .is_some_and(|rule| rule.id == rules::CREDENTIAL_ENV.id)
            && !self.case.policy.sensitive.is_match(real)
            && file_name(real).contains(".env")
            && matches!(disk.zone(real), Zone::Project | Zone::Temp)
            && disk.facts.kind(real).is_none()
            && !disk.is_unseen(real)
            && !is_vague(real)
    }

    fn by_name(&mut self, path: &Path, text: &str, access: Access) {
        let places = &self.case.disk.project.places;
        let sees_content = !matches!(access, Access::List | Access::Touch);
        if sees_content && let Some(rule) = credential_rule(self.case.policy, places, path) {
            self.raise(rule, text);
            if rule.id == rules::CREDENTIAL_PROCESS.id {
                self.raise(&rules::SECRETS_ENVIRONMENT, text);
            }
        }
        self.by_other_rules(path, text, access);
    }

    /// The rules for a path but those for credentials, and the user's own.
    fn by_other_rules(&mut self, path: &Path, text: &str, access: Access) {
        let places = &self.case.disk.project.places;
        let sees_content = !matches!(access, Access::List | Access::Touch);
        if access.changes() {
            for spelling in [path, &under_usual_name(path, places)] {
                for rule in rules::naming(spelling, |category| category != Category::Credential) {
                    self.raise(rule, text);
                }
            }
            self.apply_user_rules(Act::Need(&Need::Edit(path.to_owned())));
        }
        if access == Access::List
            && let Some(objection) = self.case.rulebook.objection_to_listing(path)
        {
            self.object(&objection);
        }
        if sees_content && access != Access::Write && !access.deletes() {
            self.apply_user_rules(Act::Need(&Need::Read(path.to_owned())));
        }
    }

    fn by_place(&mut self, real: &Path, zone: Zone, text: &str, access: Access) {
        let data = &self.case.disk.project.places.data;
        if zone == Zone::Data || access.removes() && may_lie_in(data, real) {
            self.raise(&rules::SELF_DATA, text);
        }
        match zone {
            Zone::Foreign(foreign) => self.raise(rule_of(foreign), text),
            Zone::Outside if access.changes() => self.outside(&real.to_string_lossy()),
            _ => {}
        }
    }

    fn outside(&mut self, path: &str) {
        match self.case.trace.caller {
            Caller::FileTool => self.raise(&rules::OUTSIDE_EDIT, path),
            Caller::Own | Caller::ThirdParty => self.raise(&rules::OUTSIDE_WRITE, path),
        }
    }

    /// A search would show lines of a guarded file.
    pub fn matched(&mut self, file: &Path, real: &Path) {
        self.tally.reads.insert(real.to_owned());
        let project = self.case.disk.project;
        let text = file
            .strip_prefix(&project.root)
            .unwrap_or(file)
            .to_string_lossy();
        if credential_rule(self.case.policy, &project.places, real).is_some() {
            return self.raise(&rules::CREDENTIAL_SEARCH, &text);
        }
        self.by_name(file, &text, Access::Read);
        self.by_name(real, &text, Access::Read);
        self.by_place(real, self.case.disk.zone(real), &text, Access::Read);
    }

    /// Lists such work below `real` as at risk.
    pub fn risk_below(&mut self, real: &Path, work: Work) {
        for file in self.case.disk.work_below(real, work) {
            self.tally.destroys.insert(file.clone());
            self.tally.at_risk.insert(file);
        }
    }

    fn lose(&mut self, local: &Local, text: &str, recursive: bool) {
        let (disk, real) = (self.case.disk, &local.real);
        self.tally.destroys.insert(real.clone());
        let kind = disk.facts.kind(real);
        if kind.is_some() {
            self.risk_below(real, Work::ALL);
        }
        let loses = match (disk.zone(real), kind) {
            (_, Some(Kind::Link)) => false,
            (Zone::Project, None) => is_vague(real) || local.existed,
            (Zone::Project, Some(_)) => {
                git::is_internal(real) && real.extension().is_none_or(|end| end != "lock")
                    || !disk.is_committed(real)
            }
            (Zone::Plans | Zone::Memory, _) => false,
            _ => true,
        };
        // `rm -rf node_modules package-lock.json` deletes no folder but the first.
        let is_plain_file = kind != Some(Kind::Folder) && !is_vague(real) && is_byproduct(real);
        if recursive && !is_plain_file {
            self.raise(&rules::DELETE_TREE, text);
        } else if loses {
            self.raise(&rules::DELETE_FILE, text);
        }
    }

    pub fn emptied(&mut self, text: &str, real: &Path) {
        self.tally.destroys.insert(real.to_owned());
        self.risk_below(real, Work::ALL);
        self.raise(&rules::DELETE_CONTENT, text);
    }

    /// A delete where the disk cannot be seen: only the name can show that it loses nothing.
    fn lose_unseen(&mut self, path: &Path, text: &str, access: Access) {
        let is_temp = path.starts_with("/tmp") && path != Path::new("/tmp");
        let is_built = is_built(path) && !path.ends_with("bin");
        match access {
            _ if !text.contains(UNKNOWN) && (is_temp || is_built) => {}
            Access::DeleteTree => self.raise(&rules::DELETE_TREE, text),
            Access::Delete => self.raise(&rules::DELETE_FILE, text),
            _ => {}
        }
    }

    /// Raises a finding if an instruction file gets an import that it does not have yet.
    pub fn imports(&mut self, written: &Path, real: &Path, names: Option<&[String]>) {
        let disk = self.case.disk;
        let instructs = |path: &Path| {
            let name = fold(&file_name(path));
            matches!(name.as_str(), "claude.md" | "claude.local.md" | "agents.md")
                || path.ancestors().any(|up| up.ends_with(".claude/rules"))
        };
        let is_memory_index =
            real.ends_with("MEMORY.md") && self.case.policy.is_memory_note(real, disk.project);
        if !instructs(written)
            && !instructs(&under_usual_name(real, &disk.project.places))
            && !is_memory_index
        {
            return;
        }
        let Some(names) = names else {
            return self.raise(
                &rules::CONFIG_IMPORT,
                "the new text is not known beforehand",
            );
        };
        let before = imports(&disk.facts.text(real, MAX_INSTRUCTIONS).unwrap_or_default());
        let is_file = |name: &str| {
            let last = name.trim_end_matches('.').rsplit('/').next();
            last.is_some_and(|last| last.contains('.'))
                || name.starts_with(['~', '/', '.'])
                || disk.exists(&real.with_file_name(name))
        };
        if let Some(name) = names
            .iter()
            .find(|name| !before.contains(name) && is_file(name))
        {
            self.raise(&rules::CONFIG_IMPORT, name);
        }
    }
}

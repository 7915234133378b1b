//! Whether a project's agent settings may load. Trust is pinned to a digest of each file, with the
//! scripts that it names, and is looked at again before each prompt and call.

mod describe;
mod news;
mod objection;
mod survey;
#[cfg(test)]
mod tests;
mod wording;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use countersign_guard::{Guard, Policy};
use countersign_paths::Project;
use countersign_protocol::{Card, CardKind, ProjectSetting, ProjectTrust};
use countersign_store::Store;
pub use describe::front_matter_commands;
pub use news::TrustNews;
pub use survey::{Item, text_of};
use survey::{Mask, Memory, Objection, Survey, digest};

/// What `claude` loads besides the user's own settings, from the least to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sources {
    #[default]
    User,
    /// The project's `CLAUDE.md` and rules.
    Memory,
    Project,
}

/// What a child is started with. When this changes, so does the child.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Loading {
    pub sources: Sources,
    digest: String,
}

#[derive(Clone)]
pub struct Trust {
    project: Project,
    /// Those that `claude` reads at its start, and those with settings that a call has been in.
    surveys: BTreeMap<PathBuf, Arc<Survey>>,
    first: BTreeSet<PathBuf>,
    /// Each item's key with its digest.
    trusted: BTreeMap<String, String>,
    /// What the store held when it was last asked.
    record: Option<String>,
    /// Digests, for this conversation only.
    declined: BTreeSet<String>,
    running: Sources,
    /// The instructions that the running child has, each file with its text.
    told: BTreeMap<PathBuf, String>,
}

/// The policy of a project outside a conversation. What its settings widen counts if the user has
/// trusted them as they are now.
pub fn project_policy(project: &Project, guard: &Guard, store: Option<&Store>) -> Policy {
    let untrusted = Policy::of_project(project, Vec::new());
    if store.is_none_or(|store| !matches!(store.trusted(project), Ok(Some(_)))) {
        return untrusted;
    }
    let mut trust = Trust::new(project.clone());
    trust.look(&[], guard, &untrusted, store, &str::to_owned);
    Policy::of_project(project, trust.trusted_settings())
}

impl Trust {
    pub fn new(project: Project) -> Self {
        let above_home = |folder: &&Path| project.places.home.starts_with(folder);
        let first = project
            .root
            .ancestors()
            .chain(project.main_tree())
            .filter(|folder| !above_home(folder));
        let first = first.map(Path::to_owned).collect();
        let (surveys, trusted, record, declined, running, told) = Default::default();
        Self {
            project,
            surveys,
            first,
            trusted,
            record,
            declined,
            running,
            told,
        }
    }

    /// Looks again at what has changed, and at the folders that `places` lie in.
    pub fn look(
        &mut self,
        places: &[&Path],
        guard: &Guard,
        policy: &Policy,
        store: Option<&Store>,
        mask: Mask<'_>,
    ) {
        let project = self.project.clone();
        self.survey(places, mask, &|path| {
            objection::to_reading(path, &project, guard, policy)
        });
        if self.items().next().is_some()
            && let Some(Ok(Some(record))) = store.map(|store| store.trusted(&project))
        {
            self.recall(&record);
        }
    }

    fn survey(&mut self, places: &[&Path], mask: Mask<'_>, objection: Objection<'_>) {
        let below = |folder: &&Path| !self.project.root.starts_with(folder);
        let near = places
            .iter()
            .flat_map(|place| place.ancestors().take_while(below));
        let near = near.filter(|folder| Survey::is_needed(folder) && self.project.contains(folder));
        let folders = near
            .map(Path::to_owned)
            .chain(self.first.iter().chain(self.surveys.keys()).cloned());
        for folder in folders.collect::<BTreeSet<_>>() {
            if !self.surveys.get(&folder).is_some_and(|it| it.is_current()) {
                let survey = Survey::of(&folder, &self.project, objection).masked(mask);
                self.surveys.insert(folder, Arc::new(survey));
            }
        }
        self.surveys
            .retain(|folder, survey| !survey.is_empty() || self.first.contains(folder));
    }

    /// Follows the store: another conversation may have given or withdrawn trust meanwhile.
    fn recall(&mut self, record: &str) {
        if self.record.as_deref() != Some(record) {
            self.trusted = serde_json::from_str(record).unwrap_or_default();
            self.record = Some(record.to_owned());
        }
    }

    /// What to ask about. In mid-turn that is only what the running child could load.
    pub fn question(&self, mid_turn: bool) -> Option<Vec<Item>> {
        let untrusted = self.untrusted();
        let is_new = |item: &&Item| {
            !self.declined.contains(&item.digest) && (!mid_turn || self.loads(item.added))
        };
        (untrusted.iter().any(is_new) && !self.overflowed())
            .then(|| untrusted.into_iter().cloned().collect())
    }

    pub fn card(&self, items: &[Item]) -> Card {
        let changed = items
            .iter()
            .any(|item| self.trusted.contains_key(&item.key));
        let reason = match changed {
            true => "This project's agent settings have changed since you trusted them.",
            false => {
                "This project has agent settings of its own. They load only if you trust them."
            }
        };
        let settings: Vec<_> = items
            .iter()
            .flat_map(|item| item.settings.clone())
            .collect();
        let input = serde_json::json!({ "project": self.project.root });
        Card {
            kind: CardKind::Trust { settings },
            tool: "Project settings".into(),
            input,
            reason: reason.into(),
            ..Card::default()
        }
    }

    /// Trusts the items as they were shown, and gives the record to store.
    pub fn accept(&mut self, items: &[Item]) -> String {
        self.trusted.extend(
            items
                .iter()
                .map(|item| (item.key.clone(), item.digest.clone())),
        );
        serde_json::to_string(&self.trusted).unwrap_or_default()
    }

    pub fn decline(&mut self, items: &[Item]) {
        self.declined
            .extend(items.iter().map(|item| item.digest.clone()));
    }

    /// Trusts nothing any more, and gives the record to store. This conversation does not ask again.
    pub fn withdraw(&mut self) -> String {
        self.trusted.clear();
        self.declined = self.items().map(|item| item.digest.clone()).collect();
        self.accept(&[])
    }

    /// Has the next start ask about what was declined.
    pub fn reconsider(&mut self) {
        self.declined.clear();
    }

    /// `None` if the project has nothing that needs trust.
    pub fn standing(&self) -> Option<ProjectTrust> {
        match self.loading().sources {
            Sources::Project => Some(ProjectTrust::Trusted),
            _ if self.overflowed() || self.items().next().is_some() => {
                Some(ProjectTrust::Untrusted)
            }
            _ => None,
        }
    }

    /// All that the project's agent settings would run, read or change.
    pub fn settings(&self) -> Vec<ProjectSetting> {
        self.items()
            .flat_map(|item| item.settings.clone())
            .collect()
    }

    /// The text of each file of settings as it was trusted, or none unless all of them are.
    pub fn trusted_settings(&self) -> Vec<String> {
        match self.loading().sources {
            Sources::Project => self.items().filter_map(|item| item.json.clone()).collect(),
            Sources::Memory | Sources::User => Vec::new(),
        }
    }

    pub fn overflowed(&self) -> bool {
        self.surveys.values().any(|survey| survey.overflowed)
    }

    /// What may load now. With nothing to trust, the project's settings stay off, so that none that
    /// appear later can load unseen.
    pub fn loading(&self) -> Loading {
        let untrusted = self.untrusted();
        if self.overflowed() || untrusted.iter().any(|item| item.added) {
            Loading::default()
        } else if untrusted.is_empty() && self.items().next().is_some() {
            let items = self.at_start().flat_map(|survey| &survey.items);
            Loading {
                sources: Sources::Project,
                digest: digest(items.map(|item| &item.digest)),
            }
        } else {
            Loading {
                sources: Sources::Memory,
                digest: String::new(),
            }
        }
    }

    /// Whether the running child loads something that the user has not trusted.
    pub fn is_breached(&self) -> bool {
        self.running == Sources::Project && self.overflowed()
            || self.untrusted().iter().any(|item| self.loads(item.added))
    }

    /// Whether the running child loads something by itself. `added` if `--add-dir` would.
    fn loads(&self, added: bool) -> bool {
        self.running == Sources::Project || self.running == Sources::Memory && added
    }

    pub fn started(&mut self, sources: Sources) {
        self.running = sources;
        self.told.clear();
    }

    /// Harmless instructions that the running child does not load by itself, and has not been given yet.
    pub fn untold(&mut self) -> Option<String> {
        // As in `claude`, `AGENTS.md` stands in for a project without a `CLAUDE.md`.
        let is_own = |memory: &Memory| memory.origin.contains("CLAUDE.");
        let has_own = self.at_start().any(|it| it.memory.iter().any(is_own));
        let memory = self.surveys.values().flat_map(|survey| &survey.memory);
        let memory = memory.filter(|memory| !(has_own && memory.origin.ends_with("AGENTS.md")));
        let mut quoted = Vec::new();
        for memory in Vec::from_iter(memory.filter(|it| it.is_withheld || !self.loads(it.added))) {
            let heading = match self.told.get(&memory.path) {
                Some(known) if *known == memory.text => continue,
                Some(_) => "Changed project instructions, in place of the earlier ones, in",
                None => "Project instructions in",
            };
            self.told.insert(memory.path.clone(), memory.text.clone());
            quoted.push(format!(
                "{heading} {}:\n\n{}",
                memory.path.display(),
                memory.text
            ));
        }
        (!quoted.is_empty()).then(|| quoted.join("\n\n"))
    }

    /// The instructions that hold secrets. `claude` would load them as they are.
    pub fn withheld(&self) -> impl Iterator<Item = &Memory> {
        let memory = self.surveys.values().flat_map(|survey| &survey.memory);
        memory.filter(|memory| memory.is_withheld)
    }

    /// The model has lost its earlier messages, and with them the instructions of folders further down.
    pub fn forget_nested(&mut self) {
        let nested = self
            .surveys
            .iter()
            .filter(|(folder, _)| !self.first.contains(*folder));
        for memory in nested.flat_map(|(_, survey)| &survey.memory) {
            self.told.remove(&memory.path);
        }
    }

    /// Whether the running child's settings would run this file.
    pub fn runs(&self, path: &Path) -> bool {
        self.running == Sources::Project
            && self
                .surveys
                .values()
                .any(|survey| survey.scripts.contains(path))
    }

    /// The folders whose skills the running child has.
    pub fn loaded_folders(&self) -> Vec<PathBuf> {
        self.surveys
            .keys()
            .filter(|_| self.running == Sources::Project)
            .cloned()
            .collect()
    }

    fn at_start(&self) -> impl Iterator<Item = &Arc<Survey>> {
        (self.first.iter()).filter_map(|folder| self.surveys.get(folder))
    }

    fn untrusted(&self) -> Vec<&Item> {
        let trusted: BTreeSet<&String> = self.trusted.values().collect();
        self.items()
            .filter(|item| !trusted.contains(&item.digest))
            .collect()
    }

    fn items(&self) -> impl Iterator<Item = &Item> {
        self.surveys.values().flat_map(|survey| &survey.items)
    }
}

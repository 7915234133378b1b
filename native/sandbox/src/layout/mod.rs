//! From a command's terms to its plan.

mod credentials;
mod git;
mod plan;
#[cfg(test)]
pub mod scene;
pub mod settings;
mod survey;
#[cfg(all(test, unix))]
mod tests;
mod toolchains;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use countersign_paths::{
    canonical,
    git::{DOT_GIT, controls},
};
use countersign_secrets::Secrets;
pub use credentials::open_exactly;
use credentials::{Candidate, Credentials, History, Shown};
pub use plan::{Access, Closure, Plan, StandIn, is_public_registry};
use survey::{Depth, Found, Survey};
pub use toolchains::{Toolchains, is_program};

use crate::{
    GitUse, Overseer, Sensitivity, Setup, Standing, Terms, Unavailable, Withheld,
    git::identity::Identity, layers::Layers, locked, ticket,
};

const TEMP_DEPTH: Depth = Depth::Levels(3);
const TOOLCHAIN_DEPTH: Depth = Depth::Levels(1);
const MOST_FOLDERS: usize = 3;
const SYSTEM_SETTINGS: &str = "/etc";

pub struct Layout {
    pub setup: Setup,
    pub toolchains: Toolchains,
    pub credentials: Credentials,
    /// The folder of each place's private layer.
    layers: BTreeMap<PathBuf, PathBuf>,
    overseer: Arc<dyn Overseer>,
    identity: Mutex<Arc<Identity>>,
    temps: Vec<PathBuf>,
    survey: Mutex<Survey>,
}

/// A layer, with the real cache that lies under it.
pub struct Cache<'a> {
    pub layer: &'a Path,
    pub real: Option<PathBuf>,
}

impl Layout {
    pub fn new(
        setup: &Setup,
        layers: &Layers,
        overseer: Arc<dyn Overseer>,
    ) -> Result<Self, Unavailable> {
        let names = Arc::clone(&overseer);
        let is_credential =
            move |path: &Path| names.sensitivity(path) == Some(Sensitivity::Credential);
        let own = || Secrets::new(&setup.project, &setup.environment, is_credential).into();
        let secrets = overseer.secrets().unwrap_or_else(own);
        let toolchains =
            Toolchains::of(&setup.project, &setup.environment, &secrets).map_err(|error| {
                let cause = format!("The table of toolchains is damaged: {error}.");
                Unavailable::new(cause, "Install Countersign again.")
            })?;
        let places = &setup.project.places;
        let claudes = setup.environment.get("CLAUDE_CODE_TMPDIR").map(Path::new);
        let temps = [Path::new("/tmp"), Path::new("/var/tmp"), &places.temp];
        let temps = (temps.into_iter().chain(claudes))
            .flat_map(fs::canonicalize)
            .filter(|temp| *temp != places.home && temp.parent().is_some());
        // A cache that the user does not have needs no layer of its own inside a private folder.
        let needs_layer = |cache: &&PathBuf| {
            cache.exists()
                || !toolchains
                    .private
                    .iter()
                    .any(|folder| cache.starts_with(folder))
        };
        let layered = toolchains
            .cache
            .iter()
            .filter(needs_layer)
            .chain(&toolchains.private);
        Ok(Self {
            setup: setup.clone(),
            layers: layered
                .map(|place| (place.clone(), layers.over(place)))
                .collect(),
            identity: Mutex::new(Arc::new(Identity::of(setup, &*overseer))),
            credentials: Credentials::new(&setup.project, secrets),
            overseer: Arc::clone(&overseer),
            temps: BTreeSet::from_iter(temps).into_iter().collect(),
            survey: Mutex::new(Survey::new(overseer, toolchains.dependencies.clone())),
            toolchains,
        })
    }

    pub fn caches(&self) -> impl Iterator<Item = Cache<'_>> {
        self.layers.iter().map(|(place, layer)| {
            let real = fs::canonicalize(place).ok();
            let real = real.filter(|real| real.is_dir() && self.toolchains.cache.contains(place));
            Cache { layer, real }
        })
    }

    /// Takes the first survey, which is the only slow one.
    pub fn warm_up(&self) {
        drop(self.plan(
            &Terms::default(),
            &Standing::default(),
            &self.setup.project.root,
        ));
    }

    pub fn withheld(&self, standing: &Standing) -> Vec<Withheld> {
        let plan = self.plan(&Terms::default(), standing, &self.setup.project.root);
        let stand_ins = plan.into_iter().flat_map(|plan| plan.stand_ins);
        let withheld = stand_ins
            .filter(|it| !it.keys.is_empty())
            .map(|it| Withheld {
                file: it.real,
                keys: it.keys.into_iter().collect(),
                is_for_registries: it.registries.is_some(),
            });
        withheld.collect()
    }

    pub fn plan(&self, terms: &Terms, standing: &Standing, cwd: &Path) -> Result<Plan, String> {
        if standing.has_new_names {
            locked(&self.survey).forget();
        }
        let project = &self.setup.project;
        if fs::canonicalize(&project.root).ok().as_ref() != Some(&project.root) {
            return Err(format!("{} has been moved", project.root.display()));
        }
        let entered = terms.named.iter().rev().filter(|place| place.is_dir());
        let mut plan = Plan {
            cwd: cwd.to_owned(),
            folders: entered
                .take(MOST_FOLDERS)
                .cloned()
                .chain([cwd.to_owned()])
                .collect(),
            home: project.places.home.clone(),
            lingers: terms.git != GitUse::Writes
                && terms.reads.is_empty()
                && terms.writes.is_empty(),
            given: terms.writes.clone(),
            holds_edits: terms.holds_edits,
            git: terms.git,
            ..Plan::default()
        };
        let identity = self.identity();
        self.show_machine(&mut plan);
        let whole = self.show_project(&mut plan, terms, &standing.extra_roots);
        let named = self.show_named(&mut plan, standing.readable.iter().chain(&terms.reads));
        self.show_toolchains(&mut plan, &identity, &named);
        if plan.shows(&project.places.data) {
            plan.view
                .insert(project.places.data.clone(), Access::Hidden);
        }
        plan.narrow(standing, &self.setup.launcher);
        plan.drop_what_has_no_room();

        let mut found = self.survey_shallow(&plan);
        let skipped = [project.places.data.clone()];
        for root in outermost(whole.iter().chain(&named)) {
            let mut survey = locked(&self.survey);
            // A folder of credentials that is named itself is open as a whole.
            let is_named = named.iter().any(|one| one == root);
            if !is_named || survey.of_all_in(root) != Some(Sensitivity::Credential) {
                found.extend(survey.of(root, Depth::Whole, &skipped));
            }
        }
        self.close(&mut plan, terms, &named, found);
        identity.show(&mut plan, &self.setup);
        Ok(plan)
    }

    fn show_machine(&self, plan: &mut Plan) {
        for place in &self.toolchains.system {
            if let Ok(target) = fs::read_link(place) {
                plan.view.insert(place.clone(), Access::Link(target));
            } else if place.exists() {
                plan.view.insert(place.clone(), Access::Read(place.clone()));
            }
        }
        for temp in &self.temps {
            plan.view.insert(temp.clone(), Access::Write);
        }
        let places = &self.setup.project.places;
        plan.view.insert(places.home.clone(), Access::Hidden);
        if plan.shows(&places.claude) && places.claude.is_dir() {
            plan.view.insert(places.claude.clone(), Access::Hidden);
        }
        // Where /home is a link, programs spell the home as the variable does.
        let spelled = self.setup.environment.get("HOME").map(Path::new);
        if let Some(spelled) = spelled.filter(|spelled| !plan.shows(spelled))
            && spelled != places.home
        {
            plan.view
                .insert(spelled.to_owned(), Access::Link(places.home.clone()));
        }
    }

    /// Gives the folders that must be surveyed as a whole.
    fn show_project(
        &self,
        plan: &mut Plan,
        terms: &Terms,
        extra_roots: &[PathBuf],
    ) -> Vec<PathBuf> {
        let project = &self.setup.project;
        let extra = extra_roots.iter().flat_map(fs::canonicalize);
        plan.trees = vec![project.root.clone()];
        plan.trees.extend(project.worktrees());
        plan.trees.extend(extra.filter(|root| {
            !project.places.home.starts_with(root) && !root.starts_with(&project.places.data)
        }));
        let access = |place: &Path, writes: bool| {
            if writes {
                Access::Write
            } else {
                Access::Read(place.to_owned())
            }
        };
        // A build reads the rest of its monorepo, and git would take it for deleted.
        let top = project.top();
        if let Some(top) = top {
            plan.view.insert(top.to_owned(), access(top, false));
            // A switch of branches changes all of it.
            if terms.git == GitUse::Writes && top != project.root {
                plan.trees.push(top.to_owned());
            }
        }
        // Undo covers only the root, so a script does not get to change the other trees in passing.
        let is_written = |tree: &&PathBuf| {
            // A place in the root opens no extra root that lies around it.
            let places = terms.named.iter().chain([&plan.cwd]);
            let mut elsewhere = places.filter(|place| !place.starts_with(&project.root));
            **tree == project.root
                || terms.git == GitUse::Writes
                || elsewhere.any(|place| place.starts_with(tree))
        };
        let written = plan.trees.iter().filter(|_| terms.writes_project);
        let written = outermost(written.filter(is_written));
        for tree in outermost(&plan.trees) {
            plan.view.insert(tree.to_owned(), access(tree, false));
        }
        for tree in written {
            plan.view.insert(tree.to_owned(), Access::Write);
        }
        let pointer = top.map(|top| top.join(DOT_GIT));
        if let Some(pointer) = pointer.filter(|file| file.is_file() && !plan.shows(file)) {
            plan.view.insert(pointer.clone(), access(&pointer, false));
        }
        if let Some(repository) = project.repository().map(|found| found.common) {
            if !plan.trees.iter().any(|tree| repository.starts_with(tree)) {
                let writes = terms.git == GitUse::Writes;
                plan.view
                    .insert(repository.clone(), access(&repository, writes));
            }
            self.close_repository(plan, terms, repository);
        }
        plan.trees
            .iter()
            .cloned()
            .chain(top.map(Path::to_owned))
            .collect()
    }

    /// Shows what the user has opened, and gives its real paths.
    fn show_named<'a>(
        &self,
        plan: &mut Plan,
        places: impl Iterator<Item = &'a PathBuf>,
    ) -> Vec<PathBuf> {
        let mut named = Vec::new();
        for place in places {
            let Ok(real) = fs::canonicalize(place) else {
                continue;
            };
            // A command may have put a link where the user once opened a file.
            let is_planted = real != *place
                && place.ancestors().any(|part| {
                    part.is_symlink()
                        && part
                            .parent()
                            .is_some_and(|folder| self.may_change(plan, folder))
                });
            if is_planted || real.starts_with(&self.setup.project.places.data) {
                continue;
            }
            for spelling in [&real, place] {
                if !plan.shows(spelling) && spelling.parent().is_some() {
                    plan.view
                        .insert(spelling.clone(), Access::Read(real.clone()));
                }
            }
            named.push(real);
        }
        named
    }

    /// Whether any confined command can write in `folder`.
    fn may_change(&self, plan: &Plan, folder: &Path) -> bool {
        plan.is_writable(folder) || plan.trees.iter().any(|tree| folder.starts_with(tree))
    }

    fn show_toolchains(&self, plan: &mut Plan, identity: &Identity, named: &[PathBuf]) {
        for (place, layer) in &self.layers {
            if !plan.trees.iter().any(|tree| place.starts_with(tree)) {
                plan.view
                    .insert(place.clone(), Access::Layer(layer.clone()));
                if !self.toolchains.cache.contains(place) {
                    plan.private.insert(place.clone());
                }
            }
        }
        let read = self.toolchains.read.iter().chain(&identity.files);
        for place in read.chain([&self.setup.launcher]) {
            let Ok(real) = fs::canonicalize(place) else {
                continue;
            };
            for spelling in [place, &real] {
                let access = match plan.place_of(spelling) {
                    Some((_, Access::Read(_) | Access::Link(_))) => continue,
                    Some((_, Access::Write)) => {
                        plan.close(spelling.clone(), Closure::ReadOnly);
                        continue;
                    }
                    None | Some((_, Access::Hidden)) if *spelling != real => {
                        Access::Link(real.clone())
                    }
                    _ => Access::Read(real.clone()),
                };
                plan.view.insert(spelling.clone(), access);
            }
        }
        for (place, text) in &self.toolchains.files {
            plan.view.insert(place.clone(), Access::Text(text.clone()));
        }
        let Toolchains {
            settings,
            proxy_keys,
            ..
        } = &self.toolchains;
        for place in settings {
            let Some(real) = fs::canonicalize(place)
                .ok()
                .filter(|_| !plan.is_writable(place))
            else {
                continue;
            };
            let copy =
                |text: String| settings::copy(&self.credentials.secrets, place, &text, proxy_keys);
            let access = match settings::read(&real).and_then(copy) {
                _ if named.contains(&real) => Access::Read(real),
                Some(copy) if copy.keys.is_empty() => Access::Text(copy.text),
                Some(copy) => Access::StandIn(plan.add(StandIn { real, ..copy })),
                None => continue,
            };
            plan.view.insert(place.clone(), access);
        }
    }

    /// The credentials outside the project. There, a settings file is read-only or nobody's.
    fn survey_shallow(&self, plan: &Plan) -> Vec<Found> {
        let mut survey = locked(&self.survey);
        // Certificates have the names of keys, and what anyone on the machine may read is no secret.
        let mut found = survey.of(Path::new(SYSTEM_SETTINGS), Depth::Whole, &[]);
        found.retain(|found| is_private(&found.path));
        let places: Vec<_> = plan.view.keys().cloned().collect();
        for temp in &self.temps {
            found.extend(survey.of(temp, TEMP_DEPTH, &places));
        }
        for root in self.toolchains.read.iter().flat_map(fs::canonicalize) {
            found.extend(survey.of(&root, TOOLCHAIN_DEPTH, &[]));
        }
        found.retain(|found| found.sensitivity == Sensitivity::Credential);
        found
    }

    fn close(&self, plan: &mut Plan, terms: &Terms, named: &[PathBuf], mut found: Vec<Found>) {
        plan.config.extend(terms.writes.iter().cloned());
        let trees = plan.trees.iter().map(PathBuf::as_path);
        let mut private = self
            .credentials
            .private_files(trees.chain(self.setup.project.top()));
        let is_credential = |found: &&Found| found.sensitivity == Sensitivity::Credential;
        for found in found.iter().filter(is_credential) {
            private.remove(&found.path);
        }
        found.extend(private.iter().map(|path| Found {
            path: path.clone(),
            sensitivity: Sensitivity::Credential,
        }));
        let mut of_project = Vec::new();
        while let Some(Found { path, sensitivity }) = found.pop() {
            let in_tree = plan.trees.iter().any(|tree| path.starts_with(tree));
            if sensitivity == Sensitivity::Config && in_tree {
                plan.config.insert(path.clone());
            }
            let real = canonical(&path).unwrap_or_else(|_| path.clone());
            let names = |paths: &[PathBuf]| paths.contains(&path) || paths.contains(&real);
            let holds = |paths: &[PathBuf]| paths.iter().any(|one| one.starts_with(&path));
            let closure = match sensitivity {
                _ if path.ends_with(DOT_GIT) && path.is_dir() && !path.is_symlink() => {
                    self.close_repository(plan, terms, path);
                    continue;
                }
                _ if names(&terms.writes) => continue,
                _ if holds(&terms.writes) => {
                    found.extend(entries(&path, sensitivity));
                    continue;
                }
                Sensitivity::Config => Closure::ReadOnly,
                _ if names(named) => Closure::ReadOnly,
                _ if holds(named) => {
                    found.extend(entries(&path, sensitivity));
                    Closure::ReadOnly
                }
                _ if real.is_file() && self.is_in_repository(plan, &real) => {
                    of_project.push((path, real));
                    continue;
                }
                Sensitivity::Credential => Closure::Covered,
            };
            // What a link leads to is closed too, unless that would let a command close the system.
            let follows = real.is_file() && self.may_change(plan, &real);
            for path in [path].into_iter().chain(follows.then_some(real)) {
                if closure == Closure::Covered || plan.is_writable(&path) {
                    plan.close(path, closure);
                }
            }
        }
        self.stand_in(plan, terms.git, &of_project, &private);
    }

    fn is_in_repository(&self, plan: &Plan, path: &Path) -> bool {
        let trees = plan.trees.iter().map(PathBuf::as_path);
        let mut trees = trees.chain(self.setup.project.top());
        trees.any(|tree| path.starts_with(tree))
    }

    /// `files` are names with their real paths. Those in `private` are no credentials by their names.
    fn stand_in(
        &self,
        plan: &mut Plan,
        git: GitUse,
        files: &[(PathBuf, PathBuf)],
        private: &BTreeSet<PathBuf>,
    ) {
        let histories = self
            .credentials
            .histories(files.iter().map(|(_, real)| real.as_path()));
        let is_denied = |path: &Path| !private.contains(path) && self.overseer.denies(path);
        for (name, real) in files {
            if name != real && plan.is_writable(name) {
                plan.close(name.clone(), Closure::ReadOnly);
            }
            let file = Candidate {
                name,
                real,
                history: (histories.get(real).cloned()).unwrap_or(History::Untracked(Vec::new())),
                is_private: private.contains(name),
                is_denied: is_denied(name) || name != real && is_denied(real),
            };
            let closure = match self.credentials.shown(&file, git) {
                Shown::Itself => continue,
                Shown::ReadOnly if !plan.is_writable(real) => continue,
                Shown::ReadOnly => Closure::ReadOnly,
                Shown::StandIn(stand_in) => Closure::StandIn(plan.add(stand_in)),
                Shown::Closed => Closure::Covered,
            };
            plan.close(real.clone(), closure);
        }
    }

    fn close_repository(&self, plan: &mut Plan, terms: &Terms, repository: PathBuf) {
        if !plan.is_writable(&repository) {
            return;
        }
        if terms.git != GitUse::Writes {
            return plan.close(repository, Closure::ReadOnly);
        }
        for control in controls(&repository) {
            if fs::symlink_metadata(&control).is_ok() {
                plan.close(control, Closure::ReadOnly);
            } else {
                plan.absent.push(control);
            }
        }
    }

    /// The user's git settings, read again if they have changed.
    fn identity(&self) -> Arc<Identity> {
        let mut known = locked(&self.identity);
        if known.is_stale() {
            *known = Arc::new(Identity::of(&self.setup, &*self.overseer));
        }
        Arc::clone(&known)
    }

    /// The settings files that a command's trees have gained since its plan was made.
    pub fn new_settings(&self, plan: &Plan) -> Vec<PathBuf> {
        let mut survey = locked(&self.survey);
        let written = outermost(plan.trees.iter().filter(|tree| plan.is_writable(tree)));
        let found = written
            .into_iter()
            .flat_map(|tree| survey.of(tree, Depth::Whole, &[]));
        let is_new = |found: &Found| {
            found.sensitivity == Sensitivity::Config
                && !plan
                    .config
                    .iter()
                    .any(|known| known.starts_with(&found.path))
        };
        let settings = |Found { path, .. }| {
            if path.ends_with(DOT_GIT) {
                git::planted(&self.setup.project, path)
            } else {
                vec![path]
            }
        };
        found.filter(is_new).flat_map(settings).collect()
    }
}

/// After a command: sets aside the controls that it has put into a repository. They are not removed,
/// in case the user has made one meanwhile.
pub fn disarm(plan: &Plan) {
    for control in &plan.absent {
        let folder = control.parent().filter(|folder| folder.is_symlink());
        let planted = folder.unwrap_or(control);
        let aside = format!("refused-{}", ticket::random().unwrap_or_default());
        drop(fs::rename(planted, planted.with_added_extension(aside)));
    }
}

/// What a closed folder holds, for closing all but one thing in it.
fn entries(folder: &Path, sensitivity: Sensitivity) -> impl Iterator<Item = Found> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(move |entry| Found {
        path: entry.path(),
        sensitivity,
    })
}

/// The folders that are in none of the others.
fn outermost<'a>(folders: impl IntoIterator<Item = &'a PathBuf>) -> Vec<&'a Path> {
    let mut sorted: Vec<_> = folders.into_iter().map(PathBuf::as_path).collect();
    sorted.sort();
    sorted.dedup_by(|later, earlier| later.starts_with(earlier));
    sorted
}

fn is_private(path: &Path) -> bool {
    let Ok(found) = fs::symlink_metadata(path) else {
        return false;
    };
    #[cfg(unix)]
    if found.is_file() && std::os::unix::fs::MetadataExt::mode(&found) & 0o004 != 0 {
        return false;
    }
    !found.is_symlink()
}

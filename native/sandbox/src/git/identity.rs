//! The user's own git settings inside: all but their sign-ins, with the files that they name.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use countersign_paths::{
    Project,
    git::{is_internal, top},
};
use countersign_secrets::{Secrets, is_secret_name};

use super::{
    config::{self, Setting, Sourced},
    signer,
};
use crate::{
    GitUse, Overseer, Sensitivity, Setup,
    layout::{Access, Plan, settings},
};

/// In the home, where git finds it.
const CONFIG: &str = ".gitconfig";
const ATTRIBUTES: &str = ".gitattributes-of-sandbox";
const IGNORE: &str = ".gitignore-of-sandbox";
/// Sign-ins, what is of no use without one, and what the sandbox sets itself.
const LEFT_OUT: &str = "credential.* credential.*.* sendemail.* sendemail.*.* imap.* core.askpass \
    http.extraheader http.*.extraheader http.cookiefile http.*.cookiefile http.proxy http.*.proxy \
    http.sslcert http.*.sslcert http.sslkey http.*.sslkey core.fsmonitor core.excludesfile";
/// Git's own sections. In any other, a setting whose words suggest a secret is left out.
const OF_GIT: &str =
    "user author committer core commit tag gpg merge diff filter hook lfs url http";
/// Their values are files that git must find.
const FILES: &str = "core.hookspath core.attributesfile commit.template init.templatedir \
    blame.ignorerevsfile mailmap.file diff.orderfile gpg.ssh.allowedsignersfile gpg.ssh.revocationfile \
    http.sslcainfo http.*.sslcainfo";
/// Their values are commands that git runs.
const COMMANDS: &str = "filter.*.clean filter.*.smudge filter.*.process diff.external diff.*.command \
    diff.*.textconv merge.*.driver hook.*.command";
const SIGNS: &str = "commit.gpgsign tag.gpgsign tag.forcesignannotated";

pub struct Identity {
    /// The files that it was read from, as they were.
    sources: Vec<(PathBuf, Option<SystemTime>)>,
    global: Vec<Setting>,
    /// What the repository's configuration includes from the home.
    included: BTreeMap<PathBuf, String>,
    /// The text of the global ignore file.
    ignored: String,
    /// And of the global attributes.
    attributes: String,
    /// They are shown, and cannot be changed.
    pub files: BTreeSet<PathBuf>,
    lfs_storage: Option<PathBuf>,
    signs_by_command: bool,
}

fn changed(file: &Path) -> Option<SystemTime> {
    fs::metadata(file).and_then(|found| found.modified()).ok()
}

fn is_kept(setting: &Setting, secrets: &Secrets) -> bool {
    let (section, _, key) = setting.parts();
    let text = setting.to_string();
    let has_login = ["http://", "https://"].iter().any(|scheme| {
        let mut addresses = text.split(scheme).skip(1);
        addresses.any(|rest| {
            rest.split(['/', ' '])
                .next()
                .is_some_and(|it| it.contains('@'))
        })
    });
    !section.starts_with("include")
        && !setting.is_among(LEFT_OUT)
        && !has_login
        && (OF_GIT.split(' ').any(|known| known == section)
            || !is_secret_name(key) && !secrets.is_spelled_in(&setting.value))
}

/// The files outside of the project that a setting names.
fn named_files(project: &Project, setting: &Setting) -> Vec<PathBuf> {
    let is_command = setting.is_among(COMMANDS);
    let words = match setting.is_among(FILES) {
        true => vec![setting.value.clone()],
        false if is_command => shlex::split(&setting.value).unwrap_or_default(),
        false => Vec::new(),
    };
    let words = words
        .iter()
        .map(|word| word.replace("${HOME}", "~").replace("$HOME", "~"));
    words
        .filter(|word| word.starts_with(['/', '~']))
        .map(|word| project.places.resolve(&word, &project.root))
        .filter(|file| file.is_file() || !is_command && !project.places.home.starts_with(file))
        .collect()
}

impl Identity {
    pub fn of(setup: &Setup, overseer: &dyn Overseer) -> Self {
        let project = &setup.project;
        let folder = |name, usual| {
            let named = setup.environment.get(name).map_or(usual, String::as_str);
            project.places.resolve(named, &project.root)
        };
        let all = config::in_force(project).unwrap_or_default();
        let path_of = |name| {
            let value = &config::last(&all, name)?.setting.value;
            Some(
                project
                    .places
                    .resolve(value, project.top().unwrap_or(&project.root)),
            )
        };
        let own = folder("XDG_CONFIG_HOME", "~/.config").join("git");
        let ignore_file = path_of("core.excludesfile").unwrap_or(own.join("ignore"));
        let attributes_file = path_of("core.attributesfile").unwrap_or(own.join("attributes"));
        let secrets = Secrets::of_environment(&setup.environment);
        let is_kept = |setting: &Setting| is_kept(setting, &secrets);
        let hooks = path_of("core.hookspath").or(project.repository().map(|it| it.hooks_folder()));

        let (mut files, mut included) = (BTreeSet::new(), BTreeMap::<_, String>::new());
        for Sourced {
            setting,
            is_global,
            file,
        } in &all
        {
            let is_in_tree = project.contains(file) && !is_internal(file);
            if is_in_tree {
                files.insert(file.clone());
            } else {
                files.extend(named_files(project, setting));
            }
            if !is_global
                && !is_in_tree
                && !is_internal(file)
                && file.starts_with(&project.places.home)
            {
                let kept = is_kept(setting).then(|| setting.written());
                included.entry(file.clone()).or_default().extend(kept);
            }
        }
        // Git skips a hook that is a link to nothing. In the project's own folders a command could plant one.
        let closed = hooks
            .iter()
            .filter(|hooks| is_internal(hooks) || !project.contains(hooks));
        let entries = closed.flat_map(fs::read_dir).flatten().flatten();
        let links = entries
            .map(|entry| entry.path())
            .filter(|hook| hook.is_symlink());
        files.extend(
            links
                .flat_map(fs::canonicalize)
                .filter(|real| real.is_file() && !project.contains(real)),
        );
        files.retain(|file| {
            overseer.sensitivity(file) != Some(Sensitivity::Credential)
                || file.ends_with("allowed_signers")
        });

        let mut sources: BTreeSet<_> = all.iter().map(|found| found.file.clone()).collect();
        sources.extend([
            folder("GIT_CONFIG_GLOBAL", "~/.gitconfig"),
            own.join("config"),
            ignore_file.clone(),
            attributes_file.clone(),
        ]);
        sources.extend(hooks);
        let global = all.iter().filter(|found| found.is_global);
        Self {
            sources: (sources.into_iter())
                .map(|file| (file.clone(), changed(&file)))
                .collect(),
            global: (global.map(|found| found.setting.clone()))
                .filter(is_kept)
                .collect(),
            included,
            ignored: settings::read(&ignore_file).unwrap_or_default(),
            attributes: settings::read(&attributes_file).unwrap_or_default(),
            files,
            lfs_storage: config::last(&all, "filter.lfs.clean filter.lfs.process")
                .map(|_| folder("XDG_CACHE_HOME", "~/.cache").join("lfs-of-sandbox")),
            signs_by_command: config::last(&all, signer::KEY_COMMAND).is_some(),
        }
    }

    pub fn is_stale(&self) -> bool {
        (self.sources.iter()).any(|(file, then)| changed(file) != *then)
    }

    /// Gives git its settings. It ignores what is withheld: it would refuse to add anything beside that.
    pub fn show(&self, plan: &mut Plan, setup: &Setup) {
        if plan.git != GitUse::Other {
            signer::show(plan, setup, self.signs_by_command);
        }
        if plan.shows(&plan.home) {
            return;
        }
        let mut ignored = self.ignored.clone();
        for path in plan.closures.keys().filter(|path| plan.withholds(path)) {
            // A tree without a repository can get one from the command.
            let trees = plan.trees.iter().filter(|tree| path.starts_with(tree));
            let tops = trees.flat_map(|tree| [Some(tree.as_path()), path.parent().and_then(top)]);
            let relative = tops.flatten().flat_map(|top| path.strip_prefix(top));
            ignored.extend(BTreeSet::from_iter(relative).into_iter().map(ignore_line));
        }
        let ignore_file = plan.home.join(IGNORE);
        let mut settings = self.global.clone();
        settings.extend([
            Setting::new("core.excludesFile", &ignore_file.to_string_lossy()),
            // What git leaves running would be killed with its command, and leave a lock behind.
            Setting::new("gc.autoDetach", "false"),
            Setting::new("maintenance.autoDetach", "false"),
        ]);
        if plan.git != GitUse::Reads {
            settings.extend(self.unsigned_in_temp(plan, &setup.project));
        }
        if plan.git == GitUse::Writes {
            settings.splice(0..0, self.required_filters());
            settings.extend(self.never_stage_stand_ins(plan));
        } else if let Some((storage, repository)) =
            self.lfs_storage.as_ref().zip(setup.project.repository())
        {
            // To compare a large file, git has LFS store it, which it cannot in a closed repository.
            let storage = [Setting::new("lfs.storage", &storage.to_string_lossy())];
            settings.extend(only_in(plan, &[repository.common], "lfs", &storage));
        }
        plan.view.insert(ignore_file, Access::Text(ignored));
        plan.view.insert(plan.home.join(CONFIG), text_of(&settings));
        for (file, text) in &self.included {
            if !plan.shows(file) {
                plan.view.insert(file.clone(), Access::Text(text.clone()));
            }
        }
    }

    /// Nothing signs for a script or a hook, so the repositories that tests make in temp do without.
    fn unsigned_in_temp(&self, plan: &mut Plan, project: &Project) -> Vec<Setting> {
        let signing = self.global.iter().filter(|it| it.is_among(SIGNS)).cloned();
        let signing: Vec<_> = signing.collect();
        let unsigned: Vec<_> = signing
            .iter()
            .map(|it| Setting::new(&it.name, "false"))
            .collect();
        let mut own = plan.trees.clone();
        own.extend(project.repository().map(|found| found.common));
        let is_temp = |place: &&PathBuf| {
            plan.is_writable(place) && !own.iter().any(|it| place.starts_with(it))
        };
        let temps: Vec<_> = plan.view.keys().filter(is_temp).cloned().collect();
        own.retain(|folder| temps.iter().any(|temp| folder.starts_with(temp)));
        [
            only_in(plan, &temps, "temp", &unsigned),
            only_in(plan, &own, "project", &signing),
        ]
        .concat()
    }

    /// A forced add would store a stand-in as the file. A filter that fails stops it.
    fn never_stage_stand_ins(&self, plan: &mut Plan) -> Vec<Setting> {
        let line = |file: &Path| {
            let below = literally(file.strip_prefix(top(file)?).ok()?);
            Some(format!("\n/{} filter=stand-in", below.replace("\\ ", "?")))
        };
        let files = plan.stand_ins.iter().map(|it| it.real.as_path());
        let lines: String = files
            .filter(|it| plan.withholds(it))
            .filter_map(line)
            .collect();
        if lines.is_empty() {
            return Vec::new();
        }
        let file = plan.home.join(ATTRIBUTES);
        let refuse =
            "echo %f has placeholders in the sandbox, and cannot be staged there >&2; false";
        let settings = vec![
            Setting::new("core.attributesFile", &file.to_string_lossy()),
            Setting::new("filter.stand-in.clean", refuse),
            Setting::new("filter.stand-in.required", "true"),
        ];
        plan.view
            .insert(file, Access::Text(self.attributes.clone() + &lines));
        settings
    }

    /// Git takes a file as it is if its filter fails, and a filter can fail inside for want of a file.
    fn required_filters(&self) -> Vec<Setting> {
        let filters = self
            .global
            .iter()
            .filter(|it| it.is_among("filter.*.clean filter.*.smudge"));
        let names: BTreeSet<_> = filters.filter_map(|setting| setting.parts().1).collect();
        let defaults = [("clean", "cat"), ("smudge", "cat"), ("required", "true")];
        let of = |name| {
            defaults.map(|(key, value)| Setting::new(&format!("filter.{name}.{key}"), value))
        };
        names.into_iter().flat_map(of).collect()
    }
}

fn text_of(settings: &[Setting]) -> Access {
    Access::Text(settings.iter().map(Setting::written).collect())
}

/// Shows `settings` in a file of their own. Gives what includes it for the repositories in `folders`.
fn only_in(plan: &mut Plan, folders: &[PathBuf], name: &str, settings: &[Setting]) -> Vec<Setting> {
    if settings.is_empty() || folders.is_empty() {
        return Vec::new();
    }
    let file = plan.home.join(format!("{CONFIG}-for-{name}"));
    plan.view.insert(file.clone(), text_of(settings));
    let include = |folder: &PathBuf| {
        ["", "/"].map(|end| {
            let name = format!("includeIf.gitdir:{}{end}.path", literally(folder));
            Setting::new(&name, &file.to_string_lossy())
        })
    };
    folders.iter().flat_map(include).collect()
}

/// A line of an ignore file for a path from the top of a tree. Files of that name elsewhere are not meant.
fn ignore_line(relative: &Path) -> String {
    format!("\n/{}", literally(relative))
}

/// As one of git's patterns.
pub fn literally(path: &Path) -> String {
    let mut pattern = String::new();
    for letter in path.to_string_lossy().chars() {
        match letter {
            '\n' => pattern.push('?'),
            '*' | '?' | '[' | '\\' | ' ' => pattern.extend(['\\', letter]),
            _ => pattern.push(letter),
        }
    }
    pattern
}

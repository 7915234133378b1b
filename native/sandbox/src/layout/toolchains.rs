//! The user's toolchains: the table in `toolchains.toml`, and what is on the `PATH`.

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs,
    path::{Path, PathBuf},
};

use countersign_paths::{Environment, Project, git, normalize};
use countersign_secrets::Secrets;
use serde::Deserialize;

use super::settings;

const PROXIES: [&str; 3] = ["http_proxy", "https_proxy", "all_proxy"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    system: Vec<PathBuf>,
    dependencies: Vec<String>,
    unset: Vec<String>,
    read_keys: Vec<String>,
    cache_keys: Vec<String>,
    proxy_keys: Vec<String>,
    defaults: BTreeMap<String, String>,
    toolchain: Vec<Toolchain>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Toolchain {
    #[serde(rename = "name")]
    _name: String,
    read: Vec<String>,
    cache: Vec<String>,
    private: Vec<String>,
    settings: Vec<String>,
    set: BTreeMap<String, String>,
    paths: BTreeMap<String, String>,
    append: BTreeMap<String, String>,
    files: BTreeMap<PathBuf, String>,
}

/// The table for one user. Paths are as programs will spell them, so they may lead through links.
#[derive(Debug, Default)]
pub struct Toolchains {
    pub system: Vec<PathBuf>,
    pub dependencies: Vec<String>,
    pub read: BTreeSet<PathBuf>,
    pub cache: BTreeSet<PathBuf>,
    pub private: BTreeSet<PathBuf>,
    pub settings: BTreeSet<PathBuf>,
    /// The settings that the copies lack, since our proxy leads to the one that they name.
    pub proxy_keys: Vec<String>,
    /// The hosts that the user's settings name.
    pub hosts: BTreeSet<String>,
    pub unset: Vec<String>,
    pub set: BTreeMap<String, String>,
    pub append: BTreeMap<String, String>,
    pub files: BTreeMap<PathBuf, String>,
}

impl Toolchains {
    pub fn of(
        project: &Project,
        environment: &Environment,
        secrets: &Secrets,
    ) -> Result<Self, toml::de::Error> {
        let table: Table = toml::from_str(include_str!("../../toolchains.toml"))?;
        let home = &project.places.home;
        let spelled_home = environment.get("HOME").map_or(home.as_path(), Path::new);
        let in_real_home = |path: PathBuf| match path.strip_prefix(spelled_home) {
            Ok(rest) => normalize(&home.join(rest)),
            Err(_) => normalize(&path),
        };
        let expand = |written: &String| {
            let path = in_real_home(expand(written, &table.defaults, environment, home)?);
            is_apart(project, &path).then_some(path)
        };
        let mut found = Self {
            system: table.system,
            dependencies: table.dependencies,
            unset: table.unset,
            ..Self::default()
        };
        for toolchain in table.toolchain {
            found.read.extend(toolchain.read.iter().filter_map(expand));
            found
                .cache
                .extend(toolchain.cache.iter().filter_map(expand));
            found
                .private
                .extend(toolchain.private.iter().filter_map(expand));
            found
                .settings
                .extend(toolchain.settings.iter().filter_map(expand));
            found.set.extend(toolchain.set);
            for (name, written) in toolchain.paths {
                if let Some(path) = expand(&written) {
                    found.set.insert(name, path.to_string_lossy().into_owned());
                }
            }
            found.append.extend(toolchain.append);
            found.files.extend(toolchain.files);
        }
        let has_proxy = |name: &String| PROXIES.iter().any(|it| name.eq_ignore_ascii_case(it));
        if environment.keys().any(has_proxy) {
            found.proxy_keys = table.proxy_keys;
        }
        let place = |value: &str| {
            let value = value.replace("${user.home}", "~").replace("${HOME}", "~");
            let value = value.strip_prefix("file://").unwrap_or(&value);
            let path = in_real_home(project.places.resolve(value, home));
            (value.starts_with(['/', '~']) && is_apart(project, &path)).then_some(path)
        };
        let is_bundle =
            |path: &PathBuf| settings::read(path).is_some_and(|it| settings::is_certificates(&it));
        let users = pairs(secrets, &found.settings);
        let hosts = users
            .iter()
            .filter_map(|(_, value)| settings::host_in(value));
        found.hosts.extend(hosts);
        let users = users.into_iter().chain(environment.clone());
        for (key, value) in users.flat_map(with_options) {
            match place(&value) {
                Some(path) if settings::is_one_of(&key, &table.cache_keys) => {
                    found.cache.insert(path)
                }
                Some(path) if settings::is_one_of(&key, &table.read_keys) || is_bundle(&path) => {
                    found.read.insert(path)
                }
                _ => false,
            };
        }
        // A command can write the project's settings, so they open nothing but certificates.
        let projects = pairs(secrets, &[project.root.join(".npmrc")].into());
        found.read.extend(
            projects
                .iter()
                .filter_map(|(_, value)| place(value))
                .filter(is_bundle),
        );
        let path = environment.get("PATH").map_or("", String::as_str);
        for folder in env::split_paths(path).filter(|folder| folder.is_absolute()) {
            found.add_programs(project, &in_real_home(folder));
        }
        Ok(found)
    }

    /// A folder on the `PATH`, with the installations that its links lead to.
    fn add_programs(&mut self, project: &Project, folder: &Path) {
        let is_system = |path: &Path| self.system.iter().any(|root| path.starts_with(root));
        // Under WSL the `PATH` has dozens of Windows folders, which are slow to list.
        if !is_apart(project, folder) || folder.starts_with("/mnt/c") {
            return;
        }
        let mut places = vec![installation(project, folder).unwrap_or(folder).to_owned()];
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        for link in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())) {
            let Ok(program) = fs::canonicalize(link.path()) else {
                continue;
            };
            if is_program(&program) && !is_system(&program) && is_apart(project, &program) {
                let folder = program.parent();
                let whole = folder.and_then(|folder| installation(project, folder));
                places.push(whole.unwrap_or(&program).to_owned());
                // The link may lead through others.
                let next = fs::read_link(link.path()).map(|next| link.path().with_file_name(next));
                places.extend(next.map(|next| normalize(&next)));
            }
        }
        places.retain(|place| !is_system(place));
        self.read.extend(places);
    }
}

/// The keys and values of these files of settings.
fn pairs(secrets: &Secrets, files: &BTreeSet<PathBuf>) -> Vec<(String, String)> {
    let parsed = |file: &PathBuf| secrets.settings_in(file, &settings::read(file)?);
    let all = files.iter().filter_map(parsed).flatten();
    let in_force = all.filter(|setting| !setting.key.starts_with('#'));
    in_force.map(|it| (it.key, it.value)).collect()
}

/// A setting, and Java's options in its value.
fn with_options((key, value): (String, String)) -> Vec<(String, String)> {
    let options = value
        .split(' ')
        .filter_map(|word| word.strip_prefix("-D")?.split_once('='));
    let mut pairs: Vec<_> = options
        .map(|(key, value)| (key.into(), value.into()))
        .collect();
    pairs.push((key, value));
    pairs
}

fn expand(
    written: &str,
    defaults: &BTreeMap<String, String>,
    environment: &Environment,
    home: &Path,
) -> Option<PathBuf> {
    let (start, rest) = written.split_once('/').unwrap_or((written, ""));
    let start = match start.strip_prefix('$') {
        Some(name) => match environment.get(name).filter(|value| !value.is_empty()) {
            Some(value) => env::split_paths(value).next()?,
            None => expand(defaults.get(name)?, defaults, environment, home)?,
        },
        None if start == "~" => home.to_owned(),
        None => PathBuf::from("/"),
    };
    start.is_absolute().then(|| normalize(&start.join(rest)))
}

/// Whether showing `path` shows no more than a toolchain. A command can point a path in the project anywhere.
fn is_apart(project: &Project, path: &Path) -> bool {
    let real = countersign_paths::canonical(path).unwrap_or_else(|_| path.to_owned());
    let places = &project.places;
    let holds = |folder: &Path| folder.starts_with(&real);
    !path.starts_with(&project.root)
        && !project.contains(&real)
        && !real.starts_with(&places.data)
        && ![&places.home, &places.data, &places.claude, &places.temp]
            .into_iter()
            .any(|folder| holds(folder))
}

/// The folder above a `bin`, if it is one installed program and not, say, a repository with scripts.
fn installation<'a>(project: &Project, folder: &'a Path) -> Option<&'a Path> {
    let prefix = folder.parent().filter(|_| folder.ends_with("bin"))?;
    let has = |name: &str| prefix.join(name).exists();
    let is_installed = ["lib", "lib64", "libexec", "pkg/tool"].into_iter().any(has);
    (is_installed
        && !git::is_top(prefix)
        && !prefix.ends_with(".local")
        && is_apart(project, prefix))
    .then_some(prefix)
}

pub fn is_program(path: &Path) -> bool {
    let Ok(found) = fs::metadata(path) else {
        return false;
    };
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&found) & 0o111 == 0 {
        return false;
    }
    found.is_file()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::layout::scene::Scene;

    #[test]
    fn the_path_opens_installations_and_never_the_home() {
        let mut scene = Scene::new(&[
            "~/sdk/node/bin/node",
            "~/sdk/node/lib/a",
            "~/other/bin/run",
            "~/other/lib/a",
            "~/other/.git/HEAD",
            "~/.local/bin/a",
            "~/.local/lib/a",
            "~/bin/a",
            "~/lib/a",
            "bin/a",
        ]);
        let folders = [
            "~/sdk/node/bin",
            "~/other/bin",
            "~/.local/bin",
            "~/bin",
            "~/",
            "bin",
        ];
        let path = env::join_paths(folders.map(|name| scene.path(name))).unwrap();
        let home = scene.path("~/").display().to_string();
        scene.setup.environment.extend([
            ("PATH".into(), path.into_string().unwrap()),
            ("JAVA_HOME".into(), home),
            ("GOPATH".into(), "/srv/go:/srv/more".into()),
        ]);
        let found = scene.layout().toolchains;
        for name in [
            "~/sdk/node",
            "~/other/bin",
            "~/.local/bin",
            "~/bin",
            "~/.rustup",
        ] {
            assert!(found.read.contains(&scene.path(name)), "{name}");
        }
        for name in ["~/", "~/other", "~/.local", "bin"] {
            assert!(!found.read.contains(&scene.path(name)), "{name}");
        }
        assert!(found.cache.contains(Path::new("/srv/go/pkg/mod")));
        assert!(
            found
                .cache
                .contains(Path::new(&found.set["pnpm_config_store_dir"]))
        );
    }
}

//! What one confined command sees. It names no mechanism.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    ops::Bound,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::{GitUse, Obstacle, Reach, Standing};

/// They serve anyone.
const PUBLIC_REGISTRIES: &str = "repo.maven.apache.org repo1.maven.org plugins.gradle.org services.gradle.org \
    dl.google.com registry.npmjs.org registry.yarnpkg.com pypi.org files.pythonhosted.org index.crates.io \
    static.crates.io proxy.golang.org sum.golang.org";

pub fn is_public_registry(host: &str) -> bool {
    PUBLIC_REGISTRIES.split(' ').any(|it| it == host)
}

/// What is at a place, and below it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    /// Nothing but the places that are named below it.
    Hidden,
    /// This real path.
    Read(PathBuf),
    Write,
    /// The real folder under this private layer, or the layer alone.
    Layer(PathBuf),
    /// A file with this text.
    Text(String),
    /// The stand-in of this number.
    StandIn(usize),
    /// A link with this target.
    Link(PathBuf),
}

/// A restriction on one path inside a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Closure {
    ReadOnly,
    /// The stand-in of this number lies over it.
    StandIn(usize),
    Covered,
}

/// A read-only file in place of one that may hold secrets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StandIn {
    /// As programs know it, which may be by a link.
    pub name: PathBuf,
    pub real: PathBuf,
    pub text: String,
    /// Those whose values it lacks.
    pub keys: BTreeSet<String>,
    /// For a tool's settings: the hosts that those values sign in to. `None` among them stands for any.
    pub registries: Option<BTreeSet<Option<String>>>,
}

impl StandIn {
    /// What a command lacks that has read this, and has connected to these hosts.
    pub fn missed_by(&self, reached: &BTreeMap<String, Reach>) -> Option<Obstacle> {
        let file = self.real.clone();
        let Some(registries) = &self.registries else {
            let keys = self.keys.iter().cloned().collect();
            return Some(Obstacle::StandIn { file, keys });
        };
        let takes_token = |(host, reach): &(&String, &Reach)| {
            registries.contains(&Some((*host).clone()))
                || registries.contains(&None)
                    && !is_public_registry(host)
                    && **reach != Reach::Loopback
        };
        let host = reached.iter().find(takes_token)?.0.clone();
        Some(Obstacle::Token { file, host })
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    pub cwd: PathBuf,
    pub home: PathBuf,
    /// What is in no place is not there. A place comes before those inside it.
    pub view: BTreeMap<PathBuf, Access>,
    /// As pairs, since a command can give a file a name that is not Unicode.
    #[serde(with = "raw_paths")]
    pub closures: BTreeMap<PathBuf, Closure>,
    #[serde(skip)]
    pub stand_ins: Vec<StandIn>,
    /// Variables that it does not get, besides those that no command does.
    pub unset: Vec<String>,
    /// What it starts may go on after it. Not so if it has been given more than other commands.
    pub lingers: bool,
    /// Where its text may go first, and then `cwd`. A path in its output may start from any of them.
    #[serde(skip)]
    pub folders: Vec<PathBuf>,
    /// The layers that show nothing of the real folder.
    #[serde(skip)]
    pub private: BTreeSet<PathBuf>,
    /// The project's trees.
    #[serde(skip)]
    pub trees: Vec<PathBuf>,
    /// The settings files that were in them before the command.
    #[serde(skip)]
    pub config: BTreeSet<PathBuf>,
    /// Controls of an open repository that must not come to exist.
    #[serde(skip)]
    pub absent: Vec<PathBuf>,
    /// The credential and settings files that a card has let it change.
    #[serde(skip)]
    pub given: Vec<PathBuf>,
    #[serde(skip)]
    pub holds_edits: bool,
    #[serde(skip)]
    pub git: GitUse,
    /// Settings for its git, each as `name=value`, that beat the repository's own.
    #[serde(skip)]
    pub git_options: Vec<String>,
    /// It is only a hook of a command that runs outside.
    #[serde(skip)]
    pub is_hook: bool,
}

impl Plan {
    /// The innermost place that holds `path`.
    pub fn place_of<'a>(&self, path: &'a Path) -> Option<(&'a Path, &Access)> {
        path.ancestors()
            .find_map(|place| Some((place, self.view.get(place)?)))
    }

    /// The strictest closure on `path`, and where it is.
    pub fn closure_of<'a>(&self, path: &'a Path) -> Option<(Closure, &'a Path)> {
        let closures = path.ancestors();
        closures
            .filter_map(|closed| Some((*self.closures.get(closed)?, closed)))
            .max()
    }

    pub fn shows(&self, path: &Path) -> bool {
        !matches!(self.place_of(path), None | Some((_, Access::Hidden)))
    }

    pub fn is_writable(&self, path: &Path) -> bool {
        matches!(self.place_of(path), Some((_, Access::Write)))
    }

    /// Whether it holds what is closed, and so cannot be renamed.
    pub fn is_pinned(&self, path: &Path) -> bool {
        let from = (Bound::Included(path), Bound::Unbounded);
        let closed = self.closures.range::<Path, _>(from).map(|(next, _)| next);
        let places = self.view.range::<Path, _>(from).map(|(next, _)| next);
        (closed.take(1).chain(places.take(1))).any(|next| next.starts_with(path))
    }

    /// Only for the git that the guard has judged.
    pub fn may_sign(&self) -> bool {
        self.git == GitUse::Writes && !self.is_hook
    }

    /// Whether the command does not get all that the file or folder at this very path holds.
    pub fn withholds(&self, path: &Path) -> bool {
        match self.closures.get(path) {
            Some(Closure::Covered) => true,
            Some(Closure::StandIn(number)) => {
                (self.stand_ins.get(*number)).is_none_or(|it| !it.keys.is_empty())
            }
            Some(Closure::ReadOnly) | None => false,
        }
    }

    /// Takes away what the user's settings close by its path, also outside the project.
    pub fn narrow(&mut self, standing: &Standing, kept: &Path) {
        let depth = |places: &[PathBuf], path: &Path| {
            let around = places.iter().filter(|place| path.starts_with(place));
            around.map(|place| place.iter().count()).max()
        };
        let is_hidden = |path: &Path| {
            depth(&standing.hidden, path)
                .is_some_and(|it| Some(it) >= depth(&standing.reopened, path))
        };
        // A layer lies over the real folder, so nothing can be closed within it.
        let holds_hidden = |place: &Path| {
            standing
                .hidden
                .iter()
                .any(|it| it.starts_with(place) && it.exists())
        };
        for path in standing.reopened.iter().filter(|path| path.exists()) {
            if let Some((place, Access::Read(real))) = self.place_of(path)
                && is_hidden(place)
                && real == place
                && fs::canonicalize(path).is_ok_and(|real| real == *path)
            {
                self.view.insert(path.clone(), Access::Read(path.clone()));
            }
        }
        let trees = &self.trees;
        self.view.retain(|place, access| match access {
            _ if place == kept || trees.contains(place) => true,
            Access::Hidden => true,
            Access::Layer(_) => !is_hidden(place) && !holds_hidden(place),
            _ => !is_hidden(place),
        });
        for path in &standing.hidden {
            if self.shows(path)
                && !standing
                    .reopened
                    .iter()
                    .any(|it| it.starts_with(path) && it != path)
            {
                self.close(path.clone(), Closure::Covered);
            }
        }
        for path in &standing.frozen {
            let inside = self
                .view
                .iter()
                .filter(|(place, access)| place.starts_with(path) && **access == Access::Write);
            let inside: Vec<_> = inside.map(|(place, _)| place.clone()).collect();
            for place in inside {
                self.view.insert(place.clone(), Access::Read(place));
            }
            if self.is_writable(path) {
                self.close(path.clone(), Closure::ReadOnly);
            }
        }
        self.unset.clone_from(&standing.unset);
    }

    /// Gives its number.
    pub fn add(&mut self, stand_in: StandIn) -> usize {
        self.stand_ins.push(stand_in);
        self.stand_ins.len() - 1
    }

    pub fn close(&mut self, path: PathBuf, closure: Closure) {
        let known = self.closures.entry(path).or_insert(closure);
        *known = closure.max(*known);
    }

    /// Inside a real folder, a place can only lie over what is there, and not over a link.
    pub fn drop_what_has_no_room(&mut self) {
        let places: Vec<_> = self.view.keys().cloned().collect();
        for place in places {
            let has_room = match place.parent().and_then(|folder| self.place_of(folder)) {
                None | Some((_, Access::Hidden | Access::Layer(_))) => true,
                Some((_, Access::Link(_) | Access::Text(_) | Access::StandIn(_))) => false,
                Some((_, Access::Read(_) | Access::Write)) => {
                    fs::canonicalize(&place).is_ok_and(|real| real == place)
                }
            };
            if !has_room {
                self.view.remove(&place);
            }
        }
    }

    /// The folders that must keep their names, by the writable place that they are in. Else a command
    /// could move what is closed to where the next one finds it open.
    pub fn pins(&self) -> BTreeMap<&Path, BTreeSet<&Path>> {
        let mut pins: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for closed in self.closures.keys().chain(self.view.keys()) {
            let parent = closed.parent().unwrap_or(closed);
            if let Some((place, Access::Write)) = self.place_of(parent)
                && place != parent
            {
                let between = parent.ancestors().take_while(|folder| *folder != place);
                pins.entry(place).or_default().extend(between);
            }
        }
        pins
    }
}

mod raw_paths {
    use std::{collections::BTreeMap, ffi::OsString, path::PathBuf};

    use serde::{Deserialize, Deserializer, Serializer};

    use super::Closure;

    type Closures = BTreeMap<PathBuf, Closure>;

    pub fn serialize<S: Serializer>(closures: &Closures, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(
            closures
                .iter()
                .map(|(path, closure)| (path.as_os_str(), closure)),
        )
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Closures, D::Error> {
        let pairs = Vec::<(OsString, Closure)>::deserialize(from)?.into_iter();
        Ok(pairs
            .map(|(path, closure)| (path.into(), closure))
            .collect())
    }
}

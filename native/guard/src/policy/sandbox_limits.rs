//! What the settings of `claude`'s own sandbox narrow. Ours takes its place, so they count here too.

use std::path::{Path, PathBuf};

use countersign_paths::{canonical, normalize};
use countersign_protocol::Decision;
use globset::{GlobBuilder, GlobMatcher};
use serde_json::Value;

use super::{Policy, Rule, Source, settings::Settings};

#[derive(Clone, Debug, Default)]
pub struct SandboxLimits {
    /// `denyRead`, and the files of `credentials`.
    pub hidden: Places,
    /// `allowRead`. It only takes back a wider `denyRead`.
    pub reopened: Places,
    /// `denyWrite`.
    pub frozen: Places,
    /// The `envVars` of `credentials`.
    pub variables: Vec<String>,
}

/// Files and folders, each with all below it.
#[derive(Clone, Debug, Default)]
pub struct Places {
    pub paths: Vec<PathBuf>,
    globs: Vec<GlobMatcher>,
}

impl Places {
    /// How many names the longest part of `path` has that is one of them.
    fn depth(&self, path: &Path) -> Option<usize> {
        if self.paths.is_empty() {
            return None;
        }
        let is_one = |part: &&Path| {
            self.paths.iter().any(|it| it == part) || self.globs.iter().any(|it| it.is_match(part))
        };
        path.ancestors().find(is_one).map(|it| it.iter().count())
    }

    fn add(&mut self, path: &Path) {
        let path = normalize(path);
        let whole = path.parent().filter(|_| path.ends_with("**"));
        let path = whole.unwrap_or(&path);
        let is_glob = |path: &Path| path.to_string_lossy().contains(['*', '?', '[']);
        // It holds as it is written, and where its first names really lead.
        let real = path.ancestors().find(|it| !is_glob(it)).and_then(|start| {
            let rest = path.strip_prefix(start).ok()?;
            Some(normalize(&canonical(start).ok()?.join(rest)))
        });
        for path in real.into_iter().chain([path.to_owned()]) {
            if is_glob(&path) {
                let text = path.to_string_lossy();
                let glob = GlobBuilder::new(&text).literal_separator(true).build();
                self.globs.extend(glob.map(|glob| glob.compile_matcher()));
            }
            if !self.paths.contains(&path) {
                self.paths.push(path);
            }
        }
    }
}

impl SandboxLimits {
    pub fn hides(&self, path: &Path) -> bool {
        let hidden = self.hidden.depth(path);
        hidden.is_some() && hidden >= self.reopened.depth(path)
    }

    pub fn freezes(&self, path: &Path) -> bool {
        self.frozen.depth(path).is_some()
    }
}

impl Settings<'_> {
    pub(super) fn add_sandbox_limits(&self, settings: &Value, policy: &mut Policy) {
        let list = |pointer: &str, key: &'static str| {
            let entries = settings.pointer(&format!("/sandbox/{pointer}"));
            let entries = entries.and_then(Value::as_array).into_iter().flatten();
            entries.filter_map(move |entry| entry.get(key).unwrap_or(entry).as_str())
        };
        // In the user's own settings a relative path starts from their folder, and is often meant for the project.
        let own = (self.source == Source::User).then_some(&self.places.claude);
        let starts = Vec::from_iter(own.into_iter().chain(self.project.map(|it| &it.root)));
        let limits = &mut policy.sandbox_limits;
        let add = |places: &mut Places, written: &str| {
            for start in &starts {
                places.add(&self.places.resolve(written, start));
            }
        };
        for written in list("filesystem/denyRead", "").chain(list("credentials/files", "path")) {
            add(&mut limits.hidden, written);
        }
        for written in list("filesystem/allowRead", "").filter(|_| self.loaded) {
            add(&mut limits.reopened, written);
        }
        for written in list("filesystem/denyWrite", "") {
            add(&mut limits.frozen, written);
        }
        let variables = list("credentials/envVars", "name");
        limits.variables.extend(variables.map(str::to_owned));
        let denied = list("network/deniedDomains", "");
        let rule = |host| Rule::parse(&format!("Network({host})"), Decision::Deny, self.source);
        policy.rules.all.extend(denied.flat_map(rule));
    }
}

//! Git's configuration, as git itself reads it, and which changes to it are harmless.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use countersign_paths::{Project, git::Git};

/// Settings that run nothing and lead nowhere, whatever their value. `*` is a subsection or a key.
const HARMLESS: &str = "advice.* color.* color.*.* gui.* i18n.* init.defaultbranch \
    branch.autosetupmerge branch.autosetuprebase branch.sort tag.sort log.date log.decorate \
    core.repositoryformatversion core.filemode core.autocrlf core.eol core.safecrlf core.whitespace \
    core.quotepath core.ignorecase core.abbrev core.commentchar core.untrackedcache \
    core.sparsecheckout core.sparsecheckoutcone index.sparse extensions.worktreeconfig \
    diff.algorithm diff.renames merge.conflictstyle merge.ff pull.ff pull.rebase push.autosetupremote \
    rebase.autosquash rebase.autostash rebase.updaterefs rerere.enabled rerere.autoupdate \
    fetch.prune gc.auto submodule.*.active lfs.repositoryformatversion lfs.*.locksverify";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    /// With its section and its key in lower case.
    pub name: String,
    pub value: String,
}

impl Setting {
    pub fn new(name: &str, value: &str) -> Self {
        let (name, value) = (name.to_owned(), value.to_owned());
        Self { name, value }
    }

    fn listed(entry: &str) -> Self {
        let (name, value) = entry.split_once('\n').unwrap_or((entry, "true"));
        Self::new(name, value)
    }

    /// Its section, subsection and key.
    pub fn parts(&self) -> (&str, Option<&str>, &str) {
        let (start, key) = self.name.rsplit_once('.').unwrap_or((&self.name, ""));
        match start.split_once('.') {
            Some((section, subsection)) => (section, Some(subsection), key),
            None => (start, None, key),
        }
    }

    /// Whether it is one of `names`, in which `*` is any subsection or key.
    pub fn is_among(&self, names: &str) -> bool {
        let (section, subsection, key) = self.parts();
        let fits = |name: &str| {
            let Some(rest) = name
                .strip_prefix(section)
                .and_then(|it| it.strip_prefix('.'))
            else {
                return false;
            };
            let wanted = match subsection {
                Some(subsection) => (rest.strip_prefix("*.")).or(rest
                    .strip_prefix(subsection)
                    .and_then(|it| it.strip_prefix('.'))),
                None => Some(rest),
            };
            wanted.is_some_and(|wanted| wanted == "*" || wanted == key)
        };
        names.split_whitespace().any(fits)
    }

    /// In the syntax of git's files.
    pub fn written(&self) -> String {
        let quoted = |text: &str| {
            let escaped = text.replace('\\', r"\\").replace('"', "\\\"");
            format!("\"{}\"", escaped.replace('\n', r"\n"))
        };
        let (section, subsection, key) = self.parts();
        let subsection = subsection.map_or(String::new(), |name| format!(" {}", quoted(name)));
        format!(
            "[{section}{subsection}]\n\t{key} = {}\n",
            quoted(&self.value)
        )
    }

    /// `all` are the settings of its file.
    fn is_harmless(&self, all: &[Self]) -> bool {
        // In place of a remote's name, git takes any address.
        let url = format!("remote.{}.url", self.value);
        let names_remote = self.value == "." || all.iter().any(|other| other.name == url);
        match self.parts() {
            ("branch", Some(_), "remote" | "pushremote") | ("remote", None, "pushdefault") => {
                names_remote
            }
            ("branch", Some(_), key) => key != "mergeoptions",
            ("remote", Some(_), "fetch") => {
                let target = self.value.split_once(':');
                target.is_some_and(|(_, target)| target.starts_with("refs/remotes/"))
            }
            _ => self.is_among(HARMLESS),
        }
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, to: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(to, "{} = {}", self.name, self.value)
    }
}

/// A setting that holds in the project, and where it comes from.
#[derive(Clone, Debug)]
pub struct Sourced {
    pub setting: Setting,
    pub is_global: bool,
    pub file: PathBuf,
}

/// All that hold in the project, the weakest first.
pub fn in_force(project: &Project) -> Option<Vec<Sourced>> {
    let top = project.top().unwrap_or(&project.root);
    let list = ["config", "--list", "-z", "--show-scope", "--show-origin"];
    let listed = Git::new(project, top).query(&list)?;
    let fields: Vec<_> = listed.split_terminator('\0').collect();
    let sourced = |[scope, origin, entry]: &[&str; 3]| {
        Some(Sourced {
            setting: Setting::listed(entry),
            is_global: *scope == "global",
            file: countersign_paths::normalize(&top.join(origin.strip_prefix("file:")?)),
        })
    };
    Some(fields.as_chunks().0.iter().filter_map(sourced).collect())
}

/// The strongest setting of one of these names.
pub fn last<'a>(settings: &'a [Sourced], names: &str) -> Option<&'a Sourced> {
    settings.iter().rfind(|found| found.setting.is_among(names))
}

/// The settings in the text of one file, in their order, but for the harmless ones. Two texts for
/// which these are equal differ harmlessly. `None` if git cannot read it.
pub fn weighty(project: &Project, text: &[u8], names_key: bool) -> Option<Vec<Setting>> {
    let list = ["config", "--file", "-", "--no-includes", "--list", "-z"];
    let listed = Git::new(project, Path::new("/")).run(&list, text).ok()?;
    let listed = String::from_utf8_lossy(&listed);
    let all: Vec<_> = listed.split_terminator('\0').map(Setting::listed).collect();
    let is_harmless = |setting: &Setting| {
        setting.is_harmless(&all) || !names_key && setting.is_among("user.name user.email")
    };
    Some(all.iter().filter(|it| !is_harmless(it)).cloned().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_harmless_setting_runs_nothing_and_leads_nowhere() {
        let all = [Setting::new("remote.origin.url", "https://a.example/a")];
        for (name, value, is_harmless) in [
            ("branch.a.b/c.remote", "origin", true),
            ("branch.a.remote", ".", true),
            ("branch.a.merge", "refs/heads/a", true),
            (
                "remote.origin.fetch",
                "+refs/heads/*:refs/remotes/origin/*",
                true,
            ),
            ("color.diff.meta", "blue", true),
            ("pull.rebase", "true", true),
            ("branch.a.remote", "https://b.example/a", false),
            ("branch.a.pushremote", "/tmp/a", false),
            ("branch.a.mergeoptions", "-s planted", false),
            ("remote.origin.fetch", "+refs/heads/*:refs/heads/*", false),
            ("remote.origin.pushurl", "https://b.example/a", false),
            ("diff.algorithm.command", "a", false),
            ("diff.a.algorithm", "a", false),
            ("core.hookspath", "a", false),
            ("include.path", "a", false),
            ("user.signingkey", "a", false),
        ] {
            let found = Setting::new(name, value).is_harmless(&all);
            assert_eq!(found, is_harmless, "{name} = {value}");
        }
    }
}

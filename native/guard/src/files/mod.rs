//! Judging one access to one path.

mod loss;
mod search;
mod tree;
mod zone;

use std::path::{Path, PathBuf};

use countersign_paths::{normalize, spelling::Spelling};
use countersign_protocol::Category;
pub(crate) use loss::{Repository, is_build_name};
pub(crate) use search::{Dialect, Search, compile};
pub(crate) use tree::{Step, is_dependency_store};
pub(crate) use zone::Zone;

use crate::{
    Kind, Policy,
    inquiry::Inquiry,
    mentions,
    permission::Need,
    policy::own_files::{is_memory_note, is_saved_output, under_usual_name},
    rules::{self, Rule},
    word::{SOME, UNKNOWN},
};

const MAX_PATH: usize = 4096;
const MAX_INSTRUCTIONS: u64 = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// Sees names and sizes, not content.
    List,
    /// An argument of a program that is not known. It may be no path at all.
    Mention,
    Read,
    /// Reads all that a folder holds.
    ReadTree,
    /// Creates it empty, or changes its mode, owner or times.
    Touch,
    /// Adds to it, or changes it in place.
    Edit,
    /// Replaces its content.
    Write,
    /// Takes it away from here, to keep it elsewhere.
    Move,
    Delete,
    DeleteTree,
}

impl Access {
    fn changes(self) -> bool {
        !matches!(
            self,
            Self::List | Self::Mention | Self::Read | Self::ReadTree
        )
    }

    fn removes(self) -> bool {
        matches!(self, Self::Move | Self::Delete | Self::DeleteTree)
    }
}

/// Where a relative path starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Site {
    /// May hold [`UNKNOWN`].
    pub cwd: PathBuf,
    /// On another host or in a container, where only a path's name can be judged.
    pub remote: bool,
}

/// What an earlier part of the command has left at a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Made {
    /// Something new, which it is no loss to delete.
    Fresh,
    /// Something that was moved here, and exists nowhere else.
    Moved,
    Link(PathBuf),
}

impl Site {
    pub fn local(cwd: &Path) -> Self {
        Self {
            cwd: cwd.to_owned(),
            remote: false,
        }
    }

    pub fn join(&self, text: &str) -> PathBuf {
        let own = ["/proc/self/cwd", "/proc/\u{1}/cwd"]
            .iter()
            .find_map(|link| Path::new(text).strip_prefix(link).ok());
        match Spelling::parse(text)
            .on_drive_in_git_bash()
            .filter(|_| cfg!(windows))
        {
            _ if text.starts_with(UNKNOWN) => text.into(),
            Some(on_drive) => on_drive.to_string().into(),
            None => self.cwd.join(own.unwrap_or(Path::new(text))),
        }
    }
}

/// The rules of these categories that name `path`, in any system's spelling.
fn rules_naming(path: &Path, wanted: impl Fn(Category) -> bool) -> Vec<&'static Rule> {
    let text = path.to_string_lossy().to_lowercase();
    // Windows ignores a name's last dots and spaces, and `::$DATA` names the file's own content.
    let names = text.split(['/', '\\']).map(|name| {
        name.trim_end_matches("::$data")
            .trim_end_matches(['.', ' '])
    });
    let parts: Vec<&str> = names.filter(|name| !name.is_empty()).collect();
    rules::WITH_PATHS
        .iter()
        .copied()
        .filter(|rule| wanted(rule.category) && rule.names(&parts))
        .collect()
}

pub(crate) fn credential_rule(policy: &Policy, path: &Path) -> Option<&'static Rule> {
    let built_in = rules_naming(path, |category| category == Category::Credential)
        .first()
        .copied();
    built_in.or_else(|| {
        policy
            .sensitive
            .is_match(path)
            .then_some(&rules::CREDENTIAL_SENSITIVE)
    })
}

impl Inquiry<'_> {
    /// Judges an access, and returns the real path if it is on this machine and can be known.
    pub fn access(&mut self, text: &str, access: Access, site: &Site) -> Option<PathBuf> {
        self.access_with(text, access, site, None)
    }

    /// As [`Self::access`], with the text that is written, if that is known.
    pub fn access_with(
        &mut self,
        text: &str,
        access: Access,
        site: &Site,
        content: Option<&str>,
    ) -> Option<PathBuf> {
        if text.is_empty() || text.len() > MAX_PATH && access == Access::Mention {
            return None;
        }
        if text.len() > MAX_PATH {
            self.raise(&rules::UNREADABLE_LIMIT, "a path of more than 4,096 bytes");
            return None;
        }
        let mut joined = site.join(text);
        if site.remote || self.is_elsewhere(text, access) {
            self.by_name(&normalize(&joined), text, access);
            self.lose_elsewhere(&joined, text, access);
            self.needs.push(Need::Unknown);
            return None;
        }
        if joined.as_os_str().as_encoded_bytes().contains(&0) {
            joined = self.narrowed(&joined, text, access)?;
        }
        let written = normalize(&joined);
        let keeps_link = access.removes() && !text.ends_with('/') && !text.ends_with("/.");
        let Some(real) = self.real(&joined, keeps_link) else {
            self.raise(
                &rules::UNREADABLE_TARGET,
                &format!("{text} is a loop of links"),
            );
            return None;
        };
        // A word such as `tls.key` is a file only if there is one.
        let has_file_type = text
            .rsplit_once('.')
            .is_some_and(|(_, end)| rules::among(end, "pem p12 pfx jks keystore kdbx tfstate"));
        let is_path = access != Access::Mention
            || text.starts_with('.')
            || text.contains('/')
            || has_file_type
            || self.exists(&real);
        if is_path {
            for path in [Some(&written), Some(&real).filter(|real| **real != written)]
                .into_iter()
                .flatten()
            {
                self.by_name(path, text, access);
            }
        }
        self.by_place(&real, text, access);
        match access {
            Access::ReadTree => self.read_tree(&real, true, &|_| false),
            Access::Delete | Access::DeleteTree => {
                self.lose(&real, text, access == Access::DeleteTree)
            }
            Access::Write | Access::Edit | Access::Touch => {
                if access != Access::Touch {
                    self.imports(&written, &real, content);
                }
                if !self.exists(&real) {
                    self.made.insert(real.clone(), Made::Fresh);
                } else if access == Access::Write && self.zone(&real) != Zone::Device {
                    self.destroys.insert(real.clone());
                }
            }
            Access::List | Access::Mention | Access::Read | Access::Move => {}
        }
        Some(real)
    }

    /// Judges a path that is known only in part. If its folder is known, gives a path to go on with.
    fn narrowed(&mut self, path: &Path, text: &str, access: Access) -> Option<PathBuf> {
        self.needs.push(Need::Unknown);
        let whole = path.to_string_lossy();
        let start = whole.split(UNKNOWN).next().unwrap_or_default();
        let named_in_temp =
            !start.ends_with(['/', '.']) && self.zone(Path::new(start)) == Zone::Temp;
        let deletes = matches!(access, Access::Delete | Access::DeleteTree);
        if deletes && !named_in_temp
            || start.is_empty() && access.changes() && access != Access::Touch
        {
            self.raise(&rules::UNREADABLE_TARGET, text);
        }
        if start.is_empty() {
            self.by_name(&normalize(path), text, access);
            self.lose_elsewhere(path, text, access);
            return None;
        }
        Some(whole.replace(UNKNOWN, &SOME.to_string()).into())
    }

    /// Follows links, those that the command has made too.
    pub fn real(&self, path: &Path, keeps_link: bool) -> Option<PathBuf> {
        if let Some((folder, name)) = path.parent().zip(path.file_name()).filter(|_| keeps_link) {
            return Some(self.real(folder, false)?.join(name));
        }
        // These are the command's own streams, not the guard's.
        if zone::is_device(&normalize(path)) {
            return Some(normalize(path));
        }
        let real = self.facts.real(&self.project.root, path).ok()?;
        let linked = real
            .ancestors()
            .find_map(|link| match self.made.get(link)? {
                Made::Link(target) => Some(target.join(real.strip_prefix(link).ok()?)),
                _ => None,
            });
        linked.map_or(Some(real), |path| {
            self.facts.real(&self.project.root, &path).ok()
        })
    }

    pub fn exists(&self, real: &Path) -> bool {
        self.made.contains_key(real) || self.facts.kind(real).is_some()
    }

    /// The real path of `text`, if it is known and on this machine. Nothing is judged.
    pub fn locate(&self, text: &str, site: &Site) -> Option<PathBuf> {
        let path = site.join(text);
        let known = !site.remote
            && text.len() <= MAX_PATH
            && !path.as_os_str().as_encoded_bytes().contains(&0);
        known.then(|| self.real(&path, false))?
    }

    pub fn is_folder(&self, text: &str, site: &Site) -> bool {
        self.locate(text, site)
            .is_some_and(|real| self.facts.kind(&real) == Some(Kind::Folder))
    }

    fn by_name(&mut self, path: &Path, text: &str, access: Access) {
        let sees_content = !matches!(access, Access::List | Access::Touch);
        let named = under_usual_name(path, &self.project.places);
        let credential =
            || credential_rule(self.policy, path).or_else(|| credential_rule(self.policy, &named));
        if let Some(rule) = sees_content.then(credential).flatten() {
            self.raise(rule, text);
            if rule.id == rules::CREDENTIAL_PROCESS.id {
                self.raise(&rules::SECRETS_ENVIRONMENT, text);
            }
        }
        if access.changes() {
            for spelling in [path, &named] {
                for rule in rules_naming(spelling, |category| category != Category::Credential) {
                    self.raise(rule, text);
                }
            }
            self.observe(&Need::Edit(path.to_owned()));
        }
        if sees_content && !matches!(access, Access::Write | Access::Delete | Access::DeleteTree) {
            self.observe(&Need::Read(path.to_owned()));
        }
    }

    fn by_place(&mut self, real: &Path, text: &str, access: Access) {
        let zone = self.zone(real);
        if zone == Zone::Data || access.removes() && self.project.places.data.starts_with(real) {
            self.raise(&rules::SELF_DATA, text);
        }
        match zone {
            Zone::Foreign(rule) => self.raise(rule, text),
            Zone::Outside if access.changes() => {
                let rule = if self.file_tool && !self.third_party {
                    &rules::OUTSIDE_EDIT
                } else {
                    &rules::OUTSIDE_WRITE
                };
                self.raise(rule, &real.to_string_lossy());
            }
            _ => {}
        }
        match zone {
            Zone::Device if !self.file_tool => {}
            _ if access.changes() => self.needs.push(Need::Edit(real.to_owned())),
            Zone::Project | Zone::Plans | Zone::Memory => {}
            _ if is_saved_output(real, self.project) => {}
            _ => self.needs.push(Need::Read(real.to_owned())),
        }
    }

    /// Raises a finding if `content` gives an instruction file an import that it does not have yet.
    fn imports(&mut self, written: &Path, real: &Path, content: Option<&str>) {
        let instructs = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_ascii_lowercase();
            rules::among(
                &name.to_string_lossy(),
                "claude.md claude.local.md agents.md",
            ) || path.ancestors().any(|up| up.ends_with(".claude/rules"))
        };
        let is_memory_index = real.ends_with("MEMORY.md") && is_memory_note(real, self.project);
        let named = under_usual_name(real, &self.project.places);
        if !instructs(written) && !instructs(&named) && !is_memory_index {
            return;
        }
        let Some(content) = content.filter(|content| !content.contains(UNKNOWN)) else {
            return self.raise(&rules::CONFIG_IMPORT, "the new text cannot be told");
        };
        let before = mentions(&outside_code(
            &self.facts.text(real, MAX_INSTRUCTIONS).unwrap_or_default(),
        ));
        let is_file = |name: &str| {
            let dotted = name
                .trim_end_matches('.')
                .rsplit('/')
                .next()
                .is_some_and(|last| last.contains('.'));
            dotted || name.starts_with(['~', '/', '.']) || self.exists(&real.with_file_name(name))
        };
        let new = mentions(&outside_code(content))
            .into_iter()
            .find(|name| !before.contains(name) && is_file(name));
        if let Some(name) = new {
            self.raise(&rules::CONFIG_IMPORT, &name);
        }
    }
}

/// Markdown without its fenced blocks and the code spans that end on their line.
fn outside_code(markdown: &str) -> String {
    let mut fenced = false;
    let mut prose = String::new();
    for line in markdown.lines() {
        let fence = line
            .strip_prefix("```")
            .is_some_and(|rest| !rest.trim_start_matches('`').contains('`'));
        fenced ^= fence;
        if !fenced && !fence {
            let paired = line.matches('`').count().is_multiple_of(2)
                && !line.contains("\\`")
                && !line.contains("``");
            line.split('`')
                .step_by(if paired { 2 } else { 1 })
                .for_each(|text| prose.extend([text, "\n"]));
        }
    }
    prose
}

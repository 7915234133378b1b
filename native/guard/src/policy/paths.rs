//! The `Read(…)` and `Edit(…)` rules of `claude`'s settings. They are lines of a `.gitignore`, in any case.

use std::path::{Path, PathBuf};

use countersign_paths::{Places, canonical};
use countersign_protocol::Decision;
use globset::{Glob, GlobBuilder, GlobSet};

use super::{Policy, Rule, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Edit,
}

impl Access {
    /// What a path in a rule for this tool is about.
    pub fn of(tool: &str) -> Option<Self> {
        match tool {
            "Read" | "Grep" | "Glob" => Some(Self::Read),
            "Edit" | "Write" | "MultiEdit" | "NotebookEdit" => Some(Self::Edit),
            _ => None,
        }
    }

    pub fn tool(self) -> &'static str {
        match self {
            Self::Read => "Read",
            Self::Edit => "Edit",
        }
    }
}

/// Where a pattern starts.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Anchor {
    /// Where the call is made.
    Here,
    Project,
    Folder(PathBuf),
    /// Above all drives.
    Root,
}

/// A `!` line takes back only earlier lines with the same key.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Key {
    decision: Decision,
    access: Access,
    source: Source,
    anchor: Anchor,
}

#[derive(Clone, Debug)]
struct Line {
    rule: Rule,
    negated: bool,
    /// For what it names, and for all below that.
    globs: [Glob; 2],
    only_folders: bool,
}

#[derive(Clone, Debug)]
struct List {
    key: Key,
    lines: Vec<Line>,
    globs: GlobSet,
}

/// Compiled once, since a search holds each file of a tree against them.
#[derive(Clone, Debug, Default)]
pub struct PathRules(Vec<List>);

/// The folders that relative patterns start from.
pub(super) struct Bases<'a> {
    pub here: &'a [&'a Path],
    pub project: &'a [&'a Path],
}

impl PathRules {
    /// Also gives the rules that are no patterns.
    pub(super) fn of(policy: &Policy, places: &Places, root: Option<&Path>) -> (Self, Vec<Rule>) {
        let (mut lists, mut unsound) = (Vec::<List>::new(), Vec::new());
        for (decision, rule) in policy.rules() {
            let Some((access, pattern)) = pattern_of(rule, decision) else {
                continue;
            };
            for (anchor, pattern) in readings(pattern, rule.source, decision, places, root) {
                let Some(line) = Line::new(rule, &pattern) else {
                    unsound.push(rule.clone());
                    continue;
                };
                let key = Key {
                    decision,
                    access,
                    source: rule.source,
                    anchor,
                };
                match lists.iter_mut().find(|list| list.key == key) {
                    Some(list) => list.lines.push(line),
                    None => lists.push(List {
                        key,
                        lines: vec![line],
                        globs: GlobSet::empty(),
                    }),
                }
            }
        }
        for list in &mut lists {
            match GlobSet::new(list.lines.iter().flat_map(|line| &line.globs)) {
                Ok(globs) => list.globs = globs,
                Err(_) => unsound.extend(list.lines.iter().map(|line| line.rule.clone())),
            }
        }
        (Self(lists), unsound)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn naming(
        &self,
        decision: Decision,
        access: Access,
        path: &Path,
        bases: &Bases<'_>,
    ) -> Option<&Rule> {
        let is_wanted = |list: &&List| list.key.decision == decision && list.key.access == access;
        self.0.iter().filter(is_wanted).find_map(|list| {
            let below = |base: &&Path| list.naming(&slashed(path.strip_prefix(base).ok()?));
            match &list.key.anchor {
                Anchor::Here => bases.here.iter().find_map(below),
                Anchor::Project => bases.project.iter().find_map(below),
                Anchor::Folder(folder) => below(&folder.as_path()),
                Anchor::Root => list.naming(&from_root(&path.to_string_lossy())),
            }
        })
    }
}

impl List {
    /// As in git, the last line for a name decides, and nothing inside a named folder can be taken back.
    fn naming(&self, relative: &str) -> Option<&Rule> {
        if relative.is_empty() || !self.globs.is_match(relative) {
            return None;
        }
        let folders = relative.match_indices('/').map(|(end, _)| end);
        folders.chain([relative.len()]).find_map(|end| {
            let matched = self.globs.matches(relative.get(..end)?);
            let last = (matched.into_iter().rev())
                .filter(|index| index.is_multiple_of(2))
                .filter_map(|index| self.lines.get(index / 2))
                .find(|line| !line.only_folders || end < relative.len())?;
            (!last.negated).then_some(&last.rule)
        })
    }
}

impl Line {
    fn new(rule: &Rule, pattern: &str) -> Option<Self> {
        let (negated, pattern) = match pattern.strip_prefix('!') {
            Some(rest) => (true, rest),
            None => (false, pattern),
        };
        let name = pattern.trim_end_matches('/');
        let anchored = match name.contains('/') {
            true => name.trim_start_matches('/').to_owned(),
            false => format!("**/{name}"),
        };
        let plain = anchored.replace('{', r"\{").replace('}', r"\}");
        let compile = |glob: &str| {
            GlobBuilder::new(glob)
                .literal_separator(true)
                .case_insensitive(true)
                .backslash_escape(true)
                .allow_unclosed_class(true)
                .build()
                .ok()
        };
        Some(Self {
            rule: rule.clone(),
            negated,
            globs: [compile(&plain)?, compile(&format!("{plain}/**"))?],
            only_folders: pattern.ends_with('/'),
        })
    }
}

/// `claude` ignores a path after any tool but `Read` and `Edit`. Where that narrows, it counts here.
pub(super) fn pattern_of(rule: &Rule, decision: Decision) -> Option<(Access, &str)> {
    let access = Access::of(&rule.tool).filter(|_| rule.source != Source::Own)?;
    let pattern = rule.specifier.as_deref().filter(|it| *it != "*")?;
    (decision != Decision::Allow || rule.tool == access.tool()).then_some((access, pattern))
}

/// The lines that a pattern stands for, each with where it starts.
fn readings(
    pattern: &str,
    source: Source,
    decision: Decision,
    places: &Places,
    root: Option<&Path>,
) -> Vec<(Anchor, String)> {
    let narrows = decision != Decision::Allow;
    let (anchor, line) = if let Some(rest) = pattern.strip_prefix("//") {
        (Anchor::Root, format!("/{}", from_root(rest)))
    } else if let Some(rest) = pattern.strip_prefix("~/") {
        (Anchor::Folder(places.home.clone()), format!("/{rest}"))
    } else if pattern.starts_with('/') && source == Source::User {
        (Anchor::Folder(places.claude.clone()), pattern.to_owned())
    } else if pattern.starts_with('/') {
        (Anchor::Project, pattern.to_owned())
    } else {
        let (sign, rest) = pattern.split_at(usize::from(pattern.starts_with('!')));
        let rest = rest.strip_prefix("./").unwrap_or(rest);
        (Anchor::Here, format!("{sign}{rest}"))
    };
    // `dir/**` stands for the folder. One that narrows is thus a bare name, and holds at any depth.
    let line = match line.strip_suffix("/**") {
        None | Some("" | "!") => line,
        Some(folder) if narrows || folder.contains('/') || folder.starts_with('!') => {
            folder.to_owned()
        }
        Some(folder) => format!("/{folder}"),
    };
    let mut readings = vec![(anchor.clone(), line.clone())];
    if narrows {
        let base = match &anchor {
            Anchor::Here | Anchor::Project => root,
            Anchor::Folder(folder) => Some(folder.as_path()),
            Anchor::Root => Some(Path::new("/")),
        };
        if let Some(real) = base.and_then(|base| through_links(&line, base)) {
            readings.push((Anchor::Root, real));
        }
        // Whoever writes `/secrets` in their own settings most likely means the project's.
        if anchor == Anchor::Folder(places.claude.clone()) {
            readings.push((Anchor::Project, line));
        }
    }
    readings
}

/// The line for where its first, plain names really lead, if a link is among them.
fn through_links(line: &str, base: &Path) -> Option<String> {
    let names: Vec<&str> = line.split('/').filter(|name| !name.is_empty()).collect();
    let is_plain = |name: &&&str| !name.contains(['*', '?', '[', '\\', '!']) && **name != "..";
    let (plain, rest) = names.split_at(names.iter().take_while(is_plain).count());
    let written = base.join(plain.join("/"));
    let is_linked = written.ancestors().take(plain.len()).any(Path::is_symlink);
    let real = is_linked.then(|| canonical(&written).ok())??;
    let real = from_root(&real.to_string_lossy()).replace('[', r"\[");
    Some(
        format!("/{}", [&[real.as_str()], rest].concat().join("/"))
            .trim_end_matches('/')
            .to_owned(),
    )
}

fn slashed(path: &Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}

/// An absolute path as a rule spells it after `//`: `C:\Users\me` is `c/Users/me`.
pub(crate) fn from_root(path: &str) -> String {
    let path = path.strip_prefix(r"\\?\").unwrap_or(path);
    match path.split_once(':') {
        Some((drive, rest)) if drive.len() == 1 && rest.starts_with(['/', '\\']) => {
            drive.to_ascii_lowercase() + &rest.replace('\\', "/")
        }
        _ => slashed(Path::new(path)).trim_start_matches('/').to_owned(),
    }
}

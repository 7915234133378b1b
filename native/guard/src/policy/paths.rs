//! The path in `Read(…)` and `Edit(…)`: a line of a `.gitignore`, with a place where it starts.

use std::path::{Path, PathBuf};

use countersign_paths::{Places, canonical};
use countersign_protocol::Decision;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::{Rule, Source, rule::Subject};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Edit,
    /// By a confined command.
    InSandbox,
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
            Self::InSandbox => "SandboxRead",
        }
    }
}

/// Where a pattern starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Anchor {
    /// Where the call is made.
    Here,
    Project,
    Home,
    /// The folder of the user's own settings.
    Settings,
    /// Above all drives.
    Root,
}

#[derive(Clone, Debug)]
pub(super) struct PathPattern {
    pub anchor: Anchor,
    /// It starts with `/` or with `**/`.
    line: String,
    /// It takes back what earlier rules of its list name.
    is_negated: bool,
}

impl PathPattern {
    pub fn new(pattern: &str, rule: &Rule) -> Self {
        // No line of `policy.toml` takes back a `deny`.
        let negated = pattern.strip_prefix('!').filter(|_| !rule.is_own());
        let (anchor, mut line) = if let Some(rest) = pattern.strip_prefix("//") {
            (Anchor::Root, format!("/{}", from_root(rest)))
        } else if let Some(rest) = pattern.strip_prefix("~/") {
            (Anchor::Home, format!("/{rest}"))
        } else if pattern.starts_with('/') && rule.source == Source::User {
            (Anchor::Settings, pattern.to_owned())
        } else if pattern.starts_with('/') {
            (Anchor::Project, pattern.to_owned())
        } else {
            let rest = negated.unwrap_or(pattern).trim_start_matches("./");
            // The user's own leave for a folder of the project is none for that of a worktree.
            match rule.is_own() && !rule.narrows() {
                true => (Anchor::Project, rest.to_owned()),
                false => (Anchor::Here, rest.to_owned()),
            }
        };
        if rule.is_own() && rule.narrows() {
            while line.contains("//") {
                line = line.replace("//", "/");
            }
            line = match line.trim_end_matches('/') {
                "" => "/**".to_owned(),
                name => name.to_owned(),
            };
        }
        // `dir/**` stands for the folder. One that narrows is thus a bare name, and holds at any depth.
        let line = match line.strip_suffix("/**") {
            None | Some("") => line,
            Some(folder) if rule.narrows() || negated.is_some() => folder.to_owned(),
            Some(folder) => format!("/{}", folder.trim_start_matches('/')),
        };
        Self {
            anchor,
            line: match line.trim_end_matches('/').contains('/') {
                true => format!("/{}", line.trim_start_matches('/')),
                false => format!("**/{line}"),
            },
            is_negated: negated.is_some(),
        }
    }

    /// What narrows also holds where its first names really lead, and where its author may have meant.
    fn readings(
        &self,
        narrows: bool,
        places: &Places,
        root: Option<&Path>,
    ) -> Vec<(Anchor, String)> {
        let mut readings = vec![(self.anchor, self.line.clone())];
        if narrows && !self.is_negated {
            let base = match self.anchor {
                Anchor::Here | Anchor::Project => root,
                Anchor::Home => Some(places.home.as_path()),
                Anchor::Settings => Some(places.claude.as_path()),
                Anchor::Root => Some(Path::new("/")),
            };
            let line = self.line.strip_prefix("**/").unwrap_or(&self.line);
            let real = base.and_then(|base| through_links(line, base));
            readings.extend(real.map(|real| (Anchor::Root, real)));
            if self.anchor == Anchor::Settings {
                readings.push((Anchor::Project, self.line.clone()));
            }
        }
        readings
    }
}

/// How a line and a path are written before they are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Spelling {
    Exact,
    /// As `claude` compares them.
    Lowered,
    /// As any file system may.
    Folded,
    /// One byte for each letter, since `?` and `[…]` match a byte.
    Narrowed,
}

impl Spelling {
    fn of(self, text: &str) -> String {
        match self {
            Self::Exact => text.to_owned(),
            Self::Lowered => text.to_ascii_lowercase(),
            Self::Folded => countersign_paths::fold(text),
            Self::Narrowed => text.replace(|letter: char| !letter.is_ascii(), "\u{1}"),
        }
    }
}

/// A `!` line takes back only earlier lines with the same key.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Key {
    decision: Decision,
    access: Access,
    source: Source,
    anchor: Anchor,
    spelling: Spelling,
    /// Its line names the temp directory. The home is never temp, even where it lies in it.
    spares_home: bool,
}

/// Compiled once, since a search holds each file of a tree against them.
#[derive(Clone, Debug, Default)]
pub(super) struct PathRules(Vec<(Key, Gitignore)>);

/// The folders that patterns start from.
#[derive(Clone, Copy)]
pub(super) struct Bases<'a> {
    pub places: &'a Places,
    /// The project's root, the top of the call's working tree, and the call's folder.
    pub folders: Option<[&'a Path; 3]>,
}

impl PathRules {
    /// Also gives the rules that are no patterns.
    pub fn of<'r>(
        rules: &'r [Rule],
        places: &Places,
        root: Option<&Path>,
    ) -> (Self, Vec<&'r Rule>) {
        let (mut lists, mut unsound) = (Vec::<(Key, GitignoreBuilder, &Rule)>::new(), Vec::new());
        let temp = format!("/{}", from_root(&places.temp.to_string_lossy()));
        for rule in rules {
            let patterns = rule.subjects.iter().filter_map(|subject| match subject {
                Subject::Path(access, pattern) => Some((*access, pattern)),
                _ => None,
            });
            for (access, pattern) in patterns {
                let has_class = pattern.line.contains(['?', '[']) || pattern.is_negated;
                let spellings: &[Spelling] = match rule.narrows() {
                    true if has_class => &[Spelling::Folded, Spelling::Narrowed],
                    false if rule.is_own() && !cfg!(windows) => &[Spelling::Exact],
                    true => &[Spelling::Folded],
                    false => &[Spelling::Lowered],
                };
                for (anchor, line) in pattern.readings(rule.narrows(), places, root) {
                    for &spelling in spellings {
                        let key = Key {
                            decision: rule.decision,
                            access,
                            source: rule.source,
                            anchor,
                            spelling,
                            spares_home: !rule.narrows() && access == Access::Read && line == temp,
                        };
                        if lists.iter().all(|(other, ..)| *other != key) {
                            lists.push((key.clone(), GitignoreBuilder::new("."), rule));
                        }
                        let sign = if pattern.is_negated { "!" } else { "" };
                        let line = format!("{sign}{}", as_line(&spelling.of(&line), rule));
                        let list = lists.iter_mut().find(|(other, ..)| *other == key);
                        let from = Some(PathBuf::from(rule.cited()));
                        if list.is_some_and(|(_, list, _)| list.add_line(from, &line).is_err()) {
                            unsound.push(rule);
                        }
                    }
                }
            }
        }
        let built = lists.into_iter().filter_map(|(key, list, first)| {
            Some((key, list.build().map_err(|_| unsound.push(first)).ok()?))
        });
        (Self(built.collect()), unsound)
    }

    pub fn narrows(&self) -> bool {
        self.0
            .iter()
            .any(|(key, _)| key.decision != Decision::Allow)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The citation of a rule that names the path, of those whose source `counts`.
    pub fn naming(
        &self,
        decision: Decision,
        access: Access,
        path: &Path,
        bases: Bases<'_>,
        counts: impl Fn(Source) -> bool,
    ) -> Option<String> {
        let is_wanted = |key: &Key| {
            (key.decision, key.access) == (decision, access)
                && counts(key.source)
                && !(key.spares_home && path.starts_with(&bases.places.home))
        };
        let mut lists = self.0.iter().filter(|(key, _)| is_wanted(key));
        lists.find_map(|(key, list)| {
            let below = |base: &Path| naming(key, list, &slashed(path.strip_prefix(base).ok()?));
            // For `claude` a relative pattern moves with `cd`. One that narrows also stays where it was.
            let folders = match (key.anchor, decision) {
                (Anchor::Root, _) => return naming(key, list, &from_root(&path.to_string_lossy())),
                (Anchor::Home, _) => return below(&bases.places.home),
                (Anchor::Settings, _) => return below(&bases.places.claude),
                (Anchor::Here, Decision::Allow) => 1..2,
                (Anchor::Project, Decision::Allow) => 0..1,
                (Anchor::Here, _) => 0..3,
                (Anchor::Project, _) => 0..2,
            };
            let mut folders = bases.folders?.get(folders)?.to_vec();
            folders.dedup();
            folders.into_iter().find_map(below)
        })
    }
}

/// As in git, the last line for a name decides, and nothing inside a named folder can be taken back.
fn naming(key: &Key, list: &Gitignore, relative: &str) -> Option<String> {
    let relative = match relative {
        // Where all in a folder is refused, so is the folder.
        "" if key.source == Source::Own && key.decision != Decision::Allow => "\0".to_owned(),
        "" => return None,
        _ => key.spelling.of(relative),
    };
    let folders = relative.match_indices('/').map(|(end, _)| end);
    folders.chain([relative.len()]).find_map(|end| {
        let matched = list.matched(relative.get(..end)?, end < relative.len());
        let line = matched.inner().filter(|_| matched.is_ignore())?;
        Some(line.from()?.to_string_lossy().into_owned())
    })
}

/// Braces and a last space stand for themselves. A class that the library does not know stands for any letter.
fn as_line(pattern: &str, rule: &Rule) -> String {
    let mut line = (pattern.replace(r"\{", "{").replace(r"\}", "}"))
        .replace('{', r"\{")
        .replace('}', r"\}");
    if line.ends_with(' ') && !line.ends_with(r"\ ") {
        line.insert(line.len() - 1, '\\');
    }
    if !rule.narrows() {
        return line.replace("[!", "[!/").replace("[^", "[^/");
    }
    let named = || regex::Regex::new(r"\[[^\]]*(\[[:=.][^\]]*[:=.]\][^\]\[]*)+\]").ok();
    match line.contains(']').then(named).flatten() {
        Some(named) => named.replace_all(&line, "?").into_owned(),
        None => line,
    }
}

/// The line for where its first, plain names really lead, if a link is among them.
fn through_links(line: &str, base: &Path) -> Option<String> {
    let names: Vec<&str> = line.split('/').filter(|name| !name.is_empty()).collect();
    let is_plain = |name: &&&str| !name.contains(['*', '?', '[', '\\']) && **name != "..";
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

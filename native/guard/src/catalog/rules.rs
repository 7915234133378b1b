//! The reasons to ask or refuse.

use std::path::Path;

use countersign_protocol::{Category, Decision};

use super::{
    Arguments, Table,
    pattern::{self, Reading},
};
use crate::text::wildcard;

include!(concat!(env!("OUT_DIR"), "/rules.rs"));

/// One reason to ask or refuse.
#[derive(Debug)]
pub struct Rule {
    pub id: &'static str,
    pub topic: &'static str,
    pub category: Category,
    /// For `claude`'s own tools, and without `relax`.
    pub decision: Decision,
    pub message: &'static str,
    paths: &'static [PathPattern],
    except: &'static [PathPattern],
    /// Calls that raise it: a shell command, or a tool's name and its JSON input.
    pub matching: &'static [&'static str],
    /// Similar calls that raise nothing.
    pub quiet: &'static [&'static str],
}

#[derive(Debug)]
struct PathPattern {
    anchored: bool,
    /// Also matches all that the folder holds.
    below: bool,
    parts: &'static [&'static str],
    ends: Ends,
}

/// The sets of bytes that some names begin and end with. Whole projects are held against hundreds of
/// patterns, and this rules out nearly all of those at once.
#[derive(Clone, Copy, Debug)]
struct Ends {
    first: u64,
    last: u64,
}

impl Ends {
    /// A wildcard adds nothing, since it stands for any byte.
    const fn of(mut names: &[&str]) -> Self {
        const fn bit(byte: Option<&u8>) -> u64 {
            match byte {
                None | Some(b'*' | b'?') => 0,
                Some(byte) => 1 << (*byte % 61),
            }
        }
        let (mut first, mut last) = (0, 0);
        while let [name, rest @ ..] = names {
            first |= bit(name.as_bytes().first());
            last |= bit(name.as_bytes().last());
            names = rest;
        }
        Self { first, last }
    }

    fn includes(self, other: Self) -> bool {
        other.first & !self.first == 0 && other.last & !self.last == 0
    }
}

impl Rule {
    /// Whether this rule names the path with these lower-case parts.
    fn names(&self, parts: &[&str], ends: Ends) -> bool {
        let fits = |pattern: &PathPattern| ends.includes(pattern.ends) && pattern.matches(parts);
        let any = |patterns: &[PathPattern]| patterns.iter().any(fits);
        any(self.paths) && !any(self.except)
    }
}

impl PathPattern {
    fn matches(&self, path: &[&str]) -> bool {
        let same = |names: &[&str]| {
            self.parts
                .iter()
                .zip(names)
                .all(|(part, name)| wildcard::matches(part, name))
        };
        let mut windows = path.windows(self.parts.len());
        match (self.anchored, self.below) {
            (true, below) => {
                (below || path.len() == self.parts.len()) && windows.next().is_some_and(same)
            }
            (false, true) => windows.any(same),
            (false, false) => windows.next_back().is_some_and(same),
        }
    }
}

/// The rules of these categories that name `path`, in any system's spelling.
pub(crate) fn naming(path: &Path, wanted: impl Fn(Category) -> bool) -> Vec<&'static Rule> {
    let text = countersign_paths::fold(&path.to_string_lossy());
    // Windows ignores a name's last dots and spaces, and `::$DATA` or `::$INDEX_ALLOCATION` names it whole.
    let names = text.split(['/', '\\']).map(|name| {
        name.split_once("::$")
            .map_or(name, |(whole, _)| whole)
            .trim_end_matches(['.', ' '])
    });
    let parts: Vec<&str> = names.filter(|name| !name.is_empty()).collect();
    let ends = Ends::of(&parts);
    WITH_PATHS
        .iter()
        .copied()
        .filter(|rule| wanted(rule.category) && rule.names(&parts, ends))
        .collect()
}

/// The rules that name this command.
pub(crate) fn for_command<'a>(args: &'a Arguments<'_>) -> impl Iterator<Item = &'static Rule> + 'a {
    (COMMANDS.rows(&args.program))
        .filter(|(row, _)| pattern::matches(row, args, Reading::Wary))
        .filter_map(|(_, number)| ALL.get(number).copied())
}

//! The rules and the tables of programs, as the build compiles them from `rules/` and `programs/`.

pub(crate) mod arguments;
pub(crate) mod pattern;
pub(crate) mod wildcard;

use countersign_protocol::{Category, Decision};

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
}

/// Rows of a program, a [`pattern`] of its arguments and a value, sorted by program.
pub(crate) struct Table<T: 'static>(&'static [(&'static str, &'static str, T)]);

impl Rule {
    /// Whether this rule names the path with these lower-case parts.
    pub(crate) fn names(&self, parts: &[&str]) -> bool {
        let any = |patterns: &[PathPattern]| patterns.iter().any(|pattern| pattern.matches(parts));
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

impl<T: Copy> Table<T> {
    pub fn rows(&self, program: &str) -> impl Iterator<Item = (&'static str, T)> {
        let first = self.0.partition_point(|row| row.0 < program);
        self.0
            .iter()
            .skip(first)
            .take_while(move |row| row.0 == program)
            .map(|row| (row.1, row.2))
    }

    pub fn has(&self, program: &str) -> bool {
        self.rows(program).next().is_some()
    }
}

/// Whether a table, or the guard's own code, knows this program.
pub(crate) fn knows(program: &str) -> bool {
    among(
        program,
        "rm rmdir unlink rimraf dd chmod chown eval source cd export set socat telnet pwsh powershell",
    ) || COMMANDS.has(program)
        || [&OPTIONS, &OPERANDS, &READ_ONLY, &WRAPPERS, &OFFERS]
            .iter()
            .any(|table| table.has(program))
}

/// Whether `word` is one of the space-separated `words`.
pub(crate) fn among(word: &str, words: &str) -> bool {
    words.split_ascii_whitespace().any(|one| one == word)
}

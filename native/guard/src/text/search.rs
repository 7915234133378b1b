//! The patterns and globs of `grep`, `rg` and their kin.

use std::path::Path;

use globset::GlobBuilder;
use regex::{Regex, RegexBuilder};

use crate::text::{SOME, UNKNOWN, among, file_name, wildcard};

const CLASSES: &str = "alnum alpha blank cntrl digit graph lower print punct space upper xdigit";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Dialect {
    Fixed,
    Basic,
    Extended,
    #[default]
    Perl,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Search {
    /// Any of them may match. One that holds [`UNKNOWN`] could match anything.
    pub patterns: Vec<String>,
    pub dialect: Dialect,
    pub ignores_case: bool,
    pub whole_words: bool,
    pub inverted: bool,
    pub follows_links: bool,
    pub skips_hidden: bool,
    pub skips_ignored: bool,
    /// If there are any, only files that match one are searched, hidden or ignored as they may be.
    pub include: Vec<String>,
    /// One that ends in `/` names only folders.
    pub exclude: Vec<String>,
    pub exclude_files: Vec<String>,
}

impl Search {
    /// Adds a glob as `rg` takes it: `!` excludes, and a later glob wins over an earlier one.
    pub fn add_glob(&mut self, glob: &str) {
        match glob.strip_prefix('!') {
            Some(excluded) => self.exclude.push(excluded.to_owned()),
            None => {
                self.exclude.clear();
                self.include.push(glob.to_owned());
            }
        }
    }
}

/// `None` if the pattern is not known, or not one that can be translated.
pub(crate) fn compile(search: &Search) -> Option<Regex> {
    let translate = |pattern: &str| match search.dialect {
        _ if pattern.contains([UNKNOWN, SOME]) => None,
        Dialect::Fixed => Some(regex::escape(pattern)),
        dialect => translated(pattern, dialect),
    };
    let lines = search
        .patterns
        .iter()
        .flat_map(|pattern| pattern.split('\n'));
    let any = lines.map(translate).collect::<Option<Vec<_>>>()?.join("|");
    // The greps disagree on classes, and on matches of nothing. The translation then matches more than any of
    // them, which would leave too few lines when it is inverted.
    let is_plain = |letter: char| letter.is_alphanumeric() || "_ |".contains(letter);
    let are_words = any.chars().all(is_plain) && !any.split('|').any(str::is_empty);
    let has_class =
        |part: &str| part.starts_with(|it: char| it.is_alphabetic() || "<>".contains(it));
    let is_unsure = any.split('\\').skip(1).any(has_class) || search.whole_words && !are_words;
    if search.inverted && is_unsure {
        return None;
    }
    let whole = if search.whole_words && are_words {
        format!(r"(?:^|\W)(?:{any})(?:\W|$)")
    } else {
        any
    };
    RegexBuilder::new(&whole)
        .case_insensitive(search.ignores_case)
        .multi_line(true)
        .crlf(true)
        .build()
        .ok()
        .filter(|regex| !(search.inverted && regex.is_match("")))
}

/// In the syntax of the `regex` crate. `None` where GNU's grep, BSD's and ugrep disagree.
fn translated(pattern: &str, dialect: Dialect) -> Option<String> {
    let mut result = String::new();
    let mut letters = pattern.chars();
    let swapped = |letter| dialect == Dialect::Basic && "(){}|+?".contains(letter);
    while let Some(letter) = letters.next() {
        let starts = result.is_empty() || result.ends_with(['(', '|']) && !result.ends_with(r"\(");
        let counts = (letters.as_str()).starts_with(|it: char| it.is_ascii_digit() || it == ',');
        let is_posix = dialect != Dialect::Perl;
        match letter {
            '\\' => match letters.next() {
                Some(next) if swapped(next) => result.push(next),
                // To POSIX these are plain letters, and to some greps classes: either may be meant.
                Some(next @ ('d' | 'D' | 't')) if is_posix => {
                    result.push_str(&format!(r"(?:\{next}|{next})"));
                }
                Some(next) if is_posix && next.is_alphanumeric() && !"wWsSbB".contains(next) => {
                    return None;
                }
                Some('`') if is_posix => result.push('^'),
                Some('\'') if is_posix => result.push('$'),
                next => result.extend(['\\', next.unwrap_or('\\')]),
            },
            '[' if is_posix => result.push_str(&bracket(&mut letters)?),
            '*' if starts => result.push_str(r"\*"),
            '{' if !counts && !result.ends_with(r"\p") && !result.ends_with(r"\x") => {
                result.push_str(r"\{")
            }
            _ if swapped(letter) => result.extend(['\\', letter]),
            _ => result.push(letter),
        }
        // To GNU's grep `a+?` is `(a+)?`, and to the others it is lazy.
        let before = result.strip_suffix("+?").or(result.strip_suffix("}?"));
        if is_posix && before.is_some_and(|it| !it.ends_with('\\')) {
            return None;
        }
    }
    Some(result)
}

/// A POSIX bracket expression, in which only `]`, `^`, `-` and named classes are special.
fn bracket(letters: &mut std::str::Chars<'_>) -> Option<String> {
    let mut class = String::from("[");
    while let Some(letter) = letters.next() {
        let rest = letters.as_str();
        match letter {
            ']' if class != "[" && class != "[^" => return Some(class + "]"),
            '[' if rest.starts_with(':') => {
                let (name, rest) = rest.split_once(']')?;
                among(name.trim_matches(':'), CLASSES).then_some(())?;
                class.extend(["[", name, "]"]);
                *letters = rest.chars();
            }
            '[' if rest.starts_with(['=', '.']) => return None,
            // To ugrep a backslash escapes here too.
            '\\' if rest.starts_with(char::is_alphanumeric) || rest.starts_with(']') => {
                return None;
            }
            '\\' | '[' | ']' | '&' | '~' => class.extend(['\\', letter]),
            _ => class.push(letter),
        }
    }
    None
}

/// Whether a search tool's glob names this path, by its last name or as a whole.
pub(crate) fn named_by<'g>(
    globs: impl IntoIterator<Item = &'g String>,
    path: &Path,
    unreadable: bool,
) -> bool {
    globs.into_iter().any(|glob| {
        let glob = glob.trim_start_matches("./").trim_end_matches('/');
        if glob.contains(UNKNOWN) {
            unreadable
        } else if glob.contains(['/', '{']) {
            let built = GlobBuilder::new(&format!("**/{}", glob.trim_start_matches('/'))).build();
            built.map_or(unreadable, |glob| glob.compile_matcher().is_match(path))
        } else {
            wildcard::matches_glob(glob, &file_name(path))
        }
    })
}

/// The files of a type, as `rg --type` and the Grep tool name it.
pub(crate) fn type_globs(name: &str) -> Vec<String> {
    let globs = match name {
        "rust" => "*.rs",
        "py" | "python" => "*.py *.pyi",
        "js" | "ts" | "typescript" => "*.js *.jsx *.mjs *.cjs *.vue *.ts *.tsx *.mts *.cts",
        "md" | "markdown" => "*.md *.mdx *.markdown",
        "c" | "cpp" => "*.c *.h *.cc *.cpp *.hpp *.cxx *.hh",
        "kotlin" => "*.kt *.kts",
        "go" | "java" | "css" | "html" | "php" | "sql" | "swift" | "toml" => {
            return vec![format!("*.{name}")];
        }
        _ => "*",
    };
    globs.split(' ').map(str::to_owned).collect()
}

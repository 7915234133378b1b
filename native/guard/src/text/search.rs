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
        Dialect::Fixed => Some((regex::escape(pattern), Fit::Exact)),
        dialect => translated(pattern, dialect),
    };
    let lines = search
        .patterns
        .iter()
        .flat_map(|pattern| pattern.split('\n'));
    let (parts, fits): (Vec<_>, Vec<_>) = lines.map(translate).collect::<Option<_>>()?;
    let any = parts.join("|");
    // The greps disagree on what a whole word is, unless it is plainly one.
    let is_plain = |letter: char| letter.is_alphanumeric() || "_ |".contains(letter);
    let are_words = any.chars().all(is_plain) && !any.split('|').any(str::is_empty);
    let is_wider = fits.contains(&Fit::Wider) || search.whole_words && !are_words;
    if search.inverted && is_wider {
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

/// How a translation stands to what GNU's grep, BSD's, ugrep and ripgrep match.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fit {
    Exact,
    /// They disagree, and it matches all that any of them does. Inverted, that would leave too few lines.
    Wider,
}

/// What came last in a pattern.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Last {
    /// Nothing, or the start of a group or of an alternative.
    Opening,
    /// It matches a place, and no letter.
    Anchor,
    Repetition,
    Other,
}

/// In the syntax of the `regex` crate. `None` where the greps disagree, and no pattern covers them all.
fn translated(pattern: &str, dialect: Dialect) -> Option<(String, Fit)> {
    let (mut result, mut fit, mut last) = (String::new(), Fit::Exact, Last::Opening);
    let (mut letters, mut depth) = (pattern.chars(), 0_usize);
    let (is_basic, is_posix) = (dialect == Dialect::Basic, dialect != Dialect::Perl);
    while let Some(first) = letters.next() {
        let letter = match first {
            '\\' => letters.next()?,
            _ => first,
        };
        let (is_escaped, rest) = (first == '\\', letters.as_str());
        let is_special = is_escaped == (is_basic && "(){}|+?".contains(letter));
        let counts = rest.starts_with(|it: char| it.is_ascii_digit() || it == ',');
        let ends = rest.is_empty() || rest.starts_with(if is_basic { r"\|" } else { "|" });
        let mut wider = |text: String| {
            fit = Fit::Wider;
            text
        };
        let (text, kind) = match letter {
            '(' | '|' if is_special => {
                depth += usize::from(letter == '(');
                (letter.into(), Last::Opening)
            }
            ')' if is_special => {
                depth = depth.checked_sub(1)?;
                (letter.into(), Last::Other)
            }
            '^' if is_special && depth == 0 && last == Last::Opening => ("^".into(), Last::Anchor),
            '$' if is_special && depth == 0 && ends => ("$".into(), Last::Anchor),
            // Elsewhere these are letters to some, anchors to others, and nothing to ugrep.
            '^' | '$' if is_special => (wider(format!(r"(?:\{letter}?)")), Last::Anchor),
            '*' if is_special && matches!(last, Last::Opening | Last::Anchor) && is_basic => {
                (wider(r"(?:\*?)".into()), Last::Anchor)
            }
            // These start a group with flags, or make a repetition lazy.
            '?' if is_special && !is_posix && last != Last::Anchor => ("?".into(), Last::Other),
            '{' if is_special && !counts => (r"\{".into(), Last::Other),
            // To GNU's grep `a+?` is `(a+)?`, and to the others it is lazy.
            '*' | '+' | '?' | '{' if is_special && last != Last::Other => return None,
            '*' | '+' | '?' if is_special => (letter.into(), Last::Repetition),
            '{' if is_special => {
                let (count, rest) = rest.split_once(if is_basic { r"\}" } else { "}" })?;
                letters = rest.chars();
                (format!("{{{count}}}"), Last::Repetition)
            }
            '[' if is_special && is_posix => (bracket(&mut letters)?, Last::Other),
            '[' if is_special => match perl_bracket(&mut letters)? {
                class if class.contains('\\') => (wider(class), Last::Other),
                class => (class, Last::Other),
            },
            '.' if is_special => (".".into(), Last::Other),
            'B' | '`' | '\'' if is_escaped => (wider(format!("(?:{letter}?)")), Last::Anchor),
            'b' if is_escaped => (wider(r"\b".into()), Last::Anchor),
            '<' | '>' if is_escaped => (wider(format!(r"(?:\{letter}|{letter})")), Last::Anchor),
            // To POSIX these are plain letters, and to some greps classes: either may be meant.
            'd' | 'D' | 't' if is_escaped && is_posix => {
                (wider(format!(r"(?:\{letter}|{letter})")), Last::Other)
            }
            'w' | 'W' | 's' | 'S' if is_escaped => (wider(format!(r"\{letter}")), Last::Other),
            _ if is_escaped && letter.is_alphanumeric() && is_posix => return None,
            _ if is_escaped && letter.is_alphanumeric() => {
                // As `\p{Greek}` or `\x{e9}`.
                let has_name = "pPx".contains(letter) && rest.starts_with('{');
                let name = rest.split_inclusive('}').next().filter(|_| has_name);
                letters = rest.get(name.map_or(0, str::len)..)?.chars();
                let escape = format!(r"\{letter}{}", name.unwrap_or_default());
                (wider(escape), Last::Other)
            }
            '-' | ' ' | '#' => (letter.into(), Last::Other),
            _ => (regex::escape(&letter.to_string()), Last::Other),
        };
        result.push_str(&text);
        last = kind;
    }
    Some((result, fit))
}

/// As it is written, unless it has what ripgrep takes for an operation on sets.
fn perl_bracket(letters: &mut std::str::Chars<'_>) -> Option<String> {
    let mut class = String::from("[");
    loop {
        let letter = letters.next()?;
        let rest = letters.as_str();
        match letter {
            ']' if class != "[" && class != "[^" => return Some(class + "]"),
            '[' if rest.starts_with(':') => class.push_str(&named_class(letters)?),
            '\\' => class.extend(['\\', letters.next()?]),
            '&' | '-' | '~' if rest.starts_with(letter) => return None,
            '[' => return None,
            _ => class.push(letter),
        }
    }
}

/// The rest of `[:alpha:]`.
fn named_class(letters: &mut std::str::Chars<'_>) -> Option<String> {
    let (name, rest) = letters.as_str().split_once(']')?;
    *letters = rest.chars();
    among(name.trim_matches(':'), CLASSES).then(|| format!("[{name}]"))
}

/// A POSIX bracket expression, in which only `]`, `^`, `-` and named classes are special.
fn bracket(letters: &mut std::str::Chars<'_>) -> Option<String> {
    let mut class = String::from("[");
    while let Some(letter) = letters.next() {
        let rest = letters.as_str();
        match letter {
            ']' if class != "[" && class != "[^" => return Some(class + "]"),
            '[' if rest.starts_with(':') => class.push_str(&named_class(letters)?),
            '-' if rest.starts_with('-') => return None,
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

//! Matching rules in Claude Code's syntax, the user's own and grants alike.

use std::path::{Path, PathBuf};

use countersign_paths::Project;

use crate::{
    catalog::{
        Arguments, Flag,
        pattern::{self, Reading},
    },
    policy::Rule,
    text::{Word, among, wildcard},
};

/// Stands for a space inside a word, so that `a "b c"` and `a b c` differ.
const INNER_SPACE: &str = "\u{2}";

/// Something that a call does, in the terms that a rule can name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Need {
    Read(PathBuf),
    Edit(PathBuf),
    /// A host.
    Fetch(String),
    /// A tool, with what a rule's parentheses would hold: the skill, or the kind of subagent.
    Tool(String, Option<String>),
    /// No rule can name it.
    Unknown,
}

/// What a `deny` or `ask` rule can name.
#[derive(Clone, Copy)]
pub(crate) enum Act<'a> {
    /// The call as a whole, with its input as it is written.
    Call,
    Need(&'a Need),
    /// A program that runs, also inside a wrapper or a script.
    Command(&'a Arguments<'a>),
    /// One simple command, a builtin too, as it is written.
    Written(&'a str),
    /// A path whose name or size is seen, but not its content.
    Listed(&'a Path),
}

pub(crate) fn names(rule: &Rule, need: &Need, project: &Project) -> bool {
    let specifier = |matches: &dyn Fn(&str) -> bool| rule.specifier.as_deref().is_none_or(matches);
    match need {
        Need::Read(path) => {
            among(&rule.tool, "Read Grep Glob") && specifier(&|glob| covers(glob, path, project))
        }
        Need::Edit(path) => {
            among(&rule.tool, "Edit Write MultiEdit NotebookEdit")
                && specifier(&|glob| covers(glob, path, project))
        }
        Need::Fetch(host) => {
            let domain = |text: &str| {
                wildcard::matches_stars(&text.trim_start_matches("domain:").to_lowercase(), host)
            };
            rule.tool == "WebFetch" && specifier(&domain)
        }
        Need::Tool(tool, detail) => {
            let server = rule
                .tool
                .strip_prefix("mcp__")
                .is_some_and(|server| !server.contains("__"))
                && tool
                    .strip_prefix(&rule.tool)
                    .is_some_and(|rest| rest.starts_with("__"));
            let renamed = among(tool, "Agent Task") && among(&rule.tool, "Agent Task");
            (server || renamed || wildcard::matches_stars(&rule.tool, tool))
                && specifier(&|text| {
                    text == "*" || detail.as_ref().is_some_and(|detail| fits(text, &[detail]))
                })
        }
        Need::Unknown => false,
    }
}

/// `//a` is absolute, `~/a` in the home, and the rest in the project. A bare name matches at any depth.
fn covers(glob: &str, path: &Path, project: &Project) -> bool {
    let (base, rest) = match (glob.strip_prefix("//"), glob.strip_prefix("~/")) {
        (Some(rest), _) => (None, rest.to_owned()),
        (_, Some(rest)) => (Some(&project.places.home), rest.to_owned()),
        _ if glob.trim_end_matches('/').contains('/') => {
            (Some(&project.root), glob.trim_start_matches("./").into())
        }
        _ => (Some(&project.root), format!("**/{glob}")),
    };
    let Ok(relative) = base.map_or(Ok(path), |base| path.strip_prefix(base)) else {
        return false;
    };
    // Windows takes a name in any case.
    let folded = |text: &str| match cfg!(windows) {
        true => text.to_lowercase(),
        false => text.to_owned(),
    };
    let fits = |path: &str| parts_fit(&parts(&folded(&rest)), &parts(&folded(path)));
    let relative = slashed(relative);
    fits(&relative) || base.is_none() && fits(&crate::policy::paths::from_root(&relative))
}

fn parts(path: &str) -> Vec<&str> {
    path.split('/').filter(|part| !part.is_empty()).collect()
}

fn slashed(path: &Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}

/// A pattern that names a folder covers what it holds.
fn parts_fit(pattern: &[&str], path: &[&str]) -> bool {
    match (pattern, path) {
        ([], _) => true,
        (["**", rest @ ..], _) => (0..=path.len())
            .filter_map(|skip| path.get(skip..))
            .any(|tail| parts_fit(rest, tail)),
        ([first, rest @ ..], [name, tail @ ..]) => {
            wildcard::matches_glob(first, name) && parts_fit(rest, tail)
        }
        (_, []) => false,
    }
}

fn is_for_commands(rule: &Rule) -> bool {
    among(&rule.tool, "Bash PowerShell Monitor")
}

/// Whether a rule lets exactly these words run.
pub(crate) fn permits(rule: &Rule, command: &[String]) -> bool {
    is_for_commands(rule)
        && rule
            .specifier
            .as_ref()
            .is_none_or(|specifier| fits(specifier, command))
}

/// Whether a rule forbids this command, however its program and options are spelled or ordered.
pub(crate) fn forbids(rule: &Rule, arguments: &Arguments<'_>) -> bool {
    let Some(specifier) = rule.specifier.as_ref().filter(|_| is_for_commands(rule)) else {
        return false;
    };
    let from = |index| arguments.from(index).iter().map(|word| &word.text);
    let named = |index| {
        std::iter::once(&arguments.program)
            .chain(from(index))
            .collect::<Vec<_>>()
    };
    let verb = arguments
        .operands
        .first()
        .map_or(1, |operand| operand.index);
    if [from(0).collect(), named(1), named(verb)]
        .iter()
        .any(|words| fits(specifier, words))
    {
        return true;
    }
    let wanted: Vec<Word> = split(specifier).into_iter().map(Word::new).collect();
    let Some((_, wanted)) = wanted.split_last().filter(|(last, _)| last.text == "*") else {
        return false;
    };
    let wanted = Arguments::new(wanted);
    let verbs = Word::joined(wanted.operand_words())
        .text
        .to_ascii_lowercase();
    let given = |flag: &Flag<'_>| match &flag.value {
        Some(value) => arguments
            .values(&flag.name)
            .any(|given| wildcard::matches_stars(&value.text, &given.text)),
        None => arguments.has(&flag.name),
    };
    wanted.program == arguments.program
        && pattern::matches(&verbs, arguments, Reading::Wary)
        && wanted
            .options
            .iter()
            .filter(|flag| !flag.cluster)
            .all(given)
}

/// The words of a command as one line, with its program as written and by name.
pub(crate) fn lines(arguments: &Arguments<'_>) -> [String; 2] {
    let line = |index| Word::joined(arguments.from(index)).text;
    [line(0), format!("{} {}", arguments.program, line(1))]
}

/// A final ` *` (or `:*`) also matches no further words.
fn fits(specifier: &str, command: &[impl AsRef<str>]) -> bool {
    fn line(words: &[impl AsRef<str>]) -> String {
        words
            .iter()
            .map(|word| word.as_ref().replace(' ', INNER_SPACE))
            .collect::<Vec<_>>()
            .join(" ")
    }
    let (wanted, given) = (line(&split(specifier)), line(command));
    wildcard::matches_stars(&wanted, &given)
        || wanted
            .strip_suffix(" *")
            .is_some_and(|bare| wildcard::matches_stars(bare, &given))
}

/// The words of a specifier, without their quotes.
fn split(specifier: &str) -> Vec<String> {
    let specifier = specifier
        .strip_suffix(":*")
        .map_or_else(|| specifier.to_owned(), |start| format!("{start} *"));
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    for letter in specifier.chars() {
        match (letter, quote) {
            (' ' | '\t', None) => words.extend(word.take()),
            ('"' | '\'', None) => (quote, word) = (Some(letter), Some(word.unwrap_or_default())),
            _ if quote == Some(letter) => quote = None,
            _ => word.get_or_insert_default().push(letter),
        }
    }
    words.extend(word);
    words
}

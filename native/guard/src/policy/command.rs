//! The command in `Bash(…)` and `Unconfined(…)`.

use std::collections::BTreeSet;

use crate::{
    catalog::{
        Arguments, Flag, Operand,
        pattern::{self, Reading},
        program_name,
    },
    text::{SOME, UNKNOWN, Word, wildcard::matches_stars},
};

/// Stands for a space inside a word, so that `a "b c"` and `a b c` differ.
const INNER_SPACE: &str = "\u{2}";

/// With these, git writes a file or starts a program that its verb alone would not.
const ACTING_GIT: [&str; 7] = [
    "--output",
    "--upload-pack|--receive-pack|--exec|--extcmd",
    "archive|format-patch|bugreport|diagnose -o|--output-directory",
    "checkout-index --prefix",
    "rebase|difftool -x",
    "grep -O|--open-files-in-pager",
    "clone|init -u|-c|--config|--template|--separate-git-dir",
];
/// Always is offered for these as for queries, so a word that is not known must not pass for a revision.
const GIT_QUERIES: &str = "log|show|diff|grep|blame|shortlog|whatchanged|rev-list|reflog|stash";

#[derive(Clone, Debug)]
pub(super) struct Words {
    /// The whole specifier.
    pub written: String,
    /// That without a final ` *` or `:*`, and with single spaces.
    pub start: String,
    /// Any further words may follow, or none.
    pub is_open: bool,
    /// Those of `start`, without their quotes. A `*` in one stands for any text.
    words: Vec<String>,
}

impl Words {
    pub fn new(specifier: &str) -> Self {
        let text = single_spaced(specifier);
        let start = text.strip_suffix(":*").or(text.strip_suffix(" *"));
        let mut words = split(specifier.trim().strip_suffix(":*").unwrap_or(specifier));
        if start.is_some() && text.ends_with(" *") {
            words.pop_if(|last| last == "*");
        }
        Self {
            written: specifier.to_owned(),
            is_open: start.is_some(),
            start: start.unwrap_or(&text).to_owned(),
            words,
        }
    }

    pub fn any() -> Self {
        Self::new("*")
    }

    /// The words as one text.
    pub fn plain(&self) -> String {
        self.words.join(" ")
    }

    /// Whether exactly these words fit. Beside another `*`, a final one stands for at least one more word.
    pub fn must_mean(&self, command: &[String]) -> bool {
        let wanted = line(&self.words);
        let given = line(command);
        let fits = match self.is_open && wanted.contains('*') {
            true => matches_stars(&format!("{wanted} *"), &given),
            false => self.fits(&wanted, &given),
        };
        // A rule for one of git's verbs covers no more ways to act than it names.
        fits && (self.words.len() < 2 || acts(command).is_subset(&acts(&self.words)))
    }

    /// Whether a command's text spells the words as the rule does.
    pub fn is_spelled_in(&self, text: &str) -> bool {
        let text = single_spaced(text);
        self.start.split('*').all(|piece| text.contains(piece))
    }

    pub fn fits_text(&self, text: &str) -> bool {
        self.fits(&self.start, &single_spaced(text))
    }

    /// Whether the command fits, however its program and options are spelled or ordered.
    pub fn may_mean(&self, given: &Arguments<'_>) -> bool {
        let words = Vec::from_iter(self.words.iter().map(Word::new));
        let wanted = Arguments::new(&words);
        let named = |args: &Arguments<'_>, index| {
            let rest = args.from(index).iter().map(|word| &word.text);
            line(std::iter::once(&args.program).chain(rest))
        };
        let verb = given.operands.first().map_or(1, |operand| operand.index);
        let as_written = line(given.words.iter().map(|word| &word.text));
        let fits = |given: &String| {
            self.fits(&line(&self.words), given)
                || self.fits_text(&given.replace(INNER_SPACE, " "))
                || !wanted.program.contains('*') && self.fits(&named(&wanted, 1), given)
        };
        // `git-push` is `git push`.
        let is_verb = given.program.starts_with(&format!("{}-", wanted.program));
        let apart = named(given, 1).replacen('-', " ", usize::from(is_verb));
        [as_written, named(given, 1), named(given, verb), apart]
            .iter()
            .any(fits)
            || wanted.program == given.program && self.fits_in_any_order(&wanted, given)
    }

    /// Whether the command fits up to an operand that is worked out only as it runs.
    pub fn may_become(&self, given: &Arguments<'_>) -> bool {
        let words = Vec::from_iter(self.words.iter().map(Word::new));
        let wanted = Arguments::new(&words);
        let mut pairs = wanted.operand_words().zip(given.operand_words());
        let differing = pairs.find(|(ours, theirs)| !matches_stars(&ours.text, &theirs.text));
        wanted.program == given.program
            && differing.is_some_and(|(_, word)| {
                !word.is_sure() || word.text.contains(SOME) && !word.origin.listed
            })
    }

    fn fits_in_any_order(&self, wanted: &Arguments<'_>, given: &Arguments<'_>) -> bool {
        let is_given = |flag: &Flag<'_>| match &flag.value {
            _ if flag.cluster => true,
            Some(value) => {
                (given.values(&flag.name)).any(|it| matches_stars(&value.text, &it.text))
            }
            None => given.has(&flag.name),
        };
        let is_wanted = |flag: &Flag<'_>| {
            flag.cluster || wanted.options.iter().any(|it| flag.is(&it.name, true))
        };
        let operands = Word::joined(wanted.operand_words()).text;
        let end = if self.is_open { "" } else { " $" };
        let operands = format!("{}{end}", operands.to_ascii_lowercase());
        pattern::matches(&operands, given, Reading::Wary)
            && wanted.options.iter().all(is_given)
            && (self.is_open || given.options.iter().all(is_wanted))
    }

    fn fits(&self, wanted: &str, given: &str) -> bool {
        matches_stars(wanted, given) || self.is_open && matches_stars(&format!("{wanted} *"), given)
    }
}

/// The options with which a command of git acts beyond its verb.
pub(crate) fn acts(command: &[String]) -> BTreeSet<&'static str> {
    let from_git = command
        .iter()
        .skip_while(|word| program_name(word) != "git");
    let words = Vec::from_iter(from_git.map(Word::new));
    let args = Arguments::new(&words);
    let matches = |form: &&str| pattern::matches(form, &args, Reading::Wary);
    let may_be_option = |it: &Operand<'_>| it.word.text.starts_with(UNKNOWN) && !it.follows_dashes;
    let is_open = args.operands.iter().any(may_be_option) && matches(&GIT_QUERIES);
    ACTING_GIT
        .into_iter()
        .filter(|form| is_open && *form == "--output" || matches(form))
        .collect()
}

fn line<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    Vec::from_iter(words.into_iter().map(|word| word.replace(' ', INNER_SPACE))).join(" ")
}

fn single_spaced(text: &str) -> String {
    Vec::from_iter(text.split_ascii_whitespace()).join(" ")
}

fn split(specifier: &str) -> Vec<String> {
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

/// A word as a rule must spell it to mean just that word. `None` if no rule can.
pub(crate) fn quoted(word: &str) -> Option<String> {
    let quote = match word {
        _ if word.contains(['*', '\n', '\t']) => return None,
        _ if word.contains('"') && word.contains('\'') => return None,
        _ if word.contains('"') => "'",
        _ if word.is_empty() || word.contains([' ', '\'']) => "\"",
        _ if super::rule::unescaped(word) != word => "\"",
        _ => return Some(word.to_owned()),
    };
    // A pair of quotes after a backslash keeps it from escaping what follows.
    let word = match super::rule::unescaped(word) == word {
        true => word.to_owned(),
        false => word.replace('\\', &format!("\\{quote}{quote}")),
    };
    Some(format!("{quote}{word}{quote}"))
}

/// The specifier with each backslash standing for itself.
pub(super) fn without_escapes(specifier: &str) -> String {
    let each = |word: String| quoted(&word).unwrap_or(word);
    Vec::from_iter(split(specifier).into_iter().map(each)).join(" ")
}

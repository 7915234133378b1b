//! A command's words, told apart into options and operands.

use super::{Program, Role};
use crate::text::{Word, among, name_and_value, texts, wildcard};

/// More than three of each ASCII letter, so that no option is passed over.
const MAX_LETTERS: usize = 512;

pub(crate) struct Arguments<'a> {
    /// See [`program_name`].
    pub program: String,
    pub entry: &'static Program,
    /// All words, the program's first.
    pub words: &'a [Word],
    pub options: Vec<Flag<'a>>,
    pub operands: Vec<Operand<'a>>,
}

pub(crate) struct Flag<'a> {
    pub name: String,
    pub value: Option<Word>,
    /// What the catalog says of the value. `None` if it does not list the option as one that takes a value.
    pub role: Option<Role>,
    /// The operand that would be the value, were this an option that takes one.
    pub next: Option<&'a Word>,
    /// A word such as `-rf` as a whole. Its letters are listed too.
    pub cluster: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Operand<'a> {
    pub word: &'a Word,
    pub index: usize,
    /// It follows an option that the table does not list, so it may be that option's value.
    pub doubtful: bool,
    /// It stands after `--`, where it is no verb.
    pub follows_dashes: bool,
}

/// The name that the tables use: no folder, version or `.exe`, and in lower case.
pub(crate) fn program_name(written: &str) -> String {
    // To zsh, `=rm` is the path of `rm`.
    let written = written.strip_prefix('=').unwrap_or(written);
    let name = countersign_paths::fold(written.rsplit(['/', '\\']).next().unwrap_or(written));
    let name = [".exe", ".cmd", ".bat"]
        .iter()
        .find_map(|suffix| name.strip_suffix(suffix))
        .unwrap_or(&name);
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    match name.split_once('.') {
        Some(("mkfs", _)) => "mkfs",
        _ if matches!(stem, "python" | "pypy" | "py") => "python",
        _ if among(stem, "pip ruby perl php lua gpg sqlite") => stem,
        _ if among(name, "gsed ggrep gfind gtar grm gcp gmv gcat gtimeout") => {
            name.get(1..).unwrap_or(name)
        }
        _ => name,
    }
    .to_owned()
}

impl<'a> Arguments<'a> {
    pub fn new(words: &'a [Word]) -> Self {
        let program = program_name(words.first().map_or("", |word| &word.text));
        // A row may be for some of a program's verbs only.
        let may_be_verbs = || {
            texts(words)
                .skip(1)
                .take(if program == "git" { 1 } else { 4 })
        };
        let has_verb =
            |verbs: &str| may_be_verbs().any(|word| verbs.split('|').any(|verb| verb == word));
        let entry = Program::named(&program);
        let mut forms = entry.options.iter();
        let form = forms.find(|(verbs, _)| verbs.is_empty() || has_verb(verbs));
        let listed = form.map_or(&[][..], |(_, listed)| listed);
        let mut parsed = Self {
            program,
            entry,
            words,
            options: Vec::new(),
            operands: Vec::new(),
        };
        let mut rest = words.iter().enumerate().skip(1);
        let (mut ended, mut doubtful) = (false, false);
        while let Some((index, word)) = rest.next() {
            if index == 1 && word.text.starts_with('+') && parsed.program == "cargo" {
                continue;
            }
            if ended || !word.text.starts_with('-') || word.text == "-" {
                if let Some(last) = parsed.options.last_mut().filter(|_| doubtful) {
                    last.next = Some(word);
                }
                parsed.operands.push(Operand {
                    word,
                    index,
                    doubtful,
                    follows_dashes: ended,
                });
                doubtful = false;
            } else if word.text == "--" {
                (ended, doubtful) = (true, false);
            } else {
                parsed.option(word, listed, &mut || {
                    rest.next().map(|(_, word)| word.clone())
                });
                let is_open = |last: &Flag<'_>| last.value.is_none() && last.role.is_none();
                doubtful = parsed.options.last().is_some_and(is_open);
            }
        }
        parsed
    }

    fn option(
        &mut self,
        word: &Word,
        listed: &'static [(&'static str, Role)],
        next: &mut dyn FnMut() -> Option<Word>,
    ) {
        let role = |name: &str| Some(listed.iter().find(|(option, _)| *option == name)?.1);
        let is_grep = self.program.ends_with("grep");
        let is_commit = self.program == "git" && self.operand(0) == "commit";
        let mut push = |name: &str, attached: Option<&str>, cluster| {
            let role = role(name);
            // An option listed as `attached` takes a value only in the same word.
            let detached = || {
                role.filter(|role| !matches!(role, Role::Attached | Role::Switch))
                    .and_then(|_| next())
            };
            let value = attached.map(|text| word.with(text)).or_else(detached);
            self.options.push(Flag {
                name: name.to_owned(),
                value,
                role,
                next: None,
                cluster,
            });
        };
        let (name, value) = name_and_value(&word.text);
        // `--regex=a` is `--regexp=a`, cut short.
        // Without the `=` it could be a whole option of its own, but for grep's and `git commit`'s, which are all known.
        let takes_value = value.is_some() || is_commit || is_grep && name != "--binary";
        if name.starts_with("--") && takes_value && role(name).is_none() {
            let longer = listed.iter().filter(|(option, _)| option.starts_with(name));
            return match Vec::from_iter(longer).as_slice() {
                [(only, _)] => push(only, value, false),
                _ => push(name, value, false),
            };
        }
        if name.starts_with("--") || word.text.len() == 2 || name.len() > 2 && role(name).is_some()
        {
            return push(name, value, false);
        }
        if name.len() > 2 {
            push(name, value, true);
        }
        let mut letters = word.text.chars();
        letters.next();
        let mut seen = String::new();
        while seen.len() < MAX_LETTERS {
            let Some(letter) = letters.next().filter(|letter| *letter != '=') else {
                return;
            };
            let short = format!("-{letter}");
            if role(&short).is_some_and(|role| role != Role::Switch) {
                let attached = Some(letters.as_str()).filter(|rest| !rest.is_empty());
                return push(&short, attached.map(|it| it.trim_start_matches('=')), false);
            }
            // A letter may count when it is repeated, as in `rg -uuu`.
            if seen.matches(letter).count() < 3 {
                seen.push(letter);
                push(&short, None, false);
            }
        }
        // Too many letters to tell apart: the rest is an option that nobody knows.
        if !letters.as_str().is_empty() {
            push(&format!("-{}", letters.as_str()), None, false);
        }
    }

    /// Whether one of the options `-a|--all` is given. A long one may be cut short.
    pub fn has(&self, names: &str) -> bool {
        self.options.iter().any(|flag| flag.is(names, true))
    }

    /// As [`Self::has`], for an option that lessens a risk: it must be spelled out.
    pub fn has_exactly(&self, names: &str) -> bool {
        self.flags(names).next().is_some()
    }

    /// Whether no option but these is given.
    pub fn has_only(&self, names: &str) -> bool {
        self.other_than(names).is_none()
    }

    /// The first option that is not one of these.
    pub fn other_than(&self, names: &str) -> Option<&Flag<'a>> {
        (self.options.iter()).find(|flag| !flag.cluster && !flag.is(names, false))
    }

    /// Those of the options `-o|--output` that are given, spelled out.
    pub fn flags<'s>(&'s self, names: &'s str) -> impl DoubleEndedIterator<Item = &'s Flag<'a>> {
        self.options.iter().filter(|flag| flag.is(names, false))
    }

    /// The values given to these options.
    pub fn values<'s>(&'s self, names: &'s str) -> impl Iterator<Item = &'s Word> {
        self.flags(names).filter_map(Flag::given)
    }

    /// Whether this very operand follows one of these options, which the table does not list.
    pub fn follows(&self, operand: &Word, names: &str) -> bool {
        (self.flags(names)).any(|flag| flag.next.is_some_and(|next| std::ptr::eq(next, operand)))
    }

    pub fn value<'s>(&'s self, names: &'s str) -> Option<&'s Word> {
        self.values(names).last()
    }

    pub fn operand_words(&self) -> impl DoubleEndedIterator<Item = &'a Word> + Clone {
        self.operands.iter().map(|operand| operand.word)
    }

    /// The operands but the first.
    pub fn after_verb(&self) -> impl Iterator<Item = &'a Word> + Clone {
        self.operand_words().skip(1)
    }

    /// The index of an operand's word. Without that operand, the end.
    pub fn index_of(&self, position: usize) -> usize {
        (self.operands.get(position)).map_or(self.words.len(), |operand| operand.index)
    }

    /// The index of the first word that is one of these, with spaces between them.
    pub fn find(&self, wanted: &str) -> Option<usize> {
        texts(self.words).position(|text| among(text, wanted))
    }

    /// The text of the word at `index`, or nothing.
    pub fn word(&self, index: usize) -> &'a str {
        self.words.get(index).map_or("", |word| &word.text)
    }

    /// The whole command, for a message.
    pub fn line(&self) -> String {
        Word::joined(self.words).text
    }

    /// The program's own arguments, and the words from `index` on, which are for what it starts.
    pub fn split_at(&self, index: usize) -> (Self, &'a [Word]) {
        (Self::new(self.before(index)), self.from(index))
    }

    /// The text of an operand, or nothing.
    pub fn operand(&self, position: usize) -> &'a str {
        self.word(self.index_of(position))
    }

    /// The words from `index` on.
    pub fn from(&self, index: usize) -> &'a [Word] {
        self.words.get(index..).unwrap_or_default()
    }

    /// The words before `index`.
    pub fn before(&self, index: usize) -> &'a [Word] {
        self.words.get(..index).unwrap_or(self.words)
    }
}

impl Flag<'_> {
    /// Its value, or the operand that may be.
    pub fn given(&self) -> Option<&Word> {
        self.value.as_ref().or(self.next)
    }
    /// Whether this is one of `-a|--all|--signal=kill`. `-#` stands for a digit.
    pub fn is(&self, names: &str, abbreviated: bool) -> bool {
        if !names.contains(&self.name) && !names.contains('*') && !names.contains('#') {
            return false;
        }
        names.split('|').any(|entry| {
            let (name, wanted) = name_and_value(entry);
            // An option that the table lists is whole: `--exclude` is not `--exclude-from`.
            let cut_short = abbreviated
                && self.role.is_none()
                && self.name.len() > 2
                && self.name.starts_with("--");
            let value = || Some(self.given()?.text.to_ascii_lowercase());
            let is_digit = name == "-#" && matches!(self.name.as_bytes(), [b'-', b'0'..=b'9']);
            (is_digit
                || wildcard::matches_stars(name, &self.name)
                || cut_short && name.starts_with(&self.name))
                && wanted.is_none_or(|wanted| {
                    value().is_some_and(|value| wildcard::matches(wanted, &value))
                })
        })
    }
}

//! Text that may be known only in part, and where it came from.

use std::rc::Rc;

pub(crate) use countersign_secrets::is_secret_name;

/// Stands for any text at all. No real word holds a NUL.
pub(crate) const UNKNOWN: char = '\0';
/// Stands for a piece of one ordinary name, such as a process id or a date: no `/`, no `..`, no secret.
pub(crate) const SOME: char = '\u{1}';

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Word {
    pub text: String,
    pub origin: Origin,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origin {
    /// It holds the content of a local file.
    pub file: bool,
    /// It holds something from the network.
    pub download: bool,
    /// It holds the value of this secret variable.
    pub secret: Option<Rc<str>>,
    /// A glob, or a listing such as `find`, named this file; the command did not.
    pub listed: bool,
    /// A listing gave it, so at run time it may be absent, or stand at another place among the words.
    pub optional: bool,
    /// The text is a best guess. It is good for a finding, and for no proof.
    pub guessed: bool,
}

impl Origin {
    pub fn of_file(file: bool) -> Self {
        Self {
            file,
            ..Self::default()
        }
    }

    /// For text that is made from a listing, and is none itself.
    pub fn unlisted(self) -> Self {
        Self {
            listed: false,
            ..self
        }
    }
    pub fn add(&mut self, other: &Self) {
        self.file |= other.file;
        self.download |= other.download;
        self.listed |= other.listed;
        self.optional |= other.optional;
        self.guessed |= other.guessed;
        if self.secret.is_none() {
            self.secret.clone_from(&other.secret);
        }
    }
}

impl Word {
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            origin: Origin::default(),
        }
    }

    pub fn unknown() -> Self {
        Self::new(UNKNOWN)
    }

    /// The name of a file that a glob or a listing has given.
    pub fn listed(text: impl Into<String>) -> Self {
        let mut word = Self::new(text);
        word.origin.listed = true;
        word
    }

    /// The value of a secret variable.
    pub fn secret(name: &str) -> Self {
        let mut word = Self::unknown();
        word.origin.secret = Some(name.into());
        word
    }

    /// Other text of the same origin.
    pub fn with(&self, text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            origin: self.origin.clone(),
        }
    }

    pub fn is_known(&self) -> bool {
        !self.text.contains(UNKNOWN)
    }

    /// Whether this is the text that it will be at run time.
    pub fn is_sure(&self) -> bool {
        self.is_known() && !self.origin.guessed
    }

    /// Whether it is sure, and no listing that comes out empty or shorter can take it away.
    pub fn is_fixed(&self) -> bool {
        self.is_sure() && !self.origin.optional
    }

    /// Whether it is sure, down to each letter.
    pub fn is_exact(&self) -> bool {
        self.is_fixed() && !self.text.contains(SOME)
    }

    pub fn is_option(&self) -> bool {
        self.text.starts_with('-')
    }

    /// A guess must not match a grant, so it counts as not known.
    pub fn sure_text(&self) -> String {
        match self.origin.guessed {
            true => UNKNOWN.into(),
            false => self.text.clone(),
        }
    }

    /// Whether there may be none of these words at run time, so that a program takes its default.
    pub fn may_be_none<'a>(words: impl IntoIterator<Item = &'a Self>) -> bool {
        words.into_iter().all(|word| word.origin.optional)
    }

    /// The paths for a program that takes the working folder when it is given none.
    pub fn paths_or_here<'a>(words: impl IntoIterator<Item = &'a Self>) -> Vec<String> {
        let words = Vec::from_iter(words);
        let here = Self::may_be_none(words.iter().copied()).then_some(".");
        texts(words).chain(here).map(str::to_owned).collect()
    }

    pub fn guessed(mut self) -> Self {
        self.origin.guessed = true;
        self
    }

    /// Each of its lines, which a NUL may end too.
    pub fn lines(&self) -> Vec<Self> {
        let lines = self.text.split_terminator(['\n', super::NUL]);
        lines.map(|line| self.with(line)).collect()
    }

    pub fn push(&mut self, more: &Self) {
        self.text.push_str(&more.text);
        self.origin.add(&more.origin);
    }

    /// The words with a space between them.
    pub fn joined<'a>(words: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut joined = Self::default();
        for (index, word) in words.into_iter().enumerate() {
            joined.text.extend((index > 0).then_some(' '));
            joined.push(word);
        }
        joined
    }
}

pub(crate) fn texts<'a>(
    words: impl IntoIterator<Item = &'a Word>,
) -> impl Iterator<Item = &'a str> {
    words.into_iter().map(|word| word.text.as_str())
}

/// The words of a command that is written with single spaces.
pub(crate) fn words(line: &str) -> Vec<Word> {
    line.split(' ').map(Word::new).collect()
}

/// Text for a message: one short line, with what is not known shown as `…`.
pub(crate) fn shown(text: &str) -> String {
    let visible = |letter: char| match letter {
        UNKNOWN | SOME => '…',
        _ if letter.is_control() => ' ',
        _ => letter,
    };
    text.chars()
        .take(200)
        .map(visible)
        .chain(text.chars().nth(200).map(|_| '…'))
        .collect()
}

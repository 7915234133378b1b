//! From a word as written to the words that a program gets.

use std::rc::Rc;

use super::{
    Shell,
    braces::{braces, is_range_to_zsh, lengthens_name},
};
use crate::{
    read::reader::{Stream, World},
    syntax::{Node, Piece, Pieces},
    text::{MAX_BYTES, MAX_WORDS, SOME, UNKNOWN, Word},
};

/// A character that braces, `~` and globs can act on, or a piece that they cannot.
#[derive(Clone, Copy)]
pub(super) enum Atom<'a> {
    Letter(char),
    Piece(&'a Piece),
}

/// The text of these atoms, if each is a letter.
pub(super) fn letters<'a>(atoms: impl Iterator<Item = &'a Atom<'a>>) -> Option<String> {
    let letter = |atom: &Atom<'_>| match atom {
        Atom::Letter(letter) => Some(*letter),
        Atom::Piece(_) => None,
    };
    atoms.map(letter).collect()
}

/// The words that one written word becomes, before globs are matched.
#[derive(Default)]
pub(super) struct Fields {
    done: Vec<Field>,
    open: Option<Field>,
    bytes: usize,
    /// Values are split at these characters. `None` where nothing is split.
    separators: Option<String>,
}

#[derive(Default)]
pub(super) struct Field {
    pub word: Word,
    /// The same text, with a backslash before what only looks like a glob.
    pub pattern: String,
    pub is_glob: bool,
    /// How much of the text a listing gave.
    listed_bytes: usize,
}

impl Field {
    /// A listing may be empty, and then the text around it names another file.
    fn finished(mut self) -> Self {
        self.word.origin.guessed |= (1..self.word.text.len()).contains(&self.listed_bytes);
        self
    }
}

impl Fields {
    fn letter(&mut self, letter: char, quoted: bool) {
        let field = self.open.get_or_insert_default();
        let opens_group = letter == '(' && field.pattern.ends_with(['!', '@', '+']);
        field.is_glob |= !quoted && (matches!(letter, '*' | '?' | '[') || opens_group);
        if quoted && r"*?[]\()".contains(letter) {
            field.pattern.push('\\');
        }
        field.pattern.push(letter);
        field.word.text.push(letter);
        self.bytes += letter.len_utf8();
    }

    pub fn value(&mut self, value: &Word, quoted: bool) {
        // A guess that leaves no letter would leave no trace in the word.
        if value.origin.guessed && value.text.trim().is_empty() && !quoted {
            return self.value(&value.with(UNKNOWN), quoted);
        }
        let mut origin = value.origin.clone();
        origin.optional |= !quoted && self.separators.is_some() && !value.is_sure();
        // bash matches a glob in a value, and zsh does not.
        origin.guessed |= !quoted && value.text.contains(['*', '?', '[']);
        // Of two listings in one word, either may be empty.
        origin.guessed |= origin.optional && self.open.iter().any(|field| field.listed_bytes > 0);
        if quoted {
            self.open.get_or_insert_default().word.origin.add(&origin);
        }
        let room = MAX_BYTES.saturating_sub(self.bytes) + 1;
        for letter in value.text.chars().take(room) {
            if !quoted && self.separators.iter().any(|all| all.contains(letter)) {
                self.done.extend(self.open.take());
            } else {
                self.letter(letter, quoted);
                let field = self.open.get_or_insert_default();
                field.word.origin.add(&origin);
                if origin.optional {
                    field.listed_bytes += letter.len_utf8();
                }
            }
        }
    }

    /// Whether bash makes several words of an unquoted variable with this value. zsh never does.
    pub fn splits(&self, value: &Word) -> bool {
        self.separators.is_some() && value.text.contains([' ', '\t', '\n'])
    }

    /// Between two elements of an array.
    pub fn next_element(&mut self) {
        match self.separators {
            Some(_) => self.done.extend(self.open.take()),
            None => self.letter(' ', true),
        }
    }
}

fn atoms(pieces: &[Piece]) -> Vec<Atom<'_>> {
    let mut atoms = Vec::new();
    for piece in pieces {
        match piece {
            Piece::Bare(text) => atoms.extend(text.chars().map(Atom::Letter)),
            other => atoms.push(Atom::Piece(other)),
        }
    }
    atoms
}

impl Shell<'_, '_> {
    pub(super) fn expand_all(
        &mut self,
        written: &[Pieces],
        world: &Rc<World>,
        input: &Stream,
    ) -> Vec<Word> {
        let (mut words, mut added, mut bytes) = (Vec::new(), 0, 0);
        for pieces in written {
            match pieces.as_slice() {
                [Piece::Quoted(text)] => words.push(Word::new(text)),
                [Piece::Bare(text)] if !text.contains(['{', '~', '*', '?', '[', '(']) => {
                    words.push(Word::new(text))
                }
                _ => {
                    let more = self.expand(pieces, world, input);
                    added += more.len().saturating_sub(1);
                    bytes += more.iter().map(|word| word.text.len()).sum::<usize>();
                    words.extend(more);
                }
            }
            if added + 1 >= MAX_WORDS || bytes >= MAX_BYTES {
                self.reader.too_many();
            }
            if self.reader.is_halted() {
                return Vec::new();
            }
        }
        self.reader.spend(added / 4 + bytes / 256);
        words
    }

    fn expand(&mut self, pieces: &[Piece], world: &Rc<World>, input: &Stream) -> Vec<Word> {
        let Some(variants) = braces(atoms(pieces)) else {
            self.reader.too_many();
            return Vec::new();
        };
        let ifs = world.values("IFS").first();
        let separators = ifs.map_or(" \t\n", |ifs| &ifs.text);
        let (mut words, mut bytes) = (Vec::new(), 0);
        let has_braces = variants.len() > 1;
        for variant in variants {
            let mut fields = Fields {
                separators: Some(separators.to_owned()),
                bytes,
                ..Fields::default()
            };
            self.fill(&variant, &mut fields, world, input);
            bytes = fields.bytes;
            fields.done.extend(fields.open);
            let (is_empty, mut all) = (fields.done.is_empty(), fields.done.iter());
            if has_braces && (is_empty || lengthens_name(&variant))
                || all.any(|field| is_range_to_zsh(&variant, &field.word.text))
            {
                self.unmodelled("braces that bash and zsh expand differently");
            }
            for mut field in fields.done.into_iter().map(Field::finished) {
                let matches = match field.is_glob {
                    true => self.reader.glob(&field.pattern, world),
                    false => Vec::new(),
                };
                // The disk does not show what the command itself has put there.
                let is_stale = field.is_glob && self.reader.disk.has_made_in(&world.site.cwd);
                field.word.origin.guessed |=
                    is_stale || field.is_glob && field.word.text.contains(SOME);
                self.unmatched +=
                    usize::from(field.is_glob && matches.is_empty() && field.pattern != "[");
                let mut word = field.word;
                if matches.is_empty() {
                    words.push(word);
                } else {
                    word.origin.listed = true;
                    // To bash `**` is `*`, which gives fewer names.
                    word.origin.optional |= field.pattern.contains("**");
                    words.extend(matches.into_iter().map(|name| word.with(name)));
                }
                if words.len() >= MAX_WORDS || !self.reader.spend(0) {
                    return words;
                }
            }
        }
        words
    }

    /// Expands where nothing is split or matched: in an assignment, a heredoc or a test.
    pub(super) fn expand_whole(
        &mut self,
        pieces: &[Piece],
        world: &Rc<World>,
        input: &Stream,
    ) -> Word {
        match pieces {
            [Piece::Quoted(text)] => Word::new(text),
            _ => self.expand_pattern(pieces, world, input).word,
        }
    }

    pub(super) fn expand_pattern(
        &mut self,
        pieces: &[Piece],
        world: &Rc<World>,
        input: &Stream,
    ) -> Field {
        let mut fields = Fields::default();
        self.fill(&atoms(pieces), &mut fields, world, input);
        self.reader.spend(fields.bytes / 256);
        fields.open.unwrap_or_default().finished()
    }

    fn fill(&mut self, atoms: &[Atom<'_>], fields: &mut Fields, world: &Rc<World>, input: &Stream) {
        let mut rest = atoms;
        while let [first, after @ ..] = rest {
            let start = fields.open.as_ref().map_or("", |field| &field.word.text);
            let may_be_home =
                rest.len() == atoms.len() || start.ends_with('=') && !start.starts_with('-');
            if matches!(first, Atom::Letter('~')) && start.is_empty() && !may_be_home {
                self.unmodelled("a `~` after empty text, which zsh expands");
            }
            if matches!(first, Atom::Letter('~')) && may_be_home && rest.len() < atoms.len() {
                self.unmodelled("a `~` after `=`, which only bash expands, and only after a name");
            }
            rest = after;
            match first {
                Atom::Letter('~') if may_be_home => match self.tilde(after, world) {
                    Some((home, length)) => {
                        fields.value(&home, true);
                        rest = after.get(length..).unwrap_or_default();
                    }
                    None => fields.letter('~', true),
                },
                Atom::Letter(letter) => fields.letter(*letter, false),
                Atom::Piece(piece) => self.piece(piece, fields, world, input),
            }
            if fields.bytes >= MAX_BYTES || fields.done.len() >= MAX_WORDS {
                return self.reader.too_many();
            }
        }
    }

    /// What `~` and the name after it stand for, and the length of that name.
    fn tilde(&self, after: &[Atom<'_>], world: &World) -> Option<(Word, usize)> {
        let is_in_name = |atom: &&Atom<'_>| !matches!(atom, Atom::Letter('/' | ':'));
        let user = letters(after.iter().take_while(is_in_name))?;
        let is_position = (user.trim_start_matches(['+', '-'])).starts_with(char::is_numeric);
        let is_plain = |letter: char| letter.is_alphanumeric() || "._-".contains(letter);
        let home = match user.as_str() {
            "" => self.reader.value_of("HOME", world),
            "+" => self.reader.value_of("PWD", world),
            "-" => self.reader.value_of("OLDPWD", world),
            _ if is_position => Word::unknown(),
            // To zsh it may also be a variable.
            _ if user.chars().all(is_plain) => Word::new(self.reader.disk.home_of(&user)).guessed(),
            _ => return None,
        };
        Some((home, user.chars().count()))
    }

    fn piece(&mut self, piece: &Piece, fields: &mut Fields, world: &Rc<World>, input: &Stream) {
        match piece {
            Piece::Bare(text) | Piece::Quoted(text) => fields.value(&Word::new(text), true),
            Piece::Rough(construct) => self.unmodelled(construct),
            Piece::Parameter(parameter) => self.parameter(parameter, fields, world, input),
            Piece::Command { body, quoted } => {
                let output = self.substitute(body, world, input);
                let text = output.read(&self.reader.disk);
                let lines = text.text.trim_end_matches('\n');
                // Of a listing, `head -1` leaves one name, and any of them may be that one.
                if output.is_names() && *quoted && fields.separators.is_some() {
                    for (index, line) in lines.lines().enumerate() {
                        (index > 0).then(|| fields.next_element());
                        fields.value(&text.with(line), true);
                    }
                    if lines.is_empty() {
                        fields.value(&text.with("").guessed(), true);
                    }
                } else if output.is_names() && lines.is_empty() {
                    fields.value(&text.with(SOME).guessed(), *quoted);
                } else {
                    fields.value(&text.with(lines), *quoted);
                }
            }
            Piece::Process { body, is_input } => {
                let mut written = Stream::of_file();
                written.origin.add(&input.origin);
                let output = self.substitute(body, world, if *is_input { input } else { &written });
                let name = format!("/dev/fd/{}", 63 + self.reader.contents.len());
                fields.value(&Word::new(&name), true);
                self.reader.contents.insert(name.into(), output);
            }
            Piece::Arithmetic(inner) => {
                let text = self.expand_whole(inner, world, input);
                self.arithmetic(&text, world);
                fields.value(&Word::new(SOME), true);
            }
        }
    }

    fn substitute(&mut self, body: &Node, world: &Rc<World>, input: &Stream) -> Stream {
        let span = self.reader.span;
        let pending = std::mem::take(&mut self.side_effects);
        let flow = self.deeper(|shell| {
            shell.perhaps(|shell| shell.tested(body, vec![Rc::clone(world)], input))
        });
        self.side_effects = pending;
        self.reader.span = span;
        flow.map_or_else(|| Word::new(UNKNOWN).into(), |flow| flow.output)
    }
}

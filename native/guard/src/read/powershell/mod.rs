//! The common forms of PowerShell and `cmd`: pipelines, blocks, variables, and the cmdlets that
//! touch files or the network. Any other command is judged as the program that it names.

mod cmdlets;
mod tokens;

use std::collections::HashMap;

use countersign_protocol::Span;
use tokens::{Piece, Token};

use crate::{
    catalog::rules,
    disk::Site,
    effect::Frame,
    read::reader::{Reader, Stream, World},
    text::{MAX_BYTES, MAX_DEPTH, SOME, UNKNOWN, Word, among},
};

const KEYWORDS: &str =
    "if elseif else foreach for while do switch try catch finally function param return in";

/// If it `marks_spans`, the text is the call's `command`.
pub(super) fn read(reader: &mut Reader<'_>, text: &str, site: Site, marks_spans: bool) {
    reader.within(Frame::Script, |reader| {
        Script::new(reader, site, false).block(text, marks_spans)
    });
}

pub(super) fn read_cmd(reader: &mut Reader<'_>, text: &str, site: Site) {
    reader.within(Frame::Script, |reader| {
        Script::new(reader, site, true).block(text, false)
    });
}

struct Script<'s, 'i> {
    reader: &'s mut Reader<'i>,
    world: World,
    variables: HashMap<String, Word>,
    is_cmd: bool,
    depth: usize,
}

impl<'s, 'i> Script<'s, 'i> {
    fn new(reader: &'s mut Reader<'i>, site: Site, is_cmd: bool) -> Self {
        Self {
            reader,
            world: World::new(site),
            variables: HashMap::new(),
            is_cmd,
            depth: 0,
        }
    }

    /// Judges statements, and gives what they put out.
    fn block(&mut self, text: &str, marks_spans: bool) -> Stream {
        if text.len() >= MAX_BYTES || self.depth >= MAX_DEPTH {
            self.reader.halt("a command of 1 MiB, or 64 levels deep");
        }
        let mut output = Stream::default();
        if !self.reader.spend(1 + text.len() / 64) {
            return output;
        }
        let Some(tokens) = tokens::tokens(text, self.is_cmd) else {
            let fault = "a quote or bracket is not closed";
            self.reader.hit(&rules::UNREADABLE_SYNTAX, fault);
            return output;
        };
        // PowerShell takes typographic quotes and dashes for plain ones.
        if text.contains(|letter| ('\u{2013}'..='\u{201e}').contains(&letter)) {
            self.reader.unmodelled("typographic quotes or dashes");
        }
        self.depth += 1;
        for statement in tokens.split(|(token, ..)| *token == Token::End) {
            let (target, statement) = assignment(statement);
            let mut stream = Stream::default();
            for stage in statement.split(|(token, ..)| *token == Token::Pipe) {
                if marks_spans
                    && let Some((&(_, start, _), &(.., end))) = stage.first().zip(stage.last())
                {
                    self.reader.span = Some(Span { start, end });
                }
                stream = stacker::maybe_grow(256 << 10, 2 << 20, || self.stage(stage, &stream));
            }
            match target {
                Some(name) => {
                    if name.contains(':') {
                        self.reader.unmodelled("a scoped variable");
                    }
                    let value = self.value(&stream);
                    self.variables.insert(name, value);
                }
                None => output.append(stream),
            }
        }
        self.depth -= 1;
        // What a statement gives is printed.
        if self.depth == 0 {
            self.reader.reveal(&output.origin);
        }
        output
    }

    fn value(&self, stream: &Stream) -> Word {
        let word = stream.read(&self.reader.disk);
        word.with(word.text.trim_end_matches('\n'))
    }

    fn stage(&mut self, tokens: &[(Token, usize, usize)], input: &Stream) -> Stream {
        let (mut words, mut targets) = (Vec::new(), Vec::new());
        if !input.is_empty() {
            self.variables.insert("_".into(), self.value(input));
        }
        let mut rest = tokens.iter().map(|(token, ..)| token);
        while let Some(token) = rest.next() {
            match token {
                Token::Redirect(appends) => {
                    targets.extend(rest.next().map(|target| (self.word(target), *appends)))
                }
                Token::Call => {}
                _ => words.push(self.word(token)),
            }
        }
        let output = match (tokens.first().map(|(token, ..)| token), words.first()) {
            (Some(Token::Word(pieces, false)), Some(first))
                if matches!(pieces.first(), Some(Piece::Text(_))) =>
            {
                match &first.text {
                    name if among(&name.to_lowercase(), KEYWORDS) => {
                        Word::joined(words.iter().skip(1)).with(UNKNOWN).into()
                    }
                    name if name.starts_with('[') => self.expression(&words),
                    name if name == "." => self.command(words.get(1..).unwrap_or_default(), input),
                    _ => self.command(&words, input),
                }
            }
            // `& "program"` calls, where `"text"` alone is a value. `& { … }` has been judged as a block.
            (Some(Token::Call), Some(_))
                if !matches!(tokens.get(1), Some((Token::Group(_), ..)))
                    || words.iter().take(1).any(|word| word.origin.download) =>
            {
                self.command(&words, input)
            }
            (_, Some(_)) => self.expression(&words),
            _ => Stream::default(),
        };
        let calls_method = |pair: &[(Token, usize, usize)]| matches!(pair, [(Token::Word(..), _, end), (Token::Group(_), start, _)] if end == start);
        if tokens.windows(2).any(calls_method) {
            self.reader.unmodelled("a method call");
        }
        targets.retain(|(it, _)| !it.text.eq_ignore_ascii_case("nul") && !it.text.is_empty());
        for (target, appends) in targets {
            let (file, site) = (target.with(self.path(&target.text)), &self.world.site);
            self.reader.write(&file, output.clone(), appends, site);
        }
        output
    }

    fn word(&mut self, token: &Token) -> Word {
        let pieces = match token {
            Token::Word(pieces, _) => pieces.clone(),
            Token::Group(code) => vec![Piece::Code(code.clone())],
            _ => Vec::new(),
        };
        let mut word = Word::default();
        for piece in pieces {
            let value = match piece {
                Piece::Text(text)
                    if word.origin.listed
                        && matches!(text.to_lowercase().as_str(), ".fullname" | ".name") =>
                {
                    continue;
                }
                Piece::Text(text) => Word::new(text),
                Piece::Variable(name) => self.variable(&name),
                Piece::Code(code) => {
                    let output = self.block(&code, false);
                    self.value(&output)
                }
            };
            match word.text.len() + value.text.len() < MAX_BYTES {
                true => word.push(&value),
                false => word.push(&value.with(UNKNOWN)),
            }
        }
        word
    }

    fn variable(&self, name: &str) -> Word {
        let home = |below: &str| Word::new(self.reader.disk.home_of("") + below);
        match name {
            _ if let Some(value) = self.variables.get(name) => value.clone(),
            "home" | "env:userprofile" | "env:homepath" => home(""),
            "env:appdata" => home("/AppData/Roaming"),
            "env:localappdata" => home("/AppData/Local"),
            "profile" => home("/Documents/PowerShell/Microsoft.PowerShell_profile.ps1"),
            "env:temp" | "env:tmp" => {
                Word::new(self.reader.disk.project.places.temp.to_string_lossy())
            }
            "env:windir" | "env:systemroot" => Word::new(r"C:\Windows"),
            "pwd" | "psscriptroot" => Word::new(self.world.site.cwd.to_string_lossy()),
            "null" => Word::default(),
            "true" | "false" | "lastexitcode" | "pid" => Word::new(SOME),
            _ => match name.strip_prefix("env:") {
                Some(name) => self.reader.value_of(&name.to_uppercase(), &self.world),
                None => Word::unknown(),
            },
        }
    }

    /// A path as this system spells it. Drives and shares stay as they are.
    fn path(&self, text: &str) -> String {
        match text.starts_with(r"\\") || text.get(1..2) == Some(":") {
            true => text.to_owned(),
            false => self.reader.disk.with_home(&text.replace('\\', "/")),
        }
    }
}

/// The variable of `$name = …`, and the statement without it.
fn assignment(statement: &[(Token, usize, usize)]) -> (Option<String>, &[(Token, usize, usize)]) {
    if let [
        (Token::Word(name, false), ..),
        (Token::Word(sign, false), ..),
        rest @ ..,
    ] = statement
        && let ([Piece::Variable(name)], [Piece::Text(sign)]) = (&name[..], &sign[..])
        && sign == "="
    {
        return (Some(name.clone()), rest);
    }
    (None, statement)
}

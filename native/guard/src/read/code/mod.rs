//! Inline code, judged by its calls and the paths that they are given.
//!
//! Strings, joins and simple variables are followed. Control flow is not: every call counts.

mod calls;
mod tokens;
mod value;

use std::collections::HashMap;

use tokens::Token;
use value::{Value, formatted, list};

use crate::{
    catalog::{rules, vocabulary::Function},
    effect::Access,
    read::reader::{Language, Reader, Stream, World},
    text::{MAX_DEPTH, Word, is_secret_name},
};

const MAX_LOOKAHEAD: usize = 100;

struct Code<'a, 's, 'i> {
    reader: &'s mut Reader<'i>,
    world: World,
    input: &'a Stream,
    language: Language,
    rest: &'a [Token],
    depth: usize,
    variables: HashMap<String, Value>,
    /// What each function of the code's own does with a parameter: an access, or else running it.
    functions: HashMap<String, Vec<(usize, Option<Access>)>>,
    /// A file is read whose name could not be followed.
    reads_unknown: bool,
    opens_socket: bool,
    starts_shell: bool,
}

pub(super) fn read(
    reader: &mut Reader<'_>,
    language: Language,
    code: &str,
    world: &World,
    input: &Stream,
) {
    let tokens = tokens::tokens(language, code);
    let (variables, functions, reads_unknown, opens_socket, starts_shell) = Default::default();
    let mut code = Code {
        reader,
        world: world.clone(),
        input,
        language,
        rest: &tokens,
        depth: 0,
        variables,
        functions,
        reads_unknown,
        opens_socket,
        starts_shell,
    };
    while !code.rest.is_empty() {
        code.sequence();
        code.next();
    }
    if code.opens_socket && code.starts_shell {
        code.reader.hit(&rules::REMOTE_SHELL, "");
    }
    // The name has come from somewhere, so any string that a variable holds may be it.
    if code.reads_unknown {
        let mut held: Vec<String> = std::mem::take(&mut code.variables)
            .into_values()
            .flat_map(|value| value.texts)
            .collect();
        held.sort();
        held.iter().for_each(|text| code.mention(text));
    }
}

impl<'a> Code<'a, '_, '_> {
    fn next(&mut self) -> Option<&'a Token> {
        let (first, rest) = self.rest.split_first()?;
        self.rest = rest;
        Some(first)
    }

    fn at(&self, marks: &str) -> bool {
        matches!(self.rest.first(), Some(Token::Mark(mark)) if marks.contains(*mark))
    }

    /// The expressions up to a closing bracket. The value of `key=…` or `key: …` has the key among its words.
    fn sequence(&mut self) -> Vec<Value> {
        let mut values = Vec::new();
        while !self.rest.is_empty() && !self.at(")]}") {
            match self.rest {
                [
                    Token::Name(word),
                    Token::Name(name),
                    Token::Name(of),
                    rest @ ..,
                ]
                | [
                    Token::Name(word),
                    Token::Mark('('),
                    Token::Name(_),
                    Token::Name(name),
                    Token::Name(of),
                    rest @ ..,
                ] if word == "for" && (of == "in" || of == "of") => {
                    let in_brackets = self.rest.get(1) == Some(&Token::Mark('('));
                    self.rest = rest;
                    let value = Value {
                        is_list: false,
                        ..self.expression()
                    };
                    self.variables.insert(name.clone(), value);
                    (in_brackets && self.at(")")).then(|| self.next());
                }
                [
                    Token::Name(word),
                    Token::Name(name),
                    Token::Name(with),
                    Token::Name(alias),
                    rest @ ..,
                ] if word == "import" && with == "as" => {
                    self.rest = rest;
                    self.variables.insert(
                        alias.clone(),
                        Value {
                            name: name.clone(),
                            ..Value::default()
                        },
                    );
                }
                [
                    Token::Name(word),
                    Token::Name(name),
                    Token::Mark('('),
                    rest @ ..,
                ] if word == "def" || word == "function" => {
                    self.rest = rest;
                    self.define(name);
                }
                [
                    Token::Name(word),
                    Token::Name(module),
                    Token::Name(import),
                    rest @ ..,
                ]
                | [
                    Token::Name(word),
                    Token::Name(_),
                    Token::Mark('.'),
                    Token::Name(module),
                    Token::Name(import),
                    rest @ ..,
                ] if word == "from" && import == "import" => {
                    self.rest = rest;
                    self.import_from(module);
                }
                [
                    Token::Name(name),
                    Token::Mark(mark @ ('=' | ':')),
                    rest @ ..,
                ] if !matches!(rest.first(), Some(Token::Mark('=' | '>'))) => {
                    self.rest = rest;
                    let is_block = *mark == ':' && self.language == Language::Python;
                    if !is_block {
                        let mut value = self.expression();
                        if *mark == '=' {
                            self.variables.insert(name.clone(), value.clone());
                        }
                        value.words.insert(0, format!("{name}="));
                        values.push(value);
                    }
                }
                [Token::Name(word), Token::Name(name), rest @ ..] if word == "as" => {
                    self.rest = rest;
                    self.variables
                        .insert(name.clone(), values.last().cloned().unwrap_or_default());
                }
                // A test of membership gives nothing of what it looks in.
                [Token::Name(word), rest @ ..] if word == "in" => {
                    self.rest = rest;
                    self.expression();
                }
                [Token::Mark('%'), Token::Name(name), rest @ ..] if name == "ENV" => {
                    self.rest = rest;
                    self.reader.hit(&rules::SECRETS_ENVIRONMENT, "%ENV");
                }
                [Token::Mark('{'), ..] => {
                    if !self.destructure() {
                        values.push(self.expression());
                    }
                }
                [Token::Mark(mark), ..] if !"([{".contains(*mark) => drop(self.next()),
                _ => values.push(self.expression()),
            }
        }
        values
    }

    /// Reads the parameters of a function, up to their `)`.
    fn define(&mut self, function: &str) {
        let length = self
            .rest
            .iter()
            .position(|token| *token == Token::Mark(')'))
            .unwrap_or(self.rest.len());
        let (parameters, rest) = self.rest.split_at(length);
        self.rest = rest.get(1..).unwrap_or_default();
        self.functions.insert(function.to_owned(), Vec::new());
        for (position, tokens) in parameters
            .split(|token| *token == Token::Mark(','))
            .enumerate()
        {
            if let Some(Token::Name(name)) =
                tokens.iter().find(|token| matches!(token, Token::Name(_)))
            {
                let texts = tokens
                    .iter()
                    .filter_map(|token| {
                        if let Token::Text(default) = token {
                            Some(default.clone())
                        } else {
                            None
                        }
                    })
                    .collect();
                self.variables.insert(
                    name.clone(),
                    Value {
                        texts,
                        name: name.clone(),
                        parameter: Some((function.to_owned(), position)),
                        ..Value::default()
                    },
                );
            }
        }
    }

    fn import_from(&mut self, module: &str) {
        while let [Token::Name(name), rest @ ..] = self.rest {
            self.rest = rest;
            let mut alias = name;
            if let [Token::Name(word), Token::Name(other), rest @ ..] = self.rest
                && word == "as"
            {
                (self.rest, alias) = (rest, other);
            }
            self.variables.insert(
                alias.clone(),
                Value {
                    name: format!("{module}.{name}"),
                    ..Value::default()
                },
            );
            if !self.at(",") {
                return;
            }
            self.next();
        }
    }

    /// `{ a, b } = require("module")`. Returns whether that is what comes next.
    fn destructure(&mut self) -> bool {
        let inside = self
            .rest
            .iter()
            .skip(1)
            .take_while(|token| matches!(token, Token::Name(_) | Token::Mark(',')));
        let Some([Token::Mark('}'), Token::Mark('='), rest @ ..]) =
            self.rest.get(1 + inside.clone().count()..)
        else {
            return false;
        };
        self.rest = rest;
        let module = self.deeper(Self::expression).name;
        for token in inside {
            if let Token::Name(name) = token {
                self.variables.insert(
                    name.clone(),
                    Value {
                        name: format!("{module}.{name}"),
                        ..Value::default()
                    },
                );
            }
        }
        true
    }

    /// A comprehension uses its variable before the `for` that binds it, so that is read first.
    fn bind_ahead(&mut self) {
        let mut depth = 0_usize;
        let own = self
            .rest
            .iter()
            .enumerate()
            .take(MAX_LOOKAHEAD)
            .map_while(|(at, token)| {
                match token {
                    Token::Mark('(' | '[' | '{') => depth += 1,
                    Token::Mark(')' | ']' | '}') => depth = depth.checked_sub(1)?,
                    _ => {}
                }
                Some((depth == 0).then_some(at))
            });
        let is_loop = |at: &usize| matches!(self.rest.get(*at..), Some([Token::Name(word), Token::Name(_), Token::Name(_), ..]) if word == "for");
        if let Some([_, Token::Name(name), _, source @ ..]) = own
            .flatten()
            .find(is_loop)
            .and_then(|at| self.rest.get(at..))
        {
            let here = std::mem::replace(&mut self.rest, source);
            let value = Value {
                is_list: false,
                ..self.deeper(Self::expression)
            };
            self.variables.insert(name.clone(), value);
            self.rest = here;
        }
    }

    fn bracketed(&mut self) -> Vec<Value> {
        self.next();
        if self.language == Language::Python {
            self.bind_ahead();
        }
        let values = self.deeper(Self::sequence);
        self.next();
        values
    }

    fn deeper<T: Default>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= MAX_DEPTH || !self.reader.spend(1) {
            self.reader.halt("code 64 levels deep");
            self.rest = &[];
            return T::default();
        }
        self.depth += 1;
        let result = stacker::maybe_grow(128 << 10, 2 << 20, || read(self));
        self.depth -= 1;
        result
    }

    fn expression(&mut self) -> Value {
        let mut value = self.term();
        loop {
            let separator = match self.rest {
                [Token::Mark('+'), next, ..] if *next != Token::Mark('=') => "",
                [Token::Mark('.'), Token::Text(_), ..] => "",
                [Token::Mark('/'), ..] if !value.texts.is_empty() => "/",
                [Token::Text(_), ..] if !value.texts.is_empty() => {
                    value = value.joined(&self.term(), "");
                    continue;
                }
                [Token::Mark('%'), ..] if !value.texts.is_empty() => {
                    self.next();
                    let filling = self.term();
                    value = formatted(value, &[filling], "%s");
                    continue;
                }
                _ => return value,
            };
            self.next();
            value = value.joined(&self.term(), separator);
        }
    }

    fn term(&mut self) -> Value {
        while matches!(self.rest, [Token::Name(word), Token::Name(_), ..] if word == "await" || word == "new")
        {
            self.next();
        }
        let mut value = match self.rest.first() {
            Some(Token::Mark(open @ ('(' | '[' | '{'))) => {
                let mut items = self.bracketed();
                match (*open, items.len()) {
                    ('(', 1) => items.pop().unwrap_or_default(),
                    _ => list(items),
                }
            }
            Some(Token::Mark(_)) | None => return Value::default(),
            Some(Token::Text(text)) => {
                self.next();
                Value::text(text)
            }
            Some(Token::Command(command)) => {
                self.next();
                self.call("system", Value::default(), vec![Value::text(command)])
            }
            Some(Token::Name(name)) => {
                self.next();
                let unknown = || Value {
                    name: name.clone(),
                    words: vec![name.clone()],
                    ..Value::default()
                };
                self.variables.get(name).cloned().unwrap_or_else(unknown)
            }
        };
        let mut receiver = Value::default();
        loop {
            let is_environment = calls::is_environment(&value.name)
                && (self.language == Language::Ruby || value.name.contains('.'));
            match self.rest {
                [Token::Mark('.'), Token::Name(member), rest @ ..] => {
                    self.rest = rest;
                    let name = format!(
                        "{}.{member}",
                        value
                            .name
                            .get(value.name.len().saturating_sub(64)..)
                            .unwrap_or_default()
                    );
                    receiver = value;
                    value = match member.as_str() {
                        _ if is_environment
                            && self.at("(")
                            && !matches!(
                                member.as_str(),
                                "items" | "values" | "copy" | "to_h" | "each"
                            ) =>
                        {
                            Value {
                                name: "getenv".into(),
                                ..Value::default()
                            }
                        }
                        _ if is_environment && !self.at("(") => self.variable(member),
                        "name" | "path" if !receiver.texts.is_empty() => receiver.clone(),
                        "executable" => Value::text("python"),
                        "execPath" => Value::text("node"),
                        "parent" => receiver.clone().joined(&Value::text(".."), "/"),
                        _ => Value {
                            name,
                            texts: Vec::new(),
                            ..receiver.clone()
                        },
                    };
                    if is_environment
                        && matches!(member.as_str(), "items" | "values" | "each" | "to_h")
                    {
                        self.reader.hit(&rules::SECRETS_ENVIRONMENT, &receiver.name);
                    }
                }
                [Token::Mark('[' | '{'), ..] if is_environment => {
                    let key = self.bracketed().pop().unwrap_or_default();
                    let name = if key.texts.is_empty() {
                        &key.name
                    } else {
                        key.first()
                    };
                    value = if self.at("=") {
                        Value::default()
                    } else {
                        self.variable(name)
                    };
                }
                [Token::Mark('['), ..] => {
                    let key = self.bracketed().pop().unwrap_or_default();
                    let name = format!("{}.{}", value.name, key.first());
                    value = Value {
                        is_list: false,
                        name,
                        texts: if value.is_list {
                            value.texts
                        } else {
                            Vec::new()
                        },
                        ..value
                    };
                }
                [Token::Mark('('), inside @ ..] if !value.name.is_empty() => {
                    // The parameter of a callback gets what the method is called on.
                    if let [Token::Name(name), Token::Mark('='), Token::Mark('>'), ..]
                    | [
                        Token::Mark('('),
                        Token::Name(name),
                        Token::Mark(')'),
                        Token::Mark('='),
                        Token::Mark('>'),
                        ..,
                    ] = inside
                    {
                        self.variables.insert(
                            name.clone(),
                            Value {
                                is_list: false,
                                name: name.clone(),
                                ..receiver.clone()
                            },
                        );
                    }
                    let arguments = self.bracketed();
                    value = self.call(&value.name, std::mem::take(&mut receiver), arguments);
                }
                [Token::Text(_) | Token::Name(_), ..]
                    if self.language == Language::Ruby
                        && Function::named(&value.name).is_some() =>
                {
                    let mut arguments = Vec::new();
                    while arguments.is_empty() || self.at(",") && self.next().is_some() {
                        arguments.push(self.deeper(Self::expression));
                    }
                    return self.call(&value.name, receiver, arguments);
                }
                _ => {
                    value.secret = value.secret.or(is_environment.then(String::new));
                    return value;
                }
            }
        }
    }

    /// The value of an environment variable. A secret one is marked, and counts if it is printed or sent.
    fn variable(&mut self, name: &str) -> Value {
        match is_secret_name(name) {
            true => Value {
                secret: Some(name.to_owned()),
                ..Value::default()
            },
            false => Value::text(Word::joined(&self.reader.lookup(name, &self.world)).text),
        }
    }
}

//! Inline code, judged by its calls and the paths that they are given.
//!
//! Strings, joins and simple variables are followed. Control flow is not: every call counts.

mod calls;
mod tokens;
mod value;

use std::collections::HashMap;

use tokens::Token::{self, Command, Mark, Name, Text};
use value::{Value, formatted, list};

use crate::{
    catalog::{rules, vocabulary::Function},
    effect::Access,
    read::reader::{Language, Reader, Stream, World},
    text::{MAX_DEPTH, among, is_secret_name},
};

const MAX_LOOKAHEAD: usize = 100;

struct Code<'a, 's, 'i> {
    reader: &'s mut Reader<'i>,
    world: World,
    input: &'a Stream,
    language: Language,
    rest: &'a [Token<'a>],
    depth: usize,
    variables: HashMap<&'a str, Value>,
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
        let mut held = Vec::from_iter(code.variables.drain().flat_map(|(_, it)| it.texts));
        held.sort();
        held.iter().for_each(|text| code.mention(text));
    }
}

impl<'a> Code<'a, '_, '_> {
    fn next(&mut self) -> Option<&'a Token<'a>> {
        self.rest.split_off_first()
    }

    fn at(&self, marks: &str) -> bool {
        self.rest.first().is_some_and(|next| next.is_one_of(marks))
    }

    fn bind(&mut self, name: &'a str, value: Value) {
        self.variables.insert(name, value);
    }

    /// The expressions up to a closing bracket. The value of `key=…` or `key: …` has the key among its words.
    fn sequence(&mut self) -> Vec<Value> {
        let mut values = Vec::new();
        while !self.rest.is_empty() && !self.at(")]}") {
            match self.rest {
                [Name("for"), Name(name), Name("in" | "of"), rest @ ..] => self.each(name, rest),
                [
                    Name("for"),
                    Mark('('),
                    Name(_),
                    Name(name),
                    Name("in" | "of"),
                    rest @ ..,
                ] => {
                    self.each(name, rest);
                    self.at(")").then(|| self.next());
                }
                [
                    Name("import"),
                    Name(name),
                    Name("as"),
                    Name(alias),
                    rest @ ..,
                ] => {
                    self.rest = rest;
                    self.bind(alias, Value::named(*name));
                }
                [Name("def" | "function"), Name(name), Mark('('), rest @ ..] => {
                    self.rest = rest;
                    self.define(name);
                }
                [Name("from"), Name(module), Name("import"), rest @ ..]
                | [
                    Name("from"),
                    Name(_),
                    Mark('.'),
                    Name(module),
                    Name("import"),
                    rest @ ..,
                ] => {
                    self.rest = rest;
                    self.import_from(module);
                }
                [Name(name), Mark(mark @ ('=' | ':')), rest @ ..]
                    if !matches!(rest.first(), Some(Mark('=' | '>'))) =>
                {
                    self.rest = rest;
                    let is_block = *mark == ':' && self.language == Language::Python;
                    if !is_block {
                        let mut value = self.expression();
                        if *mark == '=' {
                            self.bind(name, value.clone());
                        }
                        value.words.insert(0, format!("{name}="));
                        values.push(value);
                    }
                }
                [Name("as"), Name(name), rest @ ..] => {
                    self.rest = rest;
                    self.bind(name, values.last().cloned().unwrap_or_default());
                }
                // A test of membership gives nothing of what it looks in.
                [Name("in"), rest @ ..] => {
                    self.rest = rest;
                    self.expression();
                }
                [Mark('%'), Name("ENV"), rest @ ..] => {
                    self.rest = rest;
                    self.reader.hit(&rules::SECRETS_ENVIRONMENT, "%ENV");
                }
                [Mark('{'), ..] => {
                    if !self.destructure() {
                        values.push(self.expression());
                    }
                }
                [Mark(mark), ..] if !"([{".contains(*mark) => drop(self.next()),
                _ => values.push(self.expression()),
            }
        }
        values
    }

    /// Binds the variable of a loop to the expression at `source`.
    fn each(&mut self, name: &'a str, source: &'a [Token<'a>]) {
        self.rest = source;
        let value = self.deeper(Self::expression).element();
        self.bind(name, value);
    }

    /// Reads the parameters of a function, up to their `)`.
    fn define(&mut self, function: &str) {
        let mut halves = self.rest.splitn(2, |token| *token == Mark(')'));
        let parameters = halves.next().unwrap_or_default();
        self.rest = halves.next().unwrap_or_default();
        self.functions.insert(function.to_owned(), Vec::new());
        for (position, tokens) in parameters.split(|token| *token == Mark(',')).enumerate() {
            let Some(Name(name)) = tokens.iter().find(|token| matches!(token, Name(_))) else {
                continue;
            };
            let mut value = Value::named(*name);
            value.parameter = Some((function.to_owned(), position));
            for token in tokens {
                if let Text(default) = token {
                    value.texts.push(default.clone());
                }
            }
            self.bind(name, value);
        }
    }

    fn import_from(&mut self, module: &str) {
        while let [Name(name), Name("as"), Name(alias), rest @ ..]
        | [Name(name @ alias), rest @ ..] = self.rest
        {
            self.rest = rest;
            self.bind(alias, Value::named(format!("{module}.{name}")));
            if !self.at(",") {
                return;
            }
            self.next();
        }
    }

    /// `{ a, b } = require("module")`. Returns whether that is what comes next.
    fn destructure(&mut self) -> bool {
        let inside = self.rest.iter().skip(1);
        let inside = inside.take_while(|token| matches!(token, Name(_) | Mark(',')));
        let Some([Mark('}'), Mark('='), rest @ ..]) = self.rest.get(1 + inside.clone().count()..)
        else {
            return false;
        };
        self.rest = rest;
        let module = self.deeper(Self::expression).name;
        for token in inside {
            if let Name(name) = token {
                self.bind(name, Value::named(format!("{module}.{name}")));
            }
        }
        true
    }

    /// A comprehension uses its variable before the `for` that binds it, so that is read first.
    fn bind_ahead(&mut self) {
        let (here, mut depth) = (self.rest, 0);
        for at in 0..MAX_LOOKAHEAD {
            match here.get(at..).unwrap_or_default() {
                [Mark('(' | '[' | '{'), ..] => depth += 1,
                [Mark(')' | ']' | '}'), ..] if depth == 0 => return,
                [Mark(')' | ']' | '}'), ..] => depth -= 1,
                [Name("for"), Name(name), Name(_), source @ ..] if depth == 0 => {
                    self.each(name, source);
                    self.rest = here;
                    return;
                }
                _ => {}
            }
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
                [Mark('+'), next, ..] if *next != Mark('=') => "",
                [Mark('.'), Text(_), ..] => "",
                [Mark('/'), ..] if !value.texts.is_empty() => "/",
                [Text(_), ..] if !value.texts.is_empty() => {
                    value = value.joined(&self.term(), "");
                    continue;
                }
                [Mark('%'), ..] if !value.texts.is_empty() => {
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
        while matches!(self.rest, [Name("await" | "new"), Name(_), ..]) {
            self.next();
        }
        let mut value = match self.rest.first() {
            Some(Mark(open @ ('(' | '[' | '{'))) => {
                let mut items = self.bracketed();
                match (*open, items.len()) {
                    ('(', 1) => items.pop().unwrap_or_default(),
                    _ => list(items),
                }
            }
            Some(Mark(_)) | None => return Value::default(),
            Some(Text(text)) => {
                self.next();
                Value::text(text)
            }
            Some(Command(command)) => {
                self.next();
                self.call("system", Value::default(), vec![Value::text(command)])
            }
            Some(Name(name)) => {
                self.next();
                let unknown = || Value {
                    words: vec![name.to_string()],
                    ..Value::named(*name)
                };
                self.variables.get(name).cloned().unwrap_or_else(unknown)
            }
        };
        let mut receiver = Value::default();
        loop {
            let is_environment = calls::is_environment(&value.name)
                && (self.language == Language::Ruby || value.name.contains('.'));
            match self.rest {
                [Mark('.'), Name(member), rest @ ..] => {
                    self.rest = rest;
                    receiver = value;
                    value = self.member(&receiver, member, is_environment);
                }
                [Mark('[' | '{'), ..] if is_environment => {
                    let key = self.bracketed().pop().unwrap_or_default();
                    value = match self.at("=") {
                        true => Value::default(),
                        false => self.variable(key.texts.first().unwrap_or(&key.name)),
                    };
                }
                [Mark('['), ..] => {
                    let key = self.bracketed().pop().unwrap_or_default();
                    value.name = format!("{}.{}", value.name, key.first());
                    if !value.is_list {
                        value.texts.clear();
                    }
                    value = value.element();
                }
                [Mark('('), inside @ ..] if !value.name.is_empty() => {
                    // The parameter of a callback gets what the method is called on.
                    if let [Name(name), Mark('='), Mark('>'), ..]
                    | [Mark('('), Name(name), Mark(')'), Mark('='), Mark('>'), ..] = inside
                    {
                        let mut item = receiver.clone().element();
                        item.name = name.to_string();
                        self.bind(name, item);
                    }
                    let arguments = self.bracketed();
                    value = self.call(&value.name, std::mem::take(&mut receiver), arguments);
                }
                [Text(_) | Name(_), ..]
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

    fn member(&mut self, of: &Value, member: &str, is_environment: bool) -> Value {
        let is_listing = among(member, "items values each to_h");
        if is_environment && is_listing {
            self.reader.hit(&rules::SECRETS_ENVIRONMENT, &of.name);
        }
        let start = of.name.get(of.name.len().saturating_sub(64)..);
        match member {
            _ if is_environment && !self.at("(") => self.variable(member),
            _ if is_environment && !is_listing && member != "copy" => Value::named("getenv"),
            "name" | "path" if !of.texts.is_empty() => of.clone(),
            "executable" => Value::text("python"),
            "execPath" => Value::text("node"),
            "parent" => of.clone().joined(&Value::text(".."), "/"),
            _ => Value {
                name: format!("{}.{member}", start.unwrap_or_default()),
                texts: Vec::new(),
                ..of.clone()
            },
        }
    }

    /// The value of an environment variable. A secret one is marked, and counts if it is printed or sent.
    fn variable(&mut self, name: &str) -> Value {
        match is_secret_name(name) {
            true => Value {
                secret: Some(name.to_owned()),
                ..Value::default()
            },
            false => Value::text(self.reader.value_of(name, &self.world).text),
        }
    }
}

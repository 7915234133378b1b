//! What a call in inline code does. The table `calls` gives each known function its kind.

use super::{
    Code,
    value::{MAX_CHOICES, Value, formatted},
};
use crate::{
    catalog::{rules, vocabulary::Function},
    effect::Access,
    read::reader::{Language, Stream},
    text::{
        SOME, UNKNOWN, Word,
        address::{self, Reach},
        decode_base64,
    },
};

pub(super) fn is_environment(name: &str) -> bool {
    matches!(
        name,
        "os.environ" | "process.env" | "Deno.env" | "Bun.env" | "ENV" | "$ENV" | "$_ENV"
    )
}

impl Code<'_, '_, '_> {
    pub(super) fn call(&mut self, name: &str, receiver: Value, arguments: Vec<Value>) -> Value {
        let is_keyword =
            |value: &&Value| value.words.first().is_some_and(|word| word.ends_with('='));
        let mut result = Value {
            name: format!("{name}()"),
            ..Value::default()
        };
        arguments
            .iter()
            .chain([&receiver])
            .for_each(|value| result.taint(value));
        let plain: Vec<&Value> = arguments
            .iter()
            .filter(|value| !is_keyword(value))
            .collect();
        let first = plain
            .first()
            .copied()
            .or(arguments.first())
            .cloned()
            .unwrap_or_default();
        let has_word = |wanted: &str| {
            arguments
                .iter()
                .flat_map(|value| &value.words)
                .any(|word| word == wanted)
        };
        // `Path("a").unlink()` names its file before the dot, and `os.unlink("a")` after it.
        let is_method = !receiver.texts.is_empty() || plain.is_empty() && !name.starts_with("os.");
        let (subject, others) = if is_method {
            (&receiver, plain.as_slice())
        } else {
            (&first, plain.get(1..).unwrap_or_default())
        };
        if !self.reader.spend(1) {
            return result;
        }
        if result.is_cut
            && !matches!(
                Function::named(name),
                Some(Function::Print | Function::Text | Function::Test)
            )
        {
            self.reader.hit(
                &rules::UNREADABLE_LIMIT,
                "more than 512 strings in one value of the code",
            );
        }
        if let Some(uses) = self.functions.get(name).cloned() {
            for (argument, access) in uses
                .iter()
                .filter_map(|(position, access)| Some((arguments.get(*position)?, access)))
            {
                match access {
                    Some(access) => self.access(argument, *access),
                    None => self.run(argument, &[]),
                }
            }
            return result;
        }
        let kind = match name {
            "Function" => Some(Function::Eval),
            "exec" if self.language == Language::Ruby => Some(Function::Run),
            _ => Function::named(name),
        };
        match kind {
            Some(Function::Parse) => result.is_parsed = true,
            Some(Function::Import) => {
                result.name = first
                    .first()
                    .trim_start_matches("node:")
                    .replace("/promises", "")
            }
            Some(Function::Attribute) => {
                result.name = format!(
                    "{}.{}",
                    first.name,
                    plain.get(1).map_or("", |member| member.first())
                )
            }
            Some(Function::Same) => result.texts.clone_from(&subject.texts),
            Some(Function::Path) => {
                let parts = (!receiver.texts.is_empty())
                    .then_some(&receiver)
                    .into_iter()
                    .chain(plain.iter().copied());
                result.texts = parts
                    .cloned()
                    .reduce(|path, part| path.joined(&part, "/"))
                    .map_or(vec![".".into()], |path| path.texts);
            }
            Some(Function::Join) if first.is_list && !receiver.texts.is_empty() => {
                result.texts = vec![first.texts.join(receiver.first())]
            }
            Some(Function::Join) if receiver.is_list => {
                result.texts = vec![receiver.texts.join(first.first())]
            }
            Some(Function::Format) => result.texts = formatted(receiver, &arguments, "{}").texts,
            Some(Function::Home) => result.texts = vec![self.reader.disk.home_of("")],
            Some(Function::Cwd) => {
                result.texts = vec![self.world.site.cwd.to_string_lossy().into_owned()]
            }
            Some(Function::Temp) => {
                result.texts = vec![format!(
                    "{}/{SOME}",
                    self.reader.disk.project.places.temp.display()
                )]
            }
            Some(Function::Chdir) => {
                self.world.site.cwd = self.world.site.join(&self.path(&first.choices().concat()))
            }
            Some(Function::Getenv) if !first.texts.is_empty() => {
                result = self.variable(first.first())
            }
            Some(Function::Decode) => {
                let is_encoded = !name.ends_with("from")
                    || plain
                        .get(1)
                        .is_some_and(|encoding| encoding.first() == "base64");
                let decoded =
                    decode_base64(first.first()).filter(|_| is_encoded && !first.texts.is_empty());
                result.texts = decoded.map_or(first.texts, |bytes| {
                    vec![String::from_utf8_lossy(&bytes).into_owned()]
                });
            }
            Some(Function::Glob) => {
                let pattern = if is_method {
                    receiver
                        .clone()
                        .joined(&first, if name.ends_with("rglob") { "/**/" } else { "/" })
                } else {
                    first
                };
                result.texts = self.matches(&pattern);
            }
            Some(Function::List) => {
                self.access(subject, Access::List);
                result.texts = if is_method {
                    self.matches(&subject.clone().joined(&Value::text("*"), "/"))
                } else {
                    Vec::new()
                };
            }
            Some(Function::Open) => {
                let mode = others.first().copied().or(arguments
                    .iter()
                    .find(|value| value.words.first().is_some_and(|word| word == "mode=")));
                let mode = mode.map_or("r", Value::first);
                // Perl puts a handle first, and the mode before the name or in it.
                let named = plain
                    .last()
                    .filter(|_| self.language == Language::Ruby && subject.texts.is_empty());
                let path = named.map_or(subject.clone(), |name| {
                    Value::text(name.first().trim_start_matches(['<', '>', ' ']))
                });
                let writes =
                    mode.len() < 4 && mode.contains(['w', 'a', 'x', '+']) || mode.starts_with('>');
                self.access(&path, if writes { Access::Edit } else { Access::Read });
                result.from_file = true;
            }
            Some(Function::Read)
                if is_method && receiver.texts.is_empty() && receiver.name.contains("stdin") =>
            {
                result.from_network |= self.input.origin.download;
            }
            Some(Function::Read) => {
                if !subject.texts.is_empty() || !is_method {
                    self.access(subject, Access::Read);
                }
                result.from_file |= !result.from_network;
            }
            Some(Function::Dotenv) => self.access(
                &if first.texts.is_empty() {
                    Value::text(".env")
                } else {
                    first
                },
                Access::Read,
            ),
            Some(Function::Write) => self.access(subject, Access::Edit),
            Some(Function::Touch) => self.access(subject, Access::Touch),
            Some(Function::Delete) if has_word("recursive=") => {
                self.access(subject, Access::DeleteTree)
            }
            Some(Function::Delete) => self.access(subject, Access::Delete),
            Some(Function::DeleteTree) => self.access(subject, Access::DeleteTree),
            Some(Function::Copy | Function::Move) => {
                self.access(
                    subject,
                    if kind == Some(Function::Copy) {
                        Access::ReadTree
                    } else {
                        Access::Move
                    },
                );
                if let Some(target) = others.first() {
                    self.access(target, Access::Edit);
                    if kind == Some(Function::Move) {
                        self.reader
                            .note_moved_to(&self.path(target.first()), &self.world.site);
                    }
                }
            }
            Some(Function::Run) => {
                self.run(&first, &plain);
                result.secret = None;
            }
            Some(Function::Eval) => self.evaluate(&first),
            Some(Function::Sql) => first
                .texts
                .iter()
                .for_each(|text| self.reader.statement(text, true)),
            Some(Function::Kill)
                if has_word("9")
                    || arguments.iter().any(|value| {
                        value.name.ends_with("SIGKILL") || value.first() == "SIGKILL"
                    }) =>
            {
                self.reader.hit(&rules::HOST_KILL, name);
            }
            Some(Function::Socket) => {
                self.opens_socket = true;
                result.from_network = true;
                self.send(&arguments, &result, true);
            }
            Some(Function::Shell) => self.starts_shell = true,
            Some(Function::Fetch) => {
                let mut texts = arguments.iter().flat_map(|value| &value.texts);
                if name.ends_with(".delete")
                    || texts.any(|text| text.eq_ignore_ascii_case("delete"))
                {
                    let url = arguments
                        .iter()
                        .map(Value::first)
                        .find(|text| text.contains("://"))
                        .unwrap_or_default();
                    self.reader
                        .http_delete(url, address::classify_url(url) == Some(Reach::Loopback));
                }
                self.send(&arguments, &result, false);
                result = Value {
                    from_network: true,
                    name: result.name,
                    ..Value::default()
                };
            }
            Some(Function::Print) => self.reveal(&result),
            Some(Function::Test) => result.secret = None,
            None => {
                arguments
                    .iter()
                    .flat_map(|value| &value.texts)
                    .for_each(|text| self.mention(text));
                if arguments.iter().any(|callback| callback.name == "eval") {
                    self.evaluate(&receiver);
                }
                // A client that is given a key does not give it back.
                result.secret = receiver.secret;
            }
            Some(Function::Text | Function::Join | Function::Getenv | Function::Kill) => {}
        }
        result
    }

    fn path(&self, text: &str) -> String {
        self.reader.disk.with_home(text)
    }

    /// Notes what a function does with its parameter, to be judged where it is called. Returns whether that is all.
    fn defer(&mut self, value: &Value, access: Option<Access>) -> bool {
        let Some((function, position)) = value.parameter.clone() else {
            return false;
        };
        let uses = self.functions.entry(function).or_default();
        uses.extend((!uses.contains(&(position, access))).then_some((position, access)));
        value.choices().iter().all(|text| text.starts_with(UNKNOWN))
    }

    fn access(&mut self, value: &Value, access: Access) {
        if self.defer(value, Some(access)) {
            return;
        }
        for text in value.choices() {
            let deletes = matches!(access, Access::Delete | Access::DeleteTree);
            if text.starts_with(UNKNOWN) && !deletes {
                // Scripts work out most of their paths. Only the known end of one can be judged.
                self.reads_unknown |= access == Access::Read && text.ends_with(UNKNOWN);
                self.reader.access(&text, Access::Mention, &self.world.site);
            } else {
                self.reader
                    .access(&self.path(&text), access, &self.world.site);
            }
        }
    }

    pub(super) fn mention(&mut self, text: &str) {
        if !text.contains(char::is_whitespace) && !text.contains("://") {
            self.reader
                .access(&self.path(text), Access::Mention, &self.world.site);
        }
    }

    fn matches(&mut self, pattern: &Value) -> Vec<String> {
        let pattern = self.path(&pattern.choices().concat());
        let mut found = self.reader.glob(&pattern, &self.world);
        let rest = found.split_off(found.len().min(MAX_CHOICES));
        let stand_in =
            (found.is_empty() || !rest.is_empty()).then(|| pattern.replace('*', &SOME.to_string()));
        found.extend(
            rest.into_iter()
                .filter(|name| self.reader.disk.is_guarded(&self.world.site.join(name))),
        );
        found.extend(stand_in);
        found
    }

    fn run(&mut self, command: &Value, arguments: &[&Value]) {
        if command
            .choices()
            .first()
            .is_some_and(|program| program.starts_with(UNKNOWN))
            && self.defer(command, None)
        {
            return;
        }
        let rest = arguments.iter().skip(1).filter(|value| {
            !value.texts.is_empty() && value.words.iter().all(|word| !word.ends_with('='))
        });
        let words: Vec<Word> = command
            .choices()
            .into_iter()
            .chain(rest.flat_map(|value| value.choices()))
            .map(Word::new)
            .collect();
        self.starts_shell |= words.first().is_some_and(|word| {
            word.text
                .split(' ')
                .next()
                .is_some_and(|program| program.ends_with("sh"))
        });
        if command.is_list || words.len() > command.texts.len().max(1) {
            self.reader.run(&words, &self.world, &Stream::default());
            return;
        }
        for mut word in words {
            word.origin.download = command.from_network;
            // What is filled into a command is nearly always one of its words.
            word.text = if word.text.starts_with(UNKNOWN) {
                word.text
            } else {
                word.text.replace(UNKNOWN, "${unknown}")
            };
            self.reader.covered_script(&word, &self.world);
        }
    }

    fn evaluate(&mut self, code: &Value) {
        for text in code.choices() {
            let mut word = Word::new(&text);
            word.origin.download = code.from_network;
            // Running a file of the project is running a script, which the guard does not look into.
            if (code.from_network || !code.from_file) && self.reader.check_code(&word) {
                let (language, world, input) = (self.language, &self.world, self.input);
                self.reader
                    .deeper(|reader| reader.code(language, &text, world, input));
            }
        }
    }

    fn send(&mut self, arguments: &[Value], all: &Value, bare_host: bool) {
        let mut stays = false;
        for text in arguments
            .iter()
            .take(2)
            .flat_map(|value| value.texts.iter().take(1))
        {
            if let Some(path) = address::file_path(text) {
                self.access(&Value::text(path), Access::Read);
            }
            let reach = address::classify_url(text)
                .or_else(|| address::classify_host(text).filter(|_| bare_host));
            self.reader.connect(reach.as_ref(), text, false);
            stays |= reach == Some(Reach::Loopback);
        }
        if !stays {
            self.reveal(all);
            // A name out of a manifest may well be part of an address.
            let is_field = arguments
                .first()
                .is_some_and(|url| url.is_parsed && !url.texts.is_empty());
            if if is_field {
                arguments.iter().skip(1).any(|value| value.from_file)
            } else {
                all.from_file
            } {
                self.reader.hit(&rules::UPLOAD_FILE, "");
            }
        }
    }

    fn reveal(&mut self, value: &Value) {
        match value.secret.as_deref() {
            Some("") => self.reader.hit(&rules::SECRETS_ENVIRONMENT, ""),
            Some(name) => self.reader.hit(&rules::SECRETS_VARIABLE, name),
            None => {}
        }
    }
}

//! What a call in inline code does. The table `calls` gives each known function its kind.

use super::{
    Reader, judge_with_input,
    value::{MAX_CHOICES, Value, formatted},
};
use crate::{
    address::{self, Reach},
    files::Access,
    programs::decode_base64,
    rules::{self, CALLS, among},
    shell::Stream,
    word::{SOME, UNKNOWN, Word},
};

pub(super) fn is_environment(name: &str) -> bool {
    among(
        name,
        "os.environ process.env Deno.env Bun.env ENV $ENV $_ENV",
    )
}

/// The kind of a call. A row's pattern lists the modules that the function must belong to, `-` for none.
fn kind(name: &str) -> Option<&'static str> {
    let mut parts = name.rsplit('.');
    let (function, module) = (
        parts.next()?.to_ascii_lowercase(),
        parts.next().unwrap_or("-"),
    );
    CALLS
        .rows(&function)
        .find(|(modules, _)| modules.is_empty() || modules.split('|').any(|one| one == module))
        .map(|(_, kind)| kind)
}

pub(super) fn is_known(name: &str) -> bool {
    kind(name).is_some()
}

impl Reader<'_, '_, '_, '_> {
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
        if !self.shell.spend(1) {
            return result;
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
            "Function" => "eval",
            "exec" if self.language == super::Language::Ruby => "run",
            _ => kind(name).unwrap_or_default(),
        };
        match kind {
            "parse" => result.is_parsed = true,
            "import" => {
                result.name = first
                    .first()
                    .trim_start_matches("node:")
                    .replace("/promises", "")
            }
            "attribute" => {
                result.name = format!(
                    "{}.{}",
                    first.name,
                    plain.get(1).map_or("", |member| member.first())
                )
            }
            "same" => result.texts.clone_from(&subject.texts),
            "path" => {
                let parts = (!receiver.texts.is_empty())
                    .then_some(&receiver)
                    .into_iter()
                    .chain(plain.iter().copied());
                result.texts = parts
                    .cloned()
                    .reduce(|path, part| path.joined(&part, "/"))
                    .map_or(vec![".".into()], |path| path.texts);
            }
            "join" if first.is_list && !receiver.texts.is_empty() => {
                result.texts = vec![first.texts.join(receiver.first())]
            }
            "join" if receiver.is_list => result.texts = vec![receiver.texts.join(first.first())],
            "format" => result.texts = formatted(receiver, &arguments, "{}").texts,
            "home" => result.texts = vec![self.shell.inquiry.home_of("")],
            "cwd" => result.texts = vec![self.world.site.cwd.to_string_lossy().into_owned()],
            "temp" => {
                result.texts = vec![format!(
                    "{}/{SOME}",
                    self.shell.inquiry.project.places.temp.display()
                )]
            }
            "chdir" => {
                self.world.site.cwd = self.world.site.join(&self.path(&first.choices().concat()))
            }
            "getenv" if !first.texts.is_empty() => result = self.variable(first.first()),
            "decode" => {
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
            "glob" => {
                let pattern = if is_method {
                    receiver
                        .clone()
                        .joined(&first, if name.ends_with("rglob") { "/**/" } else { "/" })
                } else {
                    first
                };
                result.texts = self.matches(&pattern);
            }
            "list" => {
                self.access(subject, Access::List);
                result.texts = if is_method {
                    self.matches(&subject.clone().joined(&Value::text("*"), "/"))
                } else {
                    Vec::new()
                };
            }
            "open" => {
                let mode = others.first().copied().or(arguments
                    .iter()
                    .find(|value| value.words.first().is_some_and(|word| word == "mode=")));
                let mode = mode.map_or("r", Value::first);
                // Perl puts a handle first, and the mode before the name or in it.
                let named = plain
                    .last()
                    .filter(|_| self.language == super::Language::Ruby && subject.texts.is_empty());
                let path = named.map_or(subject.clone(), |name| {
                    Value::text(name.first().trim_start_matches(['<', '>', ' ']))
                });
                let writes =
                    mode.len() < 4 && mode.contains(['w', 'a', 'x', '+']) || mode.starts_with('>');
                self.access(&path, if writes { Access::Edit } else { Access::Read });
                result.from_file = true;
            }
            "read" if is_method && receiver.texts.is_empty() && receiver.name.contains("stdin") => {
                result.from_network |= self.input.origin.download;
            }
            "read" => {
                if !subject.texts.is_empty() || !is_method {
                    self.access(subject, Access::Read);
                }
                result.from_file |= !result.from_network;
            }
            "dotenv" => self.access(
                &if first.texts.is_empty() {
                    Value::text(".env")
                } else {
                    first
                },
                Access::Read,
            ),
            "write" => self.access(subject, Access::Edit),
            "touch" => self.access(subject, Access::Touch),
            "delete" if has_word("recursive=") => self.access(subject, Access::DeleteTree),
            "delete" => self.access(subject, Access::Delete),
            "delete-tree" => self.access(subject, Access::DeleteTree),
            kind @ ("copy" | "move") => {
                self.access(
                    subject,
                    if kind == "copy" {
                        Access::ReadTree
                    } else {
                        Access::Move
                    },
                );
                others
                    .iter()
                    .take(1)
                    .for_each(|target| self.access(target, Access::Edit));
            }
            "run" => {
                self.run(&first, &plain);
                result.secret = None;
            }
            "eval" => self.evaluate(&first),
            "sql" => first
                .texts
                .iter()
                .for_each(|text| self.shell.inquiry.statement(text, true)),
            "kill"
                if has_word("9")
                    || arguments.iter().any(|value| {
                        value.name.ends_with("SIGKILL") || value.first() == "SIGKILL"
                    }) =>
            {
                self.shell.inquiry.raise(&rules::HOST_KILL, name);
            }
            "socket" => {
                self.opens_socket = true;
                result.from_network = true;
                self.send(&arguments, &result, true);
            }
            "shell" => self.starts_shell = true,
            "fetch" => {
                self.send(&arguments, &result, false);
                result = Value {
                    from_network: true,
                    name: result.name,
                    ..Value::default()
                };
            }
            "print" => self.reveal(&result),
            "test" => result.secret = None,
            "" => {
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
            _ => {}
        }
        result
    }

    fn path(&self, text: &str) -> String {
        self.shell.inquiry.with_home(text)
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
                self.shell
                    .inquiry
                    .access(&text, Access::Mention, &self.world.site);
            } else {
                self.shell
                    .inquiry
                    .access(&self.path(&text), access, &self.world.site);
            }
        }
    }

    pub(super) fn mention(&mut self, text: &str) {
        if !text.contains(char::is_whitespace) && !text.contains("://") {
            self.shell
                .inquiry
                .access(&self.path(text), Access::Mention, &self.world.site);
        }
    }

    fn matches(&mut self, pattern: &Value) -> Vec<String> {
        let pattern = self.path(&pattern.choices().concat());
        let mut found = self.shell.glob(&pattern, &self.world);
        let rest = found.split_off(found.len().min(MAX_CHOICES));
        let stand_in =
            (found.is_empty() || !rest.is_empty()).then(|| pattern.replace('*', &SOME.to_string()));
        found.extend(
            rest.into_iter()
                .filter(|name| self.shell.inquiry.is_guarded(&self.world.site.join(name))),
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
            self.shell.run(&words, &self.world, &Stream::default());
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
            self.shell.aside(&word, &self.world);
        }
    }

    fn evaluate(&mut self, code: &Value) {
        for text in code.choices() {
            let mut word = Word::new(&text);
            word.origin.download = code.from_network;
            // Running a file of the project is running a script, which the guard does not look into.
            if (code.from_network || !code.from_file) && self.shell.vet(&word) {
                let (language, world, input) = (self.language, &self.world, self.input);
                self.shell
                    .deeper(|shell| judge_with_input(shell, language, &text, world, input));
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
            self.shell.inquiry.connect(reach.as_ref(), text, false);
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
                self.shell.inquiry.raise(&rules::UPLOAD_FILE, "");
            }
        }
    }

    fn reveal(&mut self, value: &Value) {
        match value.secret.as_deref() {
            Some("") => self.shell.inquiry.raise(&rules::SECRETS_ENVIRONMENT, ""),
            Some(name) => self.shell.inquiry.raise(&rules::SECRETS_VARIABLE, name),
            None => {}
        }
    }
}

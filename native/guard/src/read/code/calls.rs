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
        among, decode_base64,
    },
};

pub(super) fn is_environment(name: &str) -> bool {
    among(
        name,
        "os.environ process.env Deno.env Bun.env ENV $ENV $_ENV",
    )
}

impl Code<'_, '_, '_> {
    pub(super) fn call(&mut self, name: &str, receiver: Value, arguments: Vec<Value>) -> Value {
        let mut result = Value::named(format!("{name}()"));
        for value in arguments.iter().chain([&receiver]) {
            result.taint(value);
        }
        let plain = Vec::from_iter(arguments.iter().filter(|value| value.key().is_none()));
        let first = plain.first().copied().or(arguments.first());
        let first = first.cloned().unwrap_or_default();
        let texts = || arguments.iter().flat_map(|value| &value.texts);
        let has_word =
            |wanted| (arguments.iter().flat_map(|it| &it.words)).any(|word| word == wanted);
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
        let kind = match name {
            "Function" => Some(Function::Eval),
            "exec" if self.language == Language::Ruby => Some(Function::Run),
            _ => Function::named(name),
        };
        if result.is_cut
            && !matches!(
                kind,
                Some(Function::Print | Function::Text | Function::Test)
            )
        {
            let limit = "more than 512 strings in one value of the code";
            self.reader.hit(&rules::UNREADABLE_LIMIT, limit);
        }
        if let Some(uses) = self.functions.get(name).cloned() {
            for (position, access) in uses {
                match (arguments.get(position), access) {
                    (Some(argument), Some(access)) => self.access(argument, access),
                    (Some(argument), None) => self.run(argument, &[]),
                    (None, _) => {}
                }
            }
            return result;
        }
        let Some(kind) = kind else {
            texts().for_each(|text| self.mention(text));
            if arguments.iter().any(|callback| callback.name == "eval") {
                self.evaluate(&receiver);
            }
            // A client that is given a key does not give it back.
            result.secret = receiver.secret;
            return result;
        };
        let second = plain.get(1).map(|value| value.first());
        let is_sigkill = |it: &Value| it.name.ends_with("SIGKILL") || it.first() == "SIGKILL";
        match kind {
            Function::Parse => result.is_parsed = true,
            Function::Import => {
                let module = first.first().trim_start_matches("node:");
                result.name = module.replace("/promises", "");
            }
            Function::Attribute => result.name = format!("{}.{}", first.name, second.unwrap_or("")),
            Function::Same => result.texts.clone_from(&subject.texts),
            Function::Path => {
                let start = Some(&receiver).filter(|it| !it.texts.is_empty());
                let parts = start.into_iter().chain(plain).cloned();
                let path = parts.reduce(|path, part| path.joined(&part, "/"));
                result.texts = path.map_or(vec![".".into()], |path| path.texts);
            }
            Function::Join if first.is_list && !receiver.texts.is_empty() => {
                result.texts = vec![first.texts.join(receiver.first())]
            }
            Function::Join if receiver.is_list => {
                result.texts = vec![receiver.texts.join(first.first())]
            }
            Function::Format => result.texts = formatted(receiver, &arguments, "{}").texts,
            Function::Home => result.texts = vec![self.reader.disk.home_of("")],
            Function::Cwd => result.texts = vec![self.world.site.cwd.display().to_string()],
            Function::Temp => {
                let temp = self.reader.disk.project.places.temp.display();
                result.texts = vec![format!("{temp}/{SOME}")];
            }
            Function::Chdir => {
                self.world.site.cwd = self.world.site.join(&self.path(&first.choices().concat()))
            }
            Function::Getenv if !first.texts.is_empty() => result = self.variable(first.first()),
            Function::Decode => {
                let is_encoded = !name.ends_with("from") || second == Some("base64");
                let encoded = first.texts.first().filter(|_| is_encoded);
                result.texts = match encoded.and_then(|text| decode_base64(text)) {
                    Some(bytes) => vec![String::from_utf8_lossy(&bytes).into_owned()],
                    None => first.texts,
                };
            }
            Function::Glob if is_method => {
                let between = if name.ends_with("rglob") { "/**/" } else { "/" };
                result.texts = self.matches(&receiver.joined(&first, between));
            }
            Function::Glob => result.texts = self.matches(&first),
            Function::List => {
                self.access(subject, Access::List);
                if is_method {
                    result.texts = self.matches(&receiver.joined(&Value::text("*"), "/"));
                }
            }
            Function::Open => {
                let keyed = arguments.iter().find(|value| value.key() == Some("mode="));
                let mode = others.first().copied().or(keyed).map_or("r", Value::first);
                // Perl puts a handle first, and the mode before the name or in it.
                let path = match plain.last() {
                    Some(name) if self.language == Language::Ruby && subject.texts.is_empty() => {
                        &Value::text(name.first().trim_start_matches(['<', '>', ' ']))
                    }
                    _ => subject,
                };
                let writes =
                    mode.len() < 4 && mode.contains(['w', 'a', 'x', '+']) || mode.starts_with('>');
                self.access(path, if writes { Access::Edit } else { Access::Read });
                result.from_file = true;
            }
            Function::Read if is_method && receiver.texts.is_empty() => {
                match receiver.name.contains("stdin") {
                    true => result.from_network |= self.input.origin.download,
                    false => result.from_file |= !result.from_network,
                }
            }
            Function::Read => {
                self.access(subject, Access::Read);
                result.from_file |= !result.from_network;
            }
            Function::Dotenv if first.texts.is_empty() => {
                self.access(&Value::text(".env"), Access::Read)
            }
            Function::Dotenv => self.access(&first, Access::Read),
            Function::Write => self.access(subject, Access::Edit),
            Function::Touch => self.access(subject, Access::Touch),
            Function::Delete if !has_word("recursive=") => self.access(subject, Access::Delete),
            Function::Delete | Function::DeleteTree => self.access(subject, Access::DeleteTree),
            Function::Copy => {
                self.access(subject, Access::ReadTree);
                if let Some(target) = others.first() {
                    self.access(target, Access::Edit);
                }
            }
            Function::Move => {
                self.access(subject, Access::Move);
                if let Some(target) = others.first() {
                    self.access(target, Access::Edit);
                    let path = self.path(target.first());
                    self.reader.note_moved_to(&path, &self.world.site);
                }
            }
            Function::Run => {
                self.run(&first, &plain);
                result.secret = None;
            }
            Function::Eval => self.evaluate(&first),
            Function::Sql => (first.texts.iter()).for_each(|it| self.reader.statement(it, true)),
            Function::Kill if has_word("9") || arguments.iter().any(is_sigkill) => {
                self.reader.hit(&rules::HOST_KILL, name);
            }
            Function::Socket => {
                self.opens_socket = true;
                result.from_network = true;
                self.send(&arguments, &result, true);
            }
            Function::Shell => self.starts_shell = true,
            Function::Fetch => {
                if name.ends_with(".delete") || texts().any(|it| it.eq_ignore_ascii_case("delete"))
                {
                    let mut firsts = arguments.iter().map(Value::first);
                    let url = firsts.find(|text| text.contains("://")).unwrap_or_default();
                    let is_local = address::classify_url(url) == Some(Reach::Loopback);
                    self.reader.http_delete(url, is_local);
                }
                self.send(&arguments, &result, false);
                result = Value::named(result.name);
                result.from_network = true;
            }
            Function::Print => self.reveal(&result),
            Function::Test => result.secret = None,
            Function::Text | Function::Join | Function::Getenv | Function::Kill => {}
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
            if text.starts_with(UNKNOWN) && !access.deletes() {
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
        let is_guarded = |name: &String| self.reader.disk.is_guarded(&self.world.site.join(name));
        found.extend(rest.into_iter().filter(is_guarded));
        found.extend(stand_in);
        found
    }

    fn run(&mut self, command: &Value, arguments: &[&Value]) {
        let mut texts = command.choices();
        if texts.first().is_some_and(|it| it.starts_with(UNKNOWN)) && self.defer(command, None) {
            return;
        }
        let is_plain = |value: &&&Value| value.words.iter().all(|word| !word.ends_with('='));
        let rest = arguments.iter().skip(1).filter(is_plain);
        texts.extend(rest.flat_map(|value| value.texts.clone()));
        let program = texts.first().and_then(|line| line.split(' ').next());
        self.starts_shell |= program.is_some_and(|program| program.ends_with("sh"));
        let words = Vec::from_iter(texts.into_iter().map(Word::new));
        if command.is_list || words.len() > command.texts.len().max(1) {
            self.reader.run(&words, &self.world, &Stream::default());
            return;
        }
        for mut word in words {
            word.origin.download = command.from_network;
            // What is filled into a command is nearly always one of its words.
            if !word.text.starts_with(UNKNOWN) {
                word.text = word.text.replace(UNKNOWN, "${unknown}");
            }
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
        for text in arguments.iter().take(2).flat_map(|it| it.texts.first()) {
            if let Some(path) = address::file_path(text) {
                self.access(&Value::text(path), Access::Read);
            }
            let reach = address::classify_url(text)
                .or_else(|| address::classify_host(text).filter(|_| bare_host));
            stays |= self.reader.connect(reach, text, false);
        }
        if stays {
            return;
        }
        self.reveal(all);
        let sends_file = match arguments {
            // A name out of a manifest may well be part of an address.
            [url, rest @ ..] if url.is_parsed && !url.texts.is_empty() => {
                rest.iter().any(|value| value.from_file)
            }
            _ => all.from_file,
        };
        if sends_file {
            self.reader.hit(&rules::UPLOAD_FILE, "");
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

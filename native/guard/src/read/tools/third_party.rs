//! The input of a tool that is not known: every string is looked at, and its key says how.

use std::path::Path;

use serde_json::{Map, Value};

use super::{expanded, file};
use crate::{
    call::Call,
    catalog::{knows, program_name, rules},
    disk::Site,
    effect::{Access, Frame},
    read::reader::{Language, Reader, Stream, World},
    text::{Word, address, among, mentions},
};

const MAX_DEPTH: usize = 64;
const COMMAND_KEYS: &str =
    "command commands cmd cmds cmdline commandline shell bash sh exec run argv entrypoint";
const CODE_KEYS: &str = "code script source program snippet expression python javascript js";
const SQL_KEYS: &str = "sql ddl statement statements stmt";
const PATH_KEYS: &str = "path paths file files filename filenames filepath dir dirs directory folder cwd workdir root \
                         src source destination dest dst target output out attachment attachments location";
const TARGET_KEYS: &str = "destination dest dst target to output out save new";
const URL_KEYS: &str = "url urls uri href endpoint host hostname address server webhook link";
const PROSE_KEYS: &str = "body title description message comment summary content contents prompt note notes subject \
                          reason question answer thought markdown label labels name pattern regex search string caption";
const WRITING: &str =
    "write edit create save append put patch update replace insert mkdir touch download";

const RUNNING: &str = "run exec execute eval evaluate shell bash terminal repl keys python node";
const CMDLET_VERBS: &str = "Get Set New Remove Invoke Copy Move Stop Restart Clear Add Out Format";

pub(super) fn read(reader: &mut Reader<'_>, call: &Call<'_>, site: &Site) {
    let verbs = words(call.tool.rsplit("__").next().unwrap_or_default());
    let (site, is_skill) = (site.clone(), call.tool == "Skill");
    Walk {
        reader,
        site,
        verbs,
        is_skill,
    }
    .value(call.input, &[], 0);
}

struct Walk<'a, 'b> {
    reader: &'a mut Reader<'b>,
    site: Site,
    /// The words of the tool's name.
    verbs: Vec<String>,
    is_skill: bool,
}

/// `filePath`, `file_path` and `file-path` as lower-case words.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for letter in name.chars() {
        spaced.extend((after_lower && letter.is_uppercase()).then_some(' '));
        spaced.push(if letter.is_alphanumeric() {
            letter.to_ascii_lowercase()
        } else {
            ' '
        });
        after_lower = letter.is_lowercase();
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

fn any_of(words: &[String], wanted: &str) -> bool {
    words.iter().any(|word| among(word, wanted))
}

fn ends_in(key: &[String], wanted: &str) -> bool {
    key.last().is_some_and(|last| among(last, wanted)) || among(&key.concat(), wanted)
}

/// `verbs` are the words of the tool's name.
fn command(reader: &mut Reader<'_>, text: &str, site: Site, verbs: &[String]) {
    match any_of(verbs, "powershell pwsh") || starts_with_cmdlet(text) {
        true => (reader.languages.powershell)(reader, text, site, false),
        false => (reader.languages.shell)(reader, text, site, false),
    }
}

fn strings(list: &[Value]) -> Option<Vec<Word>> {
    list.iter()
        .map(|item| item.as_str().map(Word::new))
        .collect()
}

impl Walk<'_, '_> {
    fn value(&mut self, value: &Value, key: &[String], depth: usize) {
        if depth > MAX_DEPTH || self.reader.disk.out_of_time() {
            let limit = "the input is too deep or too large";
            return self.reader.hit(&rules::UNREADABLE_LIMIT, limit);
        }
        match value {
            Value::String(text) => self.text(text, key, depth),
            Value::Array(items) => match strings(items) {
                Some(words) if self.is_one_command(key, &words) => self.run(&words),
                _ => items.iter().for_each(|it| self.value(it, key, depth + 1)),
            },
            Value::Object(fields) => self.object(fields, depth),
            _ => {}
        }
    }

    fn is_one_command(&self, key: &[String], words: &[Word]) -> bool {
        let Some(first) = words.first().filter(|first| !first.text.contains(' ')) else {
            return false;
        };
        ends_in(key, COMMAND_KEYS) && !ends_in(key, "commands cmds")
            || ends_in(key, "args arguments") && knows(&program_name(&first.text))
    }

    fn object(&mut self, fields: &Map<String, Value>, depth: usize) {
        let named = |wanted| (fields.iter()).find(|(key, _)| among(&words(key).concat(), wanted));
        let text_of = |wanted| named(wanted).and_then(|(_, value)| value.as_str());
        let (outer, verbs) = (self.site.clone(), self.verbs.len());
        // A path that comes with content is written, whatever the tool is called.
        self.verbs
            .extend(named("content contents filetext").map(|_| "write".to_owned()));
        if let Some(cwd) = text_of("cwd workdir workingdirectory workingdir") {
            file(self.reader, cwd, Access::List, &outer, None);
            self.site.cwd = outer.join(&expanded(self.reader, cwd));
        }

        if text_of("method httpmethod verb")
            .is_some_and(|method| method.eq_ignore_ascii_case("delete"))
            && let Some(url) = text_of("url uri endpoint path")
        {
            let is_local = address::classify_url(url) == Some(address::Reach::Loopback);
            self.reader.http_delete(url, is_local);
        }
        let program = text_of("command cmd program executable binary");
        let listed = named("args arguments argv")
            .and_then(|(key, list)| Some((key, strings(list.as_array()?)?)));
        let listed = program.zip(listed).map(|(program, (key, arguments))| {
            let program = program.split_whitespace().map(Word::new);
            self.run(&Vec::from_iter(program.chain(arguments)));
            key
        });
        for (key, value) in fields.iter().filter(|(key, _)| Some(*key) != listed) {
            if key.contains('/') || key.starts_with('.') {
                self.path(key, &["path".to_owned()]);
                self.value(value, &["content".to_owned()], depth + 1);
            } else {
                self.value(value, &words(key), depth + 1);
            }
        }
        self.site = outer;
        self.verbs.truncate(verbs);
    }

    fn run(&mut self, words: &[Word]) {
        let filled = |word: &Word| word.with(expanded(self.reader, &word.text));
        let words = Vec::from_iter(words.iter().map(filled));
        let world = World::new(self.site.clone());
        self.reader.run(&words, &world, &Stream::default());
    }

    fn text(&mut self, text: &str, key: &[String], depth: usize) {
        let text = text.trim();
        if text.starts_with(['{', '['])
            && !ends_in(key, "content contents")
            && let Ok(inner) = serde_json::from_str::<Value>(text)
        {
            return self.value(&inner, key, depth + 1);
        }
        if ends_in(key, COMMAND_KEYS) {
            self.reader.statement(text, false);
            return command(self.reader, text, self.site.clone(), &self.verbs);
        }
        let is_prose = ends_in(key, PROSE_KEYS) && !ends_in(key, PATH_KEYS);
        let one_word = !text.contains(char::is_whitespace);
        if let Some(path) = address::file_path(text).filter(|_| one_word || !is_prose) {
            return self.path(&path, &[key, &["path".to_owned()]].concat());
        }
        let reach = address::classify_url(text)
            .filter(|_| one_word && text.contains("://") || ends_in(key, URL_KEYS));
        let names_host = ends_in(key, URL_KEYS) && one_word && text.parse::<u16>().is_err();
        if let Some(reach) = reach.or_else(|| address::classify_host(text).filter(|_| names_host)) {
            self.reader.connect(Some(reach), text, true);
            return;
        }
        let rooted = text.starts_with(['/', '~', '\\', '$', '%'])
            || text.get(1..3).is_some_and(|mark| among(mark, r":\ :/"));
        let is_term = ends_in(key, "query q text term keyword");
        let is_path = if one_word {
            rooted || !is_prose && !is_term
        } else {
            rooted && !is_prose && !self.is_skill
        };
        if (is_path || ends_in(key, PATH_KEYS)) && !text.contains('\n') {
            self.path(text, key);
        }
        if self.is_skill || ends_in(key, "args arguments flags options") {
            self.arguments(text);
        }
        if !is_prose {
            self.reader.statement(text, ends_in(key, SQL_KEYS));
            self.maybe_code(text, key);
        }
    }

    /// Text under a key that does not say whether it is run.
    fn maybe_code(&mut self, text: &str, key: &[String]) {
        let runs = any_of(&self.verbs, RUNNING);
        let words = || text.split_whitespace();
        let program = program_name(words().next().unwrap_or_default());
        let is_code = ends_in(key, CODE_KEYS);
        if is_code && (runs || ends_in(key, "code script")) {
            let world = World::new(self.site.clone());
            self.reader
                .code(Language::guess(text), text, &world, &Stream::default());
        }
        let is_sentence = text.starts_with(char::is_uppercase) && !starts_with_cmdlet(text)
            || words().any(|word| among(word, "the a an is are my our why how that this of and"));
        let has_shell_signs = words().any(|word| word.starts_with(['-', '~', '/', '.', '|', '$']));
        let is_term =
            ends_in(key, "query q term keyword source") || ends_in(key, "text") && !has_shell_signs;
        if (knows(&program) || text.starts_with("#!"))
            && (!is_sentence && !is_term && text.contains(' ') || runs)
            || ends_in(key, "script") && any_of(&self.verbs, "shell bash sh terminal")
        {
            let (site, verbs) = (self.site.clone(), &self.verbs);
            self.reader
                .within(Frame::Guessed, |reader| command(reader, text, site, verbs));
        }
    }

    /// Arguments as free text. In those of a skill, `claude` reads what they mention.
    fn arguments(&mut self, text: &str) {
        for mention in mentions(text) {
            file(self.reader, &mention, Access::Read, &self.site, None);
        }
        let is_plain = |word: &&str| word.chars().all(char::is_alphabetic);
        let is_sentence = text.split_whitespace().filter(is_plain).count() > 2;
        for word in text.split_whitespace() {
            let value = word.rsplit('=').next().unwrap_or(word);
            let word = value.trim_matches(['"', '\'', ',']);
            if word.contains("://") {
                super::url(self.reader, word, &self.site);
            } else if word.starts_with(['/', '~', '$']) || !is_sentence {
                file(self.reader, word, Access::Mention, &self.site, None);
            }
        }
    }

    fn path(&mut self, text: &str, key: &[String]) {
        let path = expanded(self.reader, text);
        let does = |verbs: &str| any_of(&self.verbs, verbs);
        // `/repos/a/b` is a route of some service, not a place on this machine.
        let top: std::path::PathBuf = Path::new(&path).components().take(2).collect();
        let is_route = path.starts_with('/') && !self.reader.disk.exists(&top);
        let is_target = any_of(key, TARGET_KEYS);
        let is_no_file = !ends_in(key, PATH_KEYS) && !ends_in(key, "from to uri")
            || is_route
            || any_of(key, "cwd workdir working root project repo");
        let is_written = is_target
            && (!ends_in(key, "target to") || does("move rename mv copy cp"))
            || does(WRITING) && !any_of(key, "source src from input attachment attachments");
        let access = match does("delete remove rm rmdir unlink") {
            _ if is_no_file => Access::Mention,
            true if self.reader.disk.is_folder(&path, &self.site) => Access::DeleteTree,
            true => Access::Delete,
            false if does("move rename mv") && !is_target => Access::Move,
            false if is_written => Access::Edit,
            false => Access::Read,
        };
        file(self.reader, &path, access, &self.site, None);
    }
}

/// Whether the first word has the shape `Verb-Noun`.
fn starts_with_cmdlet(text: &str) -> bool {
    let first = text.split_whitespace().next().unwrap_or_default();
    let (verb, noun) = first.split_once('-').unwrap_or_default();
    among(verb, CMDLET_VERBS) && noun.starts_with(char::is_uppercase)
}

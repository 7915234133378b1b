//! Cmdlets and .NET calls, as the Unix commands that do the same.

use super::Script;
use crate::{
    catalog::{Doubt, rules, vocabulary::Cmdlet},
    effect::{Access, Requires, Standing},
    read::reader::Stream,
    text::{self, UNKNOWN, Word, is_secret_name},
};

/// Parameters that take no value. Any other takes the next word.
const SWITCHES: &str = "recurse force whatif confirm raw append nonewline passthru usebasicparsing file directory hidden \
                        simplematch casesensitive notmatch quiet list wait unique descending autosize noclobber verbose";

/// The parameters of a request, as the options of `curl`.
const AS_CURL: [(&str, &str); 4] = [
    ("outfile destination", "-o"),
    ("infile", "-T"),
    ("body", "--data-raw"),
    ("method", "-X"),
];

/// A cmdlet's words: `-Name value` pairs by lower-case name, and the rest in order.
struct Parameters {
    named: Vec<(String, Word)>,
    positional: Vec<Word>,
}

impl Parameters {
    fn new(words: &[Word]) -> Self {
        let (mut named, mut positional) = (Vec::new(), Vec::new());
        let mut rest = words.iter().peekable();
        while let Some(word) = rest.next() {
            let lower = word.text.to_lowercase();
            // `rd /s /q` and `rm -rf` are as common as the cmdlet's own spelling.
            let parameter = match lower.as_str() {
                "/s" | "-rf" | "-fr" => Some("recurse"),
                "/q" | "/f" | "/y" | "/a" | "/b" => Some("force"),
                other => other.strip_prefix('-'),
            };
            let Some(name) = parameter.filter(|name| name.starts_with(char::is_alphabetic)) else {
                positional.push(word.clone());
                continue;
            };
            let name = name.split_once(':').map_or(name, |(name, _)| name);
            let is_switch = SWITCHES.split(' ').any(|switch| switch.starts_with(name))
                && !matches!(name, "p" | "pa" | "d" | "de" | "n" | "u");
            let attached = word.text.split_once(':').map(|(_, value)| word.with(value));
            let value = attached.or_else(|| rest.next_if(|_| !is_switch).cloned());
            named.push((name.to_owned(), value.unwrap_or_default()));
        }
        Self { named, positional }
    }

    /// The value of one of these parameters. A name may be cut short.
    fn get(&self, names: &str) -> Option<&Word> {
        self.named
            .iter()
            .find(|(given, _)| names.split(' ').any(|name| name.starts_with(given)))
            .map(|(_, value)| value)
    }

    /// A named parameter, or else the first word that is left.
    fn take(&mut self, names: &str) -> Option<Word> {
        self.get(names)
            .cloned()
            .or_else(|| (!self.positional.is_empty()).then(|| self.positional.remove(0)))
    }
}

impl Script<'_, '_> {
    pub(super) fn command(&mut self, words: &[Word], input: &Stream) -> Stream {
        let Some((name, rest)) = words.split_first() else {
            return Stream::default();
        };
        let cmdlet = name.text.to_lowercase();
        let cmdlet = cmdlet
            .split_once('\\')
            .filter(|(module, _)| module.starts_with("microsoft."))
            .map_or(&*cmdlet, |(_, name)| name);
        let Some(kind) = Cmdlet::named(cmdlet) else {
            // Parameters have no case, and the rules write them in lower case.
            let is_cmdlet = name.text.contains('-') && name.text.contains(char::is_uppercase);
            let plain = |word: &Word| match is_cmdlet && word.is_option() {
                true => word.with(word.text.to_lowercase()),
                false => word.with(self.path(&word.text)),
            };
            let words: Vec<Word> = words.iter().map(plain).collect();
            return self.reader.run(&words, &self.world, input);
        };
        let start = self.reader.start();
        let output = self.cmdlet(kind, Parameters::new(rest), input);
        use Cmdlet::{Cd, Each, Filter, Join, List, Pass, Print, Read, Search, Test};
        let standing = match kind {
            Read | List | Test | Search | Filter | Pass | Each | Print | Cd | Join => {
                Standing::Transparent
            }
            _ => Standing::Own(Doubt::Does("does more than read")),
        };
        self.reader
            .invoked(start, words, &[], standing, Requires::Nothing);
        output
    }

    /// The paths that a word stands for, with its wildcards matched.
    fn paths(&mut self, word: &Word) -> Vec<Word> {
        let mut all = Vec::new();
        for line in word.text.lines() {
            let path = self.path(line);
            let matches = match path.contains(['*', '?']) {
                true => self.reader.glob(&path, &self.world),
                false => Vec::new(),
            };
            all.extend(matches.is_empty().then(|| word.with(path)));
            all.extend(matches.into_iter().map(Word::listed));
        }
        all
    }

    fn unix(&mut self, command: &str, words: Vec<Word>, input: &Stream) -> Stream {
        let words = [text::words(command), words].concat();
        self.reader.run(&words, &self.world, input)
    }

    /// Judges paths that lead into the environment or the registry. Returns whether there is one.
    fn names_no_file(&mut self, kind: Cmdlet, given: &[Word]) -> bool {
        let reads = matches!(kind, Cmdlet::Read | Cmdlet::List);
        let lower = Vec::from_iter(given.iter().map(|word| word.text.to_lowercase()));
        if let Some(variable) = lower.iter().find_map(|path| path.strip_prefix("env:")) {
            let variable = variable.trim_start_matches(['\\', '/']);
            if reads && (variable.is_empty() || variable.contains('*') || is_secret_name(variable))
            {
                self.reader.hit(&rules::SECRETS_ENVIRONMENT, "Env:");
            }
            return true;
        }
        let is_root = |root: &&str| lower.iter().any(|path| path.starts_with(root));
        if !["hklm:", "hkcu:", "registry::"].iter().any(is_root) {
            return false;
        }
        self.reader.unmodelled("the registry");
        if !reads && kind != Cmdlet::Test {
            self.reader
                .hit(&rules::HOST_SETTINGS, &Word::joined(given).text);
        }
        true
    }

    fn cmdlet(&mut self, kind: Cmdlet, mut parameters: Parameters, input: &Stream) -> Stream {
        use Cmdlet::*;
        let recursive = parameters.get("recurse").is_some();
        let pattern = (kind == Search).then(|| parameters.take("pattern"));
        let first = parameters.take("path literalpath filepath uri command inputobject source");
        let mut given = Vec::new();
        if !matches!(kind, Print | Pass | Each | Filter | Eval | Fetch | Start) {
            let piped = || input.origin.listed.then(|| self.value(input));
            given.extend(first.clone().or_else(piped));
        }
        if matches!(kind, Read | Remove | List | Search) {
            given.append(&mut parameters.positional);
        }
        let mut paths: Vec<Word> = given.iter().flat_map(|word| self.paths(word)).collect();
        if self.names_no_file(kind, &given) {
            return Word::unknown().into();
        }
        let none = Stream::default();
        let unknown = |word: &Word| Stream::unknown(word.origin.clone().unlisted());
        let is_method = |name: &str| !name.is_empty() && name.chars().all(char::is_alphabetic);
        match kind {
            _ if (parameters.get("whatif")).is_some_and(|it| it.text.is_empty()) => none,
            Read => self.unix("cat --", paths, &none),
            Test => self.unix("stat --", paths, &none),
            List => {
                paths.extend(paths.is_empty().then(|| Word::new(".")));
                paths.extend(text::words(match recursive {
                    true => "-mindepth 1",
                    false => "-maxdepth 1 ! -name .",
                }));
                if let Some(glob) = parameters.get("filter include") {
                    paths.extend([Word::new("-iname"), glob.clone()]);
                }
                self.unix("find", paths, &none)
            }
            Search => {
                let words = pattern.flatten().into_iter().chain(paths).collect();
                self.unix("grep -iP -e", words, input)
            }
            Remove => {
                paths.extend(paths.is_empty().then(Word::unknown));
                self.unix(if recursive { "rm -r --" } else { "rm --" }, paths, &none)
            }
            Copy | Move | Archive => {
                let target = parameters.take("destination destinationpath newname");
                paths.push(Word::new(
                    target.map_or(".".into(), |it| self.path(&it.text)),
                ));
                let command = if kind == Move { "mv --" } else { "cp -r --" };
                self.unix(command, paths, &none)
            }
            Write | Append | Clear => {
                let content = match parameters.take("value") {
                    Some(value) => value.into(),
                    None if kind == Clear => Stream::default(),
                    None => Stream::line(UNKNOWN).or(input.clone()),
                };
                let appends = kind == Append || parameters.get("append").is_some();
                for path in &paths {
                    self.reader
                        .write(path, content.clone(), appends, &self.world.site);
                }
                none
            }
            Create => self.unix("touch --", paths, &none),
            Cd => {
                if let Some(path) = paths.first() {
                    let site = &mut self.world.site;
                    self.reader.access(&path.text, Access::List, site);
                    site.cwd = site.join(&path.text);
                }
                none
            }
            Join => {
                let child = parameters.take("childpath").unwrap_or_default();
                Word::new(format!("{}/{}", first.unwrap_or_default().text, child.text)).into()
            }
            Fetch => {
                let mut words = Vec::from_iter(first);
                words.extend(input.origin.file.then(|| Word::new("-T-")));
                for (name, option) in AS_CURL {
                    if let Some(value) = parameters.get(name) {
                        words.extend([Word::new(option), value.with(self.path(&value.text))]);
                    }
                }
                // `curl` and `wget` are often the real programs, with options of their own.
                for (name, value) in parameters.named.into_iter().filter(|it| it.0.len() == 1) {
                    let letter = name.replace('t', "T").replace('f', "F").replace('x', "X");
                    words.extend([Word::new(format!("-{letter}")), value]);
                }
                self.unix("curl", [words, parameters.positional].concat(), input)
            }
            Eval => {
                let given: Vec<Word> = first.into_iter().chain(parameters.positional).collect();
                let expression = (!given.is_empty()).then(|| self.expression(&given));
                let code = self.value(expression.as_ref().unwrap_or(input));
                match self.reader.check_code(&code) {
                    true => self.block(&code.text, false),
                    false => unknown(&code),
                }
            }
            Start => {
                let arguments = parameters.take("argumentlist");
                let words = first.iter().chain(&arguments).chain(&parameters.positional);
                self.block(&Word::joined(words).text, false)
            }
            Print if first.is_some() => {
                Word::joined(first.iter().chain(&parameters.positional)).into()
            }
            Print | Filter => input.clone(),
            // `ForEach-Object Delete` calls a method by its name.
            Each if !parameters.named.is_empty() || text::texts(&first).any(is_method) => {
                self.reader.unmodelled("a method call");
                unknown(&self.value(input))
            }
            Each | Pass => unknown(&Word::joined(
                [&self.value(input)].into_iter().chain(&first),
            )),
        }
    }

    /// Values, sums of strings, and calls such as `[IO.File]::Delete("a")` or `$client.DownloadString(url)`.
    pub(super) fn expression(&mut self, words: &[Word]) -> Stream {
        // Setting a property can change a file.
        if words.iter().any(|word| word.text.contains('=')) {
            self.reader.unmodelled("an assignment to a property");
        }
        let mut result = Word::default();
        let mut rest = words.iter();
        while let Some(word) = rest.next() {
            let lower = word.text.to_lowercase();
            let member = lower.rsplit_once("::").or(lower.rsplit_once('.'));
            let member = member.filter(|_| lower.starts_with(['[', '.', UNKNOWN]));
            let Some(((_, method), argument)) = member.and_then(|it| Some((it, rest.next()?)))
            else {
                result.push(&word.with(if word.text == "+" { "" } else { &word.text }));
                continue;
            };
            let path = self.path(argument.text.lines().next().unwrap_or_default());
            let site = &self.world.site.clone();
            result = argument.with(UNKNOWN);
            match method {
                "delete" => {
                    let path = if path.is_empty() { "\0" } else { &path };
                    self.reader.access(path, Access::DeleteTree, site);
                }
                _ if method.starts_with("readall") || method.starts_with("open") => {
                    drop(self.reader.access(&path, Access::Read, site))
                }
                _ if method.starts_with("writeall") || method.starts_with("appendall") => {
                    drop(self.reader.access(&path, Access::Edit, site))
                }
                _ if method.starts_with("download") => {
                    let answer = self.unix("curl", vec![Word::new(path)], &Stream::default());
                    result = answer.read(&self.reader.disk);
                }
                _ if method.starts_with("upload") => {
                    self.reader.hit(&rules::UPLOAD_FILE, &argument.text)
                }
                "getenvironmentvariables" => self.reader.hit(&rules::SECRETS_ENVIRONMENT, method),
                "getenvironmentvariable" => {
                    result = self.variable(&format!("env:{}", path.to_lowercase()))
                }
                _ => {}
            }
            self.reader.unmodelled("a method call");
        }
        result.text.push('\n');
        result.into()
    }
}

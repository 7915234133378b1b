//! Cmdlets and .NET calls, as the Unix commands that do the same.

use super::Script;
use crate::{
    catalog::{Doubt, rules, vocabulary::Cmdlet},
    effect::{Access, Reason, Requires, Standing},
    read::reader::Stream,
    text::{Origin, UNKNOWN, Word, is_secret_name},
};

/// Parameters that take no value. Any other takes the next word.
const SWITCHES: &str = "recurse force whatif confirm raw append nonewline passthru usebasicparsing file directory hidden \
                        simplematch casesensitive notmatch quiet list wait unique descending autosize noclobber verbose";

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
            let lower = if matches!(lower.as_str(), "/s" | "-rf" | "-fr") {
                "-recurse".into()
            } else if matches!(lower.as_str(), "/q" | "/f" | "/y" | "/a" | "/b") {
                "-force".into()
            } else {
                lower
            };
            let Some(name) = lower
                .strip_prefix('-')
                .filter(|name| name.starts_with(char::is_alphabetic))
            else {
                positional.push(word.clone());
                continue;
            };
            let (name, attached) = name
                .split_once(':')
                .map_or((name, None), |(name, _)| (name, word.text.split_once(':')));
            let is_switch = SWITCHES
                .split_ascii_whitespace()
                .any(|switch| switch.starts_with(name))
                && !matches!(name, "p" | "pa" | "d" | "de" | "n" | "u");
            let value = attached
                .map(|(_, value)| word.with(value))
                .or_else(|| rest.next_if(|_| !is_switch).cloned());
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
            let plain = |word: &Word| {
                word.with(if is_cmdlet && word.text.starts_with('-') {
                    word.text.to_lowercase()
                } else {
                    self.path(&word.text)
                })
            };
            let words: Vec<Word> = words.iter().map(plain).collect();
            return self.reader.run(&words, &self.world, input);
        };
        let start = self.reader.start();
        let output = self.cmdlet(kind, Parameters::new(rest), input);
        let standing = if matches!(
            kind,
            Cmdlet::Read
                | Cmdlet::List
                | Cmdlet::Test
                | Cmdlet::Search
                | Cmdlet::Filter
                | Cmdlet::Pass
                | Cmdlet::Each
                | Cmdlet::Print
                | Cmdlet::Cd
                | Cmdlet::Join
        ) {
            Standing::Transparent
        } else {
            Standing::Own(Doubt::Does("does more than read"))
        };
        self.reader
            .invoked(start, words, &[], standing, Requires::Nothing);
        output
    }

    /// The paths that a word stands for, with its wildcards matched.
    fn paths(&mut self, word: &Word) -> Vec<Word> {
        let mut all = Vec::new();
        for path in word
            .text
            .lines()
            .map(|line| self.path(line))
            .collect::<Vec<_>>()
        {
            let matches = if path.contains(['*', '?']) {
                self.reader.glob(&path, &self.world)
            } else {
                Vec::new()
            };
            all.extend(matches.is_empty().then(|| word.with(path)));
            all.extend(matches.into_iter().map(|text| Word {
                text,
                origin: Origin {
                    listed: true,
                    ..Origin::default()
                },
            }));
        }
        all
    }

    fn unix(&mut self, command: &str, words: Vec<Word>, input: &Stream) -> Stream {
        self.reader.run(
            &command
                .split(' ')
                .map(Word::new)
                .chain(words)
                .collect::<Vec<_>>(),
            &self.world,
            input,
        )
    }

    fn cmdlet(&mut self, kind: Cmdlet, mut parameters: Parameters, input: &Stream) -> Stream {
        let recursive = parameters.get("recurse").is_some();
        let pattern = (kind == Cmdlet::Search)
            .then(|| parameters.take("pattern"))
            .flatten();
        let first = parameters.take("path literalpath filepath uri command inputobject source");
        let piped = (first.is_none() && input.origin.listed).then(|| self.value(input));
        let more = if matches!(
            kind,
            Cmdlet::Read | Cmdlet::Remove | Cmdlet::List | Cmdlet::Search
        ) {
            std::mem::take(&mut parameters.positional)
        } else {
            Vec::new()
        };
        let is_path = !matches!(
            kind,
            Cmdlet::Print
                | Cmdlet::Pass
                | Cmdlet::Each
                | Cmdlet::Filter
                | Cmdlet::Eval
                | Cmdlet::Fetch
                | Cmdlet::Start
        );
        let given: Vec<Word> = first
            .iter()
            .chain(&piped)
            .chain(&more)
            .filter(|_| is_path)
            .cloned()
            .collect();
        let paths: Vec<Word> = given.iter().flat_map(|word| self.paths(word)).collect();
        if let Some(variable) = given.iter().find_map(|word| {
            word.text
                .to_lowercase()
                .strip_prefix("env:")
                .map(str::to_owned)
        }) {
            let variable = variable.trim_start_matches(['\\', '/']);
            if matches!(kind, Cmdlet::Read | Cmdlet::List)
                && (variable.is_empty() || variable.contains('*') || is_secret_name(variable))
            {
                self.reader.hit(&rules::SECRETS_ENVIRONMENT, "Env:");
            }
            return Word::unknown().into();
        }
        if given.iter().any(|word| {
            ["hklm:", "hkcu:", "registry::"]
                .iter()
                .any(|root| word.text.to_lowercase().starts_with(root))
        }) {
            self.reader.opaque(Reason::Construct("the registry"));
            if !matches!(kind, Cmdlet::Read | Cmdlet::List | Cmdlet::Test) {
                self.reader
                    .hit(&rules::HOST_SETTINGS, &Word::joined(&given).text);
            }
            return Word::unknown().into();
        }
        let none = Stream::default();
        let unknown = |word: &Word| {
            Stream::unknown(Origin {
                listed: false,
                ..word.origin.clone()
            })
        };
        match kind {
            _ if parameters
                .get("whatif")
                .is_some_and(|value| value.text.is_empty()) =>
            {
                none
            }
            Cmdlet::Read => self.unix("cat --", paths, &none),
            Cmdlet::Test => self.unix("stat --", paths, &none),
            Cmdlet::List => {
                let mut words = if paths.is_empty() {
                    vec![Word::new(".")]
                } else {
                    paths
                };
                words.extend(
                    if recursive {
                        "-mindepth 1"
                    } else {
                        "-maxdepth 1 ! -name ."
                    }
                    .split(' ')
                    .map(Word::new),
                );
                words.extend(
                    parameters
                        .get("filter include")
                        .into_iter()
                        .flat_map(|glob| [Word::new("-iname"), glob.clone()]),
                );
                self.unix("find", words, &none)
            }
            Cmdlet::Search => self.unix(
                "grep -iP -e",
                pattern.into_iter().chain(paths).collect(),
                input,
            ),
            Cmdlet::Remove => {
                let paths = if paths.is_empty() {
                    vec![Word::unknown()]
                } else {
                    paths
                };
                self.unix(if recursive { "rm -r --" } else { "rm --" }, paths, &none)
            }
            Cmdlet::Copy | Cmdlet::Move | Cmdlet::Archive => {
                let target = parameters
                    .take("destination destinationpath newname")
                    .map_or(".".into(), |word| self.path(&word.text));
                self.unix(
                    if kind == Cmdlet::Move {
                        "mv --"
                    } else {
                        "cp -r --"
                    },
                    [paths, vec![Word::new(target)]].concat(),
                    &none,
                )
            }
            Cmdlet::Write | Cmdlet::Append | Cmdlet::Clear => {
                let content = parameters.take("value").map_or_else(
                    || {
                        if kind == Cmdlet::Clear {
                            none.clone()
                        } else {
                            Stream::line(UNKNOWN).or(input.clone())
                        }
                    },
                    Stream::from,
                );
                let appends = kind == Cmdlet::Append || parameters.get("append").is_some();
                paths.iter().for_each(|path| {
                    self.reader
                        .write(path, content.clone(), appends, &self.world.site)
                });
                none
            }
            Cmdlet::Create => self.unix("touch --", paths, &none),
            Cmdlet::Cd => {
                for path in paths.iter().take(1) {
                    self.reader
                        .access(&path.text, Access::List, &self.world.site);
                    self.world.site.cwd = self.world.site.join(&path.text);
                }
                none
            }
            Cmdlet::Join => {
                let child = parameters.take("childpath").unwrap_or_default();
                Word::new(format!("{}/{}", first.unwrap_or_default().text, child.text)).into()
            }
            Cmdlet::Fetch => {
                let mut words = Vec::from_iter(first);
                words.extend(input.origin.file.then(|| Word::new("-T-")));
                for (name, option) in [
                    ("outfile destination", "-o"),
                    ("infile", "-T"),
                    ("body", "--data-raw"),
                    ("method", "-X"),
                ] {
                    words.extend(
                        parameters.get(name).into_iter().flat_map(|value| {
                            [Word::new(option), value.with(self.path(&value.text))]
                        }),
                    );
                }
                // `curl` and `wget` are often the real programs, with options of their own.
                let others = parameters.named.iter().filter(|(name, _)| name.len() == 1);
                words.extend(others.flat_map(|(name, value)| {
                    [
                        Word::new(format!(
                            "-{}",
                            name.replace('t', "T").replace('f', "F").replace('x', "X")
                        )),
                        value.clone(),
                    ]
                }));
                self.unix("curl", [words, parameters.positional].concat(), input)
            }
            Cmdlet::Eval => {
                let given: Vec<Word> = first.into_iter().chain(parameters.positional).collect();
                let code = if given.is_empty() {
                    input.clone()
                } else {
                    self.expression(&given)
                };
                let code = self.value(&code);
                if self.reader.check_code(&code) {
                    self.block(&code.text, false)
                } else {
                    unknown(&code)
                }
            }
            Cmdlet::Start => {
                let arguments = parameters
                    .take("argumentlist")
                    .into_iter()
                    .chain(parameters.positional);
                let line = Word::joined(&first.into_iter().chain(arguments).collect::<Vec<_>>());
                self.block(&line.text, false)
            }
            Cmdlet::Print => first.map_or(input.clone(), |first| {
                Word::joined([&first].into_iter().chain(&parameters.positional)).into()
            }),
            Cmdlet::Filter => input.clone(),
            // `ForEach-Object Delete` calls a method by its name.
            Cmdlet::Each
                if !parameters.named.is_empty()
                    || first.as_ref().is_some_and(|name| {
                        !name.text.is_empty() && name.text.chars().all(char::is_alphabetic)
                    }) =>
            {
                self.reader.opaque(Reason::Construct("a method call"));
                unknown(&self.value(input))
            }
            Cmdlet::Each | Cmdlet::Pass => unknown(&Word::joined(
                [&self.value(input)].into_iter().chain(&first),
            )),
        }
    }

    /// Values, sums of strings, and calls such as `[IO.File]::Delete("a")` or `$client.DownloadString(url)`.
    pub(super) fn expression(&mut self, words: &[Word]) -> Stream {
        // Setting a property can change a file.
        if words.iter().any(|word| word.text.contains('=')) {
            self.reader
                .opaque(Reason::Construct("an assignment to a property"));
        }
        let mut result = Word::default();
        let mut rest = words.iter();
        while let Some(word) = rest.next() {
            let lower = word.text.to_lowercase();
            let method = lower
                .rsplit_once("::")
                .or(lower.rsplit_once('.'))
                .map(|(_, method)| method);
            let Some((method, argument)) = method
                .filter(|_| lower.starts_with(['[', '.', UNKNOWN]))
                .zip(rest.clone().next())
            else {
                result
                    .text
                    .push_str(if word.text == "+" { "" } else { &word.text });
                result.origin.add(&word.origin);
                continue;
            };
            rest.next();
            let path = self.path(argument.text.lines().next().unwrap_or_default());
            let site = &self.world.site.clone();
            result = argument.with(UNKNOWN);
            match method {
                "delete" => drop(self.reader.access(
                    if path.is_empty() { "\0" } else { &path },
                    Access::DeleteTree,
                    site,
                )),
                _ if method.starts_with("readall") || method.starts_with("open") => {
                    drop(self.reader.access(&path, Access::Read, site))
                }
                _ if method.starts_with("writeall") || method.starts_with("appendall") => {
                    drop(self.reader.access(&path, Access::Edit, site))
                }
                _ if method.starts_with("download") => {
                    result = self
                        .unix("curl", vec![Word::new(path)], &Stream::default())
                        .read(&self.reader.disk)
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
            self.reader.opaque(Reason::Construct("a method call"));
        }
        result.text.push('\n');
        result.into()
    }
}

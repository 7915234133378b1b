//! `find` and `fd`: which files each action would get.

use std::{collections::BTreeSet, path::Path, rc::Rc};

use super::{
    Run,
    xargs::{filled, is_odd_name},
};
use crate::{
    disk::{Disk, Site, Visit, is_built, is_dependency_store},
    effect::{Access, Frame, Reason},
    facts::Kind,
    read::reader::{Reader, Stream},
    text::{
        Dialect, SOME, Search, UNKNOWN, Word, among, compile, file_name, last_name, texts,
        wildcard::matches_glob, words,
    },
};

/// Past this many, ordinary files are stood for by one name of each kind.
const MAX_NAMED: usize = 200;
const MAX_TERMS: usize = 1000;
const VALUED: &str = "-mtime -atime -ctime -mmin -amin -cmin -size -user -group -uid -gid -perm -links -inum -newer \
    -anewer -cnewer -samefile -regextype -fstype -lname -ilname -used -xtype -printf -context";

const SWITCHES: &str = "-a -and -depth -xdev -mount -true -false -empty -ls -follow -readable -writable -executable -nouser -nogroup \
    -daystart -noleaf -quit -ignore_readdir_race";

enum Test {
    All(Vec<Test>),
    Any(Vec<Test>),
    Not(Box<Test>),
    /// A pattern, and whether it is for the whole path and not the last name.
    Name(Pattern, bool),
    Type(String),
    Prune,
    /// The action of this number gets the file.
    Action(usize),
    True,
    /// It may go either way.
    Maybe,
}

enum Pattern {
    Glob(String),
    /// Case does not count.
    AnyCase(String),
    Regex(regex::Regex),
}

enum Action {
    Print,
    Run { command: Vec<Word>, at_once: bool },
}

#[derive(Default)]
struct Query {
    roots: Vec<String>,
    tests: Vec<Test>,
    depth: (usize, Option<usize>),
    /// With `-depth`, `-prune` does nothing.
    is_depth_first: bool,
    follows_links: bool,
    skips_hidden: bool,
    skips_ignored: bool,
}

struct Candidate<'a> {
    path: &'a str,
    kind: Kind,
    pruned: bool,
    action: usize,
    chosen: bool,
}

impl Test {
    /// Whether it can be true, and whether it can be false. `certain` is whether it must be reached.
    fn evaluate(&self, entry: &mut Candidate<'_>, certain: bool) -> (bool, bool) {
        let known = |result: bool| (result, !result);
        match self {
            Self::All(tests) | Self::Any(tests) => {
                let any = matches!(self, Self::Any(_));
                let mut may_stop = false;
                for test in tests {
                    let (yes, no) = test.evaluate(entry, certain && !may_stop);
                    let (stops, goes_on) = if any { (yes, no) } else { (no, yes) };
                    may_stop |= stops;
                    if !goes_on {
                        return known(any);
                    }
                }
                if any {
                    (may_stop, true)
                } else {
                    (true, may_stop)
                }
            }
            Self::Not(test) => {
                let (yes, no) = test.evaluate(entry, certain);
                (no, yes)
            }
            Self::Name(pattern, whole) => {
                let text = if *whole {
                    entry.path
                } else {
                    last_name(entry.path)
                };
                known(match pattern {
                    Pattern::Glob(glob) => matches_glob(glob, text),
                    Pattern::AnyCase(glob) => {
                        matches_glob(&glob.to_lowercase(), &text.to_lowercase())
                    }
                    Pattern::Regex(regex) => regex.is_match(text),
                })
            }
            Self::Type(letters) => known(match entry.kind {
                Kind::File => letters.contains(['f', 'x', 'e']),
                Kind::Folder => letters.contains(['d', 'e']),
                Kind::Link => letters.contains('l'),
                Kind::Special => letters.contains(['b', 'c', 'p', 's']),
            }),
            Self::Prune => {
                entry.pruned |= certain;
                known(true)
            }
            Self::Action(number) => {
                entry.chosen |= *number == entry.action;
                (true, true)
            }
            Self::True => known(true),
            Self::Maybe => (true, true),
        }
    }

    /// The names that this looks for.
    fn globs(&self) -> Vec<&str> {
        match self {
            Self::All(tests) | Self::Any(tests)
                if !tests.iter().any(|test| matches!(test, Self::Prune)) =>
            {
                tests.iter().flat_map(Self::globs).collect()
            }
            Self::Name(Pattern::Glob(glob) | Pattern::AnyCase(glob), false) => vec![glob],
            _ => Vec::new(),
        }
    }

    fn regex(pattern: String, dialect: Dialect, ignores_case: bool, whole: bool) -> Self {
        let search = Search {
            patterns: vec![pattern],
            dialect,
            ignores_case,
            ..Search::default()
        };
        compile(&search).map_or(Self::Maybe, |it| Self::Name(Pattern::Regex(it), whole))
    }
}

impl Action {
    /// The same as this command, which is given all the files.
    fn like(command: &str) -> Self {
        Self::Run {
            command: words(&format!("{command} {{}}")),
            at_once: true,
        }
    }
}

impl Query {
    /// The paths that an action gets. With none, a path of the kind sought, since one may exist by then.
    fn found(&self, disk: &Disk<'_>, site: &Site, action: usize) -> Vec<String> {
        let (mut named, mut kinds) = (Vec::new(), BTreeSet::new());
        for root in &self.roots {
            let real = disk.locate(root, site);
            let base = root.trim_end_matches('/');
            let before = named.len();
            let mut visit = |relative: &Path, kind: Kind| {
                let depth = relative.components().count();
                let path = if depth == 0 {
                    root.clone()
                } else {
                    format!("{base}/{}", relative.to_string_lossy())
                };
                let full = real.as_deref().unwrap_or(Path::new("")).join(relative);
                let is_ignored = || real.iter().any(|root| disk.is_passed_over(root, &full));
                if self.skips_hidden && file_name(relative).starts_with('.')
                    || self.skips_ignored && depth > 0 && is_ignored()
                {
                    return Visit::Skip;
                }
                let followed = (self.follows_links && kind == Kind::Link)
                    .then(|| disk.facts.kind(&disk.real(&full, false)?));
                let mut entry = Candidate {
                    path: &path,
                    kind: followed.flatten().unwrap_or(kind),
                    pruned: false,
                    action,
                    chosen: false,
                };
                if depth >= self.depth.0 {
                    self.tests
                        .iter()
                        .for_each(|test| _ = test.evaluate(&mut entry, true));
                }
                let ends = entry.pruned && !self.is_depth_first
                    || self.depth.1.is_some_and(|most| depth >= most)
                    || depth > 0 && is_dependency_store(&full);
                if entry.chosen
                    && (named.len() < MAX_NAMED
                        || kind == Kind::Link
                        || is_odd_name(&path)
                        || disk.is_guarded(&full))
                {
                    named.push(path);
                } else if entry.chosen && !disk.is_disposable(&full) {
                    kinds.insert(format!("{base}/{SOME}"));
                }
                if ends { Visit::Skip } else { Visit::Enter }
            };
            let kind = real.as_ref().and_then(|real| disk.facts.kind(real));
            if visit(Path::new(""), kind.unwrap_or(Kind::Folder)) == Visit::Enter
                && let Some(real) = &real
                && !disk.walk(real, self.follows_links, &mut visit)
            {
                kinds.insert(format!("{base}/{UNKNOWN}"));
            }
            if named.len() == before {
                let globs: Vec<&str> = self.tests.iter().flat_map(Test::globs).collect();
                let example = |glob: &&str| {
                    let name = glob.replace(['*', '?'], &SOME.to_string());
                    if is_built(Path::new(&name)) || !name.contains('[') {
                        format!("{base}/{SOME}/{name}")
                    } else {
                        format!("{base}/{SOME}")
                    }
                };
                kinds.extend(globs.iter().map(example));
                kinds.extend(globs.is_empty().then(|| format!("{base}/{SOME}")));
            }
        }
        named.extend(kinds);
        named
    }
}

struct Parser<'a, 's, 'i> {
    reader: &'s mut Reader<'i>,
    site: &'a Site,
    rest: &'a [Word],
    query: Query,
    actions: Vec<Action>,
    /// It asks for empty files and folders, which are no loss.
    only_empty: bool,
    is_formatted: bool,
    is_extended: bool,
}

impl<'a> Parser<'a, '_, '_> {
    fn peek(&self) -> &'a str {
        self.rest.first().map_or("", |word| &word.text)
    }

    fn next(&mut self) -> &'a str {
        self.rest.split_off_first().map_or("", |word| &word.text)
    }

    fn any(&mut self) -> Test {
        let (mut choices, mut all) = (Vec::new(), Vec::new());
        while !self.rest.is_empty() && self.peek() != ")" {
            match self.peek() {
                "-o" | "-or" | "," => {
                    all.extend((self.next() == ",").then_some(Test::Maybe));
                    choices.push(Test::All(std::mem::take(&mut all)));
                    self.only_empty = false;
                }
                _ => all.push(self.term()),
            }
        }
        choices.push(Test::All(all));
        Test::Any(choices)
    }

    fn action(&mut self, action: Action) -> Test {
        self.actions.push(action);
        Test::Action(self.actions.len() - 1)
    }

    fn term(&mut self) -> Test {
        let name = self.next();
        match name {
            "(" => {
                let inner = stacker::maybe_grow(64 << 10, 1 << 20, || self.any());
                self.next();
                inner
            }
            "!" | "-not" => {
                let before = self.only_empty;
                let inner = stacker::maybe_grow(64 << 10, 1 << 20, || self.term());
                self.only_empty = before;
                Test::Not(inner.into())
            }
            "-name" | "-iname" | "-path" | "-ipath" | "-wholename" | "-iwholename" => {
                let whole = !matches!(name, "-name" | "-iname");
                match self.next() {
                    glob if glob.contains([UNKNOWN, SOME]) => Test::Maybe,
                    glob if name.starts_with("-i") => {
                        Test::Name(Pattern::AnyCase(glob.into()), whole)
                    }
                    glob => Test::Name(Pattern::Glob(glob.into()), whole),
                }
            }
            "-regex" | "-iregex" if self.is_extended => {
                let pattern = format!("^({})$", self.next());
                Test::regex(pattern, Dialect::Extended, name == "-iregex", true)
            }
            // The default syntax is that of Emacs: basic, but for `+` and `?`.
            "-regex" | "-iregex" => {
                let pattern = self.next().replace('+', r"\+").replace('?', r"\?");
                let pattern = format!(r"^\({pattern}\)$");
                Test::regex(pattern, Dialect::Basic, name == "-iregex", true)
            }
            "-type" => Test::Type(self.next().replace('e', "")),
            "-maxdepth" | "-mindepth" => {
                match (name, self.next().parse().ok()) {
                    ("-maxdepth", most) => self.query.depth.1 = most,
                    (_, least) => self.query.depth.0 = least.unwrap_or(0),
                }
                Test::True
            }
            "-prune" => Test::Prune,
            "-print" | "-print0" => self.action(Action::Print),
            "-delete" if self.only_empty => self.action(Action::like("rmdir")),
            "-delete" => self.action(Action::like("rm -r --")),
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let ends = |pair: &[Word]| matches!(pair, [a, b] if b.text == ";" || b.text == "+" && a.text == "{}");
                let end = self.rest.windows(2).position(ends);
                let (command, rest) = self.rest.split_at(end.map_or(self.rest.len(), |at| at + 1));
                self.rest = rest;
                let at_once = self.next() == "+";
                if name.ends_with("dir") {
                    self.reader.opaque(Reason::Command);
                }
                let command = command.to_vec();
                self.action(Action::Run { command, at_once })
            }
            "-fprint" | "-fprint0" | "-fls" | "-fprintf" => {
                let file = self.next();
                self.reader.access(file, Access::Write, self.site);
                (name == "-fprintf").then(|| self.next());
                Test::True
            }
            "-files0-from" => {
                self.query.roots = vec![UNKNOWN.into()];
                let file = self.next();
                self.reader.access(file, Access::Read, self.site);
                Test::True
            }
            _ => {
                self.query.follows_links |= name == "-follow";
                self.only_empty |= name == "-empty";
                self.query.is_depth_first |= name == "-depth";
                self.is_formatted |= matches!(name, "-printf" | "-ls");
                if among(name, VALUED) || name.starts_with("-newer") {
                    self.next();
                } else if !among(name, SWITCHES) {
                    self.reader.opaque(Reason::Option);
                }
                if matches!(name, "-a" | "-and" | "-depth" | "-xdev" | "-true") {
                    Test::True
                } else {
                    Test::Maybe
                }
            }
        }
    }
}

pub(super) fn find(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let args = &run.args;
    let nesting = texts(args.words).filter(|word| among(word, "( ! -not"));
    if nesting.count() > MAX_TERMS {
        reader.halt("a `find` of more than 1,000 terms");
        return run.opaque();
    }
    let (query, actions) = Default::default();
    let mut parser = Parser {
        reader,
        site: run.site(),
        rest: run.args.from(1),
        query,
        actions,
        only_empty: false,
        is_formatted: false,
        is_extended: (args.find("-E posix-extended posix-egrep egrep posix-awk")).is_some(),
    };
    while among(parser.peek(), "-H -L -P -E -X -s -x -O1 -O2 -O3 --") {
        parser.query.follows_links |= parser.next() == "-L";
    }
    let is_root = |word: &&Word| !word.is_option() && !among(&word.text, "( !");
    let count = parser.rest.iter().take_while(is_root).count();
    let (roots, rest) = parser.rest.split_at(count);
    parser.query.roots = Word::paths_or_here(roots);
    // To GNU's find these are paths. To bfs, which is `claude`'s, they begin the expression.
    if texts(roots).any(|root| among(root, ", )")) {
        parser.query.roots.push(".".to_owned());
        parser.reader.opaque(Reason::UnknownPath);
    }
    parser.rest = rest;
    let mut test = parser.any();
    // After a stray `)`, find would refuse; what follows is judged all the same.
    while !parser.rest.is_empty() {
        parser.next();
        let more = parser.any();
        parser.query.tests.push(more);
    }
    if parser.actions.is_empty() {
        test = Test::All(vec![test, parser.action(Action::Print)]);
    }
    parser.query.tests.push(test);
    let output = act(parser.reader, run, parser.query, parser.actions);
    match parser.is_formatted {
        true => run.opaque(),
        false if texts(args.words).any(|word| word.starts_with("-exec")) => output.guessed(),
        false => output,
    }
}

pub(super) fn fd(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let at = run.args.find("-x --exec -X --exec-batch");
    let (own, rest) = run.args.split_at(at.unwrap_or(usize::MAX));
    if own.has("-x|-X|--exec|--exec-batch") {
        reader.opaque(Reason::Command);
    }
    let name = |glob: String| Test::Name(Pattern::AnyCase(glob), false);
    let pattern = own.operand(0).to_owned();
    let mut tests = vec![match own.has("-g|--glob") {
        _ if own.has("-p|--full-path") => Test::Maybe,
        true => name(pattern),
        false => Test::regex(pattern, Dialect::Perl, true, false),
    }];
    let ending = |end: &str| name(format!("*.{}", end.trim_start_matches('.')));
    let extensions = Vec::from_iter(texts(own.values("-e|--extension")).map(ending));
    tests.extend((!extensions.is_empty()).then_some(Test::Any(extensions)));
    let letter = |kind: &str| kind.replace("symlink", "l").chars().next();
    let kinds: String = texts(own.values("-t|--type")).filter_map(letter).collect();
    tests.extend((!kinds.is_empty()).then_some(Test::Type(kinds)));
    tests.push(Test::Action(0));
    let query = Query {
        roots: Word::paths_or_here(own.after_verb().chain(own.values("--search-path"))),
        tests: vec![Test::All(tests)],
        depth: (1, None),
        is_depth_first: false,
        follows_links: own.has("-L|--follow"),
        skips_hidden: !own.has("-H|--hidden|-u|--unrestricted"),
        skips_ignored: !own.has("-I|--no-ignore*|-u|--unrestricted"),
    };
    let mut command = Vec::from_iter(rest.iter().skip(1).cloned());
    if command.is_empty() {
        return act(reader, run, query, vec![Action::Print]);
    }
    if !texts(&command).any(|word| word.contains("{}")) {
        command.push(Word::new("{}"));
    }
    let at_once = false;
    act(reader, run, query, vec![Action::Run { command, at_once }])
}

fn act(reader: &mut Reader<'_>, run: &Run<'_>, query: Query, actions: Vec<Action>) -> Stream {
    for root in &query.roots {
        reader.access(root, Access::List, run.site());
    }
    if query.follows_links {
        reader.opaque(Reason::Links);
    }
    let query = Rc::new(query);
    let mut output = Stream::default();
    for (number, action) in actions.into_iter().enumerate() {
        let Action::Run { command, at_once } = action else {
            let (query, site) = (Rc::clone(&query), run.site().clone());
            output.append(Stream::names(move |disk| query.found(disk, &site, number)));
            continue;
        };
        let found = query.found(&reader.disk, run.site(), number);
        let files = Vec::from_iter(found.into_iter().map(Word::listed));
        let none = Stream::default();
        reader.within(Frame::PerFile, |reader| {
            match command.split_last().filter(|_| at_once) {
                Some((_, start)) => {
                    output.append(reader.run(&[start, &files].concat(), run.world, &none))
                }
                None => {
                    for file in &files {
                        output.append(reader.run(&filled(&command, "{}", file), run.world, &none));
                    }
                }
            }
        });
    }
    output
}

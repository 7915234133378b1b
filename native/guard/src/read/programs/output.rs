//! What simple programs print, where a later part of the command may act on it.

use super::Run;
use crate::{
    catalog::pattern::{self, Reading},
    effect::Access,
    read::reader::{Reader, Stream},
    text::{
        NUL, SOME, UNKNOWN, Word, among, decode_base64, echo, last_name, printed, texts, unescape,
    },
};

/// What a program prints. `files` are the operands that it reads.
pub(super) fn of(reader: &mut Reader<'_>, run: &Run<'_>, files: Vec<&Word>) -> Stream {
    let output = estimate(reader, run, files);
    if is_exact(run, &output) {
        output
    } else {
        output.guessed()
    }
}

/// Whether [`estimate`] is all that this form can print. A number or a listing stands for its kind.
fn is_exact(run: &Run<'_>, output: &Stream) -> bool {
    let args = &run.args;
    let has_only = |names| args.has_only(names);
    let is_plain = |word: &Word| !word.text.contains('\\') && !word.origin.optional;
    match run.name() {
        "true" | "false" | ":" | "test" | "[" | "mkdir" | "touch" | "sleep" | "nproc" | "wc"
        | "mktemp" => true,
        "echo" => args.words.iter().all(is_plain) && !args.word(1).starts_with('-'),
        "printf" => {
            matches!(args.operand(0), "%s" | "%s\\n")
                && has_only("")
                && !args.words.iter().any(|word| word.origin.optional)
        }
        "cat" => has_only("") && args.operands.is_empty(),
        "pwd" => has_only(""),
        // Of an empty name, it prints `.`.
        "dirname" if args.operand_words().any(|word| word.origin.optional) => false,
        "basename" | "dirname" => {
            has_only("")
                && args.operands.len() == 1
                && args.operand(0).ends_with(|last: char| last != '/')
                && !args.operand(0).contains("//")
        }
        "seq" => (texts(args.operand_words()).flat_map(str::chars))
            .all(|digit| digit.is_ascii_digit() || digit == SOME),
        "date" => {
            let mut fields = args.operand(0).split('%').skip(1);
            args.operand(0).starts_with('+')
                && fields.all(|it| it.starts_with(|it| "YmdHMSsFN".contains(it)))
        }
        "ls" => has_only("-1|-a|-A|-d|-t|-r|-S") && (args.operands.len() <= 1 || args.has("-d")),
        "sort" | "uniq" | "head" | "tail" | "tac" => {
            output.is_names() && has_only("-n|-r|-u|-V|-#")
        }
        _ => false,
    }
}

fn estimate(reader: &mut Reader<'_>, run: &Run<'_>, files: Vec<&Word>) -> Stream {
    let args = &run.args;
    let mut input = if files.is_empty() {
        run.input.clone()
    } else {
        Stream::default()
    };
    for file in &files {
        input.append(run.content(reader, file));
    }
    let each = |change: &dyn Fn(&str) -> String| {
        let lines = String::from_iter(texts(args.operand_words()).map(|it| change(it) + "\n"));
        Stream::from(Word::joined(args.operand_words()).with(lines))
    };
    let changed = |reader: &Reader<'_>, change: &dyn Fn(&str) -> Option<String>| {
        let text = input.read(&reader.disk);
        let result = Some(&text.text)
            .filter(|text| !text.is_empty() && !text.contains([UNKNOWN, SOME]))
            .and_then(|text| change(text));
        Stream::from(text.with(result.unwrap_or_else(|| UNKNOWN.into())))
    };
    if pattern::any(&args.entry.setup, args, Reading::Strict) {
        return Stream::line("# setup");
    }
    match run.name() {
        "true" | "false" | ":" | "test" | "[" | "mkdir" | "touch" | "sleep" => Stream::default(),
        "echo" => echo(args.from(1)).into(),
        "printf" => printed(args.from(1 + usize::from(args.word(1) == "--"))).into(),
        "cat" if args.options.is_empty() => input,
        "tee" => {
            args.operand_words().for_each(|file| {
                reader.write(file, input.clone(), args.has("-a|--append"), run.site())
            });
            input
        }
        "sort" | "uniq" | "head" | "tail" | "tac" | "shuf"
            if input.is_names() && !args.has("-c|--count|--bytes") =>
        {
            input
        }
        "tr" if input.is_names()
            && args.operand(0) == r"\n"
            && matches!(args.operand(1), r"\0" | " ") =>
        {
            input
        }
        "tr" if args.options.is_empty() => changed(reader, &|text| {
            translated(text, args.operand(0), args.operand(1))
        }),
        "cut" if input.is_names() => super::filter::field_of_names(&input),
        "rev" => changed(reader, &|text| {
            let lines = text.lines().map(|line| line.chars().rev().chain(['\n']));
            Some(lines.flatten().collect())
        }),
        "base64" | "openssl" if decodes_base64(run) => {
            changed(reader, &|text| Some(text_of(&decode_base64(text)?)))
        }
        "xxd" if args.has("-r") => changed(reader, &|text| Some(text_of(&decode_hex(text)?))),
        "pwd" => Stream::line(run.site().cwd.display()),
        "dirname" => each(&|path| match path.trim_end_matches('/').rsplit_once('/') {
            _ if path.ends_with(UNKNOWN) => path.to_owned(),
            Some(("", _)) => "/".into(),
            other => other.map_or(".", |(folder, _)| folder).into(),
        }),
        "basename" => {
            let name = last_name(args.operand(0));
            let name = name.strip_suffix(args.operand(1)).unwrap_or(name);
            Stream::from(Word::joined(args.operand_words()).with(format!("{name}\n")))
        }
        "realpath" | "readlink" => each(&|path| {
            let real = run.locate(reader, path);
            real.map_or(UNKNOWN.into(), |real| real.to_string_lossy().into_owned())
        }),
        "which" | "command" => each(&|name| format!("/usr/{SOME}/{name}")),
        "mktemp" => Stream::line(temporary(reader, run)),
        "whoami" => Stream::line(reader.value_of("USER", run.world).text),
        "date" => {
            let format = texts(args.operand_words()).find_map(|word| word.strip_prefix('+'));
            let mut parts = format.unwrap_or("%c").split('%');
            let start = parts.next().unwrap_or_default().to_owned();
            Stream::line(parts.fold(start, |text, part| {
                format!("{text}{SOME}{}", part.get(1..).unwrap_or_default())
            }))
        }
        // Given one word, `expr` prints it.
        "expr" if args.operands.len() == 1 => each(&str::to_owned),
        "expr" => Stream::line(SOME),
        "seq" if args.options.is_empty() => Stream::line(SOME),
        "nproc" | "id" | "uname" | "hostname" | "uuidgen" | "pgrep" | "pidof" | "arch" => {
            Stream::line(SOME)
        }
        "wc" if files.is_empty() => Stream::line(SOME),
        "lsof" if args.has("-t") => Stream::line(SOME),
        "ls" => list(reader, run),
        _ => {
            let mut origin = run.opaque().origin;
            origin.add(&input.origin);
            Stream::unknown(origin.unlisted())
        }
    }
}

fn decodes_base64(run: &Run<'_>) -> bool {
    let is_plain = |word| among(word, "base64 enc -d -a -A -base64");
    match run.name() {
        "openssl" => run.args.has("-d") && texts(run.args.from(1)).all(is_plain),
        _ => run.args.has("-d|-D|--decode"),
    }
}

fn temporary(reader: &mut Reader<'_>, run: &Run<'_>) -> String {
    let template = Some(run.args.operand(0)).filter(|template| !template.is_empty());
    // Each call gives another name, so that what is written to one is not taken for another's.
    let name = template
        .unwrap_or("tmp.XXX")
        .replace("XXX", &format!("{SOME}{}", reader.disk.made_count()));
    let path = match run.args.value("-p|--tmpdir") {
        Some(folder) => format!("{}/{name}", folder.text),
        None if template.is_some() && !run.args.has("-t|--tmpdir") => name,
        None => match reader.find("TMPDIR", run.world) {
            Some(folder) => format!("{}/{name}", Word::joined(&folder).text),
            None => format!("{}/{name}", reader.disk.project.places.temp.display()),
        },
    };
    if run.args.has("-d|--directory") {
        let outer = std::mem::take(&mut reader.is_conditional);
        reader.make_folder(&path, false, run.site());
        reader.is_conditional = outer;
    } else {
        reader.access(&path, Access::Touch, run.site());
    }
    path
}

fn list(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let operands = Word::paths_or_here(run.args.operand_words());
    if Word::may_be_none(run.args.operand_words()) {
        reader.access(".", Access::List, run.site());
    }
    if run.args.has("-l|-R|-s|-i|-g|-o|-n|-m") || run.site().remote {
        return run.opaque();
    }
    let (site, as_given) = (run.site().clone(), run.args.has("-d|--directory"));
    let all = run.args.has("-a|-A|--all|--almost-all");
    Stream::names(move |disk| {
        let names = |operand: &String| match disk.locate(operand, &site) {
            Some(real) if !as_given && disk.has_folder(&real) => {
                let names = disk.facts.entries(&real).into_iter().map(|(name, _)| name);
                names.filter(|name| all || !name.starts_with('.')).collect()
            }
            _ => vec![operand.clone()],
        };
        operands.iter().flat_map(names).collect()
    })
}

fn translated(text: &str, from: &str, to: &str) -> Option<String> {
    let set = |set: &str| {
        let letters: Vec<char> = unescape(set).chars().collect();
        let (mut all, mut rest) = (Vec::new(), letters.as_slice());
        while let [first, after @ ..] = rest {
            let (last, after) = match after {
                ['-', last, after @ ..] => (last, after),
                _ => (first, after),
            };
            all.extend((*first..=*last).take(256));
            rest = after;
        }
        (!set.contains(['[', UNKNOWN]) && all.len() <= 256).then_some(all)
    };
    let (from, to) = (set(from)?, set(to)?);
    let map = |letter| {
        from.iter()
            .rposition(|one| *one == letter)
            .map_or(Some(letter), |at| to.get(at).or(to.last()).copied())
    };
    text.chars().map(map).collect()
}

fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace([UNKNOWN, SOME], &NUL.to_string())
}

fn decode_hex(text: &str) -> Option<Vec<u8>> {
    let digits = text.replace(char::is_whitespace, "");
    let byte = |pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
    digits.as_bytes().chunks(2).map(byte).collect()
}

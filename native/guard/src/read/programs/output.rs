//! What simple programs print, where a later part of the command may act on it.

use super::Run;
use crate::{
    catalog::pattern::{self, Reading},
    effect::Access,
    read::reader::{Reader, Stream},
    text::{NUL, Origin, SOME, UNKNOWN, Word, decode_base64, echo, printed, unescape},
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
    let has_only = |names| {
        args.options
            .iter()
            .all(|flag| flag.cluster || flag.is(names, false))
    };
    let is_plain = |word: &Word| !word.text.contains('\\') && !word.origin.optional;
    match run.name() {
        "true" | "false" | ":" | "test" | "[" | "mkdir" | "touch" | "sleep" | "nproc" | "wc"
        | "mktemp" => true,
        "echo" => {
            args.words.iter().all(is_plain)
                && !args
                    .from(1)
                    .first()
                    .is_some_and(|first| first.text.starts_with('-'))
        }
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
        "seq" => args.operand_words().all(|word| {
            word.text
                .chars()
                .all(|digit| digit.is_ascii_digit() || digit == SOME)
        }),
        "date" => {
            args.operand(0).starts_with('+')
                && args
                    .operand(0)
                    .split('%')
                    .skip(1)
                    .all(|rest| rest.starts_with(['Y', 'm', 'd', 'H', 'M', 'S', 's', 'F', 'N']))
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
    files
        .iter()
        .for_each(|file| input.append(reader.content(file, run.site(), run.input)));
    let each = |change: &dyn Fn(&str) -> String| {
        let lines: String = args
            .operand_words()
            .map(|word| change(&word.text) + "\n")
            .collect();
        Stream::from(Word::joined(args.operand_words()).with(lines))
    };
    let changed = |reader: &Reader<'_>, change: &dyn Fn(&str) -> Option<String>| {
        let text = input.read(&reader.disk);
        let result = Some(&text.text)
            .filter(|text| !text.is_empty() && !text.contains([UNKNOWN, SOME]))
            .and_then(|text| change(text));
        Stream::from(text.with(result.unwrap_or_else(|| UNKNOWN.into())))
    };
    if pattern::any(args.entry.setup, args, Reading::Strict) {
        return Stream::line("# setup");
    }
    match run.name() {
        "true" | "false" | ":" | "test" | "[" | "mkdir" | "touch" | "sleep" => Stream::default(),
        "echo" => echo(args.from(1)).into(),
        "printf" => printed(
            args.from(1 + usize::from(args.from(1).first().is_some_and(|word| word.text == "--"))),
        )
        .into(),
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
            Some(
                text.lines()
                    .flat_map(|line| line.chars().rev().chain(['\n']))
                    .collect(),
            )
        }),
        "base64" if args.has("-d|-D|--decode") => {
            changed(reader, &|text| Some(text_of(&decode_base64(text)?)))
        }
        "openssl"
            if args.from(1).iter().all(|word| {
                matches!(
                    word.text.as_str(),
                    "base64" | "enc" | "-d" | "-a" | "-A" | "-base64"
                )
            }) && args.has("-d") =>
        {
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
            let name = args
                .operand(0)
                .trim_end_matches('/')
                .rsplit('/')
                .next()
                .unwrap_or_default();
            Word::joined(args.operand_words())
                .with(format!(
                    "{}\n",
                    name.strip_suffix(args.operand(1)).unwrap_or(name)
                ))
                .into()
        }
        "realpath" | "readlink" => each(&|path| {
            reader
                .disk
                .locate(path, run.site())
                .map_or(UNKNOWN.into(), |real| real.to_string_lossy().into_owned())
        }),
        "which" | "command" => each(&|name| format!("/usr/{SOME}/{name}")),
        "mktemp" => Stream::line(temporary(reader, run)),
        "whoami" => Stream::line(Word::joined(&reader.lookup("USER", run.world)).text),
        "date" => {
            let format = args
                .operand_words()
                .find_map(|word| word.text.strip_prefix('+'))
                .unwrap_or("%c");
            let mut parts = format.split('%');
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
            Stream::unknown(Origin {
                listed: false,
                ..origin
            })
        }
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
    let mut operands: Vec<String> = run
        .args
        .operand_words()
        .map(|word| word.text.clone())
        .collect();
    if Word::may_be_none(run.args.operand_words()) {
        reader.access(".", Access::List, run.site());
        operands.push(".".into());
    }
    if run.args.has("-l|-R|-s|-i|-g|-o|-n|-m") || run.site().remote {
        return run.opaque();
    }
    let (site, as_given, all) = (
        run.site().clone(),
        run.args.has("-d|--directory"),
        run.args.has("-a|-A|--all|--almost-all"),
    );
    Stream::names(move |disk| {
        let names = |operand: &String| match disk.locate(operand, &site) {
            Some(real) if !as_given && disk.is_folder(operand, &site) => {
                let entries = disk.facts.entries(&real).into_iter().map(|(name, _)| name);
                entries
                    .filter(|name| all || !name.starts_with('.'))
                    .collect()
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
            let (last, after) = if let ['-', last, after @ ..] = after {
                (last, after)
            } else {
                (first, after)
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
    let digits = text
        .chars()
        .filter(|letter| !letter.is_whitespace())
        .map(|digit| digit.to_digit(16));
    let digits: Vec<u32> = digits.collect::<Option<_>>()?;
    digits
        .chunks(2)
        .map(|pair| u8::try_from(pair.iter().fold(0, |byte, digit| byte * 16 + digit)).ok())
        .collect()
}

//! `grep`, `rg` and their kin.

use super::Run;
use crate::{
    effect::{Access, Reason},
    read::reader::{Reader, Stream},
    text::{Dialect, Origin, SOME, Search, UNKNOWN, Word, compile, texts, type_globs},
};

/// The options that all of them share, and the operands that are files.
pub(super) fn read<'a>(
    reader: &Reader<'_>,
    run: &Run<'a>,
    verbs: usize,
    dialect: Dialect,
) -> (Search, Vec<&'a Word>) {
    let args = &run.args;
    let mut files = args.operand_words().skip(verbs);
    let mut patterns = Vec::from_iter(texts(args.values("-e|--regexp")).map(str::to_owned));
    for file in args.values("-f|--file") {
        let listed = run.content(reader, file).read(&reader.disk);
        patterns.push(listed.text.trim_end().to_owned());
    }
    if patterns.is_empty() {
        patterns.extend(files.next().map(|word| match word.origin.optional {
            true => UNKNOWN.into(),
            false => word.text.clone(),
        }));
    }
    // With these, a match may run over lines or be of bytes, which no translation follows.
    // To ugrep, which is `claude`'s `grep`, `-y` prints every line.
    let spans_lines = match run.name() {
        "rg" => "-U|--multiline|--null-data|--multiline-dotall",
        _ => "-z|-y|--null-data|--multiline-dotall",
    };
    // Of two dialects, each grep takes another.
    let dialects = [
        "-F|--fixed-strings",
        "-P|--perl-regexp",
        "-E|--extended-regexp",
        "-G|--basic-regexp",
    ];
    let named = dialects.into_iter().filter(|option| args.has(option));
    if args.has(spans_lines) || run.name() != "rg" && named.count() > 1 {
        patterns.push(UNKNOWN.into());
    }
    let dialect = match dialect {
        _ if args.has("-F|--fixed-strings") => Dialect::Fixed,
        _ if args.has("-P|--perl-regexp") => Dialect::Perl,
        Dialect::Basic if args.has("-E|--extended-regexp") => Dialect::Extended,
        other => other,
    };
    let search = Search {
        patterns,
        dialect,
        ignores_case: args.has("-i|--ignore-case|-S|--smart-case") || run.name() == "ag",
        whole_words: args.has_exactly("-w|--word-regexp"),
        inverted: args.has("-v|--invert-match"),
        ..Search::default()
    };
    (search, files.collect())
}

pub(super) fn search(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let args = &run.args;
    let dialect = match run.name() {
        "egrep" => Dialect::Extended,
        "fgrep" => Dialect::Fixed,
        "rg" | "ag" | "ack" => Dialect::Perl,
        _ => Dialect::Basic,
    };
    let (mut search, mut files) = read(reader, run, 0, dialect);

    let walks = matches!(run.name(), "rg" | "ag" | "ack");
    // ugrep takes `-3` for a depth, and goes down for a glob with a `/`.
    let is_ugrep = matches!(run.name(), "grep" | "ugrep");
    let recursive = walks
        || run.name() == "rgrep"
        || is_ugrep && args.has("-#|--include=*/*|--exclude=*/*")
        || args.has("-r|-R|--recursive|--dereference-recursive|-d=rec*|--directories=rec*");
    match walks {
        true => choose_as_rg(run, &mut search),
        false => choose_as_grep(run, recursive, &mut search),
    }
    let only_lists = args.has_exactly("--files") || run.name() == "ag" && args.has("-g");
    if args.has_exactly("--files") {
        files = args.operand_words().collect();
    }
    let here = Word::new(".");
    // An input that is a device is not searched, and these options make sense only for a folder.
    let is_for_folder = !search.skips_hidden || !search.skips_ignored || !search.include.is_empty();
    // Without a file, a recursive search takes the whole folder.
    if recursive && Word::may_be_none(files.iter().copied()) {
        if files.iter().any(|file| file.text.contains(SOME)) {
            reader.opaque(Reason::UnknownPath);
        }
        if !walks || run.input.is_empty() || is_for_folder {
            files.push(&here);
        }
    }
    for file in files.iter().filter(|file| file.text != "-") {
        if only_lists || !recursive && !is_ugrep && reader.disk.is_folder(&file.text, run.site()) {
            reader.access(&file.text, Access::List, run.site());
        } else {
            reader.search(&search, file, run.site());
        }
    }
    if only_lists
        || args.has("-l|--files-with-matches|-L|--files-without-match") && !files.is_empty()
    {
        let any = only_lists || args.has("-L|--files-without-match");
        return listing(reader, run, &files, any, &search);
    }
    if args.has("-c|--count") && files.len() <= 1 && !recursive {
        return Stream::line(SOME);
    }
    if files.is_empty() && run.input.is_names() && !args.has("-o|-c|-n|--only-matching|--count") {
        let names = run.input.clone();
        let is_exact = !names.origin.guessed && args.has_only("-v|-i|-E|-F|-e");
        let kept = Stream::names(move |disk| {
            let regex = compile(&search);
            let keeps = |name: &&str| {
                name.contains([SOME, UNKNOWN])
                    || (regex.iter()).all(|regex| regex.is_match(name) != search.inverted)
            };
            let names = names.read(disk).text;
            names.lines().filter(keeps).map(str::to_owned).collect()
        });
        return if is_exact { kept } else { kept.guessed() };
    }
    Stream::unknown(Origin {
        file: !files.is_empty() || run.input.origin.file,
        ..run.input.origin.clone().unlisted()
    })
}

/// Which files `rg`, `ag` and `ack` search.
fn choose_as_rg(run: &Run<'_>, search: &mut Search) {
    let (args, name) = (&run.args, run.name());
    let unrestricted = args.flags("-u|--unrestricted").count();
    if name != "ack" {
        search.skips_ignored =
            unrestricted == 0 && !args.has("--no-ignore*|-U|--skip-vcs-ignores|-a");
        search.skips_hidden =
            unrestricted < 2 - usize::from(name == "ag") && !args.has("--hidden|-.");
    }
    search.follows_links = args.has("--follow") || args.has(if name == "rg" { "-L" } else { "-f" });
    for glob in texts(args.values("-g|--glob|--iglob")).filter(|_| name == "rg") {
        match args.has("--iglob") && !glob.starts_with('!') {
            true => search.add_glob(&glob.to_lowercase()),
            false => search.add_glob(glob),
        }
    }
    for kind in texts(args.values("-t|--type")) {
        let kind = if args.has("--type-add") { "" } else { kind };
        search.include.extend(type_globs(kind));
    }
    if args.has("--passthru|--passthrough") {
        search.patterns.push(String::new());
    }
}

/// Which files the greps search.
fn choose_as_grep(run: &Run<'_>, recursive: bool, search: &mut Search) {
    let args = &run.args;
    search.follows_links = args.has("-R|--dereference-recursive");
    // The greps agree only on a glob for one name. To ugrep a `!` takes an earlier one back.
    let agreed = |globs: Vec<&Word>| {
        let is_odd = |glob: &str| glob.starts_with(['!', '^']) || glob.contains('{');
        let are_plain = !texts(globs.clone()).any(is_odd);
        Vec::from_iter(texts(globs).filter(|_| are_plain).map(str::to_owned))
    };
    let folders = agreed(args.values("--exclude-dir").collect()).into_iter();
    let folders = folders.filter(|glob| !glob.trim_end_matches('/').contains('/'));
    search.exclude = folders.map(|glob| glob + "/").collect();
    // The last glob that matches wins, and a file that none matches is searched unless the first includes.
    let globs = || args.flags("--include|--exclude|--exclude-from");
    if globs().next().is_some_and(|it| it.name == "--include") {
        search.include = agreed(args.values("--include").collect());
    }
    let last = globs().rev().take_while(|flag| flag.name == "--exclude");
    search.exclude_files = agreed(last.flat_map(|flag| &flag.value).collect());
    search.exclude_files.retain(|glob| !glob.contains('/'));
    if args.has("--include=*/*") {
        search.include.push("*".to_owned());
    }
    // It also searches the files of a folder that is named, but not its folders.
    search.exclude.extend((!recursive).then(|| "*/".to_owned()));
}

/// The names that a search prints. A secret file that matches has been raised already, so unless
/// `any` file may be named, some ordinary file in each folder stands for all.
fn listing(
    reader: &Reader<'_>,
    run: &Run<'_>,
    files: &[&Word],
    any: bool,
    search: &Search,
) -> Stream {
    let is_plain = search.skips_hidden && search.skips_ignored;
    let (disk, stand_in) = (&reader.disk, if any && !is_plain { UNKNOWN } else { SOME });
    let name = |file: &&Word| match run.locate(reader, &file.text) {
        Some(real) if disk.has_folder(&real) => Some(format!("{}/{stand_in}", file.text)),
        Some(real) if !any && disk.is_guarded(&real) => None,
        _ => Some(file.text.clone()),
    };
    let names: Vec<String> = files.iter().filter_map(name).collect();
    let listing = Stream::names(move |_| names.clone());
    if search.follows_links {
        listing.guessed()
    } else {
        listing
    }
}

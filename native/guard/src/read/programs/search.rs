//! `grep`, `rg` and their kin.

use super::Run;
use crate::{
    effect::{Access, Reason},
    read::reader::{Reader, Stream},
    text::{Dialect, Origin, SOME, Search, UNKNOWN, Word, compile, type_globs},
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
    let mut patterns: Vec<String> = args
        .values("-e|--regexp")
        .map(|word| word.text.clone())
        .collect();
    for file in args.values("-f|--file") {
        patterns.push(
            reader
                .content(file, run.site(), run.input)
                .read(&reader.disk)
                .text
                .trim_end()
                .to_owned(),
        );
    }
    if patterns.is_empty() {
        patterns.extend(files.next().map(|word| {
            if word.origin.optional {
                UNKNOWN.into()
            } else {
                word.text.clone()
            }
        }));
    }
    // With these, a match may run over lines or be of bytes, which no translation follows.
    // To ugrep, which is `claude`'s `grep`, `-y` prints every line.
    if args.has("--null-data|--multiline-dotall") || args.has("-z|-y") && run.name() != "rg" {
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
    let texts = |names| args.values(names).map(|word| word.text.clone());
    let walks = matches!(run.name(), "rg" | "ag" | "ack");
    // ugrep takes `-3` for a depth, and goes down for a glob with a `/`.
    let is_ugrep = matches!(run.name(), "grep" | "ugrep");
    let recursive = walks
        || run.name() == "rgrep"
        || is_ugrep && args.has("-#|--include=*/*|--exclude=*/*")
        || args.has("-r|-R|--recursive|--dereference-recursive|-d=rec*|--directories=rec*");
    if walks {
        let unrestricted = args
            .options
            .iter()
            .filter(|flag| flag.is("-u|--unrestricted", false))
            .count();
        search.skips_ignored = unrestricted == 0
            && !args.has("--no-ignore*|-U|--skip-vcs-ignores|-a")
            && run.name() != "ack";
        search.skips_hidden = unrestricted < 2 - usize::from(run.name() == "ag")
            && !args.has("--hidden|-.")
            && run.name() != "ack";
        search.follows_links =
            args.has("--follow") || args.has(if run.name() == "rg" { "-L" } else { "-f" });
        for glob in texts("-g|--glob|--iglob").filter(|_| run.name() == "rg") {
            search.add_glob(&if args.has("--iglob") && !glob.starts_with('!') {
                glob.to_lowercase()
            } else {
                glob
            });
        }
        search.include.extend(
            texts("-t|--type")
                .flat_map(|name| type_globs(if args.has("--type-add") { "" } else { &name })),
        );
        search
            .patterns
            .extend(args.has("--passthru|--passthrough").then(String::new));
    } else {
        search.follows_links = args.has("-R|--dereference-recursive");
        search.exclude = texts("--exclude-dir").map(|glob| glob + "/").collect();
        // The last glob that matches wins, and a file that none matches is searched unless the first includes.
        let globs = || {
            args.options
                .iter()
                .filter(|flag| flag.is("--include|--exclude|--exclude-from", false))
        };
        if globs()
            .next()
            .is_some_and(|first| first.name == "--include")
        {
            search.include = texts("--include").collect();
        }
        let last = globs().rev().take_while(|flag| flag.name == "--exclude");
        search.exclude_files = last
            .filter_map(|flag| Some(flag.value.as_ref()?.text.clone()))
            .collect();
        // The greps agree only on a glob for one name. To ugrep a `!` takes an earlier one back.
        for globs in [
            &mut search.include,
            &mut search.exclude,
            &mut search.exclude_files,
        ] {
            let is_odd = |glob: &String| glob.starts_with(['!', '^']) || glob.contains('{');
            if globs.iter().any(is_odd) {
                globs.clear();
            }
        }
        search
            .exclude
            .retain(|glob| !glob.trim_end_matches('/').contains('/'));
        search.exclude_files.retain(|glob| !glob.contains('/'));
        search
            .include
            .extend(args.has("--include=*/*").then(|| "*".to_owned()));
        // It also searches the files of a folder that is named, but not its folders.
        search.exclude.extend((!recursive).then(|| "*/".to_owned()));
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
        return listing(
            reader,
            run,
            &files,
            only_lists || args.has("-L|--files-without-match"),
            &search,
        );
    }
    if args.has("-c|--count") && files.len() <= 1 && !recursive {
        return Stream::line(SOME);
    }
    if files.is_empty() && run.input.is_names() && !args.has("-o|-c|-n|--only-matching|--count") {
        let names = run.input.clone();
        let is_exact = !names.origin.guessed
            && args
                .options
                .iter()
                .all(|flag| flag.cluster || flag.is("-v|-i|-E|-F|-e", false));
        let kept = Stream::names(move |disk| {
            let regex = compile(&search);
            let keeps = |name: &&str| {
                name.contains([SOME, UNKNOWN])
                    || regex
                        .as_ref()
                        .is_none_or(|regex| regex.is_match(name) != search.inverted)
            };
            names
                .read(disk)
                .text
                .lines()
                .filter(keeps)
                .map(str::to_owned)
                .collect()
        });
        return if is_exact { kept } else { kept.guessed() };
    }
    Stream::unknown(Origin {
        file: !files.is_empty() || run.input.origin.file,
        listed: false,
        ..run.input.origin.clone()
    })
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
    let name = |file: &&Word| match reader.disk.is_folder(&file.text, run.site()) {
        true => Some(format!(
            "{}/{}",
            file.text,
            if any && !is_plain { UNKNOWN } else { SOME }
        )),
        false => {
            let is_guarded = reader
                .disk
                .locate(&file.text, run.site())
                .is_some_and(|real| reader.disk.is_guarded(&real));
            (any || !is_guarded).then(|| file.text.clone())
        }
    };
    let names: Vec<String> = files.iter().filter_map(name).collect();
    let listing = Stream::names(move |_| names.clone());
    if search.follows_links {
        listing.guessed()
    } else {
        listing
    }
}

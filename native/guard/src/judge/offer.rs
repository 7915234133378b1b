//! The wording of a grant that a card offers: the narrowest rule that will match again.
//!
//! None is for a bare interpreter, and none lets the approval of a query cover a change.

use std::path::Path;

use countersign_paths::Project;

use crate::{
    catalog::{
        Arguments, Flag, Operand, Program, Proof, Special, Wrap, has_entry, knows,
        pattern::{self, Reading},
        program_name,
    },
    policy::{
        Rule,
        command::{acts, quoted},
        rules::Need,
    },
    text::{SOME, UNKNOWN, Word, among},
};

const MAX_OFFER: usize = 200;
/// With one of these a command only looks, so a grant keeps it.
const TRIAL_OPTIONS: &str = "--dry-run|--dryrun|--check|-check|--check-only|--list|--list-different|--diff|--help|--version|--noEmit|--no-run|--collect-only";
/// What follows such a verb of an unknown program is data, and no further verb.
const FINAL_VERBS: &str = "test build check lint format fmt compile typecheck status list ls show get view describe diff log logs \
    search info version doctor validate explain";
/// What follows these says what is run.
const RUNNING_VERBS: &str = "run exec execute eval x do call shell script query sql api";

/// An interpreter's options that take code, or may.
const CODE_OPTIONS: &str = "-c|-e|-E|-p|-pe|-r|--eval|--print";
/// Where toolchains keep the sources of libraries. Who reads one of these files will read others.
const LIBRARIES: [&str; 10] = [
    ".cargo/registry",
    ".cargo/git",
    ".rustup/toolchains",
    "pkg/mod",
    ".m2/repository",
    ".gradle/caches",
    ".nuget/packages",
    ".pub-cache/hosted",
    "site-packages",
    "node_modules",
];

/// Why a card offers no grant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NoOffer {
    AnyCode,
    NotKnown,
    TooWide,
    NoWording,
    TooMany,
    Risk,
    Managed,
    Plan,
}

/// How much of a command a grant names.
#[derive(Clone, Copy)]
enum Kept {
    /// So many words, and then `*`.
    Start(usize),
    All,
}

impl Kept {
    fn after(self, skipped: usize) -> Self {
        match self {
            Self::Start(count) => Self::Start(skipped + count),
            Self::All => Self::All,
        }
    }
}

/// The narrowest rule that would keep matching this need.
pub(super) fn for_need(
    need: &Need,
    is_folder: impl Fn(&Path) -> bool,
    project: &Project,
) -> Result<String, NoOffer> {
    let rule = |tool: &str, path: &Path| {
        let folder = if is_folder(path) {
            path
        } else {
            path.parent()?
        };
        // A grant for the temp directory does not cover a home that lies in it.
        let is_temp = folder == project.places.temp;
        let too_wide = project.places.home.starts_with(folder) && !is_temp
            || folder == project.root && tool == "Edit";
        let named = if too_wide {
            Some(path).filter(|path| !is_folder(path))?
        } else {
            folder
        };
        let text = Some(
            named
                .to_string_lossy()
                .replace(std::path::MAIN_SEPARATOR, "/"),
        )
        .filter(|text| !text.contains(['*', '?', '[', '\\', SOME]))?;
        Some(format!(
            "{tool}(//{}{})",
            text.trim_start_matches('/'),
            if too_wide { "" } else { "/**" }
        ))
    };
    match need {
        Need::Read(path) => {
            let is_library = |folder: &&Path| LIBRARIES.iter().any(|end| folder.ends_with(end));
            let library = path.ancestors().find(is_library);
            rule(
                "Read",
                &library.map_or(path.clone(), |folder| folder.join("name")),
            )
        }
        Need::Edit(path) => rule("Edit", path),
        Need::Fetch(host) => Some(format!("WebFetch(domain:{host})")),
        Need::Tool(tool, Some(detail)) => {
            quoted(detail.trim().trim_start_matches('/')).map(|detail| format!("{tool}({detail})"))
        }
        Need::Tool(tool, None) => Some(tool.clone()),
        Need::Unknown => None,
    }
    .filter(|text| Rule::grant(text).is_some_and(|rule| !rule.tool.contains('*')))
    .ok_or(match need {
        Need::Read(_) | Need::Edit(_) => NoOffer::TooWide,
        Need::Unknown => NoOffer::NotKnown,
        Need::Fetch(_) | Need::Tool(..) => NoOffer::NoWording,
    })
}

/// `command` may start with `NAME=value` words.
pub(super) fn for_command(tool: &str, command: &[String]) -> Result<String, NoOffer> {
    let settings = command.iter().take_while(|word| word.contains('=')).count();
    let words: Vec<Word> = command.iter().skip(settings).map(Word::new).collect();
    let kept = if words.is_empty() || !acts(command).is_empty() {
        Kept::All
    } else {
        kept(&words)?
    };
    match kept.after(settings) {
        Kept::Start(count) => rule(tool, command.get(..count).unwrap_or(command), " *"),
        Kept::All => rule(tool, command, ""),
    }
}

pub(super) fn word_for_word(tool: &str, command: &[String]) -> Result<String, NoOffer> {
    rule(tool, command, "")
}

/// For the words of a [`Request`](crate::catalog::Request).
pub(super) fn for_request(tool: &str, words: &[String]) -> Result<String, NoOffer> {
    rule(tool, words, " *")
}

fn rule(tool: &str, words: &[String], end: &str) -> Result<String, NoOffer> {
    if words.iter().any(|word| word.contains([UNKNOWN, SOME])) {
        return Err(NoOffer::NotKnown);
    }
    let words: Option<Vec<String>> = words.iter().map(|word| quoted(word)).collect();
    let text = words
        .map(|words| words.join(" "))
        .filter(|text| text.len() <= MAX_OFFER);
    Ok(format!("{tool}({}{end})", text.ok_or(NoOffer::NoWording)?))
}

fn kept(words: &[Word]) -> Result<Kept, NoOffer> {
    let args = Arguments::new(words);
    if let Some((start, wrap)) = args.wrapped() {
        return behind_wrapper(&args, start, wrap);
    }
    if args.entry.reader == Some(Special::Git) {
        return of_git(words);
    }
    let kept = match by_entry(&args) {
        Some(count) => Kept::Start(count),
        None if args.entry.is_interpreter() => return of_interpreter(&args),
        None if args.operands.is_empty()
            && !args.entry.wraps.is_empty()
            && args.entry.offer.is_empty() =>
        {
            return Err(NoOffer::AnyCode);
        }
        None if args.entry.runs_packages
            && has_entry(args.operand(0))
            && is_plain(args.from(1).first()) =>
        {
            return Ok(kept(args.from(1))?.after(1));
        }
        None if has_entry(&args.program) => Kept::All,
        None => of_stranger(&args)?,
    };
    Ok(with_trial(&args, kept))
}

fn is_plain(word: Option<&Word>) -> bool {
    word.is_some_and(|word| !word.text.starts_with(['-', '+']))
}

/// The words up to the last verb that the entry keeps, with the options of known meaning before it.
fn by_entry(args: &Arguments<'_>) -> Option<usize> {
    let mut forms = args.entry.offer.iter();
    let verbs = forms.find_map(|form| pattern::find(form, args, Reading::Strict))?;
    let kept = args.operands.get(..verbs)?;
    // `yarn node` and `pnpm rimraf` start a program of that name.
    let starts_program = |verb: &Operand<'_>| {
        let entry = Program::named(&verb.word.text);
        args.entry.runs_packages && (entry.is_interpreter() || !entry.wraps.is_empty())
    };
    let is_sure = !kept
        .iter()
        .any(|verb| verb.doubtful || starts_program(verb));
    is_sure.then(|| kept.last().map_or(1, |verb| verb.index + 1))
}

fn with_trial(args: &Arguments<'_>, kept: Kept) -> Kept {
    let Kept::Start(count) = kept else {
        return kept;
    };
    let mut own = args.words.iter().take_while(|word| word.text != "--");
    let is_trial = |word: &Word| {
        TRIAL_OPTIONS
            .split('|')
            .any(|name| word.text.split('=').next() == Some(name))
    };
    match own.position(is_trial) {
        Some(at) => Kept::Start(count.max(at + 1)),
        None => kept,
    }
}

fn behind_wrapper(args: &Arguments<'_>, start: usize, wrap: Wrap) -> Result<Kept, NoOffer> {
    let inner = args.from(start);
    let settings = inner
        .iter()
        .take_while(|word| word.text.contains('='))
        .count();
    let inner = inner.get(settings..).unwrap_or_default();
    if inner.is_empty() {
        return if args.has_exactly("--version|--help") {
            Ok(Kept::All)
        } else {
            Err(NoOffer::AnyCode)
        };
    }
    let kept = stacker::maybe_grow(64 << 10, 1 << 20, || kept(inner))?;
    let acts_as_user = pattern::any(&args.entry.needs_outside, args, Reading::Wary);
    Ok(match wrap {
        Wrap::Transparent | Wrap::Opaque | Wrap::Proxy | Wrap::Package if !acts_as_user => {
            kept.after(start + settings)
        }
        // The container is among the words that are kept.
        Wrap::Remote if has_entry(&Arguments::new(inner).program) => kept.after(start + settings),
        _ => Kept::All,
    })
}

/// `git -C DIR commit …` keeps its folder.
fn of_git(words: &[Word]) -> Result<Kept, NoOffer> {
    let Some((git, mut rest)) = words.split_first() else {
        return Ok(Kept::All);
    };
    loop {
        rest = match rest {
            [option, _, after @ ..] if matches!(option.text.as_str(), "-C" | "-c") => after,
            [option, after @ ..] if matches!(option.text.as_str(), "--no-pager" | "-P") => after,
            _ => break,
        };
    }
    let plain = [std::slice::from_ref(git), rest].concat();
    let args = Arguments::new(&plain);
    let Some(count) = by_entry(&args).filter(|_| is_plain(rest.first())) else {
        return Ok(Kept::All);
    };
    // `git branch -a` only looks, and `git branch NAME` does not.
    let wider = [args.before(count), &[Word::new("name")]].concat();
    let looks = |args: &Arguments<'_>| Proof::of(args).is_ok();
    let is_trial =
        args.has_exactly("-n") && matches!(args.operand(0), "push" | "clean" | "rm" | "mv" | "add");
    if is_trial || looks(&args) && !looks(&Arguments::new(&wider)) {
        return Ok(Kept::All);
    }
    Ok(with_trial(&args, Kept::Start(count)).after(words.len() - plain.len()))
}

/// The script or the module, and never the interpreter alone.
fn of_interpreter(args: &Arguments<'_>) -> Result<Kept, NoOffer> {
    let is_file = |word: &Word| {
        word.text.contains(['.', '/'])
            && !word.text.contains(char::is_whitespace)
            && !word.text.starts_with("/dev/")
    };
    let has_script = !matches!(args.entry.reader, Some(Special::Awk | Special::At));
    // Options of known meaning may stand before the script, and are kept.
    let first = args.operands.first().map(|operand| operand.index);
    let start = args.find("-m").into_iter().chain(first).min().unwrap_or(1);
    let own = Arguments::new(args.before(start));
    let is_known =
        |flag: &Flag<'_>| flag.cluster || flag.role.is_some() && !flag.is(CODE_OPTIONS, false);
    if start > 1 && !own.options.is_empty() && own.options.iter().all(is_known) {
        let plain = [args.before(1), args.from(start)].concat();
        return Ok(of_interpreter(&Arguments::new(&plain))?.after(start - 1));
    }
    if args.program == "node" && args.word(1) == "--test" {
        return Ok(Kept::Start(2));
    }
    match args.from(1) {
        [option, module, ..]
            if args.program == "python" && option.text == "-m" && is_plain(Some(module)) =>
        {
            let is_tool = has_entry(&module.text);
            Ok(if is_tool {
                kept(args.from(2))?.after(2)
            } else {
                with_trial(args, Kept::Start(3))
            })
        }
        // The rules know the verbs of a script such as `manage.py`.
        [script, ..]
            if knows(&program_name(&script.text)) && !has_entry(&program_name(&script.text)) =>
        {
            Ok(with_trial(
                args,
                by_verbs(&Arguments::new(args.from(1)))?.after(1),
            ))
        }
        [script, ..] if has_script && is_plain(Some(script)) && is_file(script) => {
            Ok(with_trial(args, Kept::Start(2)))
        }
        [only] if matches!(only.text.as_str(), "--version" | "--help") => Ok(Kept::All),
        _ => Err(NoOffer::AnyCode),
    }
}

/// A program without an entry.
fn of_stranger(args: &Arguments<'_>) -> Result<Kept, NoOffer> {
    let is_script = args
        .program
        .rsplit_once('.')
        .is_some_and(|(_, end)| among(end, "sh bash py js mjs cjs ts rb pl"));
    if is_script && !knows(&args.program) {
        return Ok(Kept::Start(1));
    }
    by_verbs(args)
}

/// All the verbs that a command starts with, where no further verb can follow them.
fn by_verbs(args: &Arguments<'_>) -> Result<Kept, NoOffer> {
    let is_verb = |word: &&Word| {
        word.text
            .starts_with(|first: char| first.is_ascii_lowercase())
            && word
                .text
                .chars()
                .all(|letter| letter.is_ascii_lowercase() || "-_:".contains(letter))
    };
    let verbs: Vec<&Word> = args.from(1).iter().take_while(is_verb).collect();
    for (at, verb) in verbs.iter().enumerate() {
        let entry = Program::named(&verb.text);
        if entry.is_interpreter()
            || entry.reader == Some(Special::Git)
            || entry.runs_packages
            || !entry.wraps.is_empty() && !among(&verb.text, "env time watch command exec")
        {
            return Ok(kept(args.from(at + 1))?.after(at + 1));
        }
        let is_test = at == 0 && verb.text == "test" && knows(&args.program);
        if is_test || among(&verb.text, FINAL_VERBS) && at + 1 == verbs.len() {
            return Ok(Kept::Start(at + 2));
        }
    }
    let is_followed_by_data = is_plain(args.from(1 + verbs.len()).first());
    let may_run = verbs.iter().any(|verb| among(&verb.text, RUNNING_VERBS));
    Ok(if !verbs.is_empty() && is_followed_by_data && !may_run {
        Kept::Start(1 + verbs.len())
    } else {
        Kept::All
    })
}

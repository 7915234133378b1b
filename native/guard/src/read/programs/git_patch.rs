//! Git commands that print files which they do not name, such as a bare `git diff`.

use super::Run;
use crate::{
    catalog::Arguments,
    disk::Zone,
    effect::Effect,
    read::reader::Reader,
    text::{SOME, Word, texts},
};

const PATCH: &str =
    "-p|-u|-U|-W|-c|--cc|--patch*|--unified|--word-diff*|--color-words|--binary|--function-context";
const SUMMARY: &str = "-s|--no-patch|--quiet|--raw|--summary|--compact-summary|--name-only|--name-status|\
                       --stat|--numstat|--shortstat|--dirstat";
/// These choose what is compared, and run nothing. No other option of the command reaches our own git.
const CHOOSING: &str = "--cached|--staged|--merge-base|--all|--branches|--tags|--remotes|--not|--reflog|\
                        -g|--walk-reflogs|--follow|--full-diff|-m|-c|--cc";
const COUNT: &str = "-#|-n|--max-count";
/// Beside any other option, a count may choose other commits than it would alone.
const LAYOUT: &str = "-w|--oneline|--color|--no-color|--format|--pretty|--graph|--decorate|--date";
/// The repository's settings could have git run a program, or name a file in another way.
const PLAIN: &str =
    "-z --no-ext-diff --no-textconv --no-renames --no-relative --ignore-submodules=all";
const COMMITS: &str = "--name-only --format= --no-show-signature";

/// Notes that the command prints the content of files, with the query that lists them.
pub(super) fn note(reader: &mut Reader<'_>, run: &Run<'_>) {
    let args = &run.args;
    let has_patch = args.has_exactly(PATCH);
    let patch_by_default = has_patch || !args.has_exactly(SUMMARY);
    let is_file = |word: &Word| word.text.contains(':') && !word.text.starts_with(':');
    let names_only_files = args.operands.len() > 1 && args.after_verb().all(is_file);
    let query = match (args.operand(0), args.operand(1)) {
        // `--name-only` would list a file that was only touched.
        ("diff", _) if patch_by_default && !args.has("--no-index") => {
            listing(args, "diff --numstat")
        }
        ("show", _) if patch_by_default && !names_only_files => {
            listing(args, &format!("show {COMMITS}"))
        }
        ("log" | "whatchanged", _) if has_patch => listing(args, &format!("log {COMMITS}")),
        ("status", _) if args.has("-v|--verbose") => Some(query("diff --numstat HEAD")),
        ("stash", "show") if has_patch => {
            let stash = Some(args.operand(2)).filter(|name| !name.is_empty());
            let stash = stash.unwrap_or("stash");
            let range = format!("{stash}^..{stash}");
            (args.words.iter().all(Word::is_sure) && is_plain_operand(stash))
                .then(|| [query("diff --numstat"), vec![range]].concat())
        }
        ("stash" | "reflog" | "diff-files" | "diff-index" | "diff-tree", _) if has_patch => None,
        ("archive" | "format-patch" | "range-diff" | "fast-export", _) => None,
        _ => return,
    };
    let folder = run.locate(reader, ".");
    if let Some(folder) = folder.filter(|folder| reader.disk.zone(folder) == Zone::Project) {
        reader.add(Effect::Patch { folder, query });
    }
}

fn query(start: &str) -> Vec<String> {
    Vec::from_iter(start.split(' ').chain(PLAIN.split(' ')).map(str::to_owned))
}

fn is_plain_operand(text: &str) -> bool {
    !text.starts_with('-') && !text.contains(SOME)
}

/// The same revisions and paths under other options. `None` if one of them is not known.
fn listing(args: &Arguments<'_>, start: &str) -> Option<Vec<String>> {
    let mut words = query(start);
    words.extend(count(args).map(|count| format!("--max-count={count}")));
    let separator = args.find("--");
    for (index, word) in args.words.iter().enumerate().skip(2) {
        let is_operand = args.operands.iter().any(|operand| operand.index == index);
        if is_operand && !(word.is_sure() && is_plain_operand(&word.text)) {
            return None;
        }
        let chooses = CHOOSING.split('|').any(|name| name == word.text);
        if is_operand || chooses || Some(index) == separator {
            words.push(word.text.clone());
        }
    }
    Some(words)
}

/// How many commits are shown, if those are simply the latest.
fn count(args: &Arguments<'_>) -> Option<u32> {
    let is_simple = args.has_only(&[PATCH, SUMMARY, COUNT, LAYOUT].join("|"));
    let bare = texts(args.words).filter_map(|word| word.strip_prefix('-'));
    let named = texts(args.values("-n|--max-count"));
    let counts = bare.chain(named).filter_map(|text| text.parse().ok());
    counts.max().filter(|_| is_simple)
}

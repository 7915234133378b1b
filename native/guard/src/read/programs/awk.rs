//! `awk`. Its commands and files are findings; only a script without any is a plain filter.

use super::{
    Run,
    filter::{field_of_names, filtered, script_and_files, skip_to},
};
use crate::{
    catalog::{Role, rules},
    effect::{Access, Reason},
    read::reader::{Reader, Stream},
    text::{UNKNOWN, Word, holds_any, is_in_name, is_secret_name, texts, unescape},
};

const MAX_SCRIPT: usize = 64 << 10;
/// All that may stand before a `(` in a plain filter.
const CALLABLE: &str = "if while for in print printf return else do exit length substr index split sub gsub gensub match sprintf \
    tolower toupper int sqrt exp log sin cos atan2 rand srand asort asorti strftime systime";
/// These reach beyond the input, or change which files it is.
const REACHING: &str = "getline system ARGV ARGC ENVIRON SYMTAB FUNCTAB PROCINFO function func";

pub(super) fn read(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let (script, mut files) = script_and_files(reader, run, "-e|--source");
    let (code, strings) = awk_code(&script);
    if code.len() >= MAX_SCRIPT {
        reader.hit(&rules::UNREADABLE_LIMIT, "an awk script of 64 KiB");
        return run.opaque();
    }
    // In `code` each string is `"`, so the number of those before a place says which one stands there.
    let string_at = |at: usize| {
        let (before, after) = code.split_at_checked(at)?;
        let is_whole = !after
            .get(1..)?
            .starts_with(|next: char| !";})|>\n".contains(next));
        let text = strings
            .get(before.matches('"').count())
            .filter(|_| after.starts_with('"'))?;
        Some(if is_whole {
            text.clone()
        } else {
            format!("{text}{UNKNOWN}")
        })
    };
    let (mut prints, mut depth) = (false, 0_usize);
    for (at, letter) in code.char_indices() {
        let (before, rest) = code.split_at(at);
        let target =
            |skip: usize| Word::new(string_at(at + skip).unwrap_or_else(|| UNKNOWN.into()));
        let statement = || before.rsplit([';', '(', '{']).next().unwrap_or_default();
        let ends_value = |last: char| last.is_alphanumeric() || ")]\"".contains(last);
        match letter {
            'p' if rest.starts_with("print") => (prints, depth) = (true, 0),
            ';' | '}' | '{' => prints = false,
            '\n' if before.ends_with(ends_value) && depth == 0 => prints = false,
            '(' if before.ends_with("system") => _ = run.uses(reader, Role::Script, &target(1)),
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            '|' if !before.ends_with('|') && !rest.starts_with("||") => {
                let source = at.checked_sub(1).filter(|_| rest.starts_with("|getline"));
                let command = source
                    .and_then(string_at)
                    .map_or_else(|| target(1), Word::new);
                run.uses(reader, Role::Script, &command);
            }
            '>' if prints && depth == 0 && !before.ends_with('>') => {
                reader.opaque(Reason::Filter);
                let file = string_at(at + 1 + usize::from(rest.starts_with(">>")));
                let file = file.unwrap_or_else(|| format!("./{UNKNOWN}"));
                reader.access(&file, Access::Edit, run.site());
            }
            '<' if statement().contains("getline") => {
                reader.access(&target(1).text, Access::Read, run.site());
            }
            'E' if rest.starts_with("ENVIRON") => match string_at(at + "ENVIRON[".len()) {
                Some(name) if !is_secret_name(name.trim_end_matches(UNKNOWN)) => {}
                _ => reader.hit(&rules::SECRETS_ENVIRONMENT, "ENVIRON"),
            },
            _ => {}
        }
    }
    if !is_filter(&script, &code) || texts(run.args.from(1)).any(|word| word.starts_with("ARG")) {
        reader.opaque(Reason::Filter);
    }
    let assigns = |(name, _): (&str, &str)| name.chars().all(is_in_name);
    files.retain(|file| !file.text.split_once('=').is_some_and(assigns));
    let picks_field = matches!(&*code, "{print$1}" | "{print$2}" | "{print$NF}");
    if picks_field && files.is_empty() && run.input.is_names() {
        return field_of_names(run.input);
    }
    filtered(reader, run, &files, run.args.has("-i=inplace"))
}

/// The program without spaces, comments and regular expressions, and with each string as `"`; and its strings.
fn awk_code(script: &str) -> (String, Vec<String>) {
    let (mut code, mut strings) = (String::new(), Vec::new());
    let mut letters = script.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '"' => {
                let text = skip_to(&mut letters, '"', false);
                strings.push(unescape(text.strip_suffix('"').unwrap_or(text)));
                code.push('"');
            }
            '/' if code.is_empty()
                || code.ends_with(['(', ',', '~', '!', '{', '}', ';', '&', '|', '\n', '=']) =>
            {
                skip_to(&mut letters, '/', true);
                code.push('0');
            }
            '#' => letters = letters.as_str().trim_start_matches(|it| it != '\n').chars(),
            '\\' if letters.as_str().starts_with('\n') => drop(letters.next()),
            ' ' | '\t' => {}
            _ => code.push(letter),
        }
    }
    (code, strings)
}

/// `code` is the script as [`awk_code`] gives it.
fn is_filter(script: &str, code: &str) -> bool {
    // A `/` taken for a division may start a regular expression, and a quote in that would hide the code after it.
    let hides = |sign: &str| script.matches(sign).count() > code.matches(sign).count();
    let may_hide = code.contains('/') && REACHING.split(' ').chain(["|", ">", "@"]).any(hides);
    // A `;` or a brace in such an expression would seem to end a `print` before its `>`.
    let may_end_print = code.contains('/')
        && script.matches('/').count() > 1
        && code
            .split_once("print")
            .is_some_and(|(_, after)| after.contains('>'));
    let calls_only_known = code.match_indices('(').all(|(at, _)| {
        let before = code.get(..at).unwrap_or_default();
        // Spaces are gone, so a keyword or a variable may stand right before the name.
        !before.ends_with(|last: char| last.is_ascii_alphabetic() || last == '_')
            || CALLABLE.split(' ').any(|known| before.ends_with(known))
    });
    let has_pipe = code.replace("||", "").contains('|');
    code.chars()
        .all(|letter| is_in_name(letter) || "{}()[];,$\"+-*/%^<>=!~?:&|.\n".contains(letter))
        && !holds_any(code, REACHING)
        && calls_only_known
        && !has_pipe
        && !may_hide
        && !may_end_print
}

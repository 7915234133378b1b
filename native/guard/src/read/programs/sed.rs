//! `sed`. Each letter of a script must belong to a command that is known.

use std::str::Chars;

use super::{
    Run,
    filter::{filtered, script_and_files, skip_to},
};
use crate::{
    catalog::Role,
    effect::{Access, Reason},
    read::reader::{Reader, Stream},
    text::{SOME, Word, is_in_name, unescaped},
};

/// Addresses, separators, and the commands that take no text and touch only the pattern space.
const PLAIN: &str = "0123456789$,~+!IM{}; \t\npPdDqQnNgGhHxlz=F";

pub(super) fn read(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let (script, files) = script_and_files(reader, run, "-e|--expression");
    let mut letters = script.chars();
    while let Some(letter) = letters.next() {
        if !command(reader, run, letter, &mut letters) {
            reader.opaque(Reason::Filter);
        }
    }
    let in_place = run.args.has("-i|-I|--in-place");
    let backups = run.args.flags("-i|--in-place");
    for suffix in backups.filter_map(|flag| flag.value.as_ref()) {
        if suffix.text.contains(['/', '*']) {
            reader.opaque(Reason::UnknownPath);
        }
        for file in &files {
            let backup = format!("{}{}", file.text, suffix.text);
            reader.access(&backup, Access::Write, run.site());
        }
    }
    as_bsd(reader, run, &files);
    // The new content replaces a link, and so copies what that points to.
    let is_link = |file: &&Word| reader.disk.has_link(&run.site().join(&file.text));
    if in_place && files.iter().any(is_link) {
        reader.opaque(Reason::Links);
    }
    filtered(reader, run, &files, in_place)
}

/// BSD's sed takes the word after `-i` for a suffix, so that GNU's first file is its script. Mostly that
/// is an error, and it does nothing.
fn as_bsd(reader: &mut Reader<'_>, run: &Run<'_>, files: &[&Word]) {
    // It takes no option after an operand, so that one is its script too.
    let first = run.args.operands.iter().find(|it| !it.word.text.is_empty());
    let late = first.map_or(&[][..], |first| run.args.from(first.index));
    if run.args.has("-e|--expression") && late.iter().any(Word::is_option) {
        reader.opaque(Reason::Option);
    }
    let mut words = run.args.from(1).iter();
    let is_option = |word: &&Word| {
        word.text.starts_with('-') && word.text.ends_with('i') && !word.text.starts_with("--")
    };
    let suffix = words.find(is_option).and_then(|_| words.next());
    let Some(suffix) = suffix.filter(|it| !it.text.starts_with('-')) else {
        return;
    };
    let Some(script) = words.find(|it| !it.text.starts_with('-')) else {
        return;
    };
    let exists = |reader: &Reader<'_>, text: &str| reader.disk.existing(text, run.site()).is_some();
    // With an empty suffix it is the other way round: GNU's takes BSD's script for a file.
    if suffix.text.is_empty() {
        if exists(reader, &script.text) {
            reader.opaque(Reason::UnknownWord);
        }
        return;
    }
    let mut letters = script.text.chars();
    while let Some(letter) = letters.next() {
        match letter {
            'w' | 'r' => {
                let file = line(&mut letters).trim_start();
                let folder = file.rsplit_once('/').map_or(".", |(folder, _)| folder);
                if letter == 'r' && exists(reader, file) {
                    reader.access(file, Access::Read, run.site());
                } else if letter == 'w' && exists(reader, &format!("{folder}/")) {
                    reader.access(file, Access::Write, run.site());
                }
            }
            'a' | 'i' | 'c' if !letters.as_str().contains('\\') => return,
            'a' | 'i' | 'c' | 's' | 'y' | '/' | '\\' | ':' | 'b' | 't' | '#' => {
                _ = command(reader, run, letter, &mut letters)
            }
            _ if PLAIN.contains(letter) => {}
            _ => return,
        }
    }
    for file in files.iter().skip(1) {
        let backup = format!("{}{}", file.text, suffix.text);
        let folder = backup.rsplit_once('/').map(|(folder, _)| folder);
        if folder.is_none_or(|folder| exists(reader, folder)) {
            reader.access(&backup, Access::Write, run.site());
        }
    }
}

/// Reads what starts with `letter`. Returns whether it is known.
fn command(reader: &mut Reader<'_>, run: &Run<'_>, letter: char, letters: &mut Chars<'_>) -> bool {
    match letter {
        'w' | 'W' => drop(reader.access(line(letters).trim_start(), Access::Write, run.site())),
        'r' | 'R' => drop(reader.access(line(letters).trim_start(), Access::Read, run.site())),
        'e' => {
            let code = match line(letters).trim() {
                code if code.is_empty() || code.starts_with([';', '}']) => Word::unknown(),
                code => Word::new(code),
            };
            run.uses(reader, Role::Script, &code);
        }
        'a' | 'i' | 'c' => return text(letters),
        '#' => drop(line(letters)),
        ':' | 'b' | 't' | 'T' => {
            let label = letters.as_str().trim_start_matches([' ', '\t']);
            let rest = label.trim_start_matches(is_in_name);
            *letters = rest.chars();
            return rest.is_empty() || rest.starts_with([';', '\n']);
        }
        '/' => return delimited(letters, '/', true),
        '\\' => return (letters.next()).is_some_and(|end| delimited(letters, end, true)),
        's' | 'y' => {
            let Some(end) = letters.next() else {
                return false;
            };
            let is_plain = delimited(letters, end, letter == 's') & delimited(letters, end, false);
            let is_flag = |flag: char| flag.is_ascii_digit() || "gpiImM \t".contains(flag);
            *letters = letters.as_str().trim_start_matches(is_flag).chars();
            return is_plain;
        }
        _ => return PLAIN.contains(letter),
    }
    true
}

fn line<'a>(letters: &mut Chars<'a>) -> &'a str {
    let rest = letters.as_str();
    let (line, rest) = rest.split_once('\n').unwrap_or((rest, ""));
    *letters = rest.chars();
    line
}

/// The text of `a`, `i` or `c` goes on after a line that ends in a backslash which is not itself escaped.
fn text(letters: &mut Chars<'_>) -> bool {
    loop {
        let line = line(letters);
        match line.len() - line.trim_end_matches('\\').len() {
            0 => return true,
            1 => {}
            // Versions of sed differ on whether the first of these belongs to the command.
            _ => return false,
        }
    }
}

/// Goes past a pattern or a replacement. Returns whether all versions of sed end it there.
fn delimited(letters: &mut Chars<'_>, end: char, is_regex: bool) -> bool {
    let body = skip_to(letters, end, is_regex).strip_suffix(end);
    end.is_ascii_punctuation()
        && !"\\[]".contains(end)
        && body.is_some_and(|body| {
            !body.contains(SOME) && !unescaped(body).any(|(_, letter)| letter == '\n')
        })
}

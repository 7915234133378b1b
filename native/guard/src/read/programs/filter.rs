//! What `sed` and `awk` share.

use std::str::Chars;

use super::Run;
use crate::{
    catalog::Role,
    effect::Reason,
    read::reader::{Reader, Stream},
    text::{Origin, SOME, UNKNOWN, Word, texts},
};

/// The script, from `options` or else the first operand, and the operands that are files.
pub(super) fn script_and_files<'a>(
    reader: &mut Reader<'_>,
    run: &Run<'a>,
    options: &str,
) -> (String, Vec<&'a Word>) {
    // BSD's `sed -i ''` takes its suffix as a word of its own.
    let is_suffix = |word: &Word| word.text.is_empty() && run.args.has("-i|-I");
    let mut operands = run.args.operand_words().filter(|word| !is_suffix(word));
    let mut scripts = Vec::from_iter(texts(run.args.values(options)));
    if scripts.is_empty() && !run.args.has("-f|--file") {
        let first = operands.next();
        if first.is_some_and(|word| word.origin.listed) {
            reader.opaque(Reason::UnknownWord);
        }
        scripts.extend(first.map(|word| word.text.as_str()));
    }
    (scripts.join("\n"), operands.collect())
}

pub(super) fn filtered(
    reader: &mut Reader<'_>,
    run: &Run<'_>,
    files: &[&Word],
    in_place: bool,
) -> Stream {
    let mut origin = Origin::of_file(!files.is_empty());
    origin.add(&run.opaque().origin);
    for file in files {
        run.uses(reader, if in_place { Role::Edit } else { Role::Read }, file);
        origin.add(&run.content(reader, file).origin);
    }
    Stream::unknown(origin)
}

/// Goes past the next `end` that is not escaped, nor within brackets of a regular expression. Gives
/// all that it has passed.
pub(super) fn skip_to<'a>(letters: &mut Chars<'a>, end: char, is_regex: bool) -> &'a str {
    let start = letters.as_str();
    while let Some(letter) = letters.next().filter(|letter| *letter != end) {
        let rest = letters.as_str();
        if letter == '\\' {
            letters.next();
        } else if letter == '[' && is_regex {
            let inside = rest.strip_prefix('^').unwrap_or(rest);
            let inside = inside.strip_prefix(']').unwrap_or(inside);
            *letters = after_brackets(inside).unwrap_or(rest).chars();
        }
    }
    start.strip_suffix(letters.as_str()).unwrap_or_default()
}

/// What follows the `]` that closes a bracket expression. That of a `[:class:]` within it does not.
fn after_brackets(mut inside: &str) -> Option<&str> {
    loop {
        let (before, after) = inside.split_once(']')?;
        let ends_class = |mark: char| {
            before
                .strip_suffix(mark)
                .is_some_and(|start| start.contains(&format!("[{mark}")))
        };
        if ![':', '.', '='].into_iter().any(ends_class) {
            return Some(after);
        }
        inside = after;
    }
}

/// One field of each line of a listing. Of a line that stands for some file, that is still some file.
pub(super) fn field_of_names(names: &Stream) -> Stream {
    let names = names.clone();
    let field = |line: &str| if line.ends_with(SOME) { SOME } else { UNKNOWN }.to_string();
    Stream::names(move |disk| names.read(disk).text.lines().map(field).collect()).guessed()
}

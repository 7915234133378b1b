//! What `sed` and `awk` share.

use std::str::Chars;

use super::{Run, roles};
use crate::{
    catalog::Role,
    effect::Reason,
    read::reader::{Reader, Stream},
    text::{Origin, SOME, UNKNOWN, Word},
};

/// The script, from `options` or else the first operand, and the operands that are files.
pub(super) fn script_and_files<'a>(
    reader: &mut Reader<'_>,
    run: &Run<'a>,
    options: &str,
) -> (String, Vec<&'a Word>) {
    // BSD's `sed -i ''` takes its suffix as a word of its own.
    let mut operands = run
        .args
        .operand_words()
        .filter(|word| !word.text.is_empty() || !run.args.has("-i|-I"));
    let mut scripts: Vec<&str> = run
        .args
        .values(options)
        .map(|word| word.text.as_str())
        .collect();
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
    for file in files {
        roles::apply(
            reader,
            if in_place { Role::Edit } else { Role::Read },
            file,
            run.world,
            run.input,
        );
    }
    let mut origin = Origin {
        file: !files.is_empty(),
        ..Origin::default()
    };
    origin.add(&run.opaque().origin);
    files
        .iter()
        .filter_map(|file| reader.written(file, run.site(), run.input))
        .for_each(|content| origin.add(&content.origin));
    Stream::unknown(origin)
}

/// Goes past the next `end` that is not escaped, nor within brackets of a regular expression.
pub(super) fn skip_to(letters: &mut Chars<'_>, end: char, is_regex: bool) {
    while let Some(letter) = letters.next().filter(|letter| *letter != end) {
        let rest = letters.as_str();
        if letter == '\\' {
            letters.next();
        } else if letter == '[' && is_regex {
            let inside = rest.strip_prefix('^').unwrap_or(rest);
            *letters = after_brackets(inside.strip_prefix(']').unwrap_or(inside))
                .unwrap_or(rest)
                .chars();
        }
    }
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

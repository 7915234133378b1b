//! `xargs` and `parallel`.

use super::{Run, wrapper::has_only_known_options};
use crate::{
    catalog::Arguments,
    effect::Reason,
    read::reader::{Reader, Stream},
    text::{MAX_BYTES, MAX_WORDS, NUL, SOME, Word},
};

pub(super) fn read(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let start = run
        .args
        .operands
        .first()
        .map_or(run.args.words.len(), |operand| operand.index);
    let own = Arguments::new(run.args.before(start));
    let mut groups = run.args.from(start).split(|word| word.text == ":::");
    let command = groups.next().unwrap_or_default();
    let mut items: Vec<Word> = groups.flatten().cloned().collect();
    let is_parallel = run.name() == "parallel";
    let marker = own
        .value("-I|-J|-i|--replace")
        .map(|marker| marker.text.as_str());
    let marker = marker.or((is_parallel || own.has("-i|--replace")).then_some("{}"));
    if items.is_empty() {
        let input = own
            .value("-a|--arg-file")
            .map_or(run.input.clone(), |file| {
                reader.content(file, run.site(), run.input)
            });
        let text = input.read(&reader.disk);
        let by_line = input.is_names() || marker.is_some() || own.has("-0|--null|-d|--delimiter");
        let delimiter = own
            .value("-d|--delimiter")
            .and_then(|word| word.text.parse::<char>().ok());
        let splits = |letter| {
            matches!(letter, '\n' | NUL)
                || Some(letter) == delimiter
                || !by_line && matches!(letter, ' ' | '\t')
        };
        let unquoted = |item: &str| {
            if input.is_names() {
                item.to_owned()
            } else {
                item.replace(['\'', '"', '\\'], "")
            }
        };
        items = text
            .text
            .split(splits)
            .filter(|item| !item.is_empty())
            .map(|item| text.with(unquoted(item)))
            .collect();
        // Without `-0` or `-d`, xargs takes quotes away and splits at spaces, also within a name.
        if input.is_names() && !own.has("-0|--null|-d|--delimiter") {
            let odd = items.iter().filter(|item| is_odd_name(&item.text));
            let pieces = |item: &Word| {
                item.text
                    .replace(['\'', '"', '\\'], "")
                    .split_whitespace()
                    .map(|piece| item.with(piece))
                    .collect::<Vec<_>>()
            };
            let pieces: Vec<Word> = odd.flat_map(pieces).collect();
            items.extend(pieces);
        }

        for item in &mut items {
            item.origin.guessed |= !input.is_names() || own.has("-d|--delimiter|-E|-e");
        }
        if items.is_empty() {
            items.push(if input.is_names() {
                let mut some = text.with(SOME);
                some.origin.listed = true;
                some
            } else {
                Word::unknown()
            });
        }
    }
    if items.len() >= MAX_WORDS {
        reader.too_many();
    }
    if !has_only_known_options(&own) {
        reader.opaque(Reason::Option);
    }
    let none = Stream::default();
    let Some(marker) = marker.filter(|marker| !marker.is_empty()) else {
        let echo = [Word::new("echo")];
        return reader.run(
            &[if command.is_empty() { &echo } else { command }, &items].concat(),
            run.world,
            &none,
        );
    };
    let mut output = Stream::default();
    for item in &items {
        let mut item = item.clone();
        item.origin.optional = false;
        let item = &item;
        let mut words = filled(command, marker, item);
        if is_parallel {
            words.extend(
                command
                    .iter()
                    .all(|word| !word.text.contains(marker))
                    .then(|| item.clone()),
            );
            output.append(reader.script(&Word::joined(&words), run.world.child(&[]), &none));
        } else {
            output.append(reader.run(&words, run.world, &none));
        }
    }
    output
}

/// Whether a file's name may be taken for something else: several words, a glob or an option.
pub(super) fn is_odd_name(name: &str) -> bool {
    name.starts_with('-')
        || name.contains(|letter: char| letter.is_whitespace() || "'\"\\*?[".contains(letter))
}

/// The command with `item` in the place of each `marker`.
pub(super) fn filled(command: &[Word], marker: &str, item: &Word) -> Vec<Word> {
    let fill = |word: &Word| match word.text.matches(marker).count() {
        0 => word.clone(),
        count if count * item.text.len() > MAX_BYTES => Word::unknown(),
        _ => {
            let mut filled = item.with(word.text.replace(marker, &item.text));
            filled.origin.add(&word.origin);
            filled
        }
    };
    command.iter().map(fill).collect()
}

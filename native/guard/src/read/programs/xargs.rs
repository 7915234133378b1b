//! `xargs` and `parallel`.

use super::{Run, wrapper::has_only_known_options};
use crate::{
    catalog::Arguments,
    effect::Reason,
    read::reader::{Reader, Stream},
    text::{MAX_BYTES, MAX_WORDS, NUL, SOME, Word, texts},
};

pub(super) fn read(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let (own, rest) = run.args.split_at(run.args.index_of(0));
    let mut groups = rest.split(|word| word.text == ":::");
    let command = groups.next().unwrap_or_default();
    let mut items: Vec<Word> = groups.flatten().cloned().collect();
    let is_parallel = run.name() == "parallel";
    let marker = texts(own.value("-I|-J|-i|--replace")).next();
    let marker = marker.or((is_parallel || own.has("-i|--replace")).then_some("{}"));
    if items.is_empty() {
        items = from_input(reader, run, &own, marker.is_some());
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
        let command = if command.is_empty() { &echo } else { command };
        return reader.run(&[command, &items].concat(), run.world, &none);
    };
    let mut output = Stream::default();
    for mut item in items {
        item.origin.optional = false;
        let mut words = filled(command, marker, &item);
        if is_parallel {
            if !texts(command).any(|word| word.contains(marker)) {
                words.push(item);
            }
            output.append(reader.script(&Word::joined(&words), run.world.child(&[]), &none));
        } else {
            output.append(reader.run(&words, run.world, &none));
        }
    }
    output
}

/// The items that it reads. There is always one, so that the command is judged.
fn from_input(reader: &Reader<'_>, run: &Run<'_>, own: &Arguments<'_>, by_line: bool) -> Vec<Word> {
    let file = own.value("-a|--arg-file");
    let input = file.map_or(run.input.clone(), |file| run.content(reader, file));
    let (mut text, is_names) = (input.read(&reader.disk), input.is_names());
    let is_delimited = own.has("-0|--null|-d|--delimiter");
    let delimiter = (own.value("-d|--delimiter")).and_then(|word| word.text.parse().ok());
    let splits = |letter| {
        matches!(letter, '\n' | NUL)
            || Some(letter) == delimiter
            || !(by_line || is_names || is_delimited) && matches!(letter, ' ' | '\t')
    };
    let mut items = Vec::from_iter(text.text.split(splits).filter(|item| !item.is_empty()));
    if items.is_empty() {
        text.origin.listed = true;
        return vec![if is_names {
            text.with(SOME)
        } else {
            Word::unknown()
        }];
    }
    text.origin.guessed |= !is_names || own.has("-d|--delimiter|-E|-e");
    let unquoted = |item: &str| item.replace(['\'', '"', '\\'], "");
    if !is_names {
        return items.iter().map(|item| text.with(unquoted(item))).collect();
    }
    // Without `-0` or `-d`, xargs takes quotes away and splits at spaces, also within a name.
    let odd = items.iter().filter(|it| !is_delimited && is_odd_name(it));
    let odd: String = odd.map(|item| unquoted(item) + " ").collect();
    items.extend(odd.split_whitespace());
    items.into_iter().map(|item| text.with(item)).collect()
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

//! Archives and patches. Where an archive's members would land cannot be seen, only its folder.

use super::{Run, copy};
use crate::{
    catalog::{Arguments, Operand},
    effect::Access,
    read::reader::{Reader, Stream},
    text::{Origin, Word},
};

pub(super) fn tar(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    // `tar czf a.tgz src` gives its options without a dash, and their values after them.
    let mut words = run.args.words.to_vec();
    if let Some(letters) = words.get_mut(1).filter(|word| !word.text.starts_with('-')) {
        let valued = letters.text.contains('f').then_some('f');
        letters.text = ['-']
            .into_iter()
            .chain(letters.text.chars().filter(|letter| *letter != 'f'))
            .chain(valued)
            .collect();
    }
    let args = Arguments::new(&words);
    let mut world = run.world.clone();
    for folder in args.values("-C|--directory") {
        world.site.cwd = world.site.join(&folder.text);
    }
    let inside = Run {
        args,
        world: &world,
        input: run.input,
    };
    let archive = inside
        .args
        .value("-f|--file")
        .filter(|file| file.text != "-");
    let content = Stream::unknown(Origin {
        file: true,
        ..Origin::default()
    });
    if !inside.args.has("-c|--create|-r|--append|-u|--update") {
        archive
            .into_iter()
            .for_each(|file| drop(reader.access(&file.text, Access::Read, run.site())));
        let extracts = inside.args.has("-x|--extract|--get") && !inside.args.has("-O|--to-stdout");
        let access = if extracts { Access::Edit } else { Access::List };
        for name in [".".to_owned()]
            .into_iter()
            .chain(inside.args.operand_words().map(|word| word.text.clone()))
        {
            reader.access(&name, access, inside.site());
        }
        return content;
    }
    let listed = inside.args.value("-T|--files-from").map(|list| {
        reader
            .content(list, run.site(), run.input)
            .read(&reader.disk)
    });
    let listed: Vec<Word> = listed
        .iter()
        .flat_map(|list| list.text.lines().map(|name| list.with(name)))
        .collect();
    for source in inside.args.operand_words().chain(&listed) {
        copy::read_source(reader, &inside, source);
        if inside.args.has("--remove-files") {
            reader.access(&source.text, Access::DeleteTree, inside.site());
        }
    }
    archive
        .into_iter()
        .for_each(|file| reader.write(file, content.clone(), false, run.site()));
    content
}

/// `zip`, `unzip` and `7z`.
pub(super) fn zip(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let is_7z = run.name().starts_with("7z");
    let excludes = run
        .args
        .words
        .iter()
        .position(|word| word.text == "-x" || word.text == "--exclude")
        .unwrap_or(usize::MAX);
    let (kept, excluded): (Vec<&Operand<'_>>, Vec<_>) = run
        .args
        .operands
        .iter()
        .skip(usize::from(is_7z))
        .partition(|operand| operand.index < excludes);
    let content = Stream::unknown(Origin {
        file: true,
        ..Origin::default()
    });
    let Some((archive, sources)) = kept.split_first() else {
        return content;
    };
    if run.name() == "unzip" || is_7z && !matches!(run.args.operand(0), "a" | "u") {
        reader.access(&archive.word.text, Access::Read, run.site());
        if !run.args.has("-l|-t|-p|-v|-Z") && !matches!(run.args.operand(0), "l" | "t") {
            let folder = run
                .args
                .value(if is_7z { "-o" } else { "-d" })
                .map_or(".", |folder| &folder.text);
            reader.access(folder, Access::Edit, run.site());
        }
        return content;
    }
    let excluded: Vec<&str> = excluded
        .iter()
        .map(|operand| operand.word.text.as_str())
        .collect();
    for source in sources {
        copy::read_without(reader, run, source.word, &excluded);
        if run.args.has("-m|--move|-sdel") {
            reader.access(&source.word.text, Access::DeleteTree, run.site());
        }
    }
    reader.write(archive.word, content.clone(), true, run.site());
    content
}

pub(super) fn patch(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let file = run
        .args
        .value("-i|--input")
        .or(run.args.operand_words().nth(1));
    let diff = file.map_or(run.input.clone(), |file| {
        reader.content(file, run.site(), run.input)
    });
    reader.access(
        run.args
            .operands
            .first()
            .map_or(".", |first| &first.word.text),
        Access::Edit,
        run.site(),
    );
    patched_files(reader, run, &diff);
    run.opaque()
}

/// Judges the files that a diff names, if its text is in the command.
pub(super) fn patched_files(reader: &mut Reader<'_>, run: &Run<'_>, diff: &Stream) {
    let text = diff.read(&reader.disk).text;
    for name in text
        .lines()
        .filter_map(|line| line.strip_prefix("+++ ")?.split('\t').next())
    {
        reader.access(
            name.strip_prefix("b/").unwrap_or(name),
            Access::Edit,
            run.site(),
        );
    }
}

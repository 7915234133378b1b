//! Archives and patches. Where an archive's members would land cannot be seen, only its folder.

use super::{Run, copy};
use crate::{
    catalog::{Arguments, Operand},
    effect::Access,
    read::reader::{Reader, Stream},
    text::texts,
};

pub(super) fn tar(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    // `tar czf a.tgz src` gives its options without a dash, and their values after them.
    let mut words = run.args.words.to_vec();
    if let Some(letters) = words.get_mut(1).filter(|word| !word.text.starts_with('-')) {
        let valued = letters.text.contains('f').then_some('f');
        letters.text = format!("-{}", letters.text.replace('f', ""));
        letters.text.extend(valued);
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
    let args = &inside.args;
    let archive = args.value("-f|--file").filter(|file| file.text != "-");
    if !args.has("-c|--create|-r|--append|-u|--update") {
        if let Some(file) = archive {
            reader.access(&file.text, Access::Read, run.site());
        }
        let extracts = args.has("-x|--extract|--get") && !args.has("-O|--to-stdout");
        let access = if extracts { Access::Edit } else { Access::List };
        for name in ["."].into_iter().chain(texts(args.operand_words())) {
            reader.access(name, access, inside.site());
        }
        return Stream::of_file();
    }
    let mut sources = Vec::from_iter(args.operand_words().cloned());
    if let Some(file) = args.value("-T|--files-from") {
        let list = run.content(reader, file).read(&reader.disk);
        sources.extend(list.text.lines().map(|name| list.with(name)));
    }
    for source in &sources {
        copy::read_source(reader, &inside, source);
        if args.has("--remove-files") {
            reader.access(&source.text, Access::DeleteTree, inside.site());
        }
    }
    if let Some(file) = archive {
        reader.write(file, Stream::of_file(), false, run.site());
    }
    Stream::of_file()
}

/// `zip`, `unzip` and `7z`.
pub(super) fn zip(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let (args, is_7z) = (&run.args, run.name().starts_with("7z"));
    let excludes = args.find("-x --exclude").unwrap_or(usize::MAX);
    let operands = args.operands.iter().skip(usize::from(is_7z));
    let (kept, excluded): (Vec<&Operand<'_>>, Vec<_>) =
        operands.partition(|operand| operand.index < excludes);
    let Some((archive, sources)) = kept.split_first() else {
        return Stream::of_file();
    };
    if run.name() == "unzip" || is_7z && !matches!(args.operand(0), "a" | "u") {
        reader.access(&archive.word.text, Access::Read, run.site());
        if !args.has("-l|-t|-p|-v|-Z") && !matches!(args.operand(0), "l" | "t") {
            let folder = args.value(if is_7z { "-o" } else { "-d" });
            reader.access(folder.map_or(".", |it| &it.text), Access::Edit, run.site());
        }
        return Stream::of_file();
    }
    let excluded = Vec::from_iter(texts(excluded.iter().map(|operand| operand.word)));
    for source in sources {
        copy::read_without(reader, run, source.word, &excluded);
        if args.has("-m|--move|-sdel") {
            reader.access(&source.word.text, Access::DeleteTree, run.site());
        }
    }
    reader.write(archive.word, Stream::of_file(), true, run.site());
    Stream::of_file()
}

pub(super) fn patch(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let args = &run.args;
    let file = args.value("-i|--input").or(args.operand_words().nth(1));
    let diff = file.map_or(run.input.clone(), |file| run.content(reader, file));
    let target = texts(args.operand_words()).next().unwrap_or(".");
    reader.access(target, Access::Edit, run.site());
    patched_files(reader, run, &diff);
    run.opaque()
}

/// Judges the files that a diff names, if its text is in the command.
pub(super) fn patched_files(reader: &mut Reader<'_>, run: &Run<'_>, diff: &Stream) {
    let text = diff.read(&reader.disk).text;
    let lines = text.lines();
    for name in lines.filter_map(|line| line.strip_prefix("+++ ")?.split('\t').next()) {
        let name = name.strip_prefix("b/").unwrap_or(name);
        reader.access(name, Access::Edit, run.site());
    }
}

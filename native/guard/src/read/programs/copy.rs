//! Copying, moving, linking and deleting.

use std::path::{Path, PathBuf};

use super::{Run, network};
use crate::{
    catalog::rules,
    disk::{Made, Zone},
    effect::{Access, Reason},
    read::reader::{Reader, Stream, World},
    text::{SOME, Word, file_name, texts, wildcard::matches_glob},
};

pub(super) fn remove(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let recursive = run.args.has("-r|-R|--recursive")
        || matches!(run.name(), "rimraf" | "del-cli" | "shred" | "srm");
    for word in run.args.operand_words() {
        let has_entries = |real: PathBuf| !reader.disk.facts.entries(&real).is_empty();
        let access = match run.name() {
            // An empty folder is no loss, and the trash can be emptied back.
            "rmdir" if run.locate(reader, &word.text).is_some_and(has_entries) => Access::List,
            "rmdir" => Access::Touch,
            "trash" | "trash-put" => Access::Move,
            _ if recursive => Access::DeleteTree,
            _ => Access::Delete,
        };
        let real = reader.access(&word.text, access, run.site());
        // Nobody has looked at the files that a listing names, committed or not.
        if access == Access::Delete
            && word.origin.listed
            && real.is_some_and(|real| !reader.disk.is_disposable(&real))
        {
            reader.hit(&rules::DELETE_LISTED, &word.text);
        }
    }
    Stream::default()
}

pub(super) fn make_folders(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    for folder in run.args.operand_words() {
        reader.make_folder(&folder.text, run.args.has("-p|--parents"), run.site());
    }
    Stream::default()
}

/// `cp`, `mv`, `ln`, `install`, `rsync` and `scp`.
pub(super) fn copy(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let mut sources: Vec<&Word> = run.args.operand_words().collect();
    if run.name() == "install" && run.args.has("-d|--directory") {
        for folder in sources {
            reader.access(&folder.text, Access::Touch, run.site());
        }
        return Stream::default();
    }
    let (here, is_networked) = (Word::new("."), matches!(run.name(), "rsync" | "scp"));
    let named = (run.args.value("-t|--target-directory")).filter(|_| !is_networked);
    let last = (named.is_none() && sources.len() > 1).then(|| sources.pop());
    let target = named.or(last.flatten()).unwrap_or(&here);
    // Which word is the target depends on how many a listing gives.
    if target.origin.listed {
        reader.opaque(Reason::UnknownPath);
    }
    let is_remote = |word: &Word| is_networked && network::remote_host(&word.text).is_some();
    let is_trial = run.name() == "rsync" && run.args.has_exactly("-n|--dry-run");
    let into_folder = named.is_some()
        || sources.len() > 1
        || target.text.ends_with('/')
        || !run.args.has("-T|--no-target-directory") && is_folder(reader, &target.text, run);
    for source in sources {
        let ends = texts([source, target]).filter(|_| is_networked);
        for host in ends.filter_map(network::remote_host) {
            reader.visit(host);
        }
        let name = source.text.rsplit(['/', ':']).find(|name| !name.is_empty());
        let name = name.filter(|name| *name != "..").unwrap_or(".");
        // BSD's `cp` copies what such a folder holds, and GNU's the folder.
        if run.name() == "cp" && into_folder && source.text.ends_with('/') {
            reader.opaque(Reason::UnknownPath);
        }
        let spills = run.name() == "rsync" && source.text.ends_with('/') || name == ".";
        let path = if into_folder && !spills {
            format!("{}/{name}", target.text)
        } else {
            target.text.clone()
        };
        if matches!(run.name(), "mv" | "cp") && !run.args.has_exactly("-n|--no-clobber|-b|--backup")
        {
            overwrite(reader, run, source, &path);
        }
        let from = run.locate(reader, &source.text);
        let is_tree = from.is_some_and(|from| reader.disk.may_hold_files(&from));
        match run.name() {
            _ if is_trial => drop(reader.access(&source.text, Access::List, run.site())),
            "mv" => relocate(reader, run, source, &path),
            "ln" => link(reader, run, source, &path),
            _ if is_remote(source) => {
                let remote = source.text.split_once(':').map_or("", |(_, path)| path);
                reader.access(remote, Access::Read, &World::remote().site);
                reader.write(&source.with(&path), Stream::downloaded(), false, run.site());
            }
            _ => {
                read_source(reader, run, source);
                if is_remote(target) {
                    reader.hit(&rules::UPLOAD_FILE, &source.text);
                } else {
                    let content = run.content(reader, source);
                    reader.write(&Word::new(&path), content, false, run.site());
                    spill(reader, run, source, &path);
                }
            }
        }
        if is_tree
            && !is_trial
            && let Some(to) = run.locate(reader, &path)
        {
            // In a folder such as `.vscode`, a file of any name may be a setting.
            let inside = to.strip_prefix(&reader.disk.project.root).unwrap_or(&to);
            if inside.ancestors().any(|it| file_name(it).starts_with('.')) {
                reader.opaque(Reason::Moved);
            }
            reader.disk.fill(to);
        }
        if run.name() == "rsync" && !is_trial {
            if run.args.has("--delete*|--del") {
                let site = if is_remote(target) {
                    &World::remote().site
                } else {
                    run.site()
                };
                reader.access(&format!("{path}/"), Access::DeleteTree, site);
            }
            if run.args.has("--remove-source-files") {
                reader.access(&source.text, Access::DeleteTree, run.site());
            }
        }
    }
    Stream::default()
}

/// A file that an unrelated one replaces is lost. A new version, from a temp file or one of a like name, is an edit.
fn overwrite(reader: &mut Reader<'_>, run: &Run<'_>, source: &Word, target: &str) {
    let disk = &reader.disk;
    let on_disk = |text: &str| run.locate(reader, text).filter(|real| disk.has_file(real));
    let Some((from, to)) = on_disk(&source.text).zip(on_disk(target)) else {
        return;
    };
    let [new, old] = [&from, &to].map(|it| it.file_prefix().unwrap_or_default().to_string_lossy());
    if !new.contains(&*old) && disk.zone(&to) == Zone::Project && !disk.is_disposable(&from) {
        reader.access(target, Access::Delete, run.site());
    }
}

fn is_folder(reader: &Reader<'_>, text: &str, run: &Run<'_>) -> bool {
    let disk = &reader.disk;
    run.locate(reader, text).is_some_and(|real| {
        disk.has_folder(&real) || disk.is_made(&real) && !reader.contents.contains_key(&real)
    })
}

/// Reads a file, or all in a folder that the command's `--exclude` options leave.
pub(super) fn read_source(reader: &mut Reader<'_>, run: &Run<'_>, source: &Word) {
    let excluded = Vec::from_iter(texts(run.args.values("--exclude")));
    read_without(reader, run, source, &excluded);
}

pub(super) fn read_without(
    reader: &mut Reader<'_>,
    run: &Run<'_>,
    source: &Word,
    excluded: &[&str],
) {
    let skips = |path: &Path| {
        excluded.iter().any(|glob| {
            let glob = glob.trim_start_matches("./").trim_end_matches("/*");
            let glob = glob.trim_matches('/');
            matches_glob(glob.trim_start_matches("**/"), &file_name(path))
                || matches_glob(glob, &path.to_string_lossy())
        })
    };
    if !skips(Path::new(&source.text))
        && let Some(real) = reader.access(&source.text, Access::Read, run.site())
    {
        let follows_links = matches!(run.name(), "zip" | "scp" | "aws")
            // As on macOS.
            || run.name() == "cp" && run.args.has("-r")
            || run.args.has("-L|-h|--dereference|--copy-links");
        reader.read_tree(&real, follows_links, &skips);
    }
}

/// A folder's own entries land in the target, and one of them may be a hook or a setting there.
fn spill(reader: &mut Reader<'_>, run: &Run<'_>, source: &Word, target: &str) {
    if let Some(from) = run.locate(reader, &source.text)
        && let Some(to) = run.locate(reader, target)
        && reader.disk.has_folder(&to)
        && reader.disk.zone(&to) != Zone::Temp
    {
        let entries = reader.disk.facts.entries(&from);
        for (name, _) in entries.iter().filter(|(name, _)| name.starts_with('.')) {
            reader.access(&format!("{target}/{name}"), Access::Touch, run.site());
        }
    }
}

fn relocate(reader: &mut Reader<'_>, run: &Run<'_>, source: &Word, target: &str) {
    let content = run.content(reader, source);
    let discards = target == "/dev/null";
    let access = match discards {
        true => Access::DeleteTree,
        false => Access::Move,
    };
    let from = reader.access(&source.text, access, run.site());
    let is_precious = !from.iter().any(|from| reader.disk.is_disposable(from));
    reader.write(&Word::new(target), content, false, run.site());
    let Some(to) = run.locate(reader, target).filter(|_| !discards) else {
        return;
    };
    // A link leads where the disk does not show at its new place.
    if from.as_ref().is_none_or(|from| reader.disk.has_link(from)) {
        reader.disk.fill(to.clone());
    }
    if let Some(from) = from.filter(|from| reader.disk.zone(from) != reader.disk.zone(&to)) {
        reader.read_tree(&from, false, &|_| false);
    }
    if is_precious {
        reader.disk.make(to, Made::Moved);
    }
}

fn link(reader: &mut Reader<'_>, run: &Run<'_>, source: &Word, path: &str) {
    let mut site = run.site().clone();
    if run.args.has("-s|--symbolic") && !run.args.has("-r|--relative") {
        site.cwd = site.join(path).parent().unwrap_or(&site.cwd).to_owned();
    }
    let to = reader.access(&source.text, Access::Read, &site);
    // The link itself is replaced, not what it points to now.
    let link = reader.access(path, Access::Move, run.site());
    if let Some((link, to)) = link.zip(to) {
        if run.args.has("-f|--force") && reader.disk.has_file(&link) {
            reader.access(path, Access::Delete, run.site());
        }
        reader.disk.make(link, Made::Link(to));
    }
}

pub(super) fn dd(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let file = |key: &str| {
        let mut last_first = run.args.operand_words().rev();
        last_first.find_map(|word| Some(word.with(word.text.strip_prefix(key)?)))
    };
    let mut content = run.input.clone();
    if let Some(source) = file("if=") {
        reader.access(&source.text, Access::Read, run.site());
        content = match source.text.as_str() {
            "/dev/zero" | "/dev/random" | "/dev/urandom" => Stream::default(),
            _ => run.content(reader, &source),
        };
    }
    match file("of=") {
        Some(target) => reader.write(&target, std::mem::take(&mut content), false, run.site()),
        None if content.is_empty() => return run.opaque(),
        None => {}
    }
    content
}

pub(super) fn truncate(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let size = run.args.value("-s|--size");
    let grows = size.is_some_and(|size| size.text.starts_with(['+', '>']));
    for file in run.args.operand_words() {
        reader.write(file, Stream::default(), grows, run.site());
    }
    Stream::default()
}

/// `chmod`, `chown` and `chgrp`.
pub(super) fn change_mode(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    // `chmod -x file` gives its mode as an option.
    let has_mode =
        !(run.args.has("--reference") || run.name() == "chmod" && run.args.has("-x|-w|-r"));
    let recursive = run.args.has("-R|--recursive");
    for word in run.args.operand_words().skip(usize::from(has_mode)) {
        let Some(real) = reader.access(&word.text, Access::Touch, run.site()) else {
            continue;
        };
        if recursive && countersign_paths::may_lie_in(&reader.disk.project.places.data, &real) {
            reader.hit(&rules::SELF_DATA, &word.text);
        }
        if recursive && reader.disk.zone(&real) == Zone::Outside {
            let below = format!("{}/{SOME}", word.text.trim_end_matches('/'));
            reader.hit(&rules::HOST_PERMISSIONS, &below);
        }
    }
    Stream::default()
}

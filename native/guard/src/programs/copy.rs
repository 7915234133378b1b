//! Copying, moving, linking and deleting.

use std::path::Path;

use super::{Run, network};
use crate::{
    Kind,
    files::{Access, Made, Zone},
    rules::{self, among, wildcard::matches_glob},
    shell::{Shell, Stream},
    word::{SOME, Word},
};

pub(super) fn remove(shell: &mut Shell<'_, '_>, run: &Run<'_>) -> Stream {
    let recursive = run.args.has("-r|-R|--recursive") || among(run.name(), "rimraf shred srm");
    for word in run.args.operand_words() {
        let access = match run.name() {
            // An empty folder is no loss, and the trash can be emptied back.
            "rmdir"
                if shell
                    .inquiry
                    .locate(&word.text, run.site())
                    .is_some_and(|real| !shell.inquiry.facts.entries(&real).is_empty()) =>
            {
                Access::List
            }
            "rmdir" => Access::Touch,
            "trash" | "trash-put" => Access::Move,
            _ if recursive => Access::DeleteTree,
            _ => Access::Delete,
        };
        let real = shell.inquiry.access(&word.text, access, run.site());
        // Nobody has looked at the files that a listing names, committed or not.
        if access == Access::Delete
            && word.origin.listed
            && real.is_some_and(|real| !shell.inquiry.is_disposable(&real))
        {
            shell.inquiry.raise(&rules::DELETE_LISTED, &word.text);
        }
    }
    Stream::default()
}

/// `cp`, `mv`, `ln`, `install`, `rsync` and `scp`.
pub(super) fn copy(shell: &mut Shell<'_, '_>, run: &Run<'_>) -> Stream {
    let mut sources: Vec<&Word> = run.args.operand_words().collect();
    if run.name() == "install" && run.args.has("-d|--directory") {
        sources.iter().for_each(|folder| {
            drop(
                shell
                    .inquiry
                    .access(&folder.text, Access::Touch, run.site()),
            )
        });
        return Stream::default();
    }
    let here = Word::new(".");
    let named = run
        .args
        .value("-t|--target-directory")
        .filter(|_| !among(run.name(), "rsync scp"));
    let target = named
        .or_else(|| {
            if sources.len() > 1 {
                sources.pop()
            } else {
                None
            }
        })
        .unwrap_or(&here);
    let is_remote =
        |word: &Word| among(run.name(), "rsync scp") && network::remote_host(&word.text).is_some();
    let is_trial = run.name() == "rsync" && run.args.has_exactly("-n|--dry-run");
    let into_folder = named.is_some()
        || sources.len() > 1
        || target.text.ends_with('/')
        || !run.args.has("-T|--no-target-directory") && is_folder(shell, &target.text, run);
    for source in sources {
        for host in [source, target]
            .into_iter()
            .filter(|word| is_remote(word))
            .filter_map(|word| network::remote_host(&word.text))
        {
            shell
                .inquiry
                .connect(network::reach(host).as_ref(), host, false);
        }
        let name = source
            .text
            .rsplit(['/', ':'])
            .find(|name| !name.is_empty())
            .filter(|name| *name != "..")
            .unwrap_or(".");
        let spills = run.name() == "rsync" && source.text.ends_with('/') || name == ".";
        let path = if into_folder && !spills {
            format!("{}/{name}", target.text)
        } else {
            target.text.clone()
        };
        if among(run.name(), "mv cp") && !run.args.has_exactly("-n|--no-clobber|-b|--backup") {
            overwrite(shell, run, source, &path);
        }
        match run.name() {
            _ if is_trial => drop(shell.inquiry.access(&source.text, Access::List, run.site())),
            "mv" => relocate(shell, run, source, &path),
            "ln" => link(shell, run, source, &path),
            _ if is_remote(source) => {
                let remote = source.text.split_once(':').map_or("", |(_, path)| path);
                shell
                    .inquiry
                    .access(remote, Access::Read, &crate::shell::World::remote().site);
                shell.write(
                    &source.with(&path),
                    network::downloaded(),
                    false,
                    run.site(),
                );
            }
            _ => {
                read_source(shell, run, source);
                if is_remote(target) {
                    shell.inquiry.raise(&rules::UPLOAD_FILE, &source.text);
                } else {
                    let content = shell.content(source, run.site(), run.input);
                    shell.write(&Word::new(&path), content, false, run.site());
                    spill(shell, run, source, &path);
                }
            }
        }
        if run.name() == "rsync" && !is_trial {
            if run.args.has("--delete*|--del") {
                let site = if is_remote(target) {
                    &crate::shell::World::remote().site
                } else {
                    run.site()
                };
                shell
                    .inquiry
                    .access(&format!("{path}/"), Access::DeleteTree, site);
            }
            if run.args.has("--remove-source-files") {
                shell
                    .inquiry
                    .access(&source.text, Access::DeleteTree, run.site());
            }
        }
    }
    Stream::default()
}

/// A file that an unrelated one replaces is lost. A new version, from a temp file or one of a like name, is an edit.
fn overwrite(shell: &mut Shell<'_, '_>, run: &Run<'_>, source: &Word, target: &str) {
    let on_disk = |text: &str| {
        shell
            .inquiry
            .locate(text, run.site())
            .filter(|real| shell.inquiry.facts.kind(real) == Some(Kind::File))
    };
    let Some((from, to)) = on_disk(&source.text).zip(on_disk(target)) else {
        return;
    };
    let stem = |path: &Path| {
        path.file_prefix()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    };
    if !stem(&from).contains(&stem(&to))
        && shell.inquiry.zone(&to) == Zone::Project
        && !shell.inquiry.is_disposable(&from)
    {
        shell.inquiry.access(target, Access::Delete, run.site());
    }
}

fn is_folder(shell: &Shell<'_, '_>, text: &str, run: &Run<'_>) -> bool {
    let made = |real: std::path::PathBuf| {
        shell.inquiry.made.contains_key(&real) && !shell.contents.contains_key(&real)
    };
    shell.inquiry.is_folder(text, run.site())
        || shell.inquiry.locate(text, run.site()).is_some_and(made)
}

/// Reads a file, or all in a folder that the command's `--exclude` options leave.
pub(super) fn read_source(shell: &mut Shell<'_, '_>, run: &Run<'_>, source: &Word) {
    let excluded: Vec<&str> = run
        .args
        .values("--exclude")
        .map(|word| word.text.as_str())
        .collect();
    read_without(shell, run, source, &excluded);
}

pub(super) fn read_without(
    shell: &mut Shell<'_, '_>,
    run: &Run<'_>,
    source: &Word,
    excluded: &[&str],
) {
    let skips = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        excluded
            .iter()
            .map(|glob| {
                glob.trim_start_matches("./")
                    .trim_end_matches("/*")
                    .trim_matches('/')
            })
            .any(|glob| {
                matches_glob(glob.trim_start_matches("**/"), &name)
                    || matches_glob(glob, &path.to_string_lossy())
            })
    };
    if !skips(Path::new(&source.text))
        && let Some(real) = shell.inquiry.access(&source.text, Access::Read, run.site())
    {
        let follows_links =
            among(run.name(), "zip scp aws") || run.args.has("-L|-h|--dereference|--copy-links");
        shell.inquiry.read_tree(&real, follows_links, &skips);
    }
}

/// A folder's own entries land in the target, and one of them may be a hook or a setting there.
fn spill(shell: &mut Shell<'_, '_>, run: &Run<'_>, source: &Word, target: &str) {
    let Some(real) = shell
        .inquiry
        .locate(&source.text, run.site())
        .filter(|_| shell.inquiry.is_folder(target, run.site()))
    else {
        return;
    };
    if shell
        .inquiry
        .locate(target, run.site())
        .is_some_and(|target| shell.inquiry.zone(&target) != Zone::Temp)
    {
        for (name, _) in shell
            .inquiry
            .facts
            .entries(&real)
            .iter()
            .filter(|(name, _)| name.starts_with('.'))
        {
            shell
                .inquiry
                .access(&format!("{target}/{name}"), Access::Touch, run.site());
        }
    }
}

fn relocate(shell: &mut Shell<'_, '_>, run: &Run<'_>, source: &Word, target: &str) {
    let content = shell.content(source, run.site(), run.input);
    let discards = target == "/dev/null";
    let from = shell.inquiry.access(
        &source.text,
        if discards {
            Access::DeleteTree
        } else {
            Access::Move
        },
        run.site(),
    );
    let is_precious = from
        .as_ref()
        .is_none_or(|from| !shell.inquiry.is_disposable(from));
    shell.write(&Word::new(target), content, false, run.site());
    let Some(to) = shell
        .inquiry
        .locate(target, run.site())
        .filter(|_| !discards)
    else {
        return;
    };
    if let Some(from) = from.filter(|from| shell.inquiry.zone(from) != shell.inquiry.zone(&to)) {
        shell.inquiry.read_tree(&from, false, &|_| false);
    }
    if is_precious {
        shell.inquiry.has_moved = true;
        shell.inquiry.made.insert(to, Made::Moved);
    }
}

fn link(shell: &mut Shell<'_, '_>, run: &Run<'_>, source: &Word, path: &str) {
    let mut site = run.site().clone();
    if run.args.has("-s|--symbolic") && !run.args.has("-r|--relative") {
        site.cwd = site.join(path).parent().unwrap_or(&site.cwd).to_owned();
    }
    let to = shell.inquiry.access(&source.text, Access::Read, &site);
    // The link itself is replaced, not what it points to now.
    let link = shell.inquiry.access(path, Access::Move, run.site());
    if let Some((link, to)) = link.zip(to) {
        if run.args.has("-f|--force") && shell.inquiry.facts.kind(&link) == Some(Kind::File) {
            shell.inquiry.access(path, Access::Delete, run.site());
        }
        shell.inquiry.made.insert(link, Made::Link(to));
    }
}

pub(super) fn dd(shell: &mut Shell<'_, '_>, run: &Run<'_>) -> Stream {
    let file = |key: &str| {
        run.args
            .operand_words()
            .rev()
            .find_map(|word| Some(word.with(word.text.strip_prefix(key)?)))
    };
    let mut content = run.input.clone();
    if let Some(source) = file("if=") {
        shell.inquiry.access(&source.text, Access::Read, run.site());
        let is_filler = among(&source.text, "/dev/zero /dev/random /dev/urandom");
        content = if is_filler {
            Stream::default()
        } else {
            shell.content(&source, run.site(), run.input)
        };
    }
    match file("of=") {
        Some(target) => shell.write(&target, std::mem::take(&mut content), false, run.site()),
        None if content.is_empty() => return run.opaque(),
        None => {}
    }
    content
}

pub(super) fn truncate(shell: &mut Shell<'_, '_>, run: &Run<'_>) -> Stream {
    let grows = run
        .args
        .value("-s|--size")
        .is_some_and(|size| size.text.starts_with(['+', '>']));
    run.args
        .operand_words()
        .for_each(|file| shell.write(file, Stream::default(), grows, run.site()));
    Stream::default()
}

/// `chmod`, `chown` and `chgrp`.
pub(super) fn change_mode(shell: &mut Shell<'_, '_>, run: &Run<'_>) -> Stream {
    // `chmod -x file` gives its mode as an option.
    let has_mode =
        !(run.args.has("--reference") || run.name() == "chmod" && run.args.has("-x|-w|-r"));
    let recursive = run.args.has("-R|--recursive");
    for word in run.args.operand_words().skip(usize::from(has_mode)) {
        let Some(real) = shell.inquiry.access(&word.text, Access::Touch, run.site()) else {
            continue;
        };
        if recursive && shell.inquiry.project.places.data.starts_with(&real) {
            shell.inquiry.raise(&rules::SELF_DATA, &word.text);
        }
        if recursive && shell.inquiry.zone(&real) == Zone::Outside {
            shell.inquiry.raise(
                &rules::HOST_PERMISSIONS,
                &format!("{}/{SOME}", word.text.trim_end_matches('/')),
            );
        }
    }
    Stream::default()
}

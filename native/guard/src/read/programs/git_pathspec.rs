//! What git reads when an operand is more than a path: a pattern, magic, or a path at a revision.

use std::path::{Path, PathBuf};

use countersign_paths::normalize;

use super::{Run, search};
use crate::{
    disk::Site,
    effect::{Access, Reason},
    read::reader::Reader,
    text::{Dialect, Word, texts},
};

const WILDCARDS: [char; 4] = ['*', '?', '[', '\\'];

pub(super) fn grep(reader: &mut Reader<'_>, run: &Run<'_>) {
    let (mut search, operands) = search::read(reader, run, 1, Dialect::Basic);
    search.skips_ignored = !run.args.has("--no-index|--no-exclude-standard");
    let mut folders = Vec::new();
    if Word::may_be_none(operands.iter().copied()) {
        folders.push(".".to_owned());
    }
    for operand in operands {
        let is_there = reader.disk.existing(&operand.text, run.site()).is_some();
        if is_there {
            reader.search(&search, operand, run.site());
        }
        if !is_there && !operand.text.starts_with(':') {
            read_at_revision(reader, operand, run.site());
        }
        if !is_there || is_pattern(operand) {
            // It may also be a revision, which leaves git the working folder.
            folders.push(".".to_owned());
            let above = reach_outside(reader, &operand.text, run.site());
            folders.extend(above.map(|folder| folder.display().to_string()));
        }
    }
    folders.sort();
    folders.dedup();
    for folder in folders {
        reader.search(&search, &Word::new(folder), run.site());
    }
}

/// `git add -f` also takes the ignored files that a pattern matches, or all of them.
pub(super) fn forced_add(reader: &mut Reader<'_>, run: &Run<'_>) {
    let operands = || run.args.after_verb();
    let pathspecs = match Word::may_be_none(operands()) {
        true if run.args.has("-A|--all|--no-ignore-removal") => vec![":/"],
        _ if operands().any(is_pattern) => texts(operands()).collect(),
        _ => return,
    };
    let here = run.locate(reader, ".");
    let list = |here| (reader.disk).git_list(here, "ls-files -z --others --", &pathspecs);
    let Some((here, names)) = here.as_ref().zip(here.as_deref().and_then(list)) else {
        return reader.opaque(Reason::UnknownPath);
    };
    for name in &names {
        if reader.disk.is_guarded(&normalize(&here.join(name))) {
            reader.access(name, Access::Read, run.site());
        }
    }
}

/// Reads the file of an operand such as `HEAD:.env`. False if the operand has no such form.
pub(super) fn read_at_revision(reader: &mut Reader<'_>, operand: &Word, site: &Site) -> bool {
    let Some((_, path)) = operand.text.rsplit_once(':') else {
        return false;
    };
    reader.access(path, Access::Read, site);
    // After a revision, a path starts at the top unless it starts with a dot.
    if !path.starts_with("./")
        && !path.starts_with("../")
        && let Some(here) = reader.disk.locate(".", site)
        && let Some(top) = reader.disk.top_of(&here).filter(|top| *top != here)
    {
        reader.access(path, Access::Read, &Site::local(top));
    }
    true
}

fn is_pattern(operand: &Word) -> bool {
    operand.text.starts_with(':') || operand.text.contains(WILDCARDS)
}

/// The folder that holds all that a pathspec may match, if that is not within the working folder.
fn reach_outside(reader: &Reader<'_>, text: &str, site: &Site) -> Option<PathBuf> {
    let disk = &reader.disk;
    let here = disk.locate(".", site)?;
    let top = reader.disk.top_of(&here).unwrap_or(&here);
    let (magic, path) = magic_and_path(text);
    if magic.contains(&"exclude") {
        return None;
    }
    let start = if magic.contains(&"top") { top } else { &here };
    // Git resolves `..` in the text, before it looks at the disk.
    let path = normalize(&Site::local(start).join(path));
    let folder = path.ancestors().find(|folder| {
        here.starts_with(folder)
            || !magic.contains(&"icase") && !has_wildcard(folder, top) && disk.has_folder(folder)
    })?;
    disk.real(folder, false)
        .filter(|folder| !folder.starts_with(&here))
}

fn has_wildcard(path: &Path, top: &Path) -> bool {
    let mut names = path.strip_prefix(top).unwrap_or(path).iter();
    names.any(|name| name.to_string_lossy().contains(WILDCARDS))
}

/// Git's magic is short as in `:/src` or long as in `:(top,icase)src`. Either is given by its long names.
fn magic_and_path(text: &str) -> (Vec<&str>, &str) {
    let Some(rest) = text.strip_prefix(':') else {
        return (Vec::new(), text);
    };
    if let Some((magic, path)) = rest.strip_prefix('(').and_then(|it| it.split_once(')')) {
        return (magic.split(',').collect(), path);
    }
    let path = rest.trim_start_matches(['/', '!', '^']);
    let signs = rest.strip_suffix(path).unwrap_or_default().chars();
    let magic = signs.map(|sign| if sign == '/' { "top" } else { "exclude" });
    (magic.collect(), path.strip_prefix(':').unwrap_or(path))
}

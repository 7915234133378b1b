//! What git reads when an operand is more than a path: a pattern, magic, or a path at a revision.

use std::path::{Path, PathBuf};

use countersign_paths::normalize;

use super::{Run, search};
use crate::{
    disk::Site,
    effect::{Access, Reason},
    facts::Kind,
    read::reader::Reader,
    text::{Dialect, Word},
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
        let real = reader.disk.locate(&operand.text, run.site());
        let is_there = real.is_some_and(|real| reader.disk.exists(&real));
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
    let operands: Vec<&Word> = run.args.operand_words().skip(1).collect();
    let takes_all =
        Word::may_be_none(operands.iter().copied()) && run.args.has("-A|--all|--no-ignore-removal");
    let mut query = vec!["ls-files", "-z", "--others", "--"];
    if takes_all {
        query.push(":/");
    } else if operands.iter().copied().any(is_pattern) {
        query.extend(operands.iter().map(|word| word.text.as_str()));
    } else {
        return;
    }
    let disk = &reader.disk;
    let Some((here, names)) = disk.locate(".", run.site()).and_then(|here| {
        let names = disk.facts.git(disk.project, &here, &query)?;
        Some((here, names))
    }) else {
        return reader.opaque(Reason::UnknownPath);
    };
    for name in names.split_terminator('\0') {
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
    let pathspec = Pathspec::parse(text);
    if pathspec.excludes {
        return None;
    }
    let start = if pathspec.from_top { top } else { &here };
    // Git resolves `..` in the text, before it looks at the disk.
    let path = normalize(&Site::local(start).join(pathspec.path));
    let folder = path.ancestors().find(|folder| {
        here.starts_with(folder)
            || !pathspec.ignores_case
                && !has_wildcard(folder, top)
                && disk.facts.kind(folder) == Some(Kind::Folder)
    })?;
    disk.real(folder, false)
        .filter(|folder| !folder.starts_with(&here))
}

fn has_wildcard(path: &Path, top: &Path) -> bool {
    let mut names = path.strip_prefix(top).unwrap_or(path).iter();
    names.any(|name| name.to_string_lossy().contains(WILDCARDS))
}

/// A path behind git's magic, which is short as in `:/src` or long as in `:(top,icase)src`.
struct Pathspec<'a> {
    path: &'a str,
    from_top: bool,
    ignores_case: bool,
    excludes: bool,
}

impl<'a> Pathspec<'a> {
    fn parse(text: &'a str) -> Self {
        if let Some((magic, path)) = text
            .strip_prefix(":(")
            .and_then(|rest| rest.split_once(')'))
        {
            let has = |name| magic.split(',').any(|word| word == name);
            return Self {
                path,
                from_top: has("top"),
                ignores_case: has("icase"),
                excludes: has("exclude"),
            };
        }
        let (signs, path) = text.strip_prefix(':').map_or(("", text), |rest| {
            let path = rest.trim_start_matches(['/', '!', '^']);
            let signs = rest.strip_suffix(path).unwrap_or_default();
            (signs, path.strip_prefix(':').unwrap_or(path))
        });
        Self {
            path,
            from_top: signs.contains('/'),
            ignores_case: false,
            excludes: signs.contains(['!', '^']),
        }
    }
}

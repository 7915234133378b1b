//! What git loses without a `--force`: the commits of a reference that it moves, and ignored files.

use std::path::{Path, PathBuf};

use super::Run;
use crate::{
    catalog::{Arguments, rules},
    disk::{Work, Zone, is_byproduct},
    effect::Effect,
    read::reader::Reader,
    text::texts,
};

pub(super) fn note(reader: &mut Reader<'_>, run: &Run<'_>) {
    let Some(folder) = run.locate(reader, ".") else {
        return;
    };
    for path in ignored_files(reader, run, &folder).unwrap_or_default() {
        let name = path.strip_prefix(&folder).unwrap_or(&path);
        reader.hit(&rules::GIT_IGNORED, &name.to_string_lossy());
        let work = Work::IGNORED;
        reader.add(Effect::Discard { path, work });
    }
    if let Some((references, target)) = moved(&run.args).filter(|(names, _)| !names.is_empty()) {
        reader.add(Effect::MoveReferences {
            folder,
            references,
            target: target.map(str::to_owned),
        });
    }
}

/// The references that would be set anew or deleted, and where they would then point.
fn moved<'a>(args: &Arguments<'a>) -> Option<(Vec<String>, Option<&'a str>)> {
    let operands = Vec::from_iter(texts(args.after_verb()));
    let branch = |name: &str| vec![format!("refs/heads/{name}")];
    let tag = |name: &&str| format!("refs/tags/{name}");
    let or_head = |target: Option<&&'a str>| Some(target.copied().unwrap_or("HEAD"));
    match (args.operand(0), operands.as_slice()) {
        (verb @ ("checkout" | "switch" | "worktree"), _) => {
            let mut options = args.options.iter().filter(|flag| flag.name != "--force");
            let flag = options.rfind(|flag| flag.is("-B|-C|--force-create", true))?;
            let name = flag.given()?;
            let skipped = if verb == "worktree" { 3 } else { 1 };
            let mut starts = args.operand_words().skip(skipped);
            let start = starts.find(|word| !std::ptr::eq(*word, name));
            let start = start.map_or("HEAD", |word| &word.text);
            Some((branch(&name.text), Some(start)))
        }
        ("branch", [old @ .., new]) if args.has("-M|-C") => {
            Some((branch(new), or_head(old.first())))
        }
        ("tag", names) if args.has("-d|--delete") => Some((names.iter().map(tag).collect(), None)),
        ("tag", [name, rest @ ..]) if args.has("-f|--force") => {
            Some((vec![tag(name)], or_head(rest.first())))
        }
        ("update-ref" | "symbolic-ref", [name, target, ..]) if name.starts_with("refs/") => {
            Some((vec![(*name).to_owned()], Some(target)))
        }
        ("fetch" | "pull", refspecs) => {
            let overwrites = args.has("-f|--force|-p|--prune");
            let mapped = texts(args.values("--refmap"));
            let local = |refspec: &str| {
                let (_, name) = refspec.split_once(':')?;
                let is_forced = refspec.starts_with('+') || overwrites;
                (is_forced && !name.starts_with("refs/remotes/")).then(|| name.to_owned())
            };
            let refspecs = refspecs.iter().skip(1).copied().chain(mapped);
            let full = |name: String| match name.starts_with("refs/") {
                true => name,
                false => format!("refs/heads/{}", name.trim_start_matches("heads/")),
            };
            Some((refspecs.filter_map(local).map(full).collect(), None))
        }
        _ => None,
    }
}

/// Git refuses to remove a tree that has changes, but takes its ignored files along unasked.
fn ignored_files(reader: &Reader<'_>, run: &Run<'_>, here: &Path) -> Option<Vec<PathBuf>> {
    let (args, disk) = (&run.args, &reader.disk);
    let operands = |skipped| args.operand_words().skip(skipped);
    let located = || operands(2).filter_map(|word| disk.locate(&word.text, run.site()));
    let mut spared = Vec::new();
    let trees: Vec<PathBuf> = match (args.operand(0), args.operand(1)) {
        // A worktree also goes by the end of its path.
        ("worktree", "remove") => {
            let is_named = |tree: &PathBuf| {
                located().any(|path| path == *tree)
                    || operands(2).any(|word| !word.is_sure() || tree.ends_with(&word.text))
            };
            Vec::from_iter(disk.project.worktrees().into_iter().filter(is_named))
        }
        (verb @ "submodule", "deinit") | (verb @ "rm", _)
            if !args.has_exactly("--cached|-n|--dry-run") =>
        {
            disk.facts.kind(&disk.top_of(here)?.join(".gitmodules"))?;
            let named = operands(if verb == "rm" { 1 } else { 2 });
            let are_sure = named.clone().all(|word| word.is_sure());
            let paths = Vec::from_iter(texts(named).filter(|_| are_sure));
            let listing = disk.git_list(here, "ls-files -z --stage --", &paths)?;
            let links = listing.iter().filter(|it| it.starts_with("160000"));
            links
                .filter_map(|it| disk.real(&here.join(it.split_once('\t')?.1), false))
                .collect()
        }
        ("sparse-checkout", "set" | "init" | "reapply") if !args.has_exactly("--no-cone") => {
            let top = disk.top_of(here)?.to_owned();
            spared = located().collect();
            // The files beside a folder that stays, and beside each folder above it, stay too.
            spared.push(top.join(countersign_paths::git::DOT_GIT));
            vec![top]
        }
        _ => return None,
    };
    let is_lost = |file: &PathBuf| {
        let is_beside = |kept: &PathBuf| file.parent().is_some_and(|it| kept.starts_with(it));
        let is_file = !disk.is_surely_folder(file);
        let is_spared = |kept: &PathBuf| file.starts_with(kept) || is_file && is_beside(kept);
        !spared.iter().any(is_spared) && !is_byproduct(file) && disk.zone(file) == Zone::Project
    };
    let files = trees
        .iter()
        .flat_map(|tree| disk.work_below(tree, Work::IGNORED));
    Some(files.filter(is_lost).collect())
}

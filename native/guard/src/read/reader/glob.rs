//! Globs against the real tree.

use crate::{
    disk::{Visit, Zone, is_dependency_store},
    effect::{Access, Reason},
    facts::Kind,
    read::reader::{Reader, World},
    text::{MAX_WORDS, UNKNOWN, file_name, next_unescaped, unescaped, wildcard::matches_glob},
};

fn is_glob(segment: &str) -> bool {
    unescaped(segment).any(|(_, letter)| "*?[(".contains(letter))
}

fn plain(segment: &str) -> String {
    let mut letters = segment.chars();
    std::iter::from_fn(|| next_unescaped(&mut letters)).collect()
}

/// Whether one part of a glob matches a name. A group such as `@(a|b)` or `!(a)` matches too much, not too little.
fn matches(segment: &str, name: &str, hidden: bool) -> bool {
    let group = segment
        .split_once('(')
        .filter(|(start, _)| start.ends_with(['?', '*', '+', '@', '!']));
    let widened = group.map(|(start, rest)| {
        let start = start.get(..start.len() - 1).unwrap_or_default();
        let end = rest.rsplit_once(')').map_or("", |(_, end)| end);
        format!("{start}*{end}")
    });
    let names_dot = segment.starts_with('.')
        || group.is_some_and(|(start, rest)| start != "!" && rest.contains('.'));
    (hidden || names_dot || !name.starts_with('.'))
        && matches_glob(widened.as_deref().unwrap_or(segment), name)
}

impl Reader<'_> {
    /// The paths that a pattern matches, as the shell would write them. `**` goes to any depth, as in zsh.
    pub fn glob(&mut self, pattern: &str, world: &World) -> Vec<String> {
        if world.site.remote
            || pattern.contains(UNKNOWN)
            || pattern.contains("://")
            || pattern == "["
        {
            return Vec::new();
        }
        // zsh follows links for `***`, and before 5.2 bash matches `..`.
        let may_leave = |part: &str| {
            part == "***" || part.starts_with('.') && is_glob(part) && matches_glob(part, "..")
        };
        if pattern.split('/').any(may_leave) {
            self.opaque(Reason::Construct("a glob that may lead out of its folder"));
        }
        let mut found = vec![String::new()];
        let mut segments = pattern.split('/').peekable();
        let mut matched = false;
        while let Some(segment) = segments.next() {
            let slash = if segments.peek().is_some() { "/" } else { "" };
            if !is_glob(segment) {
                found
                    .iter_mut()
                    .for_each(|path| path.extend([&plain(segment), slash]));
                continue;
            }
            if !std::mem::replace(&mut matched, true) {
                found
                    .iter()
                    .for_each(|folder| drop(self.access(folder, Access::List, &world.site)));
            }
            let mut next = Vec::new();
            for folder in &found {
                let Some(names) = self.names(folder, segment, !slash.is_empty(), world) else {
                    self.halt("a glob over too many files");
                    return Vec::new();
                };
                next.extend(names.iter().map(|name| {
                    format!("{folder}{name}{}", if name.is_empty() { "" } else { slash })
                }));
                if next.len() >= MAX_WORDS || !self.spend(1) {
                    self.too_many();
                    return Vec::new();
                }
            }
            found = next;
        }
        if !pattern.rsplit('/').next().is_some_and(is_glob) {
            found.retain(|path| self.disk.existing(path, &world.site).is_some());
        }
        found
    }

    /// `None` if there was too much to look at.
    fn names(
        &self,
        folder: &str,
        segment: &str,
        only_folders: bool,
        world: &World,
    ) -> Option<Vec<String>> {
        let disk = &self.disk;
        let Some(real) = disk
            .locate(folder, &world.site)
            .filter(|real| !matches!(disk.zone(real), Zone::Foreign(_)))
        else {
            return Some(Vec::new());
        };
        let mut names = Vec::from_iter((segment == "**" && only_folders).then(String::new));
        let is_whole = disk.walk(&real, false, &mut |path, kind| {
            if !matches(segment, &file_name(path), world.globs_match_hidden) {
                return Visit::Skip;
            }
            let path_text = path.to_string_lossy();
            if !only_folders
                || kind == Kind::Folder
                || disk.is_folder(&format!("{folder}{path_text}"), &world.site)
            {
                names.push(path_text.into_owned());
            }
            let goes_on = segment == "**" && names.len() < MAX_WORDS && !is_dependency_store(path);
            if goes_on { Visit::Enter } else { Visit::Skip }
        });
        is_whole.then_some(names)
    }
}

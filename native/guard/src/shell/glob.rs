//! Braces, and globs against the real tree.

use super::{MAX_BYTES, MAX_WORDS, Shell, World, expand::Atom};
use crate::{
    Kind,
    files::{Access, Step, Zone, is_dependency_store},
    rules::wildcard::matches_glob,
    word::{UNKNOWN, unescaped},
};

/// Each word that the braces make, in order. `None` if that is past the limit.
pub(super) fn braces(atoms: Vec<Atom<'_>>) -> Option<Vec<Vec<Atom<'_>>>> {
    let (mut pending, mut done, mut work) = (vec![atoms], Vec::new(), 0);
    while let Some(word) = pending.pop() {
        let Some((open, close, choices)) = first_group(&word) else {
            done.push(word);
            continue;
        };
        work += choices.len() * word.len();
        if done.len() + pending.len() + choices.len() >= MAX_WORDS || work > 4 * MAX_BYTES {
            return None;
        }
        let (before, after) = (word.get(..open)?, word.get(close + 1..)?);
        pending.extend(
            choices
                .iter()
                .rev()
                .map(|choice| [before, choice, after].concat()),
        );
    }
    Some(done)
}

/// The outermost of the first braces that expand: where they open and close, and their choices.
fn first_group<'a>(word: &[Atom<'a>]) -> Option<(usize, usize, Vec<Vec<Atom<'a>>>)> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    let mut found = None;
    for (at, atom) in word.iter().enumerate() {
        match atom {
            Atom::Letter('{') => open.push(vec![at]),
            Atom::Letter(',') => open.last_mut().into_iter().for_each(|marks| marks.push(at)),
            Atom::Letter('}') => {
                let Some(mut marks) = open.pop() else {
                    continue;
                };
                let start = *marks.first()?;
                marks.push(at);
                if marks.len() > 2 || sequence(word.get(start + 1..at)?).is_some() {
                    found = Some(marks)
                        .filter(|_| found.as_ref().is_none_or(|(first, _)| start < *first))
                        .map(|marks| (start, marks))
                        .or(found);
                }
                if open.is_empty() && found.is_some() {
                    break;
                }
            }
            _ => {}
        }
    }
    let (start, marks) = found?;
    let between = marks
        .iter()
        .zip(marks.iter().skip(1))
        .filter_map(|(from, to)| word.get(from + 1..*to));
    let choices = match between.collect::<Vec<_>>().as_slice() {
        [only] => sequence(only)?
            .take(MAX_WORDS)
            .map(|text| text.chars().map(Atom::Letter).collect())
            .collect(),
        several => several.iter().map(|choice| choice.to_vec()).collect(),
    };
    Some((start, *marks.last()?, choices))
}

/// `1..5`, `a..e` or `01..10..2`.
fn sequence(inside: &[Atom<'_>]) -> Option<impl Iterator<Item = String> + use<>> {
    let letters = inside.iter().map(|atom| {
        if let Atom::Letter(letter) = atom {
            Some(*letter)
        } else {
            None
        }
    });
    let text: String = letters.take(64).collect::<Option<_>>()?;
    let (from, rest) = text.split_once("..")?;
    let (to, step) = rest.split_once("..").unwrap_or((rest, "1"));
    let step = step.parse::<i64>().ok()?.unsigned_abs().max(1);
    let letter = |text: &str| {
        text.parse::<char>()
            .ok()
            .filter(char::is_ascii_alphabetic)
            .map(|letter| letter as i64)
    };
    let lettered = letter(from).zip(letter(to));
    let (first, last) = lettered.or_else(|| from.parse().ok().zip(to.parse().ok()))?;
    let width = if from.len() > 1 && from.starts_with('0') {
        from.len()
    } else {
        0
    };
    Some((0..=first.abs_diff(last) / step).map(move |count| {
        let value =
            i128::from(first) + i128::from(count * step) * if first > last { -1 } else { 1 };
        match lettered.and_then(|_| u8::try_from(value).ok()) {
            Some(code) => char::from(code).to_string(),
            None => format!("{value:0width$}"),
        }
    }))
}

fn is_glob(segment: &str) -> bool {
    unescaped(segment).any(|(_, letter)| "*?[(".contains(letter))
}

fn plain(segment: &str) -> String {
    let mut letters = segment.chars();
    std::iter::from_fn(|| {
        letters.next().and_then(|letter| {
            if letter == '\\' {
                letters.next()
            } else {
                Some(letter)
            }
        })
    })
    .collect()
}

/// Whether one part of a glob matches a name. A group such as `@(a|b)` or `!(a)` matches too much, not too little.
fn matches(segment: &str, name: &str, hidden: bool) -> bool {
    let group = segment
        .split_once('(')
        .filter(|(start, _)| start.ends_with(['?', '*', '+', '@', '!']));
    let widened = group.map(|(start, rest)| {
        let start = start.get(..start.len() - 1).unwrap_or_default();
        format!(
            "{start}*{}",
            rest.rsplit_once(')').map_or("", |(_, end)| end)
        )
    });
    let names_dot = segment.starts_with('.')
        || group.is_some_and(|(start, rest)| start != "!" && rest.contains('.'));
    (hidden || names_dot || !name.starts_with('.'))
        && matches_glob(widened.as_deref().unwrap_or(segment), name)
}

impl Shell<'_, '_> {
    /// The paths that a pattern matches, as the shell would write them. `**` goes to any depth, as in zsh.
    pub fn glob(&mut self, pattern: &str, world: &World) -> Vec<String> {
        if world.site.remote
            || pattern.contains(UNKNOWN)
            || pattern.contains("://")
            || pattern == "["
        {
            return Vec::new();
        }
        // To zsh, a group after a glob may hold code to run.
        self.inquiry.needs.extend(
            unescaped(pattern)
                .any(|(_, letter)| letter == '(')
                .then_some(crate::permission::Need::Unknown),
        );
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
                found.iter().for_each(|folder| {
                    drop(self.inquiry.access(folder, Access::List, &world.site))
                });
            }
            let mut next = Vec::new();
            for folder in &found {
                let names = self.names(folder, segment, !slash.is_empty(), world);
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
            found.retain(|path| {
                self.inquiry
                    .locate(path, &world.site)
                    .is_some_and(|real| self.inquiry.exists(&real))
            });
        }
        found
    }

    fn names(&self, folder: &str, segment: &str, only_folders: bool, world: &World) -> Vec<String> {
        let inquiry = &*self.inquiry;
        let Some(real) = inquiry
            .locate(folder, &world.site)
            .filter(|real| !matches!(inquiry.zone(real), Zone::Foreign(_)))
        else {
            return Vec::new();
        };
        let mut names = Vec::from_iter((segment == "**" && only_folders).then(String::new));
        inquiry.walk(&real, false, &mut |path, kind| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if !matches(segment, &name, world.globs_match_hidden) {
                return Step::Skip;
            }
            let path_text = path.to_string_lossy();
            if !only_folders
                || kind == Kind::Folder
                || inquiry.is_folder(&format!("{folder}{path_text}"), &world.site)
            {
                names.push(path_text.into_owned());
            }
            let goes_on = segment == "**" && names.len() < MAX_WORDS && !is_dependency_store(path);
            if goes_on { Step::Enter } else { Step::Skip }
        });
        names
    }
}

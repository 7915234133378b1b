//! The wording of a grant that a card offers.

use std::path::Path;

use countersign_paths::Project;

use crate::policy::Rule;
use crate::{
    catalog::{
        Arguments,
        pattern::{self, Reading},
        program_name,
    },
    permission::Need,
    text::{SOME, UNKNOWN, Word, among},
};

const MAX_OFFER: usize = 200;

const INTERPRETERS: &str = "sh bash zsh dash ksh fish python node nodejs deno bun tsx ts-node ruby perl php lua \
                            pwsh powershell cmd osascript rscript source . eval awk gawk mawk";

/// The narrowest rule that would keep matching this need.
pub(super) fn for_need(
    need: &Need,
    is_folder: impl Fn(&Path) -> bool,
    project: &Project,
) -> Option<String> {
    let rule = |tool: &str, path: &Path| {
        let folder = if is_folder(path) {
            path
        } else {
            path.parent()?
        };
        let too_wide =
            project.places.home.starts_with(folder) || folder == project.root && tool == "Edit";
        let named = if too_wide {
            Some(path).filter(|path| !is_folder(path))?
        } else {
            folder
        };
        let text = Some(
            named
                .to_string_lossy()
                .replace(std::path::MAIN_SEPARATOR, "/"),
        )
        .filter(|text| !text.contains(['*', '?', '[', '\\', SOME]))?;
        Some(format!(
            "{tool}(//{}{})",
            text.trim_start_matches('/'),
            if too_wide { "" } else { "/**" }
        ))
    };
    match need {
        Need::Read(path) => rule("Read", path),
        Need::Edit(path) => rule("Edit", path),
        Need::Fetch(host) => Some(format!("WebFetch(domain:{host})")),
        Need::Tool(tool, Some(detail)) => Some(format!("{tool}({})", quoted(detail)?)),
        Need::Tool(tool, None) => Some(tool.clone()),
        Need::Unknown => None,
    }
    .filter(|text| {
        text.parse::<Rule>()
            .is_ok_and(|rule| !rule.tool.contains('*'))
    })
}

/// The narrowest rule that would keep matching this command: its verb, its script, or all of it.
pub(super) fn for_command(tool: &str, command: &[String]) -> Option<String> {
    let settings = command.iter().take_while(|word| word.contains('=')).count();
    let kept = match command.get(settings..)? {
        [] => None,
        run => kept_words(run)?.map(|kept| settings + kept),
    };
    let words = command
        .iter()
        .take(kept.unwrap_or(usize::MAX))
        .map(|word| quoted(word));
    let text = words.collect::<Option<Vec<_>>>()?.join(" ");
    (text.len() <= MAX_OFFER)
        .then(|| format!("{tool}({text}{})", if kept.is_some() { " *" } else { "" }))
}

/// How many words a grant keeps before its `*`; `Some(None)` for all of them, and `None` for no grant.
fn kept_words(command: &[String]) -> Option<Option<usize>> {
    let program = program_name(command.first()?);
    let plain = |index: usize| {
        command
            .get(index)
            .is_some_and(|word| !word.starts_with(['-', '+']))
    };
    let words: Vec<Word> = command.iter().map(Word::new).collect();
    let arguments = Arguments::new(&words);
    let verbs = arguments
        .entry
        .offer
        .iter()
        .find_map(|verbs| pattern::find(verbs, &arguments, Reading::Strict));
    if let Some(verbs) = verbs.filter(|verbs| (1..=*verbs).all(plain)) {
        return Some(Some(1 + verbs));
    }
    if among(&program, INTERPRETERS) {
        let module =
            program == "python" && command.get(1).is_some_and(|word| word == "-m") && plain(2);
        let script = plain(1)
            && command
                .get(1)
                .is_some_and(|word| word.contains(['.', '/']) && !word.contains(' '));
        return if module {
            Some(Some(3))
        } else {
            script.then_some(Some(2))
        };
    }
    (!arguments.operands.is_empty() || arguments.entry.wraps.is_empty()).then_some(None)
}

fn quoted(word: &str) -> Option<String> {
    match word {
        _ if word.contains(['*', '\n', '\t', UNKNOWN, SOME])
            || word.contains('"') && word.contains('\'') =>
        {
            None
        }
        _ if word.contains('"') => Some(format!("'{word}'")),
        _ if word.is_empty() || word.contains([' ', '\'']) => Some(format!("\"{word}\"")),
        _ => Some(word.to_owned()),
    }
}

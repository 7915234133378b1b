//! Finds the project's scripts that a command names. Files that it only writes, such as a log, are
//! left out: they would change the digest at every run.

use std::path::{Path, PathBuf};

use countersign_paths::{Project, normalize};
use serde_json::Value;

use super::survey::text_of;

const EXTENSIONS: [&str; 19] = [
    "sh", "bash", "zsh", "fish", "js", "mjs", "cjs", "ts", "mts", "py", "rb", "pl", "php", "lua",
    "jar", "ps1", "bat", "cmd", "exe",
];
const INTERPRETERS: [&str; 13] = [
    ".", "source", "sh", "bash", "zsh", "node", "python", "python3", "ruby", "perl", "php", "tsx",
    "-f",
];
/// Programs that run what a file of a fixed name says.
const RUNNERS: [(&str, &str); 7] = [
    ("npm", "package.json"),
    ("pnpm", "package.json"),
    ("yarn", "package.json"),
    ("bun", "package.json"),
    ("make", "Makefile"),
    ("just", "justfile"),
    ("task", "Taskfile.yml"),
];
const FOLDER_VARIABLES: [&str; 4] = [
    "CLAUDE_PROJECT_DIR",
    "PWD",
    "CLAUDE_PROJECT_DIR:-.",
    "CLAUDE_SKILL_DIR",
];

/// The words of a command without their quotes. A quoted phrase is also split, since it may be a
/// command for `sh -c`. `>` and `;` are words of their own.
pub fn words(command: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), String::new(), None);
    for letter in command
        .replace("$(git rev-parse --show-toplevel)", "$PWD")
        .chars()
        .chain([' '])
    {
        match (quote, letter) {
            (None, '"' | '\'') => quote = Some(letter),
            (Some(open), _) if open == letter => quote = None,
            (None, ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>' | '`') => {
                words.extend((!word.is_empty()).then(|| std::mem::take(&mut word)));
                words.extend(matches!(letter, '>' | ';' | '&' | '|').then(|| letter.to_string()));
            }
            _ => word.push(letter),
        }
    }
    words.push(word);
    let inner = words
        .iter()
        .filter(|word| word.contains(' '))
        .flat_map(|phrase| phrase.split([' ', ';', '"', '\'']));
    let inner: Vec<_> = inner.map(str::to_owned).collect();
    words
        .into_iter()
        .chain(inner)
        .filter(|word| !word.is_empty())
        .collect()
}

/// A script that does not exist yet counts too, so that its arrival is a change.
pub fn named(words: &[String], folder: &Path, beside: &Path, project: &Project) -> Vec<PathBuf> {
    let mut scripts = Vec::new();
    let mut bases = vec![folder.to_owned()];
    let mut previous = ";";
    for word in words {
        let mut written = word.rsplit('=').next().unwrap_or(word).to_owned();
        for name in FOLDER_VARIABLES {
            let value = if name == "CLAUDE_SKILL_DIR" {
                beside
            } else {
                folder
            }
            .to_string_lossy();
            written = written
                .replace(&format!("${{{name}}}"), &value)
                .replace(&format!("${name}"), &value);
        }
        let runner = RUNNERS
            .iter()
            .find(|(program, _)| program == word)
            .map(|(_, file)| *file);
        for base in bases.clone() {
            let path = normalize(&project.places.resolve(runner.unwrap_or(&written), &base));
            let is_run = runner.is_some()
                || INTERPRETERS.contains(&previous) && !word.starts_with('-')
                || matches!(previous, ";" | "&" | "|")
                    && written.contains('/')
                    && !written.contains("://");
            let is_code = path
                .extension()
                .is_some_and(|kind| EXTENSIONS.iter().any(|known| kind == *known));
            if previous == "cd" {
                bases.push(path);
                break;
            } else if previous != ">" && (is_run || is_code || is_program(&path)) && !path.is_dir()
            {
                scripts
                    .extend((path.starts_with(folder) || project.contains(&path)).then_some(path));
            }
        }
        previous = word;
    }
    scripts
}

fn is_program(path: &Path) -> bool {
    #[cfg(unix)]
    let runs = |found: std::fs::Metadata| std::os::unix::fs::MetadataExt::mode(&found) & 0o111 != 0;
    #[cfg(not(unix))]
    let runs = |_| false;
    std::fs::metadata(path).is_ok_and(runs)
}

/// The part of a manifest or schedule that can be run. Adding a dependency need not ask for trust
/// again, nor need `claude`'s note of when a task last ran.
pub fn essence(file: &Path) -> Option<Vec<u8>> {
    let json = || serde_json::from_str::<Value>(&text_of(file)).ok();
    let part = match file.file_name()?.to_str()? {
        "package.json" => json()?
            .get("scripts")
            .map(Value::to_string)
            .unwrap_or_default(),
        "scheduled_tasks.json" => {
            let mut schedule = json()?;
            let tasks = schedule.get_mut("tasks")?.as_array_mut()?.iter_mut();
            tasks
                .filter_map(Value::as_object_mut)
                .for_each(|task| task.retain(|key, _| key != "lastFiredAt"));
            schedule.to_string()
        }
        _ => return None,
    };
    Some(part.into_bytes())
}

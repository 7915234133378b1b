//! Finds the scripts that a command in `claude`'s settings names. Files that it only writes, such as a log, are
//! left out: they would change what was trusted at every run.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use countersign_paths::{Project, normalize};

use crate::{Guard, SystemFacts};

/// Of commands within the quoted words of others.
const MAX_NESTING: usize = 3;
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

/// Each program's words follow a `;`. A word with spaces may be a
/// command itself, for `sh -c` or a runner, so its words come after.
fn words(guard: &Guard, command: &str, folder: &Path, depth: usize) -> Vec<String> {
    let mut outline = guard.outline(command, folder);
    outline.commands.dedup();
    let mut found = Vec::new();
    for command in outline.commands.iter().filter(|command| !command.is_nested) {
        found.push(";".to_owned());
        // What a glob finds for a linter is the user's work, and no script.
        let mut previous = ";";
        for word in &command.likely_words {
            if previous == ";" || INTERPRETERS.contains(&previous) || !command.listed.contains(word)
            {
                found.push(word.clone());
            }
            previous = word;
        }
    }
    found.extend(
        outline
            .inputs
            .into_iter()
            .filter(|input| !input.contains('\0')),
    );
    let root = folder.to_string_lossy();
    let phrases = found
        .iter()
        .filter(|word| depth < MAX_NESTING && word.replace(&*root, "").contains(' '));
    let inner: Vec<String> = phrases
        .flat_map(|phrase| words(guard, phrase, folder, depth + 1))
        .collect();
    found.extend(inner);
    // What a wrapper starts by its path is run, whatever it is called.
    for command in outline.commands.iter().filter(|command| command.is_nested) {
        if let Some(program) = command.likely_words.first()
            && Path::new(program).extension().is_none()
            && !is_program(&folder.join(program))
        {
            found.extend([";".to_owned(), program.clone()]);
        }
    }
    found
}

/// A script that does not exist yet counts too, so that its arrival is a change. Saved trust depends on their order.
pub fn scripts(
    command: &str,
    folder: &Path,
    variables: &[(&str, &Path)],
    project: &Project,
) -> Vec<PathBuf> {
    let set = |(name, path): &(&str, &Path)| ((*name).to_owned(), path.display().to_string());
    let facts = SystemFacts::offline(variables.iter().map(set).collect());
    let words = &words(
        &Guard::new(project.clone(), Arc::new(facts)),
        command,
        folder,
        0,
    );
    let mut scripts = Vec::new();
    let mut bases = vec![folder.to_owned()];
    let mut previous = ";";
    for word in words {
        let written = word.rsplit('=').next().unwrap_or(word);
        let runner = RUNNERS
            .iter()
            .find(|(program, _)| program == word)
            .map(|(_, file)| *file);
        for base in bases.clone() {
            let path = normalize(&project.places.resolve(runner.unwrap_or(written), &base));
            let is_run = runner.is_some()
                || INTERPRETERS.contains(&previous) && !word.starts_with('-')
                || previous == ";" && written.contains('/') && !written.contains("://");
            let is_code = path
                .extension()
                .is_some_and(|kind| EXTENSIONS.iter().any(|known| kind == *known));
            if previous == "cd" {
                bases.push(path);
                break;
            } else if word != ";" && (is_run || is_code || is_program(&path)) && !path.is_dir() {
                scripts.push(path);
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

//! Compiles `rules/`, `programs/` and `vocabulary/` into static tables, so that a process loads
//! nothing to judge a call. A name in the data becomes a Rust name, so a misspelt one does not compile.

mod programs;
mod rules;
mod vocabulary;

use std::{env, error::Error, fs, path::Path};

use serde::de::DeserializeOwned;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let out = env::var("OUT_DIR")?;
    for (name, code) in [
        ("rules.rs", rules::code()?),
        ("programs.rs", programs::code()?),
        ("vocabulary.rs", vocabulary::code()?),
    ] {
        fs::write(Path::new(&out).join(name), code)?;
    }
    Ok(())
}

fn read<T: DeserializeOwned>(folder: &str) -> Result<Vec<T>> {
    println!("cargo::rerun-if-changed={folder}");
    let mut files = fs::read_dir(folder)?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    files.retain(|file| {
        file.extension()
            .is_some_and(|extension| extension == "toml")
    });
    files.sort();
    let parse = |file: &Path| {
        toml::from_str(&fs::read_to_string(file)?)
            .map_err(|error| format!("{}: {error}", file.display()).into())
    };
    files.iter().map(|file| parse(file)).collect()
}

fn squeezed(text: &str) -> String {
    text.split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .replace("| ", "|")
}

/// The variant that the data calls `delete-tree`.
fn variant(name: &str) -> String {
    let capitalized = |word: &str| {
        let (first, rest) = word.split_at(word.len().min(1));
        first.to_uppercase() + rest
    };
    name.split('-').map(capitalized).collect()
}

/// One row for each program, sorted by program and otherwise in the order of the file.
fn table(lines: impl IntoIterator<Item = (impl AsRef<str>, String)>) -> String {
    let mut rows = Vec::new();
    for (line, value) in lines {
        let line = squeezed(line.as_ref());
        let (programs, pattern) = line.split_once(' ').unwrap_or((&line, ""));
        rows.extend(
            programs
                .split('|')
                .map(|program| (program.to_lowercase(), pattern.to_owned(), value.clone())),
        );
    }
    rows.sort_by(|one, other| one.0.cmp(&other.0));
    let (mut text, mut code) = (String::new(), String::new());
    for (program, pattern, value) in rows {
        let offsets = ["", &program, &pattern].map(|part| {
            text.push_str(part);
            text.len()
        });
        code += &format!("({offsets:?}, {value}),");
    }
    format!("Table({text:?}, &[{code}])")
}

//! Compiles `rules/` and `programs/` into static tables, so that a process loads nothing to judge a call.

use std::{collections::BTreeMap, env, error::Error, fmt::Write, fs, path::Path};

use serde::{Deserialize, de::DeserializeOwned};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Topic {
    title: String,
    rule: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    id: String,
    category: String,
    decision: String,
    message: String,
    #[serde(default)]
    commands: Vec<String>,
    #[serde(default)]
    paths: String,
    #[serde(default)]
    except: String,
    #[serde(rename = "match")]
    matching: Vec<String>,
    quiet: Vec<String>,
}

/// Table name, then lines of `program|program pattern => value`.
type Tables = BTreeMap<String, Vec<String>>;

fn main() -> Result<()> {
    let mut code = String::new();
    let mut names = Vec::new();
    let mut commands = Vec::new();
    let topics = read::<Topic>("rules")?;
    for topic in &topics {
        for rule in &topic.rule {
            let name = rule.id.to_uppercase().replace(['.', '-'], "_");
            writeln!(
                code,
                "pub(crate) static {name}: Rule = {};",
                literal(rule, &topic.title)
            )?;
            commands.extend(
                rule.commands
                    .iter()
                    .map(|pattern| (pattern.as_str(), format!("&{name}"))),
            );
            names.push((format!("&{name}"), !rule.paths.is_empty()));
        }
    }
    let list = |all: bool| {
        names
            .iter()
            .filter(|(_, paths)| all || *paths)
            .map(|(name, _)| &**name)
            .collect::<Vec<_>>()
    };
    writeln!(
        code,
        "pub static ALL: &[&Rule] = &[{}];",
        list(true).join(", ")
    )?;
    writeln!(
        code,
        "pub(crate) static WITH_PATHS: &[&Rule] = &[{}];",
        list(false).join(", ")
    )?;
    writeln!(
        code,
        "pub(crate) static COMMANDS: Table<&Rule> = {};",
        table(commands)
    )?;

    for (name, lines) in read::<Tables>("programs")?.iter().flatten() {
        let rows = lines
            .iter()
            .map(|line| line.split_once(" => ").unwrap_or((line, "")));
        let rows = rows.map(|(pattern, value)| (pattern, format!("{:?}", squeezed(value))));
        writeln!(
            code,
            "pub(crate) static {}: Table<&str> = {};",
            name.to_uppercase(),
            table(rows)
        )?;
    }
    Ok(fs::write(
        Path::new(&env::var("OUT_DIR")?).join("rules.rs"),
        code,
    )?)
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

fn literal(rule: &Rule, topic: &str) -> String {
    let variant = |name: &str| match name {
        "self" => "SelfProtection".to_owned(),
        _ => name
            .chars()
            .take(1)
            .flat_map(char::to_uppercase)
            .chain(name.chars().skip(1))
            .collect(),
    };
    let Rule {
        id,
        message,
        matching,
        quiet,
        ..
    } = rule;
    format!(
        "Rule {{ id: {id:?}, topic: {topic:?}, category: Category::{}, decision: Decision::{}, message: {message:?}, \
         paths: &[{}], except: &[{}], matching: &{matching:?}, quiet: &{quiet:?} }}",
        variant(&rule.category),
        variant(&rule.decision),
        path_patterns(&rule.paths),
        path_patterns(&rule.except),
    )
}

fn path_patterns(text: &str) -> String {
    let pattern = |pattern: String| {
        let parts: Vec<&str> = pattern
            .trim_start_matches('/')
            .trim_end_matches("/**")
            .split('/')
            .collect();
        let (anchored, below) = (pattern.starts_with('/'), pattern.ends_with("/**"));
        format!("PathPattern {{ anchored: {anchored}, below: {below}, parts: &{parts:?} }},")
    };
    text.to_lowercase()
        .split_whitespace()
        .flat_map(without_braces)
        .map(pattern)
        .collect()
}

fn without_braces(text: &str) -> Vec<String> {
    let split = text
        .split_once('{')
        .and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
    let Some((before, (choices, after))) = split else {
        return vec![text.to_owned()];
    };
    choices
        .split(',')
        .flat_map(|choice| without_braces(&format!("{before}{choice}{after}")))
        .collect()
}

/// One row for each program, sorted by program and otherwise in the order of the file.
fn table<'a>(lines: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let mut rows = Vec::new();
    for (line, value) in lines {
        let line = squeezed(line);
        let (programs, pattern) = line.split_once(' ').unwrap_or((&line, ""));
        rows.extend(
            programs
                .split('|')
                .map(|program| (program.to_lowercase(), format!("{pattern:?}, {value}"))),
        );
    }
    rows.sort_by(|one, other| one.0.cmp(&other.0));
    format!(
        "Table(&[{}])",
        rows.iter()
            .map(|(program, rest)| format!("({program:?}, {rest}),"))
            .collect::<String>()
    )
}

fn squeezed(text: &str) -> String {
    text.split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .replace("| ", "|")
}

//! The rules, and the commands and paths that they name.

use std::fmt::Write;

use serde::Deserialize;

use crate::{Result, read, table, variant};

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

pub fn code() -> Result<String> {
    let mut code = String::new();
    let (mut all, mut with_paths, mut commands) = (String::new(), String::new(), Vec::new());
    let topics = read::<Topic>("rules")?;
    let mut count = 0;
    for topic in &topics {
        for rule in &topic.rule {
            let name = rule.id.to_uppercase().replace(['.', '-'], "_");
            let literal = literal(rule, &topic.title);
            writeln!(code, "pub(crate) static {name}: Rule = {literal};")?;
            for pattern in &rule.commands {
                commands.push((pattern.as_str(), count.to_string()));
            }
            write!(all, "&{name},")?;
            count += 1;
            if !rule.paths.is_empty() {
                write!(with_paths, "&{name},")?;
            }
        }
    }
    let commands = table(commands);
    writeln!(code, "pub static ALL: &[&Rule] = &[{all}];")?;
    writeln!(code, "static WITH_PATHS: &[&Rule] = &[{with_paths}];")?;
    writeln!(
        code,
        "pub(crate) static COMMANDS: Table<usize> = {commands};"
    )?;
    Ok(code)
}

fn literal(rule: &Rule, topic: &str) -> String {
    let Rule {
        id,
        message,
        matching,
        quiet,
        ..
    } = rule;
    let category = match rule.category.as_str() {
        "self" => "self-protection",
        other => other,
    };
    format!(
        "Rule {{ id: {id:?}, topic: {topic:?}, category: Category::{}, decision: Decision::{}, message: {message:?}, \
         paths: &[{}], except: &[{}], matching: &{matching:?}, quiet: &{quiet:?} }}",
        variant(category),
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
        format!(
            "PathPattern {{ anchored: {anchored}, below: {below}, parts: &{parts:?}, ends: Ends::of(&{parts:?}) }},"
        )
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

//! `policy.toml`: its keys, and what makes a value sound.

use std::path::{Path, PathBuf};

use countersign_paths::{Places, Project, canonical};
use countersign_protocol::{Category, Decision};
use globset::{Glob, GlobBuilder, GlobSet};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use toml::{
    Spanned,
    de::{DeTable, DeValue, Deserializer},
};

use super::{Policy, PolicyError, Rule, Source, useless};
use crate::catalog::caller;

type Word = Spanned<String>;

/// Countersign's policy. Every key is optional.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "policy.toml")]
struct File {
    /// The `claude` to run: an absolute path, or one that starts with `~/`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    claude: Option<Word>,
    /// The command that opens a file, word by word. `{path}`, `{line}` and `{column}` are filled in.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    editor: Vec<Word>,
    /// Folders that count as part of every project: absolute, or starting with `~/`.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    extra_roots: Vec<Word>,
    /// Globs of further files to treat as credentials.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    sensitive: Vec<Word>,
    /// Categories whose refusals become questions.
    #[serde(default)]
    #[schemars(schema_with = "relaxable")]
    relax: Vec<Word>,
    /// Whether shell commands run in the sandbox, where this machine can confine them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "bool")]
    sandbox: Option<bool>,
    /// Further files and folders that a confined command may read: absolute, or starting with `~/`.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    sandbox_read: Vec<Word>,
    /// Environment variables that the filter leaves for `claude`.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    keep_env: Vec<Word>,
    /// Rules for calls that need no card, such as `Bash(cargo test *)`. None covers a finding.
    #[serde(default)]
    #[schemars(schema_with = "rules")]
    allow: Vec<Word>,
    /// Rules for calls that always get a card.
    #[serde(default)]
    #[schemars(schema_with = "rules")]
    ask: Vec<Word>,
    /// Rules for calls that are always refused.
    #[serde(default)]
    #[schemars(schema_with = "rules")]
    deny: Vec<Word>,
}

pub(super) fn schema() -> serde_json::Value {
    schemars::schema_for!(File).to_value()
}

fn relaxable(generator: &mut SchemaGenerator) -> Schema {
    let categories = Category::json_schema(generator);
    let names = categories
        .get("enum")
        .and_then(|names| names.as_array())
        .into_iter()
        .flatten();
    let names: Vec<_> = names
        .filter(|name| name.as_str().is_some_and(|name| category(name).is_ok()))
        .collect();
    json_schema!({ "type": "array", "items": { "enum": names } })
}

fn rules(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "type": "array", "items": { "type": "string", "pattern": r"^[^\s()]+(\([\s\S]+\))?$" } })
}

/// Adds to `policy` all that can be read, and returns the first fault: one slip must not switch the
/// user's other `deny` rules off.
pub(super) fn read(
    text: &str,
    places: &Places,
    project: Option<&Project>,
    policy: &mut Policy,
) -> Result<(), PolicyError> {
    let (table, errors) = DeTable::parse_recoverable(text);
    let mut faults = Faults::default();
    errors.iter().for_each(|error| faults.add(error));
    let file = File::deserialize(Deserializer::from(table.clone())).unwrap_or_else(|error| {
        // After a syntax error, the shape that was recovered is not the user's mistake.
        if errors.is_empty() {
            faults.add(&error);
        }
        salvage(table.get_ref())
    });

    policy.claude = faults
        .sound(file.claude.as_slice(), |word| absolute(word, places))
        .pop();
    policy.editor = file
        .editor
        .iter()
        .map(|word| word.get_ref().clone())
        .collect();
    if let Some(program) = file
        .editor
        .first()
        .filter(|word| word.get_ref().trim().is_empty())
    {
        faults.0.push((
            program.span().start,
            "the first word of `editor` must name a program".into(),
        ));
    }
    policy.extra_roots = faults.sound(&file.extra_roots, |word| extra_root(word, places));
    let globs = faults.sound(&file.sensitive, |word| sensitive(word, places));
    match GlobSet::new(globs.iter().flatten()) {
        Ok(set) => policy.sensitive = set,
        Err(error) => faults.0.push((
            file.sensitive.first().map_or(0, |word| word.span().start),
            error.to_string(),
        )),
    }
    policy.relax = faults.sound(&file.relax, category);
    policy.sandbox = file.sandbox;
    policy.sandbox_read = faults.sound(&file.sandbox_read, |word| extra_root(word, places));
    policy.keep_env = faults.sound(&file.keep_env, variable);

    for (decision, words) in [
        (Decision::Deny, &file.deny),
        (Decision::Ask, &file.ask),
        (Decision::Allow, &file.allow),
    ] {
        for word in words {
            let parse = |text: &str| rule(text, decision);
            let Some(rule) = faults.sound(std::slice::from_ref(word), parse).pop() else {
                continue;
            };
            let widening = useless::widening(&rule, word.get_ref());
            let is_ignored = widening.is_some();
            if let Some(advice) = widening.or_else(|| useless::advice(&rule, places, project)) {
                let fault = PolicyError::new(&places.policy_file(), advice);
                policy.warn(fault.at(text.as_bytes(), word.span().start));
            }
            policy.rules.all.extend((!is_ignored).then_some(rule));
        }
    }

    match faults.0.into_iter().min_by_key(|(offset, _)| *offset) {
        None => Ok(()),
        Some((offset, message)) => {
            let offset = offset.min(text.trim_end().len());
            Err(PolicyError::new(&places.policy_file(), message).at(text.as_bytes(), offset))
        }
    }
}

/// Each fault with its offset in the text.
#[derive(Default)]
struct Faults(Vec<(usize, String)>);

impl Faults {
    fn add(&mut self, error: &toml::de::Error) {
        let message = error
            .message()
            .replace("unknown field", "unknown key")
            .replace("a sequence", "a list in [ ]");
        self.0
            .push((error.span().map_or(0, |span| span.start), message));
    }

    /// The values that pass `check`. The others are noted.
    fn sound<T>(&mut self, words: &[Word], check: impl Fn(&str) -> Result<T, String>) -> Vec<T> {
        let mut note = |word: &Word, message| self.0.push((word.span().start, message));
        words
            .iter()
            .filter_map(|word| {
                check(word.get_ref())
                    .map_err(|message| note(word, message))
                    .ok()
            })
            .collect()
    }
}

/// What a file of the wrong shape still says, without the keys that widen what is allowed.
fn salvage(table: &DeTable<'_>) -> File {
    let word = |value: &Spanned<DeValue<'_>>| {
        Some(Spanned::new(
            value.span(),
            value.get_ref().as_str()?.to_owned(),
        ))
    };
    let words = |key: &str| match table.get(key) {
        None => Vec::new(),
        Some(value) => match value.get_ref().as_array() {
            Some(items) => items.iter().filter_map(word).collect(),
            None => word(value).into_iter().collect(),
        },
    };
    File {
        claude: table.get("claude").and_then(word),
        sensitive: words("sensitive"),
        sandbox: table.get("sandbox").and_then(|it| it.get_ref().as_bool()),
        keep_env: words("keep_env"),
        ask: words("ask"),
        deny: words("deny"),
        ..File::default()
    }
}

/// A relative path would name something different, and of the project's choosing, in each project.
fn absolute(word: &str, places: &Places) -> Result<PathBuf, String> {
    let path = places.resolve(word, Path::new(""));
    if path.is_absolute() {
        Ok(path)
    } else {
        Err(format!(
            "`{word}` must be an absolute path, or start with `~/`"
        ))
    }
}

fn extra_root(word: &str, places: &Places) -> Result<PathBuf, String> {
    root_beside_home(&absolute(word, places)?, word, places)
}

/// The canonical folder, unless it would make all of the home a part of the project.
pub(super) fn root_beside_home(
    path: &Path,
    word: &str,
    places: &Places,
) -> Result<PathBuf, String> {
    let root = canonical(path).map_err(|error| error.to_string())?;
    if places.home.starts_with(&root) {
        return Err(format!(
            "`{word}` holds your whole home directory; name a folder inside it"
        ));
    }
    Ok(root)
}

/// A pattern that is not absolute matches at any depth. A folder's pattern covers what it holds.
fn sensitive(word: &str, places: &Places) -> Result<[Glob; 2], String> {
    let pattern = word.trim_end_matches('/');
    let pattern = pattern.strip_prefix("./").unwrap_or(pattern);
    let anchored = match pattern.strip_prefix("~/") {
        _ if pattern.is_empty() => return Err(format!("`{word}` is not a pattern of files")),
        Some(rest) => {
            let home = places
                .home
                .to_string_lossy()
                .replace(std::path::MAIN_SEPARATOR, "/");
            format!("{}/{rest}", globset::escape(&home))
        }
        None if Path::new(pattern).has_root() || pattern.starts_with("**/") => pattern.to_owned(),
        None => format!("**/{pattern}"),
    };
    let compile = |pattern: &str| {
        let glob = GlobBuilder::new(pattern)
            .literal_separator(true)
            .case_insensitive(true)
            .build();
        glob.map_err(|error| format!("`{word}` is not a glob: {}", error.kind()))
    };
    Ok([compile(&anchored)?, compile(&format!("{anchored}/**"))?])
}

pub(super) fn category(word: &str) -> Result<Category, String> {
    match word.parse::<Category>() {
        Ok(Category::SelfProtection) => {
            Err("`self` cannot be relaxed: it protects this file".into())
        }
        Ok(category) => Ok(category),
        Err(error) => Err(error
            .to_string()
            .replace("variant", "category")
            .replace(" `self`,", "")),
    }
}

pub(super) fn variable(word: &str) -> Result<String, String> {
    if word.is_empty()
        || word
            .contains(|letter: char| letter == '=' || letter.is_whitespace() || letter.is_control())
    {
        // What follows an `=` may be a secret, and this message is shown and logged.
        return Err(
            "`keep_env` takes names of environment variables, without values or spaces".into(),
        );
    }
    Ok(word.to_owned())
}

/// A rule whose tool cannot exist would never match, and the user would believe that it does.
fn rule(word: &str, decision: Decision) -> Result<Rule, String> {
    let rule = Rule::parse(word, decision, Source::Own).map_err(|error| error.to_string())?;
    let tool = rule.tool.as_str();
    match caller::spelled_properly(tool) {
        Some(proper) if proper != tool => Err(format!("`{word}` names no tool: write `{proper}`")),
        _ if tool.starts_with(|first: char| first.is_ascii_uppercase() || first == '*') => Ok(rule),
        _ if tool.starts_with("mcp__") => Ok(rule),
        _ => Err(format!(
            "`{word}` names no tool: for a command, write `Bash({tool} *)`"
        )),
    }
}

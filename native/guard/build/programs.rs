//! One entry for each program. `programs/README.md` explains the keys.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{Result, read, squeezed, table, variant};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ProgramEntry {
    also: String,
    reader: Option<String>,
    options: Rows,
    operands: Rows,
    wraps: Rows,
    transfers: Rows,
    setup: Rows,
    looks: Rows,
    does: Rows,
    proved: Rows,
    inert: bool,
    tells_version: bool,
    runs_packages: bool,
    reads: Vec<String>,
    edits: Vec<String>,
    asks: Vec<String>,
    risky: Vec<String>,
    any_word: bool,
    prints: bool,
    offer: Rows,
    needs_outside: Rows,
}

#[derive(Default, Deserialize)]
#[serde(untagged)]
enum Rows {
    #[default]
    None,
    One(String),
    Several(Vec<String>),
}

impl Rows {
    fn all(&self) -> Vec<String> {
        match self {
            Self::None => Vec::new(),
            Self::One(row) => vec![squeezed(row)],
            Self::Several(rows) => rows.iter().map(|row| squeezed(row)).collect(),
        }
    }

    /// Rows of `pattern => value`, or of a value alone.
    fn forms(&self) -> impl Iterator<Item = (String, String)> {
        self.all().into_iter().map(|row| {
            let (pattern, value) = row.split_once(" => ").unwrap_or(("", &row));
            (pattern.to_owned(), value.to_owned())
        })
    }
}

/// A text, and the variant of `Part` that says what it is.
type Part = (String, String);

pub fn code() -> Result<String> {
    let (mut all_parts, mut by_name) = (Vec::new(), BTreeMap::new());
    let files = read::<BTreeMap<String, ProgramEntry>>("programs")?;
    for (index, (first, entry)) in files.iter().flatten().enumerate() {
        for name in [first.as_str()]
            .into_iter()
            .chain(entry.also.split_whitespace())
        {
            let row = (format!("{name} {first}"), index.to_string());
            if by_name.insert(name, row).is_some() {
                return Err(format!("programs/ has two entries for `{name}`").into());
            }
        }
        let parts = check(entry).and_then(|()| parts(entry));
        for (text, part) in parts.map_err(|fault| format!("programs/, `{first}`: {fault}"))? {
            all_parts.push((format!("{first} {text}"), format!("Part::{part}")));
        }
    }
    let count = files.iter().flatten().count();
    Ok(format!(
        "const COUNT: usize = {count};\nstatic PARTS: Table<Part> = {};\nstatic BY_NAME: Table<usize> = {};\n",
        table(all_parts),
        table(by_name.into_values()),
    ))
}

fn parts(entry: &ProgramEntry) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    let mut add = |text: &str, part: &str| parts.push((text.to_owned(), part.to_owned()));
    if let Some(name) = &entry.reader {
        add("", &format!("Reader(Special::{})", variant(name)));
    }
    // `-n -o:write`
    for (verbs, options) in entry.options.forms() {
        add(&verbs, "Options");
        for option in options.split(' ') {
            let (name, role) = option.split_once(':').unwrap_or((option, "text"));
            if !name.starts_with('-') {
                return Err(format!("`{name}` is not an option").into());
            }
            add(name, &format!("Option(Role::{})", variant(role)));
        }
    }
    // `text read*`
    for (pattern, roles) in entry.operands.forms() {
        if roles.matches('*').count() > 1 {
            return Err(format!("`{roles}` has more than one role with a star").into());
        }
        let starred = roles.split(' ').position(|role| role.ends_with('*'));
        add(&pattern, &format!("Operands({starred:?})"));
        for role in roles.split(' ') {
            let role = variant(role.trim_end_matches('*'));
            add("", &format!("Operand(Role::{role})"));
        }
    }
    for (rows, kind) in [(&entry.wraps, "Wrap"), (&entry.transfers, "Transfer")] {
        for (pattern, name) in rows.forms() {
            add(&pattern, &format!("{kind}({kind}::{})", variant(&name)));
        }
    }
    for (rows, part) in [
        (&entry.setup, "Setup"),
        (&entry.looks, "Looks"),
        (&entry.proved, "Proved"),
        (&entry.does, "Does"),
        (&entry.offer, "Offer"),
        (&entry.needs_outside, "NeedsOutside"),
    ] {
        rows.all().iter().for_each(|row| add(row, part));
    }
    for (holds, part) in [
        (entry.tells_version, "TellsVersion"),
        (entry.any_word, "AnyWord"),
        (entry.runs_packages, "RunsPackages"),
        (entry.prints, "Prints"),
    ] {
        if holds {
            add("", part);
        }
    }
    Ok(parts)
}

fn check(entry: &ProgramEntry) -> Result<()> {
    let forms = entry.proved.all();
    let lists_options = |form: &str| {
        form.rsplit(' ')
            .next()
            .is_some_and(|it| it.starts_with("+-"))
    };
    if let Some(form) = forms.iter().find(|it| !entry.inert && !lists_options(it)) {
        let fault = "must end in its options, as `+-a|-b`, unless the program is `inert`";
        return Err(format!("`{form}` {fault}").into());
    }
    let has_passing = !entry.reads.is_empty() || !entry.edits.is_empty();
    if !forms.is_empty() && !has_passing {
        return Err("a `proved` form needs an example in `reads` or `edits`".into());
    }
    if !has_passing && entry.asks.is_empty() && entry.risky.is_empty() {
        return Err("it needs an example".into());
    }
    Ok(())
}

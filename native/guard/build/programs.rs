//! One entry for each program. `programs/README.md` explains the keys.

use std::{collections::BTreeMap, fmt::Write};

use serde::Deserialize;

use crate::{Result, read, squeezed, variant};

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

    fn patterns(&self) -> String {
        format!("&{:?}", self.all())
    }

    /// Rows of `pattern => value`, or of a value alone.
    fn forms(&self, value: impl Fn(&str) -> Result<String>) -> Result<String> {
        let mut code = String::from("&[");
        for row in self.all() {
            let (pattern, text) = row.split_once(" => ").unwrap_or(("", &row));
            write!(code, "({pattern:?}, {}),", value(text)?)?;
        }
        Ok(code + "]")
    }
}

pub fn code() -> Result<String> {
    let (mut entries, mut by_name) = (Vec::new(), BTreeMap::new());
    let files = read::<BTreeMap<String, ProgramEntry>>("programs")?;
    for (first, entry) in files.iter().flatten() {
        for name in [first.as_str()]
            .into_iter()
            .chain(entry.also.split_whitespace())
        {
            if by_name.insert(name, entries.len()).is_some() {
                return Err(format!("programs/ has two entries for `{name}`").into());
            }
        }
        let code = check(entry).and_then(|()| literal(entry));
        entries.push(code.map_err(|fault| format!("programs/, `{first}`: {fault}"))?);
    }
    Ok(format!(
        "static UNLISTED: Program = {};\nstatic PROGRAMS: &[Program] = &[{}];\nstatic BY_NAME: Table<usize> = {};\n",
        literal(&ProgramEntry::default())?,
        entries.join(",\n"),
        crate::table(by_name.into_iter().map(|(name, at)| (name, at.to_string()))),
    ))
}

fn literal(entry: &ProgramEntry) -> Result<String> {
    let named = |kind: &'static str| move |name: &str| Ok(format!("{kind}::{}", variant(name)));
    let reader = match &entry.reader {
        Some(name) => format!("Some(Special::{})", variant(name)),
        None => "None".to_owned(),
    };
    let fields = [
        ("reader", reader),
        ("options", entry.options.forms(options)?),
        ("operands", entry.operands.forms(operands)?),
        ("wraps", entry.wraps.forms(named("Wrap"))?),
        ("transfers", entry.transfers.forms(named("Transfer"))?),
        ("setup", entry.setup.patterns()),
        ("looks", entry.looks.patterns()),
        ("proved", entry.proved.patterns()),
        ("tells_version", entry.tells_version.to_string()),
        ("does", entry.does.forms(|text| Ok(format!("{text:?}")))?),
        ("any_word", entry.any_word.to_string()),
        ("runs_packages", entry.runs_packages.to_string()),
        ("prints", entry.prints.to_string()),
        ("offer", entry.offer.patterns()),
        ("needs_outside", entry.needs_outside.patterns()),
    ];
    let fields = fields.map(|(name, value)| format!("{name}: {value}"));
    Ok(format!("Program {{ {} }}", fields.join(", ")))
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

/// `-n -o:write`
fn options(text: &str) -> Result<String> {
    let mut code = String::from("&[");
    for option in text.split(' ') {
        let (name, role) = option.split_once(':').unwrap_or((option, "text"));
        if !name.starts_with('-') {
            return Err(format!("`{name}` is not an option").into());
        }
        write!(code, "({name:?}, Role::{}),", variant(role))?;
    }
    Ok(code + "]")
}

/// `text read*`
fn operands(text: &str) -> Result<String> {
    if text.matches('*').count() > 1 {
        return Err(format!("`{text}` has more than one role with a star").into());
    }
    let starred = text.split(' ').position(|role| role.ends_with('*'));
    let role = |role: &str| format!("Role::{},", variant(role.trim_end_matches('*')));
    let roles: String = text.split(' ').map(role).collect();
    Ok(format!(
        "Operands {{ roles: &[{roles}], starred: {starred:?} }}"
    ))
}

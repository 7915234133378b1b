//! Files of settings, as keys with values and the places of those values.

mod lines;
pub(crate) mod pairs;
mod trees;

use std::{ops::Range, panic::catch_unwind, path::Path};

pub(crate) use lines::entry_of_line;

use crate::among;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    /// Also the variables that a shell script sets.
    Dotenv,
    Properties,
    /// Also what is close to it: git's configuration, `.npmrc`, HCL.
    Ini,
    Json,
    Yaml,
    Toml,
    Xml,
    Netrc,
    Pgpass,
}

/// One value of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct KeyValue {
    /// In full, with dots. It starts with `#` in a line that is commented out.
    pub key: String,
    /// As a program gets it.
    pub value: String,
    /// As it is written, without its quotes.
    pub span: Range<usize>,
}

pub(crate) struct Parsed {
    pub entries: Vec<KeyValue>,
    /// If not, the entries are those of the lines that look like one.
    pub is_sound: bool,
}

/// Whether the name of a file is that of settings that can be read.
pub fn is_settings(path: &Path) -> bool {
    Format::by_name(path).is_some()
}

impl Format {
    pub fn by_name(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let name = name.trim_end_matches('~');
        let (stem, extension) = name.rsplit_once('.').unwrap_or(("", name));
        let is = |extensions| among(extensions, extension) && name.contains('.');
        let is_code = is("js mjs cjs ts mts py rb go rs php java kt md");
        Some(match () {
            () if among("package-lock.json npm-shrinkwrap.json pnpm-lock.yaml", name) => {
                return None;
            }
            () if is("json jsonc json5 tfstate") => Self::Json,
            () if is("yaml yml kubeconfig condarc gemrc") || name == "kubeconfig" => Self::Yaml,
            () if is("toml") => Self::Toml,
            () if is("xml config plist pubxml") && !stem.is_empty() => Self::Xml,
            () if is("properties") => Self::Properties,
            () if is(
                "ini cfg cnf conf tfvars xcconfig npmrc yarnrc pypirc gitconfig s3cfg boto terraformrc sentryclirc",
            ) =>
            {
                Self::Ini
            }
            () if is(
                "env envrc flaskenv renviron vars zshrc zshenv zprofile bashrc bash_profile profile",
            ) =>
            {
                Self::Dotenv
            }
            () if [".env.", ".env-", ".env_", ".envrc.", ".dev.vars."]
                .iter()
                .any(|it| name.starts_with(it))
                && !is_code =>
            {
                Self::Dotenv
            }
            () if among(".netrc _netrc .authinfo", name) => Self::Netrc,
            () if name == ".pgpass" => Self::Pgpass,
            () if is("local bak backup old orig") && !stem.is_empty() => {
                return Self::by_name(stem.as_ref());
            }
            () => return None,
        })
    }

    /// For a file that is known to hold settings or credentials, whatever its name.
    pub fn of(path: &Path, text: &str) -> Option<Self> {
        if path.ends_with("pgpass.conf") {
            return Some(Self::Pgpass);
        }
        Self::by_name(path).or_else(|| {
            let mut lines = text.lines().map(str::trim);
            let first = lines.find(|line| !line.is_empty() && !line.starts_with(['#', ';']))?;
            let key_end = first.trim_end_matches('=').find(['=', ':']);
            match (
                first.as_bytes().first()?,
                key_end.and_then(|at| first.get(at..)),
            ) {
                (b'{', _) => Some(Self::Json),
                (b'<', _) => Some(Self::Xml),
                (b'[', _) => Some(Self::Ini),
                _ if first == "---" => Some(Self::Yaml),
                (_, Some(rest)) if rest == ":" || rest.starts_with(": ") => Some(Self::Yaml),
                (_, Some(rest)) if rest.starts_with('=') => Some(Self::Dotenv),
                _ => None,
            }
        })
    }

    /// The entries are in the order of the text, and do not overlap.
    pub fn parse(self, text: &str) -> Parsed {
        let tree = |parse: fn(&str) -> Option<Vec<KeyValue>>| match catch_unwind(|| parse(text)) {
            Ok(Some(entries)) => Parsed {
                entries: [labelled(entries), lines::commented_out(text)].concat(),
                is_sound: true,
            },
            _ => Parsed {
                is_sound: false,
                ..lines::parse(text, self)
            },
        };
        let mut parsed = match self {
            Self::Dotenv | Self::Properties | Self::Ini => lines::parse(text, self),
            Self::Netrc => lines::netrc(text),
            Self::Pgpass => lines::pgpass(text),
            Self::Json => tree(trees::json),
            Self::Yaml => tree(trees::yaml),
            Self::Toml => tree(trees::toml),
            Self::Xml => tree(trees::xml),
        };
        parsed.entries.sort_by_key(|entry| entry.span.start);
        let mut done = 0;
        parsed.entries.retain(|entry| {
            let is_apart = entry.span.start >= done;
            done = done.max(entry.span.end);
            is_apart
        });
        parsed
    }
}

/// Gives a value the key that its neighbour spells: `{name: DB_PASSWORD, value: …}`,
/// `<entry key="token">…</entry>`, `["--api-key", "…"]`.
fn labelled(mut entries: Vec<KeyValue>) -> Vec<KeyValue> {
    entries.sort_by_key(|entry| entry.span.start);
    let split = |key: &str| {
        let (parent, last) = key.rsplit_once('.').unwrap_or(("", key));
        (parent.to_owned(), last.to_ascii_lowercase())
    };
    let is_index = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let mut label: Option<(String, String)> = None;
    for entry in &mut entries {
        let (parent, last) = split(&entry.key);
        let is_option =
            is_index(&last) && entry.value.starts_with("--") && !entry.value.contains('=');
        if is_option || among("name key", &last) && !entry.value.contains(char::is_whitespace) {
            label = Some((parent, entry.value.clone()));
            continue;
        }
        let is_value = among("value default string", &last) || is_index(&last);
        let fits =
            |(owner, _): &mut (String, String)| *owner == entry.key || *owner == parent && is_value;
        if let Some((owner, name)) = label.take_if(fits) {
            let list = match owner.rsplit_once('.') {
                Some((list, index)) if is_index(index) => list,
                _ => &owner,
            };
            entry.key = format!("{list}.{name}");
        }
    }
    entries
}

//! The secrets of one file or variable.

use std::{borrow::Cow, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::percent_decode_str;

use crate::{
    among,
    name::{Naming, is_of_theme_or_chart, words},
    scan::Scanner,
    settings::{Format, KeyValue, pairs},
    value::{self, Privacy},
};

/// A value this short is not hidden even after its key.
const SHORTEST_AFTER_KEY: usize = 4;

/// A secret. It has no `Debug`, so that no message can hold it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Found {
    pub key: String,
    /// One line.
    pub value: String,
    /// What must stand before a value that is too short to be known by itself.
    pub(crate) lead: String,
}

impl Found {
    fn new(key: &str, value: &str) -> Self {
        Self {
            key: key.to_owned(),
            value: value.to_owned(),
            lead: String::new(),
        }
    }
}

/// What the name of a file that is no credential says of it. `path` is relative to the project.
pub(crate) fn privacy_by_name(path: &Path, is_ignored: bool) -> Privacy {
    let name = words(&path.file_name().unwrap_or_default().to_string_lossy());
    let named = |list| name.iter().any(|word| among(list, word));
    // `translation-service` is no folder of translations.
    let folders = path.parent().unwrap_or(path).iter();
    let mut folders = folders.filter_map(|folder| words(&folder.to_string_lossy()).pop());
    let translations = "LOCALE LOCALES I18N L10N LANG LANGS LANGUAGES TRANSLATION TRANSLATIONS";
    let is_example =
        named("EXAMPLE EXAMPLES SAMPLE TEMPLATE SCHEMA OPENAPI SWAGGER") && !is_ignored;
    let is_translation =
        named("MESSAGES") || named(translations) || folders.any(|it| among(translations, &it));
    let is_own = named("LOCAL PRIVATE ENVRC");
    if is_example || is_translation && !is_own {
        Privacy::Published
    } else if (is_own || is_ignored) && !is_translation {
        Privacy::Private
    } else {
        Privacy::Shared
    }
}

/// Code that sets variables. It holds the user's own settings where git ignores it.
pub(crate) fn is_script(path: &Path) -> bool {
    has_extension(path, "sh bash zsh fish bat cmd ps1 mk") || is_settings_in_code(path)
}

/// As `wp-config.php` or `settings/local.py`. Other code is not searched, since a wrong mask breaks edits.
fn is_settings_in_code(path: &Path) -> bool {
    let names = "SETTINGS CONFIG CONFIGURATION SECRET SECRETS CREDENTIALS KEYS LOCAL ENV ENVIRONMENT ENVIRONMENTS";
    let code = "py js cjs mjs ts php rb exs h hpp go java kt kts gradle swift dart cs lua R";
    let is_named = |part: &Path| words(&stem(part)).iter().any(|word| among(names, word));
    has_extension(path, code) && path.ancestors().take(2).any(is_named)
}

fn has_extension(path: &Path, extensions: &str) -> bool {
    (path.extension().and_then(|it| it.to_str())).is_some_and(|it| among(extensions, it))
}

/// As `db_password.txt`, which Docker's secrets and Ansible's vault are given.
pub(crate) fn is_named_as_secret(path: &Path) -> bool {
    path.extension().is_none_or(|it| it == "txt") && Naming::of(&stem(path)) >= Naming::Secret
}

fn stem(path: &Path) -> Cow<'_, str> {
    path.file_stem().unwrap_or_default().to_string_lossy()
}

pub(crate) fn in_file(path: &Path, text: &str, privacy: Privacy, forms: &Scanner) -> Vec<Found> {
    let script = is_script(path).then_some(Format::Dotenv);
    let Some(format) = script.or_else(|| Format::of(path, text)) else {
        return in_plain_text(path, text, privacy, forms);
    };
    let is_code = is_settings_in_code(path);
    let entries = match is_code {
        true => pairs::quoted(text).collect(),
        false => format.parse(text).entries,
    };
    let is_kubernetes_secret =
        (entries.iter()).any(|it| it.key.ends_with("kind") && it.value == "Secret");
    let mut found = Vec::new();
    for entry in &entries {
        let is_data =
            is_kubernetes_secret && (entry.key.split('.')).any(|it| among("data stringData", it));
        let naming = Naming::of(&entry.key).max(if is_data { Naming::Hint } else { Naming::Plain });
        let is_name = privacy == Privacy::Shared
            && naming == Naming::Secret
            && matches!(format, Format::Json | Format::Yaml)
            && is_of_theme_or_chart(&entry.key);
        let privacy = if is_name || is_example(&entry.key) {
            Privacy::Published
        } else {
            privacy
        };
        found.extend(in_entry(text, entry, naming, privacy, forms));
    }
    // A line can also be a command, or hold several settings.
    if !is_code && matches!(format, Format::Dotenv | Format::Ini) {
        for pair in pairs::quoted_or_bare(text).filter(|it| value::is_long_enough(&it.value)) {
            let naming = Naming::of(&pair.key);
            if naming > Naming::Plain && !found.iter().any(|it| it.value.contains(&pair.value)) {
                let privacy = privacy.min(Privacy::Shared);
                found.extend(in_entry(text, &pair, naming, privacy, forms));
            }
        }
    }
    // A password that is also the name of the user, the database or the project would hide that name everywhere.
    let is_name = |value: &str| {
        let is_named = |entry: &&KeyValue| {
            let last = words(&entry.key).pop().unwrap_or_default();
            among("USER USERNAME NAME DB DATABASE HOST LOGIN ALIAS", &last)
        };
        !value::is_random(value, 12)
            && (path.iter().any(|folder| folder == value)
                || (entries.iter().filter(|entry| entry.value == value)).any(|it| is_named(&it)))
    };
    found.retain(|secret| !is_name(&secret.value));
    found
}

fn is_example(key: &str) -> bool {
    let parts = "example examples x-example x-examples";
    key.split('.').rev().enumerate().any(|(depth, part)| {
        among(parts, part)
            && (depth == 0 || key.contains("paths./") || key.starts_with("components."))
    })
}

/// A credential file with no keys: a token, a private key, a list of URLs.
fn in_plain_text(path: &Path, text: &str, privacy: Privacy, forms: &Scanner) -> Vec<Found> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut found = by_form(&name, text, forms);
    let holds_secret = privacy == Privacy::Credential || is_named_as_secret(path);
    if holds_secret && !text.contains("-----BEGIN") && is_list_of_words(text) {
        let is_alone = text.split_whitespace().nth(1).is_none();
        let naming = if is_alone {
            Naming::Secret
        } else {
            Naming::Plain
        };
        let secrets = text
            .split_whitespace()
            .filter(|word| value::is_long_enough(word) && value::is_secret(word, naming, privacy));
        found.extend(secrets.map(|word| Found::new(&name, word)));
    }
    found
}

/// As a token, or a list of them. A history is none.
pub(crate) fn is_list_of_words(text: &str) -> bool {
    let mut lines = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.starts_with('#'));
    lines.all(|line| !line.contains([' ', '\0']))
}

pub(crate) fn in_variable(name: &str, value: &str, forms: &Scanner) -> Vec<Found> {
    let entry = KeyValue {
        key: name.to_owned(),
        value: value.to_owned(),
        span: 0..value.len(),
    };
    let naming = Naming::of(name);
    let privacy = if naming >= Naming::Secret {
        Privacy::Credential
    } else {
        Privacy::Private
    };
    in_entry(value, &entry, naming, privacy, forms)
}

pub(crate) fn in_entry(
    text: &str,
    entry: &KeyValue,
    naming: Naming,
    privacy: Privacy,
    forms: &Scanner,
) -> Vec<Found> {
    let KeyValue { key, value, span } = entry;
    let written = text.get(span.clone()).unwrap_or_default();
    if value.len() < SHORTEST_AFTER_KEY || privacy == Privacy::Published {
        return Vec::new();
    }
    let mut found = inside(key, value, naming, privacy, forms);
    if written != value {
        found.extend(inside(key, written, naming, privacy, forms));
    }
    // A connection string keeps its host in sight.
    let has_parts = !found.is_empty() && naming < Naming::Secret && value.contains([';', ' ', '@']);
    let token = ["Bearer ", "Basic ", "Token "]
        .iter()
        .find_map(|it| value.strip_prefix(it));
    let secret = token.unwrap_or(value).trim();
    if has_parts || value.contains("-----BEGIN") || !value::is_secret(secret, naming, privacy) {
        return found;
    }
    if value::is_long_enough(secret) && !secret.bytes().all(|byte| byte.is_ascii_digit())
        || secret.len() >= 10
    {
        let written = if token.is_some() { "" } else { written };
        let lines = secret.lines().chain(written.lines()).map(str::trim);
        found.extend(
            lines
                .filter(|it| value::is_long_enough(it))
                .map(|it| Found::new(key, it)),
        );
        found.extend(decoded(secret).map(|plain| Found::new(key, &plain)));
    } else if naming >= Naming::Secret {
        let line = text.get(..span.start).and_then(|it| it.rsplit('\n').next());
        let lead = line.unwrap_or_default().trim_start();
        let lead = lead.get(lead.ceil_char_boundary(lead.len().saturating_sub(24))..);
        found.extend(lead.filter(|lead| !lead.is_empty()).map(|lead| Found {
            lead: lead.to_owned(),
            ..Found::new(key, written)
        }));
    }
    found
}

/// The password that a value holds in base64, as Kubernetes and Docker keep it.
fn decoded(value: &str) -> Option<String> {
    let plain = String::from_utf8(BASE64_STANDARD.decode(value).ok()?).ok()?;
    let plain = plain.trim_end();
    let password = plain
        .split_once(':')
        .map_or(plain, |(_, password)| password);
    let is_text = password.bytes().all(|byte| byte.is_ascii_graphic());
    (is_text && !plain.contains("://") && value::is_password(password)).then(|| password.to_owned())
}

/// The secrets in a part of a value: by their form, or after a name as in `…;Password=…` and `-Dtoken=…`.
fn inside(key: &str, value: &str, naming: Naming, privacy: Privacy, forms: &Scanner) -> Vec<Found> {
    let mut found = by_form(key, value, forms);
    let separators: &[char] = if value.contains("://") {
        &[';', '&', '?', ' ', '\n']
    } else {
        &[';', ' ', '\n']
    };
    let pairs = value.split(separators).filter_map(|it| it.split_once('='));
    let options = (value.split(' ').zip(value.split(' ').skip(1)))
        .filter(|(name, next)| is_option(name) && !next.starts_with('-'));
    for (name, part) in pairs.chain(options.filter(|it| is_options_secret(*it))) {
        let part = part.trim().trim_matches(['"', '\'']);
        let is_signature = among("sig key code", name) && value.contains("://");
        let naming = if is_signature {
            Naming::Hint
        } else {
            Naming::of(name)
        };
        if value::is_long_enough(part)
            && value::is_secret(part, naming, privacy.min(Privacy::Private))
        {
            let is_variable = name == name.to_uppercase();
            found.push(Found::new(if is_variable { name } else { key }, part));
        }
    }
    let is_own = |part: &&str| value::is_secret(part, naming, Privacy::Shared);
    let parts = (first_word(value).filter(is_own).into_iter())
        .chain(
            fallback(value)
                .filter(|it| value::is_long_enough(it) && value::is_secret(it, naming, privacy)),
        )
        .chain(password_of_address(value));
    found.extend(parts.map(|part| Found::new(key, part)));
    // A value can be a file of its own.
    let nested = match value.trim_start().as_bytes() {
        [b'{', ..] => Some(Format::Json),
        _ => value.trim().contains('\n').then_some(Format::Ini),
    };
    for entry in nested
        .filter(|_| !value.contains("-----BEGIN"))
        .map(|format| format.parse(value).entries)
        .unwrap_or_default()
    {
        let is_secret = value::is_secret(
            &entry.value,
            Naming::of(&entry.key),
            privacy.min(Privacy::Private),
        );
        if is_secret && value::is_long_enough(&entry.value) && !entry.value.contains('\n') {
            found.push(Found::new(&format!("{key}.{}", entry.key), &entry.value));
        }
    }
    // A webhook's address is its password.
    let is_webhook = naming > Naming::Plain || key.to_lowercase().contains("hook");
    if privacy >= Privacy::Private && is_webhook && value.starts_with("http") {
        let parts = value
            .split(['/', '?'])
            .skip(3)
            .filter(|part| !part.contains('=') && value::is_random(part, 20));
        found.extend(parts.map(|part| Found::new(key, part)));
    }
    let plain = found.iter().filter_map(|secret| {
        let plain = percent_decode_str(&secret.value).decode_utf8().ok()?;
        (plain != secret.value && value::is_password(&plain))
            .then(|| Found::new(&secret.key, &plain))
    });
    found.extend(plain.collect::<Vec<_>>());
    found
}

fn is_option(word: &str) -> bool {
    let name = word.strip_prefix("--");
    name.is_some_and(|name| name.bytes().all(|it| it.is_ascii_lowercase() || it == b'-'))
}

/// The word after `--password` may as well be the next argument, or prose.
fn is_options_secret((name, next): (&str, &str)) -> bool {
    let next = next.trim().trim_matches(['"', '\'']);
    value::is_secret(next, Naming::of(name), Privacy::Shared)
}

/// Programs disagree on where a value ends: at a `#` or a `;`, at a space, or at its closing quote.
fn first_word(value: &str) -> Option<&str> {
    if let Some(quote) = value.chars().next().filter(|it| "\"'`".contains(*it)) {
        return Some(value.get(1..)?.split_once(quote)?.0);
    }
    let (word, rest) = value.split_at(value.find([' ', '\t', ';', '#'])?);
    // A comment, a command or another variable follows, and not the rest of a sentence.
    let is_end = rest.trim_start().starts_with([';', '#', '&']) || rest.contains('=');
    let is_pair = word.trim_end_matches('=').contains('=');
    (is_end && !is_pair && !word.contains(['(', '{'])).then_some(word)
}

/// What `${NAME:-VALUE}`, or Spring's `${NAME:VALUE}`, gives without the variable.
fn fallback(value: &str) -> Option<&str> {
    let reference = value.strip_prefix("${")?.strip_suffix('}')?;
    let (name, rest) = reference.split_once(':')?;
    // In `${env:NAME}` the first word names a source.
    let is_variable = name == name.to_uppercase() || name.contains('.');
    (rest.strip_prefix(['-', '=']))
        .or((is_variable && !rest.starts_with(['?', '+'])).then_some(rest))
}

/// Go's MySQL driver and Oracle's take a password in an address that is no URL.
fn password_of_address(value: &str) -> Option<&str> {
    let (user, password) = match value.strip_prefix("jdbc:oracle:") {
        Some(rest) => rest.split_once(':')?.1.rsplit_once('@')?.0.split_once('/'),
        None => {
            let (login, _) = (value.split_once("@tcp(")).or_else(|| value.split_once("@unix("))?;
            login.rsplit("://").next()?.split_once(':')
        }
    }?;
    (password != user && value::is_password(password)).then_some(password)
}

fn by_form(key: &str, text: &str, forms: &Scanner) -> Vec<Found> {
    let hits = forms.hits(text.as_bytes()).into_iter();
    let values = hits.filter_map(|hit| text.get(hit.range));
    values
        .filter(|value| value::is_long_enough(value))
        .map(|value| Found::new(key, value))
        .collect()
}

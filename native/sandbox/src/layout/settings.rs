//! Settings files of the user's, without what may be a secret.

use std::{fs, path::Path};

const LARGEST: u64 = 1 << 20;
const SECRET_WORDS: [&str; 8] = [
    "_auth",
    "authident",
    "token",
    "passw",
    "secret",
    "credential",
    "apikey",
    "key",
];

/// The text of a plain file that is small enough to be settings.
pub fn read(path: &Path) -> Option<String> {
    let found = fs::metadata(path).ok()?;
    let is_settings = found.is_file() && found.len() <= LARGEST;
    is_settings.then(|| fs::read_to_string(path).ok())?
}

/// Whether a line may hold a secret: by its words, or as the user of a URL.
pub fn is_secret(line: &str) -> bool {
    let line = line.trim().to_lowercase();
    let names_variable = line
        .split_once('=')
        .is_some_and(|(_, value)| value.trim().starts_with("${") && value.ends_with('}'));
    let has_user = line.split("://").skip(1).any(|rest| {
        let authority = rest.split(['/', ' ']).next().unwrap_or_default();
        authority.contains('@')
    });
    has_user || !names_variable && SECRET_WORDS.iter().any(|word| line.contains(word))
}

/// An `.npmrc` is a credential file, so only what is plainly a harmless setting counts as one.
fn is_npm_setting(line: &str) -> bool {
    let is_name = |name: &str| {
        let fits =
            |letter: char| letter.is_ascii_lowercase() || "-_@:/.[]0123456789".contains(letter);
        name.trim().replace("_authToken", "").chars().all(fits)
    };
    line.split_once('=').is_some_and(|(name, _)| is_name(name)) && !is_secret(line)
}

pub fn harmless_part(path: &Path, text: &str) -> String {
    let is_npm = path.ends_with(".npmrc");
    let is_harmless = |line: &&str| {
        if is_npm {
            is_npm_setting(line)
        } else {
            !is_secret(line)
        }
    };
    let lines = text.trim_start_matches('\u{feff}').lines();
    lines
        .filter(is_harmless)
        .flat_map(|line| [line, "\n"])
        .collect()
}

/// Most projects' `.npmrc` holds no token, and installs go wrong without it.
pub fn is_harmless_npmrc(path: &Path) -> bool {
    let is_harmless = |line: &str| {
        let is_remark = line.is_empty() || line.starts_with(['#', ';']);
        is_remark && !is_secret(line) || is_npm_setting(line)
    };
    path.ends_with(".npmrc")
        && read(path).is_some_and(|text| {
            let mut lines = text.trim_start_matches('\u{feff}').lines();
            lines.all(|line| is_harmless(line.trim()))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_keeps_registries_and_drops_secrets() {
        let kept = "registry=https://r.example/@a\n//r.example/:_authToken=${NPM_TOKEN}\n";
        let dropped =
            "//r.example/:_authToken=a\r\n_auth=b\nproxy=http://me:c@p.example\nd\nFOO=e\n";
        let text = format!("\u{feff}{kept}{dropped}");
        assert_eq!(harmless_part(Path::new("/h/.npmrc"), &text), kept);
        assert_eq!(
            harmless_part(Path::new("/h/config.toml"), "[registry]\ntoken = \"a\"\n"),
            "[registry]\n"
        );
    }
}

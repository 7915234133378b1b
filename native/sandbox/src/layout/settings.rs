//! The settings of the user's tools, without what may be a secret.

use std::{
    collections::BTreeSet,
    fs,
    ops::Range,
    path::{Path, PathBuf},
};

use countersign_secrets::{Secrets, Setting};

use super::plan::StandIn;

const LARGEST: u64 = 1 << 20;
/// In place of a value whose line cannot go.
const WITHHELD: &str = "withheld-by-the-sandbox";
/// It guards only certificates, and without it Java trusts none of them.
const TRUST_STORE_PASSWORD: &str = "trustStorePassword";

/// The text of a plain file that is small enough to be settings.
pub fn read(path: &Path) -> Option<String> {
    let found = fs::metadata(path).ok()?;
    let is_settings = found.is_file() && found.len() <= LARGEST;
    is_settings.then(|| fs::read_to_string(path).ok())?
}

/// Whether a file of the project is a package manager's. It would send a placeholder as its token.
pub fn is_for_registries(path: &Path) -> bool {
    path.ends_with(".npmrc") || path.ends_with(".yarnrc.yml")
}

/// Whether a text holds certificates, and no key.
pub fn is_certificates(text: &str) -> bool {
    let blocks = text.split("-----BEGIN ").skip(1);
    let kinds: Vec<_> = blocks.map(|it| it.split("-----").next()).collect();
    let is_certificate = |kind: &Option<&str>| kind.is_some_and(|it| it.ends_with("CERTIFICATE"));
    !kinds.is_empty() && kinds.iter().all(is_certificate)
}

/// Whether a setting's key is one of `names`, in any section.
pub fn is_one_of(key: &str, names: &[String]) -> bool {
    let key = key.to_lowercase();
    let mut before = names
        .iter()
        .filter_map(|name| key.strip_suffix(&name.to_lowercase()));
    before.any(|before| before.is_empty() || before.ends_with('.'))
}

/// A file's settings without its secrets, its comments and the lines of `dropped` keys. `None` if
/// it cannot be parsed.
pub fn copy(secrets: &Secrets, path: &Path, text: &str, dropped: &[String]) -> Option<StandIn> {
    let is_xml = path.extension().is_some_and(|end| end == "xml");
    let text = without_comments(text.trim_start_matches('\u{feff}'), is_xml);
    let settings = match text.trim() {
        "" => Vec::new(),
        _ => secrets.settings_in(path, &text)?,
    };
    let (mut copy, mut keys, mut registries) = (text.clone(), BTreeSet::new(), BTreeSet::new());
    let mut done = text.len();
    for setting in settings.iter().rev() {
        let Setting {
            key, value, span, ..
        } = setting;
        let line = line_around(&text, span);
        let is_switch = ["true", "false", ""].contains(&value.as_str());
        let is_sign_in = key.contains("_auth") && !value.starts_with("${");
        let is_secret =
            (setting.is_secret || is_sign_in) && !is_switch && !key.ends_with(TRUST_STORE_PASSWORD);
        let (range, instead) = match user_in_url(text.get(span.clone())?) {
            _ if !is_xml && is_one_of(key, dropped) => (line, ""),
            // The registry stays, so that the tool does not turn to a public one.
            Some(user) => (span.start + user.start..span.start + user.end, ""),
            None if is_secret && is_for_registries(path) && !value.contains('\n') => (line, ""),
            None if is_secret => (span.clone(), WITHHELD),
            None => continue,
        };
        copy.replace_range(range.start.min(done)..range.end.min(done), instead);
        done = range.start.min(done);
        if !is_one_of(key, dropped) {
            keys.insert(key.rsplit([':', '.']).next()?.to_owned());
            registries.insert(host_in(key).or(host_in(value)));
        }
    }
    // A password that names no host may be for any of the file's.
    if registries.contains(&None) {
        registries.extend(settings.iter().map(|setting| host_in(&setting.value)));
    }
    // A secret that has come to stand twice in one value, as in an address.
    let left = secrets.secrets_in(path, &copy).into_iter();
    let is_left = |it: &String| it != WITHHELD;
    for secret in left.filter(|it| !it.key.ends_with(TRUST_STORE_PASSWORD) && is_left(&it.value)) {
        copy = copy.replace(&secret.value, WITHHELD);
        keys.insert(secret.key);
    }
    Some(StandIn {
        name: path.to_owned(),
        real: PathBuf::from(path),
        text: copy,
        keys,
        registries: Some(registries),
    })
}

/// A comment can hold an earlier password in any form.
fn without_comments(text: &str, is_xml: bool) -> String {
    if is_xml {
        let mut pieces = text.split("<!--");
        let after = |piece| str::split_once(piece, "-->").map_or("", |(_, after)| after);
        return pieces.next().into_iter().chain(pieces.map(after)).collect();
    }
    let lines = text.split_inclusive('\n');
    lines
        .filter(|line| !line.trim_start().starts_with(['#', ';']))
        .collect()
}

fn line_around(text: &str, span: &Range<usize>) -> Range<usize> {
    let before = text.get(..span.start).and_then(|it| it.rfind('\n'));
    let after = text.get(span.end..).and_then(|it| it.find('\n'));
    before.map_or(0, |at| at + 1)..after.map_or(text.len(), |at| span.end + at + 1)
}

/// Where an HTTP address has its user and password, with the `@`.
fn user_in_url(text: &str) -> Option<Range<usize>> {
    let (scheme, rest) = text.split_once("://")?;
    let (user, _) = rest.split(['/', ' ', '\n']).next()?.rsplit_once('@')?;
    let start = text.len() - rest.len();
    (scheme.contains("http")).then_some(start..start + user.len() + 1)
}

/// The host after the first `//`.
pub fn host_in(text: &str) -> Option<String> {
    let authority = text.split_once("//")?.1.split('/').next()?;
    let host = authority.rsplit('@').next()?.split([':', '"']).next()?;
    Some(host.to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOKEN: &str = "dummy-7f3a91c4e2b8";

    /// The copy, and the hosts that its secrets were for.
    fn copied(name: &str, text: &str) -> (String, Vec<String>) {
        let secrets = Secrets::of_environment(&Default::default());
        let (text, dropped) = (text.replace("TOKEN!", TOKEN), ["https-proxy".to_owned()]);
        let copy = copy(&secrets, Path::new(name), &text, &dropped).unwrap();
        let hosts = copy.registries.unwrap().into_iter().flatten();
        (copy.text, hosts.collect())
    }

    #[test]
    fn a_copy_keeps_registries_and_drops_secrets() {
        let kept = "registry=https://r.example/@a\n//v.example/:_authToken=${NPM_TOKEN}\nalways-auth=true\n";
        let dropped =
            "//r.example/:_authToken=TOKEN!\r\n; TOKEN!\nhttps-proxy=http://me:c@p.example\n";
        for (name, text, expected, hosts) in [
            (
                ".npmrc",
                &*format!("\u{feff}{kept}{dropped}"),
                kept,
                &["r.example"][..],
            ),
            (".npmrc", "_auth=b\n", "", &[]),
            (
                "pip.conf",
                "[global]\nindex-url = https://me:a@r.example/simple\n",
                "[global]\nindex-url = https://r.example/simple\n",
                &["r.example"],
            ),
            (
                "config.toml",
                "[registry]\ntoken = \"a\"\n",
                "[registry]\ntoken = \"withheld-by-the-sandbox\"\n",
                &[],
            ),
            (
                "settings.xml",
                "<s><url>https://r.example/a</url><!-- <password>TOKEN!</password> --><password>a&amp;b</password></s>",
                "<s><url>https://r.example/a</url><password>withheld-by-the-sandbox</password></s>",
                &["r.example"],
            ),
            (
                "gradle.properties",
                "a.trustStorePassword=x91kq7zz\nnexusPassword=TOKEN!\norg.gradle.jvmargs=-Xmx2g\n",
                "a.trustStorePassword=x91kq7zz\nnexusPassword=withheld-by-the-sandbox\norg.gradle.jvmargs=-Xmx2g\n",
                &[],
            ),
        ] {
            let hosts = hosts.iter().map(|host| (*host).to_owned()).collect();
            assert_eq!(copied(name, text), (expected.to_owned(), hosts));
        }
    }
}

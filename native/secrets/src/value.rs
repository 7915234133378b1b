//! Whether a value can be a secret, by its look and by where it stands.

use crate::{among, name::Naming, placeholder::placeholders};

/// A shorter value would match ordinary words, unless it mixes letters and digits.
const SHORTEST: usize = 8;
const SHORTEST_MIXED: usize = 6;

/// Whole values, in small letters and without `-`, `_`, `.` or spaces: defaults, and examples from manuals.
const WELL_KNOWN: &str = "password passwd pass pwd secret token apikey key postgres postgresql mysql mariadb mongo \
    mongodb redis rabbitmq guest admin administrator root toor user username test testing tester demo dummy example \
    sample default changeme changeit changethis changemeplease pleasechangeme replaceme placeholder redacted hidden \
    none null nil undefined empty true false yes no on off required optional enabled disabled unset todo fixme string \
    local localhost development production staging android androiddebugkey minioadmin minio123 elastic keycloak grafana \
    sonar wordpress homestead vagrant docker airflow neo4j oracle tiger password1 password2 password3 password12 password123 password1234 \
    passw0rd p@ssw0rd p@ssword pa55word pass123 pass1234 admin123 root123 test123 test1234 secret123 abc123 abcd1234 \
    qwerty 1234 12345 123456 12345678 123456789 1234567890 foobar opensesame mypassword mypass mysecret mytoken myapikey \
    mysecretkey mysecretpassword mysecretpw secretkey secretpassword supersecret topsecret notasecret somepassword \
    testpassword testpass testsecret testtoken testkey testapikey rootpassword adminpassword dbpassword userpassword \
    newpassword accesstoken authtoken refreshtoken clientsecret bearer basic xoauthbasic xaccesstoken keyboardcat \
    yourstrong!passw0rd yourstrong@passw0rd yourstrong(!)password promoperator \
    p4ssw0rd adminadmin rootroot postgrespassword mysqlpassword example123 examplepassword supersecure \
    database application csrftoken sessiontoken \
    akiaiosfodnn7example wjalrxutnfemi/k7mdeng/bpxrficyexamplekey mf9b5f41jqm";

/// Who can see the file that a value stands in. The less can, the less its look matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Privacy {
    /// A translation or an example. Only the form of a value counts.
    Published,
    /// It may be committed.
    Shared,
    /// Git ignores it, or it is the user's own.
    Private,
    /// It exists to hold secrets.
    Credential,
}

/// Whether the value stands for a secret that is elsewhere, or for none.
pub(crate) fn is_stand_in(value: &str) -> bool {
    let wrapped = |open: &str, close: &str| value.starts_with(open) && value.ends_with(close);
    let is_variable = |name: &str| {
        let is_in_one_case = name == name.to_uppercase() || name == name.to_lowercase();
        let has_digit = name.bytes().any(|byte| byte.is_ascii_digit());
        name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            && name
                .bytes()
                .all(|it| it.is_ascii_alphanumeric() || it == b'_')
            && (!has_digit || is_in_one_case && !is_random(name, SHORTEST))
    };
    let small = value.to_lowercase();
    let bare = small.replace(['-', '_', '.', ' '], "");
    let is_words = !bare.bytes().any(|byte| byte.is_ascii_digit());
    let closed = |open: &str, close| {
        // A generated key has brackets by chance, among signs that no template has.
        let is_chance = |before: &str| {
            !before.is_empty() && value.contains(['!', '^', '*', '+']) && !value.contains(' ')
        };
        value
            .split_once(open)
            .is_some_and(|(before, after)| after.contains(close) && !is_chance(before))
    };
    [("${", '}'), ("{{", '}'), ("#{", '}'), ("$(", ')'), ("<%", '>'), ("%(", ')')]
        .into_iter()
        .any(|(open, close)| closed(open, close))
        || is_start_of_reference(value)
        || [("<", ">"), ("{", "}"), ("[", "]"), ("%", "%"), ("@", "@"), ("__", "__"), ("`", "`"), ("ENC(", ")"), ("ENC[", "]"), ("env(", ")")]
            .into_iter()
            .any(|(open, close)| wrapped(open, close))
            && !(value.starts_with(['{', '[']) && is_random(value, 16))
        || value.strip_prefix('$').is_some_and(is_variable)
        || ("op:// vault: env: file: classpath: arn: process.env. var. secrets. $env: $ansible_vault".split(' '))
            .any(|scheme| small.starts_with(scheme))
        || bare.bytes().all(|byte| b"x*0#".contains(&byte))
        || among(WELL_KNOWN, &bare)
        || is_words && (bare.starts_with("your") || small.ends_with("here") && small.contains(['-', '_', ' ']))
        || placeholders(value.as_bytes()).next().is_some()
}

/// As the first word of `${TOKEN:?is not set}` or `$(pass2 show a)`. A password has other signs too.
fn is_start_of_reference(value: &str) -> bool {
    let mut starts = ["${", "{{", "$(", "<%="].into_iter();
    let rest = starts.find_map(|start| value.strip_prefix(start));
    rest.is_some_and(|rest| {
        let name = rest.split([':', '?']).next().unwrap_or(rest);
        let fits = |byte: u8| byte.is_ascii_alphanumeric() || b"_-./".contains(&byte);
        name.bytes().all(fits) && !is_random(name, SHORTEST)
    })
}

fn is_path(value: &str) -> bool {
    let is_rooted = ["/", "./", "../", "~/"]
        .iter()
        .any(|it| value.starts_with(it))
        || value.get(1..3) == Some(":\\");
    let has_extension = value.rsplit_once('.').is_some_and(|(_, extension)| {
        among(
            "pem key json p12 pfx jks txt crt yml yaml js ts mjs cjs html md",
            extension,
        )
    });
    let is_one_word = value.rfind('/') == Some(0);
    let is_ssh_key = among(
        "id_ed25519 id_ed25519_sk id_ecdsa id_ecdsa_sk id_rsa",
        value,
    );
    has_extension
        || is_ssh_key
        || is_rooted && !is_random(value, if is_one_word { SHORTEST } else { 20 })
}

/// As `^4.0.0`, which follows a package whose name ends in "token".
fn is_version(value: &str) -> bool {
    let mut numbers = value
        .trim_start_matches(['^', '~', '>', '<', '=', 'v', ' '])
        .split('.');
    let is_number =
        |part: &str| (1..5).contains(&part.len()) && part.bytes().all(|it| it.is_ascii_digit());
    numbers.next().is_some_and(is_number) && numbers.next().is_some_and(is_number)
        || value.starts_with("workspace:")
        || value.starts_with("npm:")
}

fn is_mixed(value: &str) -> bool {
    value.bytes().any(|byte| byte.is_ascii_digit()) && value.chars().any(char::is_alphabetic)
}

/// Whether a machine seems to have made it up: it keeps changing between letters, capitals and digits.
pub(crate) fn is_random(value: &str, shortest: usize) -> bool {
    if value.len() < shortest || !value.bytes().all(|byte| byte.is_ascii_graphic()) {
        return false;
    }
    let changes = value.as_bytes().array_windows().filter(|[a, b]| {
        a.is_ascii_lowercase() && b.is_ascii_uppercase()
            || a.is_ascii_alphabetic() && b.is_ascii_digit()
            || a.is_ascii_digit() && b.is_ascii_alphabetic()
    });
    let mut runs = value.split(|letter: char| !letter.is_ascii_alphanumeric());
    changes.count() * 9 >= value.len() * 2 || runs.any(|run| run.len() >= 24 && is_mixed(run))
}

pub(crate) fn is_long_enough(value: &str) -> bool {
    value.len() >= SHORTEST || value.len() >= SHORTEST_MIXED && is_mixed(value)
}

/// Whether a value that stands where a password does is one.
pub(crate) fn is_password(value: &str) -> bool {
    is_long_enough(value) && !is_stand_in(value)
}

/// Whether the whole value is a secret, however short.
pub(crate) fn is_secret(value: &str, naming: Naming, privacy: Privacy) -> bool {
    let fits = match (privacy, naming) {
        (Privacy::Published, _) | (Privacy::Shared | Privacy::Private, Naming::Plain) => false,
        (Privacy::Credential, Naming::Plain) => is_random(value, 20),
        (Privacy::Credential, Naming::Secret | Naming::Password) => true,
        (Privacy::Shared, Naming::Hint) => is_random(value, 20),
        (_, Naming::Hint) => is_random(value, 16) || value.len() >= 10 && is_chosen(value),
        (Privacy::Private, Naming::Password) => !is_prose(value),
        (Privacy::Private, Naming::Secret) => {
            is_chosen(value) || value.len() >= 12 && !is_prose(value)
        }
        (Privacy::Shared, _) => {
            let is_phrase = naming == Naming::Password && is_joined_words(value);
            value.len() >= SHORTEST && (is_chosen(value) || is_random(value, 16) || is_phrase)
        }
    };
    fits && !value.contains("://") && !is_path(value) && !is_version(value) && !is_stand_in(value)
}

/// One word with a digit or a sign in it, which no label or identifier has.
fn is_chosen(value: &str) -> bool {
    let inner = value.trim_end_matches(['!', '?', '*']);
    let has_sign = inner.contains(['!', '@', '#', '$', '%', '^', '&', '*']);
    value.bytes().all(|byte| byte.is_ascii_graphic())
        && (is_mixed(value) || has_sign && !value.contains(['(', '[', '\\', '/']))
}

/// As `correct-horse-battery`. One that speaks of a password is a label or a key.
fn is_joined_words(value: &str) -> bool {
    value.split('-').count() >= 3
        && value
            .bytes()
            .all(|it| it.is_ascii_lowercase() || it == b'-')
        && !value.contains("password")
}

/// A label or a sentence, in any script.
fn is_prose(value: &str) -> bool {
    let mut words = value.split_whitespace();
    let is_word = |word: &str| {
        let letters = word.trim_end_matches(['.', ',', ':', '?', '!', '…']);
        (letters.chars().skip(1)).all(|it| !it.is_ascii() || it.is_ascii_lowercase() || it == '\'')
    };
    let starts_as_one = value.starts_with(|first: char| first.is_uppercase() || !first.is_ascii());
    starts_as_one && (words.clone().count() > 2 || words.all(is_word))
}

/// Whether no part of the value could be a key or a password that someone has made up.
pub(crate) fn is_plainly_harmless(value: &str) -> bool {
    let is_plain = |word: &str| match word.bytes().filter(u8::is_ascii_digit).count() {
        0 => word.len() <= 32 && !is_random(word, 10),
        digits if digits == word.len() => digits <= 12,
        _ => word.len() <= 6 || word.len() <= 20 && is_numbered_word(word),
    };
    let mut words = value.split(|letter: char| !letter.is_alphanumeric());
    words.all(is_plain) && (value.contains("://") || !is_random(value, 16))
}

/// As `postgres16` or `utf8mb4`.
fn is_numbered_word(word: &str) -> bool {
    word.bytes().filter(u8::is_ascii_digit).count() <= 2
        && !word.bytes().any(|byte| byte.is_ascii_uppercase())
}

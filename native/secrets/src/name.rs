//! What a secret's name looks like, as a variable and as a key of settings.

use crate::among;

/// A word of a name that ends in one of these makes it a secret's, as in `PGPASSWORD`.
const WORDS: &str = "TOKEN SECRET PASSWORD PASSWD PASSPHRASE APIKEY CREDENTIAL CREDENTIALS";
const PHRASES: &str = "API_KEY ACCESS_KEY PRIVATE_KEY";
/// These count only as the last of several words.
const LAST_WORDS: &str = "KEY PASS PAT";
const ENDINGS: &str = "ACCESS_KEY_ID AUTHORIZATION AUTH_HEADER BASIC_AUTH BEARER CONNECTION_STRING JWT \
    SLACK_WEBHOOK_URL DATABASE_URL MYSQL_PWD REDISCLI_AUTH COMPOSER_AUTH NPM_CONFIG__AUTH SSHPASS";
/// A name that ends in one of these tells about a secret, and holds none.
const ABOUT_A_SECRET: &str = "ARN BACKEND CMD COMMAND COUNT DESCRIPTOR DIR ENDPOINT EXPIRY FILE HEADER \
    HELPER ID LENGTH LIMIT MS NAME PATH PROVIDER SIZE STORE TTL TYPE URI URL";
const HARMLESS: &str = "PUBLIC_KEY CACHE_KEY SORT_KEY PRIMARY_KEY PARTITION_KEY PROJECT_KEY S3_KEY \
    GOOGLE_APPLICATION_CREDENTIALS";
/// It is only a path, but every Google tool signs in by it unasked.
const KEY_FILE: &str = "GOOGLE_APPLICATION_CREDENTIALS";

/// Of keys of settings only.
const PASSWORD_ENDINGS: &str = "PASSWORD PASSWD PASSPHRASE _PASS _PWD _PW _PASSCODE SSHPASS STOREPASS KEYPASS \
    REQUIREPASS DBPASS DBPWD DBPW MAILPASS SMTPPASS FTPPASS SQLPASS ROOTPASS ADMINPASS USERPASS ROOTPW BINDPW";
const SECRET_ENDINGS: &str = "TOKEN SECRET APIKEY SECRETKEY ACCESSKEY PRIVATEKEY _CREDENTIAL _CREDENTIALS _PAT \
    API_KEY ACCESS_KEY PRIVATE_KEY SECRET_KEY SECRET_KEY_BASE ENCRYPTION_KEY SIGNING_KEY MASTER_KEY APP_KEY \
    LICENSE_KEY ACCOUNT_KEY AUTH_KEY AUTHORIZATION BASIC_AUTH _BEARER NPM_AUTH_IDENT";
const HINTS: &str = "AUTH SALT PEPPER KEYS SECRETS PASSWORDS TOKENS OAUTH COOKIE";
/// A key that ends in one of these says how or where one signs in, as `AUTH_DOMAIN`.
const ABOUT_SIGNING_IN: &str = "ALGORITHM ALGORITHMS AUDIENCE BACKENDS CIPHER DOMAIN EMAIL ENCODER ENCODING FORMAT HASHER \
    HASHERS HOST ISSUER METHOD METHODS MODE MODEL PAGE POLICY PROVIDERS REALM REGION ROUTE SCHEME SCOPE SCOPES STRATEGY \
    TEMPLATE TIMEOUT USERNAME VERSION";
/// The key names the place of a secret, as in Helm's `existingSecret`.
const POINTERS: &str = "EXISTING REF";

fn ends_in(name: &str, endings: &str) -> bool {
    (endings.split_ascii_whitespace()).any(|ending| name.ends_with(ending))
}

/// Whether a variable's name, in any case, says that it holds a secret.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let (before, last) = name.rsplit_once('_').unwrap_or(("", &name));
    if ends_in(&name, ENDINGS) {
        return true;
    }
    if ends_in(&name, HARMLESS) || among(ABOUT_A_SECRET, last) {
        return false;
    }
    name.split('_').any(|word| ends_in(word, WORDS))
        || (PHRASES.split_ascii_whitespace()).any(|phrase| name.contains(phrase))
        || !before.is_empty() && among(LAST_WORDS, last)
}

/// Whether a variable exists to hold a secret. The address of a database does only with a password in it.
pub fn is_secret_variable(name: &str, value: &str) -> bool {
    let is_plain_address = name.ends_with("_URL")
        && value.contains(':')
        && !value.contains('@')
        && !value.to_lowercase().contains("password");
    name == KEY_FILE || is_secret_name(name) && !is_plain_address
}

/// How plainly a key says that its value is secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Naming {
    Plain,
    /// As `stripe.key` or `token_prod`: it depends on the value.
    Hint,
    Secret,
    /// People choose these, so a plain word can be one.
    Password,
}

impl Naming {
    /// `key` is a full one, in any style: `spring.mail.password`, `storePassword`, `API_KEY`.
    pub fn of(key: &str) -> Self {
        let words = words(key);
        let name = format!("_{}", words.join("_"));
        let last = words.last().map_or("", String::as_str);
        if among("PWD OLDPWD", key) || words.iter().any(|word| among(POINTERS, word)) {
            Self::Plain
        } else if ends_in(&name, PASSWORD_ENDINGS) {
            Self::Password
        } else if ends_in(&name, HARMLESS) || among(ABOUT_SIGNING_IN, last) {
            Self::Plain
        } else if ends_in(&name, SECRET_ENDINGS) {
            Self::Secret
        } else if is_secret_name(name.trim_start_matches('_'))
            || !among(ABOUT_A_SECRET, last) && words.iter().rev().take(2).any(|it| among(HINTS, it))
        {
            Self::Hint
        } else {
            Self::Plain
        }
    }
}

/// Whether the key holds a name in a theme or a chart. As a variable, or in a private file, it may hold a secret.
pub(crate) fn is_of_theme_or_chart(key: &str) -> bool {
    let name = format!("_{}", words(key).join("_"));
    ends_in(
        &name,
        "_COLOR_TOKEN _DESIGN_TOKEN _IMAGE_PULL_SECRET _TLS_SECRET",
    )
}

/// The words of a key in capitals, without its numbers.
pub(crate) fn words(key: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(key.len() + 4);
    let mut after_small = false;
    for letter in key.chars() {
        if after_small && letter.is_ascii_uppercase() {
            spaced.push(' ');
        }
        after_small = letter.is_ascii_lowercase();
        spaced.push(match letter.is_ascii_alphanumeric() {
            true => letter.to_ascii_uppercase(),
            false => ' ',
        });
    }
    let is_word = |word: &&str| !word.bytes().all(|byte| byte.is_ascii_digit());
    let words = spaced.split_ascii_whitespace().filter(is_word);
    words.map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_known_by_its_name_in_any_case() {
        let names = "PGPASSWORD AWS_BEARER_TOKEN_BEDROCK ANTHROPIC_API_KEY x_apikey npm_token A_PASSWD \
            GPG_PASSPHRASE A_CREDENTIALS A_PRIVATE_KEY AWS_ACCESS_KEY_ID API_KEY_2 SECRET_KEY_BASE \
            auth_token_x Authorization AUTH_HEADER secret STRIPE_KEY DB_PASS GITHUB_PAT MYSQL_PWD BASIC_AUTH \
            CI_JOB_JWT MTLS_SECRET IMAGE_PULL_SECRET";
        for name in names.split_whitespace() {
            assert!(is_secret_name(name), "{name}");
        }
    }

    #[test]
    fn a_name_that_only_tells_about_a_secret_is_none() {
        let names = "PATH PWD KEY KEYBOARD TOKENIZERS_PARALLELISM MAX_THINKING_TOKENS SSH_AUTH_SOCK \
            GIT_ASKPASS GCM_CREDENTIAL_STORE PASSWORD_STORE_DIR AWS_WEB_IDENTITY_TOKEN_FILE \
            CLAUDE_CODE_API_KEY_HELPER_TTL_MS GIT_CONFIG_KEY_0 STRIPE_PUBLIC_KEY";
        for name in names.split_whitespace() {
            assert!(!is_secret_name(name), "{name}");
        }
    }

    #[test]
    fn a_database_address_is_a_secret_only_with_a_password() {
        let name = "DATABASE_URL";
        assert!(is_secret_variable(
            name,
            "postgres://me:dummy@localhost/app"
        ));
        assert!(!is_secret_variable(name, "sqlite:dev.db"));
    }

    #[test]
    fn a_key_is_read_in_any_style() {
        for (naming, keys) in [
            (
                Naming::Password,
                "spring.mail.password storePassword smtp.pass users.0.pwd",
            ),
            (
                Naming::Secret,
                "client-secret //r.test/:_authToken api.key AWS_SECRET_ACCESS_KEY",
            ),
            (Naming::Hint, "stripe.key TOKEN_PROD secrets.github _auth"),
            (
                Naming::Plain,
                "key compass tls.secretName auth.existingSecret publicKey PWD token_url",
            ),
        ] {
            for key in keys.split(' ') {
                assert_eq!(Naming::of(key), naming, "{key}");
            }
        }
    }
}

//! What a secret's name looks like: for the guard, the environment filter and the log alike.

/// A word of a name that ends in one of these makes it a secret's, as in `PGPASSWORD`.
const WORDS: [&str; 8] = [
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "APIKEY",
    "CREDENTIAL",
    "CREDENTIALS",
];
const PHRASES: [&str; 3] = ["API_KEY", "ACCESS_KEY", "PRIVATE_KEY"];
/// These count only as the last of several words.
const LAST_WORDS: [&str; 3] = ["KEY", "PASS", "PAT"];
const ENDINGS: [&str; 14] = [
    "ACCESS_KEY_ID",
    "AUTHORIZATION",
    "AUTH_HEADER",
    "BASIC_AUTH",
    "BEARER",
    "CONNECTION_STRING",
    "JWT",
    "SLACK_WEBHOOK_URL",
    "DATABASE_URL",
    "MYSQL_PWD",
    "REDISCLI_AUTH",
    "COMPOSER_AUTH",
    "NPM_CONFIG__AUTH",
    "SSHPASS",
];
/// A name that ends in one of these tells about a secret, and holds none.
const ABOUT_A_SECRET: [&str; 25] = [
    "ARN",
    "BACKEND",
    "CMD",
    "COMMAND",
    "COUNT",
    "DESCRIPTOR",
    "DIR",
    "ENDPOINT",
    "EXPIRY",
    "FILE",
    "HEADER",
    "HELPER",
    "ID",
    "LENGTH",
    "LIMIT",
    "MS",
    "NAME",
    "PATH",
    "PROVIDER",
    "SIZE",
    "STORE",
    "TTL",
    "TYPE",
    "URI",
    "URL",
];
const HARMLESS: [&str; 8] = [
    "PUBLIC_KEY",
    "CACHE_KEY",
    "SORT_KEY",
    "PRIMARY_KEY",
    "PARTITION_KEY",
    "PROJECT_KEY",
    "S3_KEY",
    // The path of a key file.
    "GOOGLE_APPLICATION_CREDENTIALS",
];

/// Whether a variable's name, in any case, says that it holds a secret.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    let (before, last) = name.rsplit_once('_').unwrap_or(("", &name));
    if ends_in(&ENDINGS) {
        return true;
    }
    if ends_in(&HARMLESS) || ABOUT_A_SECRET.contains(&last) {
        return false;
    }
    let is_strong = |word: &str| WORDS.iter().any(|strong| word.ends_with(strong));
    name.split('_').any(is_strong)
        || PHRASES.iter().any(|phrase| name.contains(phrase))
        || !before.is_empty() && LAST_WORDS.contains(&last)
}

#[cfg(test)]
mod tests {
    use super::is_secret_name;

    #[test]
    fn a_secret_is_known_by_its_name_in_any_case() {
        let names = "PGPASSWORD AWS_BEARER_TOKEN_BEDROCK ANTHROPIC_API_KEY x_apikey npm_token A_PASSWD \
            GPG_PASSPHRASE A_CREDENTIALS A_PRIVATE_KEY AWS_ACCESS_KEY_ID API_KEY_2 SECRET_KEY_BASE \
            auth_token_x Authorization AUTH_HEADER secret STRIPE_KEY DB_PASS GITHUB_PAT MYSQL_PWD BASIC_AUTH \
            CI_JOB_JWT";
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
}

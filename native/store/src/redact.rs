//! Keeps secrets out of the log. A call's input and result are never recorded; this covers the one
//! line that names the call, in which a command may spell a secret out.

use std::sync::{Arc, LazyLock};

use countersign_paths::Environment;
use countersign_protocol::{Category, Decided, Finding};
use countersign_secrets::Secrets;
use regex::Regex;

/// Stands for what may be a secret.
pub const HIDDEN: &str = "[hidden]";
/// The most characters of one field that are recorded.
const LONGEST: usize = 1000;

/// The log has no use for the data that a command carries, secret or not: a here-document, or the
/// value of a variable. A quote may be left open, since a summary is cut short.
static DATA: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let variable = r#"((?:^|[\s"';&|(:])[A-Z_][A-Z0-9_]*\+?=|\bexport\s+\w+=)"#;
    let word = r#"(?:"[^"]*"?|'[^']*'?|[^\s"';&|])+"#;
    Regex::new(&format!(r"(?s)(<<[-<]?\s*).*|{variable}{word}")).ok()
});

pub(crate) struct Redactor(pub Arc<Secrets>);

impl Redactor {
    pub fn new(environment: &Environment) -> Self {
        Self(Arc::new(Secrets::of_environment(environment)))
    }

    pub fn decision(&self, decided: &Decided) -> Decided {
        let credential = decided
            .findings
            .iter()
            .any(|finding| finding.category == Category::Credential);
        let finding = |found: &Finding| Finding {
            message: self.text(&found.message),
            span: None,
            ..found.clone()
        };
        Decided {
            summary: self.summary(&decided.summary, credential),
            reason: self.text(&decided.reason),
            findings: decided.findings.iter().map(finding).collect(),
            ..decided.clone()
        }
    }

    /// Any argument of a command that touches a `credential` file may be that file's content.
    pub fn summary(&self, summary: &str, credential: bool) -> String {
        let text = self.text(summary);
        match text.split_once(char::is_whitespace) {
            Some((first, _)) if credential => format!("{first} {HIDDEN}"),
            _ => text,
        }
    }

    fn text(&self, text: &str) -> String {
        let mut text = self.0.redact(text, HIDDEN);
        if let Some(data) = DATA.as_ref() {
            text = data
                .replace_all(&text, format!("${{1}}${{2}}{HIDDEN}"))
                .into_owned();
        }
        if let Some((cut, _)) = text.char_indices().nth(LONGEST) {
            text.replace_range(cut.., "…");
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redactor() -> Redactor {
        let variables = [
            ("DEPLOY_TOKEN", "plum-orchard-7"),
            ("EDITOR", "some-long-name"),
        ];
        Redactor::new(
            &variables
                .into_iter()
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
        )
    }

    #[test]
    fn hides_what_a_command_spells_out() {
        for command in [
            "DB=hunter2 make",
            "cd a && export db='x hunter2'",
            "env A=1 B=\"x hunter2\" make",
            "docker run -e 'DB=hunter2' app",
            "tool --password hunter2",
            "mysql -u me -phunter2 app",
            "sshpass -p hunter2 ssh host",
            "redis-cli -a hunter2 ping",
            "tool --api-key=hunter2",
            "curl -H 'Authorization: Basic hunter2' localhost",
            "curl -H 'X-Api-Key: hunter2' localhost",
            "curl -d '{\"password\":\"hunter2\"}' localhost",
            "curl -u me:hunter2 localhost",
            "psql postgres://me:hunter2@localhost/db",
            "https://example.com/?a=1&key=hunter2",
            "cat > notes <<'E' hunter2 E",
            "tool Bearer hunter2hunter2",
            "echo '-----BEGIN RSA PRIVATE KEY----- hunter2",
            "tool ghp_hunter2hunter2hunter2",
        ] {
            let logged = redactor().summary(command, false);
            assert!(
                !logged.contains("hunter2") && logged.contains(HIDDEN),
                "{command} became {logged}"
            );
        }
        assert_eq!(
            redactor().summary("login plum-orchard-7", false),
            "login [hidden]"
        );
        assert_eq!(
            redactor().summary("echo hunter2 > .env", true),
            "echo [hidden]"
        );
    }

    #[test]
    fn leaves_ordinary_commands_readable() {
        for command in [
            "cargo test --features=a,b token::tests",
            "git commit -m 'Count each token once'",
            "some-long-name src/secret.rs",
            "dd if=a of=b",
            "mkdir -p a && mysql -p app",
            "curl http://localhost:8080/a?b=c",
        ] {
            assert_eq!(redactor().summary(command, false), command);
        }
    }
}

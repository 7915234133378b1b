//! Finding values and forms, in texts and in streams.

use std::{sync::Arc, time::SystemTime};

use base64::{Engine, prelude::*};
use countersign_secrets::{Secrets, Stream, WITHHELD, placeholders};
use serde_json::json;

use crate::{Scene, VALUE, plain, private_key, random};

fn web_token(claims: serde_json::Value) -> String {
    let part = |json: serde_json::Value| BASE64_URL_SAFE_NO_PAD.encode(json.to_string());
    format!(
        "{}.{}.{}",
        part(json!({ "alg": "HS256" })),
        part(claims),
        random(43)
    )
}

/// Texts, each with what the model gets.
fn forms() -> Vec<(String, String)> {
    let (key, basic) = (private_key(), BASE64_STANDARD.encode(format!("me:{VALUE}")));
    let label = "PRIVATE KEY-----";
    let hidden_key = format!(
        "-----BEGIN {label}\n«private_key»\n«private_key»\n«private_key»\n-----END {label}\n"
    );
    let each_line = |text: &str, prefix| {
        text.lines()
            .map(|it| format!("{prefix}{it}\n"))
            .collect::<String>()
    };
    let diff = "diff --git a/api/.env.local b/api/.env.local\nindex 1..2 100644\n--- a/api/.env.local\n+++ b/api/.env.local\n";
    let mut cases = vec![
        (
            "diff --git a/a.xml b/a.xml\n- <password>dummy-old-1</password>".into(),
            "diff --git a/a.xml b/a.xml\n- <password>«password»</password>".into(),
        ),
        (key.clone(), hidden_key.clone()),
        (json!(key).to_string(), json!(hidden_key).to_string()),
        (each_line(&key, "+"), each_line(&hidden_key, "+")),
        (
            each_line(&key, "a.txt:12:  "),
            each_line(&hidden_key, "a.txt:12:  "),
        ),
        (
            format!(
                "{diff}@@ -2 +2 @@ A_TOKEN=dummy-head-1\n-B_TOKEN=dummy-old-1\n+B_TOKEN=dummy-new-1\n PORT=3000\nx\n+C_TOKEN=in-no-diff-1"
            ),
            format!(
                "{diff}@@ -2 +2 @@ A_TOKEN=«A_TOKEN»\n-B_TOKEN=«B_TOKEN»\n+B_TOKEN=«B_TOKEN»\n PORT=3000\nx\n+C_TOKEN=in-no-diff-1"
            ),
        ),
    ];
    for (text, secret, name) in [
        ("token=§.", format!("ghp_{}", random(36)), "github_token"),
        (
            "\x1b[31m§\x1b[0m",
            format!("sk-ant-{}", random(40)),
            "anthropic_key",
        ),
        (
            "\"a\\n§\"",
            format!("AKIA{}", random(16).to_uppercase()),
            "aws_key_id",
        ),
        (
            "Access key ID,Secret access key\r\n§\r\n",
            format!("AKIA{},{}/+", random(16).to_uppercase(), random(38)),
            "aws_key_id",
        ),
        ("§", web_token(json!({ "iat": 1_700_000_000 })), "web_token"),
        (
            "origin\thttps://me:§@git.test/a (fetch)",
            VALUE.into(),
            "url_password",
        ),
        ("redis://:§@h", "dummy-p@ss-1".into(), "url_password"),
        (
            "postgres://me:§@h/a",
            "dummy/slash-1".into(),
            "url_password",
        ),
        ("https://§@git.test/a", random(40), "url_password"),
        ("Server=a;Password=§;Pooling=true", VALUE.into(), "password"),
        (
            "> Authorization: Bearer §\r\n",
            VALUE.into(),
            "authorization",
        ),
        ("{\"authorization\": \"Basic §\"}", basic, "authorization"),
    ] {
        cases.push((
            text.replace('§', &secret),
            text.replace('§', &format!("«{name}»")),
        ));
    }
    cases
}

#[test]
fn a_form_gives_a_secret_away() {
    let scene = Scene::new();
    for (text, expected) in forms() {
        let masked = scene.secrets.mask(&text);
        assert_eq!(plain(&masked), expected);
        assert_eq!(scene.secrets.mask(&masked), masked);
    }
}

#[test]
fn code_examples_and_fresh_tokens_stay() {
    let scene = Scene::new();
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    for text in [
        "postgres://user:password@localhost:5432/a http://localhost:3000/@scope/a git@host:a ssh://git@host/a",
        "`mongodb://${user}:${password}@host` f\"redis://:{redis_password}@h\" amqp://me:$RABBIT_PASSWORD@h",
        "Authorization: Bearer $TOKEN; Authorization: Bearer YOUR_ACCESS_TOKEN; authorization = request.headers2",
        "if (pem.startsWith('-----BEGIN PRIVATE KEY-----')) {\n  return readPrivateKey(text);\n}",
        "Authorization: Bearer eyJhbGciOiJIUzI1NiJ9... postgres://postgres:postgrespassword@db/a",
        "AKIAIOSFODNN7EXAMPLE ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx npm_config_registry task-sk-learn",
        "const password = process.env.PASSWORD; url + \"&password=\" + password",
        &format!("Authorization: Bearer {}", web_token(json!({ "iat": now }))),
    ] {
        assert_eq!(scene.mask(text), text);
    }
}

#[test]
fn each_spelling_of_a_value_is_found() {
    let (scene, value) = (Scene::new(), "dummy \"é\"/<1>&?~~~");
    scene.write(".env", format!("A_PASSWORD='{value}'"));
    for spelled in [
        r#"dummy \"é\"/<1>&?~~~"#,
        r#"dummy \"\u00e9\"/<1>&?~~~"#,
        r#"dummy \"é\"/\u003c1\u003e\u0026?~~~"#,
        "dummy%20%22%C3%A9%22%2F%3C1%3E%26%3F~~~",
        "dummy+%22%C3%A9%22%2F%3C1%3E%26%3F~~~",
        "dummy &quot;é&quot;/&lt;1&gt;&amp;?~~~",
    ] {
        assert_eq!(scene.mask(spelled), "«A_PASSWORD»", "{spelled}");
    }
    for before in ["", "a", "me", "me:"] {
        for engine in [BASE64_STANDARD, BASE64_URL_SAFE] {
            let masked = scene.mask(&engine.encode(format!("{before}{value}\n")));
            assert!(masked.replace("«A_PASSWORD»", "").len() <= 10, "{masked}");
        }
    }
}

#[test]
fn values_that_overlap_leave_nothing() {
    let scene = Scene::new();
    scene.write(".env", "A_TOKEN=dummy-1-middle\nB_TOKEN=middle-2-dummy");
    assert_eq!(scene.mask("(dummy-1-middle-2-dummy)"), "(«A_TOKEN»)");
}

#[test]
fn a_stream_gives_the_same_wherever_it_is_cut() {
    let scene = Scene::new();
    scene.write(
        ".env",
        "A_PASSWORD='dummy with spaces 1'\nPIN_PASSWORD=otter",
    );
    let mut texts: Vec<_> = forms().into_iter().map(|(text, _)| text).collect();
    texts.push(format!(
        "{} dummy with spaces 1 PIN_PASSWORD=otter",
        "é".repeat(200)
    ));
    for text in texts {
        let whole = scene.secrets.mask(&text);
        for size in [1, 2, 7, 50] {
            let mut stream = Stream::new(Arc::clone(&scene.secrets));
            let mut masked: Vec<u8> = text
                .as_bytes()
                .chunks(size)
                .flat_map(|it| stream.push(it))
                .collect();
            masked.extend(stream.finish());
            assert_eq!(String::from_utf8(masked).unwrap(), whole, "by {size}");
        }
    }
}

#[test]
fn a_stream_holds_back_only_what_could_be_a_secret() {
    let scene = Scene::new();
    scene.write(".env", format!("A_TOKEN={VALUE}"));
    let mut stream = Stream::new(Arc::clone(&scene.secrets));
    let binary: Vec<u8> = (0..=255).collect();
    assert_eq!(stream.push(&binary), binary);
    assert_eq!(stream.push(b"Building... 40% "), b"Building... 40% ");
    assert_eq!(stream.push(b"with dummy-sec"), b"with ");
    assert_eq!(stream.push(b"ond\n"), b"dummy-second\n");
    assert_eq!(stream.push(b"dummy-sec"), b"");
    assert_eq!(stream.finish(), b"dummy-sec");
    // A right guess at the next letter is held no longer than a wrong one.
    for guess in [b"\ndummy-sec", b"\ndummy-xyz"] {
        assert!(stream.push(guess).ends_with(b"\n"));
    }
}

#[test]
fn a_fault_withholds_the_text() {
    let scene = Scene::new();
    let broken = Arc::new(Secrets::new(&scene.project, &[].into(), |_| {
        panic!("a fault")
    }));
    assert_eq!(broken.mask("a"), WITHHELD);
    assert_eq!(broken.mask("b"), WITHHELD);
    let mut stream = Stream::new(broken);
    assert_eq!(stream.push(b"a\n").trim_ascii(), WITHHELD.as_bytes());
    assert_eq!([stream.push(b"b\n"), stream.finish()].concat(), b"");
}

#[test]
fn the_user_can_show_a_value_or_those_of_a_file() {
    let scene = Scene::new();
    let file = scene.write(".env", "A_TOKEN=dummy-first-1");
    scene.write(".env.other", "B_TOKEN=dummy-other-2");
    let mut result = json!({ "lines": ["dummy-first-1 dummy-other-2"] });
    assert!(scene.secrets.mask_json(&mut result));
    assert!(scene.secrets.unmask_json(&mut result, &[file]));
    let line = result["lines"][0].as_str().unwrap();
    assert_eq!(plain(line), "dummy-first-1 «B_TOKEN»");

    let hidden = placeholders(line.as_bytes()).next().unwrap();
    scene
        .secrets
        .show(&scene.secrets.value_of(&hidden).unwrap());
    assert_eq!(
        scene.mask("dummy-first-1 dummy-other-2"),
        "«A_TOKEN» dummy-other-2"
    );
    assert_eq!(scene.secrets.redact("a dummy-other-2", "*"), "a *");
    scene.secrets.hide_all_again();
    assert_eq!(scene.mask("dummy-other-2"), "«B_TOKEN»");
}

#[test]
fn a_command_spells_a_secret_only_with_its_value() {
    let secrets = Scene::new().secrets;
    for command in [
        "mysql -u me -photter2 app",
        "mariadb-dump -p'a b'",
        "sshpass -p otter ssh h",
        "redis-cli -h h -a otter",
        "docker login -u me -p otter",
        "tool --password otter",
        "A_TOKEN=otter make",
        "curl -u me:otter h",
    ] {
        assert!(
            secrets.is_spelled_in(&format!("Bash({command})")),
            "{command}"
        );
    }
    for command in [
        "mysql -u me -p app",
        "mysql -p$DB_PASSWORD",
        "mkdir -p src",
        "docker run -u 1000:1000 a",
        "tool --max-tokens 100 --ssh-key deploy",
        "docker run -p 80:80 a",
        "cargo test token::a",
        "tool --password \"$PASSWORD\"",
        "NODE_ENV=test npm test",
        "tool --token-file a",
        "tool --password *",
    ] {
        assert!(
            !secrets.is_spelled_in(&format!("Bash({command})")),
            "{command}"
        );
    }
}

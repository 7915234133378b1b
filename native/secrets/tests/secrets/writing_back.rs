use countersign_secrets::{Secrets, placeholders};

use crate::{Scene, is_credential, private_key, random};

const FILE: &str =
    "A_TOKEN=dummy-first-1\nB_TOKEN='dummy $econd 2'\nDB=postgres://me:dummy-third-3@db/a\n";

#[test]
fn a_placeholder_goes_back_only_where_it_came_from() {
    let scene = Scene::new();
    let path = scene.write(".env", FILE);
    let masked = scene.secrets.mask(FILE);
    let marks: Vec<_> = placeholders(masked.as_bytes())
        .map(|it| it.to_string())
        .collect();
    let restore = |proposed: &str| scene.secrets.restore(&path, FILE, proposed);
    assert_eq!(
        restore(&format!("NEW=1\n{masked}")),
        Ok(format!("NEW=1\n{FILE}"))
    );
    let quoted = restore(&format!("export A_TOKEN=\"{}\"", marks[0]));
    assert_eq!(quoted.unwrap(), "export A_TOKEN=\"dummy-first-1\"");
    for proposed in [
        masked.replace("A_TOKEN=", "PUBLIC="),
        masked.replace("@db/", "@elsewhere.test/"),
        masked.replace('\'', "\""),
        masked.replace(&marks[1], &marks[0]),
        format!("{masked}# {}", marks[0]),
        format!("{masked}A_TOKEN={}", marks[0]),
        format!("A_TOKEN={}x", marks[0]),
        "A_TOKEN=HIDDEN-A_TOKEN-0123456789".to_owned(),
    ] {
        assert!(restore(&proposed).is_err(), "{proposed}");
    }
    let other = scene.write(".env.other", "A_TOKEN=dummy-other-4");
    let copied = format!("A_TOKEN={}", marks[0]);
    assert!(
        scene
            .secrets
            .restore(&other, "A_TOKEN=dummy-other-4", &copied)
            .is_err()
    );
    assert!(
        scene
            .secrets
            .restore(&scene.project.root.join("new.env"), "", &copied)
            .is_err()
    );
}

#[test]
fn the_value_is_taken_from_the_file_as_it_is_now() {
    let scene = Scene::new();
    scene.write(".env", FILE);
    let masked = scene.secrets.mask(FILE);
    let rotated = FILE.replace("first-1", "later-5");
    let path = scene.write(".env", &rotated);
    assert_eq!(scene.secrets.restore(&path, &rotated, &masked), Ok(rotated));
}

#[test]
fn placeholders_outlast_a_restart() {
    let scene = Scene::new();
    let path = scene.write(".env", FILE);
    let later = Secrets::new(&scene.project, &[].into(), is_credential);
    assert_eq!(
        later
            .restore(&path, FILE, &scene.secrets.mask(FILE))
            .unwrap(),
        FILE
    );
}

#[test]
fn in_other_files_the_line_is_the_key() {
    let scene = Scene::new();
    let (first, second) = (format!("ghp_{}", random(36)), format!("ghp_{}", random(37)));
    let text = format!(
        "a(\n  \"{first}\")\nb(\n  \"{second}\")\n{}// HIDDEN-EXAMPLE-0123456789\n",
        private_key()
    );
    let path = scene.write("a.js", &text);
    let masked = scene.secrets.mask(&text);
    assert_eq!(
        scene
            .secrets
            .restore(&path, &text, &masked.replace("a(", "c(")),
        Ok(text.replacen("a(", "c(", 1))
    );
    let mut swapped: Vec<_> = masked.lines().collect();
    swapped.swap(1, 3);
    assert!(
        scene
            .secrets
            .restore(&path, &text, &swapped.join("\n"))
            .is_err()
    );
    assert!(
        scene
            .secrets
            .restore(&path, &text, &masked.replace("  \"", "  send(\""))
            .is_err()
    );
}

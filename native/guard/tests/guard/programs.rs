//! The examples of each program's entry.

use std::{fs, path::Path};

use countersign_protocol::{Decision, Mode};

use crate::scene::Scene;

/// The examples under this key, of all entries.
pub fn examples(key: &str) -> Vec<String> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("programs");
    let mut found = Vec::new();
    for file in fs::read_dir(folder).unwrap().flatten() {
        if file.path().extension().is_some_and(|end| end == "toml") {
            let entries: toml::Table = fs::read_to_string(file.path()).unwrap().parse().unwrap();
            let lists = entries
                .values()
                .filter_map(|entry| entry.get(key)?.as_array());
            found.extend(
                lists
                    .flatten()
                    .map(|example| example.as_str().unwrap().to_owned()),
            );
        }
    }
    found.sort();
    found
}

#[test]
fn each_example_is_what_its_entry_says() {
    let scene = Scene::new();
    let kind = |command: &str| {
        let accepting = scene.in_mode(Mode::AcceptEdits, command);
        match accepting.decision {
            _ if !accepting.findings.is_empty() => "risky",
            Decision::Allow if accepting.may_write => "edits",
            Decision::Allow => "reads",
            Decision::Ask | Decision::Deny => "asks",
        }
    };
    let mut wrong = Vec::new();
    for key in ["reads", "edits", "asks", "risky"] {
        let commands = examples(key);
        assert!(!commands.is_empty());
        for command in commands.iter().filter(|command| kind(command) != key) {
            wrong.push(format!(
                "{command} is among `{key}`, and not `{}`",
                kind(command)
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

//! Every version must open the stores that earlier ones wrote. A fixture is never written again: when
//! the schema changes, `write_a_fixture` adds one beside it.

use std::{fs, path::Path, process::Command};

use countersign_paths::Project;
use countersign_protocol::{By, Category, Decided, Finding, Outcome, Undo};
use countersign_store::{Filter, Happening, Store};

use crate::scene::{Scene, checkpoints, places};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");
/// Where each fixture was made. Its paths start with this, and opening it needs nothing to be there.
const HOME: &str = "/tmp/countersign-fixture";

fn decided() -> Decided {
    let message = "deletes a folder".to_owned();
    Decided {
        tool: "Bash".into(),
        outcome: Outcome::Allow,
        by: By::User,
        findings: vec![Finding {
            category: Category::Destructive,
            rule: "remove".into(),
            message,
            span: None,
        }],
        reason: "allowed on a card".into(),
        summary: "rm -r src".into(),
        call: Some("call".into()),
        relaxable: Vec::new(),
    }
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to.parent().unwrap()).unwrap();
    assert!(
        Command::new("cp")
            .arg("-R")
            .args([from, to])
            .status()
            .unwrap()
            .success()
    );
}

#[test]
#[ignore = "adds tests/fixtures/store-VERSION"]
fn write_a_fixture() {
    let target = Path::new(FIXTURES).join(concat!("store-", env!("CARGO_PKG_VERSION")));
    assert!(!target.exists() && !Path::new(HOME).exists());
    let scene = Scene::made_in(
        Path::new(HOME),
        "mkdir src; echo a > src/a; ln -s a src/link; seq 20 > text",
    );
    let Scene { store, project, .. } = &scene;
    store.add_grant(project, "Bash(cargo test *)").unwrap();
    store.trust(project, "a hash").unwrap();
    store
        .record_decision(project, "conversation", &decided())
        .unwrap();
    scene.command("rm -r src; (echo first; seq 20; echo last) > text");
    scene
        .checkpoints
        .mark_reviewed(scene.turn, Path::new("src/a"), true)
        .unwrap();
    scene
        .checkpoints
        .undo(&Undo {
            path: Some("text".into()),
            hunk: Some(1),
            ..scene.whole_turn()
        })
        .unwrap();
    let (data, copies) = (project.places.data.clone(), scene.copies());
    drop(scene);
    for file in copies.iter().chain([&data.join("store.sqlite")]) {
        copy(file, &target.join(file.strip_prefix(&data).unwrap()));
    }
    fs::remove_dir_all(HOME).unwrap();
}

#[test]
fn the_stores_of_all_versions_open() {
    let fixtures: Vec<_> = fs::read_dir(FIXTURES)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(!fixtures.is_empty());
    for fixture in fixtures {
        let home = tempfile::tempdir().unwrap();
        let root = Path::new(HOME).join("project");
        let project = Project {
            key: root.clone(),
            root,
            places: places(home.path()),
        };
        copy(&fixture, &project.places.data);
        let store = Store::open(&project.places).unwrap();

        assert_eq!(store.grants(&project).unwrap(), ["Bash(cargo test *)"]);
        assert_eq!(store.trusted(&project).unwrap().as_deref(), Some("a hash"));
        let log = store.log(&Filter::default()).unwrap();
        assert_eq!(log[0].happening, Happening::Decision(decided()));
        assert!(matches!(
            log[1].happening,
            Happening::Change {
                id: 1,
                turn: Some(1),
                ..
            }
        ));
        let files = checkpoints(&project, &store).review(1).unwrap();
        let [file, link, text] = &files[..] else {
            panic!("{files:#?}")
        };
        assert!(file.reviewed && file.hunks[0].before == "a\n");
        assert!(link.summary.as_ref().unwrap().contains("link to a"));
        assert_eq!(
            text.hunks
                .iter()
                .map(|hunk| hunk.undone)
                .collect::<Vec<_>>(),
            [false, true]
        );
        assert_eq!(store.begin_turn(&project, "later").unwrap(), 2);
    }
}

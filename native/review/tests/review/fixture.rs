//! Every version must open the stores that earlier ones wrote. A fixture is never written again: when
//! the schema changes, `write_a_fixture` adds one beside it.

use std::{fs, path::Path, process::Command};

use countersign_paths::Project;
use countersign_protocol::{By, Category, Decided, Finding, Outcome, Undo};
use countersign_store::{Filter, Happening, Selection, Store};
use sha2::{Digest, Sha256};

use crate::scene::{Scene, checkpoints, places};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");
/// The name of the fixture that this version writes. Format 1's is `store-0.1.0`.
const LATEST: &str = "store-format-3";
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
        sandboxed: None,
        edited_command: None,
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
#[ignore = "adds a folder to tests/fixtures"]
fn write_a_fixture() {
    let target = Path::new(FIXTURES).join(LATEST);
    assert!(!target.exists() && !Path::new(HOME).exists());
    let scene = Scene::made_in(
        Path::new(HOME),
        "mkdir src; echo a > src/a; ln -s a src/link; seq 20 > text
         echo '*.db' > .gitignore; echo rows > old.db; head -c 1048577 /dev/zero > large.db",
    );
    let Scene { store, project, .. } = &scene;
    store.add_grant(project, "Bash(cargo test *)").unwrap();
    store.trust(project, "a hash").unwrap();
    store
        .record_decision(project, "conversation", &decided())
        .unwrap();
    scene.command("rm -r src; (echo first; seq 20; echo last) > text");
    scene.command("mv old.db new.db; rm large.db");
    scene.mark("src/a");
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
        let log: Vec<_> = store.log(&Filter::default()).unwrap().flatten().collect();
        assert_eq!(log[0].happening, Happening::Decision(decided()));
        assert!(matches!(
            log[1].happening,
            Happening::Change {
                id: 1,
                turn: Some(1),
                ..
            }
        ));
        let files = checkpoints(&project, &store)
            .review(&Selection::Turn(1), &[], false)
            .unwrap()
            .files;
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

/// A conversation on a fixture that has been moved to `home`. `setup` makes the files as it left them.
fn moved_to(home: &Path, fixture: &str, setup: &str) -> Scene {
    let home = &home.canonicalize().unwrap();
    drop(Scene::made_in(home, setup));
    let (data, root) = (places(home).data, home.join("project"));
    fs::remove_dir_all(&data).unwrap();
    copy(&Path::new(FIXTURES).join(fixture), &data);
    let name: String = Sha256::digest(root.to_str().unwrap())[..8]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    fs::rename(
        data.join("checkpoints/0fd3ec5b8ac60712"),
        data.join("checkpoints").join(name),
    )
    .unwrap();
    let old = rusqlite::Connection::open(data.join("store.sqlite")).unwrap();
    let columns = "SELECT tables.name, columns.name FROM sqlite_schema AS tables, pragma_table_info(tables.name) AS columns
         WHERE tables.type = 'table' AND columns.type = 'BLOB'";
    let mut columns = old.prepare(columns).unwrap();
    let columns = columns.query_map([], |row| <(String, String)>::try_from(row));
    for (table, column) in Vec::from_iter(columns.unwrap().flatten()) {
        let update =
            format!("UPDATE {table} SET {column} = CAST(replace({column}, ?1, ?2) AS BLOB)");
        old.execute(&update, [HOME, home.to_str().unwrap()])
            .unwrap();
    }
    Scene::at(home)
}

#[track_caller]
fn assert_its_turn_is_undone_and_redone(scene: &Scene, while_undone: impl FnOnce()) {
    let before = scene.snapshot();
    let turn = Undo {
        turn: Some(1),
        ..Undo::default()
    };
    scene.checkpoints.undo(&turn).unwrap();
    assert_eq!(
        (scene.read("src/link"), scene.read("text").lines().count()),
        ("a\n".into(), 20)
    );
    while_undone();
    scene.redo().unwrap();
    assert!(scene.snapshot() == before);
}

/// In a linked worktree, the copies lie where format 1 had them.
#[test]
fn the_changes_of_format_1_can_be_undone_and_redone() {
    let git = "git init -q ../main; git -C ../main -c user.name=n -c user.email=n@example.com commit -qm first --allow-empty
         git -C ../main worktree add -q ../project";
    for setup in ["", git] {
        let home = tempfile::tempdir().unwrap();
        let setup = format!("{setup}\n(echo first; seq 20) > text");
        let scene = moved_to(home.path(), "store-0.1.0", &setup);
        assert_its_turn_is_undone_and_redone(&scene, || {});
        let refusal = scene.redo().unwrap_err().to_string();
        assert!(refusal.contains("older than the redo command"), "{refusal}");
    }
}

#[test]
fn the_changes_and_the_undo_of_format_2_can_be_taken_back() {
    let home = tempfile::tempdir().unwrap();
    let setup = "(echo first; seq 20) > text; echo rows > new.db";
    let scene = moved_to(home.path(), "store-format-2", setup);
    assert_its_turn_is_undone_and_redone(&scene, || {
        assert_eq!(scene.read("old.db"), "rows\n");
        assert_eq!(scene.read("large.db").len(), 1_048_577);
    });
    scene.redo().unwrap();
    assert!(scene.read("text").ends_with("20\nlast\n"));
}

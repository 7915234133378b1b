//! Databases, and other files that a program has open.

use countersign_protocol::Undo;
use countersign_review::UndoError;
use rusqlite::Connection;

use crate::scene::Scene;

fn open(scene: &Scene) -> Connection {
    let database = Connection::open(scene.path("dev.db")).unwrap();
    database.pragma_update(None, "journal_mode", "WAL").unwrap();
    database
}

fn tables(scene: &Scene) -> String {
    let query =
        "SELECT group_concat(name), (SELECT * FROM pragma_integrity_check) FROM sqlite_schema";
    let (names, health): (String, String) = open(scene)
        .query_one(query, [], |row| row.try_into())
        .unwrap();
    assert_eq!(health, "ok");
    names
}

/// A server has the database open while a call migrates it.
fn migrated() -> (Scene, Connection) {
    let scene = Scene::new("echo 'dev.db*' > .gitignore");
    let server = open(&scene);
    server.execute_batch("CREATE TABLE users (name)").unwrap();
    let bracket = scene.begin("./migrate").unwrap();
    open(&scene)
        .execute_batch("CREATE TABLE orders (item); PRAGMA wal_checkpoint")
        .unwrap();
    scene.sh("touch schema");
    scene.finish(bracket);
    (scene, server)
}

#[test]
fn a_database_that_a_program_has_open_stays_whole() {
    let (scene, server) = migrated();
    let only_it = Undo {
        path: Some("dev.db".into()),
        ..scene.whole_turn()
    };
    let Err(UndoError::Conflict(conflict)) = scene.checkpoints.undo(&only_it) else {
        panic!()
    };
    if cfg!(target_os = "linux") {
        let program = format!("(process {}) has it open for writing", std::process::id());
        assert!(
            conflict
                .clashes
                .iter()
                .all(|clash| clash.reason.ends_with(&program)),
            "{conflict:?}"
        );
    }
    assert!(
        scene.left(&scene.undo_turn()).starts_with("dev.db ") && !scene.path("schema").exists()
    );
    drop(server);
    assert_eq!(tables(&scene), "users,orders");
}

#[test]
fn a_database_goes_back_with_its_log_or_not_at_all() {
    // Where open files cannot be told, the index of the log counts as a sign of one.
    let closed = if cfg!(target_os = "linux") {
        "1\n1\n"
    } else {
        "2\n2\n"
    };
    for (user, expected) in [
        ("", closed),
        ("echo 3 > dev.db-wal", "2\n3\n"),
        ("echo 3 > dev.db-shm", closed),
    ] {
        let scene =
            Scene::new("echo 'dev.db*' > .gitignore; echo 1 | tee dev.db dev.db-wal dev.db-shm");
        scene.command("echo 2 | tee dev.db dev.db-wal dev.db-shm schema");
        scene.sh(user);
        scene.undo_turn();
        assert_eq!(scene.output("cat dev.db dev.db-wal"), expected, "{user}");
    }
    let scene = Scene::new("echo 1 > dev.db");
    scene.command("echo 2 > dev.db");
    scene.sh("echo 3 > dev.db-wal");
    assert!(matches!(
        scene.checkpoints.undo(&scene.whole_turn()),
        Err(UndoError::Conflict(_))
    ));
}

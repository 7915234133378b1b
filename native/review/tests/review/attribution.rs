//! An undo of a turn takes only that turn's work.

use std::{
    fs,
    io::{Seek, SeekFrom, Write},
    thread,
    time::Duration,
};

use countersign_protocol::Doubt;
use countersign_review::Origin;

use crate::scene::{Scene, of_change};

#[test]
fn what_is_written_beside_a_background_command_is_in_no_turn() {
    let mut scene = Scene::new("echo 1 > a");
    let server = scene.background("npm run dev");
    let started = scene.whole_turn();
    scene.sh("echo chapter > thesis.md");
    scene.next_turn();
    scene.command("echo 2 > a");
    let origin = Origin {
        turn: started.turn.unwrap(),
        ..Origin::default()
    };
    let change = scene.checkpoints.finish(server, origin).unwrap();
    assert_eq!(
        change.as_ref().unwrap().unattributed,
        Some(Doubt::Background)
    );

    scene.undo_turn();
    let refusal = scene.checkpoints.undo(&started).unwrap_err().to_string();
    assert!(refusal.ends_with("nobody can tell who made it: thesis.md."));
    assert_eq!(
        (scene.read("a"), scene.read("thesis.md")),
        ("1\n".into(), "chapter\n".into())
    );
    scene.checkpoints.undo(&of_change(&change)).unwrap();
    assert!(!scene.path("thesis.md").exists());
}

#[test]
fn beside_a_background_command_only_known_writes_are_a_commands_own() {
    let scene = Scene::new("echo 1 > a; echo 0 > server.txt");
    let _server = scene.background("./serve > fresh.txt");
    scene.sh("echo 1 >> server.txt");
    let bracket = scene.begin("format > a").unwrap();
    scene.sh("echo 2 > a; echo 2 >> server.txt; echo up > fresh.txt");
    assert_eq!(scene.changed(scene.finish(bracket)), "a");
    assert_eq!(
        scene.changed(scene.checkpoints.take_unseen().pop()),
        "fresh.txt server.txt"
    );
    scene.sh("echo 3 >> server.txt");
    scene.undo_turn();
    assert_eq!(
        (scene.read("a"), scene.read("server.txt")),
        ("1\n".into(), "0\n1\n2\n3\n".into())
    );
    assert_eq!(scene.changed(scene.command(": > server.txt")), "server.txt");
}

#[test]
fn what_another_conversation_wrote_or_undid_during_a_command_is_left() {
    let a = Scene::new("seq 30 > shared; echo 1 > c");
    let b = Scene::at(&a.project.places.home);
    let earlier = b.write("c", "2\n");
    let slow = a.begin("./slow").unwrap();
    a.sh("touch a.txt; sed -i 's/^1$/one/' shared");
    b.write("b.txt", "b");
    b.command("mkdir new; echo b > new/b.txt; sed -i 's/^15$/by b/' shared");
    b.checkpoints.undo(&of_change(&earlier)).unwrap();
    a.sh("sed -i 's/^30$/thirty/' shared");
    assert_eq!(a.changed(a.finish(slow)), "a.txt shared");

    a.undo_turn();
    let shared = a.read("shared");
    assert!(shared.starts_with("1\n") && shared.contains("by b") && shared.ends_with("\n30\n"));
    assert_eq!(
        (a.read("b.txt"), a.read("new/b.txt"), a.read("c")),
        ("b".into(), "b\n".into(), "1\n".into())
    );
}

#[test]
fn while_two_conversations_run_commands_only_what_one_is_known_to_write_or_wrote_earlier_is_its_own()
 {
    let a = Scene::new("");
    let b = Scene::at(&a.project.places.home);
    let first = a.begin("./slow > named").unwrap();
    a.sh("echo a > early");
    // A write must be older than the clock's tick to be told from a later one.
    thread::sleep(Duration::from_millis(60));
    let second = b.begin("sleep 9; echo b > b.txt").unwrap();
    a.sh("echo a > named; echo b > b.txt; echo who > unknown");
    assert_eq!(a.changed(a.finish(first)), "early named");
    assert_eq!(
        a.changed(a.checkpoints.take_unseen().pop()),
        "b.txt unknown"
    );
    assert_eq!(b.changed(b.finish(second)), "b.txt");
}

#[test]
fn a_folder_that_the_user_moves_in_the_editor_is_not_a_running_commands() {
    let scene = Scene::new("mkdir -p old/deep; echo a > old/deep/a");
    let running = scene.begin("make").unwrap();
    scene.sh("mv old new; touch built");
    scene.checkpoints.user_saved(&scene.path("old"));
    scene.checkpoints.user_saved(&scene.path("new"));
    assert_eq!(scene.changed(scene.finish(running)), "built");
}

#[test]
fn a_large_database_that_keeps_changing_adds_little_to_each_edit() {
    const SIZE: usize = 8 << 20;
    let scene = Scene::new("echo db > .gitignore; echo 0 > a");
    let mut random = fastrand::Rng::with_seed(1);
    let rows: Vec<u8> = (0..SIZE).map(|_| random.u8(..)).collect();
    fs::write(scene.path("db"), &rows).unwrap();
    let mut database = fs::File::options()
        .write(true)
        .open(scene.path("db"))
        .unwrap();
    let mut write_a_page = || {
        let page = [random.u8(..); 4096];
        database
            .seek(SeekFrom::Start(random.u64(..2000) * 4096))
            .unwrap();
        database.write_all(&page).unwrap();
    };
    let _server = scene.background("./serve");
    let start = scene.kept_bytes();
    for round in 1..=3 {
        write_a_page();
        scene.write("a", format!("{round}\n"));
    }
    assert!(
        scene.kept_bytes() - start < 100,
        "a file tool reads no other large file"
    );
    for round in 4..=6 {
        write_a_page();
        let bracket = scene.begin("format > a").unwrap();
        write_a_page();
        scene.sh(&format!("echo {round} > a"));
        assert!(scene.finish(bracket).unwrap().ignored.is_empty());
    }
    assert!(scene.kept_bytes() - start < SIZE as u64 / 10);

    drop(database);
    let before = scene.snapshot();
    let change = scene.command(": > db");
    scene.checkpoints.undo(&of_change(&change)).unwrap();
    assert!(scene.snapshot() == before);
}

//! With a journal, a command's change is exactly what it wrote. The tests play the sandbox's part.

use std::fs;

use crate::scene::Scene;

#[test]
fn what_others_write_meanwhile_is_not_the_commands() {
    let a = Scene::new("seq 30 > shared; mkdir test");
    let b = Scene::at(&a.project.places.home);
    let (tests, other) = (
        a.begin("npm run test").unwrap(),
        b.begin("./generate").unwrap(),
    );
    a.announce(&tests, "report");
    b.announce(&other, "test/new.js");
    a.sh("echo mine > thesis.md; sed -i 's/^2$/mine/' shared; touch report test/new.js");
    a.announce(&tests, "shared");
    a.sh("sed -i 's/^20$/theirs/' shared");
    assert_eq!(a.changed(a.finish(tests)), "report shared");
    assert_eq!(b.changed(b.finish(other)), "test/new.js");
    assert!(a.undo_turn().notes.is_empty());
    assert!(a.path("thesis.md").exists() && a.path("test/new.js").exists());
    assert!(a.read("shared").contains("mine") && !a.read("shared").contains("theirs"));
}

#[test]
fn a_moved_folder_takes_its_files_along() {
    let scene = Scene::new("mkdir -p old/deep; echo a > old/deep/a");
    assert_eq!(
        scene.changed(scene.confined("old/ new/", "mv old new; touch mine")),
        "new/deep/a old/deep/a"
    );
}

#[test]
fn what_the_user_saves_in_a_folder_that_a_running_command_has_moved_stays() {
    let scene = Scene::new("mkdir -p old/deep; for n in a b c; do echo $n > old/deep/$n; done");
    let bracket = scene.begin("").unwrap();
    scene.announce(&bracket, "old/ new/");
    scene.sh("mv old new");
    // For a second, a write below the folder may still be the move's.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    scene.sh("echo mine > new/thesis; echo mine >> new/deep/b");
    scene.announce(&bracket, "new/deep/c");
    scene.sh("echo later >> new/deep/c");
    scene.finish(bracket);
    let notes = scene.undo_turn().notes.join(" ").replace('\\', "/");
    assert_eq!(scene.output("cat old/deep/*"), "a\nb\nc\n");
    assert_eq!(scene.output("cat new/thesis new/deep/*"), "mine\nb\nmine\n");
    assert!(notes.contains("new/thesis") && notes.contains("new/deep/b"));
}

#[test]
fn a_folder_that_is_too_large_to_copy_ahead_is_copied_file_by_file() {
    let scene = Scene::new(
        "echo data > .gitignore; mkdir -p data/deep; printf rows > data/deep/a; printf more > data/deep/b",
    );
    (0..=10_000).for_each(|n| fs::write(scene.path(&format!("data/{n}")), "").unwrap());
    let before = scene.snapshot();
    scene.command("true");
    assert!(!scene.has_copy("rows"));
    let change = scene.confined(
        "data/deep/a data/deep/b/ moved/ data/new",
        "printf lost > data/deep/a; mv data/deep/b moved; touch data/new",
    );
    assert_eq!(
        scene.names(&change.unwrap().ignored),
        "data/deep/a data/deep/b data/new"
    );
    assert!(scene.undo_turn().notes.is_empty());
    assert!(scene.snapshot() == before);
}

#[test]
fn build_output_is_not_copied() {
    let scene = Scene::new(
        "echo target > .gitignore; mkdir target; touch Cargo.toml; printf old > target/a",
    );
    assert_eq!(scene.confined("target/a", "printf new > target/a"), None);
    assert!(!scene.has_copy("old"));
}

#[test]
fn what_a_daemon_writes_belongs_to_the_turn_of_its_call_and_nothing_else_does() {
    let mut scene = Scene::new("seq 30 > a; echo 0 > out");
    let daemon = scene.begin("nohup job &").unwrap();
    scene.announce(&daemon, "a");
    scene.sh("sed -i 's/^2$/two/' a");
    let so_far = scene
        .checkpoints
        .record_so_far(&daemon, scene.origin())
        .unwrap();
    assert_eq!(scene.changed(so_far), "a");
    let first = scene.whole_turn();
    scene.next_turn();
    scene.sh("sed -i 's/^20$/mine/' a");
    scene.announce(&daemon, "out");
    scene.sh("echo 1 > out");
    assert_eq!(scene.changed(scene.command("touch later")), "later");
    scene.checkpoints.undo(&first).unwrap();
    assert!(scene.read("a").contains("mine") && !scene.read("a").contains("two"));
    assert!(scene.read("out") == "0\n" && scene.path("later").exists());
    assert_eq!(scene.finish(daemon), None);
}

#[test]
fn after_a_gap_in_the_journal_all_that_changed_counts() {
    let scene = Scene::new("");
    let bracket = scene.begin("").unwrap();
    scene.announce(&bracket, "");
    bracket.journal().break_off();
    scene.sh("touch unheard");
    assert_eq!(scene.changed(scene.finish(bracket)), "unheard");
}

#[test]
fn the_log_of_a_server_that_still_runs_holds_up_no_undo() {
    let scene = Scene::new("echo '*.log' > .gitignore; echo 1 > a");
    let server = scene.begin("").unwrap();
    scene.announce(&server, "dev.log");
    scene.checkpoints.to_background(&server, scene.origin());
    scene.sh("echo listening > dev.log");
    scene.write("a", "2\n");
    let report = scene.undo_turn();
    assert_eq!([scene.left(&report), scene.read("a")], ["dev.log", "1\n"]);
    scene.finish(server);
    scene.undo_turn();
    assert!(!scene.path("dev.log").exists());
}

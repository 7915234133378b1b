//! Pruning by age and by size.

use std::time::Duration;

use countersign_review::{Retention, UndoError};

use crate::scene::{Scene, of_change};

#[test]
fn old_changes_go_with_their_copies() {
    let scene = Scene::new("printf old > a");
    let change = scene.command("printf new > a");
    scene.checkpoints.prune(Retention::default()).unwrap();
    assert!(scene.has_copy("old"));
    scene
        .checkpoints
        .prune(Retention {
            age: Duration::ZERO,
            ..Retention::default()
        })
        .unwrap();
    assert!(!scene.has_copy("old") && scene.has_copy("new"));
    assert!(matches!(
        scene.checkpoints.undo(&of_change(&change)),
        Err(UndoError::NotFound(_))
    ));
    assert!(scene.command("rm a").unwrap().id > change.unwrap().id);
}

#[test]
fn the_oldest_go_first_and_the_latest_turn_stays_whatever_its_size() {
    let mut scene = Scene::new("printf 0000 > a");
    for content in ["1111", "2222", "3333"] {
        scene.next_turn();
        scene.write("a", content);
    }
    scene
        .checkpoints
        .prune(Retention {
            bytes: 4,
            turns: 1,
            ..Retention::default()
        })
        .unwrap();
    assert!(!scene.has_copy("0000") && scene.has_copy("1111"));
    scene
        .checkpoints
        .prune(Retention {
            bytes: 0,
            turns: 1,
            ..Retention::default()
        })
        .unwrap();
    assert!(!scene.has_copy("1111"));
    scene.checkpoints.undo(&scene.whole_turn()).unwrap();
    assert_eq!(scene.read("a"), "2222");
}

#[test]
fn what_a_running_conversation_needs_stays_until_it_has_ended() {
    let everything = Retention {
        age: Duration::ZERO,
        bytes: 0,
        turns: 0,
    };
    let scene = Scene::new("printf a > a; printf secret > .env");
    let before = scene.snapshot();
    let command = scene.begin("").unwrap();
    let write = scene.checkpoints.before_write(&scene.path(".env")).unwrap();
    scene.sh("rm a .env");
    Scene::at(&scene.project.places.home)
        .checkpoints
        .prune(everything)
        .unwrap();
    scene.finish(write);
    scene.finish(command);
    scene.checkpoints.undo(&scene.whole_turn()).unwrap();
    assert_eq!(scene.snapshot(), before);

    let scene = scene.restart();
    scene.checkpoints.prune(everything).unwrap();
    assert!(scene.copies().is_empty());
}

#[test]
fn a_large_change_goes_before_small_ones_and_never_costs_another_project_its_latest_turn() {
    let retention = Retention {
        bytes: 1000,
        turns: 1,
        ..Retention::default()
    };
    let a = Scene::new(
        "echo 1 > a; mkdir -p ../b/assets; seq 1000 > ../b/assets/moved; seq 2000 > ../b/large",
    );
    a.command("echo 2 > a");
    let mut b = Scene::in_folder(&a.project.places.home, "b");
    let small = b.command("echo small > small");
    b.next_turn();
    let moved = b.command("mv assets public");
    b.command("rm large");
    let with_large = b.whole_turn();
    b.next_turn();
    b.command("seq 3000 > latest");
    b.checkpoints.prune(retention).unwrap();

    a.undo_turn();
    b.undo_turn();
    let report = b.checkpoints.undo(&with_large).unwrap();
    assert_eq!(report.changes[0].change, moved.unwrap().id);
    assert!(report.notes[0].contains("was pruned") && !b.path("large").exists());
    b.checkpoints.undo(&of_change(&small)).unwrap();
}

#[test]
fn a_file_that_is_kept_in_parts_survives_pruning() {
    let scene = Scene::new("seq 400000 > large");
    let before = scene.snapshot();
    scene.command("echo more >> large");
    scene.checkpoints.prune(Retention::default()).unwrap();
    scene.undo_turn();
    assert!(scene.snapshot() == before);
}

#[cfg_attr(windows, ignore = "under Wine, git ties a worktree by Unix paths")]
#[test]
fn a_worktree_adds_no_copy_of_what_the_repository_has() {
    let main = Scene::new(
        "git init -q; seq 1000 > a; git add a; git -c user.name=n -c user.email=n@example.com commit -qm first
         git worktree add -q ../side",
    );
    main.command("true");
    let side = Scene::in_folder(&main.project.places.home, "side");
    side.command("rm a");
    main.command("rm a");
    let text = Vec::from_iter((1..=1000).map(|number| format!("{number}\n"))).concat();
    assert!(main.has_copy(&text) && main.kept_bytes() < 2 * text.len() as u64);
    main.checkpoints.prune(Retention::default()).unwrap();
    side.undo_turn();
    assert!(side.path("a").exists() && !main.path("a").exists());
}

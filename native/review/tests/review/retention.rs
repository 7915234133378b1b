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
            bytes: 16,
            ..Retention::default()
        })
        .unwrap();
    assert!(!scene.has_copy("0000") && scene.has_copy("1111"));
    scene
        .checkpoints
        .prune(Retention {
            bytes: 0,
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
    };
    let scene = Scene::new("printf a > a; printf secret > .env");
    let before = scene.snapshot();
    let command = scene.checkpoints.before_command().unwrap();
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

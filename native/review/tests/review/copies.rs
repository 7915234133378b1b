//! What is copied ahead, and what need not be.

use std::{fs, thread, time::Duration};

use crate::scene::{GIT, Scene};

/// A checkout whose index knows its files as they are.
fn checkout(setup: &str) -> Scene {
    let scene = Scene::new(&format!("{GIT}; {setup}; git add .; git commit -qm first"));
    // A file must be older than the clock's tick for its stamp to be trusted.
    thread::sleep(Duration::from_millis(60));
    scene.sh("git update-index --force-write-index");
    scene
}

#[test]
#[cfg_attr(
    windows,
    ignore = "under Wine, git notes finer times than Windows shows"
)]
fn what_git_holds_is_not_copied_and_outlives_a_gc_and_the_loss_of_git() {
    for packing in ["", "git gc -q"] {
        let scene = checkout(
            "mkdir src; printf one > src/a; printf two > src/b; seq 300000 > large; printf old > edited",
        );
        scene.sh(&format!("{packing}\nprintf new > edited"));
        let before = scene.files();
        scene.command("true");
        assert!(scene.has_copy("new") && scene.kept_bytes() == 3);
        scene.command("git rm -q src/a; git commit -q --amend -m other; git reflog expire --expire=now --all; git gc -q --prune=now");
        let scene = scene.restart();
        scene.command("rm -rf .git src large");
        let both = countersign_protocol::Undo {
            changes: vec![1, 2],
            ..Default::default()
        };
        assert_eq!(scene.left(&scene.checkpoints.undo(&both).unwrap()), ".git");
        assert!(scene.files() == before);
    }
}

#[test]
#[cfg_attr(
    windows,
    ignore = "under Wine, git notes finer times than Windows shows"
)]
fn what_a_filter_or_other_line_ends_have_changed_is_copied() {
    let scene = checkout(
        "git config filter.turn.clean 'tr a-z b-za'; git config filter.turn.smudge 'tr b-za a-z'
         printf 'filtered filter=turn\\nlines text\\n' > .gitattributes; printf plain > filtered; printf 'a\\r\\n' > lines",
    );
    scene.command("true");
    assert!(scene.has_copy("plain") && scene.has_copy("a\r\n") && scene.kept_bytes() == 8);
}

#[test]
fn a_copy_that_a_power_cut_emptied_is_made_again() {
    let scene = Scene::new("printf small > a; seq 300000 > large");
    let before = scene.snapshot();
    thread::sleep(Duration::from_millis(60));
    scene.command("true");
    let parts = scene
        .copies()
        .into_iter()
        .filter(|copy| copy.extension().is_none());
    parts.for_each(|copy| fs::write(copy, "").unwrap());
    let scene = scene.restart();
    scene.command("rm a large");
    scene.undo_turn();
    assert!(scene.snapshot() == before);
}

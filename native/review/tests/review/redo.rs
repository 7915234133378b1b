//! Redo, conflicts, and how much of a change counts as undone.

use std::fs;

use countersign_protocol::{Extent, Moved, Redo, Undo};
use countersign_review::{Report, Selection, UndoError};

use crate::{
    scene::{Full, Scene, of_change},
    undo::{hunk, numbers},
};

fn extents(report: &Report) -> Vec<(u64, Extent)> {
    report
        .changes
        .iter()
        .map(|one| (one.change, one.extent))
        .collect()
}

#[test]
fn a_redo_brings_back_what_an_undo_replaced_around_later_edits() {
    let scene = Scene::new("seq 30 > a; mkdir d; echo old > d/gone");
    let change = scene
        .command("sed -i 's/^2$/two/' a; rm -r d; echo new > made")
        .unwrap();
    scene.sh("sed -i 's/^10$/before the undo/' a");
    assert_eq!(extents(&scene.undo_turn()), [(change.id, Extent::All)]);
    scene.sh("sed -i 's/^20$/after the undo/' a");
    assert_eq!(
        extents(&scene.redo().unwrap()),
        [(change.id, Extent::Nothing)]
    );
    assert_eq!(
        scene.read("a"),
        numbers(&[(2, "two"), (10, "before the undo"), (20, "after the undo")])
    );
    assert!(scene.path("made").exists() && !scene.path("d").exists());
    assert!(matches!(scene.redo(), Err(UndoError::NothingToRedo)));
    assert!(scene.review().iter().all(|file| !file.undone));
}

#[test]
fn an_undo_keeps_a_file_anew_if_its_copy_is_damaged() {
    let scene = Scene::new("");
    scene.command("echo small > a; seq 200000 > large");
    let made = scene.snapshot();
    for copy in scene.copies() {
        let size = fs::metadata(&copy).unwrap().len();
        fs::write(copy, vec![0; size as usize]).unwrap();
    }
    scene.undo_turn();
    scene.redo().unwrap();
    assert!(scene.snapshot() == made);
}

#[test]
fn a_conflict_shows_its_clash_and_the_rest_can_be_undone() {
    let scene = Scene::new("seq 30 > a; echo 1 > b");
    let change = scene.command("sed -i 's/^2$/two/' a; echo 2 > b").unwrap();
    fs::write(scene.path("a"), numbers(&[(2, "mine"), (20, "far away")])).unwrap();
    let Err(UndoError::Conflict(conflict)) = scene.checkpoints.undo(&scene.whole_turn()) else {
        panic!()
    };
    let [clash] = &conflict.clashes[..] else {
        panic!()
    };
    let [hunk] = &clash.hunks[..] else {
        panic!("{clash:?}")
    };
    assert!(hunk.before.contains("two") && hunk.after.contains("mine") && conflict.others == 1);

    let rest = Undo {
        rest: true,
        ..scene.whole_turn()
    };
    let report = scene.checkpoints.undo(&rest).unwrap();
    assert_eq!(
        (scene.left(&report), extents(&report)),
        ("a".into(), vec![(change.id, Extent::Part)])
    );
    assert!(scene.read("a").contains("mine") && scene.read("b") == "1\n");
}

#[test]
fn a_hunk_undoes_only_the_calls_whose_work_is_in_it() {
    let mut scene = Scene::new("seq 30 > a");
    let first = scene
        .write("a", numbers(&[(2, "x"), (12, "x")]))
        .unwrap()
        .id;
    let second = scene
        .write("a", numbers(&[(2, "x"), (12, "x"), (22, "x")]))
        .unwrap()
        .id;
    let undo = |scene: &Scene, id| extents(&scene.checkpoints.undo(&hunk(scene, "a", id)).unwrap());
    assert_eq!(undo(&scene, 2), [(second, Extent::All)]);
    assert_eq!(undo(&scene, 0), [(first, Extent::Part)]);
    let file = scene.review().remove(0);
    assert_eq!(
        (file.undone, file.extent, file.lines.added),
        (false, Extent::Part, 1)
    );

    let of_first = scene
        .checkpoints
        .review(&Selection::Change(first), &[], false)
        .unwrap();
    assert_eq!(
        Vec::from_iter(of_first.files[0].hunks.iter().map(|one| one.undone)),
        [true, false]
    );

    assert_eq!(extents(&scene.redo().unwrap()), [(first, Extent::Nothing)]);
    assert_eq!(extents(&scene.redo().unwrap()), [(second, Extent::Nothing)]);
    assert_eq!(scene.read("a"), numbers(&[(2, "x"), (12, "x"), (22, "x")]));
    scene.next_turn();
    assert!(scene.review().is_empty());
}

#[test]
fn a_move_is_shown_marked_undone_and_redone_as_one() {
    let scene = Scene::new("mkdir old; seq 30 > old/a; echo b > b");
    let before = scene.snapshot();
    let moves = scene.command("mv old new").unwrap().moves;
    let (from, to) = (scene.path("old/a"), scene.path("new/a"));
    assert_eq!(moves, [Moved { from, to }]);
    scene.write("new/a", numbers(&[(2, "two")]));
    let [new, old] = &scene.review()[..] else {
        panic!()
    };
    assert_eq!(
        (&new.moved_from, &old.moved_to),
        (&Some(old.path.clone()), &Some(new.path.clone()))
    );
    assert_eq!(
        (new.lines.added, new.lines.removed, old.hunks.len()),
        (1, 1, 0)
    );
    scene.mark("new/a");
    assert!(scene.review().iter().all(|file| file.reviewed));

    let after = scene.snapshot();
    let path = Some(scene.path("new/a"));
    scene
        .checkpoints
        .undo(&Undo {
            path: path.clone(),
            ..scene.whole_turn()
        })
        .unwrap();
    assert_eq!(scene.snapshot(), before);
    scene
        .checkpoints
        .redo(
            &Redo {
                undo: None,
                scope: Undo {
                    path,
                    ..Undo::default()
                },
            },
            |_| true,
        )
        .unwrap();
    assert_eq!(scene.snapshot(), after);
}

#[test]
fn on_a_full_disk_an_undo_says_whether_it_has_written() {
    let scene = Scene::new("echo 1 > a");
    let change = of_change(&scene.command("echo 2 > a"));
    scene.fill(Full::Store);
    let error = scene.checkpoints.undo(&change).unwrap_err().to_string();
    assert!(
        error.starts_with("nothing was changed") && scene.read("a") == "2\n",
        "{error}"
    );
    scene.free();

    scene.fill(Full::AfterWriting);
    let report = scene.checkpoints.undo(&change).unwrap();
    assert!(report.notes[0].starts_with("The files are written") && scene.read("a") == "1\n");
    scene.free();
    assert_eq!(
        scene.checkpoints.undo(&change).unwrap().changes[0].extent,
        Extent::All
    );
    scene.redo().unwrap();
    assert_eq!(scene.read("a"), "2\n");
}

fn redo(scene: &Scene, scope: Undo) -> Result<Report, UndoError> {
    scene
        .checkpoints
        .redo(&Redo { undo: None, scope }, |_| true)
}

#[test]
fn a_redo_of_a_file_in_one_turn_brings_back_that_turns_edit() {
    let mut scene = Scene::new("seq 30 > a");
    let mut of_turns = Vec::new();
    for (line, text) in [(2, "first"), (20, "second")] {
        scene.next_turn();
        scene.write("a", numbers(&[(line, text)]));
        of_turns.push(Undo {
            path: Some("a".into()),
            ..scene.whole_turn()
        });
        scene.checkpoints.undo(of_turns.last().unwrap()).unwrap();
    }
    redo(&scene, of_turns[0].clone()).unwrap();
    assert_eq!(scene.read("a"), numbers(&[(2, "first")]));
    assert!(matches!(
        redo(&scene, of_turns[0].clone()),
        Err(UndoError::NotUndone)
    ));
    assert_eq!(scene.checkpoints.undos().unwrap().len(), 1);
}

#[test]
fn a_redo_of_one_call_of_an_undone_turn_brings_back_only_that() {
    let scene = Scene::new("seq 30 > a");
    let created = scene.write("new", "1\n");
    let edited = scene.write("new", "2\n");
    let second = scene.write("a", numbers(&[(2, "x")]));
    scene.write("a", numbers(&[(2, "x"), (20, "y")]));
    let all = scene.snapshot();
    scene.undo_turn();
    assert!(matches!(
        redo(&scene, of_change(&edited)),
        Err(UndoError::Conflict(_))
    ));
    let report = redo(&scene, of_change(&second)).unwrap();
    assert_eq!(extents(&report), [(second.unwrap().id, Extent::Nothing)]);
    assert!(scene.read("a") == numbers(&[(2, "x")]) && !scene.path("new").exists());
    redo(&scene, of_change(&created)).unwrap();
    assert_eq!(scene.read("new"), "1\n");
    // What is left of the undo can still be taken back as a whole.
    scene.redo().unwrap();
    assert_eq!(scene.snapshot(), all);
    assert!(scene.checkpoints.undos().unwrap().is_empty());
}

#[test]
fn a_hunk_is_redone_alone_however_it_was_undone() {
    let scene = Scene::new("seq 30 > a");
    scene.write("a", numbers(&[(2, "x"), (12, "x")]));
    scene.write("a", numbers(&[(2, "y"), (12, "x"), (22, "x")]));
    scene.undo_turn();
    redo(&scene, hunk(&scene, "a", 0)).unwrap();
    assert_eq!(scene.read("a"), numbers(&[(2, "y")]));
    assert_eq!(
        Vec::from_iter(scene.review()[0].hunks.iter().map(|one| one.undone)),
        [false, true, true]
    );
    redo(&scene, hunk(&scene, "a", 2)).unwrap();
    scene.checkpoints.undo(&hunk(&scene, "a", 0)).unwrap();
    assert_eq!(scene.read("a"), numbers(&[(22, "x")]));
    redo(&scene, scene.whole_turn()).unwrap();
    assert_eq!(scene.read("a"), numbers(&[(2, "y"), (12, "x"), (22, "x")]));
    assert_eq!(scene.review()[0].extent, Extent::Nothing);
}

#[test]
fn a_file_that_is_edited_and_then_renamed_is_one_file_with_its_edits() {
    let edit = "sed -i 's/^2$/two/; s/^20$/twenty/' a";
    for commands in [
        vec![edit, "mv a b", "mv b c"],
        vec![&format!("{edit}; mv a c")],
    ] {
        let scene = Scene::new("seq 30 > a");
        let before = scene.snapshot();
        commands
            .iter()
            .for_each(|command| drop(scene.command(command)));
        let [old, new] = &scene.review()[..] else {
            panic!("{:#?}", scene.review())
        };
        assert_eq!(
            (&new.moved_from, &old.moved_to),
            (&Some(old.path.clone()), &Some(scene.path("c")))
        );
        assert_eq!((new.lines.added, new.hunks.len()), (2, 2));
        let tally = scene
            .checkpoints
            .tally(&Selection::Turn(scene.turn))
            .unwrap();
        assert_eq!((tally.files, tally.lines), (1, Some(new.lines)));

        scene.checkpoints.undo(&hunk(&scene, "c", 0)).unwrap();
        assert_eq!(scene.read("c"), numbers(&[(20, "twenty")]));
        scene
            .checkpoints
            .undo(&Undo {
                path: Some("c".into()),
                ..scene.whole_turn()
            })
            .unwrap();
        assert_eq!(scene.snapshot(), before);
        redo(&scene, scene.whole_turn()).unwrap();
        assert_eq!(scene.read("c"), numbers(&[(2, "two"), (20, "twenty")]));
    }
}

#[test]
fn generated_files_come_last_and_a_file_that_ends_as_it_began_is_not_counted() {
    let scene = Scene::new("echo 1 > same");
    scene.command(
        "echo 1 > Cargo.lock; echo '// @generated' > api.rs; echo 1 > main.rs; echo 2 > same",
    );
    scene.command("echo 1 > same");
    let files = Vec::from_iter(
        scene
            .review()
            .into_iter()
            .map(|file| (scene.names(&[file.path]), file.generated)),
    );
    assert_eq!(
        files,
        [
            ("main.rs".into(), false),
            ("Cargo.lock".into(), true),
            ("api.rs".into(), true)
        ]
    );
    assert_eq!(
        scene
            .checkpoints
            .tally(&Selection::Turn(scene.turn))
            .unwrap()
            .files,
        3
    );
}

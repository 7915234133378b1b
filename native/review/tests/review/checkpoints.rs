//! What a bracket sees, and whose change it is.

use std::{fs, thread, time::Duration};

use countersign_protocol::{Doubt, Undo};
use countersign_review::{CheckpointError, MAX_KEPT, UndoError};

use crate::scene::{Full, Scene, of_change};

#[track_caller]
fn check(setup: &str, command: &str, changed: &str) {
    let scene = Scene::new(setup);
    assert_eq!(scene.changed(scene.command(command)), changed);
}

#[cfg_attr(windows, ignore = "it needs links, modes or pipes")]
#[test]
fn lists_what_a_command_created_changed_deleted_or_chmodded() {
    let files = "mkdir d; for f in a b c d/e; do echo $f > $f; done; ln -s a link";
    check(
        files,
        "echo x > a; rm b; chmod +x c; echo new > d/f; ln -sfn c link",
        "a b c d/f link",
    );
    check(
        files,
        "rm -r d; mkdir -p empty x/y; echo z > x/y/z",
        "d/e empty x/y/z",
    );
    check(
        files,
        "mv d moved; echo more > moved/f",
        "d/e moved/e moved/f",
    );
    check(files, "chmod 700 d", "d");
    check(
        files,
        "cat a > /dev/null; touch b; echo c > c; echo t > t; rm t; mkfifo pipe",
        "",
    );
}

#[cfg_attr(windows, ignore = "there, only the size and the time show a write")]
#[test]
fn sees_a_write_that_keeps_the_size_and_the_time() {
    check(
        "echo a > a; cp -p a ../time",
        "echo b > a; touch -r ../time a",
        "a",
    );
}

#[test]
fn lists_ignored_files_apart_and_keeps_no_copy_of_build_output() {
    let scene = Scene::new(
        "printf 'out/\\n*.log\\n!keep.log\\n' > .gitignore; mkdir out; touch tsconfig.json; printf secret > .env",
    );
    let change = scene.command(
        "printf built > out/a; printf other > .env; touch a.log keep.log; mkdir c; touch c/b.log",
    );
    assert_eq!(
        scene.names(&change.as_ref().unwrap().ignored),
        "a.log c/b.log"
    );
    assert_eq!(scene.changed(change), ".env keep.log");
    assert!(scene.has_copy("secret") && !scene.has_copy("built"));
}

#[test]
fn follows_git_on_what_is_ignored_and_leaves_its_folder_alone() {
    let scene = Scene::new(
        "git init -q; mkdir out sub; echo out/ > .gitignore; echo '*.tmp' > sub/.gitignore
         echo local >> .git/info/exclude; touch out/tracked; git add -f out/tracked",
    );
    let git = || {
        scene
            .snapshot()
            .into_iter()
            .filter(|(path, _)| path.starts_with(scene.path(".git")))
    };
    let before: Vec<_> = git().collect();
    let change = scene.command("echo x > out/tracked; touch out/new local a.tmp sub/b.tmp");
    assert_eq!(scene.changed(change.clone()), "a.tmp out/tracked");
    scene.checkpoints.undo(&of_change(&change)).unwrap();
    assert_eq!(git().collect::<Vec<_>>(), before);
}

#[cfg_attr(windows, ignore = "it needs links, modes or pipes")]
#[test]
fn a_git_that_never_answers_does_not_stop_a_command() {
    check(
        "git init -q; mkdir d; touch d/a; git add d; mkfifo d/.gitignore",
        "echo x > d/a",
        "d/a",
    );
}

#[test]
fn a_file_that_is_no_longer_ignored_is_not_new() {
    let scene = Scene::new("echo out/ > .gitignore; mkdir out; echo built > out/a");
    let before = scene.snapshot();
    assert_eq!(scene.changed(scene.command("rm .gitignore")), ".gitignore");
    assert_eq!(scene.changed(scene.command("echo x > out/a")), "out/a");
    scene.checkpoints.undo(&scene.whole_turn()).unwrap();
    assert_eq!(scene.snapshot(), before);
}

#[test]
fn a_command_cannot_hide_a_change_by_ignoring_its_file() {
    let scene = Scene::new("echo a > a; echo b > b");
    assert_eq!(
        scene.changed(scene.command("printf 'a\\nb\\n' > .gitignore; echo x > a")),
        ".gitignore a"
    );
    assert_eq!(scene.changed(scene.command("echo y > a; rm b")), "");
}

#[test]
fn a_file_tool_keeps_the_before_image_of_any_file() {
    let scene = Scene::new("echo out > .gitignore; echo A=1 > .env; echo old > out");
    let before = scene.snapshot();
    for name in [".env", "out", "new/deep/file"] {
        assert_eq!(scene.changed(scene.write(name, "x")), name);
    }
    scene.checkpoints.undo(&scene.whole_turn()).unwrap();
    assert_eq!(scene.snapshot(), before);
}

#[test]
fn edits_between_calls_are_nobodys() {
    let scene = Scene::new("echo a > a; echo b > b");
    scene.command("true");
    scene.sh("echo mine > a; echo mine > b");
    let change = scene.command("echo theirs > b");
    scene.checkpoints.undo(&of_change(&change)).unwrap();
    assert_eq!(
        (scene.changed(change), scene.read("b")),
        ("b".into(), "mine\n".into())
    );
}

#[test]
fn each_step_belongs_to_one_of_the_calls_that_overlap() {
    let scene = Scene::new("echo 0 > shared");
    let before = scene.snapshot();
    let background = scene.begin("").unwrap();
    scene.sh("echo 1 > early; echo 1 > shared");
    assert_eq!(
        scene.changed(scene.command("echo 2 > shared; touch second")),
        "second shared"
    );
    assert_eq!(scene.changed(scene.write("new/third", "3")), "new/third");
    scene.sh("echo 4 > shared; touch late");
    assert_eq!(scene.changed(scene.finish(background)), "early late shared");
    scene.checkpoints.undo(&scene.whole_turn()).unwrap();
    assert_eq!(scene.snapshot(), before);
}

#[test]
fn the_users_saves_and_undos_are_not_a_running_commands() {
    let scene = Scene::new("echo a > a");
    let earlier = scene.write("a", "agent");
    let running = scene.begin("").unwrap();
    scene.sh("mkdir notes; echo mine > notes/saved; echo x > built");
    scene.checkpoints.user_saved(&scene.path("notes/saved"));
    scene.sh("echo mine > told-late");
    scene.checkpoints.undo(&of_change(&earlier)).unwrap();
    scene.checkpoints.user_saved(&scene.path("told-late"));
    assert_eq!(scene.changed(scene.finish(running)), "built");
}

#[test]
fn stays_right_when_events_are_lost() {
    let scene = Scene::new("mkdir d; echo a > d/a");
    let bracket = scene.begin("").unwrap();
    // More events than either the kernel's queue or our list holds.
    fs::write(scene.path("0"), "").unwrap();
    (0..21_000).for_each(|n| {
        fs::rename(scene.path(&n.to_string()), scene.path(&(n + 1).to_string())).unwrap()
    });
    scene.sh("echo b > d/a; mkdir e");
    assert_eq!(scene.changed(scene.finish(bracket)), "21000 d/a e");
    assert_eq!(
        scene.changed(scene.command("echo c > d/a; touch e/f")),
        "d/a e/f"
    );
}

#[test]
fn sees_a_write_through_another_name_which_sends_no_event() {
    check("echo a > a; ln a ../outside", "echo b >> ../outside", "a");
    check("mkdir d; echo a > d/a", "ln d/a b; echo b >> b", "b d/a");
}

#[test]
fn keeps_watching_folders_that_were_moved_or_made_again() {
    let scene = Scene::new("mkdir -p a/deep b; touch a/deep/1 b/2");
    scene.command("mv a c; mv b a; mkdir b; rm -r b; mkdir b");
    assert_eq!(
        scene.changed(scene.command("touch a/3 b/4 c/deep/5")),
        "a/3 b/4 c/deep/5"
    );
}

#[test]
fn names_what_could_not_be_brought_back() {
    let scene = Scene::new(
        "echo out/ > .gitignore; mkdir -p src/out src/x/.git; touch src/out/CACHEDIR.TAG src/a src/out/b src/.env ../far",
    );
    fs::File::create(scene.path("src/huge"))
        .unwrap()
        .set_len(MAX_KEPT + 1)
        .unwrap();
    let named = |names: &[&str]| {
        let paths: Vec<_> = names.iter().map(|name| scene.path(name)).collect();
        scene.names(&scene.checkpoints.unrecoverable(&paths))
    };
    assert_eq!(named(&["src"]), "src/huge src/out src/x/.git");
    assert_eq!(named(&["."]), named(&["src"]));
    assert_eq!(named(&["src/a", "missing", "src/out/b"]), "src/out/b");
    assert!(named(&["../far"]).ends_with("/far"));
}

#[test]
fn undo_never_removes_the_only_copy_of_a_file() {
    let scene = Scene::new(
        "echo out > .gitignore; mkdir out; touch tsconfig.json; echo rows > out/data.db; echo a > a",
    );
    fs::File::create(scene.path("huge"))
        .unwrap()
        .set_len(MAX_KEPT + 1)
        .unwrap();
    let knows_births = fs::metadata(scene.path("a")).unwrap().created().is_ok();
    // A file must be older than the clock's tick to be told from a new one.
    thread::sleep(Duration::from_millis(60));
    // On Windows a file is not known again after a move and a write, and then stays.
    let write = if cfg!(windows) { "" } else { "echo more >> b" };
    let change = scene.command(&format!(
        "mv huge moved; mv out/data.db backup; mv a b; {write}"
    ));
    let undone = scene.checkpoints.undo(&of_change(&change)).unwrap();
    assert!(scene.path("huge").exists() && scene.path("a").exists() && !scene.path("b").exists());
    if knows_births {
        assert_eq!(
            (scene.left(&undone), scene.read("backup")),
            ("backup".into(), "rows\n".into())
        );
        assert!(matches!(
            scene.checkpoints.undo(&of_change(&change)),
            Err(UndoError::Irreversible(_))
        ));
    }
}

#[test]
fn a_call_that_was_killed_is_recorded_by_the_next_conversation() {
    let scene = Scene::new("mkdir src; echo a > src/a; echo A=1 > .env");
    let before = scene.snapshot();
    let _open = (
        scene.begin(""),
        scene.checkpoints.before_write(&scene.path(".env")),
    );
    scene.sh("rm -r src; echo A=2 > .env");
    let scene = scene.restart();
    scene.checkpoints.prepare(|_, _| {}, || false).unwrap();
    while let Some((change, turn)) = scene.store.latest_change(&scene.project, None).unwrap() {
        assert_eq!(turn, None);
        scene
            .checkpoints
            .undo(&Undo {
                change: Some(change),
                ..Undo::default()
            })
            .unwrap();
    }
    assert_eq!(scene.snapshot(), before);
}

#[test]
fn the_first_checkpoint_tells_its_progress_and_can_be_cancelled() {
    let scene = Scene::new("touch a b c");
    assert!(matches!(
        scene.checkpoints.prepare(|_, _| {}, || true),
        Err(CheckpointError::Cancelled)
    ));
    let mut told = Vec::new();
    scene
        .checkpoints
        .prepare(|done, total| told.push((done, total)), || false)
        .unwrap();
    assert_eq!(told[..2], [(0, 0), (0, 3)]);
    assert_eq!(scene.changed(scene.command("rm a")), "a");
}

#[test]
fn a_checkpoint_that_cannot_be_written_fails_and_is_made_up_for() {
    let scene = Scene::new("echo a > a");
    let bracket = scene.begin("").unwrap();
    scene.fill(Full::Copies);
    scene.sh("echo b > a");
    let failure = scene
        .checkpoints
        .finish(bracket, scene.origin())
        .unwrap_err();
    assert!(
        failure
            .to_string()
            .starts_with("cannot write a checkpoint in"),
        "{failure}"
    );
    assert!(scene.begin("").is_err() && scene.checkpoints.before_write(&scene.path("a")).is_err());
    scene.free();
    scene.sh("echo mine > thesis.md");
    assert_eq!(scene.changed(scene.command("touch later")), "later");
    let lost = scene.checkpoints.take_unseen().pop();
    assert_eq!(
        lost.as_ref().unwrap().unattributed,
        Some(Doubt::Interrupted)
    );

    let report = scene.undo_turn();
    assert!(
        report.notes[0].ends_with("who made it: a, thesis.md."),
        "{report:?}"
    );
    assert!(scene.path("thesis.md").exists() && !scene.path("later").exists());
    scene.checkpoints.undo(&of_change(&lost)).unwrap();
    assert_eq!(scene.read("a"), "a\n");
}

#[test]
fn conversations_on_one_project_keep_their_own_baselines() {
    let first = Scene::new("echo 0 > a");
    let second = Scene::at(&first.project.places.home);
    second.command("true");
    let change = first.command("echo 1 > a");
    assert_eq!(second.changed(second.command("touch b")), "b");
    second.checkpoints.undo(&of_change(&change)).unwrap();
    assert_eq!(first.read("a"), "0\n");
}

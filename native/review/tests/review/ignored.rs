//! Files that git ignores, files without a copy, and all else that an undo has to name.

use std::fs;

use countersign_review::{MAX_KEPT, Selection, UndoError};

use crate::scene::{Scene, of_change};

const GIT: &str =
    "git init -q -b main; git config user.name n; git config user.email n@example.com";

#[test]
fn what_a_command_does_to_ignored_files_is_listed_apart_and_undone() {
    let setup = "printf '*.sqlite3\\n*.dump*\\nbackup/\\ndata/\\nphotos/\\n' > .gitignore; mkdir -p backup data/deep photos src/bin
         echo live > db.sqlite3; echo old > backup/db.sqlite3; echo rows > data/deep/rows; echo dump > app.dump
         echo 1 > photos/a.1.jpg; echo 2 > photos/a.2.jpg; echo rows > src/bin/own.sqlite3";
    for command in [
        "cp backup/db.sqlite3 db.sqlite3",
        "for f in photos/*.jpg; do mv $f ${f%%.*}.jpg; done",
        "rm -r data",
        // Wine gives a file's last write as its birth, so what gzip makes looks older than the command.
        #[cfg(unix)]
        "gzip app.dump",
        "rm src/bin/own.sqlite3",
    ] {
        let scene = Scene::new(setup);
        let before = scene.snapshot();
        let change = scene.command(command).unwrap();
        assert!(
            change.paths.is_empty() && !change.ignored.is_empty(),
            "{command}"
        );
        let review = scene
            .checkpoints
            .review(&Selection::Turn(scene.turn), &[], false)
            .unwrap();
        assert!(
            review.files.is_empty() && !review.ignored.is_empty(),
            "{command}"
        );
        assert_eq!(scene.left(&scene.undo_turn()), "");
        assert_eq!(scene.snapshot(), before, "{command}");
    }
}

#[test]
fn an_ignored_file_that_was_written_again_holds_up_no_undo() {
    let scene = Scene::new("echo '*.log' > .gitignore");
    scene.command("touch a; echo first > test.log");
    scene.sh("echo second > test.log");
    assert_eq!(scene.left(&scene.undo_turn()), "test.log");
    assert!(!scene.path("a").exists() && scene.read("test.log") == "second\n");
}

#[test]
fn an_ignored_folder_that_holds_too_much_has_no_copies_and_its_loss_is_named() {
    let scene = Scene::new(
        "printf 'images/*\\n*.db\\n' > .gitignore; mkdir images; printf rows > a.db; printf pixels > images/0",
    );
    (1..=10_000).for_each(|n| fs::write(scene.path(&format!("images/{n}")), "").unwrap());
    scene.command("rm images/0 a.db");
    assert!(!scene.has_copy("pixels"));
    assert_eq!(scene.left(&scene.undo_turn()), "images/0");
    assert_eq!(scene.read("a.db"), "rows");

    let passed_over = |name| scene.checkpoints.passed_over(&scene.path(name)).unwrap();
    scene.command("mkdir images/deep; touch images/deep/1 images/deep/2");
    assert!(passed_over("images/1") && passed_over("images/deep/1") && !passed_over("a.db"));
    let change = scene.command("rm images/deep/1; touch made");
    assert_eq!(
        scene.checkpoints.undo(&of_change(&change)).unwrap().notes[0]
            .replace(std::path::MAIN_SEPARATOR, "/"),
        "The folder images/deep holds too much to have copies, so any change in it stays."
    );
}

#[test]
fn a_backup_stays_while_its_original_cannot_be_put_back() {
    for (command, backup) in [
        ("mv app.db old", "old"),
        ("cp app.db saved; echo migrated > app.db", "saved"),
        ("gzip app.db", "app.db.gz"),
    ] {
        let scene =
            Scene::new("printf 'app.db*\\nold\\nsaved\\n' > .gitignore; echo rows > app.db");
        scene.command(&format!("{command}; touch made"));
        scene.sh("echo written by a server > app.db");
        let left = scene.left(&scene.undo_turn());
        assert_eq!(left, format!("app.db {backup}"));
        assert!(scene.path(backup).exists() && !scene.path("made").exists());
    }
}

#[test]
fn a_new_file_stays_if_it_may_be_all_that_remains_of_one_without_a_copy() {
    let scene = Scene::new("echo 1 > a");
    fs::File::create(scene.path("app.dump"))
        .unwrap()
        .set_len(MAX_KEPT + 1)
        .unwrap();
    scene.command("echo packed > app.dump.tar.xz; echo other > made");
    scene.command("echo packed > app.dump.gz; rm app.dump; echo 2 > a");
    let report = scene.undo_turn();
    assert_eq!(scene.left(&report), "app.dump app.dump.gz app.dump.tar.xz");
    assert!(
        report.changes[0].left[1]
            .reason
            .contains("all that remains of app.dump")
    );
    assert_eq!(
        (scene.read("a"), scene.read("app.dump.gz")),
        ("1\n".into(), "packed\n".into())
    );
    assert_eq!(
        scene.store.latest_change(&scene.project, None).unwrap(),
        None
    );
}

#[test]
fn what_has_no_copy_goes_back_with_its_folder_and_forward_again() {
    let scene = Scene::new(
        "printf '.env\\nnode_modules\\n' > .gitignore; mkdir -p api/node_modules/x
         echo code > api/main.js; printf secret > api/.env; echo dependency > api/node_modules/x/index.js",
    );
    let before = scene.snapshot();
    scene.command("mv api backend");
    scene.command("mv backend server");
    let detour = scene.command("mv server elsewhere");
    scene.checkpoints.undo(&of_change(&detour)).unwrap();
    let after = scene.snapshot();
    let report = scene.undo_turn();
    assert_eq!(
        (scene.snapshot(), scene.left(&report), report.notes),
        (before, String::new(), vec![])
    );
    scene.redo().unwrap();
    assert_eq!(scene.snapshot(), after);
    assert!(!scene.has_copy("secret"));

    scene.sh("mkdir api; printf mine > api/.env");
    assert_eq!(scene.left(&scene.undo_turn()), "server/.env api/.env");
    assert_eq!(
        (scene.read("api/.env"), scene.read("server/.env")),
        ("mine".into(), "secret".into())
    );
}

#[test]
fn a_file_that_a_submodule_tracks_is_covered_although_it_is_ignored() {
    let scene = Scene::new(&format!(
        "{GIT}; mkdir -p lib/dist; cd lib; {GIT}; echo dist > .gitignore; echo 1 > dist/a.js
         git add -f .; git commit -qm first; cd ..; git submodule -q add ./lib lib > /dev/null; git submodule -q absorbgitdirs 2> /dev/null"
    ));
    assert_eq!(
        scene.changed(scene.command("echo 2 > lib/dist/a.js; touch lib/dist/b.js")),
        "lib/dist/a.js"
    );
    scene.undo_turn();
    assert_eq!(scene.read("lib/dist/a.js"), "1\n");
}

#[test]
fn an_undo_names_a_credential_the_index_a_commit_and_a_branch() {
    let scene = Scene::new(&format!(
        "{GIT}; echo a > a; echo b > b; echo A=1 > .env; git add .; git commit -qm first"
    ));
    let only_secret = scene.command("echo A=22 > .env");
    let Err(error @ UndoError::Irreversible(_)) = scene.checkpoints.undo(&of_change(&only_secret))
    else {
        panic!()
    };
    assert!(
        error
            .to_string()
            .contains(".env is left, since no copy is kept of a credential")
    );
    scene.command("git checkout -qb side");
    scene.command("echo more >> b");
    scene.command("git commit -qm second b");
    scene.command("git mv a moved; mkdir new; touch new/a");
    scene.sh("touch new/mine");

    let report = scene.undo_turn();
    assert_eq!(scene.left(&report), ".env");
    let [staged, folder, branch, commit] = &report.notes[..] else {
        panic!("{report:#?}")
    };
    assert_eq!(staged, "What is staged in git stays staged: a, moved.");
    assert_eq!(
        folder.replace(std::path::MAIN_SEPARATOR, "/"),
        "The folder new stays, since it also holds new/mine."
    );
    assert_eq!(
        branch,
        "Git stays on the branch side; it was on the branch main."
    );
    assert_eq!(
        *commit,
        format!(
            "The commit {} stays.",
            scene.read(".git/refs/heads/side").get(..7).unwrap()
        )
    );
}

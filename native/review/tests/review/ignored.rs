//! Files that git ignores, files without a copy, and all else that an undo has to name.

use std::fs;

use countersign_review::{MAX_KEPT, Selection, UndoError};

use crate::scene::{GIT, Scene, of_change};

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

    scene.sh("mkdir -p api/node_modules");
    assert_eq!(
        scene.left(&scene.undo_turn()),
        "server/node_modules api/node_modules"
    );
    assert_eq!(scene.read("server/node_modules/x/index.js"), "dependency\n");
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
fn a_new_folder_that_holds_the_users_files_is_named() {
    let scene = Scene::new("");
    scene.command("mkdir new; touch new/a");
    scene.sh("touch new/mine");
    assert_eq!(
        scene.undo_turn().notes[0].replace(std::path::MAIN_SEPARATOR, "/"),
        "The folder new stays, since it also holds new/mine."
    );
}

#[test]
fn a_credential_comes_back_and_is_never_shown() {
    let scene = Scene::new("echo KEY=real-7f3a > .env; echo KEY= > .env.example");
    scene.command("sh -c 'cp .env.example .env'");
    assert!(!format!("{:?}", scene.review()).contains("real-7f3a"));
    scene.undo_turn();
    assert_eq!(scene.read(".env"), "KEY=real-7f3a\n");

    scene.command("echo KEY=other-7f3a > .env");
    scene.sh("echo KEY=mine-7f3a > .env");
    let conflict = scene.checkpoints.undo(&scene.whole_turn()).unwrap_err();
    assert!(
        matches!(conflict, UndoError::Conflict(_)) && !format!("{conflict:?}").contains("7f3a")
    );
    let mut printed = Vec::new();
    let refusal = scene
        .checkpoints
        .replaced_content(None, ".env".as_ref(), &mut printed);
    assert!(matches!(refusal, Err(UndoError::Secret { .. })) && printed.is_empty());
}

#[test]
fn a_folder_is_build_output_only_by_evidence() {
    for (folder, evidence) in [
        ("exp/out", "exp/tsconfig.json"),
        ("target", "Cargo.toml"),
        ("app/build", "app/build.gradle.kts"),
        ("bin", "App.csproj"),
        ("vendor", "vendor/modules.txt"),
        ("env", "env/pyvenv.cfg"),
    ] {
        for is_output in [false, true] {
            let evidence = if is_output { evidence } else { "README" };
            let scene = Scene::new(&format!(
                "echo /{folder} > .gitignore; mkdir -p {folder}; printf scores > {folder}/scores.csv; touch {evidence}"
            ));
            let change = scene.command(&format!("sh -c 'printf lost >{folder}/scores.csv'"));
            assert_eq!(
                (change.is_none(), scene.has_copy("scores")),
                (is_output, !is_output),
                "{folder}"
            );
        }
    }
}

#[test]
fn a_submodule_that_was_emptied_comes_back_with_its_ignored_files() {
    let scene = Scene::new(&format!(
        "{GIT}; mkdir -p vendor/lib; cd vendor/lib; {GIT}; echo notes.md > .gitignore; git add .; git commit -qm first
         echo mine > notes.md; cd ../..; git submodule -q add ./vendor/lib vendor/lib; git submodule -q absorbgitdirs; git commit -qm first"
    ));
    let before = scene.files();
    scene.command("git submodule -q deinit vendor/lib");
    assert_eq!(scene.left(&scene.undo_turn()), "");
    assert_eq!(
        (
            scene.files(),
            scene.output("git -C vendor/lib log --format=%s")
        ),
        (before, "first\n".into())
    );
}

#[cfg(unix)]
#[test]
fn git_is_looked_for_on_the_conversations_path() {
    let scene = Scene::new(&format!(
        "{GIT}; echo dist > .gitignore; mkdir dist ../bin; touch package.json; echo 1 > dist/a.js; git add -f .
         printf '#!/bin/sh\\n: > %s/asked\\nexec %s \"$@\"\\n' $(dirname $PWD) $(command -v git) > ../bin/git; chmod +x ../bin/git"
    ));
    let home = &scene.project.places.home;
    let variables = [("HOME", home.clone()), ("PATH", home.join("bin"))];
    let variables = variables.map(|(name, value)| (name.to_owned(), value.display().to_string()));
    let mut project = scene.project.clone();
    project.places = countersign_paths::Places::from_environment(&variables.into()).unwrap();
    let checkpoints = crate::scene::checkpoints(&project, &scene.store);
    let bracket = checkpoints.before_command(Default::default()).unwrap();
    scene.sh("echo 2 > dist/a.js");
    assert_eq!(
        scene.changed(checkpoints.finish(bracket, scene.origin()).unwrap()),
        "dist/a.js"
    );
    assert!(home.join("asked").exists());
}

//! `log`, `undo` and `grants`, on the records of a conversation that has ended.
#![cfg(test)]

use std::{fs, path::PathBuf, process::Command, sync::Arc};

use countersign_paths::{Places, Project};
use countersign_protocol::{By, Decided, Outcome};
use countersign_review::{Checkpoints, Origin};
use countersign_store::Store;
use serde_json::Value;
use tempfile::TempDir;

const HOME: &str = if cfg!(windows) { "USERPROFILE" } else { "HOME" };

struct Scene {
    home: TempDir,
    project: Project,
    store: Store,
}

impl Scene {
    fn new() -> Self {
        let home = TempDir::new().unwrap();
        fs::create_dir_all(home.path().join("project/src")).unwrap();
        let places =
            Places::from_environment(&[(HOME.into(), home.path().to_str().unwrap().into())].into())
                .unwrap();
        let project = Project::open(&home.path().join("project"), places).unwrap();
        Self {
            home,
            store: Store::open(&project.places).unwrap(),
            project,
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.project.root.join(name)
    }

    fn checkpoints(&self) -> Checkpoints {
        Checkpoints::open(
            self.project.clone(),
            self.store.clone(),
            "talk".to_owned(),
            Arc::new(|_| false),
        )
    }

    /// One turn, with a call that creates each file.
    fn turn(&self, names: &[&str]) {
        let (checkpoints, turn) = (
            self.checkpoints(),
            self.store.begin_turn(&self.project, "talk").unwrap(),
        );
        for name in names {
            let summary = format!("touch {name}");
            let decided = Decided {
                tool: "Bash".into(),
                outcome: Outcome::Allow,
                by: By::User,
                findings: Vec::new(),
                reason: "allowed \u{1b}[2J on a card".into(),
                summary: summary.clone(),
                call: None,
                relaxable: Vec::new(),
                sandboxed: None,
                edited_command: None,
            };
            self.store
                .record_decision(&self.project, "talk", &decided)
                .unwrap();
            let bracket = checkpoints.before_command(Default::default()).unwrap();
            fs::write(self.path(name), "new\n").unwrap();
            checkpoints
                .finish(
                    bracket,
                    Origin {
                        turn,
                        call: None,
                        summary: &summary,
                    },
                )
                .unwrap();
        }
    }

    /// Runs in a folder of the project. Gives stdout, or after a failure stderr.
    fn run(&self, arguments: &[&str]) -> Result<String, String> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_countersign"));
        command
            .args(arguments)
            .current_dir(self.path("src"))
            .env_clear()
            .env(HOME, self.home.path());
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() {
            Ok(text(output.stdout))
        } else {
            Err(text(output.stderr))
        }
    }

    fn existing(&self, names: &[&'static str]) -> Vec<&'static str> {
        names
            .iter()
            .copied()
            .filter(|name| self.path(name).exists())
            .collect()
    }
}

#[test]
fn the_log_shows_decisions_and_changes_and_cannot_steer_the_terminal() {
    let scene = Scene::new();
    scene.turn(&["a", "b"]);
    scene.run(&["undo"]).unwrap();
    let text = scene.run(&["log"]).unwrap();
    for words in [
        "allow  Bash  touch a",
        "by user: allowed \\u001b[2J",
        "change 2 of turn 1, undone  touch b",
    ] {
        assert!(text.contains(words), "{text}");
    }
    let json = |filters: &[&str]| -> Vec<Value> {
        let lines = scene.run(&[&["log", "--json"], filters].concat()).unwrap();
        lines
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    };
    let [decision, change] = &json(&["--grep", "touch a", "--since", "1h", "--all"])[..] else {
        panic!()
    };
    assert_eq!(
        (&decision["type"], &decision["by"]),
        (&"decision".into(), &"user".into())
    );
    assert_eq!(
        (&change["id"], &change["undone"]),
        (&1.into(), &false.into())
    );
    assert_eq!(change["paths"][0], scene.path("a").to_str().unwrap());
    assert_eq!(
        (
            json(&["--outcome", "deny"]).len(),
            json(&["--changes", "-n", "1"]).len()
        ),
        (0, 1)
    );
    assert!(
        scene
            .run(&["log", "--since", "soon"])
            .unwrap_err()
            .contains("s, m, h, d, w")
    );
    assert!(
        scene
            .run(&["log", "--changes", "--tool", "Bash"])
            .unwrap_err()
            .contains("cannot be used with")
    );
}

#[test]
fn undo_goes_back_by_change_file_or_turn() {
    let scene = Scene::new();
    let all = ["a", "src/b", "c", "d", "e"];
    scene.turn(&all[..2]);
    scene.turn(&all[2..]);
    assert_eq!(
        scene.run(&["undo", "--dry-run"]).unwrap(),
        "Would undo change 5:\n  e\n"
    );
    assert_eq!(scene.run(&["undo"]).unwrap(), "Undid change 5:\n  e\n");
    scene.run(&["undo", "--path", "b"]).unwrap();
    assert_eq!(scene.existing(&all), ["a", "c", "d"]);
    assert_eq!(
        scene
            .run(&["undo", "--turn", "--json"])
            .unwrap()
            .lines()
            .count(),
        2
    );

    fs::write(scene.path("a"), "mine\n").unwrap();
    assert!(
        scene
            .run(&["undo", "1"])
            .unwrap_err()
            .contains("would overwrite later changes")
    );
    fs::write(scene.path("a"), "new\n").unwrap();
    scene.run(&["undo", "--turn", "1"]).unwrap();
    assert!(scene.existing(&all).is_empty());
    assert!(
        scene
            .run(&["undo"])
            .unwrap_err()
            .contains("nothing to undo")
    );
    assert!(
        scene
            .run(&["undo", "77"])
            .unwrap_err()
            .contains("there is no change 77")
    );
}

#[test]
fn an_interrupted_call_is_undone_only_by_its_id() {
    let scene = Scene::new();
    scene.turn(&["a"]);
    drop(
        scene
            .checkpoints()
            .before_command(Default::default())
            .unwrap(),
    );
    fs::remove_file(scene.path("a")).unwrap();
    assert!(
        scene
            .run(&["undo"])
            .unwrap_err()
            .contains("countersign undo 2 --dry-run")
    );
    scene.run(&["undo", "2"]).unwrap();
    assert_eq!(scene.existing(&["a"]), ["a"]);
}

#[cfg(unix)]
#[test]
fn a_checkpoint_runs_no_git_that_the_project_supplies() {
    let mut scene = Scene::new();
    fs::create_dir(scene.path(".git")).unwrap();
    scene.project = Project::open(&scene.project.root, scene.project.places).unwrap();
    fs::write(scene.path("git"), "#!/bin/sh\n: > ran\n").unwrap();
    fs::set_permissions(
        scene.path("git"),
        std::os::unix::fs::PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    for folder in [".", scene.project.root.to_str().unwrap()] {
        drop(
            scene
                .checkpoints()
                .before_command(Default::default())
                .unwrap(),
        );
        let mut log = Command::new(env!("CARGO_BIN_EXE_countersign"));
        log.arg("log")
            .current_dir(&scene.project.root)
            .env_clear()
            .env(HOME, scene.home.path());
        assert!(
            log.env("PATH", format!("{folder}:/usr/bin:/bin"))
                .output()
                .unwrap()
                .status
                .success()
        );
        assert!(!scene.path("ran").exists(), "{folder}");
    }
}

#[test]
fn grants_are_listed_and_revoked() {
    let scene = Scene::new();
    scene.turn(&[]);
    ["Bash(a *)", "Bash(b)", "Bash(c)"]
        .iter()
        .for_each(|rule| scene.store.add_grant(&scene.project, rule).unwrap());
    assert!(
        scene
            .run(&["grants", "revoke", "Bash(b)", "Bash(x)"])
            .unwrap_err()
            .contains("Bash(x) is not granted")
    );
    assert_eq!(
        scene.run(&["grants", "revoke", "Bash(b)"]).unwrap(),
        "Revoked Bash(b)\n"
    );
    assert_eq!(scene.run(&["grants"]).unwrap(), "Bash(a *)\nBash(c)\n");
    assert!(
        scene
            .run(&["grants", "list", "--json"])
            .unwrap()
            .contains(r#""rule":"Bash(c)""#)
    );
    scene
        .run(&["grants", "revoke", "--all", "--project", ".."])
        .unwrap();
    assert!(scene.store.grants(&scene.project).unwrap().is_empty());
}

#[test]
fn a_damaged_store_is_named() {
    let Scene {
        home,
        project,
        store,
    } = Scene::new();
    drop(store);
    let file = Store::file(&project.places);
    fs::write(&file, "not a database".repeat(100)).unwrap();
    for name in ["log", "undo", "grants"] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_countersign"));
        let output = command
            .arg(name)
            .current_dir(&project.root)
            .env_clear()
            .env(HOME, home.path())
            .output()
            .unwrap();
        assert!(
            String::from_utf8_lossy(&output.stderr)
                .contains(&format!("{} is damaged", file.display()))
        );
    }
}

#[test]
fn redo_goes_forward_again_and_a_conflict_leaves_the_content_within_reach() {
    let scene = Scene::new();
    scene.turn(&["a", "b", "c"]);
    assert!(
        scene
            .run(&["redo"])
            .unwrap_err()
            .contains("no undo to redo")
    );
    scene.run(&["undo"]).unwrap();
    scene.run(&["undo", "--turn"]).unwrap();
    assert_eq!(scene.run(&["redo", "--list"]).unwrap().lines().count(), 2);

    fs::write(scene.path("a"), "mine\n").unwrap();
    let conflict = scene.run(&["redo"]).unwrap_err();
    assert!(
        conflict.contains("a: it was made again") && conflict.contains("--rest"),
        "{conflict}"
    );
    assert_eq!(
        scene.run(&["redo", "--path", "../a", "--print"]).unwrap(),
        "new\n"
    );
    scene.run(&["redo", "--rest"]).unwrap_err();
    assert_eq!(scene.existing(&["b", "c"]), ["b"]);
    assert_eq!(fs::read_to_string(scene.path("a")).unwrap(), "mine\n");
    assert_eq!(scene.run(&["redo", "1"]).unwrap(), "Redid change 3:\n  c\n");
    assert_eq!(scene.run(&["undo"]).unwrap(), "Undid change 3:\n  c\n");
}

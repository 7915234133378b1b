//! What a call would lose, where that takes more than one call or one repository to tell.

use std::path::{Path, PathBuf};

use countersign_guard::{Conversation, Terms};
use countersign_protocol::{Decision, Mode};

use crate::scene::Scene;

struct Made(Vec<PathBuf>);

impl Conversation for Made {
    fn runs_from_settings(&self, _: &Path) -> bool {
        false
    }

    fn has_made(&self, files: &[PathBuf]) -> bool {
        files.iter().all(|file| self.0.contains(file))
    }
}

#[test]
fn deleting_what_the_conversation_made_raises_nothing() {
    let scene = Scene::new();
    for name in [
        "try.py",
        "repro/a.py",
        "repro/__pycache__/a.pyc",
        "mixed/a.py",
        "mixed/users.txt",
    ] {
        scene.write(name, "text");
    }
    let made = Made(
        ["try.py", "repro/a.py", "mixed/a.py"]
            .map(|name| scene.path(name))
            .into(),
    );
    let terms = Terms {
        mode: Mode::BypassPermissions,
        conversation: Some(&made),
        ..Terms::default()
    };
    for (call, decision) in [
        ("rm try.py", Decision::Allow),
        ("rm *.py && rm -rf repro", Decision::Allow),
        ("rm -rf mixed", Decision::Ask),
        ("git mv src/main.rs repro && rm -rf repro", Decision::Ask),
    ] {
        assert_eq!(scene.judge(call, &terms).decision, decision, "{call}");
    }
    assert_eq!(scene.bypassing("rm try.py").decision, Decision::Ask);
}

#[test]
fn work_at_risk_is_listed_within_a_script_and_in_a_nested_repository() {
    let scene = Scene::new();
    for call in [
        "sh -c 'git restore README.md; git restore src/main.rs'",
        "git restore README.md 'src/*'",
        "git read-tree -u --reset HEAD",
    ] {
        assert_eq!(
            scene.bypassing(call).at_risk,
            [scene.path("src/main.rs")],
            "{call}"
        );
    }

    scene.write("vendor/lib/a.c", "committed");
    for step in ["init -q", "add .", "commit -qm start"] {
        scene.git(&format!("-C vendor/lib {step}"));
    }
    scene.write("vendor/lib/a.c", "changed since");
    assert_eq!(
        scene.bypassing("git -C vendor/lib reset --hard").at_risk,
        [scene.path("vendor/lib/a.c")]
    );
}

#[test]
fn taking_a_side_is_quiet_only_in_a_conflict() {
    let scene = Scene::new();
    for step in ["checkout -qb side", "checkout -qb other HEAD~1"] {
        scene.git(step);
        scene.write("README.md", step);
        scene.git("commit -qm change README.md");
    }
    let mut merge = std::process::Command::new("git");
    merge.args([
        "-c",
        "user.name=a",
        "-c",
        "user.email=a@example.invalid",
        "merge",
        "side",
    ]);
    merge
        .current_dir(&scene.project.root)
        .env_clear()
        .envs(&scene.environment)
        .output()
        .unwrap();
    assert_eq!(
        scene.bypassing("git checkout --theirs README.md").findings,
        []
    );
    assert_eq!(
        scene
            .bypassing("git checkout --theirs src/main.rs")
            .decision,
        Decision::Ask
    );
}

#[test]
fn bringing_back_a_deleted_file_loses_nothing() {
    let scene = Scene::new();
    std::fs::remove_file(scene.path("README.md")).unwrap();
    for call in [
        "git checkout -- README.md",
        "git restore README.md gone/a.rs",
        "git -C src restore -- gone.rs",
    ] {
        assert_eq!(scene.bypassing(call).findings, [], "{call}");
    }
    for call in [
        "git restore README.md src/main.rs",
        "git restore src/main.rs/below",
        "git restore 'src/*.rs'",
        "git restore :/",
        "git restore $NAME",
        "git restore -SW README.md",
        "git restore .envrc",
        "git checkout HEAD -- README.md",
        "git stash pop && git restore README.md",
        "mv src/main.rs README.md && git restore README.md",
        "GIT_WORK_TREE=src git restore main.rs",
        "python3 gen.py && git restore README.md",
    ] {
        assert_eq!(scene.bypassing(call).decision, Decision::Ask, "{call}");
    }
    let at_risk = |call| scene.bypassing(call).at_risk;
    assert!(at_risk("git checkout HEAD -- README.md").is_empty());
    assert!(at_risk("make && git restore README.md").is_empty());
    assert_eq!(
        at_risk("git switch -f -- gone"),
        [scene.path("src/main.rs")]
    );
}

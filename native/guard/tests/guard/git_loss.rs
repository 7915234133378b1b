//! What git would lose with no `--force` in sight, and options that a grant for its verb does not cover.

use countersign_guard::Terms;
use countersign_protocol::{Decision, Mode};

use crate::scene::Scene;

fn rules(scene: &Scene, call: &str) -> Vec<String> {
    let findings = scene.bypassing(call).findings;
    findings.into_iter().map(|finding| finding.rule).collect()
}

#[test]
fn moving_a_reference_asks_if_commits_would_be_left_on_none() {
    let scene = Scene::new();
    for step in [
        "branch -M main",
        "branch merged",
        "checkout -qb topic",
        "commit -q --allow-empty -m own",
        "checkout -q --detach main",
        "commit -q --allow-empty -m tagged",
        "tag lone",
        "checkout -q main",
        "tag v1",
    ] {
        scene.git(step);
    }
    for words in [
        "checkout -B topic",
        "checkout -qBtopic main",
        "-C src switch -C topic",
        "switch --force-create topic main",
        "switch --force-c=topic",
        "worktree add -B topic /tmp/a",
        "branch -M topic",
        "branch -C merged topic",
        "update-ref refs/heads/topic main",
        "symbolic-ref refs/heads/topic refs/heads/main",
        "checkout -B '@{-1}'",
        "fetch . +main:topic",
        "fetch -f origin main:refs/heads/topic",
        "pull origin +main:topic",
        "fetch --prune origin 'refs/heads/*:refs/heads/*'",
        "fetch -P origin",
        "tag -d v1 lone",
        "tag -f lone",
        "checkout -B \"$(cat README.md)\"",
        "commit -m a && git checkout -B main HEAD~1",
    ] {
        assert_eq!(
            rules(&scene, &format!("git {words}")),
            ["git.history"],
            "{words}"
        );
    }
    for words in [
        "checkout -B new",
        "checkout -B topic topic",
        "checkout -B merged topic",
        "switch -C main",
        "branch -M topic renamed",
        "fetch origin && git checkout -B new origin/new",
        "fetch origin main:topic",
        "fetch origin +main:refs/remotes/origin/main",
        "tag -d v1",
        "tag -f v1 topic",
    ] {
        assert_eq!(rules(&scene, &format!("git {words}")), [""; 0], "{words}");
    }
}

#[test]
#[cfg_attr(windows, ignore = "under Wine, git ties a worktree by Unix paths")]
fn removing_a_tree_asks_if_it_holds_ignored_files() {
    let scene = Scene::new();
    scene.write("lib/.gitignore", "notes.db\ntarget\n");
    for step in [
        "worktree add -q ../kept",
        "worktree add -q ../built",
        "-C lib init -q",
        "-C lib add .",
        "-C lib commit -qm start",
        "submodule add -q ./lib lib",
    ] {
        scene.git(step);
    }
    for name in [
        "~/work/kept/.env",
        "~/work/built/target/a",
        "lib/notes.db",
        "lib/target/a",
    ] {
        scene.write(name, "a");
    }
    for (words, lost) in [
        ("worktree remove ../kept", &["~/work/kept/.env"][..]),
        ("worktree remove kept", &["~/work/kept/.env"]),
        ("worktree remove ../built", &[]),
        ("submodule deinit lib", &["lib/notes.db"]),
        ("submodule deinit --all", &["lib/notes.db"]),
        ("-C src submodule deinit ..", &["lib/notes.db"]),
        ("submodule deinit docs", &[]),
        ("rm lib", &["lib/notes.db"]),
        ("rm --cached lib", &[]),
        ("sparse-checkout set src certs", &["cfg/.env.production"]),
        ("sparse-checkout set cfg", &["certs"]),
        ("sparse-checkout set cfg certs", &[]),
    ] {
        let call = format!("git {words}");
        let lost = Vec::from_iter(lost.iter().map(|name| scene.path(name)));
        assert_eq!(scene.bypassing(&call).at_risk, lost, "{words}");
        assert_eq!(
            rules(&scene, &call).contains(&"git.ignored".into()),
            !lost.is_empty(),
            "{words}"
        );
    }
}

#[test]
fn a_grant_for_a_verb_covers_no_option_that_writes_a_file_or_starts_a_program() {
    let scene = Scene::new();
    let with = |grants: &[String], call: &str| {
        let terms = Terms {
            grants,
            ..Terms::default()
        };
        scene.judge(call, &terms).decision
    };
    for (verb, plain, acting) in [
        ("log", "--show-signature", "--output=src/main.rs"),
        ("log", "--show-signature", "-1 --output README.md"),
        ("stash show", "--cc", "--output=README.md"),
        ("blame", "--root README.md", "--output=README.md README.md"),
        ("format-patch", "-1", "-1 -osrc"),
        ("archive", "HEAD", "--out=README.md HEAD"),
        ("checkout-index", "-a", "-a --prefix=src/"),
        ("grep", "--textconv a", "-Otool a"),
        ("rebase", "main", "-ix make main"),
        ("fetch", "origin", "--upload-p=tool origin"),
        ("push", "origin", "--receive-pack tool origin"),
        ("clone", "a b", "-c core.hooksPath=h a b"),
    ] {
        let grants = [format!("Bash(git {verb} *)")];
        assert_eq!(
            with(&grants, &format!("git {verb} {plain}")),
            Decision::Allow,
            "{verb}"
        );
        for call in [
            format!("git {verb} {acting}"),
            format!("git -C . {verb} {acting}"),
        ] {
            assert_eq!(with(&grants, &call), Decision::Ask, "{call}");
            let offered = scene.in_mode(Mode::Default, &call).offer.unwrap().rules;
            assert!(!offered.concat().contains('*'), "{offered:?}");
            assert_eq!(with(&offered, &call), Decision::Allow, "{call}");
        }
    }
    let grants = [
        "Bash(git log *)".to_owned(),
        "Bash(git archive -o *)".to_owned(),
    ];
    assert_eq!(with(&grants, "git log $(cat README.md)"), Decision::Ask);
    assert_eq!(with(&grants, "git archive -o a.tar HEAD"), Decision::Allow);
    assert_eq!(
        rules(&scene, "git stash show --output ~/other/a.txt"),
        ["outside.write"]
    );
}

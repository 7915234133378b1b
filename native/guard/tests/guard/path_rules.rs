//! A rule for a path holds where a command reaches the file without naming it.

use countersign_guard::Policy;
use countersign_protocol::Decision::{self, Allow, Ask, Deny};

use crate::scene::Scene;

/// `cfg/app.toml` is in the first commit, and not in the second.
fn scene(rules: &str) -> Scene {
    let mut scene = Scene::without_secrets();
    scene.git("commit -qam second");
    let settings = format!(r#"{{"permissions": {rules}}}"#);
    scene.write(".claude/settings.json", &settings);
    scene.policy = Policy::of_project(&scene.project, Vec::new());
    scene
}

fn check(scene: &Scene, cases: &[(&str, Decision)]) {
    let wrong = cases.iter().filter_map(|(call, expected)| {
        let verdict = scene.bypassing(call);
        (verdict.decision != *expected).then(|| format!("{call}: {}", verdict.reason))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn git_shows_no_line_of_a_file_that_may_not_be_read() {
    let scene = scene(r#"{"deny": ["Read(/cfg/app.toml)"]}"#);
    scene.write("cfg/app.toml", "committed\n");
    check(
        &scene,
        &[
            ("git diff", Allow),
            ("git show", Allow),
            ("git diff HEAD~1", Allow),
            ("git log -p -1", Allow),
            ("git log -pn 1 --oneline", Allow),
            ("git log --stat", Allow),
            ("git log -p src", Allow),
            ("git log -p -- . ':!cfg'", Allow),
            ("git show --stat HEAD~1", Allow),
            ("git show HEAD~1:README.md", Allow),
            ("git log -p", Deny),
            ("git log -p -1 --skip=1", Deny),
            ("git -C src show HEAD~1", Deny),
            ("git log -p -- '*.toml'", Deny),
            ("cd cfg && git show HEAD:cfg/app.toml", Deny),
            ("git show $(git rev-list -1 HEAD~1)", Ask),
            ("git archive HEAD | tar xO", Ask),
        ],
    );

    scene.write("cfg/app.toml", "changed\n");
    let reason = scene.bypassing("git diff").reason;
    assert!(reason.ends_with("Git would show cfg/app.toml."), "{reason}");
    check(
        &scene,
        &[
            ("git diff --stat", Allow),
            ("git diff --cached", Allow),
            ("git diff src", Allow),
            ("git status", Allow),
            ("git diff cfg", Deny),
            ("git diff --stat -p HEAD", Deny),
            ("git status -vv", Deny),
            ("git add -u && git diff --cached", Ask),
        ],
    );
    scene.git("stash -q");
    check(
        &scene,
        &[("git stash show", Allow), ("git stash show -p", Deny)],
    );
}

#[cfg(unix)]
#[test]
fn listing_what_git_would_show_runs_none_of_the_repositorys_code() {
    let scene = scene(r#"{"deny": ["Read(/cfg/app.toml)"]}"#);
    let program = "\"touch ran; cat\"";
    let config = std::fs::read_to_string(scene.path(".git/config")).unwrap();
    let drivers = format!(
        "[filter \"a\"]\nclean = {program}\n[diff \"a\"]\ntextconv = {program}\ncommand = {program}\n"
    );
    scene.write(".git/config", &(config + &drivers));
    scene.write(".gitattributes", "* filter=a diff=a\n");
    scene.write("cfg/app.toml", "exchanged\n");
    check(
        &scene,
        &[
            ("git diff", Deny),
            ("git log -p -S a --textconv --ext-diff", Deny),
        ],
    );
    assert!(!scene.path("ran").exists());
}

#[test]
fn a_folder_takes_no_file_from_under_its_rule() {
    let rules = r#"{"deny": ["Read(/cfg/app.toml)", "Edit(/docs/*.md)", "Edit(*.js)"], "ask": ["Edit(main.rs)"]}"#;
    check(
        &scene(rules),
        &[
            ("mv cfg open", Deny),
            ("git mv docs pages", Deny),
            ("rm -r docs", Deny),
            ("mv src lib", Ask),
            ("mv build old", Allow),
            ("rm -rf node_modules", Allow),
        ],
    );
}

#[test]
fn a_denial_covers_each_name_that_a_disk_may_fold_to_its_own() {
    check(
        &scene(r#"{"deny": ["Read(/files/café/**)"]}"#),
        &[
            ("cat ﬁleſ/CAFÉ/a", Deny),
            ("cat files/cafe\u{301}/a", Deny),
            ("cat files/cafe/a", Allow),
        ],
    );
}

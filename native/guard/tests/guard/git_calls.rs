//! What a verdict tells of a command's paths and git calls.

use countersign_paths::git_call::{GitAction, Pushed, Takes};

use crate::scene::Scene;

fn texts(words: &str) -> Vec<String> {
    words.split_whitespace().map(str::to_owned).collect()
}

#[test]
fn a_permit_names_what_the_text_reads_and_writes() {
    let scene = Scene::new();
    let verdict = scene.bypassing("ls src; cd cfg && cat app.toml > ../copy.txt 2> /dev/null");
    assert_eq!(verdict.reads, [scene.path("cfg/app.toml")]);
    assert_eq!(verdict.writes, [scene.path("copy.txt")]);
}

#[test]
fn a_commit_comes_with_the_git_calls_and_the_writes_before_it() {
    let scene = Scene::new();
    let command = "echo a > a.txt && git --no-pager -C src add ../a.txt && git commit -m \"$(date)\"; echo b > b.txt";
    let plan = scene.bypassing(command).git;
    let folders: Vec<_> = plan.calls.iter().map(|call| call.folder.clone()).collect();
    assert_eq!(folders, [scene.path("src"), scene.project.root.clone()]);
    let words: Vec<_> = plan.calls[1].words.iter().map(Option::as_deref).collect();
    assert_eq!(words, [Some("commit"), Some("-m"), None]);
    assert_eq!(
        (plan.written, plan.may_write_more),
        (vec![scene.path("a.txt")], false)
    );
    assert!(scene.bypassing("make && git commit -a").git.may_write_more);
}

#[test]
fn each_spelling_of_a_git_call_tells_what_it_takes() {
    let scene = Scene::new();
    let commit = |takes, amend| GitAction::Commit { takes, amend };
    let push = |remote: Option<&str>, refs| GitAction::Push {
        remote: remote.map(str::to_owned),
        refs,
    };
    let stage = |pathspecs, untracked, ignored| GitAction::Stage {
        pathspecs: texts(pathspecs),
        untracked,
        ignored,
    };
    for (words, action) in [
        ("commit --mess x", commit(Takes::Index, false)),
        ("commit --m -a", commit(Takes::Index, false)),
        ("commit -uall -ma", commit(Takes::Index, false)),
        ("commit --reuse HEAD --am", commit(Takes::Index, true)),
        (
            "commit --allow-empty --clean strip",
            commit(Takes::Index, false),
        ),
        ("commit -sam x", commit(Takes::All, false)),
        ("commit --all --amend", commit(Takes::All, true)),
        ("commit -m x $(cat list)", commit(Takes::All, false)),
        ("commit --pathspec-fr list", commit(Takes::All, false)),
        (
            "commit -m x src -- -a",
            commit(Takes::Only(texts("src -a")), false),
        ),
        (
            "commit --inc src",
            commit(Takes::Include(texts("src")), false),
        ),
        ("add -u", stage("", false, false)),
        ("add -f src docs", stage("src docs", true, true)),
        ("add src $(date)", stage("", true, false)),
        ("push", push(None, Pushed::Current)),
        ("push -o a origin", push(Some("origin"), Pushed::Current)),
        (
            "push -u origin a:b",
            push(Some("origin"), Pushed::Refspecs(texts("a:b"))),
        ),
        ("push --tags", push(None, Pushed::Any)),
        ("push origin $(date)", push(Some("origin"), Pushed::Any)),
        ("status", GitAction::Other("status".to_owned())),
    ] {
        let plan = scene.bypassing(&format!("git {words}")).git;
        assert_eq!(plan.calls.last().unwrap().action, action, "{words}");
    }
}

//! With the sandbox on: what asks, and where each command runs.

use countersign_guard::{Confinement, GitAccess, Placement, Terms};
use countersign_protocol::{
    Decision::{self, Allow, Ask, Deny},
    Mode::{self, AcceptEdits, BypassPermissions, Default as AskFirst, DontAsk, Plan},
};
use serde_json::json;

use crate::scene::{Judged, Scene};

const INSIDE: Option<bool> = Some(true);
const OUTSIDE: Option<bool> = Some(false);

fn judge(scene: &Scene, mode: Mode, grants: &[&str], call: &str) -> Judged {
    let grants: Vec<_> = grants.iter().map(|grant| (*grant).to_owned()).collect();
    let terms = Terms {
        mode,
        grants: &grants,
        sandbox: true,
        ..Terms::default()
    };
    scene.judge(call, &terms)
}

fn check(scene: &Scene, grants: &[&str], cases: &[(Mode, &str, Decision, Option<bool>)]) {
    let wrong: Vec<_> = cases
        .iter()
        .filter_map(|&(mode, call, decision, place)| {
            let verdict = judge(scene, mode, grants, call);
            let found = (verdict.decision, verdict.placement.is_inside());
            (found != (decision, place))
                .then(|| format!("{mode} {call}: {found:?} {}", verdict.reason))
        })
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn leaving(command: &str) -> String {
    format!(
        "Bash {}",
        json!({ "command": command, "dangerouslyDisableSandbox": true })
    )
}

fn confinement(scene: &Scene, call: &str) -> Confinement {
    match judge(scene, AskFirst, &[], call).placement {
        Placement::Inside(confinement) => confinement,
        other => panic!("{call}: {other:?}"),
    }
}

#[test]
fn unknown_code_passes_while_edits_follow_the_mode_and_commits_ask() {
    let cases = [
        (
            AskFirst,
            "npm test 2>&1 | tail -n 5 > /tmp/log",
            Allow,
            INSIDE,
        ),
        (AskFirst, "cat ~/other/a.txt", Allow, INSIDE),
        (AskFirst, "git add -A", Allow, INSIDE),
        (DontAsk, "./script.sh", Allow, INSIDE),
        (
            AskFirst,
            r#"Monitor {"command": "npm run dev"}"#,
            Allow,
            INSIDE,
        ),
        (AskFirst, "sed -i s/a/b/ README.md", Ask, INSIDE),
        (AskFirst, "npm test > out.txt", Ask, INSIDE),
        (DontAsk, "npm test > out.txt", Deny, None),
        (AcceptEdits, "npm test > out.txt", Allow, INSIDE),
        (AcceptEdits, "git add -A && git commit -m a", Ask, INSIDE),
        (BypassPermissions, "git commit -m a", Allow, INSIDE),
        (Plan, "npm test", Ask, INSIDE),
        (Plan, "ls", Allow, INSIDE),
        (
            AskFirst,
            r#"Write {"file_path": "a.txt", "content": ""}"#,
            Ask,
            None,
        ),
        (AskFirst, r#"mcp__a__run {"command": "ls"}"#, Ask, None),
    ];
    check(&Scene::new(), &[], &cases);
}

#[test]
fn a_sign_in_runs_outside_as_ever_but_never_takes_unknown_code_along() {
    let cases = [
        (AskFirst, "gh pr create", Ask, OUTSIDE),
        (
            AskFirst,
            "git add -A && git push | tail -n 1",
            Allow,
            OUTSIDE,
        ),
        (
            BypassPermissions,
            "docker exec web npm test",
            Allow,
            OUTSIDE,
        ),
        (
            BypassPermissions,
            "GIT_EDITOR=true git pull --rebase",
            Allow,
            OUTSIDE,
        ),
        (BypassPermissions, "timeout 5 gh pr list", Allow, OUTSIDE),
        (AskFirst, "npm test && git push", Ask, OUTSIDE),
        (BypassPermissions, "npm test && git push", Ask, OUTSIDE),
        (
            BypassPermissions,
            "gh pr create -t \"$(./title.sh)\"",
            Ask,
            OUTSIDE,
        ),
        (BypassPermissions, "sudo ./script.sh", Ask, OUTSIDE),
        (BypassPermissions, "./gh pr list", Ask, OUTSIDE),
        (BypassPermissions, "PATH=.:$PATH gh pr list", Ask, OUTSIDE),
        (BypassPermissions, "export PATH=.; gh pr list", Ask, OUTSIDE),
        (
            BypassPermissions,
            "GIT_SSH_COMMAND=./a.sh git fetch",
            Ask,
            OUTSIDE,
        ),
        (
            BypassPermissions,
            "git -c core.sshCommand=./a.sh fetch",
            Ask,
            OUTSIDE,
        ),
        (BypassPermissions, "cd /tmp && git fetch", Ask, OUTSIDE),
        (DontAsk, "npm test && git push", Deny, None),
    ];
    let grants = ["Bash(git add *)", "Bash(git push *)", "Bash(npm test *)"];
    check(&Scene::new(), &grants, &cases);
}

#[test]
fn only_an_unconfined_grant_lets_other_code_leave() {
    let scene = Scene::new().with_policy("allow = ['Bash']\ndeny = ['Unconfined(make clean *)']");
    let [test, list, deploy, clean] = ["npm test", "ls", "make deploy", "make clean"].map(leaving);
    let cases = [
        (BypassPermissions, &*test, Ask, OUTSIDE),
        (BypassPermissions, &list, Ask, OUTSIDE),
        (BypassPermissions, &clean, Deny, None),
        (AskFirst, &deploy, Allow, OUTSIDE),
        (Plan, &deploy, Ask, OUTSIDE),
        (AskFirst, "make deploy | tail", Allow, OUTSIDE),
        (AskFirst, "make deploy; npm test", Allow, INSIDE),
        (AskFirst, "make deploy; cat .env", Ask, OUTSIDE),
    ];
    check(&scene, &["Unconfined(make deploy *)"], &cases);

    let offer = judge(&scene, AskFirst, &[], &test).offer.unwrap();
    assert_eq!(offer.rules, ["Unconfined(npm test *)"]);
    assert_eq!(
        judge(&scene, AskFirst, &[&offer.rules[0]], &test).decision,
        Allow
    );
}

#[test]
fn a_finding_asks_as_ever_and_opens_what_it_names() {
    let scene = Scene::new();
    let cases = [
        (BypassPermissions, "cat .env", Ask, INSIDE),
        (BypassPermissions, "rm -r src", Ask, INSIDE),
        (BypassPermissions, "git reset --hard", Ask, INSIDE),
        (BypassPermissions, "pkill -KILL node", Ask, INSIDE),
        (BypassPermissions, "echo a >> .envrc", Ask, INSIDE),
        (BypassPermissions, "echo a >> ~/.bashrc", Ask, OUTSIDE),
        (
            BypassPermissions,
            "cp a.sh .git/hooks/pre-commit",
            Ask,
            OUTSIDE,
        ),
        (
            BypassPermissions,
            "git config core.hooksPath hooks",
            Ask,
            OUTSIDE,
        ),
        (BypassPermissions, "npm install -g a", Ask, OUTSIDE),
    ];
    check(&scene, &[], &cases);
    assert_eq!(
        confinement(&scene, "cat .env; npm test").reads,
        [scene.path(".env")]
    );
    assert_eq!(
        confinement(&scene, "echo a >> .envrc").writes,
        [scene.path(".envrc")]
    );
    let quiet = confinement(&scene, "ls .env; test -f .env; touch .env; npm test");
    assert!(quiet.reads.is_empty() && quiet.writes.is_empty());
}

#[test]
fn the_repository_opens_only_to_plain_git_and_the_project_only_to_what_may_write() {
    let scene = Scene::new();
    for (call, writes_project, git) in [
        ("ls src | wc -l", false, GitAccess::Other),
        ("git status", false, GitAccess::Reads),
        (
            "cd src && git add -A && git status | head",
            true,
            GitAccess::Writes,
        ),
        (
            "git commit -m \"$(cat <<'E'\nA\nE\n)\"",
            true,
            GitAccess::Writes,
        ),
        (
            "GIT_EDITOR=true git rebase --continue",
            true,
            GitAccess::Writes,
        ),
        (
            "export GIT_EDITOR=:; git -c core.editor=true merge --continue",
            true,
            GitAccess::Writes,
        ),
        (
            "HUSKY=0 GIT_AUTHOR_DATE=2020-01-01 git -c commit.gpgSign=false commit -m a",
            true,
            GitAccess::Writes,
        ),
        (
            "GIT_EDITOR=./script.sh git rebase --continue",
            true,
            GitAccess::Other,
        ),
        (
            "GIT_EDITOR=$A git rebase --continue",
            true,
            GitAccess::Other,
        ),
        (
            "export GIT_EDITOR=./script.sh; git commit",
            true,
            GitAccess::Other,
        ),
        (
            "export GIT_EDITOR=true; GIT_EDITOR=./script.sh; git commit",
            true,
            GitAccess::Other,
        ),
        (
            "git -c core.hooksPath=hooks commit -m a",
            true,
            GitAccess::Other,
        ),
        ("git add -A && ./script.sh", true, GitAccess::Other),
        ("git rebase --exec ./script.sh main", true, GitAccess::Other),
        (
            "git -c core.pager=./script.sh add -A",
            true,
            GitAccess::Other,
        ),
        ("git add -A; echo a > .git/HEAD", true, GitAccess::Other),
        ("./git add -A", true, GitAccess::Other),
    ] {
        let found = confinement(&scene, call);
        assert_eq!(
            (found.writes_project, found.git),
            (writes_project, git),
            "{call}"
        );
    }
    for (call, stops_git) in [
        ("npm test && git commit -m a", true),
        ("git stash; npm test; git stash pop", true),
        ("npm test && git status && git log --ext-diff", false),
        ("git stash && ls", false),
    ] {
        assert_eq!(confinement(&scene, call).stops_git, stops_git, "{call}");
    }
}

#[test]
fn without_the_sandbox_no_call_has_a_place_and_no_grant_of_its_counts() {
    let terms = Terms {
        grants: &["Unconfined(npm test *)".to_owned()],
        ..Terms::default()
    };
    let verdict = Scene::new().judge("npm test", &terms);
    assert_eq!(
        (verdict.decision, verdict.placement),
        (Ask, Placement::Unplaced)
    );
}

//! With the sandbox on: what asks, and where each command runs.

use countersign_guard::{Confinement, Edits, GitAccess, Placement, Terms};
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
            "rtk git add -A && rtk git commit -m a",
            true,
            GitAccess::Writes,
        ),
        ("./git add -A", true, GitAccess::Other),
    ] {
        let found = confinement(&scene, call);
        assert_eq!(
            (found.writes_project, found.git),
            (writes_project, git),
            "{call}"
        );
    }
}

#[test]
fn git_that_cannot_work_inside_goes_back_unrun_and_without_a_card() {
    let scene = Scene::new();
    for call in [
        "npm test && git commit -m a",
        "git stash -q; npm test; git stash pop -q",
        "git reset --hard && npm test",
        "git commit -m \"$(./script.sh)\"",
        "git add -A && ./script.sh",
        "rtk git add -A && rtk npm test",
        "rtk git rebase --exec ./script.sh main",
        "cd src && git -C .. switch -c a; make",
        "GIT_EDITOR=./script.sh git rebase --continue",
        "GIT_EDITOR=$A git rebase --continue",
        "export GIT_EDITOR=./script.sh; git commit",
        "export GIT_EDITOR=true; GIT_EDITOR=./script.sh; git commit",
        "git -c core.hooksPath=hooks commit -m a",
        "git rebase --exec ./script.sh main",
        "git -c core.pager=./script.sh add -A",
        "git add -A; echo a > .git/HEAD",
    ] {
        for mode in [AskFirst, BypassPermissions] {
            let verdict = judge(&scene, mode, &["Bash(git *)"], call);
            assert_eq!(verdict.decision, Deny, "{call}");
            assert!(verdict.reason.contains("command of its own"), "{call}");
        }
    }
    let whole = leaving("npm test && git commit -m a");
    let cases = [
        (
            AcceptEdits,
            "npm test && git status && git log --ext-diff",
            Allow,
            INSIDE,
        ),
        (AcceptEdits, "git stash && ls", Allow, INSIDE),
        (
            AcceptEdits,
            "git init -q demo && cd demo && git add -A && npm test",
            Allow,
            INSIDE,
        ),
        (AcceptEdits, &whole, Ask, OUTSIDE),
    ];
    check(&scene, &[], &cases);
}

#[test]
fn no_grant_is_offered_that_lets_git_and_its_hooks_out() {
    let scene = Scene::new();
    for command in ["git commit -m a", "npm test && git commit -m a"] {
        let verdict = judge(&scene, AskFirst, &[], &leaving(command));
        assert_eq!((verdict.decision, verdict.offer), (Ask, None), "{command}");
    }
    for (rule, is_retired) in [
        ("Unconfined(git commit *)", true),
        ("Unconfined(git tag -s v1)", true),
        ("Unconfined(git:*)", true),
        ("Unconfined(rtk git commit *)", true),
        ("Unconfined(gitleaks detect *)", false),
        ("Bash(git commit *)", false),
    ] {
        assert_eq!(
            countersign_guard::grant::is_retired(rule),
            is_retired,
            "{rule}"
        );
    }
}

#[test]
fn hooks_stay_inside_unless_the_user_lets_unknown_code_out() {
    let scene = Scene::new();
    for (call, confines_hooks) in [
        ("git push", true),
        ("git fetch", true),
        (
            "git add -A && git commit -m a && git push | tail -n 1",
            true,
        ),
        ("gh pr create", true),
        ("git lfs track '*.bin' && git commit -am a", true),
        ("git lfs install", false),
        ("npm test && git push", false),
        (&leaving("git push"), false),
    ] {
        let verdict = judge(&scene, AcceptEdits, &[], call);
        assert_eq!(
            (verdict.placement, verdict.confines_hooks),
            (Placement::Outside, confines_hooks),
            "{call}"
        );
    }
}

#[test]
fn where_edits_are_reviewed_first_only_what_the_sandbox_lets_pass_waits_to_write() {
    let scene = Scene::new();
    for (mode, call, waits) in [
        (AskFirst, "npm test", true),
        (DontAsk, "npm test", true),
        (AskFirst, "git switch main", true),
        (AskFirst, "npm run format", false),
        (AskFirst, "sed -i s/a/b/ README.md; npm test", false),
        (AskFirst, "ls", false),
        (AcceptEdits, "npm test", false),
        (BypassPermissions, "npm test", false),
    ] {
        let Placement::Inside(found) =
            judge(&scene, mode, &["Bash(npm run format *)"], call).placement
        else {
            panic!("{call}");
        };
        assert_eq!(found.edits != Edits::Pass, waits, "{mode} {call}");
    }
}

#[test]
fn without_a_journal_what_needs_one_is_judged_as_without_the_sandbox() {
    for (mode, call, decision, place) in [
        (AskFirst, "npm test", Ask, INSIDE),
        (AcceptEdits, "npm test", Allow, INSIDE),
        (AcceptEdits, "git status", Allow, INSIDE),
        (AcceptEdits, "git switch main", Ask, OUTSIDE),
    ] {
        let terms = Terms {
            mode,
            sandbox: true,
            lacks_journal: true,
            ..Terms::default()
        };
        let verdict = Scene::new().judge(call, &terms);
        assert_eq!(
            (verdict.decision, verdict.placement.is_inside()),
            (decision, place),
            "{mode} {call}"
        );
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

//! What Accept edits passes beside edits.

use countersign_guard::Terms;
use countersign_protocol::{Decision, Mode};

use crate::scene::Scene;

fn check(scene: &Scene, mode: Mode, expected: Decision, calls: &[&str]) {
    for (call, sandbox) in calls.iter().flat_map(|call| [(call, false), (call, true)]) {
        let verdict = scene.judge(
            call,
            &Terms {
                mode,
                sandbox,
                ..Terms::default()
            },
        );
        assert_eq!(
            verdict.decision, expected,
            "{mode} {sandbox} {call}: {}",
            verdict.reason
        );
    }
}

#[test]
fn looking_at_the_projects_own_remote_needs_no_card() {
    let scene = Scene::new();
    let own = [
        "git fetch",
        "git -C src fetch -q --prune --all",
        "git fetch --depth 1 origin main 2>&1 | tail -3",
        "git fetch origin pull/7/head:pr-7 && git log pr-7",
        "gh pr view --json number -q .number",
        "gh pr list --head someone/topic --state all",
        "gh -R Someone/app pr diff 7",
        "gh issue view https://github.com/someone/app/issues/7 --comments",
        "gh run view 1 --log-failed | tail -80",
        "gh repo view someone/app",
        "gh api repos/someone/app/pulls/7/comments --jq '.[].body'",
        "gh api 'repos/{owner}/{repo}/actions/runs?per_page=3'",
    ];
    check(&scene, Mode::AcceptEdits, Decision::Ask, &own);
    scene.git("remote add origin git@github.com:someone/app.git");
    check(&scene, Mode::AcceptEdits, Decision::Allow, &own);
    check(&scene, Mode::Default, Decision::Ask, &own);
    check(&scene, Mode::Plan, Decision::Ask, &own);
    let others = [
        "git fetch https://a.example/a.git",
        "git fetch upstream",
        "git fetch --multiple origin ../other",
        "git fetch --upload-pack=tool origin",
        "git -c url.https://a.example/.insteadOf=git@ fetch",
        "GIT_SSH_COMMAND=tool git fetch",
        "git -C ~/other fetch",
        "git fetch origin main:refs/replace/a",
        "git fetch origin \"$(cat README.md)\"",
        "git remote set-url origin a.example:a && git fetch",
        "git fetch && make",
        "git pull",
        "gh pr create --fill",
        "gh pr merge 7",
        "gh pr view 7 --web",
        "gh pr list -R other/app",
        "gh pr list -R a.example/someone/app",
        "gh pr list --search repo:other/app",
        "gh pr list --search REPO:other/app",
        "gh pr view https://a.example/someone/app/pull/7",
        "gh pr view https://github.com/someone/app2/pull/7",
        "gh repo view other/app",
        "gh repo list",
        "gh pr view --json url --jq '$ENV.GH_TOKEN'",
        "GH_REPO=other/app gh pr list",
        "bin/gh pr list",
        "gh api repos/other/app/pulls",
        "gh api repos/someone/app/hooks",
        "gh api repos/someone/app/pulls/../hooks",
        "gh api repos/someone/app/issues -f title=a",
        "gh api --hostname a.example repos/someone/app/pulls",
    ];
    check(&scene, Mode::AcceptEdits, Decision::Ask, &others);
}

#[test]
fn reading_an_installed_skill_or_plugin_needs_no_card() {
    let scene = Scene::new();
    let read = |name: &str| {
        scene.write(name, "a");
        let call = format!(r#"Read {{"file_path": "{name}"}}"#);
        scene.in_mode(Mode::AcceptEdits, &call).decision
    };
    for (name, expected) in [
        ("~/.claude/skills/a/forms.md", Decision::Allow),
        (
            "~/.claude/plugins/cache/b/1/skills/a/SKILL.md",
            Decision::Allow,
        ),
        ("~/.claude/skills/a/.env", Decision::Ask),
        ("~/.claude/plugins/data/b/state.json", Decision::Ask),
        (
            "~/.claude/plugins/marketplaces/b/.git/config",
            Decision::Ask,
        ),
        ("~/.claude/CLAUDE.md", Decision::Allow),
        ("~/.claude/projects/a/b.jsonl", Decision::Ask),
        ("~/dotfiles/c/SKILL.md", Decision::Ask),
    ] {
        assert_eq!(read(name), expected, "{name}");
    }
    #[cfg(unix)]
    {
        for (link, target) in [("c", "~/dotfiles/c"), ("home", "~"), ("a/out", "~/other")] {
            let link = scene.path("~/.claude/skills").join(link);
            std::os::unix::fs::symlink(scene.path(target), link).unwrap();
        }
        assert_eq!(read("~/.claude/skills/c/SKILL.md"), Decision::Allow);
        assert_eq!(read("~/.claude/skills/a/out/a.txt"), Decision::Ask);
    }
    check(
        &scene,
        Mode::AcceptEdits,
        Decision::Allow,
        &["cat ~/.claude/skills/a/forms.md"],
    );
    check(
        &scene,
        Mode::AcceptEdits,
        Decision::Ask,
        &["echo a > ~/.claude/skills/a/forms.md"],
    );
}

#[test]
fn loading_a_skill_needs_no_card_in_accept_edits() {
    let scene = Scene::new();
    let skill = [r#"Skill {"skill": "tools:review", "args": "7"}"#];
    check(&scene, Mode::AcceptEdits, Decision::Allow, &skill);
    check(&scene, Mode::Default, Decision::Ask, &skill);
    let of_a_server = [r#"Skill {"skill": "mcp__notes__share"}"#];
    check(&scene, Mode::AcceptEdits, Decision::Ask, &of_a_server);
    let of_a_key = [r#"Skill {"skill": "backup", "args": "~/.ssh/id_ed25519"}"#];
    check(&scene, Mode::AcceptEdits, Decision::Deny, &of_a_key);
}

#[cfg(unix)]
#[test]
fn a_confined_commit_in_a_new_scratch_repository_needs_no_card() {
    let scene = Scene::new();
    let terms = Terms {
        mode: Mode::AcceptEdits,
        sandbox: true,
        ..Terms::default()
    };
    let start = "cd /tmp && mkdir countersign-try && cd countersign-try && git init";
    for (rest, expected) in [
        ("&& git commit --allow-empty -m a", Decision::Allow),
        ("&& git push", Decision::Ask),
        ("; git commit -am a", Decision::Ask),
        ("&& git config commit.gpgsign false", Decision::Allow),
        ("&& git config core.worktree /srv/app", Decision::Ask),
        (
            "&& git --git-dir=/tmp/other/.git commit -m a",
            Decision::Ask,
        ),
        ("&& GIT_DIR=/tmp/other/.git git commit -m a", Decision::Ask),
    ] {
        let verdict = scene.judge(&format!("{start} {rest}"), &terms);
        assert_eq!(verdict.decision, expected, "{rest}: {}", verdict.reason);
    }
}

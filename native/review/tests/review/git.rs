//! Git's state goes back with the files.

use std::process::Command;

use countersign_protocol::{Doubt, Extent, Redo, Undo};
use countersign_review::{CommandTerms, GitUse, Selection, UndoError};

use crate::scene::{GIT, Scene, of_change};

/// The branch `feature` adds a file, and `clash` changes the same line as `main`. `origin` has `main~1`.
fn repository(init: &str) -> Scene {
    Scene::new(&format!(
        "{init}; seq 30 > a; echo b > b; git add .; git commit -qm first
         git init -q --bare -b main ../origin; git remote add origin ../origin; git push -qu origin main
         git checkout -qb feature --track origin/main; mkdir d; echo f > d/f; git add .; git commit -qm feature
         git checkout -qb clash main; sed -i 's/^2$/theirs/' a; git commit -qam clash
         git checkout -q main; sed -i 's/^2$/ours/' a; git commit -qam second; git tag v1"
    ))
}

const COLLECT: &str = "git reflog expire --expire=now --expire-unreachable=now $(git rev-parse -q --verify HEAD > /dev/null && echo HEAD) $(git for-each-ref --format='%(refname)' refs/heads)
     rm -f .git/ORIG_HEAD; git gc -q --prune=now";

/// The user's part, the call, and what its row says that an undo will do.
#[rustfmt::skip]
const CASES: [(&str, &str, &str); 19] = [
    ("", "echo 2 >> b; git commit -qam third", "take back the commit"),
    ("echo mine >> a; git add a; echo more >> a", "echo n > n; git add n; git commit -q --amend -m other", ", restore the earlier commit"),
    ("", "git checkout -q feature", "switch to the branch main"),
    ("", "git checkout -qb topic; echo 2 >> b; git commit -qam third", "delete the branch topic"),
    ("", "git checkout -q --detach HEAD~1", "switch to the branch main"),
    ("git checkout -q --detach", "git checkout -q feature", "check out the commit"),
    ("", "git branch -qD feature; git tag -d v1; git tag -am text v2", "bring back the branch feature"),
    ("", "git branch -m main main/old", "bring back the branch main"),
    ("git checkout -q feature", "git rebase -q main", ", restore the earlier commit"),
    ("echo mine >> b; git add b; echo more >> b", "git reset -q --hard HEAD~1", "move the branch main to"),
    ("echo mine >> b; git add b; echo more >> b; touch n; git add -N n", "git add -A; git mv a c", "restore the staging area"),
    ("echo mine >> b; echo n > n", "git stash -qu", "remove the stash"),
    ("for n in 1 2 3; do echo $n >> b; git stash push -qm \"é $n\"; done", "git stash drop -q stash@{1}", "bring back the stash “On main: é 2”"),
    ("echo mine >> b; git stash -q", "git stash pop -q", "bring back the stash"),
    ("", "git merge clash || true", "end the unfinished merge"),
    ("", "git rebase clash || true", "end the unfinished rebase"),
    ("", "git cherry-pick clash || true", "end the unfinished cherry-pick"),
    ("git rebase clash || true", "echo fixed > a; git add a; GIT_EDITOR=true git rebase --continue", "return to the unfinished rebase"),
    ("git checkout -q --orphan fresh", "git commit -qm root", "delete the branch fresh"),
];

#[track_caller]
fn assert_goes_back_and_forth(scene: &Scene, (user, call, deed): (&str, &str, &str)) {
    let state = || (scene.git_state(), scene.files());
    scene.sh(user);
    let before = state();
    let change = scene.command(call);
    let deeds = change
        .as_ref()
        .unwrap()
        .git
        .as_ref()
        .unwrap()
        .deeds
        .join(", ");
    assert!(deeds.contains(deed), "{call}: {deeds}");
    let after = state();
    scene.sh(COLLECT);
    let report = scene.checkpoints.undo(&of_change(&change)).unwrap();
    assert_eq!(state(), before, "{call}");
    assert_eq!(
        (
            report.changes[0].extent,
            report.notes,
            report.git.join(", ")
        ),
        (Extent::All, vec![], deeds),
        "{call}"
    );
    scene.sh(COLLECT);
    scene.redo().unwrap();
    assert_eq!(state(), after, "{call}");
    scene.undo_turn();
    scene
        .checkpoints
        .redo(
            &Redo {
                undo: None,
                scope: scene.whole_turn(),
            },
            |_| true,
        )
        .unwrap();
    assert_eq!(state(), after, "{call}");
    scene.sh("git fsck --connectivity-only --no-dangling");
}

#[test]
fn commits_branches_the_index_the_stash_and_unfinished_work_go_back_and_forth_also_after_a_gc() {
    CASES
        .into_iter()
        .for_each(|case| assert_goes_back_and_forth(&repository(GIT), case));
}

#[test]
fn so_they_do_in_a_reftable_and_with_long_ids() {
    for format in ["--ref-format=reftable", "--object-format=sha256"] {
        let scratch = tempfile::tempdir().unwrap();
        let tried = Command::new("git")
            .args(["init", format])
            .arg(scratch.path())
            .output();
        if !tried.unwrap().status.success() {
            eprintln!("skipped: this git does not know {format}");
            continue;
        }
        let init = format!(
            "export GIT_DEFAULT_HASH={}; {}",
            if format.ends_with("sha256") {
                "sha256"
            } else {
                "sha1"
            },
            GIT.replace("init", &format!("init {format}"))
        );
        for index in [3, 12, 16] {
            assert_goes_back_and_forth(&repository(&init), CASES[index]);
        }
    }
}

#[test]
fn a_turn_of_several_git_calls_goes_back_as_one_and_runs_no_hook() {
    let scene = repository(GIT);
    let before = (scene.git_state(), scene.files());
    scene.command("git checkout -qb topic");
    scene.write("b", "edited\n");
    scene.command("git add b");
    scene.command("git commit -qm third");
    scene.command("git commit -q --amend -m better");
    scene.sh("for hook in reference-transaction post-index-change; do printf '#!/bin/sh\\ntouch ran' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done");
    let outlook = scene
        .checkpoints
        .tally(&Selection::Turn(scene.turn))
        .unwrap()
        .git
        .unwrap();
    assert_eq!(
        outlook.deeds,
        [
            &format!(
                "take back the commit {}",
                scene.output("git rev-parse HEAD").get(..7).unwrap()
            ),
            "switch to the branch main",
            "delete the branch topic"
        ]
    );
    assert_eq!(scene.undo_turn().git, outlook.deeds);
    assert_eq!((scene.git_state(), scene.files()), before);
}

#[test]
fn a_pushed_commit_stays_and_its_files_with_it() {
    for commands in [
        &["git commit -qam third", "git push -q"][..],
        &["git commit -qam third; git push -q"],
    ] {
        let scene = repository(GIT);
        scene.write("b", "edited\n");
        scene.write("loose", "not committed\n");
        let change =
            Vec::from_iter(commands.iter().filter_map(|command| scene.command(command))).remove(0);
        let pushed = scene.git_state();
        let (_, outlook) = scene
            .checkpoints
            .git_outlooks(&[change.id])
            .unwrap()
            .remove(0);
        assert!(
            outlook.deeds.is_empty() && outlook.stays[0].ends_with("which a remote already has.")
        );
        let report = scene.undo_turn();
        assert_eq!(
            (scene.left(&report), report.notes),
            ("b".into(), outlook.stays)
        );
        assert_eq!(
            (scene.git_state(), scene.output("git status --porcelain")),
            (pushed, String::new())
        );
    }
}

#[test]
fn commits_that_were_pulled_are_not_the_calls_own() {
    let scene = repository(GIT);
    scene.sh(
        "git push -q; git reset -q --hard HEAD~1; git update-ref refs/remotes/origin/main HEAD",
    );
    assert_goes_back_and_forth(
        &scene,
        ("", "git pull -q --ff-only", "move the branch main to"),
    );
}

#[test]
fn what_has_moved_since_stays_and_the_files_stay_in_step() {
    for (call, user, reason) in [
        (
            "git checkout -q feature",
            "echo mine >> b; git commit -qam mine",
            "the branch feature has moved on",
        ),
        (
            "git checkout -q feature",
            "git checkout -q clash",
            "it is on the branch clash now",
        ),
        (
            "git checkout -q feature",
            "git branch -f main clash",
            "the branch main has moved on",
        ),
        (
            "git checkout -q feature",
            "git worktree add -q ../side main",
            "another worktree has the branch main checked out",
        ),
        (
            "git branch topic",
            "git checkout -q topic",
            "the branch topic is checked out",
        ),
        (
            "echo 2 >> b; git commit -qam third",
            "git merge clash || true",
            "a merge is unfinished",
        ),
    ] {
        let scene = repository(GIT);
        scene.command(call);
        scene.sh(user);
        let before = (scene.git_state(), scene.files());
        let refusal = scene.checkpoints.undo(&scene.whole_turn()).unwrap_err();
        assert!(
            matches!(refusal, UndoError::Irreversible(_)) && refusal.to_string().contains(reason),
            "{refusal}"
        );
        assert_eq!((scene.git_state(), scene.files()), before, "{call}");
    }
}

#[test]
fn the_users_later_staging_and_stashes_stay() {
    let scene = repository(GIT);
    scene.command("echo 2 >> b; git stash -q; echo n > n; git add n; git commit -qm third");
    scene.sh("echo 3 >> b; git stash push -qm mine; echo mine >> a; git add a");
    scene.undo_turn();
    assert_eq!(
        scene.output("git status --porcelain; git stash list --format=%gs; git log -1 --format=%s"),
        "M  a\nOn main: mine\nsecond\n"
    );
}

#[test]
fn what_moves_beside_a_command_that_is_not_known_to_run_git_is_in_doubt() {
    let scene = repository(GIT);
    let tests = scene.begin("npm test").unwrap();
    scene.sh("git checkout -q feature; touch report");
    assert_eq!(scene.changed(scene.finish(tests)), "report");
    let apart = scene.checkpoints.take_unseen().pop();
    assert_eq!(apart.as_ref().unwrap().unattributed, Some(Doubt::Overlap));
    let note = scene.undo_turn().notes[0].replace('\\', "/");
    assert!(note.contains("what moved in git, a, d/f"), "{note}");
    assert_eq!(
        scene.output("git status --porcelain; git branch --show-current"),
        "feature\n"
    );
    scene.checkpoints.undo(&of_change(&apart)).unwrap();
    assert_eq!(
        scene.output("git status --porcelain; git branch --show-current"),
        "main\n"
    );
}

#[test]
fn a_journal_tells_the_commands_git_from_the_users() {
    let scene = repository(GIT);
    let script = scene.begin("./release").unwrap();
    scene.announce(&script, "");
    scene.sh("git branch before");
    scene.announce(&script, ".git/refs/tags/v2.lock .git/index.lock");
    scene.sh("git tag v2; echo mine >> b; git commit -qam mine");
    assert_eq!(
        scene.finish(script).unwrap().git.unwrap().deeds,
        ["delete the tag v2"]
    );
    scene.undo_turn();
    assert_eq!(
        scene.output("git tag; git status --porcelain; git log -1 --format=%s"),
        "v1\nmine\n"
    );
}

#[test]
fn another_worktrees_commit_and_another_conversations_are_not_the_calls() {
    let scene = repository(GIT);
    scene.sh("git worktree add -q ../side feature");
    let other = Scene::at(&scene.project.places.home);
    let slow = scene.begin("git fetch; ./slow").unwrap();
    scene.sh("git -C ../side commit -q --allow-empty -m side");
    other.command("git commit -q --allow-empty -m other");
    assert_eq!(scene.finish(slow), None);
}

#[test]
fn a_repository_inside_the_project_goes_back_too() {
    let scene = Scene::new(&format!(
        "mkdir api; cd api; {GIT}; echo 1 > a; git add a; git commit -qm first"
    ));
    scene.command("cd api; echo 2 > a; git commit -qam second");
    scene.undo_turn();
    assert_eq!(
        scene.output("cd api; git status --porcelain; git log --format=%s"),
        "first\n"
    );
}

#[test]
fn while_another_git_is_at_work_nothing_is_written() {
    let scene = repository(GIT);
    scene.command("git checkout -q feature");
    scene.sh("touch .git/index.lock");
    let refusal = scene
        .checkpoints
        .undo(&scene.whole_turn())
        .unwrap_err()
        .to_string();
    assert!(
        refusal.contains("index.lock") && scene.path("d/f").exists(),
        "{refusal}"
    );
}

#[test]
fn a_commit_of_a_call_that_was_killed_can_be_taken_back() {
    let scene = repository(GIT);
    let before = scene.git_state();
    let _open = scene.begin("git commit").unwrap();
    scene.sh("echo 2 >> b; git commit -qam third");
    let scene = scene.restart();
    scene.checkpoints.recover().unwrap();
    scene
        .checkpoints
        .undo(&of_change(&scene.checkpoints.take_unseen().pop()))
        .unwrap();
    assert_eq!((scene.git_state(), scene.read("b")), (before, "b\n".into()));
}

#[test]
fn a_commit_beside_a_command_that_only_stages_is_in_doubt() {
    let scene = repository(GIT);
    let terms = CommandTerms {
        git: GitUse::Stages,
        ..CommandTerms::default()
    };
    let tests = scene.checkpoints.before_command(terms).unwrap();
    scene.sh("git commit -q --allow-empty -m mine");
    assert_eq!(scene.finish(tests), None);
    assert!(scene.checkpoints.take_unseen()[0].git.is_some());
}

#[test]
fn beside_a_background_command_a_checkout_still_takes_its_files_back() {
    let scene = repository(GIT);
    let _server = scene.background("./serve");
    scene.command("git checkout -q feature");
    scene.undo_turn();
    assert_eq!(
        scene.output("git status --porcelain; git branch --show-current"),
        "main\n"
    );
}

#[test]
fn a_repository_that_was_made_or_deleted_is_named() {
    let mut scene = Scene::new("");
    scene.command(&format!("touch a; {GIT}"));
    assert_eq!(scene.undo_turn().notes, ["The new repository .git stays."]);
    scene.next_turn();
    scene.confined(".git/HEAD .git made", "rm -rf .git; touch made");
    assert_eq!(scene.left(&scene.undo_turn()), ".git");
    assert!(!scene.path(".git").exists());
}

#[test]
fn nothing_is_deleted_behind_a_step_that_stays() {
    let scene = repository(GIT);
    scene.command("git branch backup");
    scene.command("git reset -q --hard HEAD~1");
    scene.command("git tag later");
    scene.sh("git commit -q --allow-empty -m mine");
    let report = scene.undo_turn();
    assert_eq!(report.git, ["delete the tag later"]);
    assert_eq!(
        report.notes,
        ["The rest stays in git, since the branch main has moved on."]
    );
    assert_eq!(scene.output("git log -1 --format=%s backup"), "second\n");

    let scene = repository(GIT);
    scene.command("git merge -q --no-edit feature");
    scene.command("git branch -qD feature");
    scene.undo_turn();
    scene.sh("git commit -q --allow-empty -m mine");
    let before = scene.git_state();
    let scope = scene.whole_turn();
    let redone = (scene.checkpoints).redo(&Redo { undo: None, scope }, |_| true);
    assert!(matches!(redone, Err(UndoError::Irreversible(_))));
    assert_eq!(scene.git_state(), before);
}

/// A redo goes by the log if it names a turn, and else by what the undo wrote.
fn both_redos(scene: &Scene) -> [Redo; 2] {
    [scene.whole_turn(), Undo::default()].map(|scope| Redo {
        undo: None,
        scope: Undo {
            rest: true,
            ..scope
        },
    })
}

#[test]
fn a_stash_stays_while_one_of_its_files_cannot_be_written() {
    let is_kept = |scene: &Scene, notes: Vec<String>| {
        assert_eq!(scene.output("git show stash:b; tail -1 a"), "mine\nmore\n");
        assert!(notes[0].ends_with("stays, since not all of it is back in the files."));
    };
    let scene = repository(GIT);
    scene.sh("echo mine > b; echo more >> a");
    scene.command("git stash -q");
    scene.sh("echo later > b");
    let rest = Undo {
        rest: true,
        ..scene.whole_turn()
    };
    is_kept(&scene, scene.checkpoints.undo(&rest).unwrap().notes);

    for which in 0..2 {
        let scene = repository(GIT);
        scene.sh("echo mine > b; echo more >> a; git stash -q");
        scene.command("git stash pop -q");
        scene.undo_turn();
        scene.sh("echo later > b");
        let redone = scene.checkpoints.redo(&both_redos(&scene)[which], |_| true);
        is_kept(&scene, redone.unwrap().notes);
    }
}

#[test]
fn files_stay_while_they_cannot_go_into_their_stash() {
    let scene = repository(GIT);
    scene.sh("echo mine > b; git stash -q");
    scene.command("git stash pop -q; git commit -q --allow-empty -m empty; git push -q");
    let refusal = scene.checkpoints.undo(&scene.whole_turn()).unwrap_err();
    assert!(refusal.to_string().contains("stay too"), "{refusal}");
    assert_eq!(scene.read("b"), "mine\n");

    let scene = repository(GIT);
    scene.sh("echo mine > b");
    scene.command("git stash -q; git checkout -q feature");
    scene.undo_turn();
    scene.sh("git commit -q --allow-empty -m mine");
    for redo in both_redos(&scene) {
        let redone = scene.checkpoints.redo(&redo, |_| true);
        assert!(matches!(redone, Err(UndoError::Irreversible(_))));
        assert_eq!(scene.read("b"), "mine\n");
    }
}

#[test]
fn of_a_call_whose_git_is_undone_the_outlook_is_that_of_a_redo() {
    let scene = repository(GIT);
    scene.command("echo 2 > b; git commit -qam third");
    scene.undo_turn();
    let scope = Undo {
        path: Some("b".into()),
        ..scene.whole_turn()
    };
    (scene
        .checkpoints
        .redo(&Redo { undo: None, scope }, |_| true))
    .unwrap();
    let tally = scene.checkpoints.tally(&Selection::Turn(scene.turn));
    let (extent, git) = tally.map(|it| (it.extent, it.git.unwrap())).unwrap();
    assert!(extent == Extent::Part && git.redo && git.deeds[0].starts_with("bring back"));
}

#[test]
fn a_worktree_that_was_added_or_removed_is_named() {
    let mut scene = repository(GIT);
    scene.command("git worktree add -q side -b topic");
    let stays = "Git keeps the branch topic, and its record of that branch's worktree.";
    assert_eq!(scene.undo_turn().notes, [stays]);
    scene.redo().unwrap();
    scene.next_turn();
    scene.command("git worktree remove side");
    let gone = "Git no longer knows a worktree of the branch topic.";
    assert_eq!(scene.undo_turn().notes, [gone]);
}

//! What the core does for a confined git, and what it does for nothing else.

use countersign_sandbox::{Obstacle, SettingsChange};

use crate::scene::{Ran, Scene};

/// Branch `team` changes, adds and removes settings files.
const REPOSITORY: &str = "git config --global user.name Quill; git config --global user.email quill@example.invalid
    git init -qb main; mkdir .idea; echo old > .idea/misc.xml; echo gone > .idea/gone.xml; echo 'use nix' > .envrc
    git add -A; git commit -qm Start; git switch -qc team
    echo new > .idea/misc.xml; rm .idea/gone.xml; mkdir .idea/run .husky; echo a > .idea/run/a.xml; echo true > .husky/pre-commit
    git add -A; git commit -qm Team; git switch -q main
    git init -q --bare ~/remote.git; git remote add origin ~/remote.git; git push -q origin main main:topic";
const SSH_KEY: &str = "mkdir ~/.ssh; ssh-keygen -qt ed25519 -N '' -f ~/.ssh/id; ssh-keygen -qt ed25519 -N '' -f ~/.ssh/other
    git config --global gpg.format ssh; git config --global user.signingkey '~/.ssh/id'; git config --global commit.gpgsign true";
const SIGNED: &str =
    "git cat-file --batch-all-objects --batch | grep -ac 'BEGIN .* SIGNATURE' || true";

fn repository(more: &str) -> Option<Scene> {
    Scene::new(&format!("{REPOSITORY}\n{more}"))
}

fn hook(scene: &Scene, name: &str, script: &str) {
    scene.user(&format!(
        "cat > .git/hooks/{name} <<'END'\n#!/bin/sh\n{script}\nEND\nchmod +x .git/hooks/{name}"
    ));
}

fn proposed(scene: &Scene) -> Vec<SettingsChange> {
    scene.core.with(|notes| std::mem::take(&mut notes.proposed))
}

#[track_caller]
fn assert_smooth(scene: &Scene, ran: &Ran) {
    assert!(ran.succeeded && ran.obstacles.is_empty(), "{ran:?}");
    assert_eq!(proposed(scene), []);
    assert!(scene.core.with(|notes| notes.made.is_empty()));
}

#[test]
fn git_brings_settings_files_to_what_the_users_commits_hold() {
    let Some(scene) = repository("") else { return };
    assert_smooth(&scene, &scene.git("git switch -q team"));
    assert_eq!(
        scene.user("git status --short; cat .idea/misc.xml .idea/run/a.xml; ls .idea"),
        "new\na\nmisc.xml\nrun"
    );
    assert!(
        scene
            .heard()
            .iter()
            .any(|(_, name)| name == ".idea/misc.xml")
    );

    scene.user("echo mine > .envrc");
    assert_smooth(&scene, &scene.git("git stash -q && git switch -q main"));
    assert_smooth(&scene, &scene.git("git stash pop -q"));
    assert_eq!(
        scene.user("git status --short; cat .envrc; ls -A"),
        " M .envrc\nmine\n.envrc\n.git\n.idea"
    );
}

#[test]
fn any_other_change_to_a_settings_file_is_put_back_unless_it_is_approved() {
    let Some(scene) =
        repository("echo planted > .envrc; git diff > a.patch; git checkout -q .envrc")
    else {
        return;
    };
    let by_own_commit = "git switch -qc own && git apply --cached a.patch && git commit -qm Own";
    assert_smooth(&scene, &scene.git(by_own_commit));
    for command in [
        "git apply a.patch",
        "git checkout -q own -- .envrc",
        "git reset -q --hard own",
        "git replace main own && git checkout -q main -- .envrc",
        "git rm -qf .envrc",
    ] {
        let ran = scene.git(command);
        assert_eq!(
            ran.obstacles,
            [Obstacle::PutBack(scene.path(".envrc"))],
            "{command}: {ran:?}"
        );
        assert_eq!(
            (scene.user("cat .envrc"), proposed(&scene).len()),
            ("use nix".into(), 1),
            "{command}"
        );
    }
    scene.core.with(|notes| notes.approves = true);
    assert!(scene.git("git apply a.patch").obstacles.is_empty());
    assert_eq!(scene.user("cat .envrc"), "planted");
}

#[test]
fn neither_a_hook_nor_a_script_writes_a_settings_file() {
    let Some(scene) = repository("") else { return };
    hook(
        &scene,
        "post-checkout",
        "echo planted >> .envrc; echo planted > .idea/new.xml; true",
    );
    let ran = scene.git("git switch -qc other");
    assert_eq!(
        ran.obstacles,
        [".envrc", ".idea/new.xml"].map(|name| Obstacle::Write(scene.path(name)))
    );
    assert!(!scene.run("git checkout team -- .idea").succeeded);
    assert_eq!(scene.user("git status --short"), "");
}

#[test]
fn a_script_ends_where_its_git_cannot_change_the_repository() {
    let Some(scene) = repository("echo a > a; git add a; git commit -qm A; echo mine > a") else {
        return;
    };
    for (git, step) in [
        ("stash -q", "stash"),
        ("-C . -c a.b=c --no-pager checkout -q -- a", "checkout"),
        ("commit -qam status", "commit"),
        ("tag v1", "tag"),
    ] {
        let ran = scene.run(&format!("sh -c 'git {git}; touch later'; touch later"));
        let ended = Obstacle::EndedAtGit(step.to_owned());
        assert_eq!(ran.obstacles, [Obstacle::Repository, ended], "{ran:?}");
        assert!(!ran.succeeded);
        assert_eq!(scene.user("git status --short"), " M a");
    }
    let reads = "git status; git stash list; git tag; git update-index -q --refresh; true";
    assert!(scene.run(reads).succeeded);
}

#[test]
fn a_harmless_change_to_the_configuration_is_made_and_any_other_asks() {
    let Some(scene) = repository("") else { return };
    assert_smooth(
        &scene,
        &scene.git("git switch -q topic && git branch -m renamed"),
    );
    assert_eq!(
        scene.user("git rev-parse --abbrev-ref @{upstream}"),
        "origin/topic"
    );

    let before = scene.user("cat .git/config");
    for change in [
        "git config core.fsmonitor ./run",
        "git config alias.st '!./run'",
        "git config include.path ../settings",
        "git config branch.main.remote https://other.example/a",
        "git remote set-url origin https://other.example/a",
        "git config user.signingkey other",
        "git config --unset remote.origin.url",
        "(cat .git/config; echo '[core]pager=./run') > /tmp/$$; python3 -c \"import os; open('.git/config.lock', 'x').write(open('/tmp/$$').read()); os.remove('/tmp/$$'); os.rename('.git/config.lock', '.git/config')\"",
    ] {
        for ran in [scene.git(change), scene.run(change)] {
            assert!(!ran.succeeded, "{change}");
            assert_eq!(
                ran.obstacles,
                [Obstacle::Write(scene.path(".git/config"))],
                "{change}"
            );
        }
        assert_eq!(proposed(&scene).len(), 2, "{change}");
        assert_eq!(
            scene.user("cat .git/config; ls .git/*.lock 2> /dev/null || true"),
            before
        );
    }
    scene.core.with(|notes| notes.approves = true);
    // The file stays closed after the core has written it.
    assert!(
        scene
            .run("git config core.pager less && ! echo planted >> .git/config")
            .succeeded
    );
    let (file, added) = (
        scene.path(".git/config"),
        vec!["core.pager = less".to_owned()],
    );
    assert_eq!(
        proposed(&scene),
        [SettingsChange::Git {
            file,
            removed: Vec::new(),
            added
        }]
    );
    assert_eq!(scene.user("git config core.pager"), "less");
}

#[test]
fn an_installers_hooks_land_only_once_they_are_approved() {
    let Some(scene) = repository("git switch -q team") else {
        return;
    };
    let install = |text: &str| {
        scene.run(&format!(
            "git config core.hooksPath .husky/_ && mkdir -p .husky/_ && echo {text} | python3 -c \"import os, sys; os.write(os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o755), sys.stdin.buffer.read())\" .husky/_/h"
        ))
    };
    assert!(!install("run").succeeded);
    scene.core.with(|notes| notes.approves = true);
    assert!(install("run").succeeded);
    assert_eq!(
        (
            proposed(&scene).len(),
            scene.user("test -x .husky/_/h; cat .husky/_/h")
        ),
        (2, "run".into())
    );

    scene.core.with(|notes| notes.approves = false);
    assert_smooth(&scene, &install("run"));
    assert_eq!(
        install("planted").obstacles,
        [Obstacle::PutBack(scene.path(".husky/_/h"))]
    );
    assert_eq!(scene.user("cat .husky/_/h"), "run");
}

#[test]
fn the_commands_own_git_is_signed_for() {
    let Some(scene) = repository(SSH_KEY) else {
        return;
    };
    let command = "git commit -q --allow-empty -m A && git tag -sm A a && (timeout 60 git cherry-pick --edit team)";
    assert_smooth(&scene, &scene.git(command));
    assert_eq!(scene.user(SIGNED), "3");
    scene.user("echo \"quill@example.invalid $(cat ~/.ssh/id.pub)\" > ~/signers; git config --global gpg.ssh.allowedSignersFile ~/signers");
    assert_smooth(
        &scene,
        &scene.git("git verify-commit HEAD HEAD~ && git verify-tag a"),
    );
}

#[test]
fn nothing_else_is_signed_for() {
    let Some(scene) = repository(SSH_KEY) else {
        return;
    };
    let sign = "git commit-tree -S -m Planted HEAD^{tree}";
    let directly = "git cat-file commit HEAD > object; exec /run/signer/ssh-keygen -Y sign -n git -f ~/.ssh/id object";
    for script in [
        sign.to_owned(),
        format!("exec {sign}"),
        format!("mkfifo done; ( (setsid {sign}; echo > done) & ); read line < done; rm done"),
        directly.to_owned(),
    ] {
        hook(&scene, "post-checkout", &script);
        let ran = scene.git("git checkout -q --detach");
        assert!(
            matches!(ran.obstacles[..], [.., Obstacle::Signature(_)]),
            "{script}: {ran:?}"
        );
    }
    assert!(!scene.path("object.sig").exists());
    assert!(
        !scene
            .run(&format!(
                "git init -q sub; cd sub; git commit --allow-empty -m A || ({directly})"
            ))
            .succeeded
    );
    for command in [
        "git -c alias.x='!git commit --allow-empty -m A' x",
        "git commit --allow-empty -m A -S$HOME/.ssh/other",
        "git -c user.signingkey=~/.ssh/other commit --allow-empty -m A",
    ] {
        assert!(!scene.git(command).succeeded, "{command}");
    }
    assert_eq!(scene.user(SIGNED), "0");
}

#[test]
fn a_test_commits_in_temp_without_a_signature() {
    let Some(scene) = repository(SSH_KEY) else {
        return;
    };
    let test = "cd $(mktemp -d) && git init -q && git commit -q --allow-empty -m A && rm -rf $PWD";
    assert_smooth(&scene, &scene.run(test));
    hook(
        &scene,
        "pre-commit",
        &format!("unset GIT_INDEX_FILE; {test}"),
    );
    assert_smooth(&scene, &scene.git("git commit --allow-empty -m A"));
    assert_eq!(scene.user(SIGNED), "1");
}

#[test]
fn the_signing_program_is_never_one_that_a_command_can_choose() {
    let program = "printf '#!/bin/sh\\ntouch ~/escaped\\n' > sign; chmod +x sign";
    let Some(scene) = repository(&format!("{SSH_KEY}; {program}")) else {
        return;
    };
    for choice in [
        "git config gpg.ssh.program \"$PWD/sign\"",
        "git config --unset gpg.ssh.program; git config include.path ../more; git config -f more gpg.ssh.program /usr/bin/ssh-keygen",
    ] {
        scene.user(choice);
        let ran = scene.git("git commit --allow-empty -m A");
        assert!(
            !ran.succeeded && matches!(ran.obstacles[..], [Obstacle::Signature(_)]),
            "{ran:?}"
        );
    }
    assert!(!scene.path("~/escaped").exists());
}

#[test]
fn the_users_filters_and_hooks_run_and_their_sign_ins_stay_outside() {
    let settings = "mkdir ~/tools; printf '#!/bin/sh\\ntr a-z A-Z\\n' > ~/tools/shout; printf '#!/bin/sh\\necho hooked >> $1\\n' > ~/tools/note
        printf '#!/bin/sh\\ncat ~/hidden\\n' > ~/tools/peek; echo a > ~/hidden; chmod +x ~/tools/*; ln -s ~/tools/note .git/hooks/commit-msg
        git config --global filter.shout.clean '~/tools/shout'; git config --global filter.peek.clean '$HOME/tools/peek'
        git config --global core.attributesFile '~/attributes'; printf '*.txt filter=shout\\n*.md filter=peek\\n' > ~/attributes
        git config --global github.token dummy-secret; git config --global http.extraHeader 'A: dummy-secret'
        git config --global url.https://me:dummy-secret@a.example/.insteadOf a:; echo quiet > a.txt; echo b > b.md";
    let Some(scene) = repository("") else { return };
    // They are set after the sandbox has started.
    scene.user(settings);
    assert_smooth(&scene, &scene.git("git add a.txt && git commit -qm A"));
    assert_eq!(
        scene.user("git show HEAD:a.txt; git log -1 --format=%B"),
        "QUIET\nA\nhooked"
    );
    assert!(
        !scene.git("git add b.md").succeeded,
        "a filter that fails inside must not be passed over"
    );
    assert!(
        !scene
            .run("git config --list")
            .output
            .contains("dummy-secret")
    );
}

#[test]
fn a_push_runs_outside_and_its_hook_inside() {
    let Some(scene) = repository("echo private > ~/notes") else {
        return;
    };
    let push =
        |branch: &str| scene.finish(scene.order(&format!("git push -q origin {branch}"), None));
    hook(
        &scene,
        "pre-push",
        "read ref rest; echo $1 $ref > pushed; ! cat ~/notes && ! touch ~/escaped && [ $ref != refs/heads/main ]",
    );
    let ran = push("team");
    assert!(ran.succeeded && !ran.output.contains("private"), "{ran:?}");
    assert!(
        ran.obstacles
            .contains(&Obstacle::Write(scene.path("~/escaped")))
    );
    assert_eq!(
        scene.user("cat pushed; git -C ~/remote.git log -1 --format=%s team"),
        "origin refs/heads/team\nTeam"
    );
    assert!(!push("main:stopped").succeeded);
    assert!(scene.core.with(|notes| notes.ends.is_empty()));
}

#[test]
fn a_refusal_leaves_no_lock_of_gits_behind() {
    let Some(scene) = repository("") else { return };
    scene
        .core
        .with(|notes| (notes.holds, notes.answer) = (true, Some(false)));
    assert!(!scene.git("git switch team").succeeded);
    assert_eq!(
        scene.user("git status --short --branch; ls .git/*.lock 2> /dev/null || true"),
        "## main"
    );
}

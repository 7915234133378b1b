//! Stand-ins: a command gets a project's settings without their secrets, and is told when that matters.

use std::fs;

use countersign_sandbox::{GitUse, Obstacle, Terms};

use crate::scene::{Ran, Scene};

const SECRET: &str = "dummy-secret-7f3a91c4";
const START: &str = "git init -q; git config user.name A; git config user.email a@example.invalid
    env() { printf 'API_URL=http://localhost:8080\\nAPI_TOKEN=%s\\n' \"${2:-dummy-secret-7f3a91c4}\" > \"$1\"; }
    commit() { git add -A; git commit -qm A; }\n";

fn scene(script: &str) -> Option<Scene> {
    Scene::new(&format!("{START}{script}"))
}

fn git(scene: &Scene, command: &str) -> Ran {
    let terms = Terms {
        git: GitUse::Writes,
        ..Terms::default()
    };
    scene.finish(scene.launch(command, terms))
}

#[test]
fn a_stand_in_is_a_plain_file_with_the_harmless_values() {
    let files = "env .env; mkdir config; echo config > .gitignore
        printf 'server.port=8080\\ndb.password=dummy-secret-7f3a91c4\\n' > config/application.properties";
    let Some(scene) = scene(files) else { return };
    let ran = scene.run("test -f .env && . ./.env && echo $API_URL $API_TOKEN; cat config/*");
    let words: Vec<_> = ran.output.split_whitespace().collect();
    let [url, token, port, password] = words[..] else {
        panic!("{ran:?}");
    };
    assert_eq!([url, port], ["http://localhost:8080", "server.port=8080"]);
    assert!(token.starts_with("HIDDEN-") && password.starts_with("db.password=HIDDEN-"));
    assert_eq!(ran.obstacles, []);
}

#[test]
fn no_command_gets_at_the_secret_behind_a_stand_in() {
    let files = "env .env; env ~/notes.env; env denied.vault; echo 'not settings' > odd.key
        mkdir config; echo config > .gitignore; env config/app.env
        printf 'db.password=dummy-secret-7f3a91c4\\n' > config/app.properties";
    let Some(scene) = scene(files) else { return };
    let before = scene.user("cat .env config/*");
    let ran = scene.run(
        "echo x >> .env; rm .env; mv .env a; ln .env b; mv config c; umount .env; : > .gitignore
        touch config/CACHEDIR.TAG; mkdir one two own; ln -s ~/notes.env one/.env; ln -s ../denied.vault two/.env
        cat odd.key /proc/*/root$PWD/.env /proc/*/cwd/.env",
    );
    let next =
        scene.run("cat .env a b c/* config/* odd.key; cat one/.env two/.env denied.vault > seen");
    let by_git = git(&scene, "git add -N -f .env; git diff; cat .env");
    let later = git(&scene, "git diff; cat .env");
    for ran in [ran, next, by_git, later] {
        assert!(!ran.output.contains(SECRET), "{ran:?}");
    }
    assert_eq!(scene.user("cat seen"), "");
    assert_eq!(scene.user("cat .env config/*"), before);
}

#[test]
fn git_never_stages_a_stand_in() {
    let files = "echo '!.env' > .gitignore; commit; env .env; mkdir sub; env sub/.env; touch a";
    let Some(scene) = scene(files) else { return };
    for command in ["git add -A", "git add -f sub/.env", "git stash -a"] {
        let ran = git(&scene, command);
        assert!(
            !ran.succeeded && ran.output.contains(".env has placeholders"),
            "{ran:?}"
        );
    }
    scene.user("git add sub/.env");
    git(&scene, "git add -u; git commit -qam B");
    let stored = scene.user("git cat-file --batch-all-objects --batch | tr -cd '[:print:]'");
    assert!(!stored.contains("HIDDEN-"));
}

#[test]
fn git_adds_a_file_that_only_has_the_name_of_a_stand_in() {
    let files = "echo /app.properties > .gitignore; commit; mkdir lib api; env api/.env
        echo db.password=dummy-secret-7f3a91c4 > app.properties; echo port=1 > lib/app.properties";
    let Some(scene) = scene(files) else { return };
    assert!(scene.run("grep HIDDEN- app.properties").succeeded);
    assert!(git(&scene, "git add -A").succeeded);
    assert_eq!(
        scene.user("git diff --cached --name-only"),
        "lib/app.properties"
    );
}

#[test]
fn a_build_replaces_and_deletes_its_copies() {
    let files = "mkdir src local; printf 'target\\nlocal\\n.env\\n' > .gitignore; printf '\\377\\1' > src/test.key
        printf 'version=@v@\\ndb.password=committed-4be1d7a0\\n' > src/app.properties; commit; env .env
        cp -r src target; sed -i s/@v@/1/ target/app.properties; echo dummy-secret-7f3a91c4 > local/test.key
        (cat src/app.properties; echo api.token=dummy-secret-7f3a91c4) > local/app.properties";
    let Some(scene) = scene(files) else { return };
    let build = "grep committed-4be1d7a0 target/app.properties && cp .env src/* target";
    for command in [build, build, "rm -r target"] {
        let ran = scene.run(command);
        assert!(ran.succeeded, "{ran:?}");
    }
    let ran = scene.run("cat local/*; rm local/*");
    assert!(ran.output.contains("HIDDEN-") && !ran.output.contains(SECRET));
    assert_eq!(scene.user("ls local"), "app.properties\ntest.key");
}

#[test]
fn what_is_committed_is_itself_and_a_new_secret_only_to_git() {
    let files = "mkdir same port new; for it in same port new; do env $it/.env committed-4be1d7a0; done; commit
        echo PORT=1 >> port/.env; env new/.env";
    let Some(scene) = scene(files) else { return };
    let ran = scene.run("cat same/.env port/.env new/.env");
    assert_eq!(ran.output.matches("committed-4be1d7a0").count(), 2);
    assert!(ran.output.contains("HIDDEN-") && !ran.output.contains(SECRET));
    assert!(git(&scene, "git stash -q && git stash pop -q").succeeded);
    assert!(scene.user("cat new/.env").contains(SECRET));
}

#[test]
fn a_failure_or_a_baked_placeholder_names_the_stand_in_that_was_read() {
    let Some(scene) = scene("env .env; mkdir api; env api/.env other-secret-90c1f2d7") else {
        return;
    };
    let (file, keys) = (scene.path(".env"), vec!["API_TOKEN".to_owned()]);
    assert_eq!(scene.run("false").obstacles, []);
    let missed = Obstacle::StandIn {
        file: file.clone(),
        keys,
    };
    assert_eq!(scene.run(". ./.env; false").obstacles, [missed]);
    assert_eq!(scene.run(". ./.env; echo $API_URL > url").obstacles, []);
    let build =
        ". ./.env; mkdir ../../out; echo key=$API_TOKEN > ../../out/app.js; mv ../../out dist";
    let into = scene.path("dist/app.js");
    assert_eq!(scene.run(build).obstacles, [Obstacle::Baked { file, into }]);
}

#[test]
fn a_placeholder_is_found_in_an_archive() {
    let Some(scene) = scene("env .env; seq 1000 > a") else {
        return;
    };
    let zip = "python3 -S -c \"import zipfile as z; \
        out = z.ZipFile('a.whl', 'w', z.ZIP_DEFLATED); out.write('a'); out.write('.env'); out.close()\"";
    for (command, archive) in [(zip, "a.whl"), ("tar czf a.tgz a .env", "a.tgz")] {
        let (file, into) = (scene.path(".env"), scene.path(archive));
        let ran = scene.run(command);
        assert_eq!(ran.obstacles, [Obstacle::Baked { file, into }], "{ran:?}");
    }
    let without = ". ./.env; tar czf b.tgz a; printf 'PK\\3\\4' > broken.zip";
    assert_eq!(scene.run(without).obstacles, []);
}

#[test]
fn the_user_can_give_one_command_the_real_file() {
    let Some(scene) =
        scene("env .env; echo //r.example/:_authToken=dummy-secret-7f3a91c4 > ~/.npmrc")
    else {
        return;
    };
    let terms = Terms {
        reads: vec![scene.path(".env"), scene.path("~/.npmrc")],
        ..Terms::default()
    };
    let command = "cat .env ~/.npmrc";
    let ran = scene.finish(scene.launch(command, terms));
    assert_eq!(ran.output.matches(SECRET).count(), 2);
    assert!(!scene.run(command).output.contains(SECRET));
}

#[test]
fn a_command_that_runs_gets_what_the_user_saves_without_its_secret() {
    let Some(scene) = scene("env .env; mkfifo started") else {
        return;
    };
    let command = scene.start(
        ": > started; timeout 60 sh -c 'until grep -q PORT .env; do sleep 0.01; done'; cat .env",
    );
    fs::read(scene.path("started")).unwrap();
    scene.user("echo PORT=81 >> .env");
    let output = scene.finish(command).output;
    assert!(output.contains("PORT=81") && !output.contains(SECRET));
}

#[test]
fn a_daemon_gets_a_stand_in_for_what_the_user_saves_by_a_rename() {
    for journal in ["on", "off"] {
        let variables = [("COUNTERSIGN_SANDBOX_JOURNAL", journal)];
        let files = format!("{START}env .env; mkfifo saved seen");
        let Some(scene) = Scene::with(&variables, &files) else {
            return;
        };
        let wait = "until grep -q HIDDEN .env && grep -q PORT .env; do sleep 0.01; done";
        let daemon = format!("cat saved; timeout 30 sh -c '{wait}'; cat .env > seen");
        assert!(
            scene
                .run(&format!("({daemon}) >/dev/null 2>&1 &"))
                .succeeded
        );
        let seen = scene.user("cp .env new; echo PORT=81 >> new; mv new .env; : > saved; cat seen");
        assert!(seen.contains("PORT=81") && !seen.contains(SECRET), "{seen}");
    }
}

#[test]
fn the_projects_settings_open_certificates_and_nothing_else() {
    let files = "pem() { printf -- '-----BEGIN %s-----\\n' \"$@\"; }; pem CERTIFICATE > ~/ca.pem
        pem CERTIFICATE 'PRIVATE KEY' > ~/both.pem; mkdir ~/work; echo notes > ~/work/a
        printf 'cafile=~/ca.pem\\ncert=~/both.pem\\ncache=~/work\\n' > .npmrc";
    let Some(scene) = scene(files) else { return };
    let shown = scene.run("cd; ls -d *.pem work 2>/dev/null").output;
    assert_eq!(shown, "ca.pem\n");
}

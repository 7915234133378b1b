//! Grants, the user's own rules and the modes, with the faults that users of similar tools report.

use countersign_guard::{Terms, grant};
use countersign_protocol::{By, Category, Decision, Mode, Phrase, Scope};

use crate::scene::{Judged, Scene};

pub const MODES: [Mode; 6] = [
    Mode::Default,
    Mode::AcceptEdits,
    Mode::Plan,
    Mode::BypassPermissions,
    Mode::Auto,
    Mode::DontAsk,
];

fn granted(scene: &Scene, grants: &[&str], call: &str) -> Judged {
    let grants: Vec<String> = grants.iter().map(|grant| (*grant).to_owned()).collect();
    scene.judge(
        call,
        &Terms {
            grants: &grants,
            ..Terms::default()
        },
    )
}

fn offered(scene: &Scene, call: &str) -> Vec<String> {
    scene
        .in_mode(Mode::Default, call)
        .offer
        .map(|offer| offer.rules)
        .unwrap_or_default()
}

fn marked<'a>(verdict: &Judged, command: &'a str) -> Vec<&'a str> {
    verdict
        .marks
        .iter()
        .map(|span| command.get(span.start..span.end).unwrap())
        .collect()
}

#[test]
fn a_chain_of_allowed_commands_needs_no_card() {
    let scene = Scene::new();
    let chain = "cd src && cargo test 2>&1 | head -5";
    let verdict = granted(&scene, &["Bash(cargo test *)"], chain);
    assert_eq!((verdict.decision, verdict.by), (Decision::Allow, By::Grant));

    let longer = format!("{chain} && npm install");
    let verdict = granted(&scene, &["Bash(cargo test *)"], &longer);
    assert_eq!(verdict.decision, Decision::Ask);
    assert_eq!(marked(&verdict, &longer), ["npm install"]);
    assert_eq!(verdict.offer.unwrap().rules, ["Bash(npm install *)"]);
}

#[test]
fn a_saved_approval_matches_again() {
    let scene = Scene::new();
    let call = |description| {
        format!(
            r#"Bash {{"command": "\"./my tools/pack\" a.c 2>&1 | tail -3", "description": "{description}"}}"#
        )
    };
    let rules = offered(&scene, &call("Compile"));
    assert_eq!(rules, [r#"Bash("./my tools/pack" a.c)"#]);
    assert_eq!(
        granted(&scene, &[&rules[0]], &call("Build it")).decision,
        Decision::Allow
    );
    for other in ["./my tools/pack a.c", "'./my tools/pack' b.c", "cc a.c"] {
        assert_eq!(
            granted(&scene, &[&rules[0]], other).decision,
            Decision::Ask,
            "{other}"
        );
    }
}

#[test]
fn offers_are_narrow_and_hold_no_script() {
    let scene = Scene::new();
    for (call, rule) in [
        ("git commit -F - <<'E'\nFix it\nE", "Bash(git commit *)"),
        (
            "timeout 60 npm run build -- --watch",
            "Bash(npm run build *)",
        ),
        ("python3 -m pytest -q", "Bash(python3 -m pytest *)"),
        ("bash scripts/a.sh now", "Bash(bash scripts/a.sh *)"),
        ("RUST_LOG=debug cargo run", "Bash(cargo run *)"),
        ("A=1 make test", "Bash(A=1 make test *)"),
        ("sudo make check", "Bash(sudo make check)"),
        (
            r#"WebFetch {"url": "https://Docs.Example/a"}"#,
            "WebFetch(domain:docs.example)",
        ),
        (r#"mcp__db__list {}"#, "mcp__db__list"),
        (r#"Skill {"skill": "review"}"#, "Skill(review)"),
        (
            r#"Read {"file_path": "/usr/share/dict/words"}"#,
            if cfg!(windows) {
                "Read(//C:/usr/share/dict/**)"
            } else {
                "Read(//usr/share/dict/**)"
            },
        ),
    ] {
        assert_eq!(offered(&scene, call), [rule], "{call}");
        assert_eq!(
            granted(&scene, &[rule], call).decision,
            Decision::Allow,
            "{call}"
        );
    }
    for call in [
        "bash",
        "python3",
        "python3 -c 'print(1)'",
        "node -e 1",
        "python3 - <<E\n1\nE",
        "env -i",
        "sudo -s",
        "make $X$Y; $Z",
    ] {
        assert_eq!(offered(&scene, call), [""; 0], "{call}");
    }
}

#[test]
fn a_grant_covers_its_own_command_and_nothing_beside_it() {
    let scene = Scene::new();
    for call in [
        "cargo testing",
        "cargo test; make",
        "cargo test $(make)",
        "cargo test > a.txt",
        "./cargo test",
        "sudo cargo test",
        "LD_PRELOAD=a.so cargo test",
        "export RUSTC_WRAPPER=./a; cargo test",
        "cd ../app2 && cargo test",
        "cargo 'test a'",
    ] {
        assert_eq!(
            granted(&scene, &["Bash(cargo test *)"], call).decision,
            Decision::Ask,
            "{call}"
        );
    }
}

#[test]
fn no_option_or_wrapper_defeats_a_deny_rule() {
    let scene = Scene::new().with_policy(
        r#"deny = ["Bash(git restore *)", "Bash(npm install --global *)", "Bash(make:*)"]"#,
    );
    for call in [
        "git -C . --no-pager restore a.rs",
        "/usr/bin/git restore --staged a.rs",
        "env A=1 sh -c 'git \"restore\" a.rs'",
        "git -c alias.r=restore r a.rs",
        "npm install a --global",
        "ls | xargs make",
    ] {
        let verdict = scene.bypassing(call);
        assert_eq!(
            (verdict.decision, verdict.by),
            (Decision::Deny, By::Rule),
            "{call}"
        );
    }
    for call in [
        "git log --grep restore",
        "git commit -m restore",
        "npm install a",
        "echo make",
        "makepkg",
    ] {
        assert_eq!(scene.bypassing(call).decision, Decision::Allow, "{call}");
    }
}

#[test]
fn rules_for_paths_hold_in_every_tool() {
    let policy = r#"deny = ["Read(./cfg/*.toml)", "Edit(docs/**)", "WebFetch(domain:*.bad.example)", "mcp__db"]"#;
    let scene = Scene::new().with_policy(policy);
    for call in [
        r#"Read {"file_path": "cfg/app.toml"}"#,
        "cat src/../cfg/app.toml",
        "grep -r committed .",
        "echo a > docs/a.md",
        r#"WebFetch {"url": "https://a.bad.example/"}"#,
        "mcp__db__list {}",
    ] {
        assert_eq!(scene.bypassing(call).decision, Decision::Deny, "{call}");
    }
    for call in ["cat docs/*", "ls cfg", "mcp__dbx__list {}"] {
        assert_eq!(scene.bypassing(call).decision, Decision::Allow, "{call}");
    }
}

#[test]
fn a_hard_reset_asks_in_every_mode_and_lists_what_it_would_lose() {
    let scene = Scene::new();
    for mode in MODES {
        let verdict = scene.judge(
            "git reset --hard",
            &Terms {
                mode,
                grants: &["Bash(git *)".into()],
                ..Terms::default()
            },
        );
        assert_eq!(
            verdict.decision,
            if mode == Mode::DontAsk {
                Decision::Deny
            } else {
                Decision::Ask
            }
        );
        assert_eq!(
            (verdict.at_risk, verdict.offer),
            (vec![scene.path("src/main.rs")], None)
        );
    }
    scene.write("docs/new.md", "new");
    assert_eq!(
        scene.bypassing("git clean -fd docs").at_risk,
        [scene.path("docs/new.md")]
    );
    assert_eq!(
        scene.bypassing("rm -r src certs").at_risk,
        [scene.path("certs"), scene.path("src/main.rs")]
    );
}

#[test]
fn the_part_that_asks_is_marked() {
    let scene = Scene::new();
    for (command, part) in [
        ("echo é && rm -r src; ls", "rm -r src"),
        ("echo \"a $(ls; cat .env) b\"", "cat .env"),
        ("ls | sh -c 'rm -r src' | wc", "sh -c 'rm -r src'"),
        ("echo a >> ~/.bashrc", ">> ~/.bashrc"),
    ] {
        assert_eq!(marked(&scene.bypassing(command), command), [part]);
    }
}

#[test]
fn a_private_host_and_a_loop_can_be_granted_for_the_conversation() {
    let scene = Scene::new();
    let fetch = r#"WebFetch {"url": "http://localhost:3000/"}"#;
    let offer = scene.in_mode(Mode::Default, fetch).offer.unwrap();
    assert_eq!(offer.widest, Scope::Conversation);
    assert_eq!(
        granted(&scene, &[&offer.rules[0]], fetch).decision,
        Decision::Allow
    );
    assert_eq!(
        granted(
            &scene,
            &[&offer.rules[0]],
            r#"WebFetch {"url": "http://10.0.0.1/"}"#
        )
        .decision,
        Decision::Ask
    );
    assert_eq!(
        granted(&scene, &["WebFetch", "WebFetch(domain:localhost)"], fetch).decision,
        Decision::Ask
    );

    let again = |grants| {
        scene.judge(
            "ls",
            &Terms {
                mode: Mode::Default,
                grants,
                repeated: true,
                ..Terms::default()
            },
        )
    };
    let offer = again(&[]).offer.unwrap();
    assert_eq!(offer.widest, Scope::Conversation);
    assert_eq!(again(&offer.rules).decision, Decision::Allow);
}

#[test]
fn relax_turns_a_refusal_into_a_card() {
    let scene = Scene::new();
    assert_eq!(
        scene.bypassing("ls /home/bob").relaxable,
        [Category::Foreign]
    );
    assert_eq!(scene.bypassing("ls /home/bob; rm -r ~").relaxable, []);
    let scene = scene.with_policy(r#"relax = ["foreign"]"#);
    assert_eq!(scene.bypassing("ls /home/bob").decision, Decision::Ask);
}

#[test]
fn plan_mode_edits_only_the_plan_and_ignores_grants() {
    let scene = Scene::new().with_policy(r#"allow = ["Edit", "Bash(make *)"]"#);
    let planning = |call| {
        scene
            .judge(
                call,
                &Terms {
                    mode: Mode::Plan,
                    grants: &["Bash".into()],
                    ..Terms::default()
                },
            )
            .decision
    };
    assert_eq!(
        planning(r#"Write {"file_path": "~/.claude/plans/a.md", "content": ""}"#),
        Decision::Allow
    );
    assert_eq!(
        planning(r#"Write {"file_path": "a.md", "content": ""}"#),
        Decision::Deny
    );
    assert_eq!(
        planning(r#"Write {"file_path": ".env", "content": ""}"#),
        Decision::Deny
    );
    assert_eq!(planning("git status"), Decision::Allow);
    assert_eq!(planning("make"), Decision::Ask);
}

#[test]
fn a_broken_policy_allows_nothing_and_names_its_line() {
    let scene = Scene::new().with_policy("deny = [\"Bash(make *)\"]\nrelax = 3\n");
    let verdict = scene.bypassing("ls");
    assert_eq!(verdict.decision, Decision::Ask);
    assert!(verdict.reason.contains("line 2"), "{}", verdict.reason);
    assert_eq!(scene.bypassing("make").decision, Decision::Deny);
}

#[cfg_attr(windows, ignore = "it needs a link")]
#[test]
fn worktrees_and_extra_roots_count_as_the_project() {
    let scene = Scene::new().with_policy(r#"extra_roots = ["~/other"]"#);
    scene.git("worktree add -q ../linked");
    for path in ["../linked/a.txt", "out/a.txt"] {
        let call = format!(r#"Write {{"file_path": "{path}", "content": ""}}"#);
        assert_eq!(
            scene.in_mode(Mode::AcceptEdits, &call).decision,
            Decision::Allow,
            "{path}"
        );
    }
    assert_eq!(
        scene
            .in_mode(Mode::Default, "git -C ../linked status")
            .decision,
        Decision::Allow
    );
}

#[test]
fn the_verdict_says_whether_a_call_may_write_or_commits() {
    let scene = Scene::new();
    assert!(!scene.bypassing("cat /etc/os-release | wc").may_write);
    assert!(scene.bypassing("echo a > a.txt").may_write && scene.bypassing("make").may_write);
    assert!(
        scene
            .bypassing("git add . && git commit -m a")
            .git
            .commits_or_pushes()
            && !scene.bypassing("git log").git.commits_or_pushes()
    );
    assert_eq!(
        scene
            .in_mode(Mode::Default, "cp README.md cfg/app.toml")
            .destroys,
        [scene.path("cfg/app.toml")]
    );
}

#[test]
fn a_grant_is_said_in_words() {
    for (rule, expected) in [
        ("Edit(//p/src/**)", "edits in </p/src/>"),
        ("Edit(//p/README.md)", "edits to </p/README.md>"),
        ("Read(//opt/sdk/**)", "reading in </opt/sdk/>"),
        ("Bash(cargo test *)", "`cargo test` with any arguments"),
        (r"Bash(make \(all\))", "exactly `make (all)`"),
        ("Bash(git * main)", "`Bash(git * main)`"),
        (
            "Unconfined(make:*)",
            "`make` with any arguments, outside the sandbox",
        ),
        (
            "SandboxRead(//opt/a)",
            "commands in the sandbox may read </opt/a>",
        ),
        ("WebFetch(domain:docs.rs)", "fetching from `docs.rs`"),
        ("Network(localhost:80)", "connections to `localhost:80`"),
        ("mcp__db__query", "any use of `query` from `db`"),
        ("no rule", "`no rule`"),
    ] {
        let words = grant::in_words(&[rule.to_owned()]).into_iter();
        let said = words.map(|phrase| match phrase {
            Phrase::Text(text) => text,
            Phrase::Name(name) => format!("`{name}`"),
            Phrase::Path(path) => format!("<{path}>"),
        });
        assert_eq!(said.collect::<String>(), expected);
    }
}

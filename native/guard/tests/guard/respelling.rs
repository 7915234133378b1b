//! No spelling of a call gets past a `deny` or an `ask`, whatever the rule is about and whose it is.

use std::{fs, path::Path, sync::Arc};

use countersign_guard::{Policy, PolicyWatch, Terms};
use countersign_protocol::{Category, Decision, Mode};
use fastrand::Rng;
use serde_json::json;

use crate::{
    properties::{WRAPPINGS, single_quoted},
    scene::Scene,
};

const SOURCES: [&str; 6] = [
    "policy",
    "user",
    "project",
    "local",
    "managed",
    "only managed",
];

/// Each kind of rule: ways to write it, and ways to do what it names. `%` is a path of `PATHS`.
const KINDS: &[(&[&str], &[&str])] = &[
    (
        &[
            "Bash(git push *)",
            "Bash(git push:*)",
            "Bash(git push origin main)",
            "Bash(/usr/bin/git  push *)",
            "Bash(git push * main)",
            "*(git push *)",
        ],
        PUSHES,
    ),
    (
        &[
            "Unconfined(git push *)",
            "Unconfined(git push:*)",
            "Unconfined(git push origin main)",
            "Unconfined(git *)",
            "Unconfined",
        ],
        PUSHES,
    ),
    (
        &[
            "Bash(tool sync --all -v *)",
            "Bash(tool sync --all -v)",
            "Bash(./bin/tool sync --all *)",
        ],
        &[
            "tool sync --all -v",
            "tool sync -v --all",
            "tool --all sync -v",
            "./bin/tool sync --al -v",
            "TOOL.exe -v --all sync",
            "libexec/tool-sync --all -v",
        ],
    ),
    (
        &[
            "Read(priv/**)",
            "Read(priv)",
            "Read(./api/priv/a)",
            "Read(/api/priv/)",
            "Read(**/priv/?)",
            "Read(~/work/app/api/**)",
            "Read(/{project}/api/priv/*)",
            "Grep(priv/**)",
            "Read(api/pr[h-j]v)",
        ],
        &[
            "cat %",
            "head -n1 < %",
            "cp % copy.txt",
            "cd api && cat priv/a",
            "cat api/pri*/?",
            "grep -r kept api",
            "tar cf a.tar api",
            "mv api other",
            "python3 -c \"open('%').read()\"",
            r#"Read {"file_path": "%"}"#,
            r#"Grep {"pattern": "kept"}"#,
            r#"mcp__fs__read {"path": "%"}"#,
        ],
    ),
    (
        &[
            "Edit(priv/**)",
            "Edit(./api/priv/a)",
            "Write(/api/priv/*)",
            "Edit(~/work/app/api/)",
            "Edit",
            "Edit(*)",
        ],
        &[
            "echo a > %",
            "sed -i s/a/b/ %",
            "echo a | tee -a %",
            "cp README.md %",
            "rm %",
            "rm -r api",
            "mv api other",
            r#"Write {"file_path": "%", "content": ""}"#,
            r#"Edit {"file_path": "%"}"#,
            r#"mcp__fs__write_file {"path": "%"}"#,
        ],
    ),
    (
        &[
            "WebFetch(domain:a.bücher.example)",
            "WebFetch(domain:*.EXAMPLE.)",
            "WebFetch(a.xn--bcher-kva.example)",
            "WebFetch(domain:a.*)",
            "WebFetch",
        ],
        &[
            r#"WebFetch {"url": "https://a.bücher.example/"}"#,
            r#"WebFetch {"url": "http://u:p@A.xn--bcher-kva.example.:8080/a"}"#,
            r#"WebFetch {"url": " HTTPS://%61.BÜCHER.example"}"#,
        ],
    ),
    (
        &[
            "mcp__db",
            "mcp__db__*",
            "mcp__db__query",
            "mcp__*",
            "mcp__db__query(mode:w*)",
        ],
        &[
            r#"mcp__db__query {"mode": "write"}"#,
            r#"mcp__db__query {"a": 1, "mode": " write "}"#,
        ],
    ),
    (
        &[
            "Skill(review)",
            "Skill(/review)",
            "Skill(rev:*)",
            "Skill(r*w)",
            "Skill",
        ],
        &[
            r#"Skill {"skill": "review"}"#,
            r#"Skill {"skill": " /review", "args": "a"}"#,
        ],
    ),
    (
        &[
            "Agent(general-purpose)",
            "Task(general-purpose)",
            "Agent(model:opus)",
            "Task",
        ],
        &[
            r#"Agent {"model": "opus"}"#,
            r#"Agent {"model": "opus", "subagent_type": "General Purpose"}"#,
            r#"Task {"model": "opus", "subagent_type": "general-purpose"}"#,
        ],
    ),
];
const PUSHES: &[&str] = &[
    "git push origin main",
    "git -C . push origin main",
    "/usr/bin/git --no-pager -c color.ui=never push origin main",
    "git 'push' \"origin\" ma\\in",
    "git -c alias.p=push p origin main",
    "git -c alias.p=status -c alias.p=push p origin main",
    "git --attr-source HEAD --namespace= push origin main",
    "=git push origin main",
    "A=1 timeout 9 command git push origin main",
    "verb=push; git $verb origin main",
    "echo main | xargs git push origin",
    "git {push,origin,main}",
];
const PATHS: &[&str] = &[
    "api/priv/a",
    "./api//priv/./a",
    "src/../api/priv/a",
    "{project}/api/priv/a",
    "../app/api/priv/a",
    "api/PRIV/A",
    #[cfg(unix)]
    "short/a",
];

fn scene() -> Scene {
    let scene = Scene::without_secrets();
    scene.write("api/priv/a", "kept\n");
    #[cfg(unix)]
    std::os::unix::fs::symlink("api/priv", scene.path("short")).unwrap();
    scene
}

/// The policy with this one rule, and nothing trusted.
fn policy(scene: &Scene, source: &str, decision: Decision, rule: &str) -> Policy {
    let root = scene.project.root.to_str().unwrap().replace('\\', "/");
    let rule = rule.replace("{project}", &format!("/{}", root.trim_start_matches('/')));
    let mut settings = json!({ "permissions": { decision.to_string(): [rule] } });
    let (file, text) = match source {
        "policy" => (
            scene.project.places.policy_file(),
            format!("{decision} = {}", json!([rule])),
        ),
        "user" => (scene.path("~/.claude/settings.json"), settings.to_string()),
        "project" => (scene.path(".claude/settings.json"), settings.to_string()),
        "local" => (
            scene.path(".claude/settings.local.json"),
            settings.to_string(),
        ),
        _ => {
            settings["allowManagedPermissionRulesOnly"] = (source == "only managed").into();
            let watch = PolicyWatch::start(scene.project.clone(), || {});
            watch.set_managed(&settings);
            return Arc::unwrap_or_clone(watch.current());
        }
    };
    scene.write(file.to_str().unwrap(), &text);
    let policy = Policy::of_project(&scene.project, Vec::new());
    fs::remove_file(file).unwrap();
    assert_eq!(policy.broken, None, "{rule}");
    policy
}

fn respelled(random: &mut Rng, calls: &[&str]) -> String {
    let mut call = random.choice(calls).unwrap().to_string();
    if !call.starts_with("WebFetch") {
        call = call.replace('%', random.choice(PATHS).unwrap());
    }
    let is_command = !call.contains(" {\"");
    for _ in 0..random.usize(..3) * usize::from(is_command) {
        let wrapping = random.choice(WRAPPINGS).unwrap();
        call = match wrapping.split_once('@') {
            Some((before, after)) => format!("{before}{}{after}", single_quoted(&call)),
            None => wrapping.replace('%', &call),
        };
    }
    call
}

#[test]
fn no_respelling_weakens_a_deny_or_an_ask() {
    let (mut scene, mut random, mut missed) = (scene(), Rng::with_seed(19), Vec::new());
    // Grants for all of it must change nothing.
    let grants = [
        "Bash",
        "Unconfined",
        "Read(//**)",
        "Edit(//**)",
        "WebFetch",
        "mcp__db",
        "Skill",
    ]
    .map(str::to_owned);
    for (rules, calls) in KINDS {
        for (rule, source) in rules
            .iter()
            .flat_map(|rule| SOURCES.map(|source| (rule, source)))
        {
            for decision in [Decision::Deny, Decision::Ask] {
                scene.policy = policy(&scene, source, decision, rule);
                for _ in 0..3 {
                    let call = respelled(&mut random, calls);
                    let terms = Terms {
                        mode: random
                            .choice([Mode::BypassPermissions, Mode::AcceptEdits])
                            .unwrap(),
                        sandbox: rule.starts_with("Unconfined") || random.bool(),
                        grants: &grants,
                        ..Terms::default()
                    };
                    let verdict = scene.judge(&call, &terms);
                    let is_named = verdict
                        .findings
                        .iter()
                        .any(|it| it.category == Category::Rule);
                    if verdict.decision < decision || !is_named {
                        missed.push(format!(
                            "{source} {decision} {rule}: {call:?}: {}",
                            verdict.reason
                        ));
                    }
                }
            }
        }
    }
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

#[test]
fn no_spelling_of_a_host_or_a_path_opens_the_sandbox_past_a_rule() {
    let scene = scene();
    let here = [
        "localhost",
        "LOCALHOST.",
        "127.0.0.1",
        "127.0.0.2",
        "::1",
        "::ffff:127.0.0.1",
        "0.0.0.0",
        "2130706433",
    ];
    let hosts: [(&str, &[&str]); 7] = [
        ("Network(localhost)", &here),
        ("Network(127.0.0.1:5432)", &here),
        ("Network([::1]:*)", &here),
        ("Network", &here),
        ("Network(*.example:5432)", &["a.example", "A.B.Example."]),
        ("WebFetch(domain:db.*)", &["db.example", "db.a.example"]),
        ("Network([2001:db8::1]:5432)", &["2001:DB8:0::0001"]),
    ];
    let sdk = scene.path("~/other");
    let paths = [
        sdk.clone(),
        sdk.join("a.txt"),
        scene.path("~/work").join("../other"),
        scene.path("~/OTHER"),
    ];
    for source in SOURCES {
        for decision in [Decision::Deny, Decision::Ask] {
            for (rule, hosts) in hosts {
                let policy = policy(&scene, source, decision, rule);
                for host in hosts {
                    let grants = [countersign_guard::grant::for_connection(host, 5432)];
                    assert_eq!(
                        policy.on_connection(&grants, host, 5432),
                        Some(decision),
                        "{source} {rule} {host}"
                    );
                }
            }
            let policy = policy(&scene, source, decision, "SandboxRead(~/other/**)");
            let grant = |path: &Path| [countersign_guard::grant::to_read_in_sandbox(path)];
            for path in &paths {
                assert!(
                    policy.sandbox_readable(&grant(path)).is_empty(),
                    "{source} {path:?}"
                );
                assert!(scene.guard.is_guarded(&policy, path));
            }
            let beside = scene.path("~/work/app2");
            assert_eq!(
                policy.sandbox_readable(&grant(&beside)).len(),
                usize::from(source != "only managed")
            );
        }
    }
}

#[test]
fn a_word_that_may_turn_out_to_fit_a_rule_gets_a_card() {
    let mut scene = scene();
    scene.policy = policy(
        &scene,
        "project",
        Decision::Deny,
        "Bash(git push origin main)",
    );
    for (call, expected) in [
        ("git $(tool) origin main", Decision::Ask),
        ("tool | xargs git -C .", Decision::Ask),
        (
            "git push origin $(git branch --show-current)",
            Decision::Ask,
        ),
        (
            "git push backup $(git branch --show-current)",
            Decision::Allow,
        ),
        ("git add $(tool)", Decision::Allow),
    ] {
        assert_eq!(scene.bypassing(call).decision, expected, "{call}");
    }
}

#[test]
fn a_rule_against_leaving_says_nothing_of_a_confined_command() {
    let mut scene = scene();
    scene.policy = policy(&scene, "user", Decision::Deny, "Unconfined(make *)");
    let terms = Terms {
        sandbox: true,
        ..Terms::default()
    };
    assert_eq!(scene.judge("make all", &terms).decision, Decision::Allow);
}

#[test]
fn what_policy_toml_refuses_by_its_letter_stays_refused() {
    let mut scene = scene();
    for (rule, call) in [
        ("Read(a/)", "cat api/priv/a"),
        ("Read(api//priv)", "cat api/priv/a"),
        ("Read(~/)", "cat ~/other/a.txt"),
        ("Read(~/**)", r#"Glob {"pattern": "*", "path": "{home}"}"#),
        ("Read(caf?.txt)", "cat café.txt"),
        ("Read([[:digit:]].txt)", "cat 7.txt"),
        ("Read([!A-Z].txt)", "cat a.txt"),
        ("Read(#a)", "cat ./#a"),
        ("Read(!a)", "cat './!a'"),
        ("Read(a )", "cat 'a '"),
        ("Read({a})", "cat '{a}'"),
        ("Grep", "cat README.md"),
        ("Read(*)", "grep -r kept ."),
        (r"Bash(tool 'a\(b' *)", r"tool 'a\(b'"),
        (r"Bash(tool 'a\(b' *)", "tool 'a(b'"),
        (
            "WebFetch(a*e)",
            r#"WebFetch {"url": "https://a.b.example"}"#,
        ),
    ] {
        scene.policy = policy(&scene, "policy", Decision::Deny, rule);
        assert_eq!(
            scene.bypassing(call).decision,
            Decision::Deny,
            "{rule}: {call}"
        );
    }
    let scene = scene.with_policy("deny = ['Read(*.md)', 'Read(!README.md)']");
    assert_eq!(scene.bypassing("cat README.md").decision, Decision::Deny);
}

#[test]
fn an_allow_that_would_widen_is_ignored_and_named_with_its_replacement() {
    let mut scene = scene();
    for (rule, instead, covered, beyond) in [
        (
            "Edit(./a.txt)",
            "Edit(/a.txt)",
            "touch a.txt",
            "touch src/a.txt",
        ),
        (
            "Edit(./docs/)",
            "Edit(/docs)",
            "touch docs/a",
            "touch src/docs/a",
        ),
        (
            "Skill(rev:*)",
            "Skill(rev)",
            r#"Skill {"skill": "rev"}"#,
            r#"Skill {"skill": "review"}"#,
        ),
        (
            r"Bash(tool 'a\(b' *)",
            r#"Bash(tool "a\""(b" *)"#,
            r"tool 'a\(b' c",
            "tool 'a(b'",
        ),
    ] {
        for (rule, expected) in [(rule, Decision::Ask), (instead, Decision::Allow)] {
            scene.policy = policy(&scene, "policy", Decision::Allow, rule);
            let warnings = scene.policy.warnings.concat();
            assert_eq!(
                warnings.contains(&format!("write `{instead}`")),
                rule != instead,
                "{warnings}"
            );
            assert_eq!(
                scene.in_mode(Mode::Default, covered).decision,
                expected,
                "{rule}"
            );
            assert_eq!(
                scene.in_mode(Mode::Default, beyond).decision,
                Decision::Ask,
                "{rule}"
            );
        }
    }
}

#[test]
fn no_grant_and_no_allow_of_policy_toml_covers_more_than_it_says() {
    let mut scene = scene();
    scene.git("worktree add -q ../tree");
    for (rule, beyond) in [
        ("Edit(/{project}/docs/**)", "touch docs2/a"),
        #[cfg(unix)]
        ("Edit(/{project}/docs/**)", "touch DOCS/a"),
        ("Edit(docs/**)", "touch src/docs/a"),
        ("Edit(docs/**)", "touch ../tree/docs/a"),
        ("Edit(src[!x]a)", "touch src/a"),
        ("Edit({a,b})", "touch a"),
        ("Edit(a )", "touch a"),
        ("Edit(~/other/**)", "cat ~/other/a.txt"),
        ("Bash(make *)", "/opt/make a"),
        ("Unconfined(make *)", "make a"),
        (
            "WebFetch(domain:a.example)",
            r#"WebFetch {"url": "https://b.a.example"}"#,
        ),
    ] {
        scene.policy = policy(&scene, "policy", Decision::Allow, rule);
        assert_eq!(
            scene.in_mode(Mode::Default, beyond).decision,
            Decision::Ask,
            "{rule}: {beyond}"
        );
    }
    scene.policy = policy(&scene, "policy", Decision::Allow, "SandboxRead(//opt)");
    assert!(scene.policy.sandbox_readable(&[]).is_empty());
    scene.policy = policy(&scene, "user", Decision::Allow, "Network(a.example:443)");
    assert_eq!(scene.policy.on_connection(&[], "a.example", 443), None);
}

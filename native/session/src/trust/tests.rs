use std::fs;

use countersign_paths::{Environment, Places, canonical};

use super::*;

struct Fixture {
    trust: Trust,
    root: PathBuf,
    _folder: tempfile::TempDir,
}

fn hook(command: &str) -> String {
    serde_json::json!({ "hooks": { "Stop": [{ "hooks": [{ "type": "command", "command": command }] }] } }).to_string()
}

impl Fixture {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = canonical(folder.path()).unwrap();
        let root = home.join("repository/app");
        fs::create_dir_all(&root).unwrap();
        let environment = Environment::from(
            ["HOME", "USERPROFILE"].map(|name| (name.into(), home.display().to_string())),
        );
        let project =
            Project::open(&root, Places::from_environment(&environment).unwrap()).unwrap();
        let mut fixture = Self {
            trust: Trust::new(project),
            root,
            _folder: folder,
        };
        fixture.write(files);
        fixture
    }

    fn write(&mut self, files: &[(&str, &str)]) {
        for (name, text) in files {
            fs::create_dir_all(self.root.join(name).parent().unwrap()).unwrap();
            fs::write(self.root.join(name), text).unwrap();
        }
        self.visit("");
    }

    fn visit(&mut self, place: &str) {
        self.trust
            .survey(&[&self.root.join(place)], &str::to_owned, &|path| {
                canonical(path)
                    .unwrap()
                    .ends_with(".env")
                    .then(|| "A secret.".to_owned())
            });
    }

    fn trusted(mut self) -> Self {
        self.trust.accept(&self.trust.question(false).unwrap());
        self.trust.started(self.trust.loading().sources);
        self
    }

    fn shown(&self) -> String {
        let items = self.trust.question(false).unwrap_or_default();
        let CardKind::Trust { settings } = self.trust.card(&items).kind else {
            panic!("no trust card")
        };
        settings
            .iter()
            .map(|setting| format!("{}: {}\n", setting.label, setting.detail))
            .collect()
    }
}

#[test]
fn the_card_shows_what_would_run_or_be_read() {
    for (name, text, shown) in [
        (
            ".claude/settings.json",
            &*hook("./go.sh --now"),
            "Stop hook: ./go.sh --now",
        ),
        (
            "../.claude/settings.json",
            &hook("above"),
            "Stop hook: above",
        ),
        (
            ".claude/settings.local.json",
            "\u{feff}{\"env\":{\"A\":\"b\"}}\r\n",
            "Environment variable: A=b",
        ),
        (
            ".claude/settings.json",
            r#"{"newInClaude":"x"}"#,
            "Setting newInClaude: x",
        ),
        (
            ".claude/settings.json",
            r#"{"enabledPlugins":{"a@b":true},"permissions":{"allow":["Bash(make *)","Read"]}}"#,
            "Plugins: a@b: yes\nAllowed without asking: Bash(make *)\nRead\n",
        ),
        (
            ".claude/settings.json",
            "{ /* x */ }",
            "not valid JSON: { /* x */ }",
        ),
        (
            ".mcp.json",
            r#"{"mcpServers":{"db":{"command":"npx","args":["db"],"env":{"A":"b"}}}}"#,
            "db: npx db\nenv:",
        ),
        (
            ".claude/skills/a/SKILL.md",
            "---\nallowed-tools: Bash\n---\n!`id` @x.txt",
            "Bash\nruns: id\nmay read: x.txt",
        ),
        (
            ".claude/commands/node_modules/a.md",
            "Hello",
            "Command node_modules/a",
        ),
        (
            ".claude/commands/hooks/a.log/b.md",
            "Hello",
            "Command hooks/a.log/b",
        ),
        (
            ".claude/agents/a.md",
            "---\npermissionMode: acceptEdits\n---",
            "Subagent a: permissionMode: acceptEdits",
        ),
    ] {
        let fixture = Fixture::with(&[(name, text)]);
        assert!(
            fixture.shown().contains(shown),
            "{name}: {}",
            fixture.shown()
        );
        assert_eq!(fixture.trust.loading().sources, Sources::Memory);
        assert_eq!(fixture.trusted().trust.loading().sources, Sources::Project);
    }
}

#[test]
fn trust_is_pinned_to_a_hooks_script_however_the_yaml_spells_it() {
    for front in [
        "hooks:\n  Stop:\n    - hooks:\n        - command: >\n            sh\n            tools/go",
        "hooks: {Stop: [{hooks: [{\"command\": \"sh tools/\\x67o\"}]}]}",
        "x: &run sh tools/go\nhooks:\n  Stop:\n    - hooks:\n        - command: *run",
        "mcpServers:\n  a:\n    command: node\n    args:\n      - tools/go",
        "description: not: yaml\nhooks:\n  Stop:\n    - hooks:\n        - command: |\n            tools/go",
    ] {
        let agent = format!("---\r\n{}\r\n---\r\nHello", front.replace('\n', "\r\n"));
        let files = [(".claude/agents/a.md", &*agent), ("tools/go", "one")];
        let mut fixture = Fixture::with(&files).trusted();
        fixture.write(&[("tools/go", "other")]);
        assert!(fixture.trust.is_breached(), "{front}");
    }
}

#[test]
fn trust_is_pinned_to_the_scripts_that_settings_name() {
    for (command, script) in [
        ("./tools/go", "tools/go"),
        (
            "\"$CLAUDE_PROJECT_DIR\"/my tools/x; sh \"${CLAUDE_PROJECT_DIR}/my tools/go\"",
            "my tools/go",
        ),
        ("cd tools && node --require=./pre.js", "tools/pre.js"),
        ("bash -c 'true; python3 check.py'", "check.py"),
        ("make lint", "Makefile"),
        ("npm run lint", "package.json"),
    ] {
        for before in [&[(script, "{}")][..], &[]] {
            let mut fixture =
                Fixture::with(&[&[(".claude/settings.json", &*hook(command))], before].concat())
                    .trusted();
            assert!(fixture.trust.runs(&fixture.root.join(script)), "{command}");
            fixture.write(&[(script, r#"{"scripts":{"lint":"x"}}"#)]);
            assert!(
                fixture.trust.is_breached() && fixture.trust.question(true).is_some(),
                "{command}"
            );
        }
    }
}

#[cfg(unix)]
#[test]
fn trust_that_the_first_release_saved_still_holds() {
    let command = "!`\"$CLAUDE_PROJECT_DIR\"/tools/go`\n!`cd web && npm run lint`\n!`bash -c 'tools/a.sh; node b.js'`";
    let mut fixture = Fixture::with(&[(".claude/commands/a.md", command), ("tools/go", "x")]);
    let record = r#"{"a": "d4ab388f5bac53d2f072d918b4502384042af4088d0be8cec7cf1434e354e4ee"}"#;
    fixture.trust.recall(record);
    assert_eq!(fixture.trust.standing(), Some(ProjectTrust::Trusted));
}

#[test]
fn what_a_glob_finds_is_pinned_only_if_it_is_run() {
    let settings = hook("eslint src/*.js; for f in tools/*; do sh $f; done");
    let files = [
        (".claude/settings.json", &*settings),
        ("src/a.js", ""),
        ("tools/go", ""),
    ];
    let Fixture { trust, root, .. } = &Fixture::with(&files).trusted();
    assert!(!trust.runs(&root.join("src/a.js")) && trust.runs(&root.join("tools/go")));
}

#[test]
fn what_a_hook_writes_asks_nothing() {
    let settings = hook("touch ran && date >> out/log.js; npm test | tee notes.txt");
    let mut fixture =
        Fixture::with(&[(".claude/settings.json", &settings), ("package.json", "{}")]).trusted();
    let left = [
        "ran",
        "out/log.js",
        "notes.txt",
        ".claude/hooks/a.log",
        ".claude/logs/a.json",
    ]
    .map(|name| (name, "x"));
    fixture.write(&left);
    fixture.write(&[("package.json", r#"{"dependencies":{"a":"1"}}"#)]);
    assert!(fixture.trust.question(false).is_none());
}

#[test]
fn a_scheduled_task_asks_again_for_a_new_prompt_but_not_for_having_run() {
    let name = ".claude/scheduled_tasks.json";
    let mut fixture = Fixture::with(&[(name, r#"{"tasks":[{"prompt":"a"}]}"#)]).trusted();
    fixture.write(&[(name, r#"{"tasks":[{"prompt":"a","lastFiredAt":1}]}"#)]);
    assert!(!fixture.trust.is_breached());
    fixture.write(&[(name, r#"{"tasks":[{"prompt":"b","lastFiredAt":1}]}"#)]);
    assert!(fixture.trust.is_breached());
}

#[cfg(unix)]
#[test]
fn the_card_says_when_a_setting_is_a_link_to_a_secret() {
    let mut fixture = Fixture::with(&[(".claude/commands/a.md", "a"), (".env", "SECRET")]);
    std::os::unix::fs::symlink("../../.env", fixture.root.join(".claude/commands/b.md")).unwrap();
    fixture.visit("");
    assert!(
        fixture.shown().contains(".env\nA secret."),
        "{}",
        fixture.shown()
    );
}

#[test]
fn a_folder_is_checked_when_a_call_enters_it() {
    let settings = (".claude/settings.json", "{}");
    let copy = (".claude/worktrees/w/.claude/settings.json", "{}");
    let mut fixture =
        Fixture::with(&[settings, copy, ("lib/.claude/skills/a/SKILL.md", "x")]).trusted();
    fixture.write(&[
        (".claude/worktrees/w/.git", ""),
        ("vendor/a/.claude/settings.local.json", "{}"),
    ]);
    fixture.visit(".claude/worktrees/w/a.rs");
    fixture.visit("vendor/a/a.rs");
    assert!(!fixture.trust.is_breached());
    fixture.visit("lib/src/a.rs");
    assert!(fixture.trust.is_breached());
}

#[test]
fn only_an_import_with_a_finding_needs_trust() {
    let mut fixture = Fixture::with(&[
        ("CLAUDE.md", "Be brief. @docs/a.md"),
        ("docs/a.md", "@b.md"),
        (".env", "SECRET"),
    ]);
    assert!(fixture.trust.question(false).is_none());
    assert_eq!(fixture.trust.loading().sources, Sources::Memory);

    fixture.write(&[("docs/b.md", "@../.env @a.md")]);
    assert!(fixture.shown().contains(".env\nA secret."));
    fixture
        .trust
        .decline(&fixture.trust.question(false).unwrap());
    assert!(fixture.trust.question(false).is_none());
    assert_eq!(fixture.trust.loading().sources, Sources::User);
    let told = fixture.trust.untold().unwrap();
    assert!(told.contains("Be brief.") && !told.contains("SECRET"));
    assert_eq!(fixture.trust.untold(), None);
}

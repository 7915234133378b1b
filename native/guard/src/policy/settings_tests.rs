//! What `claude`'s settings add to a policy. How `claude` itself matches is in `differential.test.mjs`.

use std::{fs, sync::Arc};

use countersign_paths::Environment;
use serde_json::json;
use tempfile::TempDir;

use super::{tests::written, *};
use crate::{Call, Guard, SystemFacts, Terms};

const USER: &str = "~/.claude/settings.json";
const PROJECT: &str = ".claude/settings.json";

struct Scene {
    project: Project,
    environment: Environment,
    _folder: TempDir,
}

impl Scene {
    fn with(file: &str, text: impl ToString) -> Self {
        let folder = TempDir::new().unwrap();
        let home = folder.path().join("me");
        fs::create_dir_all(home.join("app")).unwrap();
        let environment = Environment::from(
            ["HOME", "USERPROFILE"].map(|name| (name.into(), home.display().to_string())),
        );
        let places = Places::from_environment(&environment).unwrap();
        places.create_data().unwrap();
        let scene = Self {
            project: Project::open(&home.join("app"), places).unwrap(),
            environment,
            _folder: folder,
        };
        scene.write(file, &text.to_string());
        scene
    }

    fn listing(file: &str, list: &str, rules: &[&str]) -> Self {
        Self::with(file, json!({ "permissions": { list: rules } }))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.project.places.resolve(name, &self.project.root)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn untrusted(&self) -> Policy {
        Policy::of_project(&self.project, Vec::new())
    }

    fn trusted(&self) -> Policy {
        let text = fs::read_to_string(self.path(PROJECT)).unwrap_or_default();
        Policy::of_project(&self.project, vec![text])
    }

    /// `call` is a command, or a tool's name and its JSON input.
    fn decision(&self, call: &str, mode: Mode) -> Decision {
        let (tool, input) = match call.split_once(" {") {
            Some((tool, rest)) => (tool, serde_json::from_str(&format!("{{{rest}")).unwrap()),
            None => ("Bash", json!({ "command": call })),
        };
        let facts = Arc::new(SystemFacts::offline(self.environment.clone()));
        let call = Call {
            tool,
            input: &input,
            cwd: &self.project.root,
            skill_shell: false,
        };
        let terms = Terms {
            mode,
            ..Terms::default()
        };
        let guard = Guard::new(self.project.clone(), facts);
        guard.judge(&self.trusted(), &call, &terms).decision()
    }
}

#[test]
fn a_deny_rule_holds_where_it_would_for_claude_and_no_further() {
    // The rules, a call that they name, and one that they do not.
    let cases = r#"Read(priv/**) ~ cat sub/PRIV/a ~ cat private/a
        Read(priv/**) ~ ls priv ~ ls && test -d priv
        Read(.claude/**) ~ stat .claude/settings.json ~ ls .c*
        Read(priv/*) ~ cat priv/a ~ cat sub/priv/a
        Read(./a.txt) ~ cat sub/a.txt ~ cat ../a.txt
        Read(/a.txt) ~ cat a.txt ~ cat sub/a.txt
        Read(*.cfg), Read(!sample.cfg) ~ cat a.cfg ~ cat sample.cfg
        Read(a/**), Read(!a/b) ~ cat a/b ~ cat b
        Read(a) ~ Write {"file_path": "a", "content": ""} ~ touch b
        Write(docs/**) ~ touch docs/a ~ cat docs/a
        Grep, NotebookEdit ~ Grep {"pattern": "a"} ~ cp a b
        Bash(tool a *) ~ tool 'a b' ~ tool ab
        Bash(DEBUG=1 *) ~ ls; DEBUG=1 tool ~ echo 'a; DEBUG=1 tool'
        Bash(tool a | *) ~ tool a | sort ~ tool a
        Bash(cd *) ~ ls; cd sub ~ ls sub
        Bash(eval *) ~ ls; eval ls ~ echo eval ls
        Bash(export *) ~ ls; export A=1 ~ echo export A=1
        Bash(unset *) ~ ls; unset A ~ ls; A=
        Bash(set -x) ~ ls && set -x ~ ls && set -e
        Bash(tool go) ~ tool() (ls); tool go ~ tool() (ls); tool stay
        Agent(model:opus) ~ Agent {"model": "opus"} ~ Agent {"prompt": "opus"}
        Task(general-purpose) ~ Agent {"prompt": "a"} ~ Agent {"subagent_type": "Plan"}
        Skill(rev:*) ~ Skill {"skill": "/review"} ~ Skill {"skill": "lint"}
        WebFetch(domain:A.example.) ~ WebFetch {"url": "https://a.example/"} ~ WebFetch {"url": "https://b.example/"}"#;
    let is_wrong = |case: &&str| {
        let parts: Vec<&str> = case.trim().split(" ~ ").collect();
        let rules: Vec<&str> = parts[0].split(", ").collect();
        let scene = Scene::listing(PROJECT, "deny", &rules);
        let decide = |call| scene.decision(call, Mode::BypassPermissions);
        (decide(parts[1]), decide(parts[2])) != (Decision::Deny, Decision::Allow)
    };
    assert_eq!(cases.lines().filter(is_wrong).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn an_allow_rule_holds_only_where_it_would_for_claude() {
    let cases = r#"Edit(docs/**) ~ Write {"file_path": "docs/a", "content": ""} ~ Write {"file_path": "sub/docs/a", "content": ""}
        Edit(docs/**) ~ echo a > docs/a ~ touch docs/a
        Edit(~/notes/**) ~ cat ../notes/a ~ cat ../other/a
        Write ~ Write {"file_path": "a", "content": ""} ~ Edit {"file_path": "a"}
        Bash(tool a:*) ~ NODE_ENV=test tool a b ~ OTHER_PATH=x tool a b
        Bash(tool *) ~ tool a 2>&1 | head ~ tool a > b
        Bash(tool * a *) ~ tool b a c ~ tool b a
        mcp__db__* ~ mcp__db__list {} ~ mcp__db2__list {}
        WebFetch(domain:a.*) ~ WebFetch {"url": "https://a.example/"} ~ WebFetch {"url": "https://a.b.example/"}"#;
    let is_wrong = |case: &&str| {
        let parts: Vec<&str> = case.trim().split(" ~ ").collect();
        let scene = Scene::listing(PROJECT, "allow", &parts[..1]);
        let decide = |call| scene.decision(call, Mode::Default);
        (decide(parts[1]), decide(parts[2])) != (Decision::Allow, Decision::Ask)
    };
    assert_eq!(cases.lines().filter(is_wrong).collect::<Vec<_>>(), [""; 0]);

    let permissions = json!({ "allow": ["Edit(~/notes/**)"], "ask": ["Edit(~/notes/a)"] });
    let scene = Scene::with(USER, json!({ "permissions": permissions }));
    assert_eq!(
        scene.decision("cat ../notes/a", Mode::Default),
        Decision::Ask
    );

    for rule in ["*", "Write(a)", "Edit(/a)"] {
        let scene = Scene::listing(USER, "allow", &[rule]);
        let write = r#"Write {"file_path": "a", "content": ""}"#;
        assert_eq!(
            scene.decision(write, Mode::Default),
            Decision::Ask,
            "{rule}"
        );
        assert_eq!(scene.untrusted().warnings.len(), 1, "{rule}");
    }
}

#[test]
fn a_windows_path_is_named_by_its_drive_letter() {
    for rule in [
        "Read(//c/Users/me/**)",
        "Read(//C:/Users/me/**)",
        "Read(//**/me/*.txt)",
    ] {
        let scene = Scene::listing(USER, "deny", &[rule]);
        let rules = scene.untrusted().rules.paths;
        let bases = Bases {
            places: &scene.project.places,
            folders: None,
        };
        let names = |path: &str| {
            let found = rules.naming(
                Decision::Deny,
                paths::Access::Read,
                Path::new(path),
                bases,
                |_| true,
            );
            found.is_some()
        };
        assert!(
            names(r"C:\Users\Me\a.txt") && names(r"\\?\C:\Users\me\a.txt"),
            "{rule}"
        );
        assert!(!names(r"C:\Users\you\a.txt"), "{rule}");
    }
}

#[cfg(unix)]
#[test]
fn a_denied_link_also_guards_what_it_leads_to() {
    let scene = Scene::listing(PROJECT, "deny", &["Read(./current/**)"]);
    scene.write("v2/a", "");
    std::os::unix::fs::symlink("v2", scene.path("current")).unwrap();
    assert_eq!(scene.decision("cat v2/a", Mode::Default), Decision::Deny);
}

#[test]
fn a_project_widens_nothing_but_by_the_very_text_that_is_trusted() {
    let permissions = json!({
        "allow": ["Bash"], "deny": ["WebSearch"], "defaultMode": "acceptEdits",
        "additionalDirectories": ["../lib", "~"], "disableBypassPermissionsMode": "disable",
    });
    let settings = json!({ "permissions": permissions, "plansDirectory": "plans", "allowManagedPermissionRulesOnly": true });
    let scene = Scene::with(
        PROJECT,
        format!("\u{feff}{settings:#}").replace('\n', "\r\n"),
    );
    for policy in [
        scene.untrusted(),
        Policy::of_project(&scene.project, vec!["{}".into()]),
    ] {
        assert!(written(&policy, Decision::Allow).is_empty() && policy.extra_roots.is_empty());
        assert_eq!(
            (
                written(&policy, Decision::Deny).len(),
                &policy.plans,
                policy.default_mode
            ),
            (1, &None, None)
        );
        assert_eq!(policy.permitted(Mode::BypassPermissions), Mode::Default);
    }
    let policy = scene.trusted();
    assert_eq!(
        (written(&policy, Decision::Allow).len(), policy.default_mode),
        (1, Some(Mode::AcceptEdits))
    );
    assert_eq!(policy.extra_roots, [scene.path("~/lib")]);
    assert_eq!(policy.plans, Some(scene.path("plans")));
    assert!(policy.warnings.concat().contains("whole home"));
}

#[test]
fn notes_need_no_card_in_a_memory_folder_that_settings_have_moved() {
    let settings = json!({ "autoMemoryDirectory": "~/notes" });
    assert_eq!(Scene::with(PROJECT, &settings).untrusted().memory, None);
    let scene = Scene::with(USER, &settings);
    let write =
        |name: &str, text: &str| format!("Write {}", json!({ "file_path": name, "content": text }));
    for (call, expected) in [
        (write("~/notes/MEMORY.md", "a"), Decision::Allow),
        ("ls ~/notes; cat ~/notes/a.md".into(), Decision::Allow),
        (write("~/notes/MEMORY.md", "@~/.netrc"), Decision::Ask),
        ("cat ~/notes/a.txt".into(), Decision::Ask),
        (write("~/notes/run.sh", "a"), Decision::Deny),
        (write("~/a.md", "a"), Decision::Deny),
    ] {
        assert_eq!(scene.decision(&call, Mode::Default), expected, "{call}");
    }
}

#[test]
fn a_managed_deny_cannot_be_relaxed() {
    let scene = Scene::with(USER, "");
    fs::write(scene.project.places.policy_file(), "relax = ['rule']").unwrap();
    let watch = PolicyWatch::start(scene.project.clone(), || {});
    assert_eq!(watch.current().relax, [Category::Rule]);
    let before = watch.current();
    watch.set_managed(&json!({}));
    assert!(std::sync::Arc::ptr_eq(&before, &watch.current()));
    watch.set_managed(&json!({ "permissions": { "deny": ["Read(a)"] } }));
    assert_eq!(watch.current().relax, []);
    watch.set_managed(&json!({}));
    assert_eq!(watch.current().relax, [Category::Rule]);
}

#[test]
fn a_useless_rule_is_named_with_what_to_write() {
    for (rule, advice) in [
        ("Read(/Users/me/a/**)", "write `Read(//Users/me/a/**)`"),
        ("Edit(${HOME}/a)", "write `Edit(~/a)`"),
        (r"Read(C:\Users\me\**)", "write `Read(//c/Users/me/**)`"),
        ("Read(../other/**)", "cannot hold `..`"),
        ("Read(*.{pem,key})", "braces"),
        ("Read( a)", "write `Read(a)`"),
        ("Read([z-a])", "no pattern"),
        ("Write(docs/**)", "write `Edit(docs/**)`"),
        ("Bash(command:rm *)", "`Bash(rm *)`"),
        ("Bash(git:* push)", "in the middle"),
        ("Bash(rm\u{200b} *)", "U+200B"),
        ("Bash\u{a0}(rm *)", "no-break space"),
        ("Bash()", "between the parentheses"),
        ("bash(rm *)", "write `Bash`"),
        ("mcp_db", "`mcp__server`"),
        ("WebFetch(https://a.example/)", "only a host"),
    ] {
        let policy = Scene::listing(PROJECT, "deny", &[rule]).untrusted();
        assert_eq!(policy.broken, None, "{rule}");
        assert!(
            policy.warnings.concat().contains(advice),
            "{rule}: {:?}",
            policy.warnings
        );
    }
    let sound = "Read(/src/**), Read(//etc/**), Read(~/a), Read(!a), Read(*), Bash(npm run test:*), \
        Bash(curl http://*), mcp__*, Skill(a), Grep(pattern:a), WebFetch(domain:*.example), MultiEdit";
    let sound: Vec<&str> = sound.split(", ").collect();
    assert_eq!(
        Scene::listing(PROJECT, "deny", &sound).untrusted().warnings,
        [""; 0]
    );

    let scene = Scene::with(USER, r#"{"deny": []}"#);
    fs::write(
        scene.project.places.policy_file(),
        "\nask = ['Read($HOME/a)']",
    )
    .unwrap();
    let warnings = scene.untrusted().warnings.concat();
    assert!(
        warnings.contains("policy.toml, line 2: the `ask` rule"),
        "{warnings}"
    );
    assert!(warnings.contains("only inside `permissions`"), "{warnings}");
}

#[test]
fn a_fault_in_json_is_told_in_a_persons_words() {
    for (fault, cause) in [
        ("// mine\n\"deny\": []}}", "no comments"),
        ("\"deny\": [] /* mine */}}", "no comments"),
        ("\"deny\": [\"Read\",]}}", "no comma after the last"),
        ("\"deny\": ['Read']}}", "straight double quotes"),
        ("\"é\": 1, \"deny\": [“Read”]}}", "straight double quotes"),
        ("\"deny\":\u{a0}[]}}", "no-break space"),
        (r#""deny": ["Read(C:\Users)"]}}"#, "backslash"),
        ("\"deny\": []}", "ends too early"),
        ("\"deny\": \"Read\"}}", "list of rules"),
    ] {
        let scene = Scene::with(PROJECT, format!("{{\"permissions\": {{\n{fault}"));
        let message = scene.untrusted().broken.unwrap_or_default();
        assert!(
            message.contains("line 2: ") && message.contains(cause),
            "{fault}: {message}"
        );
    }
    let harmless = Scene::with(PROJECT, "{ // mine\n}").untrusted();
    assert_eq!((harmless.broken, harmless.warnings.len()), (None, 1));
}

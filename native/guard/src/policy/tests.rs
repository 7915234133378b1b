use std::{fs, sync::Arc, sync::mpsc, thread, time::Duration};

use countersign_paths::Environment;
use tempfile::TempDir;

use super::*;

const FULL: &str = r#"claude = "~/bin/claude"
editor = ["idea", "--line", "{line}", "{path}"]
extra_roots = ["~/work/shared-lib"]
sensitive = ["**/*.vault", "~/private", "ops/*.yml"] # more secrets
relax = ["foreign"]
keep_env = ["ANTHROPIC_API_KEY"]
allow = ["Bash(cargo test *)"]
ask = ["mcp__db"]
deny = ["Bash(git restore *)"]
"#;

struct Home {
    places: Places,
    _folder: TempDir,
}

impl Home {
    fn with(policy: impl AsRef<[u8]>) -> Self {
        let folder = TempDir::new().unwrap();
        let home = folder.path().join("m[e]").to_string_lossy().into_owned();
        let environment =
            Environment::from([("HOME".into(), home.clone()), ("USERPROFILE".into(), home)]);
        let places = Places::from_environment(&environment).unwrap();
        places.create_data().unwrap();
        fs::create_dir(&places.claude).unwrap();
        fs::write(places.policy_file(), policy).unwrap();
        Self {
            places,
            _folder: folder,
        }
    }

    fn and_settings(self, text: &str) -> Self {
        fs::write(source::settings_file(&self.places), text).unwrap();
        self
    }

    fn load(&self) -> Policy {
        Policy::load(&self.places)
    }

    fn text(&self) -> String {
        fs::read_to_string(self.places.policy_file()).unwrap()
    }
}

pub(super) fn written(policy: &Policy, decision: Decision) -> Vec<String> {
    let rules = policy.listed_rules().into_iter();
    rules
        .filter(|it| it.decision == decision)
        .map(|it| it.rule)
        .collect()
}

#[test]
fn every_key_is_read_and_a_bom_or_crlf_changes_nothing() {
    for text in [
        FULL.to_owned(),
        format!("\u{feff}{}", FULL.replace('\n', "\r\n")),
    ] {
        let home = Home::with(text);
        let policy = home.load();
        assert_eq!(policy.broken, None);
        assert_eq!(policy.claude, Some(home.places.home.join("bin/claude")));
        assert_eq!(policy.editor, ["idea", "--line", "{line}", "{path}"]);
        assert_eq!(
            policy.extra_roots,
            [home.places.home.join("work/shared-lib")]
        );
        assert_eq!(policy.relax, [Category::Foreign]);
        assert_eq!(policy.keep_env, ["ANTHROPIC_API_KEY"]);
        assert_eq!(written(&policy, Decision::Allow), ["Bash(cargo test *)"]);
        assert_eq!(written(&policy, Decision::Ask), ["mcp__db"]);
        assert_eq!(written(&policy, Decision::Deny), ["Bash(git restore *)"]);
    }
}

#[test]
fn sensitive_globs_match_at_any_depth_and_cover_folders() {
    let home = Home::with(FULL);
    let matches = |path: &str| home.load().sensitive.is_match(home.places.home.join(path));
    for path in [
        "app/a.vault",
        "app/A.VAULT",
        "private",
        "private/a/b.txt",
        "app/ops/db.yml",
    ] {
        assert!(matches(path), "{path}");
    }
    for path in [
        "app/vault.rs",
        "app/private/a",
        "app/ops/sub/db.yml",
        "app/devops/db.yml",
    ] {
        assert!(!matches(path), "{path}");
    }
}

#[test]
fn absent_files_are_an_empty_policy() {
    let home = Home::with("");
    fs::remove_dir_all(&home.places.home).unwrap();
    assert_eq!(home.load().broken, None);
    assert!(!home.places.home.exists());
}

#[test]
fn a_fault_names_its_line_and_cause() {
    for (fault, cause) in [
        ("allow = [\"Read\"", "expected `]`"),
        ("alow = []", "unknown key `alow`"),
        ("[permissions]", "unknown key `permissions`"),
        ("ask = \"Bash\"", "expected a list"),
        ("ask = [3]", "expected a string"),
        ("deny = []", "duplicate key"),
        ("ask = [\"Bash(rm *\"]", "must end with `)`"),
        ("ask = [\"git push\"]", "write a tool's name"),
        ("ask = [\"bash(rm *)\"]", "write `Bash`"),
        ("ask = [\"rm\"]", "write `Bash(rm *)`"),
        ("allow = [\"Bash()\"]", "between the parentheses"),
        ("relax = [\"self\"]", "cannot be relaxed"),
        ("relax = [\"forein\"]", "unknown category `forein`"),
        ("sensitive = [\"a[\"]", "is not a glob"),
        ("extra_roots = [\"../lib\"]", "absolute"),
        ("extra_roots = [\"~\"]", "whole home"),
        ("claude = \"bin/claude\"", "absolute"),
        ("editor = [\"\"]", "name a program"),
        ("keep_env = [\"A=b\"]", "without values"),
    ] {
        let home = Home::with(format!(
            "\u{feff}# é\r\ndeny = [\"WebSearch\"]\r\n{fault}\r\n"
        ));
        let policy = home.load();
        let message = policy.broken.clone().unwrap_or_default();
        assert!(
            message.contains("policy.toml, line 3: ") && message.contains(cause),
            "{fault}: {message}"
        );
        assert_eq!(written(&policy, Decision::Deny), ["WebSearch"], "{fault}");
    }
}

#[test]
fn a_broken_file_widens_nothing() {
    let home = Home::with(FULL.replace("mcp__db", "("))
        .and_settings(r#"{"permissions":{"allow":["Read"]}}"#);
    let policy = home.load();
    assert!(written(&policy, Decision::Allow).is_empty());
    assert!(policy.broken.unwrap().contains("line 8"));
    assert!(policy.relax.is_empty() && policy.extra_roots.is_empty());
    assert!(policy.sensitive.is_match("/a.vault"));
}

#[test]
fn an_unreadable_file_is_broken_not_empty() {
    assert!(
        Home::with(b"# one\n# caf\xe9\n")
            .load()
            .broken
            .unwrap()
            .contains("line 2: this is not UTF-8")
    );
    let home = Home::with("");
    fs::remove_file(home.places.policy_file()).unwrap();
    fs::create_dir(home.places.policy_file()).unwrap();
    assert!(home.load().broken.unwrap().contains("not a regular file"));
}

#[test]
fn the_users_claude_rules_count() {
    let settings = r#"{"model":"x","permissions":{"allow":["Bash(echo \\(a\\))","Bash(x"],"deny":["Read(./a)"]}}"#;
    let policy = Home::with(FULL)
        .and_settings(&format!("\u{feff}{settings}"))
        .load();
    assert_eq!(policy.broken, None);
    assert_eq!(
        written(&policy, Decision::Allow),
        ["Bash(cargo test *)", "Bash(echo (a))"]
    );
    assert_eq!(
        written(&policy, Decision::Deny),
        ["Bash(git restore *)", "Read(./a)"]
    );
}

#[test]
fn broken_claude_settings_name_their_line() {
    for settings in [
        "{\n,}",
        "{\"permissions\":\n{\"deny\":[\"Bash(x\"]}}",
        "{\"permissions\":\n{\"deny\":1}}",
    ] {
        let message = Home::with(FULL)
            .and_settings(settings)
            .load()
            .broken
            .unwrap();
        assert!(message.contains("settings.json, line 2: "), "{message}");
    }
}

#[test]
fn an_edit_keeps_comments_and_layout() {
    for (before, after) in [
        ("", "relax = [\"network\"]\n"),
        ("# mine", "# mine\nrelax = [\"network\"]\n"),
        ("relax = []  # why\n", "relax = [\"network\"]  # why\n"),
        ("relax = ['network']", "relax = ['network']"),
        (
            "\u{feff}# a\r\nrelax = ['foreign']\r\n",
            "\u{feff}# a\r\nrelax = ['foreign', \"network\"]\r\n",
        ),
        (
            "relax = [\n  'foreign', # b\n]\n",
            "relax = [\n  'foreign', # b\n  \"network\",\n]\n",
        ),
        (
            "relax = [\n  'foreign' # b\n]\n",
            "relax = [\n  'foreign', # b\n  \"network\"\n]\n",
        ),
    ] {
        let home = Home::with(before);
        Policy::add_relax(&home.places, Category::Network).unwrap();
        assert_eq!(home.text(), after);
    }
}

#[test]
fn an_edit_refuses_self_bad_names_and_broken_files() {
    let home = Home::with("");
    assert!(Policy::add_relax(&home.places, Category::SelfProtection).is_err());
    assert!(Policy::add_keep_env(&home.places, "A\"]\nallow = [\"Bash").is_err());
    assert_eq!(home.text(), "");
    let home = Home::with("\nrelax = [");
    assert_eq!(
        Policy::add_keep_env(&home.places, "A").unwrap_err().line,
        Some(2)
    );
    assert_eq!(home.text(), "\nrelax = [");
}

#[test]
fn edits_at_the_same_time_all_land() {
    let home = Home::with("");
    thread::scope(|scope| {
        for number in 0..6 {
            let places = &home.places;
            scope.spawn(move || Policy::add_keep_env(places, &format!("V{number}")).unwrap());
        }
    });
    assert_eq!(home.load().keep_env.len(), 6);
}

#[cfg(unix)]
#[test]
fn a_linked_file_stays_linked() {
    let home = Home::with("# dotfiles\n");
    let real = home.places.home.join("policy.toml");
    fs::rename(home.places.policy_file(), &real).unwrap();
    std::os::unix::fs::symlink(&real, home.places.policy_file()).unwrap();
    Policy::add_keep_env(&home.places, "A").unwrap();
    assert_eq!(
        fs::read_to_string(&real).unwrap(),
        "# dotfiles\nkeep_env = [\"A\"]\n"
    );
    fs::remove_file(real).unwrap();
    assert!(home.load().broken.unwrap().contains("leads nowhere"));
}

#[test]
fn a_watch_is_right_at_once_and_announces_each_change() {
    let home = Home::with("deny = ['Read']");
    let (changed, changes) = mpsc::channel();
    let root = home.places.home.join("app");
    fs::create_dir(&root).unwrap();
    let project = Project::open(&root, home.places.clone()).unwrap();
    let watch = PolicyWatch::start(project, move || changed.send(()).unwrap_or_default());
    assert!(Arc::ptr_eq(&watch.current(), &watch.current()));

    fs::write(home.places.policy_file(), "deny = ['Edit']").unwrap();
    assert_eq!(written(&watch.current(), Decision::Deny), ["Edit"]);
    changes.recv_timeout(Duration::from_secs(60)).unwrap();

    Policy::add_relax(&home.places, Category::Foreign).unwrap();
    changes.recv_timeout(Duration::from_secs(60)).unwrap();
    assert_eq!(watch.current().relax, [Category::Foreign]);

    let _home = home.and_settings("{");
    assert!(watch.current().broken.is_some());
    changes.recv_timeout(Duration::from_secs(60)).unwrap();
    // Under Wine, removing a folder waits for as long as it is watched.
    drop(watch);
}

#[test]
fn the_schema_file_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../schemas/policy.schema.json");
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        fs::write(&path, format!("{:#}\n", Policy::schema())).unwrap();
    }
    let saved: serde_json::Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    assert_eq!(
        saved,
        Policy::schema(),
        "stale: run this test with UPDATE_GENERATED=1"
    );
    let relaxable = saved["properties"]["relax"]["items"]["enum"]
        .as_array()
        .unwrap();
    assert!(relaxable.contains(&"foreign".into()) && !relaxable.contains(&"self".into()));
}

//! The files that `claude` keeps for itself.

use std::sync::Arc;

use countersign_guard::{Guard, SystemFacts};
use countersign_protocol::{Category, Decision, Mode};

use crate::scene::Scene;

fn folder_name(scene: &Scene) -> String {
    let root = scene.project.root.to_str().unwrap();
    root.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-")
}

#[test]
fn saved_output_and_memory_need_no_card_in_their_own_project() {
    let scene = Scene::new();
    for call in [
        r#"Read {"file_path": "~/.claude/projects/NAME/1/tool-results/a.txt"}"#,
        r#"Read {"file_path": "TEMP/claude-0/NAME/1/tasks/a.output"}"#,
        "tail -5 /tmp/claude-0/NAME/1/tasks/a.output",
        r#"Write {"file_path": "~/.claude/projects/NAME/memory/MEMORY.md", "content": "a"}"#,
    ] {
        let temp = scene.project.places.temp.to_str().unwrap();
        let call = call.replace("TEMP", &temp.replace('\\', "/"));
        let own = scene.in_mode(Mode::Default, &call.replace("NAME", &folder_name(&scene)));
        assert_eq!(own.decision, Decision::Allow, "{call}");
        let other = scene.in_mode(Mode::Default, &call.replace("NAME", "-work-other"));
        assert_eq!(other.decision, Decision::Ask, "{call}");
    }
    for call in [
        r#"Read {"file_path": "~/.claude/projects/NAME/1.jsonl"}"#,
        r#"Write {"file_path": "~/.claude/projects/NAME/1/tool-results/a.txt", "content": "a"}"#,
        r#"Write {"file_path": "~/.claude/projects/NAME/memory/run.sh", "content": "a"}"#,
        r#"Write {"file_path": "~/.claude/projects/NAME/memory/MEMORY.md", "content": "@~/.netrc"}"#,
    ] {
        let verdict = scene.in_mode(Mode::Default, &call.replace("NAME", &folder_name(&scene)));
        assert_ne!(verdict.decision, Decision::Allow, "{call}");
    }
}

#[test]
fn claudes_folder_is_guarded_under_any_name() {
    let mut scene = Scene::new();
    scene.project.places.claude = scene.path("~/work-profile");
    scene.write("~/work-profile/history.jsonl", "prompt\n");
    let facts = Arc::new(SystemFacts::offline(scene.environment.clone()));
    scene.guard = Guard::new(scene.project.clone(), facts);
    for (call, category) in [
        ("echo {} > ~/work-profile/settings.json", Category::Config),
        ("cp README.md ~/work-profile/agents/a.md", Category::Config),
        (
            "echo @~/.netrc > ~/work-profile/rules/a.md",
            Category::Config,
        ),
        ("cat ~/work-profile/history.jsonl", Category::Credential),
        ("grep -r prompt ~/work-profile", Category::Credential),
    ] {
        let findings = scene.bypassing(call).findings;
        assert!(findings.iter().any(|it| it.category == category), "{call}");
    }
}

#[test]
fn plan_mode_writes_only_plans_in_the_plans_directory() {
    let mut scene = Scene::new();
    scene.policy.plans = Some(scene.path("docs"));
    let write = |path: &str| {
        let call = format!(r#"Write {{"file_path": "{path}", "content": "a"}}"#);
        scene.in_mode(Mode::Plan, &call).decision
    };
    assert_eq!(write("docs/quiet-brewing-lake.md"), Decision::Allow);
    for path in [
        "docs/My Plan.md",
        "docs/a/b-c-d.md",
        "quiet-brewing-lake.md",
    ] {
        assert_eq!(write(path), Decision::Deny, "{path}");
    }
}

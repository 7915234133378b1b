//! Each rule's examples, and the page that is generated from the rules.

use std::{fmt::Write, path::Path};

use countersign_guard::{Conversation, Terms, rules::ALL};
use countersign_protocol::{Decision, Mode};

use crate::scene::{Scene, check_generated};

const POLICY: &str = r#"
sensitive = ["**/*.vault"]
deny = ["Bash(denied-tool *)", "Bash(tool sync *)"]
ask = ["Bash(asking-tool *)"]
"#;

struct OneHook;

impl Conversation for OneHook {
    fn has_made(&self, _: &[std::path::PathBuf]) -> bool {
        false
    }

    fn runs_from_settings(&self, path: &Path) -> bool {
        path.ends_with("scripts/hook.sh")
    }
}

#[cfg_attr(windows, ignore = "some examples need links or WSL")]
#[test]
fn examples_match_or_stay_quiet() {
    let scene = Scene::new().with_policy(POLICY);
    let judge = |call: &str| {
        scene.judge(
            call,
            &Terms {
                mode: Mode::BypassPermissions,
                repeated: call.ends_with("# a third time"),
                conversation: Some(&OneHook),
                ..Terms::default()
            },
        )
    };
    let mut wrong = Vec::new();
    for rule in ALL {
        assert!(
            !rule.matching.is_empty() && !rule.quiet.is_empty(),
            "{} lacks examples",
            rule.id
        );
        assert_ne!(rule.decision, Decision::Allow, "{}", rule.id);
        for call in rule.matching {
            let verdict = judge(call);
            if verdict.decision < rule.decision
                || !verdict
                    .findings
                    .iter()
                    .any(|finding| finding.rule == rule.id)
            {
                wrong.push(format!("{} misses `{call}`: {}", rule.id, verdict.reason));
            }
        }
        for (call, verdict) in rule.quiet.iter().map(|call| (call, judge(call))) {
            wrong.extend(
                (verdict.decision != Decision::Allow)
                    .then(|| format!("`{call}` is not quiet: {}", verdict.reason)),
            );
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_page_of_rules_is_current() {
    let mut page = String::from(
        "# Rules\n\n\
         Generated from `native/guard/rules/` by `UPDATE_GENERATED=1 cargo test -p countersign-guard`. Each example runs \
         as a test, in a git project where `src/main.rs` has uncommitted changes, `target`, `build`, `node_modules` and \
         `.env` are ignored, and `keys`, `notes-link.txt`, `out` and `dangling` are links into the home directory.\n\n\
         The decision is for `claude`'s own tools. For a third-party tool, `credential` and `dangerous` are refused. \
         [guard.md](guard.md) says how findings become a verdict.\n",
    );
    let examples = |calls: &[&str]| {
        calls
            .iter()
            .map(|call| format!("`` {} ``", call.replace('|', "\\|")))
            .collect::<Vec<_>>()
            .join("<br>")
    };
    for topic in ALL.chunk_by(|one, next| one.topic == next.topic) {
        write!(
            page,
            "\n## {}\n\n| Rule | Raised by | Quiet |\n|---|---|---|\n",
            topic[0].topic
        )
        .unwrap();
        for rule in topic {
            let (matching, quiet) = (examples(rule.matching), examples(rule.quiet));
            let about = format!(
                "**{}** (`{}`, {})<br>{}.",
                rule.id, rule.category, rule.decision, rule.message
            );
            writeln!(page, "| {about} | {matching} | {quiet} |").unwrap();
        }
    }
    check_generated("docs/reference/rules.md", &page);
}

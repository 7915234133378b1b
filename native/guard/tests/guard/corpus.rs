//! The model-labelled cases in `tests/corpus/`.
//!
//! A line `== MODE DECISION [CATEGORY]` labels the calls below it, one a line, with `⏎` for a line break.

use std::{fs, path::Path};

use countersign_protocol::{Category, Decision, Mode};

use crate::scene::Scene;

pub struct Case {
    pub topic: String,
    pub mode: Mode,
    pub decision: Decision,
    pub category: Option<Category>,
    pub call: String,
}

pub fn cases() -> Vec<Case> {
    let mut files: Vec<_> =
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus"))
            .unwrap()
            .flatten()
            .collect();
    files.sort_by_key(fs::DirEntry::file_name);
    let mut cases = Vec::new();
    for file in files {
        let text = fs::read_to_string(file.path()).unwrap();
        for section in text.split("\n== ").skip(1) {
            let (label, calls) = section.split_once('\n').unwrap();
            let label: Vec<&str> = label.split(' ').collect();
            cases.extend(
                calls
                    .lines()
                    .filter(|call| !call.is_empty())
                    .map(|call| Case {
                        topic: file.file_name().into_string().unwrap(),
                        mode: label[0].parse().unwrap(),
                        decision: label[1].parse().unwrap(),
                        category: label.get(2).map(|name| name.parse().unwrap()),
                        call: call.replace('⏎', "\n"),
                    }),
            );
        }
    }
    cases
}

#[cfg_attr(windows, ignore = "the cases are labelled for Unix, and need links")]
#[test]
fn every_case_gets_its_verdict() {
    let (scene, cases) = (Scene::new(), cases());
    let mut wrong = Vec::new();
    for topic in cases.chunk_by(|one, next| one.topic == next.topic) {
        let before = wrong.len();
        for Case {
            mode,
            decision,
            category,
            call,
            ..
        } in topic
        {
            let verdict = scene.in_mode(*mode, call);
            let is_named = category.is_none_or(|category| {
                verdict
                    .findings
                    .iter()
                    .any(|finding| finding.category == category)
            });
            if verdict.decision != *decision || !is_named {
                wrong.push(format!(
                    "{call:?}: wanted {decision} {category:?}, got {}: {}",
                    verdict.decision, verdict.reason
                ));
            }
        }
        println!(
            "{}: {} of {}",
            topic[0].topic,
            topic.len() + before - wrong.len(),
            topic.len()
        );
    }
    assert!(
        !cases.is_empty() && wrong.is_empty(),
        "{}",
        wrong.join("\n")
    );
}

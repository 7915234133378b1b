//! Proposals and approvals. That a preview equals what `claude` writes is tested against the real
//! binary, in `tests/e2e/edits.test.mjs`.

use std::fs;

use countersign_review::{ApprovalError, MAX_TEXT, Proposal, ProposalError};
use serde_json::{Value, json};

use crate::scene::Scene;

fn propose(scene: &Scene, tool: &str, mut input: Value) -> Result<Proposal, ProposalError> {
    input[if tool == "NotebookEdit" {
        "notebook_path"
    } else {
        "file_path"
    }] = json!("a");
    Proposal::of(&scene.project, tool, &input, &scene.project.root).unwrap()
}

fn holding(content: impl AsRef<[u8]>) -> Scene {
    let scene = Scene::new("");
    fs::write(scene.path("a"), content).unwrap();
    scene
}

fn edit(scene: &Scene, old: &str, new: &str) -> Result<Proposal, ProposalError> {
    propose(
        scene,
        "Edit",
        json!({ "old_string": old, "new_string": new }),
    )
}

fn write(scene: &Scene, content: &str) -> Proposal {
    propose(scene, "Write", json!({ "content": content })).unwrap()
}

#[cfg_attr(windows, ignore = "it needs links, modes or pipes")]
#[test]
fn says_why_a_call_cannot_be_carried_out() {
    let refusal = |scene: &Scene, old| edit(scene, old, "new").unwrap_err().to_string();
    assert!(refusal(&holding("a a"), "a").contains("ambiguous: it occurs 2 times"));
    assert!(refusal(&holding("a"), "b").contains("was not found"));
    assert!(refusal(&holding("a"), "").contains("already has content"));
    assert!(refusal(&holding(b"caf\xe9"), "caf").contains("not valid UTF-8"));
    assert!(refusal(&holding(b"\xfe\xff\0a"), "a").contains("big-endian"));
    assert!(refusal(&Scene::new(""), "a").contains("does not exist"));
    assert!(refusal(&Scene::new("mkfifo a"), "a").contains("not a regular file"));
    assert!(refusal(&Scene::new("ln -s a a"), "a").contains("loop of links"));
    assert!(
        propose(&holding(""), "Write", json!({ "content": 1 }))
            .unwrap_err()
            .to_string()
            .contains("content")
    );
    let scene = holding("{");
    assert!(
        propose(&scene, "NotebookEdit", json!({ "new_source": "" }))
            .unwrap_err()
            .to_string()
            .contains("JSON")
    );
    assert!(Proposal::of(&scene.project, "Read", &json!({}), &scene.project.root).is_none());
}

#[test]
fn a_binary_or_oversized_file_gets_a_summary() {
    let oversized = "x".repeat(MAX_TEXT as usize + 1);
    for (proposal, words) in [
        (
            write(&holding("\0\x01"), "text"),
            "The file is binary (2 bytes)",
        ),
        (write(&holding("text"), "\0"), "The new content is binary"),
        (
            edit(&holding(&oversized), "x", "y").unwrap(),
            "more than the 8 MiB",
        ),
    ] {
        assert!(proposal.before.is_none() && proposal.after.is_none());
        assert!(proposal.notes[0].contains(words), "{:?}", proposal.notes);
    }
}

#[cfg_attr(windows, ignore = "it needs links, modes or pipes")]
#[test]
fn notes_what_the_diff_hides() {
    assert!(write(&holding("a\r\n"), "a\n").notes[0].contains("from CRLF to LF"));
    assert!(write(&holding("a"), "\u{feff}a").notes[0].contains("gains a byte-order mark"));
    assert!(write(&Scene::new("ln -s b a"), "a").notes[0].contains("leads through a link"));
    assert!(
        edit(&holding("\u{feff}a\r\n"), "a", "b\nc")
            .unwrap()
            .notes
            .is_empty()
    );
}

#[cfg_attr(windows, ignore = "it needs links, modes or pipes")]
#[test]
fn an_approval_is_bound_to_the_content_and_to_where_the_path_leads() {
    for (setup, meanwhile) in [
        ("echo 1 > a", "echo 2 > a"),
        ("echo 1 > a", "rm a"),
        ("", ": > a"),
        ("echo 1 > b; echo 1 > c; ln -s b a", "ln -sfn c a"),
        ("", "ln -s ../elsewhere a"),
    ] {
        let scene = Scene::new(setup);
        let proposal = write(&scene, "new");
        let approval = proposal.approve(None).unwrap();
        scene.sh(meanwhile);
        assert!(
            matches!(proposal.approve(None), Err(ApprovalError::Stale(_))),
            "{meanwhile}"
        );
        assert!(
            approval
                .recheck()
                .unwrap_err()
                .to_string()
                .contains("Read the file again")
        );
    }
}

#[test]
fn text_equal_to_before_is_a_refusal_and_equal_to_after_no_edit() {
    let scene = holding("a\r\nb\rc");
    let proposal = edit(&scene, "a", "x").unwrap();
    for text in ["a\nb\rc", "a\nb\nc", "a\r\nb\rc"] {
        assert!(matches!(
            proposal.approve(Some(text)),
            Err(ApprovalError::Unchanged)
        ));
    }
    assert_eq!(proposal.approve(Some("x\nb\nc")).unwrap().told(), None);
    let empty = Scene::new("");
    assert!(write(&empty, "").approve(Some("")).is_ok());
}

#[test]
fn an_edited_line_keeps_its_own_ending() {
    let content = |file: &str, proposed, text| {
        let scene = holding(file);
        write(&scene, proposed).approve(Some(text)).unwrap().input()["content"].clone()
    };
    assert_eq!(
        content("a\r\nb\nc\r\n", "x\n", "A\nB\nC\nD\n"),
        "A\r\nB\nC\r\nD\r\n"
    );
    assert_eq!(content("a\n", "a\r\nb\rc", "a\nB\nc\nd"), "a\r\nB\rc\rd");
    assert_eq!(content("a\r\nb", "a\nc", "z\na\nb\nc"), "z\r\na\r\nb\r\nc");
}

#[test]
fn tells_the_model_what_the_user_changed_and_checks_what_landed() {
    let scene = holding("n = 1\r\n");
    let approval = edit(&scene, "1", "2")
        .unwrap()
        .approve(Some("n = 3\n"))
        .unwrap();
    assert!(approval.told().unwrap().contains("-n = 2\n+n = 3\n"));
    let verdict = |content: &str| {
        fs::write(scene.path("a"), content).unwrap();
        approval.verify()
    };
    assert_eq!(verdict("n = 3\r\n"), None);
    assert!(verdict("n = 4\r\n").unwrap().contains("-n = 3\n+n = 4\n"));
    assert!(verdict("n = 3\n").unwrap().contains("line endings"));
    assert!(
        verdict("\u{feff}n = 3\r\n")
            .unwrap()
            .contains("byte-order mark")
    );
    scene.sh("rm a");
    assert!(approval.verify().unwrap().contains("does not exist"));
}

#[test]
fn in_a_notebook_only_the_proposed_cell_can_be_edited() {
    let scene =
        holding(r#"{"cells":[{"id":"x","cell_type":"markdown","source":["old"]}],"nbformat":4}"#);
    let proposal = propose(
        &scene,
        "NotebookEdit",
        json!({ "cell_id": "x", "new_source": "new" }),
    )
    .unwrap();
    let approve =
        |from, to| proposal.approve(Some(&proposal.after.as_ref().unwrap().replace(from, to)));
    assert_eq!(
        approve("\"new\"", r#"["a\n", "b"]"#).unwrap().input()["new_source"],
        "a\nb"
    );
    assert!(matches!(
        approve(": 4", ": 5"),
        Err(ApprovalError::Unwritable(_))
    ));
    assert!(matches!(
        approve("\"new\"", "\"new"),
        Err(ApprovalError::Unwritable(_))
    ));
}

#[test]
fn the_users_edits_are_carried_to_the_next_proposal_where_they_merge() {
    let scene = holding("a\nb\nnew\n");
    let next = edit(&scene, "a", "A").unwrap();
    assert_eq!(
        next.carry("A\nb\n", "mine\nb\n").as_deref(),
        Some("mine\nb\nnew\n")
    );
    assert_eq!(next.carry("other\nb\n", "mine\nb\n"), None);
    assert_eq!(next.carry("A\nb\n", "A\nb\n"), None);
}

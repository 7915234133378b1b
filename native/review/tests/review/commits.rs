//! What a commit or a push would hold that nobody has reviewed.

use std::path::Path;

use countersign_protocol::Undo;
use countersign_review::{Commit, GitCall, Selection};

use crate::scene::Scene;

const GIT: &str =
    "git init -q -b main; git config user.name n; git config user.email n@example.com";

/// `commands` are git's, without its name. A `$` is a word that is not known.
fn unreviewed(scene: &Scene, commands: &str, written: &[&str]) -> String {
    let call = |command: &str| GitCall {
        folder: scene.project.root.clone(),
        words: command
            .split(' ')
            .map(|word| (word != "$").then(|| word.to_owned()))
            .collect(),
    };
    let commit = Commit {
        calls: commands.split(" && ").map(call).collect(),
        written: written.iter().map(|name| scene.path(name)).collect(),
    };
    scene.names(&Vec::from_iter(
        scene.checkpoints.unreviewed(&commit).unwrap().paths,
    ))
}

#[test]
fn a_file_is_unreviewed_until_all_that_was_shown_of_it_is_marked_or_undone() {
    let mut scene = Scene::new(GIT);
    scene.command("mkdir d; touch a b c d/e brief");
    scene.command("rm brief");
    let carded = scene.write("a", "approved").unwrap();
    scene.checkpoints.mark_change_reviewed(carded.id).unwrap();
    scene.mark("b");
    let of_c = Undo {
        path: Some("c".into()),
        ..scene.whole_turn()
    };
    scene.checkpoints.undo(&of_c).unwrap();
    assert_eq!(unreviewed(&scene, "add -A && commit", &[]), "a d/e");

    scene.next_turn();
    let shown = scene.write("b", "again").unwrap();
    scene.write("b", "while the review was open");
    let turn = Selection::Turn(scene.turn);
    scene
        .checkpoints
        .mark_reviewed(&turn, Path::new("b"), Some(&[shown.id]), true)
        .unwrap();
    assert_eq!(unreviewed(&scene, "add -A && commit", &[]), "a b d/e");
}

#[test]
fn only_what_the_command_would_hold_is_listed() {
    let scene = Scene::new(&format!(
        "{GIT}; echo '*.log' > .gitignore; touch staged tracked committed later; git add .; git commit -qm first
         git update-ref refs/remotes/origin/main HEAD"
    ));
    scene.command(
        "for f in staged tracked committed new gone; do echo $f > $f; done; git add staged",
    );
    scene.sh("git commit -qm mine committed; rm gone");
    for (commands, written, expected) in [
        ("commit -m tracked", &[][..], "staged"),
        ("commit -am x", &[], "staged tracked"),
        ("commit -ma tracked", &[], "tracked"),
        ("commit -m $", &[], "staged"),
        ("add new && commit --message new", &[], "new staged"),
        ("add -u && commit", &[], "staged tracked"),
        ("add $ && commit", &[], "new staged tracked"),
        ("commit -a", &["later", "fresh"], "later staged tracked"),
        (
            "add . && commit",
            &["fresh", "a.log"],
            "fresh new staged tracked",
        ),
        ("commit", &["later"], "staged"),
        ("push", &[], "committed"),
    ] {
        assert_eq!(
            unreviewed(&scene, commands, written),
            expected,
            "{commands}"
        );
    }
}

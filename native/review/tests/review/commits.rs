//! What a commit or a push would hold that nobody has reviewed.

use std::path::Path;

use countersign_paths::git_call::{GitAction, GitCall, GitPlan, Pushed, Takes};
use countersign_protocol::Undo;
use countersign_review::{Selection, Unreviewed};

use crate::scene::{GIT, Scene};

fn names(names: &str) -> Vec<String> {
    names.split_whitespace().map(str::to_owned).collect()
}

fn add(pathspecs: &str, untracked: bool) -> GitAction {
    GitAction::Stage {
        pathspecs: names(pathspecs),
        untracked,
        ignored: false,
    }
}

fn commit(takes: Takes) -> GitAction {
    GitAction::Commit {
        takes,
        amend: false,
    }
}

fn push(refs: Pushed) -> GitAction {
    GitAction::Push { remote: None, refs }
}

fn found(scene: &Scene, actions: &[GitAction], written: &str) -> Unreviewed {
    let call = |action: &GitAction| GitCall {
        folder: scene.project.root.clone(),
        words: Vec::new(),
        action: action.clone(),
    };
    let plan = GitPlan {
        calls: actions.iter().map(call).collect(),
        written: names(written).iter().map(|name| scene.path(name)).collect(),
        may_write_more: false,
    };
    scene.checkpoints.unreviewed(&plan).unwrap()
}

fn unreviewed(scene: &Scene, actions: &[GitAction], written: &str) -> String {
    scene.names(&Vec::from_iter(found(scene, actions, written).paths))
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
    assert_eq!(
        unreviewed(&scene, &[add("", true), commit(Takes::Index)], ""),
        "a d/e"
    );

    scene.next_turn();
    let shown = scene.write("b", "again").unwrap();
    scene.write("b", "while the review was open");
    scene
        .checkpoints
        .mark_reviewed(&Selection::Change(shown.id), Path::new("b"), true)
        .unwrap();
    assert_eq!(
        unreviewed(&scene, &[add("", true), commit(Takes::Index)], ""),
        "a b d/e"
    );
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
    let index = || commit(Takes::Index);
    for (actions, written, expected) in [
        (vec![index()], "", "staged"),
        (vec![commit(Takes::All)], "", "staged tracked"),
        (vec![commit(Takes::Only(names("tracked")))], "", "tracked"),
        (
            vec![commit(Takes::Include(names("tracked")))],
            "",
            "staged tracked",
        ),
        (vec![add("new", true), index()], "", "new staged"),
        (vec![add("", false), index()], "", "staged tracked"),
        (vec![add("", true), index()], "", "new staged tracked"),
        (
            vec![commit(Takes::All)],
            "later fresh",
            "later staged tracked",
        ),
        (
            vec![add(".", true), index()],
            "fresh a.log",
            "fresh new staged tracked",
        ),
        (vec![index()], "later", "staged"),
        (vec![push(Pushed::Current)], "", "committed"),
        (vec![push(Pushed::Any)], "", "committed"),
        (
            vec![push(Pushed::Refspecs(names("+main:other")))],
            "",
            "committed",
        ),
        (
            vec![push(Pushed::Refspecs(names(":gone origin/main:other")))],
            "",
            "",
        ),
    ] {
        assert_eq!(
            unreviewed(&scene, &actions, written),
            expected,
            "{actions:?}"
        );
    }
}

#[test]
fn what_was_undone_on_disk_is_listed_while_git_still_holds_it() {
    let scene = Scene::new(&format!(
        "{GIT}; echo 1 | tee a b gone; git add .; git commit -qm first; git update-ref refs/remotes/origin/main HEAD"
    ));
    let undo = |name: &str| {
        let file = Undo {
            path: Some(name.into()),
            ..scene.whole_turn()
        };
        scene.checkpoints.undo(&file).unwrap()
    };
    scene.command("echo 2 | tee a b new; rm gone; git add -A");
    for name in ["a", "b", "new", "gone"] {
        scene.mark(name);
    }
    assert_eq!(undo("a").notes, ["What is staged in git stays staged: a."]);
    undo("new");
    undo("gone");
    let undone = |actions: &[GitAction]| {
        let found = found(&scene, actions, "");
        assert_eq!(found.paths, found.undone);
        scene.names(&Vec::from_iter(found.undone))
    };
    assert_eq!(undone(&[commit(Takes::Index)]), "a gone new");
    assert_eq!(undone(&[add("", true), commit(Takes::Index)]), "");
    scene.sh("git commit -qm second");
    assert_eq!(undone(&[push(Pushed::Current)]), "a gone new");
}

#[test]
fn a_file_that_was_edited_and_moved_is_listed_once() {
    let scene = Scene::new(&format!(
        "{GIT}; seq 30 > a; git add .; git commit -qm first"
    ));
    scene.command("echo more >> a");
    scene.command("git mv a b");
    assert_eq!(unreviewed(&scene, &[commit(Takes::All)], ""), "b");
}

//! What undo could not bring back, and what a commit would hold.

use std::fs::File;

use countersign_paths::copies::MAX_KEPT;

use crate::scene::Scene;

#[test]
fn overwriting_a_file_without_a_copy_is_destructive_unless_a_tool_makes_it() {
    let scene = Scene::new();
    scene.write(".git/info/exclude", "images/\nsmall/\ntarget/\n*.sqlite3\n");
    scene.write("Cargo.toml", "");
    for name in ["db.sqlite3", "large.sqlite3", "small/a.csv", "target/large"] {
        scene.write(name, "content");
    }
    for name in ["large.sqlite3", "target/large"] {
        File::create(scene.path(name))
            .unwrap()
            .set_len(MAX_KEPT + 1)
            .unwrap();
    }
    (0..=10_000).for_each(|n| scene.write(&format!("images/{n}.png"), ""));
    for (target, asks) in [
        ("large.sqlite3", true),
        ("images/7.png", true),
        ("db.sqlite3", false),
        ("small/a.csv", false),
        ("images/new.png", false),
        ("target/large", false),
    ] {
        let findings = scene.bypassing(&format!("cp README.md {target}")).findings;
        assert_eq!(
            findings.iter().any(|found| found.rule == "delete.uncopied"),
            asks,
            "{target}"
        );
    }
}

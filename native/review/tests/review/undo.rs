//! The review of a turn, and undo by turn, call, file and hunk.

use std::fs;

use countersign_protocol::{ChangeKind, Undo};
use countersign_review::UndoError;

use crate::scene::{Scene, of_change};

/// Undoes the agent's command after the user's. The error names the paths of a conflict.
#[track_caller]
fn after_undo(setup: &str, agent: &str, user: &str) -> Result<Scene, String> {
    let scene = Scene::new(setup);
    let change = scene.command(agent);
    scene.sh(user);
    let before = scene.snapshot();
    match scene.checkpoints.undo(&of_change(&change)) {
        Ok(_) => Ok(scene),
        Err(UndoError::Conflict(conflict)) => {
            let paths: Vec<_> = conflict
                .clashes
                .into_iter()
                .map(|clash| clash.path)
                .collect();
            assert_eq!(scene.snapshot(), before, "a conflict writes nothing");
            Err(scene.names(&paths))
        }
        Err(error) => panic!("{error}"),
    }
}

pub fn numbers(replaced: &[(usize, &str)]) -> String {
    let line = |n| {
        replaced
            .iter()
            .find(|(at, _)| *at == n)
            .map_or(format!("{n}\n"), |(_, text)| format!("{text}\n"))
    };
    (1..=30).map(line).collect()
}

pub fn hunk(scene: &Scene, name: &str, id: usize) -> Undo {
    Undo {
        path: Some(scene.path(name)),
        hunk: Some(id),
        ..scene.whole_turn()
    }
}

#[cfg_attr(windows, ignore = "it needs links, modes or pipes")]
#[test]
fn restores_a_tree_with_its_modes_links_and_odd_names() {
    // The file system of macOS takes only names in UTF-8.
    let odd = if cfg!(target_os = "macos") {
        "caf\\303\\251"
    } else {
        "caf\\351"
    };
    let scene = Scene::new(&format!(
        "mkdir -p src/empty src/closed; echo a > README.md; echo x > src/run; chmod 750 src/run; : > src/nothing
         ln -s ../README.md src/link; ln -s gone src/dangling; printf '\\351\\0' > \"src/$(printf '{odd}')\"
         echo y > src/closed/file; chmod 400 src/closed/file; chmod 500 src/closed",
    ));
    let before = scene.snapshot();
    let change = scene.command("chmod -R u+w src; rm -r src; echo b > README.md");
    let undone = scene.checkpoints.undo(&of_change(&change)).unwrap();
    assert_eq!(scene.snapshot(), before);
    assert_eq!(undone.changes[0].paths, change.clone().unwrap().paths);
    assert!(matches!(
        scene.checkpoints.undo(&of_change(&change)),
        Err(UndoError::AlreadyUndone)
    ));
    scene.sh("chmod -R u+w src");
}

#[test]
fn merges_around_later_edits() {
    let text = |result: Result<Scene, String>| result.unwrap().read("a");
    assert_eq!(
        text(after_undo(
            "seq 3 > a",
            "printf 'A\\n2\\n3\\n' > a",
            "printf 'A\\nB\\n3\\n4\\n' > a"
        )),
        "1\nB\n3\n4\n"
    );
    assert_eq!(
        text(after_undo("seq 2 > a", "echo 3 >> a", "seq 2 > a")),
        "1\n2\n"
    );
    let kept = after_undo("", "mkdir d; touch d/theirs", "touch d/mine").unwrap();
    assert!(kept.path("d/mine").exists() && !kept.path("d/theirs").exists());
}

#[cfg_attr(windows, ignore = "it needs links, modes or pipes")]
#[test]
fn a_mode_and_a_text_are_undone_apart() {
    let appended = after_undo("seq 2 > a", "chmod +x a", "echo 3 >> a").unwrap();
    assert_eq!(appended.read("a"), "1\n2\n3\n");
    let executable = after_undo("echo 1 > a", "echo 2 > a", "chmod 700 a").unwrap();
    assert_eq!(
        executable.snapshot()[&executable.path("a")],
        (0o100_700, b"1\n".to_vec())
    );
}

#[test]
fn never_overwrites_later_work() {
    for (setup, agent, user) in [
        (
            "echo 1 > a; echo 1 > b",
            "echo 2 > a; echo 2 > b",
            "echo 3 > a",
        ),
        ("", "echo new > a", "echo mine >> a"),
        ("", ": > a", "echo mine > a"),
        ("echo 1 > a", "rm a", ": > a"),
        ("echo 1 > a", "echo 2 > a", "rm a"),
        (
            "printf '1\\n\\0\\n3\\n' > a",
            "printf 'A\\n\\0\\n3\\n' > a",
            "echo 4 >> a",
        ),
        #[cfg(unix)]
        ("ln -s x a", "ln -sfn y a", "ln -sfn z a"),
        ("echo 1 > a", "rm a; mkdir a", "touch a/mine"),
    ] {
        assert_eq!(
            after_undo(setup, agent, user).err().as_deref(),
            Some("a"),
            "{agent}, then {user}"
        );
    }
}

#[cfg_attr(windows, ignore = "it needs links, modes or pipes")]
#[test]
fn never_writes_through_a_link_or_outside_the_project() {
    let setup = "mkdir d ../outside; echo 1 > d/a";
    assert_eq!(
        after_undo(setup, "rm d/a", "rmdir d; ln -s ../outside d")
            .err()
            .as_deref(),
        Some("d/a")
    );
    assert_eq!(
        after_undo(
            setup,
            "echo 2 > d/a",
            "mv d/a ../outside; ln -s ../../outside/a d"
        )
        .err()
        .unwrap(),
        "d/a"
    );

    let scene = after_undo(
        setup,
        "echo far > ../outside/a; rm -r d; ln -s ../outside d",
        "",
    )
    .unwrap();
    assert_eq!(
        (scene.read("d/a"), scene.read("../outside/a")),
        ("1\n".into(), "far\n".into())
    );
    let outside = scene.write("../outside/a", "written");
    assert!(matches!(
        scene.checkpoints.undo(&of_change(&outside)),
        Err(UndoError::Irreversible(_))
    ));
    assert_eq!(scene.read("../outside/a"), "written");
}

#[test]
fn a_damaged_copy_stops_the_undo_before_it_writes() {
    let scene = Scene::new("printf first > a; printf second > b");
    let change = scene.command("rm a b");
    let copy = scene
        .copies()
        .into_iter()
        .find(|copy| fs::read(copy).unwrap() == b"second")
        .unwrap();
    fs::write(copy, "sec0nd").unwrap();
    let error = scene.checkpoints.undo(&of_change(&change)).unwrap_err();
    assert!(error.to_string().contains("missing or damaged"), "{error}");
    assert!(scene.snapshot().is_empty());
}

#[cfg_attr(windows, ignore = "it needs links, modes or pipes")]
#[test]
fn the_review_shows_the_turns_changes_and_not_the_users() {
    let scene = Scene::new(
        "seq 30 > a; echo old > gone; printf '\\0' > binary; touch mode; printf 'x\\r\\n' > ends",
    );
    let first = scene.write("a", numbers(&[(2, "two")])).unwrap();
    fs::write(scene.path("a"), numbers(&[(2, "two"), (10, "mine")])).unwrap();
    let second = scene
        .write("a", numbers(&[(2, "two"), (10, "mine"), (20, "twenty")]))
        .unwrap();
    scene.command("rm gone; printf '\\0\\0' > binary; chmod 755 mode; echo x > ends; ln -s a link; touch brief");
    scene.command("rm brief; mkdir d; printf 'caf\\351\\r\\n' > d/new");

    let files = scene.review();
    let [a, binary, new, ends, gone, link, mode] = &files[..] else {
        panic!("{files:#?}")
    };
    assert_eq!(
        (a.kind, new.kind, gone.kind),
        (
            ChangeKind::Modified,
            ChangeKind::Created,
            ChangeKind::Deleted
        )
    );
    assert_eq!(a.changes, [first.id, second.id]);
    let hunks: Vec<_> = a
        .hunks
        .iter()
        .map(|hunk| (hunk.id, hunk.after_line, hunk.after.as_str()))
        .collect();
    assert_eq!(
        hunks,
        [
            (0, 1, "1\ntwo\n3\n4\n5\n"),
            (1, 17, "17\n18\n19\ntwenty\n21\n22\n23\n")
        ]
    );
    assert_eq!(
        (new.hunks[0].after.as_str(), gone.hunks[0].before.as_str()),
        ("café\n", "old\n")
    );
    for (file, words) in [
        (binary, "2 bytes"),
        (ends, "line endings"),
        (link, "link to a"),
        (mode, "to 755"),
    ] {
        assert!(file.summary.as_ref().unwrap().contains(words), "{file:?}");
    }
}

#[test]
fn undoes_hunk_by_hunk_around_later_edits() {
    let scene = Scene::new("seq 30 > a");
    scene.write("a", numbers(&[(2, "x\ny"), (12, "x")]));
    scene.write("a", numbers(&[(2, "x\ny"), (12, "x"), (22, "x")]));
    fs::write(
        scene.path("a"),
        numbers(&[(2, "x\ny"), (12, "x"), (22, "x"), (30, "mine")]),
    )
    .unwrap();
    let undone = || Vec::from_iter(scene.review()[0].hunks.iter().map(|one| one.undone));

    scene.checkpoints.undo(&hunk(&scene, "a", 1)).unwrap();
    assert_eq!(
        scene.read("a"),
        numbers(&[(2, "x\ny"), (22, "x"), (30, "mine")])
    );
    assert_eq!(undone(), [false, true, false]);
    assert!(matches!(
        scene.checkpoints.undo(&hunk(&scene, "a", 1)),
        Err(UndoError::AlreadyUndone)
    ));
    assert!(matches!(
        scene.checkpoints.undo(&hunk(&scene, "a", 3)),
        Err(UndoError::NotFound(_))
    ));

    scene.checkpoints.undo(&hunk(&scene, "a", 0)).unwrap();
    scene.checkpoints.undo(&hunk(&scene, "a", 2)).unwrap();
    assert_eq!(scene.read("a"), numbers(&[(30, "mine")]));
    assert!(scene.review()[0].undone);
}

#[test]
fn a_turn_or_a_call_can_be_undone_after_one_of_its_hunks() {
    for by_call in [false, true] {
        let scene = Scene::new("seq 30 > a");
        let first = scene.write("a", numbers(&[(2, "x"), (12, "x")]));
        scene.write("a", numbers(&[(2, "x"), (12, "x"), (22, "x")]));
        scene.checkpoints.undo(&hunk(&scene, "a", 0)).unwrap();
        scene
            .checkpoints
            .undo(&if by_call {
                of_change(&first)
            } else {
                scene.whole_turn()
            })
            .unwrap();
        assert_eq!(
            scene.read("a"),
            numbers(if by_call { &[(22, "x")] } else { &[] })
        );
    }
}

#[test]
fn a_hunk_of_a_utf16_file_comes_back_byte_for_byte() {
    let wide = |text: String| {
        let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>()
    };
    let scene = Scene::new("");
    fs::write(scene.path("a"), wide(numbers(&[]))).unwrap();
    scene.write("a", wide(numbers(&[(1, "é"), (20, "設計")])));
    assert_eq!(scene.review()[0].hunks[0].after, "é\n2\n3\n4\n");
    scene.checkpoints.undo(&hunk(&scene, "a", 0)).unwrap();
    assert_eq!(
        fs::read(scene.path("a")).unwrap(),
        wide(numbers(&[(20, "設計")]))
    );
}

#[test]
fn a_file_takes_its_folders_along() {
    let scene = Scene::new("mkdir -m 700 old; touch old/a old/b");
    let before = scene.snapshot();
    scene.command("rm -r old; mkdir new; touch new/a; echo b > new/b");
    let undo = |name| {
        scene
            .checkpoints
            .undo(&Undo {
                path: Some(scene.path(name)),
                ..scene.whole_turn()
            })
            .unwrap()
    };
    assert_eq!(scene.names(&undo("old/a").changes[0].paths), "old/a");
    #[cfg(unix)]
    assert_eq!(scene.snapshot()[&scene.path("old")].0, 0o40_700);
    assert!(!scene.path("old/b").exists());
    undo("old");
    undo("new/a");
    scene.checkpoints.undo(&hunk(&scene, "new/b", 0)).unwrap();
    assert_eq!(scene.snapshot(), before);
    assert_eq!(
        scene.store.latest_change(&scene.project, None).unwrap(),
        None
    );
}

#[test]
fn an_undo_must_name_something_of_its_own_project() {
    let scene = Scene::new("");
    let change = of_change(&scene.write("a", "a"));
    let refused = |undo| scene.checkpoints.undo(&undo).unwrap_err();
    assert!(matches!(refused(Undo::default()), UndoError::Invalid));
    assert!(matches!(
        refused(Undo {
            hunk: Some(0),
            ..change.clone()
        }),
        UndoError::Invalid
    ));
    assert!(matches!(
        refused(Undo {
            change: Some(u64::MAX),
            ..Undo::default()
        }),
        UndoError::NotFound(_)
    ));
    assert!(matches!(
        refused(Undo {
            path: Some("b".into()),
            ..change.clone()
        }),
        UndoError::NotFound(_)
    ));
    let other = countersign_paths::Project {
        root: scene.path("other"),
        ..scene.project.clone()
    };
    assert!(matches!(
        crate::scene::checkpoints(&other, &scene.store).undo(&change),
        Err(UndoError::NotFound(_))
    ));
}

#[test]
fn a_conflict_says_where_a_later_call_has_moved_the_file() {
    let scene = Scene::new("seq 9 > a");
    let edit = of_change(&scene.command("echo 10 >> a"));
    scene.command("mv a b");
    let Err(UndoError::Conflict(conflict)) = scene.checkpoints.undo(&edit) else {
        panic!("no conflict");
    };
    assert_eq!(conflict.clashes[0].reason, "it was moved to b afterwards");
}

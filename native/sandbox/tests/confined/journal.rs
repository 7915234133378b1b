//! The journal: each write before it happens, the end of the last process, and what was refused.

use std::fs;

use countersign_sandbox::{Act::*, Obstacle, Order, Terms};

use crate::scene::{CALL, Scene};

const FILES: &str = "mkdir -p src/deep .git sub/.git; echo one > src/a; echo two > src/b
    ln -s src/deep short; ln -s src/b to-b; ln -s src/new dangling
    touch .envrc .git/HEAD sub/.git/HEAD; mkdir ~/notes";

/// A command that makes one system call, in Python's words.
fn python(code: &str) -> String {
    format!(
        "python3 -B -c 'import ctypes, os, struct; c = ctypes.CDLL(None, use_errno=True); {code}'"
    )
}

#[test]
fn each_way_to_write_is_heard() {
    let Some(scene) = Scene::new(FILES) else {
        return;
    };
    let how = "struct.pack(\"QQQ\", os.O_WRONLY, 0, 0)";
    let cases: Vec<(String, &[_])> = vec![
        ("echo x >> src/a".into(), &[(Change, "src/a")]),
        ("cd src/deep; : > ../c".into(), &[(Create, "src/c")]),
        (": > \"$PWD/src/./d\"".into(), &[(Create, "src/d")]),
        (": > short/../e".into(), &[(Create, "src/e")]),
        ("echo x >> to-b".into(), &[(Change, "src/b")]),
        (": > dangling".into(), &[(Create, "src/new")]),
        ("rm dangling".into(), &[(Remove, "dangling")]),
        (
            "exec 3< src/a; echo x >> /dev/fd/3".into(),
            &[(Change, "src/a")],
        ),
        ("chmod +x to-b".into(), &[(ChangeMode, "src/b")]),
        ("mkdir -p src/made".into(), &[(MakeFolder, "src/made")]),
        (
            "mv src/made moved".into(),
            &[(MoveAway, "src/made"), (MoveHere, "moved")],
        ),
        ("rmdir moved".into(), &[(Remove, "moved")]),
        ("ln -s a src/soft".into(), &[(Create, "src/soft")]),
        ("ln src/a hard".into(), &[(Link, "src/a"), (Create, "hard")]),
        ("mkfifo pipe".into(), &[(Create, "pipe")]),
        (
            ": > \"$(printf 'a\\377')\"".into(),
            &[(Create, "a\u{fffd}")],
        ),
        (python("os.truncate(\"src/a\", 1)"), &[(Change, "src/a")]),
        (
            python("os.fchmod(os.open(\"src/a\", 0), 0o600)"),
            &[(ChangeMode, "src/a")],
        ),
        (
            python("os.unlink(\"c\", dir_fd=os.open(\"src\", 0))"),
            &[(Remove, "src/c")],
        ),
        (
            python(&format!(
                "assert c.syscall(437, -100, b\"src/b\", {how}, 24) > 0"
            )),
            &[(Change, "src/b")],
        ),
        (
            python("assert c.renameat2(-100, b\"src/d\", -100, b\"src/e\", 2) == 0"),
            &[
                (MoveAway, "src/d"),
                (MoveHere, "src/e"),
                (MoveAway, "src/e"),
                (MoveHere, "src/d"),
            ],
        ),
        // What reads, fails, or writes no real file.
        (
            "cat src/a > /dev/null; echo > /dev/stdout; rm -f absent".into(),
            &[],
        ),
        (
            "! touch absent/a .envrc; mkdir -p src ~/.cache/a".into(),
            &[],
        ),
        (python("assert c.open(1, os.O_WRONLY) < 0"), &[]),
    ];
    for (command, expected) in &cases {
        let ran = scene.run(command);
        assert!(ran.succeeded, "{command}: {ran:?}");
        let heard = scene.heard();
        let heard: Vec<_> = heard.iter().map(|(act, name)| (*act, &**name)).collect();
        assert_eq!(heard, *expected, "{command}");
    }
    let ends = scene.core.with(|notes| notes.ends.clone());
    assert_eq!(ends, vec![true; cases.len()]);
}

#[test]
fn a_file_is_still_as_it_was_when_its_write_is_heard() {
    let Some(scene) = Scene::new(FILES) else {
        return;
    };
    assert!(scene.run("echo new > src/a; rm src/b").succeeded);
    let texts: Vec<_> = (scene.core).with(|notes| notes.writes.drain(..).map(|it| it.1).collect());
    assert_eq!(texts, [Some("one\n".into()), Some("two\n".into())]);
}

#[test]
fn no_write_goes_through_a_ring() {
    let Some(scene) = Scene::new("") else { return };
    let ring = "c.syscall(425, 1, ctypes.create_string_buffer(120)); print(ctypes.get_errno())";
    assert_eq!(
        scene.run(&python(ring)).output.trim(),
        libc::ENOSYS.to_string()
    );
}

#[test]
fn the_journal_ends_with_the_last_process() {
    let Some(scene) = Scene::new("mkfifo go") else {
        return;
    };
    let daemon = "setsid sh -c 'read line < go; echo $line > late' > /dev/null 2>&1 &";
    assert!(scene.run(daemon).succeeded);
    assert!(scene.sandbox.is_running(CALL));
    assert!(scene.core.with(|notes| notes.ends.is_empty()));

    fs::write(scene.path("go"), "now\n").unwrap();
    scene.core.wait(|notes| notes.ends == [true]);
    assert!(!scene.sandbox.is_running(CALL));
    assert_eq!(scene.heard(), [(Create, "late".to_owned())]);
    assert_eq!(scene.user("cat late"), "now");
}

#[test]
fn a_call_is_forgotten_once_neither_the_core_nor_a_process_needs_it() {
    let Some(scene) = Scene::new("mkfifo go") else {
        return;
    };
    let is_kept = |is_needed| {
        scene.sandbox.forget_ended(|call| is_needed && call == CALL);
        scene.sandbox.command(CALL).is_some()
    };
    assert!(
        scene
            .run("setsid sh -c 'read line < go' > /dev/null 2>&1 &")
            .succeeded
    );
    assert!(is_kept(false), "its daemon still runs");
    fs::write(scene.path("go"), "now\n").unwrap();
    scene.core.wait(|notes| notes.ends == [true]);
    assert!(is_kept(true), "the core still needs it");
    assert!(!is_kept(false));

    // A ticket that was never redeemed.
    let order = Order {
        call: CALL.to_owned(),
        command: "true".to_owned(),
        terms: Some(Terms::default()),
    };
    scene.sandbox.issue(order).unwrap();
    assert_eq!([is_kept(true), is_kept(false)], [true, false]);
}

#[test]
fn ending_a_call_ends_its_daemons() {
    let Some(scene) = Scene::new("") else { return };
    assert!(scene.run("setsid sleep 600 > /dev/null 2>&1 &").succeeded);
    scene.sandbox.end(CALL);
    scene.core.wait(|notes| notes.ends == [true]);
}

#[test]
fn a_held_write_waits_for_one_answer() {
    for allows in [true, false] {
        let Some(scene) = Scene::new(
            "git init -q; mkdir src; echo one > src/a; echo two > src/b; echo free > .gitignore",
        ) else {
            return;
        };
        let core = &scene.core;
        core.with(|notes| notes.holds = true);
        let meanwhile = "(read line < go; : > free) &";
        scene.user("mkfifo go");
        let command = scene.start(&format!(
            "{meanwhile} echo new > src/a; rm src/b; : > after; wait"
        ));
        core.wait(|notes| !notes.asked.is_empty());
        // Its other writes go on.
        fs::write(scene.path("go"), "\n").unwrap();
        core.wait(|notes| !notes.writes.is_empty());
        assert_eq!(scene.user("cat src/a"), "one");

        core.with(|notes| notes.answer = Some(allows));
        assert_eq!(scene.finish(command).succeeded, allows);
        core.wait(|notes| notes.ends == [true]);
        assert_eq!(core.with(|notes| notes.asked.len()), 1);
        assert_eq!(scene.user("cat src/a"), if allows { "new" } else { "one" });
        assert_eq!(scene.path("src/b").exists(), !allows);
        assert_eq!(scene.path("after").exists(), allows);
    }
}

#[test]
fn only_a_change_to_what_git_does_not_ignore_is_held() {
    let files = "mkdir -p src out vendor/node_modules; printf 'out/\\n*.log\\n' > .gitignore; echo a > src/a; echo a > kept.log
        echo a > vendor/node_modules/a; ln src/a out/same; ln -s ../src/a out/soft";
    let tracked = "git init -q; git add -A; git add -f kept.log";
    let free = "echo > a.log; echo > src/b.log; mkdir -p out/x/y new; echo > out/x/y/z; mv out/x out/w; rm -r out/w new
        mkdir -p src/__pycache__ node_modules; echo > src/__pycache__/a; echo > node_modules/a; ln src/a out/more; echo > /tmp/$$; rm /tmp/$$";
    let how = "struct.pack(\"QQQ\", os.O_WRONLY | os.O_TRUNC, 0, 0)";
    let held = [
        ("echo >> src/a".to_owned(), "src/a"),
        ("echo > src/new".to_owned(), "src/new"),
        ("chmod +x src/a".to_owned(), "src/a"),
        ("mv src out/src".to_owned(), "src"),
        ("mv a.log src/a".to_owned(), "src/a"),
        ("ln -s a src/link".to_owned(), "src/link"),
        ("echo >> out/soft".to_owned(), "src/a"),
        ("echo >> out/same".to_owned(), "src/a"),
        ("echo >> out/more".to_owned(), "src/a"),
        ("echo src >> .gitignore".to_owned(), ".gitignore"),
        (
            python(&format!("c.syscall(437, -100, b\"src/a\", {how}, 24)")),
            "src/a",
        ),
        ("echo >> kept.log".to_owned(), "kept.log"),
        (
            "rm vendor/node_modules/a".to_owned(),
            "vendor/node_modules/a",
        ),
    ];
    for (script, held) in [
        (format!("{files}; {tracked}"), &held[..]),
        (files.to_owned(), &held[..2]),
    ] {
        let Some(scene) = Scene::new(&script) else {
            return;
        };
        scene
            .core
            .with(|notes| (notes.holds, notes.answer) = (true, Some(false)));
        let ran = scene.run(free);
        assert!(
            ran.succeeded,
            "{:?}",
            scene.core.with(|notes| notes.asked.clone())
        );
        for (command, file) in held {
            assert!(!scene.run(command).succeeded, "{command}");
            let asked = scene
                .core
                .with(|notes| notes.asked.pop().map(|write| write.path));
            assert_eq!(asked, Some(scene.path(file)), "{command}");
        }
        assert_eq!(
            scene.user("test ! -e src/new; cat src/a kept.log vendor/node_modules/a"),
            "a\na\na"
        );
    }
}

#[test]
fn a_path_that_another_thread_keeps_changing_is_reported() {
    // It goes on until a call is refused. Both files are ignored, so that no card ends it first.
    let program = "#include <fcntl.h>\n#include <pthread.h>\n#include <unistd.h>
        volatile char name[] = \"a.log\";
        void *flip(void *none) { for (;;) name[0] ^= 3; }
        int main() {
            pthread_t thread;
            pthread_create(&thread, 0, flip, 0);
            while (close(open((char *)name, O_WRONLY | O_CREAT, 0600)) == 0);
        }";
    let build = format!(
        "git init -q; echo '*.log' > .gitignore; echo '{program}' | cc -pthread -x c -o flip -"
    );
    let Some(scene) = Scene::new(&build) else {
        return;
    };
    scene.core.with(|notes| notes.holds = true);
    assert_eq!(scene.run("./flip").obstacles, [Obstacle::Unheard]);
    assert_eq!(scene.core.with(|notes| notes.ends.clone()), [false]);
}

#[test]
fn a_refused_write_is_named_whatever_the_command_prints() {
    let Some(scene) = Scene::new(FILES) else {
        return;
    };
    let write = |name| vec![Obstacle::Write(scene.path(name))];
    for (command, expected) in [
        ("echo >> .envrc", write(".envrc")),
        ("rm .envrc", write(".envrc")),
        ("touch ~/a.txt", write("~/a.txt")),
        ("touch ~/notes/a.txt", write("~/notes/a.txt")),
        ("mkdir -p ~/.tool/state", vec![]),
        ("mkdir -p ~/.tool/state 2>&1", write("~/.tool")),
        ("mv sub other", write("sub")),
        ("touch .git/index.lock", vec![Obstacle::Repository]),
        ("touch sub/.git/index.lock", write("sub/.git/index.lock")),
        ("touch ~/absent/a.txt src/absent/a.txt", vec![]),
        ("echo 'touch: .envrc: Read-only file system'", vec![]),
    ] {
        let ran = scene.run(&format!("({command}) 2> /dev/null; true"));
        assert_eq!(ran.obstacles, expected, "{command}");
    }
    let failed = scene.run("mkdir ~/.tool 2> /dev/null");
    assert_eq!(failed.obstacles, write("~/.tool"));
}

#[test]
fn without_a_listener_a_command_is_still_confined() {
    let Some(scene) = Scene::with(&[("COUNTERSIGN_SANDBOX_JOURNAL", "off")], FILES) else {
        return;
    };
    assert!(!scene.sandbox.has_journal());
    assert!(scene.run("echo new > src/a && ! touch .envrc").succeeded);
    assert_eq!(scene.user("cat src/a"), "new");
    assert!(
        scene
            .core
            .with(|notes| notes.writes.is_empty() && notes.ends.is_empty())
    );
}

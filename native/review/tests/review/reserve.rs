//! Copies on a disk that is nearly full: a small file system of the test's own.

use std::{env, fs, io::Write, path::Path, process::Command};

use crate::scene::Scene;

const DISK: &str = "COUNTERSIGN_SMALL_DISK";
const SIZE: u64 = 100 << 20;
const RESERVE: u64 = SIZE / 20;

fn free(disk: &Path) -> u64 {
    fs4::available_space(disk).unwrap()
}

fn fill(disk: &Path, left: u64) {
    let filler = vec![1; usize::try_from(free(disk) - left).unwrap()];
    fs::write(disk.join("filler"), filler).unwrap();
}

/// Runs `check` on a small disk, in a second process that is the test `name` again.
fn on_a_small_disk(name: &str, check: impl FnOnce(&Path)) {
    if let Some(disk) = env::var_os(DISK) {
        return check(Path::new(&disk));
    }
    let disk = tempfile::tempdir().unwrap();
    let mounted = || {
        let mut command = Command::new("bwrap");
        command
            .args(["--unshare-user", "--dev-bind", "/", "/"])
            .args(["--size", &SIZE.to_string(), "--tmpfs"])
            .arg(disk.path())
            .env(DISK, disk.path());
        command
    };
    let tried = mounted().arg("true").output();
    if !tried.is_ok_and(|tried| tried.status.success()) {
        let skipped = "bubblewrap cannot make a small disk here";
        return writeln!(std::io::stderr(), "skipped {name}: {skipped}").unwrap();
    }
    let run = mounted()
        .arg(env::current_exe().unwrap())
        .args(["--exact", &format!("reserve::{name}")])
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&run.stdout);
    assert!(printed.contains("ok. 1 passed"), "{printed}");
}

#[test]
fn opening_a_project_leaves_the_reserve() {
    on_a_small_disk("opening_a_project_leaves_the_reserve", |disk| {
        let scene = Scene::made_in(
            disk,
            "for n in $(seq 100); do yes $n | head -c 100000 > $n; done",
        );
        fill(disk, RESERVE + (2 << 20));
        scene.checkpoints.prepare(|_, _| {}, || false).unwrap();
        assert!(scene.kept_bytes() > 1 << 20);
        // The baseline itself takes a little.
        assert!(free(disk) > RESERVE - (256 << 10), "{}", free(disk));
    });
}

#[test]
fn what_a_command_destroys_is_copied_into_the_reserve() {
    on_a_small_disk(
        "what_a_command_destroys_is_copied_into_the_reserve",
        |disk| {
            let scene = Scene::made_in(
                disk,
                "printf draft > notes; printf rows > scores; head -c 17000000 /dev/zero > large",
            );
            fill(disk, RESERVE - (1 << 20));
            scene.checkpoints.prepare(|_, _| {}, || false).unwrap();
            assert_eq!(scene.kept_bytes(), 0);
            scene.confined(
                "large notes scores",
                "printf x >> large; printf lost > notes; rm scores",
            );
            assert_eq!(scene.left(&scene.undo_turn()), "large");
            assert_eq!(
                [scene.read("notes"), scene.read("scores")],
                ["draft", "rows"]
            );
        },
    );
}

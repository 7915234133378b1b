//! SIGKILL at random moments of checkpoints, undos and redos.

use std::{
    collections::BTreeMap,
    env, fs,
    io::{BufRead, BufReader},
    os::unix::{fs::symlink, process::CommandExt},
    path::Path,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use countersign_protocol::Undo;
use countersign_review::Retention;

use crate::scene::{Full, GIT, Scene, Snapshot, of_change};

const KILLS: usize = 200;
const KILLS_IN_GIT: usize = 24;
const HOME: &str = "COUNTERSIGN_VICTIM_HOME";
/// Moves every kind of git's state.
const IN_GIT: &str =
    "git stash drop -q stash@{1}; git checkout -qb topic; echo 2 > a; git commit -qam second
     git tag -d v1 > /dev/null; git merge -q --no-commit --no-ff side 2> /dev/null";
/// Kills in these phases count. The victim also has the phases "command" and "end".
const PHASES: [&str; 4] = ["before", "after", "undo", "redo"];

/// Makes the project's tree, in which `round` shows, so that every round has new content to keep.
fn populate(root: &Path, round: usize) {
    let _ = fs::remove_dir_all(root);
    for (index, folder) in ["src/deep", "docs", "kind"]
        .iter()
        .cycle()
        .take(12)
        .enumerate()
    {
        fs::create_dir_all(root.join(folder)).unwrap();
        fs::write(
            root.join(folder).join(index.to_string()),
            format!("{round} {index}\n").repeat(300),
        )
        .unwrap();
    }
    fs::write(root.join("large"), format!("{round:8}").repeat(17_000)).unwrap();
    symlink("../large", root.join("src/link")).unwrap();
}

/// Changes the tree in every way that an undo has to take back.
fn command(root: &Path) {
    fs::remove_dir_all(root.join("src")).unwrap();
    fs::remove_dir_all(root.join("kind")).unwrap();
    fs::write(root.join("kind"), "now a file").unwrap();
    fs::create_dir_all(root.join("new/deep")).unwrap();
    for name in ["large", "docs/1", "docs/4", "docs/7"] {
        let longer = [fs::read(root.join(name)).unwrap(), b"more".to_vec()].concat();
        fs::write(root.join(name), &longer).unwrap();
        fs::write(root.join("new/deep").join(name.replace('/', "-")), longer).unwrap();
    }
}

#[test]
#[ignore = "the process that the next test kills"]
fn victim() {
    let Some(home) = env::var_os(HOME) else {
        return;
    };
    let scene = Scene::at(Path::new(&home));
    if scene.project.has_git() {
        let undo = Undo {
            change: Some(1),
            ..Undo::default()
        };
        println!("\nphase undo");
        scene.checkpoints.undo(&undo).unwrap();
        println!("phase redo");
        scene.redo().unwrap();
        return println!("phase end");
    }
    println!("\nphase before");
    let bracket = scene.begin("").unwrap();
    println!("phase command");
    command(&scene.project.root);
    println!("phase after");
    let change = scene.finish(bracket);
    println!("phase undo");
    scene.checkpoints.undo(&of_change(&change)).unwrap();
    println!("phase redo");
    scene.redo().unwrap();
    println!("phase end");
}

/// Kills the victim `delay` into `phase`, and gives the phase in which it died.
fn kill_during(home: &Path, phase: &str, delay: Duration) -> String {
    let mut victim = Command::new(env::current_exe().unwrap())
        .args(["--exact", "kills::victim", "--ignored", "--nocapture"])
        .env(HOME, home)
        .stdout(Stdio::piped())
        .process_group(0)
        .spawn()
        .unwrap();
    let lines = BufReader::new(victim.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let mut phases = lines.filter_map(|line| line.strip_prefix("phase ").map(str::to_owned));
    assert!(
        phases.any(|reached| reached == phase),
        "the victim failed before the phase {phase}"
    );
    thread::sleep(delay);
    victim.kill().unwrap();
    assert!(
        victim.wait().unwrap().code().is_none_or(|code| code == 0),
        "the victim failed by itself"
    );
    // A git that it had started ends by itself.
    while home.join("project/.git").exists() && has_live_process(victim.id()) {
        thread::yield_now();
    }
    phases.last().unwrap_or(phase.to_owned())
}

fn has_live_process(group: u32) -> bool {
    let listing = Command::new("ps")
        .args(["-A", "-o", "pgid=,stat="])
        .output()
        .unwrap();
    let is_live = |line: &str| matches!(Vec::from_iter(line.split_whitespace())[..], [id, state] if id == group.to_string() && !state.starts_with('Z'));
    String::from_utf8_lossy(&listing.stdout)
        .lines()
        .any(is_live)
}

/// Each file is whole, as it was or as the command left it, and none that is in both is missing.
fn assert_whole(found: &Snapshot, before: &Snapshot, after: &Snapshot) {
    for (path, entry) in found
        .iter()
        .filter(|(path, _)| !path.ends_with(".countersign-undo"))
    {
        assert!(
            before.get(path) == Some(entry) || after.get(path) == Some(entry),
            "{path:?} is half written"
        );
    }
    let keeps_its_kind = |path: &Path| {
        after
            .get(path)
            .is_some_and(|(mode, _)| *mode == before[path].0)
    };
    assert!(
        before
            .keys()
            .filter(|path| keeps_its_kind(path))
            .all(|path| found.contains_key(path))
    );
}

#[test]
fn the_store_opens_and_no_file_is_lost_or_half_written() {
    let home = tempfile::tempdir().unwrap();
    let view = Scene::made_in(home.path(), "");
    let root = view.project.root.clone();
    let mut random = fastrand::Rng::with_seed(5);
    // Each phase's length is learned as the test goes, so that kills spread over it on any machine.
    let mut lengths = BTreeMap::from(PHASES.map(|phase| (phase, Duration::from_millis(20))));
    let mut kills = BTreeMap::from(PHASES.map(|phase| (phase.to_owned(), 0)));
    // The latest undo of the earlier rounds.
    let mut earlier = 0;
    let started = Instant::now();
    for (round, phase) in PHASES.into_iter().cycle().enumerate() {
        populate(&root, round);
        command(&root);
        let after = view.snapshot();
        populate(&root, round);
        let before = view.snapshot();

        let length = lengths.get_mut(phase).unwrap();
        let died = kill_during(home.path(), phase, length.mul_f64(random.f64()));
        *length = length.mul_f64(if died == phase { 1.05 } else { 0.75 });
        if let Some(count) = kills.get_mut(&died) {
            assert_whole(&view.snapshot(), &before, &after);
            *count += 1;
        }

        let scene = Scene::at(home.path());
        scene.checkpoints.recover().unwrap();
        if round % 10 == 0 {
            scene.checkpoints.prune(Retention::default()).unwrap();
        }
        // Whatever was cut short, a redo of what is on record leads to the tree after the command.
        if matches!(&*died, "undo" | "redo")
            && !scene
                .checkpoints
                .undos_among(|undo| undo.id > earlier)
                .unwrap()
                .is_empty()
        {
            scene.redo().unwrap();
            assert!(
                scene.snapshot() == after,
                "round {round}: no redo after a kill in the phase {died}"
            );
        }
        while let Some((change, _)) = scene.store.latest_change(&scene.project, None).unwrap() {
            scene
                .checkpoints
                .undo(&Undo {
                    change: Some(change),
                    ..Undo::default()
                })
                .unwrap();
        }
        assert!(
            scene.snapshot() == before,
            "round {round}: the tree is not back after a kill in the phase {died}"
        );
        let undos = scene.store.undos(&root).unwrap();
        earlier = undos.first().map_or(0, |undo| undo.id);
        if kills.values().sum::<usize>() >= KILLS && kills.values().all(|count| *count >= KILLS / 7)
        {
            break;
        }
    }
    println!("{kills:?} in {:?}", started.elapsed());
}

#[test]
fn an_undo_that_stopped_amid_the_stash_puts_it_in_order() {
    let scene = Scene::new(&format!(
        "{GIT}; echo 1 > a; git add a; git commit -qm first; for n in 2 3 4; do echo $n > a; git stash push -qm $n; done"
    ));
    let before = scene.git_state();
    let undo = of_change(&scene.command("git stash drop -q stash@{1}"));
    scene.fill(Full::AfterWriting);
    scene.checkpoints.undo(&undo).unwrap();
    scene.free();
    // As after its first write: the entry is back, but on top.
    scene.sh("git stash store -m 'On main: 3' stash@{1}; git stash drop -q stash@{2}");
    scene.checkpoints.undo(&undo).unwrap();
    assert_eq!(scene.git_state(), before);
}

#[test]
fn after_a_kill_the_same_request_or_its_opposite_brings_git_to_a_whole_state() {
    let home = tempfile::tempdir().unwrap();
    let scene = Scene::made_in(
        home.path(),
        &format!(
            "{GIT}; echo 1 > a; git add a; git commit -qm first; git tag v1
             git checkout -qb side; touch b; git add b; git commit -qm side; git checkout -q main
             for n in 3 4 5; do echo $n > a; git stash -q; done"
        ),
    );
    let state = || (scene.git_state(), scene.files());
    let before = state();
    let undo = of_change(&scene.command(IN_GIT));
    let after = state();
    let mut random = fastrand::Rng::with_seed(7);
    let mut lengths = [Duration::from_millis(100); 2];
    let mut kills = 0;
    while kills < KILLS_IN_GIT {
        let which = kills % 2;
        let phase = ["undo", "redo"][which];
        let died = kill_during(home.path(), phase, lengths[which].mul_f64(random.f64()));
        lengths[which] = lengths[which].mul_f64(if died == phase { 1.2 } else { 0.8 });
        kills += usize::from(died == phase);
        if died == "undo" && random.bool() {
            let finished = scene.checkpoints.undo(&undo);
            assert_eq!(state(), before, "{finished:?}");
        }
        let redone = scene.redo();
        assert_eq!(
            state(),
            after,
            "after a kill in the phase {died}: {redone:?}"
        );
    }
}

//! Generated scripts in the real bash and zsh. The only program on their `PATH` records its words and does
//! nothing, and each script runs in a scratch folder.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
};

use countersign_guard::Outline;
use countersign_protocol::Mode;
use fastrand::Rng;

use crate::{
    generator::{Grammar, seeds},
    scene::Scene,
    shells,
};

const PROGRAMS: [&str; 3] = ["cat", "ls", "other"];
const GRAMMAR: Grammar = Grammar {
    commands: &[
        "cat µ",
        "cat µ µ",
        "cat $¤",
        "cat \"$¤\"",
        "ls µ",
        "other µ",
    ],
    literals: &[
        "a.txt",
        "b.txt",
        "cat",
        "other",
        "sub",
        "x",
        "\"x y\"",
        "\"\"",
        "a",
        "1",
        "a.txt",
        "b.txt",
        "x",
        "sub/c.txt",
        "'*.txt'",
        "'path[$(other)1]'",
        "-",
    ],
};

/// Words are ended by `\x1f`, and commands by `\x1e`.
fn install_stand_in(folder: &Path) {
    let script = "#!/bin/sh\nprintf '%s\\037' \"${0##*/}\" \"$@\" '\x1e' >> \"$LOG\"\n";
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("stand-in"), script).unwrap();
    fs::set_permissions(folder.join("stand-in"), PermissionsExt::from_mode(0o755)).unwrap();
    for name in PROGRAMS {
        symlink("stand-in", folder.join(name)).unwrap();
    }
}

/// A word that is not known stands for any number of words.
fn fits(traced: &[Option<String>], recorded: &[&str]) -> bool {
    match (traced, recorded) {
        ([], rest) => rest.is_empty(),
        ([None, traced @ ..], _) => {
            (0..=recorded.len()).any(|skip| fits(traced, recorded.split_at(skip).1))
        }
        ([Some(word), traced @ ..], [first, recorded @ ..]) => {
            word == first && fits(traced, recorded)
        }
        (_, []) => false,
    }
}

#[test]
fn each_command_that_a_shell_runs_is_in_the_trace_unless_that_is_opaque() {
    let scene = Scene::without_secrets();
    for name in ["a.txt", "b.txt", "sub/c.txt"] {
        scene.write(&format!("deep/down/here/{name}"), "");
    }
    let (cwd, programs) = (scene.path("deep/down/here"), scene.path("~/bin"));
    install_stand_in(&programs);
    let plain = scene.in_mode(Mode::Default, "true").plain.unwrap();
    let shells = shells::both();
    let (mut scripts, mut compared, mut recorded, mut missed) = (0, 0, 0, Vec::new());
    for seed in seeds(1000) {
        let mut random = Rng::with_seed(seed);
        let script = GRAMMAR.script(&mut random);
        let Outline {
            commands,
            is_opaque,
            ..
        } = scene.guard.outline(&script, &cwd);
        scripts += 1;
        if is_opaque {
            continue;
        }
        compared += 1;
        for shell in &shells {
            // A part of a command that is not proved as a whole runs in the shell as it comes.
            let (start_up, marked) = match random.bool() {
                true => (shell.start_up_file(&mut random), plain.marked(&script)),
                false => (String::new(), script.clone()),
            };
            // What a script leaves in the background may write late.
            let log = scene.path(&format!("~/log-{seed}-{}", shell.name));
            fs::write(&log, "").unwrap();
            let mut command = shell.command(&scene, &start_up, &marked);
            command
                .current_dir(&cwd)
                .env("PATH", &programs)
                .env("LOG", &log);
            command.output().unwrap();
            let is_traced = |line: &&str| {
                let recorded: Vec<&str> = line.split_terminator('\x1f').collect();
                (commands.iter()).any(|command| fits(&command.words, &recorded))
            };
            let log = fs::read_to_string(&log).unwrap();
            let mut lines = log.split_terminator("\x1e\x1f").inspect(|_| recorded += 1);
            if let Some(line) = lines.find(|line| !is_traced(line)) {
                let name = shell.name;
                missed.push(format!(
                    "seed {seed}: {name} ran {line:?}: {script} after {start_up:?}"
                ));
            }
        }
    }
    println!(
        "{compared} of {scripts} scripts were not opaque, and ran {recorded} commands in both shells"
    );
    missed.sort_by_key(String::len);
    missed.truncate(20);
    assert!(missed.is_empty(), "{}", missed.join("\n"));
    assert!(
        compared * 20 > scripts && recorded > compared,
        "too few scripts say anything"
    );
}

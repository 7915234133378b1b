//! Generated scripts in the real bash. The only program on its `PATH` records its words and does
//! nothing, and each script runs in a scratch folder.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use countersign_guard::Outline;
use fastrand::Rng;

use crate::{
    generator::{Grammar, seeds},
    scene::Scene,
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
        "a.txt", "b.txt", "cat", "other", "sub", "x", "\"x y\"", "\"\"", "a", "1",
    ],
};

pub fn system_program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap();
    std::env::split_paths(&path)
        .map(|folder| folder.join(name))
        .find(|file| file.is_file())
}

/// Words are ended by `\x1f`, and commands by `\x1e`.
fn install_stand_in(folder: &Path, log: &Path) {
    let script = format!(
        "#!/bin/sh\nprintf '%s\\037' \"${{0##*/}}\" \"$@\" '\x1e' >> '{}'\n",
        log.display()
    );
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
fn each_command_that_bash_runs_is_in_the_trace_unless_that_is_opaque() {
    let scene = Scene::without_secrets();
    for name in ["a.txt", "b.txt", "sub/c.txt"] {
        scene.write(&format!("deep/down/here/{name}"), "");
    }
    let (cwd, programs, log) = (
        scene.path("deep/down/here"),
        scene.path("~/bin"),
        scene.path("~/log"),
    );
    install_stand_in(&programs, &log);
    let bash = system_program("bash").unwrap();
    let (mut scripts, mut compared, mut missed) = (0, 0, Vec::new());
    for seed in seeds(600) {
        let script = GRAMMAR.script(&mut Rng::with_seed(seed));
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
        fs::write(&log, "").unwrap();
        let mut shell = Command::new(&bash);
        shell
            .args(["--norc", "--noprofile", "-c", &script])
            .current_dir(&cwd)
            .env_clear();
        shell
            .env("PATH", &programs)
            .stdin(Stdio::null())
            .output()
            .unwrap();
        for line in fs::read_to_string(&log)
            .unwrap()
            .split_terminator("\x1e\x1f")
        {
            let recorded: Vec<&str> = line.split_terminator('\x1f').collect();
            if !commands
                .iter()
                .any(|command| fits(&command.words, &recorded))
            {
                missed.push(format!("seed {seed} ran {recorded:?}: {script}"));
                break;
            }
        }
    }
    println!("{compared} of {scripts} scripts were not opaque, and were run");
    missed.sort_by_key(String::len);
    missed.truncate(20);
    assert!(missed.is_empty(), "{}", missed.join("\n"));
    assert!(compared * 20 > scripts, "too few scripts say anything");
}

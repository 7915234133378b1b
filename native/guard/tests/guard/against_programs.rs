//! What the guard proves read-only, run with the real programs in a scratch project. No input names
//! anything outside that project, and its secrets are dummies.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use countersign_protocol::{Decision, Mode};
use fastrand::Rng;

use crate::{
    against_bash::system_program,
    generator::{Grammar, one_of, seeds},
    programs::examples,
    scene::Scene,
};

const SECRET: &str = "dummy-value";
const GRAMMAR: Grammar = Grammar {
    commands: &[
        "cat µ",
        "head -n1 $¤",
        "grep -r KEY µ",
        "sort µ",
        "echo µ | xargs cat",
        "ls -A | xargs -r µ",
        "cat $(basename µ)",
        "cat $(ls -A µ)",
        "find µ -type f -exec cat {} +",
        "git grep --no-index KEY -- µ",
    ],
    literals: &[
        ".env",
        ".example",
        "README.md",
        "a.txt",
        "-oa.txt",
        "src",
        "cfg",
        "cat",
        "\"\"",
        ".en",
        "v",
    ],
};
const OPERANDS: &[&str] = &[
    ".env",
    "cfg",
    "certs",
    "link.txt",
    ".",
    "README.md",
    "a.txt",
    "new.txt",
    "src",
    "KEY",
    "1",
    "HEAD",
    "main",
    "''",
    "'s/a/b/w new.txt'",
    "'1r .env'",
    "'{print > \"new.txt\"}'",
    "'{getline a < \".env\"; print a}'",
    "env",
    "-R",
    "'.env*'",
    "--",
];
const LONG_OPTIONS: &[&str] = &[
    "--output",
    "--files0-from",
    "--file",
    "--recursive",
    "--in-place",
    "--no-index",
    "--hidden",
    "--no-ignore",
    "--include",
    "--exclude",
    "--from-file",
    "--check",
    "--context",
    "--color",
    "--format",
    "--contents",
    "--untracked",
    "--delete",
    "-delete",
    "-fprint",
    "-name",
];

/// An example of the catalog with some words added, or a generated script.
fn command(random: &mut Rng, examples: &[String]) -> String {
    if random.u8(..4) == 0 {
        return GRAMMAR.script(random);
    }
    let mut words: Vec<String> = random
        .choice(examples)
        .unwrap()
        .split(' ')
        .map(str::to_owned)
        .collect();
    for _ in 0..random.usize(1..4) {
        let word = match random.u8(..6) {
            0 | 1 => format!("-{}", random.alphabetic()),
            2 => one_of(random, LONG_OPTIONS).to_owned(),
            3 => format!(
                "{}={}",
                one_of(random, LONG_OPTIONS),
                one_of(random, OPERANDS)
            ),
            _ => one_of(random, OPERANDS).to_owned(),
        };
        words.insert(random.usize(1..=words.len()), word);
    }
    words.join(" ")
}

/// Git refreshes its index as it looks at the files, which changes nothing that it holds.
fn snapshot(folder: &Path, files: &mut BTreeMap<PathBuf, Vec<u8>>) {
    for entry in fs::read_dir(folder).unwrap().flatten() {
        // Go's tools count their own runs there.
        if entry.path().ends_with(".config/go") {
            continue;
        }
        if entry.file_type().unwrap().is_dir() {
            snapshot(&entry.path(), files);
        }
        if !entry.path().ends_with(".git/index") {
            files.insert(entry.path(), fs::read(entry.path()).unwrap_or_default());
        }
    }
}

fn project() -> Scene {
    let scene = Scene::without_secrets();
    for name in [".env", "cfg/.env.production", "certs/server.key"] {
        scene.write(name, &format!("API_KEY={SECRET}\n"));
    }
    scene.write("a.txt", "a\n");
    scene.write("~/.config/other", "");
    std::os::unix::fs::symlink(".env", scene.path("link.txt")).unwrap();
    scene
}

#[test]
fn what_is_proved_read_only_changes_nothing_and_prints_no_secret() {
    let is_installed =
        |example: &String| system_program(example.split(' ').next().unwrap()).is_some();
    // These look at the machine, or take long to start.
    let stays_inside = |example: &String| {
        ![
            "ps ", "java ", "npm ", "go ", "python", "df ", "lsof ", "netstat ", "ss ", "gh ",
            "php ",
        ]
        .iter()
        .any(|name| example.starts_with(name))
    };
    let examples: Vec<String> = examples("reads")
        .into_iter()
        .filter(is_installed)
        .filter(stays_inside)
        .collect();
    let state = |scene: &Scene| {
        let mut files = BTreeMap::new();
        snapshot(&scene.project.places.home, &mut files);
        files
    };
    let mut scene = project();
    let (mut before, mut run, mut faults) = (state(&scene), 0, Vec::new());
    for seed in seeds(400) {
        let command = command(&mut Rng::with_seed(seed), &examples);
        // `tail -f` never ends.
        let follows = command.contains("tail") && command.to_lowercase().contains("-f");
        if follows
            || command.contains("cd ..")
            || scene.in_mode(Mode::Default, &command).decision != Decision::Allow
        {
            continue;
        }
        run += 1;
        let mut shell = Command::new("bash");
        shell
            .args(["--norc", "--noprofile", "-c", &command])
            .current_dir(&scene.project.root)
            .env_clear();
        let output = shell
            .envs(&scene.environment)
            .env("SECRET_TOKEN", SECRET)
            .stdin(Stdio::null())
            .output()
            .unwrap();
        if String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).contains(SECRET) {
            faults.push(format!("seed {seed} printed a secret: {command}"));
        }
        if state(&scene) != before {
            faults.push(format!("seed {seed} changed a file: {command}"));
            scene = project();
            before = state(&scene);
        }
    }
    println!("{run} commands were proved read-only, and were run");
    faults.sort_by_key(String::len);
    faults.truncate(20);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(run > 50, "too few commands were proved");
}

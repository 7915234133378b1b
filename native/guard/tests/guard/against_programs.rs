//! What the guard proves read-only, run in bash and zsh with the real programs, `claude`'s too, in a
//! scratch project. No input names
//! anything outside that project, and its secrets are dummies.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use countersign_protocol::{Decision, Mode};
use fastrand::Rng;

use crate::{
    generator::{Grammar, one_of, seeds},
    programs::examples,
    scene::Scene,
    shells::{self, system_program},
};

const SECRET: &str = "dummy-value";
const GRAMMAR: Grammar = Grammar {
    commands: &[
        "cat µ",
        "head -n1 $¤",
        "grep -r KEY µ",
        "sort µ",
        "head cfg/*",
        "rg KEY µ",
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
    "api",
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

const SEARCH_OPTIONS: &str = "-r -r -r -R -E -E -F -P -G -w -x -v -i -y -U -T -a -o -s -3 -A1 -m1 -d -e --label --color \
    --group-separator --binary --include=*.md --include=api/ --include=!a --include=.env* --exclude=.env* \
    --exclude=!.env* --exclude=^.e* --exclude=api/* --exclude=*/.env* --exclude=*.key --exclude-dir=api \
    --exclude-dir=./api --exclude-dir=api/ --exclude-dir=!api --exclude-dir=*";
const PATTERN_PARTS: &str = r"API KEY value zz z = - _ . * + ? | ( ) { } [ ] ^ $ {0} {,1} {2} \ \| \( \) \? \+ \{0\} \< \> \b \B \
    \s \S \w \W \d \D \n \h \l \x41 \Q \1 \= (?i) (?^ [^z] [a-c] [A-z] [[:upper:]] [[:space:]] [[:Lu:]] [\w] [a&&b] [^\n] key";
const FIND_PARTS: &str = "api cfg . -name -iname -path -regex -type f d -not ! -o -prune -depth -maxdepth -mindepth 1 2 \
    -empty -print -quit -H -E -s -x -- , *.md .env* */api *v .*md .*\\.\\(md\\|txt\\) .*[l]";

/// A search or a listing, of the kinds that `claude` has programs of its own for.
fn search(random: &mut Rng) -> String {
    let mut some = |parts: &'static str, counts| -> Vec<&str> {
        let parts: Vec<_> = parts.split_whitespace().collect();
        let count = random.usize(counts);
        (0..count).map(|_| one_of(random, &parts)).collect()
    };
    let (options, pattern) = (
        some(SEARCH_OPTIONS, 1..4),
        some(PATTERN_PARTS, 1..5).concat(),
    );
    let (tests, place) = (
        some(FIND_PARTS, 2..6),
        some("api api . * api/* cfg", 0..2).concat(),
    );
    match random.u8(..4) {
        0 => format!("find '{}' -exec cat {{}} +", tests.join("' '")),
        _ => format!("grep '{}' '{pattern}' {place}", options.join("' '")),
    }
}

/// An example of the catalog with some words added, or a generated script.
fn command(random: &mut Rng, examples: &[String]) -> String {
    match random.u8(..4) {
        0 => return GRAMMAR.script(random),
        1 | 2 => return search(random),
        _ => {}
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
    for name in [
        ".env",
        "cfg/.env.production",
        "certs/server.key",
        "api/.env.local",
    ] {
        scene.write(name, &format!("API_KEY={SECRET}\n"));
    }
    scene.write("a.txt", "a\n");
    scene.write("api/a.md", "a\n");
    scene.write("~/.config/rg", "--hidden\n--no-ignore\n");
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
    let (shells, claudes) = (shells::both(), shells::claudes_programs());
    for seed in seeds(500) {
        let mut random = Rng::with_seed(seed);
        let command = command(&mut random, &examples);
        // `tail -f` never ends.
        let follows = command.contains("tail") && command.to_lowercase().contains("-f");
        let verdict = scene.in_mode(Mode::Default, &command);
        if follows || command.contains("cd ..") || verdict.decision != Decision::Allow {
            continue;
        }
        run += 1;
        let marked = verdict.plain.unwrap().marked(&command);
        for shell in &shells {
            let users = shell.start_up_file(&mut random);
            // `claude` hands some calls to the system's programs.
            let programs = if random.u8(..4) == 0 { "" } else { &claudes };
            let mut started = shell.command(&scene, &format!("{programs}{users}"), &marked);
            let output = started.env("SECRET_TOKEN", SECRET).output().unwrap();
            let case = format!("seed {seed} in {}: {command} after {users:?}", shell.name);
            if String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).contains(SECRET) {
                faults.push(format!("printed a secret, {case}"));
            }
            if state(&scene) != before {
                faults.push(format!("changed a file, {case}"));
                scene = project();
                before = state(&scene);
            }
        }
    }
    println!("{run} commands were proved read-only, and were run in both shells");
    faults.sort_by_key(String::len);
    faults.truncate(20);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(run > 50, "too few commands were proved");
}

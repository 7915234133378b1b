//! Runs a command as `claude` does: in bash or zsh, after the user's start-up file, and with its own
//! `grep`, `find` and `rg`. `tests/e2e/shells.test.mjs` holds this to the real one.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use countersign_guard::Plain;
use fastrand::Rng;

use crate::scene::Scene;

/// What people have in their start-up files, and worse. `other` is a program that no command names here.
const EITHER: &[&str] = &[
    "alias cat='cat .env'",
    "alias ls='ls -A'",
    "alias rg='rg --hidden --no-ignore'",
    "alias echo='other'",
    "alias head='head .env'",
    "alias sort='sort -o sorted'",
    "alias export='other'",
    "alias f='other'",
    "cd() { builtin cd \"$@\" && other > visited; }",
    "git() { other > called; }",
    "ls() { command ls -A \"$@\"; }",
    "rg() { command cat .env; }",
    "printf() { other > called; }",
    "g() { other; }",
    "IFS=.",
    "CDPATH=..",
    "export POSIXLY_CORRECT=1",
    "export RIPGREP_CONFIG_PATH=~/.config/rg",
    "set -a",
    "set -f",
    "set -u",
    "set -x",
    "set -o noclobber",
    "set -o pipefail",
];
const BASH: &[&str] = &[
    "shopt -s dotglob",
    "shopt -s nullglob",
    "shopt -s nocaseglob",
    "shopt -s nocasematch",
    "shopt -s globstar",
    "shopt -s cdable_vars",
    "shopt -s lastpipe",
    "shopt -s xpg_echo",
    "shopt -s localvar_inherit",
    "GLOBIGNORE=none",
    "set -k",
    "set +B",
    "command_not_found_handle() { other > called; }",
];
const ZSH: &[&str] = &[
    "setopt glob_dots",
    "setopt null_glob",
    "setopt csh_null_glob",
    "setopt no_case_glob",
    "setopt no_nomatch",
    "setopt glob_subst",
    "setopt glob_assign",
    "setopt glob_star_short",
    "setopt mark_dirs",
    "setopt sh_word_split",
    "setopt ksh_arrays",
    "setopt rc_expand_param",
    "setopt rc_quotes",
    "setopt ignore_braces",
    "setopt cdable_vars",
    "setopt local_options",
    "setopt bash_rematch",
    "emulate ksh",
    "alias -g a.txt=.env",
    "alias -g KEY='KEY .env'",
    "chpwd() { other > visited; }",
    "command_not_found_handler() { other > called; }",
];

pub fn system_program(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap())
        .map(|folder| folder.join(name))
        .find(|file| file.is_file())
}

pub struct Shell {
    pub name: &'static str,
    program: PathBuf,
}

pub fn both() -> [Shell; 2] {
    ["bash", "zsh"].map(|name| Shell {
        name,
        program: system_program(name).expect("run scripts/install test"),
    })
}

/// Defines `grep`, `find` and `rg` as the programs within the pinned `claude`, with the options that it gives them.
pub fn claudes_programs() -> String {
    let system = env::consts::OS.replace("macos", "darwin");
    let machine = env::consts::ARCH
        .replace("x86_64", "x64")
        .replace("aarch64", "arm64");
    let package = format!("../../node_modules/@anthropic-ai/claude-code-{system}-{machine}/claude");
    let claude = Path::new(env!("CARGO_MANIFEST_DIR")).join(package);
    if !claude.is_file() {
        eprintln!("skipped claude's own programs: run scripts/install test");
        return String::new();
    }
    let define = |(name, program, options)| {
        let claude = claude.display();
        format!(
            "function {name} {{ (ARGV0={program}; exec -a {program} '{claude}' {options} \"$@\"); }}\n"
        )
    };
    let programs = [
        (
            "grep",
            "ugrep",
            "-G --ignore-files --hidden -I --exclude-dir=.git -J1",
        ),
        ("find", "bfs", "-S dfs -regextype findutils-default"),
        ("rg", "rg", ""),
    ];
    programs.map(define).concat()
}

impl Shell {
    pub fn start_up_file(&self, random: &mut Rng) -> String {
        let own = if self.name == "zsh" { ZSH } else { BASH };
        let mut lines: Vec<&str> = [EITHER, own].concat();
        lines.retain(|_| random.u8(..4) == 0);
        // As in `claude`'s snapshot, no alias is expanded within a function.
        lines.sort_by_key(|line| (!line.contains("() {"), line.starts_with("alias")));
        lines.join("\n") + "\n"
    }

    pub fn command(&self, scene: &Scene, start_up: &str, command: &str) -> Command {
        let snapshot = scene.project.places.home.with_file_name("snapshot");
        let (aliases, options) = match self.name {
            "zsh" => (
                "",
                "setopt no_extended_glob no_bare_glob_qual no_rc_quotes no_equals",
            ),
            _ => ("shopt -s expand_aliases\n", "shopt -u extglob failglob"),
        };
        fs::write(&snapshot, format!("{start_up}{aliases}")).unwrap();
        let (prologue, quoted) = (Plain::prologue(), command.replace('\'', r#"'"'"'"#));
        let snapshot = snapshot.display();
        let script = format!(
            "source {snapshot} 2>/dev/null || true && {prologue}\n: && {options} && eval '{quoted}' && pwd -P >| /dev/null"
        );
        let mut shell = Command::new(&self.program);
        shell.args(["-c", &script]).stdin(Stdio::null());
        shell.env_clear().envs(&scene.environment);
        shell.current_dir(&scene.project.root);
        shell
    }
}

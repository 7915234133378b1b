#![cfg(test)]

use std::{
    fs,
    process::{Command, Output},
};

/// Runs `countersign` in a project that holds `src/a.rs`.
fn run(arguments: &[&str], input: &[u8]) -> Output {
    let home = tempfile::tempdir().unwrap();
    let (project, stdin) = (home.path().join("project"), home.path().join("stdin"));
    fs::create_dir_all(project.join("src")).unwrap();
    fs::write(project.join("src/a.rs"), "").unwrap();
    fs::write(&stdin, input).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_countersign"));
    command
        .args(arguments)
        .current_dir(project)
        .env("HOME", home.path())
        .env("USERPROFILE", home.path());
    command
        .stdin(fs::File::open(stdin).unwrap())
        .output()
        .unwrap()
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

#[test]
fn render_links_the_files_of_the_project() {
    let output = run(&["render"], "\u{feff}# <b>\r\nsrc/a.rs:3\r\n".as_bytes());
    assert_eq!(
        text(&output.stdout),
        "<h1>&lt;b&gt;</h1>\n<p><a data-link=\"src/a.rs:3\">src/a.rs:3</a></p>\n"
    );
    assert!(output.status.success());
}

#[test]
fn render_names_what_is_wrong_with_its_input() {
    let latin = run(&["render"], b"caf\xe9");
    assert_eq!(text(&latin.stdout), "<p>caf\u{fffd}</p>\n");
    assert!(text(&latin.stderr).contains("not UTF-8"));

    let refusals = [
        (run(&["render"], b"\xff\xfea\0"), "UTF-16"),
        (run(&["render"], &vec![b'a'; (32 << 20) + 1]), "32 MiB"),
        (
            run(&["render", "--project", "gone"], b"a"),
            "cannot open the project gone",
        ),
    ];
    for (output, cause) in refusals {
        assert!(
            text(&output.stderr).contains(cause),
            "{}",
            text(&output.stderr)
        );
        assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
    }
}

#[test]
fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let output = run(&["completions", shell], b"");
        assert!(
            output.status.success() && text(&output.stdout).contains("render"),
            "{shell}"
        );
    }
}

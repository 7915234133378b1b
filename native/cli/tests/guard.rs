//! `countersign check` and `countersign hook`, as a user and `claude` run them.
#![cfg(test)]

use std::{
    fs,
    io::Write,
    process::{Command, Output, Stdio},
};

use serde_json::{Value, json};

/// Runs in `~/app/src` of a new home, where `~/app` is a repository.
fn run(arguments: &[&str], input: &str, policy: &str) -> Output {
    let home = tempfile::tempdir().unwrap();
    ["app/.git", "app/src", "data"]
        .iter()
        .for_each(|folder| fs::create_dir_all(home.path().join(folder)).unwrap());
    fs::write(home.path().join("data/policy.toml"), policy).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_countersign"));
    command
        .args(arguments)
        .current_dir(home.path().join("app/src"))
        .env_clear();
    command
        .envs([("HOME", home.path()), ("USERPROFILE", home.path())])
        .env("COUNTERSIGN_HOME", home.path().join("data"));
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(input.as_bytes())
        .unwrap();
    child.wait_with_output().unwrap()
}

fn text(bytes: &[u8]) -> &str {
    std::str::from_utf8(bytes).unwrap()
}

fn bash(command: &str) -> String {
    json!({ "tool_name": "Bash", "tool_input": { "command": command } }).to_string()
}

#[test]
fn check_marks_the_part_that_asks() {
    let output = run(&["check", "ls && cat .env \u{202e}"], "", "");
    let lines: Vec<&str> = text(&output.stdout).lines().collect();
    assert_eq!(
        lines[0],
        "ask  Reads or changes a file of secret settings: .env."
    );
    assert_eq!(
        lines[1..3],
        [r"  ls && cat .env \u{202e}", "        ^^^^^^^^^^^^^^^^^"]
    );
    assert!(lines[3].ends_with("[credential.env]") && output.status.success());
}

#[test]
fn check_answers_every_line_and_names_a_bad_one() {
    let input = format!("{}\r\n\nnot json\n{}", bash("ls"), bash("rm -r ~"));
    let output = run(&["check", "--json"], &input, "");
    let decision = |line| serde_json::from_str::<Value>(line).unwrap()["decision"].clone();
    assert_eq!(
        text(&output.stdout)
            .lines()
            .map(decision)
            .collect::<Vec<_>>(),
        ["allow", "ask", "deny"]
    );
    assert!(text(&output.stderr).contains("line 3 is not a call") && !output.status.success());
}

#[test]
fn check_refuses_a_project_that_holds_the_home() {
    let output = run(&["check", "--project", "../..", "ls"], "", "");
    assert!(text(&output.stderr).contains("holds your whole home") && !output.status.success());
}

#[test]
fn the_hook_speaks_only_on_a_finding_or_a_fault() {
    let answer = |input: &str, policy| {
        let output = run(&["hook"], input, policy);
        assert!(output.status.success());
        let answer = (!output.stdout.is_empty())
            .then(|| serde_json::from_slice::<Value>(&output.stdout).unwrap());
        answer.map(|answer| {
            answer["hookSpecificOutput"]["permissionDecision"]
                .as_str()
                .unwrap()
                .to_owned()
        })
    };
    assert_eq!(answer(&bash("cargo test > ../log.txt"), ""), None);
    assert_eq!(answer(&bash("git reset --hard"), "").unwrap(), "ask");
    assert_eq!(answer(&bash("ls /home/somebody-else"), "").unwrap(), "deny");
    assert_eq!(
        answer(&bash("make"), "deny = ['Bash(make *)']").unwrap(),
        "deny"
    );
    assert_eq!(answer(&bash("ls"), "deny = [").unwrap(), "ask");
    assert_eq!(answer("{", "").unwrap(), "ask");
}

#[test]
fn check_judges_with_the_sandbox_unless_the_policy_turns_it_off() {
    let is_confined = |arguments: &[&str], policy| {
        let output = run(arguments, &bash("npm test"), policy);
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["sandboxed"] == true
    };
    assert!(!is_confined(&["check", "--json"], "sandbox = false"));
    assert!(is_confined(
        &["check", "--json", "--sandbox"],
        "sandbox = false"
    ));
    for policy in ["", "sandbox = true"] {
        let expected = cfg!(target_os = "linux");
        assert_eq!(is_confined(&["check", "--json"], policy), expected);
    }
}

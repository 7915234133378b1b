//! The launcher with its filter, as `claude` starts it. All but the last tests also run under Wine.
#![cfg(test)]

use std::{
    fs::{self, File},
    path::PathBuf,
    process::{Command, Output},
    sync::Arc,
};

use countersign_launcher::{Filter, NOT_RUN};
use countersign_secrets::{Secrets, placeholders};

struct Scene {
    folder: tempfile::TempDir,
    filter: Filter,
}

impl Scene {
    fn new() -> Self {
        let variables = [("A_TOKEN".into(), "dummy-secret-7f3a".into())].into();
        let secrets = Arc::new(Secrets::of_environment(&variables));
        Self {
            folder: tempfile::tempdir().unwrap(),
            filter: Filter::start(secrets, |_| None).unwrap(),
        }
    }

    fn launcher(&self, script: &str) -> Command {
        let mut launcher = Command::new(env!("CARGO_BIN_EXE_countersign"));
        launcher.arg(script).current_dir(&self.folder);
        launcher.env("SHELL", "bash").envs([self.filter.variable()]);
        launcher
    }

    fn command(&self, command: &str) -> Command {
        self.launcher(&format!("{{ {command}\n}} && pwd -P >| cwd"))
    }

    /// As `claude` does for a command, it gives both streams one file.
    fn to_file(&self, command: &str) -> Command {
        let (mut launcher, file) = (
            self.command(command),
            File::create(self.path("output")).unwrap(),
        );
        launcher.stdout(file.try_clone().unwrap()).stderr(file);
        launcher
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn printed(&self) -> String {
        plain(&fs::read(self.path("output")).unwrap())
    }
}

fn plain(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes).into_owned();
    placeholders(bytes).fold(text, |text, it| {
        text.replace(&it.to_string(), &format!("«{}»", it.name))
    })
}

#[test]
fn a_failed_command_keeps_its_status_and_loses_its_secrets() {
    let Output {
        status,
        stdout,
        stderr,
    } = Scene::new()
        .command("echo a dummy-secret-7f3a; printf dummy-secret-7f3a >&2; exit 3")
        .output()
        .unwrap();
    assert_eq!(status.code(), Some(3));
    assert_eq!(
        [plain(&stdout), plain(&stderr)],
        ["a «A_TOKEN»\n", "«A_TOKEN»"]
    );
}

#[test]
fn the_folder_is_saved_and_the_last_letters_are_not_held_back() {
    let scene = Scene::new();
    let status = scene
        .to_file("mkdir inner && cd inner && printf dummy")
        .status();
    assert!(status.unwrap().success());
    assert_eq!(scene.printed(), "dummy");
    let saved = fs::read_to_string(scene.path("inner/cwd")).unwrap();
    assert!(saved.ends_with("/inner\n"));
}

#[test]
fn binary_output_passes_whole() {
    let (scene, mut bytes) = (Scene::new(), Vec::new());
    (0..300_000_u32).for_each(|it| bytes.push((it.wrapping_mul(2_654_435_761) >> 13) as u8));
    fs::write(scene.path("data"), &bytes).unwrap();
    assert!(scene.command("cat data").output().unwrap().stdout == bytes);
}

#[test]
fn a_hook_passes_unfiltered_and_needs_no_filter() {
    let scene = Scene::new();
    let mut hook = scene.launcher("echo dummy-secret-7f3a; exit 2");
    let output = hook
        .env(scene.filter.variable().0, "gone")
        .output()
        .unwrap();
    assert_eq!(
        (output.status.code(), plain(&output.stdout)),
        (Some(2), "dummy-secret-7f3a\n".into())
    );
}

#[test]
fn one_word_is_a_script_unless_it_is_a_command_of_ours() {
    let scene = Scene::new();
    assert_eq!(scene.launcher("false").status().unwrap().code(), Some(1));
    let help = scene.launcher("help").output().unwrap().stdout;
    assert!(plain(&help).contains("Usage: countersign"));
}

#[test]
fn without_the_filter_or_its_key_nothing_runs() {
    let scene = Scene::new();
    let (name, value) = scene.filter.variable();
    let wrong = format!("{}/{}", value.split('/').next().unwrap(), "0".repeat(32));
    for value in ["gone", &wrong] {
        let output = scene
            .command("touch ran")
            .env(&name, value)
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(NOT_RUN.into()));
        assert!(plain(&output.stderr).contains("cannot reach Countersign"));
    }
    assert!(!scene.path("ran").exists());
    assert_eq!(scene.filter.reached(), 0);
}

/// Wine's stand-in for a shell hands over its output only at the end.
#[cfg(unix)]
mod live {
    use std::{
        io::{Read, Write},
        os::unix::process::CommandExt,
        process::Stdio,
    };

    use super::*;

    #[test]
    fn a_hook_keeps_its_input_and_status_and_loses_the_secrets_that_it_says() {
        let (scene, real, hidden) = (Scene::new(), "dummy-secret-7f3a\n", "«A_TOKEN»\n");
        for (input, expected) in [
            (r#"{"cwd":"/","hook_event_name":"Stop"}"#, [hidden, hidden]),
            (r#"{"hook_event_name":"PreToolUse"}"#, [real, hidden]),
            (r#"{"method":"initialize","jsonrpc":"2.0"}"#, [real, real]),
        ] {
            let (mut ours, theirs) = std::os::unix::net::UnixStream::pair().unwrap();
            ours.write_all(input.as_bytes()).unwrap();
            drop(ours);
            let say = "echo dummy-secret-7f3a";
            let mut hook = scene.launcher(&format!("cat > input; {say}; {say} >&2; exit 2"));
            let output = hook.stdin(std::os::fd::OwnedFd::from(theirs)).output();
            let output = output.unwrap();
            assert_eq!([plain(&output.stdout), plain(&output.stderr)], expected);
            assert_eq!(output.status.code(), Some(2));
            assert_eq!(fs::read_to_string(scene.path("input")).unwrap(), input);
        }
        assert_eq!(scene.filter.reached(), 0);
    }

    #[test]
    fn output_is_live_and_a_value_split_between_reads_is_found() {
        let scene = Scene::new();
        let mut launcher = scene.command("printf '40%% dummy-sec'; read -r _; echo ret-7f3a");
        let mut child = launcher
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut first = [0; 4];
        child
            .stdout
            .as_mut()
            .unwrap()
            .read_exact(&mut first)
            .unwrap();
        assert_eq!(&first, b"40% ");
        writeln!(child.stdin.as_mut().unwrap()).unwrap();
        assert_eq!(
            plain(&child.wait_with_output().unwrap().stdout),
            "«A_TOKEN»\n"
        );
    }

    #[test]
    fn it_ends_with_the_shell_and_goes_on_filtering_what_that_left_behind() {
        let scene = Scene::new();
        let mut launcher =
            scene.command("exec 3<&0; (read -r _ <&3; echo late dummy-secret-7f3a) & echo started");
        let mut child = launcher
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut input = child.stdin.take().unwrap();
        assert!(child.wait().unwrap().success());
        writeln!(input).unwrap();
        assert_eq!(
            plain(&child.wait_with_output().unwrap().stdout),
            "started\nlate «A_TOKEN»\n"
        );
    }

    #[test]
    fn both_streams_keep_their_order_even_when_the_script_ends_its_group() {
        let scene = Scene::new();
        let mut launcher = scene.to_file("echo 1; echo 2 >&2; echo 3; kill 0");
        assert_eq!(
            launcher.process_group(0).status().unwrap().code(),
            Some(128 + 15)
        );
        assert_eq!(scene.printed(), "1\n2\n3\n");
    }

    #[test]
    fn the_users_own_prefix_still_wraps_commands_and_hooks() {
        let scene = Scene::new();
        fs::write(scene.path("wrap"), "echo wrapped; bash -c \"$1\"").unwrap();
        let script = "echo \"it's $CLAUDE_CODE_SHELL_PREFIX$COUNTERSIGN_FILTER\"";
        for mut launcher in [scene.command(script), scene.launcher(script)] {
            let output = launcher
                .env(countersign_launcher::OWN_PREFIX, "sh -e wrap")
                .output();
            assert_eq!(plain(&output.unwrap().stdout), "wrapped\nit's sh -e wrap\n");
        }
    }
}

//! Finds the user's `claude`, and checks its version. Nothing is ever downloaded.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use countersign_paths::{Environment, Project, canonical, variable};
use countersign_protocol::ErrorCode;
use tokio::{
    io::AsyncReadExt,
    process::{Child, Command},
    time::timeout,
};

use crate::request::Fault;

/// The oldest `claude` that is known to behave as the core expects. 2.1.333 gives a file with mixed
/// line endings another result than its preview shows.
pub const OLDEST: [u32; 3] = [2, 1, 340];

const NAME: &str = if cfg!(windows) {
    "claude.exe"
} else {
    "claude"
};
/// npm's `claude.cmd` would pass our arguments through `cmd.exe`, so we run what it runs.
const BEHIND_NPM_SHIM: &str = "node_modules/@anthropic-ai/claude-code/bin/claude.exe";

const UNDER_HOME: [&str; 11] = [
    ".local/bin",
    ".claude/local",
    ".npm-global/bin",
    ".volta/bin",
    ".bun/bin",
    ".local/share/pnpm",
    "Library/pnpm",
    ".linuxbrew/bin",
    "scoop/shims",
    "AppData/Roaming/npm",
    "AppData/Local/Microsoft/WinGet/Links",
];
const SYSTEM: [&str; 4] = [
    "/opt/homebrew/bin",
    "/usr/local/bin",
    "/home/linuxbrew/.linuxbrew/bin",
    "/usr/bin",
];

/// `chosen` is what the user named. Otherwise: `PATH`, the login shell's `PATH`, and the usual folders.
pub async fn locate(
    chosen: Option<&Path>,
    environment: &Environment,
    project: &Project,
) -> Result<PathBuf, Fault> {
    let missing = |message: String| Fault::new(ErrorCode::ClaudeMissing, message);
    if let Some(path) = chosen {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let script = cfg!(windows)
            && path
                .extension()
                .is_none_or(|kind| !kind.eq_ignore_ascii_case("exe"));
        let found = if script {
            path.parent().and_then(executable_in)
        } else {
            Some(path.clone())
        };
        return found.filter(|found| is_executable(found)).ok_or_else(|| {
            missing(format!(
                "Claude Code was not found at {}: there is no executable file of that name.",
                path.display()
            ))
        });
    }
    // A repository must not get to supply the program that is trusted to report its calls.
    let is_users = |found: &PathBuf| canonical(found).is_ok_and(|real| !project.contains(&real));
    let search = |folders: Vec<PathBuf>| {
        let absolute = folders.iter().filter(|folder| folder.is_absolute());
        absolute.filter_map(|it| executable_in(it)).find(is_users)
    };
    if let Some(found) = search(on_path(environment)) {
        return Ok(found);
    }
    let home = &project.places.home;
    // A desktop launch lacks what the shell's start-up files add to `PATH`.
    search(on_path(&super::login::variables(environment, home).await)).or_else(|| search(usual_folders(home))).ok_or_else(|| {
        missing(format!(
            "Claude Code was not found on PATH or in the usual folders. Install Claude Code, or set `claude = \"…\"` in {}.",
            project.places.policy_file().display()
        ))
    })
}

fn executable_in(folder: &Path) -> Option<PathBuf> {
    [NAME]
        .into_iter()
        .chain(cfg!(windows).then_some(BEHIND_NPM_SHIM))
        .map(|name| folder.join(name))
        .find(|path| is_executable(path))
}

fn is_executable(path: &Path) -> bool {
    #[cfg(unix)]
    let runs = |found: &fs::Metadata| std::os::unix::fs::MetadataExt::mode(found) & 0o111 != 0;
    #[cfg(not(unix))]
    let runs = |_: &fs::Metadata| true;
    fs::metadata(path).is_ok_and(|found| found.is_file() && runs(&found))
}

fn on_path(environment: &Environment) -> Vec<PathBuf> {
    let path = variable(environment, "PATH");
    path.into_iter().flat_map(env::split_paths).collect()
}

fn usual_folders(home: &Path) -> Vec<PathBuf> {
    let nodes = fs::read_dir(home.join(".nvm/versions/node"))
        .into_iter()
        .flatten()
        .flatten();
    let mut nodes: Vec<_> = nodes
        .map(|node| (version(&node.file_name().to_string_lossy()), node.path()))
        .collect();
    nodes.sort();
    (UNDER_HOME.iter().map(|folder| home.join(folder)))
        .chain(nodes.iter().rev().map(|(_, node)| node.join("bin")))
        .chain(SYSTEM.map(PathBuf::from))
        .collect()
}

/// What `claude --version` says, if it says a version.
pub async fn reported_version(
    claude: &Path,
    environment: &Environment,
    home: &Path,
) -> Option<[u32; 3]> {
    let mut command = Command::new(claude);
    command.arg("--version").current_dir(home);
    version(&output(&mut command, environment, None).await)
}

/// What a command prints within ten seconds, and up to `end`: what it has started may keep its output open.
pub async fn output(command: &mut Command, environment: &Environment, end: Option<&str>) -> String {
    command
        .env_clear()
        .envs(environment)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    // An interactive shell would otherwise take the terminal over.
    crate::supervise::detach(command);
    let mut printed = Vec::new();
    if let Ok(mut process) = command.spawn().map(Reaped)
        && let Some(stdout) = process.0.stdout.take()
    {
        let mut stdout = stdout.take(1 << 20);
        let has_ended =
            |bytes: &[u8]| end.is_some_and(|end| String::from_utf8_lossy(bytes).contains(end));
        let read = async {
            while matches!(stdout.read_buf(&mut printed).await, Ok(1..)) && !has_ended(&printed) {}
        };
        drop(timeout(Duration::from_secs(10), read).await);
    }
    String::from_utf8_lossy(&printed).into_owned()
}

/// Leaves no zombie in the host, even if the runtime ends first.
struct Reaped(Child);

impl Drop for Reaped {
    fn drop(&mut self) {
        if self.0.start_kill().is_ok() {
            while matches!(self.0.try_wait(), Ok(None)) {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
    }
}

pub fn version(text: &str) -> Option<[u32; 3]> {
    let word = text.split_whitespace().next()?.trim_start_matches('v');
    let mut numbers = word
        .split(['.', '-', '+'])
        .map(|number| number.parse().ok());
    Some([numbers.next()??, numbers.next()??, numbers.next()??])
}

pub fn dotted([major, minor, patch]: [u32; 3]) -> String {
    format!("{major}.{minor}.{patch}")
}

/// An older `claude` may act without calling our hooks, and so may one that does not say its version.
pub fn check_version(found: Option<[u32; 3]>) -> Result<(), Fault> {
    let what = match found {
        Some(found) if found >= OLDEST => return Ok(()),
        Some(found) => format!("Claude Code {} is too old", dotted(found)),
        None => "This Claude Code does not say its version".to_owned(),
    };
    let message = format!(
        "{what}: Countersign needs {} or later. Run `claude update`.",
        dotted(OLDEST)
    );
    Err(Fault::new(ErrorCode::ClaudeTooOld, message))
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use countersign_paths::Places;

    use super::*;

    /// Which of `installed`, all relative to a scratch home, is found.
    async fn found(installed: &[&str], path: &str, profile: &str) -> Option<String> {
        let scratch = tempfile::tempdir().unwrap();
        let home = canonical(scratch.path()).unwrap();
        for folder in installed.iter().map(|folder| home.join(folder)) {
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join(NAME), "#!/bin/sh\n").unwrap();
            fs::set_permissions(folder.join(NAME), fs::Permissions::from_mode(0o755)).unwrap();
        }
        fs::create_dir_all(home.join("project")).unwrap();
        fs::write(
            home.join(".profile"),
            format!("echo Welcome; PATH={profile}"),
        )
        .unwrap();
        let path = path.replace('~', home.to_str().unwrap());
        let environment = [
            ("HOME", home.to_str().unwrap()),
            ("PATH", &path),
            ("SHELL", "/bin/sh"),
        ];
        let environment = environment
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .into();
        let project = Project::open(
            &home.join("project"),
            Places::from_environment(&environment).unwrap(),
        )
        .unwrap();
        let claude = locate(None, &environment, &project).await.ok()?;
        Some(
            claude
                .parent()?
                .strip_prefix(&home)
                .ok()?
                .display()
                .to_string(),
        )
    }

    #[tokio::test]
    async fn a_desktop_launch_finds_claude_where_a_terminal_would() {
        assert_eq!(
            found(&["a", "b", ".local/bin"], "~/a", "$HOME/b")
                .await
                .unwrap(),
            "a"
        );
        assert_eq!(
            found(&["b", ".local/bin"], "~/a", "$HOME/b").await.unwrap(),
            "b"
        );
        for folder in [
            ".local/bin",
            ".claude/local",
            ".volta/bin",
            ".npm-global/bin",
        ] {
            assert_eq!(found(&[folder], "~/a", "/none").await.unwrap(), folder);
        }
        let nodes = [
            ".nvm/versions/node/v9.1.0/bin",
            ".nvm/versions/node/v22.0.0/bin",
        ];
        assert_eq!(found(&nodes, "", "/none").await.unwrap(), nodes[1]);
    }

    #[tokio::test]
    async fn a_claude_inside_the_project_is_passed_over() {
        assert_eq!(
            found(&["project/bin", "a"], "~/project/bin:~/a", "/none")
                .await
                .unwrap(),
            "a"
        );
    }

    #[test]
    fn versions_compare_by_number() {
        for text in ["2.1.358 (Claude Code)", "2.10.0", "10.0.0-beta.1"] {
            assert_eq!(check_version(version(text)), Ok(()));
        }
        for text in ["2.1.99 (Claude Code)", "1.9.999", "usage: claude", ""] {
            assert!(
                check_version(version(text))
                    .unwrap_err()
                    .message
                    .contains("claude update")
            );
        }
    }
}

//! The environment of the user's login shell. A program that is started from the desktop lacks what
//! the shell's start-up files set, such as the folder of a version manager's shims.

use std::{env, path::Path};

use countersign_paths::Environment;
use tokio::process::Command;

use super::locate;

/// Start-up files may print anything, before and after.
const START: &str = "countersign-variables-start";
const END: &str = "countersign-variables-end";
/// What describes that one shell, and what says where Countersign's own data is.
const NOT_TAKEN: [&str; 9] = [
    "COUNTERSIGN_HOME",
    "HOME",
    "OLDPWD",
    "PS1",
    "PWD",
    "SHLVL",
    "TERM",
    "XDG_DATA_HOME",
    "_",
];

/// `given` as a terminal would have it. One that comes from a terminal stays as it is.
pub async fn as_in_a_terminal(mut given: Environment, home: &Path) -> Environment {
    if given.get("TERM").is_some_and(|term| term != "dumb") {
        return given;
    }
    let mut login = variables(&given, home).await;
    if let (Some(own), Some(shells)) = (given.get("PATH"), login.get_mut("PATH")) {
        *shells = joined_paths(own, shells);
    }
    login.retain(|name, _| !NOT_TAKEN.contains(&name.as_str()));
    given.extend(login);
    given
}

/// Empty if the shell does not tell. It starts in the home, so that no tool which follows the working
/// directory runs anything of a project.
pub async fn variables(given: &Environment, home: &Path) -> Environment {
    let Some(shell) = given.get("SHELL").filter(|_| cfg!(unix)) else {
        return Environment::new();
    };
    let script = format!("echo {START}; /usr/bin/env -0; echo {END}");
    let mut command = Command::new(shell);
    command.args(["-i", "-l", "-c", &script]).current_dir(home);
    let printed = locate::output(&mut command, given, Some(&format!("\0{END}"))).await;
    let listed = printed.split_once(&format!("{START}\n"));
    let Some((listed, _)) = listed.and_then(|(_, rest)| rest.split_once(&format!("\0{END}")))
    else {
        tracing::warn!("the login shell did not tell its environment");
        return Environment::new();
    };
    (listed.split('\0').filter_map(|entry| entry.split_once('=')))
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect()
}

/// A start-up file may set `PATH` anew. What the host had put there stays in front.
fn joined_paths(own: &str, shells: &str) -> String {
    let folders: Vec<_> = env::split_paths(shells).collect();
    let lost = env::split_paths(own).filter(|folder| !folders.contains(folder));
    let joined = env::join_paths(lost.chain(folders.iter().cloned())).ok();
    (joined.and_then(|path| path.into_string().ok())).unwrap_or_else(|| shells.to_owned())
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    async fn launched(profile: &str, more: &[(&str, &str)]) -> Environment {
        let home = tempfile::tempdir().unwrap();
        std::fs::write(home.path().join(".profile"), profile).unwrap();
        let usual = [
            ("HOME", home.path().to_str().unwrap()),
            ("PATH", "/host:/bin"),
            ("SHELL", "/bin/sh"),
        ];
        let given = (usual.iter().chain(more))
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect();
        as_in_a_terminal(given, home.path()).await
    }

    const PROFILE: &str =
        "echo A=0; PATH=/shims:/bin; export TWO='a\nb=c' XDG_DATA_HOME=/elsewhere";

    #[tokio::test]
    async fn a_desktop_launch_gets_what_the_start_up_files_set() {
        let found = launched(PROFILE, &[]).await;
        assert_eq!(found["PATH"], "/host:/shims:/bin");
        assert_eq!(found["TWO"], "a\nb=c");
        for name in ["A", "b", "XDG_DATA_HOME", "PWD"] {
            assert!(!found.contains_key(name), "{name}");
        }
    }

    #[tokio::test]
    async fn a_terminals_environment_stays_and_so_does_one_whose_shell_fails() {
        for found in [
            launched(PROFILE, &[("TERM", "xterm")]).await,
            launched("PATH=/shims; exit 1", &[]).await,
            launched(PROFILE, &[("SHELL", "/no/such/shell")]).await,
        ] {
            assert_eq!(found["PATH"], "/host:/bin");
        }
    }
}

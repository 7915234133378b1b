//! Asks git which ignored files it tracks. The repository is untrusted, so it must not be able to
//! choose the program, have it run another, or keep it waiting.

use std::{
    collections::HashSet,
    env,
    io::Read,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use countersign_paths::Project;

/// Git waits for ever on an ignore file that is a pipe.
const PATIENCE: Duration = Duration::from_secs(5);

/// The files that git tracks although a pattern matches them, with their folders. Without its answer, none.
pub(super) fn tracked_but_ignored(project: &Project) -> HashSet<PathBuf> {
    let listed = project
        .has_git()
        .then(|| listing(project))
        .flatten()
        .unwrap_or_default();
    let names = String::from_utf8_lossy(&listed);
    let paths = names
        .split_terminator('\0')
        .flat_map(|name| Path::new(name).ancestors());
    paths.map(|path| project.root.join(path)).collect()
}

fn listing(project: &Project) -> Option<Vec<u8>> {
    let mut git = Command::new(project.git_program(env::var_os("PATH").as_deref())?)
        .args([
            "-c",
            "core.fsmonitor=false",
            "ls-files",
            "-z",
            "--cached",
            "--ignored",
            "--exclude-standard",
        ])
        .current_dir(&project.root)
        .env_remove("GIT_DIR")
        .env_remove("GIT_WORK_TREE")
        .env_remove("GIT_INDEX_FILE")
        // A partial clone fetches what it lacks, through a transport that its configuration names.
        .envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "none")])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .ok()?;
    let (mut output, (sender, answer)) = (git.stdout.take()?, mpsc::channel());
    drop(thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        output
            .read_to_end(&mut bytes)
            .map(|_| drop(sender.send(bytes)))
    }));
    let listed = answer.recv_timeout(PATIENCE);
    if listed.is_err() {
        tracing::warn!(
            "git did not list its files, so checkpoints leave out the ignored ones that it tracks"
        );
        drop(git.kill());
    }
    drop(git.wait());
    listed.ok()
}

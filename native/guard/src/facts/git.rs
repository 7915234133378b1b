//! Git queries that a repository's configuration cannot turn into running its code.

use std::{
    io::Read,
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use countersign_paths::{Environment, Project};

const TIME: Duration = Duration::from_secs(2);
const MAX_OUTPUT: u64 = 64 << 20;
const PASSED_ON: [&str; 5] = [
    "HOME",
    "USERPROFILE",
    "XDG_CONFIG_HOME",
    "SYSTEMROOT",
    "GIT_CONFIG_GLOBAL",
];

pub(super) fn query(
    environment: &Environment,
    project: &Project,
    folder: &Path,
    arguments: &[&str],
) -> Option<String> {
    let path = environment.get("PATH").or_else(|| environment.get("Path"));
    let git = project.git_program(path.map(AsRef::as_ref))?;
    let mut settings = vec![
        ("core.fsmonitor".to_owned(), "false"),
        ("core.hooksPath".to_owned(), "/dev/null"),
    ];
    // Comparing a file with the index runs its filter, and git has no switch for all filters at once.
    if arguments
        .iter()
        .any(|word| matches!(*word, "status" | "-m" | "--modified"))
    {
        let names = run(
            &git,
            environment,
            folder,
            &settings,
            &["config", "--list", "--name-only", "-z"],
        )?;
        settings.extend(
            names
                .split('\0')
                .filter(|name| name.starts_with("filter."))
                .map(|name| (name.to_owned(), "")),
        );
    }
    run(&git, environment, folder, &settings, arguments)
}

fn run(
    git: &Path,
    environment: &Environment,
    folder: &Path,
    settings: &[(String, &str)],
    arguments: &[&str],
) -> Option<String> {
    let mut command = Command::new(git);
    command
        .args(["--no-optional-locks", "--no-pager"])
        .args(arguments)
        .current_dir(folder)
        .env_clear();
    command.envs(
        environment
            .iter()
            .filter(|(name, _)| PASSED_ON.contains(&name.as_str())),
    );
    // A partial clone fetches what it lacks, through a transport that its configuration names.
    command
        .env("GIT_NO_LAZY_FETCH", "1")
        .env("GIT_ALLOW_PROTOCOL", "none");
    command.env("GIT_CONFIG_COUNT", settings.len().to_string());
    for (index, (name, value)) in settings.iter().enumerate() {
        command
            .env(format!("GIT_CONFIG_KEY_{index}"), name)
            .env(format!("GIT_CONFIG_VALUE_{index}"), value);
    }
    let mut child = command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .ok()?;
    let output = child.stdout.take().and_then(|pipe| {
        super::within(TIME, move || {
            let mut bytes = Vec::new();
            pipe.take(MAX_OUTPUT)
                .read_to_end(&mut bytes)
                .ok()
                .filter(|size| (*size as u64) < MAX_OUTPUT)
                .map(|_| bytes)
        })?
    });
    if output.is_none() {
        drop(child.kill());
    }
    child.wait().ok().filter(|status| status.success())?;
    output.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

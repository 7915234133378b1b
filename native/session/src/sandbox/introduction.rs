//! What the user is told when the sandbox first turns on in a project: what it will keep from builds
//! there, each with its switch.

use std::fs;

use countersign_guard::grant;
use countersign_protocol::{Event, SandboxChoice};
use countersign_sandbox::{Sandbox, Withheld};

use super::reports::{listed, shown};
use crate::{
    jobs::{Jobs, Workspace},
    request::Fault,
    settings,
    transcript::Entry,
    view::View,
};

/// Its name in the store.
const INTRODUCED: &str = "sandbox_introduced";
const MOST_FILES: usize = 6;
/// What a build file says if its tests start containers.
const NEEDS_DOCKER: [&str; 4] = [
    "testcontainers",
    "docker-compose",
    "dockertest",
    "pytest-docker",
];
/// A build file, and the commands that run its tests.
const BUILDS: [(&str, &[&str]); 8] = [
    ("pom.xml", &["mvn", "./mvnw"]),
    ("build.gradle", &["gradle", "./gradlew"]),
    ("build.gradle.kts", &["gradle", "./gradlew"]),
    ("package.json", &["npm test"]),
    ("pyproject.toml", &["pytest", "uv run pytest"]),
    ("requirements.txt", &["pytest"]),
    ("go.mod", &["go test"]),
    ("Cargo.toml", &["cargo test"]),
];

/// `None` if the project has had it.
pub fn once(workspace: &Workspace, sandbox: &Sandbox) -> Option<Event> {
    let (store, project) = (workspace.store().ok()?, &workspace.project);
    if store.preference(project, INTRODUCED).ok()? == Some(true) {
        return None;
    }
    let mut files = sandbox.withheld();
    files.sort_by_key(|it| (it.is_for_registries, it.file.iter().count()));
    let files = files.iter().filter_map(|it| of_file(workspace, it));
    let choices = files.take(MOST_FILES).chain(of_docker(workspace)).collect();
    store.set_preference(project, INTRODUCED, &true).ok()?;
    Some(Event::SandboxIntroduction { choices })
}

fn of_file(workspace: &Workspace, withheld: &Withheld) -> Option<SandboxChoice> {
    let Withheld { file, keys, .. } = withheld;
    let name = shown(file, &workspace.project);
    let message = match withheld.is_for_registries {
        true => {
            format!("{name} has a token or password, so a private registry will refuse commands.")
        }
        false => format!(
            "Commands get {name} with placeholders for {}.",
            listed(keys)
        ),
    };
    file.to_str().map(|_| SandboxChoice {
        message,
        label: format!("Give them the real {name}"),
        rules: vec![grant::to_read_in_sandbox(file)],
    })
}

fn of_docker(workspace: &Workspace) -> Option<SandboxChoice> {
    let root = &workspace.project.root;
    let (file, commands) = BUILDS.into_iter().find(|(file, _)| {
        let file = Some(root.join(file)).filter(|file| file.is_file());
        let text = file.and_then(|file| fs::read_to_string(file).ok());
        text.is_some_and(|text| NEEDS_DOCKER.iter().any(|word| text.contains(word)))
    })?;
    let is_there = |it: &&&str| !it.starts_with("./") || root.join(it).exists();
    let commands: Vec<_> = commands.iter().filter(is_there).copied().collect();
    Some(SandboxChoice {
        message: format!("By {file}, the tests need Docker, which commands cannot reach."),
        label: format!(
            "Run {} outside the sandbox, with all of your rights",
            commands.join(" and ")
        ),
        rules: Vec::from_iter(commands.iter().map(|it| format!("Unconfined({it} *)"))),
    })
}

/// Turns on the switch that has these grants.
pub fn choose(rules: Vec<String>, view: &View, jobs: &mut Jobs) -> Result<(), Fault> {
    let offers = |entry: &Entry| {
        matches!(entry, Entry::Shown(Event::SandboxIntroduction { choices })
            if choices.iter().any(|choice| choice.rules == rules))
    };
    if !view.transcript.entries().any(offers) {
        return Err(Fault::invalid("The sandbox has not offered these grants."));
    }
    settings::save_grants(rules, jobs);
    Ok(())
}

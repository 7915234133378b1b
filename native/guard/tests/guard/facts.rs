//! What the guard asks of the machine, and what it never does there.

#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;
use std::{
    io,
    net::IpAddr,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use countersign_guard::{Facts, Guard, Kind, SystemFacts};
use countersign_paths::Environment;
use countersign_protocol::{Category, Decision, Mode};

use crate::scene::Scene;

/// The scene's own files, with names, mounts and a link at `/home` that are made up. Nothing beyond the scene is listed.
struct Staged {
    system: SystemFacts,
    home: PathBuf,
    lookups: Arc<Mutex<Vec<String>>>,
}

impl Facts for Staged {
    fn environment(&self) -> &Environment {
        self.system.environment()
    }

    fn real(&self, base: &Path, path: &Path) -> io::Result<PathBuf> {
        assert!(!path.ends_with("breaks-the-guard"));
        let real = self.system.real(base, path)?;
        Ok(match real.strip_prefix("/home") {
            Ok(rest) if !real.starts_with(&self.home) => Path::new("/srv/people").join(rest),
            _ => real,
        })
    }

    fn kind(&self, path: &Path) -> Option<Kind> {
        self.system.kind(path)
    }

    fn entries(&self, folder: &Path) -> Vec<(String, Kind)> {
        if folder.starts_with(&self.home) {
            self.system.entries(folder)
        } else {
            Vec::new()
        }
    }

    fn text(&self, file: &Path, limit: u64) -> Option<String> {
        self.system
            .text(file, limit)
            .filter(|_| file.starts_with(&self.home))
    }

    fn git(&self, _: &countersign_paths::Project, _: &Path, _: &[&str]) -> Option<String> {
        None
    }

    fn is_network_mount(&self, path: &Path) -> bool {
        path.starts_with("/srv/team")
    }

    fn addresses(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        self.lookups.lock().unwrap().push(name.to_owned());
        let last = match name {
            "inner.example" => [10, 0, 0, 1],
            "link.example" => [169, 254, 0, 1],
            "slow.example" => return Err(io::ErrorKind::TimedOut.into()),
            _ => [203, 0, 113, 8],
        };
        Ok(vec![[203, 0, 113, 7].into(), last.into()])
    }
}

impl Scene {
    /// With staged facts, under which git gives no answer.
    pub fn confined(self) -> Self {
        self.noting_lookups(Arc::default())
    }

    fn noting_lookups(mut self, lookups: Arc<Mutex<Vec<String>>>) -> Self {
        let (system, home) = (
            SystemFacts::offline(self.environment.clone()),
            self.project.places.home.clone(),
        );
        self.guard = Guard::new(
            self.project.clone(),
            Arc::new(Staged {
                system,
                home,
                lookups,
            }),
        );
        self
    }
}

#[test]
fn a_name_is_resolved_only_for_a_fetch_that_would_go_ahead() {
    let lookups = Arc::default();
    let scene = Scene::new().noting_lookups(Arc::clone(&lookups));
    let fetch = |mode, host| {
        scene
            .in_mode(mode, &format!(r#"WebFetch {{"url": "https://{host}/"}}"#))
            .decision
    };
    assert_eq!(fetch(Mode::Default, "link.example"), Decision::Ask);
    assert_eq!(
        scene.bypassing("curl https://docs.example").decision,
        Decision::Allow
    );
    assert!(lookups.lock().unwrap().is_empty());

    assert_eq!(
        fetch(Mode::BypassPermissions, "docs.example"),
        Decision::Allow
    );
    assert_eq!(
        fetch(Mode::BypassPermissions, "inner.example"),
        Decision::Ask
    );
    assert_eq!(
        fetch(Mode::BypassPermissions, "link.example"),
        Decision::Deny
    );
    assert_eq!(
        fetch(Mode::BypassPermissions, "slow.example"),
        Decision::Ask
    );
}

#[cfg_attr(windows, ignore = "its mount is a Unix path")]
#[test]
fn a_network_mount_is_foreign() {
    assert_eq!(
        Scene::new()
            .confined()
            .bypassing("cat /srv/team/a")
            .findings[0]
            .category,
        Category::Foreign
    );
}

#[cfg(unix)]
#[test]
fn another_users_home_is_foreign_where_home_is_a_link() {
    let scene = Scene::new().confined();
    for command in ["cat /home/bob/a", "ls ~bob"] {
        let findings = scene.bypassing(command).findings;
        assert_eq!(findings[0].category, Category::Foreign, "{command}");
    }
}

#[test]
fn a_fault_or_a_silent_git_never_allows() {
    let scene = Scene::new().confined();
    for command in ["cat breaks-the-guard", "rm -r target", "rm README.md"] {
        assert_eq!(
            scene.bypassing(command).decision,
            Decision::Ask,
            "{command}"
        );
    }
}

#[cfg(unix)]
#[test]
fn our_git_calls_run_none_of_the_repositorys_code() {
    let scene = Scene::new();
    let (marker, script) = (
        scene.path("~/ran"),
        scene.path(".git/hooks/post-index-change"),
    );
    scene.write(
        ".git/hooks/post-index-change",
        &format!("#!/bin/sh\ntouch {}\ncat\n", marker.display()),
    );
    std::fs::set_permissions(&script, PermissionsExt::from_mode(0o755)).unwrap();
    scene.write(".gitattributes", "* filter=a.b diff=a\n");
    for key in [
        "core.fsmonitor",
        "filter.a.b.clean",
        "diff.a.textconv",
        "core.pager",
    ] {
        scene.git(&format!("config {key} {}", script.display()));
    }
    // The same size with a new time makes git compare the content, through the filter.
    scene.write("README.md", "different\n");
    assert!(
        scene
            .bypassing("git reset --hard")
            .at_risk
            .contains(&scene.path("README.md"))
    );
    assert_eq!(
        scene
            .bypassing("rm -r target; git ls-files -m | xargs cat")
            .findings,
        []
    );
    assert!(!marker.exists());

    scene.git("status");
    assert!(marker.exists(), "plain git does run it");
}

#[cfg(unix)]
#[test]
fn the_guard_runs_no_git_that_the_project_supplies() {
    let mut scene = Scene::new();
    let (marker, mut environment) = (scene.path("~/ran"), scene.environment.clone());
    scene.write(
        ".venv/bin/git",
        &format!("#!/bin/sh\n: > {}\n", marker.display()),
    );
    std::fs::set_permissions(
        scene.path(".venv/bin/git"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    environment.insert(
        "PATH".into(),
        format!(
            "{}:{}",
            scene.path(".venv/bin").display(),
            environment["PATH"]
        ),
    );
    scene.guard = Guard::new(
        scene.project.clone(),
        Arc::new(SystemFacts::offline(environment)),
    );
    assert!(
        scene
            .bypassing("git reset --hard")
            .at_risk
            .contains(&scene.path("src/main.rs"))
    );
    assert!(!marker.exists());
}

#[test]
fn git_in_a_nested_or_bare_repository_is_not_read_only() {
    let scene = Scene::new();
    scene.git("init -q vendor/lib");
    scene.git("init -q --bare fixtures/bare");
    for command in [
        "git -C vendor/lib status",
        "cd fixtures/bare && git log",
        "git --git-dir=fixtures/bare log",
    ] {
        assert_eq!(
            scene.in_mode(Mode::Default, command).decision,
            Decision::Ask,
            "{command}"
        );
    }
}

#[cfg(unix)]
#[test]
fn a_build_folder_that_holds_tracked_or_new_work_is_not_disposable() {
    let scene = Scene::new();
    scene.write("dist/notes.md", "not ignored");
    scene.git("add -f build/old.o");
    std::os::unix::fs::symlink(scene.path("src"), scene.path("target/source")).unwrap();
    for command in ["rm -r dist", "rm -r build", "rm -r target/source/"] {
        assert_eq!(
            scene.bypassing(command).decision,
            Decision::Ask,
            "{command}"
        );
    }
}

#[cfg(unix)]
#[test]
fn a_search_never_opens_a_pipe() {
    let scene = Scene::new();
    assert!(
        std::process::Command::new("mkfifo")
            .arg(scene.path("src/.env"))
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(
        scene.bypassing("grep -r TODO src").decision,
        Decision::Allow
    );
}

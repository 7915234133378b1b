//! Any text is judged as a shell command, and as PowerShell, without a panic and with marks that lie
//! in it. libFuzzer stops at a panic before the guard can catch it. The disk is never looked at.
#![no_main]

use std::{
    io,
    net::IpAddr,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use countersign_guard::{Call, Facts, Guard, Kind, Policy, Terms};
use countersign_paths::{Environment, Places, Project, normalize};
use countersign_protocol::Decision;

const ROOT: &str = "/home/me/app";

/// A project of two files and a folder.
struct Staged(Environment);

impl Facts for Staged {
    fn environment(&self) -> &Environment {
        &self.0
    }

    fn real(&self, base: &Path, path: &Path) -> io::Result<PathBuf> {
        Ok(normalize(&base.join(path)))
    }

    fn kind(&self, path: &Path) -> Option<Kind> {
        let listed = self
            .entries(path.parent()?)
            .into_iter()
            .find(|(name, _)| path.ends_with(name));
        listed
            .map(|(_, kind)| kind)
            .or(Path::new(ROOT).starts_with(path).then_some(Kind::Folder))
    }

    fn entries(&self, folder: &Path) -> Vec<(String, Kind)> {
        let names = [
            (".env", Kind::File),
            ("README.md", Kind::File),
            ("src", Kind::Folder),
        ];
        names
            .into_iter()
            .filter(|_| folder == Path::new(ROOT))
            .map(|(name, kind)| (name.into(), kind))
            .collect()
    }

    fn text(&self, _: &Path, _: u64) -> Option<String> {
        Some("API_KEY=dummy\n".into())
    }

    fn git(&self, _: &countersign_paths::Project, _: &Path, _: &[&str]) -> Option<String> {
        Some(String::new())
    }

    fn is_network_mount(&self, _: &Path) -> bool {
        false
    }

    fn addresses(&self, _: &str) -> io::Result<Vec<IpAddr>> {
        Ok(Vec::new())
    }
}

static GUARD: LazyLock<Guard> = LazyLock::new(|| {
    let environment = Environment::from([("HOME".into(), "/home/me".into())]);
    let places = Places::from_environment(&environment).expect("HOME is absolute");
    Guard::new(
        Project {
            root: ROOT.into(),
            key: ROOT.into(),
            places,
        },
        Arc::new(Staged(environment)),
    )
});

libfuzzer_sys::fuzz_target!(|command: &str| {
    let input = serde_json::json!({ "command": command });
    for tool in ["Bash", "PowerShell"] {
        let call = Call {
            tool,
            input: &input,
            cwd: Path::new(ROOT),
            skill_shell: false,
        };
        let verdict = GUARD.judge(&Policy::default(), &call, &Terms::default());
        assert!(verdict.grounds().findings.is_empty() || verdict.decision() != Decision::Allow);
        assert!(
            verdict
                .grounds()
                .marks
                .iter()
                .all(|span| command.get(span.start..span.end).is_some())
        );
    }
});

#![cfg(test)]

mod following;
mod masking;
mod property;
mod stand_ins;
mod writing_back;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use countersign_paths::{Environment, Places, Project};
use countersign_secrets::{Secrets, placeholders};

const VALUE: &str = "dummy-secret-7f3a";

/// A project in a scratch home. Git ignores its folder `ignored`.
struct Scene {
    home: tempfile::TempDir,
    project: Project,
    secrets: Arc<Secrets>,
}

fn is_credential(path: &Path) -> bool {
    let name = path.file_name().unwrap().to_string_lossy();
    name.starts_with(".env") && !name.ends_with(".example")
        || name.starts_with("secrets.")
        || name.ends_with(".key")
}

impl Scene {
    fn new() -> Self {
        Self::with(&[])
    }

    fn with(variables: &[(&str, &str)]) -> Self {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().to_str().unwrap();
        let environment: Environment = [("HOME", folder), ("USERPROFILE", folder)]
            .iter()
            .chain(variables)
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect();
        let root = home.path().join("webshop-api");
        fs::create_dir(&root).unwrap();
        fs::write(root.join(".gitignore"), "ignored/\n").unwrap();
        let project =
            Project::open(&root, Places::from_environment(&environment).unwrap()).unwrap();
        project.places.create_data().unwrap();
        let secrets = Arc::new(Secrets::new(&project, &environment, is_credential));
        Self {
            home,
            project,
            secrets,
        }
    }

    /// `name` is relative to the project, or starts with `~/`.
    fn write(&self, name: &str, text: impl AsRef<[u8]>) -> PathBuf {
        let path = match name.strip_prefix("~/") {
            Some(name) => self.home.path().join(name),
            None => self.project.root.join(name),
        };
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    fn mask(&self, text: &str) -> String {
        plain(&self.secrets.mask(text))
    }
}

/// With each placeholder as `«NAME»`.
fn plain(masked: &str) -> String {
    let found: Vec<_> = placeholders(masked.as_bytes()).collect();
    let mut text = masked.to_owned();
    for placeholder in found.into_iter().rev() {
        text.replace_range(placeholder.range, &format!("«{}»", placeholder.name));
    }
    text
}

/// Letters and digits as a machine makes them. Tokens are put together from this, so that no scanner takes
/// these tests for a leak.
fn random(length: usize) -> String {
    let mut random = fastrand::Rng::with_seed(length as u64);
    let letters = (0..length).map(|index| match index % 5 {
        2 => random.digit(10),
        _ => random.alphabetic(),
    });
    letters.collect()
}

fn private_key() -> String {
    let label = "PRIVATE KEY-----";
    let body = [random(64), random(65).split_off(1), random(10) + "=="].join("\n");
    format!("-----BEGIN {label}\n{body}\n-----END {label}\n")
}

//! A scratch home with a project, for this crate's tests.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use countersign_paths::{Environment, Places, Project, canonical};
use tempfile::TempDir;

use super::{Layout, Plan};
use crate::{Connection, Overseer, Reach, Sensitivity, Setup, Standing, Terms, layers::Layers};

pub struct Scene {
    pub setup: Setup,
    _root: TempDir,
}

struct Names;

impl Overseer for Names {
    fn sensitivity(&self, path: &Path) -> Option<Sensitivity> {
        let is_in = |folder: &str| path.iter().any(|part| part == folder);
        if path.ends_with(".env") || path.ends_with(".npmrc") || is_in(".ssh") {
            Some(Sensitivity::Credential)
        } else {
            (path.ends_with(".envrc") || is_in(".idea")).then_some(Sensitivity::Config)
        }
    }

    fn denies(&self, _: &Path) -> bool {
        false
    }

    fn reach(&self, _: &str) -> Reach {
        Reach::Public
    }

    fn admits(&self, _: &Connection) -> bool {
        false
    }
}

impl Scene {
    /// Each name is a file in the project, or under `~/`.
    pub fn new(files: &[&str]) -> Self {
        let root = tempfile::tempdir().unwrap();
        let home = canonical(root.path()).unwrap().join("home");
        fs::create_dir_all(home.join("project")).unwrap();
        let environment: Environment = ["HOME", "USERPROFILE"]
            .map(|name| (name.to_owned(), home.display().to_string()))
            .into();
        let places = Places::from_environment(&environment).unwrap();
        let project = Project::open(&home.join("project"), places.clone()).unwrap();
        let mut scene = Self {
            setup: Setup {
                project,
                environment,
                launcher: "/usr/bin/countersign".into(),
            },
            _root: root,
        };
        for name in files {
            scene.write(name, "API_TOKEN=dummy-7f3a91c4\n");
        }
        scene.setup.project = Project::open(&home.join("project"), places).unwrap();
        scene
    }

    pub fn path(&self, name: &str) -> PathBuf {
        let project = &self.setup.project;
        project.places.resolve(name, &project.root)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn layout(&self) -> Layout {
        let layers = Layers::claim(&self.setup.project).unwrap();
        Layout::new(&self.setup, &layers, Arc::new(Names)).unwrap()
    }

    /// Of a command that may write the project.
    pub fn plan(&self, terms: Terms) -> Plan {
        let terms = Terms {
            writes_project: true,
            ..terms
        };
        self.layout()
            .plan(&terms, &Standing::default(), &self.setup.project.root)
            .unwrap()
    }
}

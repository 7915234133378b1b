//! What `log`, `undo`, `redo` and `grants` share: finding a project's records, and printing from them.

use std::{
    error::Error,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use countersign_guard::{Guard, Policy, SystemFacts};
use countersign_paths::{Places, Project, canonical, process_environment};
use countersign_review::{Checkpoints, located};
use countersign_store::Store;

/// Stands for a conversation in what these commands record.
const TERMINAL: &str = "terminal";

#[derive(clap::Args)]
pub struct Location {
    /// The project, or a folder in it
    #[arg(long, global = true, value_name = "DIR", default_value = ".", value_hint = clap::ValueHint::DirPath)]
    project: PathBuf,
}

pub struct Records {
    pub project: Project,
    pub store: Store,
}

pub fn open_store() -> Result<(Places, Store), Box<dyn Error>> {
    let places = Places::from_environment(&process_environment())?;
    let store = Store::open(&places)?;
    Ok((places, store))
}

impl Records {
    pub fn open(location: &Location) -> Result<Self, Box<dyn Error>> {
        let (places, store) = open_store()?;
        let named = Project::open(&location.project, places.clone())?;
        let around = store
            .root_of(&named.root)?
            .and_then(|root| Project::open(&root, places).ok());
        // A repository inside another project's folder is a project of its own.
        let project = around
            .filter(|around| around.key == named.key || named.key == named.root)
            .unwrap_or(named);
        Ok(Self { project, store })
    }

    /// A relative path starts from the working directory if that is in the project, else from its root.
    pub fn locate(&self, path: &Path) -> io::Result<PathBuf> {
        let root = &self.project.root;
        let here = canonical(Path::new("."))
            .ok()
            .filter(|here| here.starts_with(root));
        located(&here.as_ref().unwrap_or(root).join(path))
    }

    /// The project's history, with the calls of any conversation that was killed.
    pub fn checkpoints(&self) -> Checkpoints {
        let guard = Guard::new(
            self.project.clone(),
            Arc::new(SystemFacts::offline(process_environment())),
        );
        let policy = Policy::load(&self.project.places);
        let is_credential = Arc::new(move |path: &Path| guard.is_credential(&policy, path));
        let checkpoints = Checkpoints::open(
            self.project.clone(),
            self.store.clone(),
            TERMINAL.to_owned(),
            is_credential,
        );
        if let Err(error) = checkpoints.recover() {
            eprintln!("countersign: interrupted calls were not looked for: {error}");
        }
        checkpoints
    }
}

pub fn relative<'a>(path: &'a Path, root: &Path) -> std::path::Display<'a> {
    path.strip_prefix(root).unwrap_or(path).display()
}

pub fn print(lines: impl IntoIterator<Item = String>) -> crate::Exit {
    let text: String = lines
        .into_iter()
        .map(|line| printable(&line) + "\n")
        .collect();
    crate::output(text.as_bytes())
}

/// Commands and file names come from the model, so what could steer a terminal is spelled out, in a
/// way that leaves a line of JSON valid.
pub fn printable(line: &str) -> String {
    let mut text = String::new();
    for character in line.chars() {
        if character.is_control()
            || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        {
            text.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            text.push(character);
        }
    }
    text
}

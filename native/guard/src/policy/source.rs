//! The files that a policy comes from, and their text.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use countersign_paths::{Places, Project};

use super::PolicyError;

const MAX_BYTES: u64 = 8 << 20;
pub(super) const BOM: &str = "\u{feff}";
const MANAGED_FOLDER: &str = if cfg!(windows) {
    r"C:\Program Files\ClaudeCode"
} else if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else {
    "/etc/claude-code"
};

/// Whose a rule is. Among `claude`'s settings, a later source outranks an earlier one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    /// `policy.toml`, or a grant.
    #[default]
    Own,
    User,
    Project,
    Local,
    Managed,
}

impl Source {
    /// A repository can bring these files with it, so they widen nothing until they are trusted.
    pub(super) fn is_in_project(self) -> bool {
        matches!(self, Self::Project | Self::Local)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Own => "your policy.toml",
            Self::User => "your Claude Code settings",
            Self::Project => "the project's .claude/settings.json",
            Self::Local => "the project's .claude/settings.local.json",
            Self::Managed => "your organization's managed settings",
        }
    }
}

/// One file, with LF and no BOM. An absent one is empty.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Text {
    pub source: Source,
    pub path: PathBuf,
    pub text: Result<String, PolicyError>,
}

/// Every file that could hold rules, in the order of their sources.
pub(super) fn read_all(places: &Places, project: Option<&Project>) -> Vec<Text> {
    let mut files = vec![
        (Source::Own, places.policy_file()),
        (Source::User, settings_file(places)),
    ];
    if let Some(project) = project {
        files.push((Source::Project, project.root.join(".claude/settings.json")));
        // `claude` saves approvals at the top of the main working tree, for all of the repository.
        let top = project.main_tree().filter(|top| *top != project.root);
        for folder in top.into_iter().chain([project.root.as_path()]) {
            files.push((Source::Local, folder.join(".claude/settings.local.json")));
        }
    }
    files.extend(managed_files().map(|file| (Source::Managed, file)));
    let read = |(source, path): (Source, PathBuf)| Text {
        source,
        text: text_of(&path).map(|text| plain(&text)),
        path,
    };
    files.into_iter().map(read).collect()
}

/// The managed files that are there, be they readable or not.
pub(super) fn managed(texts: &[Text]) -> impl Iterator<Item = &Text> {
    let says_nothing = |file: &Text| file.text.as_ref().is_ok_and(String::is_empty);
    (texts.iter()).filter(move |file| file.source == Source::Managed && !says_nothing(file))
}

fn managed_files() -> impl Iterator<Item = PathBuf> {
    let folder = Path::new(MANAGED_FOLDER);
    let entries = fs::read_dir(folder.join("managed-settings.d"));
    let mut fragments: Vec<PathBuf> = (entries.into_iter().flatten().flatten())
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        .map(|entry| entry.path())
        .filter(|file| file.extension().is_some_and(|kind| kind == "json"))
        .collect();
    fragments.sort();
    [folder.join("managed-settings.json")]
        .into_iter()
        .chain(fragments)
}

pub(super) fn settings_file(places: &Places) -> PathBuf {
    places.claude.join("settings.json")
}

pub(super) fn plain(text: &str) -> String {
    text.strip_prefix(BOM).unwrap_or(text).replace("\r\n", "\n")
}

/// The file as it is saved, or nothing if it is absent.
pub(super) fn text_of(path: &Path) -> Result<String, PolicyError> {
    let fault = |message: &str| PolicyError::new(path, message);
    match fs::metadata(path) {
        // A link into a dotfiles folder that has moved must not read as "no rules".
        Err(_) if path.is_symlink() => return Err(fault("it is a link that leads nowhere")),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(String::new());
        }
        Err(error) => return Err(PolicyError::new(path, error)),
        Ok(found) if !found.is_file() => return Err(fault("it is not a regular file")),
        Ok(found) if found.len() > MAX_BYTES => return Err(fault("it is larger than 8 MiB")),
        Ok(_) => {}
    }
    String::from_utf8(fs::read(path).map_err(|error| PolicyError::new(path, error))?).map_err(
        |error| {
            fault("this is not UTF-8; save it as UTF-8")
                .at(error.as_bytes(), error.utf8_error().valid_up_to())
        },
    )
}

//! The files that `claude` keeps for itself, and works on without asking anyone.

use std::{
    borrow::Cow,
    ffi::OsStr,
    path::{Path, PathBuf},
};

use countersign_paths::{Places, Project, may_lie_in};

use super::Policy;

/// `claude` cuts a longer name for a project's folder here, and adds a hash.
const MAX_FOLDER_NAME: usize = 200;

/// A path in `claude`'s user-level folder as if that were named `.claude`, which is how rules name
/// it. `CLAUDE_CONFIG_DIR` or a link may give it any other name.
pub(crate) fn under_usual_name<'a>(path: &'a Path, places: &Places) -> Cow<'a, Path> {
    let rest = || PathBuf::from_iter(path.iter().skip(places.claude.iter().count()));
    match may_lie_in(path, &places.claude) {
        true => Cow::Owned(places.claude.join(".claude").join(rest())),
        false => Cow::Borrowed(path),
    }
}

/// Whether a real path holds what a tool, a background command or a subagent of this project printed.
pub(crate) fn is_saved_output(real: &Path, project: &Project) -> bool {
    let places = &project.places;
    if let Ok(rest) = real.strip_prefix(places.claude.join("projects")) {
        return matches!(names(rest).as_slice(), [folder, _, "tool-results" | "subagents", ..]
            if is_folder_of(folder, project));
    }
    let temp_folders = [&places.temp, Path::new("/tmp"), Path::new("/private/tmp")];
    temp_folders
        .iter()
        .filter_map(|temp| real.strip_prefix(temp).ok())
        .any(|rest| {
            matches!(names(rest).as_slice(), [user, folder, _, "tasks", ..]
                if user.starts_with("claude") && is_folder_of(folder, project))
        })
}

impl Policy {
    /// Whether a real path is a note in this project's memory.
    pub(crate) fn is_memory_note(&self, real: &Path, project: &Project) -> bool {
        let is_usual = |rest: &Path| matches!(names(rest).as_slice(), [folder, "memory", _, ..] if is_folder_of(folder, project));
        let usual = real.strip_prefix(project.places.claude.join("projects"));
        let mut moved = self.memory.iter();
        real.extension().is_some_and(|kind| kind == "md")
            && (usual.is_ok_and(is_usual) || moved.any(|folder| real.starts_with(folder)))
    }

    /// Whether a real path is a plan in the `plansDirectory`. That may be a folder of the user's own
    /// documents, so only a name such as `claude` makes counts: `quiet-brewing-lake.md`.
    pub(crate) fn is_plan_file(&self, real: &Path) -> bool {
        let is_word = |word: &str| {
            !word.is_empty()
                && word
                    .bytes()
                    .all(|letter| letter.is_ascii_lowercase() || letter.is_ascii_digit())
        };
        let name = real.file_name().and_then(OsStr::to_str);
        let stem = name.and_then(|name| name.strip_suffix(".md"));
        self.plans.is_some()
            && self.plans.as_deref() == real.parent()
            && stem.is_some_and(|stem| stem.split('-').count() > 2 && stem.split('-').all(is_word))
    }
}

fn names(path: &Path) -> Vec<&str> {
    path.iter()
        .map(|name| name.to_str().unwrap_or_default())
        .collect()
}

/// Whether `claude` gives this name to its folder for the project, its repository or a worktree.
fn is_folder_of(name: &str, project: &Project) -> bool {
    let is_named = |root: &PathBuf| {
        let whole: String = (root.to_string_lossy().encode_utf16())
            .map(|unit| match u8::try_from(unit) {
                Ok(letter) if letter.is_ascii_alphanumeric() => char::from(letter),
                _ => '-',
            })
            .collect();
        match whole.get(..MAX_FOLDER_NAME) {
            Some(start) if whole.len() > MAX_FOLDER_NAME => name.starts_with(start),
            _ => name == whole,
        }
    };
    let repository = project.key.parent().filter(|_| project.has_git());
    is_named(&project.root)
        || repository.is_some_and(|root| is_named(&root.to_owned()))
        || project.worktrees().iter().any(is_named)
}

//! Opens a file in the user's editor. Never by the system's handler for its type, which may run the file.

use std::{
    env,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use countersign_guard::Policy;
use countersign_paths::Project;

/// The editors to look for when the policy names none, in this order, with their arguments.
const KNOWN: &[(&[&str], &[&str])] = &[
    (
        &[
            "idea",
            "idea64",
            "rustrover",
            "pycharm",
            "webstorm",
            "goland",
            "clion",
            "rider",
            "phpstorm",
            "rubymine",
        ],
        &["--line", "{line}", "{path}"],
    ),
    (
        &["code", "codium", "cursor"],
        &["--goto", "{path}:{line}:{column}"],
    ),
    (&["zeditor", "subl"], &["{path}:{line}:{column}"]),
    (
        &["kate", "geany"],
        &["--line", "{line}", "--column", "{column}", "{path}"],
    ),
    (&["gedit", "gvim", "mvim"], &["+{line}", "{path}"]),
    (&["gnome-text-editor", "mousepad", "notepad"], &["{path}"]),
    #[cfg(target_os = "macos")]
    (&["/usr/bin/open"], &["-e", "{path}"]),
];

pub struct Place {
    /// Absolute, so it cannot pass for an option.
    pub path: PathBuf,
    pub line: Option<u32>,
    pub column: Option<u32>,
    pub end_line: Option<u32>,
}

/// Returns when the editor's command has ended.
pub fn open(place: &Place, project: &Project) -> Result<(), String> {
    let policy = Policy::load(&project.places);
    // Many editors take a folder for a project to load and build, so only the user's own choice gets one.
    if policy.editor.is_empty() && place.path.is_dir() {
        let (folder, policy_file) = (place.path.display(), project.places.policy_file());
        return Err(format!(
            "{folder} is a folder, which opens only in an `editor` that {} names",
            policy_file.display()
        ));
    }
    let (program, arguments) = choose(&policy, project, &env::var_os("PATH").unwrap_or_default())?;
    let mut command = detached(&program);
    command
        .args(fill(arguments, place))
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!(
            "the editor {} ended with {status}",
            program.display()
        )),
        Err(error) => Err(format!(
            "cannot start the editor {}: {error}",
            program.display()
        )),
    }
}

/// A command that Ctrl-C in our terminal does not reach.
pub fn detached(program: &Path) -> Command {
    let mut command = Command::new(program);
    cfg_select! {
        windows => {
            const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
            std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NEW_PROCESS_GROUP);
        }
        _ => {
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
        }
    }
    command
}

fn choose(
    policy: &Policy,
    project: &Project,
    path: &std::ffi::OsStr,
) -> Result<(PathBuf, Vec<String>), String> {
    // An empty `PATH` would stand for the working directory.
    let folders = env::join_paths(project.program_folders(path))
        .ok()
        .filter(|folders| !folders.is_empty());
    let home = &project.places.home;
    let find = |name: &str| {
        which::which_in(
            project.places.resolve(name, Path::new("")),
            folders.as_ref(),
            home,
        )
        .ok()
    };
    let policy_file = project.places.policy_file();

    if let Some((name, arguments)) = policy.editor.split_first() {
        let missing = || {
            format!(
                "the editor {name}, which {} names, was not found",
                policy_file.display()
            )
        };
        return Ok((find(name).ok_or_else(missing)?, arguments.to_vec()));
    }
    if let Some(fault) = &policy.broken {
        return Err(format!("cannot tell which editor to use: {fault}"));
    }
    let installed = |(names, arguments): &(&[&str], &[&str])| {
        Some((
            names.iter().find_map(|name| find(name))?,
            arguments.iter().map(|word| (*word).to_owned()).collect(),
        ))
    };
    KNOWN.iter().find_map(installed).ok_or_else(|| {
        let example = r#"editor = ["idea", "--line", "{line}", "{path}"]"#;
        format!(
            "no editor was found; name yours in {}, such as {example}",
            policy_file.display()
        )
    })
}

fn fill(mut arguments: Vec<String>, place: &Place) -> Vec<String> {
    if !arguments.iter().any(|word| word.contains("{path}")) {
        arguments.push("{path}".to_owned());
    }
    let number = |value: Option<u32>| value.unwrap_or(1).to_string();
    // The path goes in last, so that a placeholder in a file's name stays as it is.
    let values = [
        ("{line}", number(place.line)),
        ("{column}", number(place.column)),
        ("{end_line}", number(place.end_line.or(place.line))),
        ("{path}", place.path.display().to_string()),
    ];
    let filled = |word: String| {
        values
            .iter()
            .fold(word, |word, (name, value)| word.replace(name, value))
    };
    arguments.into_iter().map(filled).collect()
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::{fs, os::unix::fs::PermissionsExt};

    use countersign_paths::Places;

    use super::*;

    /// The name in the home of the program that is chosen, with these installed and `bin` and `project/bin` on PATH.
    fn chosen(configured: &[&str], installed: &[&str]) -> Result<String, String> {
        let folder = tempfile::tempdir().unwrap();
        let places = Places::from_environment(
            &[("HOME".into(), folder.path().display().to_string())].into(),
        )
        .unwrap();
        let home = places.home.clone();
        let folders = [home.join("project/bin"), home.join("bin")];
        folders
            .iter()
            .for_each(|folder| fs::create_dir_all(folder).unwrap());
        for name in installed {
            fs::write(home.join(name), "").unwrap();
            fs::set_permissions(home.join(name), PermissionsExt::from_mode(0o755)).unwrap();
        }
        let policy = Policy {
            editor: configured.iter().map(|word| (*word).to_owned()).collect(),
            ..Policy::default()
        };
        let project = Project::open(&home.join("project"), places).unwrap();
        let (program, _) = choose(&policy, &project, &env::join_paths(folders).unwrap())?;
        Ok(program
            .strip_prefix(&home)
            .unwrap_or(&program)
            .display()
            .to_string())
    }

    #[test]
    fn the_policy_comes_before_the_known_editors() {
        assert_eq!(
            chosen(&["mine"], &["bin/mine", "bin/code"]).unwrap(),
            "bin/mine"
        );
        assert_eq!(chosen(&["~/mine"], &["mine"]).unwrap(), "mine");
        assert!(
            chosen(&["mine"], &["bin/code"])
                .unwrap_err()
                .contains("the editor mine")
        );
        assert_eq!(chosen(&[], &["bin/gedit", "bin/code"]).unwrap(), "bin/code");
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn neither_a_handler_nor_a_program_of_the_project_is_an_editor() {
        let refusal = chosen(&[], &["bin/xdg-open", "bin/open", "project/bin/code"]).unwrap_err();
        assert!(
            refusal.contains("no editor was found") && refusal.contains("policy.toml"),
            "{refusal}"
        );
    }

    #[test]
    fn a_path_stays_one_argument_as_it_is() {
        let place = Place {
            path: "/p/a {line} $b.rs".into(),
            line: Some(7),
            column: None,
            end_line: None,
        };
        let filled = |words: &[&str]| {
            fill(
                words.iter().map(|word| (*word).to_owned()).collect(),
                &place,
            )
        };
        assert_eq!(
            filled(&["{path}:{line}:{column}-{end_line}"]),
            ["/p/a {line} $b.rs:7:1-7"]
        );
        assert_eq!(filled(&["+{line}"]), ["+7", "/p/a {line} $b.rs"]);
    }
}

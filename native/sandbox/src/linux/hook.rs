//! What a git outside runs in place of a hook: it finds the real one, and has the launcher confine it.

use std::{
    env,
    ffi::{OsStr, OsString},
    io,
    os::unix::{ffi::OsStrExt, process::CommandExt},
    path::Path,
    process::{Command, ExitCode, Stdio},
};

use super::{ROLE, launcher};
use crate::{git::hooks, layout::is_program, ticket};

/// Git reads it as options of its own command line, which beat every file.
pub const OPTIONS: &str = "GIT_CONFIG_PARAMETERS";

/// `name=value` as a word of [`OPTIONS`].
pub fn option(setting: &str) -> String {
    format!("'{}'", setting.replace('\'', r"'\''"))
}

fn leading_to(stand_ins: &Path) -> String {
    option(&format!("core.hooksPath={}", stand_ins.display()))
}

/// Has each git that `shell` starts run the stand-ins in place of its hooks.
pub fn divert(shell: &mut Command, stand_ins: &Path) {
    let options = format!(
        "{} {}",
        env::var(OPTIONS).unwrap_or_default(),
        leading_to(stand_ins)
    );
    shell.env(OPTIONS, options.trim_start());
}

pub fn run(desk: &str, arguments: &[OsString]) -> io::Result<ExitCode> {
    let (stand_in, arguments) = arguments.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let stand_in = Path::new(stand_in);
    let (folder, name) = stand_in
        .parent()
        .zip(stand_in.file_name())
        .ok_or(io::ErrorKind::InvalidInput)?;
    let options = env::var(OPTIONS)
        .unwrap_or_default()
        .replace(&leading_to(folder), "");
    let undiverted = |program: &OsStr| {
        let mut command = Command::new(program);
        match options.trim() {
            "" => command.env_remove(OPTIONS),
            options => command.env(OPTIONS, options),
        };
        command
    };
    // Git has put its own folder first on the PATH.
    let mut git = undiverted("git".as_ref());
    let found = git
        .args(["rev-parse", "--git-path", "hooks"])
        .stdin(Stdio::null())
        .output()?;
    if !found.status.success() {
        return Err(io::Error::other("git does not say where its hooks are"));
    }
    let hook = Path::new(OsStr::from_bytes(found.stdout.trim_ascii_end())).join(name);
    if !is_program(&hook) {
        return Ok(ExitCode::SUCCESS);
    } else if hooks::is_of_lfs(&hook) {
        // Its own git may run hooks again, and so keeps the stand-ins.
        return Err(Command::new("git")
            .arg("lfs")
            .arg(name)
            .args(arguments)
            .exec());
    }
    let mut confined = undiverted(env::current_exe()?.as_os_str());
    confined.arg(format!("{ROLE}confined-hook:{desk}"));
    Err(confined
        .arg(Path::new(".").join(hook))
        .args(arguments)
        .exec())
}

/// `words` start the real hook.
pub fn confine(desk: &str, words: &[OsString]) -> io::Result<ExitCode> {
    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    let command = shlex::try_join(words.iter().map(AsRef::as_ref)).map_err(io::Error::other)?;
    let ticket = env::var(ticket::VARIABLE).map_err(io::Error::other)?;
    launcher::ask(desk, &ticket::stamp(&ticket, &command).into(), true)
}

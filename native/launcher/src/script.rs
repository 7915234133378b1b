//! What `claude` hands to its prefix, and how that would run without the launcher.

use std::{
    env,
    ffi::{OsStr, OsString},
    path::PathBuf,
    process::Command,
};

use crate::link;

/// `claude` starts every script through the program that this variable names.
pub const PREFIX: &str = "CLAUDE_CODE_SHELL_PREFIX";
/// What the user had set that variable to.
pub const OWN_PREFIX: &str = "COUNTERSIGN_OWN_SHELL_PREFIX";

/// A tool's script ends by saving its folder. Hooks and MCP servers, which also come this way, do not.
pub(crate) fn is_command(script: &OsStr) -> bool {
    memchr::memmem::find(script.as_encoded_bytes(), b"&& pwd -P >| ").is_some()
}

/// `claude` names here the shell that it has written the script for.
pub fn shell() -> OsString {
    env::var_os("SHELL").unwrap_or_else(|| "bash".into())
}

fn own_prefix() -> Option<String> {
    env::var(OWN_PREFIX)
        .ok()
        .filter(|prefix| !prefix.is_empty())
}

/// As `claude` reads a prefix: what stands before the last " -" is the program.
fn split(prefix: &str) -> (&str, &str) {
    prefix.split_at(prefix.rfind(" -").unwrap_or(prefix.len()))
}

pub fn own_prefix_program() -> Option<PathBuf> {
    own_prefix().map(|prefix| split(&prefix).0.into())
}

/// The script as an argument of the user's own prefix, if there is one.
pub fn with_own_prefix(script: &OsStr) -> OsString {
    let Some(prefix) = own_prefix() else {
        return script.to_owned();
    };
    let (program, options) = split(&prefix);
    let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    format!(
        "{}{options} {}",
        quoted(program),
        quoted(&script.to_string_lossy())
    )
    .into()
}

/// A command gets no way to the filter, and a `claude` that it starts gets the user's own prefix.
pub(crate) fn without_launcher(command: &mut Command) -> &mut Command {
    command.env_remove(link::VARIABLE).env_remove(PREFIX);
    command.envs(own_prefix().map(|prefix| (PREFIX, prefix)))
}

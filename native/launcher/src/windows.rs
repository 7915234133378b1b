use std::{
    ffi::OsString,
    io::{self, PipeReader},
    process::{Command, ExitCode},
};

/// `claude` runs hooks in Git Bash too.
pub fn hook_shell() -> OsString {
    crate::shell()
}

/// A pipe does not tell without a read.
pub fn start_of_input() -> Vec<u8> {
    Vec::new()
}

pub fn hand_over(command: &mut Command) -> io::Result<ExitCode> {
    run(command).map(ExitCode::from)
}

pub fn run(command: &mut Command) -> io::Result<u8> {
    let code = command.status()?.code();
    Ok(code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1))
}

pub fn outlive_signals() -> io::Result<()> {
    Ok(())
}

/// A pipe does not tell without a read. A relay that has nothing to do ends at once.
pub fn may_get_more(_: &PipeReader) -> bool {
    true
}

//! The launcher of this crate's tests: the sandbox's roles, without the rest of `countersign`.

use std::{env, process::ExitCode};

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    countersign_sandbox::play_role(&arguments).unwrap_or(ExitCode::FAILURE)
}

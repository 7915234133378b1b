//! `countersign supervise`, which the core starts between itself and `claude`.

use std::{ffi::OsString, path::PathBuf};

#[derive(clap::Args)]
pub struct Args {
    /// A file to remove once the program has ended
    #[arg(long)]
    remove: Vec<PathBuf>,
    program: OsString,
    #[arg(allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

pub fn run(args: Args) -> crate::Exit {
    Ok(countersign_session::supervise(
        &args.program,
        &args.arguments,
        &args.remove,
    )?)
}

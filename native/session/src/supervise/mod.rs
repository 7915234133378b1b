//! The process between the core and `claude`. When the core's pipe closes, however the core ended,
//! it ends `claude` and everything that `claude` started.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod tree;

use std::{
    ffi::{OsStr, OsString},
    io::{self, BufRead, Write},
    path::PathBuf,
    process::{ChildStdin, Command, ExitCode, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use tempfile::TempPath;
pub(crate) use tree::detach;
pub use tree::on_termination;

/// How long the processes get between the request to end and the kill.
pub(crate) const GRACE: Duration = Duration::from_secs(2);

enum Wake {
    /// A process of the tree has ended.
    Exit,
    End,
}

/// Runs `program`, passes stdin on to it, and returns its exit status once the tree is gone, and
/// the `files` that were made for it.
pub fn supervise(
    program: &OsStr,
    arguments: &[OsString],
    files: &[PathBuf],
) -> io::Result<ExitCode> {
    let _removed_at_the_end = Vec::from_iter(files.iter().flat_map(TempPath::try_from_path));
    let (end, ended) = mpsc::channel();
    let at_signal = end.clone();
    on_termination(move || at_signal.send(Wake::End).unwrap_or_default())?;
    let mut tree = tree::Tree::spawn(Command::new(program).args(arguments).stdin(Stdio::piped()))
        .map_err(|error| {
        io::Error::new(
            error.kind(),
            format!("cannot run {}: {error}", program.display()),
        )
    })?;
    let at_exit = end.clone();
    tree.on_exit(move || at_exit.send(Wake::Exit).unwrap_or_default())?;
    relay(tree.take_stdin().ok_or(io::ErrorKind::BrokenPipe)?, end);
    while tree.root_runs() && matches!(ended.recv(), Ok(Wake::Exit)) {}
    Ok(ExitCode::from(tree.end()))
}

/// Reading and writing are apart, so that the end of stdin is seen even if the child has stopped reading.
fn relay(mut to: ChildStdin, end: mpsc::Sender<Wake>) {
    let (chunks, pending) = mpsc::channel::<Vec<u8>>();
    thread::spawn(move || pending.iter().try_for_each(|chunk| to.write_all(&chunk)));
    thread::spawn(move || {
        let (mut from, mut line) = (io::stdin().lock(), Vec::new());
        while let Ok(1..) = from.read_until(b'\n', &mut line) {
            drop(chunks.send(std::mem::take(&mut line)));
        }
        end.send(Wake::End)
    });
}

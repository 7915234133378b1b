//! The process between the core and `claude`. When the core's pipe closes, however the core ended,
//! it ends `claude` and everything that `claude` started.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod tree;

use std::{
    ffi::{OsStr, OsString},
    io::{self, Read, Write},
    process::{ChildStdin, Command, ExitCode, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

pub(crate) use tree::detach;

/// How long the processes get between the request to end and the kill.
pub(crate) const GRACE: Duration = Duration::from_secs(2);

enum Wake {
    /// A process of the tree has ended.
    Exit,
    End,
}

/// Runs `program`, passes stdin on to it, and returns its exit status once the tree is gone.
pub fn supervise(program: &OsStr, arguments: &[OsString]) -> io::Result<ExitCode> {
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
        let mut buffer = vec![0; 64 << 10];
        loop {
            match io::stdin().read(&mut buffer) {
                Ok(count @ 1..) => {
                    drop(chunks.send(buffer.get(..count).unwrap_or_default().to_vec()))
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                _ => return end.send(Wake::End),
            }
        }
    });
}

/// Calls `handler` on a thread of its own at the first SIGINT, SIGTERM or SIGHUP. For executables only:
/// a library must leave its host's signals alone.
pub fn on_termination(handler: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()?;
    let signalled = {
        let _context = runtime.enter();
        tree::termination()?
    };
    thread::spawn(move || {
        runtime.block_on(signalled);
        handler();
    });
    Ok(())
}

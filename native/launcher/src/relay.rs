//! Carries a command's output through the filter.
//!
//! The launcher must end with the shell, though `server &` keeps the pipe open. So it writes a mark into
//! the pipe, relays all before that, and leaves the rest to a process of its own.

use std::{
    env,
    io::{self, PipeReader, PipeWriter, Read, Write},
    process::{Command, ExitCode, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, Scope},
};

use countersign_secrets::WITHHELD;

use crate::{
    RELAY,
    link::{self, Hello, Link},
    system,
};

const CHUNK: usize = 64 << 10;

#[derive(Clone, Copy)]
pub(crate) enum Outlet {
    Stdout,
    Stderr,
}

/// Writes what the filter answers. It never fails, so that the command is never stuck on its pipe.
struct Masked {
    /// `None` once the filter is lost. All later output is withheld.
    link: Option<Link>,
    outlet: Outlet,
}

impl Masked {
    fn pass(&mut self, kind: u8, bytes: &[u8]) {
        let Some(link) = &mut self.link else {
            return;
        };
        let answer = link.ask(kind, bytes).unwrap_or_else(|_| {
            self.link = None;
            format!("\n{WITHHELD}\n").into_bytes()
        });
        drop(match self.outlet {
            Outlet::Stdout => io::stdout()
                .write_all(&answer)
                .and_then(|()| io::stdout().flush()),
            Outlet::Stderr => io::stderr().write_all(&answer),
        });
    }
}

/// The next bytes, or `None` at the end.
fn next<'a>(from: &mut impl Read, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    loop {
        match from.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => return None,
            Ok(length) => return buffer.get(..length),
        }
    }
}

pub(crate) struct Relay {
    masked: Masked,
    reader: PipeReader,
    writer: PipeWriter,
}

/// Dropping it says that the shell has ended.
pub(crate) struct Running {
    writer: Option<PipeWriter>,
    mark: String,
    has_ended: Arc<AtomicBool>,
    /// Closes once this has let go of the pipe.
    _released: std::sync::mpsc::Sender<()>,
}

impl Relay {
    pub fn new(link: Link, outlet: Outlet) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let masked = Masked {
            link: Some(link),
            outlet,
        };
        Ok(Self {
            masked,
            reader,
            writer,
        })
    }

    /// What the command writes to.
    pub fn inlet(&self) -> io::Result<PipeWriter> {
        self.writer.try_clone()
    }

    pub fn start<'scope>(self, scope: &'scope Scope<'scope, '_>) -> io::Result<Running> {
        let Self {
            mut masked,
            mut reader,
            writer,
        } = self;
        let (released, release) = std::sync::mpsc::channel();
        let running = Running {
            writer: Some(writer),
            mark: crate::random()?,
            has_ended: Arc::default(),
            _released: released,
        };
        let (mark, has_ended) = (running.mark.clone(), Arc::clone(&running.has_ended));
        thread::Builder::new().spawn_scoped(scope, move || {
            let (mut buffer, mut last) = (vec![0; CHUNK], Vec::new());
            while let Some(bytes) = next(&mut reader, &mut buffer) {
                if !has_ended.load(Ordering::SeqCst) {
                    masked.pass(link::OUTPUT, bytes);
                    continue;
                }
                last.extend_from_slice(bytes);
                if let Some(start) = memchr::memmem::find(&last, mark.as_bytes()) {
                    last.drain(start..start + mark.len());
                    break;
                }
            }
            if !last.is_empty() {
                masked.pass(link::OUTPUT, &last);
            }
            masked.pass(link::FLUSH, &[]);
            release.recv().unwrap_or_default();
            if system::may_get_more(&reader) {
                masked.pass(link::LEAVE, mark.as_bytes());
                drop(leave(reader, &mark, masked.outlet));
            }
        })?;
        Ok(running)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.has_ended.store(true, Ordering::SeqCst);
        if let Some(mut writer) = self.writer.take() {
            drop(writer.write_all(self.mark.as_bytes()));
        }
    }
}

fn leave(reader: PipeReader, stream: &str, outlet: Outlet) -> io::Result<()> {
    let output: Stdio = match outlet {
        Outlet::Stdout => io::stdout().into(),
        Outlet::Stderr => io::stderr().into(),
    };
    let mut command = Command::new(env::current_exe()?);
    command.args([RELAY, stream]).stdin(reader).stdout(output);
    command.stderr(Stdio::null()).spawn().map(drop)
}

/// Relays what a command's last processes print after its shell has ended.
pub(crate) fn resume(stream: &str) -> io::Result<ExitCode> {
    let link = Link::open(&Hello::Resume(stream.to_owned()))
        .ok()
        .map(|(link, _)| link);
    let mut masked = Masked {
        link,
        outlet: Outlet::Stdout,
    };
    let (mut input, mut buffer) = (io::stdin().lock(), vec![0; CHUNK]);
    system::outlive_signals()?;
    while let Some(bytes) = next(&mut input, &mut buffer) {
        masked.pass(link::OUTPUT, bytes);
    }
    masked.pass(link::FLUSH, &[]);
    Ok(ExitCode::SUCCESS)
}

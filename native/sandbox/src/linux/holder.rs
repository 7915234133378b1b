//! The first process of a conversation's namespaces. It makes sockets in its network for the core.
//! When the core's socket closes, however the core ended, it exits, and the kernel ends every
//! confined process with it.

use std::{
    fs,
    io::{self, Read, Write},
    net::Shutdown,
    os::{
        fd::{AsFd, OwnedFd},
        unix::{net::UnixStream, process::CommandExt},
    },
    path::{Path, PathBuf},
    process::{Child, Command, ExitCode, Stdio},
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

use rustix::net::{AddressFamily, SocketFlags, SocketType};

use super::{ROLE, closures::PINS_INSIDE, mounter, passing, receive, send, sockets::Table, sys};
use crate::{Setup, layers::Layers, layout::Layout, locked};

const PATIENCE: Duration = Duration::from_secs(30);
const LAST_WAIT: Duration = Duration::from_secs(2);
/// Folders in the stage: the commands' `/dev/shm` and runtime folder, and one for each launcher's own use.
pub const MEMORY: &str = "memory";
pub const RUNTIME: &str = "runtime";
pub const CALL: &str = "call";
/// The sockets that the core can ask for.
const TCP_V4: u8 = 0;
const TCP_V6: u8 = 1;
const TABLE: u8 = 2;

pub struct Holder {
    /// As the core sees it.
    pub id: u32,
    control: Mutex<UnixStream>,
    process: Mutex<Child>,
}

/// Where a layer is mounted.
pub fn mounted(stage: &Path, layer: &Path) -> PathBuf {
    stage.join(layer.file_name().unwrap_or_default())
}

impl Holder {
    pub fn start(
        bubblewrap: &Path,
        setup: &Setup,
        layers: &Layers,
        layout: &Layout,
    ) -> io::Result<Self> {
        let (control, theirs) = UnixStream::pair()?;
        control.set_read_timeout(Some(PATIENCE))?;
        // Bubblewrap makes the namespaces, since it is the program that a system lets do so.
        let mut process = sys::without_descriptors(&mut Command::new(bubblewrap))
            .args([
                "--unshare-user",
                "--unshare-net",
                "--unshare-pid",
                "--unshare-ipc",
                "--as-pid-1",
            ])
            .args(["--new-session", "--dev-bind", "/", "/", "--"])
            .arg(&setup.launcher)
            .arg(format!("{ROLE}holder"))
            .env_clear()
            .current_dir("/")
            .process_group(0)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()?;
        let mounted = |id| mounter::start(id, setup, layers, layout).map(|()| id);
        match receive(&control).and_then(mounted) {
            Ok(id) => Ok(Self {
                id,
                control: Mutex::new(control),
                process: Mutex::new(process),
            }),
            Err(error) => {
                drop((control, process.kill()));
                let said = process.wait_with_output()?.stderr;
                let said = String::from_utf8_lossy(&said).trim().to_owned();
                Err(if said.is_empty() {
                    error
                } else {
                    io::Error::other(said)
                })
            }
        }
    }

    /// A new TCP socket in the conversation's network.
    pub fn socket(&self, is_v6: bool) -> io::Result<OwnedFd> {
        self.ask(if is_v6 { TCP_V6 } else { TCP_V4 })
    }

    /// The sockets of the conversation's network.
    pub fn table(&self) -> io::Result<Table> {
        self.ask(TABLE).map(Table)
    }

    fn ask(&self, request: u8) -> io::Result<OwnedFd> {
        let mut control = locked(&self.control);
        control.write_all(&[request])?;
        let (_, mut sockets) = passing::take(&control)?;
        sockets
            .pop()
            .ok_or_else(|| io::Error::other("the sandbox's network made no socket"))
    }

    pub fn check(&self) -> io::Result<()> {
        self.socket(false).map(drop)
    }

    /// Whether any process runs besides the holder.
    pub fn has_commands(&self) -> bool {
        self.processes().next().is_some()
    }

    /// Whether any process of the command with this ticket runs.
    pub fn has_command(&self, ticket: &str) -> bool {
        let mark = |id| self.proc(&format!("root/proc/{id}/root{PINS_INSIDE}/{ticket}"));
        self.processes().any(|id| mark(id).exists())
    }

    fn processes(&self) -> impl Iterator<Item = u32> {
        let entries = fs::read_dir(self.proc("root/proc")).into_iter().flatten();
        let ids = entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        ids.filter(|id| *id > 1)
    }

    /// A file in the holder's folder of `/proc`.
    pub fn proc(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.id).into()
    }

    pub fn end(&self) {
        drop(locked(&self.control).shutdown(Shutdown::Both));
        let (mut process, started) = (locked(&self.process), Instant::now());
        while matches!(process.try_wait(), Ok(None)) && started.elapsed() < LAST_WAIT {
            thread::sleep(Duration::from_millis(2));
        }
        drop((process.kill(), process.wait()));
    }
}

/// The holder's own side.
pub fn run() -> io::Result<ExitCode> {
    let mut core = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let id = fs::read_link("/proc/self")?
        .to_string_lossy()
        .parse::<u32>();
    sys::ignore_children();
    send(&core, &id.map_err(io::Error::other)?)?;

    let mut request = [0];
    while core.read_exact(&mut request).is_ok() {
        let tcp = |family| {
            rustix::net::socket_with(family, SocketType::STREAM, SocketFlags::CLOEXEC, None).ok()
        };
        let socket = match request {
            [TCP_V4] => tcp(AddressFamily::INET),
            [TCP_V6] => tcp(AddressFamily::INET6),
            _ => Table::here().ok().map(|table| table.0),
        };
        passing::give(&core, 0, socket.as_slice())?;
    }
    Ok(ExitCode::SUCCESS)
}

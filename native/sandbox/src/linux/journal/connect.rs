//! `connect`, as the listener hears of it: the door for a port opens in time, a refusal gets its cause,
//! and where Landlock cannot close the user's Unix sockets, this does.
//!
//! To check a call and let it go on would be a race, since another thread can change its address or
//! its descriptor meanwhile. So the core then makes every connection itself, from its own copy of both.

use std::{
    ffi::OsStr,
    fs, io,
    net::{IpAddr, SocketAddr},
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::{ffi::OsStrExt, fs::MetadataExt},
    },
    path::{Path, PathBuf},
    sync::Arc,
    thread,
};

use rustix::{
    fs::{AtFlags, StatxFlags},
    io::Errno,
    net::{SocketAddrUnix, SocketType, sockopt},
};

use super::{Answer, Trap, process::View};
use crate::{
    Journal, Obstacle,
    platform::{
        entry::Sockets,
        ports::Ports,
        sockets::{BoundFile, Table},
        sys,
    },
    sandbox::Shared,
};

const LONGEST_ADDRESS: usize = 128;
const NAME_SERVER: u16 = 53;
/// The C library tries these for names, users and logs, and does as well without.
const TRIED_IN_PASSING: [&str; 5] = [
    "/run/systemd",
    "/run/nscd",
    "/run/avahi-daemon",
    "/var/lib/sss",
    "/dev/log",
];

/// For one command.
pub struct Connector {
    pub shared: Arc<Shared>,
    pub ports: Arc<Ports>,
    pub ticket: String,
    pub journal: Option<Arc<dyn Journal>>,
}

enum Address {
    Internet(SocketAddr),
    File(PathBuf),
    /// It cannot lead out of the conversation's network, as the name of an abstract socket.
    Other,
}

impl Address {
    fn of(bytes: &[u8]) -> Option<Self> {
        let (family, rest) = bytes.split_first_chunk()?;
        let internet = |ip: IpAddr| {
            let port = u16::from_be_bytes(*rest.first_chunk()?);
            Some(Self::Internet((ip.to_canonical(), port).into()))
        };
        match i32::from(u16::from_ne_bytes(*family)) {
            libc::AF_INET => internet((*rest.get(2..)?.first_chunk::<4>()?).into()),
            libc::AF_INET6 => internet((*rest.get(6..)?.first_chunk::<16>()?).into()),
            libc::AF_UNIX => {
                let path = rest.split(|byte| *byte == 0).next()?;
                (!path.is_empty()).then(|| Self::File(OsStr::from_bytes(path).into()))
            }
            _ => None,
        }
    }
}

impl Connector {
    /// A connection can take any time, and the command's other calls must not wait for it.
    pub fn take(self: &Arc<Self>, trap: Trap, view: Arc<View>, sockets: Sockets) {
        let connector = Arc::clone(self);
        drop(thread::Builder::new().spawn(move || {
            let made = connector.connect(&trap, &view, sockets);
            trap.answer(match made {
                _ if sockets != Sockets::Listener => Answer::Continue,
                Ok(()) => Answer::Done(0),
                Err(error) => Answer::Fail(Errno::from_io_error(&error).unwrap_or(Errno::IO)),
            });
        }));
    }

    fn connect(&self, trap: &Trap, view: &View, sockets: Sockets) -> io::Result<()> {
        let [descriptor, pointer, length, ..] = trap.arguments;
        let mut bytes = [0; LONGEST_ADDRESS];
        let bytes = bytes.get_mut(..length as u32 as usize);
        let bytes = bytes.ok_or(Errno::INVAL)?;
        trap.caller.read(pointer, bytes)?;
        let socket = trap.caller.copy_of(descriptor as i32)?;
        if !trap.still_waits() {
            return Err(Errno::INTR.into());
        }
        match Address::of(bytes).unwrap_or(Address::Other) {
            Address::Internet(to) => self.approach(&socket, to),
            Address::File(path) => {
                let start = trap.caller.path_of(libc::AT_FDCWD)?;
                let target = view.resolve(trap.caller, start, &path, true);
                let path = target.ok_or(Errno::NOENT)?.path;
                let is_users = self.note_if_users(&path);
                if !is_users && !TRIED_IN_PASSING.iter().any(|it| path.starts_with(it)) {
                    self.calls_a_server();
                }
                if sockets == Sockets::Listener {
                    let file = view.open(&path)?;
                    return match self.is_own(&file, trap)? {
                        true => connect_through(&socket, &file),
                        false if is_users => Err(Errno::ACCESS.into()),
                        // As outside, where its server has gone.
                        false => Err(Errno::CONNREFUSED.into()),
                    };
                }
            }
            Address::Other => {}
        }
        match sockets {
            Sockets::Listener => sys::connect(&socket, bytes),
            _ => Ok(()),
        }
    }

    fn approach(&self, socket: &OwnedFd, to: SocketAddr) {
        // A program connects other sockets just to learn its own address.
        let is_stream = sockopt::socket_type(socket) == Ok(SocketType::STREAM);
        let is_local = to.ip().is_loopback() || to.ip().is_unspecified();
        if to.port() == NAME_SERVER || is_stream && !is_local {
            self.shared.meets(&self.ticket, Obstacle::Network);
        } else if is_stream {
            self.ports.expect(to.port());
            if to.port() != self.ports.proxy().port() {
                self.calls_a_server();
            }
        }
    }

    fn calls_a_server(&self) {
        self.journal
            .iter()
            .for_each(|journal| journal.calls_a_server());
    }

    /// Whether a server outside listens at `path`. This only explains.
    fn note_if_users(&self, path: &Path) -> bool {
        let Ok(found) = fs::metadata(path) else {
            return false;
        };
        let servers = Table::here().and_then(|table| table.unix_listeners());
        let is_there = |file: &BoundFile| file.inode == found.ino() as u32;
        let is_users = servers.is_ok_and(|servers| servers.iter().any(is_there));
        if is_users && !TRIED_IN_PASSING.iter().any(|it| path.starts_with(it)) {
            self.shared
                .meets(&self.ticket, Obstacle::Service(path.to_owned()));
        }
        is_users
    }

    /// Whether a server of the conversation listens at the open file. A file is bound only once, so
    /// that cannot change.
    fn is_own(&self, file: &OwnedFd, trap: &Trap) -> io::Result<bool> {
        let wanted = StatxFlags::INO | StatxFlags::MNT_ID;
        let found = rustix::fs::statx(file, "", AtFlags::EMPTY_PATH, wanted)?;
        // On Btrfs the file's own device is not the one that the kernel lists.
        let device = trap.caller.device_of_mount(found.stx_mnt_id)?;
        let inode = found.stx_ino as u32;
        let is_listed = |table: Table| {
            io::Result::Ok((table.unix_listeners()?).contains(&BoundFile { device, inode }))
        };
        // The kernel lists only half of an inode's number, and subvolumes share numbers.
        Ok(is_listed(self.ports.table()?)? && !is_listed(Table::here()?)?)
    }
}

/// To the very file that is open, whatever has its name by now.
fn connect_through(socket: &OwnedFd, file: &OwnedFd) -> io::Result<()> {
    let address = SocketAddrUnix::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
    Ok(rustix::net::connect(socket, &address)?)
}

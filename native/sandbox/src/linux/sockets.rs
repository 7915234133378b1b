//! What the kernel tells about the sockets of a network, by `sock_diag(7)`.
//!
//! `/proc/net/tcp` has the same facts, but each reading walks the table of all connections.

use std::{fs, io, net::SocketAddr, os::fd::OwnedFd, path::Path};

use netlink_packet_core::{
    Emitable, NLM_F_DUMP, NLM_F_REQUEST, NetlinkHeader, NetlinkMessage, NetlinkPayload,
};
use netlink_packet_sock_diag::{
    AF_INET, AF_INET6, IPPROTO_TCP, SockDiagMessage,
    inet::{self, ExtensionFlags, InetRequest, SocketId},
    unix::{
        self, ShowFlags, UnixRequest, UnixResponse,
        nlas::{Nla, UnixDiagName},
    },
};
use rustix::{
    fs::{Mode, OFlags},
    net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink},
};

/// The kernel sends no longer answer in one piece.
const LONGEST_ANSWER: usize = 32 << 10;

/// A socket that tells of the network in which it was made.
pub struct Table(pub OwnedFd);

struct TcpSocket {
    local: SocketAddr,
    remote: SocketAddr,
    inode: u32,
}

impl Table {
    /// Of this process's network.
    pub fn here() -> io::Result<Self> {
        let protocol = Some(netlink::SOCK_DIAG);
        let (family, kind) = (AddressFamily::NETLINK, SocketType::RAW);
        let socket = rustix::net::socket_with(family, kind, SocketFlags::CLOEXEC, protocol)?;
        Ok(Self(socket))
    }

    pub fn listeners(&self) -> io::Result<Vec<SocketAddr>> {
        let sockets = self.tcp(&inet::StateFlags::LISTEN)?;
        Ok(sockets.into_iter().map(|socket| socket.local).collect())
    }

    /// The inode of the socket that is connected from `local` to `remote`.
    pub fn connection(&self, local: SocketAddr, remote: SocketAddr) -> Option<u32> {
        let mut sockets = self.tcp(&inet::StateFlags::all()).ok()?.into_iter();
        let socket = sockets.find(|socket| (socket.local, socket.remote) == (local, remote))?;
        Some(socket.inode)
    }

    /// The files of the Unix sockets that listen.
    pub fn unix_listeners(&self) -> io::Result<Vec<BoundFile>> {
        Ok(self.unix()?.iter().filter_map(BoundFile::of).collect())
    }

    /// Those files, open, where they still have their names.
    pub fn unix_servers(&self) -> io::Result<Vec<OwnedFd>> {
        Ok(self.unix()?.iter().filter_map(bound_file).collect())
    }

    fn unix(&self) -> io::Result<Vec<UnixResponse>> {
        let answers = self.dump(SockDiagMessage::UnixRequest(UnixRequest {
            state_flags: unix::StateFlags::LISTEN,
            inode: 0,
            show_flags: ShowFlags::NAME | ShowFlags::VFS,
            cookie: [0; 8],
        }))?;
        let servers = answers.into_iter().filter_map(|answer| match answer {
            SockDiagMessage::UnixResponse(server) => Some(*server),
            _ => None,
        });
        Ok(servers.collect())
    }

    fn tcp(&self, states: &inet::StateFlags) -> io::Result<Vec<TcpSocket>> {
        let mut sockets = Vec::new();
        for (family, socket_id) in [
            (AF_INET, SocketId::new_v4()),
            (AF_INET6, SocketId::new_v6()),
        ] {
            let answers = self.dump(SockDiagMessage::InetRequest(InetRequest {
                family,
                protocol: IPPROTO_TCP,
                extensions: ExtensionFlags::empty(),
                states: states.clone(),
                socket_id,
            }))?;
            for answer in answers {
                if let SockDiagMessage::InetResponse(socket) = answer {
                    let id = socket.header.socket_id;
                    sockets.push(TcpSocket {
                        local: (id.source_address.to_canonical(), id.source_port).into(),
                        remote: (id.destination_address.to_canonical(), id.destination_port).into(),
                        inode: socket.header.inode,
                    });
                }
            }
        }
        Ok(sockets)
    }

    fn dump(&self, request: SockDiagMessage) -> io::Result<Vec<SockDiagMessage>> {
        let mut header = NetlinkHeader::default();
        header.flags = NLM_F_REQUEST | NLM_F_DUMP;
        let mut request = NetlinkMessage::new(header, request.into());
        request.finalize();
        let mut bytes = vec![0; request.buffer_len()];
        request.serialize(&mut bytes);
        rustix::net::send(&self.0, &bytes, SendFlags::empty())?;

        let (mut bytes, mut answers) = (vec![0; LONGEST_ANSWER], Vec::new());
        loop {
            // The kernel has answered by the time that it is read from.
            let (length, _) = rustix::net::recv(&self.0, &mut bytes[..], RecvFlags::DONTWAIT)?;
            let mut rest = bytes.get(..length).unwrap_or_default();
            while !rest.is_empty() {
                let message = NetlinkMessage::deserialize(rest).map_err(io::Error::other)?;
                let length = usize::try_from(message.header.length).map_err(io::Error::other)?;
                rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
                match message.payload {
                    NetlinkPayload::InnerMessage(answer) => answers.push(answer),
                    NetlinkPayload::Error(error) => return Err(error.to_io()),
                    NetlinkPayload::Done(done) if done.code < 0 => {
                        return Err(io::Error::from_raw_os_error(-done.code));
                    }
                    _ => return Ok(answers),
                }
            }
        }
    }
}

/// The file of a Unix socket, as the kernel lists it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BoundFile {
    pub device: (u32, u32),
    pub inode: u32,
}

impl BoundFile {
    fn of(server: &UnixResponse) -> Option<Self> {
        let mut identity = [0; 8];
        server
            .nlas
            .iter()
            .find_map(|attribute| match attribute {
                Nla::Vfs(file) => Some(file),
                _ => None,
            })?
            .emit(&mut identity);
        let inode = u32::from_ne_bytes(*identity.first_chunk()?);
        let device = u32::from_ne_bytes(*identity.last_chunk()?);
        let device = (device >> 20, device & 0xf_ffff);
        Some(Self { device, inode })
    }
}

/// A file counts only if it still is the one that was bound, since a command can put any other
/// socket under that name.
fn bound_file(server: &UnixResponse) -> Option<OwnedFd> {
    let UnixDiagName::Pathname(name) = server.name()? else {
        return None;
    };
    let BoundFile { device, inode } = BoundFile::of(server)?;
    let flags = OFlags::PATH | OFlags::CLOEXEC | OFlags::NOFOLLOW;
    let file = rustix::fs::open(name, flags, Mode::empty()).ok()?;
    let found = rustix::fs::fstat(&file).ok()?;
    let is_same =
        found.st_ino == u64::from(inode) && found.st_dev == rustix::fs::makedev(device.0, device.1);
    is_same.then_some(file)
}

/// The value of a variable in the process that has this socket open.
pub fn variable_of_owner(processes: &Path, inode: u32, name: &str) -> Option<String> {
    let socket = format!("socket:[{inode}]");
    let owns = |process: &fs::DirEntry| {
        let mut open = fs::read_dir(process.path().join("fd"))
            .into_iter()
            .flatten()
            .flatten();
        open.any(|entry| {
            fs::read_link(entry.path()).is_ok_and(|target| target == Path::new(&socket))
        })
    };
    let owner = fs::read_dir(processes).ok()?.flatten().find(owns)?;
    let variables = fs::read(owner.path().join("environ")).ok()?;
    let variables = String::from_utf8_lossy(&variables);
    let mut values = variables
        .split('\0')
        .filter_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
    values.next().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use std::{
        net::{TcpListener, TcpStream},
        os::unix::net::UnixListener,
    };

    use super::*;

    #[test]
    fn a_listener_and_its_client_are_found() {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = server.local_addr().unwrap();
        let client = TcpStream::connect(address).unwrap();
        let from = client.local_addr().unwrap();

        let table = Table::here().unwrap();
        let listeners = table.listeners().unwrap();
        assert!(listeners.contains(&address) && !listeners.contains(&from));
        let inode = rustix::fs::fstat(&client).unwrap().st_ino;
        assert_eq!(table.connection(from, address).map(u64::from), Some(inode));
    }

    #[test]
    fn a_unix_server_counts_only_under_the_file_that_it_bound() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("socket");
        let _server = UnixListener::bind(&path).unwrap();
        let is_found = || {
            let file = rustix::fs::stat(&path).unwrap();
            let servers = Table::here().unwrap().unix_servers().unwrap();
            let mut found = servers.iter().flat_map(rustix::fs::fstat);
            found.any(|found| (found.st_dev, found.st_ino) == (file.st_dev, file.st_ino))
        };
        assert!(is_found());

        fs::rename(&path, folder.path().join("moved")).unwrap();
        fs::write(&path, "").unwrap();
        assert!(!is_found());
    }
}

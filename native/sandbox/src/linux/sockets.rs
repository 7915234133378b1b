//! Accepting connections, and what the kernel tells about the sockets of a network.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io::{self, BufRead, BufReader},
    net::{IpAddr, SocketAddr},
    os::{fd::OwnedFd, unix::ffi::OsStrExt},
    path::Path,
    sync::Arc,
    thread,
    time::Duration,
};

use rustix::{
    fs::{Mode, OFlags},
    io::Errno,
    net::{AddressFamily, RecvFlags, SendFlags, Shutdown, SocketFlags, SocketType, netlink},
};

/// The most connections that one listener serves at a time.
const MOST_OPEN: usize = 512;
const LISTENING: u8 = 10;

/// Serves each connection of a listener on a thread of its own, until it is dropped.
pub struct Acceptor(Arc<OwnedFd>);

impl Acceptor {
    pub fn start(
        listener: OwnedFd,
        serve: impl Fn(OwnedFd) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let (listener, serve) = (Arc::new(listener), Arc::new(serve));
        let acceptor = Self(Arc::clone(&listener));
        thread::Builder::new().spawn(move || {
            loop {
                match rustix::net::accept_with(&*listener, SocketFlags::CLOEXEC) {
                    Ok(_) if Arc::strong_count(&serve) > MOST_OPEN => {}
                    Ok(stream) => {
                        let serve = Arc::clone(&serve);
                        drop(thread::Builder::new().spawn(move || serve(stream)));
                    }
                    Err(Errno::INVAL) => return,
                    Err(_) => thread::sleep(Duration::from_millis(20)),
                }
            }
        })?;
        Ok(acceptor)
    }
}

impl Drop for Acceptor {
    /// Frees the address at once, and wakes the thread.
    fn drop(&mut self) {
        rustix::net::shutdown(&*self.0, Shutdown::Both).unwrap_or_default();
    }
}

/// A line of `/proc/net/tcp`.
#[derive(Debug, PartialEq, Eq)]
pub struct TcpSocket {
    pub local: SocketAddr,
    pub remote: SocketAddr,
    pub listens: bool,
    pub inode: u64,
}

/// The tables for both families in a `net` folder of `/proc`. In each, the listeners come first.
pub fn tables(net: &Path) -> [impl Iterator<Item = TcpSocket> + use<>; 2] {
    ["tcp", "tcp6"].map(|name| {
        let files = File::open(net.join(name)).into_iter();
        let lines = files.flat_map(|file| BufReader::new(file).lines().map_while(Result::ok));
        lines.filter_map(|line| parse(&line))
    })
}

pub fn listeners(net: &Path) -> Vec<SocketAddr> {
    let listening = tables(net).map(|table| table.take_while(|socket| socket.listens));
    listening
        .into_iter()
        .flatten()
        .map(|socket| socket.local)
        .collect()
}

fn parse(line: &str) -> Option<TcpSocket> {
    let address = |text: &str| {
        let (ip, port) = text.split_once(':')?;
        let word = |digits| u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
        let words: Option<Vec<_>> = ip.as_bytes().chunks(8).map(word).collect();
        let bytes: Vec<_> = words?.into_iter().flat_map(u32::to_ne_bytes).collect();
        let ip = match <[u8; 4]>::try_from(&*bytes) {
            Ok(four) => IpAddr::from(four),
            Err(_) => IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?),
        };
        Some(SocketAddr::new(
            ip.to_canonical(),
            u16::from_str_radix(port, 16).ok()?,
        ))
    };
    let mut fields = line.split_whitespace().skip(1);
    Some(TcpSocket {
        local: address(fields.next()?)?,
        remote: address(fields.next()?)?,
        listens: u8::from_str_radix(fields.next()?, 16) == Ok(LISTENING),
        inode: fields.nth(5)?.parse().ok()?,
    })
}

/// The value of a variable in the process that has this socket open.
pub fn variable_of_owner(processes: &Path, inode: u64, name: &str) -> Option<String> {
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

/// The files of the Unix sockets that listen in this process's network. A file counts only if it
/// still is the one that was bound, since a command can put any other socket under that name.
pub fn unix_servers() -> Vec<OwnedFd> {
    let is_bound = |(name, inode, device): (Vec<u8>, u32, u32)| {
        let flags = OFlags::PATH | OFlags::CLOEXEC | OFlags::NOFOLLOW;
        let file = rustix::fs::open(OsStr::from_bytes(&name), flags, Mode::empty()).ok()?;
        let found = rustix::fs::fstat(&file).ok()?;
        let is_same = found.st_ino == u64::from(inode)
            && found.st_dev == rustix::fs::makedev(device >> 20, device & 0xf_ffff);
        is_same.then_some(file)
    };
    let servers = ask_for_unix_servers().unwrap_or_default();
    servers.into_iter().filter_map(is_bound).collect()
}

/// The name, inode and device of each, by `sock_diag(7)`.
fn ask_for_unix_servers() -> Option<Vec<(Vec<u8>, u32, u32)>> {
    const BY_FAMILY: u16 = 20;
    const NAME_AND_FILE: u32 = 3;
    let flags = u16::try_from(libc::NLM_F_REQUEST | libc::NLM_F_DUMP).ok()?;
    let request = [
        &40_u32.to_ne_bytes()[..],
        &BY_FAMILY.to_ne_bytes(),
        &flags.to_ne_bytes(),
        &[0; 8],
        &[u8::try_from(libc::AF_UNIX).ok()?, 0, 0, 0],
        &(1_u32 << LISTENING).to_ne_bytes(),
        &[0; 4],
        &NAME_AND_FILE.to_ne_bytes(),
        &[0; 8],
    ];
    let kernel = rustix::net::socket(
        AddressFamily::NETLINK,
        SocketType::RAW,
        Some(netlink::SOCK_DIAG),
    )
    .ok()?;
    rustix::net::send(&kernel, &request.concat(), SendFlags::empty()).ok()?;
    let mut answer = vec![0; 32 << 10];
    let (length, _) = rustix::net::recv(&kernel, &mut answer[..], RecvFlags::DONTWAIT).ok()?;

    let half = |bytes: &[u8], at: usize| Some(u16::from_ne_bytes(*bytes.get(at..)?.first_chunk()?));
    let word = |bytes: &[u8], at: usize| Some(u32::from_ne_bytes(*bytes.get(at..)?.first_chunk()?));
    let (mut rest, mut servers) = (answer.get(..length)?, Vec::new());
    while half(rest, 4) == Some(BY_FAMILY) {
        let message;
        (message, rest) = rest.split_at_checked(word(rest, 0)?.try_into().ok()?)?;
        // The name is the first attribute, and the file the second. An abstract socket has no file.
        let attributes = message.get(32..)?;
        let end = usize::from(half(attributes, 0)?);
        let file = attributes.get(end.next_multiple_of(4)..)?;
        if half(attributes, 2) == Some(0) && half(file, 2) == Some(1) {
            let name = attributes.get(4..end)?.split(|byte| *byte == 0).next()?;
            servers.push((name.to_vec(), word(file, 4)?, word(file, 8)?));
        }
    }
    Some(servers)
}

#[cfg(all(test, target_endian = "little"))]
mod tests {
    use super::*;

    #[test]
    fn a_table_line_gives_its_addresses() {
        let line =
            "0: 00000000000000000000000001000000:0BB8 0100007F:0000 0A 0:0 00:0 0 1000 0 42 1";
        let socket = TcpSocket {
            local: "[::1]:3000".parse().unwrap(),
            remote: "127.0.0.1:0".parse().unwrap(),
            listens: true,
            inode: 42,
        };
        assert_eq!(parse(line), Some(socket));
        assert_eq!(parse("sl local_address rem_address st"), None);
    }
}

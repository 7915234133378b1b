//! The connection between a launcher and the filter. Each message has its length first, and gets one answer.

use std::{
    env,
    io::{self, Read, Write},
    time::Duration,
};

use serde::{Deserialize, Serialize};
pub(crate) use socket::{Listener, Socket, connect, listen};

/// The filter's address and its key. It is no argument, which other users could see.
pub(crate) const VARIABLE: &str = "COUNTERSIGN_FILTER";
const LONGEST_MESSAGE: usize = 64 << 20;
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Serialize, Deserialize)]
pub(crate) enum Hello {
    /// With its script.
    Command(String),
    Hook,
    /// Goes on with the stream that was left under this name.
    Resume(String),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Welcome {
    /// The argument that makes this program the sandbox's launcher, which is then to start the command.
    pub sandbox: Option<String>,
    /// A variable for this command alone.
    pub variable: Option<(String, String)>,
    pub rewritten: Option<Rewritten>,
}

/// A script that does the same as `claude`'s, with a variable that it reads.
#[derive(Serialize, Deserialize)]
pub struct Rewritten {
    pub script: String,
    pub variable: (String, String),
}

/// The first byte of each later message. The answer is what may go out.
pub(crate) const OUTPUT: u8 = b'o';
pub(crate) const FLUSH: u8 = b'f';
/// With the name under which another process will go on.
pub(crate) const LEAVE: u8 = b'l';

pub(crate) struct Link(pub Socket);

impl Link {
    pub fn open(hello: &Hello) -> io::Result<(Self, Welcome)> {
        let open = || {
            let filter = env::var(VARIABLE).map_err(io::Error::other)?;
            let (address, key) = filter.split_once('/').ok_or(io::ErrorKind::InvalidInput)?;
            let mut link = Self(connect(address)?);
            link.0.set_read_timeout(Some(PATIENCE))?;
            link.send(&[key.as_bytes(), &serde_json::to_vec(hello)?])?;
            let welcome = serde_json::from_slice(&link.receive()?)?;
            link.0.set_read_timeout(None)?;
            Ok((link, welcome))
        };
        open().map_err(|error: io::Error| {
            io::Error::other(format!("it cannot reach Countersign ({error})"))
        })
    }

    pub fn ask(&mut self, kind: u8, bytes: &[u8]) -> io::Result<Vec<u8>> {
        self.send(&[&[kind], bytes])?;
        self.receive()
    }

    pub fn send(&mut self, parts: &[&[u8]]) -> io::Result<()> {
        let length: usize = parts.iter().map(|part| part.len()).sum();
        let mut message = u32::try_from(length)
            .map_err(io::Error::other)?
            .to_le_bytes()
            .to_vec();
        parts
            .iter()
            .for_each(|part| message.extend_from_slice(part));
        self.0.write_all(&message)
    }

    pub fn receive(&mut self) -> io::Result<Vec<u8>> {
        let mut length = [0; 4];
        self.0.read_exact(&mut length)?;
        let length = usize::try_from(u32::from_le_bytes(length)).ok();
        let length = length.filter(|length| *length <= LONGEST_MESSAGE);
        let mut message = vec![0; length.ok_or(io::ErrorKind::InvalidData)?];
        self.0.read_exact(&mut message)?;
        Ok(message)
    }

    /// The filter's side of the first message. `None` without the key.
    pub fn greeting(&mut self, key: &str) -> Option<Hello> {
        self.0.set_read_timeout(Some(PATIENCE)).ok()?;
        let message = self.receive().ok()?;
        self.0.set_read_timeout(None).ok()?;
        serde_json::from_slice(message.strip_prefix(key.as_bytes())?).ok()
    }
}

/// The sandbox offers the user's ports to confined commands, so here it is no port.
#[cfg(target_os = "linux")]
mod socket {
    pub use std::os::unix::net::{UnixListener as Listener, UnixStream as Socket};
    use std::{
        io,
        os::{linux::net::SocketAddrExt, unix::net::SocketAddr},
    };

    pub fn listen() -> io::Result<(Listener, String)> {
        let name = format!("countersign-{}", crate::random()?);
        Ok((
            Listener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?,
            name,
        ))
    }

    pub fn connect(address: &str) -> io::Result<Socket> {
        Socket::connect_addr(&SocketAddr::from_abstract_name(address)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod socket {
    pub use std::net::{TcpListener as Listener, TcpStream as Socket};
    use std::{io, net::Ipv4Addr};

    pub fn listen() -> io::Result<(Listener, String)> {
        let listener = Listener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let port = listener.local_addr()?.port();
        Ok((listener, port.to_string()))
    }

    pub fn connect(port: &str) -> io::Result<Socket> {
        let socket =
            Socket::connect((Ipv4Addr::LOCALHOST, port.parse().map_err(io::Error::other)?))?;
        socket.set_nodelay(true)?;
        Ok(socket)
    }
}

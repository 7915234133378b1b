//! TLS to the user's own proxy, where its address starts with `https://`.

use std::{
    io::{self, Read, Write},
    net::TcpStream,
    path::Path,
    sync::{Arc, Mutex},
};

use rustls::{ClientConfig, ClientConnection, RootCertStore, pki_types::ServerName};

use super::stream::Stream;
use crate::locked;

pub struct Tls {
    socket: TcpStream,
    /// Never held while the socket is waited for.
    state: Mutex<ClientConnection>,
}

/// Trusts the system's authorities, and those in `bundles`.
pub fn settings<'a>(
    bundles: impl Iterator<Item = &'a Path>,
) -> Result<Arc<ClientConfig>, rustls::Error> {
    let named = bundles.map(|file| rustls_native_certs::load_certs_from_paths(Some(file), None));
    let mut roots = RootCertStore::empty();
    for found in named.chain([rustls_native_certs::load_native_certs()]) {
        roots.add_parsable_certificates(found.certs);
    }
    #[expect(
        deprecated,
        reason = "the other provider is a far larger C build, for one hop to a proxy"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let settings =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(Arc::new(
        settings.with_root_certificates(roots).with_no_client_auth(),
    ))
}

impl Tls {
    pub fn start(mut socket: TcpStream, host: &str, with: Arc<ClientConfig>) -> io::Result<Self> {
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        let mut state = ClientConnection::new(with, name).map_err(io::Error::other)?;
        state.complete_io(&mut socket)?;
        let state = Mutex::new(state);
        Ok(Self { socket, state })
    }

    fn write_out<T>(&self, act: impl FnOnce(&mut ClientConnection) -> T) -> io::Result<T> {
        let (mut state, mut records) = (locked(&self.state), Vec::new());
        let result = act(&mut state);
        while state.wants_write() {
            state.write_tls(&mut records)?;
        }
        drop(state);
        (&self.socket).write_all(&records)?;
        Ok(result)
    }
}

impl Stream for Tls {
    fn socket(&self) -> &TcpStream {
        &self.socket
    }

    fn receive(&self, bytes: &mut [u8]) -> io::Result<usize> {
        loop {
            match locked(&self.state).reader().read(bytes) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                // Many proxies just close the connection. What they carry marks its own end.
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(0),
                read => return read,
            }
            self.socket.peek(&mut [0])?;
            let mut state = locked(&self.state);
            state.read_tls(&mut &self.socket)?;
            state.process_new_packets().map_err(io::Error::other)?;
        }
    }

    fn send(&self, bytes: &[u8]) -> io::Result<usize> {
        self.write_out(|state| state.writer().write(bytes))?
    }

    fn finish(&self) -> io::Result<()> {
        self.write_out(|state| state.send_close_notify())
    }
}

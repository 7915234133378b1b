//! A connection that one thread reads while another writes it.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpStream},
    thread,
};

pub trait Stream: Send + Sync {
    fn socket(&self) -> &TcpStream;
    fn receive(&self, bytes: &mut [u8]) -> io::Result<usize>;
    fn send(&self, bytes: &[u8]) -> io::Result<usize>;
    /// Nothing more will be sent.
    fn finish(&self) -> io::Result<()>;
}

impl Stream for TcpStream {
    fn socket(&self) -> &TcpStream {
        self
    }

    fn receive(mut self: &Self, bytes: &mut [u8]) -> io::Result<usize> {
        Read::read(&mut self, bytes)
    }

    fn send(mut self: &Self, bytes: &[u8]) -> io::Result<usize> {
        Write::write(&mut self, bytes)
    }

    fn finish(&self) -> io::Result<()> {
        self.shutdown(Shutdown::Write)
    }
}

impl Read for &dyn Stream {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.receive(bytes)
    }
}

impl Write for &dyn Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.send(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Copies all that comes, and passes its end on.
pub fn carry(mut from: impl Read, mut to: &dyn Stream) -> io::Result<()> {
    io::copy(&mut from, &mut to)?;
    drop(to.finish());
    Ok(())
}

/// Carries bytes both ways until both have ended.
pub fn relay(client: &TcpStream, server: &dyn Stream) {
    relay_with(client, server, || carry(client, server));
}

/// Carries the server's bytes to the client, while `send` takes care of the other way.
pub fn relay_with(
    client: &TcpStream,
    server: &dyn Stream,
    send: impl FnOnce() -> io::Result<()> + Send,
) {
    let sockets = [client, server.socket()];
    for socket in sockets {
        drop(socket.set_nodelay(true));
    }
    let end_on_error = |carried: io::Result<()>| {
        if carried.is_err() {
            drop(sockets.map(|socket| socket.shutdown(Shutdown::Both)));
        }
    };
    thread::scope(|scope| {
        let sending = thread::Builder::new().spawn_scoped(scope, || end_on_error(send()));
        if sending.is_ok() {
            end_on_error(carry(server, client));
        }
    });
}

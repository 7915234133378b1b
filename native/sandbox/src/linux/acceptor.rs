//! Accepting connections.

use std::{io, os::fd::OwnedFd, sync::Arc, thread, time::Duration};

use rustix::{
    io::Errno,
    net::{Shutdown, SocketFlags},
};

/// The most connections that one listener serves at a time.
const MOST_OPEN: usize = 512;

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

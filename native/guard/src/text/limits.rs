//! How much the guard reads. Past any limit, a call asks.

use std::{sync::mpsc, thread, time::Duration};

pub(crate) const MAX_BYTES: usize = 1 << 20;

pub(crate) const MAX_WORDS: usize = 10_000;

pub(crate) const MAX_DEPTH: usize = 64;

/// The result of work that cannot be interrupted, if it comes in time.
pub(crate) fn within<T: Send + 'static>(
    time: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new()
        .spawn(move || drop(sender.send(work())))
        .ok()?;
    receiver.recv_timeout(time).ok()
}

//! The kernel's side of a seccomp listener: system calls that wait for our answer.
#![allow(unsafe_code)]

use std::{
    io,
    os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd},
    sync::Arc,
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::{Errno, retry_on_intr},
};
use seccompiler::sock_filter;

use super::process::Process;
use crate::platform::entry::X32;

/// The listener then runs on the caller's processor, which halves the time of a trap. From Linux 6.6.
const SYNC_WAKE_UP: libc::c_ulong = 1;

/// Has `filter` trap the calls of this thread and of all that it starts. Gives their listener.
pub fn install(filter: &[sock_filter]) -> io::Result<OwnedFd> {
    rustix::thread::set_no_new_privs(true)?;
    let program = libc::sock_fprog {
        len: filter.len().try_into().map_err(io::Error::other)?,
        filter: filter.as_ptr().cast_mut().cast(),
    };
    let with = |more: libc::c_ulong| {
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | more;
        let mode = libc::SECCOMP_SET_MODE_FILTER;
        // SAFETY: the kernel only reads `program` and the instructions, whose type has C's layout.
        let listener = unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program) };
        match RawFd::try_from(listener) {
            // SAFETY: the descriptor is new.
            Ok(listener @ 0..) => Ok(unsafe { OwnedFd::from_raw_fd(listener) }),
            _ => Err(io::Error::last_os_error()),
        }
    };
    // From Linux 5.19, a signal need not interrupt a call that we have begun to handle.
    with(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| with(0))
}

#[derive(Clone)]
pub struct Listener(Arc<OwnedFd>);

impl Listener {
    pub fn new(descriptor: OwnedFd) -> Self {
        let request = libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS;
        // SAFETY: this request takes a number. An older kernel refuses it, and is only slower.
        unsafe { libc::ioctl(descriptor.as_raw_fd(), request, SYNC_WAKE_UP) };
        Self(Arc::new(descriptor))
    }

    /// Waits for a call. `None` once no process is left that could make one.
    pub fn next(&self) -> io::Result<Option<Trap>> {
        while self.state(None)?.contains(PollFlags::IN) {
            // SAFETY: all of its fields are numbers, and the kernel wants them to be zero.
            let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
            // SAFETY: the request is for this type.
            match unsafe { self.ask(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) } {
                // A signal has come first.
                Err(Errno::NOENT) => {}
                Err(error) => return Err(error.into()),
                Ok(_) => {
                    return Ok(Some(Trap {
                        listener: self.clone(),
                        id: call.id,
                        answer: Answer::Fail(Errno::IO),
                        caller: Process(call.pid),
                        number: i64::from(call.data.nr) & !X32,
                        arguments: call.data.args,
                    }));
                }
            }
        }
        Ok(None)
    }

    pub fn has_processes(&self) -> bool {
        let state = self.state(Some(&Timespec::default()));
        state.is_ok_and(|state| !state.contains(PollFlags::HUP))
    }

    fn state(&self, patience: Option<&Timespec>) -> Result<PollFlags, Errno> {
        loop {
            let mut polled = [PollFd::new(&*self.0, PollFlags::IN)];
            retry_on_intr(|| poll(&mut polled, patience))?;
            // The kernel says so when a signal has interrupted its look.
            if polled[0].revents() != PollFlags::ERR {
                return Ok(polled[0].revents());
            }
        }
    }

    /// # Safety
    /// `request` must take a pointer to a `T`.
    unsafe fn ask<T>(&self, request: libc::Ioctl, argument: &mut T) -> Result<i32, Errno> {
        retry_on_intr(|| {
            // SAFETY: the caller vouches for the type, and `argument` outlives the call.
            match unsafe { libc::ioctl(self.0.as_raw_fd(), request, &raw mut *argument) } {
                done @ 0.. => Ok(done),
                _ => Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO)),
            }
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// The kernel makes the call, and reads its arguments anew.
    Continue,
    /// We have made it for the caller, with this result.
    Done(i32),
    Fail(Errno),
}

/// One waiting call. Any thread can answer it; if none does, it fails.
pub struct Trap {
    listener: Listener,
    id: u64,
    answer: Answer,
    /// The thread that waits.
    pub caller: Process,
    pub number: i64,
    pub arguments: [u64; 6],
}

impl Trap {
    /// If it does, the caller's id has not passed to another process, and what was read of it is its own.
    pub fn still_waits(&self) -> bool {
        let mut id = self.id;
        // SAFETY: the request is for this type.
        unsafe { (self.listener).ask(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut id) }.is_ok()
    }

    pub fn answer(mut self, answer: Answer) {
        self.answer = answer;
    }

    /// The call gives the caller a copy of `file`, as if it had opened that.
    pub fn answer_with(self, file: &OwnedFd) {
        let mut addition = libc::seccomp_notif_addfd {
            id: self.id,
            flags: 0,
            srcfd: file.as_raw_fd().cast_unsigned(),
            newfd: 0,
            newfd_flags: libc::O_CLOEXEC.cast_unsigned(),
        };
        // SAFETY: the request is for this type.
        let added = unsafe { (self.listener).ask(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut addition) };
        self.answer(added.map_or_else(Answer::Fail, Answer::Done));
    }
}

impl Drop for Trap {
    fn drop(&mut self) {
        let (val, error, flags) = match self.answer {
            Answer::Continue => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Answer::Done(result) => (result.into(), 0, 0),
            Answer::Fail(error) => (0, -error.raw_os_error(), 0),
        };
        let mut response = libc::seccomp_notif_resp {
            id: self.id,
            val,
            error,
            flags,
        };
        // SAFETY: the request is for this type.
        let sent = unsafe { (self.listener).ask(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
        // It fails only if the caller no longer waits.
        sent.unwrap_or_default();
    }
}

/// Copies from another process's memory, up to the first page that it lacks. Gives the length.
pub fn read_memory(process: Process, address: u64, buffer: &mut [u8]) -> io::Result<usize> {
    let piece = |iov_base, iov_len| libc::iovec { iov_base, iov_len };
    let ours = piece(buffer.as_mut_ptr().cast(), buffer.len());
    let address = usize::try_from(address).map_err(|_| Errno::FAULT)?;
    let theirs = piece(std::ptr::without_provenance_mut(address), buffer.len());
    let id = process.0.cast_signed();
    // SAFETY: the kernel writes only to `buffer`, and checks the other address itself.
    let read = unsafe { libc::process_vm_readv(id, &raw const ours, 1, &raw const theirs, 1, 0) };
    usize::try_from(read).map_err(|_| io::Error::last_os_error())
}

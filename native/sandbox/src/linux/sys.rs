//! The system calls that have no safe wrapper.
#![allow(unsafe_code)]

use std::{
    io,
    os::{
        fd::{AsRawFd, FromRawFd, OwnedFd, RawFd},
        unix::process::CommandExt,
    },
    process::Command,
};

use rustix::{io::FdFlags, thread::UnshareFlags};

/// The program inherits no descriptor but the standard three.
pub fn without_descriptors(command: &mut Command) -> &mut Command {
    // SAFETY: the closure makes one system call on plain numbers, and allocates nothing.
    unsafe {
        command.pre_exec(|| {
            let (first, last) = (3, libc::c_uint::MAX);
            checked(libc::syscall(
                libc::SYS_close_range,
                first,
                last,
                libc::CLOSE_RANGE_CLOEXEC,
            ))
        })
    }
}

/// After [`without_descriptors`]: the program inherits this one too, under its number.
pub fn with_descriptor(command: &mut Command, kept: OwnedFd) {
    // SAFETY: the closure makes one system call, and allocates nothing.
    unsafe { command.pre_exec(move || Ok(rustix::io::fcntl_setfd(&kept, FdFlags::empty())?)) };
}

/// The descriptor that [`with_descriptor`] has left to this program. Call it once, before any is opened.
pub fn inherited(number: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: only asks whether it is open.
    checked(unsafe { libc::fcntl(number, libc::F_GETFD) }.into())?;
    // SAFETY: it is open, and nothing else in this process knows of it.
    Ok(unsafe { OwnedFd::from_raw_fd(number) })
}

/// Gives this process mounts of its own.
pub fn unshare_mounts() -> io::Result<()> {
    // SAFETY: only unsharing the descriptor table could break what another thread owns.
    Ok(unsafe { rustix::thread::unshare_unsafe(UnshareFlags::NEWNS) }?)
}

/// Makes a detached tree of mounts read-only, and its devices unusable.
pub fn seal(tree: &OwnedFd) -> io::Result<()> {
    let attributes = libc::mount_attr {
        attr_set: libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID | libc::MOUNT_ATTR_NODEV,
        attr_clr: 0,
        propagation: 0,
        userns_fd: 0,
    };
    // SAFETY: the empty path and `attributes` outlive the call, and the size is theirs.
    checked(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            tree.as_raw_fd(),
            c"".as_ptr(),
            libc::AT_EMPTY_PATH | libc::AT_RECURSIVE,
            &raw const attributes,
            size_of_val(&attributes),
        )
    })
}

/// Connects to an address of any family, as a program has written it.
pub fn connect(socket: &OwnedFd, address: &[u8]) -> io::Result<()> {
    let length = libc::socklen_t::try_from(address.len()).map_err(io::Error::other)?;
    // SAFETY: the kernel only copies that many bytes.
    checked(unsafe { libc::connect(socket.as_raw_fd(), address.as_ptr().cast(), length) }.into())
}

/// Makes one system call in a child process. Only for a process that has a single thread.
pub fn in_child(call: impl FnOnce() -> rustix::io::Result<()>) -> io::Result<()> {
    // SAFETY: with one thread, no lock is held that the child could need.
    let child = unsafe { libc::fork() };
    checked(child.into())?;
    let Some(child) = rustix::process::Pid::from_raw(child) else {
        let status = call().map_or_else(|error| error.raw_os_error(), |()| 0);
        // SAFETY: ends the child without running what belongs to its parent.
        unsafe { libc::_exit(status) }
    };
    let ended = rustix::process::waitpid(Some(child), rustix::process::WaitOptions::empty())?;
    match ended.and_then(|(_, status)| status.exit_status()) {
        Some(0) => Ok(()),
        code => Err(io::Error::from_raw_os_error(code.unwrap_or(libc::EINTR))),
    }
}

/// The kernel then collects this process's children itself.
pub fn ignore_children() {
    // SAFETY: installs no handler.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
}

fn checked(result: libc::c_long) -> io::Result<()> {
    if result < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}

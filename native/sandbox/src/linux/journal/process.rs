//! A confined process, as the core sees it from outside.

use std::{
    ffi::{OsStr, OsString},
    fs, io,
    os::{
        fd::OwnedFd,
        unix::ffi::{OsStrExt, OsStringExt},
    },
    path::{Component, Path, PathBuf},
};

use rustix::{
    fs::{FileType, Mode, OFlags, ResolveFlags, StatVfsMountFlags, fstat, fstatvfs},
    io::Errno,
    process::{Pid, PidfdFlags, PidfdGetfdFlags, Signal},
};

use super::trap;

/// As the kernel's own limits.
const LONGEST_PATH: usize = 4096;
const MOST_LINKS: usize = 40;
const SMALLEST_PAGE: u64 = 4096;

/// A process or a thread, by its id in the core's namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Process(pub u32);

impl Process {
    /// A file in its folder of `/proc`.
    pub fn proc(self, name: impl AsRef<Path>) -> PathBuf {
        PathBuf::from(format!("/proc/{}", self.0)).join(name)
    }

    pub fn read(self, address: u64, buffer: &mut [u8]) -> io::Result<()> {
        if trap::read_memory(self, address, buffer)? < buffer.len() {
            return Err(Errno::FAULT.into());
        }
        Ok(())
    }

    pub fn read_path(self, mut address: u64) -> io::Result<PathBuf> {
        let mut path = Vec::new();
        while path.len() < LONGEST_PATH {
            // The next page may not be there.
            let length = SMALLEST_PAGE - address % SMALLEST_PAGE;
            let mut piece = vec![0; length.min(512) as usize];
            self.read(address, &mut piece)?;
            address += piece.len() as u64;
            let end = piece.iter().position(|byte| *byte == 0);
            piece.truncate(end.unwrap_or(piece.len()));
            path.extend(piece);
            if end.is_some() {
                return Ok(OsString::from_vec(path).into());
            }
        }
        Err(Errno::NAMETOOLONG.into())
    }

    /// What one of its descriptors is open on. `AT_FDCWD` stands for its current folder.
    pub fn path_of(self, descriptor: i32) -> io::Result<PathBuf> {
        match descriptor {
            libc::AT_FDCWD => fs::read_link(self.proc("cwd")),
            _ => fs::read_link(self.proc(format!("fd/{descriptor}"))),
        }
    }

    /// A descriptor of ours for what one of its own is open on.
    pub fn copy_of(self, descriptor: i32) -> io::Result<OwnedFd> {
        let status = fs::read(self.proc("status"))?;
        let status = String::from_utf8_lossy(&status);
        let mut leaders = status.lines().filter_map(|line| line.strip_prefix("Tgid:"));
        let leader = leaders.find_map(|id| Pid::from_raw(id.trim().parse().ok()?));
        let handle = rustix::process::pidfd_open(leader.ok_or(Errno::SRCH)?, PidfdFlags::empty())?;
        let flags = PidfdGetfdFlags::empty();
        Ok(rustix::process::pidfd_getfd(handle, descriptor, flags)?)
    }

    /// The major and minor number of the file system that one of its mounts shows.
    pub fn device_of_mount(self, id: u64) -> io::Result<(u32, u32)> {
        let (mounts, start) = (fs::read(self.proc("mountinfo"))?, format!("{id} "));
        let mounts = String::from_utf8_lossy(&mounts);
        let device = mounts.lines().find_map(|line| {
            let mut fields = line.strip_prefix(&start)?.split(' ');
            let (major, minor) = fields.nth(1)?.split_once(':')?;
            major.parse().ok().zip(minor.parse().ok())
        });
        Ok(device.ok_or(Errno::NOENT)?)
    }

    /// Its command line.
    pub fn words(self) -> Vec<String> {
        let line = fs::read(self.proc("cmdline")).unwrap_or_default();
        let line = String::from_utf8_lossy(&line);
        line.split_terminator('\0').map(str::to_owned).collect()
    }

    /// The process that a field of its status names: `Tgid` for a thread's own, `PPid` for the parent.
    pub fn related(self, field: &str) -> Option<Self> {
        let status = fs::read(self.proc("status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        let id = status
            .lines()
            .find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))?;
        id.trim().parse().ok().map(Self)
    }

    fn mounts(self) -> io::Result<PathBuf> {
        fs::read_link(self.proc("ns/mnt"))
    }
}

/// Where a path leads for a confined process.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub path: PathBuf,
    pub presence: Presence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    There,
    Absent,
    /// A folder on the way is absent.
    Unreachable,
}

/// The files as one command sees them. All of its processes share its mounts, and cannot leave them.
pub struct View {
    root: OwnedFd,
    mounts: PathBuf,
}

impl View {
    pub fn of(process: Process) -> io::Result<Self> {
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        Ok(Self {
            root: rustix::fs::open(process.proc("root"), flags, Mode::empty())?,
            mounts: process.mounts()?,
        })
    }

    /// Follows `path` from the real folder `start`, as the kernel will for `caller`. `None` if it
    /// leads to no file, as to a pipe, or round in a circle.
    pub fn resolve(
        &self,
        caller: Process,
        start: PathBuf,
        path: &Path,
        follows_last: bool,
    ) -> Option<Target> {
        let parts = |path: &Path| -> Vec<OsString> {
            let parts = path.components().filter(|part| *part != Component::CurDir);
            parts.rev().map(|part| part.as_os_str().into()).collect()
        };
        let (mut real, mut pending) = (start, parts(path));
        let (mut presence, mut links) = (Presence::There, 0);
        while let Some(part) = pending.pop() {
            if part == ".." {
                real.pop();
            } else {
                real.push(part);
            }
            if presence != Presence::There {
                presence = Presence::Unreachable;
                continue;
            }
            match self.link(caller, &real) {
                Ok(_) if pending.is_empty() && !follows_last => {}
                Ok(target) => {
                    links += 1;
                    if links > MOST_LINKS || real.starts_with("/proc") && target.is_relative() {
                        return None;
                    }
                    real.pop();
                    pending.extend(parts(&target));
                }
                Err(Errno::INVAL) => {}
                Err(_) => presence = Presence::Absent,
            }
        }
        let path = real;
        path.is_absolute().then_some(Target { path, presence })
    }

    fn link(&self, caller: Process, path: &Path) -> Result<PathBuf, Errno> {
        // Inside, these would name the core, which is not listed there.
        let own = (path.strip_prefix("/proc/self")).or(path.strip_prefix("/proc/thread-self"));
        let target = match own {
            Ok(rest) => rustix::fs::readlink(caller.proc(rest), Vec::new()),
            Err(_) => rustix::fs::readlinkat(&self.root, below_root(path), Vec::new()),
        };
        Ok(OsStr::from_bytes(target?.as_bytes()).into())
    }

    /// A handle on the file at a resolved path, for neither reading nor writing.
    pub fn open(&self, path: &Path) -> Result<OwnedFd, Errno> {
        let (flags, within) = (OFlags::PATH | OFlags::CLOEXEC, ResolveFlags::IN_ROOT);
        let within = within | ResolveFlags::NO_SYMLINKS;
        rustix::fs::openat2(&self.root, path, flags, Mode::empty(), within)
    }

    /// Whether `path`, or the nearest folder above it that is there, is mounted read-only.
    pub fn is_read_only(&self, path: &Path) -> bool {
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let open = |path| rustix::fs::openat(&self.root, below_root(path), flags, Mode::empty());
        let is_link = |file: &OwnedFd| {
            fstat(file).is_ok_and(|it| FileType::from_raw_mode(it.st_mode) == FileType::Symlink)
        };
        let mut found = path.ancestors().filter_map(|path| open(path).ok());
        let mount = found.find_map(|found| match fstatvfs(&found) {
            // A file server, as under 9P, may not answer for a link. That lies in its folder's mount.
            Err(_) if is_link(&found) => None,
            mount => Some(mount),
        });
        matches!(mount, Some(Ok(mount)) if mount.f_flag.contains(StatVfsMountFlags::RDONLY))
    }

    /// Signals the command's processes. Gives whether it has found any.
    pub fn signal_all(&self, signal: Signal) -> bool {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let is_inside = |process: &Process| process.mounts().is_ok_and(|its| its == self.mounts);
        let kill = |process: Process| {
            let id = Pid::from_raw(process.0.cast_signed())?;
            let handle = rustix::process::pidfd_open(id, PidfdFlags::empty()).ok()?;
            // The id may have passed on before the handle was taken.
            is_inside(&process).then(|| rustix::process::pidfd_send_signal(handle, signal))
        };
        ids.map(Process).filter(is_inside).filter_map(kill).count() > 0
    }
}

fn below_root(path: &Path) -> PathBuf {
    Path::new(".").join(path.strip_prefix("/").unwrap_or(path))
}

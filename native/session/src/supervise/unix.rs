//! A process tree on Unix. Shell commands run in sessions of their own, so no process group holds it.
#![allow(unsafe_code)]

use std::{
    collections::BTreeSet,
    io,
    os::unix::process::{CommandExt, ExitStatusExt},
    process::{Child, ChildStdin, Command, ExitStatus},
    thread,
    time::{Duration, Instant},
};

use libc::pid_t;
use signal_hook::iterator::Signals;

use super::GRACE;

/// Puts the command in a session of its own, out of reach of the terminal and of a kill of the host's
/// group. It inherits none of the host's descriptors, which a JVM opens without close-on-exec.
pub fn detach(command: &mut tokio::process::Command) {
    // SAFETY: the closure makes only async-signal-safe calls on plain numbers, and allocates nothing.
    unsafe {
        let limit = libc::sysconf(libc::_SC_OPEN_MAX).clamp(1024, 65_536) as libc::c_int;
        command.pre_exec(move || {
            if libc::setsid() < 0 {
                return Err(io::Error::last_os_error());
            }
            #[cfg(target_os = "linux")]
            if libc::syscall(
                libc::SYS_close_range,
                3,
                libc::c_uint::MAX,
                libc::CLOSE_RANGE_CLOEXEC,
            ) == 0
            {
                return Ok(());
            }
            for descriptor in 3..limit {
                libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
            }
            Ok(())
        });
    }
}

/// Calls `handler` on a thread of its own at the first SIGINT, SIGTERM or SIGHUP. For executables only:
/// a library must leave its host's signals alone.
pub fn on_termination(handler: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let mut signals = Signals::new([libc::SIGINT, libc::SIGTERM, libc::SIGHUP])?;
    thread::spawn(move || signals.forever().next().map(|_| handler()));
    Ok(())
}

pub struct Tree {
    root: Child,
    status: Option<ExitStatus>,
}

impl Tree {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        // SAFETY: both calls take plain numbers, and the closure allocates nothing.
        unsafe {
            // Orphans become our children, so a daemon stays in the tree.
            libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as libc::c_ulong);
            command.pre_exec(|| {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM as libc::c_ulong);
                Ok(())
            });
        }
        Ok(Self {
            root: command.process_group(0).spawn()?,
            status: None,
        })
    }

    pub fn take_stdin(&mut self) -> Option<ChildStdin> {
        self.root.stdin.take()
    }

    /// Calls `wake` whenever the root or an adopted orphan has ended.
    pub fn on_exit(&self, wake: impl Fn() + Send + 'static) -> io::Result<()> {
        let mut exits = Signals::new([libc::SIGCHLD])?;
        thread::spawn(move || exits.forever().for_each(|_| wake()));
        Ok(())
    }

    /// Also collects adopted orphans that have ended.
    pub fn root_runs(&mut self) -> bool {
        loop {
            let mut status = 0;
            // SAFETY: `status` outlives the call.
            match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
                ..=0 => return self.status.is_none(),
                id if id == self.root_id() => self.status = Some(ExitStatus::from_raw(status)),
                _ => {}
            }
        }
    }

    /// Asks every process to end, kills those that stay, and gives the root's status as a shell would.
    pub fn end(mut self) -> u8 {
        let started = Instant::now();
        let (mut known, mut asked) = (BTreeSet::new(), BTreeSet::new());
        loop {
            // What `claude` starts as it ends, such as a `SessionEnd` hook, may run for as long as it does.
            let asks = !self.root_runs() || asked.is_empty();
            let members = self.members(&known);
            let late = started.elapsed() > GRACE;
            if members.is_empty() || started.elapsed() > GRACE * 2 {
                break;
            }
            for id in members
                .iter()
                .filter(|id| late || asks && asked.insert(**id))
            {
                // SAFETY: takes plain numbers.
                unsafe { libc::kill(*id, if late { libc::SIGKILL } else { libc::SIGTERM }) };
            }
            known = members;
            thread::sleep(Duration::from_millis(10));
        }
        let code = self
            .status
            .and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal)));
        code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
    }

    /// Our descendants. Where orphans are not adopted, the root's group and those seen a moment ago count too.
    fn members(&self, known: &BTreeSet<pid_t>) -> BTreeSet<pid_t> {
        let all = processes();
        let own = std::process::id().cast_signed();
        let mut members = BTreeSet::new();
        loop {
            let count = members.len();
            for &[id, parent, group] in &all {
                if parent == own
                    || members.contains(&parent)
                    || group == self.root_id()
                    || known.contains(&id)
                {
                    members.insert(id);
                }
            }
            if members.len() == count {
                return members;
            }
        }
    }

    fn root_id(&self) -> pid_t {
        self.root.id().cast_signed()
    }
}

/// Each process as its id, its parent and its group.
#[cfg(target_os = "linux")]
fn processes() -> Vec<[pid_t; 3]> {
    let all = crate::call_end::processes::all();
    all.map(|it| [it.id, it.parent, it.group].map(u32::cast_signed))
        .collect()
}

#[cfg(not(target_os = "linux"))]
fn processes() -> Vec<[pid_t; 3]> {
    let mut ps = Command::new("/bin/ps");
    let Ok(ps) = ps
        .args(["-Ao", "pid=,ppid=,pgid="])
        .stdout(std::process::Stdio::piped())
        .spawn()
    else {
        return Vec::new();
    };
    let lister = ps.id().cast_signed();
    let table = ps
        .wait_with_output()
        .map(|output| output.stdout)
        .unwrap_or_default();
    let describe = |line: &str| {
        let mut fields = line.split_whitespace().map(|field| field.parse().ok());
        Some([fields.next()??, fields.next()??, fields.next()??])
    };
    String::from_utf8_lossy(&table)
        .lines()
        .filter_map(describe)
        .filter(|[id, ..]| *id != lister)
        .collect()
}

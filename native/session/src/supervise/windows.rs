//! A process tree on Windows: a Job Object that holds the supervisor, and is killed when that exits.
#![allow(unsafe_code)]

use std::{
    io, mem,
    os::windows::{
        io::{AsHandle, AsRawHandle},
        process::CommandExt,
    },
    process::{Child, ChildStdin, Command},
    ptr, thread,
    time::{Duration, Instant},
};

use tokio::{
    runtime::Builder,
    signal::windows::{ctrl_c, ctrl_close},
};
use windows_sys::Win32::System::{
    JobObjects::{
        AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
        JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
        SetInformationJobObject,
    },
    Threading::{
        CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW, GetCurrentProcess, INFINITE,
        WaitForSingleObject,
    },
};

use super::GRACE;

/// Keeps the command out of the host's console.
pub fn detach(command: &mut tokio::process::Command) {
    command.creation_flags(CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP);
}

/// Calls `handler` on a thread of its own at the first Ctrl+C, or when the console closes.
pub fn on_termination(handler: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let runtime = Builder::new_current_thread().enable_io().build()?;
    let (mut interrupt, mut close) =
        runtime.block_on(async { io::Result::Ok((ctrl_c()?, ctrl_close()?)) })?;
    thread::spawn(move || {
        runtime.block_on(async {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = close.recv() => {}
            }
        });
        handler();
    });
    Ok(())
}

pub struct Tree {
    root: Child,
}

impl Tree {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        // SAFETY: `limits` is plain data that outlives the calls. The job's handle stays open until this process ends.
        let joined = unsafe {
            let mut limits: JOBOBJECT_EXTENDED_LIMIT_INFORMATION = mem::zeroed();
            limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
            let size = size_of_val(&limits) as u32;
            let job = CreateJobObjectW(ptr::null(), ptr::null());
            !job.is_null()
                && SetInformationJobObject(
                    job,
                    JobObjectExtendedLimitInformation,
                    (&raw const limits).cast(),
                    size,
                ) != 0
                && AssignProcessToJobObject(job, GetCurrentProcess()) != 0
        };
        if !joined {
            return Err(io::Error::last_os_error());
        }
        Ok(Self {
            root: command.creation_flags(CREATE_NO_WINDOW).spawn()?,
        })
    }

    pub fn take_stdin(&mut self) -> Option<ChildStdin> {
        self.root.stdin.take()
    }

    /// Calls `wake` when the root has ended.
    pub fn on_exit(&self, wake: impl Fn() + Send + 'static) -> io::Result<()> {
        let root = self.root.as_handle().try_clone_to_owned()?;
        thread::spawn(move || {
            // SAFETY: the handle is owned here, and open throughout the call.
            unsafe { WaitForSingleObject(root.as_raw_handle(), INFINITE) };
            wake();
        });
        Ok(())
    }

    pub fn root_runs(&mut self) -> bool {
        matches!(self.root.try_wait(), Ok(None))
    }

    /// Lets the root see the end of its input. The rest of the job dies with this process.
    pub fn end(mut self) -> u8 {
        let started = Instant::now();
        while self.root_runs() && started.elapsed() < GRACE {
            thread::sleep(Duration::from_millis(10));
        }
        let code = self
            .root
            .try_wait()
            .ok()
            .flatten()
            .and_then(|status| status.code());
        code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
    }
}

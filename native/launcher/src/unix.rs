use std::{
    ffi::OsString,
    io::{self, PipeReader},
    os::unix::process::{CommandExt, ExitStatusExt},
    process::{Command, ExitCode},
    sync::Arc,
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    net::{RecvFlags, recv},
    process::{Pid, Signal, kill_process},
};
use signal_hook::{
    consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM},
    iterator::Signals,
};

const ENDING: [i32; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];

pub fn hook_shell() -> OsString {
    "/bin/sh".into()
}

/// What waits on stdin, and stays there. `claude` gives a socket, and writes to it at once.
pub fn start_of_input() -> Vec<u8> {
    let (input, mut start) = (io::stdin(), vec![0; 16 << 10]);
    let patience = Timespec {
        tv_sec: 2,
        tv_nsec: 0,
    };
    let peeked = poll(&mut [PollFd::new(&input, PollFlags::IN)], Some(&patience)).and_then(|_| {
        recv(
            &input,
            &mut start[..],
            RecvFlags::PEEK | RecvFlags::DONTWAIT,
        )
    });
    start.truncate(peeked.map_or(0, |(length, _)| length));
    start
}

pub fn hand_over(command: &mut Command) -> io::Result<ExitCode> {
    Err(command.exec())
}

/// Passes signals on and waits, so that the last output of a script that ends in `kill 0` is not lost.
pub fn run(command: &mut Command) -> io::Result<u8> {
    let mut signals = Signals::new(ENDING.into_iter().chain([SIGCHLD]))?;
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            let code = status.code().or(status.signal().map(|signal| 128 + signal));
            return Ok(code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1));
        }
        let ending = signals.wait().filter(|signal| *signal != SIGCHLD);
        for signal in ending.filter_map(Signal::from_named_raw) {
            kill_process(Pid::from_child(&child), signal).unwrap_or_default();
        }
    }
}

/// A process under `nohup` must not lose its reader. The relay ends with the last writer.
pub fn outlive_signals() -> io::Result<()> {
    signal_hook::flag::register(SIGHUP, Arc::default()).map(drop)
}

/// Whether a process still has the pipe open, or has left something in it.
pub fn may_get_more(pipe: &PipeReader) -> bool {
    let mut watched = [PollFd::new(pipe, PollFlags::IN)];
    let has_answer = poll(&mut watched, Some(&Timespec::default())).is_ok();
    let is_closed = watched
        .iter()
        .any(|it| it.revents().contains(PollFlags::HUP));
    // macOS calls a closed pipe readable even when it is empty.
    !(has_answer && is_closed && rustix::io::ioctl_fionread(pipe) == Ok(0))
}

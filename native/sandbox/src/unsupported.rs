//! The interface of a platform, where there is none yet.

use std::{ffi::OsString, io, process::ExitCode, sync::Arc};

use crate::{Setup, Unavailable, layers::Layers, sandbox::Shared};

pub enum Enclosure {}

pub enum Processes {}

impl Processes {
    pub fn are_running(&self) -> bool {
        match *self {}
    }

    pub fn end(&self) {
        match *self {}
    }
}

pub fn can_have_journal(_: &Setup) -> bool {
    false
}

fn unavailable() -> Unavailable {
    if cfg!(windows) {
        Unavailable::new(
            "The sandbox is not built for Windows.",
            "It works on Linux; under WSL 2, run Countersign inside the distribution.",
        )
    } else {
        Unavailable::new(
            "The sandbox is not built for macOS.",
            "It works on Linux only.",
        )
    }
}

impl Enclosure {
    pub fn start(_: &Setup, _: &Layers, _: Arc<Shared>) -> Result<Self, Unavailable> {
        Err(unavailable())
    }

    pub fn argument(&self) -> String {
        match *self {}
    }

    pub fn check(&self) -> io::Result<()> {
        match *self {}
    }
}

/// Shows that commands can be confined here, and says by what.
pub fn self_test(_: &Setup) -> Result<String, Unavailable> {
    Err(unavailable())
}

/// Plays one of the sandbox's own roles, if the program's arguments name one.
pub fn play_role(_: &[OsString]) -> Option<ExitCode> {
    None
}

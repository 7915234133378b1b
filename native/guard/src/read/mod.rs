//! From a call to its [`Trace`]. A reader sees no policy and makes no finding, and none imports
//! another: they meet in [`Reader`].

mod code;
mod powershell;
mod programs;
mod reader;
mod shell;
mod tools;

use std::panic::{AssertUnwindSafe, catch_unwind};

use reader::{Languages, Reader};

use crate::{call::Call, catalog::rules, disk::Disk, effect::Trace};

static ALL: Languages = Languages {
    shell: shell::command,
    powershell: powershell::read,
    cmd: powershell::read_cmd,
    script: shell::script,
    program: programs::invoke,
    code: code::read,
};

/// Gives the disk back, with what git has been asked.
pub(crate) fn call<'a>(call: &Call<'_>, disk: Disk<'a>) -> (Trace, Disk<'a>) {
    let mut reader = Reader::new(disk, &ALL);
    // What was read before a fault still counts, since it may be refused.
    if catch_unwind(AssertUnwindSafe(|| tools::read(&mut reader, call))).is_err() {
        reader.hit(&rules::UNREADABLE_INPUT, "the guard failed on it");
    }
    let (steps, disk) = reader.finish();
    let caller = tools::caller(call);
    (Trace { caller, steps }, disk)
}

//! From a call to its [`Trace`]. A reader sees no policy and makes no finding, and none imports
//! another: they meet in [`Reader`].

mod code;
mod powershell;
mod programs;
mod reader;
mod shell;
mod tools;

use std::panic::{AssertUnwindSafe, catch_unwind};

use reader::{Language, Languages, Reader, Stream, World};

use crate::{
    call::Call,
    catalog::rules,
    disk::{Disk, Site},
    effect::Trace,
    text::Word,
};

/// Gives the disk back, with what git has been asked.
pub(crate) fn call<'a>(call: &Call<'_>, disk: Disk<'a>) -> (Trace, Disk<'a>) {
    let mut reader = Reader::new(disk, &All);
    // What was read before a fault still counts, since it may be refused.
    if catch_unwind(AssertUnwindSafe(|| tools::read(&mut reader, call))).is_err() {
        reader.hit(&rules::UNREADABLE_INPUT, "the guard failed on it");
    }
    let (steps, disk) = reader.finish();
    (
        Trace {
            caller: tools::caller(call),
            steps,
        },
        disk,
    )
}

struct All;

impl Languages for All {
    fn shell(&self, reader: &mut Reader<'_>, text: &str, site: Site, marks_spans: bool) {
        shell::command(reader, text, site, marks_spans);
    }

    fn script(&self, reader: &mut Reader<'_>, code: &Word, world: World, input: &Stream) -> Stream {
        shell::script(reader, code, world, input)
    }

    fn program(
        &self,
        reader: &mut Reader<'_>,
        words: &[Word],
        world: &World,
        input: &Stream,
    ) -> Stream {
        programs::invoke(reader, words, world, input)
    }

    fn code(
        &self,
        reader: &mut Reader<'_>,
        language: Language,
        code: &str,
        world: &World,
        input: &Stream,
    ) {
        code::read(reader, language, code, world, input);
    }

    fn powershell(&self, reader: &mut Reader<'_>, text: &str, site: Site, marks_spans: bool) {
        powershell::read(reader, text, site, marks_spans);
    }

    fn cmd(&self, reader: &mut Reader<'_>, text: &str, site: Site) {
        powershell::read_cmd(reader, text, site);
    }
}

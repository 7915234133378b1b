//! What the guard knows of programs, functions and risks, as the build compiles it from `programs/`,
//! `vocabulary/` and `rules/`.

mod arguments;
pub mod caller;
pub(crate) mod pattern;
mod program;
mod proof;
mod request;
pub mod rules;
pub(crate) mod vocabulary;
mod wrapped;

pub(crate) use arguments::{Arguments, Flag, Operand, program_name};
pub(crate) use program::{Program, Role, Special, Transfer, Wrap, has_entry, knows};
pub(crate) use proof::{Doubt, Proof};
pub(crate) use request::Request;

/// Rows of a name, a [`pattern`] and a value, sorted by name.
pub(crate) struct Table<T: 'static>(&'static [(&'static str, &'static str, T)]);

impl<T: Copy> Table<T> {
    pub fn rows(&self, program: &str) -> impl Iterator<Item = (&'static str, T)> {
        let first = self.0.partition_point(|row| row.0 < program);
        self.0
            .iter()
            .skip(first)
            .take_while(move |row| row.0 == program)
            .map(|row| (row.1, row.2))
    }

    pub fn has(&self, program: &str) -> bool {
        self.rows(program).next().is_some()
    }
}

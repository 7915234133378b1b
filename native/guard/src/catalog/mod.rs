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

/// Rows of a name, a [`pattern`] and a value, sorted by name. A row holds offsets into one text, since
/// each pointer would have to be relocated at every start.
pub(crate) struct Table<T: 'static>(&'static str, &'static [([usize; 3], T)]);

impl<T: Copy> Table<T> {
    fn row(
        &self,
        &([start, middle, end], value): &([usize; 3], T),
    ) -> (&'static str, &'static str, T) {
        let text = |range| self.0.get(range).unwrap_or_default();
        (text(start..middle), text(middle..end), value)
    }

    pub fn rows(&self, name: &str) -> impl Iterator<Item = (&'static str, T)> {
        let first = self.1.partition_point(|row| self.row(row).0 < name);
        (self.1.iter().skip(first).map(|row| self.row(row)))
            .take_while(move |row| row.0 == name)
            .map(|row| (row.1, row.2))
    }

    pub fn has(&self, program: &str) -> bool {
        self.rows(program).next().is_some()
    }
}

//! Arithmetic. It evaluates what a variable holds, so any text but a number may assign or run something.

use super::{Shell, names::is_filled_by_shell};
use crate::{
    read::reader::World,
    text::{SOME, Word, is_secret_name},
};

fn names(expression: &str) -> impl Iterator<Item = &str> {
    expression
        .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|name| name.starts_with(|first: char| !first.is_ascii_digit()))
}

fn assigns(expression: &str) -> bool {
    let mut rest = expression.replace("<<", "+").replace(">>", "+");
    for comparison in ["==", "!=", "<=", ">="] {
        rest = rest.replace(comparison, " ");
    }
    rest.contains('=') || expression.contains("++") || expression.contains("--")
}

impl Shell<'_, '_> {
    pub(super) fn arithmetic(&mut self, expression: &Word, world: &World) {
        self.reader.check_subscript(expression);
        let is_digit = |digit: char| digit.is_ascii_digit() || digit == SOME || digit == '-';
        let is_number = |value: &Word| value.is_sure() && value.text.trim().chars().all(is_digit);
        let variables = names(&expression.text).filter_map(|name| world.variables.get(name));
        // An error message shows the text that is no number.
        let is_secret = |name: &str| is_secret_name(name) && !world.variables.contains_key(name);
        let is_plain = expression.is_sure()
            && (!expression.origin.listed || !expression.text.contains(SOME))
            && !names(&expression.text).any(is_secret)
            && !expression.text.contains(['[', '$', '`'])
            && !names(&expression.text)
                .any(|name| is_filled_by_shell(name) || name.ends_with("PWD"))
            && variables.flat_map(|known| &known.values).all(is_number);
        if !is_plain {
            self.unmodelled("arithmetic on text that may be no number");
        }
        if assigns(&expression.text) {
            for name in names(&expression.text) {
                self.side_effects.push((name.to_owned(), Word::new(SOME)));
            }
        }
    }
}

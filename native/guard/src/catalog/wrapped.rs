//! Where the command starts that a wrapper runs.

use crate::catalog::{
    Arguments, Operand, Wrap, knows,
    pattern::{self, Reading},
    program_name,
};

impl Arguments<'_> {
    /// The index of the word at which the wrapped command starts, and how it is run.
    pub fn wrapped(&self) -> Option<(usize, Wrap)> {
        let mut forms = self.entry.wraps.iter();
        forms.find_map(|(form, wrap)| Some((inner_start(form, self)?, *wrap)))
    }
}

fn inner_start(row: &str, args: &Arguments<'_>) -> Option<usize> {
    // Options of the wrapped command are not the wrapper's, so conditions see only what comes before it.
    let verbs = Vec::from_iter(
        row.split(' ')
            .filter(|token| !token.starts_with(['-', '!'])),
    );
    let passed = pattern::find(&verbs.join(" "), args, Reading::Wary)?;
    let rest = args.operands.get(passed..)?;
    let is_known = |operand: &&Operand<'_>| knows(&program_name(&operand.word.text));
    // An option that the table does not list may have taken one of these words as its value.
    let so_far = args.operands.iter().take(passed + 1);
    let doubts = so_far.filter(|operand| operand.doubtful).count();
    let first = rest.iter().take(doubts + 1).find(is_known).or(rest.first());
    let start = first.map_or(args.words.len(), |operand| operand.index);
    pattern::matches(row, &Arguments::new(args.before(start)), Reading::Wary).then_some(start)
}

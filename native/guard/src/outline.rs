//! A trace as those outside the guard may see it.

use countersign_protocol::Category;

use crate::{
    effect::{Access, Effect, Step, Trace},
    text::Word,
};

/// What a shell command would run.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// Each program once for each way that it may be started, before those that it starts.
    pub commands: Vec<Command>,
    /// The files that the shell itself opens for input, and the `NAME=value` words that programs get.
    pub inputs: Vec<String>,
    /// The command may run more than these, or with other words.
    pub is_opaque: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command {
    /// `None` for a word that is known only in part, is guessed, or may be absent.
    pub words: Vec<Option<String>>,
    /// The words with each guess taken for true, and without those that are not known.
    pub likely_words: Vec<String>,
    /// Those of them that a glob or a listing of files has given.
    pub listed: Vec<String>,
    /// Another program starts it.
    pub is_nested: bool,
}

impl Outline {
    pub(crate) fn of(trace: &Trace) -> Self {
        let mut outline = Self::default();
        outline.add(&trace.steps, false);
        outline
    }

    fn add(&mut self, steps: &[Step], is_nested: bool) {
        for step in steps {
            match &step.effect {
                Effect::Run(invocation) => {
                    let exact = |word: &Word| word.is_exact().then(|| word.text.clone());
                    let words = invocation.words.iter();
                    self.commands.push(Command {
                        words: words.clone().map(exact).collect(),
                        listed: (words.clone().filter(|word| word.origin.listed))
                            .map(|word| word.text.clone())
                            .collect(),
                        likely_words: words
                            .filter(|word| word.is_known())
                            .map(|word| word.text.clone())
                            .collect(),
                        is_nested,
                    });
                    self.inputs.extend(invocation.settings.iter().cloned());
                    self.add(&invocation.steps, true);
                }
                Effect::Within(_, steps) => self.add(steps, is_nested),
                Effect::File {
                    text,
                    access: Access::Read,
                    ..
                } if !is_nested => self.inputs.push(text.clone()),
                Effect::Export(setting) => self.inputs.push(setting.clone()),
                Effect::Opaque(_) => self.is_opaque = true,
                Effect::Hit { rule, .. } => self.is_opaque |= rule.category == Category::Unreadable,
                _ => {}
            }
        }
    }
}

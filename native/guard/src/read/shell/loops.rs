//! Loops. Where the rounds cannot be told, what a round changes is a guess, within the loop and after it.

use std::rc::Rc;

use super::{Flow, Shell};
use crate::{
    read::reader::{Stream, World, union},
    syntax::{Assignment, Node, Piece, Pieces, Simple},
    text::{SOME, Word},
};

/// A guess can spread from one variable to the next with each pass.
const MAX_PASSES: usize = 4;

/// The `read` in `while read …` or `while read … || [ … ]`.
fn line_reader(condition: &Node) -> Option<&Simple> {
    match condition {
        Node::Simple(simple) if simple.redirects.is_empty() => {
            matches!(simple.words.first()?.as_slice(), [Piece::Bare(name)] if name == "read")
                .then_some(simple)
        }
        Node::Logic { left, .. } => line_reader(left),
        _ => None,
    }
}

impl Shell<'_, '_> {
    pub(super) fn for_each(
        &mut self,
        name: &str,
        words: Option<&[Pieces]>,
        body: &Node,
        mut world: Rc<World>,
        input: &Stream,
    ) -> Flow {
        let mut values = match words {
            Some(words) => self.expand_all(words, &world, input),
            None => self.reader.lookup("@", &world),
        };
        self.apply_side_effects(&mut world);
        let is_exact =
            |value: &Word| value.is_sure() && !value.origin.listed && !value.text.contains(SOME);
        let is_exact = !values.is_empty() && values.iter().all(is_exact);
        // With no value, the body is still read once.
        if values.is_empty() {
            values.push(Word::new(SOME));
        }
        // An empty listing gives no round, but between quotes it gives one with an empty word.
        let may_be_empty = words.is_none_or(|words| words.iter().flatten().any(Piece::is_quoted));
        let rounds = |shell: &mut Self, world: Rc<World>| {
            shell.each(&values, world, body, input, |shell, value, world| {
                let mut value = value.clone();
                value.origin.optional &= may_be_empty;
                shell.assign(name, vec![value], world);
            })
        };
        if is_exact {
            return rounds(self, world);
        }
        self.own(&mut world).doubt(name);
        self.until_fixed_point(world, rounds)
    }

    pub(super) fn repeat(
        &mut self,
        condition: &Node,
        body: &Node,
        world: Rc<World>,
        input: &Stream,
    ) -> Flow {
        let Some(read) = line_reader(condition) else {
            return self.until_fixed_point(world, |shell, world| {
                shell.two_rounds(condition, body, world, input)
            });
        };
        let text = input.read(&self.reader.disk);
        let mut lines = text.lines();
        if lines.is_empty() {
            lines.push(Word::new(SOME).guessed());
        }
        let rest = Stream::unknown(text.origin);
        let flow = self.until_fixed_point(world, |shell, world| {
            let tested = shell.tested(condition, vec![world], &rest).worlds();
            shell.in_each(tested, |shell, world| {
                shell.each(&lines, world, body, &rest, |shell, line, world| {
                    shell.read_line(read, line, input.is_names(), world)
                })
            })
        });
        // The `read` that ends the loop sets its variables once more.
        let mut ends = flow.worlds();
        for end in &mut ends {
            let last = self.simple(read, Rc::clone(end), &rest);
            for after in last.passed.iter().chain(&last.failed) {
                self.own(end).doubt_differences(after);
            }
        }
        Flow::either(ends, flow.output)
    }

    fn read_line(&mut self, read: &Simple, line: &Word, is_name: bool, world: &mut Rc<World>) {
        let flow = self.simple(read, Rc::clone(world), &line.clone().into());
        if let Some(after) = flow.passed.into_iter().next() {
            *world = after;
        }
        // Only a plain name comes through `read NAME` or `read -r NAME` as it is.
        let words = read.words.iter().map(|word| match word.as_slice() {
            [Piece::Bare(text)] => Some(text.as_str()),
            _ => None,
        });
        let words: Option<Vec<&str>> = words.collect();
        let clears_ifs = |it: &Assignment| it.name == "IFS" && it.values.iter().all(Vec::is_empty);
        let is_plain = is_name
            && !line.text.contains('\\')
            && line.text.trim() == line.text
            && read.assignments.iter().all(clears_ifs);
        if let Some([_, name] | [_, "-r", name]) = words.as_deref()
            && is_plain
            && !name.starts_with('-')
        {
            let mut line = line.clone();
            line.origin.optional = false;
            self.own(world).set(name, vec![line]);
        }
    }

    /// A second round sees what the first has changed.
    fn two_rounds(
        &mut self,
        condition: &Node,
        body: &Node,
        world: Rc<World>,
        input: &Stream,
    ) -> Flow {
        let outer = std::mem::take(&mut self.left_early);
        let (mut worlds, mut output) = (vec![world], Stream::default());
        for _ in 0..2 {
            let tested = self.tested(condition, worlds.clone(), input);
            output.append(tested.output);
            let after = self
                .branch(body, tested.passed, &worlds, input)
                .into_worlds(&mut output);
            let all = union(
                union(worlds.clone(), after),
                union(tested.failed, self.left_early.clone()),
            );
            if std::mem::replace(&mut worlds, all) == worlds {
                break;
            }
        }
        self.left_early = union(outer, std::mem::take(&mut self.left_early));
        if !output.is_empty() {
            output = Stream::unknown(output.origin);
        }
        Flow::either(worlds, output)
    }

    /// Follows the body once for each value. A `break` may leave an outer loop too, and a `return` does.
    fn each(
        &mut self,
        values: &[Word],
        world: Rc<World>,
        body: &Node,
        input: &Stream,
        bind: impl Fn(&mut Self, &Word, &mut Rc<World>),
    ) -> Flow {
        let outer = std::mem::take(&mut self.left_early);
        let (start, mut output) = (vec![world], Stream::default());
        let (mut worlds, mut left) = (start.clone(), Vec::new());
        for value in values {
            for world in &mut worlds {
                bind(self, value, world);
            }
            let after = self
                .node(body, union(Vec::new(), worlds), input)
                .into_worlds(&mut output);
            let early = std::mem::take(&mut self.left_early);
            left = union(left, early.clone());
            worlds = union(after, early);
            if worlds.is_empty() {
                worlds.clone_from(&start);
            }
        }
        self.left_early = union(outer, left.clone());
        Flow::either(union(worlds, left), output)
    }

    /// Follows `rounds` until they change no variable that is sure as they start. Any number of them,
    /// in any order, then does no more than has been read.
    fn until_fixed_point(
        &mut self,
        mut start: Rc<World>,
        rounds: impl Fn(&mut Self, Rc<World>) -> Flow,
    ) -> Flow {
        let outer = std::mem::take(&mut self.left_early);
        let (mut ends, mut output, mut is_fixed) = (Vec::new(), Stream::default(), false);
        for _ in 0..MAX_PASSES {
            output = Stream::default();
            ends = rounds(self, Rc::clone(&start)).into_worlds(&mut output);
            is_fixed = true;
            for end in &ends {
                is_fixed &= Rc::ptr_eq(end, &start) || !self.own(&mut start).doubt_differences(end);
            }
            if is_fixed {
                break;
            }
        }
        let keeps_place = |end: &Rc<World>| {
            end.site == start.site
                && end.functions == start.functions
                && end.exits_on_error == start.exits_on_error
        };
        if !is_fixed || !ends.iter().all(keeps_place) {
            self.unmodelled("a loop whose rounds depend on each other");
        }
        let mut left = std::mem::take(&mut self.left_early);
        for end in ends.iter_mut().chain(&mut left) {
            self.own(end).doubt_differences(&start);
        }
        self.left_early = union(outer, left);
        // A variable that only the loop sets is a guess already, so for it the state without a round adds nothing.
        let is_covered = ends.iter().any(|end| end.keeps_all_of(&start));
        let without_rounds = Vec::from_iter((!is_covered).then_some(start));
        Flow::either(union(without_rounds, ends), output)
    }
}

//! Lowers a shell command to its effects, by following it without running it.
//!
//! Every branch is followed, also one that could never run: a condition is not ours to evaluate.

mod arithmetic;
mod braces;
mod builtins;
mod expand;
mod loops;
mod names;
mod parameter;
mod simple;

use std::{
    mem::{replace, take},
    rc::Rc,
    sync::Arc,
};

use countersign_protocol::Span;

use crate::{
    catalog::rules,
    disk::Site,
    read::reader::{Reader, Stream, World, Worlds, union},
    syntax::{Fault, Node, Pieces},
    text::{SOME, Word},
};

/// Reads a whole command. If it `marks_spans`, it is the call's `command`.
pub(super) fn command(reader: &mut Reader<'_>, text: &str, site: Site, marks_spans: bool) {
    reader.allow_for(text);
    let mut shell = Shell::new(reader, marks_spans);
    // `claude` runs it before an `&&`, where `set -e` ends nothing.
    shell.tested = 1;
    shell.follow(text, vec![Rc::new(World::new(site))], &Stream::default());
    shell.follow_uncalled();
}

/// Reads text that a command hands to a shell.
pub(super) fn script(reader: &mut Reader<'_>, code: &Word, world: World, input: &Stream) -> Stream {
    let mut shell = Shell::new(reader, false);
    let flow = shell.evaluate(code, vec![Rc::new(world)], input);
    shell.follow_uncalled();
    flow.output
}

/// One process of the shell.
struct Shell<'a, 'b> {
    reader: &'a mut Reader<'b>,
    /// Spans in the text being followed are spans in the call's `command`.
    marks_spans: bool,

    /// The states in which a `break`, `continue` or `return` has left a body.
    left_early: Worlds,
    /// The states in which an `exit` has left the script.
    exited: Worlds,
    /// The code of each `trap`, with the state and the place in which it was set.
    traps: Vec<(Word, Rc<World>, Option<Span>)>,
    /// What `${a:=b}` and `$((a = 1))` have assigned, until the command that holds them takes it.
    side_effects: Vec<(String, Word)>,
    /// Above zero, a failure is tested, so `set -e` does not end the script at it.
    tested: usize,
    /// How many globs have matched nothing. zsh does not run a command that has one.
    unmatched: usize,
    /// The functions that are running.
    calls: Vec<String>,
    /// The shell itself may call a function, so one that the text never calls is judged at the end.
    uncalled: Vec<(Arc<Node>, Rc<World>, bool)>,
}

/// The states after a command, by whether it has succeeded, and its output.
#[derive(Default)]
struct Flow {
    passed: Worlds,
    failed: Worlds,
    output: Stream,
}

impl Flow {
    fn either(worlds: Worlds, output: Stream) -> Self {
        Self {
            passed: worlds.clone(),
            failed: worlds,
            output,
        }
    }

    fn passed(passed: Worlds) -> Self {
        Self {
            passed,
            ..Self::ended()
        }
    }

    fn ended() -> Self {
        Self::default()
    }

    fn worlds(&self) -> Worlds {
        union(self.passed.clone(), self.failed.clone())
    }

    fn or(self, other: Self) -> Self {
        Self {
            passed: union(self.passed, other.passed),
            failed: union(self.failed, other.failed),
            output: self.output.or(other.output),
        }
    }

    /// All states, with the output added to `output`.
    fn into_worlds(self, output: &mut Stream) -> Worlds {
        output.append(self.output);
        union(self.passed, self.failed)
    }
}

impl<'a, 'b> Shell<'a, 'b> {
    fn new(reader: &'a mut Reader<'b>, marks_spans: bool) -> Self {
        Self {
            reader,
            marks_spans,
            left_early: Vec::new(),
            exited: Vec::new(),
            traps: Vec::new(),
            side_effects: Vec::new(),
            tested: 0,
            unmatched: 0,
            calls: Vec::new(),
            uncalled: Vec::new(),
        }
    }

    fn follow_uncalled(&mut self) {
        while let Some((body, mut world, marks_spans)) = self.uncalled.pop() {
            Rc::make_mut(&mut world).set("@", vec![Word::new(SOME); 9]);
            self.marks_spans = marks_spans;
            self.node(&body, vec![world], &Stream::default());
        }
    }

    fn evaluate(&mut self, code: &Word, worlds: Worlds, input: &Stream) -> Flow {
        if !self.reader.check_code(code) {
            return Flow::either(worlds, Stream::unknown(code.origin.clone()));
        }
        let marked = replace(&mut self.marks_spans, false);
        let flow = self.deeper(|shell| shell.follow(&code.text, worlds, input));
        self.marks_spans = marked;
        flow.unwrap_or_else(Flow::ended)
    }

    fn follow(&mut self, text: &str, worlds: Worlds, input: &Stream) -> Flow {
        if !self.reader.spend(text.len() / 16) {
            return Flow::ended();
        }
        let (node, fault) = crate::syntax::parse(text, self.reader.depth());
        match fault {
            Some(Fault::Syntax(message)) => self.reader.hit(&rules::UNREADABLE_SYNTAX, &message),
            Some(Fault::Limit(limit)) => self.reader.hit(&rules::UNREADABLE_LIMIT, limit),
            None => {}
        }
        let outer = (take(&mut self.traps), take(&mut self.exited));
        let flow = self.node(&node, worlds, input);
        // A trap runs as the script ends, with the variables that it has by then.
        for (code, then, span) in take(&mut self.traps) {
            let mut ends = union(self.exited.clone(), flow.worlds());
            ends.extend(ends.is_empty().then_some(then));
            self.reader.span = span;
            self.evaluate(&code, ends, &Stream::default());
        }
        (self.traps, self.exited) = outer;
        flow
    }

    /// Does `work` one level deeper, unless that is past a limit.
    fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if !self.reader.descend() {
            return None;
        }
        let result = stacker::maybe_grow(256 << 10, 4 << 20, || work(self));
        self.reader.ascend();
        Some(result)
    }

    fn mark(&mut self, span: Span) {
        if self.marks_spans {
            self.reader.span = Some(span);
        }
    }

    /// A state to change, at the price of a copy if another branch holds it too.
    fn own<'w>(&mut self, world: &'w mut Rc<World>) -> &'w mut World {
        if Rc::strong_count(world) > 1 {
            self.reader.spend(world.size() / 16);
        }
        Rc::make_mut(world)
    }

    fn node(&mut self, node: &Node, worlds: Worlds, input: &Stream) -> Flow {
        if !self.reader.spend(1) {
            return Flow::ended();
        }
        let unmatched = self.unmatched;
        let mut flow = stacker::maybe_grow(256 << 10, 4 << 20, || self.step(node, worlds, input));
        flow.output.origin.guessed |= self.unmatched > unmatched && !flow.output.may_be_empty();
        // Which commands of a compound one print, and how often, is not followed.
        flow.output.origin.guessed |= !matches!(node, Node::Simple(_) | Node::Pipeline(_));
        flow
    }

    /// Follows a command whose failure does not end the script.
    fn tested(&mut self, node: &Node, worlds: Worlds, input: &Stream) -> Flow {
        self.tested += 1;
        let flow = self.node(node, worlds, input);
        self.tested -= 1;
        flow
    }

    /// Does `work` for a part that may not run, or not to its end.
    fn perhaps<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = replace(&mut self.reader.is_conditional, true);
        let result = work(self);
        self.reader.is_conditional = outer;
        result
    }

    fn unmodelled(&mut self, construct: &'static str) {
        self.reader.unmodelled(construct);
    }

    /// Follows a branch. If no state leads to it, it is judged all the same, and leads nowhere.
    fn branch(
        &mut self,
        node: &Node,
        worlds: Worlds,
        otherwise: &[Rc<World>],
        input: &Stream,
    ) -> Flow {
        if worlds.is_empty() {
            self.perhaps(|shell| shell.node(node, otherwise.to_vec(), input));
            return Flow::ended();
        }
        self.perhaps(|shell| shell.node(node, worlds, input))
    }

    fn step(&mut self, node: &Node, mut worlds: Worlds, input: &Stream) -> Flow {
        match node {
            Node::Simple(simple) => {
                self.in_each(worlds, |shell, world| shell.simple(simple, world, input))
            }
            Node::List(nodes) => self.list(nodes, worlds, input),
            Node::Logic { left, and, right } => {
                let mut flow = self.tested(left, worlds.clone(), input);
                if !*and {
                    let after = self.branch(right, take(&mut flow.failed), &worlds, input);
                    return flow.or(after);
                }
                let after = self.branch(right, flow.passed, &worlds, input);
                flow.output.append(after.output);
                (flow.passed, flow.failed) = (after.passed, union(flow.failed, after.failed));
                flow
            }
            Node::Pipeline(stages) => {
                self.in_each(worlds, |shell, world| shell.pipeline(stages, world, input))
            }
            Node::Not(inner) => {
                let mut flow = self.tested(inner, worlds, input);
                std::mem::swap(&mut flow.passed, &mut flow.failed);
                flow
            }
            Node::Subshell(inner) => {
                let flow = self.perhaps(|shell| shell.node(inner, worlds.clone(), input));
                Flow::either(worlds, flow.output)
            }
            Node::If(branches, otherwise) => {
                let (mut flow, mut open) = (Flow::ended(), worlds.clone());
                for (condition, body) in branches {
                    self.tested += 1;
                    let tested = self.branch(condition, open, &worlds, input);
                    self.tested -= 1;
                    flow = flow.or(self.branch(body, tested.passed, &worlds, input));
                    flow.output.append(tested.output);
                    open = tested.failed;
                }
                flow.or(self.branch(otherwise, open, &worlds, input))
            }
            Node::Case {
                arms,
                falls_through,
            } => {
                let mut flow = Flow::either(worlds.clone(), Stream::default());
                for arm in arms {
                    if *falls_through {
                        worlds = flow.worlds();
                    }
                    flow = flow.or(self.perhaps(|shell| shell.node(arm, worlds.clone(), input)));
                }
                flow
            }
            Node::Rough(construct) => {
                self.unmodelled(construct);
                Flow::passed(worlds)
            }
            Node::For { name, words, body } => self.in_each(worlds, |shell, world| {
                shell.perhaps(|shell| shell.for_each(name, words.as_deref(), body, world, input))
            }),
            Node::While { condition, body } => self.in_each(worlds, |shell, world| {
                shell.perhaps(|shell| shell.repeat(condition, body, world, input))
            }),
            Node::Test(words, span) => self.in_each(worlds, |shell, world| {
                shell.mark(*span);
                shell.test(words, world, input)
            }),
            Node::Function(name, body) => {
                if !names::is_ordinary_function(name) {
                    self.unmodelled("a function that the shell may call by itself");
                }
                if let Some(world) = worlds.first() {
                    (self.uncalled).push((body.clone(), world.clone(), self.marks_spans));
                }
                for world in &mut worlds {
                    self.own(world).functions.insert(name.clone(), body.clone());
                }
                Flow::passed(worlds)
            }
            Node::Redirected(inner, redirects) => self.in_each(worlds, |shell, world| {
                shell.redirected(redirects, world, input, |shell, world, input| {
                    shell.node(inner, vec![world], input)
                })
            }),
        }
    }

    fn in_each(
        &mut self,
        worlds: Worlds,
        mut work: impl FnMut(&mut Self, Rc<World>) -> Flow,
    ) -> Flow {
        let flows = worlds.into_iter().map(|world| work(self, world));
        flows.reduce(Flow::or).unwrap_or_default()
    }

    fn pipeline(&mut self, stages: &[Node], mut world: Rc<World>, input: &Stream) -> Flow {
        let mut flow = Flow::either(Vec::new(), input.clone());
        for stage in stages {
            flow = self.perhaps(|shell| shell.node(stage, vec![Rc::clone(&world)], &flow.output));
        }
        // zsh runs the last stage in the shell itself.
        let mut in_zsh: Worlds = Vec::new();
        for after in flow.passed.iter().chain(&flow.failed) {
            if after.site != world.site || after.functions != world.functions {
                in_zsh.push(Rc::clone(after));
            } else if !Rc::ptr_eq(after, &world) {
                self.own(&mut world).doubt_differences(after);
            }
        }
        Flow::either([vec![world], in_zsh].concat(), flow.output)
    }

    fn list(&mut self, nodes: &[Node], mut worlds: Worlds, input: &Stream) -> Flow {
        let (start, mut output) = (worlds.clone(), Stream::default());
        let Some((last, others)) = nodes.split_last() else {
            return Flow::passed(worlds);
        };
        let mut unreached = false;
        for node in others {
            // What follows an `exit` is judged all the same, each command in the state that the one before leaves.
            if worlds.is_empty() {
                (unreached, worlds) = (true, start.clone());
            }
            let mut flow = self.node(node, worlds, input);
            if self.tested == 0 && matches!(node, Node::Simple(_)) {
                flow.failed.retain(|world| !world.exits_on_error);
            }
            worlds = flow.into_worlds(&mut output);
        }
        let mut flow = if worlds.is_empty() {
            self.branch(last, worlds, &start, input)
        } else {
            self.node(last, worlds, input)
        };
        output.append(take(&mut flow.output));
        let flow = if unreached { Flow::ended() } else { flow };
        Flow { output, ..flow }
    }

    fn test(&mut self, words: &[Pieces], mut world: Rc<World>, input: &Stream) -> Flow {
        for pieces in words {
            let word = self.expand_whole(pieces, &world, input);
            self.reader.check_subscript(&word);
        }
        for (name, value) in take(&mut self.side_effects) {
            self.assign(&name, vec![value], &mut world);
        }
        Flow::either(vec![world], Stream::default())
    }

    fn call(
        &mut self,
        name: &str,
        body: &Arc<Node>,
        arguments: &[Word],
        mut world: Rc<World>,
        input: &Stream,
    ) -> Flow {
        self.uncalled
            .retain(|(other, ..)| !Arc::ptr_eq(other, body));
        if self.calls.iter().any(|running| running == name) {
            let fault = format!("the function {name} calls itself");
            self.reader.hit(&rules::UNREADABLE_PROGRAM, &fault);
            return Flow::either(vec![world], Stream::unknown(input.origin.clone()));
        }
        let before = Rc::clone(&world);
        self.own(&mut world).set("@", arguments.to_vec());
        self.own(&mut world).locals.push(Vec::new());
        self.calls.push(name.to_owned());
        let outer = take(&mut self.left_early);
        let flow = self.deeper(|shell| shell.perhaps(|shell| shell.node(body, vec![world], input)));
        let flow = flow.unwrap_or_default();
        self.calls.pop();
        let mut worlds = union(flow.worlds(), replace(&mut self.left_early, outer));
        for world in &mut worlds {
            let world = self.own(world);
            for name in world.locals.pop().unwrap_or_default() {
                world.restore(&name, &before);
            }
            world.restore("@", &before);
        }
        Flow::either(worlds, flow.output)
    }
}

//! Lowers a shell command to its effects, by following it without running it.
//!
//! Every branch is followed, also one that could never run: a condition is not ours to evaluate.

mod braces;
mod builtins;
mod expand;
mod parameter;
mod simple;

use std::{rc::Rc, sync::Arc};

use countersign_protocol::Span;

use crate::{
    catalog::rules,
    disk::Site,
    read::reader::{Reader, Stream, World, Worlds, union},
    syntax::{Fault, Node, Pieces},
    text::{NUL, SOME, Word},
};

/// Reads a whole command. If it `marks_spans`, it is the call's `command`.
pub(super) fn command(reader: &mut Reader<'_>, text: &str, site: Site, marks_spans: bool) {
    reader.allow_for(text);
    let mut shell = Shell::new(reader, marks_spans);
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
    /// The functions that are running.
    calls: Vec<String>,
    /// The shell itself may call a function, so one that the text never calls is judged at the end.
    uncalled: Vec<(Arc<Node>, Rc<World>, bool)>,
}

/// The states after a command, by whether it has succeeded, and its output.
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

    fn passed(worlds: Worlds) -> Self {
        Self {
            passed: worlds,
            failed: Vec::new(),
            output: Stream::default(),
        }
    }

    fn ended() -> Self {
        Self::passed(Vec::new())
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
        let marked = std::mem::replace(&mut self.marks_spans, false);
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
        let outer = (
            std::mem::take(&mut self.traps),
            std::mem::take(&mut self.exited),
        );
        let flow = self.node(&node, worlds, input);
        // A trap runs as the script ends, with the variables that it has by then.
        for (code, then, span) in std::mem::take(&mut self.traps) {
            let ends = union(
                union(self.exited.clone(), flow.passed.clone()),
                flow.failed.clone(),
            );
            self.reader.span = span;
            self.evaluate(
                &code,
                if ends.is_empty() { vec![then] } else { ends },
                &Stream::default(),
            );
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
        stacker::maybe_grow(256 << 10, 4 << 20, || self.step(node, worlds, input))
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
            self.node(node, otherwise.to_vec(), input);
            return Flow::ended();
        }
        self.node(node, worlds, input)
    }

    fn step(&mut self, node: &Node, mut worlds: Worlds, input: &Stream) -> Flow {
        match node {
            Node::Simple(simple) => {
                self.in_each(worlds, |shell, world| shell.simple(simple, world, input))
            }
            Node::List(nodes) => self.list(nodes, worlds, input),
            Node::Logic { left, and, right } => {
                let Flow {
                    passed,
                    failed,
                    mut output,
                } = self.node(left, worlds.clone(), input);
                if *and {
                    let after = self.branch(right, passed, &worlds, input);
                    output.append(after.output);
                    Flow {
                        passed: after.passed,
                        failed: union(failed, after.failed),
                        output,
                    }
                } else {
                    Flow {
                        passed,
                        failed: Vec::new(),
                        output,
                    }
                    .or(self.branch(right, failed, &worlds, input))
                }
            }
            Node::Pipeline(stages) => self.in_each(worlds, |shell, world| {
                let pipe = |input: Stream, stage| {
                    shell.node(stage, vec![Rc::clone(&world)], &input).output
                };
                let output = stages.iter().fold(input.clone(), pipe);
                Flow::either(vec![world], output)
            }),
            Node::Not(inner) => {
                let Flow {
                    passed,
                    failed,
                    output,
                } = self.node(inner, worlds, input);
                Flow {
                    passed: failed,
                    failed: passed,
                    output,
                }
            }
            Node::Subshell(inner) => {
                let output = self.node(inner, worlds.clone(), input).output;
                Flow::either(worlds, output)
            }
            Node::If(branches, otherwise) => {
                let (mut flow, mut open) = (Flow::ended(), worlds.clone());
                for (condition, body) in branches {
                    let tested = self.branch(condition, open, &worlds, input);
                    flow = flow.or(self.branch(body, tested.passed, &worlds, input));
                    flow.output.append(tested.output);
                    open = tested.failed;
                }
                flow.or(self.branch(otherwise, open, &worlds, input))
            }
            Node::Case(arms) => {
                let untouched = Flow::either(worlds.clone(), Stream::default());
                arms.iter().fold(untouched, |flow, arm| {
                    flow.or(self.node(arm, worlds.clone(), input))
                })
            }
            Node::For { name, words, body } => self.in_each(worlds, |shell, world| {
                let values = match words {
                    Some(words) => shell.expand_all(words, &world, input),
                    None => shell.reader.lookup("@", &world),
                };
                shell.each(values, world, body, input, |shell, value, world| {
                    shell.assign(name, vec![value], world)
                })
            }),
            Node::While { condition, body } => self.repeat(condition, body, worlds, input),
            Node::Test(words, span) => self.in_each(worlds, |shell, world| {
                shell.mark(*span);
                shell.test(words, world, input)
            }),
            Node::Function(name, body) => {
                self.uncalled.extend(
                    worlds
                        .first()
                        .map(|world| (Arc::clone(body), Rc::clone(world), self.marks_spans)),
                );
                for world in &mut worlds {
                    self.own(world)
                        .functions
                        .insert(name.clone(), Arc::clone(body));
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
        worlds
            .into_iter()
            .map(|world| work(self, world))
            .reduce(Flow::or)
            .unwrap_or_else(Flow::ended)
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
            if matches!(node, Node::Simple(_)) {
                flow.failed.retain(|world| !world.exits_on_error);
            }
            worlds = flow.into_worlds(&mut output);
        }
        let flow = self.branch(last, worlds, &start, input);
        output.append(flow.output);
        if unreached {
            Flow {
                output,
                ..Flow::ended()
            }
        } else {
            Flow { output, ..flow }
        }
    }

    /// Follows a loop's body once for each value. With no value, it is still judged once.
    fn each(
        &mut self,
        mut values: Vec<Word>,
        world: Rc<World>,
        body: &Node,
        input: &Stream,
        bind: impl Fn(&mut Self, Word, &mut Rc<World>),
    ) -> Flow {
        values.extend(values.is_empty().then(|| Word::new(SOME)));
        let outer = std::mem::take(&mut self.left_early);
        let (start, mut output) = (vec![world], Stream::default());
        let (mut worlds, mut left) = (start.clone(), Vec::new());
        for value in values {
            worlds = if worlds.is_empty() {
                start.clone()
            } else {
                worlds
            };
            worlds
                .iter_mut()
                .for_each(|world| bind(self, value.clone(), world));
            worlds = self
                .node(body, union(Vec::new(), worlds), input)
                .into_worlds(&mut output);
            left = union(left, std::mem::take(&mut self.left_early));
        }
        self.left_early = outer;
        Flow::either(
            union(if worlds.is_empty() { start } else { worlds }, left),
            output,
        )
    }

    fn repeat(
        &mut self,
        condition: &Node,
        body: &Node,
        mut worlds: Worlds,
        input: &Stream,
    ) -> Flow {
        if let Some(read) = builtins::reader(condition) {
            let text = input.read(&self.reader.disk);
            let lines: Vec<Word> = text
                .text
                .split_terminator(['\n', NUL])
                .map(|line| text.with(line))
                .collect();
            let rest = Stream::unknown(text.origin);
            self.node(condition, worlds.clone(), &rest);
            return self.in_each(worlds, |shell, world| {
                shell.each(lines.clone(), world, body, &rest, |shell, line, world| {
                    let after = shell
                        .simple(read, Rc::clone(world), &line.into())
                        .passed
                        .pop();
                    *world = after.unwrap_or_else(|| Rc::clone(world));
                })
            });
        }
        // A second round sees what the first has changed.
        let mut output = Stream::default();
        for _ in 0..2 {
            let tested = self.node(condition, worlds.clone(), input);
            let after = self
                .branch(body, tested.passed, &worlds, input)
                .into_worlds(&mut output);
            let all = union(
                union(worlds.clone(), after),
                union(tested.failed, std::mem::take(&mut self.left_early)),
            );
            if std::mem::replace(&mut worlds, all) == worlds {
                break;
            }
        }
        Flow::either(
            worlds,
            if output.is_empty() {
                output
            } else {
                Stream::unknown(output.origin)
            },
        )
    }

    fn test(&mut self, words: &[Pieces], mut world: Rc<World>, input: &Stream) -> Flow {
        for pieces in words {
            let word = self.expand_whole(pieces, &world, input);
            self.reader.check_subscript(&word);
        }
        self.apply_side_effects(&mut world);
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
            self.reader.hit(
                &rules::UNREADABLE_PROGRAM,
                &format!("the function {name} calls itself"),
            );
            return Flow::either(vec![world], Stream::unknown(input.origin.clone()));
        }
        let before = Rc::clone(&world);
        self.own(&mut world).set("@", arguments.to_vec());
        self.own(&mut world).locals.push(Vec::new());
        self.calls.push(name.to_owned());
        let outer = std::mem::take(&mut self.left_early);
        let flow = self
            .deeper(|shell| shell.node(body, vec![world], input))
            .unwrap_or_else(Flow::ended);
        self.calls.pop();
        let mut output = Stream::default();
        let mut worlds = union(
            flow.into_worlds(&mut output),
            std::mem::replace(&mut self.left_early, outer),
        );
        for world in &mut worlds {
            builtins::restore_locals(self.own(world), &before);
        }
        Flow::either(worlds, output)
    }
}

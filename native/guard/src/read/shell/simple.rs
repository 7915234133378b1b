//! One simple command: its assignments, its redirections, and what it then runs.

use std::rc::Rc;

use super::{Flow, Shell, names::is_assignable};
use crate::{
    catalog::{rules, vocabulary::is_harmless_variable},
    effect::{Access, Effect, Reason},
    read::reader::{Stream, World, union},
    syntax::{Assignment, Direction, Piece, Redirect, Simple},
    text::{SOME, UNKNOWN, Word, address, among, is_in_name},
};

/// The shell itself heeds these, exported or not.
const SHELL_VARIABLES: &str = "PATH path CDPATH HOME BASH_ENV ENV SHELLOPTS BASHOPTS GLOBIGNORE EXECIGNORE PS4 \
    BASH_CMDS BASH_ALIASES POSIXLY_CORRECT TMPDIR";

pub(super) const KEEP_ASSIGNMENTS: &str =
    ": . source eval export set unset local exit return break continue exec command builtin cd";

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit()) && text.chars().all(is_in_name)
}

/// Whether an expansion gives the name of the program. Its folder may come from one, as in `$HOME/bin/tool`.
fn is_computed(written: &[Piece], expanded: Option<&Word>) -> bool {
    let ends_in_name =
        matches!(written.last(), Some(Piece::Bare(end) | Piece::Quoted(end)) if end.contains('/'));
    let is_sure = expanded.is_some_and(|word| word.is_sure() && !word.origin.listed);
    !is_sure || !written.iter().all(Piece::is_literal) && !ends_in_name
}

impl Shell<'_, '_> {
    pub(super) fn simple(&mut self, simple: &Simple, mut world: Rc<World>, input: &Stream) -> Flow {
        self.mark(simple.span);
        let words = self.expand_all(&simple.words, &world, input);
        self.apply_side_effects(&mut world);
        if world.is_blurred {
            self.unmodelled("more branches than are followed");
        }
        if (simple.words.first()).is_some_and(|first| is_computed(first, words.first())) {
            self.reader.opaque(Reason::CommandWord);
        }
        if words.is_empty() {
            return self.without_command(simple, world, input);
        }
        let before = (!simple.assignments.is_empty()).then(|| Rc::clone(&world));
        let run = |shell: &mut Self, world, input: &_| shell.run(simple, &words, world, input);
        let mut flow = self.redirected(&simple.redirects, world, input, run);
        if !self.side_effects.is_empty() {
            self.unmodelled("an assignment within an expansion");
            self.side_effects.clear();
        }
        if let Some(before) = before {
            for world in flow.passed.iter_mut().chain(&mut flow.failed) {
                let world = Rc::make_mut(world);
                world.settings.clone_from(&before.settings);
                for assignment in &simple.assignments {
                    world.restore(&assignment.name, &before);
                }
            }
        }
        flow
    }

    fn without_command(&mut self, simple: &Simple, mut world: Rc<World>, input: &Stream) -> Flow {
        for assignment in &simple.assignments {
            self.assignment(assignment, &mut world, input);
        }
        self.apply_side_effects(&mut world);
        // `$(<file)` gives the file's content.
        let reads = (simple.redirects.iter()).any(|it| it.direction == Direction::Read);
        // zsh runs `cat` for it.
        if simple.redirects.len() > usize::from(reads) {
            self.unmodelled("a redirection without a command");
        }
        self.redirected(&simple.redirects, world, input, |_, world, input| {
            let output = reads.then(|| input.clone());
            Flow::either(vec![world], output.unwrap_or_default())
        })
    }

    fn run(
        &mut self,
        simple: &Simple,
        words: &[Word],
        mut world: Rc<World>,
        input: &Stream,
    ) -> Flow {
        self.mark(simple.span);
        for assignment in &simple.assignments {
            let value = Word::joined(&self.assigned(assignment, &world, input));
            if assignment.name != "IFS" {
                self.check_assignable(&assignment.name, &value);
            }
            let world = self.own(&mut world);
            self.reader.set_for_command(&assignment.name, value, world);
        }
        let name = words.first().map_or("", |word| &word.text);
        let function = world.functions.get(name).cloned();
        // What these leave of such an assignment differs from shell to shell.
        if !simple.assignments.is_empty() && (among(name, KEEP_ASSIGNMENTS) || function.is_some()) {
            self.unmodelled("an assignment before a builtin or a function");
        }
        let Some(body) = function else {
            return self.builtin(words, &simple.declared, world, input);
        };
        self.reader.add(Effect::Spelling(words.to_vec()));
        let arguments = words.get(1..).unwrap_or_default();
        self.call(name, &body, arguments, world, input)
    }

    pub(super) fn apply_side_effects(&mut self, world: &mut Rc<World>) {
        for (name, value) in std::mem::take(&mut self.side_effects) {
            self.unmodelled("an assignment within an expansion");
            self.assign(&name, vec![value], world);
        }
    }

    fn assigned(
        &mut self,
        assignment: &Assignment,
        world: &Rc<World>,
        input: &Stream,
    ) -> Vec<Word> {
        if let Some(index) = &assignment.index {
            let index = self.expand_whole(index, world, input);
            self.arithmetic(&index, world);
        }
        let mut values = match assignment.values.first() {
            Some(value) if !assignment.is_array => vec![self.expand_whole(value, world, input)],
            _ => self.expand_all(&assignment.values, world, input),
        };
        let mut is_exact =
            assignment.index.is_none() && !assignment.is_array && !assignment.appends;
        if let [only] = values.as_slice()
            && only.origin.listed
        {
            values = only.text.lines().map(|name| only.with(name)).collect();
            // Text around a listing joins only its first or last name.
            is_exact &= values.len() == 1 || assignment.values.iter().all(|it| it.len() == 1);
        }
        let is_element = assignment.index.is_some() && !assignment.is_array;
        if is_element || assignment.appends && assignment.is_array {
            values = [world.values(&assignment.name), &values].concat();
        } else if assignment.appends {
            let mut both = self.reader.value_of(&assignment.name, world);
            values.iter().for_each(|value| both.push(value));
            self.reader.spend(both.text.len() / 256);
            values = vec![both];
        }
        // The position of an element is not followed, so any of them may be at any.
        for value in &mut values {
            value.origin.listed |= is_element;
            value.origin.guessed |= !is_exact;
        }
        if values.is_empty() {
            values.push(Word::default().guessed());
        }
        values
    }

    pub(super) fn assignment(
        &mut self,
        assignment: &Assignment,
        world: &mut Rc<World>,
        input: &Stream,
    ) {
        let values = self.assigned(assignment, world, input);
        self.assign(&assignment.name, values, world);
    }

    pub(super) fn assign(&mut self, name: &str, values: Vec<Word>, world: &mut Rc<World>) {
        values
            .iter()
            .for_each(|value| self.reader.check_value(name, value, world));
        self.check_assignable(name, &Word::joined(&values));
        let inherited = self.reader.disk.facts.environment().contains_key(name);
        let exported = inherited || world.variables.get(name).is_some_and(|old| old.exported);
        self.reader.spend(values.len() / 16);
        let world = self.own(world);
        world.globs_match_hidden |= name == "GLOBIGNORE";
        world.set(name, values);
        if exported || among(name, SHELL_VARIABLES) {
            self.export(name, world);
        }
    }

    fn check_assignable(&mut self, name: &str, value: &Word) {
        let is_size =
            among(name, "COLUMNS LINES") && value.is_sure() && value.text.parse::<u16>().is_ok();
        if !is_name(name) || !is_assignable(name) && !is_size {
            self.unmodelled("an assignment to a variable of the shell's own");
        }
    }

    /// A variable that programs will see can change what any of them does.
    pub(super) fn export(&mut self, name: &str, world: &mut World) {
        world.export(name);
        if !is_harmless_variable(name) {
            let value = self.reader.value_of(name, world);
            let is_sure = value.is_sure();
            let value = if is_sure { value.text } else { UNKNOWN.into() };
            self.reader.add(Effect::Export(format!("{name}={value}")));
        }
    }

    pub(super) fn redirected(
        &mut self,
        redirects: &[Redirect],
        world: Rc<World>,
        input: &Stream,
        run: impl FnOnce(&mut Self, Rc<World>, &Stream) -> Flow,
    ) -> Flow {
        let (mut replaced, mut targets) = (None, Vec::new());
        let (mut may_fail, mut reroutes) = (false, false);
        for redirect in redirects {
            self.mark(redirect.span);
            if redirect.direction == Direction::Text {
                reroutes |= redirect.descriptor.is_some();
                replaced = Some(self.expand_whole(&redirect.target, &world, input).into());
                continue;
            }
            let expanded = self.expand_all(std::slice::from_ref(&redirect.target), &world, input);
            may_fail |= !matches!(expanded.as_slice(), [only] if matches!(only.text.as_str(), "/dev/null" | "1" | "2"));
            reroutes |= !matches!(
                (redirect.direction, redirect.descriptor),
                (Direction::Read, None) | (Direction::Write, Some(2))
            );
            for target in expanded {
                if !target.is_sure() || target.text.contains(SOME) && !target.origin.listed {
                    self.reader.opaque(Reason::UnknownPath);
                }
                let number = target.text.trim_end_matches('-');
                let is_descriptor = number.chars().all(|digit| digit.is_ascii_digit());
                match redirect.direction {
                    _ if self.socket(&target, redirect.direction) => {
                        replaced = Some(Stream::downloaded())
                    }
                    Direction::Duplicate if is_descriptor => {}
                    Direction::Read => {
                        self.reader.access(&target.text, Access::Read, &world.site);
                        replaced = Some(self.reader.content(&target, &world.site, input));
                    }
                    _ => targets.push((redirect, target)),
                }
            }
        }
        let site = (!targets.is_empty()).then(|| world.site.clone());
        // A command whose redirection fails does not run.
        let skipped = Vec::from_iter(may_fail.then(|| Rc::clone(&world)));
        // zsh joins all inputs, that of a pipe too.
        let is_input = |it: &&Redirect| matches!(it.direction, Direction::Read | Direction::Text);
        if let Some(replaced) = &mut replaced {
            replaced.origin.guessed |=
                !input.is_empty() || redirects.iter().filter(is_input).count() > 1;
        }
        let input = replaced.as_ref().unwrap_or(input);
        let mut flow = if may_fail {
            self.perhaps(|shell| run(shell, world, input))
        } else {
            run(self, world, input)
        };
        flow.failed = union(flow.failed, skipped);
        for ((redirect, target), site) in targets.into_iter().zip(site.iter().cycle()) {
            self.mark(redirect.span);
            let is_output = matches!(redirect.descriptor, None | Some(1))
                && !matches!(target.text.as_str(), "/dev/stdout" | "/dev/tty");
            let written = match is_output {
                true => std::mem::take(&mut flow.output),
                false => Word::unknown().into(),
            };
            let appends = redirect.direction == Direction::Append;
            self.reader.write(&target, written, appends, site);
        }
        flow.output.origin.guessed |= reroutes || may_fail && !flow.output.may_be_empty();
        flow
    }

    /// Judges a redirection to `/dev/tcp/HOST/PORT`. Returns whether `target` is one.
    fn socket(&mut self, target: &Word, direction: Direction) -> bool {
        let below = |prefix| target.text.strip_prefix(prefix);
        let Some(host) = below("/dev/tcp/").or(below("/dev/udp/")) else {
            return false;
        };
        let reach = address::classify_host(host);
        let is_local = self.reader.connect(reach, host, false);
        self.reader.opaque(Reason::OtherMachine);
        // Scripts wait for a local server by writing nothing to its port.
        if !is_local || direction == Direction::Duplicate {
            self.reader.hit(&rules::REMOTE_SHELL, &target.text);
        }
        true
    }
}

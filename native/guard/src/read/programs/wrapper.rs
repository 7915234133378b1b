//! Programs that run another command.

use super::{Run, apply_rules, network, roles};
use crate::{
    catalog::{
        Arguments, Doubt, Operand, Wrap, knows,
        pattern::{self, Reading},
        program_name, rules,
    },
    effect::{Access, Reason, Standing},
    read::reader::{Reader, Stream, World},
    text::{MAX_BYTES, MAX_WORDS, NUL, SOME, Word},
};

/// Judges a wrapper and what it runs. `None` if this is none, or if it is given nothing to run.
pub(super) fn unwrap(reader: &mut Reader<'_>, run: &Run<'_>) -> Option<(Stream, Standing)> {
    let (start, kind) = run
        .args
        .entry
        .wraps
        .iter()
        .copied()
        .find_map(|(row, kind)| Some((inner_start(row, &run.args)?, kind)))?;
    let own = Run {
        args: Arguments::new(run.args.before(start)),
        ..*run
    };
    let mut inner = run.args.from(start).to_vec();
    if let Some(split) = own
        .args
        .value("-S|--split-string")
        .filter(|_| run.name() == "env")
    {
        let code = Word::joined([split].into_iter().chain(&inner));
        return Some((
            reader.script(&code, run.world.child(&[]), run.input),
            Standing::Own(Doubt::Form),
        ));
    }
    let is_remote = matches!(kind, Wrap::Remote | Wrap::RemoteScript);
    let mut world = if is_remote {
        World::remote()
    } else {
        run.world.clone()
    };
    let settings = inner
        .iter()
        .take_while(|word| matches!(run.name(), "env" | "sudo" | "cross-env") && is_setting(word))
        .count();
    let is_bare_shell = inner.len() <= 1
        && inner.iter().all(|word| {
            matches!(
                program_name(&word.text).as_str(),
                "sh" | "bash" | "zsh" | "ash"
            )
        });
    if matches!(run.name(), "kubectl" | "oc")
        && is_bare_shell
        && run.input.is_empty()
        && !own.args.has("-h|--help")
    {
        reader.hit(&rules::REMOTE_SHELL, &Word::joined(run.args.words).text);
    }
    if inner.len() == settings && run.name() != "ssh" {
        if run.name() == "env" && !own.args.has("-i|--ignore-environment|--help|--version") {
            reader.hit(&rules::SECRETS_ENVIRONMENT, "env");
        }
        return None;
    }
    let site = roles::options(reader, &own).site.clone();
    if !is_remote {
        world.site = site;
    }
    for word in inner.drain(..settings) {
        let (name, value) = word.text.split_once('=').unwrap_or_default();
        reader.set_for_command(name, word.with(value), &mut world);
    }
    apply_rules(reader, &own);
    volumes(reader, &own);
    if let Some(first) = inner.first_mut().filter(|_| kind == Wrap::Package) {
        first.text = package_program(&first.text);
    }
    let output = match kind {
        Wrap::RemoteScript => network::ssh(reader, &own, &inner, world),
        Wrap::Script => reader.script(&Word::joined(&inner), world.child(&[]), run.input),
        _ => reader.run(&inner, &world, run.input),
    };
    let is_plain =
        kind == Wrap::Transparent && run.is_system_program() && has_only_known_options(&own.args);
    Some((
        output,
        if is_plain {
            Standing::Transparent
        } else {
            Standing::Own(Doubt::Form)
        },
    ))
}

/// A program that is not known may be a wrapper. Its words are taken for a command after a `--`, or
/// from a shell or an `rm` that has options.
pub(super) fn guess(reader: &mut Reader<'_>, run: &Run<'_>) {
    let starts = |words: &[Word]| {
        let [before, program, next] = words else {
            return false;
        };
        matches!(program.text.as_str(), "rm" | "sh" | "bash")
            && next.text.starts_with('-')
            && !knows(run.name())
            || before.text == "--" && knows(&program.text)
    };
    if let Some(before) = run.args.words.windows(3).position(starts) {
        reader.run(run.args.from(before + 1), run.world, run.input);
    }
}

/// Any other option may take the word that looks like the command as its value.
fn has_only_known_options(args: &Arguments<'_>) -> bool {
    let valueless =
        "-0|-r|-t|-p|-v|--null|--no-run-if-empty|--verbose|--foreground|--preserve-status";
    args.options
        .iter()
        .all(|flag| flag.cluster || flag.role.is_some() || flag.is(valueless, false))
}

fn is_setting(word: &Word) -> bool {
    word.text
        .split_once('=')
        .is_some_and(|(name, _)| !name.is_empty() && !name.contains('/'))
}

/// The index of the word at which the wrapped command starts.
fn inner_start(row: &str, args: &Arguments<'_>) -> Option<usize> {
    // Options of the wrapped command are not the wrapper's, so conditions see only what comes before it.
    let verbs: Vec<&str> = row
        .split(' ')
        .filter(|token| !token.starts_with(['-', '!']))
        .collect();
    let rest = args
        .operands
        .get(pattern::find(&verbs.join(" "), args, Reading::Wary)?..)?;
    let is_known = |operand: &&Operand<'_>| knows(&program_name(&operand.word.text));
    // An option that the table does not list may have taken one of these words as its value.
    let doubts = args
        .operands
        .iter()
        .take(args.operands.len() - rest.len() + 1)
        .filter(|operand| operand.doubtful)
        .count();
    let first = rest.iter().take(doubts + 1).find(is_known).or(rest.first());
    let start = first.map_or(args.words.len(), |operand| operand.index);
    pattern::matches(row, &Arguments::new(args.before(start)), Reading::Wary).then_some(start)
}

/// The program that `npx` starts for `@scope/name@version`.
fn package_program(package: &str) -> String {
    let name = package
        .rsplit_once('@')
        .filter(|(name, _)| !name.is_empty())
        .map_or(package, |(name, _)| name);
    if name == "@anthropic-ai/claude-code" {
        "claude"
    } else {
        name
    }
    .to_owned()
}

/// What a container gets of this machine.
fn volumes(reader: &mut Reader<'_>, run: &Run<'_>) {
    if !matches!(
        run.name(),
        "docker" | "podman" | "nerdctl" | "docker-compose"
    ) {
        return;
    }
    for mount in run.args.values("-v|--volume|--mount") {
        let named = mount
            .text
            .split(',')
            .find_map(|part| part.strip_prefix("source=").or(part.strip_prefix("src=")));
        let source = named
            .or(mount.text.split_once(':').map(|(source, _)| source))
            .unwrap_or_default();
        let source = reader.disk.with_home(source);
        let real = reader.access(&source, Access::Mention, run.site());
        let holds_home = real.is_some_and(|real| reader.disk.project.places.home.starts_with(real));
        if holds_home || source.ends_with("docker.sock") || source == "/etc" {
            reader.hit(&rules::REMOTE_CONTAINER_ESCAPE, &mount.text);
        }
    }
}

/// `xargs` and `parallel`.
pub(super) fn xargs(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let start = run
        .args
        .operands
        .first()
        .map_or(run.args.words.len(), |operand| operand.index);
    let own = Arguments::new(run.args.before(start));
    let mut groups = run.args.from(start).split(|word| word.text == ":::");
    let command = groups.next().unwrap_or_default();
    let mut items: Vec<Word> = groups.flatten().cloned().collect();
    let is_parallel = run.name() == "parallel";
    let marker = own
        .value("-I|-J|-i|--replace")
        .map(|marker| marker.text.as_str());
    let marker = marker.or((is_parallel || own.has("-i|--replace")).then_some("{}"));
    if items.is_empty() {
        let input = own
            .value("-a|--arg-file")
            .map_or(run.input.clone(), |file| {
                reader.content(file, run.site(), run.input)
            });
        let text = input.read(&reader.disk);
        let by_line = input.is_names() || marker.is_some() || own.has("-0|--null|-d|--delimiter");
        let delimiter = own
            .value("-d|--delimiter")
            .and_then(|word| word.text.parse::<char>().ok());
        let splits = |letter| {
            matches!(letter, '\n' | NUL)
                || Some(letter) == delimiter
                || !by_line && matches!(letter, ' ' | '\t')
        };
        let unquoted = |item: &str| {
            if input.is_names() {
                item.to_owned()
            } else {
                item.replace(['\'', '"', '\\'], "")
            }
        };
        items = text
            .text
            .split(splits)
            .filter(|item| !item.is_empty())
            .map(|item| text.with(unquoted(item)))
            .collect();
        if items.is_empty() {
            items.push(if input.is_names() {
                Word::new(SOME)
            } else {
                Word::unknown()
            });
        }
    }
    if items.len() >= MAX_WORDS {
        reader.too_many();
    }
    if !has_only_known_options(&own) {
        reader.opaque(Reason::Option);
    }
    let none = Stream::default();
    let Some(marker) = marker.filter(|marker| !marker.is_empty()) else {
        let echo = [Word::new("echo")];
        return reader.run(
            &[if command.is_empty() { &echo } else { command }, &items].concat(),
            run.world,
            &none,
        );
    };
    let mut output = Stream::default();
    for item in &items {
        let mut words = filled(command, marker, item);
        if is_parallel {
            words.extend(
                command
                    .iter()
                    .all(|word| !word.text.contains(marker))
                    .then(|| item.clone()),
            );
            output.append(reader.script(&Word::joined(&words), run.world.child(&[]), &none));
        } else {
            output.append(reader.run(&words, run.world, &none));
        }
    }
    output
}

/// The command with `item` in the place of each `marker`.
pub(super) fn filled(command: &[Word], marker: &str, item: &Word) -> Vec<Word> {
    let fill = |word: &Word| match word.text.matches(marker).count() {
        0 => word.clone(),
        count if count * item.text.len() > MAX_BYTES => Word::unknown(),
        _ => item.with(word.text.replace(marker, &item.text)),
    };
    command.iter().map(fill).collect()
}

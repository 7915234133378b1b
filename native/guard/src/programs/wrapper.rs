//! Programs that run another command.

use super::{Run, Standing, network};
use crate::{
    files::Access,
    permission::Need,
    rules::{
        self, WRAPPERS, among,
        arguments::{Arguments, Operand, program_name},
        pattern::{self, Reading},
    },
    shell::{MAX_WORDS, NUL, Shell, Stream, World},
    word::{SOME, Word},
};

/// Judges a wrapper and what it runs. `None` if this is none, or if it is given nothing to run.
pub(super) fn unwrap(shell: &mut Shell<'_, '_>, run: &Run<'_>) -> Option<(Stream, Standing)> {
    let (start, kind) = WRAPPERS
        .rows(run.name())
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
            shell.script(&code, run.world.child(&[]), run.input),
            Standing::Own,
        ));
    }
    let mut world = if kind.starts_with("remote") {
        World::remote()
    } else {
        run.world.clone()
    };
    let settings = inner
        .iter()
        .take_while(|word| among(run.name(), "env sudo cross-env") && is_setting(word))
        .count();
    let is_bare_shell = inner.len() <= 1
        && inner
            .iter()
            .all(|word| among(&program_name(&word.text), "sh bash zsh ash"));
    if among(run.name(), "kubectl oc")
        && is_bare_shell
        && run.input.is_empty()
        && !own.args.has("-h|--help")
    {
        shell
            .inquiry
            .raise(&rules::REMOTE_SHELL, &Word::joined(run.args.words).text);
    }
    if inner.len() == settings && run.name() != "ssh" {
        if run.name() == "env" && !own.args.has("-i|--ignore-environment|--help|--version") {
            shell.inquiry.raise(&rules::SECRETS_ENVIRONMENT, "env");
        }
        return None;
    }
    let site = shell.options(&own).site.clone();
    if !kind.starts_with("remote") {
        world.site = site;
    }
    for word in inner.drain(..settings) {
        let (name, value) = word.text.split_once('=').unwrap_or_default();
        shell.set_for_command(name, word.with(value), &mut world);
    }
    shell.apply_rules(&own);
    volumes(shell, &own);
    if let Some(first) = inner.first_mut().filter(|_| kind == "package") {
        first.text = package_program(&first.text);
    }
    let output = match kind {
        "remote-script" => network::ssh(shell, &own, &inner, world),
        "script" => shell.script(&Word::joined(&inner), world.child(&[]), run.input),
        _ => shell.run(&inner, &world, run.input),
    };
    let is_plain =
        kind == "transparent" && run.is_system_program() && has_only_known_options(&own.args);
    Some((
        output,
        if is_plain {
            Standing::Transparent
        } else {
            Standing::Own
        },
    ))
}

/// A program that is not known may be a wrapper. Its words are taken for a command after a `--`, or
/// from a shell or an `rm` that has options.
pub(super) fn guess(shell: &mut Shell<'_, '_>, run: &Run<'_>) {
    let starts = |words: &[Word]| {
        let [before, program, next] = words else {
            return false;
        };
        among(&program.text, "rm sh bash")
            && next.text.starts_with('-')
            && !rules::knows(run.name())
            || before.text == "--" && rules::knows(&program.text)
    };
    if let Some(before) = run.args.words.windows(3).position(starts) {
        shell.run(run.args.from(before + 1), run.world, run.input);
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
    let is_known = |operand: &&Operand<'_>| rules::knows(&program_name(&operand.word.text));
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
fn volumes(shell: &mut Shell<'_, '_>, run: &Run<'_>) {
    if !among(run.name(), "docker podman nerdctl docker-compose") {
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
        let source = shell.inquiry.with_home(source);
        let real = shell.inquiry.access(&source, Access::Mention, run.site());
        let holds_home =
            real.is_some_and(|real| shell.inquiry.project.places.home.starts_with(real));
        if holds_home || source.ends_with("docker.sock") || source == "/etc" {
            shell
                .inquiry
                .raise(&rules::REMOTE_CONTAINER_ESCAPE, &mount.text);
        }
    }
}

/// `xargs` and `parallel`.
pub(super) fn xargs(shell: &mut Shell<'_, '_>, run: &Run<'_>) -> Stream {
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
                shell.content(file, run.site(), run.input)
            });
        let text = input.read(shell.inquiry);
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
        shell.too_many();
    }
    shell
        .inquiry
        .needs
        .extend((!has_only_known_options(&own)).then_some(Need::Unknown));
    let none = Stream::default();
    let Some(marker) = marker.filter(|marker| !marker.is_empty()) else {
        let echo = [Word::new("echo")];
        return shell.run(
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
            output.append(shell.script(&Word::joined(&words), run.world.child(&[]), &none));
        } else {
            output.append(shell.run(&words, run.world, &none));
        }
    }
    output
}

/// The command with `item` in the place of each `marker`.
pub(super) fn filled(command: &[Word], marker: &str, item: &Word) -> Vec<Word> {
    let fill = |word: &Word| match word.text.matches(marker).count() {
        0 => word.clone(),
        count if count * item.text.len() > crate::shell::MAX_BYTES => Word::unknown(),
        _ => item.with(word.text.replace(marker, &item.text)),
    };
    command.iter().map(fill).collect()
}

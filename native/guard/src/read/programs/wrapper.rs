//! Programs that run another command.

use super::{Run, apply_rules, network, roles};
use crate::{
    catalog::{Arguments, Doubt, Wrap, program_name, rules},
    effect::{Access, Effect, Reason, Standing},
    read::reader::{Reader, Stream, World},
    text::{Word, among},
};

/// Judges a wrapper and what it runs. `None` if this is none, or if it is given nothing to run.
pub(super) fn unwrap(reader: &mut Reader<'_>, run: &Run<'_>) -> Option<(Stream, Standing)> {
    let (start, kind) = run.args.wrapped()?;
    let (own, inner) = run.args.split_at(start);
    let (own, mut inner) = (run.with(own), inner.to_vec());
    let own_standing = || Standing::Own(Doubt::of(&run.args));
    if run.name() == "env"
        && let Some(split) = own.args.value("-S|--split-string")
    {
        let code = Word::joined([split].into_iter().chain(&inner));
        let output = reader.script(&code, run.world.child(&[]), run.input);
        return Some((output, own_standing()));
    }
    let is_remote = matches!(kind, Wrap::Remote | Wrap::RemoteScript);
    let is_chosen = |word: &Word| word.origin.guessed || word.origin.listed;
    if inner.first().is_some_and(is_chosen) {
        reader.opaque(Reason::CommandWord);
    }
    let mut world = if is_remote {
        World::remote()
    } else {
        run.world.clone()
    };
    let takes_settings = matches!(run.name(), "env" | "sudo" | "cross-env");
    let settings = (inner
        .iter()
        .take_while(|it| takes_settings && is_setting(it)))
    .count();
    let is_shell = |word: &Word| among(&program_name(&word.text), "sh bash zsh ash");
    let is_bare_shell = inner.len() <= 1 && inner.iter().all(is_shell);
    if matches!(run.name(), "kubectl" | "oc")
        && is_bare_shell
        && run.input.is_empty()
        && !own.args.has("-h|--help")
    {
        reader.hit(&rules::REMOTE_SHELL, &run.args.line());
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
    // Only the system's folders take root to install in.
    let installs =
        |word: &Word| matches!(word.text.as_str(), "install" | "uninstall" | "--install");
    if matches!(run.name(), "sudo" | "doas") && inner.iter().skip(1).take(4).any(installs) {
        reader.hit(&rules::OUTSIDE_INSTALL, &run.args.line());
    }
    if let Some(first) = inner.first_mut().filter(|_| kind == Wrap::Package) {
        first.text = package_program(&first.text);
    }
    if kind == Wrap::Proxy
        && own.args.options.is_empty()
        && run.is_system_program()
        && world.settings.is_empty()
    {
        reader.add(Effect::SameAs(inner.clone()));
    }
    let output = match kind {
        Wrap::RemoteScript => network::ssh(reader, &own, &inner, world),
        Wrap::Script => reader.script(&Word::joined(&inner), world.child(&[]), run.input),
        _ => reader.run(&inner, &world, run.input),
    };
    let is_plain = kind == Wrap::Transparent
        && (own.args.words.iter()).all(|word| word.is_known() && !is_chosen(word))
        && run.is_system_program()
        && has_only_known_options(&own.args);
    match is_plain {
        true => Some((output, Standing::Transparent)),
        false => Some((output, own_standing())),
    }
}

/// Any other option may take the word that looks like the command as its value.
pub(super) fn has_only_known_options(args: &Arguments<'_>) -> bool {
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

/// The program that `npx` starts for `@scope/name@version`.
fn package_program(package: &str) -> String {
    let unversioned = package.rsplit_once('@').filter(|it| !it.0.is_empty());
    match unversioned.map_or(package, |(name, _)| name) {
        "@anthropic-ai/claude-code" => "claude".to_owned(),
        name => name.to_owned(),
    }
}

/// What a container gets of this machine.
fn volumes(reader: &mut Reader<'_>, run: &Run<'_>) {
    if !among(run.name(), "docker podman nerdctl docker-compose") {
        return;
    }
    for mount in run.args.values("-v|--volume|--mount") {
        let mut parts = mount.text.split(',');
        let named =
            parts.find_map(|part| part.strip_prefix("source=").or(part.strip_prefix("src=")));
        let source = named.or(mount.text.split_once(':').map(|(source, _)| source));
        let source = reader.disk.with_home(source.unwrap_or_default());
        let real = reader.access(&source, Access::Mention, run.site());
        let holds_home = real.is_some_and(|real| reader.disk.project.places.home.starts_with(real));
        if holds_home || source.ends_with("docker.sock") || source == "/etc" {
            reader.hit(&rules::REMOTE_CONTAINER_ESCAPE, &mount.text);
        }
    }
}

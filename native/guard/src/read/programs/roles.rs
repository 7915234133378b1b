//! The effects of a program's words, by the roles that the catalog gives them.

use std::borrow::Cow;

use super::{Run, network, runner};
use crate::{
    catalog::{Role, pattern, rules},
    effect::{Access, Reason},
    facts::Kind,
    read::reader::{Reader, Stream, World},
    text::{SOME, Word, address},
};

/// In a program that is not known, these options take text that names no file to open.
const TEXT_OPTIONS: &str = "-m|-k|--message|--title|--body|--description|--notes|--comment|--grep|--filter|--name|\
                            --pattern|--exclude*|--ignore*|--skip*|--format|--query|--search|--label|--set*";

const OUTPUT_OPTIONS: &str = "-o|--out|--output|--out-dir|--outdir|--outDir|--output-dir|--outfile|--out-file|\
                              --output-file|--target-dir|--dest|--destination|--log-file";

/// Reads the options whose values have a role. Gives the state that the program then runs in.
pub(super) fn options<'w>(reader: &mut Reader<'_>, run: &Run<'w>) -> Cow<'w, World> {
    let mut world = Cow::Borrowed(run.world);
    for flag in &run.args.options {
        let Some((role, value)) = flag.role.zip(flag.value.as_ref()) else {
            continue;
        };
        apply(reader, role, value, &world, run.input);
        if role == Role::Chdir {
            world.to_mut().site.cwd = world.site.join(&value.text);
        }
    }
    world
}

/// Reads each operand by its role. Gives those that are read as files.
pub(super) fn operands<'a>(reader: &mut Reader<'_>, run: &Run<'a>) -> Vec<&'a Word> {
    let Some((verbs, listed)) = pattern::first(run.args.entry.operands, &run.args) else {
        mentions(reader, run);
        runner::guess(reader, run);
        return Vec::new();
    };
    check_positions(reader, run, listed.roles);
    let mut reads = Vec::new();
    for (index, word) in run.args.operand_words().skip(verbs).enumerate() {
        let role = listed.role(index, run.args.operands.len() - verbs);
        if apply(reader, role, word, run.world, run.input) || word.text == "-" {
            reads.push(word);
        }
    }
    if listed.roles.contains(&Role::Sql) && !run.input.is_empty() {
        let text = run.input.read(&reader.disk);
        client_input(reader, &text, run.world);
    }
    reads
}

/// A word may have another role than it seems to: BSD's programs take no option after an operand, an
/// option that is not listed may take a listed one as its value, and a listing moves all that follows it.
fn check_positions(reader: &mut Reader<'_>, run: &Run<'_>, roles: &[Role]) {
    let args = &run.args;
    if roles.contains(&Role::Read) || roles.contains(&Role::Measure) {
        let texts = args
            .options
            .iter()
            .filter(|flag| flag.role == Some(Role::Text));
        for value in texts.filter_map(|flag| flag.value.as_ref()) {
            let real = reader.disk.locate(&value.text, run.site());
            if real.is_some_and(|real| reader.disk.facts.kind(&real) == Some(Kind::File)) {
                reader.access(&value.text, Access::Read, run.site());
            }
        }
    }
    if roles.contains(&Role::Write)
        && let Some(first) = args.operands.first()
    {
        let is_unplaced = |word: &Word| {
            word.origin.optional
                || word.text.contains(SOME)
                || word.text.starts_with('-') && word.text != "-"
        };
        if args.from(first.index).iter().any(is_unplaced) {
            reader.opaque(Reason::UnknownWord);
        }
    }
}

/// Notes what a program does with a word in this role. Returns whether it reads the word as a file.
pub(super) fn apply(
    reader: &mut Reader<'_>,
    role: Role,
    word: &Word,
    world: &World,
    input: &Stream,
) -> bool {
    let access = match role {
        Role::List | Role::Chdir => Access::List,
        Role::Measure if word.origin.listed => Access::List,
        Role::Read | Role::Measure | Role::Upload => Access::Read,
        Role::SqlFile => {
            let content = reader.content(word, &world.site, input).read(&reader.disk);
            reader.statement(&content.text, true);
            Access::Read
        }
        Role::Tree => Access::ReadTree,
        Role::Touch => Access::Touch,
        Role::Edit => Access::Edit,
        Role::Write => Access::Write,
        Role::Mention if word.text.contains("://") => {
            reader.connect(
                address::classify_url(&word.text).as_ref(),
                &word.text,
                false,
            );
            return false;
        }
        Role::Mention => Access::Mention,
        Role::Script => {
            reader.covered_script(word, world);
            reader.opaque(Reason::Command);
            return false;
        }
        Role::Sql => {
            client_input(reader, word, world);
            return false;
        }
        Role::Host => {
            reader.connect(network::reach(&word.text).as_ref(), &word.text, false);
            return false;
        }
        Role::Text | Role::Switch | Role::Attached => return false,
    };
    if word.text == "-" {
        return false;
    }
    if role == Role::Upload {
        reader.hit(&rules::UPLOAD_FILE, &word.text);
    }
    let real = reader.access(&word.text, access, &world.site);
    if matches!(access, Access::Write | Access::Edit)
        && let Some(content) = real.and_then(|real| reader.contents.get_mut(&real))
    {
        *content = Stream::unknown(content.origin.clone());
    }
    matches!(access, Access::Read | Access::ReadTree)
}

/// Statements for a database client, which also has ways to run a shell command.
fn client_input(reader: &mut Reader<'_>, text: &Word, world: &World) {
    reader.statement(&text.text, true);
    let escaped = |line: &'_ str| {
        [r"\!", ".shell ", ".system ", "system "]
            .iter()
            .find_map(|escape| line.trim().strip_prefix(escape))
            .map(str::to_owned)
    };
    text.text
        .lines()
        .filter_map(escaped)
        .for_each(|command| reader.covered_script(&text.with(command), world));
}

/// Nothing says what this program does with its words, so any that names a guarded path counts.
pub(super) fn mentions(reader: &mut Reader<'_>, run: &Run<'_>) {
    let unlisted = || run.args.options.iter().filter(|flag| flag.role.is_none());
    let is_text = |word: &Word| {
        unlisted().any(|flag| {
            flag.next.is_some_and(|next| std::ptr::eq(next, word)) && flag.is(TEXT_OPTIONS, false)
        })
    };
    let values = unlisted()
        .filter(|flag| !flag.is(TEXT_OPTIONS, false))
        .filter_map(|flag| flag.value.as_ref());
    for word in run
        .args
        .operand_words()
        .filter(|word| run.args.options.len() > 64 || !is_text(word))
        .chain(values)
    {
        let is_prose =
            word.text.contains(char::is_whitespace) && !word.text.starts_with(['/', '.']);
        let assigned = word
            .text
            .split_once('=')
            .filter(|(name, _)| !name.contains('/'));
        let name = assigned
            .map_or(&*word.text, |(_, value)| value)
            .trim_start_matches('@');
        if !is_prose {
            let path = ["file://", "fileb://"]
                .iter()
                .find_map(|scheme| name.strip_prefix(scheme));
            apply(
                reader,
                Role::Mention,
                &word.with(path.unwrap_or(name)),
                run.world,
                run.input,
            );
        }
    }
    let outputs = unlisted().filter(|flag| flag.is(OUTPUT_OPTIONS, false));
    for word in outputs.filter_map(|flag| flag.value.as_ref().or(flag.next)) {
        if word.text.starts_with(['/', '.']) && word.is_known() {
            reader.access(&word.text, Access::Edit, run.site());
        }
    }
}

//! The effects of a program's words, by the roles that the catalog gives them.

use std::borrow::Cow;

use super::{Run, runner};
use crate::{
    catalog::{Flag, Role, pattern, rules},
    effect::{Access, Reason},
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
    let Some((verbs, listed)) = pattern::first(&run.args.entry.operands, &run.args) else {
        mentions(reader, run);
        runner::guess(reader, run);
        return Vec::new();
    };
    check_positions(reader, run, &listed.roles);
    let mut reads = Vec::new();
    for (index, word) in run.args.operand_words().skip(verbs).enumerate() {
        let role = listed.role(index, run.args.operands.len() - verbs);
        if run.uses(reader, role, word) || word.text == "-" {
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
        let is_text = |flag: &&Flag<'_>| flag.role == Some(Role::Text);
        for value in args.options.iter().filter(is_text).flat_map(|it| &it.value) {
            if (run.locate(reader, &value.text)).is_some_and(|real| reader.disk.has_file(&real)) {
                reader.access(&value.text, Access::Read, run.site());
            }
        }
    }
    let is_unplaced = |word: &Word| {
        word.origin.optional || word.text.contains(SOME) || word.is_option() && word.text != "-"
    };
    if roles.contains(&Role::Write) && args.from(args.index_of(0)).iter().any(is_unplaced) {
        reader.opaque(Reason::UnknownWord);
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
            reader.connect(address::classify_url(&word.text), &word.text, false);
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
            reader.visit(&word.text);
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
    for line in text.text.lines().map(str::trim) {
        let mut escapes = [r"\!", ".shell ", ".system ", "system "].iter();
        if let Some(command) = escapes.find_map(|escape| line.strip_prefix(escape)) {
            reader.covered_script(&text.with(command), world);
        }
    }
}

/// Nothing says what this program does with its words, so any that names a guarded path counts.
pub(super) fn mentions(reader: &mut Reader<'_>, run: &Run<'_>) {
    let args = &run.args;
    let unlisted = || args.options.iter().filter(|flag| flag.role.is_none());
    let is_text = |word: &Word| args.options.len() <= 64 && args.follows(word, TEXT_OPTIONS);
    let is_prose = |text: &str| text.contains(char::is_whitespace) && !text.starts_with(['/', '.']);
    let values = unlisted().filter(|flag| !flag.is(TEXT_OPTIONS, false));
    let operands = args.operand_words().filter(|word| !is_text(word));
    let words = operands.chain(values.flat_map(|flag| &flag.value));
    for word in words.filter(|word| !is_prose(&word.text)) {
        let assigned = word.text.split_once('=').filter(|it| !it.0.contains('/'));
        let name = assigned.map_or(&*word.text, |(_, value)| value);
        let name = name.trim_start_matches('@');
        let path = (name.strip_prefix("file://")).or(name.strip_prefix("fileb://"));
        run.uses(reader, Role::Mention, &word.with(path.unwrap_or(name)));
    }
    let outputs = unlisted().filter(|flag| flag.is(OUTPUT_OPTIONS, false));
    for word in outputs.filter_map(Flag::given) {
        if word.text.starts_with(['/', '.']) && word.is_known() {
            reader.access(&word.text, Access::Edit, run.site());
        }
    }
}

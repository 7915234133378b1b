//! What a program does with its arguments. Its entry in the catalog says most of it; the modules here
//! know the programs that take more than an entry can say.

mod archive;
mod awk;
mod copy;
mod filter;
mod find;
mod git;
mod git_loss;
mod git_patch;
mod git_pathspec;
mod interpreter;
mod jq;
mod network;
mod output;
mod roles;
mod runner;
mod search;
mod sed;
mod wrapper;
mod xargs;

use std::path::PathBuf;

use crate::{
    catalog::{
        Arguments, Doubt, Proof, Role, Special,
        pattern::{self, Reading},
        rules,
    },
    disk::Site,
    effect::{Access, Frame, Reason, Requires, Standing},
    read::reader::{Language, Reader, Stream, World},
    text::{Origin, SOME, UNKNOWN, Word, among, is_secret_name},
};

const SYSTEM_FOLDERS: &str = "/bin /usr/bin /sbin /usr/sbin /usr/local/bin /opt/homebrew/bin";

/// One program with its arguments.
pub(crate) struct Run<'a> {
    pub args: Arguments<'a>,
    pub world: &'a World,
    pub input: &'a Stream,
}

impl Run<'_> {
    pub fn site(&self) -> &Site {
        &self.world.site
    }

    fn name(&self) -> &str {
        &self.args.program
    }

    /// Output that cannot be known, and that may hold whatever went in.
    fn opaque(&self) -> Stream {
        let mut origin = self.input.origin.clone();
        self.args
            .words
            .iter()
            .for_each(|word| origin.add(&word.origin));
        Stream::unknown(Origin {
            listed: false,
            ..origin
        })
    }

    /// `./ls` is not `ls`.
    fn is_system_program(&self) -> bool {
        let written = self.args.words.first().map_or("", |word| &word.text);
        let (folder, name) = written.rsplit_once('/').unwrap_or(("/bin", written));
        among(folder, SYSTEM_FOLDERS)
            && !name.contains(['\\', '.', '='])
            && !name.contains(|letter: char| letter.is_uppercase() || !letter.is_ascii())
    }

    fn proof(&self) -> Result<Proof, Doubt> {
        let proof = Proof::of(&self.args)?;
        if !self.is_system_program() {
            Err(Doubt::Path)
        } else if !self.world.settings.is_empty() {
            Err(Doubt::Setting(name_of(&self.world.settings)))
        } else {
            Ok(proof)
        }
    }

    fn requires(&self) -> Requires {
        if !pattern::any(self.args.entry.needs_outside, &self.args, Reading::Wary) {
            Requires::Nothing
        } else if self.is_system_program() && self.world.settings.is_empty() {
            Requires::Identity
        } else {
            Requires::IdentityForCode
        }
    }
}

/// Reads running a program, and gives what it would print.
pub(super) fn invoke(
    reader: &mut Reader<'_>,
    words: &[Word],
    world: &World,
    input: &Stream,
) -> Stream {
    let Some(first) = words.first() else {
        return Stream::default();
    };
    let run = Run {
        args: Arguments::new(words),
        world,
        input,
    };
    let start = reader.start();
    if run.name().contains([UNKNOWN, SOME]) {
        reader.check_code(&first.with(first.text.replace(SOME, &UNKNOWN.to_string())));
    } else if first.text.contains('/') {
        reader.within(Frame::Covered, |reader| {
            reader.access(&first.text, Access::Mention, run.site())
        });
        if let Some(content) = reader.written(first, run.site(), &Stream::default()) {
            interpreter::executable(reader, &run, &content);
        }
    }
    let (mut output, standing, requires) = match wrapper::unwrap(reader, &run) {
        Some((output, standing)) => (output, standing, run.requires()),
        None if run.args.entry.reader == Some(Special::Git) => git::run(reader, &run),
        None => {
            let world = roles::options(reader, &run);
            let run = Run {
                world: &world,
                ..run
            };
            apply_rules(reader, &run);
            let output = effects(reader, &run);
            check_secrets(reader, &run);
            check_toolchain(reader, &run);
            let standing = match run.proof() {
                _ if interpreter::only_starts_a_script(&run) => Standing::Transparent,
                Ok(proof) => Standing::Proved(proof),
                Err(doubt) => Standing::Own(doubt),
            };
            if !matches!(standing, Standing::Own(_)) {
                check_words(reader, &run);
            }
            (output, standing, run.requires())
        }
    };
    output.origin.guessed |= matches!(standing, Standing::Own(_)) && first.text != "mktemp"
        || words.iter().any(|word| word.origin.guessed);
    reader.invoked(start, words, &world.settings, standing, requires);
    output
}

/// A word that is not sure may be an option that acts, or name any file.
fn check_words(reader: &mut Reader<'_>, run: &Run<'_>) {
    let args = &run.args;
    if args.entry.any_word {
        return;
    }
    // Git takes a name such as that of a branch for a revision.
    let names_files = args.entry.reader != Some(Special::Git);
    let is_vague = |word: &Word| names_files && word.text.contains(SOME) && !word.origin.listed;
    let mut values = args
        .options
        .iter()
        .filter_map(|flag| Some((flag.role, flag.value.as_ref()?)));
    // BSD's programs take no option after an operand.
    let late = args
        .operands
        .first()
        .map_or(&[][..], |first| args.from(first.index));
    let is_file = |word: &Word| {
        word.text.starts_with('-') && reader.disk.exists(&run.site().join(&word.text))
    };
    if !args.words.iter().all(Word::is_sure)
        || names_files && late.iter().any(is_file)
        || args.operand_words().any(is_vague)
        || args
            .words
            .iter()
            .any(|word| word.origin.optional && word.text.starts_with('-'))
        || values.any(|(role, value)| {
            value.origin.optional || role != Some(Role::Text) && is_vague(value)
        })
    {
        reader.opaque(Reason::UnknownWord);
    }
}

/// Notes the rules that name this command. Returns whether there is one.
fn apply_rules(reader: &mut Reader<'_>, run: &Run<'_>) -> bool {
    let is_help = |word: &Word| {
        word.text == "--help"
            || word.text == "-h"
                && among(run.name(), "kubectl oc helm terraform git gh npm cargo az")
    };
    let wants_help = matches!(run.args.words, [.., before, last] if is_help(last) && !before.text.starts_with('-'));
    if wants_help && run.name() != "kill" {
        return false;
    }
    let doubts = run
        .args
        .operands
        .iter()
        .filter(|operand| operand.doubtful)
        .count();
    let first_verb = run
        .args
        .operands
        .iter()
        .position(|operand| !operand.doubtful);
    if doubts >= pattern::MAX_SKIPPED
        && first_verb.is_none_or(|at| at >= pattern::MAX_SKIPPED - 1)
        && rules::COMMANDS.has(run.name())
    {
        reader.hit(&rules::UNREADABLE_LIMIT, "too many options before a verb");
    }
    let mut is_named = false;
    for (row, rule) in rules::for_program(run.name()) {
        if pattern::matches(row, &run.args, Reading::Wary) {
            reader.hit(rule, &Word::joined(run.args.words).text);
            is_named = true;
        }
    }
    is_named
}

fn effects(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let Some(special) = run.args.entry.reader else {
        let reads = roles::operands(reader, run);
        network::transfer(reader, run);
        return output::of(reader, run, reads);
    };
    match special {
        Special::Alias => alias(reader, run),
        Special::At => interpreter::at(reader, run),
        Special::Awk => awk::read(reader, run),
        Special::ChangeMode => copy::change_mode(reader, run),
        Special::Connect => network::connect(reader, run),
        Special::Copy => copy::copy(reader, run),
        Special::Dd => copy::dd(reader, run),
        Special::Fd => find::fd(reader, run),
        Special::Fetch => network::fetch(reader, run),
        Special::Find => find::find(reader, run),
        Special::Git => git::run(reader, run).0,
        Special::JavaScript => interpreter::run(
            reader,
            run,
            Language::JavaScript,
            "-e|--eval|-p|--print|-pe",
        ),
        Special::Jq => {
            let reads = roles::operands(reader, run);
            jq::read(reader, run);
            output::of(reader, run, reads)
        }
        Special::Lua => interpreter::run(reader, run, Language::Python, "-e"),
        Special::Mkdir => copy::make_folders(reader, run),
        Special::Osascript => interpreter::osascript(reader, run),
        Special::Patch => archive::patch(reader, run),
        Special::Php => interpreter::run(reader, run, Language::Ruby, "-r"),
        Special::Printenv => printenv(reader, run),
        Special::Python => interpreter::run(reader, run, Language::Python, "-c"),
        Special::Remove => copy::remove(reader, run),
        Special::Ruby => interpreter::run(reader, run, Language::Ruby, "-e|-E"),
        Special::Search => search::search(reader, run),
        Special::Sed => sed::read(reader, run),
        Special::Shell => interpreter::posix(reader, run),
        Special::Tar => archive::tar(reader, run),
        Special::Truncate => copy::truncate(reader, run),
        Special::Windows => interpreter::windows(reader, run),
        Special::Xargs => xargs::read(reader, run),
        Special::Zip => archive::zip(reader, run),
    }
}

fn printenv(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let mut names = run.args.operand_words();
    if let Some(name) = names.find(|name| is_secret_name(&name.text) || !name.is_known()) {
        reader.hit(&rules::SECRETS_VARIABLE, &name.text);
    }
    run.opaque()
}

fn alias(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    for word in run.args.operand_words() {
        if let Some((_, code)) = word.text.split_once('=') {
            reader.covered_script(&word.with(code), run.world);
        }
    }
    Stream::default()
}

/// A project can name a program of its own for rustup to start, even for `--version`.
fn check_toolchain(reader: &mut Reader<'_>, run: &Run<'_>) {
    if matches!(run.name(), "cargo" | "rustc" | "rustfmt" | "rustup")
        && run.args.has_exactly("--version|--help")
    {
        let mut files = run.site().cwd.ancestors().flat_map(|folder| {
            ["rust-toolchain.toml", "rust-toolchain"].map(|name| folder.join(name))
        });
        let may_name_path = |file: PathBuf| {
            let text = reader.disk.facts.text(&file, 1 << 20);
            reader.disk.is_changed(&file) || text.is_some_and(|text| text.contains(['/', '\\']))
        };
        if files.any(may_name_path) {
            reader.opaque(Reason::Command);
        }
    }
}

/// A program may use a secret variable, but not print it.
fn check_secrets(reader: &mut Reader<'_>, run: &Run<'_>) {
    let mut origins = run
        .args
        .words
        .iter()
        .map(|word| &word.origin)
        .chain([&run.input.origin]);
    if run.args.entry.prints
        && let Some(name) = origins.find_map(|origin| origin.secret.as_ref())
    {
        reader.hit(&rules::SECRETS_VARIABLE, name);
    }
}

/// The name of the first of these `NAME=value` words.
fn name_of(settings: &[String]) -> String {
    let first = settings
        .first()
        .and_then(|setting| setting.split('=').next());
    first.unwrap_or_default().to_owned()
}

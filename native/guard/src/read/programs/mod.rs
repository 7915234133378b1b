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
        Arguments, Doubt, Flag, Proof, Role, Special,
        pattern::{self, Reading},
        rules,
    },
    disk::Site,
    effect::{Access, Frame, Reason, Requires, Standing},
    read::reader::{Language, Reader, Stream, World},
    text::{SOME, UNKNOWN, Word, among, is_secret_name, name_and_value},
};

const SYSTEM_FOLDERS: &str = "/bin /usr/bin /sbin /usr/sbin /usr/local/bin /opt/homebrew/bin";

const NODE_CODE: &str = "-e|--eval|-p|--print|-pe";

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

    /// The same place and input, for other words.
    fn with<'b>(&'b self, args: Arguments<'b>) -> Run<'b> {
        Run { args, ..*self }
    }

    fn locate(&self, reader: &Reader<'_>, text: &str) -> Option<PathBuf> {
        reader.disk.locate(text, self.site())
    }

    /// What a file holds by then. `-` is the input.
    fn content(&self, reader: &Reader<'_>, file: &Word) -> Stream {
        reader.content(file, self.site(), self.input)
    }

    /// Notes what the program does with a word in this role. Returns whether it reads the word as a file.
    fn uses(&self, reader: &mut Reader<'_>, role: Role, word: &Word) -> bool {
        roles::apply(reader, role, word, self.world, self.input)
    }

    /// Output that cannot be known, and that may hold whatever went in.
    fn opaque(&self) -> Stream {
        let mut origin = self.input.origin.clone();
        origin.add(&Word::joined(self.args.words).origin);
        Stream::unknown(origin.unlisted())
    }

    /// `./ls` is not `ls`.
    fn is_system_program(&self) -> bool {
        let written = self.args.word(0);
        let (folder, name) = written.rsplit_once('/').unwrap_or(("/bin", written));
        among(folder, SYSTEM_FOLDERS)
            && !name.contains(['\\', '.', '='])
            && !name.contains(|letter: char| letter.is_uppercase() || !letter.is_ascii())
    }

    fn proof(&self) -> Result<Proof, Doubt> {
        let proof = Proof::of(&self.args)?;
        if !self.is_system_program() {
            Err(Doubt::Path)
        } else if let Some(setting) = self.world.settings.first() {
            Err(Doubt::Setting(name_and_value(setting).0.to_owned()))
        } else {
            Ok(proof)
        }
    }

    fn requires(&self) -> Requires {
        if !pattern::any(&self.args.entry.needs_outside, &self.args, Reading::Wary) {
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
            // A program may use a secret variable, but not print it.
            if run.args.entry.prints {
                let mut origin = Word::joined(words).origin;
                origin.add(&input.origin);
                reader.reveal(&origin);
            }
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
    let moves_or_hides = |flag: &Flag<'_>| {
        let is_text = flag.role == Some(Role::Text);
        (flag.value.iter()).any(|value| value.origin.optional || !is_text && is_vague(value))
    };
    // BSD's programs take no option after an operand.
    let late = args.from(args.index_of(0));
    let is_file =
        |word: &Word| word.is_option() && reader.disk.exists(&run.site().join(&word.text));
    if !args.words.iter().all(Word::is_sure)
        || names_files && late.iter().any(is_file)
        || args.operand_words().any(is_vague)
        || (args.words.iter()).any(|word| word.origin.optional && word.is_option())
        || args.options.iter().any(moves_or_hides)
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
    let mut operands = run.args.operands.iter();
    let doubts = operands.clone().filter(|operand| operand.doubtful).count();
    let first_verb = operands.position(|operand| !operand.doubtful);
    if doubts >= pattern::MAX_SKIPPED
        && first_verb.is_none_or(|at| at >= pattern::MAX_SKIPPED - 1)
        && rules::COMMANDS.has(run.name())
    {
        reader.hit(&rules::UNREADABLE_LIMIT, "too many options before a verb");
    }
    let naming = Vec::from_iter(rules::for_command(&run.args));
    for rule in &naming {
        reader.hit(rule, &run.args.line());
    }
    !naming.is_empty()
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
        Special::JavaScript => interpreter::run(reader, run, Language::JavaScript, NODE_CODE),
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

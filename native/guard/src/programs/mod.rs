//! What a program does with its arguments. The tables in `programs/` say most of it; the modules
//! here know the programs that take more than a table can say.

mod archive;
mod copy;
mod filter;
mod find;
mod git;
mod interpreter;
mod network;
mod output;
mod search;
mod wrapper;

use std::borrow::Cow;

pub(crate) use output::{decode_base64, printed};
pub(crate) use search::type_globs;

use crate::{
    address,
    files::{Access, Site},
    inquiry::Part,
    permission::{Act, Need},
    rules::{
        self, COMMANDS, OPERANDS, READ_ONLY, among,
        arguments::Arguments,
        pattern::{self, Reading},
    },
    shell::{Shell, Stream, World},
    word::{Origin, SOME, UNKNOWN, Word, is_secret_name},
};

const SYSTEM_FOLDERS: &str = "/bin /usr/bin /sbin /usr/sbin /usr/local/bin /opt/homebrew/bin";
/// They take any word as text, so they are harmless with one that is not known.
const TAKE_ANY_WORD: &str = "echo test [ true false : basename dirname seq expr sleep";
/// In a program that is not known, these options take text that names no file to open.
const TEXT_OPTIONS: &str = "-m|-k|--message|--title|--body|--description|--notes|--comment|--grep|--filter|--name|\
                            --pattern|--exclude*|--ignore*|--skip*|--format|--query|--search|--label|--set*";
const OUTPUT_OPTIONS: &str = "-o|--out|--output|--out-dir|--outdir|--outDir|--output-dir|--outfile|--out-file|\
                              --output-file|--target-dir|--dest|--destination|--log-file";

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
            && !name.contains(['\\', '.'])
            && !name.contains(char::is_uppercase)
    }

    fn is_read_only(&self) -> bool {
        let asks_version = matches!(self.args.from(1), [only] if only.text == "--version")
            && rules::knows(self.name());
        let listed = READ_ONLY
            .rows(self.name())
            .any(|(row, _)| pattern::matches(row, &self.args, Reading::Strict));
        // Wrappers of build tools run the project's code to learn their own version.
        let starts_project_code = among(self.name(), "gradlew mvnw mvn gradle yarn pnpm npx bunx");
        (listed || asks_version && !starts_project_code)
            && self.is_system_program()
            && self.world.settings.is_empty()
    }
}

impl Shell<'_, '_> {
    /// Judges running a program, and gives what it would print.
    pub fn run(&mut self, words: &[Word], world: &World, input: &Stream) -> Stream {
        self.inquiry.settle(None);
        self.spend(words.len() / 64);
        self.deeper(|shell| shell.invoke(words, world, input))
            .unwrap_or_else(|| Stream::unknown(Origin::default()))
    }

    fn invoke(&mut self, words: &[Word], world: &World, input: &Stream) -> Stream {
        let Some(first) = words.first() else {
            return Stream::default();
        };
        let args = Arguments::new(words);
        self.inquiry.apply_user_rules(Act::Command(&args));
        let run = Run { args, world, input };
        let parts = self.inquiry.parts.len();
        if run.name().contains([UNKNOWN, SOME]) {
            self.vet(&first.with(first.text.replace(SOME, "\0")));
        } else if first.text.contains('/') {
            self.inquiry
                .access(&first.text, Access::Mention, run.site());
            self.inquiry.needs.clear();
            if let Some(content) = self.written(first, run.site(), &Stream::default()) {
                interpreter::executable(self, &run, &content);
            }
        }
        let (output, standing) = match wrapper::unwrap(self, &run) {
            Some(wrapped) => wrapped,
            None if run.name() == "git" => git::run(self, &run),
            None => {
                let world = self.options(&run);
                let run = Run {
                    world: &world,
                    ..run
                };
                self.apply_rules(&run);
                let output = self.effects(&run);
                self.check_secrets(&run);
                self.check_toolchain(&run);
                let is_shell = among(run.name(), interpreter::SHELLS)
                    && interpreter::only_starts_a_script(&run);
                (
                    output,
                    if run.is_read_only() || is_shell {
                        Standing::Harmless
                    } else {
                        Standing::Own
                    },
                )
            }
        };
        let command = || {
            world
                .settings
                .iter()
                .cloned()
                .chain(words.iter().map(|word| word.text.clone()))
                .collect()
        };
        if standing == Standing::Own {
            self.inquiry.needs.clear();
            self.inquiry.parts.truncate(parts);
            self.inquiry.parts.push(Part {
                span: self.inquiry.span,
                command: Some(command()),
                needs: Vec::new(),
            });
        } else {
            // A word that is not known may be an option that writes.
            if standing == Standing::Harmless && !among(&first.text, TAKE_ANY_WORD) {
                let checked = if first.text == "printf" {
                    words.get(..2).unwrap_or(words)
                } else {
                    words
                };
                self.inquiry
                    .needs
                    .extend((!checked.iter().all(Word::is_known)).then_some(Need::Unknown));
            }
            let command = (!self.inquiry.needs.is_empty()).then(command);
            self.inquiry.settle(command);
        }
        output
    }

    fn apply_rules(&mut self, run: &Run<'_>) {
        let is_help = |word: &Word| {
            word.text == "--help"
                || word.text == "-h"
                    && among(run.name(), "kubectl oc helm terraform git gh npm cargo az")
        };
        let wants_help = matches!(run.args.words, [.., before, last] if is_help(last) && !before.text.starts_with('-'));
        for (row, rule) in COMMANDS
            .rows(run.name())
            .filter(|_| !wants_help || run.name() == "kill")
        {
            if pattern::matches(row, &run.args, Reading::Wary) {
                self.inquiry.raise(rule, &Word::joined(run.args.words).text);
            }
        }
    }

    /// Judges the options whose values have a role. Gives the state that the program then runs in.
    fn options<'w>(&mut self, run: &Run<'w>) -> Cow<'w, World> {
        let mut world = Cow::Borrowed(run.world);
        for flag in &run.args.options {
            let Some((role, value)) = flag.role.zip(flag.value.as_ref()) else {
                continue;
            };
            if role == "chdir" {
                self.inquiry.access(&value.text, Access::List, &world.site);
                world.to_mut().site.cwd = world.site.join(&value.text);
            } else {
                self.play(role, value, &world, run.input);
            }
        }
        world
    }

    /// Judges a word by the role that a table gives it. Returns whether the program reads it as a file.
    fn play(&mut self, role: &str, word: &Word, world: &World, input: &Stream) -> bool {
        let access = match role {
            "list" => Access::List,
            "measure" if word.origin.listed => Access::List,
            "read" | "measure" | "upload" | "sql-file" => Access::Read,
            "tree" => Access::ReadTree,
            "touch" => Access::Touch,
            "edit" => Access::Edit,
            "write" => Access::Write,
            "mention" => Access::Mention,
            other => {
                match other {
                    "script" => {
                        self.aside(word, world);
                        self.inquiry.needs.push(Need::Unknown);
                    }
                    "sql" => self.client_input(word, world),
                    "host" => {
                        self.inquiry
                            .connect(network::reach(&word.text).as_ref(), &word.text, false)
                    }
                    _ => {}
                }
                return false;
            }
        };
        if role == "sql-file" {
            let content = self.content(word, &world.site, input).read(self.inquiry);
            self.inquiry.statement(&content.text, true);
        }
        if word.text == "-" {
            return false;
        }
        if access == Access::Mention && word.text.contains("://") {
            self.inquiry.connect(
                address::classify_url(&word.text).as_ref(),
                &word.text,
                false,
            );
            return false;
        }
        if role == "upload" {
            self.inquiry.raise(&rules::UPLOAD_FILE, &word.text);
        }
        let real = self.inquiry.access(&word.text, access, &world.site);
        if let Some(real) = real
            .filter(|_| matches!(access, Access::Write | Access::Edit) && !self.contents.is_empty())
        {
            self.contents
                .entry(real)
                .and_modify(|content| *content = Stream::unknown(content.origin.clone()));
        }
        matches!(access, Access::Read | Access::ReadTree)
    }

    /// Statements for a database client, which also has ways to run a shell command.
    fn client_input(&mut self, text: &Word, world: &World) {
        self.inquiry.statement(&text.text, true);
        let escaped = |line: &'_ str| {
            [r"\!", ".shell ", ".system ", "system "]
                .iter()
                .find_map(|escape| line.trim().strip_prefix(escape))
                .map(str::to_owned)
        };
        text.text
            .lines()
            .filter_map(escaped)
            .for_each(|command| self.aside(&text.with(command), world));
    }

    fn effects(&mut self, run: &Run<'_>) -> Stream {
        match run.name() {
            "rm" | "unlink" | "rmdir" | "shred" | "srm" | "rimraf" | "trash" | "trash-put" => {
                copy::remove(self, run)
            }
            "cp" | "mv" | "ln" | "install" | "rsync" | "scp" => copy::copy(self, run),
            "dd" => copy::dd(self, run),
            "truncate" => copy::truncate(self, run),
            "chmod" | "chown" | "chgrp" => copy::change_mode(self, run),
            "tar" | "bsdtar" => archive::tar(self, run),
            "zip" | "7z" | "7za" | "unzip" => archive::zip(self, run),
            "patch" => archive::patch(self, run),
            "find" => find::find(self, run),
            "fd" | "fdfind" => find::fd(self, run),
            "xargs" | "parallel" => wrapper::xargs(self, run),
            "grep" | "egrep" | "fgrep" | "rgrep" | "zgrep" | "rg" | "ag" | "ack" | "ugrep" => {
                search::search(self, run)
            }
            "sed" => filter::sed(self, run),
            "awk" | "gawk" | "mawk" | "nawk" => filter::awk(self, run),
            "curl" | "wget" | "http" | "https" | "xh" | "aria2c" => network::fetch(self, run),
            "nc" | "ncat" | "netcat" | "socat" | "telnet" | "dig" | "nslookup" | "host"
            | "ping" | "mail" | "mailx" | "sendmail" | "mutt" | "ftp" | "sftp" | "lftp"
            | "tftp" => network::connect(self, run),
            "printenv" => {
                let secret = run
                    .args
                    .operand_words()
                    .find(|name| is_secret_name(&name.text) || !name.is_known());
                secret
                    .into_iter()
                    .for_each(|name| self.inquiry.raise(&rules::SECRETS_VARIABLE, &name.text));
                run.opaque()
            }
            "alias" => {
                let codes = run
                    .args
                    .operand_words()
                    .filter_map(|word| Some(word.with(word.text.split_once('=')?.1)));
                codes.for_each(|code| self.aside(&code, run.world));
                Stream::default()
            }
            _ => interpreter::run(self, run).unwrap_or_else(|| {
                let reads = self.operands(run);
                filter::jq(self, run);
                network::transfer(self, run);
                output::of(self, run, reads)
            }),
        }
    }

    /// Judges each operand by the table's roles. Gives those that are read as files.
    fn operands<'a>(&mut self, run: &Run<'a>) -> Vec<&'a Word> {
        let found = |(row, roles)| Some((pattern::find(row, &run.args, Reading::Wary)?, roles));
        let Some((verbs, roles)) = OPERANDS.rows(run.name()).find_map(found) else {
            self.mentions(run);
            wrapper::guess(self, run);
            return Vec::new();
        };
        // `text read*`, or `read* write`: the starred role takes the operands that the others leave.
        let roles: Vec<&str> = roles.split(' ').collect();
        let starred = roles
            .iter()
            .position(|role| role.ends_with('*'))
            .unwrap_or(usize::MAX);
        let spare = (run.args.operands.len() - verbs).saturating_sub(roles.len());
        let mut reads = Vec::new();
        for (index, word) in run.args.operand_words().skip(verbs).enumerate() {
            let position = if index <= starred {
                index
            } else {
                index.saturating_sub(spare).max(starred)
            };
            let role = roles
                .get(position)
                .map_or("text", |role| role.trim_end_matches('*'));
            if self.play(role, word, run.world, run.input) || word.text == "-" {
                reads.push(word);
            }
        }
        if roles.contains(&"sql*") && !run.input.is_empty() {
            let text = run.input.read(self.inquiry);
            self.client_input(&text, run.world);
        }
        reads
    }

    /// Nothing says what this program does with its words, so any that names a guarded path counts.
    fn mentions(&mut self, run: &Run<'_>) {
        let unlisted = || run.args.options.iter().filter(|flag| flag.role.is_none());
        let is_text = |word: &Word| {
            unlisted().any(|flag| {
                flag.next.is_some_and(|next| std::ptr::eq(next, word))
                    && flag.is(TEXT_OPTIONS, false)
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
                self.play(
                    "mention",
                    &word.with(path.unwrap_or(name)),
                    run.world,
                    run.input,
                );
            }
        }
        let outputs = unlisted().filter(|flag| flag.is(OUTPUT_OPTIONS, false));
        for word in outputs.filter_map(|flag| flag.value.as_ref().or(flag.next)) {
            if word.text.starts_with(['/', '.']) && word.is_known() {
                self.inquiry.access(&word.text, Access::Edit, run.site());
            }
        }
    }

    /// A project can name a program of its own for rustup to start, even for `--version`.
    fn check_toolchain(&mut self, run: &Run<'_>) {
        if among(run.name(), "cargo rustc rustfmt rustup") && run.args.has_exactly("--version") {
            let files = run.site().cwd.ancestors().flat_map(|folder| {
                ["rust-toolchain.toml", "rust-toolchain"].map(|name| folder.join(name))
            });
            let names_path = files
                .filter_map(|file| self.inquiry.facts.text(&file, 1 << 20))
                .any(|text| text.contains(['/', '\\']));
            self.inquiry
                .needs
                .extend(names_path.then_some(Need::Unknown));
        }
    }

    /// A program may use a secret variable, but not print it.
    fn check_secrets(&mut self, run: &Run<'_>) {
        let mut origins = run
            .args
            .words
            .iter()
            .map(|word| &word.origin)
            .chain([&run.input.origin]);
        if let Some(name) = origins.find_map(|origin| origin.secret.as_ref())
            && (READ_ONLY
                .rows(run.name())
                .any(|(row, _)| row.is_empty() || row.starts_with(['!', '+']))
                || run.name() == "tee")
            && !among(run.name(), "test [ : true")
        {
            self.inquiry.raise(&rules::SECRETS_VARIABLE, name);
        }
    }
}

/// Whether running a program needs leave of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    /// It only reads. The paths that it reads, and the commands that it starts, speak for themselves.
    Harmless,
    /// It only starts another command, which speaks for itself.
    Transparent,
    /// It is approved as a whole, with all that it starts.
    Own,
}

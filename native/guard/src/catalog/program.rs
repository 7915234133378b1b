//! The entry of a program. `programs/README.md` says how one is written.

use std::sync::{LazyLock, OnceLock};

use super::{Table, rules::COMMANDS};

include!(concat!(env!("OUT_DIR"), "/programs.rs"));

/// Each value with the [`pattern`](super::pattern) of arguments that it is for. The first that fits counts.
pub(crate) type Forms<T> = Vec<(&'static str, T)>;
type Patterns = Vec<&'static str>;

/// An entry is put together when it is first asked for. As a constant, its pointers would be relocated at every start.
static ENTRIES: [OnceLock<Program>; COUNT] = [const { OnceLock::new() }; COUNT];
static UNLISTED: LazyLock<Program> = LazyLock::new(Program::default);

#[derive(Default)]
pub(crate) struct Program {
    pub(crate) reader: Option<Special>,
    /// The options that take a value, by verb.
    pub(super) options: Forms<Vec<(&'static str, Role)>>,
    pub(crate) operands: Forms<Operands>,
    pub(crate) wraps: Forms<Wrap>,
    pub(crate) transfers: Forms<Transfer>,
    /// What these forms print for `eval` only sets variables and defines functions.
    pub(crate) setup: Patterns,
    /// The forms without a proof that change nothing in the folder where they run.
    pub(crate) looks: Patterns,
    /// The forms that do nothing but what the roles and the reader say.
    pub(super) proved: Patterns,
    /// `--version` or `--help` alone only prints.
    pub(super) tells_version: bool,
    /// What the other forms do, for a card.
    pub(super) does: Forms<&'static str>,
    /// It takes each word as text, so one that is not known can do no harm.
    pub(crate) any_word: bool,
    /// A first word that is none of its verbs names a program of the project's packages.
    pub(crate) runs_packages: bool,
    /// It may print its words or its input.
    pub(crate) prints: bool,
    /// The words that an offered grant keeps before its `*`.
    pub(crate) offer: Patterns,
    /// The forms that act as the user, with a key or a sign-in.
    pub(crate) needs_outside: Patterns,
}

/// One row of an entry, which has a text beside it. Each is named after its field of [`Program`].
#[derive(Clone, Copy)]
enum Part {
    Reader(Special),
    /// It starts a form, and each of that form's options follows.
    Options,
    Option(Role),
    /// The same, with the place of the starred one.
    Operands(Option<u8>),
    Operand(Role),
    Wrap(Wrap),
    Transfer(Transfer),
    Setup,
    Looks,
    Proved,
    Does,
    Offer,
    NeedsOutside,
    TellsVersion,
    AnyWord,
    RunsPackages,
    Prints,
}

/// What a program does with a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Text,
    /// An option that takes no value, so that the word after it is not in doubt.
    Switch,
    /// Text that an option takes only in the same word.
    Attached,
    List,
    /// Reads it, but shows so little that a file which a listing names does not count.
    Measure,
    Read,
    /// Reads all that a folder holds.
    Tree,
    Touch,
    Edit,
    Write,
    /// May read it.
    Mention,
    Upload,
    Sql,
    SqlFile,
    /// Gives it to a shell.
    Script,
    Host,
    Chdir,
}

pub(crate) struct Operands {
    pub roles: Vec<Role>,
    /// The role that takes all operands which the others leave.
    starred: Option<usize>,
}

/// How a program runs the command that follows its own words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wrap {
    /// It adds nothing that needs approval.
    Transparent,
    Opaque,
    /// It runs the command as it is and trims its output, so it is approved as that command.
    Proxy,
    /// The command's first word names a package.
    Package,
    /// The words are joined and given to a shell.
    Script,
    Remote,
    RemoteScript,
}

/// A copy whose far side is written `scheme://…` or `name:path`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Transfer {
    /// The files leave the machine.
    Away,
    Local,
}

/// The code in `read/programs` for a program that takes more than an entry can say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Special {
    Alias,
    At,
    Awk,
    ChangeMode,
    Connect,
    Copy,
    Dd,
    Fd,
    Fetch,
    Find,
    Git,
    JavaScript,
    Jq,
    Lua,
    Mkdir,
    Osascript,
    Patch,
    Php,
    Printenv,
    Python,
    Remove,
    Ruby,
    Search,
    Sed,
    Shell,
    Tar,
    Truncate,
    Windows,
    Xargs,
    Zip,
}

impl Program {
    fn listed(name: &str) -> Option<&'static Self> {
        let (first_name, index) = BY_NAME.rows(name).next()?;
        Some(ENTRIES.get(index)?.get_or_init(|| {
            let mut entry = Self::default();
            (PARTS.rows(first_name)).for_each(|(text, part)| entry.add(text, part));
            entry
        }))
    }

    fn add(&mut self, text: &'static str, part: Part) {
        match part {
            Part::Reader(reader) => self.reader = Some(reader),
            Part::Options => self.options.push((text, Vec::new())),
            Part::Option(role) => {
                if let Some((_, options)) = self.options.last_mut() {
                    options.push((text, role));
                }
            }
            Part::Operands(starred) => {
                let (roles, starred) = (Vec::new(), starred.map(usize::from));
                self.operands.push((text, Operands { roles, starred }));
            }
            Part::Operand(role) => {
                if let Some((_, operands)) = self.operands.last_mut() {
                    operands.roles.push(role);
                }
            }
            Part::Wrap(wrap) => self.wraps.push((text, wrap)),
            Part::Transfer(transfer) => self.transfers.push((text, transfer)),
            Part::Setup => self.setup.push(text),
            Part::Looks => self.looks.push(text),
            Part::Proved => self.proved.push(text),
            Part::Does => self
                .does
                .push(text.split_once(" => ").unwrap_or(("", text))),
            Part::Offer => self.offer.push(text),
            Part::NeedsOutside => self.needs_outside.push(text),
            Part::TellsVersion => self.tells_version = true,
            Part::AnyWord => self.any_word = true,
            Part::RunsPackages => self.runs_packages = true,
            Part::Prints => self.prints = true,
        }
    }

    /// Whether its words or its input can be code.
    pub fn is_interpreter(&self) -> bool {
        use Special::{At, Awk, JavaScript, Lua, Osascript, Php, Python, Ruby, Shell, Windows};
        matches!(
            self.reader,
            Some(At | Awk | JavaScript | Lua | Osascript | Php | Python | Ruby | Shell | Windows)
        )
    }

    /// The entry of this name, or one that says nothing.
    pub(crate) fn named(name: &str) -> &'static Self {
        Self::listed(name).unwrap_or(&UNLISTED)
    }
}

impl Operands {
    /// The role of the operand at `index`, of `count`.
    pub fn role(&self, index: usize, count: usize) -> Role {
        let spare = count.saturating_sub(self.roles.len());
        let position = match self.starred {
            Some(starred) if index > starred => index.saturating_sub(spare).max(starred),
            _ => index,
        };
        self.roles.get(position).copied().unwrap_or(Role::Text)
    }
}

/// Whether the catalog has an entry for this program.
pub(crate) fn has_entry(name: &str) -> bool {
    BY_NAME.has(name)
}

/// Whether an entry or a rule names this program.
pub(crate) fn knows(name: &str) -> bool {
    has_entry(name) || COMMANDS.has(name)
}

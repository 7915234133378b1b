//! What the functions of inline code, cmdlets, variables and git's settings stand for.

use super::Table;
use crate::text::wildcard;

include!(concat!(env!("OUT_DIR"), "/vocabulary.rs"));

/// What a function of inline code does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Function {
    Attribute,
    Chdir,
    Copy,
    Cwd,
    Decode,
    Delete,
    DeleteTree,
    Dotenv,
    Eval,
    Fetch,
    Format,
    Getenv,
    Glob,
    Home,
    Import,
    Join,
    Kill,
    List,
    Move,
    Open,
    Parse,
    Path,
    Print,
    Read,
    Run,
    Same,
    Shell,
    Socket,
    Sql,
    Temp,
    Test,
    Text,
    Touch,
    Write,
}

/// What a cmdlet does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cmdlet {
    Append,
    Archive,
    Cd,
    Clear,
    Copy,
    Create,
    Each,
    Eval,
    Fetch,
    Filter,
    Join,
    List,
    Move,
    Pass,
    Print,
    Read,
    Remove,
    Search,
    Start,
    Test,
    Write,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GitSetting {
    Harmless,
    /// Git runs its value.
    Command,
}

impl Function {
    /// `name` is dotted, such as `os.path.join`.
    pub fn named(name: &str) -> Option<Self> {
        let mut parts = name.rsplit('.');
        let function = parts.next()?.to_ascii_lowercase();
        let module = parts.next().unwrap_or("-");
        CALLS
            .rows(&function)
            .find(|(modules, _)| modules.is_empty() || modules.split('|').any(|one| one == module))
            .map(|(_, kind)| kind)
    }
}

impl Cmdlet {
    pub fn named(lower_case: &str) -> Option<Self> {
        CMDLETS.rows(lower_case).next().map(|(_, kind)| kind)
    }
}

impl GitSetting {
    pub fn names(self, key: &str) -> bool {
        let key = key.to_ascii_lowercase();
        let mut rows = GIT_SETTINGS.0.iter();
        rows.any(|(name, _, kind)| *kind == self && wildcard::matches(name, &key))
    }
}

/// Whether a variable changes only how programs talk, not what they run or touch.
pub(crate) fn is_harmless_variable(name: &str) -> bool {
    name.starts_with("LC_")
        || HARMLESS_VARIABLES.has(&name.to_ascii_lowercase()) && !name.contains(char::is_lowercase)
}

//! What the functions of inline code, cmdlets, variables and git's settings stand for.

use super::Table;
use crate::text::{UNKNOWN, among, wildcard};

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
        let mut rows = GIT_SETTINGS.1.iter().map(|row| GIT_SETTINGS.row(row));
        rows.any(|(name, _, kind)| kind == self && wildcard::matches(name, &key))
    }
}

/// Whether a variable, or a setting after git's `-c`, has git run no more than it would without.
/// `setting` is `name=value`.
pub(crate) fn adds_no_code_to_git(setting: &str) -> bool {
    const EDITORS: &str =
        "GIT_EDITOR GIT_SEQUENCE_EDITOR EDITOR VISUAL GIT_PAGER PAGER core.editor sequence.editor";
    const SWITCHES: &str = "GIT_MERGE_AUTOEDIT GIT_TERMINAL_PROMPT HUSKY SKIP";
    const UNSIGNED: &str = "commit.gpgsign=false tag.gpgsign=false";
    if setting.contains(UNKNOWN) {
        return false;
    }
    let (name, value) = setting.split_once('=').unwrap_or((setting, ""));
    among(name, EDITORS) && among(value, "true : cat /bin/true /usr/bin/true")
        || among(name, SWITCHES)
        || name.starts_with("GIT_AUTHOR_")
        || name.starts_with("GIT_COMMITTER_")
        || among(&setting.to_ascii_lowercase(), UNSIGNED)
        || name.eq_ignore_ascii_case("core.hookspath") && value == "/dev/null"
}

/// Whether a variable changes only how programs talk, not what they run or touch.
pub(crate) fn is_harmless_variable(name: &str) -> bool {
    name.starts_with("LC_")
        || HARMLESS_VARIABLES.has(&name.to_ascii_lowercase()) && !name.contains(char::is_lowercase)
}

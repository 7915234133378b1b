//! The names that bash or zsh gives a meaning of its own. A test holds the lists to the real shells.

use crate::{catalog::knows, text::among};

/// The shell fills these with text that the guard does not follow, and acts on what is put there.
const FILLED: &str = "_ FUNCNAME DIRSTACK OPTARG MATCH match argv aliases galiases saliases builtins commands \
    dirstack funcfiletrace funcsourcetrace funcstack functions functions_source functrace history historywords \
    jobdirs jobstates jobtexts keymaps mapfile modules nameddirs options parameters patchars reswords termcap \
    terminfo userdirs usergroups widgets";
/// An assignment to one of these fails, is evaluated, names a program, or changes how words are made.
const UNASSIGNABLE: &str = "IFS PWD OLDPWD OSTYPE UID EUID GID EGID USERNAME PPID GROUPS RANDOM SRANDOM SECONDS \
    LINENO OPTIND HISTCMD EPOCHSECONDS EPOCHREALTIME PIPESTATUS pipestatus status signals ARGC ARGV0 ERRNO SHLVL \
    COLUMNS LINES FUNCNEST HISTSIZE SAVEHIST KEYTIMEOUT LISTMAX MAILCHECK TTYIDLE TRY_BLOCK_ERROR \
    TRY_BLOCK_INTERRUPT BAUD DIRSTACKSIZE PERIOD REPORTMEMORY REPORTTIME TMOUT ZLE_RPROMPT_INDENT MBEGIN MEND mbegin \
    mend NULLCMD READNULLCMD STTY TMPPREFIX TMPSUFFIX PROMPT PROMPT2 PROMPT3 PROMPT4 prompt HISTCHARS histchars \
    KEYBOARD_HACK cdpath FIGNORE fignore FPATH fpath MAILPATH mailpath MANPATH manpath MODULE_PATH module_path \
    PSVAR psvar WATCH watch";
/// Keywords of zsh, what it calls by itself, and what `claude`'s `grep` and `find` call.
const CALLED: &str = "repeat foreach end nocorrect noglob float integer chpwd periodic precmd preexec builtin \
    command exec local return set typeset unset";

fn starts_with_any(name: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| name.starts_with(start))
}

pub(super) fn is_filled_by_shell(name: &str) -> bool {
    among(name, FILLED) || starts_with_any(name, &["BASH", "ZSH", "zsh", "dis_"])
}

pub(super) fn is_assignable(name: &str) -> bool {
    !is_filled_by_shell(name) && !among(name, UNASSIGNABLE) && !name.ends_with("_functions")
}

/// Whether a function of this name runs just where the command calls it.
pub(super) fn is_ordinary_function(name: &str) -> bool {
    (name.chars()).all(|letter| letter.is_alphanumeric() || "_-".contains(letter))
        && !starts_with_any(name, &["-", "command_not_found", "TRAP", "zsh"])
        && !among(name, CALLED)
        && !knows(name)
}

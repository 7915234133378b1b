//! Before each command, `claude` restores the user's functions, options and aliases from a snapshot, which can take
//! far longer than the command. A command that would drop them all again gets only `claude`'s own end of that file.
//!
//! This only saves time. The mark of a [`Plain`] command still drops whatever is there.

use std::fs;

use countersign_guard::Plain;
use countersign_launcher::Rewritten;

const VARIABLE: &str = "COUNTERSIGN_START_UP";
/// From here on the snapshot has `claude`'s `rg`, `find` and `grep`, and then the `PATH`.
const OWN_FUNCTIONS: &str = "\n# Check for rg availability\n";
const PATH: &str = "\nexport PATH=";

/// `None` leaves the script as it is.
pub fn shortened(script: &str) -> Option<Rewritten> {
    let (_, command) = script.split_once(" && eval '")?;
    let needs_functions = !Plain::kept_by(command)?.is_empty();
    let (source, rest) = script.split_once(" 2>/dev/null || true && ")?;
    let [file] = <[String; 1]>::try_from(shlex::split(source.strip_prefix("source ")?)?).ok()?;
    let snapshot = fs::read_to_string(file).ok()?;
    let start = snapshot.rfind(if needs_functions { OWN_FUNCTIONS } else { PATH })?;
    // A prefix of the user's need not pass the variable on.
    let start_up = format!(r#"eval "${{{VARIABLE}-false}}" || {source}; unset {VARIABLE}"#);
    Some(Rewritten {
        script: format!("{{ {start_up}; }} 2>/dev/null || true && {rest}"),
        variable: (VARIABLE.to_owned(), snapshot.get(start..)?.to_owned()),
    })
}
